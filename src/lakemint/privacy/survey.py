"""Searches the lake for erased people, and changes nothing.

Bronze answers for the files that it holds, since its columns can be read alone. A few narrow passes follow the keys
from entity to entity, and then one pass reads everything.
"""

import hashlib
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from lakemint.bronze.intake import Intake
from lakemint.bronze.stage import stale_days
from lakemint.engines import thread_map
from lakemint.formats import SourceFile
from lakemint.landing.archive import read_landed
from lakemint.landing.manifest import Delivery, read_deliveries
from lakemint.names import bronze_name
from lakemint.privacy.blanking import Blanker, Blanking, fields_in
from lakemint.privacy.columns import family, in_record
from lakemint.privacy.landed import read_options, records_of, sent_as
from lakemint.privacy.people import People
from lakemint.privacy.scrub import is_mentioned
from lakemint.spec.references import read_paths
from lakemint.workspace import Workspace

Reader = Callable[[Collection[str] | None], Iterator[pa.Table]]  # takes the fields that are wanted
_GROUP_BYTES = 32 << 20


@dataclass
class Survey:
    """Of one entity's deliveries."""

    seen: set[str] = field(default_factory=set)  # ids
    holders: set[str] = field(default_factory=set)  # the ids of those to scrub
    records: int = 0  # that change
    unreadable: int = 0  # files that could be searched only as bytes
    reached: Counter[tuple[str, str | None]] = field(default_factory=Counter)  # by entity, and whose key led there
    variety: dict[tuple[str, str | None, str, str], set[str]] = field(default_factory=lambda: defaultdict(set))
    blanked: set[str] = field(default_factory=set)  # fields
    kept: set[str] = field(default_factory=set)  # the other fields of the person's records
    left: set[str] = field(default_factory=set)
    kept_hashes: set[str] = field(default_factory=set)
    named_after: set[str] = field(default_factory=set)  # fields whose very name has the value


def landed_bytes(workspace: Workspace, delivery: Delivery) -> bytes | None:
    """None if they are gone, or another's have taken their place."""
    data = read_landed(workspace.store, delivery.file)
    return data if data is not None and hashlib.sha256(data).hexdigest() == delivery.stored_sha256 else None


def survey(workspace: Workspace, people: People, only_new: bool = False, value: str = "") -> dict[str, Survey]:
    """`only_new` leaves out what bronze holds already. With `value`, it also notes where that will stay."""
    entities = {root: _Entity(workspace, people, root, only_new) for root in workspace.definitions.sources}
    searched: dict[str, int] = {}
    examined = None
    while examined != people.discoveries:
        while behind := [it for it in entities.values() if it.wanted and searched.get(it.root) != people.discoveries]:
            for entity in behind:
                thread_map(entity.follow_keys, entity.readers)
                # An entity's own keys seldom lead to more. If they do, the full pass notices, and is made again.
                searched[entity.root] = people.discoveries
        examined = people.discoveries
        for entity in entities.values():
            entity.result = Survey(entity.result.seen)
            thread_map(partial(entity.examine, value), entity.readers)
    for entity in entities.values():
        thread_map(entity.examine_bytes, entity.deliveries)
    return {root: entity.result for root, entity in entities.items()}


def _still_having(value: str, records: pa.Table, blanking: Blanking) -> set[str]:
    """`919876543210` may be her number or another's. Only a person can tell, so the report names the field."""

    def may_have(column: pa.ChunkedArray) -> bool:  # far faster than a search row by row
        return any(value.encode() in bytes(chunk.cast(pa.string()).buffers()[2] or b"") for chunk in column.chunks)

    return {
        name
        for name in fields_in(records)
        if may_have(records[name])
        for row in pc.indices_nonzero(pc.match_substring(records[name], value)).to_pylist()
        if (edits := blanking.edits.get(row, {})) is not None and all(path[:1] != (name,) for path in edits)
    }


