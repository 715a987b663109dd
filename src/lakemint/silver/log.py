"""The typed log and the quarantine: together, what became of every active record."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

from lakemint.names import identifier, literal
from lakemint.privacy.key import needed_key
from lakemint.privacy.notes import ERASED
from lakemint.silver.columns import inherited_column
from lakemint.silver.fields import with_fields
from lakemint.silver.layout import Layout, quoted
from lakemint.silver.schemas import quarantine_schema, schema_of, typed_types
from lakemint.silver.tally import Tally, count
from lakemint.silver.typing import typed_rows
from lakemint.silver.work import Work
from lakemint.spec.definitions import quarantine_table
from lakemint.storage.changes import TableChange
from lakemint.tables import Days, Rows, RowsOf, after, stage, staged, stored
from lakemint.workspace import Workspace

ACCEPTED = "_failed_rules IS NULL"
_RECORD_KEY = ["_batch_id", "_position"]
_LONGEST_LIST = 200


@dataclass
class Log:
    workspace: Workspace
    layout: Layout
    work: Work

    @property
    def folder(self) -> str:
        return self.workspace.work_folder(f"typed.{self.layout.name}")

    @cached_property
    def new(self) -> Rows:
        """The typed rows of the added deliveries."""
        return staged(self.workspace, self._addition)

    @cached_property
    def old(self) -> Rows:
        return stored(self.workspace, self.folder) if self.work.before else Rows(self.new.engine, self.new.schema)

    @cached_property
    def updated(self) -> Rows:
        return after(self.workspace, self.change)

    @cached_property
    def change(self) -> TableChange:
        return self._with_survivors(self._addition)

    @cached_property
    def tallies(self) -> dict[str, Tally]:
        """Of the added deliveries."""
        return count(self.new) if self.new.files else {}

    def added(self, measure: Callable[[Tally], int]) -> dict[str, int]:
        """For each load date on which it is not zero."""
        days = ((day, [self.tallies.get(intake.id) for intake in work.added]) for day, work in self.work.days.items())
        return {day: total for day, tallies in days if (total := sum(map(measure, filter(None, tallies))))}

    @cached_property
    def sizes(self) -> dict[str, int]:
        """The rows of each load date, old and new."""
        known = self.workspace.state.table(self.folder).rows_by_slice() if self.work.before else {}
        return Counter(known) + Counter(self._addition.rows_by_slice())

    @property
    def updated_sizes(self) -> dict[str, int]:
        known = self.workspace.state.table(self.folder).rows_by_slice() if self.work.before else {}
        kept = Counter({day: rows for day, rows in known.items() if day not in (self.change.replaces or ())})
        return kept + Counter(self.change.rows_by_slice())

    def quarantine_change(self) -> TableChange:
        schema = quarantine_schema(self.layout, self._bronze.schema)

        def rows_of(days: Collection[str]) -> DataFrame:
            extra = ["_element"] if self.layout.parent else []
            failed = self.new.frame(days).where(f"NOT {ACCEPTED}").select(*_RECORD_KEY, *extra, "_failed_rules")
            rows = self._bronze.frame(days).join(failed, _RECORD_KEY)
            return rows.selectExpr(*quoted(schema.names[:-1]), "split(_failed_rules, ',') AS _failed_rules")

        folder = self.workspace.folder(quarantine_table(self.layout.name))
        return self._with_survivors(self._stage(rows_of, schema, folder, self.added(lambda tally: tally.quarantined)))

    def with_fate(self, rows: DataFrame) -> DataFrame:
        """Adds `_is_gone` to old rows."""
        return self._marked(rows, self._gone_ids, "_is_gone")

    @cached_property
    def _gone_ids(self) -> list[str]:
        return [batch for day in self.work.days.values() for batch in day.gone]

    @cached_property
    def _bronze(self) -> Rows:
        return stored(self.workspace, self.workspace.folder(self.workspace.definitions.bronze_table(self.layout.name)))

    @cached_property
    def _addition(self) -> TableChange:
        sizes = {day: sum(intake.records for intake in self.work.days[day].added) for day in self.work.added_days}
        return self._stage(self._typed, schema_of(typed_types(self.layout)), self.folder, sizes)

    def _typed(self, days: Collection[str]) -> DataFrame:
        records, carried = self._added_records(days), []
        if parent := self.layout.parent:
            keys = {inherited_column(i): key for i, key in enumerate(parent.entity.keys)}
            parents = stored(self.workspace, self.workspace.work_folder(f"typed.{parent.name}"))
            accepted = parents.frame(days).where(f"{ACCEPTED} AND NOT _is_delete")
            keyed = accepted.selectExpr(*_RECORD_KEY, *(f"{identifier(key)} AS {name}" for name, key in keys.items()))
            records, carried = records.join(keyed, _RECORD_KEY), list(keys)
        columns = self._bronze.schema.names
        fields = with_fields(self.layout, records, columns, carried)
        size = sum(intake.records for day in days for intake in self.work.days[day].added)
        engine, key = self.workspace.engine, needed_key(self.workspace)
        return typed_rows(engine, self.layout, fields, ERASED in columns, size, key)

    def _added_records(self, dates: Collection[str]) -> DataFrame:
        days = [self.work.days[day] for day in dates]
        added = {intake.id: intake for day in days for intake in day.added}
        others = [intake.id for day in days for intake in day.intakes if intake.id not in added]
        records = self._bronze.frame(dates)
        if others:
            ids, test = (others, "NOT _is_listed") if len(others) < len(added) else (list(added), "_is_listed")
            records = self._marked(records, ids, "_is_listed").where(test)
        if settled := [(intake.id, position) for intake in added.values() for position in intake.settled]:
            table = pa.table(dict(zip(_RECORD_KEY, zip(*settled, strict=True), strict=True)))
            records = records.join(self.workspace.engine.spark.createDataFrame(table), _RECORD_KEY, "left_anti")
        return records

    def _marked(self, rows: DataFrame, ids: list[str], flag: str) -> DataFrame:
        """Adds a column that is true for the rows of these deliveries."""
        if len(ids) <= _LONGEST_LIST:
            return rows.selectExpr(
                "*", f"_batch_id IN ({', '.join(map(literal, ids))}) AS {flag}" if ids else f"false AS {flag}"
            )
        listed = self.workspace.engine.spark.createDataFrame(pa.table({"_batch_id": ids, "_listed_id": ids}))
        return rows.join(listed, "_batch_id", "left").selectExpr("*", f"_listed_id IS NOT NULL AS {flag}")

    def _stage(self, rows: RowsOf, schema: StructType, folder: str, sizes: Mapping[str, int]) -> TableChange:
        replaces: list[str] | None = [] if self.work.before else None
        return stage(self.workspace, rows, folder, replaces, days=Days("_load_date", sizes), schema=schema)

    def _with_survivors(self, addition: TableChange) -> TableChange:
        """A date that loses a delivery is written again without it."""
        if not (days := self.work.retracting_days):
            return addition
        current = stored(self.workspace, addition.folder)
        survivors = stage(
            self.workspace,
            lambda chosen: (
                self.with_fate(current.frame(chosen)).where("NOT _is_gone").select(*quoted(current.schema.names))
            ),
            addition.folder,
            days,
            days=Days("_load_date", {}),
            schema=current.schema,
        )
        return addition.after(survivors)
