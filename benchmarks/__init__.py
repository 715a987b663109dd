"""Benchmarks: `python -m benchmarks.targets` and `python -m benchmarks.wide`. See docs/speed.md."""

import sys
from datetime import date, timedelta
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
SCRIPTS = HERE / "scripts"
BIN = Path(sys.executable).parent
FIRST_DAY = date(2026, 10, 1)

sys.path.append(str(ROOT / "tests"))  # for the servers that the tests start


class BenchmarkError(Exception):
    """A command failed, or a result is wrong."""


def day(night: int) -> str:
    return str(FIRST_DAY + timedelta(night - 1))
