"""Turns some deliveries of one load date into Parquet files. It needs no engine, and may run on any worker."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from datetime import date, datetime
from functools import partial
from typing import BinaryIO
from uuid import uuid4

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from lakemint.bronze.fetch import Fetcher, is_intact
from lakemint.bronze.intake import Intake, scrub_of
from lakemint.formats import ReadOptions, SourceFile, read
from lakemint.formats.rows import Indices
from lakemint.landing.manifest import Delivery
from lakemint.privacy.notes import ERASED
from lakemint.storage.changes import NewFile
from lakemint.storage.footers import describe
from lakemint.storage.store import Store

_LARGE_BYTES = 64 << 20
_FILE_BYTES = 128 << 20


@dataclass(frozen=True)
class ParseTask:
    store: Store
    staging: str
    day: str
    deliveries: list[Delivery]
    options: ReadOptions
    ingested_at: datetime


@dataclass(frozen=True)
class Parsed:
    intakes: list[Intake]
    files: list[NewFile]
    columns: list[str]


def parse(task: ParseTask) -> Parsed:
    # A source may overwrite a file that was adopted where it lay. If that one is retracted, nothing is lost.
    gone = (delivery for delivery in task.deliveries if delivery.retracted and not is_intact(task.store, delivery))
    refused = {d.id: _refusal(d, "its bytes are gone") for d in gone}
    refused |= {d.id: _refusal(d, d.scrub.problem) for d in task.deliveries if d.scrub and d.scrub.problem}
    while True:
        deliveries = [delivery for delivery in task.deliveries if delivery.id not in refused]
        output = _Output(task, deliveries)
        with closing(Fetcher(task.store, deliveries)) as fetcher:
            sources = [_source(delivery, partial(fetcher.open, index)) for index, delivery in enumerate(deliveries)]
            tables = read(sources, task.options)
            for table in _ahead(tables) if any(source.size > _LARGE_BYTES for source in sources) else tables:
                output.add(table)
        intakes = [_intake(delivery, source) for delivery, source in zip(deliveries, sources, strict=True)]
        # A file can turn out unreadable after some of its rows were written. Those must not reach bronze.
        if not any(intake.problem and output.has_rows[i] for i, intake in enumerate(intakes)):
            return Parsed([*intakes, *refused.values()], output.finish(), output.columns)
        refused |= {intake.id: intake for intake in intakes if intake.problem}


def _ahead(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """No other task shares a large file, so a second core parses each table while the one before is written."""
    with ThreadPoolExecutor(1) as reader:
        following = reader.submit(next, tables, None)
        while (table := following.result()) is not None:
            following = reader.submit(next, tables, None)
            yield table


def _source(delivery: Delivery, opener: Callable[[], BinaryIO]) -> SourceFile:
    name, is_parsed = delivery.file if delivery.amends else delivery.path, delivery.scrub and delivery.scrub.is_parsed
    return SourceFile(name, delivery.stored_size, opener, bool(is_parsed))


def _refusal(delivery: Delivery, problem: str) -> Intake:
    return Intake(
        id=delivery.id, path=delivery.path, revision=delivery.revision, problem=problem, scrub=scrub_of(delivery)
    )


def _intake(delivery: Delivery, source: SourceFile) -> Intake:
    return Intake(
        id=delivery.id,
        path=delivery.path,
        revision=delivery.revision,
        records=0 if source.problem else source.records,
        fields=" ".join(sorted({*source.fields, *delivery.fields})),
        problem=source.problem,
        scrub=scrub_of(delivery),
    )


def _by_file(values: pa.Array, file: Indices) -> pa.Array:
    """Parquet takes a dictionary as it is, where it would hash each row's text."""
    first = file.min()
    return pa.DictionaryArray.from_arrays(file - first, values[first : file.max() + 1], safe=False)


class _Output:
    """Adds lakemint's columns to parsed tables, and writes them. A new field starts a new file."""

    def __init__(self, task: ParseTask, deliveries: list[Delivery]) -> None:
        self.task = task
        self.deliveries = deliveries
        self.columns: list[str] = []
        self.has_rows = np.zeros(len(deliveries), bool)
        self._files: list[NewFile] = []
        self._sink = pa.BufferOutputStream()
        self._writer: pq.ParquetWriter | None = None
        self._paths = pa.array([d.path for d in deliveries], pa.string())
        self._ids = pa.array([d.id for d in deliveries], pa.string())
        self._revisions = pa.array([d.revision for d in deliveries], pa.int32())
        self._notes = {index: d.scrub.notes for index, d in enumerate(deliveries) if d.scrub and d.scrub.notes}
        names = dict.fromkeys(name for delivery in deliveries for name in delivery.fields)
        self._captured = {name: pa.array([d.fields.get(name) for d in deliveries], pa.string()) for name in names}

    def add(self, table: pa.Table) -> None:
        file, rows = table["_file"].to_numpy(), table.num_rows
        self.has_rows[file] = True
        fields = {name: table[name] for name in table.column_names if not name.startswith("_")}
        for name, values in self._captured.items():
            fields[name] = pc.coalesce(fields[name], values.take(file)) if name in fields else values.take(file)
        if self._notes:
            fields[ERASED] = self._notes_of(file, table["_position"].to_numpy())
        new_columns = [name for name in fields if name not in self.columns]
        if new_columns or self._sink.tell() > _FILE_BYTES:
            self._close_file()
            self.columns += new_columns
        position = table["_position"]
        if self.deliveries[0].amends:
            position = pa.array([0, *self.deliveries[0].positions], pa.int64()).take(position)
        own = {
            "_load_date": pa.repeat(pa.scalar(date.fromisoformat(self.task.day)), rows),
            "_source_file": _by_file(self._paths, file),
            "_revision": self._revisions.take(file),
            "_position": position,
            "_batch_id": _by_file(self._ids, file),
            "_ingested_at": pa.repeat(pa.scalar(self.task.ingested_at), rows),
            "_rescued_data": table["_rescued_data"],
            "_has_errors": table["_has_errors"],
        }
        absent = pa.nulls(rows, pa.string())
        complete = pa.table({name: fields.get(name, absent) for name in self.columns} | own)
        if self._writer is None:
            self._writer = pq.ParquetWriter(
                self._sink,
                complete.schema,
                store_schema=False,
                write_statistics=list(own),
                dictionary_pagesize_limit=64 << 10,
            )
        self._writer.write_table(complete)

    def finish(self) -> list[NewFile]:
        self._close_file()
        return self._files

    def _notes_of(self, file: Indices, position: Indices) -> pa.Array:
        notes = np.full(len(file), None, object)
        for index, own in self._notes.items():
            for row in np.flatnonzero((file == index) & np.isin(position, list(own))).tolist():
                notes[row] = own[int(position[row])]
        return pa.array(notes, pa.string())

    def _close_file(self) -> None:
        if self._writer is None:
            return
        self._writer.close()
        data, path = self._sink.getvalue(), f"{self.task.staging}/{uuid4().hex}.parquet"
        self.task.store.write(path, memoryview(data))
        self._files.append(describe(self.task.store, path, data.size, "_load_date", self.task.day))
        self._sink, self._writer = pa.BufferOutputStream(), None
