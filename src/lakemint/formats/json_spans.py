"""Where the values in JSON text start and end.

Bulk JSON parsers turn `12.50` into a float and keep one of two equal keys. So msgspec only judges whether text is
valid, and values are cut out of it as they stand, a whole block at a time.
"""

from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lakemint.formats import limits
from lakemint.formats.rows import Indices, Mask
from lakemint.formats.text import not_utf8, refused
from lakemint.formats.texts import Bytes, Texts, joined

QUOTE, BACKSLASH, COMMA, COLON, SPACE, OPEN_OBJECT, CLOSE_OBJECT, OPEN_ARRAY, NULL = b'"\\,: {}[n'
# `[` and `]` differ from `{` and `}` only in this bit.
BRACE_BIT = 0x20

validate = msgspec.json.Decoder(msgspec.Raw).decode
_decode_strings = msgspec.json.Decoder(list[str]).decode


@dataclass(frozen=True)
class Punctuation:
    """The brackets, commas and colons that lie outside strings."""

    offset: Indices
    symbol: Bytes
    depth: NDArray[np.int32]
    """How many containers are open after each."""

    @classmethod
    def of(cls, text: bytes) -> "Punctuation":
        data = np.frombuffer(text, np.uint8)
        folded = data | BRACE_BIT
        wanted = (data == COMMA) | (data == COLON) | (folded == OPEN_OBJECT) | (folded == CLOSE_OBJECT)
        offset = np.flatnonzero(wanted & _outside(quotes_in(text)))
        symbol = data.take(offset)
        opens, closes = symbol | BRACE_BIT == OPEN_OBJECT, symbol | BRACE_BIT == CLOSE_OBJECT
        return cls(offset, symbol, np.cumsum(opens.view(np.int8) - closes.view(np.int8), dtype=np.int32))


def quotes_in(text: bytes) -> Mask:
    """Those that open or close a string."""
    data = np.frombuffer(text, np.uint8)
    quotes: Mask = data == QUOTE
    if BACKSLASH in text:
        quotes[_escaped(data)] = False
    return quotes


def _escaped(data: Bytes) -> Indices:
    """The offsets that follow the first, third, fifth... backslash of a run."""
    offset = np.flatnonzero(data[:-1] == BACKSLASH)
    run_start = np.maximum.accumulate(np.where(np.diff(offset, prepend=-2) > 1, offset, 0))
    escaping: Indices = offset[(offset - run_start) % 2 == 0]
    return escaping + 1


def _outside(quotes: Mask) -> Mask:
    """Where the number of quotes so far is even: a running XOR, 64 bytes to a step."""
    packed = np.packbits(quotes, bitorder="little")
    words = np.concatenate([packed, np.zeros(-len(packed) % 8, np.uint8)]).view("<u8")
    for shift in (1, 2, 4, 8, 16, 32):
        words ^= words << shift
    odd_before = np.bitwise_xor.accumulate(words >> 63)[:-1]
    words[1:] ^= -odd_before
    return np.unpackbits((~words).view(np.uint8), count=len(quotes), bitorder="little").view(np.bool_)


@dataclass(frozen=True)
class Members:
    """The members of objects or the elements of arrays, in the order of the text."""

    document: Indices
    start: Indices
    end: Indices


