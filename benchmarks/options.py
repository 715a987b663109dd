"""What both benchmarks' command lines have in common."""

import argparse
import os
from collections.abc import Collection
from pathlib import Path

WORK = Path.home() / ".cache/lakemint-bench"


def absolute(path: str) -> Path:
    return Path(path).absolute()


def parser(description: str | None, parts: Collection[str]) -> argparse.ArgumentParser:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # no contender should compile its modules each night
    options = argparse.ArgumentParser(description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    options.add_argument("--work", type=absolute, default=WORK, help="keeps data and results between runs")
    options.add_argument("--only", nargs="+", choices=parts, default=list(parts), metavar="PART", help="what to run")
    options.add_argument("--skip", nargs="+", choices=parts, default=[], metavar="PART", help="what to leave out")
    options.add_argument("--quick", action="store_true", help="small sizes, for daily use")
    options.add_argument("--resume", action="store_true", help="fill the tables' other rows from the last run")
    return options


def chosen(options: argparse.Namespace) -> list[str]:
    return [part for part in options.only if part not in options.skip]
