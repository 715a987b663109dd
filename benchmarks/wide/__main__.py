"""Times each workload small and large, checks its result, and ranks the cost per record against the plain night."""

import sys
from contextlib import nullcontext
from pathlib import Path

from benchmarks import options
from benchmarks.folders import remove, scratch
from benchmarks.report import Report, table
from benchmarks.servers import Servers
from benchmarks.wide import formats, interfaces, operations, page, silver, sources
from benchmarks.wide.trial import Trial

SMALL, LARGE, QUICK = 2_000, 1_000_000, 100_000
WORKLOADS = silver.WORKLOADS | operations.WORKLOADS | formats.WORKLOADS | interfaces.WORKLOADS | sources.WORKLOADS
WITHOUT_RECORDS = {"parsing": interfaces.parsing, "page": page.page}


def run_workload(name: str, work: Path, sizes: dict[str, int], report: Report, keep: bool) -> None:
    with Servers(work / "servers") as servers:
        for size, records in sizes.items():
            remove(folder := work / f"{name}-{size}")
            with report.attempt(folder.name), nullcontext() if keep else scratch(folder):
                Trial(folder, size, records, report, servers, keep).run(WORKLOADS[name])


def microseconds(report: Report, work: str) -> float | None:
    """What one more record costs: the small run's time, which is nearly all fixed, is taken off the large one's."""
    small, large = (f"{work}, {size}" for size in ("small", "large"))
    if small not in report.timings or large not in report.timings:
        return None
    records = report.facts[large]["records"] - report.facts[small]["records"]
    return (report[large].seconds - report[small].seconds) / records * 1e6


def print_tables(report: Report) -> None:
    works = {fact["work"]: microseconds(report, fact["work"]) for fact in report.facts.values() if "work" in fact}
    costs = {work: cost for work, cost in works.items() if cost is not None}
    plain, rows = costs.get(silver.LATER_NIGHT), []
    for work in sorted(costs, key=costs.__getitem__, reverse=True):
        small, large = report[f"{work}, small"], report[f"{work}, large"]
        times = [f"{small.seconds:.1f} s", f"{large.seconds:.1f} s", f"{report.facts[f'{work}, large']['records']:,}"]
        memory = f"{large.gigabytes:.1f} GB" if large.gigabytes else ""
        rows.append([work, *times, memory, f"{costs[work]:.1f}", f"{costs[work] / plain:.1f}" if plain else ""])
    table(["work", "small", "large", "its records", "its memory", "µs per record", "x plain night 4"], rows)
    table(["work", "time", "against", "ratio"], report.comparisons())


def main() -> int:
    parts = [*WORKLOADS, *WITHOUT_RECORDS]
    parser = options.parser(__doc__, parts)
    parser.add_argument("--records", type=int, help=f"of a large night: {LARGE:,}, or {QUICK:,} with --quick")
    parser.add_argument("--sizes", nargs="+", choices=["small", "large"], default=["small", "large"])
    parser.add_argument("--keep", action="store_true", help="keep each pipeline, and its lake before each timed step")
    given = parser.parse_args()
    large = given.records or (QUICK if given.quick else LARGE)
    sizes = {size: SMALL if size == "small" else large for size in given.sizes}
    report, work = Report(given.work / f"wide-{large}.json", given.resume), given.work / "wide"
    try:
        for name in options.chosen(given, parts):
            with report.attempt(name):
                if name in WORKLOADS:
                    run_workload(name, work, sizes, report, given.keep)
                else:
                    with scratch(work / name) as folder:
                        WITHOUT_RECORDS[name](folder, report)
    finally:
        print_tables(report)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
