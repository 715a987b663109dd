"""Reads XML records by way of JSON, so that both formats share one set of rules."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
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
        records, builder.finished = builder.finished, []
        unfinished = unfinished + len(block) if builder.open and not records else 0
        limits.check_record_size(unfinished)
        found |= bool(records)
        yield Framed(records, parse_objects)
    if options.record_tag and builder.passed_over_repeats and not found:
        raise UnreadableError(f"it has no element `{options.record_tag}`. Set `record_tag` to the name of its records.")


@dataclass(slots=True)
class _Element:
    tag: str
    attributes: dict[str, str]
    texts: list[str]
    children: defaultdict[str, list[object]]

    def fields(self) -> dict[str, object]:
        fields: dict[str, object] = {f"@{name}": value for name, value in data_attributes(self.attributes)}
        for tag, values in self.children.items():
            fields[tag] = values if len(values) > 1 else values[0]
        if (text := "".join(self.texts)).strip():
            fields["#value"] = text
        return fields

    def value(self) -> object:
        if not self.children:
            if self.attributes.get(NIL) in ("true", "1") and not self.texts:
                return None
            if not (self.attributes and data_attributes(self.attributes)):
                return "".join(self.texts)
        fields = self.fields()
        # `<items><item/></items>` is a list even when it has one item.
        if len(fields) == 1 and (tag := next(iter(self.children), "")) and tag != self.tag and self.tag.startswith(tag):
            return self.children[tag]
        return fields


class _Records:
    """Turns each record element into JSON text. Without a tag from the user, nothing may lie off the path to them."""

    def __init__(self, tag: str | None, path: list[str] | None) -> None:
        self._tag = tag and tag.rpartition(":")[2]
        self._path = path
        self._wrappers = 0
        self._last_passed = ""
        self.passed_over_repeats = False
        self.open: list[_Element] = []
        self.finished: list[bytes] = []

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = local_name(tag)
        limits.check_nesting(self._wrappers + len(self.open))
        if self.open or self._is_record(tag):
            self.open.append(_Element(tag, attributes, [], defaultdict(list)))
        else:
            self._wrappers += 1

    def _is_record(self, tag: str) -> bool:
        if self._path is None:
            self.passed_over_repeats |= tag == self._last_passed
            return tag == self._tag
        if tag != self._path[self._wrappers]:
            raise unclear_records()
        return self._wrappers == len(self._path) - 1

    def text(self, text: str) -> None:
        if self.open:
            self.open[-1].texts.append(text)
        elif self._path and not text.isspace():
            raise unclear_records()

    def end(self, tag: str) -> None:
        if not self.open:
            self._wrappers -= 1
            self._last_passed = local_name(tag)
            return
        element = self.open.pop()
        if self.open:
            self.open[-1].children[element.tag].append(element.value())
        else:
            self.finished.append(msgspec.json.encode(element.fields()))
