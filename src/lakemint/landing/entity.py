"""Lands one entity for one load date."""

from contextlib import nullcontext
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

from lakemint.landing.folder import Landing
from lakemint.landing.merge import merge
from lakemint.landing.offer import GapError, Offer, Request, StillWritingError
from lakemint.landing.sources import open_offer
from lakemint.ledger.records import LOST_DATA
from lakemint.spec.source import FileSource
from lakemint.workspace import Workspace


def latest_read(workspace: Workspace, entity: str) -> str:
    """The last load date on which an entity's source answered, or the empty text."""
    listings = workspace.state.listings.get(entity, {}).items()
    return max((day for day, listing in listings if listing.outcome in ("delivered", "unchanged")), default="")


def land_entity(workspace: Workspace, entity: str, day: str, was_just_read: bool = False) -> None:
    landing = Landing(workspace, entity, day)
    if not landing.source.dated and (was_just_read or latest_read(workspace, entity) > day):
        landing.record("delivered" if landing.manifests.get(day) else "unchanged")
        return
    folder = nullcontext("") if isinstance(landing.source, FileSource) else TemporaryDirectory(prefix="lakemint-")
    try:
        with folder as scratch, open_offer(landing.source, _request(landing, scratch)) as offer:
            _take(landing, offer)
    except GapError as gap:
        landing.record("gap", note=str(gap))


def _request(landing: Landing, scratch: str) -> Request:
    workspace = landing.workspace

    def is_approved(gap: str) -> bool:
        prefix = f"{LOST_DATA}/{landing.entity}/"
        covers = (item for approval in workspace.state.approvals for item in approval.covers.items())
        return any(hold.startswith(prefix) and gap in workspace.journal.load(seen, list[str]) for hold, seen in covers)

    position = workspace.journal.load(landing.position, object) if landing.position else None
    is_keyed = bool(workspace.definitions.entities[landing.entity].keys)
    folder, timezone = workspace.definitions.folder, workspace.definitions.pipeline.timezone
    return Request(
        date.fromisoformat(landing.day),
        folder,
        timezone,
        workspace.store,
        Path(scratch),
        position,
        is_keyed,
        is_approved,
    )


def _take(landing: Landing, offer: Offer) -> None:
    workspace, source = landing.workspace, landing.source
    is_snapshot = workspace.definitions.entities[landing.entity].snapshot
    unfinished: list[StillWritingError] = []
    deliveries = merge(landing, offer, is_snapshot and not source.dated, unfinished) if offer.items else None
    position = None if offer.position is None else workspace.journal.save(offer.position)
    has_read = bool(offer.items) or (offer.is_answer and not offer.awaited_marker and not is_snapshot)
    before = workspace.state.listings.get(landing.entity, {}).get(landing.day)
    if unfinished:
        # The finished files are kept. The date stays failed, so gold waits and the next run lists it again.
        landing.record("failed", deliveries, note=str(unfinished[0]))
        raise unfinished[0]
    if deliveries or landing.manifests.get(landing.day):
        landing.record("delivered", deliveries, position=position)
    elif source.is_stream or (
        not source.dated and landing.manifests and (has_read or (before and before.outcome == "unchanged"))
    ):
        landing.record("unchanged", position=position)
    elif offer.awaited_marker:
        landing.record("not_ready", note=f"the marker {offer.awaited_marker} is not beside {offer.where}")
    else:
        landing.record(
            "nothing", note=f"no {'file' if isinstance(source, FileSource) else 'record'} matches {offer.where}"
        )
