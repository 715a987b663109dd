"""The typed log and the quarantine: together, what became of every active record."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from functools import partial

from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

from lakemint.silver.added import added_rows, marked
from lakemint.silver.layout import ACCEPTED, RECORD_KEY, Layout, quoted
from lakemint.silver.schemas import quarantine_schema, schema_of, typed_types
from lakemint.silver.tally import Tally, count
from lakemint.silver.work import Work
from lakemint.spec.definitions import quarantine_table
from lakemint.staging import Days, RowsOf, stage
from lakemint.storage.changes import TableChange
from lakemint.tables import Rows, after, staged, stored
from lakemint.workspace import Workspace


class Log:
    """Making one types the added deliveries."""

    def __init__(self, workspace: Workspace, layout: Layout, work: Work) -> None:
        self.workspace, self.layout, self.work = workspace, layout, work
        self.folder = workspace.work_folder(f"typed.{layout.name}")
        self._bronze = stored(workspace, workspace.folder(workspace.definitions.bronze_table(layout.name)))
        addition = self._stage(
            partial(added_rows, workspace, layout, work, self._bronze),
            schema_of(typed_types(layout)),
            self.folder,
            {day: work.days[day].added_records for day in work.added_days},
        )
        self.new = staged(workspace, addition)
        self.tallies = count(self.new) if self.new.files else {}
        self.old = stored(workspace, self.folder) if work.before else Rows(self.new.engine, self.new.schema)
        self.change = self._with_survivors(addition)
        self.updated = after(workspace, self.change)

        known = Counter(workspace.state.table(self.folder).rows_by_slice() if work.before else {})
        self.sizes = known + Counter(addition.rows_by_slice())  # of each load date, with the rows that go
        for day in self.change.replaces or ():
            del known[day]
        self.updated_sizes = known + Counter(self.change.rows_by_slice())

    def added(self, measure: Callable[[Tally], int]) -> dict[str, int]:
        """For each load date on which it is not zero."""
        days = ((day, [self.tallies.get(intake.id) for intake in work.added]) for day, work in self.work.days.items())
        return {day: total for day, tallies in days if (total := sum(map(measure, filter(None, tallies))))}

    def quarantine_change(self) -> TableChange:
        schema = quarantine_schema(self.layout, self._bronze.schema)

        def rows_of(days: Collection[str]) -> DataFrame:
            extra = ["_element"] if self.layout.parent else []
            failed = self.new.frame(days).where(f"NOT {ACCEPTED}").select(*RECORD_KEY, *extra, "_failed_rules")
            rows = self._bronze.frame(days).join(failed, RECORD_KEY)
            return rows.selectExpr(*quoted(schema.names[:-1]), "split(_failed_rules, ',') AS _failed_rules")

        folder = self.workspace.folder(quarantine_table(self.layout.name))
        return self._with_survivors(self._stage(rows_of, schema, folder, self.added(lambda tally: tally.quarantined)))

    def with_fate(self, rows: DataFrame) -> DataFrame:
        """Adds `_is_gone` to old rows."""
        gone = [batch for day in self.work.days.values() for batch in day.gone]
        return marked(self.workspace.engine, rows, gone, "_is_gone")

    def _stage(self, rows: RowsOf, schema: StructType, folder: str, sizes: Mapping[str, int]) -> TableChange:
        replaces: list[str] | None = [] if self.work.before else None
        return stage(self.workspace, rows, folder, replaces, days=Days("_load_date", sizes), schema=schema)

    def _with_survivors(self, addition: TableChange) -> TableChange:
        """A date that loses a delivery is written again without it."""
        if not (days := self.work.retracting_days):
            return addition
        current = stored(self.workspace, addition.folder)

        def survivors(chosen: Collection[str]) -> DataFrame:
            return self.with_fate(current.frame(chosen)).where("NOT _is_gone").select(*quoted(current.schema.names))

        dates = Days("_load_date", {})
        return addition.after(
            stage(self.workspace, survivors, addition.folder, days, days=dates, schema=current.schema)
        )
