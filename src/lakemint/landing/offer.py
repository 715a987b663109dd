"""The interface of a source: `offer(source, request)` is a context manager that gives an `Offer`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

from lakemint.errors import LakemintError, TransientError
from lakemint.storage.store import Store

CHUNK_BYTES = 16 << 20


class StillWritingError(TransientError):
    """A file changed while it was being read. It is left for the next run, and the others land."""


class GapError(LakemintError):
    """Data is gone from the source unread. The message names the range, and is what an approval covers."""


@dataclass(frozen=True)
class Request:
    day: date
    folder: Path  # the pipeline's, where relative paths start
    timezone: str
    lake: Store
    scratch: Path  # an empty local folder, removed once the offer is landed; file sources get none
    position: Any = None  # of a stream: the `Offer.position` that was last landed
    is_keyed: bool = False  # whether a record that is landed twice does no harm
    is_approved: Callable[[str], bool] = lambda _: False  # of a `GapError`'s message


@dataclass(slots=True)
class Item:
    path: str  # its extension gives the format; a stream uses a new path for each read
    chunks: Callable[[], Iterator[bytes]]  # may be called from several threads, and more than once
    stamp: str | None = None  # changes whenever the bytes do; None if the source cannot tell
    fields: dict[str, str] = field(default_factory=dict)
    in_lake: str | None = None  # where it already lies, from the lake's root; it is then hashed and not copied


@dataclass(frozen=True)
class Offer:
    items: list[Item]
    where: str  # for messages
    is_answer: bool = True  # finding nothing means that there is nothing new, not that the place is missing
    awaited_marker: str | None = None
    position: Any = None  # JSON; recorded in the same ledger entry as the items
    has_small_local_files: bool = False  # on this machine's disks; such items can be pickled


def spooled(file: Path) -> Item:
    """A file that a source wrote in `Request.scratch`. The same records must give the same bytes."""

    def chunks() -> Iterator[bytes]:
        with file.open("rb") as stream:
            yield from iter(lambda: stream.read(CHUNK_BYTES), b"")

    return Item(file.name, chunks)
