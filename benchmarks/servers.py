"""The real servers that the tests start, on loopback."""

import inspect
import os
from collections.abc import Callable
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from benchmarks.folders import scratch


class Servers(ExitStack):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder, self._started = folder, {}

    def get(self, fixture: Callable[..., Any]) -> Any:
        """What a generator or a pytest fixture yields, started once. It may ask for `tmp_path_factory`."""
        if fixture not in self._started:
            start = inspect.unwrap(fixture)
            folder = self.enter_context(scratch(self._folder / start.__name__))
            factory = [SimpleNamespace(mktemp=lambda _: folder)] if inspect.signature(start).parameters else []
            self._started[fixture] = self.enter_context(contextmanager(start)(*factory))
        return self._started[fixture]

    def connect(self, name: str, connection: str) -> None:
        """Gives every command this connection, for as long as the servers run."""
        variable = f"AIRFLOW_CONN_{name.upper()}"
        os.environ[variable] = connection
        self.callback(os.environ.pop, variable, None)
