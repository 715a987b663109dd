"""A pipeline's definitions with its lake and engine: what every stage works on."""

import os
import shlex
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

from msgspec.structs import replace

from lakemint.engines import open_engine, thread_map
from lakemint.ledger.journal import Journal
from lakemint.ledger.lake import Lake
from lakemint.ledger.state import State
from lakemint.spec.definitions import Definitions, choose_environment, environment_name
from lakemint.storage.location import open_store

if TYPE_CHECKING:
    from lakemint.engines.base import Engine

Task = TypeVar("Task")
Result = TypeVar("Result")


class Workspace:
    is_twin = False

    def __init__(
        self, definitions: Definitions, env: str | None = None, lake: str | None = None, engine: str | None = None
    ) -> None:
        self.environment = environment = choose_environment(definitions.pipeline, env)
        self.environment_name = environment_name(definitions.pipeline, env)
        self.definitions = definitions
        self.store = open_store(lake or environment.lake, None if lake else definitions.folder, environment.connection)
        self.lake = Lake(self.store, definitions.pipeline.name)
        self.engine_name = engine or environment.engine
        self._choices = {"--env": env or os.environ.get("LAKEMINT_ENV"), "--lake": lake and self.store.root}
        self._engine: Engine | None = None
        self._starting = threading.Lock()

    @property
    def journal(self) -> Journal:
        return self.lake.journal

    @property
    def state(self) -> State:
        return self.lake.state

    @property
    def engine(self) -> "Engine":
        """Starts on first use: a run with nothing to compute never pays for it."""
        with self._starting:
            if self._engine is None:
                self._engine = open_engine(self.engine_name, self.definitions.pipeline.timezone, self.store)
            return self._engine

    def map(self, function: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
        """Run plain Python over tasks, on the cluster if there is one and there is enough to share out."""
        if self.engine_name == "embedded" or len(tasks) < 2:
            return thread_map(function, tasks)
        return self.engine.map(function, tasks)

    def arguments(self, folder: Path | None = None) -> str:
        """What a command that a message suggests needs in order to reach this lake from any shell."""
        options = (word for option, value in self._choices.items() if value for word in (option, value))
        return shlex.join([str(folder or self.definitions.folder), *options])

    def folder(self, table: str) -> str:
        """Where readers find a table."""
        return self.definitions.table_folder(table)

    def built_folder(self, table: str) -> str:
        """Where a table is built. Gold is built outside `gold/`, and copied there once it has passed the gate."""
        return self.work_folder(table) if table.startswith(("gold.", "check.")) else self.folder(table)

    def work_folder(self, name: str) -> str:
        return f"_work/{self.lake.pipeline}/{name.replace('.', '/')}"

    def views(self) -> "list[Workspace]":
        """Each set of tables to build: the twins, if there are any, and this one."""
        return [EndedDays(self), self] if self.definitions.twinned else [self]

    def reading(self, model: str) -> "Workspace":
        """The view in which a model finds its inputs."""
        return EndedDays(self) if model in self.definitions.of_ended_days and not self.is_twin else self

    def builds(self, table: str) -> bool:
        return True

    def shows(self, entity: str, day: str) -> bool:
        """Whether the deliveries of a load date count."""
        return True

    def label(self, name: str) -> str:
        """Names an entity or a model in messages."""
        return name

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._engine:
            self._engine.close()
            self._engine = None


class EndedDays(Workspace):
    """The workspace as if the day in progress had not been landed, so the same code builds the twins."""

    is_twin = True

    def __init__(self, whole: Workspace) -> None:
        vars(self).update(vars(whole))
        self._whole = whole
        self._last_view: tuple[object, State] | None = None

    @property
    def engine(self) -> "Engine":
        return self._whole.engine

    @property
    def state(self) -> State:
        edition = self.journal.edition
        if (last := self._last_view) is None or last[0] is not edition:
            last = self._last_view = edition, self._view(self.lake.state)
        return last[1]

    def _view(self, state: State) -> State:
        shared = {table: model for table, model in list(state.models.items()) if not self.builds(table)}
        twins = {table: model for table, model in list(state.twin_models.items()) if self.builds(table)}
        return replace(state, silver=state.twin_silver, models=shared | twins)

    def folder(self, table: str) -> str:
        return self.work_folder(table) if self.builds(table) else super().folder(table)

    def work_folder(self, name: str) -> str:
        return super().work_folder(
            f"ended.{name}" if self.builds(name) or name.startswith(("typed.", "keys.")) else name
        )

    def builds(self, table: str) -> bool:
        return table in self.definitions.twinned

    def shows(self, entity: str, day: str) -> bool:
        state, root = self.lake.state, self.definitions.root(entity)
        if state.has_ended(day):
            return True
        if self.definitions.sources[root].dated:
            return False
        # The ended dates have nothing else if today's read has replaced theirs, or was the source's first.
        is_replaced = self.definitions.entities[root].on_change == "replace"
        is_needed = is_replaced or not any(map(state.has_ended, state.manifests(root)))
        return is_needed and state.last_ended_date() is not None

    def label(self, name: str) -> str:
        return f"{name} (ended days)"
