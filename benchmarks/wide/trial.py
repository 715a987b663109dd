"""One workload at one size: its pipeline, its lake, and the steps that are timed."""

import shutil
from collections.abc import Callable
from pathlib import Path

import yaml

from benchmarks import HERE, BenchmarkError, day, plain
from benchmarks.folders import clone, write
from benchmarks.report import Report
from benchmarks.servers import Servers
from benchmarks.timing import Command, Timing, lakemint, spelled, timed_warm


class Trial:
    def __init__(self, folder: Path, size: str, records: int, report: Report, servers: Servers, keep: bool) -> None:
        self.folder, self.size, self.records, self.report, self.servers = folder, size, records, report, servers
        self.is_large, self._keep = size == "large", keep
        self.pipeline, self.lake = folder / "pipeline", folder / "lake"
        self.db = plain.database()
        self._steps = 0
        self._timed: list[tuple[str, Timing, int]] = []

    def run(self, workload: "Workload") -> None:
        """The times count only once the workload has checked its result."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with self.db:
            workload(self)
        for work, timing, records in self._timed:
            self.report.note(f"{work}, {self.size}", {"work": work, "size": self.size, "records": records})
            self.report.add(f"{work}, {self.size}", [timing])

    def define(self, **entities: dict[str, object]) -> None:
        write(self.pipeline / "pipeline.yml", "name: wide\n")
        for name, definition in entities.items():
            entity = {"source": {"name": "src", "path": "source/{date}/*"}, **definition}
            write(self.pipeline / f"entities/{name}.yml", yaml.safe_dump(entity, sort_keys=False))

    def define_orders(self, **changes: object) -> None:
        """The pipeline of the targets, with `changes` to its entity."""
        shutil.copytree(HERE / "pos", self.pipeline, dirs_exist_ok=True)
        file = self.pipeline / "entities/orders.yml"
        entity = yaml.safe_load(file.read_text()) | {"source": {"name": "pos", "path": "source/{date}/*"}} | changes
        file.write_text(yaml.safe_dump(entity, sort_keys=False))

    def source(self, night: int) -> Path:
        folder = self.pipeline / "source" / day(night)
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def deliver(self, night: int, sql: str, extension: str = "json", files: int = 20) -> int:
        """Writes the query's rows as the night's files, and counts them."""
        self.db.execute(f"CREATE OR REPLACE TABLE delivery AS {sql}")
        count = self.count("delivery")
        each = max(-(-count // files), 1000)
        for first in range(0, count, each):
            rows = f"FROM delivery WHERE rowid >= {first} AND rowid < {first + each}"
            self.db.execute(f"COPY ({rows}) TO '{self.source(night)}/part_{first // each:03}.{extension}'")
        return count

    def count(self, relation: str) -> int:
        return self.db.sql(f"SELECT count(*) FROM {relation}").fetchall()[0][0]

    def command(self, name: str, *words: object) -> Command:
        return lakemint(name, self.pipeline, *words, "--lake", self.lake)

    def night(self, night: int, last: int | None = None) -> Command:
        return self.command("run", "--date", day(night), *(("--to", day(last)) if last else ()))

    def time(self, work: str, command: Command, records: int) -> None:
        if self._keep:
            self._steps += 1
            self.lake.mkdir(exist_ok=True)
            print(f"Before it: {clone(self.lake, self.folder / f'before-{self._steps}')}\n{spelled(command)}")
        self.add(work, timed_warm(command, self.lake, [self.pipeline / "source"]), records)

    def add(self, work: str, timing: Timing, records: int) -> None:
        self._timed.append((work, timing, records))

    def expect_orders(self, records: str = "sent") -> None:
        plain.expect(self.folder.name, plain.lakemint_answer(self.lake), plain.calculate(self.db, records))

    def expect_rows(self, table: str, sql: str) -> None:
        """The table has exactly the query's rows, in the columns that the query names."""
        due = self.db.sql(sql)
        names = ", ".join(f'"{name}"' for name in due.columns)
        found = self.db.from_arrow(plain.query(self.lake / table, f"SELECT {names} FROM t"))
        values = ", ".join(f'CAST("{name}" AS {kind})' for name, kind in zip(due.columns, due.types, strict=True))
        digests = [rows.aggregate(f"count(*), sum(hash({values}))").fetchall()[0] for rows in (found, due)]
        if digests[0] != digests[1] or not digests[1][0]:
            counts = f"{digests[0][0]:,} rows for {digests[1][0]:,}"
            raise BenchmarkError(f"{table} differs from the plain calculation, with {counts}")


Workload = Callable[[Trial], None]
