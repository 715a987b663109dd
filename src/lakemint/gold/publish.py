"""Copies checked candidates into `gold/`. Each table changes in one commit, and one ledger entry releases them all."""

from lakemint.ledger.entries import Released
from lakemint.ledger.records import Finding
from lakemint.ledger.state import State
from lakemint.spec.definitions import Definitions
from lakemint.storage.changes import TableChange
from lakemint.workspace import Workspace


def obstacles(definitions: Definitions, state: State, table: str) -> list[Finding]:
    behind = definitions.upstream[table]
    found = (finding for finding in state.findings if finding.is_open and not behind.isdisjoint(finding.blocks))
    return [finding for finding in found if not (finding.spares_ended_days and table in definitions.of_ended_days)]


def publish(workspace: Workspace) -> list[str]:
    """Call right after `reconcile`, in the same turn as builder. Returns the tables that changed."""
    state = workspace.state
    candidates, changes = {}, []
    workspace.lake.read_ahead(map(workspace.folder, workspace.definitions.gold))
    for table in workspace.definitions.gold:
        revision = state.table(workspace.built_folder(table)).revision
        shown = state.published[table].candidate if table in state.published else None
        if obstacles(workspace.definitions, state, table):
            continue
        is_intact = workspace.lake.is_intact(workspace.folder(table))
        if shown != revision or not is_intact:
            candidates[table] = revision
            changes.append(_change(workspace, table, shown if is_intact else None))
    if changes:
        workspace.lake.commit(Released(candidates=candidates, through=state.judged_through, tables=changes))
    return list(candidates)


def _change(workspace: Workspace, table: str, shown: int | None) -> TableChange:
    from lakemint.storage.footers import describe

    source, target = workspace.built_folder(table), workspace.folder(table)
    candidate, published = workspace.lake.snapshot(source), workspace.lake.snapshot(target)
    assert candidate
    slices = None
    if shown and published and published.schema == candidate.schema:
        now = workspace.state.table(source).slices
        slices = sorted(
            s for s in {*now, *workspace.state.table(target).slices} if s not in now or now[s].revision > shown
        )
    files = [
        describe(workspace.store, f"{source}/{f.path}", f.size, None, f.span.first) for f in candidate.in_slices(slices)
    ]
    return TableChange(target, candidate.schema, None, files, slices)
