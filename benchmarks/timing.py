"""Times of whole processes."""

import os
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from benchmarks import BIN, SCRIPTS, BenchmarkError
from benchmarks.folders import borrowed, files_in, warm
from benchmarks.lakes import files_in_use

Command = Sequence[object]
PATIENCE = 600  # seconds, after which a command counts as hanging
NO_HURRY = 86_400  # for what is made once and kept


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float = 0  # 0 where it is not known
    gigabytes: float = 0  # the peak resident size of the largest process

    def __str__(self) -> str:
        usage = f", {self.cpu_seconds:.1f} s of CPU, {self.gigabytes:.2f} GB" if self.cpu_seconds else ""
        return f"{self.seconds:.2f} s{usage}"


def lakemint(*words: object) -> Command:
    return [BIN / "lakemint", *words]


def spelled(command: Command) -> str:
    return shlex.join(map(str, command))


def timed(command: Command, patience: int = PATIENCE) -> Timing:
    with tempfile.TemporaryDirectory() as folder:
        figures, log = Path(folder, "figures"), Path(folder, "log")
        watched = [sys.executable, "-IS", SCRIPTS / "stopwatch.py", figures, patience, *command]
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


def timed_warm(command: Command, lake: Path, sources: Iterable[Path]) -> Timing:
    """With nothing waiting to be written, and with the lake and the folders of its sources in the page cache."""
    os.sync()
    warm(chain(files_in_use(lake), *map(files_in, sources)))
    return timed(command)


def repeated(
    command: Command, lake: Path, sources: Sequence[Path], repeats: int, check: Callable[[], object]
) -> Iterator[Timing]:
    """Each repeat starts from the same lake, and is checked. The lake is left as the last one left it."""
    for remaining in reversed(range(repeats)):
        with borrowed(lake) if remaining else nullcontext():
            timing = timed_warm(command, lake, sources)
            check()
        yield timing


def script_python(script: Path) -> str:
    """The interpreter of the environment that the script declares, so that no time goes to uv."""
    timed([BIN / "uv", "sync", "--compile-bytecode", "--script", script])
    return subprocess.check_output([BIN / "uv", "python", "find", "--script", script], text=True).strip()
