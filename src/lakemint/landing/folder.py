"""An entity's landing folder for one load date, and its record in the ledger."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from lakemint.landing.copy import Batch, Copy, copy_in, places_for
from lakemint.landing.manifest import Delivery, Manifest, landing_folder, read_deliveries, write_manifest
from lakemint.landing.offer import Item
from lakemint.ledger.entries import Landed
from lakemint.ledger.records import Intervention, Listing, Outcome
from lakemint.ledger.state import State
from lakemint.workspace import Workspace

if TYPE_CHECKING:
    from lakemint.privacy.screen import Screen


class Landing:
    """As the ledger showed it when this was made."""

    def __init__(self, workspace: Workspace, entity: str, day: str) -> None:
        self.workspace = workspace
        self.entity = entity
        self.day = day
        self.source = workspace.definitions.sources[entity]
        self.folder = landing_folder(self.source.name, entity, day)
        self.manifests = self._relevant_manifests(workspace.state)
        self.position = workspace.state.positions.get(entity)
        self.erasures = dict(workspace.state.erasures)

    @cached_property
    def screen(self) -> "Screen | None":
        """Once somebody has been erased, whatever lands goes through this."""
        if not self.erasures:
            return None
        from lakemint.privacy.screen import Screen

        return Screen(self)

    @cached_property
    def _taken(self) -> dict[str, str]:
        return {delivery.file: delivery.stored_sha256 for delivery in self.deliveries}

    @cached_property
    def deliveries(self) -> list[Delivery]:
        return read_deliveries(self.workspace.store, self.manifests.get(self.day))

    def batch(self, items: list[Item], known_hashes: Mapping[str, str]) -> Batch:
        scratch = f"_staging/{self.workspace.lake.pipeline}/landing"
        known = {item.path: known_hashes[item.path] for item in items if item.path in known_hashes}
        places = (places_for(self.folder, item.path, "")[0] for item in items) if self._taken else ()
        taken = {place: self._taken[place] for place in places if place in self._taken}
        return Batch(self.workspace.store, self.folder, scratch, items, known, taken)

    def copy(self, item: Item) -> Copy | None:
        return copy_in(self.batch([item], {}), item)

    def record(
        self,
        outcome: Outcome,
        deliveries: list[Delivery] | None = None,
        note: str | None = None,
        intervention: Intervention | None = None,
        position: str | None = None,
    ) -> None:
        """Raises OvertakenError if another process landed here, or erased somebody, in the meantime."""
        manifest = self.manifests.get(self.day)
        if deliveries is not None and deliveries != self.deliveries:
            manifest = write_manifest(self.workspace.store, self.folder, Manifest(self.entity, self.day, deliveries))
        listing = Listing(outcome=outcome, manifest=manifest, note=note)
        before = self.workspace.state.listings.get(self.entity, {}).get(self.day)
        if before is None or listing != replace(before, number=0) or position not in (None, self.position):
            entry = Landed(
                entity=self.entity, date=self.day, listing=listing, intervention=intervention, position=position
            )
            self.workspace.journal.append(entry, self._is_unchanged)

    def amend(self, deliveries: list[Delivery], intervention: Intervention | None = None) -> None:
        """Change the deliveries without looking at the source, so the outcome of the last look stands."""
        listing = self.workspace.state.listings[self.entity][self.day]
        self.record(listing.outcome, deliveries, listing.note, intervention)

    def _is_unchanged(self, state: State) -> bool:
        """What was copied before an erasure was known must not be recorded after it."""
        then, now = ({name: it.marks for name, it in list(own.items())} for own in (self.erasures, state.erasures))
        seen = (self.manifests, self.position, then)
        return (self._relevant_manifests(state), state.positions.get(self.entity), now) == seen

    def _relevant_manifests(self, state: State) -> dict[str, str]:
        """A dated path starts afresh each day. An undated one has one line of revisions through all load dates."""
        manifests = state.manifests(self.entity)
        return {day: path for day, path in manifests.items() if day == self.day or not self.source.dated}
