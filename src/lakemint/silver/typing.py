"""One typed row for each record, with the rules that it broke."""

from pyspark.sql import DataFrame

from lakemint.engines.base import Engine
from lakemint.names import identifier, literal
from lakemint.privacy.hashing import with_hashes
from lakemint.privacy.key import Key
from lakemint.privacy.notes import ERASED, IS_DELETE
from lakemint.silver.columns import Rules, typed_columns
from lakemint.silver.erased import Notes
from lakemint.silver.guards import guard
from lakemint.silver.layout import RECORD, UNREADABLE, Layout, column_for, hashed_keys, quoted
from lakemint.silver.schemas import VERDICT, place_types
from lakemint.spec.references import FieldPath, delete_fields, field_paths


def watched_paths(layout: Layout) -> list[FieldPath]:
    """Fields that lie inside another, so that bronze cannot tell their presence, and those that mark deletes."""
    flags = delete_fields(layout.entity)
    return [path for path in field_paths(layout.entity) if len(path) > 1 or layout.parent or path[0] in flags]


def typed_rows(
    engine: Engine, layout: Layout, fields: DataFrame, has_notes: bool, records: int, key: Key | None = None
) -> DataFrame:
    """The rows of the typed log. `_failed_rules` is NULL for the accepted ones. `key` is for `pii: hash`."""
    entity = layout.entity
    place = list(place_types(layout))
    notes = Notes(layout, [ERASED] if has_notes else [])
    seen = [(column_for(path), notes.presence(path)) for path in watched_paths(layout)]
    carried = {name: name for name in [*place, "_has_errors", *quoted(delete_fields(entity)), *notes.columns]}
    frame, unfit = typed_columns(engine, notes, fields, carried | {"_seen": _names_of(seen)}, records)

    types = layout.types | entity.declared_types | dict.fromkeys(delete_fields(entity), "string") | RECORD
    texts = {name.lower() for name, kind in types.items() if kind == "string"}

    def condition(sql: str) -> tuple[str, str]:
        """Whether a user's condition holds, and whether it could not be computed."""
        guarded = guard(sql, texts)
        raised = f"({engine.expression(guarded.raised, types)})" if guarded.raised else "false"
        return f"coalesce({engine.expression(guarded.sql, types)}, false)", raised

    is_delete, delete_raised = condition(entity.delete_when) if entity.delete_when else ("false", "false")
    identifying = (*entity.keys, *entity.sequence_by)
    # A delete needs only its key and sequence, so the other rules pass it by.
    failed: Rules = [
        (f"type:{name}", sql if name in identifying else f"NOT _is_delete AND {sql}") for name, sql in unfit
    ]
    failed += [("type:delete_when", delete_raised)] if entity.delete_when else []
    for rule, names in (("null_key", entity.keys), ("null_sequence", entity.sequence_by)):
        failed += [(rule, " OR ".join(f"{_stored(layout, name)} IS NULL" for name in names))] if names else []
    warned: Rules = []
    for name, expectation in entity.expect.items():
        holds, raised = condition(expectation.sql)
        (warned if expectation.action == "warn" else failed).append(
            (name, f"NOT _is_delete AND (NOT {holds} OR {raised})")
        )

    failed, warned = ([(name, notes.verdict(name, sql)) for name, sql in rules] for rules in (failed, warned))

    judged = frame.selectExpr("*", f"{notes.verdict(IS_DELETE, is_delete)} AS _is_delete").selectExpr(
        *(f"{_stored(layout, name)} AS {identifier(name)}" for name in layout.types),
        *place,
        "_is_delete",
        f"CASE WHEN _has_errors THEN '{UNREADABLE}' ELSE {_names_of(failed)} END AS _failed_rules",
        f"CASE WHEN NOT _has_errors THEN {_names_of(warned)} END AS _warned_rules",
        "_seen",
        *notes.columns,
    )
    if hashed := [name for name, column in entity.columns.items() if column.pii == "hash"]:
        assert key
        judged = with_hashes(judged, hashed, key)
        kept = (f"{notes.value(name, identifier(name))} AS {identifier(name)}" for name in layout.types)
        judged = judged.selectExpr(*kept, *place, *VERDICT)
    return judged.selectExpr(
        *quoted(layout.types), *place, f"{engine.hash_sql(hashed_keys(layout))} AS _key_hash", *VERDICT
    )


def _stored(layout: Layout, name: str) -> str:
    """What silver keeps of a column. For `pii: hash`, the text that is hashed."""
    column, clear = layout.entity.columns.get(name), identifier(name)
    if name in (*layout.entity.keys, *layout.sequence) and layout.types[name] in ("float", "double"):
        return f"({clear} + CAST(0 AS {layout.types[name]}))"  # makes -0.0 into 0.0, which Sail would sort apart
    forms = {"last4": f"right(trim({clear}), 4)", "hash": f"nullif(trim({clear}), '')"}
    return forms[column.pii] if column and column.pii in forms else clear


def _names_of(rules: Rules) -> str:
    """The names of the rules whose condition holds, joined by commas, or NULL."""
    if not rules:
        return "CAST(NULL AS string)"
    names = ", ".join(f"CASE WHEN {sql} THEN {literal(name)} END" for name, sql in rules)
    return f"CASE WHEN {' OR '.join(f'({sql})' for _, sql in rules)} THEN concat_ws(',', {names}) END"
