"""The bronze stage: parses the deliveries that bronze does not hold yet."""

import json
import logging
from collections.abc import Collection
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from lakemint.bronze.intake import Intake, Standing, scrub_of, standings
from lakemint.bronze.tasks import parse_all
from lakemint.failures import Failure, attempt
from lakemint.landing.manifest import Delivery, read_deliveries
from lakemint.landing.readopt import adopt_again, marking_overwritten
from lakemint.ledger.entries import BronzeBuilt
from lakemint.ledger.journal import OvertakenError, fingerprint
from lakemint.ledger.records import BronzeDay, BronzeState
from lakemint.spec.references import declared_fields
from lakemint.storage.changes import TableChange
from lakemint.workspace import Workspace

if TYPE_CHECKING:
    from lakemint.bronze.parse import Parsed

log = logging.getLogger(__name__)

OWN_COLUMNS = {
    "_load_date": "date",
    "_source_file": "string",
    "_revision": "integer",
    "_position": "long",
    "_batch_id": "string",
    "_ingested_at": "timestamp",
    "_rescued_data": "string",
    "_has_errors": "boolean",
}


def build_bronze(workspace: Workspace, anew: Collection[str] = ()) -> list[Failure]:
    steps = ((name, partial(_follow, workspace, name, name in anew)) for name in workspace.definitions.sources)
    return [failure for name, step in steps if (failure := attempt(workspace, "bronze", name, step))]


def wanted_state(workspace: Workspace, entity: str) -> BronzeState:
    """The fingerprints that bronze has when it follows today's definition."""
    spec = workspace.definitions.entities[entity]
    options = workspace.definitions.sources[entity].reading
    return BronzeState(
        reading=fingerprint(workspace.definitions.bronze_table(entity), options),
        rules=fingerprint(spec.on_change, sorted(declared_fields(spec))),
    )


def stale_days(workspace: Workspace, entity: str) -> list[str] | None:
    """The load dates on which bronze is behind landing. None if the table must be made anew."""
    before, wanted = workspace.state.bronze.get(entity), wanted_state(workspace, entity)
    if before is None or before.reading != wanted.reading:
        return None
    manifests = workspace.state.manifests(entity)
    stale = [day for day, path in manifests.items() if day not in before.days or before.days[day].manifest != path]
    spans_dates = workspace.definitions.entities[entity].on_change in ("replace", None)
    return list(manifests) if before.rules != wanted.rules or (stale and spans_dates) else stale


def _follow(workspace: Workspace, entity: str, anew: bool) -> None:
    try:
        _update(workspace, entity, anew)
    except OvertakenError:
        raise
    except Exception:  # an error from a Spark worker has lost its type
        days = (None if anew else stale_days(workspace, entity)) or workspace.state.manifests(entity)
        if workspace.lake.has_failed_commit or not adopt_again(workspace, entity, days):
            raise
        _update(workspace, entity, anew)


def _update(workspace: Workspace, entity: str, anew: bool) -> None:
    stale = None if anew else stale_days(workspace, entity)
    if stale == []:
        return
    before, wanted = workspace.state.bronze.get(entity), wanted_state(workspace, entity)
    kept = before if stale is not None else None
    manifests = workspace.state.manifests(entity)
    on_change = workspace.definitions.entities[entity].on_change
    if kept and kept.rules == wanted.rules and on_change in ("replace", None) and (later := _later(kept, manifests)):
        deliveries = _with_predecessors(workspace, manifests, later)
        # Only under `replace` does a delivery change how an earlier one stands.
        stale = list(deliveries) if on_change else later
    else:
        deliveries = {day: read_deliveries(workspace.store, manifests[day]) for day in stale or manifests}
    standing = standings([d for day in deliveries.values() for d in day], on_change)
    deliveries = {day: deliveries[day] for day in stale or manifests}

    intakes: dict[str, Intake] = {}
    for day in deliveries:
        if kept and day in kept.days and not kept.days[day].is_expired:
            earlier = workspace.journal.load(kept.days[day].detail, list[Intake])
            # The declared fields help to find a header, so an edit gives an unreadable file another try.
            intakes |= {i.id: i for i in earlier if not (i.problem and kept.rules != wanted.rules)}
    # An erasure has changed these files, so their rows make way for a new reading.
    outdated = {
        day: ids
        for day, ds in deliveries.items()
        if (ids := [d.id for d in ds if d.id in intakes and intakes[d.id].scrub != scrub_of(d)])
    }
    for ids in outdated.values():
        for batch in ids:
            del intakes[batch]
    new = {day: [d for d in ds if d.id not in intakes] for day, ds in marking_overwritten(deliveries).items()}
    parsed = parse_all(workspace, entity, new)
    intakes |= {intake.id: intake for part in parsed for intake in part.intakes}

    days = {day: _summarize(workspace, manifests[day], ds, intakes, standing) for day, ds in deliveries.items()}
    change = _table_change(workspace, entity, parsed, anew=kept is None)
    if outdated:
        from lakemint.bronze.replace import replacing

        change = replacing(workspace, change, outdated)
    generation = before.generation + (kept is None) if before else 0
    state = replace(wanted, generation=generation, days=days)
    tables = [change] if change.files or change.replaces != [] else []
    workspace.lake.commit(BronzeBuilt(entity=entity, bronze=state, tables=tables))
    if rows := sum(file.rows for part in parsed for file in part.files):
        log.info("bronze %s: %s new records", entity, f"{rows:,}")


