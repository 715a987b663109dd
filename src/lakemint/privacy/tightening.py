"""When a column gets `pii`, its tables are built anew. Their old versions, which have the clear values, must go too."""

import msgspec

from lakemint.privacy.tables import built_folders, stragglers
from lakemint.workspace import Workspace


def forget_clear_versions(workspace: Workspace) -> None:
    """After the release. It waits for a run in which all of those tables are up to date, published gold included."""
    definitions, state = workspace.definitions, workspace.state
    protected = {
        (entity, name, column.pii)
        for entity, spec in definitions.entities.items()
        for name, column in spec.columns.items()
        if column.pii
    }
    if not protected:
        return
    path = f"{workspace.journal.folder}/protected.json"
    known = msgspec.json.decode(workspace.store.read(path) or b"[]", type=set[tuple[str, str, str]])
    if protected == known:
        return
    changed = {f"silver.{entity}" for entity, _, _ in protected - known}
    tables = [table for table, behind in definitions.upstream.items() if behind & changed]
    is_behind = (
        state.published[table].candidate != state.table(workspace.built_folder(table)).revision
        for table in tables
        if table in state.published
    )
    if stragglers(workspace, tables) or any(is_behind):
        return
    from lakemint.privacy.purge import forget_versions

    for folder in built_folders(workspace, tables):
        forget_versions(workspace, folder)
    workspace.store.write(path, msgspec.json.encode(sorted(protected)))
