"""Finds the JSON objects that are written alike, and cuts out their values without parsing each.

Most objects of a file differ only in their strings and scalars. One of them is parsed, and shows how far each value
lies from a quote. Another is taken only if every byte around its strings and scalars is the same, and those are valid.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lakemint.formats.json_spans import BACKSLASH, QUOTE, SPACE, Documents, quotes_in, unescaped, validate
from lakemint.formats.rows import Indices, Mask
from lakemint.formats.text import not_utf8, refused
from lakemint.formats.texts import Bytes, Edges, Texts, content, cut, joined
from lakemint.names import bronze_name

FEWEST_QUOTES = 8000  # objects with fewer than this between them are parsed faster than a layout is tried
_FEWEST_SHARE = 0.2  # of those with as many quotes; below it, the objects are too varied
_MISSES = 2
_LONGEST = 64 << 10  # the example is taken apart in Python

_TOKEN = re.compile(rb'"([^"\\]*(?:\\.[^"\\]*)*)"(\s*:)?|([-+.\w]+)')
_SCALAR_BYTES = b"0123456789+-.eEtrufalsn"


@dataclass(frozen=True)
class Alike:
    rows: Indices
    columns: dict[str, pa.Array]


def find_alike(texts: Texts) -> tuple[list[Alike], Indices]:
    """Groups of valid objects whose keys have distinct bronze names, and the rows that are in no group."""
    found: list[Alike] = []
    if len(texts) < 2 or len(texts.block) < FEWEST_QUOTES:
        return found, np.arange(len(texts))
    quotes = np.flatnonzero(quotes_in(texts.block))
    first = np.searchsorted(quotes, texts.start)
    counts = np.diff(first, append=len(quotes))
    padded: Edges = np.concatenate([quotes, [0]], dtype=np.int32, casting="unsafe")
    is_left, is_untried, misses = np.ones(len(texts), np.bool_), counts > 0, 0
    while misses < _MISSES and is_untried.any():
        count = int(np.bincount(counts[is_untried], counts[is_untried]).argmax())
        rows = np.flatnonzero(is_untried & (counts == count))
        if len(rows) * count < FEWEST_QUOTES:
            break
        example = rows[len(rows) // 2]
        is_untried[example] = False
        if texts.end[example] - texts.start[example] > _LONGEST:
            break
        anchors = np.lib.stride_tricks.sliding_window_view(padded, count + 1)[first[rows]]
        anchors[:, -1] = texts.end[rows]
        layout = _Layout.of(_TOKEN.sub(_blank, texts.block[texts.start[example] : texts.end[example]]), count)
        alike = layout and layout.match(texts, rows, anchors)
        if alike and _FEWEST_SHARE * len(rows) > len(alike.rows):
            break
        if alike:
            found.append(alike)
            is_left[alike.rows] = is_untried[alike.rows] = False
        misses += not alike
    return found, np.flatnonzero(is_left)


def _blank(token: re.Match[bytes]) -> bytes:
    return token[0] if token[2] else b"0" if token[3] else b'""'


@dataclass(frozen=True)
class _Spans:
    """Starts and ends by turns, each at a known distance from an anchor: one of an object's quotes, or its end."""

    anchor: Indices
    distance: Edges

    def edges(self, anchors: Edges) -> Edges:
        found = anchors.take(self.anchor, axis=1)
        found += self.distance
        return found


