"""Brings one model up to date: only the periods that changed where that is proved safe, and otherwise all of it."""

import logging
from collections.abc import Collection
from functools import partial

from msgspec.structs import replace
from pyspark.sql import DataFrame

from lakemint.bronze.expired import require_whole
from lakemint.engines.base import column_types
from lakemint.ledger.entries import ModelBuilt
from lakemint.ledger.records import ModelState
from lakemint.models.digests import NO_PERIOD, InputDigests, changed_periods, digest, may_be_unchanged, period_literal
from lakemint.models.evaluate import evaluate
from lakemint.models.grain import duplicates
from lakemint.models.periods import Periods
from lakemint.models.plan import Plan, cutoff, input_revisions, input_weights, model_fingerprint, plan_model
from lakemint.models.scans import Scans
from lakemint.models.tallies import total
from lakemint.spec.model import Model
from lakemint.staging import stage
from lakemint.storage.changes import WHOLE, TableChange
from lakemint.tables import Rows, staged, stored
from lakemint.workspace import Workspace

log = logging.getLogger(__name__)

SLICE_ROWS = 2_000_000
_MOST_PERIODS = 1000  # past this, a rebuild is as quick as a filter
# A slice holds the dates that share this many leading characters. None of them is finer than its size needs.
_SPANS = {"year": (4, 365), "month": (7, 31), "day": (10, 1)}
_UNDATED = "undated"


def build_model(workspace: Workspace, model: Model, scans: Scans, anew: bool = False) -> None:
    folder = workspace.built_folder(model.table)
    first_left_out = cutoff(workspace, model)
    inputs = {table: _input(workspace, table, first_left_out) for table in model.inputs}
    plan = plan_model(model, {table: rows.types for table, rows in inputs.items()}, input_weights(workspace, model))
    before = None if anew else workspace.state.models.get(model.table)
    known = workspace.journal.load(before.detail, dict[str, InputDigests]) if before else {}
    has_turned = before is not None and before.cutoff != first_left_out
    usable = {t: digests for t, digests in known.items() if not (has_turned and t.startswith("bronze."))}
    digests = {table: digest(workspace, table, rows, plan, usable.get(table), scans) for table, rows in inputs.items()}

    periods = {period for table in plan.drivers for period in digests[table].totals()}
    span = _span(workspace, folder, before) if plan.periods and plan.periods.is_date else None
    state = ModelState(
        fingerprint=model_fingerprint(workspace, model),
        inputs=input_revisions(workspace, model),
        detail=workspace.journal.save(digests),
        slice_sql=_slice_sql(plan.periods, span) if plan.periods and span else None,
        span=span,
        periods=len(periods),
        cutoff=first_left_out,
    )
    can_carry_on = before and (before.fingerprint, before.slice_sql) == (state.fingerprint, state.slice_sql)
    dirty = _dirty_periods(known, digests) if can_carry_on else None
    if before and has_turned and span and dirty is not None:
        dirty |= {period for period in periods if period >= min(filter(None, [before.cutoff, first_left_out]))}
    if dirty and span and any(period.startswith(("+", "-")) for period in dirty):
        dirty = None  # a year outside 0000 to 9999 is not spelled alike in literals and slices
    is_twin = workspace.is_twin and workspace.builds(model.table)
    built = partial(ModelBuilt, table=model.table, is_twin=is_twin)
    change = None
    if dirty != set():
        change = _recomputed(workspace, model, plan, inputs, digests, dirty, state)
        if can_carry_on and may_be_unchanged(known, digests) and _changes_nothing(workspace, change):
            change = None
    if change is None:
        assert before
        workspace.lake.commit(built(model=replace(state, duplicates=before.duplicates, examples=before.examples)))
        return
    if model.grain:
        # Rows of different slices differ in the period's column, so if that is in the grain they cannot clash.
        is_local = plan.periods and plan.periods.column.lower() in model.grain and before and not before.duplicates
        state.duplicates, state.examples = duplicates(workspace, model, change, bool(is_local))
    workspace.lake.commit(built(model=state, tables=[change]))
    _report(workspace.label(model.table) if is_twin else model.table, model, change, dirty)


def _input(workspace: Workspace, table: str, first_left_out: str | None) -> Rows:
    """Bronze has no twin: it is only ever added to, so leaving out a load date is a filter."""
    require_whole(workspace, table)
    rows = stored(workspace, workspace.built_folder(table))
    return rows.before(first_left_out) if first_left_out and table.startswith("bronze.") else rows


def _dirty_periods(known: dict[str, InputDigests], digests: dict[str, InputDigests]) -> set[str] | None:
    """None if the model must be rebuilt."""
    dirty: set[str] = set()
    for table, now in digests.items():
        if table not in known or known[table].reading != now.reading:
            return None
        changed = changed_periods(known[table], now)
        if changed and now.reading.period_sql is None:
            return None
        dirty |= changed
    return dirty if len(dirty) <= _MOST_PERIODS else None


