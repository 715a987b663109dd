"""A first night of orders from each type of source. The servers share the machine's cores with lakemint."""

import json
import os
import shutil
import sqlite3
import threading
from collections.abc import Callable
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, quote, urlsplit

import pyarrow.parquet as pq
from azure.storage.blob import ContainerClient

import azurite_server
import database_servers
import kafka_server
import s3_server
import sftp_server
from benchmarks import SCRIPTS, BenchmarkError, day, plain
from benchmarks.folders import borrowed, write
from benchmarks.timing import script_python, timed
from benchmarks.wide.orders import make_orders
from benchmarks.wide.trial import Trial, Workload

Source = dict[str, object]
PAGE = 1000  # records in an answer of the API
_COLUMNS = ", ".join(f"{name} varchar(40)" for name in plain.FIELDS)
_FUNCTION = """import pyarrow.parquet as pq

def orders():
    for batch in pq.ParquetFile("{file}").iter_batches():
        yield from batch.to_pylist()
"""


def _first_night(work: str, serve: Callable[[Trial], Source], share: int = 4) -> Workload:
    """`serve` offers the table `sent`, and gives the entity's source. `share` divides the records."""

    def workload(trial: Trial) -> None:
        make_orders(trial, 1, trial.records // share)
        trial.define_orders(source={"name": "pos", **serve(trial)})
        trial.time(work, trial.night(1), trial.count("sent"))
        trial.expect_orders()

    return workload


def _connected(trial: Trial, connection: str, **source: object) -> Source:
    trial.servers.connect("origin", connection)
    return {"connection": "origin", **source}


def _files(trial: Trial) -> dict[str, bytes]:
    trial.deliver(1, "FROM sent")
    return {f"{day(1)}/{file.name}": file.read_bytes() for file in trial.source(1).iterdir()}


def _json_lines(trial: Trial) -> list[str]:
    return [line for (line,) in trial.db.sql("SELECT to_json(sent)::VARCHAR FROM sent").fetchall()]


def _external(trial: Trial) -> Source:
    trial.deliver(1, "FROM sent")
    shutil.move(trial.source(1), trial.lake / f"landing/pos/orders/load_date={day(1)}")
    return {"type": "external", "path": "landing/pos/orders/load_date={date}/*"}


def _sftp(trial: Trial) -> Source:
    trial.deliver(1, "FROM sent")
    for file in trial.source(1).iterdir():
        os.utime(file, (0, 0))  # a run waits two seconds for a fresh file
    connection = trial.servers.get(sftp_server.sftp).connection()
    return _connected(trial, connection, path=f"{trial.pipeline}/source/{{date}}/*")


def _s3(trial: Trial) -> Source:
    server = trial.servers.get(s3_server.s3)
    bucket, client = server.new_bucket(), server.client()
    for name, content in _files(trial).items():
        client.put_object(Bucket=bucket, Key=name, Body=content)
    return _connected(trial, server.connection(), path=f"s3://{bucket}/{{date}}/*")


def _blob(trial: Trial) -> Source:
    server = trial.servers.get(azurite_server.azurite)
    address = server.new_container()
    with ContainerClient.from_connection_string(server.connection_string(), urlsplit(address).username) as client:
        for name, content in _files(trial).items():
            client.upload_blob(name, content)
    return _connected(trial, server.connection(), path=f"{address}/{{date}}/*")


def _postgres(trial: Trial) -> Source:
    server, file = trial.servers.get(database_servers.postgres), trial.folder / "orders.csv"
    table = server.new_table(_COLUMNS)
    trial.db.execute(f"COPY sent TO '{file}'")
    server.execute(f"\\copy {table} FROM '{file}' CSV HEADER\nVACUUM FREEZE ANALYZE {table}")
    source = _connected(trial, server.connection(), type="sql", table=table)
    if trial.is_large:
        _land_beside_dlt(trial, source, server.port)
    return source


def _land_beside_dlt(trial: Trial, source: Source, port: int) -> None:
    trial.define_orders(source={"name": "pos", **source})
    with borrowed(trial.lake):
        ours = timed(trial.command("land", "--date", day(1)))
    script, out = SCRIPTS / "dlt_postgres.py", trial.folder / "dlt"
    url = f"postgresql+psycopg2://reader:{quote(database_servers.PASSWORD, safe='')}@127.0.0.1:{port}/shop"
    theirs = timed([script_python(script), script, url, source["table"], "connectorx", out])
    if sum(pq.read_metadata(file).num_rows for file in out.glob("erp/*/*.parquet")) != (rows := trial.count("sent")):
        raise BenchmarkError(f"dlt did not copy the {rows:,} rows.")
    trial.report.compare(f"landing {rows:,} PostgreSQL rows", ours.seconds, "dlt with ConnectorX", theirs.seconds)


def _mariadb(trial: Trial) -> Source:
    server = trial.servers.get(database_servers.mariadb)
    table, rows = server.new_table(_COLUMNS), trial.db.sql("FROM sent").fetchall()
    for first in range(0, len(rows), 20_000):
        server.execute(f"INSERT INTO {table} VALUES {', '.join(map(repr, rows[first : first + 20_000]))}")
    return _connected(trial, server.connection(), type="sql", table=table)


def _sqlite(trial: Trial) -> Source:
    file, marks = trial.folder / "shop.db", ", ".join("?" * len(plain.FIELDS))
    with closing(sqlite3.connect(file)) as db, db:
        db.execute(f"CREATE TABLE orders ({_COLUMNS})")
        db.executemany(f"INSERT INTO orders VALUES ({marks})", trial.db.sql("FROM sent").fetchall())
    return _connected(trial, json.dumps({"conn_type": "sqlite", "host": str(file)}), type="sql", table="orders")


def _kafka(trial: Trial) -> Source:
    server, lines = trial.servers.get(kafka_server.kafka), _json_lines(trial)
    topic = server.new_topic(partitions=4)
    for first in range(0, len(lines), 50_000):  # a producer queues at most 100,000
        server.produce(topic, lines[first : first + 50_000])
    # Past the tests' relay, which is written in Python.
    direct = {"bootstrap.servers": server.direct["bootstrap.servers"]}
    return _connected(trial, json.dumps({"conn_type": "kafka", "extra": direct}), type="kafka", topic=topic)


def _rest(trial: Trial) -> Source:
    lines = _json_lines(trial)

    class Pages(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            first = int(parse_qs(urlsplit(self.path).query).get("cursor", ["0"])[0])
            following = first + PAGE if first + PAGE < len(lines) else "null"
            body = f'{{"items": [{",".join(lines[first : first + PAGE])}], "next": {following}}}'.encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    server = trial.servers.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Pages))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    trial.servers.callback(server.shutdown)
    connection = json.dumps({"conn_type": "http", "host": "127.0.0.1", "port": server.server_port})
    paging = {"type": "cursor", "field": "next"}
    return _connected(trial, connection, type="rest", path="/orders", records="items", paging=paging)


def _python(trial: Trial) -> Source:
    file = trial.folder / "orders.parquet"
    trial.db.execute(f"COPY sent TO '{file}'")
    write(trial.pipeline / "sources/pos.py", _FUNCTION.format(file=file))
    return {"type": "python", "function": "sources/pos.py:orders"}


WORKLOADS = {
    "external": _first_night("external files", _external, 2),
    "sftp": _first_night("files over SFTP", _sftp),
    "s3": _first_night("files from S3, on moto", _s3),
    "blob": _first_night("files from Blob Storage, on Azurite", _blob),
    "postgres": _first_night("PostgreSQL", _postgres, 1),
    "mariadb": _first_night("MariaDB", _mariadb),
    "sqlite": _first_night("SQLite", _sqlite),
    "kafka": _first_night("Kafka", _kafka),
    "rest": _first_night("REST, in pages of 1,000", _rest),
    "python": _first_night("a Python function's dicts", _python),
}
