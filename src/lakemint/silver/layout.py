"""What an entity's definition implies for its tables. Needs no engine."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from lakemint.ledger.journal import fingerprint
from lakemint.names import identifier
from lakemint.spec.column_types import parse_type
from lakemint.spec.definitions import Definitions
from lakemint.spec.entity import Entity
from lakemint.spec.references import FieldPath

FIRST_LOAD_DATE = "_first_load_date"
UNREADABLE = "unreadable_record"
HISTORY_COLUMNS = ["__START_AT", "__END_AT", "is_current"]
# Where a record stands in bronze.
RECORD = {
    "_load_date": "date",
    "_source_file": "string",
    "_revision": "int",
    "_position": "bigint",
    "_batch_id": "string",
}
RECORD_KEY = ["_batch_id", "_position"]
ACCEPTED = "_failed_rules IS NULL"  # of a row of the typed log


def column_for(path: FieldPath) -> str:
    return path[0] if len(path) == 1 else "_at__" + "__".join(path)


def quoted(names: Iterable[str]) -> list[str]:
    return [identifier(name) for name in names]


@dataclass(frozen=True)
class Layout:
    definitions: Definitions
    name: str

    @property
    def entity(self) -> Entity:
        return self.definitions.entities[self.name]

    @cached_property
    def parent(self) -> "Layout | None":
        return Layout(self.definitions, self.entity.parent) if self.entity.parent else None

    @cached_property
    def types(self) -> dict[str, str]:
        """The user's columns. A child has its parent's keys too."""
        own = self.entity.types
        inherited = {key: self.parent.types[key] for key in self.parent.entity.keys} if self.parent else {}
        return {key: kind for key, kind in inherited.items() if key.lower() not in map(str.lower, own)} | own

    @property
    def sequence(self) -> list[str]:
        """What orders a key's versions. Snapshots are ordered by their dates, whatever the rows say."""
        return list(self.entity.sequence_by) if self.entity.sequence_by and not self.entity.snapshot else ["_load_date"]

    @property
    def tracked(self) -> list[str]:
        entity = self.entity
        return list(entity.track) or [name for name in self.types if name not in (*entity.keys, *entity.sequence_by)]

    @property
    def lineage(self) -> list[str]:
        """Names the record behind a silver row. A revision shows only where a path may have several active ones."""
        if self.parent:
            return self.parent.lineage
        return [
            "_load_date",
            "_source_file",
            *(["_revision"] if self.entity.on_change == "append" else []),
            "_position",
        ]

    @property
    def day_column(self) -> str | None:
        """A key's earliest load date: no order of arrival changes it. A snapshot touches every key, so it has none."""
        return None if (self.parent or self).entity.snapshot else FIRST_LOAD_DATE

    @cached_property
    def silver_types(self) -> dict[str, str]:
        types = dict(self.types)
        if self.entity.scd == 2:
            parts = {name: (types | RECORD)[name] for name in self.sequence}
            nested = ",".join(f"{identifier(name)}:{kind}" for name, kind in parts.items())
            moment = f"struct<{nested}>" if len(parts) > 1 else parts[self.sequence[0]]
            types |= dict(zip(HISTORY_COLUMNS, [moment, moment, "boolean"], strict=True))
        types |= {name: RECORD[name] for name in self.lineage}
        if self.parent:
            types["_element"] = "bigint"
        return types | ({FIRST_LOAD_DATE: "date"} if self.day_column else {})

    @property
    def decimal_mark(self) -> str | None:
        return self.definitions.sources[self.definitions.root(self.name)].decimal

    @cached_property
    def fingerprint(self) -> str:
        """Of everything that decides the rows. Editing a limit or a description rebuilds nothing."""
        entity = self.entity
        columns = [(n, repr(c.type), c.from_, c.sql, c.formats, c.pii, c.optional) for n, c in entity.columns.items()]
        rules = [(name, rule.sql, rule.action == "warn") for name, rule in entity.expect.items()]
        versions = (entity.keys, entity.sequence_by, entity.scd, entity.track, entity.delete_when, entity.snapshot)
        origin = (self.parent.fingerprint, entity.source.model_dump()) if self.parent else self.lineage
        return fingerprint(columns, rules, versions, origin, self.decimal_mark, self.definitions.pipeline.timezone)


def hashed_keys(layout: Layout) -> list[str]:
    """The keys, in forms that give equal keys the same hash on every engine."""
    forms = []
    for key in layout.entity.keys:
        kind = parse_type(layout.types[key])
        if kind.kind in ("float", "double"):
            forms.append(f"abs(CAST({identifier(key)} AS double))")  # -0.0 is the same key as 0.0, with other bits
        elif kind.kind == "decimal" and (kind.size or 0) > 18:
            forms.append(f"CAST({identifier(key)} AS string)")  # Sail and Spark hash wide decimals differently
        else:
            forms.append(identifier(key))
    return forms
