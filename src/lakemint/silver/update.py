"""How a silver table changes. Each kind of entity answers in these terms."""

from dataclasses import dataclass, field

from pyspark.sql import DataFrame

from lakemint.ledger.records import KeyCounts, SnapshotDay
from lakemint.staging import RowsOf


@dataclass(frozen=True)
class Update:
    rows: DataFrame | RowsOf  # all the rows of the slices
    slices: list[str]
    keys: dict[str, KeyCounts]  # for each slice, counted apart from `rows`
    snapshots: dict[str, SnapshotDay] = field(default_factory=dict)
