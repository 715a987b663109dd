"""Work in which the data counts for nothing: commands, and many small entities."""

import json
from collections import Counter
from datetime import date
from decimal import Decimal
from functools import partial
from pathlib import Path

from benchmarks import BenchmarkError, day, plain
from benchmarks.folders import write
from benchmarks.targets.bench import Bench
from benchmarks.targets.contenders import Embedded, race
from benchmarks.timing import lakemint, repeated, timed

TINY, ONE_ENTITY, MANY_ENTITIES = "tiny run", "one entity", "many entities"
COMMANDS = ("--help", "validate", "status")
NEW_ROWS, UPDATES = 20, 3  # of a small entity, each night

# No two entities or models have the same text, so that nothing worked out for one serves another.
_ENTITY = """
source:
  name: system_{system}
  path: source/thing_{n}/{{date}}/*.json
columns:
  id: bigint
  kind_{n}: {{type: string, sql: upper(trim(label_{n}))}}
  amount_{n}: decimal(12,2)
  booked_{n}: date
  is_open_{n}: boolean
  updated_at: timestamp
keys: [id]
sequence_by: updated_at
expect:
  positive: amount_{n} > 0
"""
_MODEL = """-- grain: booked, kind
SELECT booked_{n} AS booked, kind_{n} AS kind, SUM(amount_{n}) AS amount FROM silver.thing_{n} GROUP BY 1, 2
"""


def commands(bench: Bench) -> None:
    ours, repeats = Embedded(TINY, bench.tiny, bench.report), 2 * bench.sizes.repeats + 1
    race(1, repeats, ours)
    for name, words in zip(COMMANDS, ([], [ours.pipeline], [ours.pipeline, "--lake", ours.lake]), strict=True):
        bench.report.add(name, [timed(lakemint(name, *words)) for _ in range(repeats)])


def entities(bench: Bench) -> None:
    sizes = bench.sizes
    for name, count, models in ((ONE_ENTITY, 1, 1), (MANY_ENTITIES, sizes.entities, sizes.models)):
        folder = bench.lakes / f"entities-{count}"
        _define(folder, count, models)
        for night in (1, 2):
            for n in range(count):
                lines = "".join(json.dumps(record) + "\n" for record in _records(n, night))
                write(folder / f"source/thing_{n}/{day(night)}/a.json", lines)
            command, lake = lakemint("run", folder, "--date", day(night)), folder / "lake"
            check = partial(_check, lake, count, models, night)
            timings = repeated(command, lake, [folder / "source"], sizes.repeats, check)
            bench.report.add(f"{name}, night {night}", list(timings))


def _define(folder: Path, count: int, models: int) -> None:
    write(folder / "pipeline.yml", "name: small\n")
    for n in range(count):
        write(folder / f"entities/thing_{n}.yml", _ENTITY.format(n=n, system=n % 10))
    for n in range(models):
        write(folder / f"gold/total_{n}.sql", _MODEL.format(n=n))


def _records(n: int, night: int) -> list[dict[str, object]]:
    first = (night - 1) * NEW_ROWS
    return [
        {
            "id": key,
            f"label_{n}": (" red", "green ", "Blue")[key % 3],
            f"amount_{n}": f"{1 + n + 7 * key + night}.25",
            f"booked_{n}": day(1 + key // NEW_ROWS),
            f"is_open_{n}": key % 2 == 0,
            "updated_at": f"{day(night)}T08:00:00",
        }
        for key in range(max(first - UPDATES, 0), first + NEW_ROWS)
    ]


def _check(lake: Path, count: int, models: int, nights: int) -> None:
    for n in range(count):
        rows = {
            it["id"]: (date.fromisoformat(it[f"booked_{n}"]), it[f"label_{n}"].strip().upper(), it[f"amount_{n}"])
            for night in range(1, nights + 1)
            for it in _records(n, night)
        }
        silver = {key: (booked, kind, Decimal(amount)) for key, (booked, kind, amount) in rows.items()}
        due = [(key, *row) for key, row in silver.items()]
        _expect(lake / f"silver/thing_{n}", f"id, booked_{n}, kind_{n}, amount_{n}", due)
        if n < models:
            totals = Counter()
            for booked, kind, amount in silver.values():
                totals[booked, kind] += amount
            _expect(lake / f"gold/total_{n}", "booked, kind, amount", [(*key, it) for key, it in totals.items()])


def _expect(table: Path, columns: str, due: list[tuple]) -> None:
    if sorted(plain.tuples(table, f"SELECT {columns} FROM t")) != sorted(due):
        raise BenchmarkError(f"{table} differs from the plain calculation")
