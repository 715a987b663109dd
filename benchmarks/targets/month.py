"""The nights beside the peers. These parts carry on the same lakes, so their order matters."""

import sys
from collections import Counter
from pathlib import Path

import pyarrow.parquet as pq

from benchmarks import SCRIPTS, BenchmarkError, day
from benchmarks.folders import files_in, remove, size
from benchmarks.targets.bench import Bench
from benchmarks.targets.contenders import Contender, Embedded, live_files
from benchmarks.timing import repeated
from lakemint.validation import open_workspace

FLOOR, LAYERS = "the floor", "layers"


def spark_early(bench: Bench) -> None:
    _on_spark(bench, bench.sizes.early)


def spark_late(bench: Bench) -> None:
    _on_spark(bench, bench.sizes.late)


def early(bench: Bench) -> None:
    night, repeats, embedded = bench.sizes.early, bench.sizes.repeats, bench.embedded
    with bench.report.attempt(embedded.label(night)):
        embedded.advance(night - 1)
        before = _layers(embedded.lake)
        embedded.time(night, repeats)
        _note_stages(embedded, night)
        after = _layers(embedded.lake)
        bench.report.note(LAYERS, {kind: after[kind] - before[kind] for kind in after})
    with bench.report.attempt(FLOOR):
        _floor(bench, night)
    _time(bench.dlt, night, repeats)
    _time(bench.dbt, night, repeats)
    _time(bench.recipe, night, bench.sizes.long_repeats)
    remove(bench.dbt.lake)
    remove(bench.recipe.lake)


def late(bench: Bench) -> None:
    night, repeats = bench.sizes.late, bench.sizes.repeats
    with bench.report.attempt(bench.embedded.label(night)):
        bench.embedded.time(night, repeats)
        _note_stages(bench.embedded, night)
    remove(bench.embedded.lake)
    _time(bench.dlt, night, repeats)


def _time(contender: Contender, night: int, repeats: int) -> None:
    with contender.report.attempt(contender.label(night)):
        contender.time(night, repeats)


def _on_spark(bench: Bench, night: int) -> None:
    with bench.report.attempt(bench.spark.label(night)):
        bench.spark.time(night, bench.sizes.long_repeats)
        _note_stages(bench.spark, night)
    remove(bench.spark.lake)
    _time(bench.recipe, night, bench.sizes.long_repeats)
    remove(bench.recipe.lake)


def _note_stages(contender: Embedded, night: int) -> None:
    """From the ledger of the last repeat."""
    with open_workspace(contender.pipeline, None, str(contender.lake)) as workspace:
        stages = dict(workspace.state.seconds[day(night)])
    rest = contender.report.timings[contender.label(night)][-1].seconds - sum(stages.values())
    contender.report.note(contender.label(night), {"stages": stages | {"start-up and the rest": rest}})


def _layers(lake: Path) -> dict[str, Counter[str]]:
    """Bytes by layer: all, and those that stay once replaced files are vacuumed."""
    live, written, kept = live_files(lake), Counter(), Counter()
    for file in files_in(lake):
        layer, length = file.relative_to(lake).parts[0], file.stat().st_size
        written[layer] += length
        is_replaced = file not in live and file.suffix == ".parquet" and (file.parent / "_delta_log").exists()
        kept[layer] += 0 if is_replaced else length
    return {"written": written, "kept": kept}


def _floor(bench: Bench, night: int) -> None:
    source, out = bench.nights.folder(night), bench.lakes / "floor"
    lines = sum(file.read_bytes().count(b"\n") for file in files_in(source))

    def check() -> None:
        rows = sum(pq.read_metadata(file).num_rows for file in out.glob("*.parquet"))
        if rows != lines or size(out) <= size(source):
            raise BenchmarkError(f"The floor wrote {rows:,} rows of {lines:,}, or made no copies.")

    command = [sys.executable, SCRIPTS / "floor.py", source, out]
    bench.report.add(FLOOR, repeated(command, out, bench.sizes.repeats, check))
    remove(out)
