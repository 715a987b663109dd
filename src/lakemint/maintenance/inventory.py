"""The tables that the definitions call for."""

from collections.abc import Collection
from typing import NamedTuple

from lakemint.checks.results import results_folder
from lakemint.spec.definitions import SIDES, side_table
from lakemint.workspace import Workspace


class Table(NamedTuple):
    folder: str
    order: tuple[str, ...] = ()
    sought: tuple[str, ...] = ()  # the columns of the order whose bounds may stand in the Delta log
    is_gold: bool = False


def folders_of(workspace: Workspace, tables: Collection[str]) -> set[str]:
    """Where these tables stand, with their typed logs, key indexes, candidates, twins and results."""
    definitions, folders = workspace.definitions, set()
    for view in workspace.views():
        built = [table for table in tables if view.builds(table)]
        folders |= {folder for table in built for folder in (workspace.folder(table), view.built_folder(table))}
        entities = [name for name in definitions.entities if f"silver.{name}" in built]
        folders |= {view.work_folder(f"{kind}.{name}") for name in entities for kind in ("typed", "keys")}
    checks = (name for name in definitions.checks if any(side_table(name, side) in tables for side in SIDES))
    return folders | {results_folder(workspace, name) for name in checks}


def defined_tables(workspace: Workspace) -> dict[str, Table]:
    """By folder."""
    definitions = workspace.definitions
    gold = folders_of(workspace, definitions.gold)
    tables = [Table(folder, is_gold=folder in gold) for folder in folders_of(workspace, definitions.inputs)]
    for name, entity in definitions.entities.items():
        impersonal = {column.lower() for column, spec in entity.columns.items() if not spec.pii}
        sought = tuple(column for column in entity.cluster_by if column.lower() in impersonal)
        tables.append(Table(workspace.folder(f"silver.{name}"), entity.cluster_by, sought))
    return {table.folder: table for table in tables}
