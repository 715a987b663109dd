"""Which dates share a file. A large date has files of its own, and small neighbours are kept together."""

from collections.abc import Collection, Iterable, Mapping

from lakemint.storage.changes import Span, joined

BUNDLE_ROWS = 100_000  # rewriting this many costs about as much as opening a few more files


def is_large(rows: int) -> bool:
    return rows > BUNDLE_ROWS


def rewritten_days(
    days: Collection[str], rows: Mapping[str, int], files: Iterable[Span], most_rows: int | None = None
) -> list[str]:
    """These dates, those that share a file with them, and small ones just before them. `rows` has every date."""
    groups = joined([*files, *(Span(day, day) for day in rows)])
    members: list[list[str]] = [[] for _ in groups]
    place = 0
    for day in sorted(rows):
        while groups[place].last < day:
            place += 1
        members[place].append(day)
    sizes = [sum(rows[day] for day in group) for group in members]
    chosen = {i for i, group in enumerate(members) if any(day in days for day in group)}
    chosen |= {i - 1 for i in chosen if i and sizes[i - 1] + sizes[i] <= (most_rows or BUNDLE_ROWS)}
    return [day for i in sorted(chosen) for day in members[i]]


def bundles(days: Collection[str], rows: Mapping[str, int], most_rows: int | None = None) -> list[Span]:
    """Runs of these dates that no other date of `rows` interrupts."""
    found: list[Span] = []
    room = -1
    for day in sorted(rows):
        if day not in days:
            room = -1
        elif rows[day] <= room:
            found[-1], room = Span(found[-1].first, day), room - rows[day]
        else:
            found.append(Span(day, day))
            room = (most_rows or BUNDLE_ROWS) - rows[day]
    return found
