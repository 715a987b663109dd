"""Tables and staged files, as frames of the engine."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

from lakemint.engines.base import Engine, type_sql
from lakemint.errors import LakemintError
from lakemint.names import literal
from lakemint.storage.changes import Span, TableChange
from lakemint.workspace import Workspace


class File(NamedTuple):
    uri: str
    span: Span


@dataclass(frozen=True)
class Rows:
    """Parquet files with one schema: a table, staged files, or a table as it will be after a change."""

    engine: Engine
    schema: StructType
    files: Sequence[File] = ()
    day_column: str | None = None
    first_left_out: str | None = None

    def has(self, slices: Collection[str]) -> bool:
        """False if there is certainly no row in these slices."""
        in_order = sorted(slices)
        return any(file.span.meets(in_order) for file in self.files)

    def only(self, names: Collection[str]) -> "Rows":
        """Planning takes time for each column of each step, even for one that no step uses."""
        kept = [field for field in self.schema.fields if field.name in names or field.name == self.day_column]
        return replace(self, schema=StructType(kept))

    def before(self, day: str) -> "Rows":
        return replace(self, first_left_out=day)

    def frame(self, slices: Collection[str] | None = None) -> DataFrame:
        frame = self._read(slices)
        return frame.where(f"{self.day_column} < DATE '{self.first_left_out}'") if self.first_left_out else frame

    def _read(self, slices: Collection[str] | None) -> DataFrame:
        if slices is None:
            return self.engine.read([file.uri for file in self.files], self.schema)
        in_order = sorted(slices)
        files = [file for file in self.files if file.span.meets(in_order)]
        frame = self.engine.read([file.uri for file in files], self.schema)
        if not self.day_column or all(file.span.first == file.span.last for file in files):
            return frame
        return frame.where(f"{self.day_column} IN ({', '.join(f'DATE {literal(day)}' for day in in_order)})")

    @property
    def types(self) -> dict[str, str]:
        return {field.name: type_sql(field.dataType) for field in self.schema.fields}


def read_schema(schema: str) -> StructType:
    return StructType.fromJson(json.loads(schema))


def stored(workspace: Workspace, folder: str) -> Rows:
    snapshot = workspace.lake.snapshot(folder)
    if snapshot is None:
        raise LakemintError(f"The table {workspace.store.uri(folder)} is missing. Run `lakemint rebuild`.")
    files = [File(workspace.store.uri(f"{folder}/{file.path}"), file.span) for file in snapshot.files]
    return Rows(workspace.engine, read_schema(snapshot.schema), files, snapshot.day_column)


def staged(workspace: Workspace, change: TableChange) -> Rows:
    files = [File(workspace.store.uri(file.origin), file.span) for file in change.files]
    return Rows(workspace.engine, read_schema(change.schema), files, change.day_column)


def after(workspace: Workspace, change: TableChange) -> Rows:
    new = staged(workspace, change)
    if change.replaces is None:
        return new
    kept = [file for file in stored(workspace, change.folder).files if not file.span.meets(change.replaces)]
    return replace(new, files=[*kept, *new.files])
