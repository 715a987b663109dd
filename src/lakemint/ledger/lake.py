"""A pipeline's tables and its ledger, kept in step.

A step writes Parquet files to a staging folder, records the change in the ledger, and then commits it to the
Delta tables. Killed before the entry, it has changed nothing. Killed after it, the next builder commits for it.
"""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING
from uuid import uuid4

from lakemint.engines import thread_map
from lakemint.errors import LakemintError
from lakemint.ledger.entries import Applied, Change, Claimed
from lakemint.ledger.journal import Journal
from lakemint.ledger.state import State
from lakemint.storage.store import Stat, Store

if TYPE_CHECKING:
    from lakemint.storage.delta import OpenTable, Snapshot
    from lakemint.storage.delta_logs import DeltaLogs

_WAITS_AT_ONCE = 8  # a log's reader or writer mostly waits, for the network or for the disk to sync


class Lake:
    def __init__(self, store: Store, pipeline: str) -> None:
        self.store = store
        self.pipeline = pipeline
        self.journal = Journal(store, f"_ledger/{pipeline}")
        self._staging = f"_staging/{pipeline}/builds"
        self._claim: int | None = None
        self._claiming = threading.Lock()
        self.has_failed_commit = False
        self._is_building = False
        self._last_build_seen = 0

    @property
    def state(self) -> State:
        return self.journal.state

    @cached_property
    def _logs(self) -> "DeltaLogs":
        from lakemint.storage.delta_logs import DeltaLogs

        return DeltaLogs(self.store, f"lakemint:{self.pipeline}")

    def snapshot(self, folder: str) -> "Snapshot | None":
        return self._logs.snapshot(folder, self.state.table(folder).day_column)

    def read_ahead(self, folders: Iterable[str]) -> None:
        """Reads several tables' logs at once, for `snapshot` to answer from."""

        def read(folder: str) -> None:
            with suppress(Exception):  # it is raised again for whoever needs that table
                self.snapshot(folder)

        thread_map(read, [folder for folder in set(folders) if not self._logs.knows(folder)], _WAITS_AT_ONCE)

    def is_intact(self, folder: str) -> bool:
        """Whether each slice of a table has the rows that the ledger gave it."""
        snapshot = self.snapshot(folder)
        if snapshot is None or not (snapshot.day_column or all(file.is_own for file in snapshot.files)):
            return False
        return not any(snapshot.differences(self.state.table(folder).rows_by_slice()))

    @contextmanager
    def building(self) -> Iterator[None]:
        """Wait for the turn to change tables, and finish what a killed builder left."""
        from lakemint.ledger.lease import lease

        if self._is_building:
            yield
            return
        with ExitStack() as stack:
            stack.enter_context(lease(self.store, self.journal.folder))
            stack.callback(self._stop_building)
            self._is_building, self.has_failed_commit = True, False
            self._logs.forget()
            self.journal.refresh()
            self._last_build_seen = self.state.last_build
            had_unapplied = bool(self.state.unapplied)
            self._roll_forward()
            yield
            if not self.state.unapplied and not self.is_overtaken() and (self._claim or had_unapplied):
                self._clear_staging(self._claimed())
            self.journal.checkpoint()

    def new_staging_folder(self) -> str:
        return f"{self._staging}/{self._claimed()}/{uuid4().hex}"

    def leftovers(self) -> dict[str, Stat]:
        """At the start of a turn: what killed builders had staged."""
        return self.store.stats(self._staging)

    def discard_leftovers(self) -> None:
        self._clear_staging(self._claimed())

    def commit(self, entry: Change) -> None:
        opened = [self._logs.take_open(change.folder) for change in entry.tables]
        for change in entry.tables:
            if change.folder not in self.state.tables and self._logs.is_foreign(change.folder):
                raise LakemintError(
                    f"{self.store.uri(change.folder)} holds a table that the pipeline {self.pipeline} did not write. "
                    "Give this table another name, or this pipeline its own lake."
                )
        claim = self._claimed()
        try:
            number = self.journal.append(entry, lambda state: state.claim == claim)
            if entry.tables:
                self._apply(number, entry, opened)
        except Exception:
            self.has_failed_commit = True
            raise

    def is_overtaken(self) -> bool:
        """Whether another builder took over, which may also explain why files have gone from staging."""
        self.journal.refresh()
        return self.state.claim != self._claim if self._claim else not self._nobody_built_since(self.state)

    def _claimed(self) -> int:
        """Claims lazily, so that a run with nothing to do writes nothing."""
        with self._claiming:
            if self._claim is None:
                self._claim = self.journal.append(Claimed(), self._nobody_built_since)
            return self._claim

    def _nobody_built_since(self, state: State) -> bool:
        return state.last_build == self._last_build_seen

    def _roll_forward(self) -> None:
        for number in list(self.state.unapplied):
            entry = self.journal.entry(number)
            assert isinstance(entry, Change)
            self._apply(number, entry, [None] * len(entry.tables))

    def _apply(self, number: int, entry: Change, opened: "Sequence[OpenTable | None]") -> None:
        pairs = list(zip(entry.tables, opened, strict=True))
        thread_map(lambda pair: self._logs.commit(pair[0], number, pair[1]), pairs, _WAITS_AT_ONCE)
        self.journal.append(Applied(entry=number))

    def _clear_staging(self, claim: int) -> None:
        for name in self.store.subfolders(self._staging):
            if name.isdigit() and int(name) <= claim:
                self._delete_build(f"{self._staging}/{name}")

    def _delete_build(self, folder: str) -> None:
        if self.store.local_folder:  # a disk frees one folder at a time for each thread, and Azure many in one request
            parts = [f"{folder}/{name}" for name in self.store.subfolders(folder)]
            thread_map(self.store.delete_folder, parts, _WAITS_AT_ONCE)
        self.store.delete_folder(folder)

    def _stop_building(self) -> None:
        self._is_building, self._claim = False, None
