"""Which of a place's files a source offers: its pattern, its marker, and the names that are never data."""

import re
from collections.abc import Callable
from datetime import date
from functools import partial
from itertools import takewhile
from operator import attrgetter

from lakemint.landing.offer import Item, Offer
from lakemint.landing.places.local import LocalPlace
from lakemint.landing.places.place import Place, settled_chunks
from lakemint.spec.path_pattern import glob_for, with_date
from lakemint.spec.source import FileSource
from lakemint.storage.disk import is_local

# Smaller files take longer in Python than in the system, so threads that share them only wait for one another.
_SMALL_FILE_BYTES = 64 << 10
_TEMPORARY_STARTS = (".", "~$")
_TEMPORARY_ENDS = (".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", ".swp", "._copying_", "~")
_NOT_DATA = ("_success", "_temporary", "thumbs.db", "desktop.ini")


def is_temporary(name: str) -> bool:
    lower = name.lower()
    return lower.startswith(_TEMPORARY_STARTS) or lower.endswith(_TEMPORARY_ENDS) or lower in _NOT_DATA


def find(
    source: FileSource, day: date, place: Place, root: str, is_ignored: Callable[[str], bool] = is_temporary
) -> Offer:
    """`root` is the pattern's fixed folder, as the place spells it."""
    glob, where = glob_for(source.path, day), with_date(source.path, day)
    marker = with_date(source.ready, day) if source.ready else None
    if marker and not place.exists(marker if marker.startswith("/") else root + marker):
        return Offer([], where, awaited_marker=marker)
    levels = _folder_patterns(where.removeprefix(glob.folder), day)
    settle = source.settle.total_seconds() if source.settle else 0
    items, pending, size = [], [""], 0
    while pending:
        prefix = pending.pop()
        folder = place.list(root + prefix)
        if folder is None and not prefix:
            return Offer([], where, is_answer=False)
        if folder is None:
            continue
        for name, file in folder.files.items():
            path = prefix + name
            if path != marker and not is_ignored(name) and (match := glob.names.fullmatch(path)):
                stamp = file.version if file.is_version_final else None
                items.append(Item(path, partial(settled_chunks, place, file, settle), stamp, match.groupdict()))
                size += file.size
        depth = prefix.count("/")
        if depth < len(levels):
            below = [name for name in folder.folders + folder.linked_folders if levels[depth].fullmatch(prefix + name)]
        else:
            below = folder.folders if glob.depth is None else []  # links could lead `**` in a circle
        pending += [f"{prefix}{name}/" for name in below if not is_ignored(name)]
    items.sort(key=attrgetter("path"))
    is_small = (
        isinstance(place, LocalPlace) and len(items) > 1 and size < len(items) * _SMALL_FILE_BYTES and is_local(root)
    )
    return Offer(items, where, is_answer=bool(items) or not glob.exact_name, has_small_local_files=is_small)


def _folder_patterns(pattern: str, day: date) -> list[re.Pattern[str]]:
    """What a folder must match at each depth before any `**`, so that `*/{date}/*` lists no other date."""
    parts = list(takewhile(lambda part: "**" not in part, pattern.split("/")[:-1]))
    return [glob_for("/".join(parts[: depth + 1]), day).names for depth in range(len(parts))]
