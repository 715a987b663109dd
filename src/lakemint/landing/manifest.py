"""The list of everything delivered for one entity under one load date. It is written after the files it names."""

import hashlib
from typing import TYPE_CHECKING, Literal

import msgspec
from msgspec import Struct, field

from lakemint.errors import LakemintError
from lakemint.ledger.journal import fingerprint
from lakemint.storage.store import Store

if TYPE_CHECKING:
    from lakemint.spec.definitions import Definitions


class Scrub(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """Says that a delivery's file is what erasures left of it."""

    sha256: str
    size: int
    notes: dict[int, str] = field(default_factory=dict)  # bronze's `_erased`, by position in the file
    is_parsed: bool = False  # the file holds bronze's text as Parquet, since its own format could not be kept
    problem: str | None = None  # it could not be read, so it lost every line that had the value
    reading: str | None = None  # fingerprint of the options that it could not be read with
    external: str | None = None  # the file that it is a copy of, which belongs to someone else
    former: list[str] = field(default_factory=list)  # hashes of what earlier erasures had left


class Delivery(Struct, frozen=True, gc=False, omit_defaults=True, kw_only=True):
    id: str  # bronze's `_batch_id`
    path: str  # below the folder that the source's pattern names
    revision: int
    sha256: str  # of what the source sent, also after an erasure
    size: int
    file: str  # the copy, from the lake's root
    stamp: str | None = None  # while the source shows the same stamp, its bytes need not be read again
    fields: dict[str, str] = field(default_factory=dict)  # captured from the path
    retracted: Literal["replaced", "removed", "withdrawn"] | None = None
    # A replay's rows take the place of the records at these positions of the delivery that it amends.
    amends: str | None = None
    positions: list[int] = field(default_factory=list)
    scrub: Scrub | None = None

    @property
    def stored_sha256(self) -> str:
        return (self.scrub or self).sha256

    @property
    def stored_size(self) -> int:
        return (self.scrub or self).size


class Manifest(Struct):
    entity: str
    load_date: str
    deliveries: list[Delivery]


def delivery_id(*identity: object) -> str:
    return fingerprint(*identity)[:16]


def reading_fingerprint(definitions: "Definitions", entity: str) -> str:
    """Of all that decides whether a file can be read."""
    from lakemint.spec.references import declared_fields  # not above, since workers that only parse need no SQL

    return fingerprint(definitions.sources[entity].reading, sorted(declared_fields(definitions.entities[entity])))


def landing_folder(source: str, entity: str, day: str) -> str:
    return f"landing/{source}/{entity}/load_date={day}"


def write_manifest(store: Store, folder: str, manifest: Manifest) -> str:
    data = msgspec.json.encode(manifest)
    path = f"{folder}/_manifest_{hashlib.sha256(data).hexdigest()[:16]}.json"
    store.create(path, data)
    return path


def read_deliveries(store: Store, path: str | None) -> list[Delivery]:
    if path is None:
        return []
    data = store.read(path)
    if data is None or hashlib.sha256(data).hexdigest()[:16] not in path:
        cause = "is missing" if data is None else "was changed"
        raise LakemintError(f"The manifest {store.uri(path)} {cause}. Restore it from a backup.")
    return msgspec.json.decode(data, type=Manifest).deliveries
