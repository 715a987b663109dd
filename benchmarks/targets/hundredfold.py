"""Works out from a run's costs what 100 times the night needs, supposing that each cost grows in proportion."""

from collections.abc import Iterator

from benchmarks.report import Report
from benchmarks.targets import month, scale
from benchmarks.targets.bench import Sizes

TIMES, YEAR = 100, 365


def hundredfold_rows(report: Report, sizes: Sizes) -> Iterator[tuple[str, str, str]]:
    """What is needed, its working, and the result."""
    if layers := report.facts.get(month.LAYERS):
        written, kept = (sum(layers[kind].values()) / 1e6 for kind in ("written", "kept"))
        yield "written in a night", f"{written:,.0f} MB x {TIMES}", f"{written * TIMES / 1e3:,.0f} GB"
        yield "kept after a year", f"{kept:,.0f} MB x {TIMES} x {YEAR}", f"{kept * TIMES * YEAR / 1e6:,.1f} TB"
    if stages := report.facts.get(f"embedded, night {sizes.early}"):
        land = stages["stages"].get("land", 0)
        yield "landing, on one machine like this", f"{land:.2f} s x {TIMES}", f"{land * TIMES:,.0f} s"
    if (name := f"{scale.TENFOLD}, night 2") in report.timings:
        seconds = report[name].seconds
        yield "embedded, on this machine", f"{seconds:.0f} s for ten times x 10", f"{seconds * 10 / 60:,.0f} minutes"
    for engine in ("embedded", "Spark engine"):
        if (name := f"{engine}, night {sizes.early}") in report.timings:
            seconds = report[name].cpu_seconds
            yield f"{engine}, CPU of night {sizes.early}", f"{seconds:.1f} s x {TIMES}", _core_hours(seconds * TIMES)


def _core_hours(seconds: float) -> str:
    return f"{seconds / 3600:,.1f} core-hours"
