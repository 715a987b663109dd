"""Divides new deliveries evenly among the cores or the cluster."""

from datetime import UTC, datetime
from functools import partial
from itertools import accumulate, groupby
from math import ceil
from typing import TYPE_CHECKING

from lakemint.engines import CORES
from lakemint.landing.manifest import Delivery
from lakemint.processes import process_map
from lakemint.spec.references import declared_fields
from lakemint.workspace import Workspace

if TYPE_CHECKING:
    from lakemint.bronze.parse import Parsed

_TASK_BYTES = (32 << 20, 512 << 20)
# Rough seconds in Python, during which no other thread runs: for a local file, and for a byte of some formats.
_PER_FILE = 30e-6
_PER_BYTE = {"avro": 35e-9, "xml": 50e-9, "excel": 1500e-9}
_NATIVE_PER_BYTE = 1e-9
_PROCESS_START = 0.4


def parse_all(workspace: Workspace, entity: str, new: dict[str, list[Delivery]]) -> "list[Parsed]":
    if not any(new.values()):
        return []
    import pyarrow as pa

    from lakemint.bronze.parse import ParseTask, parse
    from lakemint.formats import ReadOptions
    from lakemint.formats.delivery import kind_of

    fields = frozenset(declared_fields(workspace.definitions.entities[entity]))
    options = ReadOptions(**workspace.definitions.sources[entity].reading, expected_fields=fields)
    task = partial(ParseTask, workspace.store, workspace.lake.new_staging_folder(), ingested_at=datetime.now(UTC))
    every = [delivery for deliveries in new.values() for delivery in deliveries]
    size, is_on_own_disk = sum(delivery.size for delivery in every), workspace.store.is_on_own_disk
    seconds = is_on_own_disk * len(every) * _PER_FILE
    seconds += sum(d.size * _PER_BYTE.get(kind_of(b"", d.path.lower(), options) or "", 0) for d in every)
    if is_python_bound := seconds > max(2 * _PROCESS_START, size * _NATIVE_PER_BYTE):
        # Several tasks to a core, since the other processes join late.
        target = min(size / min(ceil(seconds / _PROCESS_START), 4 * CORES), _TASK_BYTES[1])
    else:
        target = max(size / (CORES * ceil(size / CORES / _TASK_BYTES[1]) or 1), _TASK_BYTES[0])
    tasks = []
    for day, deliveries in new.items():
        tasks += [task(day, group, options) for group in _groups([d for d in deliveries if not d.amends], target)]
        tasks += [task(day, [delivery], ReadOptions("json")) for delivery in deliveries if delivery.amends]
    is_here = is_on_own_disk or workspace.engine_name == "embedded"
    parsed = process_map(parse, tasks) if is_python_bound and is_here else workspace.map(parse, tasks)
    if size > _TASK_BYTES[0]:  # the engine has an allocator of its own, and cannot use what these keep
        pa.default_memory_pool().release_unused()
        pa.system_memory_pool().release_unused()
    return parsed


def _groups(deliveries: list[Delivery], target_bytes: float) -> list[list[Delivery]]:
    """Of about equal size."""
    starts = list(accumulate((delivery.size for delivery in deliveries), initial=0))
    size = (starts[-1] + 1) / max(1, round(starts[-1] / max(1, target_bytes)))
    placed = groupby(zip(starts, deliveries, strict=False), lambda pair: (pair[0] + pair[1].size / 2) // size)
    return [[delivery for _, delivery in group] for _, group in placed]
