"""Loads a pipeline folder, and finds every mistake that needs no data and no engine."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from sqlglot import exp

from lakemint.engines import parity
from lakemint.errors import UsageError, suggest
from lakemint.names import bronze_name
from lakemint.privacy.leaks import check_leaks, entity_leaks
from lakemint.silver.guards import guard
from lakemint.silver.layout import RECORD, Layout
from lakemint.spec.check import side_mistakes
from lakemint.spec.columns_used import unknown_columns
from lakemint.spec.definitions import SIDES, Definitions, choose_environment, side_table
from lakemint.spec.entity import Entity
from lakemint.spec.load import Draft, read_folder
from lakemint.spec.model import Model, column_mistakes, reference_problems
from lakemint.spec.pipeline import Pipeline
from lakemint.spec.references import field_path, free_columns
from lakemint.spec.sql import SqlError, parse

if TYPE_CHECKING:
    from lakemint.workspace import Workspace

Schemas = dict[str, dict[str, str]]
_Mistakes = Iterator[tuple[tuple[str, ...], str]]


def load(folder: Path, env: str | None = None, engine: str | None = None) -> Definitions:
    """Raises DefinitionError with all the mistakes together."""
    draft = read_folder(folder, env)
    pipeline = draft.pipeline or Pipeline(name="unnamed")
    # Only the embedded engine refuses SQL, and then the time zone can matter.
    is_embedded = (engine or choose_environment(pipeline, env if draft.pipeline else None).engine) == "embedded"
    zone = pipeline.timezone if is_embedded else None
    definitions = Definitions(folder, pipeline, draft.entities, draft.models, draft.checks)
    sound: dict[str, Entity] = {}
    for name, entity in draft.entities.items():
        if _has_layout(draft, name):
            mistakes = list(_entity_mistakes(Layout(definitions, name), zone))
            for location, message in mistakes:
                draft.entity_files[name].report(location, message)
            if not mistakes and (not entity.parent or entity.parent in sound):
                sound[name] = entity
    _check_privacy(draft, replace(definitions, entities=sound))
    schemas = _entity_schemas(definitions, [name for name in draft.entities if _has_layout(draft, name)])
    for model in draft.models.values():
        _check_model(draft, model, schemas, zone)
    draft.problems += reference_problems(draft.models, draft.tables, schemas)
    for name, check in draft.checks.items():
        sides = [schemas.get(side_table(name, side)) for side in SIDES]
        if sides[0] and sides[1]:
            for message in side_mistakes(check, *([column.lower() for column in side or ()] for side in sides)):
                draft.check_files[name].report((message.split("`")[1],), message)
    return draft.finish()


def open_workspace(
    folder: Path, env: str | None = None, lake: str | None = None, engine: str | None = None
) -> "Workspace":
    from lakemint.workspace import Workspace

    return Workspace(load(folder, env, engine), env, lake, engine)


def runs_embedded(definitions: Definitions) -> bool:
    """Whether the embedded engine takes the SQL in every entity."""
    zone = definitions.pipeline.timezone
    return not any(any(_entity_mistakes(Layout(definitions, name), zone)) for name in definitions.entities)


def schemas_of(definitions: Definitions) -> Schemas:
    """The columns of every table for which they follow from the definitions."""
    schemas = _entity_schemas(definitions, list(definitions.entities))
    for model in definitions.models.values():
        _infer(model, schemas)
    return schemas


def _check_privacy(draft: Draft, definitions: Definitions) -> None:
    for name in definitions.entities:
        for location, message in entity_leaks(Layout(definitions, name)):
            draft.entity_files[name].report(location, message)
    for side in (model for model in draft.models.values() if model.layer == "check"):
        draft.problems += [
            side.problem(message, side.line_of(word)) for word, message in check_leaks(definitions, side)
        ]


def _has_layout(draft: Draft, name: str) -> bool:
    entity = draft.entities.get(name)
    if entity and entity.parent:
        return (
            entity.parent in draft.entities
            and not draft.entities[entity.parent].parent
            and _has_layout(draft, entity.parent)
        )
    return bool(entity and {*entity.keys, *entity.sequence_by} <= entity.columns.keys())


def _entity_schemas(definitions: Definitions, names: list[str]) -> Schemas:
    layouts = (Layout(definitions, name) for name in names)
    return {f"silver.{it.name}": it.silver_types for it in layouts if not (it.parent and it.entity.scd == 2)}


def _entity_mistakes(layout: Layout, zone: str | None) -> _Mistakes:
    entity = layout.entity
    typed = layout.types | entity.declared_types | RECORD
    for name, column in entity.columns.items():
        for text in column.from_:
            if not field_path(text):
                yield ("columns", name, "from"), f"`{text}` has no letter or digit, so it names no field"
        if column.sql:
            yield from _expression_mistakes(("columns", name, "sql"), column.sql, RECORD, zone, reads_bronze=True)
    for name, rule in entity.expect.items():
        yield from _expression_mistakes(("expect", name), rule.sql, typed, zone, is_condition=True)
    if entity.delete_when:
        yield from _expression_mistakes(("delete_when",), entity.delete_when, typed, zone, True, True)
    yield from _child_mistakes(entity, layout.types) if entity.parent else ()


def _child_mistakes(entity: Entity, columns: Mapping[str, str]) -> _Mistakes:
    for setting in ("keys", "cluster_by"):
        for name in getattr(entity, setting):
            if name not in columns:
                yield (setting,), f"{setting}: unknown column `{name}`. {suggest(name, columns)}"


def _expression_mistakes(
    at: tuple[str, ...],
    sql: str,
    known: Mapping[str, str],
    zone: str | None,
    reads_bronze: bool = False,
    is_condition: bool = False,
) -> _Mistakes:
    try:
        tree = parse(sql)
    except SqlError as error:
        yield at, str(error)
        return
    if tree.find(exp.Query, exp.AggFunc, exp.Window, exp.Explode, exp.Command, exp.Alias):
        yield at, "this must be a plain expression on one row. Lookups, aggregates and windows go in a model."
        return
    columns = {name.lower(): kind for name, kind in known.items()}
    mistakes = [_not_deterministic(name) for name in parity.nondeterministic_calls(tree)]
    for column in free_columns(tree):
        name = column.name.lower()
        if column.table:
            mistakes.append(f"`{column.sql()}` is not a column. Declare a nested field as a column, with `from`.")
        elif name not in columns and not reads_bronze:
            mistakes.append(f"unknown column `{column.name}`. {suggest(name, known)}")
        elif name not in columns and name != bronze_name(name):
            mistakes.append(f"bronze has no column `{column.name}`: that field is named `{bronze_name(name)}` there")
        columns.setdefault(name, "string")
    if not mistakes:
        guarded = guard(sql, {name for name, kind in columns.items() if kind == "string"})
        if is_condition and (kind := parity.expression_type(guarded.sql, columns)) not in ("boolean", "unknown"):
            mistakes.append(f"this must be a condition, but it gives a {kind}")
        try:
            for text in filter(None, [guarded.sql, guarded.raised]) if zone else ():
                parity.rewrite_expression(text, columns, zone or "")
        except UsageError as error:
            mistakes.append(str(error))
    yield from ((at, message) for message in mistakes)


def _not_deterministic(function: str) -> str:
    return f"`{function}` differs from run to run, so a rebuild would not give the same rows. Derive it from the data."


def _check_model(draft: Draft, model: Model, schemas: Schemas, zone: str | None) -> None:
    if model.is_python:
        return
    tree = parse(model.code)
    mistakes = [(name, _not_deterministic(name)) for name in parity.nondeterministic_calls(tree)]
    if all(table in schemas for table in model.inputs):
        inputs = {table: schemas[table] for table in model.inputs}
        mistakes += unknown_columns(tree, inputs)
        try:
            if zone and not mistakes:
                parity.rewrite_query(model.code, inputs, zone)
        except UsageError as error:
            named = re.search(r"`(\w+)", str(error))
            mistakes.append((named[1] if named else "SELECT", str(error)))
    if not mistakes and (columns := _infer(model, schemas)):
        outputs = [output.output_name for output in getattr(tree, "selects", []) if not output.is_star]
        repeated = [name for name in dict.fromkeys(outputs) if name and outputs.count(name) > 1]
        mistakes += [("SELECT", message) for message in column_mistakes(model, [*columns, *repeated])]
    draft.problems += [model.problem(message, model.line_of(word)) for word, message in mistakes]


def _infer(model: Model, schemas: Schemas) -> dict[str, str] | None:
    if model.is_python or not all(table in schemas for table in model.inputs):
        return None
    columns = parity.output_columns(model.code, {table: schemas[table] for table in model.inputs})
    return None if "*" in columns else schemas.setdefault(model.table, columns)
