"""Takes old load dates out of bronze, if landing can give them back."""

from lakemint.bronze.stage import stale_days
from lakemint.engines import thread_map
from lakemint.landing.archive import locate
from lakemint.landing.copy import stored_hash
from lakemint.landing.manifest import Delivery, read_deliveries
from lakemint.ledger.entries import Expired
from lakemint.maintenance.landed import has_open_finding, is_erasing
from lakemint.maintenance.restore import models_reading, silver_tables
from lakemint.maintenance.upkeep import Upkeep
from lakemint.silver.work import is_current
from lakemint.storage.changes import TableChange
from lakemint.storage.delta import Snapshot
from lakemint.workspace import Workspace

_DAYS_A_TURN = 31


def expire_bronze(upkeep: Upkeep, entity: str) -> None:
    workspace, first_kept = upkeep.workspace, upkeep.first_date_within(upkeep.settings.retention.bronze)
    folder = workspace.folder(workspace.definitions.bronze_table(entity))
    seen: set[str] = set()
    expired: dict[str, int] = {}

    def turn() -> bool:
        rows = workspace.state.table(folder).rows_by_slice()
        old = [day for day in sorted(rows) if day < first_kept and workspace.state.has_ended(day) and day not in seen]
        if not old:
            return False
        if obstacle := _obstacle(workspace, entity, folder):
            upkeep.report.note(f"{folder} keeps dates past their retention: {obstacle}.")
            return False
        batch = old if upkeep.is_dry else old[:_DAYS_A_TURN]
        days = [day for day in batch if not has_open_finding(workspace, day) and _is_landed(workspace, entity, day)]
        if days != batch:
            upkeep.report.note(
                f"{folder} keeps dates past their retention: they are held, or landing lacks their files."
            )
        snapshot = workspace.lake.snapshot(folder)
        assert snapshot
        if days and not upkeep.is_dry:
            _remove(workspace, entity, snapshot, days)
        seen.update(batch)
        expired.update({day: rows[day] for day in days})
        result = f"{sum(expired.values()):,} records of {len(expired):,} load dates; landing has their files"
        upkeep.report.add("expire", folder, [file.size for file in snapshot.in_slices(days)], result)
        return True

    if first_kept:
        upkeep.in_turns(folder, turn)


def _obstacle(workspace: Workspace, entity: str, folder: str) -> str | None:
    if workspace.definitions.sources[entity].type == "external":
        return "it has the only copy that lakemint owns"
    if workspace.definitions.entities[entity].on_change in ("replace", None):
        return "each new delivery may replace an older one, so every run would read them again"
    if models := models_reading(workspace, entity):
        return f"{models[0]} reads it"
    if is_erasing(workspace):
        return "an erasure is unfinished"
    is_followed = all(is_current(view, layout) for view, layout in silver_tables(workspace, entity))
    if stale_days(workspace, entity) != [] or not is_followed or not workspace.lake.is_intact(folder):
        return "a run has work to do first"
    return None


def _is_landed(workspace: Workspace, entity: str, day: str) -> bool:
    store = workspace.store

    def is_intact(delivery: Delivery) -> bool:
        file = locate(store, delivery.file)
        return store.exists(file) and stored_hash(store, file) == delivery.stored_sha256

    return all(thread_map(is_intact, read_deliveries(store, workspace.state.manifests(entity)[day])))


def _remove(workspace: Workspace, entity: str, snapshot: Snapshot, days: list[str]) -> None:
    from lakemint.staging import with_neighbours

    change = with_neighbours(workspace, TableChange(snapshot.folder, snapshot.schema, snapshot.day_column, [], days))
    workspace.lake.commit(Expired(entity=entity, days=days, tables=[change]))
