"""Replaces the landed files that hold erased people. Bronze, silver and gold then follow, as after a correction."""

import hashlib
import re
from contextlib import suppress
from dataclasses import replace as replace_field
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from msgspec.structs import replace

from lakemint.bronze.intake import Intake
from lakemint.engines import CORES, thread_map
from lakemint.formats import ReadOptions, parsed_files
from lakemint.landing.archive import archived_path, locate
from lakemint.landing.folder import Landing
from lakemint.landing.manifest import Delivery, read_deliveries
from lakemint.ledger.journal import OvertakenError
from lakemint.privacy.landed import read_options, sent_as, store_scrubbed
from lakemint.privacy.people import People
from lakemint.privacy.scrub import Scrubbed, Sent, scrub
from lakemint.privacy.survey import Survey, landed_bytes
from lakemint.workspace import Workspace

_OWN_PART = re.compile(r"/load_date=[^/]+/(_manifest_[^/]*|_replays/.*|_erased/.*)")
_HALF_WRITTEN = re.compile(r"#\d+\Z")  # a killed write on a local disk; no landed name has `#`


def sweep(workspace: Workspace, people: People, surveys: dict[str, Survey], only_new: bool = False) -> None:
    for entity, found in surveys.items():
        days = list(workspace.state.manifests(entity))
        if only_new:
            built = workspace.state.bronze[entity].days if entity in workspace.state.bronze else {}
            days = [d for d in days if d not in built or built[d].manifest != workspace.state.manifests(entity)[d]]
        for day in days:
            while not _scrub_date(Landing(workspace, entity, day), people, found):
                continue
        listed = days if only_new else list(workspace.state.listings.get(entity, {}))
        thread_map(partial(_remove_unlisted, people), [Landing(workspace, entity, day) for day in listed], 4 * CORES)


def external_file(landing: Landing, delivery: Delivery) -> str | None:
    """The file behind a delivery, if lakemint does not own it."""
    if delivery.scrub or delivery.amends:
        return delivery.scrub.external if delivery.scrub else None
    is_external = landing.source.type == "external" or not delivery.file.startswith(f"{landing.folder}/")
    return delivery.file if is_external else None


def _scrub_date(landing: Landing, people: People, found: Survey) -> bool:
    """False if the date was landed again meanwhile. What has landed since the survey is searched now."""
    suspects = [d for d in landing.deliveries if d.id in found.holders or d.id not in found.seen]
    scrubbed = {d.id: d for d in thread_map(partial(_scrubbed, landing, people), suspects)}
    if (deliveries := [scrubbed.get(d.id, d) for d in landing.deliveries]) == landing.deliveries:
        return True
    with suppress(OvertakenError):
        landing.amend(deliveries)
        return True
    return False


def _scrubbed(landing: Landing, people: People, delivery: Delivery) -> Delivery:
    workspace, mask = landing.workspace, partial(people.text.mask_text, keeps_apart=True)
    sent = sent_as(landing.entity, read_options(workspace.definitions, landing.entity), landing.day, delivery)
    data = landed_bytes(workspace, delivery)
    if data is None and (data := _from_bronze(landing, delivery)) is not None:
        sent = replace_field(sent, is_parsed=True)
    problem = delivery.scrub.problem if delivery.scrub else None
    result = None if data is None else scrub(people, sent, data, problem)
    renamed = replace(delivery, path=mask(delivery.path), fields={n: mask(t) for n, t in delivery.fields.items()})
    if not result and renamed == delivery and mask(delivery.file) == delivery.file:
        return delivery
    if data is None:
        result = Scrubbed(b"", problem="its bytes are gone")
    external = external_file(landing, delivery)
    file, kept = store_scrubbed(
        workspace.store,
        workspace.definitions,
        landing.folder,
        replace_field(sent, name=mask(sent.name)),
        result or Scrubbed(data or b"", sent.notes, is_parsed=sent.is_parsed, problem=problem),
        delivery.sha256,
        external and mask(external),
        is_archived=locate(workspace.store, delivery.file) != delivery.file,
    )
    former = [*delivery.scrub.former, delivery.scrub.sha256] if delivery.scrub else []
    return replace(renamed, file=file, scrub=replace(kept, former=former))


def _from_bronze(landing: Landing, delivery: Delivery) -> bytes | None:
    """The records of a delivery whose file has passed its retention, or was overwritten by its owner."""
    workspace = landing.workspace
    bronze = workspace.state.bronze.get(landing.entity)
    snapshot = workspace.lake.snapshot(workspace.folder(workspace.definitions.bronze_table(landing.entity)))
    intakes = (
        workspace.journal.load(bronze.days[landing.day].detail, list[Intake])
        if bronze and landing.day in bronze.days
        else []
    )
    if not snapshot or not (intake := next((i for i in intakes if i.id == delivery.id and not i.problem), None)):
        return None
    schema = pa.schema(dict.fromkeys(intake.fields.split(), pa.string()) | parsed_files.OWN_COLUMNS)
    parts = [schema.empty_table()]
    for file in snapshot.in_slices([landing.day]):
        with workspace.store.open(f"{snapshot.folder}/{file.path}") as stream:
            for batch in pq.ParquetFile(stream).iter_batches():
                own = pa.table(batch.filter(pc.equal(batch["_batch_id"], delivery.id)))
                parts.append(own.select([name for name in schema.names if name in own.column_names]))
    return parsed_files.write(pa.concat_tables(parts, promote_options="permissive").sort_by("_position"))


def _remove_unlisted(people: People, landing: Landing) -> None:
    """The files that were replaced, and what killed landings left, if they hold the person.

    Others stay: a landing that is under way has not listed its files yet.
    """
    workspace, store = landing.workspace, landing.workspace.store
    stored = [path for folder in (landing.folder, archived_path(landing.folder)) for path in store.stats(folder)]
    workspace.journal.refresh()
    manifest = workspace.state.manifests(landing.entity).get(landing.day)
    listed = {delivery.file for delivery in read_deliveries(store, manifest)} | {manifest or ""}
    listed |= set(map(archived_path, listed))
    foreign = {external_file(landing, delivery) for delivery in landing.deliveries}
    options = read_options(workspace.definitions, landing.entity)
    replaced = {digest for d in landing.deliveries if d.scrub for digest in (d.sha256, *d.scrub.former)}
    for path in stored:
        is_own = _OWN_PART.search(path) or (landing.source.type != "external" and path not in foreign)
        if is_own and _HALF_WRITTEN.search(path):
            store.delete_all([path])
        if path in listed or not is_own or _HALF_WRITTEN.search(path) or (data := store.read(path)) is None:
            continue
        is_by_name = "/_replays/" in path or ("/_erased/" in path and path.endswith((".parquet", ".jsonl")))
        sent = Sent(landing.entity, landing.day, path, path, ReadOptions() if is_by_name else options)
        if "/_manifest_" in path:
            holds = people.text.is_in(data) or people.hashes.is_in(data)
        else:
            holds = hashlib.sha256(data).hexdigest() in replaced or people.text.is_in(path.encode())
            holds = holds or bool(scrub(people, sent, data))
        if holds:
            store.delete(path)
