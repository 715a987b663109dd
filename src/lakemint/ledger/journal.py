"""Numbered entries in the lake, each created only if absent. Creating one is the commit point of every step."""

import hashlib
import threading
from collections.abc import Callable
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, TypeVar
from uuid import uuid4

import msgspec

from lakemint.errors import LakemintError
from lakemint.ledger.entries import AnyEntry, Entry, Erased
from lakemint.ledger.state import State

if TYPE_CHECKING:
    from lakemint.storage.store import Store

T = TypeVar("T")

FORMAT_VERSION = 1
_CHECKPOINT_EVERY = 10  # fewer than a night writes: each entry after the checkpoint takes a request to read


class OvertakenError(Exception):
    """Another process changed what a step was based on. The step starts again from the new state."""


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def fingerprint(*parts: Any) -> str:
    return hashlib.sha256(msgspec.json.encode(parts, order="deterministic")).hexdigest()[:32]


class Journal:
    def __init__(self, store: "Store", folder: str) -> None:
        self.store = store
        self.folder = folder
        self._writer = uuid4().hex
        self._lock = threading.RLock()
        self._check_format()
        self.state = self._read("checkpoint.json", State) or State()
        self.edition = object()  # another one after each change of the state
        self._checkpointed = self.state.number
        self._has_seen_erasure = False
        self.refresh()
        # Ask for the later one first: a writer at work could add both between two reads.
        if self.store.exists(self._path(self.state.number + 2)) and not self.refresh():
            raise self._damaged(self._path(self.state.number + 1), "is missing")

    def refresh(self) -> bool:
        """Take in what other processes have written. True if there was anything."""
        with self._lock:
            before = self.state.number
            while entry := self.entry(self.state.number + 1):
                self._take(entry)
            return self.state.number > before

    def reload(self) -> None:
        """Forget what was read, after an erasure has rewritten it."""
        with self._lock:
            self.state = self._read("checkpoint.json", State) or State()
            self.edition = object()
            self.refresh()
            self._has_seen_erasure = False

    def entry(self, number: int) -> Entry | None:
        found: Entry | None = self._read(f"entries/{number:012}.json", AnyEntry)  # type: ignore[arg-type]
        return found

    def append(self, entry: Entry, still_valid: Callable[[State], bool] = lambda _: True) -> int:
        """Write an entry and return its number, provided that `still_valid` holds for the state just before it."""
        entry.at, entry.writer = now(), self._writer
        data = msgspec.json.encode(entry)
        with self._lock:
            if self.state.number == 0:
                self.store.create(f"{self.folder}/format.json", msgspec.json.encode({"version": FORMAT_VERSION}))
            while still_valid(self.state):
                path = self._path(self.state.number + 1)
                # Storage can accept a write and lose the answer, so the entry that is in the way may be this one.
                if self.store.create(path, data) or self.store.read(path) == data:
                    self._take(entry)
                    return self.state.number
                self.refresh()
        raise OvertakenError

    def checkpoint(self, after: int = _CHECKPOINT_EVERY) -> None:
        """Save the state, so that opening the ledger reads few entries. A stale checkpoint is only slower."""
        with self._lock:
            if self.state.number - self._checkpointed >= after:
                if self._has_seen_erasure:  # what this process read before it may quote the person
                    self.reload()
                self.store.write(f"{self.folder}/checkpoint.json", msgspec.json.encode(self.state))
                self._checkpointed = self.state.number

    def save(self, document: object) -> str:
        """Store something too large for the state, under a name that its content decides."""
        data = msgspec.json.encode(document, order="deterministic")
        name = hashlib.sha256(data).hexdigest()[:32]
        self.store.create(f"{self.folder}/details/{name}.json", data)
        return name

    def load(self, name: str, kind: type[T]) -> T:
        document = self._read(f"details/{name}.json", kind)
        if document is None:
            raise self._damaged(f"{self.folder}/details/{name}.json", "is missing")
        return document

    def _take(self, entry: Entry) -> None:
        self.state.number += 1
        entry.apply(self.state)
        self.edition = object()
        self._has_seen_erasure |= isinstance(entry, Erased) and entry.erasure.step == "done"

    def _path(self, number: int) -> str:
        return f"{self.folder}/entries/{number:012}.json"

    def _read(self, name: str, kind: type[T]) -> T | None:
        path = f"{self.folder}/{name}"
        data = self.store.read(path)
        try:
            return None if data is None else msgspec.json.decode(data, type=kind)
        except msgspec.DecodeError as error:
            raise self._damaged(path, f"cannot be read ({error})") from None

    def _check_format(self) -> None:
        version = (self._read("format.json", dict[str, int]) or {}).get("version", FORMAT_VERSION)
        if version > FORMAT_VERSION:
            raise LakemintError(
                f"The lake {self.store.root} has format {version}, and this lakemint knows formats up to "
                f"{FORMAT_VERSION}. Upgrade lakemint."
            )

    def _damaged(self, path: str, cause: str) -> LakemintError:
        is_checkpoint = path.endswith("checkpoint.json")
        advice = "Delete it: it is made again from the entries." if is_checkpoint else "Restore it from a backup."
        return LakemintError(f"The ledger file {self.store.uri(path)} {cause}. {advice}")
