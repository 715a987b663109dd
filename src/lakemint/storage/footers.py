"""Describes a Parquet file for the Delta log, from its footer."""

import json
from collections.abc import Collection
from datetime import UTC, date, datetime, timedelta
from typing import Any

import pyarrow.parquet as pq

from lakemint.storage.changes import WHOLE, NewFile, Span
from lakemint.storage.store import Store

_INDEXED_COLUMNS = 32  # Delta's own default
_LONGEST_TEXT = 32  # writers cut longer bounds short
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def describe(
    store: Store, origin: str, size: int, day_column: str | None, label: str | None, sought: Collection[str] = ()
) -> NewFile:
    """With no label, the file holds several dates, which are counted here. Queries filter on the `sought` columns."""
    with store.open(origin, size) as stream:
        file = pq.ParquetFile(stream, pre_buffer=False)
        if label:
            slices = {label: file.metadata.num_rows}
        else:
            counts = file.read([day_column], use_threads=False)[day_column].value_counts().to_pylist()
            slices = {str(count["values"]): count["counts"] for count in counts}
    bounds = _column_stats(file.metadata, {name.lower() for name in (day_column, *sought) if name})
    stats = json.dumps({"numRecords": file.metadata.num_rows, **bounds})
    return NewFile(origin, Span.of(slices or [WHOLE]).new_path(), slices, size, stats)


def _column_stats(footer: Any, sought: set[str]) -> dict[str, dict[str, Any]]:
    """Bounds of integers, dates and timestamps. Text stays out unless sought, so that the log names no people."""
    lowest: dict[str, Any] = {}
    highest: dict[str, Any] = {}
    nulls: dict[str, Any] = {}
    groups = [footer.row_group(i) for i in range(footer.num_row_groups)]
    for index in range(footer.num_columns):
        column = footer.schema.column(index)
        kind = column.logical_type.type
        is_whole = column.physical_type in ("INT32", "INT64") and kind in ("NONE", "INT", "DATE", "TIMESTAMP")
        is_sought = column.name.lower() in sought and (is_whole or kind == "STRING")
        if column.path != column.name or not (is_sought or (is_whole and index < _INDEXED_COLUMNS)):
            continue
        parts = [group.column(index).statistics for group in groups]
        if not parts or not all(part is not None and part.has_min_max and part.has_null_count for part in parts):
            continue
        try:
            low, high = _bounds(kind, min(part.min_raw for part in parts), max(part.max_raw for part in parts))
        except OverflowError:
            continue
        lowest[column.name], highest[column.name] = low, high
        nulls[column.name] = sum(part.null_count for part in parts)
    return {"minValues": lowest, "maxValues": highest, "nullCount": nulls}


def _bounds(kind: str, low: Any, high: Any) -> list[Any]:
    if kind == "STRING":
        if max(len(low), len(high)) > _LONGEST_TEXT:
            raise OverflowError
        return [low.decode(), high.decode()]
    if kind == "DATE":
        return [(date(1970, 1, 1) + timedelta(days)).isoformat() for days in (low, high)]
    if kind == "TIMESTAMP":
        # Delta keeps milliseconds, so the bounds are rounded outwards.
        moments = (_EPOCH + timedelta(milliseconds=millis) for millis in (low // 1000, -(-high // 1000)))
        return [moment.isoformat(timespec="milliseconds").replace("+00:00", "Z") for moment in moments]
    return [low, high]