class Documents:
    """Many JSON texts side by side. One that is malformed stands as `null`, and is marked in `malformed`."""

    def __init__(self, texts: list[bytes]) -> None:
        self.malformed = np.zeros(len(texts), np.bool_)
        self._lay_out(texts, refused(validate, texts) + not_utf8(texts))
        too_deep = self._marks.offset[self._marks.depth > limits.NESTING]
        if len(too_deep):
            self._lay_out(texts, (np.unique(np.searchsorted(self._bounds, too_deep, "right")) - 1).tolist())

    def _lay_out(self, texts: list[bytes], malformed: list[int]) -> None:
        self.malformed[malformed] = True
        texts = texts.copy()
        for index in np.flatnonzero(self.malformed).tolist():
            texts[index] = b"null"
        self._text = b"".join(texts)
        self._data = np.frombuffer(self._text, np.uint8)
        self._bounds = np.append(0, np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts))))
        self._marks = Punctuation.of(self._text)

    @cached_property
    def first_byte(self) -> Bytes:
        return self._data.take(self._skip_space(self._bounds[:-1].copy(), 1))

    @cached_property
    def _top_level(self) -> tuple[Indices, Bytes]:
        """The offsets and symbols of each document's own brackets and separators."""
        marks = self._marks
        if marks.depth.max(initial=0) <= 1:
            return marks.offset, marks.symbol
        closes = marks.symbol | BRACE_BIT == CLOSE_OBJECT
        own = np.flatnonzero(marks.depth + closes == 1)
        return marks.offset.take(own), marks.symbol.take(own)

    @cached_property
    def fields(self) -> tuple[pa.DictionaryArray, Members]:
        """The keys and values of the documents that are objects."""
        offset, symbol = self._top_level
        colon = np.flatnonzero(symbol == COLON)
        at = offset.take(colon)
        keys = self._cut(offset.take(colon - 1) + 1, at).dictionary_encode()
        names = pa.array(_strings(keys.dictionary), pa.string())
        return pa.DictionaryArray.from_arrays(keys.indices, names, safe=False), self._members(at, offset[colon + 1])

    def elements(self) -> Members:
        """The elements of the documents that are arrays."""
        offset, symbol = self._top_level
        before = np.flatnonzero(((symbol[:-1] == OPEN_ARRAY) | (symbol[:-1] == COMMA)) & (symbol[1:] != COLON))
        found = self._members(offset[before], offset[before + 1])
        filled = found.start < found.end
        return Members(found.document[filled], found.start[filled], found.end[filled])

    def raw(self, members: Members) -> pa.Array:
        return self._cut(members.start, members.end)

    def values(self, members: Members, chosen: Indices) -> pa.Array:
        """The bronze text of the chosen members, in any order. -1 gives null."""
        first = np.append(self._data.take(members.start), NULL)
        quoted = first == QUOTE
        spans = Texts(self._text, members.start + quoted[:-1], members.end - quoted[:-1])
        values = spans.array(np.where(first.take(chosen) == NULL, -1, chosen))
        return unescaped(values, quoted.take(chosen)) if BACKSLASH in self._text else values

    def _members(self, after: Indices, before: Indices) -> Members:
        document = np.repeat(np.arange(len(self.malformed)), np.diff(np.searchsorted(after, self._bounds)))
        return Members(document, self._skip_space(after + 1, 1), self._skip_space(before - 1, -1) + 1)

    def _skip_space(self, offset: Indices, step: int) -> Indices:
        blank = self._data.take(offset) <= SPACE
        if not blank.any():
            return offset
        # One space is usual; only indentation needs the search.
        offset += step * blank
        if len(further := np.flatnonzero(self._data.take(offset) <= SPACE)):
            solid = np.flatnonzero(self._data > SPACE)
            offset[further] = solid[np.searchsorted(solid, offset[further]) - (step < 0)]
        return offset

    def _cut(self, start: Indices, end: Indices) -> pa.Array:
        return Texts(self._text, start, end).array()


def _strings(literals: pa.Array) -> list[str]:
    return _decode_strings("[" + ",".join(literals.to_pylist()) + "]")


def unescaped(values: pa.Array, quoted: Mask | None = None) -> pa.Array:
    """`values` are what lay between the quotes of valid strings: all of them, or those marked."""
    escaped = pc.match_substring(values, "\\")
    if quoted is not None:
        escaped = pc.and_(escaped, quoted)
    if not escaped.true_count:
        return values
    strings = _decode_strings(b'["%b"]' % joined(values.filter(escaped), '","'))
    return pc.replace_with_mask(values, escaped, pa.array(strings, pa.string()))
