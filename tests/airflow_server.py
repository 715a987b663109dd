"""A real Airflow on loopback: API server, scheduler, DAG processor and triggerer, on PostgreSQL.

server = AirflowServer(home)
shop = server.pipeline("shop")
with server.running():
    run = server.trigger("shop", date="2026-10-01")
    assert server.wait_for_end("shop", run) == "success"
"""

import json
import os
import secrets
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import httpx
import psycopg

from database_servers import PASSWORD, postgres_programs, start_postgres
from lakemint.airflow.local import LocalAirflow
from pipelines import Pipeline
from servers import PATIENCE, free_port, require, wait_until

ROOT = Path(__file__).parents[1]
_ENDED = ("success", "failed")
# Tasks are forked from the scheduler, so what it has imported costs them nothing.
_PRELOAD = "import lakemint.validation, lakemint.stages, lakemint.engines.embedded, lakemint.storage.delta; "
_MAIN = "from airflow.__main__ import main; main()"


class AirflowServer:
    """Add pipelines, DAG files and `environment` settings before `running`: DAG files are parsed once."""

    def __init__(self, home, folders=("dags", "spark_jobs"), preload=True):
        self.home, self.port, self.password = Path(home), free_port(), secrets.token_hex(8)
        self.url = f"http://127.0.0.1:{self.port}"
        self._preload = _PRELOAD if preload else ""
        for folder in folders:
            shutil.copytree(ROOT / folder, self.home / folder, dirs_exist_ok=True)
        (self.home / "passwords.json").write_text(json.dumps({"admin": self.password}))
        self.environment = LocalAirflow(self.home).environment | {
            "AIRFLOW__API__BASE_URL": self.url,
            "AIRFLOW__API_AUTH__JWT_SECRET": secrets.token_hex(64),
            "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"{self.url}/execution/",
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": "admin:admin",
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(self.home / "passwords.json"),
            "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "False",
            "AIRFLOW__CORE__PARALLELISM": "4",
            "AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT": str(PATIENCE),
            "AIRFLOW__DAG_PROCESSOR__DAG_FILE_PROCESSOR_TIMEOUT": str(PATIENCE),
            "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "3600",
            "AIRFLOW__WORKERS__MIN_HEARTBEAT_INTERVAL": "1",  # a worker may idle this long after each task
            "AIRFLOW__WORKERS__EXECUTION_API_TIMEOUT": "120",
            "AIRFLOW__LAKEMINT__POKE_INTERVAL": "5",
            "AIRFLOW__LAKEMINT__RETRY_DELAY": "5",
        }

    def pipeline(self, name="shop", **settings):
        return Pipeline(self.home / "include" / name, name=name, **settings)

    @contextmanager
    def running(self):
        require(postgres_programs(), "needs PostgreSQL: apt-get install postgresql")
        with ExitStack() as stack:
            database = stack.enter_context(start_postgres())
            address = f"reader:{quote(PASSWORD, safe='')}@127.0.0.1:{database.port}/shop"
            self.environment["AIRFLOW__DATABASE__SQL_ALCHEMY_CONN"] = f"postgresql+psycopg://{address}"
            self._database = stack.enter_context(psycopg.connect(f"postgresql://{address}", autocommit=True))
            self.airflow("db", "migrate")
            self._services = {}
            stack.callback(self._stop_services)
            self._start("api-server", "--host", "127.0.0.1", "--port", str(self.port))
            self._start("dag-processor")
            self._start("triggerer", "--skip-serve-logs")
            self.client = stack.enter_context(httpx.Client(base_url=self.url, timeout=PATIENCE, trust_env=False))
            self.wait_until(self._log_in)
            self._start("scheduler", "--skip-serve-logs", before=self._preload)
            yield self

    def airflow(self, *arguments):
        command = [sys.executable, "-P", "-m", "airflow", *arguments]
        process = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        assert process.returncode == 0, (process.stdout + process.stderr)[-8000:]
        return process.stdout

    def api(self, method, path, **body):
        """The REST API that the UI uses."""
        response = self.client.request(method, f"/api/v2/{path}", json=body or None)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def query(self, sql, *values):
        return self._database.execute(sql, values or None).fetchall()

    def wait_until(self, condition, describe=lambda: "still not so"):
        def holds():
            for name, process in self._services.items():
                assert process.poll() is None, (self.home / f"{name}.log").read_text()[-4000:]
            return condition()

        return wait_until(holds, describe)

    def wait_for_dag(self, dag_id):
        self.wait_until(
            lambda: self.query("SELECT 1 FROM serialized_dag WHERE dag_id = %s", dag_id),
            lambda: self.query("SELECT stacktrace FROM import_error"),
        )

    def trigger(self, dag_id, **conf):
        """Starts a manual run, and returns its id."""
        self.wait_for_dag(dag_id)
        return self.api("POST", f"dags/{dag_id}/dagRuns", logical_date=None, conf=conf)["dag_run_id"]

    def runs(self, dag_id):
        """Each run's state by its id, oldest first."""
        return dict(self.query("SELECT run_id, state FROM dag_run WHERE dag_id = %s ORDER BY id", dag_id))

    def tasks(self, dag_id, run_id, column="state"):
        sql = f"SELECT task_id, {column} FROM task_instance WHERE dag_id = %s AND run_id = %s ORDER BY try_number"
        return dict(self.query(sql, dag_id, run_id))

    def wait_for_task(self, dag_id, run_id, task_id, *states):
        def has_state():
            has_ended = self.runs(dag_id)[run_id] in _ENDED
            tasks = self.tasks(dag_id, run_id)
            assert tasks[task_id] in states or not has_ended, f"{tasks}\n{self.log(dag_id, run_id)[-4000:]}"
            return tasks[task_id] in states

        self.wait_until(has_state, lambda: self.tasks(dag_id, run_id))

    def wait_for_end(self, dag_id, run_id):
        """The run's final state."""
        self.wait_until(lambda: self.runs(dag_id)[run_id] in _ENDED, lambda: self.tasks(dag_id, run_id))
        return self.runs(dag_id)[run_id]

    def log(self, dag_id, run_id, task_id="*"):
        files = (self.home / "logs" / f"dag_id={dag_id}" / f"run_id={run_id}").glob(f"task_id={task_id}/**/*.log")
        return "".join(file.read_text() for file in sorted(files, key=lambda file: file.stat().st_mtime))

    def _log_in(self):
        with suppress(httpx.TransportError):
            response = self.client.post("/auth/token", json={"username": "admin", "password": self.password})
            self.client.headers["Authorization"] = f"Bearer {response.raise_for_status().json()['access_token']}"
            return True

    def _start(self, name, *arguments, before=""):
        with (self.home / f"{name}.log").open("wb") as log:
            self._services[name] = subprocess.Popen(
                [sys.executable, "-P", "-c", before + _MAIN, name, *arguments],
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def _stop_services(self):
        for process in self._services.values():
            process.terminate()
        deadline = time.monotonic() + 10
        for process in self._services.values():
            with suppress(subprocess.TimeoutExpired):
                process.wait(max(deadline - time.monotonic(), 0))
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
