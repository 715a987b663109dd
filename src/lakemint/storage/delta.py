"""Reads a Delta table's log, and commits Parquet files to it exactly once."""

import json
import time
from bisect import bisect_right
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import unquote

from deltalake import DeltaTable, Schema
from deltalake.exceptions import CommitFailedError, DeltaError, TableNotFoundError
from deltalake.transaction import (
    AddAction,
    CommitProperties,
    RemoveAction,
    Transaction,
    create_table_with_add_actions,
)

from lakemint.errors import LakemintError, TransientError
from lakemint.storage.changes import ANY_SLICE, Span, TableChange, joined
from lakemint.storage.store import Store

_ATTEMPTS = 10
_PROPERTIES = {"delta.checkpointInterval": "10"}


@dataclass(frozen=True)
class DataFile:
    path: str  # inside the table's folder
    size: int
    rows: int
    span: Span
    is_own: bool  # false if another tool wrote it


@dataclass(frozen=True)
class Snapshot:
    """A table at one version."""

    folder: str
    schema: str
    day_column: str | None
    files: list[DataFile]

    @property
    def columns(self) -> list[str]:
        return [field["name"] for field in json.loads(self.schema)["fields"]]

    def in_slices(self, slices: Collection[str] | None) -> list[DataFile]:
        in_order = sorted(slices or ())
        return [file for file in self.files if slices is None or file.span.meets(in_order)]

    def differences(self, due: Mapping[str, int]) -> Iterator[tuple[list[str], int, int]]:
        """Slices, with the rows that they have and those that are due. Slices that share a file count together."""
        groups = joined([*(file.span for file in self.files), *(Span(label, label) for label in due)])
        starts = [group.first for group in groups]
        found = [0] * len(groups)
        labels: list[list[str]] = [[] for _ in groups]
        for file in self.files:
            found[bisect_right(starts, file.span.first) - 1] += file.rows
        for label in sorted(due):
            labels[bisect_right(starts, label) - 1].append(label)
        for group, own, rows in zip(groups, labels, found, strict=True):
            if rows != (wanted := sum(due[label] for label in own)):
                yield own or [group.first], rows, wanted


class OpenTable(NamedTuple):
    """Both are None where there is no table."""

    table: DeltaTable | None
    snapshot: Snapshot | None


def open_table(store: Store, folder: str, day_column: str | None) -> OpenTable:
    with store.faults():
        table = _open(store, folder)
        return OpenTable(table, _snapshot(table, folder, day_column) if table else None)


def read_snapshot(store: Store, folder: str, day_column: str | None = None) -> Snapshot | None:
    return open_table(store, folder, day_column).snapshot


def is_foreign(store: Store, folder: str, writer: str) -> bool:
    """Whether a table stands here that this writer never committed to."""
    with store.faults():
        table = _open(store, folder)
        return table is not None and table.transaction_version(writer) is None


def checkpoint(store: Store, folder: str) -> None:
    """Also deletes the log's files that are past the table's `delta.logRetentionDuration`."""
    with store.faults():
        if table := _open(store, folder):
            table.create_checkpoint()
            table.cleanup_metadata()


def commit(
    store: Store, change: TableChange, writer: str, number: int, earlier: OpenTable | None = None
) -> Snapshot | None:
    """Make the change unless `writer` has committed `number` or later. Any process may call this at any time.

    `earlier` was opened before that number was given out. Returns the new version, if it is known without reading it.
    """
    # With no retries inside deltalake, a commit lands only on the version in which its number was still new.
    once = CommitProperties(max_commit_retries=0, app_transactions=[Transaction(writer, number)])
    with store.faults():
        if earlier:
            with suppress(DeltaError, OSError):  # the table may have moved on, and the files with it
                _copy_files(store, change)
                return _write(store, earlier.table, change, once, earlier.snapshot)
        for _ in range(_ATTEMPTS):
            table = _open(store, change.folder)
            if table and (table.transaction_version(writer) or 0) >= number:
                return None
            _copy_files(store, change)
            try:
                return _write(store, table, change, once, None)
            except CommitFailedError:
                continue
            except DeltaError:
                if table or not _open(store, change.folder):
                    raise
    raise TransientError(f"{store.uri(change.folder)} is being written by another tool. Run again when it has ended.")


