"""Gives an entity one text column for each field that it reads, digging into nested JSON where it must."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql.types import BooleanType, LongType, StringType, StructField, StructType

from lakemint.formats import json_elements, json_fields
from lakemint.names import identifier
from lakemint.privacy.notes import ERASED
from lakemint.silver.layout import RECORD, Layout, column_for
from lakemint.spec.references import FieldPath, field_path, field_paths
from lakemint.spec.source import ChildSource

_NO_TEXT = "CAST(NULL AS string)"


def malformed_flag(path: FieldPath) -> str:
    return "_malformed__" + "__".join(path)


def exploded_path(layout: Layout) -> FieldPath | None:
    source = layout.entity.source
    return field_path(source.explode) if isinstance(source, ChildSource) else None


def dig_fields(layout: Layout, records: pa.Table, paths: list[FieldPath], kept: list[str]) -> pa.Table:
    """Some of the columns that `with_fields` gives, with no engine."""
    return _dig_batch(_Plan(kept, paths, exploded_path(layout)), records)


def with_fields(layout: Layout, records: DataFrame, bronze_columns: list[str], carried: list[str]) -> DataFrame:
    """Keeps the columns that place a record, `_has_errors` and `carried`. A child gets a row for each element."""
    paths, explode = field_paths(layout.entity), exploded_path(layout)
    of_parent = [path[1:] for path in paths if path[0] == "parent" and len(path) > 1]
    roots = dict.fromkeys(path[0] for path in ([explode, *of_parent] if explode else paths))
    kept = [*RECORD, "_has_errors", *carried, *([ERASED] if ERASED in bronze_columns else [])]
    texts = [f"{identifier(root) if root in bronze_columns else _NO_TEXT} AS {identifier(root)}" for root in roots]
    frame = records.selectExpr(*kept, *texts)
    if not explode and all(len(path) == 1 for path in paths):
        return frame
    fields = [frame.schema[name] for name in kept]
    fields += [StructField("_element", LongType())] if explode else []
    fields += [StructField(column_for(path), StringType()) for path in paths]
    fields += [StructField(malformed_flag(path), BooleanType()) for path in paths if len(path) > 1]
    # The engines' own JSON functions pass numbers through a double, which would turn 12.50 into 12.5.
    return frame.mapInArrow(partial(_dig_all, _Plan(kept, paths, explode)), StructType(fields).toNullable())


@dataclass(frozen=True)
class _Plan:
    kept: list[str]
    paths: list[FieldPath]
    explode: FieldPath | None


def _dig_all(plan: _Plan, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        yield from _dig_batch(plan, pa.table(batch)).to_batches()


def _dig_batch(plan: _Plan, records: pa.Table) -> pa.Table:
    columns = {name: records[name] for name in plan.kept}
    if plan.explode:
        of_parent = {path: path[1:] for path in plan.paths if path[0] == "parent" and len(path) > 1}
        in_parent = _dig(records, [plan.explode, *of_parent.values()])
        arrays, malformed = in_parent[plan.explode]
        # Text that is no array gives one unreadable element, so a malformed parent field is accounted for too.
        elements = json_elements(pc.if_else(malformed, "?", arrays))
        parents = elements["_parent"]
        columns = {name: column.take(parents) for name, column in columns.items()}
        columns |= {"_has_errors": elements["_has_errors"], "_element": elements["_element"]}
        found = _dig(elements, [path for path in plan.paths if path not in of_parent])
        for path, inner in of_parent.items():
            found[path] = in_parent[inner][0].take(parents), in_parent[inner][1].take(parents)
    else:
        found = _dig(records, plan.paths)
    columns |= {column_for(path): found[path][0] for path in plan.paths}
    return pa.table(columns | {malformed_flag(path): found[path][1] for path in plan.paths if len(path) > 1})


def _dig(table: pa.Table, paths: list[FieldPath]) -> dict[FieldPath, tuple[pa.Array, pa.Array]]:
    """The text at each path, and whether the way there is malformed."""
    found: dict[FieldPath, tuple[pa.Array, pa.Array]] = {}
    names, sound = set(table.column_names), pa.repeat(False, len(table))
    for root, own in groupby(sorted(paths), lambda path: path[0]):
        text = table[root].cast(pa.string()).combine_chunks() if root in names else pa.nulls(len(table), pa.string())
        found[root,] = text, sound
        if inner := {path[1:] for path in own if len(path) > 1}:
            found |= {(root, *path): dug for path, dug in json_fields(text, inner).items()}
    return found
