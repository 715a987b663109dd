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
from lakemint.storage.disk import SMALL_FILE_BYTES
from lakemint.workspace import Workspace

if TYPE_CHECKING:
    from lakemint.bronze.parse import Parsed

_TASK_BYTES = (32 << 20, 512 << 20)
_FILES_PER_PROCESS_TASK = 12_000  # about as long as another process takes to start


def parse_all(workspace: Workspace, entity: str, new: dict[str, list[Delivery]]) -> "list[Parsed]":
    if not (count := sum(map(len, new.values()))):
        return []
    import pyarrow as pa

    from lakemint.bronze.parse import ParseTask, parse
    from lakemint.formats import ReadOptions

    fields = frozenset(declared_fields(workspace.definitions.entities[entity]))
    options = ReadOptions(**workspace.definitions.sources[entity].reading, expected_fields=fields)
    task = partial(ParseTask, workspace.store, workspace.lake.new_staging_folder(), ingested_at=datetime.now(UTC))
    total = sum(delivery.size for deliveries in new.values() for delivery in deliveries)
    is_python_bound = _TASK_BYTES[0] < total < count * SMALL_FILE_BYTES and workspace.store.is_on_own_disk
    if is_python_bound:
        target = total / ceil(count / _FILES_PER_PROCESS_TASK)
    else:
        target = max(total / (CORES * ceil(total / CORES / _TASK_BYTES[1]) or 1), _TASK_BYTES[0])
    tasks = []
    for day, deliveries in new.items():
        tasks += [task(day, group, options) for group in _groups([d for d in deliveries if not d.amends], target)]
        tasks += [task(day, [delivery], ReadOptions("json")) for delivery in deliveries if delivery.amends]
    parsed = process_map(parse, tasks) if is_python_bound else workspace.map(parse, tasks)
    if total > _TASK_BYTES[0]:  # the engine has an allocator of its own, and cannot use what these keep
        pa.default_memory_pool().release_unused()
        pa.system_memory_pool().release_unused()
    return parsed


def _groups(deliveries: list[Delivery], target_bytes: float) -> list[list[Delivery]]:
    """Of about equal size."""
    starts = list(accumulate((delivery.size for delivery in deliveries), initial=0))
    size = (starts[-1] + 1) / max(1, round(starts[-1] / target_bytes))
    placed = groupby(zip(starts, deliveries, strict=False), lambda pair: (pair[0] + pair[1].size / 2) // size)
    return [[delivery for _, delivery in group] for _, group in placed]