def _later(bronze: BronzeState, manifests: dict[str, str]) -> list[str]:
    """The load dates after those that bronze holds, if it is behind on no other."""
    days = list(manifests)
    known, later = days[: len(bronze.days)], days[len(bronze.days) :]
    return later if all(day in bronze.days and bronze.days[day].manifest == manifests[day] for day in known) else []


def _with_predecessors(workspace: Workspace, manifests: dict[str, str], later: list[str]) -> dict[str, list[Delivery]]:
    """The deliveries of the last dates, back to the one that stands before each of theirs under its path."""
    found: dict[str, list[Delivery]] = {}
    sought: set[str] = set()
    for day in reversed(manifests):
        if day < later[0] and not sought:
            break
        found[day] = read_deliveries(workspace.store, manifests[day])
        if day >= later[0]:
            sought |= {d.path for d in found[day] if d.revision > 1 and not d.amends}
        else:
            sought -= {d.path for d in found[day] if not (d.retracted or d.amends)}
    return dict(reversed(found.items()))


def _summarize(
    workspace: Workspace,
    manifest: str,
    deliveries: list[Delivery],
    intakes: dict[str, Intake],
    standing: dict[str, Standing],
) -> BronzeDay:
    settled: dict[str, list[int]] = {}
    for delivery in deliveries:
        if delivery.amends and standing[delivery.id] == "active":
            settled.setdefault(delivery.amends, []).extend(delivery.positions)
    day = [intakes[delivery.id] for delivery in deliveries]
    for place, intake in enumerate(day):
        if intake.standing != standing[intake.id] or intake.settled or intake.id in settled:
            day[place] = replace(intake, standing=standing[intake.id], settled=sorted(settled.get(intake.id, [])))
    return BronzeDay(
        manifest=manifest,
        detail=workspace.journal.save(day),
        records=sum(intake.records for intake in day),
        unreadable_files=sum(bool(intake.problem) and intake.standing == "active" for intake in day),
        undecided_files=sum(intake.standing == "undecided" for intake in day),
    )


def _table_change(workspace: Workspace, entity: str, parsed: "list[Parsed]", anew: bool) -> TableChange:
    folder = workspace.folder(workspace.definitions.bronze_table(entity))
    snapshot = None if anew else workspace.lake.snapshot(folder)
    found = [name for part in parsed for name in part.columns]
    sent = dict.fromkeys(intake.fields for part in parsed for intake in part.intakes if not intake.problem)
    found += [name for fields in sent for name in fields.split()]
    names = dict.fromkeys([*(snapshot.columns if snapshot else ()), *found, *OWN_COLUMNS])
    fields: list[object] = [
        {"name": n, "type": OWN_COLUMNS.get(n, "string"), "nullable": True, "metadata": {}} for n in names
    ]
    files = [file for part in parsed for file in part.files]
    return TableChange(
        folder, json.dumps({"type": "struct", "fields": fields}), "_load_date", files, None if anew else []
    )
