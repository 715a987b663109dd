"""Gives each declared column its typed value, from the record's fields."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from pyspark.sql import DataFrame

from lakemint.engines.base import Engine, column_types
from lakemint.names import identifier
from lakemint.silver.conversions import convert, text_of
from lakemint.silver.erased import Notes
from lakemint.silver.fields import malformed_flag
from lakemint.silver.guards import guard
from lakemint.silver.layout import RECORD, Layout, column_for
from lakemint.spec.column_types import ColumnType
from lakemint.spec.references import aliases, field_paths

Rules = list[tuple[str, str]]  # a name, and SQL that is true for the rows that break it

# Planning takes about 8 ms for each conversion. An array spares that, but costs 150 bytes and more time for each value.
_FEW_VALUES = 1_000_000
_FEWEST_ALIKE = 3


class _Conversion(NamedTuple):
    kind: ColumnType
    formats: tuple[str, ...]
    decimal_mark: str | None


class _Text(NamedTuple):
    sql: str
    raised: str | None  # true where it could not be computed
    conversion: _Conversion | None  # None if the value has its type already


def inherited_column(position: int) -> str:
    return f"_parent_key_{position}"


def typed_columns(
    engine: Engine, notes: Notes, fields: DataFrame, carried: Mapping[str, str], records: int
) -> tuple[DataFrame, Rules]:
    """A frame with the typed and the `carried` columns, and for each a condition that its value did not fit."""
    layout = notes.layout
    entity = layout.entity
    parent_keys = layout.parent.entity.keys if layout.parent else ()
    inherited = {key.lower(): inherited_column(i) for i, key in enumerate(parent_keys)}
    fields, computed = _computed(engine, layout, fields)
    texts = {name: computed.get(name) or _read(layout, name) for name in entity.columns}
    text_columns = {name: f"_text_{number}" for number, name in enumerate(texts)}
    frame = fields.selectExpr(
        *(sql if sql == name else f"{sql} AS {name}" for name, sql in carried.items()),
        *inherited.values(),
        *(f"{text.sql} AS {text_columns[name]}" for name, text in texts.items()),
        *(f"{text.raised} AS {text_columns[name]}_raised" for name, text in texts.items() if text.raised),
    )
    conversions = {text_columns[name]: text.conversion for name, text in texts.items() if text.conversion}
    frame, converted = _converted(frame, conversions, records)

    typed, unfit = {}, []
    for name, column in entity.columns.items():
        text = text_columns[name]
        typed[name] = converted.get(text, text)
        reasons = [f"({text} IS NOT NULL AND {identifier(name)} IS NULL)"] if typed[name] != text else []
        reasons += [f"{text}_raised"] if texts[name].raised else []
        if reasons:
            unfit.append((name, f"({' OR '.join(reasons)})"))
        if name.lower() in inherited and not column.sql and not column.from_:
            own_or_parents = f"CASE WHEN {text} IS NULL THEN try_cast({inherited[name.lower()]} AS {column.type.sql})"
            typed[name] = f"{own_or_parents} ELSE {typed[name]} END"
    columns = (
        f"{notes.value(name, typed.get(name) or inherited[name.lower()])} AS {identifier(name)}"
        for name in layout.types | entity.declared_types
    )
    return frame.selectExpr("*", *columns), unfit


def _read(layout: Layout, name: str) -> _Text:
    column, paths = layout.entity.columns[name], aliases(layout.entity, name)
    choices = [text_of(identifier(column_for(path)), column.type) for path in paths]
    sql = choices[0] if len(choices) == 1 else f"coalesce({', '.join(choices)})"
    malformed = " OR ".join(identifier(malformed_flag(path)) for path in paths if len(path) > 1)
    raised = f"({malformed}) AND {sql} IS NULL" if malformed else None
    return _Text(sql, raised, _Conversion(column.type, column.formats, layout.decimal_mark))


def _computed(engine: Engine, layout: Layout, fields: DataFrame) -> tuple[DataFrame, dict[str, _Text]]:
    """The columns that have `sql`, and the fields with their values added."""
    bronze = {column_for(path): "string" for path in field_paths(layout.entity)} | RECORD
    columns = layout.entity.columns
    guarded = {name: guard(column.sql, bronze.keys() - RECORD.keys()) for name, column in columns.items() if column.sql}
    if not guarded:
        return fields, {}
    values = [f"{engine.expression(it.sql, bronze)} AS _value_{number}" for number, it in enumerate(guarded.values())]
    texts = {}
    for name, (value, kind) in zip(guarded, column_types(fields.selectExpr(*values)).items(), strict=True):
        column, raised = columns[name], guarded[name].raised
        raised = raised and engine.expression(raised, bronze)
        if kind == "string":
            conversion = _Conversion(column.type, column.formats, layout.decimal_mark)
            texts[name] = _Text(text_of(value, column.type), raised, conversion)
        elif kind == column.type.sql:
            texts[name] = _Text(value, raised, None)
        else:
            as_text = engine.expression(f"CAST({value} AS string)", {value: kind})
            texts[name] = _Text(text_of(as_text, column.type), raised, _Conversion(column.type, ("iso",), None))
    return fields.selectExpr("*", *values), texts


def _converted(
    frame: DataFrame, conversions: Mapping[str, _Conversion], records: int
) -> tuple[DataFrame, dict[str, str]]:
    """SQL for each text column's value. With few records, columns that convert alike share one expression."""
    alike: dict[_Conversion, list[str]] = defaultdict(list)
    for text, conversion in conversions.items():
        alike[conversion].append(text)
    has_few_values = records * len(conversions) <= _FEW_VALUES
    values, arrays = dict[str, str](), list[str]()
    for conversion, texts in alike.items():
        if not has_few_values or len(texts) < _FEWEST_ALIKE or conversion.kind.kind == "string":
            values |= {text: convert(text, *conversion) for text in texts}
        else:
            array = f"_values_{len(arrays)}"
            arrays.append(f"transform(array({', '.join(texts)}), _it -> {convert('_it', *conversion)}) AS {array}")
            values |= {text: f"get({array}, {place})" for place, text in enumerate(texts)}
    return frame.selectExpr("*", *arrays) if arrays else frame, values
