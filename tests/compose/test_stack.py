"""The services of docker-compose.yml, as plain processes. No container is run."""

import json
import re
from contextlib import closing

import httpx
import pytest

from compose.compose_file import copy_project, make_env, services
from compose.plain_stack import PlainStack
from lakemint.jobs.job import LAYERS
from pipelines import D1, D2, Pipeline
from servers import free_port, wait_until
from spark_cluster import STUCK_ONCE, descendants, has_ended, page, spark_ui, stuck_process

pytestmark = [pytest.mark.spark, pytest.mark.xdist_group("compose")]

GOLD = "SELECT * FROM gold.revenue ORDER BY ALL"
RUN = "/api/v2/dags/shop/dagRuns/night"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return copy_project(tmp_path_factory.mktemp("project"))


@pytest.fixture(scope="module")
def stack(project, tmp_path_factory):
    make_env(project)
    with PlainStack(services(project, "--profile", "retail"), tmp_path_factory.mktemp("stack")) as stack:
        stack.up("airflow-setup")
        yield stack


def lakemint(stack, *arguments):
    """As `docker compose exec airflow-scheduler lakemint ...`."""
    done = stack.exec("airflow-scheduler", "lakemint", *arguments, "--engine", "embedded")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def signed_in(stack, password):
    api = httpx.Client(base_url=stack.url(8080), timeout=None, trust_env=False)
    assert api.post("/auth/token", json={"username": "admin", "password": "admin"}).status_code == 401
    token = api.post("/auth/token", json={"username": "admin", "password": password}).json()["access_token"]
    api.headers["Authorization"] = f"Bearer {token}"
    return api


def add_orders(pipeline):
    buyer = {"type": "string", "from": "id", "pii": "hash"}
    pipeline.entity("orders", {"sold_at": "timestamp", "amount": "decimal(12,2)", "buyer": buyer}, keys="buyer")
    pipeline.write(
        "gold/revenue.sql", "SELECT DATE(sold_at) AS day, buyer, SUM(amount) AS revenue FROM silver.orders GROUP BY ALL"
    )
    for day, amounts in {D1: {1: "70.10", 2: "30"}, D2: {2: "35.25", 3: "5"}}.items():
        pipeline.deliver(
            "orders", day, [{"id": i, "sold_at": f"{day} 23:30:00", "amount": amounts[i]} for i in amounts]
        )


def applications(stack, state):
    return [application["name"] for application in json.loads(page(f"{stack.url(8081)}/json/"))[state]]


def test_the_retail_servers_feed_a_day_that_reconciles(stack, project):
    stack.up("retail-sftp")
    [day] = (folder.name for folder in (stack.folder / "tills/outbox/pos").iterdir())
    again = stack.exec("retail-seed", *stack.services["retail-seed"]["command"])
    assert (again.returncode, again.stdout) == (0, "")
    # The checks compare the tills' files with the ERP's totals and with Kafka's payments.
    report = lakemint(stack, "run", project / "include/retail", "--date", day)
    assert re.search("Published .*gold.daily_store_sales.*gold.upi_settlement", report)
    stack.down("retail-sftp", "retail-kafka", "retail-erp")


def test_the_dag_runs_each_layer_on_the_cluster_and_a_killed_task_ends_its_job(stack, project, tmp_path, monkeypatch):
    secrets, ui, marker = make_env(project), free_port(), tmp_path / "stuck"
    environment = {
        "lake": "abfss://lake@devstoreaccount1.dfs.core.windows.net/shop",
        "privacy_key": "privacy_key",
        "engine": "spark",
        "spark": {"conf": {"spark.sql.shuffle.partitions": 1, "spark.ui.port": ui}},
    }
    shop = Pipeline(project / "include/shop", environments={"compose": environment})
    local = Pipeline(tmp_path, environments={"dev": {"privacy_key": "same"}})
    monkeypatch.setenv("AIRFLOW_CONN_SAME", f"generic://:{secrets['PRIVACY_KEY']}@")
    for pipeline in (shop, local):
        add_orders(pipeline)
    shop.write("gold/package.py", STUCK_ONCE.format(marker=str(marker)))
    local.run(D1, "--to", D2)
    lakemint(stack, "land", shop.folder, "--date", D1)  # with two dates to parse, bronze uses the executors

    def task_logs():
        return "\n".join(file.read_text() for file in sorted(stack.folder.glob("airflow/logs/dag_id=shop/**/*.log")))

    def has_finished():
        return api.get(RUN).json()["state"] in ("success", "failed")

    stack.up("airflow-dag-processor", "airflow-triggerer", "airflow-scheduler")
    with closing(signed_in(stack, secrets["AIRFLOW_ADMIN_PASSWORD"])) as api:
        wait_until(lambda: api.patch("/api/v2/dags/shop", json={"is_paused": False}).is_success)
        stack.down("airflow-dag-processor", "airflow-triggerer")  # the run needs neither, and they are never idle
        request = {"dag_run_id": "night", "logical_date": None, "conf": {"date": D2}}
        api.post("/api/v2/dags/shop/dagRuns", json=request).raise_for_status()

        wait_until(lambda: stuck_process(marker) or has_finished(), task_logs)
        executor = stuck_process(marker)
        assert executor and applications(stack, "activeapps") == ["lakemint-shop-reconcile"], task_logs()
        processes, shown = descendants(), spark_ui(f"http://127.0.0.1:{ui}")
        drivers = [(process, variables) for process, line, variables in processes if "spark_jobs/reconcile.py" in line]

        # Clearing a running task kills it, and runs it again.
        clearing = {"dag_run_id": "night", "task_ids": ["reconcile"], "only_failed": False, "dry_run": False}
        api.post("/api/v2/dags/shop/clearTaskInstances", json=clearing).raise_for_status()
        wait_until(lambda: all(map(has_ended, [executor, *(process for process, _ in drivers)])), task_logs)
        wait_until(has_finished, task_logs)
        assert api.get(RUN).json()["state"] == "success", task_logs()
        assert api.get("/api/v2/importErrors").json()["total_entries"] == 0
        tasks = api.get(f"{RUN}/taskInstances").text

    assert json.loads(lakemint(stack, "sql", shop.folder, GOLD, "--format", "json")) == local.json("sql", GOLD) != []
    assert "true" in lakemint(stack, "sql", shop.folder, "SELECT is_shipped FROM gold.package", "--format", "json")
    # A job starts an application only if it has something to compute, which publishing has not.
    assert {f"lakemint-shop-{layer}" for layer in LAYERS[:-1]} == {*applications(stack, "completedapps")}
    assert not applications(stack, "activeapps")
    assert {*re.findall(r"Spark-Submit cmd: .*?spark_jobs/(\w+)\.py", task_logs())} == {*LAYERS}

    assert len(drivers) == 2  # the JVM and Python
    for _, variables in drivers:
        assert {it for it in variables if "AIRFLOW" in it} == {"AIRFLOW_CONN_WASB_DEFAULT", "AIRFLOW_CONN_PRIVACY_KEY"}
    worker_logs = [file.read_text() for file in stack.folder.glob("spark/*/*/std*")]
    public = [shown, tasks, task_logs(), *worker_logs, *map(stack.log, stack.processes), *(it[1] for it in processes)]
    assert worker_logs and "fs.azure.account.key" in shown
    assert not [n for n, v in secrets.items() if not n.startswith("LAKEMINT") and any(v in text for text in public)]
