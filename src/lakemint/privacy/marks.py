"""Recognises erased values by keyed hashes alone, as whole values or inside other text.

A mark is `length:sieve:digest`. The sieve is a keyed rolling hash, which NumPy computes for every place in a block at
once. Only what passes it is compared by its HMAC.
"""

import hashlib
import re
from collections.abc import Iterator
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lakemint.privacy.key import Key

Places = NDArray[np.int64]

_BLOCK = 1 << 17  # what is computed for so many bytes stays in the processor's cache
_SIEVE_BITS = 20
_FACTOR = 0x01000193  # odd, so that it has an inverse
_IS_WORD = bytes(bytes([byte]).isalnum() for byte in range(256))
# `ann@x.com` is no mention in `jo.ann@x.com` or `ann@x.com.au`, and `1234567` is none in `0.1234567`.
_ADDRESS_BEFORE, _ADDRESS_AFTER = re.compile(rb"\w[._+-]\Z"), re.compile(rb"[.-][A-Za-z0-9]")
_FRACTION_BEFORE = re.compile(rb"\d\.\Z")
# But a phone number is the same after a country code or a trunk prefix.
_DIALLING_PREFIX, _PHONE = re.compile(rb"(?:\+\d{1,3}|(?<![A-Za-z0-9.])0)\Z"), re.compile(rb"\d{9,}")
_WORD_BEFORE = re.compile(rb"(?<!\\)[A-Za-z0-9]\Z")  # not as in `\n`
_LOOK_BACK = 4


class Marks:
    def __init__(self, key: Key, kind: str, ignores_case: bool = False) -> None:
        self._key, self._kind, self._ignores_case = key, kind, ignores_case
        weights = np.frombuffer(hashlib.shake_256(key.derive("sieve")).digest(1024), "<u4")
        self._weights = pa.array(weights[np.frombuffer(bytes(range(256)).lower(), np.uint8)])
        self._sieve = np.zeros(1 << _SIEVE_BITS, np.bool_)
        self._lengths: set[int] = set()
        self.owners: dict[str, str] = {}  # by mark, the erasure that it belongs to

    def __bool__(self) -> bool:
        return bool(self.owners)

    def mark(self, data: bytes) -> str:
        [sieve] = self._sifted(self._sums(data), np.array([0]), np.array([len(data)]))
        digest = self._key.derive(self._kind, data.lower() if self._ignores_case else data)
        return f"{len(data)}:{sieve}:{digest[:16].hex()}"

    def add(self, mark: str, owner: str) -> None:
        length, sieve, _ = mark.split(":")
        self._lengths = self._lengths | {int(length)}  # a new set, for threads that are searching
        self._sieve[int(sieve)] = True
        self.owners.setdefault(mark, owner)

    def equal(self, values: pa.Array) -> dict[int, str]:
        """The rows that are a marked value, with its mark."""
        found: dict[int, str] = {}
        for first, data, edges in _blocks(values) if self._may_be_in(values) else ():
            starts, ends = edges[:-1], edges[1:]
            rows = np.flatnonzero(np.isin(ends - starts, list(self._lengths), kind="sort"))
            rows = rows[self._sieve[self._sifted(self._sums(data), starts[rows], ends[rows])]] if len(rows) else rows
            marks = {first + row: self.mark(data[starts[row] : ends[row]]) for row in rows.tolist()}
            found |= {row: mark for row, mark in marks.items() if mark in self.owners}
        return found

    def mentioning(self, values: pa.Array) -> set[int]:
        """The rows that have a marked value in them."""
        return {row for row, _ in self._mentions(values)}

    def addressing(self, values: pa.Array) -> dict[int, str]:
        """Like `equal`, and also where a number or an e-mail address has more around it, as in `+91 9876543210`."""
        found = {row: self.mark(data) for row, data in self._mentions(values) if data.isdigit() or b"@" in data}
        return found | self.equal(values)

    def _mentions(self, values: pa.Array) -> Iterator[tuple[int, bytes]]:
        for first, data, edges in _blocks(values, "\n") if self._may_be_in(values) else ():
            for start, end in self.spans(data):
                yield first + int(np.searchsorted(edges, start, "right")) - 1, data[start:end]

    def _may_be_in(self, values: pa.Array) -> bool:
        return bool(self) and (pc.max(pc.binary_length(values)).as_py() or 0) >= min(self._lengths)

    def is_in(self, data: bytes) -> bool:
        return any(True for _ in self.spans(data))

    def mask(self, data: bytes, keeps_apart: bool = False) -> bytes:
        """Writes stars over each mention; or letters that differ from value to value, for keys and file names."""
        masked = bytearray(data)
        for start, end in self.spans(data):
            noise = hashlib.shake_256(self._key.derive("mask", data[start:end])).digest(end - start)
            masked[start:end] = bytes(ord("a") + byte % 26 for byte in noise) if keeps_apart else b"*" * (end - start)
        return bytes(masked)

    def mask_text(self, text: str, keeps_apart: bool = False) -> str:
        return self.mask(text.encode(errors="surrogatepass"), keeps_apart).decode(errors="surrogatepass")

    def spans(self, data: bytes) -> Iterator[tuple[int, int]]:
        """Where marked values stand, unless as part of a longer word or number."""
        lengths = self._lengths
        for offset in range(0, len(data) if lengths else 0, _BLOCK):
            block = data[offset : offset + _BLOCK + max(lengths) + 1]
            before = data[max(offset - _LOOK_BACK, 0) : offset].rjust(_LOOK_BACK)
            is_edge, may_start = _edges(before + block + b" ")
            sums = None
            for length in lengths:
                places = max(0, min(_BLOCK, len(block) - length + 1))
                if not len(near := np.flatnonzero(may_start[:places] & is_edge[length : length + places])):
                    continue
                sums = self._sums(block) if sums is None else sums
                for start in (offset + near[self._sieve[self._sifted(sums, near, near + length)]]).tolist():
                    if self.mark(data[start : start + length]) in self.owners and _stands_alone(data, start, length):
                        yield start, start + length

    def _sums(self, data: bytes) -> NDArray[np.uint32]:
        sums = np.zeros(len(data) + 1, np.uint32)
        weights = pc.take(self._weights, np.frombuffer(data, np.uint8), boundscheck=False)  # faster than NumPy's
        terms = weights.to_numpy() * _powers(_FACTOR, len(data))
        np.cumsum(terms, dtype=np.uint32, out=sums[1:])
        return sums

    def _sifted(self, sums: NDArray[np.uint32], starts: Places, ends: Places) -> NDArray[np.uint32]:
        back = _powers(pow(_FACTOR, -1, 1 << 32), len(sums))[starts]
        return (sums[ends] - sums[starts]) * back >> np.uint32(32 - _SIEVE_BITS)


