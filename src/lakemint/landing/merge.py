"""Decides what is new in an offer, copies it, and works out what it replaces."""

import logging

from msgspec.structs import replace

from lakemint.engines import CORES, thread_map
from lakemint.landing.copy import Copy, copy_batch
from lakemint.landing.folder import Landing
from lakemint.landing.manifest import Delivery, delivery_id, reading_fingerprint
from lakemint.landing.offer import Item, Offer, StillWritingError
from lakemint.landing.past import past_of
from lakemint.processes import process_map
from lakemint.spec.source import FileSource

log = logging.getLogger(__name__)

_FILES_PER_TASK = 50
_REQUESTS_AT_ONCE = 12
_FILES_PER_PROCESS_TASK = 2000  # about as long as another process takes to start


def merge(landing: Landing, offer: Offer, is_full_set: bool, unfinished: list[StillWritingError]) -> list[Delivery]:
    """The date's deliveries once the offer is taken in."""
    past = past_of(landing, is_full_set)
    items = list(map(landing.screen.disguised, offer.items)) if landing.screen else offer.items
    copies = _copy_changed(landing, offer, items, past.standing, unfinished)
    replaces_folder = is_full_set or (isinstance(landing.source, FileSource) and landing.source.corrections == "date")
    gone = set(past.standing) - {item.path for item in items} if replaces_folder else set()
    if is_full_set and (copies or gone) and not landing.deliveries:
        # Each load date holds a whole snapshot, so the files that did not change are delivered again with the rest.
        withdrawn = {path for path, delivery in past.standing.items() if delivery.retracted}
        copies |= _copy_changed(
            landing, offer, [i for i in items if i.path not in copies and i.path not in withdrawn], {}, unfinished
        )
    if unfinished and replaces_folder:
        raise unfinished[0]  # half of a new set must not replace half of the old one
    is_correction = is_full_set or landing.source.dated
    deliveries = []
    for delivery in landing.deliveries:
        if delivery.path in gone and not delivery.retracted:
            delivery = replace(delivery, retracted="removed")
        elif delivery.path in copies and is_correction and not delivery.retracted:
            delivery = replace(delivery, retracted="replaced")
        deliveries.append(delivery)
    for item in items:
        if copy := copies.get(item.path):
            revision = past.latest[item.path].revision + 1 if item.path in past.latest else 1
            deliveries.append(
                Delivery(
                    id=delivery_id(landing.day, item.path, revision),
                    path=item.path,
                    revision=revision,
                    sha256=copy.sha256,
                    size=copy.size,
                    file=copy.file,
                    stamp=item.stamp,
                    fields=item.fields,
                    scrub=copy.scrub,
                )
            )
    if landing.screen:
        landing.screen.remember()
    if copies:
        size = sum(copy.size for copy in copies.values())
        log.info("land %s %s: %s new files, %.1f MB", landing.entity, landing.day, f"{len(copies):,}", size / 1e6)
    return deliveries


def _deserves_another_try(landing: Landing, delivery: Delivery) -> bool:
    """An erasure keeps only part of an unreadable file. Under other options, the source's may be readable."""
    tried = not delivery.retracted and delivery.scrub and delivery.scrub.reading
    return bool(tried) and tried != reading_fingerprint(landing.workspace.definitions, landing.entity)


def _copy_changed(
    landing: Landing, offer: Offer, items: list[Item], known: dict[str, Delivery], unfinished: list[StillWritingError]
) -> dict[str, Copy]:
    suspects, hashes = [], {}
    for item in items:
        delivery = known.get(item.path)
        if delivery and not (delivery.scrub and _deserves_another_try(landing, delivery)):
            if item.stamp and item.stamp == delivery.stamp:
                continue
            hashes[item.path] = delivery.sha256
        suspects.append(item)
    if not suspects:
        return {}
    screen = landing.screen
    is_python_bound = offer.has_small_local_files and not screen and landing.workspace.store.is_on_own_disk
    threads = 2 * CORES if screen or landing.workspace.store.is_on_own_disk else max(2 * CORES, _REQUESTS_AT_ONCE)
    size = _FILES_PER_PROCESS_TASK if is_python_bound else max(1, min(_FILES_PER_TASK, len(suspects) // (2 * threads)))
    groups = [suspects[start : start + size] for start in range(0, len(suspects), size)]
    if screen:
        done = thread_map(lambda group: screen.copy_all(group, hashes, unfinished), groups, threads)
    else:
        batches = [landing.batch(group, hashes) for group in groups]
        results = process_map(copy_batch, batches) if is_python_bound else thread_map(copy_batch, batches, threads)
        done = [copies for copies, _ in results]
        unfinished += [error for _, errors in results for error in errors]
    return {path: copy for copies in done for path, copy in copies.items() if copy}
