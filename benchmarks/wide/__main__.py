"""Times each workload small and large, checks its result, and ranks the cost per record against the plain night."""

import sys
from contextlib import nullcontext

from benchmarks import options
from benchmarks.folders import remove, scratch
from benchmarks.report import Report, table
from benchmarks.wide import silver
from benchmarks.wide.trial import Trial, Workload

SMALL, LARGE, QUICK = 2_000, 1_000_000, 100_000
WORKLOADS: dict[str, Workload] = {
    "plain": silver.plain_night,
    "uuid": silver.uuid_keys,
    "year": silver.year_of_updates,
    "scd2": silver.scd2,
    "snapshots": silver.snapshots,
    "scd2-snapshots": silver.scd2_snapshots,
    "columns": silver.many_columns,
}


def microseconds(report: Report, work: str) -> float | None:
    """What one more record costs: the small run's time, which is nearly all fixed, is taken off the large one's."""
    small, large = (f"{work}, {size}" for size in ("small", "large"))
    if small not in report.timings or large not in report.timings:
        return None
    records = report.facts[large]["records"] - report.facts[small]["records"]
    return (report[large].seconds - report[small].seconds) / records * 1e6


def print_ranking(report: Report) -> None:
    works = {fact["work"]: microseconds(report, fact["work"]) for fact in report.facts.values() if "work" in fact}
    costs = {work: cost for work, cost in works.items() if cost is not None}
    plain, rows = costs.get(silver.LATER_NIGHT), []
    for work in sorted(costs, key=costs.__getitem__, reverse=True):
        small, large = report[f"{work}, small"], report[f"{work}, large"]
        times = [f"{small.seconds:.1f} s", f"{large.seconds:.1f} s", f"{report.facts[f'{work}, large']['records']:,}"]
        against = f"{costs[work] / plain:.1f}" if plain else ""
        rows.append([work, *times, f"{large.gigabytes:.1f} GB", f"{costs[work]:.1f}", against])
    table(["work", "small", "large", "its records", "its memory", "µs per record", "x plain night 4"], rows)


def main() -> int:
    parser = options.parser(__doc__, WORKLOADS)
    parser.add_argument("--records", type=int, help=f"of a large night: {LARGE:,}, or {QUICK:,} with --quick")
    parser.add_argument("--sizes", nargs="+", choices=["small", "large"], default=["small", "large"], help="to run")
    parser.add_argument("--keep", action="store_true", help="keep each pipeline, and its lake before each timed step")
    given = parser.parse_args()
    sizes = {"small": SMALL, "large": given.records or (QUICK if given.quick else LARGE)}
    report = Report(given.work / f"wide-{sizes['large']}.json", given.resume)
    for name in options.chosen(given):
        for size in given.sizes:
            folder = given.work / "wide" / f"{name}-{size}"
            remove(folder)
            with report.attempt(folder.name), nullcontext() if given.keep else scratch(folder):
                trial = Trial(folder, size, sizes[size], report, given.keep)
                with trial.db:
                    WORKLOADS[name](trial)
    print_ranking(report)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
