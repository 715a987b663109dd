"""What a format hands to the reader: framed records, or rows that are already in columns."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from lakemint.formats.texts import Texts

Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]

# Every row pays for every column, so records with few fields in common are kept in smaller tables.
TABLE_CELLS = 16_000_000


class TooSparseError(Exception):
    """These records would make a table of more than TABLE_CELLS: parse fewer at once."""


@dataclass
class Rows:
    count: int
    columns: dict[str, pa.Array]
    rescued: Mapping[int, bytes] = field(default_factory=dict)
    """By row, the raw text of the records that the columns do not hold in full."""
    errors: Iterable[int] = ()
    present: Mapping[str, Mask] = field(default_factory=dict)
    """By column, the rows that name it, where records carry their own field names."""

    @classmethod
    def merged(cls, parts: "list[tuple[Indices, Rows]]") -> "Rows":
        """Of parts that come with their ascending places in the whole."""
        if len(parts) == 1:
            return parts[0][1]
        source = inverse(np.concatenate([places for places, _ in parts]))
        columns, present = {}, {}
        absent = [(pa.nulls(rows.count, pa.string()), np.zeros(rows.count, np.bool_)) for _, rows in parts]
        own = [(rows, *nothing) for (_, rows), nothing in zip(parts, absent, strict=True)]
        for name in dict.fromkeys(
            name for _, rows in sorted(parts, key=lambda part: part[0][0]) for name in rows.columns
        ):
            columns[name] = pa.concat_arrays([rows.columns.get(name, nulls) for rows, nulls, _ in own]).take(source)
            present[name] = np.concatenate([rows.present.get(name, no) for rows, _, no in own]).take(source)
        rescued = {int(places[row]): text for places, rows in parts for row, text in rows.rescued.items()}
        errors = [row for places, rows in parts for row in places[list(rows.errors)].tolist()]
        return cls(len(source), columns, rescued, errors, present)

    def table(self, **origin: pa.Array) -> pa.Table:
        rescued = pa.nulls(self.count, pa.string())
        if self.rescued:
            texts = [text.decode(errors="backslashreplace") for text in self.rescued.values()]
            rescued = scatter(pa.array(texts, pa.string()), np.fromiter(self.rescued, np.int64), self.count)
        has_errors = np.zeros(self.count, np.bool_)
        has_errors[list(self.errors)] = True
        return pa.table({**self.columns, **origin, "_rescued_data": rescued, "_has_errors": has_errors})


Parser = Callable[[Texts], Rows]


@dataclass(slots=True)
class Framed:
    """The next records of a file. Those of many files are parsed in one call if their parsers are equal."""

    records: list[bytes]
    parser: Parser
    fields: Iterable[str] = ()

    @property
    def size(self) -> int:
        return sum(map(len, self.records))


@dataclass(slots=True)
class Lines:
    """The same, where each record has a line of its own. Those of many files are also framed in one call."""

    text: bytes
    """It ends with a line feed."""
    frame: Callable[[bytes], Texts]
    parser: Parser
    fields: Iterable[str] = ()

    @property
    def size(self) -> int:
        return len(self.text)

    @property
    def records(self) -> list[bytes]:
        return self.frame(self.text).tolist()


@dataclass(slots=True)
class Decoded:
    """The next rows of a file, and the further records that its footer or framing has announced."""

    rows: Rows
    records: int


Piece = Framed | Lines | Decoded


def inverse(order: Indices) -> Indices:
    """For each row, its place in `order`, which names every row once."""
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return places


def scatter(values: pa.Array, rows: Indices, count: int) -> pa.Array:
    """An array of `count` with `values` at `rows`, and null elsewhere."""
    source = np.full(count, -1)
    source[rows] = np.arange(len(rows))
    return values.take(pa.array(source, mask=source < 0))