def _open(store: Store, folder: str) -> DeltaTable | None:
    if store.local_folder and not (store.local_folder / folder / "_delta_log").is_dir():
        return None
    try:
        with store.faults():
            table = DeltaTable(store.native_uri(store.uri(folder)), storage_options=store.native_options())
    except TableNotFoundError:
        return None
    if table.protocol().min_reader_version > 1:
        features = ", ".join(table.protocol().reader_features or ["columnMapping"])
        raise LakemintError(
            f"Another tool turned on {features} for {store.uri(folder)}, and lakemint reads plain Parquet files. "
            "Drop that feature with ALTER TABLE ... DROP FEATURE."
        )
    if "clustering" in (table.protocol().writer_features or ()):
        raise LakemintError(
            f"Another tool turned on liquid clustering for {store.uri(folder)}, so lakemint cannot commit to it. "
            "Move the table's folder away and run `lakemint rebuild`. `lakemint maintain` orders it by `cluster_by`."
        )
    return table


def _snapshot(table: DeltaTable, folder: str, day_column: str | None) -> Snapshot:
    actions = table.get_add_actions(flatten=True)
    files = []
    if actions.num_rows:
        paths, sizes, counts = (actions[name].to_pylist() for name in ("path", "size_bytes", "num_records"))
        spans = [Span.named_in(path) for path in paths]
        bounds = [ANY_SLICE] * len(paths) if all(spans) else _date_bounds(actions, day_column)
        for path, size, rows, span, fallback in zip(paths, sizes, counts, spans, bounds, strict=True):
            files.append(DataFile(unquote(path), size, rows or 0, span or fallback, span is not None))
    return Snapshot(folder, table.schema().to_json(), day_column, sorted(files, key=lambda file: file.path))


def _date_bounds(actions: Any, day_column: str | None) -> list[Span]:
    """What the log's statistics say of the dates in each file."""
    if f"min.{day_column}" not in actions.column_names:
        return [ANY_SLICE] * int(actions.num_rows)
    pairs = zip(*(actions[f"{end}.{day_column}"].to_pylist() for end in ("min", "max")), strict=True)
    return [Span(str(low), str(high)) if low and high else ANY_SLICE for low, high in pairs]


def _copy_files(store: Store, change: TableChange) -> None:
    store.copy_all({f"{change.folder}/{file.path}": file.origin for file in change.files})


def _write(
    store: Store, table: DeltaTable | None, change: TableChange, once: CommitProperties, before: Snapshot | None
) -> Snapshot | None:
    now = int(time.time() * 1000)
    schema = Schema.from_json(change.schema)
    is_news = not change.only_moves_rows  # a streaming reader skips a commit that changes no data
    adds = [AddAction(file.path, file.size, {}, now, is_news, file.stats) for file in change.files]
    if table is None or (change.replaces is None and table.metadata().partition_columns):
        create_table_with_add_actions(
            store.native_uri(store.uri(change.folder)),
            schema,
            adds,
            mode="overwrite" if table else "error",
            configuration=_PROPERTIES,
            storage_options=store.native_options(),
            commit_properties=once,
        )
        return None if table else _with_adds(change, schema.to_json(), [], adds)
    if change.replaces is None:
        if table.schema() == schema and table.schema().to_json() != schema.to_json():
            # deltalake keeps the old schema when only the order of fields differs, so make it differ in more.
            unretried = CommitProperties(max_commit_retries=0)
            table.alter.set_column_metadata(schema.fields[0].name, {"outdated": "true"}, commit_properties=unretried)
        table.create_write_transaction([*adds], "overwrite", schema, commit_properties=once)
        return None
    if before is None or before.day_column != change.day_column:
        before = _snapshot(table, change.folder, change.day_column)
    columns = set(before.columns)
    if new_fields := [field for field in schema.fields if field.name not in columns]:
        table.alter.add_columns(new_fields, commit_properties=CommitProperties(max_commit_retries=0))
    removes = [RemoveAction(f.path, is_news, now, f.size, {}) for f in before.in_slices(change.replaces)]
    table.create_write_transaction([*removes, *adds], "append", schema, commit_properties=once)
    gone = {remove.path for remove in removes}
    kept = [file for file in before.files if file.path not in gone]
    return None if new_fields else _with_adds(change, before.schema, kept, adds)


def _with_adds(change: TableChange, schema: str, kept: list[DataFile], adds: list[AddAction]) -> Snapshot | None:
    """A version is the one before it with its commit's actions, which is all that a reader of the log would find."""
    files = list(kept)
    for add in adds:
        if not (span := Span.named_in(add.path)):
            return None
        files.append(DataFile(add.path, add.size, json.loads(add.stats)["numRecords"], span, is_own=True))
    return Snapshot(change.folder, schema, change.day_column, sorted(files, key=lambda file: file.path))
