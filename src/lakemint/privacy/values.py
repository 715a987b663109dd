"""The clear text of an entity's columns, for records that are still bronze text in Arrow."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lakemint.engines.base import Engine
from lakemint.silver.fields import dig_fields
from lakemint.silver.guards import guard
from lakemint.silver.layout import RECORD, Layout, column_for
from lakemint.spec.column_types import INTEGER_DIGITS
from lakemint.spec.references import FieldPath, aliases, requirements

NUMBERS = {*INTEGER_DIGITS, "decimal"}
_ROWS_PER_QUERY = 200_000


def fields_of(layout: Layout, name: str) -> list[FieldPath]:
    paths = (path for group in requirements(layout.entity, name) for path in group)
    return [path for path in dict.fromkeys(paths) if not path[0].startswith("_")]


class Values:
    """A child entity has a row for each element."""

    def __init__(self, layout: Layout, records: pa.Table, engine: Callable[[], Engine]) -> None:
        self._layout, self._engine = layout, engine
        self._records = records.append_column("_row", pa.array(np.arange(len(records))))
        self._known: dict[str, pa.Array] = {}
        self._dug: pa.Table | None = None

    @property
    def _places(self) -> pa.Table:
        if self._dug is None:  # before Python 3.12, `cached_property` would make all threads take turns
            self._dug = dig_fields(self._layout, self._records, [], ["_row"])
        return self._dug

    def place(self, index: int) -> tuple[int, int]:
        """A row's record, and its element from 1. That is 0 for the record itself."""
        return (
            (self._places["_row"][index].as_py(), self._places["_element"][index].as_py())
            if self._layout.parent
            else (index, 0)
        )

    def rows_in(self, records: Sequence[int]) -> list[int]:
        return list(np.flatnonzero(np.isin(self._places["_row"].to_numpy(), records)).tolist())

    def column(self, name: str) -> pa.Array:
        if name not in self._known:
            self._known[name] = computed(self._layout, name, self.fields(name), self._engine)
        return self._known[name]

    def key(self, names: Sequence[str]) -> pa.Array:
        columns = [self.column(name) for name in names]
        return columns[0] if len(columns) == 1 else pc.binary_join_element_wise(*columns, "\x1f")

    def fields(self, name: str) -> pa.Table:
        return dig_fields(self._layout, self._records, fields_of(self._layout, name), ["_row"])


def computed(layout: Layout, name: str, fields: pa.Table, engine: Callable[[], Engine]) -> pa.Array:
    """In one spelling: trimmed, NULL for nothing, and `7` for the number `007.0`."""
    column = layout.entity.columns[name]
    if column.sql:
        text = _by_sql(engine, column.sql, fields, [column_for(path) for path in fields_of(layout, name)])
    else:
        text = pc.coalesce(*(_filled(fields[column_for(path)]) for path in aliases(layout.entity, name)))
    text = _filled(text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text)
    return as_number(text) if column.type.kind in NUMBERS else text


def as_number(text: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(text, r"^\+?(-?)0*([0-9]+?)(?:\.0*)?$", r"\1\2")


def ungrouped(text: pa.Array) -> pa.Array:
    """`+919876543210` for `+91 (98765) 43-210`. NULL for all but long numbers that are written in groups."""
    if pc.all(pc.ascii_is_decimal(text), min_count=0).as_py():
        return pa.nulls(len(text), text.type)
    is_grouped = pc.match_substring_regex(text, r"^\(?\+?(?:[ ()-]*[0-9]){9,}$")
    is_grouped = pc.and_(is_grouped, pc.match_substring_regex(text, r"[ ()-]"))
    return pc.replace_substring_regex(pc.if_else(is_grouped, text, pa.scalar(None, text.type)), r"[ ()-]", "")


def _filled(text: pa.Array) -> pa.Array:
    trimmed = pc.utf8_trim_whitespace(text)
    return pc.if_else(pc.equal(trimmed, ""), pa.scalar(None, pa.string()), trimmed)


def _by_sql(start: Callable[[], Engine], sql: str, fields: pa.Table, names: list[str]) -> pa.Array:
    if not len(fields):
        return pa.array([], pa.string())
    engine = start()
    value = engine.expression(f"CAST(({guard(sql, names).sql}\n) AS string)", dict.fromkeys(names, "string") | RECORD)
    inputs = fields.select(names).append_column("_order", pa.array(np.arange(len(fields))))
    unknown = [f"CAST(NULL AS {kind}) AS {name}" for name, kind in RECORD.items()]
    parts = []
    for first in range(0, len(inputs), _ROWS_PER_QUERY):
        frame = engine.spark.createDataFrame(inputs.slice(first, _ROWS_PER_QUERY)).selectExpr("*", *unknown)
        result = frame.selectExpr("_order", f"{value} AS text").toArrow().cast(_RESULT)
        parts += result.sort_by("_order")["text"].chunks
    return pa.concat_arrays(parts)


_RESULT = pa.schema({"_order": pa.int64(), "text": pa.string()})
