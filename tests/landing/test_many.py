"""Very many small files, and a long history of an undated source."""

import operator
import os
import sys
from datetime import date, timedelta

import pytest

from lakemint import processes
from lakemint.bronze import tasks
from lakemint.landing import merge, past
from lakemint.storage import disk
from lakemint.storage.store import Store
from pipelines import D1
from privacy.scanner import holding

DAYS = [str(date(2026, 1, 1) + timedelta(number)) for number in range(20)]


@pytest.mark.parametrize("python", [sys.executable, "/no/such/python", "/bin/false"])
def test_small_files_are_shared_among_processes_if_those_start(shop, monkeypatch, python):
    monkeypatch.setattr(sys, "executable", python)
    monkeypatch.setattr(processes, "CORES", 2)
    monkeypatch.setattr(merge, "_FILES_PER_PROCESS_TASK", 3)
    monkeypatch.setattr(tasks, "_PER_FILE", 0.1)
    shop.entity("t", {"id": "int"})
    sent = [shop.deliver("t", D1, [{"id": number}], f"{number}.json") for number in range(10)]

    with sent[4].open("a"):
        assert "4.json is still being written" in shop.command("land", "--date", D1, status=1)
    shop.command("land", "--date", D1)
    shop.command("bronze", "--date", D1)

    assert shop.rows("bronze/src_t", "_source_file", "id") == [(f"{n}.json", str(n)) for n in range(10)]
    landed = shop.lake / f"landing/src/t/load_date={D1}"
    assert [(landed / file.name).read_bytes() for file in sent] == [file.read_bytes() for file in sent]


def test_what_python_prints_as_it_starts_is_not_taken_for_an_answer(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("print('Tracing is on', end='', flush=True)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(processes, "CORES", 2)
    assert len(set(processes.process_map(operator.call, [os.getpid] * 4))) == 2


@pytest.mark.parametrize("on_change", ["replace", "append"])
def test_an_undated_source_does_not_read_all_its_manifests(shop, monkeypatch, on_change):
    shop.entity("t", {"id": "int"}, {"path": "data/t/inbox/*", "on_change": on_change})
    read, paths, counts = Store.read, [], []
    monkeypatch.setattr(Store, "read", lambda store, path: read(store, paths.append(path) or path))
    for number, day in enumerate(DAYS):
        shop.deliver("t", "inbox", [{"id": number}], f"{number}.json")
        shop.deliver("t", "inbox", [{"id": 100 + number}], "latest.json")
        paths.clear()
        shop.command("land", "--date", day)
        shop.command("bronze", "--date", day)
        counts.append(sum("/_manifest_" in path for path in paths))
    assert max(counts) <= 12

    shop.deliver("t", "inbox", [{"id": 200}], "0.json")
    shop.run("2026-02-01")

    every = [*range(len(DAYS)), *range(100, 100 + len(DAYS)), 200]
    ids = every if on_change == "append" else [*range(1, len(DAYS)), 99 + len(DAYS), 200]
    assert shop.rows("silver/t", "id") == [(number,) for number in ids]
    assert shop.rows("bronze/src_t", "_source_file", "_revision")[:2] == [("0.json", 1), ("0.json", 2)]


def test_an_erasure_reaches_the_summary_of_old_manifests(shop, monkeypatch):
    monkeypatch.setattr(past, "_MOST_MANIFESTS", 1)
    shop.entity("t", {"id": "int", "phone": {"type": "string", "pii": "last4"}}, {"path": "data/t/inbox/*"}, keys="id")
    for number, day in enumerate(DAYS[:4]):
        shop.deliver("t", "inbox", [{"id": number, "phone": f"987654321{number}"}], f"987654321{number}.json")
        shop.command("land", "--date", day)
    shop.run(DAYS[3])
    assert any("summary" in name for name in holding(shop.lake, "9876543210"))

    shop.command("erase", "--where", "phone=9876543210", "--yes")
    assert holding(shop.lake, "9876543210") == []
    shop.run(DAYS[4])
    assert holding(shop.lake, "9876543210") == []
    assert len(shop.table("bronze/src_t")) == 4


@pytest.mark.parametrize("nameless", [disk._NAMELESS, 0])
def test_a_local_file_is_created_once_and_leaves_no_draft(tmp_path, monkeypatch, nameless):
    monkeypatch.setattr(disk, "_NAMELESS", nameless)
    store, large = Store(str(tmp_path)), bytes(range(256)) * 1000
    assert [store.create(path, large) for path in ("a/b", "a/c")] == [True, True]
    assert not store.create("a/b", b"other")
    store.write("a/c", b"new")
    assert {file.name: file.read_bytes() for file in (tmp_path / "a").iterdir()} == {"b": large, "c": b"new"}
    assert [store.read(path) for path in ("a/b", "a/c", "a", "a/b/c", "d")] == [large, b"new", None, None, None]
