"""Writes the rows of some packs into new files, and proves that they are the same rows."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec
from pyspark.sql import DataFrame

from lakemint.engines import thread_map
from lakemint.errors import LakemintError
from lakemint.maintenance.inventory import Table
from lakemint.maintenance.packs import Goal, Pack
from lakemint.models.tallies import Tally, total
from lakemint.names import identifier
from lakemint.staging import written_sizes
from lakemint.storage.changes import NewFile, TableChange
from lakemint.storage.delta import Snapshot
from lakemint.storage.footers import describe
from lakemint.tables import File, Rows, staged, stored
from lakemint.workspace import Workspace

_PART = "lakemint_part"
# A reader skips whole row groups, so ordered files get small ones. Sail knows the first option, and Spark the second.
_SMALL_GROUPS = {"max_row_group_size": str(1 << 17), "parquet.block.size": str(8 << 20)}


def rewrite(workspace: Workspace, table: Table, snapshot: Snapshot, packs: Sequence[Pack], goal: Goal) -> TableChange:
    whole = stored(workspace, table.folder)

    def rows_of(chosen: Sequence[Pack]) -> Rows:
        files = (file for pack in chosen for file in pack.files)
        return replace(whole, files=[File(workspace.store.uri(f"{table.folder}/{f.path}"), f.span) for f in files])

    files = [file for pack in packs for file in _write(workspace, table, rows_of([pack]), pack, goal)]
    labels = sorted(label for pack in packs for label in pack.labels)
    change = TableChange(table.folder, snapshot.schema, snapshot.day_column, files, labels, labels)
    due = workspace.state.table(table.folder).rows_by_slice()
    has_its_counts = change.rows_by_slice() == {label: due[label] for label in labels}
    if not has_its_counts or _digest(rows_of(packs)) != _digest(staged(workspace, change)):
        raise LakemintError(
            f"The new files for {workspace.store.uri(table.folder)} do not hold the rows that are due, so the table "
            "was left as it is. Find out whether another tool changed it, then run `lakemint rebuild`."
        )
    return change


def _write(workspace: Workspace, table: Table, rows: Rows, pack: Pack, goal: Goal) -> list[NewFile]:
    store, staging = workspace.store, workspace.lake.new_staging_folder()
    label = pack.labels[0] if len(pack.labels) == 1 else None
    by_date = [rows.day_column] if rows.day_column and not label else []  # a reader of one date skips the others
    order = [identifier(name) for name in table.order or by_date]
    is_sail = workspace.engine_name == "embedded"
    frame, parts = rows.frame(), goal.parts(pack)
    frame = _divided_on_sail(frame, parts, order, pack.rows) if is_sail else _divided_on_spark(frame, parts, order)
    options = _SMALL_GROUPS if order else {}
    workspace.engine.write(frame, store.uri(staging), _PART if is_sail else None, table.is_gold, **options)
    sizes = written_sizes(workspace, staging, rows.schema)
    files = thread_map(lambda path: describe(store, path, sizes[path], rows.day_column, label, table.sought), [*sizes])
    return [msgspec.structs.replace(file, path=goal.marked(file.path)) for file in files if file.rows]


def _divided_on_spark(frame: DataFrame, parts: int, order: list[str]) -> DataFrame:
    """Spark writes a file for each partition."""
    return frame.repartitionByRange(parts, *order).sortWithinPartitions(*order) if order else frame.repartition(parts)


def _divided_on_sail(frame: DataFrame, parts: int, order: list[str], rows: int) -> DataFrame:
    """Sail deals rows out to its files in turn, whatever the partitions, unless each file has a folder."""
    if not order:
        return frame.selectExpr("*", f"CAST(floor(rand(1) * {parts}) AS int) AS {_PART}")
    # `ntile` would hold all the rows a second time, to count them.
    place = f"CAST(row_number() OVER (ORDER BY {', '.join(order)}) AS bigint) - 1"
    part = f"CAST(({place}) * {parts} DIV {rows} AS int)" if parts > 1 else "1"
    return frame.selectExpr("*", f"{part} AS {_PART}").orderBy(*order)


def _digest(rows: Rows) -> Tally:
    return total(rows.engine, rows.frame(), rows.types)
