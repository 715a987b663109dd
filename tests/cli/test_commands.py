import json
import shlex
import subprocess
import sys
import time

import pytest
from typer.testing import CliRunner

from lakemint.cli import app
from pipelines import D1, D2, Pipeline


@pytest.fixture
def loaded(tmp_path):
    shop = Pipeline(tmp_path, timezone="Asia/Kolkata")
    shop.entity("t", {"name": "string", "amount": "decimal(22,2)", "ts": "timestamp"})
    shop.deliver("t", D1, [{"name": "=1+1 [red]\x1b[2J", "amount": "12345678901234567890.50", "ts": f"{D1} 01:00:00"}])
    shop.run(D1)
    return shop


def lakemint(*arguments, code="from lakemint.cli import main; main()"):
    return subprocess.run([sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True)


def test_off_databricks_a_run_is_refused_before_it_lands_and_land_works(tmp_path):
    shop = Pipeline(tmp_path, environments={"prod": {"engine": "databricks"}})
    shop.entity("t", {"id": "int"})
    shop.deliver("t", D1, [{"id": 1}])
    refused = CliRunner().invoke(app, ["run", str(tmp_path), "--date", D1])
    assert (refused.exit_code, "only inside a Databricks job" in refused.output) == (2, True)
    assert not list(shop.lake.rglob("*.json"))
    assert CliRunner().invoke(app, ["land", str(tmp_path), "--date", D1]).exit_code == 0
    assert list(shop.lake.glob("landing/**/a.json"))


def test_sql_formats_keep_values_exact_and_text_inert(loaded):
    query = "SELECT name, amount, ts FROM silver.t"
    done = lakemint("sql", loaded.folder, query, "--format", "json")
    assert json.loads(done.stdout, parse_float=str) == [
        {"name": "=1+1 [red]\x1b[2J", "amount": "12345678901234567890.50", "ts": f"{D1}T01:00:00+05:30"}
    ]
    assert done.stderr == ""
    assert loaded.command("sql", query, "--format", "csv").splitlines()[1].startswith("'=1+1")
    assert "=1+1 [red]\\x1b[2J" in loaded.command("sql", query)


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM silver.t",
        "DROP TABLE silver.t",
        "SELECT 1; DROP TABLE silver.t",
        "INSERT OVERWRITE DIRECTORY 'out' USING parquet SELECT 1",
        "WITH x AS (SELECT 1) INSERT INTO silver.t SELECT * FROM x",
        "SELECT * FROM parquet.`lake/bronze/src_t`",
    ],
)
def test_sql_only_reads_the_pipelines_tables(loaded, query):
    before = loaded.versions()
    loaded.command("sql", query, status=2)
    assert loaded.versions() == before


def test_every_audit_table_answers(loaded):
    from lakemint.audit.tables import TABLES

    counts = {table: len(loaded.sql(f"SELECT * FROM {table}")) for table in TABLES}
    assert {table for table, rows in counts.items() if rows} == {"audit.deliveries", "audit.loads", "audit.entities"}


def test_usage_errors(loaded, tmp_path):
    assert "on or after" in loaded.run(D2, "--to", D1, status=2)
    loaded.run("01/10/2026", status=2)
    assert "no environment `prod`" in loaded.run(D1, "--env", "prod", status=2)
    done = lakemint("status", tmp_path / "nowhere")
    assert (done.returncode, done.stdout) == (2, "")
    assert "has no pipeline.yml" in done.stderr


def test_the_lake_is_the_option_or_the_environments(tmp_path, monkeypatch):
    shop = Pipeline(tmp_path / "shop", environments={"dev": {"lake": "./one"}, "test": {"lake": "./two"}})
    monkeypatch.chdir(tmp_path)
    shop.command("status")
    assert not (shop.folder / "one").exists()
    shop.run(D1)
    monkeypatch.setenv("LAKEMINT_ENV", "test")
    shop.run(D1)
    shop.run(D1, "--lake", "three")
    assert {str(path.parent.relative_to(tmp_path)) for path in tmp_path.rglob("_ledger")} == {
        "shop/one",
        "shop/two",
        "three",
    }


@pytest.mark.parametrize(
    "arguments",
    [["validate"], ["status"], ["status", "--date", D1], ["explain"], ["replay", "t"], ["run", "--date", D1]],
)
def test_commands_with_nothing_to_compute_start_no_engine(loaded, arguments):
    code = (
        "import sys; sys.modules.update(pyspark=None, pysail=None, airflow=None); from lakemint.cli import main; main()"
    )
    done = lakemint(arguments[0], loaded.folder, *arguments[1:], code=code)
    assert done.returncode == 0, done.stderr


def test_status_answers_while_a_model_has_a_mistake(loaded):
    loaded.write("gold/wrong.sql", "SELECT nmae FROM silver.t")
    assert "unknown column `nmae`" in loaded.command("validate", status=2)
    assert [load["accepted"] for day in loaded.json("status")["dates"] for load in day["loads"]] == [1]


def test_a_missing_extra_names_its_install_command(loaded):
    code = "import sys, pyspark; sys.modules['pyspark.core'] = None; from lakemint.cli import main; main()"
    done = lakemint("rebuild", loaded.folder, "t", "--engine", "spark", code=code)
    assert done.returncode == 2
    assert done.stderr.count("pip install '.[spark]'") == 1


def test_long_steps_report_progress(loaded, monkeypatch):
    monkeypatch.setattr("lakemint.progress.FIRST_SECONDS", 0.0001)
    assert "silver t: working" in loaded.command("rebuild", "t")


def test_the_command_that_a_hold_suggests_reaches_the_same_lake(loaded, tmp_path):
    other = tmp_path / "another lake"
    suggestion = loaded.run(D2, "--lake", other, status=3).partition("Or accept it: lakemint ")[2].splitlines()[0]
    assert lakemint(*shlex.split(suggestion)).returncode == 0
    loaded.run(D2, "--lake", other)


def test_sql_knows_the_clock_and_describes_tables(loaded):
    query = "SELECT 'now()', current_date = to_date(now( )), unix_seconds(CURRENT_TIMESTAMP()) AS seconds"
    before = int(time.time())
    [(text, is_today, seconds)] = loaded.sql(query)
    assert (text, is_today) == ("now()", True)
    assert before <= seconds <= time.time()
    assert loaded.sql("describe silver.t")[:2] == [("name", "string"), ("amount", "decimal(22,2)")]
    assert {("silver.t_quarantine",), ("audit.loads",)} <= set(loaded.sql("SHOW TABLES;"))
