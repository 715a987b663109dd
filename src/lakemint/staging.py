"""Writes frames beside the tables, as changes that the ledger can commit."""

import re
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache, reduce
from typing import NamedTuple

from pyspark.sql import DataFrame
from pyspark.sql.types import StructField, StructType

from lakemint.engines import thread_map
from lakemint.storage.bundles import bundles, is_large, rewritten_days
from lakemint.storage.changes import WHOLE, NewFile, Span, TableChange
from lakemint.storage.footers import describe
from lakemint.storage.nans import drop_false_bounds
from lakemint.tables import Rows, read_schema, staged, stored
from lakemint.workspace import Workspace

_SLICE = "lakemint_slice"
_RANGE = "_onwards"
_ROW_GROUPS = 4  # to a file of `Days.file_rows`: each is a request to storage, and is held in memory

RowsOf = Callable[[Collection[str]], DataFrame]  # gives the rows of some slices


class Days(NamedTuple):
    """Says that a table's slices are the dates in a column."""

    column: str
    rows: Mapping[str, int]  # roughly how many each date will have; they only decide which dates share a file
    file_rows: int | None = None  # how many may, in a narrow table that is read whole


def stage(
    workspace: Workspace,
    rows: DataFrame | RowsOf,
    folder: str,
    replaces: Collection[str] | None,
    *,
    days: Days | None = None,
    slice_sql: str | None = None,
    schema: StructType | None = None,
) -> TableChange:
    """Write rows beside the tables, as a change that replaces some slices of one, or all of it if None.

    A known `schema` saves asking the engine.
    """
    schema = schema or _plain_schema(_frame(rows, ()))
    if not days:
        is_gold = folder.startswith(workspace.work_folder("gold."))
        files = _write_files(workspace, _frame(rows, [WHOLE]), schema, slice_sql, is_gold=is_gold)
        return TableChange(folder, schema.json(), None, files, None if replaces is None else sorted(replaces))
    files, carried = _write_days(workspace, rows, folder, replaces or (), days, schema)
    gone = None if replaces is None else sorted([*replaces, *carried])
    return TableChange(folder, schema.json(), days.column, files, gone, sorted(carried))


