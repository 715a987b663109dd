"""The entries with which a builder takes its turn and changes tables."""

from msgspec import field
from msgspec.structs import replace

from lakemint.ledger.entries.events import Entry
from lakemint.ledger.erasure import NO_CANDIDATE
from lakemint.ledger.records import (
    BronzeState,
    CheckState,
    Finding,
    ModelState,
    Publication,
    ReleaseRecord,
    SilverState,
    Slice,
    TableState,
)
from lakemint.ledger.state import State
from lakemint.storage.changes import TableChange


class Claimed(Entry):
    """A process became the builder. Whichever built before it can write no more."""

    def apply(self, state: State) -> None:
        state.claim = state.last_build = state.number


class Applied(Entry):
    entry: int

    def apply(self, state: State) -> None:
        state.unapplied = [number for number in state.unapplied if number != self.entry]


class Change(Entry, kw_only=True):
    """An entry that only the builder writes. Its table changes are decided here, and committed afterwards."""

    tables: list[TableChange] = field(default_factory=list)

    def apply(self, state: State) -> None:
        state.last_build = state.number
        for change in self.tables:
            state.tables[change.folder] = _changed(state.table(change.folder), change, state.number)
        if self.tables:
            state.unapplied.append(state.number)


def _changed(table: TableState, change: TableChange, number: int) -> TableState:
    gone, carried = set(table.slices if change.replaces is None else change.replaces), set(change.carried)
    slices = {label: piece for label, piece in table.slices.items() if label not in gone}
    for label, rows in change.rows_by_slice().items():
        revision = table.slices[label].revision if label in carried and label in table.slices else number
        slices[label] = Slice(revision=revision, rows=rows + (slices[label].rows if label in slices else 0))
    revision = table.revision if change.only_moves_rows else number
    return TableState(revision=revision, slices=slices, day_column=change.day_column)


class Compacted(Change, kw_only=True):
    """Rows moved to other files. No revision rises, so nothing is computed again."""


class Expired(Change, kw_only=True):
    """Old load dates left bronze. Silver keeps their rows, and landing their files."""

    entity: str
    days: list[str]

    def apply(self, state: State) -> None:
        super().apply(state)
        days = state.bronze[self.entity].days
        days |= {day: replace(days[day], is_expired=True) for day in self.days}


class Dropped(Change, kw_only=True):
    """Working tables that no definition needs. Should one come back, it is built anew."""

    folders: list[str]
    entities: list[str]
    models: list[str]
    checks: list[str]
    is_twin: bool = False

    def apply(self, state: State) -> None:
        super().apply(state)
        entities, models = state.built(self.is_twin)
        for folder in self.folders:
            state.tables.pop(folder, None)
        for entity in self.entities:
            entities.pop(entity, None)
        for model in self.models:
            models.pop(model, None)
        for check in self.checks:
            state.checks.pop(check, None)


class BronzeBuilt(Change, kw_only=True):
    entity: str
    bronze: BronzeState  # with only the days that changed

    def apply(self, state: State) -> None:
        super().apply(state)
        before = state.bronze.get(self.entity)
        kept = before.days if before and before.generation == self.bronze.generation else {}
        state.bronze[self.entity] = replace(self.bronze, days=kept | self.bronze.days)


class SilverBuilt(Change, kw_only=True):
    entity: str
    silver: SilverState  # unless `anew`, with only the days and keys that changed
    anew: bool = False
    is_twin: bool = False

    def apply(self, state: State) -> None:
        super().apply(state)
        entities, models = state.built(self.is_twin)
        after = self.silver
        if not self.anew:
            before = entities[self.entity]
            after = replace(after, days=before.days | after.days, keys=before.keys | after.keys)
        entities[self.entity] = after
        models.pop(f"silver.{self.entity}", None)  # a model that had this name has lost its table


class ModelBuilt(Change, kw_only=True):
    table: str
    model: ModelState
    is_twin: bool = False

    def apply(self, state: State) -> None:
        super().apply(state)
        entities, models = state.built(self.is_twin)
        models[self.table] = self.model
        if self.table.startswith("silver."):  # an entity that had this name has lost its table
            entities.pop(self.table.removeprefix("silver."), None)


class Compared(Change, kw_only=True):
    check: str
    result: CheckState

    def apply(self, state: State) -> None:
        super().apply(state)
        state.checks[self.check] = self.result


class Judged(Change, kw_only=True):
    findings: list[Finding]
    seen: int
    through: str | None

    def apply(self, state: State) -> None:
        super().apply(state)
        state.findings, state.judged, state.judged_through = self.findings, self.seen, self.through


class Released(Change, kw_only=True):
    candidates: dict[str, int]  # gold table -> the revision of the candidate that was checked
    through: str | None

    def apply(self, state: State) -> None:
        super().apply(state)
        if NO_CANDIDATE in self.candidates.values():  # an erasure's edit shows no new date
            for table in self.candidates:
                state.published[table] = replace(state.published[table], candidate=NO_CANDIDATE)
            return
        for table, revision in self.candidates.items():
            state.published[table] = Publication(
                number=state.number, at=self.at, candidate=revision, through=self.through
            )
        release = ReleaseRecord(number=state.number, at=self.at, tables=list(self.candidates), through=self.through)
        state.releases.append(release)
