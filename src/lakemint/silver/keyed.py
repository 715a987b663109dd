"""Entities with keys: recomputes the keys that added or retracted deliveries touch, from all their active rows.

Most keys have one row, which passes straight through. The others are contested, and their rows are rivals.
"""

from collections.abc import Collection
from functools import reduce

from pyspark.sql import DataFrame

from lakemint.silver.key_counts import key_counts
from lakemint.silver.key_index import KEY_PLACE, key_history
from lakemint.silver.layout import ACCEPTED, FIRST_LOAD_DATE, hashed_keys, quoted
from lakemint.silver.log import Log
from lakemint.silver.schemas import schema_of, silver_schema, typed_types
from lakemint.silver.update import Update
from lakemint.silver.versions import TIE_BREAKERS, resolve, resolve_lone
from lakemint.staging import Days, in_parts, materialize, stage
from lakemint.tables import Rows, staged, stored

_MOST_SHARED_KEYS = 4_000_000  # their hash table takes about 130 MB on the driver and on each worker


def update_keyed(log: Log) -> Update:
    workspace, layout = log.workspace, log.layout
    rivals = _rivals(log)
    keys = key_counts(log, rivals)
    sizes = {day: log.sizes.get(day, 0) for day in keys}
    winners = in_parts(
        workspace,
        lambda: resolve(workspace.engine, layout, rivals.frame().where("NOT _is_gone")),
        silver_schema(layout),
        Days(FIRST_LOAD_DATE, sizes),
    )
    current = stored(workspace, workspace.folder(f"silver.{layout.name}")) if log.work.before else None
    key_hash = workspace.engine.hash_sql(hashed_keys(layout))

    def rows_of(days: Collection[str]) -> DataFrame:
        def uncontested(rows: DataFrame) -> DataFrame:
            # A key in these slices has a row of that load date, so no other rivals matter.
            return _by_hash(rows, rivals, days, "left_anti") if rivals.has(days) else rows

        parts = []
        if current and current.has(days):
            parts.append(uncontested(current.frame(days).selectExpr("*", f"{key_hash} AS _key_hash")).drop("_key_hash"))
        if rivals.has(days):
            parts.append(winners(days))
        if log.new.has(days) or not parts:
            parts.append(resolve_lone(layout, uncontested(log.new.frame(days).where(ACCEPTED))))
        return reduce(lambda left, right: left.union(right), parts)

    return Update(rows_of, sorted(keys), keys)


def _rivals(log: Log) -> Rows:
    """A hash only narrows the search. Keys that share one are recomputed together, each from its own rows."""
    workspace = log.workspace
    needed = {*log.layout.types, *TIE_BREAKERS, "_key_hash"}
    types = {name: kind for name, kind in typed_types(log.layout).items() if name in needed}
    schema = schema_of(types | dict.fromkeys(["_was_there", "_is_gone"], "boolean"))
    meetings = stage(workspace, _meetings(log), "", None, days=Days("_load_date", log.sizes), schema=KEY_PLACE)
    if not meetings.files:
        return Rows(workspace.engine, schema)
    days = meetings.rows_by_slice().keys()
    rows = log.new.frame().where(ACCEPTED).selectExpr(*quoted(types), "false AS _was_there", "false AS _is_gone")
    if log.old.has(days):
        earlier = log.with_fate(log.old.frame(days).where(ACCEPTED))
        rows = rows.union(earlier.selectExpr(*quoted(types), "true AS _was_there", "_is_gone"))
    sizes = {day: log.sizes.get(day, 0) for day in {*days, *log.work.added_days}}
    rivals = _by_hash(rows, staged(workspace, meetings), None, "left_semi")
    return materialize(workspace, rivals, schema, Days("_load_date", sizes))


def _meetings(log: Log) -> DataFrame:
    """The hashes of the touched keys that have, or had, more than their one new row, and where in the history."""
    new = log.new.only(["_key_hash", "_failed_rules"]).frame().where(ACCEPTED)
    by_hash = log.workspace.engine.aggregate(new, ["_key_hash"], "max(_load_date) AS _load_date", "count(*) AS _rows")
    repeated = by_hash.where("_rows > 1").drop("_rows")
    if not log.old.files:
        return repeated
    touched = new.select("_key_hash")
    if days := log.work.retracting_days:
        touched = touched.union(log.with_fate(log.old.frame(days)).where("_is_gone").select("_key_hash"))
    if sum(log.sizes.get(day, 0) for day in log.work.changed_days) <= _MOST_SHARED_KEYS:
        touched = log.workspace.engine.shared_out(touched)
    # A quarantined row may match, which only recomputes its key needlessly.
    return key_history(log).join(touched, "_key_hash", "left_semi").unionByName(repeated)


def _by_hash(rows: DataFrame, others: Rows, days: Collection[str] | None, how: str) -> DataFrame:
    hashes = others.only(["_key_hash"]).frame(days).selectExpr("_key_hash AS _other_hash")
    return rows.join(hashes, others.engine.column("_key_hash = _other_hash"), how)
