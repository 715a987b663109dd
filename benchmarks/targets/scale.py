"""More dates, more files, more orders and more history."""

from benchmarks import day
from benchmarks.folders import remove, warm
from benchmarks.targets.bench import Bench
from benchmarks.targets.contenders import Dlt, Embedded
from benchmarks.timing import repeated, total

BACKFILL, DLT_NIGHTS = "embedded, backfill", "dlt, all nights"
MANY_FILES, DLT_MANY_FILES = "embedded with many files", "dlt with many files"
ONEFOLD, TENFOLD, GROWTH = "embedded with the usual orders", "embedded with ten times the orders", "growing lake"


def backfill(bench: Bench) -> None:
    report, last = bench.report, bench.sizes.late
    with report.attempt(BACKFILL):
        report.forget(BACKFILL)
        ours = Embedded("backfill", bench.nights, report)
        bench.nights.answer(last)
        for night in range(1, last + 1):
            warm(bench.nights.folder(night))
        command = [*ours.command(1), "--to", day(last)]
        report.add(BACKFILL, repeated(command, ours.lake, bench.sizes.long_repeats, lambda: ours.check(last)))
        remove(ours.lake)
    if bench.dlt.label(last) not in report.timings:
        Dlt("dlt", bench.nights, report).time(last, 1)
    report.add(DLT_NIGHTS, [total([report[bench.dlt.label(night)] for night in range(1, last + 1)])])


def many_files(bench: Bench) -> None:
    for kind, name in ((Embedded, MANY_FILES), (Dlt, DLT_MANY_FILES)):
        with bench.report.attempt(name):
            kind(name, bench.many_files, bench.report).time(1, bench.sizes.repeats)


def tenfold(bench: Bench) -> None:
    """Ten times the stores. The second night also looks keys up, and rewrites the first."""
    sizes = bench.sizes
    for name, nights, repeats in ((ONEFOLD, bench.nights, sizes.repeats), (TENFOLD, bench.tenfold, sizes.long_repeats)):
        ours = Embedded(name, nights, bench.report)
        for night in (1, 2):
            ours.time(night, repeats)


def growth(bench: Bench) -> None:
    ours = Embedded(GROWTH, bench.growth, bench.report)
    for night in bench.sizes.growth_nights:
        ours.time(night, bench.sizes.repeats)
