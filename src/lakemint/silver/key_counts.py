"""Counts the keys of each slice by aggregation, not by the windows that choose silver's rows: each checks the other."""

from msgspec.structs import replace
from pyspark.sql import DataFrame

from lakemint.ledger.records import KeyCounts
from lakemint.silver.layout import quoted
from lakemint.silver.log import Log
from lakemint.tables import Rows


def key_counts(log: Log, rivals: Rows) -> dict[str, KeyCounts]:
    """For each slice that changes."""
    lone = log.added(lambda tally: tally.accepted - tally.deletes)
    changes: dict[str, tuple[int, int | None]] = {}
    for day, live, conflicts in _changes(log, rivals).collect() if rivals.files else ():
        changes[str(day)] = (live, conflicts)
    before = log.work.before.keys if log.work.before else {}
    keys = {}
    for day in {*lone, *changes}:
        live, conflicts = changes.get(day, (0, None))
        live += lone.get(day, 0)
        if live or conflicts is not None:
            known = before.get(day) or KeyCounts()
            keys[day] = replace(known, live=known.live + live, conflicts=known.conflicts + (conflicts or 0))
    return keys


def _changes(log: Log, rivals: Rows) -> DataFrame:
    """By how much the live keys and the tie conflicts of each slice change, if each new row was counted as a key.

    The conflicts are NULL where no contested key is or was.
    """
    layout, engine = log.layout, log.workspace.engine
    keys = {f"_key_{i}": name for i, name in enumerate(quoted(layout.entity.keys))}
    sequence = {f"_sequence_{i}": name for i, name in enumerate(quoted(layout.sequence))}
    values = engine.row_hash_sql(["_is_delete", *quoted(layout.types)])
    then, now = (rivals.frame().where(test) for test in ("_was_there", "NOT _is_gone"))
    both = now.selectExpr("*", "1 AS _sign").union(then.selectExpr("*", "-1 AS _sign"))
    named = (f"{name} AS {alias}" for alias, name in (keys | sequence).items())
    rows = both.selectExpr("_sign", "_load_date", "_is_delete", f"{values} AS _values", *named)
    ties = engine.aggregate(
        rows,
        ["_sign", *keys, *sequence],
        "min(_load_date) AS _first",
        "max(CAST(_is_delete AS int)) AS _deleted",
        "count(DISTINCT _values) - 1 AS _conflicts",
    )
    moment = f"struct({', '.join(sequence)})" if len(sequence) > 1 else "_sequence_0"
    by_key = engine.aggregate(
        ties,
        ["_sign", *keys],
        "min(_first) AS day",
        f"1 - max_by(_deleted, {moment}) AS live",
        "sum(_conflicts) AS conflicts",
    ).selectExpr("day", "_sign * live AS live", "_sign * conflicts AS conflicts")
    counted = rivals.frame().where("NOT _was_there AND NOT _is_delete")
    not_lone = counted.selectExpr("_load_date", "-1", "CAST(NULL AS bigint)")
    return engine.aggregate(by_key.union(not_lone), ["day"], "sum(live)", "sum(conflicts)")
