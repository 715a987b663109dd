"""Reaches into a column of JSON text, with the same exactness as reading a file."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lakemint.formats import limits
from lakemint.formats.json_layouts import find_alike
from lakemint.formats.json_records import parse_objects
from lakemint.formats.json_spans import NULL, OPEN_ARRAY, OPEN_OBJECT, Documents
from lakemint.formats.rows import Indices, Mask, Rows, TooSparseError, inverse
from lakemint.formats.source import UnreadableError
from lakemint.formats.text import BLOCK_BYTES
from lakemint.formats.texts import Texts
from lakemint.names import bronze_name

Dug = tuple[pa.Array, pa.Array]


def json_field(column: pa.Array, path: Sequence[str]) -> Dug:
    """The text at `path`, and whether the way there is malformed, ambiguous or leads through a scalar.

    A part of the path is a bronze name, or digits that index an array from 0. Empty text counts as null.
    """
    return json_fields(column, [tuple(path)])[tuple(path)]


def json_fields(column: pa.Array, paths: Collection[tuple[str, ...]]) -> dict[tuple[str, ...], Dug]:
    """The same for several paths. Text that they share is parsed once."""
    slices = [dict(_follow(values, np.zeros(len(values), np.bool_), paths)) for _, values in _slices(column)]
    return {
        path: (
            pa.concat_arrays([own[path][0] for own in slices]),
            pa.array(np.hstack([own[path][1] for own in slices])),
        )
        for path in paths
    }


def _follow(
    values: pa.Array, failed: Mask, paths: Collection[tuple[str, ...]]
) -> Iterator[tuple[tuple[str, ...], tuple[pa.Array, Mask]]]:
    if () in paths:
        yield (), (values, failed)
    if not (parts := {path[0] for path in paths if path}):
        return
    groups, others = find_alike(Texts.of_array(values.fill_null("")))
    documents = Documents(_texts(values.take(others))) if len(others) or not groups else None
    order = inverse(np.concatenate([*(group.rows for group in groups), others]))
    for part in parts:
        found = [group.columns.get(part, pa.nulls(len(group.rows), pa.string())) for group in groups]
        failed_here = failed.copy()
        if documents:
            texts, failures = _descend(documents, part)
            found.append(texts)
            failed_here[others] |= failures
        inner = found[0] if len(found) == 1 else pa.concat_arrays(found).take(order)
        for path, dug in _follow(inner, failed_here, [path[1:] for path in paths if path[:1] == (part,)]):
            yield (part, *path), dug


def json_elements(column: pa.Array) -> pa.Table:
    """A row for each element of each array, and one error row for text that is not an array."""
    names: set[str] = set()
    tables = [table for first, values in _slices(column) for table in _explode(values, first, names)]
    return pa.concat_tables(tables, promote_options="default")


def _slices(column: pa.Array) -> Iterator[tuple[int, pa.Array]]:
    """The column in parts of about a block, each with the index of its first row."""
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    step = max(1, len(column) * BLOCK_BYTES // max(1, column.nbytes))
    for first in range(0, max(1, len(column)), step):
        yield first, column.slice(first, step).cast(pa.string())


def _texts(values: pa.Array) -> list[bytes]:
    blank = pc.equal(pc.ascii_trim_whitespace(values), "").fill_null(True)
    return list(pc.if_else(blank, "null", values).cast(pa.binary()).to_numpy(zero_copy_only=False))


def _descend(documents: Documents, part: str) -> tuple[pa.Array, Mask]:
    count, (keys, members) = len(documents.malformed), documents.fields
    named = np.array([bronze_name(key) == part for key in keys.dictionary.to_pylist()], np.bool_)
    matches = np.flatnonzero(named[keys.indices.to_numpy()])
    ambiguous = np.bincount(members.document[matches], minlength=count) > 1
    chosen = np.full(count, -1)
    chosen[members.document[matches]] = matches
    chosen[ambiguous] = -1
    found = documents.values(members, chosen)
    enterable = [NULL, OPEN_OBJECT]

    if part.isascii() and part.isdigit():
        elements = documents.elements()
        matches = np.flatnonzero(_ranks(elements.document) == int(part))
        chosen = np.full(count, -1)
        chosen[elements.document[matches]] = matches
        found = pc.coalesce(found, documents.values(elements, chosen))
        enterable.append(OPEN_ARRAY)
    return found, documents.malformed | ambiguous | ~np.isin(documents.first_byte, enterable)


def _ranks(parents: Indices) -> Indices:
    """Each element's place in its array, from 0."""
    return np.arange(len(parents)) - np.searchsorted(parents, parents)


def _explode(values: pa.Array, first: int, names: set[str]) -> Iterator[pa.Table]:
    texts = _texts(values)
    documents = Documents(texts)
    elements = documents.elements()
    raw = documents.raw(elements)
    is_object = pc.starts_with(raw, "{")
    if is_object.false_count:
        raw = pc.if_else(is_object, raw, pc.binary_join_element_wise('{"value":', raw, "}", ""))
    yield from _element_tables(Texts.of_array(raw), first + elements.document, _ranks(elements.document) + 1, names)

    others = np.flatnonzero(documents.malformed | ~np.isin(documents.first_byte, [NULL, OPEN_ARRAY]))
    yield _errors([texts[row] for row in others.tolist()]).table(_parent=first + others, _element=np.ones_like(others))


def _element_tables(records: Texts, parents: Indices, places: Indices, names: set[str]) -> Iterator[pa.Table]:
    """`names` gathers the columns so far. Elements that would take them past the limit become error rows."""
    try:
        rows = parse_objects(records)
        limits.check_columns(len(names.union(rows.columns)))
        names.update(rows.columns)
        yield rows.table(_parent=parents, _element=places)
    except UnreadableError:
        yield _errors(records.tolist()).table(_parent=parents, _element=places)
    except TooSparseError:
        for half in (slice(len(records) // 2), slice(len(records) // 2, None)):
            yield from _element_tables(records.part(half), parents[half], places[half], names)


def _errors(texts: list[bytes]) -> Rows:
    return Rows(len(texts), {}, dict(enumerate(texts)), range(len(texts)))
