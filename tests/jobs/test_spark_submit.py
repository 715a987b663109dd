"""The files of spark_jobs/ under the real `spark-submit`: by hand, and from a task."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from lakemint.errors import TransientError
from lakemint.jobs import Job
from pipelines import D1, D2, Pipeline
from servers import PATIENCE
from spark_cluster import PROGRAMS

pytestmark = pytest.mark.spark

JOBS = Path(__file__).parents[2] / "spark_jobs"


@pytest.fixture(autouse=True)
def on_loopback(monkeypatch):
    variables = {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


def by_hand(job, *arguments, status=0):
    settings = ["--master", "local[2]", "--conf", "spark.ui.enabled=false", "--conf", "spark.sql.shuffle.partitions=1"]
    process = subprocess.run(
        [PROGRAMS / "spark-submit", *settings, JOBS / f"{job}.py", *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=PATIENCE,
    )
    assert process.returncode == status, process.stdout[-8000:]
    return process.stdout


def test_by_hand_a_job_builds_its_own_layer_and_a_hold_exits_with_3(shop, tmp_path):
    shop.entity("orders", {"id": "int", "amount": "int"})
    shop.write("gold/revenue.sql", "SELECT SUM(amount) AS revenue FROM silver.orders")
    shop.deliver("orders", D1, [{"id": 1, "amount": 70}, {"id": 2, "amount": 30}])
    shop.lake = tmp_path / "elsewhere"
    arguments = [shop.folder, "--date", D1, "--lake", shop.lake]
    shop.command("land", *arguments[1:])

    by_hand("bronze", *arguments)
    assert (len(shop.table("bronze/src_orders")), shop.has("silver/orders")) == (2, False)
    shop.run(D2, "--lake", shop.lake, status=3)
    assert f"HELD {D2} orders" in by_hand("gold", *arguments, status=3)


def test_a_query_that_fails_is_named_and_its_value_is_not(tmp_path, monkeypatch, submit, job_log):
    conf = {"spark.ui.enabled": False, "spark.sql.shuffle.partitions": 1}
    shop = Pipeline(tmp_path / "shop", environments={"prod": {"engine": "spark", "spark": {"conf": conf}}})
    shop.entity("people", {"name": "string"})
    shop.deliver("people", D1, [{"name": "Asha Rao"}])
    shop.run(D1)
    shop.write("gold/broken.sql", "SELECT CAST(name AS int) AS number FROM silver.people")
    shop.write("gold/headcount.sql", "SELECT COUNT(*) AS people FROM silver.people")
    monkeypatch.setenv("AIRFLOW_CONN_SPARK_DEFAULT", json.dumps({"conn_type": "spark", "host": "local[2]"}))

    outcome = submit(shop, Job(("gold",), "night"))

    [failure] = outcome.failures
    assert (failure.subject, outcome.published) == ("gold.broken", ["gold.headcount"])
    assert "CAST_INVALID_INPUT" in failure.message and not isinstance(failure.error, TransientError)
    assert shop.rows("gold/headcount") == [(1,)]
    assert "CAST_INVALID_INPUT" in job_log.text
    assert "Asha" not in job_log.text + repr(outcome)
