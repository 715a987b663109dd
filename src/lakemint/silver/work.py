"""What silver has to do to catch up with bronze and the definition. Needs no engine."""

import math
from dataclasses import dataclass, field

from lakemint.bronze.expired import require_days
from lakemint.bronze.intake import Intake
from lakemint.ledger.journal import fingerprint
from lakemint.ledger.records import BronzeDay, SilverState
from lakemint.silver.layout import Layout
from lakemint.workspace import Workspace

STEP_RECORDS = 20_000_000  # a backfill goes in steps of whole dates, which bounds its memory


def wanted_fingerprint(workspace: Workspace, layout: Layout) -> str:
    bronze = workspace.state.bronze.get(workspace.definitions.root(layout.name))
    return fingerprint(layout.fingerprint, bronze and bronze.generation)


def parent_slices(workspace: Workspace, layout: Layout) -> dict[str, int]:
    if not layout.parent:
        return {}
    table = workspace.state.table(workspace.folder(f"silver.{layout.parent.name}"))
    return {label: piece.revision for label, piece in table.slices.items()}


def _bronze_days(workspace: Workspace, layout: Layout) -> dict[str, BronzeDay]:
    days = workspace.state.bronze[workspace.definitions.root(layout.name)].days
    return {day: bronze for day, bronze in days.items() if workspace.shows(layout.name, day)}


def stale_days(workspace: Workspace, layout: Layout) -> list[str] | None:
    """The load dates on which silver is behind bronze. None if it must be made anew."""
    before = workspace.state.silver.get(layout.name)
    if before is None or before.fingerprint != wanted_fingerprint(workspace, layout):
        return None
    days = _bronze_days(workspace, layout)
    if not before.days.keys() <= days.keys():
        return None
    return sorted(day for day in days if day not in before.days or before.days[day].intake != days[day].detail)


def is_current(workspace: Workspace, layout: Layout) -> bool:
    if stale_days(workspace, layout) != []:
        return False
    return workspace.state.silver[layout.name].parent_slices == parent_slices(workspace, layout)


@dataclass(frozen=True)
class DayWork:
    """A delivery whose settled or erased records changed is both gone and added."""

    intakes: list[Intake]
    added: list[Intake]
    gone: list[str]

    @property
    def added_records(self) -> int:
        return sum(intake.records for intake in self.added)


@dataclass(frozen=True)
class Work:
    before: SilverState | None  # None: every table is made anew
    days: dict[str, DayWork] = field(default_factory=dict)
    is_all: bool = True  # false if later dates wait for another step

    @property
    def added_days(self) -> list[str]:
        return [day for day, work in self.days.items() if work.added]

    @property
    def retracting_days(self) -> list[str]:
        return [day for day, work in self.days.items() if work.gone]

    @property
    def changed_days(self) -> list[str]:
        return [day for day, work in self.days.items() if work.added or work.gone]


def plan(workspace: Workspace, layout: Layout, anew: bool) -> Work:
    bronze = _bronze_days(workspace, layout)
    stale = None if anew else stale_days(workspace, layout)
    before = None if stale is None else workspace.state.silver[layout.name]
    due = sorted(bronze) if stale is None else stale
    # A table that is made anew changes in one commit, so that its readers never miss a date.
    is_divisible = before is not None or layout.name not in workspace.state.silver
    days: dict[str, DayWork] = {}
    room = STEP_RECORDS if is_divisible and _is_held_in_memory(workspace, layout) else math.inf
    for day in due:
        if days and bronze[day].records > room:
            break
        intakes = workspace.journal.load(bronze[day].detail, list[Intake])
        earlier = workspace.journal.load(before.days[day].intake, list[Intake]) if before and day in before.days else []
        then, now = ({i.id: i.version for i in group if i.counts} for group in (earlier, intakes))
        added = [intake for intake in intakes if intake.counts and then.get(intake.id) != intake.version]
        days[day] = DayWork(intakes, added, [batch for batch, version in then.items() if now.get(batch) != version])
        room -= days[day].added_records
    work = Work(before, days, len(days) == len(due))
    require_days(workspace, layout.name, work.added_days)
    return work


def _is_held_in_memory(workspace: Workspace, layout: Layout) -> bool:
    return workspace.engine_name == "embedded" and bool(layout.entity.keys) and not layout.parent
