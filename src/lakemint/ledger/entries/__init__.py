"""The kinds of ledger entry, and what each does to the state."""

from lakemint.ledger.entries.builds import (
    Applied,
    BronzeBuilt,
    Change,
    Claimed,
    Compacted,
    Compared,
    Dropped,
    Expired,
    Judged,
    ModelBuilt,
    Released,
    SilverBuilt,
)
from lakemint.ledger.entries.events import Approved, DayTurned, Entry, Erased, Landed, Opened, Timed

__all__ = [
    "AnyEntry",
    "Applied",
    "Approved",
    "BronzeBuilt",
    "Change",
    "Claimed",
    "Compacted",
    "Compared",
    "DayTurned",
    "Dropped",
    "Entry",
    "Erased",
    "Expired",
    "Judged",
    "Landed",
    "ModelBuilt",
    "Opened",
    "Released",
    "SilverBuilt",
    "Timed",
]

AnyEntry = (
    Opened
    | DayTurned
    | Landed
    | Approved
    | Erased
    | Timed
    | Claimed
    | Applied
    | Compacted
    | Expired
    | Dropped
    | BronzeBuilt
    | SilverBuilt
    | ModelBuilt
    | Compared
    | Judged
    | Released
)
