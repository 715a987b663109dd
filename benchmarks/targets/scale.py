"""More dates, more files, more orders and more history."""

from benchmarks import day
from benchmarks.folders import remove
from benchmarks.targets.bench import Bench
from benchmarks.targets.contenders import Dlt, Embedded, race
from benchmarks.timing import repeated, total

BACKFILL, DLT_NIGHTS = "embedded, backfill", "dlt, all nights"
MANY_FILES, DLT_MANY_FILES = "embedded with many files", "dlt with many files"
ONEFOLD, TENFOLD, GROWTH = "embedded with the usual orders", "embedded with ten times the orders", "growing lake"


def backfill(bench: Bench) -> None:
    report, last = bench.report, bench.sizes.late
    ours = Embedded("backfill", bench.nights, report)
    report.forget(BACKFILL)
    with report.attempt(BACKFILL):
        bench.nights.answer(last)
        sources = [bench.nights.folder(night) for night in range(1, last + 1)]
        command = [*ours.command(1), "--to", day(last)]
        timings = repeated(command, ours.lake, sources, bench.sizes.long_repeats, lambda: ours.check(last))
        report.add(BACKFILL, list(timings))
    remove(ours.lake)
    race(last, 1, Dlt("dlt", bench.nights, report))
    report.add(DLT_NIGHTS, [total([report[bench.dlt.label(night)] for night in range(1, last + 1)])])


def many_files(bench: Bench) -> None:
    nights, report = bench.many_files, bench.report
    race(1, bench.sizes.repeats, Embedded(MANY_FILES, nights, report), Dlt(DLT_MANY_FILES, nights, report))


def tenfold(bench: Bench) -> None:
    """Ten times the stores. The second night also looks keys up, and rewrites the first."""
    sizes = bench.sizes
    for name, nights, repeats in ((ONEFOLD, bench.nights, sizes.repeats), (TENFOLD, bench.tenfold, sizes.long_repeats)):
        ours = Embedded(name, nights, bench.report)
        for night in (1, 2):
            race(night, repeats, ours)


def growth(bench: Bench) -> None:
    ours = Embedded(GROWTH, bench.growth, bench.report)
    for night in bench.sizes.growth_nights:
        race(night, bench.sizes.repeats, ours)
