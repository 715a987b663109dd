"""What a model reads and how it may be refreshed. Needs no engine."""

from collections.abc import Mapping
from functools import lru_cache

import sqlglot
from msgspec import Struct

from lakemint.engines.parity import output_columns
from lakemint.ledger.journal import fingerprint
from lakemint.models.periods import Periods, UnprovedError, find_periods
from lakemint.spec.columns_used import Tables, columns_read
from lakemint.spec.model import Model
from lakemint.spec.sql import DIALECT
from lakemint.workspace import Workspace


class Reading(Struct, frozen=True):
    """What matters about one input."""

    columns: dict[str, str]
    period_sql: str | None  # None for a dimension
    order: tuple[str, ...] = ()  # of the columns, which `*` follows and a dict's equality ignores


class Plan(Struct):
    readings: dict[str, Reading]
    periods: Periods | None
    obstacle: str | None  # why it has no periods

    @property
    def drivers(self) -> dict[str, str]:
        return self.periods.drivers if self.periods else {}

    def is_dimension(self, table: str) -> bool:
        return self.periods is not None and table not in self.periods.drivers


def plan_model(model: Model, tables: Tables, weights: Mapping[str, int]) -> Plan:
    periods, obstacle = None, "it is Python code"
    if not model.is_python:
        try:
            periods, obstacle = find_periods(model.code, tables, output_columns(model.code, tables), weights), ""
        except UnprovedError as reason:
            obstacle = str(reason)
    readings = {}
    for table, columns in tables.items():
        names = columns if model.is_python else columns_read(model.code, columns)
        readings[table] = Reading(
            {name: columns[name] for name in names}, periods.drivers.get(table) if periods else None, tuple(names)
        )
    return Plan(readings, periods, obstacle or None)


def model_fingerprint(workspace: Workspace, model: Model) -> str:
    """Comments and layout are left out of a query's, so editing them rebuilds nothing."""
    return _fingerprint(model, workspace.definitions.pipeline.timezone)


@lru_cache(maxsize=2048)
def _fingerprint(model: Model, timezone: str) -> str:
    code = (
        model.code if model.is_python else [(t.token_type.name, t.text) for t in sqlglot.tokenize(model.code, DIALECT)]
    )
    return fingerprint(code, model.grain, timezone)


def input_revisions(workspace: Workspace, model: Model) -> dict[str, int]:
    view = workspace.reading(model.table)
    return {table: workspace.lake.state.table(view.built_folder(table)).revision for table in model.inputs}


def input_weights(workspace: Workspace, model: Model) -> dict[str, int]:
    return {table: workspace.state.table(workspace.built_folder(table)).rows for table in model.inputs}


def cutoff(workspace: Workspace, model: Model) -> str | None:
    """The day in progress, for a model that must leave it out by itself. A dated source's twin has done so already."""
    definitions = workspace.definitions
    if model.table not in definitions.of_ended_days:
        return None
    sources = (definitions.sources[definitions.root(name)] for name in definitions.entities_behind(model.table))
    sees_it = any(table.startswith("bronze.") for table in model.inputs) or not all(it.dated for it in sources)
    return workspace.lake.state.in_progress if sees_it else None


def is_current(workspace: Workspace, model: Model) -> bool:
    state = workspace.state.models.get(model.table)
    return (
        state is not None
        and state.fingerprint == model_fingerprint(workspace, model)
        and state.inputs == input_revisions(workspace, model)
        and state.cutoff == cutoff(workspace, model)
    )
