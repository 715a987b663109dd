"""A whole pipeline folder, and how its tables depend on each other."""

import os
from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from lakemint.errors import UsageError, suggest
from lakemint.spec.check import Check
from lakemint.spec.entity import Entity
from lakemint.spec.model import Model
from lakemint.spec.pipeline import Environment, Pipeline
from lakemint.spec.source import ChildSource, LandedSource

SIDES = ("actual", "expected")


def side_table(check: str, side: str) -> str:
    return f"check.{check}.{side}"


def quarantine_table(entity: str) -> str:
    return f"silver.{entity}_quarantine"


def held_tables(name: str, tables: Container[str]) -> list[str]:
    """The tables that a name under a check's `holds` stands for."""
    candidates = (name, f"silver.{name}", f"gold.{name}")
    return [table for table in candidates if table in tables and not table.startswith("bronze.")]


def environment_name(pipeline: Pipeline, asked: str | None) -> str | None:
    """None if none is asked for and the pipeline has none."""
    return asked or os.environ.get("LAKEMINT_ENV") or next(iter(pipeline.environments), None)


def choose_environment(pipeline: Pipeline, asked: str | None) -> Environment:
    if (name := environment_name(pipeline, asked)) is None:
        return Environment.model_construct()
    if name not in pipeline.environments:
        raise UsageError(f"{pipeline.name} has no environment `{name}`. {suggest(name, pipeline.environments)}")
    return pipeline.environments[name]


@dataclass(frozen=True)
class Definitions:
    folder: Path
    pipeline: Pipeline
    entities: dict[str, Entity]  # parents first
    models: dict[str, Model]  # by table, inputs first; includes both sides of each check
    checks: dict[str, Check]

    @cached_property
    def sources(self) -> dict[str, LandedSource]:
        """The source of each entity that lands its own files."""
        return {name: e.source for name, e in self.entities.items() if not isinstance(e.source, ChildSource)}

    @property
    def gold(self) -> list[str]:
        return [table for table, model in self.models.items() if model.layer == "gold"]

    def entity(self, name: str) -> Entity:
        if name not in self.entities:
            raise UsageError(f"{self.pipeline.name} has no entity `{name}`. {suggest(name, self.entities)}")
        return self.entities[name]

    def root(self, entity: str) -> str:
        """The entity whose deliveries hold this one's records."""
        return self.entities[entity].parent or entity

    def bronze_table(self, entity: str) -> str:
        root = self.root(entity)
        return f"bronze.{self.sources[root].name}_{root}"

    def table_folder(self, table: str) -> str:
        """Where readers find a table."""
        layer, _, name = table.partition(".")
        if name.endswith("_quarantine") and name.removesuffix("_quarantine") in self.entities:
            layer = "gold" if layer == "gold" else "bronze"  # raw records, which no grant on silver may cover
        return f"{layer}/{name}"

    @cached_property
    def inputs(self) -> dict[str, tuple[str, ...]]:
        """Every table, after the tables that it is made from."""
        inputs: dict[str, tuple[str, ...]] = {self.bronze_table(name): () for name in self.sources}
        for name, entity in self.entities.items():
            origin = f"silver.{entity.parent}" if entity.parent else self.bronze_table(name)
            inputs[f"silver.{name}"] = inputs[quarantine_table(name)] = (origin,)
        return inputs | {table: model.inputs for table, model in self.models.items()}

    @cached_property
    def upstream(self) -> dict[str, frozenset[str]]:
        """For each table: itself and every table behind it."""
        found: dict[str, frozenset[str]] = {}
        for table, inputs in self.inputs.items():
            found[table] = frozenset([table]).union(*(found[name] for name in inputs))
        return found

    def entities_behind(self, table: str) -> list[str]:
        behind = self.upstream[table]
        return [
            name
            for name, entity in self.entities.items()
            if {f"silver.{name}", quarantine_table(name)} & behind
            or (not entity.parent and self.bronze_table(name) in behind)
        ]

    def guarded_by(self, check: str) -> list[str]:
        """No gold made from these is published while the check holds."""
        if holds := self.checks[check].holds:
            return [table for held in holds for table in held_tables(held, self.inputs)]
        actual = side_table(check, "actual")
        entities = [f"silver.{entity}" for entity in self.entities_behind(actual)]
        return [*entities, *(table for table in self.models[actual].inputs if table in self.models)]

    @cached_property
    def of_ended_days(self) -> frozenset[str]:
        """The models that leave out the day in progress: both sides of each check, and the gold that one guards."""
        if not self.pipeline.is_intraday:
            return frozenset()
        guarded = {t for name, check in self.checks.items() if check.action == "block" for t in self.guarded_by(name)}
        sides = [side_table(name, side) for name in self.checks for side in SIDES]
        return frozenset([*sides, *(table for table in self.gold if self.upstream[table] & guarded)])

    @cached_property
    def twinned(self) -> frozenset[str]:
        """The tables behind those, which are built a second time without the day in progress."""
        behind = {table for model in self.of_ended_days for table in self.upstream[model]} - self.of_ended_days
        entities = {name for model in self.of_ended_days for name in self.entities_behind(model)}
        own = {table for name in entities for table in (f"silver.{name}", quarantine_table(name))}
        return frozenset(own | (behind & self.models.keys()))
