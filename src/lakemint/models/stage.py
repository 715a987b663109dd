"""Builds every model that is behind its inputs or its code, inputs first."""

from collections.abc import Collection
from functools import partial

from lakemint.engines import CORES, thread_map
from lakemint.failures import Failure, attempt
from lakemint.models.plan import input_weights, is_current
from lakemint.models.scans import Scans
from lakemint.spec.model import Model
from lakemint.workspace import Workspace

_FEW_ROWS = 1_000_000


def build_models(
    workspace: Workspace, layers: Collection[str], anew: Collection[str] = (), skip: Collection[str] = ()
) -> list[Failure]:
    return [failure for view in workspace.views() for failure in _build(view, layers, anew, skip)]


def _build(
    workspace: Workspace, layers: Collection[str], anew: Collection[str], skip: Collection[str]
) -> list[Failure]:
    waiting = {
        table: model
        for table, model in workspace.definitions.models.items()
        if model.layer in layers and workspace.builds(table) and workspace.label(table) not in skip
    }
    failures: list[Failure] = []

    def build(scans: Scans, model: Model) -> Failure | None:
        step = partial(_update, workspace.reading(model.table), model, scans, model.table in anew)
        return attempt(workspace, "model", workspace.label(model.table), step)

    while ready := [model for model in waiting.values() if waiting.keys().isdisjoint(model.inputs)]:
        due = [model for model in ready if _has_inputs(workspace, model)]
        # A small model mostly waits for storage, and a large one keeps every core busy by itself.
        is_small = all(sum(input_weights(workspace, model).values()) <= _FEW_ROWS for model in due)
        known = workspace.state.models
        scans = Scans([model for model in due if model.table not in known or known[model.table].periods])
        failures += filter(None, thread_map(partial(build, scans), due, 2 * CORES if is_small else CORES))
        waiting = {table: model for table, model in waiting.items() if model not in ready}
    return failures


def _has_inputs(workspace: Workspace, model: Model) -> bool:
    workspace, models = workspace.reading(model.table), workspace.definitions.models
    is_built = all(workspace.built_folder(table) in workspace.state.tables for table in model.inputs)
    return is_built and all(is_current(workspace, models[table]) for table in model.inputs if table in models)


def _update(workspace: Workspace, model: Model, scans: Scans, anew: bool) -> None:
    anew = anew or not workspace.lake.is_intact(workspace.built_folder(model.table))
    if anew or not is_current(workspace, model):
        from lakemint.models.build import build_model

        build_model(workspace, model, scans, anew)
