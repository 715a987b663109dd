"""A real Spark Connect server, and ways to watch a cluster and the jobs on it."""

import json
import os
import sys
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.request import urlopen

import psutil

from lakemint.storage.azure import hadoop
from servers import PATIENCE, QUICK_JVM, free_port, is_listening, running

PROGRAMS = Path(sys.executable).parent

# The first query to reach it stays in Python on an executor, until that process is ended.
STUCK_ONCE = """
# inputs: silver.orders
from pyspark.sql import functions as F


def model(orders):
    @F.udf("boolean", useArrow=False)
    def is_shipped(_):
        import os, pathlib, time, lakemint

        marker = pathlib.Path({marker!r})
        if not marker.exists():
            marker.write_text(str(os.getpid()))
            time.sleep(3600)
        return ".zip/" in lakemint.__file__

    return orders.select(is_shipped("amount").alias("is_shipped")).distinct()
"""


def stuck_process(marker):
    """The executor's Python, once STUCK_ONCE holds it."""
    return psutil.Process(int(text)) if marker.exists() and (text := marker.read_text()) else None


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def descendants():
    """The command line and the variables of each process that this test started, directly or not."""
    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            found.append((process, " ".join(process.cmdline()), process.environ()))
    return found


def page(url):
    with urlopen(url, timeout=PATIENCE) as response:
        return response.read().decode()


def _api(base):
    [application] = json.loads(page(f"{base}/api/v1/applications"))
    return f"{base}/api/v1/applications/{application['id']}"


def running_jobs(base):
    return json.loads(page(f"{_api(base)}/jobs?status=running"))


def spark_ui(base):
    """All that an application's UI shows of its settings, jobs and queries."""
    api = _api(base)
    paths = [f"{api}/{name}" for name in ("environment", "jobs", "stages", "sql?details=true&length=1000")]
    queries = json.loads(page(paths[-1]))
    assert queries
    return "\n".join(map(page, [*paths, *(f"{base}/SQL/execution/?id={query['id']}" for query in queries[-3:])]))


@dataclass(frozen=True)
class ConnectServer:
    port: int
    ui: str
    log: Path

    def connection(self):
        return json.dumps({"conn_type": "spark_connect", "host": "127.0.0.1", "port": self.port})


@contextmanager
def connect_server(folder, container):
    """With one executor in a JVM of its own, and the driver for the lake in `container`, but no credentials."""
    port, ui = free_port(), free_port()
    server = ConnectServer(port, f"http://127.0.0.1:{ui}", folder / "connect.log")
    settings = hadoop.launch_settings(container) | {
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": port,
        "spark.ui.port": ui,
        "spark.connect.execute.manager.detachedTimeout": "1d",  # so that only its client ends a query
    }
    command = [PROGRAMS / "spark-submit", "--master", "local-cluster[1,2,1024]"]
    command += [word for name, value in settings.items() for word in ("--conf", f"{name}={value}")]
    command += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"]
    variables = {name: value for name, value in os.environ.items() if not name.startswith("AIRFLOW")} | {
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_WORKER_DIR": str(folder / "worker"),
        "JAVA_TOOL_OPTIONS": QUICK_JVM,
    }
    with running(command, server.log, lambda: is_listening(port), PATIENCE, cwd=folder, env=variables):
        yield server