class _Entity:
    def __init__(self, workspace: Workspace, people: People, root: str, only_new: bool) -> None:
        self.workspace, self.people, self.root = workspace, people, root
        self.result, self._lock, self._blanker = Survey(), threading.Lock(), Blanker(people, root)
        self.deliveries: list[tuple[str, Delivery]] = []
        self._options = read_options(workspace.definitions, root)
        self._in_bronze: set[str] = set()
        self._unreadable: set[str] = set()
        stale = stale_days(workspace, root)
        folder = workspace.folder(workspace.definitions.bronze_table(root))
        snapshot = None if stale is None else workspace.lake.snapshot(folder)
        for day, manifest in workspace.state.manifests(root).items():
            if only_new and stale is not None and day not in stale:
                continue
            built = snapshot and workspace.state.bronze[root].days.get(day)
            intakes = workspace.journal.load(built.detail, list[Intake]) if built and not built.is_expired else []
            self._in_bronze |= {intake.id for intake in intakes if not intake.problem}
            own = read_deliveries(workspace.store, manifest)
            self.result.seen |= {delivery.id for delivery in own}
            self.deliveries += [(day, d) for d in own if not (only_new and d.id in self._in_bronze)]
        tables = [f"{folder}/{file.path}" for file in snapshot.files] if snapshot and not only_new else []
        self.readers: list[Reader] = [partial(self._read_bronze, path) for path in tables]
        self.readers += [partial(self._read_landed, group) for group in self._groups()]
        self.wanted = self._telling_fields()

    def follow_keys(self, reader: Reader) -> None:
        for records in reader(self.wanted):
            self.people.find(self.root, records)

    def examine(self, value: str, reader: Reader) -> None:
        word = bronze_name(value)
        for records in reader(None):
            blanking = self._blanker.plan(records)
            blanking.left |= _still_having(value, records, blanking) if value else set()
            with self._lock:
                self.result.named_after |= {name for name in fields_in(records) if word and f"_{word}_" in f"_{name}_"}
                self._note(records, blanking)

    def examine_bytes(self, place: tuple[str, Delivery]) -> None:
        """A file's name, and what it holds besides records."""
        day, delivery = place
        is_unreadable = delivery.id in self._unreadable or bool(delivery.scrub and delivery.scrub.problem)
        is_holder = self.people.text.is_in("\n".join([delivery.path, delivery.file]).encode(errors="surrogatepass"))
        has_more = is_unreadable or not sent_as(self.root, self._options, day, delivery).has_only_records()
        if self.people.text and has_more and not is_holder and delivery.id not in self.result.holders:
            is_holder = is_mentioned(self.people, landed_bytes(self.workspace, delivery) or b"")
        with self._lock:
            self.result.unreadable += is_unreadable
            self.result.holders.update([delivery.id] if is_holder else [])

    def _note(self, records: pa.Table, blanking: Blanking) -> None:
        result, found = self.result, blanking.found
        result.holders.update(records["_batch_id"][row].as_py() for row in blanking.edits)
        result.records += len(blanking.edits)
        result.left |= blanking.left
        result.kept_hashes |= found.kept_hashes
        result.reached.update((match.entity, match.origin) for match in found.matches if match.row in blanking.edits)
        for (match, column), text in found.values.items():
            if match.origin != self.root:
                result.variety[match.entity, match.origin, column, match.mark].add(text)
        for row, edits in blanking.edits.items():
            own = edits or {}
            result.blanked |= {".".join("*" if part.isdigit() else part for part in path) for path in own}
            if row in found.blanks:
                result.kept |= {n for n in fields_in(records) if records[n][row].is_valid and (n,) not in own}

    def _telling_fields(self) -> set[str]:
        fields = set()
        for layout in family(self.workspace.definitions, self.root):
            for scope in self.people.scopes:
                names = {*scope.personal[layout.name], *(n for link in scope.links[layout.name] for n in link.columns)}
                names |= {scope.named[layout.name]} if layout.name in scope.named else set()
                names |= {*layout.entity.keys} if names and layout.name in scope.origins else set()
                fields |= {path[0] for name in names for path in in_record(layout, read_paths(layout.entity, name))}
                fields |= {in_record(layout, [("element",)])[0][0]} if names and layout.parent else set()
        return fields

    def _groups(self) -> Iterator[list[tuple[str, Delivery]]]:
        group, size = [], 0
        for day, delivery in self.deliveries:
            if delivery.id not in self._in_bronze and not (delivery.scrub and delivery.scrub.problem):
                group.append((day, delivery))
                if (size := size + delivery.stored_size) >= _GROUP_BYTES:
                    yield group
                    group, size = [], 0
        yield from [group] if group else []

    def _read_bronze(self, path: str, wanted: Collection[str] | None) -> Iterator[pa.Table]:
        with self.workspace.store.open(path) as stream:
            file = pq.ParquetFile(stream)
            names = [name for name in file.schema_arrow.names if wanted is None or name in (*wanted, "_has_errors")]
            for batch in file.iter_batches(columns=names, use_threads=False):
                yield pa.table(batch)

    def _read_landed(self, group: list[tuple[str, Delivery]], _: object) -> Iterator[pa.Table]:
        files = []
        for day, delivery in group:
            sent = sent_as(self.root, self._options, day, delivery)
            data = landed_bytes(self.workspace, delivery)
            files.append((sent, SourceFile.of(sent.name, data or b"", sent.is_parsed and bool(data))))
        ids = pa.array([delivery.id for _, delivery in group])
        for records in records_of(files):
            yield records.append_column("_batch_id", ids.take(records["_file"]))
        self._unreadable |= {d.id for (_, d), (_, source) in zip(group, files, strict=True) if source.problem}
