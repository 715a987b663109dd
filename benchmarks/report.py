"""Prints figures as they come, keeps them in a JSON file, and outlives a part that fails."""

import json
import os
import platform
import time
import traceback
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from benchmarks import BenchmarkError
from benchmarks.folders import write
from benchmarks.timing import Timing, typical


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    if rows := list(rows):
        print(f"\n{line(header)}\n{'|---' * len(header)}|", *map(line, rows), sep="\n", flush=True)


def line(cells: Sequence[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def _duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.0f} ms"


def hardware() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    name = next((it.partition(": ")[2] for it in lines if it.startswith("model name")), platform.machine())
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return f"{len(os.sched_getaffinity(0))} cores of {name}, {memory:.0f} GiB, Python {platform.python_version()}"


class Report:
    def __init__(self, file: Path, resume: bool = False) -> None:
        earlier = json.loads(file.read_text()) if resume and file.exists() else {}
        self.file, self._start = file, time.monotonic()
        self.timings = {name: [Timing(**it) for it in own] for name, own in earlier.get("timings", {}).items()}
        self.facts: dict[str, Any] = earlier.get("facts", {})
        self.failures: dict[str, str] = {}

    def say(self, text: str) -> None:
        minutes, seconds = divmod(int(time.monotonic() - self._start), 60)
        print(f"[{minutes:2}:{seconds:02}] {text}", flush=True)

    def add(self, name: str, timings: Sequence[Timing]) -> None:
        self.timings[name] = list(timings)
        each = f" (median of {', '.join(f'{it.seconds:.2f}' for it in timings)})" if len(timings) > 1 else ""
        self.say(f"{name}: {typical(timings)}{each}")
        self._save()

    def forget(self, name: str) -> None:
        """So that a failure leaves no figure of an earlier run."""
        self.timings.pop(name, None)
        self.facts.pop(name, None)

    def note(self, name: str, fact: object) -> None:
        self.facts[name] = fact
        self._save()

    def compare(self, work: str, seconds: float, against: str, its_seconds: float) -> None:
        self.note(f"{work}, against {against}", {"compared": [work, seconds, against, its_seconds]})
        self.say(f"{work}: {_duration(seconds)}, against {against}: {_duration(its_seconds)}")

    def comparisons(self) -> Iterator[list[str]]:
        for work, own, against, other in (fact["compared"] for fact in self.facts.values() if "compared" in fact):
            yield [work, _duration(own), f"{against}, {_duration(other)}", f"{own / other:.2f}"]

    def __getitem__(self, name: str) -> Timing:
        return typical(self.timings[name])

    @contextmanager
    def attempt(self, name: str) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # the tests' servers raise pytest's outcomes, which are no Exceptions
            self.failures[name] = str(error) if isinstance(error, BenchmarkError) else traceback.format_exc()
            self.say(f"FAILED {name}: {self.failures[name]}")
            self._save()

    def finish(self) -> int:
        """The exit status."""
        print(f"\n{hardware()}. Every timing is in {self.file}.")
        self.say(f"FAILED: {', '.join(self.failures)}" if self.failures else "Every result is right.")
        return 1 if self.failures else 0

    def _save(self) -> None:
        timings = {name: list(map(asdict, own)) for name, own in self.timings.items()}
        document = {"hardware": hardware(), "timings": timings, "facts": self.facts, "failures": self.failures}
        write(self.file, json.dumps(document, indent=1))
