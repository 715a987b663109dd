import shutil
import subprocess
import sys
from datetime import date

import pytest
from deltalake import DeltaTable

from kills import Killed, die_at
from lakemint import stages
from lakemint.ledger.journal import Journal
from lakemint.storage import delta
from lakemint.storage.store import Store
from lakemint.validation import open_workspace
from pipelines import D1, D2, D3, Pipeline

WRITERS = [(Store, "create"), (Store, "copy"), (Store, "delete_folder"), (delta, "_write")]
TABLES = {"bronze/src_t": ("id", "v"), "silver/t": (), "bronze/t_quarantine": ("id",), "gold/a": (), "gold/b": ()}


def define(shop):
    shop.entity("t", {"id": "int", "v": "int"}, keys="id", max_quarantined="50%")
    shop.write("gold/a.sql", "SELECT sum(v) AS total FROM silver.t")
    shop.write("gold/b.sql", "SELECT _load_date AS day, count(*) AS n FROM silver.t GROUP BY 1")
    shop.deliver("t", D1, [{"id": 1, "v": 1}, {"id": 2, "v": 2}])
    shop.deliver("t", D2, [{"id": 2, "v": 20, "new_field": 1}, {"id": 3, "v": "bad"}])
    shop.deliver("t", D3, [{"id": 1, "v": 300}])
    return shop


def contents(shop):
    return {table: shop.rows(table, *columns) for table, columns in TABLES.items()}


def copy_of(shop, folder):
    return Pipeline(shutil.copytree(shop.folder, folder))


@pytest.mark.parametrize("first_night", [True, False])
def test_a_run_stopped_before_any_write_is_finished_by_the_next(shop, tmp_path, first_night):
    define(shop)
    day = D1 if first_night else D2
    if not first_night:
        shop.run(D1)
        shop.deliver("t", D1, [{"id": 1, "v": 5}])
    undisturbed = copy_of(shop, tmp_path / "undisturbed")
    with pytest.MonkeyPatch.context() as patch:
        writes = die_at(patch, 10**6, WRITERS)
        undisturbed.run(day)
    allowed = [undisturbed.rows("gold/a"), None if first_night else shop.rows("gold/a")]

    for stop in range(len(writes)):
        victim = copy_of(shop, tmp_path / str(stop))
        with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
            die_at(patch, stop, WRITERS)
            victim.run(day)
        assert (victim.rows("gold/a") if victim.has("gold/a") else None) in allowed
        victim.run(day)
        assert contents(victim) == contents(undisturbed), stop
        assert len(list((victim.lake / "landing").rglob("a.json"))) == (1 if first_night else 3)


@pytest.mark.parametrize("pause_in", ["append", "commit"])
@pytest.mark.parametrize("step", ["BronzeBuilt", "SilverBuilt", "Released"])
def test_a_run_that_lives_on_and_commits_late_changes_nothing(shop, tmp_path, monkeypatch, step, pause_in):
    """The lease is lost, and a later run finishes while this one stands just before a commit."""
    from contextlib import nullcontext

    define(shop).run(D1)
    undisturbed = copy_of(shop, tmp_path / "undisturbed")
    undisturbed.run(D2, "--to", D3)
    monkeypatch.setattr("lakemint.ledger.lease.lease", lambda *_: nullcontext())
    append, write, seen, overtaken = Journal.append, delta._write, [], []

    def overtake():
        if step in seen and not overtaken:
            overtaken.append(True)
            subprocess.run(
                [sys.executable, "-m", "lakemint", "run", shop.folder, "--date", D3], check=True, capture_output=True
            )

    def paused_append(journal, entry, *rest):
        seen.append(type(entry).__name__)
        if pause_in == "append":
            overtake()
        return append(journal, entry, *rest)

    def paused_write(*args):
        overtake()
        return write(*args)

    monkeypatch.setattr(Journal, "append", paused_append)
    monkeypatch.setattr(delta, "_write", paused_write)
    shop.run(D2)
    assert overtaken
    assert contents(shop) == contents(undisturbed)


def test_runs_that_meet_wait_their_turn(shop, tmp_path):
    in_order = copy_of(define(shop), tmp_path / "in_order")
    in_order.run(D1, "--to", D3)
    command = [sys.executable, "-m", "lakemint", "run", shop.folder, "--date"]
    runs = [
        subprocess.Popen([*command, day], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        for day in (D3, D1, D2, D2)
    ]
    assert [run.wait() for run in runs] == [0] * 4
    assert contents(shop) == contents(in_order)


def test_the_state_is_the_same_with_and_without_the_checkpoint(shop):
    define(shop)
    for day in (D1, D2, D3):
        shop.run(day)
    before = shop.json("status")
    (shop.lake / "_ledger/shop/checkpoint.json").unlink()
    assert shop.json("status") == before


def test_a_newer_format_and_a_missing_entry_are_refused(shop):
    define(shop).run(D1)
    entry = shop.lake / "_ledger/shop/entries/000000000003.json"
    entry.unlink()
    (shop.lake / "_ledger/shop/checkpoint.json").unlink()
    assert f"{entry} is missing" in shop.run(D2, status=1)
    shop.write("lake/_ledger/shop/format.json", '{"version": 2}')
    assert "Upgrade lakemint" in shop.command("status", status=1)


def test_a_table_of_another_pipeline_is_not_overwritten(shop, tmp_path):
    define(shop).run(D1)
    other = define(Pipeline(tmp_path / "other", name="other"))
    before = shop.versions()
    assert "did not write" in other.run(D2, "--lake", shop.lake, status=1)
    assert shop.versions() == before
    assert DeltaTable(shop.lake / "gold/a").protocol().min_reader_version == 1


def test_what_a_run_knows_of_its_own_commits_is_what_the_logs_say(shop):
    define(shop).deliver("t", D3, [{"id": 4, "v": 4}], name="b.json")
    for day in (D1, D3, D2):
        with open_workspace(shop.folder) as workspace:
            stages.run(workspace, [date.fromisoformat(day)])
        for folder, table in workspace.state.tables.items():
            assert workspace.lake.snapshot(folder) == delta.read_snapshot(workspace.store, folder, table.day_column)


def test_another_tools_commit_during_a_run_is_kept(shop, tmp_path, monkeypatch):
    define(shop).run(D1)
    undisturbed = copy_of(shop, tmp_path / "undisturbed")
    undisturbed.run(D2)
    append = Journal.append

    def meddling_append(journal, entry, *rest):
        for change in getattr(entry, "tables", ()):
            DeltaTable(shop.lake / change.folder).alter.set_table_description("catalogued")
        return append(journal, entry, *rest)

    monkeypatch.setattr(Journal, "append", meddling_append)
    shop.run(D2)
    assert contents(shop) == contents(undisturbed)
    assert {DeltaTable(shop.lake / table).metadata().description for table in TABLES} == {"catalogued"}
