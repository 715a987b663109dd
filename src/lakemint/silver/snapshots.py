"""Entities whose every load date is the full set, so that a key's absence deletes it."""

from itertools import pairwise

from pyspark.sql import DataFrame

from lakemint.engines.base import stack
from lakemint.ledger.records import KeyCounts, SilverDay, SnapshotDay
from lakemint.silver.layout import ACCEPTED, hashed_keys, quoted
from lakemint.silver.log import Log
from lakemint.silver.neighbours import Neighbours, bucketed, greatest
from lakemint.silver.update import Update
from lakemint.silver.versions import TIE_BREAKERS, history, latest
from lakemint.staging import materialize
from lakemint.storage.changes import WHOLE
from lakemint.tables import stored


def update_snapshot(log: Log, days: dict[str, SilverDay]) -> Update:
    """Later snapshots carry on from the current rows. Any other change replays them all."""
    workspace, layout, before = log.workspace, log.layout, log.work.before
    entity, keys = layout.entity, quoted(layout.entity.keys)
    dates = sorted(day for day, counts in days.items() if counts.deliveries)
    done = sorted(day for day, counts in before.days.items() if counts.deliveries) if before else []
    resumes = bool(done) and all(day > done[-1] for day in log.work.changed_days)
    todo = dates[len(done) :] if resumes else dates
    compared = [done[-1], *todo] if resumes else todo

    # The key of a quarantined row counts as present.
    present = log.updated.frame(compared).where(" AND ".join(f"{key} IS NOT NULL" for key in keys))
    present = materialize(workspace, present.select(*keys, "_key_hash", "_load_date").distinct()).frame()
    absences = materialize(workspace, _absences(log, present, compared)).frame()

    sent = log.updated.frame(todo).where(ACCEPTED).selectExpr("*", "_load_date AS _at")
    events = greatest(bucketed(sent), [*entity.keys, "_at"], [*entity.sequence_by, *TIE_BREAKERS])
    events = stack(events, absences.selectExpr("*", "true AS _is_delete"))
    closed = None
    if resumes:
        current = stored(workspace, workspace.folder(f"silver.{layout.name}")).frame()
        if entity.scd == 2:
            closed, current = current.where("NOT is_current"), current.where("is_current")
        start = "__START_AT" if entity.scd == 2 else "_load_date"
        seeds = current.selectExpr(*quoted([*layout.types, *layout.lineage]), f"{start} AS _at", "false AS _is_delete")
        events = stack(events, bucketed(seeds, workspace.engine.hash_sql(hashed_keys(layout))))
    rows = history(layout, events, ["_at"]) if entity.scd == 2 else latest(layout, events, ["_at"])

    sizes = {str(day): count for day, count in present.groupBy("_load_date").count().collect()}
    deleted = {str(day): count for day, count in absences.groupBy("_at").count().collect()}
    drops = {
        day: SnapshotDay(keys_before=sizes.get(last, 0), deleted=deleted.get(day, 0))
        for last, day in pairwise(compared)
    }
    earlier = before if resumes else None
    counts = KeyCounts(
        live=_live_keys(log, events),
        conflicts=_conflicts(log, sent) + (earlier.keys[WHOLE].conflicts if earlier else 0),
    )
    snapshots = (earlier.snapshots if earlier else {}) | drops
    return Update(rows.unionByName(closed) if closed else rows, [WHOLE], {WHOLE: counts}, snapshots)


def _absences(log: Log, present: DataFrame, dates: list[str]) -> DataFrame:
    """Each key with the date of a snapshot that lacks it, where the one before had it."""
    keys = log.layout.entity.keys
    steps = "".join(f"WHEN _load_date = DATE '{day}' THEN DATE '{following}' " for day, following in pairwise(dates))
    following = f"CASE {steps}END" if steps else "CAST(NULL AS date)"
    near = Neighbours(keys, ["_load_date"])
    is_missed = f"{near.is_last} OR {near.after('_load_date')} <> {following} AS _is_missed"
    seen = bucketed(present).selectExpr(*quoted(keys), "_bucket", f"{following} AS _at", is_missed)
    return seen.where("_at IS NOT NULL AND _is_missed").drop("_is_missed")


def _live_keys(log: Log, events: DataFrame) -> int:
    keys = ", ".join(quoted(log.layout.entity.keys))
    engine = log.workspace.engine
    is_deleted = "max(_at) <=> max(CASE WHEN _is_delete THEN _at END)"  # `max_by` takes Sail ten times as long
    live = f"SELECT {keys} FROM {engine.view(events)} GROUP BY {keys} HAVING NOT ({is_deleted})"
    return engine.spark.sql(live).count()


def _conflicts(log: Log, sent: DataFrame) -> int:
    entity, engine = log.layout.entity, log.workspace.engine
    tie = quoted(dict.fromkeys([*entity.keys, *entity.sequence_by, "_at"]))
    values = engine.row_hash_sql(["_is_delete", *quoted(log.layout.types)])
    variants = sent.selectExpr(*tie, f"{values} AS _values").distinct()
    by_tie = f"SELECT count(*) - 1 AS _rivals FROM {engine.view(variants)} GROUP BY {', '.join(tie)}"
    return engine.spark.sql(by_tie).selectExpr("sum(_rivals)").collect()[0][0] or 0
