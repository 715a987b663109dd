"""Every record is accounted for: counts from the files, from the engine and from the Delta logs must agree."""

from collections.abc import Iterator, Mapping

from lakemint.checks.entity_holds import some
from lakemint.ledger.records import Finding
from lakemint.spec.definitions import quarantine_table
from lakemint.storage.changes import WHOLE
from lakemint.workspace import Workspace


def imbalances(workspace: Workspace, entity: str) -> Iterator[Finding]:
    """For an entity whose silver is up to date. These cannot be approved."""
    for day, message in _imbalances(workspace, entity):
        yield Finding(
            kind="counts",
            subject=entity,
            date=None if day == WHOLE else day,
            status="held",
            message=message,
            advice=f"Find out what changed the table, then run `lakemint rebuild` for {entity}.",
            blocks=[f"silver.{entity}"],
        )


def counted_folders(workspace: Workspace, entity: str) -> list[str]:
    tables = (workspace.definitions.bronze_table(entity), quarantine_table(entity), f"silver.{entity}")
    return [*map(workspace.folder, tables), workspace.work_folder(f"typed.{entity}")]


def bronze_imbalances(workspace: Workspace, entity: str) -> Iterator[tuple[str, str]]:
    table = workspace.definitions.bronze_table(entity)
    records = {day: it.records for day, it in workspace.state.bronze[entity].days.items() if not it.is_expired}
    return _differences(workspace, table, workspace.folder(table), records, "its files hold {:,} records")


def _imbalances(workspace: Workspace, entity: str) -> Iterator[tuple[str, str]]:
    silver = workspace.state.silver[entity]
    if entity in workspace.definitions.sources:
        yield from bronze_imbalances(workspace, entity)
    for day, counts in silver.days.items():
        if counts.unbalanced:
            yield day, f"records differ from accepted + quarantined + retracted for {some(counts.unbalanced)}"
    typed = {day: counts.accepted + counts.quarantined for day, counts in silver.days.items()}
    yield from _differences(
        workspace, "the typed log", workspace.work_folder(f"typed.{entity}"), typed, "{:,} were typed"
    )
    table = quarantine_table(entity)
    quarantined = {day: counts.quarantined for day, counts in silver.days.items()}
    yield from _differences(workspace, table, workspace.folder(table), quarantined, "{:,} broke a rule")
    table = f"silver.{entity}"
    rows = {label: keys.live + keys.history_rows for label, keys in silver.keys.items()}
    yield from _differences(
        workspace, table, workspace.folder(table), rows, "its live keys and closed versions make {:,}"
    )


def _differences(
    workspace: Workspace, table: str, folder: str, due: Mapping[str, int], claim: str
) -> Iterator[tuple[str, str]]:
    snapshot = workspace.lake.snapshot(folder)
    if snapshot is None:
        yield WHOLE, f"{table} is missing from {workspace.store.uri(folder)}"
        return
    for labels, rows, wanted in snapshot.differences(due):
        dates = f" for {labels[0]} to {labels[-1]}" if len(labels) > 1 else ""
        yield labels[-1] or WHOLE, f"{table} has {rows:,} rows{dates}, but {claim.format(wanted)}"
