"""Times the page's views and `status` with one week of nights in the ledger, and with three years."""

import json
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from functools import partial
from pathlib import Path

import httpx

from benchmarks import ROOT, BenchmarkError
from benchmarks.report import Report
from benchmarks.timing import Command, lakemint
from benchmarks.wide.ledgers import LAST_DAY, RULE, Ledger
from lakemint.airflow.up import USER, ServedAirflow
from lakemint.scaffold import EXAMPLE, project_files, write_file
from lakemint.validation import open_workspace
from servers import free_port

WEEK, YEARS = 7, 3 * 365
FEWEST_PAIRS = 3
SECONDS_FOR_MORE = 1  # a quick measure is repeated for this long


def make_project(project: Path) -> Path:
    for name, content in project_files().items():
        write_file(project / name, content)
    shutil.copytree(ROOT / "plugins", project / "plugins", dirs_exist_ok=True)
    return project


@contextmanager
def served(project: Path, port: int) -> Iterator[httpx.Client]:
    """The API server alone, so that no scheduler competes for the cores."""
    airflow = ServedAirflow(project, port)
    login = {"username": USER, "password": airflow.password()}
    log = project / "logs" / "api-server.log"
    server = airflow.start(["api-server"], log)
    try:
        with httpx.Client(base_url=airflow.address, timeout=120, trust_env=False) as client:
            while "Authorization" not in client.headers:
                if server.poll() is not None:
                    raise BenchmarkError(log.read_text()[-3000:])
                time.sleep(0.5)
                with suppress(httpx.TransportError):
                    token = client.post("/auth/token", json=login).json()["access_token"]
                    client.headers["Authorization"] = f"Bearer {token}"
            yield client
    finally:
        server.terminate()
        server.wait()


def measures(project: Path, client: httpx.Client) -> dict[str, Callable[[], object]]:
    def view(*paths: str) -> None:
        for path in paths:
            client.get(f"/lakemint/api/pipelines{path}").raise_for_status()

    def after_an_edit() -> None:
        (project / EXAMPLE / "pipeline.yml").touch()
        view("/retail", day)

    def window(days: int) -> str:
        return f"first={LAST_DAY - timedelta(days - 1)}&last={LAST_DAY}"

    day = f"/retail/dates/{LAST_DAY}"
    sample = f"{day}/quarantine/orders?rule={RULE}"
    [glance] = client.get("/lakemint/api/pipelines").json()
    if glance["verdict"] == "unreadable" or len(client.get(f"/lakemint/api/pipelines{sample}").json()["rows"]) != 10:
        raise BenchmarkError(f"The page does not show the ledger that was written: {json.dumps(glance)}")
    return {
        "page: pipelines": partial(view, ""),
        "page: overview": partial(view, "/retail", f"/retail/calendar?{window(62)}"),
        "page: date": partial(view, "/retail", day),
        "page: files": partial(view, "/retail", day, f"{day}/files/orders"),
        "page: quarantine": partial(view, "/retail", day, sample),
        "page: trends": partial(view, "/retail", f"/retail/trends?{window(30)}"),
        "page: lineage": partial(view, "/retail", "/retail/lineage"),
        "page: date, with nothing in memory": after_an_edit,
        "`status`": partial(_run, lakemint("status", project / EXAMPLE)),
        "`status --format json`": partial(_run, lakemint("status", project / EXAMPLE, "--format", "json")),
    }


def medians(short: Callable[[], object], long: Callable[[], object]) -> list[float]:
    """In turns, so that a busy moment costs both alike."""
    pairs: list[tuple[float, float]] = []
    while len(pairs) < FEWEST_PAIRS or sum(map(sum, pairs)) < SECONDS_FOR_MORE:
        pairs.append((seconds(short), seconds(long)))
    return [statistics.median(side) for side in zip(*pairs, strict=True)]


def serve_both(projects: list[Path], servers: ExitStack) -> list[httpx.Client]:
    ServedAirflow(projects[0], free_port()).prepare()
    for file in projects[0].glob("airflow.*"):
        shutil.copy(file, projects[1])
    return [servers.enter_context(served(project, free_port())) for project in projects]


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _run(command: Command) -> None:
    subprocess.run(command, check=True, capture_output=True)


def page(folder: Path, report: Report) -> None:
    projects = [make_project(folder / name) for name in ("week", "years")]
    with ExitStack() as servers:
        with ThreadPoolExecutor(1) as meanwhile:
            clients = meanwhile.submit(serve_both, projects, servers)
            for project, nights in zip(projects, (WEEK, YEARS), strict=True):
                Ledger(open_workspace(project / EXAMPLE)).write(nights)
        week, years = map(measures, projects, clients.result())
        for name in week:
            short, long = medians(week[name], years[name])
            report.compare(f"{name}, with {YEARS:,} nights", long, f"{WEEK} nights", short)
