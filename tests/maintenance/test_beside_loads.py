"""Maintenance that is killed, overtaken, or at work together with a load."""

import threading
import time
from contextlib import nullcontext
from datetime import date
from types import SimpleNamespace

import pyarrow as pa
import pytest
from deltalake import DeltaTable, QueryBuilder

from kills import Killed, die_at
from lakemint import stages
from lakemint.maintenance import rewrite, upkeep
from lakemint.maintenance.stage import maintain
from lakemint.storage import delta
from lakemint.storage.location import open_store
from lakemint.storage.store import Store
from lakemint.validation import open_workspace
from pipelines import Pipeline
from servers import free_port

from .lakes import AT_ONCE, OLD1, OLD4, all_rows, configure, copy_of, data_files, live_files, three_nights

DEADLINE = 300
WRITERS = [
    *((Store, name) for name in ("create", "copy", "write", "delete", "delete_folder")),
    (delta, "_write"),
    (delta, "checkpoint"),
]


def test_a_kill_changes_no_row_and_the_next_pass_finishes(loaded, tmp_path, monkeypatch):
    monkeypatch.setattr(Store, "delete_all", lambda store, paths: [store.delete(path) for path in paths])
    configure(loaded, **AT_ONCE)
    rows = all_rows(loaded)
    with pytest.MonkeyPatch.context() as patch, open_workspace(copy_of(loaded, tmp_path / "whole").folder) as workspace:
        writes = die_at(patch, 10**6, WRITERS)
        maintain(workspace)

    # Each table's compaction makes the same five writes, so every third one meets all kinds.
    for stop in range(0, len(writes), 3):
        shop = copy_of(loaded, tmp_path / str(stop))
        with pytest.MonkeyPatch.context() as patch, open_workspace(shop.folder) as workspace, pytest.raises(Killed):
            die_at(patch, stop, WRITERS)
            maintain(workspace)
        assert all_rows(shop) == rows, stop
        if stop % 2 == 0:
            assert "Gold is up to date" in shop.run(OLD1), stop
        shop.command("maintain")
        assert all_rows(shop) == rows, stop
        assert len(data_files(shop)) == len(live_files(shop)) == len(rows), stop
        assert [file.parts[-5] for file in shop.lake.rglob("a.json")] == ["archive"] * 3, stop
        assert not list((shop.lake / "_staging").rglob("*.parquet")), stop


def load_a_fourth_night(shop):
    shop.deliver("t", OLD1, [{"id": 1, "store": 9, "v": 50000}, {"id": 2, "store": 3, "v": 2}])
    shop.deliver("t", OLD4, [{"id": 3, "store": 5, "v": 4000}])
    with open_workspace(shop.folder) as workspace:
        return stages.run(workspace, [date.fromisoformat(OLD4)])


def assert_has_the_fourth_night(shop):
    assert shop.rows("silver/t") == [(1, 9, 50000), (2, 3, 20), (3, 5, 4000)]
    assert (shop.rows("gold/total"), len(shop.table("bronze/src_t"))) == ([(54020,)], 9)
    assert "Gold is up to date" in shop.run(OLD4)


def test_a_load_that_starts_during_maintenance_gets_in_between_two_tables(loaded, monkeypatch):
    configure(loaded, **AT_ONCE)
    outcomes, seen = [], []
    load = threading.Thread(target=lambda: outcomes.append(load_a_fourth_night(loaded)))
    compacted = rewrite.rewrite

    def with_a_load_waiting(*arguments):
        seen.append(loaded.rows("gold/total"))
        if len(seen) == 1:
            load.start()
        return compacted(*arguments)

    monkeypatch.setattr(rewrite, "rewrite", with_a_load_waiting)
    monkeypatch.setattr(upkeep, "WORK_SECONDS", 0)
    # The pause lasts for as long as the load needs, however slow this machine is.
    clock = SimpleNamespace(monotonic=time.monotonic, sleep=lambda _: load.join(DEADLINE) if seen else None)
    monkeypatch.setattr(upkeep, "time", clock)
    with open_workspace(loaded.folder) as workspace:
        maintain(workspace)

    assert outcomes[0].exit_status == 0
    assert seen[0] == [(321,)] and seen[1] == [(54020,)]
    assert_has_the_fourth_night(loaded)


def test_a_load_that_overtakes_a_compaction_loses_nothing(loaded, monkeypatch):
    """As when the lease has expired."""
    configure(loaded, **AT_ONCE)
    monkeypatch.setattr("lakemint.ledger.lease.lease", lambda *_: nullcontext())
    compacted, outcomes = rewrite.rewrite, []

    def overtaken(workspace, table, *arguments):
        change = compacted(workspace, table, *arguments)
        if table.folder == "silver/t" and not outcomes:
            outcomes.append(load_a_fourth_night(loaded))
        return change

    monkeypatch.setattr(rewrite, "rewrite", overtaken)
    loaded.command("maintain")
    assert outcomes[0].exit_status == 0
    assert_has_the_fourth_night(loaded)


def test_on_azure(tmp_path, azurite, monkeypatch):
    monkeypatch.setenv("AZURE_MSI_ENDPOINT", f"http://127.0.0.1:{free_port()}/")  # never the machine's identity
    monkeypatch.setenv("AIRFLOW_CONN_WASB_DEFAULT", azurite.connection())
    lake = f"{azurite.new_container()}/the lake"
    shop, store = (
        three_nights(Pipeline(tmp_path / "shop", environments={"only": {"lake": lake}})),
        open_store(lake, None, None),
    )
    store.write("_staging/shop/builds/1/killed.parquet", b"x")

    def table(folder):
        found = DeltaTable(store.uri(folder), storage_options=store.native_options())
        return sorted(
            pa.table(QueryBuilder().register("t", found).execute("SELECT * FROM t").read_all()).to_pylist(), key=str
        )

    def data(folder):
        return [path for path in store.sizes(folder) if path.endswith(".parquet") and "_delta_log" not in path]

    rows = {folder: table(folder) for folder in ("bronze/src_t", "silver/t", "gold/total")}
    shop.command("maintain")
    assert (len(data("bronze/src_t")), data("_staging"), len(store.sizes("archive"))) == (4, [], 3)
    assert shop.json("maintain")["actions"] == []
    configure(shop, **AT_ONCE)
    silver = DeltaTable(store.uri("silver/t"), storage_options=store.native_options())
    silver.alter.set_table_properties({"delta.logRetentionDuration": "interval 0 seconds"})
    shop.command("maintain")
    assert not store.exists(f"silver/t/_delta_log/{0:020}.json")
    assert {folder: (table(folder), len(data(folder))) for folder in rows} == {f: (own, 1) for f, own in rows.items()}
    assert all("_manifest_" in path for path in store.sizes("landing"))

    store.delete_folder("bronze/src_t")
    shop.command("rebuild", "t")
    assert table("gold/total") == [{"total": 321}]
