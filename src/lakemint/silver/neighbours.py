"""Windows in which each row sees the rows before and after it in its group.

A window with a partition for each key costs Sail several microseconds for each key and function, nine times as much as
one over few large partitions. So groups are dealt into buckets and sorted there, and a group ends where the next row's
values differ. Windows that differ only in how far their order goes share one sort.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from pyspark.sql import DataFrame

from lakemint.silver.layout import quoted

_BUCKETS = 1024


def bucketed(rows: DataFrame, number: str = "_key_hash") -> DataFrame:
    """`number` is SQL that is well spread, and the same for the rows of a group."""
    return rows.selectExpr("*", f"({number}) & {_BUCKETS - 1} AS _bucket")


@dataclass(frozen=True)
class Neighbours:
    """Of bucketed rows, with no NULL in the columns of `group`."""

    group: Sequence[str]
    order: Sequence[str]

    def before(self, sql: str) -> str:
        """The value in the row before, which may be of another group."""
        return f"lag({sql}) {self._window}"

    def after(self, sql: str) -> str:
        return f"lead({sql}) {self._window}"

    @property
    def is_first(self) -> str:
        return _differs({name: self.before(name) for name in quoted(self.group)})

    @property
    def is_last(self) -> str:
        return _differs({name: self.after(name) for name in quoted(self.group)})

    @property
    def _window(self) -> str:
        return f"OVER (PARTITION BY _bucket ORDER BY {', '.join(quoted(dict.fromkeys([*self.group, *self.order])))})"


def _differs(others: dict[str, str]) -> str:
    return f"coalesce({' OR '.join(f'{name} <> {other}' for name, other in others.items())}, true)"


def greatest(rows: DataFrame, group: Sequence[str], order: Sequence[str]) -> DataFrame:
    """The last row of each group."""
    return rows.selectExpr("*", f"{Neighbours(group, order).is_last} AS _wins").where("_wins").drop("_wins")
