"""What both benchmarks' command lines have in common."""

import argparse
import os
import sys
from collections.abc import Collection
from contextlib import AbstractContextManager
from pathlib import Path

from filelock import FileLock, Timeout

WORK = Path.home() / ".cache/lakemint-bench"


def absolute(path: str) -> Path:
    return Path(path).absolute()


def parser(description: str | None, parts: Collection[str]) -> argparse.ArgumentParser:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # no contender should compile its modules each night
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--work", type=absolute, default=WORK, help=f"keeps data and results; default: {WORK}")
    options.add_argument("--only", nargs="*", choices=list(parts), metavar="PART", help=f"of: {', '.join(parts)}")
    options.add_argument("--skip", nargs="+", choices=list(parts), default=[], metavar="PART", help="what to leave out")
    options.add_argument("--quick", action="store_true", help="small sizes, for daily use")
    options.add_argument("--resume", action="store_true", help="keep the last run's other rows, and its peers' times")
    return options


def alone(work: Path) -> AbstractContextManager[object]:
    """Two runs in one work folder would remove each other's lakes."""
    work.mkdir(parents=True, exist_ok=True)
    try:
        return FileLock(work / "lock").acquire(blocking=False)
    except Timeout:
        sys.exit(f"Another benchmark is at work in {work}.")


def chosen(options: argparse.Namespace, parts: Collection[str]) -> list[str]:
    return [part for part in parts if (options.only is None or part in options.only) and part not in options.skip]
