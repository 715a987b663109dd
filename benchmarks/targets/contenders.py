"""Each contender has a lake, can bring it up to a night, and can be timed on the next."""

import shutil
import sys
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from benchmarks import HERE, SCRIPTS, day, plain
from benchmarks.folders import cached, clone, hollow, remove
from benchmarks.lakes import replaced_files
from benchmarks.report import Report
from benchmarks.targets.nights import Nights
from benchmarks.timing import NO_HURRY, Command, lakemint, repeated, script_python, timed, timed_warm

NIGHTS_PER_PROCESS = 20  # Sail frees some of its memory only when the process ends
NIGHTS_IN_REACH = 5  # more than the lookback of three days


def _hollow_unused(lake: Path) -> None:
    hollow([*replaced_files(lake), *lake.glob("_dlt/**/*.parquet")])


class Contender:
    def __init__(self, name: str, nights: Nights, report: Report) -> None:
        self.name, self.nights, self.report = name, nights, report
        self.lake = nights.lakes / name.replace(" ", "-")
        self.done = 0

    def command(self, night: int) -> Command:
        raise NotImplementedError

    def answer(self) -> plain.Answer:
        raise NotImplementedError

    def advance(self, night: int) -> None:
        """Bring the lake to the end of that night."""
        raise NotImplementedError

    def label(self, night: int) -> str:
        return f"{self.name}, night {night}"

    def check(self, night: int) -> None:
        plain.expect(self.label(night), self.answer(), self.nights.answer(night))

    def turns(self, night: int, repeats: int) -> Iterator[None]:
        """Times the night, and lets others have their turn before each repeat."""
        self.report.forget(self.label(night))
        self.nights.answer(night)
        self.advance(night - 1)
        sources, timings = [self.nights.folder(night)], []
        yield
        for timing in repeated(self.command(night), self.lake, sources, repeats, lambda: self.check(night)):
            timings.append(timing)
            yield
        self.done = night
        self.report.add(self.label(night), timings)


def race(night: int, repeats: int, *contenders: Contender) -> None:
    """They take turns, so that a slow minute costs all alike. One that fails leaves the others to go on."""
    turns = [(contender, contender.turns(night, repeats)) for contender in contenders]
    for _ in range(repeats + 2):
        for contender, own in turns:
            with contender.report.attempt(contender.label(night)):
                next(own, None)


class Embedded(Contender):
    @cached_property
    def pipeline(self) -> Path:
        folder = shutil.copytree(HERE / "pos", self.lake.with_name(f"{self.lake.name}-pipeline"))
        (folder / "source").symlink_to(self.nights.source)
        return folder

    def command(self, night: int) -> Command:
        return lakemint("run", self.pipeline, "--lake", self.lake, "--date", day(night))

    def answer(self) -> plain.Answer:
        return plain.lakemint_answer(self.lake)

    def advance(self, night: int) -> None:
        while due := range(self.done + 1, min(night, self.done + NIGHTS_PER_PROCESS) + 1):
            days = [self.nights.folder(it).name for it in due]
            timing = timed([sys.executable, SCRIPTS / "nightly.py", self.pipeline, self.lake, *days])
            self.report.say(f"{self.name}: made nights {due[0]} to {due[-1]} in {timing.seconds:.0f} s")
            self.done = due[-1]
            for old in range(max(due[0] - 1 - NIGHTS_IN_REACH, 1), self.done - NIGHTS_IN_REACH + 1):
                hollow(self.lake.glob(f"landing/*/*/load_date={day(old)}/store_*.json"))
                self.nights.release(old)


class OnSpark(Embedded):
    """Carries on a copy of the embedded engine's lake."""

    def __init__(self, name: str, embedded: Embedded) -> None:
        super().__init__(name, embedded.nights, embedded.report)
        self.embedded, self.pipeline = embedded, embedded.pipeline

    def command(self, night: int) -> Command:
        return [*super().command(night), "--engine", "spark"]

    def advance(self, night: int) -> None:
        self.embedded.advance(night)
        clone(self.embedded.lake, self.lake)


class Peer(Contender):
    script: str

    @cached_property
    def python(self) -> str:
        return script_python(self.nights.peers / self.script)

    def command(self, night: int) -> Command:
        return [self.python, self.nights.peers / self.script, self.nights.source, self.lake, day(night)]

    def turns(self, night: int, repeats: int) -> Iterator[None]:
        """Once in a report, however many rows compare with it."""
        if self.label(night) not in self.report.timings:
            yield from super().turns(night, repeats)


class Dlt(Peer):
    """Every night is a process, and is timed: their sum is what a backfill takes."""

    script = "run_dlt.py"

    def answer(self) -> plain.Answer:
        return plain.delta_answer(self.lake / "pos/silver", self.lake / "pos/gold")

    def advance(self, night: int) -> None:
        for due in range(self.done + 1, night + 1):
            timing = timed_warm(self.command(due), self.lake, [self.nights.folder(due)])
            self.done = due
            if self.label(due) not in self.report.timings:
                self.report.add(self.label(due), [timing])
            _hollow_unused(self.lake)


class CachedPeer(Peer):
    """Its history is not timed, and is kept between runs."""

    def advance(self, night: int) -> None:
        clone(self.history(night), self.lake)

    def history(self, night: int) -> Path:
        def make(folder: Path) -> None:
            self.report.say(f"{self.name}: making nights 1 to {night}, to keep")
            remove(self.lake)
            self._load([self.nights.folder(it).name for it in range(1, night + 1)])
            _hollow_unused(self.lake)
            self.lake.rename(folder)  # made where it is timed: dbt parses its project again when the path changes

        return cached(self.nights.work / f"{self.name}-{self.nights.key}-after-{night}", make)

    def _load(self, days: list[str]) -> None:
        raise NotImplementedError


class Dbt(CachedPeer):
    script = "run_dbt.py"

    def answer(self) -> plain.Answer:
        with plain.database(self.lake / "pos.duckdb") as db:
            gold = db.sql("SELECT sales_date, store_id, orders, revenue, upi_revenue FROM gold").fetchall()
            return db.sql("SELECT count(*) FROM silver").fetchall()[0][0], plain.as_text(gold)

    def _load(self, days: list[str]) -> None:
        for night in range(1, len(days) + 1):
            timed(self.command(night), NO_HURRY)


class Recipe(CachedPeer):
    script = "spark_recipe.py"
    python = sys.executable  # it pins the PySpark and Delta that lakemint does

    def answer(self) -> plain.Answer:
        return plain.delta_answer(self.lake / "silver", self.lake / "gold", upi="upi")

    def _load(self, days: list[str]) -> None:
        """The older nights as one batch, named by a glob, and then one real night, whose MERGE lays out silver."""
        timed([*self.command(1)[:-1], "{" + ",".join(days[:-1]) + "}", days[-1]], NO_HURRY)