def _edges(data: bytes) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """For each place after the first bytes: whether a word ends or begins there, and whether a mention may begin."""
    codes = np.frombuffer(data, np.uint8)

    def back(steps: int, of: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return of[_LOOK_BACK - steps : len(codes) - steps]

    is_word, is_plus = np.frombuffer(data.translate(_IS_WORD), np.bool_), codes == ord("+")
    is_edge = ~(back(1, is_word) & back(0, is_word))
    has_prefix = (
        back(2, is_plus) | back(3, is_plus) | back(4, is_plus) | (back(1, codes == ord("0")) & ~back(2, is_word))
    )
    return is_edge, is_edge | has_prefix | back(2, codes == ord("\\"))


def _stands_alone(data: bytes, start: int, length: int) -> bool:
    before, value = data[max(start - _LOOK_BACK, 0) : start], data[start : start + length]
    if value[:1].isalnum() and _WORD_BEFORE.search(before):
        return bool(_PHONE.fullmatch(value) and _DIALLING_PREFIX.search(before))
    if b"@" in value:
        return not (_ADDRESS_BEFORE.search(before) or _ADDRESS_AFTER.match(data, start + length))
    return not (value.isdigit() and _FRACTION_BEFORE.search(before))


def _powers(base: int, count: int) -> NDArray[np.uint32]:
    return _power_table(base, count.bit_length())[:count]


@cache
def _power_table(base: int, bits: int) -> NDArray[np.uint32]:
    return np.cumprod(np.full(1 << bits, base, np.uint32), dtype=np.uint32)


def _blocks(values: pa.Array, ending: str = "") -> Iterator[tuple[int, bytes, Places]]:
    """The first row of each part, its values with the ending after each, and where they start."""
    texts = values.cast(pa.string()).fill_null("")
    texts = pc.binary_join_element_wise(texts, "", ending) if ending else texts
    first = 0
    for chunk in filter(len, texts.chunks if isinstance(texts, pa.ChunkedArray) else [texts]):
        _, offsets, data = chunk.buffers()
        edges = np.frombuffer(offsets, np.int32, len(chunk) + 1, 4 * chunk.offset).astype(np.int64)
        step = max(1, len(chunk) * _BLOCK // max(1, int(edges[-1] - edges[0])))
        for row in range(0, len(chunk), step):
            own = edges[row : row + step + 1]
            yield first + row, data[own[0] : own[-1]].to_pybytes() if data else b"", own - own[0]
        first += len(chunk)