@dataclass(frozen=True)
class _Layout:
    parts: _Spans
    """What all the objects share. Between two parts lies a scalar, or a string's content."""
    shared: Bytes
    scalars: Indices
    """Which of the spans between the parts' edges are scalars."""
    values: _Spans
    names: list[str]
    quoted: Mask

    @staticmethod
    @lru_cache(maxsize=64)
    def of(example: bytes, quote_count: int) -> "_Layout | None":
        documents = Documents([example])
        keys, members = documents.fields
        names = list(map(bronze_name, keys.to_pylist()))
        anchors = np.append(np.flatnonzero(quotes_in(example)), len(example))
        if not names or len({"", *names}) <= len(names) or len(anchors) != quote_count + 1:
            return None
        holes = [token for token in _TOKEN.finditer(example) if not token[2]]
        edges = np.array([0, *(edge for hole in holes for edge in hole.span(3 if hole[3] else 1)), len(example)])
        starts, ends = edges[::2], edges[1::2]
        anchor = np.searchsorted(anchors, starts)
        if (anchors[anchor[:-1]] >= ends[:-1]).any():
            return None  # as in `[1,2]`, where no quote shows the comma's place

        def spans(part: Indices, offset: Indices) -> _Spans:
            return _Spans(anchor[part], (offset - anchors[anchor[part]]).astype(np.int32))

        data = np.frombuffer(example, np.uint8)
        quoted = data[members.start] == QUOTE
        start, end = members.start + quoted, members.end - quoted
        parts = np.column_stack([np.searchsorted(ends, start), np.searchsorted(starts, end, "right") - 1])
        return _Layout(
            spans(np.arange(len(edges)) // 2, edges),
            content(Texts(example, starts, ends).array()),
            np.array([2 * number + 1 for number, hole in enumerate(holes) if hole[3]], np.int64),
            spans(parts.ravel(), np.column_stack([start, end]).ravel()),
            names,
            quoted,
        )

    def match(self, texts: Texts, rows: Indices, anchors: Edges) -> Alike | None:
        edges = self.parts.edges(anchors)
        fits = (edges[:, 0] == texts.start[rows]) & (edges[:, -1] == anchors[:, -1])
        fits[np.flatnonzero(np.diff(edges.ravel()) < 0) // edges.shape[1]] = False
        # A row that failed may also have spoiled the step from the row before, which only sends that one the long way.
        rows, anchors, edges = _only(fits, rows, anchors, edges)
        if not len(rows):
            return None
        parts = content(cut(texts.block, edges, np.arange(0, edges.size, 2, dtype=np.int32)))
        fits = np.ones(len(rows), np.bool_)
        if (differs := parts.reshape(len(rows), -1) != self.shared).any():
            fits = ~differs.any(axis=1)
        rows, anchors, edges = _only(fits, rows, anchors, edges)
        if not len(rows) or (len(self.scalars) and not _are_scalars(_by_column(texts.block, edges, self.scalars))):
            return None
        return self._values(texts, rows, self.values.edges(anchors))

    def _values(self, texts: Texts, rows: Indices, edges: Edges) -> Alike | None:
        places = np.flatnonzero(self.quoted), np.flatnonzero(~self.quoted)
        strings, others = (_by_column(texts.block, edges, 2 * own) for own in places)
        try:
            plain = unescaped(strings) if BACKSLASH in texts.block else strings
        except ValueError:
            plain = None
        doubtful = np.append(_doubtful(strings, are_escapes_valid=plain is not None), _doubtful(others))
        if len(doubtful := np.unique(doubtful % len(rows))):
            whole = texts[rows[doubtful]].tolist()
            if invalid := refused(validate, whole) + not_utf8(whole):
                rows, edges = np.delete(rows, doubtful[invalid]), np.delete(edges, doubtful[invalid], axis=0)
                return self._values(texts, rows, edges) if len(rows) else None
        if plain is None:
            return None
        if (is_null := pc.equal(others, "null")).true_count:
            others = pc.if_else(is_null, None, others)
        columns = {
            place: values.slice(number * len(rows), len(rows))
            for own, values in zip(places, (plain, others), strict=True)
            for number, place in enumerate(own.tolist())
        }
        return Alike(rows, {name: columns[place] for place, name in enumerate(self.names)})


def _only(fits: Mask, rows: Indices, anchors: Edges, edges: Edges) -> tuple[Indices, Edges, Edges]:
    return (rows, anchors, edges) if fits.all() else (rows[fits], anchors[fits], edges[fits])


def _by_column(block: bytes, edges: Edges, spans: Indices) -> pa.Array:
    """The first of these spans of every row, then the second, and so on."""
    firsts = np.arange(0, edges.size, edges.shape[1], dtype=np.int32)
    return cut(block, edges, np.add.outer(spans.astype(np.int32), firsts).ravel())


def _are_scalars(values: pa.Array) -> bool:
    text = joined(values, ",")
    return len(text.translate(None, _SCALAR_BYTES)) == len(values) - 1 and not refused(validate, [b"[0,%b]" % text])


def _doubtful(values: pa.Array, are_escapes_valid: bool = False) -> Indices:
    """The values that have a control character or an unchecked escape, or might not be UTF-8."""
    data = content(values)
    marked: Mask = data < SPACE if are_escapes_valid else (data < SPACE) | (data == BACKSLASH)
    if data.max(initial=0) >= 0x80:
        try:
            values.validate(full=True)
        except pa.ArrowInvalid:
            marked |= data >= 0x80
    if not marked.any():
        return np.zeros(0, np.int64)
    return np.searchsorted(np.frombuffer(values.buffers()[1], np.int32), np.flatnonzero(marked), "right") - 1
