"""A folder of files, addressed by relative paths."""

import io
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, NamedTuple

import obstore
from obstore.exceptions import AlreadyExistsError
from obstore.store import LocalStore, ObjectStore

from lakemint.storage import disk
from lakemint.storage.faults import translated_faults


class Stat(NamedTuple):
    size: int
    written: datetime


@dataclass(frozen=True)
class Store:
    """On a local disk. `ContainerStore` overrides what differs in Azure."""

    root: str

    @property
    def local_folder(self) -> Path | None:
        return Path(self.root)

    @cached_property
    def _is_local(self) -> bool:
        return self.local_folder is not None

    @cached_property
    def is_on_own_disk(self) -> bool:
        """Whether its files are on this machine's own disks, so that no request waits for a network."""
        return self._is_local and disk.is_local(self.root)

    @cached_property
    def _objects(self) -> ObjectStore:
        # Rooted at the disk, so that looking at a lake that is not there yet creates nothing.
        return LocalStore()

    def _key(self, path: str) -> str:
        return f"{self.root}/{path}".lstrip("/")

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_objects"}

    def uri(self, path: str) -> str:
        return f"{self.root}/{path}"

    def locate(self, path: str) -> tuple[ObjectStore, str]:
        """The objects that hold this store, and a path's key among them."""
        return self._objects, self._key(path)

    def native_uri(self, uri: str) -> str:
        """One of this store's URIs, as deltalake and Sail take it."""
        return uri

    def native_options(self) -> dict[str, str]:
        """What deltalake and Sail need to reach this store. It may hold a secret."""
        return {}

    def faults(self) -> AbstractContextManager[None]:
        """Put around any use of this store's files."""
        return translated_faults(self.root, "this user")

    def read(self, path: str) -> bytes | None:
        if self._is_local:
            return disk.read(self.uri(path))
        with suppress(FileNotFoundError), self.faults():
            return bytes(self._objects.get(self._key(path)).bytes())
        return None

    def open(self, path: str, size: int | None = None) -> BinaryIO:
        """Where each request costs, a known size spares one."""
        return io.BufferedReader(io.FileIO(self.uri(path)))

    def size(self, path: str) -> int | None:
        with suppress(FileNotFoundError), self.faults():
            return self._objects.head(self._key(path))["size"]
        return None

    def exists(self, path: str) -> bool:
        return self.size(path) is not None

    def sizes(self, folder: str) -> dict[str, int]:
        """The size of every file below a folder."""
        skip = len(self._key(""))
        with self.faults():
            pages = self._objects.list(self._key(folder))
            return {meta["path"][skip:]: meta["size"] for page in pages for meta in page}

    def stats(self, folder: str) -> dict[str, Stat]:
        """Of every file below a folder, also the `name#1` that a killed write leaves and obstore hides."""
        found = {}
        with self.faults():
            for file in (Path(parent, name) for parent, _, names in os.walk(self.uri(folder)) for name in names):
                with suppress(FileNotFoundError):
                    stat = file.stat()
                    written = datetime.fromtimestamp(stat.st_mtime, UTC)
                    found[file.relative_to(self.root).as_posix()] = Stat(stat.st_size, written)
        return found

    def subfolders(self, folder: str) -> list[str]:
        with self.faults():
            listing = self._objects.list_with_delimiter(self._key(folder))
        return [prefix.rpartition("/")[2] for prefix in listing["common_prefixes"]]

    def write(self, path: str, data: disk.Data) -> None:
        """Atomic: a reader sees the old file or the whole new one."""
        with self.faults():
            if self._is_local:
                disk.write(self.uri(path), data)
            else:
                self._objects.put(self._key(path), data)

    def write_stream(self, path: str, chunks: Iterable[bytes]) -> None:
        """Atomic too. An error from the chunks is their source's, and is passed on as it is."""
        source_errors: list[Exception] = []

        def watched() -> Iterator[bytes]:
            try:
                yield from chunks
            except Exception as error:
                source_errors.append(error)
                raise

        try:
            with self.faults():
                obstore.put(self._objects, self._key(path), watched(), max_concurrency=4)
        except Exception:
            if not source_errors:
                raise
        if source_errors:
            raise source_errors[0]

    def create(self, path: str, data: bytes) -> bool:
        """Write only if the path is free. False if it was taken."""
        if self._is_local:
            try:
                return disk.create(self.uri(path), data)
            except OSError:
                with self.faults():  # entered only now, since it costs a tenth of a small file
                    raise
        # In one request: the last step of an upload in blocks takes no condition.
        with suppress(AlreadyExistsError), self.faults():
            self._objects.put(self._key(path), data, mode="create", use_multipart=False)
            return True
        return False

    def copy(self, source: str, target: str) -> bool:
        """Copy only if the target is free. False if it was taken."""
        with suppress(AlreadyExistsError), self.faults():
            self._objects.copy(self._key(source), self._key(target), overwrite=False)
            return True
        return False

    def copy_all(self, source_by_target: Mapping[str, str]) -> None:
        for target, source in source_by_target.items():
            self.copy(source, target)

    def delete(self, path: str) -> None:
        with suppress(FileNotFoundError), self.faults():
            self._objects.delete(self._key(path))

    def delete_all(self, paths: Iterable[str]) -> None:
        with self.faults():
            for path in paths:
                Path(self.uri(path)).unlink(missing_ok=True)

    def delete_folder(self, folder: str) -> None:
        """Tidying: what cannot be deleted stays for the next time."""
        shutil.rmtree(self.uri(folder), ignore_errors=True)
