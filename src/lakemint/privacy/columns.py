"""Which fields of a record are personal, and what in the definitions depends on them. Needs no engine."""

import weakref
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import date

from lakemint.privacy.notes import IS_DELETE
from lakemint.silver.layout import Layout
from lakemint.spec.definitions import Definitions
from lakemint.spec.path_pattern import glob_for
from lakemint.spec.references import FieldPath, delete_fields, field_path, free_columns, read_paths, value_paths
from lakemint.spec.source import ChildSource, FileSource
from lakemint.spec.sql import parse

ANY_ELEMENT = "*"
# Two sources that differ only in these give the same fields.
_HOW_IT_IS_READ = {"name", "lookback", "on_change", "decimal", "ready", "settle", "corrections", "format", "watermark"}


@dataclass
class _Family:
    names: list[str] = field(default_factory=list)
    personal: dict[FieldPath, str] | None = None


# Found once for all entities, since each asks. Definitions cannot be hashed, so they are known by identity.
_families: dict[int, dict[str, _Family]] = {}


def _family(definitions: Definitions, entity: str) -> _Family:
    if id(definitions) not in _families:
        origins: list[object] = []
        families: list[_Family] = []
        found = {}
        for name in definitions.entities:
            origin = definitions.sources[definitions.root(name)].model_dump(exclude=_HOW_IT_IS_READ)
            if origin not in origins:
                origins.append(origin)
                families.append(_Family())
            found[name] = families[origins.index(origin)]
            found[name].names.append(name)
        _families[id(definitions)] = found
        weakref.finalize(definitions, _families.pop, id(definitions), None)
    return _families[id(definitions)][entity]


def family(definitions: Definitions, entity: str) -> list[Layout]:
    """The entities that read the same records as this one: through a parent, or from the very same source."""
    return [Layout(definitions, name) for name in _family(definitions, entity).names]


def captured_fields(definitions: Definitions, entity: str) -> set[str]:
    """Those that come from a file's name."""
    source = definitions.sources[definitions.root(entity)]
    return set(glob_for(source.path, date(2000, 1, 1)).names.groupindex) if isinstance(source, FileSource) else set()


def in_record(layout: Layout, paths: Iterable[FieldPath]) -> list[FieldPath]:
    """An entity's paths, as seen from the top of the landed record."""
    source = layout.entity.source
    if not isinstance(source, ChildSource):
        return list(paths)
    element = (*field_path(source.explode), ANY_ELEMENT)
    return [path[1:] if path[0] == "parent" and len(path) > 1 else (*element, *path) for path in paths]


def column_paths(layout: Layout, column: str) -> list[FieldPath]:
    return in_record(layout, value_paths(layout.entity, column))


def personal_columns(definitions: Definitions, entity: str) -> dict[FieldPath, str]:
    """Each personal field of an entity's records, with a column that says so, as `orders.phone`."""
    own = _family(definitions, entity)
    if own.personal is None:
        own.personal = {
            path: f"{layout.name}.{name}"
            for layout in family(definitions, entity)
            for name, column in layout.entity.columns.items()
            if column.pii
            for path in column_paths(layout, name)
        }
    return dict(own.personal)


def personal_paths(definitions: Definitions, entity: str) -> list[FieldPath]:
    return list(personal_columns(definitions, entity))


def overlap(one: FieldPath, other: FieldPath) -> bool:
    """Whether they are the same field, or one lies inside the other."""
    pairs = zip(one, other, strict=False)
    return all(a == b or (ANY_ELEMENT in (a, b) and (a + b).strip(ANY_ELEMENT).isdigit()) for a, b in pairs)


def columns_behind(layout: Layout, paths: Collection[FieldPath]) -> set[str]:
    """The columns, and the fields of `delete_when`, that can change when these fields do."""
    entity = layout.entity
    reads = {name: in_record(layout, read_paths(entity, name)) for name in entity.columns}
    reads |= {name: [(name,)] for name in delete_fields(entity)}
    return {name for name, own in reads.items() if any(overlap(one, other) for one in own for other in paths)}


def rules_reading(layout: Layout, columns: Collection[str]) -> set[str]:
    entity, names = layout.entity, {name.lower() for name in columns}
    conditions = {name: rule.sql for name, rule in entity.expect.items()}
    conditions |= dict.fromkeys([IS_DELETE, "type:delete_when"], entity.delete_when) if entity.delete_when else {}
    rules = {rule for rule, sql in conditions.items() if any(c.name.lower() in names for c in free_columns(parse(sql)))}
    return rules | {f"type:{name}" for name in columns if name in entity.columns}
