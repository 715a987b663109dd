"""The interface of a back end."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Protocol

from msgspec import Struct

from lakemint.landing.offer import StillWritingError


class File(Struct, frozen=True, gc=False):
    path: str
    size: int
    modified: float  # seconds since the epoch, by the place's own clock
    version: str
    is_version_final: bool = True  # False while another write could leave the version as it is


@dataclass(frozen=True)
class Folder:
    files: dict[str, File] = field(default_factory=dict)  # by name
    folders: list[str] = field(default_factory=list)
    linked_folders: list[str] = field(default_factory=list)


class Place(Protocol):
    """A folder's path is empty or ends in `/`. A failure is raised, and never shown as an absence."""

    def list(self, folder: str) -> Folder | None:
        """None if there is no such folder."""

    def exists(self, path: str) -> bool: ...

    def chunks(self, file: File) -> Iterator[bytes]:
        """Raises StillWritingError unless the bytes are those of the version that was listed."""


def settled_chunks(place: Place, file: File, settle_seconds: float) -> Iterator[bytes]:
    if settle_seconds and time.time() - file.modified < settle_seconds:
        raise StillWritingError(f"{file.path} changed within the source's `settle` time. A later run will land it.")
    return place.chunks(file)


def still_writing(file: File) -> StillWritingError:
    return StillWritingError(f"{file.path} is still being written. The next run will land it.")
