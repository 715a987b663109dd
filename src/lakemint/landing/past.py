"""What a source has delivered so far, under each of its paths."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass

import msgspec
from msgspec import Struct

from lakemint.landing.folder import Landing
from lakemint.landing.manifest import Delivery, landing_folder, read_deliveries
from lakemint.ledger.journal import fingerprint

_MOST_MANIFESTS = 7  # that are read one by one before the summary takes them in


@dataclass(frozen=True)
class Past:
    latest: dict[str, Delivery]  # by path
    standing: dict[str, Delivery]  # the ones that the source's present files are compared with


class _Summary(Struct):
    """Each path's latest delivery in the first manifests of an undated source. Without it, landing is only slower."""

    count: int
    seal: str  # of those manifests' names, which their content decides, and of the deliveries
    deliveries: msgspec.Raw


def past_of(landing: Landing, is_full_set: bool) -> Past:
    # A stream never uses a path twice.
    days = [day for day in landing.manifests if day == landing.day or not landing.source.is_stream]
    # The last one is always read, since it is the one that stands in a full set.
    settled = [day for day in days[:-1] if day < landing.day]
    latest, own = _summarized(landing, settled), {}
    for day in days[len(settled) :]:
        latest |= (own := _by_path(landing, day))
    standing = own if is_full_set else latest
    return Past(latest, {path: d for path, d in standing.items() if d.retracted != "removed"})


def _by_path(landing: Landing, day: str) -> dict[str, Delivery]:
    store = landing.workspace.store
    deliveries = landing.deliveries if day == landing.day else read_deliveries(store, landing.manifests[day])
    return {delivery.path: delivery for delivery in deliveries if not delivery.amends}


def _summarized(landing: Landing, days: list[str]) -> dict[str, Delivery]:
    if not days:
        return {}
    store, manifests = landing.workspace.store, [landing.manifests[day] for day in days]
    folder = landing_folder(landing.source.name, landing.entity, days[0])
    # Named like a manifest: no source's file is, and an erasure deletes it if it names the person.
    path = f"{folder}/_manifest_summary_{fingerprint(folder)[:16]}.json"
    count, latest = 0, {}
    if len(days) > _MOST_MANIFESTS and (data := store.read(path)):
        with suppress(msgspec.DecodeError):
            summary = msgspec.json.decode(data, type=_Summary)
            if summary.seal == _seal(manifests[: summary.count], summary.deliveries):
                known = msgspec.json.decode(summary.deliveries, type=list[Delivery])
                count, latest = summary.count, {delivery.path: delivery for delivery in known}
    for day in days[count:]:
        latest |= _by_path(landing, day)
    if len(days) - count > _MOST_MANIFESTS:
        deliveries = msgspec.Raw(msgspec.json.encode(list(latest.values())))
        store.write(path, msgspec.json.encode(_Summary(len(days), _seal(manifests, deliveries), deliveries)))
    return latest


def _seal(manifests: list[str], deliveries: msgspec.Raw) -> str:
    return fingerprint(manifests, hashlib.sha256(deliveries).hexdigest())
