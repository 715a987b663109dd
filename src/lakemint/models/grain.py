"""Finds the values of a model's grain that have several rows."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from lakemint.names import identifier
from lakemint.spec.model import Model
from lakemint.storage.changes import TableChange
from lakemint.tables import Rows, after, staged
from lakemint.workspace import Workspace

_FEW_ROWS = 100_000
_EQUAL_IN_SEVERAL_FORMS = re.compile("float|double|<")  # such as 0.0 and -0.0


def duplicates(workspace: Workspace, model: Model, change: TableChange, is_local: bool) -> tuple[int, list[str]]:
    """How many there are after the change, and a few of them. `is_local` if its rows cannot clash with the others."""
    is_alone = is_local or change.replaces is None
    rows = (staged if is_alone else after)(workspace, change)
    if is_alone and _are_plainly_distinct(workspace, model, change, rows):
        return 0, []
    grain = ", ".join(map(identifier, model.grain))
    repeated = f"SELECT {grain}, count(*) AS lakemint_rows FROM t GROUP BY {grain} HAVING count(*) > 1"
    frame = rows.engine.query(repeated, {"t": rows.frame()})
    if not (count := frame.count()):
        return 0, []
    first = frame.orderBy(*map(identifier, model.grain)).limit(5).toArrow().to_pylist()
    return count, [
        ", ".join(f"{k}={v}" for k, v in list(row.items())[:-1]) + f" ({row['lakemint_rows']} rows)" for row in first
    ]


def _are_plainly_distinct(workspace: Workspace, model: Model, change: TableChange, rows: Rows) -> bool:
    """Reading a few rows here costs less than asking the engine, which decides whenever this leaves a doubt."""
    types = {name: kind for name, kind in rows.types.items() if name.lower() in model.grain}
    count = sum(file.rows for file in change.files)
    if not 0 < count <= _FEW_ROWS or any(map(_EQUAL_IN_SEVERAL_FORMS.search, types.values())):
        return not count
    parts = []
    for file in change.files:
        with workspace.store.open(file.origin) as stream:
            parts.append(pq.ParquetFile(stream).read(list(types), use_threads=False))
    keys = np.zeros(count, np.uint64)  # equal rows get equal keys, even if the arithmetic wraps
    for column in pa.concat_tables(parts).columns:
        codes = column.combine_chunks().dictionary_encode(null_encoding="encode")
        keys = keys * np.uint64(len(codes.dictionary)) + codes.indices.to_numpy().astype(np.uint64)
    keys.sort()
    return bool((keys[1:] != keys[:-1]).all())
