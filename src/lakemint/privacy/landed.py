"""Landed files, as an erasure reads and replaces them."""

import hashlib
from collections.abc import Iterator, Sequence

import pyarrow as pa

from lakemint.formats import ReadOptions, SourceFile, read
from lakemint.landing.archive import archived_path
from lakemint.landing.copy import safe_name
from lakemint.landing.manifest import Delivery, Scrub, reading_fingerprint
from lakemint.privacy.scrub import Scrubbed, Sent, with_captured
from lakemint.spec.definitions import Definitions
from lakemint.spec.references import declared_fields
from lakemint.storage.store import Store

REPLAYS = ReadOptions("json")


def read_options(definitions: Definitions, entity: str) -> ReadOptions:
    fields = frozenset(declared_fields(definitions.entities[entity]))
    return ReadOptions(**definitions.sources[entity].reading, expected_fields=fields)


def sent_as(entity: str, options: ReadOptions, day: str, delivery: Delivery) -> Sent:
    name, options = (delivery.file, REPLAYS) if delivery.amends else (delivery.path, options)
    notes, is_parsed = (delivery.scrub.notes, delivery.scrub.is_parsed) if delivery.scrub else ({}, False)
    return Sent(entity, day, delivery.path, name, options, delivery.fields, notes, is_parsed)


def records_of(files: Sequence[tuple[Sent, SourceFile]]) -> Iterator[pa.Table]:
    """As bronze would have them. `_file` is the place in `files`."""
    for options in dict.fromkeys(sent.options for sent, _ in files):
        places = [place for place, (sent, _) in enumerate(files) if sent.options == options]
        names = dict.fromkeys(name for place in places for name in files[place][0].captured)
        captured = {name: pa.array([files[p][0].captured.get(name) for p in places], pa.string()) for name in names}
        for table in read([files[place][1] for place in places], options):
            own = table["_file"]
            table = table.set_column(table.schema.get_field_index("_file"), "_file", pa.array(places).take(own))
            yield with_captured(table, {name: values.take(own) for name, values in captured.items()})


def store_scrubbed(
    store: Store,
    definitions: Definitions,
    folder: str,
    sent: Sent,
    scrubbed: Scrubbed,
    source_hash: str,
    external: str | None,
    is_archived: bool = False,
) -> tuple[str, Scrub]:
    """The new file, under a name of its own: the old one stands until the manifest has changed."""
    digest = hashlib.sha256(scrubbed.data).hexdigest()
    name = safe_name(sent.name.rpartition("/")[2]) + (".parquet" if scrubbed.is_parsed else "")
    file = f"{folder}/_erased/{hashlib.sha256((source_hash + digest).encode()).hexdigest()[:16]}/{name}"
    store.create(archived_path(file) if is_archived else file, scrubbed.data)
    return file, Scrub(
        sha256=digest,
        size=len(scrubbed.data),
        notes=scrubbed.notes,
        is_parsed=scrubbed.is_parsed,
        problem=scrubbed.problem,
        reading=reading_fingerprint(definitions, sent.entity) if scrubbed.problem else None,
        external=external,
    )
