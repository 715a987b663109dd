"""A lake's files in a container."""

import io
import logging
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any, BinaryIO

from obstore.exceptions import AlreadyExistsError, GenericError, PreconditionError
from obstore.store import ObjectStore

from lakemint.errors import LakemintError, TransientError
from lakemint.storage.azure import sdk
from lakemint.storage.azure.container import Container
from lakemint.storage.disk import Data
from lakemint.storage.faults import translated_faults
from lakemint.storage.store import Stat, Store

log = logging.getLogger(__name__)

_READ_AHEAD = 8 << 20
_REQUESTS_AT_ONCE = 16
_COPY_ATTEMPTS = 3
_COPY_POLL_SECONDS = 0.5


@dataclass(frozen=True)
class Version:
    data: bytes
    tag: str
    written: datetime  # by Azure's clock


@dataclass(frozen=True)
class ContainerStore(Store):
    container: Container

    @property
    def local_folder(self) -> None:
        return None

    @cached_property
    def _objects(self) -> ObjectStore:
        return self.container.open()

    def _key(self, path: str) -> str:
        return f"{self.container.address.path}/{path}".lstrip("/")

    def native_uri(self, uri: str) -> str:
        # They know only the public cloud's host names. The endpoint among the options is what they connect to.
        address = self.container.address
        return uri if address.is_onelake else uri.replace(f".dfs.{address.domain}", ".dfs.core.windows.net", 1)

    def native_options(self) -> dict[str, str]:
        return self.container.options() | {"azure_allow_http": str(self.container.is_plain_http).lower()}

    def faults(self) -> AbstractContextManager[None]:
        return translated_faults(self.root, self.container.credentials.origin)

    def open(self, path: str, size: int | None = None) -> BinaryIO:
        size = self.size(path) if size is None else size
        if size is None:
            raise FileNotFoundError(self.uri(path))

        def read_range(start: int, end: int) -> bytes:
            with self.faults():
                return bytes(self._objects.get_range(self._key(path), start=start, end=end))

        return io.BufferedReader(_RangeReader(read_range, size), min(size + 1, _READ_AHEAD))

    def write(self, path: str, data: Data) -> None:
        super().write(path, memoryview(data).cast("B"))  # obstore refuses signed bytes, which are what Arrow gives

    def sizes(self, folder: str) -> dict[str, int]:
        return {path: stat.size for path, stat in self.stats(folder).items()}

    def stats(self, folder: str) -> dict[str, Stat]:
        """obstore leaves out real directories, but not the empty files with which Hadoop marks a folder."""
        skip = len(self._key(""))
        with self.faults():
            listed = (meta for page in self._objects.list(self._key(folder)) for meta in page)
            stats = {meta["path"][skip:]: Stat(meta["size"], meta["last_modified"]) for meta in listed}
        folders = {str(parent) for path in stats for parent in PurePosixPath(path).parents}
        return {path: stat for path, stat in stats.items() if stat.size or path not in folders}

    def copy(self, source: str, target: str) -> bool:
        """Azure may answer before it has copied. Until then, and after a failed copy, the target is empty."""
        for _ in range(_COPY_ATTEMPTS):
            is_new = super().copy(source, target)
            if self.size(target) or not self.size(source):
                return is_new
            while (status := sdk.copy_status(self.container, self._key(target))) == "pending":
                time.sleep(_COPY_POLL_SECONDS)
            if status not in ("failed", "aborted"):
                return is_new
            sdk.delete_failed_copy(self.container, self._key(target))
        raise TransientError(f"Azure failed to copy {self.uri(source)} to {self.uri(target)}. Run again.")

    def copy_all(self, source_by_target: Mapping[str, str]) -> None:
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            list(pool.map(self.copy, source_by_target.values(), source_by_target))

    def delete(self, path: str) -> None:
        try:
            super().delete(path)
        except GenericError:  # obstore deletes through Blob Batch, which not every service accepts
            sdk.delete_blob(self.container, self._key(path))

    def delete_all(self, paths: Iterable[str]) -> None:
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            list(pool.map(self.delete, paths))

    def delete_folder(self, folder: str) -> None:
        parent, _, name = folder.rpartition("/")
        try:
            if paths := list(super().sizes(folder)):
                paths += [folder] if self.size(folder) == 0 else []  # Hadoop's mark
                with suppress(FileNotFoundError, GenericError), self.faults():
                    self._objects.delete([self._key(path) for path in paths])
            # With a hierarchical namespace, a folder outlives its files.
            if name in self.subfolders(parent):
                sdk.delete_directory(self.container, self._key(folder))
        except LakemintError as error:
            log.warning("%s stays for now. %s", self.uri(folder), error)

    def read_version(self, path: str) -> Version | None:
        with suppress(FileNotFoundError), self.faults():
            answer = self._objects.get(self._key(path))
            meta = answer.meta
            return Version(bytes(answer.bytes()), meta["e_tag"] or "", meta["last_modified"])
        return None

    def replace(self, path: str, data: bytes, seen: Version | None) -> bool:
        """Write only if the file is still as it was seen."""
        mode: Any = {"e_tag": seen.tag} if seen else "create"
        with suppress(AlreadyExistsError, PreconditionError), self.faults():
            self._objects.put(self._key(path), data, mode=mode, use_multipart=False)
            return True
        return False


class _RangeReader(io.RawIOBase):
    def __init__(self, read_range: Callable[[int, int], bytes], size: int) -> None:
        self._read_range, self._size, self._position = read_range, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise OSError("cannot seek before the start of a file")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        data = self._take(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        return self._take(self._size)

    def _take(self, count: int) -> bytes:
        end = min(self._position + count, self._size)
        data = self._read_range(self._position, end) if end > self._position else b""
        self._position += len(data)
        return data
