"""The key hashes of the typed log's older dates, in few files, so that a night need not open one for every date.

It only says where to look. If it does not match the log, it is not read and is made again.
"""

from collections.abc import Collection

from pyspark.sql import DataFrame

from lakemint.silver.log import Log
from lakemint.silver.schemas import schema_of
from lakemint.staging import Days, stage
from lakemint.storage.changes import TableChange
from lakemint.tables import stored

KEY_PLACE = schema_of({"_key_hash": "bigint", "_load_date": "date"})

LOOSE_FILES = 10  # of the log, before their keys are added
RECENT_DATES = 3  # stay out, since late files often change them
_FILE_ROWS = 16_000_000


def key_history(log: Log) -> DataFrame:
    """The hash and load date of every row that the log had before this run."""
    old = log.old.only(KEY_PLACE.names)
    if not (indexed := _indexed_days(log)):
        return old.frame()
    loose = log.workspace.state.table(log.folder).slices.keys() - indexed
    return stored(log.workspace, _folder(log)).frame().unionByName(old.frame(loose))


def index_changes(log: Log) -> list[TableChange]:
    """A date that changes is replaced at once, so that an erased key does not stay here."""
    entity, indexed = log.layout.entity, _indexed_days(log)
    days = indexed & {*log.work.changed_days}
    loose = sorted({*sorted(log.updated_sizes)[:-RECENT_DATES]} - indexed)
    is_searched = entity.keys and not entity.snapshot and not entity.parent
    if is_searched and sum(file.span.meets(loose) for file in log.updated.files) >= LOOSE_FILES:
        days |= {*loose}
    is_outdated = not indexed and log.workspace.state.table(_folder(log)).slices
    if not days and not is_outdated:
        return []

    def rows_of(chosen: Collection[str]) -> DataFrame:
        return log.updated.frame(chosen).select(*KEY_PLACE.names)

    sizes = Days("_load_date", {day: log.updated_sizes[day] for day in days}, _FILE_ROWS)
    return [stage(log.workspace, rows_of, _folder(log), days if indexed else None, days=sizes, schema=KEY_PLACE)]


def _folder(log: Log) -> str:
    return log.workspace.work_folder(f"keys.{log.layout.name}")


def _indexed_days(log: Log) -> set[str]:
    workspace = log.workspace
    own, typed = (workspace.state.table(folder).slices for folder in (_folder(log), log.folder))
    is_current = all(day in typed and typed[day].revision <= piece.revision for day, piece in own.items())
    is_sound = own and log.work.before and is_current and workspace.lake.is_intact(_folder(log))
    return set(own) if is_sound else set()
