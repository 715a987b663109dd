"""The same second night through the command line, a real Airflow scheduler, and `spark_jobs/`."""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from airflow_server import AirflowServer
from benchmarks import BIN, HERE, ROOT, BenchmarkError, day
from benchmarks.folders import write
from benchmarks.report import Report
from benchmarks.timing import Timing, timed, total, typical
from benchmarks.wide.orders import deliver_orders
from benchmarks.wide.trial import Trial

ENTITIES = 200
_PARSE = """
import sys
from airflow.dag_processing.dagbag import DagBag
bag = DagBag(sys.argv[1])
assert sys.argv[2] in bag.dags and not bag.import_errors, bag.import_errors
"""
_NO_TASKS = "from airflow.sdk import DAG\n\ndag = DAG('empty')\n"
_SAME_SHAPE = """
from airflow.sdk import DAG, BaseOperator, chain

class Idle(BaseOperator):
    def execute(self, context):
        pass

class Last(Idle):
    inherits_from_empty_operator = True

with DAG("empty"):
    tasks = [Idle(task_id=name) for name in ("land_pos", "bronze", "silver", "reconcile", "gate", "gold")]
    chain(*tasks)
    tasks >> Last(task_id="all_succeeded")
"""


def _before_night_2(trial: Trial) -> int:
    shutil.copytree(HERE / "pos", trial.pipeline)
    deliver_orders(trial, 1)
    timed(trial.night(1))
    return deliver_orders(trial, 2)


def command_line(trial: Trial) -> None:
    trial.time("night 2 by the command line", trial.night(2), _before_night_2(trial))
    trial.expect_orders()


def spark_jobs(trial: Trial) -> None:
    """`land`, and then the later stages in one application of `spark-submit`."""
    records, job = _before_night_2(trial), ROOT / "spark_jobs/gold.py"
    variables = ["env", f"PYSPARK_PYTHON={sys.executable}", "SPARK_LOCAL_IP=127.0.0.1"]
    submit = [*variables, BIN / "spark-submit", "--driver-memory", "4g", "--conf", "spark.ui.enabled=false"]
    submit += ["--conf", f"spark.sql.shuffle.partitions={2 * len(os.sched_getaffinity(0))}"]
    submit += [job, trial.pipeline, "--lake", trial.lake, "--stages", "bronze,silver,reconcile,gold"]
    timings = [timed(trial.command("land", "--date", day(2))), timed(submit)]
    trial.add("night 2 by `spark_jobs/`", total(timings), records)
    trial.expect_orders()


def _scheduler(tmp_path_factory: Any) -> Iterator[AirflowServer]:
    server = AirflowServer(tmp_path_factory.mktemp("airflow"), preload=False)
    del server.environment["AIRFLOW__WORKERS__MIN_HEARTBEAT_INTERVAL"]
    write(server.home / "dags/empty.py", _SAME_SHAPE)
    shutil.copytree(HERE / "pos", server.home / "include/pos")
    with server.running():
        _run_seconds(server, "empty")  # the API server's first task is slow
        yield server


def _run_seconds(server: AirflowServer, dag_id: str, **conf: str) -> float:
    run = server.trigger(dag_id, **conf)
    if server.wait_for_end(dag_id, run) != "success":
        raise BenchmarkError(f"The run of {dag_id} failed:\n{server.log(dag_id, run)[-3000:]}")
    [(span,)] = server.query("SELECT end_date - start_date FROM dag_run WHERE dag_id = %s AND run_id = %s", dag_id, run)
    return span.total_seconds()


def airflow(trial: Trial) -> None:
    """From the start of the DAG run to its end."""
    records, server = _before_night_2(trial), trial.servers.get(_scheduler)
    for name, target in (("source", trial.pipeline / "source"), ("lake", trial.lake)):
        (link := server.home / "include/pos" / name).unlink(missing_ok=True)
        link.symlink_to(target)
    seconds = _run_seconds(server, "pos", date=day(2))
    trial.add("night 2 by Airflow", Timing(seconds), records)
    trial.expect_orders()
    if trial.is_large:
        trial.report.compare("night 2 by Airflow", seconds, "an empty DAG of its shape", _run_seconds(server, "empty"))


def parsing(folder: Path, report: Report) -> None:
    """Both files of dags/, in one new process."""
    large = folder / "include/large"
    shutil.copytree(ROOT / "dags", folder / "dags")
    write(folder / "empty/empty.py", _NO_TASKS)
    write(large / "pipeline.yml", 'name: large\nschedule: "0 2 * * *"\nsla: "07:00"\n')
    entity, model = ((HERE / "pos" / it).read_text() for it in ("entities/orders.yml", "gold/daily_store_sales.sql"))
    for number in range(ENTITIES):
        write(large / f"entities/orders_{number}.yml", entity.replace("name: pos", f"name: pos_{number % 10}"))
        if number % 10 == 0:
            write(large / f"gold/sales_{number}.sql", model.replace("silver.orders", f"silver.orders_{number}"))

    def parse(dags: str, dag: str, repeats: int = 3) -> float:
        command = ["env", f"AIRFLOW_HOME={folder}", sys.executable, "-Pc", _PARSE, folder / dags, dag]
        return typical([timed(command) for _ in range(repeats)]).seconds

    parse("empty", "empty", 1)  # writes airflow.cfg
    work = f"parsing a DAG of {ENTITIES} entities, in a new process"
    report.compare(work, parse("dags", "large"), "an empty DAG", parse("empty", "empty"))


WORKLOADS = {"command-line": command_line, "airflow": airflow, "spark-jobs": spark_jobs}
