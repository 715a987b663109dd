"""Brings one entity's typed log, quarantine and silver table up to date. Each step is one ledger entry."""

import logging
from concurrent.futures import ThreadPoolExecutor

from msgspec.structs import replace

from lakemint.ledger.entries import SilverBuilt
from lakemint.ledger.records import KeyCounts, SilverDay, SilverState
from lakemint.silver import tally
from lakemint.silver.children import update_child
from lakemint.silver.key_index import index_changes
from lakemint.silver.keyed import update_keyed
from lakemint.silver.keyless import update_keyless
from lakemint.silver.layout import FIRST_LOAD_DATE, Layout, quoted
from lakemint.silver.log import Log
from lakemint.silver.schemas import silver_schema
from lakemint.silver.snapshots import update_snapshot
from lakemint.silver.update import Update
from lakemint.silver.work import Work, parent_slices, plan, wanted_fingerprint
from lakemint.staging import Days, arranged, stage
from lakemint.storage.changes import WHOLE, TableChange
from lakemint.tables import read_schema, staged
from lakemint.workspace import Workspace

logger = logging.getLogger(__name__)


def build_entity(workspace: Workspace, layout: Layout, anew: bool = False) -> None:
    _build(workspace, layout, work := plan(workspace, layout, anew))
    while not work.is_all:
        _build(workspace, layout, work := plan(workspace, layout, anew=False))


def _build(workspace: Workspace, layout: Layout, work: Work) -> None:
    log = Log(workspace, layout, work)
    days = _summaries(log)
    # Side by side, since the search for contested keys leaves a core idle at times.
    with ThreadPoolExecutor(1) as beside:
        quarantine = beside.submit(log.quarantine_change)
        update = _update(log, (work.before.days if work.before else {}) | days)
        silver = _silver_change(log, update)

    state = SilverState(
        fingerprint=wanted_fingerprint(workspace, layout),
        days=days,
        keys=_with_history_rows(workspace, layout, silver, update.keys),
        snapshots=update.snapshots,
        parent_slices=parent_slices(workspace, layout),
    )
    changes = [
        change
        for change in (log.change, quarantine.result(), silver, *index_changes(log))
        if change.files or change.replaces != [] or _adds_columns(workspace, change)
    ]
    workspace.lake.commit(
        SilverBuilt(entity=layout.name, silver=state, anew=not work.before, is_twin=workspace.is_twin, tables=changes)
    )
    accepted, quarantined = (
        sum(getattr(t, name) for t in log.tallies.values()) for name in ("accepted", "quarantined")
    )
    logger.info(
        "silver %s: %s accepted, %s quarantined", workspace.label(layout.name), f"{accepted:,}", f"{quarantined:,}"
    )


def _silver_change(log: Log, update: Update) -> TableChange:
    workspace, layout, rows = log.workspace, log.layout, update.rows
    if order := quoted(layout.entity.cluster_by):
        rows = arranged(rows, lambda frame: frame.sortWithinPartitions(*order))
    return stage(
        workspace,
        rows,
        workspace.folder(f"silver.{layout.name}"),
        update.slices if log.work.before and layout.day_column else None,
        days=Days(FIRST_LOAD_DATE, _expected_rows(log, update)) if layout.day_column else None,
        schema=silver_schema(layout),
    )


def _expected_rows(log: Log, update: Update) -> dict[str, int]:
    known = log.work.before.keys if log.work.before else {}
    return {day: keys.live + (known[day].history_rows if day in known else 0) for day, keys in update.keys.items()}


def _adds_columns(workspace: Workspace, change: TableChange) -> bool:
    snapshot = workspace.lake.snapshot(change.folder)
    return snapshot is not None and not set(read_schema(change.schema).names) <= set(snapshot.columns)


def _summaries(log: Log) -> dict[str, SilverDay]:
    workspace, before = log.workspace, log.work.before
    bronze = workspace.state.bronze[workspace.definitions.root(log.layout.name)]
    days = {}
    for day, todo in log.work.days.items():
        known = (
            workspace.journal.load(before.days[day].detail, dict[str, tally.Tally])
            if before and day in before.days
            else {}
        )
        tallies = known | {intake.id: log.tallies.get(intake.id) or tally.Tally() for intake in todo.added}
        days[day] = tally.summarize(workspace.journal, log.layout, bronze.days[day].detail, todo.intakes, tallies)
    return days


def _update(log: Log, days: dict[str, SilverDay]) -> Update:
    entity = log.layout.entity
    if entity.parent:
        return update_child(log)
    if entity.snapshot:
        return update_snapshot(log, days)
    return update_keyed(log) if entity.keys else update_keyless(log, days)


def _with_history_rows(
    workspace: Workspace, layout: Layout, silver: TableChange, keys: dict[str, KeyCounts]
) -> dict[str, KeyCounts]:
    if layout.entity.scd == 1:
        return keys
    label = FIRST_LOAD_DATE if layout.day_column else f"'{WHOLE}'"
    closed = staged(workspace, silver).frame().where("NOT is_current").selectExpr(f"{label} AS slice")
    counts = {str(day): rows for day, rows in closed.groupBy("slice").count().collect()}
    return {day: replace(known, history_rows=counts.get(day, 0)) for day, known in keys.items()}