def _recomputed(
    workspace: Workspace,
    model: Model,
    plan: Plan,
    inputs: dict[str, Rows],
    digests: dict[str, InputDigests],
    dirty: set[str] | None,
    state: ModelState,
) -> TableChange:
    if dirty:
        frame, slices = _refreshed(workspace, model, plan, inputs, digests, dirty, state.span)
    else:
        frame, slices = evaluate(workspace.engine, model, {table: rows.frame() for table, rows in inputs.items()}), None
    if state.cutoff and plan.periods and state.span:
        # The last read of a stream for one date also gives the first moments of the next.
        period = workspace.engine.expression(plan.periods.sql, column_types(frame))
        frame = frame.where(f"coalesce({period} <> DATE '{state.cutoff}', true)")
    folder = workspace.built_folder(model.table)
    schema = stored(workspace, folder).schema if dirty else None
    return stage(workspace, frame, folder, slices, slice_sql=state.slice_sql, schema=schema)


def _changes_nothing(workspace: Workspace, change: TableChange) -> bool:
    old, new = stored(workspace, change.folder), staged(workspace, change)
    had = workspace.state.table(change.folder).rows_by_slice()
    replaced = {label: rows for label, rows in had.items() if change.replaces is None or label in change.replaces}
    if old.schema != new.schema or replaced != change.rows_by_slice():
        return False
    return total(old.engine, old.frame(change.replaces), old.types) == total(new.engine, new.frame(), new.types)


def _refreshed(
    workspace: Workspace,
    model: Model,
    plan: Plan,
    inputs: dict[str, Rows],
    digests: dict[str, InputDigests],
    dirty: set[str],
    span: str | None,
) -> tuple[DataFrame, Collection[str]]:
    """The slices that hold the dirty periods, with those periods computed again."""
    engine, periods = workspace.engine, plan.periods
    assert periods
    narrowed = {
        table: _narrowed(rows, digests[table], dirty, periods.is_date) if table in periods.drivers else rows.frame()
        for table, rows in inputs.items()
    }
    current = stored(workspace, workspace.built_folder(model.table))
    is_dirty = _is_among(engine.expression(periods.sql, current.types), dirty, periods.is_date)
    slices = {period[: _SPANS[span][0]] or _UNDATED for period in dirty} if span else {WHOLE}
    fresh = evaluate(engine, model, narrowed).where(is_dirty)
    return fresh.unionByName(current.frame(slices).where(f"NOT coalesce({is_dirty}, false)")), slices


def _narrowed(rows: Rows, digests: InputDigests, dirty: set[str], is_date: bool) -> DataFrame:
    labels, reading = digests.slices_with(dirty), digests.reading
    counts = [(period, count) for label in labels for period, (count, _) in digests.slices[label].periods.items()]
    if not (unwanted := sum(count for period, count in counts if period not in dirty)):
        return rows.frame(labels)
    assert reading.period_sql
    # Rewritten as a whole, the test can skip row groups. The period alone is rewritten to be quick on each row.
    if 2 * unwanted > sum(count for _, count in counts):
        is_dirty = rows.engine.expression(_is_among(reading.period_sql, dirty, is_date), reading.columns)
    else:
        is_dirty = _is_among(rows.engine.expression(reading.period_sql, reading.columns), dirty, is_date)
    return rows.frame(labels).where(is_dirty)


def _is_among(period_sql: str, periods: set[str], is_date: bool) -> str:
    values = [period_literal(period, is_date) for period in sorted(periods) if period or not is_date]
    tests = [f"{period_sql} IN ({', '.join(values)})"] if values else []
    return "(" + " OR ".join([*tests, *([f"{period_sql} IS NULL"] if NO_PERIOD in periods else [])]) + ")"


def _span(workspace: Workspace, folder: str, before: ModelState | None) -> str:
    """Small tables stay in few files, and large ones are not rewritten for one day. A span only ever gets finer."""
    if not before or not before.span:
        return "year"
    rows_a_day = workspace.state.table(folder).rows / max(before.periods, 1)
    finer = list(_SPANS)[list(_SPANS).index(before.span) :]
    return next((name for name in finer if rows_a_day * _SPANS[name][1] <= SLICE_ROWS), "day")


def _slice_sql(periods: Periods, span: str) -> str:
    return f"coalesce(substr(CAST({periods.sql} AS string), 1, {_SPANS[span][0]}), '{_UNDATED}')"


def _report(name: str, model: Model, change: TableChange, dirty: set[str] | None) -> None:
    if model.layer != "check":
        work = f"recomputed {len(dirty)} of its dates" if dirty else f"built {sum(f.rows for f in change.files):,} rows"
        log.info("%s%s: %s", name, " candidate" if model.layer == "gold" else "", work)
