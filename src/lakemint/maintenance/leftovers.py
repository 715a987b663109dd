"""What killed runs left, and the working tables of definitions that are gone."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from lakemint.ledger.entries import Dropped
from lakemint.maintenance.inventory import defined_tables
from lakemint.maintenance.upkeep import Upkeep
from lakemint.storage.store import Stat

# Landings and finished jobs take no turn, so only its age shows that nobody waits for such a file.
_ABANDONED_AFTER = timedelta(days=2)
_WORK_TABLE = re.compile(r"(ended/)?((typed|keys|silver|gold)/\w+|check/\w+/(?:actual|expected|results))(?=/|$)")


def clear_staging(upkeep: Upkeep) -> None:
    lake = upkeep.workspace.lake
    staging, staged = f"_staging/{lake.pipeline}", lake.leftovers()
    if staged and not upkeep.is_dry:
        lake.discard_leftovers()
    upkeep.report.add("clear", staging, [stat.size for stat in staged.values()], "leftovers deleted")
    delete_abandoned(upkeep, staging, upkeep.store.stats(f"{staging}/landing") | upkeep.store.stats(f"{staging}/jobs"))


def delete_abandoned(upkeep: Upkeep, subject: str, files: Mapping[str, Stat]) -> None:
    old = {path: stat.size for path, stat in files.items() if stat.written < datetime.now(UTC) - _ABANDONED_AFTER}
    if not upkeep.is_dry:
        upkeep.store.delete_all(old)
    upkeep.report.add("clear", subject, old.values(), "leftovers deleted")


def drop_retired(upkeep: Upkeep) -> None:
    """Tables in bronze/, silver/ and gold/ stay: somebody may still read them."""
    workspace, root = upkeep.workspace, upkeep.workspace.work_folder("")
    defined = defined_tables(workspace)
    files: dict[str, dict[str, int]] = {}
    for path, stat in upkeep.store.stats(root.rstrip("/")).items():
        if (match := _WORK_TABLE.match(path.removeprefix(root))) and root + match[0] not in defined:
            files.setdefault(root + match[0], {})[path] = stat.size
    for folder in sorted(files):
        if _is_in_use(upkeep, folder):
            continue
        if not upkeep.is_dry:
            # Its claim keeps any other builder from making the table anew meanwhile.
            workspace.lake.commit(_dropping(folder, folder.removeprefix(root)))
            # Newest first, so that what a kill leaves is still a table, which a new one can overwrite.
            for path in sorted((path for path in files[folder] if "/_delta_log/" in path), reverse=True):
                upkeep.store.delete_all([path])
            upkeep.store.delete_folder(folder)
        upkeep.report.add("drop", folder, files[folder].values(), "no definition needs it")


def _is_in_use(upkeep: Upkeep, folder: str) -> bool:
    """One that changed lately may belong to newer definitions than these."""
    table = upkeep.workspace.state.tables.get(folder)
    entry = table and upkeep.workspace.journal.entry(table.revision)
    return bool(entry and datetime.fromisoformat(entry.at) > upkeep.versions_kept_since(folder))


def _dropping(folder: str, inner: str) -> Dropped:
    kind, name, *part = inner.removeprefix("ended/").split("/")
    return Dropped(
        folders=[folder],
        entities=[name] if kind == "typed" else [name.removesuffix("_quarantine")] if kind == "silver" else [],
        models=[] if kind in ("typed", "keys") or part == ["results"] else [".".join([kind, name, *part])],
        checks=[name] if part == ["results"] else [],
        is_twin=inner.startswith("ended/"),
    )
