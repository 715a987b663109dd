"""Counts rows by slice and period, and sums their hashes so that the same rows in any order give the same result."""

from collections.abc import Mapping

from pyspark.sql import DataFrame

from lakemint.engines.base import Engine
from lakemint.names import identifier

Tally = tuple[int, int]  # rows, and the sum of their hashes
NOTHING: Tally = (0, 0)


def added(one: Tally, other: Tally) -> Tally:
    return one[0] + other[0], (one[1] + other[1]) % 2**63


def tallies(
    engine: Engine, frame: DataFrame, slice_sql: str, period_sql: str, columns: Mapping[str, str]
) -> dict[tuple[str, str], Tally]:
    """`columns` are those to hash, with their types. A NULL period is the empty text."""
    values = [f"to_json(array({identifier(n)}))" if "<" in kind else identifier(n) for n, kind in columns.items()]
    hashes = frame.selectExpr(
        f"{slice_sql} AS slice", f"{period_sql} AS period", f"{engine.row_hash_sql(values)} AS hash"
    )
    # Two halves, because a sum of whole hashes would overflow.
    sums = ("count(*) AS size", "sum(shiftright(hash, 32)) AS high", "sum(hash & 1073741823) AS low")
    # As text, because Python has no date for the day after 9999-12-31, which many sources use for "no end".
    texts = engine.aggregate(hashes, ["slice", "period"], *sums).selectExpr(
        "CAST(slice AS string) AS label", "CAST(period AS string) AS text", "size", "high", "low"
    )
    found: dict[tuple[str, str], Tally] = {}
    for label, period, count, high, low in texts.collect():
        place = (label, period or "")
        found[place] = added(found.get(place, NOTHING), (count, (high << 30) + low))
    return found


def total(engine: Engine, frame: DataFrame, columns: Mapping[str, str]) -> Tally:
    return tallies(engine, frame, "''", "''", columns).get(("", ""), NOTHING)
