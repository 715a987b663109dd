"""The entries that any process may write."""

from msgspec import Struct
from msgspec.structs import replace

from lakemint.ledger.erasure import Erasure
from lakemint.ledger.records import (
    Approval,
    Intervention,
    Listing,
)
from lakemint.ledger.state import State


class Entry(Struct, tag=str.lower, tag_field="kind", omit_defaults=True, kw_only=True):
    at: str = ""
    writer: str = ""

    def apply(self, state: State) -> None:
        raise NotImplementedError


class Opened(Entry):
    """A date's landing began. It counts as loading until each of these entities has been listed."""

    date: str
    entities: list[str]

    def apply(self, state: State) -> None:
        state.last_run_date = self.date
        for entity in self.entities:
            listings = state.listings.get(entity, {})
            state.listings[entity] = {self.date: Listing(outcome="loading"), **listings}


class DayTurned(Entry):
    in_progress: str | None

    def apply(self, state: State) -> None:
        first, stop = state.in_progress or "~", self.in_progress or "~"
        for entity, listings in state.listings.items():
            state.listings[entity] = listings | {
                day: replace(listing, outcome="loading", note=None, number=state.number)
                for day, listing in listings.items()
                if first <= day < stop and listing.outcome not in ("failed", "gap")
            }
        state.in_progress = self.in_progress


class Landed(Entry):
    entity: str
    date: str
    listing: Listing
    intervention: Intervention | None = None
    position: str | None = None

    def apply(self, state: State) -> None:
        # A new dict each time, so that a stage in another thread keeps a consistent view.
        state.listings[self.entity] = state.listings.get(self.entity, {}) | {
            self.date: replace(self.listing, number=state.number)
        }
        if self.position:
            state.positions[self.entity] = self.position
        if self.intervention:
            state.interventions.append(self.intervention)


class Approved(Entry):
    approval: Approval

    def apply(self, state: State) -> None:
        state.approvals.append(self.approval)
        state.findings = [
            replace(finding, status="approved")
            if self.approval.covers.get(finding.identity, "") == finding.evidence
            else finding
            for finding in state.findings
        ]


class Erased(Entry):
    """An erasure began, or got further."""

    erasure: Erasure

    def apply(self, state: State) -> None:
        state.erasures[self.erasure.id] = self.erasure


class Timed(Entry):
    dates: list[str]
    seconds: dict[str, float]  # by stage, for each of the dates

    def apply(self, state: State) -> None:
        for day in self.dates:
            spent = state.seconds.setdefault(day, {})
            for stage, seconds in self.seconds.items():
                spent[stage] = round(spent.get(stage, 0) + seconds, 3)
