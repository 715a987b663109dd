"""Keeps a NaN from being lost to a Parquet file's bounds.

Sail and PyArrow leave NaN out of a column's least and greatest value, and Sail trusts those when it reads: it skips the
NaN in `x > 7`, and where the two are equal it puts that number in the NaN's place.
"""

import tempfile
from functools import partial

import pyarrow.compute as pc
import pyarrow.parquet as pq

from lakemint.storage.store import Store

_CHUNK_BYTES = 8 << 20


def drop_false_bounds(store: Store, path: str, size: int) -> int:
    """Writes a staged file again without the bounds of its columns that have a NaN, if any has. Returns its size."""
    with store.open(path, size) as stream:
        file = pq.ParquetFile(stream, pre_buffer=False)
        if not (with_nan := _columns_with_nan(file)):
            return size
        bounded = [column.path for column in file.schema if column.path not in with_nan]
        with tempfile.TemporaryFile() as copy:
            with pq.ParquetWriter(
                copy, file.schema_arrow, write_statistics=bounded, store_schema=False, store_decimal_as_integer=True
            ) as writer:
                for group in range(file.num_row_groups):
                    writer.write_table(file.read_row_group(group))
            size = copy.tell()
            copy.seek(0)
            stream.close()
            store.write_stream(path, iter(partial(copy.read, _CHUNK_BYTES), b""))
    return size


def _columns_with_nan(file: pq.ParquetFile) -> set[str]:
    floats = [it.name for it in file.schema if it.physical_type in ("FLOAT", "DOUBLE") and it.path == it.name]
    batches = file.iter_batches(columns=floats, use_threads=False) if floats else ()
    return {name for batch in batches for name in floats if pc.is_nan(batch[name]).true_count}
