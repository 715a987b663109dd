"""Folders of this machine."""

import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from lakemint.landing.offer import CHUNK_BYTES
from lakemint.landing.places.place import File, Folder, still_writing
from lakemint.landing.places.writers import is_open_for_writing
from lakemint.storage.disk import READING

# File times tick coarsely, so a very recent one may not change with the next write.
_SETTLED_NANOSECONDS = 2_000_000_000


@dataclass(frozen=True)
class LocalPlace:
    lake: Path | None = None  # never entered: it holds copies of the very files that are looked for

    def list(self, folder: str) -> Folder | None:
        found, now = Folder(), time.time_ns()
        try:
            entries = os.scandir(folder)
        except (FileNotFoundError, NotADirectoryError):
            return None
        with entries:
            for entry in entries:
                if entry.is_file():
                    try:
                        status = entry.stat()
                    except FileNotFoundError:
                        continue  # such as a temporary file that has just been renamed
                    is_final = now - status.st_ctime_ns > _SETTLED_NANOSECONDS
                    found.files[entry.name] = File(
                        entry.path, status.st_size, status.st_mtime, _version(status), is_final
                    )
                elif entry.is_dir() and entry.path != str(self.lake):
                    (found.linked_folders if entry.is_symlink() else found.folders).append(entry.name)
        return found

    def exists(self, path: str) -> bool:
        return Path(path).exists()

    def chunks(self, file: File) -> Iterator[bytes]:
        try:
            descriptor = os.open(file.path, READING)
        except FileNotFoundError:
            raise still_writing(file) from None
        try:
            if is_open_for_writing(descriptor):
                raise still_writing(file)
            left = file.size
            while chunk := os.read(descriptor, min(CHUNK_BYTES, left + 1)):
                if (left := left - len(chunk)) < 0:
                    raise still_writing(file)
                yield chunk
            if _version(os.fstat(descriptor)) != file.version:
                raise still_writing(file)
        finally:
            os.close(descriptor)


def _version(status: os.stat_result) -> str:
    # The change time moves even when a copy preserves the size and the modification time.
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