def _write_days(
    workspace: Workspace,
    rows: DataFrame | RowsOf,
    folder: str,
    replaces: Collection[str],
    days: Days,
    schema: StructType,
) -> tuple[list[NewFile], set[str]]:
    """The new files, and the other dates that were carried into them from files that go."""
    sizes, own, carried = dict(days.rows), {*days.rows, *replaces}, set[str]()
    if replaces:
        current = replace(stored(workspace, folder), schema=schema)
        sizes = dict.fromkeys(replaces, 0) | workspace.state.table(folder).rows_by_slice() | sizes
        carried = {*rewritten_days(own, sizes, [file.span for file in current.files], days.file_rows)} - {*replaces}
    options = {"max_row_group_size": str(days.file_rows // _ROW_GROUPS)} if days.file_rows else {}

    def write(spans: list[Span]) -> list[NewFile]:
        part = {day for day in own | carried if any(span.has(day) for span in spans)}
        frames = [_frame(rows, part & own)] if part & own else []
        frames += [current.frame(part & carried)] if part & carried else []
        frame = reduce(lambda left, right: left.union(right), frames)
        if not is_large(sum(sizes[day] for day in part)):
            frame = workspace.engine.gather(frame)
        label_sql = _bundle_sql(days.column, spans) if len(spans) > 1 else None
        label = min(part) if len(part) == 1 else None
        return _write_files(workspace, frame, schema, label_sql, days.column, False, label, **options)

    spans = bundles(own | carried, sizes, days.file_rows)
    can_part = workspace.engine.writes_dates_apart and not isinstance(rows, DataFrame)
    apart = {span for span in spans if can_part and (days.file_rows or is_large(sizes[span.first]))}
    parts = [*([span] for span in sorted(apart)), [span for span in spans if span not in apart]]
    return [file for files in thread_map(write, [part for part in parts if part]) for file in files], carried


def arranged(rows: DataFrame | RowsOf, step: Callable[[DataFrame], DataFrame]) -> DataFrame | RowsOf:
    return step(rows) if isinstance(rows, DataFrame) else lambda slices: step(_frame(rows, slices))


def _frame(rows: DataFrame | RowsOf, slices: Collection[str]) -> DataFrame:
    return rows if isinstance(rows, DataFrame) else rows(slices)


def with_neighbours(workspace: Workspace, change: TableChange) -> TableChange:
    """Completes a change that replaces dates with files made elsewhere: other dates may share the files that go."""
    if not change.replaces or not change.day_column:
        return change
    nothing = Rows(workspace.engine, read_schema(change.schema)).frame()
    return change.after(stage(workspace, nothing, change.folder, change.replaces, days=Days(change.day_column, {})))


def _bundle_sql(day_column: str, spans: Sequence[Span]) -> str:
    """Labels each row with its date, or with the range of dates that it shares a file with."""
    cases = "".join(
        f"WHEN {day_column} BETWEEN DATE '{first}' AND DATE '{last}' THEN '{first}{_RANGE}' "
        for first, last in spans
        if first != last
    )
    return f"CASE {cases}ELSE CAST({day_column} AS string) END" if cases else day_column


def _write_files(
    workspace: Workspace,
    frame: DataFrame,
    schema: StructType,
    label_sql: str | None,
    day_column: str | None = None,
    is_gold: bool = False,
    label: str | None = WHOLE,
    **options: str,
) -> list[NewFile]:
    """Into a new staging folder, with separate files for each label. One that is None stands for several dates."""
    staging = workspace.lake.new_staging_folder()
    if label_sql:
        # A copy goes into the folder names, so that the files keep every column and can be read one by one.
        frame = frame.selectExpr("*", f"CAST({label_sql} AS string) AS {_SLICE}")
    workspace.engine.write(frame, workspace.store.uri(staging), _SLICE if label_sql else None, is_gold, **options)
    sizes = written_sizes(workspace, staging, schema)

    def new_file(path: str) -> NewFile:
        own = match[1] if (match := re.search(f"/{_SLICE}=([^/]+)/", path)) else label
        return describe(workspace.store, path, sizes[path], day_column, None if (own or "").endswith(_RANGE) else own)

    return [file for file in thread_map(new_file, sorted(sizes)) if file.rows]


def written_sizes(workspace: Workspace, staging: str, schema: StructType) -> dict[str, int]:
    """Of the files that the engine wrote, once they are fit to be read."""
    sizes = {path: size for path, size in workspace.store.sizes(staging).items() if path.endswith(".parquet")}
    if workspace.engine_name != "embedded" or {"float", "double"}.isdisjoint(it.dataType.typeName() for it in schema):
        return sizes
    return dict(thread_map(lambda path: (path, drop_false_bounds(workspace.store, path, sizes[path])), [*sizes]))


def materialize(
    workspace: Workspace, frame: DataFrame, schema: StructType | None = None, days: Days | None = None
) -> Rows:
    """Compute a frame once, for several uses. `cache` does nothing on Sail and is refused on serverless Spark."""
    return staged(workspace, stage(workspace, frame, "", None, days=days, schema=schema))


def in_parts(workspace: Workspace, whole: Callable[[], DataFrame], schema: StructType, days: Days) -> RowsOf:
    """For a costly frame, which is computed once however many parts are asked for."""
    kept, lock = cache(lambda: materialize(workspace, whole(), schema, days)), threading.Lock()

    def rows_of(slices: Collection[str]) -> DataFrame:
        if days.rows.keys() <= {*slices}:
            return whole()
        with lock:
            return kept().frame(slices)

    return rows_of


def _plain_schema(frame: DataFrame) -> StructType:
    """Nullable and without metadata, which is the only form that both engines agree on."""
    return StructType([StructField(field.name, field.dataType) for field in frame.schema.fields]).toNullable()
