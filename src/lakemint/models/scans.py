"""Lets the models that are built together hash a large input in one scan. Needs no engine."""

from collections.abc import Callable, Sequence
from threading import Lock
from typing import Any, TypeVar

from lakemint.spec.columns_used import columns_read
from lakemint.spec.model import Model

Result = TypeVar("Result")
Columns = tuple[str, ...]


class Scans:
    def __init__(self, readers: Sequence[Model]) -> None:
        self._readers = [model for model in readers if not model.is_python]
        self._made: dict[object, tuple[Lock, dict[Columns, Any]]] = {}

    def shared(
        self,
        question: object,
        table: str,
        types: dict[str, str],
        columns: Columns,
        scan: Callable[[list[Columns]], list[Result]],
    ) -> Result:
        """The first to ask a question scans for every reader's columns. Each still gets hashes of its own alone."""
        lock, results = self._made.setdefault((table, question), (Lock(), {}))
        with lock:
            if columns not in results:
                others = (tuple(columns_read(it.code, types)) for it in self._readers if table in it.inputs)
                wanted = list(dict.fromkeys([columns, *others]))
                results.update(zip(wanted, scan(wanted), strict=True))
            result: Result = results[columns]
            return result
