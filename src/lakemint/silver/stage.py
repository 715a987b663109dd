"""The silver stage: every entity that is behind bronze or its definition."""

from collections.abc import Collection
from functools import partial

from lakemint.bronze.stage import stale_days as stale_bronze_days
from lakemint.engines import CORES, thread_map
from lakemint.failures import Failure, attempt
from lakemint.silver.layout import Layout
from lakemint.silver.work import is_current
from lakemint.storage.bundles import is_large
from lakemint.workspace import Workspace


def build_silver(workspace: Workspace, anew: Collection[str] = ()) -> list[Failure]:
    return [failure for view in workspace.views() for failure in _build(view, anew)]


def _build(workspace: Workspace, anew: Collection[str]) -> list[Failure]:
    definitions = workspace.definitions

    def build_family(root: str) -> list[Failure]:
        failures: list[Failure] = []
        for name in definitions.entities:
            is_due = definitions.root(name) == root and workspace.builds(f"silver.{name}")
            if is_due and not any(failure.subject == workspace.label(root) for failure in failures):
                step = partial(_update, workspace, Layout(definitions, name), name in anew or root in anew)
                failures += filter(None, [attempt(workspace, "silver", workspace.label(name), step)])
        return failures

    roots = [name for name in definitions.sources if stale_bronze_days(workspace, name) is not None]
    # A small entity mostly waits for storage or the engine, and a large one keeps every core busy by itself.
    sizes = (workspace.state.table(workspace.folder(definitions.bronze_table(root))).rows for root in roots)
    threads = CORES if any(map(is_large, sizes)) else 2 * CORES
    return [failure for failures in thread_map(build_family, roots, threads) for failure in failures]


def _update(workspace: Workspace, layout: Layout, anew: bool) -> None:
    if anew or not is_current(workspace, layout):
        from lakemint.silver.build import build_entity

        build_entity(workspace, layout, anew)
