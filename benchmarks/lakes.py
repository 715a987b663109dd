"""What the benchmarks need to know of any contender's lake."""

from collections.abc import Iterator
from pathlib import Path

from deltalake import DeltaTable

from benchmarks.folders import files_in


def replaced_files(lake: Path) -> set[Path]:
    """Of its Delta tables: the Parquet files that the latest version does not name."""
    replaced = set()
    for table in (log.parent for log in lake.rglob("_delta_log")):
        live = {Path(uri).name for uri in DeltaTable(table).file_uris()}
        replaced.update(file for file in table.glob("*.parquet") if file.name not in live)
    return replaced


def files_in_use(lake: Path) -> Iterator[Path]:
    """All that a night might read: no landed copy, and nothing replaced or emptied."""
    replaced, landing = replaced_files(lake), f"{lake}/landing/"
    for file in files_in(lake):
        is_copy = str(file).startswith(landing) and not file.name.startswith("_")
        if not is_copy and file not in replaced and file.stat().st_blocks:
            yield file
