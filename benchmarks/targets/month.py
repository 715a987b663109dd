"""The nights beside the peers. These parts carry on the same lakes, so their order matters."""

import sys
from collections import Counter
from pathlib import Path

import pyarrow.parquet as pq

from benchmarks import SCRIPTS, BenchmarkError, day
from benchmarks.folders import files_in, remove, size
from benchmarks.lakes import replaced_files
from benchmarks.targets.bench import Bench
from benchmarks.targets.contenders import Embedded, race
from benchmarks.timing import repeated
from lakemint.validation import open_workspace

FLOOR, LAYERS = "the floor", "layers"


def spark_early(bench: Bench) -> None:
    _on_spark(bench, bench.sizes.early)


def spark_late(bench: Bench) -> None:
    _on_spark(bench, bench.sizes.late)


def early(bench: Bench) -> None:
    night, embedded, report = bench.sizes.early, bench.embedded, bench.report
    report.forget(LAYERS)
    before = None
    with report.attempt(LAYERS):
        embedded.advance(night - 1)
        before = _layers(embedded.lake)
    race(night, bench.sizes.repeats, embedded, bench.dlt, bench.dbt)
    remove(bench.dbt.lake)
    with report.attempt(FLOOR):
        _floor(bench, night)
    race(night, bench.sizes.long_repeats, bench.recipe)
    remove(bench.recipe.lake)
    _note_stages(embedded, night)
    if before and embedded.done == night:
        report.note(LAYERS, {kind: after - before[kind] for kind, after in _layers(embedded.lake).items()})


def late(bench: Bench) -> None:
    race(bench.sizes.late, bench.sizes.repeats, bench.embedded, bench.dlt)
    _note_stages(bench.embedded, bench.sizes.late)


def _on_spark(bench: Bench, night: int) -> None:
    race(night, bench.sizes.long_repeats, bench.spark, bench.recipe)
    remove(bench.recipe.lake)
    _note_stages(bench.spark, night)
    remove(bench.spark.lake)


def _note_stages(contender: Embedded, night: int) -> None:
    """From the ledger of the last repeat."""
    if timings := contender.report.timings.get(contender.label(night)):
        with open_workspace(contender.pipeline, None, str(contender.lake)) as workspace:
            stages = dict(workspace.state.seconds[day(night)])
        rest = timings[-1].seconds - sum(stages.values())
        contender.report.note(contender.label(night), {"stages": stages | {"start-up and the rest": rest}})


def _layers(lake: Path) -> dict[str, Counter[str]]:
    """Bytes by layer: all, and those that stay once replaced files are vacuumed."""
    replaced, written, kept = replaced_files(lake), Counter(), Counter()
    for file in files_in(lake):
        layer, length = file.relative_to(lake).parts[0], file.stat().st_size
        written[layer] += length
        kept[layer] += 0 if file in replaced else length
    return {"written": written, "kept": kept}


def _floor(bench: Bench, night: int) -> None:
    source, out = bench.nights.folder(night), bench.lakes / "floor"
    lines = sum(file.read_bytes().count(b"\n") for file in files_in(source))

    def check() -> None:
        rows = sum(pq.read_metadata(file).num_rows for file in out.glob("*.parquet"))
        if rows != lines or size(out) <= size(source):
            raise BenchmarkError(f"The floor wrote {rows:,} rows of {lines:,}, or made no copies.")

    command = [sys.executable, SCRIPTS / "floor.py", source, out]
    bench.report.add(FLOOR, list(repeated(command, out, [source], bench.sizes.repeats, check)))
    remove(out)
