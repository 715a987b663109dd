"""Writes the notes of records that are about to be blanked, by typing them once more while they are whole."""

from collections.abc import Collection
from datetime import date
from typing import Any

import pyarrow as pa

from lakemint.formats.edits import Path
from lakemint.privacy.columns import columns_behind, personal_paths, rules_reading
from lakemint.privacy.notes import ERASED, IS_DELETE, value_of, write_note
from lakemint.privacy.people import People
from lakemint.privacy.uses import shapes_rows
from lakemint.silver.columns import inherited_column
from lakemint.silver.fields import with_fields
from lakemint.silver.layout import Layout
from lakemint.silver.typing import typed_rows
from lakemint.spec.references import aliases

Decided = dict[tuple[str, int, str], str]


def stand_in(people: People, hashed: str) -> str:
    """Takes the place of an erased value's hash where rows hang on it: the same everywhere, and new."""
    return people.key.derive("stand-in", hashed.encode()).hex()


def notes_for(
    people: People, root: str, records: pa.Table, changed: Collection[Path], day: str, file: str
) -> dict[int, str]:
    """By `_position`. `records` have the notes of earlier erasures in `_erased`."""
    definitions = people.definitions
    decided: dict[int, Decided] = {position: {} for position in records["_position"].to_pylist()}
    place = {"_load_date": date.fromisoformat(day), "_source_file": file, "_revision": 1, "_batch_id": ""}
    for name, value in place.items():
        records = records.append_column(name, pa.repeat(value, len(records)))
    for layout in (Layout(definitions, name) for name in definitions.entities if definitions.root(name) == root):
        columns = columns_behind(layout, [*personal_paths(definitions, root), *changed])
        rules = rules_reading(layout, columns) - {f"type:{name}" for name in columns if _always_fits(layout, name)}
        kept = [name for name in sorted(columns & layout.entity.types.keys()) if _is_kept(layout, name)]
        for row in _typed(people, layout, records) if decided and (rules or kept) else ():
            broken = {*(row["_failed_rules"] or "").split(","), *(row["_warned_rules"] or "").split(",")}
            broken |= {IS_DELETE} if row["_is_delete"] else set()
            own = {rule: str(int(rule in broken)) for rule in sorted(rules)}
            own |= {value_of(name): _kept_text(people, row[name]) for name in kept if row[name] is not None}
            decided[row["_position"]] |= {(layout.name, row.get("_element", 0), n): text for n, text in own.items()}
    return {position: write_note(own) for position, own in decided.items()}


def _always_fits(layout: Layout, name: str) -> bool:
    column = layout.entity.columns.get(name)
    is_text = column and column.type.kind == "string" and column.type.size is None and not column.sql
    return bool(is_text) and all(len(path) == 1 for path in aliases(layout.entity, name))


def _is_kept(layout: Layout, name: str) -> bool:
    column = layout.entity.columns[name]
    return column.type.kind == "boolean" or (
        column.pii == "hash" and shapes_rows(layout.definitions, layout.name, name)
    )


def _kept_text(people: People, value: str | bool) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return stand_in(people, value) if value in people.replaced_hashes else value


def _typed(people: People, layout: Layout, records: pa.Table) -> list[dict[str, Any]]:
    engine = people.engine()
    keys = layout.parent.entity.keys if layout.parent else ()
    carried = {inherited_column(i): layout.parent.types[key] for i, key in enumerate(keys) if layout.parent}
    frame = engine.spark.createDataFrame(records)
    frame = frame.selectExpr("*", *(f"CAST(NULL AS {kind}) AS {name}" for name, kind in carried.items()))
    fields = with_fields(layout, frame, records.column_names, list(carried))
    typed = typed_rows(engine, layout, fields, ERASED in records.column_names, records.num_rows, people.key)
    plain = [name for name in typed.columns if layout.types.get(name, "string") in ("string", "boolean")]
    return list(typed.toArrow().select(plain).to_pylist())
