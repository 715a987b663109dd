"""The pipeline's tables, by whether an erasure can concern them."""

from collections.abc import Collection

from lakemint.ledger.records import Finding
from lakemint.maintenance.inventory import folders_of
from lakemint.spec.definitions import Definitions
from lakemint.workspace import Workspace


def tables_after(definitions: Definitions, roots: Collection[str]) -> list[str]:
    """Every table that the deliveries of these entities reach."""
    bronze = {definitions.bronze_table(root) for root in roots}
    return [table for table, behind in definitions.upstream.items() if behind & bronze]


def built_folders(workspace: Workspace, tables: Collection[str]) -> list[str]:
    return sorted(folders_of(workspace, tables) & workspace.state.tables.keys())


def undefined_folders(workspace: Workspace) -> list[str]:
    """What entities and models left behind when their definitions were removed."""
    definitions, state = workspace.definitions, workspace.state
    tables = state.tables.keys() - folders_of(workspace, list(definitions.upstream))
    manifests = (
        path for name in state.listings.keys() - definitions.sources for path in state.manifests(name).values()
    )
    landed = {path.partition("/load_date=")[0] for path in manifests}
    return sorted({*tables, *landed, *(f"archive/{folder.removeprefix('landing/')}" for folder in landed)})


def stragglers(workspace: Workspace, tables: Collection[str]) -> list[Finding]:
    """Why some of these tables have not followed the landed files yet."""
    pending = (it for it in workspace.state.findings if it.kind in ("loading", "failure") and not it.date)
    is_check = workspace.definitions.checks.__contains__
    return [it for it in pending if (it.status == "failed" if is_check(it.subject) else {*it.blocks} & {*tables})]
