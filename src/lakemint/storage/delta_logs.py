"""One writer's view of its Delta tables. Reading a log takes a request for each of its files, so it is done once."""

import threading

from lakemint.storage import delta
from lakemint.storage.changes import TableChange
from lakemint.storage.store import Store

_MOST_OPEN = 32  # each has connections of its own


class DeltaLogs:
    def __init__(self, store: Store, writer: str) -> None:
        self._store, self._writer = store, writer
        self._snapshots: dict[str, delta.Snapshot | None] = {}
        self._open: dict[str, delta.OpenTable] = {}
        self._lock = threading.Lock()

    def snapshot(self, folder: str, day_column: str | None) -> delta.Snapshot | None:
        if folder not in self._snapshots:
            opened = delta.open_table(self._store, folder, day_column)
            with self._lock:
                self._snapshots[folder], self._open[folder] = opened.snapshot, opened
                if len(self._open) > _MOST_OPEN:
                    del self._open[next(iter(self._open))]
        return self._snapshots[folder]

    def knows(self, folder: str) -> bool:
        return folder in self._snapshots

    def forget(self) -> None:
        self._snapshots.clear()
        self._open.clear()

    def is_foreign(self, folder: str) -> bool:
        return delta.is_foreign(self._store, folder, self._writer)

    def take_open(self, folder: str) -> delta.OpenTable | None:
        with self._lock:
            return self._open.pop(folder, None)

    def commit(self, change: TableChange, number: int, earlier: delta.OpenTable | None) -> None:
        after = delta.commit(self._store, change, self._writer, number, earlier)
        with self._lock:
            self._open.pop(change.folder, None)
            if after:
                self._snapshots[change.folder] = after
            else:
                self._snapshots.pop(change.folder, None)
