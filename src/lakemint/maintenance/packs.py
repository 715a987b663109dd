"""Which files of a table to write again together. Needs no engine."""

from bisect import bisect_right
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from lakemint.ledger.journal import fingerprint
from lakemint.storage.bundles import BUNDLE_ROWS
from lakemint.storage.changes import Span, joined
from lakemint.storage.delta import DataFile, Snapshot

ORDERED_FILES = 4  # dates are ordered together up to this many files; a late change to one rewrites them all
_MOST_ROWS = 8_000_000  # the embedded engine sorts in memory
_FRAGMENTED = 10  # times the files that it needs
_SMALL = 4  # files that average this many times less than the goal are merged; larger ones read about as fast
_RANDOM_PART = len("0" * 32 + ".parquet")


@dataclass(frozen=True)
class Pack:
    """Slices, and all the files that hold them."""

    labels: list[str]
    files: list[DataFile]

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)

    @property
    def rows(self) -> int:
        return sum(file.rows for file in self.files)


@dataclass(frozen=True)
class Goal:
    file_size: int
    order: tuple[str, ...]
    first_recent: str  # a date

    def parts(self, pack: Pack) -> int:
        return -(-pack.size // self.file_size)

    def marked(self, path: str) -> str:
        """A file that was written for this size and order says so where its name is otherwise random."""
        mark = fingerprint(self.file_size, self.order)[:8]
        return path[:-_RANDOM_PART] + mark + path[len(mark) - _RANDOM_PART :]


def packs(snapshot: Snapshot, labels: Collection[str], goal: Goal) -> list[Pack]:
    most = goal.file_size * (ORDERED_FILES if goal.order else 1)
    found: list[Pack] = []
    for group in _groups(snapshot, labels):
        if found and snapshot.day_column:
            both = Pack(found[-1].labels + group.labels, found[-1].files + group.files)
            if both.size <= most and both.rows <= _MOST_ROWS and not _is_busy(both, goal):
                found[-1] = both
                continue
        found.append(group)
    return [pack for pack in found if _gains(pack, goal)]


def _groups(snapshot: Snapshot, labels: Collection[str]) -> Iterator[Pack]:
    """The smallest packs that there can be."""
    spans = joined([*(file.span for file in snapshot.files), *(Span(label, label) for label in labels)])
    starts, groups = [span.first for span in spans], [Pack([], []) for _ in spans]
    for label in sorted(labels):
        groups[bisect_right(starts, label) - 1].labels.append(label)
    for file in snapshot.files:
        groups[bisect_right(starts, file.span.first) - 1].files.append(file)
    return (group for group in groups if group.labels)


def _is_busy(pack: Pack, goal: Goal) -> bool:
    """Large, with a date, month or year that nights still write."""
    last = pack.labels[-1]
    return last[:1].isdigit() and last >= goal.first_recent[: len(last)] and pack.rows > BUNDLE_ROWS


def _gains(pack: Pack, goal: Goal) -> bool:
    if _is_busy(pack, goal):
        return len(pack.files) >= _FRAGMENTED * goal.parts(pack)
    unmarked = [file for file in pack.files if goal.marked(file.path) != file.path]
    if any(goal.order or file.size > 2 * goal.file_size for file in unmarked):
        return True
    return len(pack.files) > goal.parts(pack) and _SMALL * pack.size <= len(pack.files) * goal.file_size
