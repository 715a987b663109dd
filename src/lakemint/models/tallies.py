"""Counts rows by slice and period, and sums their hashes so that the same rows in any order give the same result."""

from collections.abc import Mapping, Sequence

from pyspark.sql import DataFrame

from lakemint.engines.base import Engine
from lakemint.names import identifier

Tally = tuple[int, int]  # rows, and the sum of their hashes
Tallies = dict[tuple[str, str], Tally]  # by slice and period
NOTHING: Tally = (0, 0)


def added(one: Tally, other: Tally) -> Tally:
    return one[0] + other[0], (one[1] + other[1]) % 2**63


def tallies(
    engine: Engine, frame: DataFrame, slice_sql: str, period_sql: str, choices: Sequence[Mapping[str, str]]
) -> list[Tallies]:
    """For each choice of columns to hash, given with their types. A NULL period is the empty text."""
    hashes, sums = [], {"size": "count(*)"}
    for i, columns in enumerate(choices):
        values = [f"to_json(array({identifier(n)}))" if "<" in kind else identifier(n) for n, kind in columns.items()]
        hashes.append(f"{engine.row_hash_sql(values)} AS hash_{i}")
        # Two halves, because a sum of whole hashes would overflow.
        sums |= {f"high_{i}": f"sum(shiftright(hash_{i}, 32))", f"low_{i}": f"sum(hash_{i} & 1073741823)"}
    rows = frame.selectExpr(f"{slice_sql} AS slice", f"{period_sql} AS period", *hashes)
    groups = engine.aggregate(rows, ["slice", "period"], *(f"{sql} AS {name}" for name, sql in sums.items()))
    # As text, because Python has no date for the day after 9999-12-31, which many sources use for "no end".
    texts = groups.selectExpr("CAST(slice AS string) AS label", "CAST(period AS string) AS text", *sums)
    found: list[Tallies] = [{} for _ in choices]
    for label, period, count, *halves in texts.collect():
        for own, high, low in zip(found, halves[::2], halves[1::2], strict=True):
            own[label, period or ""] = added(own.get((label, period or ""), NOTHING), (count, (high << 30) + low))
    return found


def total(engine: Engine, frame: DataFrame, columns: Mapping[str, str]) -> Tally:
    return tallies(engine, frame, "''", "''", [columns])[0].get(("", ""), NOTHING)
