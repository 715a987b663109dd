"""The typed rows of the deliveries that silver has not taken in yet."""

from collections.abc import Collection

import pyarrow as pa
from pyspark.sql import DataFrame

from lakemint.engines.base import Engine
from lakemint.names import identifier, literal
from lakemint.privacy.key import needed_key
from lakemint.privacy.notes import ERASED
from lakemint.silver.columns import inherited_column
from lakemint.silver.fields import with_fields
from lakemint.silver.layout import ACCEPTED, RECORD_KEY, Layout
from lakemint.silver.typing import typed_rows
from lakemint.silver.work import DayWork, Work
from lakemint.tables import Rows, stored
from lakemint.workspace import Workspace

_LONGEST_LIST = 200


def added_rows(workspace: Workspace, layout: Layout, work: Work, bronze: Rows, days: Collection[str]) -> DataFrame:
    records, carried = _added_records(bronze, {day: work.days[day] for day in days}), []
    if parent := layout.parent:
        keys = {inherited_column(i): key for i, key in enumerate(parent.entity.keys)}
        parents = stored(workspace, workspace.work_folder(f"typed.{parent.name}"))
        accepted = parents.frame(days).where(f"{ACCEPTED} AND NOT _is_delete")
        keyed = accepted.selectExpr(*RECORD_KEY, *(f"{identifier(key)} AS {name}" for name, key in keys.items()))
        records, carried = records.join(keyed, RECORD_KEY), list(keys)
    fields = with_fields(layout, records, bronze.schema.names, carried)
    size = sum(work.days[day].added_records for day in days)
    return typed_rows(workspace.engine, layout, fields, ERASED in bronze.schema.names, size, needed_key(workspace))


def _added_records(bronze: Rows, days: dict[str, DayWork]) -> DataFrame:
    added = {intake.id: intake for day in days.values() for intake in day.added}
    others = [intake.id for day in days.values() for intake in day.intakes if intake.id not in added]
    records = bronze.frame(days)
    if others:
        ids, test = (others, "NOT _is_listed") if len(others) < len(added) else (list(added), "_is_listed")
        records = marked(bronze.engine, records, ids, "_is_listed").where(test)
    if settled := [(intake.id, position) for intake in added.values() for position in intake.settled]:
        table = pa.table(dict(zip(RECORD_KEY, zip(*settled, strict=True), strict=True)))
        records = records.join(bronze.engine.spark.createDataFrame(table), RECORD_KEY, "left_anti")
    return records


def marked(engine: Engine, rows: DataFrame, deliveries: list[str], flag: str) -> DataFrame:
    """Adds a column that is true for the rows of these deliveries."""
    if len(deliveries) <= _LONGEST_LIST:
        test = f"_batch_id IN ({', '.join(map(literal, deliveries))})" if deliveries else "false"
        return rows.selectExpr("*", f"{test} AS {flag}")
    listed = engine.spark.createDataFrame(pa.table({"_batch_id": deliveries, "_listed_id": deliveries}))
    return rows.join(listed, "_batch_id", "left").selectExpr("*", f"_listed_id IS NOT NULL AS {flag}")
