"""Times of whole processes."""

import shlex
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks import BIN, SCRIPTS, BenchmarkError

Command = Sequence[object]


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float
    gigabytes: float  # the peak resident size of the largest process

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.cpu_seconds:.1f} s of CPU, {self.gigabytes:.2f} GB"


def lakemint(*words: object) -> Command:
    return [BIN / "lakemint", *words]


def spelled(command: Command) -> str:
    return shlex.join(map(str, command))


def timed(command: Command) -> Timing:
    with tempfile.TemporaryDirectory() as folder:
        figures, log = Path(folder, "figures"), Path(folder, "log")
        watched = [sys.executable, "-IS", SCRIPTS / "stopwatch.py", figures, *command]
        with log.open("wb") as output:
            done = subprocess.run(list(map(str, watched)), stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        if done.returncode:
            ending = log.read_text(errors="replace")[-3000:]
            raise BenchmarkError(f"{spelled(command)} ended with status {done.returncode}:\n{ending}")
        return Timing(*map(float, figures.read_text().split()))


def typical(timings: Sequence[Timing]) -> Timing:
    """The median times, and the highest peak."""
    return Timing(
        statistics.median(it.seconds for it in timings),
        statistics.median(it.cpu_seconds for it in timings),
        max(it.gigabytes for it in timings),
    )


def total(timings: Sequence[Timing]) -> Timing:
    """Of processes that ran one after another."""
    return Timing(
        sum(it.seconds for it in timings), sum(it.cpu_seconds for it in timings), max(it.gigabytes for it in timings)
    )
