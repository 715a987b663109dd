"""Reads many files into tables of a steady size, and keeps each file's account."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress
from typing import Any

import numpy as np
import pyarrow as pa

from lakemint.formats import limits
from lakemint.formats.delivery import pieces
from lakemint.formats.rows import TABLE_CELLS, Decoded, Framed, Indices, Parser, Piece, Rows, TooSparseError
from lakemint.formats.source import ReadOptions, SourceFile, UnreadableError
from lakemint.formats.texts import Texts

BATCH_BYTES = 1 << 20
TABLE_BYTES = 24 << 20


def read(files: Sequence[SourceFile], options: ReadOptions) -> Iterator[pa.Table]:
    """The records of `files` as string columns, with `_file`, `_position`, `_rescued_data` and `_has_errors`.

    Bad content never raises: it gives an error row, or sets the file's `problem`. Errors of a stream propagate.
    """
    _keep_freed_memory()
    return _combined(_tables(files, options))


def _keep_freed_memory() -> None:
    """glibc returns free memory beyond twice the largest block freed so far (mallopt(3), M_MMAP_THRESHOLD).

    Without this, each block's scratch arrays are paged in anew, which takes over a third of the time.
    """
    np.empty(30 << 20, np.uint8)


class _Batches:
    """Pieces that wait to be framed and parsed together, since a call costs as much as hundreds of records."""

    def __init__(self, files: Sequence[SourceFile]) -> None:
        self._files = files
        self._rows = np.zeros(len(files), np.int64)
        self._waiting: dict[object, tuple[list[int], list[Any]]] = {}
        self._size = 0
        self._last: tuple[int, object] = (-1, None)

    def add(self, index: int, piece: Piece) -> Iterator[pa.Table]:
        file = self._files[index]
        kind = None if isinstance(piece, Decoded) else (type(piece), piece.parser)
        if self._last[0] == index and self._last[1] != kind:  # a file's records are numbered in their order
            yield from self.flush()
        self._last = index, kind
        if isinstance(piece, Decoded):
            file.records += piece.records
            file.fields.update(piece.rows.columns)
            if piece.rows.count:
                yield _table(piece.rows, *self._origins([index], [piece.rows.count]))
            return
        file.fields.update(piece.fields)
        if (size := piece.size) > limits.RECORD_BYTES:
            limits.check_record_size(max(map(len, piece.records), default=0))
        indices, own = self._waiting.setdefault(kind, ([], []))
        indices.append(index)
        own.append(piece)
        self._size += size
        if self._size >= BATCH_BYTES:
            yield from self.flush()

    def flush(self) -> Iterator[pa.Table]:
        waiting, self._waiting, self._size = self._waiting, {}, 0
        for indices, own in waiting.values():
            records, counts = _framed(own)
            for index, count in zip(indices, counts, strict=True):
                self._files[index].records += count
            if len(records):
                yield from _parse(self._files, own[0].parser, records, *self._origins(indices, counts))

    def _origins(self, indices: list[int], counts: list[int]) -> tuple[Indices, Indices]:
        """The file and the position of each of the next rows. The indices never fall."""
        file, ends = np.repeat(indices, counts), np.cumsum(counts)
        starts = (ends - counts)[np.searchsorted(indices, indices)]
        position = np.arange(1, len(file) + 1) + np.repeat(self._rows[indices] - starts, counts)
        np.add.at(self._rows, indices, counts)
        return file, position


def _framed(pieces: list[Any]) -> tuple[Texts, list[int]]:
    """The records of pieces of one kind, and how many each has."""
    if isinstance(pieces[0], Framed):
        return Texts.of([*chain.from_iterable(p.records for p in pieces)]), [len(piece.records) for piece in pieces]
    texts = [piece.text for piece in pieces]
    records = pieces[0].frame(b"".join(texts))
    return records, np.diff(np.searchsorted(records.start, np.cumsum([0, *map(len, texts)]))).tolist()


def _tables(files: Sequence[SourceFile], options: ReadOptions) -> Iterator[pa.Table]:
    batches = _Batches(files)
    for index, file in enumerate(files):
        file.records, file.fields, file.problem = 0, set(), None
        try:
            for piece in pieces(file, options):
                yield from batches.add(index, piece)
                if file.problem:
                    break
        except UnreadableError as error:
            _blame(file, error)
    yield from batches.flush()


def _blame(file: SourceFile, error: UnreadableError) -> None:
    file.problem = file.problem or str(error)


def _parse(
    files: Sequence[SourceFile], parser: Parser, records: Texts, file: Indices, position: Indices
) -> Iterator[pa.Table]:
    if file[0] == file[-1] and files[file[0]].problem:
        return
    try:
        rows = parser(records)
    except UnreadableError as error:  # a parser refuses only a record that it is given alone
        _blame(files[file[0]], error)
    except TooSparseError:
        for half in (slice(len(records) // 2), slice(len(records) // 2, None)):
            yield from _parse(files, parser, records.part(half), file[half], position[half])
    else:
        _note_fields(files, rows, file)
        yield _table(rows, file, position)


def _note_fields(files: Sequence[SourceFile], rows: Rows, file: Indices) -> None:
    if not rows.present:
        return
    starts = np.flatnonzero(np.diff(file, prepend=-1))
    names = list(rows.present)
    named = np.logical_or.reduceat(np.array(list(rows.present.values())), starts, axis=1).T
    for index, own in zip(file[starts].tolist(), named.tolist(), strict=True):
        files[index].fields.update(compress(names, own))
        try:
            limits.check_columns(len(files[index].fields))
        except UnreadableError as error:
            _blame(files[index], error)


def _table(rows: Rows, file: Indices, position: Indices) -> pa.Table:
    return rows.table(_file=file.astype(np.int32), _position=position)


def _combined(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    group: list[pa.Table] = []
    names: set[str] = set()
    size = rows = 0
    for table in tables:
        names.update(table.column_names)
        if group and (size >= TABLE_BYTES or len(names) * (rows + len(table)) > TABLE_CELLS):
            yield pa.concat_tables(group, promote_options="default")
            group, names, size, rows = [], set(table.column_names), 0, 0
        group.append(table)
        size += table.get_total_buffer_size()
        rows += len(table)
    if group:
        yield pa.concat_tables(group, promote_options="default")
