"""Moves between instants and wall-clock times.

Sail works in the zone that a column happens to be tagged with, which is UTC for a column from a file. So every
calendar operation is done on a wall-clock time (a `timestamp_ntz`), which no zone can change.
"""

import re
from contextvars import ContextVar
from datetime import UTC, datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo

from lakemint.names import literal

session_zone: ContextVar[str] = ContextVar("session_zone")
is_compared: ContextVar[bool] = ContextVar("is_compared", default=False)  # within an operand of a comparison

_COLUMN = re.compile(r"`[^`]+`")
_DAY = 86_400_000_000
_FAR_BACK = 50_000_000  # days; counting from there makes DIV round down
_STEADY_SINCE = datetime(2000, 1, 1, tzinfo=UTC)
_STEADY_WEEKS = 52 * 50


def wall_clock(instant: object, zone: str = "") -> str:
    """`zone` is SQL, and the session's by default."""
    zone = zone or literal(session_zone.get())
    utc = f"CAST({instant} AS timestamp_ntz)"
    return utc if zone == "'UTC'" else f"convert_timezone('UTC', {zone}, {utc})"


def date_of(instant: str) -> str:
    """Sail's cast looks up the zone for each row. Where the offset no longer changes, a division is far faster.

    A comparison keeps the cast, which Sail can test against a file's statistics to skip it.
    """
    zone, looked_up = session_zone.get(), f"CAST(CAST({instant} AS timestamp) AS date)"
    if is_compared.get() or not _COLUMN.fullmatch(instant) or (offset := _steady_offset(zone)) is None:
        return looked_up
    days = f"(unix_micros({instant}) + {_FAR_BACK * _DAY + offset}) DIV {_DAY} - {_FAR_BACK}"
    divided = f"date_from_unix_date(CAST({days} AS int))"
    if zone == "UTC":
        return divided
    since = int(_STEADY_SINCE.timestamp()) * 1_000_000
    return f"CASE WHEN unix_micros({instant}) >= {since} THEN {divided} ELSE {looked_up} END"


@cache
def _steady_offset(name: str) -> int | None:
    """In microseconds, if the zone has had only one in this century and plans no other."""
    zone = ZoneInfo(name)
    weeks = range(1 if name == "UTC" else _STEADY_WEEKS)
    offset, *others = {(_STEADY_SINCE + timedelta(weeks=n)).astimezone(zone).utcoffset() for n in weeks}
    return None if others or offset is None else offset // timedelta(microseconds=1)


def instant(wall: object) -> str:
    """A skipped time moves forward and a repeated one takes the earlier offset, in Sail as in Spark."""
    return f"CAST({wall} AS timestamp)"


def micros_between(start: object, end: object) -> str:
    """From one wall-clock time to another."""
    return f"CAST(CAST({end} - {start} AS decimal(20,6)) * 1000000 AS bigint)"


def wall_micros(wall: object) -> str:
    return micros_between("CAST('1970-01-01' AS timestamp_ntz)", wall)


def wall_from_micros(micros: object) -> str:
    return f"CAST(timestamp_micros({micros}) AS timestamp_ntz)"


def moved_to(start: object, wall: str) -> str:
    """The instant of a wall-clock time that was computed from `start`: a repeated time keeps the offset of `start`."""
    if session_zone.get() == "UTC":
        return instant(wall)
    same_offset = f"timestamp_micros(unix_micros({start}) + {micros_between(wall_clock(start), wall)})"
    return f"CASE WHEN {wall_clock(same_offset)} = {wall} THEN {instant(same_offset)} ELSE {instant(wall)} END"
