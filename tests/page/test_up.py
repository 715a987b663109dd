"""`lakemint up`, and the way from an alert to published gold in a real browser."""

import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from datetime import date
from pathlib import Path

import httpx
import psutil
import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from lakemint.airflow.local import LocalAirflow
from lakemint.cli import app
from page_projects import MARKUP, PATIENCE, add_revenue, chromium, copy_airflow_files, log_in, revenue, watched_page
from pipelines import D1, D2, Pipeline
from servers import free_port, is_listening, wait_until
from webhook_server import ALERTS, Webhooks

pytestmark = pytest.mark.xdist_group("lakemint_up")


class Up:
    def __init__(self, home, port, process):
        self.home, self.port, self.process = home, port, process
        self.address = f"http://127.0.0.1:{port}"

    def output(self):
        return (self.home / "up.out").read_text()

    def wait_for(self, pattern):
        def printed():
            assert self.process.poll() is None, self.output()
            return re.search(pattern, self.output())

        return wait_until(printed, self.output)

    def family(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def assert_stops_on(self, number):
        family = self.family()
        self.process.send_signal(number)
        assert self.process.wait(PATIENCE) == 0, self.output()
        assert family and not list(filter(is_alive, family))
        assert not is_listening(self.port)


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def listening_addresses(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            yield from (tuple(it.laddr) for it in process.net_connections() if it.status == psutil.CONN_LISTEN)


@contextmanager
def started(home, **variables):
    port = free_port()
    command = [Path(sys.executable).with_name("lakemint"), "up", home, "--port", str(port)]
    with (home / "up.out").open("wb") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, env=os.environ | variables)
    try:
        yield Up(home, port, process)
    finally:
        process.terminate()
        process.wait(PATIENCE)


def approve(view, reason):
    view.get_by_role("button", name="Approve…").click()
    view.get_by_label("Reason").fill(reason)
    view.get_by_role("button", name="Approve and publish").click()


def test_from_an_alert_to_published_gold(tmp_path):
    """A sensor waits for `shop`. For `idle` none does, and its DAG is paused."""
    copy_airflow_files(tmp_path)
    shop = add_revenue(Pipeline(tmp_path / "include/shop", alerts={"slack": ALERTS["slack"]}))
    idle = add_revenue(Pipeline(tmp_path / "include/idle", name="idle"))
    with (
        Webhooks() as webhooks,
        started(tmp_path, AIRFLOW__LAKEMINT__POKE_INTERVAL="5", **webhooks.variables) as up,
        httpx.Client(base_url=up.address, timeout=PATIENCE, trust_env=False) as api,
    ):
        idle.run(D1)
        idle.run(D2, status=3)
        user, password = up.wait_for(r"User: +(\S+)\nPassword: (\S+)\n").groups()
        assert f"{up.address}/lakemint/" in up.output()
        token = api.post("/auth/token", json={"username": user, "password": password}).json()["access_token"]
        api.headers["Authorization"] = f"Bearer {token}"

        def runs(dag):
            return api.get(f"/api/v2/dags/{dag}/dagRuns").json()["dag_runs"]

        wait_until(lambda: api.patch("/api/v2/dags/shop", json={"is_paused": False}).is_success)
        run_id = api.post(f"/lakemint/api/pipelines/shop/dates/{D2}/run", json={}).json()["run_id"]
        gate = f"/api/v2/dags/shop/dagRuns/{run_id}/taskInstances/gate"
        alert = wait_until(lambda: next((it for it in webhooks.slack if "matches_erp" in it.text), None), up.output)
        wait_until(lambda: api.get(gate).json()["state"] == "up_for_reschedule")
        assert api.get(f"{gate}/links").json()["extra_links"]["lakemint"] == alert.links[0]
        assert not shop.has("gold/revenue")

        with chromium() as browser, watched_page(browser, up.address) as page:
            page.goto(alert.links[0])
            log_in(page, user, password)
            expect(page.get_by_role("heading", name="2 October 2026")).to_be_visible()
            cells = page.get_by_role("region", name="Differing keys of matches_erp").get_by_role("cell")
            expect(cells).to_have_text([f"day {D2}store {MARKUP}", "revenue", "70", "100", "\u221230 (30.0%)"])
            approve(page, "Finance confirmed the total.")
            expect(page.locator(".verdict")).to_contain_text(f"Gold is published through {D2}")
            expect(page.get_by_role("region", name="Decisions")).to_contain_text(user)
            assert revenue(shop) == {D2: 70}

            page.goto("/dags/idle")
            page.get_by_role("link", name="lakemint").and_(page.locator("[href*='/dags/idle/']")).click()
            tab = page.frame_locator("iframe")
            tab.get_by_role("link", name=D2).click()
            approve(tab, "The same again.")
            expect(tab.locator(".verdict")).to_contain_text(f"Gold is published through {D2}")
            assert revenue(idle) == {D1: 100, D2: 70}

        wait_until(lambda: api.get("/api/v2/dags/idle").json()["is_paused"], lambda: runs("idle"))
        assert [(run["state"], run["triggering_user_name"]) for run in runs("idle")] == [("success", user)]
        assert [(it["by"], it["reason"]) for it in shop.json("status", "--date", D2)["approvals"]] == [
            (user, "Finance confirmed the total.")
        ]
        addresses = set(listening_addresses(up.family()))
        assert ("127.0.0.1", up.port) in addresses
        assert {host for host, _ in addresses} == {"127.0.0.1"}
        up.assert_stops_on(signal.SIGINT)


def test_one_at_a_time_and_sigterm_while_starting(tmp_path):
    copy_airflow_files(tmp_path)
    with started(tmp_path) as up:
        up.wait_for("Starting Airflow")
        wait_until(up.family)
        second = CliRunner().invoke(app, ["up", str(tmp_path), "--port", str(free_port())])
        assert (second.exit_code, "already running" in second.output) == (2, True)
        up.assert_stops_on(signal.SIGTERM)
    assert (tmp_path / "simple_auth_manager_passwords.json.generated").stat().st_mode & 0o077 == 0


def test_a_service_that_dies_ends_the_command_and_names_its_log(tmp_path):
    copy_airflow_files(tmp_path)
    (tmp_path / "airflow.cfg").write_text("this is no configuration")
    with started(tmp_path) as up:
        assert up.process.wait(PATIENCE) == 1
    assert f"The cause is in {tmp_path}/logs/migrate.log" in up.output()


@pytest.mark.parametrize(("schedule", "runs_on"), [("0 2 * * *", D2), ("*/15 * * * *", D1)])
def test_a_run_without_servers_has_the_logical_date_that_loads_its_date(tmp_path, monkeypatch, schedule, runs_on):
    Pipeline(tmp_path / "include/shop", schedule=schedule)
    commands = []
    monkeypatch.setattr(LocalAirflow, "_airflow", lambda self, arguments, log: commands.append(arguments))
    LocalAirflow(tmp_path).run("shop", date.fromisoformat(D1))
    assert commands == [["dags", "test", "shop", f"{runs_on}T12:00:00+00:00"]]


def test_refusals(tmp_path):
    assert "has no dags/ folder" in CliRunner().invoke(app, ["up", str(tmp_path)]).output
    copy_airflow_files(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        result = CliRunner().invoke(app, ["up", str(tmp_path), "--port", str(port)])
    assert result.exit_code == 2
    assert f"Cannot use port {port}: address already in use. Choose another with --port." in result.output


def test_the_plugin_imports_nothing_heavy(tmp_path):
    copy_airflow_files(tmp_path)
    code = (
        "import sys, runpy, airflow.sdk.plugins_manager; before = set(sys.modules);"
        "runpy.run_path('plugins/lakemint_page.py'); print(*sorted(set(sys.modules) - before))"
    )
    variables = os.environ | {"AIRFLOW_HOME": str(tmp_path)}
    added = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=variables, text=True).split()
    assert [name for name in added if name.startswith(("lakemint.", "fastapi", "starlette"))] == [
        "lakemint.airflow",
        "lakemint.airflow.plugin",
    ]
