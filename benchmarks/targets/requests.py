"""Counts the requests of each night with the lake on Azurite."""

import sys
from pathlib import Path
from urllib.parse import urlsplit

from azure.storage.blob import ContainerClient

import azurite_server
from benchmarks import SCRIPTS, day
from benchmarks.servers import Servers
from benchmarks.targets.bench import Bench
from benchmarks.targets.contenders import Embedded
from benchmarks.timing import lakemint, timed

REQUESTS = "requests"
CYCLE = 10  # commits between two checkpoints of a Delta log


def cycles(last: int) -> tuple[range, range]:
    """Two whole cycles of nights. The first starts once the lookback is full and every log has a checkpoint."""
    return range(CYCLE + 1, 2 * CYCLE + 1), range(last - CYCLE + 1, last + 1)


def requests(bench: Bench) -> None:
    ours, last, counts = Embedded("on Azurite", bench.tiny, bench.report), bench.sizes.azurite_nights, {}
    bench.report.forget(REQUESTS)
    bench.tiny.answer(last)
    with Servers(bench.lakes) as servers:
        server = servers.get(azurite_server.azurite)
        servers.connect("lake", server.connection())
        lake = server.new_container()
        with (ours.pipeline / "pipeline.yml").open("a") as definition:
            definition.write(f'environments: {{azurite: {{lake: "{lake}", connection: lake}}}}\n')
        for cycle in cycles(last):
            if between := range(max(counts, default=0) + 1, cycle[0]):
                timed([sys.executable, SCRIPTS / "nightly.py", ours.pipeline, lake, *map(day, between)])
            for night in cycle:
                logged = _lines(server.log)
                timed(lakemint("run", ours.pipeline, "--date", day(night)))
                counts[night] = _lines(server.log) - logged
            bench.report.say(f"requests of nights {cycle[0]} to {cycle[-1]}: {[counts[night] for night in cycle]}")
        _download(server.connection_string(), str(urlsplit(lake).username), ours.lake)
    ours.check(last)
    bench.report.note(REQUESTS, {"cycles": [[counts[night] for night in cycle] for cycle in cycles(last)]})


def _lines(log: Path) -> int:
    return log.read_bytes().count(b"\n")


def _download(connection: str, container: str, lake: Path) -> None:
    with ContainerClient.from_connection_string(connection, container) as client:
        for name in client.list_blob_names():
            if name.startswith(("silver/", "gold/")):
                (lake / name).parent.mkdir(parents=True, exist_ok=True)
                (lake / name).write_bytes(client.download_blob(name).readall())
