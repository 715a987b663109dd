"""Prints the table of targets from one run. A wrong result fails it, and a missed target does not."""

import sys
from dataclasses import replace

from benchmarks import ROOT, options
from benchmarks.folders import remove, scratch
from benchmarks.report import Report, line
from benchmarks.targets import month, requests, scale, small
from benchmarks.targets.bench import QUICK, Bench, Sizes
from benchmarks.targets.tables import print_tables, target_rows

# The Spark engine's night comes first, since it starts from the embedded engine's lake of the night before.
MONTH = {"spark10": month.spark_early, "night10": month.early, "spark30": month.spark_late, "night30": month.late}
PARTS = {
    "commands": small.commands,
    "entities": small.entities,
    **MONTH,
    "backfill": scale.backfill,
    "files": scale.many_files,
    "tenfold": scale.tenfold,
    "azurite": requests.requests,
    "growth": scale.growth,
}


def run(bench: Bench, parts: list[str]) -> None:
    shown = {*target_rows(bench.report, bench.sizes)}
    for part in parts:
        bench.report.say(f"-- {part}")
        with bench.report.attempt(part):
            if part not in MONTH or part == next(it for it in parts if it in MONTH):
                remove(bench.lakes)
                bench.lakes.mkdir()
            PARTS[part](bench)
        for row in target_rows(bench.report, bench.sizes):
            if row not in shown:
                shown.add(row)
                print(line(row), flush=True)


def main() -> int:
    parser = options.parser(__doc__, PARTS)
    parser.add_argument("--peers", type=options.absolute, default=ROOT.parent / "shared/peers", help="their scripts")
    parser.add_argument("--repeats", type=int, help="of most timings; default: 3, or 1 with --quick")
    parser.add_argument(
        "--long-repeats", type=int, default=1, help="on Spark, of the backfill and of the tenfold night"
    )
    parser.add_argument("--prepare", action="store_true", help="only fill the work folder")
    given = parser.parse_args()
    if not (given.peers / "pos_days.py").exists():
        parser.error(f"{given.peers} has no pos_days.py. Name the peers' folder with --peers.")
    sizes = QUICK if given.quick else Sizes()
    sizes = replace(sizes, repeats=given.repeats or sizes.repeats, long_repeats=given.long_repeats)
    report = Report(given.work / ("targets-quick.json" if given.quick else "targets.json"), given.resume)
    bench = Bench(given.work, given.peers, sizes, report)
    with options.alone(given.work), scratch(bench.lakes):
        if given.prepare:
            bench.prepare()
            return 0
        try:
            run(bench, options.chosen(given, PARTS))
        finally:
            print_tables(report, sizes)
    if given.quick:
        print("\nThe targets are set for the full size. At this one, start-up takes most of each time.")
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
