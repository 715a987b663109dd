"""The targets, and the tables that a run prints. A row is left out until both of its sides are measured."""

import statistics
from collections.abc import Iterator

from benchmarks.report import Report, table
from benchmarks.targets import month, requests, scale, small
from benchmarks.targets.bench import Sizes
from benchmarks.targets.hundredfold import hundredfold_rows

Row = tuple[str, str, str, str, str, str]
REQUESTS_LEEWAY = 1.05  # the ledger's checkpoints do not fall alike in two cycles of Delta's


def _verdict(is_met: bool) -> str:
    return "met" if is_met else "**missed**"


class _Rows:
    def __init__(self, report: Report) -> None:
        self.report = report

    def faster(self, work: str, ours: str, theirs: str, peer: str, times: float) -> Iterator[Row]:
        if sides := self._seconds(ours, theirs):
            own, other = sides
            ratio, target = f"{other / own:.2f}x as fast", f"at least {times}x"
            yield work, f"{own:.2f} s", f"{peer}, {other:.2f} s", ratio, target, _verdict(other / own >= times)

    def within(self, work: str, ours: str, base: str, against: str, times: float) -> Iterator[Row]:
        if sides := self._seconds(ours, base):
            own, other = sides
            ratio, target = f"{own / other:.2f}x the time", f"at most {times:.3g}x"
            yield work, f"{own:.2f} s", f"{against}, {other:.2f} s", ratio, target, _verdict(own / other <= times)

    def memory(self, work: str, names: list[str], limit: int) -> Iterator[Row]:
        if all(name in self.report.timings for name in names):
            peak = max(self.report[name].gigabytes for name in names)
            yield work, f"{peak:.2f} GB", "", "", f"at most {limit} GB", _verdict(peak <= limit)

    def requests(self, last: int) -> Iterator[Row]:
        if fact := self.report.facts.get(requests.REQUESTS):
            early, late = map(statistics.mean, fact["cycles"])
            first, second = (f"nights {cycle[0]} to {cycle[-1]}" for cycle in requests.cycles(last))
            figures = f"{late:.0f}", f"{first}, {early:.0f}", f"{late / early:.2f}x", f"at most {REQUESTS_LEEWAY}x"
            yield f"requests a night on Azurite, {second}", *figures, _verdict(late / early <= REQUESTS_LEEWAY)

    def _seconds(self, *names: str) -> list[float] | None:
        return [self.report[name].seconds for name in names] if {*names} <= {*self.report.timings} else None


def target_rows(report: Report, sizes: Sizes) -> Iterator[Row]:
    rows, early, late = _Rows(report), sizes.early, sizes.late
    for engine, night, peer, times in (
        ("embedded", early, "dlt", 2),
        ("embedded", early, "recipe", 10),
        ("embedded", early, "dbt", 1),
        ("embedded", late, "dlt", 4),
        ("Spark engine", early, "recipe", 1),
        ("Spark engine", late, "recipe", 2),
    ):
        ours = f"{engine}, night {night}"
        yield from rows.faster(ours, ours, f"{peer}, night {night}", peer, times)
    work = f"embedded, one night as {sizes.stores * sizes.files:,} files"
    yield from rows.faster(work, f"{scale.MANY_FILES}, night 1", f"{scale.DLT_MANY_FILES}, night 1", "dlt", 2)
    work = f"embedded, a {late}-day backfill"
    yield from rows.faster(work, scale.BACKFILL, scale.DLT_NIGHTS, f"dlt's {late} nights", 4)
    first, *later = (f"night {night}" for night in sizes.growth_nights)
    for night, times in zip(later, (1.3, 2), strict=True):
        work = f"growth with {sizes.growth_stores} stores, {night}"
        yield from rows.within(work, f"{scale.GROWTH}, {night}", f"{scale.GROWTH}, {first}", first, times)
    both = ("night 1", "night 2")
    for night in both:
        work = f"ten times the orders, {night}"
        yield from rows.within(work, f"{scale.TENFOLD}, {night}", f"{scale.ONEFOLD}, {night}", "a usual one", 11)
    for night in (early, late):
        yield from rows.memory(f"peak memory, night {night}", [f"embedded, night {night}"], 2)
    yield from rows.memory("peak memory, ten times the orders", [f"{scale.TENFOLD}, {night}" for night in both], 4)
    for night in both:
        work = f"{sizes.entities} entities and {sizes.models} models, {night}"
        yield from rows.within(
            work, f"{small.MANY_ENTITIES}, {night}", f"{small.ONE_ENTITY}, {night}", "one of each", 10
        )
    for command in small.COMMANDS:
        yield from rows.within(f"`{command}`", command, f"{small.TINY}, night 1", "a tiny run", 1 / 3)
    yield from rows.requests(sizes.azurite_nights)


def print_tables(report: Report, sizes: Sizes) -> None:
    table(["work", "lakemint", "against", "ratio", "target", ""], target_rows(report, sizes))
    table(["process", "time", "CPU", "peak memory", "x the floor's time", "x its CPU"], _costs(report, sizes))
    stages = {name: fact["stages"] for name, fact in report.facts.items() if "stages" in fact}
    names = [*dict.fromkeys(stage for own in stages.values() for stage in own)]
    header = ["seconds", *names]
    table(header, ([work, *(f"{own.get(name, 0):.2f}" for name in names)] for work, own in stages.items()))
    if layers := report.facts.get(month.LAYERS):
        names = sorted(layers["written"])
        cells = [[kind, *(f"{own.get(name, 0) / 1e6:,.1f}" for name in names)] for kind, own in layers.items()]
        table([f"MB of night {sizes.early}", *(f"`{name}`" for name in names)], cells)
    table(["at 100 times the night", "working", "result"], hundredfold_rows(report, sizes))


def _costs(report: Report, sizes: Sizes) -> Iterator[list[str]]:
    contenders = ("embedded", "dlt", "dbt", "Spark engine", "recipe")
    nights = [f"{name}, night {night}" for night in (sizes.early, sizes.late) for name in contenders]
    on_floor = [month.FLOOR, *nights]
    others = [f"{scale.MANY_FILES}, night 1", f"{scale.DLT_MANY_FILES}, night 1", scale.BACKFILL, scale.DLT_NIGHTS]
    floor = report[month.FLOOR] if month.FLOOR in report.timings else None
    for name in [*on_floor, *others, f"{scale.TENFOLD}, night 2"]:
        if name in report.timings:
            own, ratios = report[name], ["", ""]
            if floor and name in on_floor:
                ratios = [f"{own.seconds / floor.seconds:.1f}", f"{own.cpu_seconds / floor.cpu_seconds:.1f}"]
            yield [name, f"{own.seconds:.2f} s", f"{own.cpu_seconds:.1f} s", f"{own.gigabytes:.2f} GB", *ratios]
