"""The key hashes of the typed log's older dates, in few files, so that a night need not open one for every date.

It only says where to look. If it does not match the log, it is not read and is made again.
"""

from dataclasses import dataclass
from functools import cached_property

from pyspark.sql import DataFrame

from lakemint.silver.log import Log
from lakemint.silver.schemas import schema_of
from lakemint.storage.changes import TableChange
from lakemint.tables import Days, stage, stored

KEY_PLACE = schema_of({"_key_hash": "bigint", "_load_date": "date"})

LOOSE_FILES = 10  # of the log, before their keys are added
RECENT_DATES = 3  # stay out, since late files often change them
_FILE_ROWS = 16_000_000


@dataclass
class KeyIndex:
    log: Log

    def history(self) -> DataFrame:
        """The hash and load date of every row that the log had before this run."""
        loose = self.log.old.only(KEY_PLACE.names).frame(self._old_days - self._days if self._days else None)
        return stored(self.log.workspace, self._folder).frame().unionByName(loose) if self._days else loose

    def change(self) -> TableChange | None:
        """A date that changes is replaced at once, so that an erased key does not stay here."""
        log = self.log
        sizes = dict.fromkeys(self._days, 0) | log.updated_sizes
        loose = sorted({*sorted(sizes)[:-RECENT_DATES]} - self._days)
        days = self._days & {*log.work.changed_days}
        entity = log.layout.entity
        is_searched = entity.keys and not entity.snapshot and not entity.parent
        if is_searched and sum(file.span.meets(loose) for file in log.updated.files) >= LOOSE_FILES:
            days |= {*loose}
        if not days and (self._days or not log.workspace.state.table(self._folder).slices):
            return None
        return stage(
            log.workspace,
            lambda chosen: log.updated.frame(chosen).select(*KEY_PLACE.names),
            self._folder,
            days if self._days else None,
            days=Days("_load_date", {day: sizes[day] for day in days}, _FILE_ROWS),
            schema=KEY_PLACE,
        )

    @property
    def _folder(self) -> str:
        return self.log.workspace.work_folder(f"keys.{self.log.layout.name}")

    @property
    def _old_days(self) -> set[str]:
        return set(self.log.workspace.state.table(self.log.folder).slices)

    @cached_property
    def _days(self) -> set[str]:
        workspace = self.log.workspace
        own, typed = (workspace.state.table(folder).slices for folder in (self._folder, self.log.folder))
        is_current = all(day in typed and typed[day].revision <= piece.revision for day, piece in own.items())
        return (
            set(own)
            if own and self.log.work.before and is_current and workspace.lake.is_intact(self._folder)
            else set()
        )
