"""JSON objects as bronze columns."""

import numpy as np

from lakemint.formats import limits
from lakemint.formats.json_layouts import Alike, find_alike
from lakemint.formats.json_spans import OPEN_OBJECT, Documents
from lakemint.formats.rows import TABLE_CELLS, Rows, TooSparseError
from lakemint.formats.texts import Texts
from lakemint.names import bronze_name


def parse_objects(records: Texts) -> Rows:
    groups, others = find_alike(records)
    parts = [(group.rows, _complete(group)) for group in groups]
    if len(others) or not parts:
        parts.append((others, _parse_each(records[others].tolist(), len(records))))
    _check_size(len({name for _, rows in parts for name in rows.columns}), len(records))
    return Rows.merged(parts)


def _complete(group: Alike) -> Rows:
    return Rows(
        len(group.rows), group.columns, present=dict.fromkeys(group.columns, np.ones(len(group.rows), np.bool_))
    )


def _check_size(columns: int, records: int) -> None:
    if records > 1 and (columns > limits.COLUMNS or columns * records > TABLE_CELLS):
        raise TooSparseError
    limits.check_columns(columns)


def _parse_each(records: list[bytes], total: int) -> Rows:
    """`total` also counts the records that were cut out, which a refusal of one of these must not take along."""
    documents = Documents(records)
    keys, members = documents.fields
    names = [bronze_name(key) for key in keys.dictionary.to_pylist()]
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
    _check_size(len(numbers), total)

    column = np.array([numbers[name] for name in names], np.int64).take(keys.indices.to_numpy())
    cell = column * len(records) + members.document
    member = np.arange(len(cell))
    grid = np.full((len(numbers), len(records)), -1)
    grid.ravel()[cell] = member
    present = grid >= 0

    errors = documents.first_byte != OPEN_OBJECT
    if np.count_nonzero(present) < len(cell):
        overwritten = (grid.take(cell) != member) & (column != numbers.get("", -1))
        errors[members.document[overwritten]] = True
    rescued = errors | present[numbers.pop("")] if "" in numbers else errors
    values = documents.values(members, grid.ravel())
    return Rows(
        len(records),
        {name: values.slice(number * len(records), len(records)) for name, number in numbers.items()},
        rescued={row: records[row] for row in np.flatnonzero(rescued).tolist()},
        errors=np.flatnonzero(errors).tolist(),
        present={name: present[number] for name, number in numbers.items()},
    )
