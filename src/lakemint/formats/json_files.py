"""Frames JSON files into records: one to a line, the elements of an array, or objects that span lines."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import BinaryIO

import msgspec
import numpy as np

from lakemint.formats import limits
from lakemint.formats.json_records import parse_objects
from lakemint.formats.json_spans import COMMA, Punctuation, validate
from lakemint.formats.rows import Framed, Lines
from lakemint.formats.source import ReadOptions, UnreadableError
from lakemint.formats.text import text_blocks, whole_lines
from lakemint.formats.texts import stripped_lines

_FIRST_LINES = re.compile(rb"(.*+)\s*+(.*+)\s*+(.*+)")
_decode_array = msgspec.json.Decoder(list[msgspec.Raw]).decode


def read(stream: BinaryIO, options: ReadOptions) -> Iterator[Framed | Lines]:
    blocks = text_blocks(stream, options.encoding)
    head = next(filter(None, map(bytes.lstrip, blocks)), b"")
    following = next(blocks, b"")
    blocks = chain([following], blocks)
    if b"\n" not in head and b"}\r{" in head:
        line_end, lines = b"\r", head.replace(b"\r", b"\n")
    else:
        line_end, lines = b"\n", head
    framed = _documents(head, lines, blocks, bool(following))
    if framed is None and line_end == b"\n":
        for block in whole_lines(chain([head], blocks)):
            yield Lines(block if block.endswith(line_end) else block + line_end, stripped_lines, parse_objects)
        return
    for texts in framed or (block.split(line_end) for block in whole_lines(chain([head], blocks), line_end)):
        yield Framed(list(filter(None, map(bytes.strip, texts))), parse_objects)


def _documents(head: bytes, lines: bytes, blocks: Iterator[bytes], has_more: bool) -> Iterable[Iterable[bytes]] | None:
    """None, with no block taken, if each line is a record."""
    first, second, third = map(bytes.strip, next(_FIRST_LINES.finditer(lines)).groups())
    # Within one document, a value is never followed directly by another.
    if (second and _is_valid(first)) or (_is_valid(second) and _is_valid(third)):
        return None
    if not has_more and _is_valid(head):
        return [map(bytes, _decode_array(head)) if head.startswith(b"[") else [head]]
    if head.startswith(b"["):
        return _elements(chain([head[1:]], blocks))
    # After a cut first line comes another record; after the first line of a long object, more of that object.
    continues = second.startswith((b'"', b",")) or first.endswith(b"[")
    if head.startswith(b"{") and second and continues and (third or not _is_valid(second)):
        return _objects(chain([head], blocks))
    return None


def _is_valid(text: bytes) -> bool:
    try:
        validate(text)
    except (ValueError, RecursionError):
        return False
    return True


def _elements(blocks: Iterator[bytes]) -> Iterator[list[bytes]]:
    """The elements of an array whose opening bracket has been read."""
    text = b""
    for block in blocks:
        text += _at_least(len(text), block, blocks)
        marks = _scan(text)
        commas = marks.offset[(marks.depth == 0) & (marks.symbol == COMMA)]
        closing = marks.offset[marks.depth < 0][:1]
        ends = np.append(commas, closing)
        if len(closing) and (text[closing[0] + 1 :].strip() or any(map(bytes.strip, blocks))):
            raise UnreadableError("text follows the end of its JSON array. Have it sent as one array or JSON Lines.")
        starts = np.append(0, ends + 1).tolist()
        yield list(map(text.__getitem__, map(slice, starts, ends.tolist())))
        if len(closing):
            return
        text = text[starts[-1] :]
    raise UnreadableError("its JSON array never closes, so records may be missing. Have it sent again.")


def _objects(blocks: Iterator[bytes]) -> Iterator[list[bytes]]:
    """Objects that follow one another, each on any number of lines."""
    text = b""
    for block in blocks:
        text += _at_least(len(text), block, blocks)
        marks = _scan(text)
        edges = np.append(0, marks.offset[marks.depth == 0] + 1).tolist()
        yield list(map(text.__getitem__, map(slice, edges, edges[1:])))
        text = text[edges[-1] :]
    if text.strip():
        raise UnreadableError("a JSON object never closes, so records may be missing. Have it sent again.")


def _scan(text: bytes) -> Punctuation:
    marks = Punctuation.of(text)
    # A record that is too deep but closes becomes an error row. One that is still open is not worth waiting for.
    limits.check_nesting(int(marks.depth[-1:].sum()))
    return marks


def _at_least(unfinished: int, block: bytes, blocks: Iterator[bytes]) -> bytes:
    """Enough text to double an unfinished record, so that scanning it again stays linear."""
    limits.check_record_size(unfinished)
    parts = [block]
    while sum(map(len, parts)) < min(unfinished, limits.RECORD_BYTES - unfinished) and (more := next(blocks, b"")):
        parts.append(more)
    return b"".join(parts)
