"""Many records in one block of bytes, so that no Python object is made for each."""

from dataclasses import dataclass
from itertools import repeat
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Edges = NDArray[np.int32]
Offsets = NDArray[np.signedinteger[Any]]


class Spoiled(bytes):
    """A record that must not be split into cells."""


@dataclass(frozen=True)
class Texts:
    """Spans of a block, which are in order and do not overlap."""

    block: bytes
    start: Offsets
    end: Offsets
    spoiled: NDArray[np.bool_] | None = None

    @classmethod
    def of(cls, texts: list[bytes]) -> Self:
        lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        end, is_spoiled = lengths.cumsum(), Spoiled in set(map(type, texts))
        spoiled = np.fromiter(map(isinstance, texts, repeat(Spoiled)), np.bool_, len(texts)) if is_spoiled else None
        return cls(b"".join(texts), end - lengths, end, spoiled)

    @classmethod
    def of_array(cls, texts: pa.Array) -> Self:
        """A null's text is whatever the array has in its place."""
        edges = _edges(texts).astype(np.int64)
        return cls(content(texts).tobytes(), edges[:-1] - edges[0], edges[1:] - edges[0])

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, rows: Offsets | slice) -> "Texts":
        return Texts(self.block, self.start[rows], self.end[rows], None if self.spoiled is None else self.spoiled[rows])

    def part(self, rows: slice) -> "Texts":
        """With no more of the block than these need."""
        own = self[rows]
        first = own.start[0]
        return Texts(self.block[first : own.end[-1]], own.start - first, own.end - first, own.spoiled)

    def array(self, chosen: Offsets | None = None) -> pa.Array:
        """A copy of all the spans or the chosen ones, where -1 gives null. It is not checked to be UTF-8."""
        edges = np.zeros(2 * len(self) + 1, np.int32)
        edges[1::2], edges[2::2] = self.start, self.end
        if chosen is None:
            return cut(self.block, edges, np.arange(1, len(edges), 2, dtype=np.int32))
        return cut(self.block, edges, pa.array(2 * chosen + 1, mask=chosen < 0))

    def tolist(self) -> list[bytes]:
        return self.array().view(pa.binary()).to_numpy(zero_copy_only=False).tolist()  # type: ignore[no-any-return]


def lines(block: bytes) -> Texts:
    """The lines that are not empty, without LF or CRLF. The block ends with a line end."""
    data = np.frombuffer(block, np.uint8)
    end = np.flatnonzero(data == ord("\n"))
    start = np.append(0, end[:-1] + 1)
    end -= data.take(end - 1) == ord("\r")
    return Texts(block, start[start < end], end[start < end])


def stripped_lines(block: bytes) -> Texts:
    found, data = lines(block), np.frombuffer(block, np.uint8)
    start, end = found.start, found.end
    padded = np.flatnonzero((data.take(start) <= ord(" ")) | (data.take(end - 1) <= ord(" ")))
    if not len(padded):
        return found
    right = list(map(bytes.lstrip, found[padded].tolist()))
    start[padded] = end[padded] - list(map(len, right))
    end[padded] = start[padded] + list(map(len, map(bytes.rstrip, right)))
    return found[np.flatnonzero(start < end)]


def joined(texts: pa.Array, separator: str) -> bytes:
    return content(pc.binary_join(pa.ListArray.from_arrays([0, len(texts)], texts), separator)).tobytes()


def cut(block: bytes, edges: Edges, chosen: Offsets | pa.Array) -> pa.Array:
    """Views the block as the spans between ascending edges, and copies out the chosen ones."""
    spans = pa.StringArray.from_buffers(edges.size - 1, pa.py_buffer(edges), pa.py_buffer(block))
    return pc.take(spans, chosen, boundscheck=False)


def content(texts: pa.Array) -> Bytes:
    """The bytes of a string array, one value after another."""
    edges = _edges(texts)
    return np.frombuffer(texts.buffers()[2] or b"", np.uint8)[edges[0] : edges[-1]]


def _edges(texts: pa.Array) -> Edges:
    return np.frombuffer(texts.buffers()[1], np.int32)[texts.offset : texts.offset + len(texts) + 1]
