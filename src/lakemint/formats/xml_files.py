"""Reads XML records by way of JSON, so that both formats share one set of rules."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import BinaryIO

import msgspec

from lakemint.formats import limits
from lakemint.formats.json_records import parse_objects
from lakemint.formats.rows import Framed
from lakemint.formats.source import ReadOptions, UnreadableError
from lakemint.formats.text import BLOCK_BYTES, text_blocks
from lakemint.formats.xml_layout import record_path, unclear_records
from lakemint.formats.xml_parser import NIL, data_attributes, feeder, local_name

_Children = dict[str, list[object]]  # by tag


def read(stream: BinaryIO, options: ReadOptions) -> Iterator[Framed]:
    encoding = options.encoding and "utf-8"
    blocks = text_blocks(stream, options.encoding) if encoding else iter(partial(stream.read, BLOCK_BYTES), b"")
    if not (head := next(filter(None, map(bytes.lstrip, blocks)), b"")):
        return
    path = None if options.record_tag else record_path(head, encoding, options.expected_fields)
    builder = _Records(options.record_tag, path)
    feed = feeder(builder, encoding)
    unfinished = 0
    found = False
    for block in chain([head], blocks, [b""]):
        feed(block)
        builder.drop_outer_text()
        records, builder.finished = builder.finished, []
        unfinished = unfinished + len(block) if builder.open and not records else 0
        limits.check_record_size(unfinished)
        found |= bool(records)
        yield Framed(records, parse_objects)
    if options.record_tag and builder.passed_over_repeats and not found:
        raise UnreadableError(f"it has no element `{options.record_tag}`. Set `record_tag` to the name of its records.")


def _fields(attributes: dict[str, str], children: _Children, text: str) -> dict[str, object]:
    fields: dict[str, object] = {tag: values if len(values) > 1 else values[0] for tag, values in children.items()}
    if attributes:
        fields = {f"@{name}": value for name, value in data_attributes(attributes)} | fields
    if text.strip():
        fields["#value"] = text
    return fields


def _value(tag: str, attributes: dict[str, str], children: _Children, text: str) -> object:
    if not children:
        if attributes.get(NIL) in ("true", "1") and not text:
            return None
        if not data_attributes(attributes):
            return text
    fields = _fields(attributes, children, text)
    # `<items><item/></items>` is a list even when it has one item.
    if len(fields) == 1 and (item := next(iter(children), "")) and item != tag and tag.startswith(item):
        return children[item]
    return fields


class _Records:
    """Turns each record element into JSON text. Without a tag from the user, nothing may lie off the path to them."""

    def __init__(self, tag: str | None, path: list[str] | None) -> None:
        self._tag = tag and tag.rpartition(":")[2]
        self._path = path
        self._wrappers = 0
        self._last_passed = ""
        self._texts: list[str] = []  # of the open elements, outermost first
        self.text: Callable[[str], None] = self._texts.append
        self.passed_over_repeats = False
        self.open: list[tuple[dict[str, str], _Children, int]] = []  # each with the place of its first text
        self.finished: list[bytes] = []

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if (depth := self._wrappers + len(self.open)) > limits.NESTING:
            limits.check_nesting(depth)
        if self.open or self._is_record(local_name(tag)):
            self.open.append((attributes, {}, len(self._texts)))
        else:
            self._wrappers += 1

    def _is_record(self, tag: str) -> bool:
        self.drop_outer_text()
        if self._path is None:
            self.passed_over_repeats |= tag == self._last_passed
            return tag == self._tag
        if tag != self._path[self._wrappers]:
            raise unclear_records()
        return self._wrappers == len(self._path) - 1

    def drop_outer_text(self) -> None:
        if not self.open:
            if self._path and "".join(self._texts).strip():
                raise unclear_records()
            self._texts.clear()

    def end(self, tag: str) -> None:
        if " " in tag:
            tag = local_name(tag)
        if not self.open:
            self._wrappers -= 1
            self._last_passed = tag
            return
        attributes, children, first = self.open.pop()
        text = "".join(self._texts[first:])
        del self._texts[first:]
        if self.open:
            value = _value(tag, attributes, children, text) if attributes or children else text
            self.open[-1][1].setdefault(tag, []).append(value)
        else:
            self.finished.append(msgspec.json.encode(_fields(attributes, children, text)))
