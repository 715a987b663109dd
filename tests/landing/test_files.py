import hashlib
import json
import os

import pytest

from pipelines import D1, D2, D3, D5

COLUMNS = {"id": "int", "v": "string"}


def row(id, v="x"):
    return {"id": id, "v": v}


def undated(shop, *records, name="t.json"):
    shop.write(f"drop/{name}", "".join(json.dumps(record) + "\n" for record in records))


def test_copies_are_exact_immutable_and_named_in_a_manifest(shop):
    shop.entity("t", COLUMNS)
    versions = [b'\xef\xbb\xbf{"id": 1, "v": "a"}\r\n', b'{"id": 1, "v": "b"}']
    for content in [*versions, versions[0]]:
        shop.write(f"data/t/{D1}/a.json", content)
        shop.run(D1)
    folder = shop.lake / f"landing/src/t/load_date={D1}"
    assert sorted(file.read_bytes() for file in folder.rglob("a.json")) == sorted(versions)
    assert len(list(folder.glob("_manifest_*.json"))) == 3
    hashes = [hashlib.sha256(content).hexdigest() for content in versions]
    assert shop.sql("SELECT revision, status, sha256 FROM audit.deliveries ORDER BY 1") == [
        (1, "replaced", hashes[0]),
        (2, "replaced", hashes[1]),
        (3, "active", hashes[0]),
    ]
    assert shop.rows("silver/t") == [(1, "a")]


def test_a_change_that_keeps_size_and_time_is_seen(shop, monkeypatch):
    monkeypatch.setattr("lakemint.landing.places.local._SETTLED_NANOSECONDS", -1)
    shop.entity("t", COLUMNS)
    file = shop.deliver("t", D1, [row(1, "a")])
    before = file.stat()
    shop.run(D1)
    shop.deliver("t", D1, [row(1, "b")])
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    shop.run(D1)
    assert shop.rows("silver/t") == [(1, "b")]


def test_a_file_larger_than_one_chunk(shop, monkeypatch):
    monkeypatch.setattr("lakemint.landing.places.local.CHUNK_BYTES", 100)
    monkeypatch.setattr("lakemint.bronze.fetch._IN_MEMORY_BYTES", 100)
    monkeypatch.setattr("lakemint.bronze.parse._LARGE_BYTES", 100)
    shop.entity("t", COLUMNS)
    source = shop.deliver("t", D1, [row(id) for id in range(500)])
    shop.run(D1)
    shop.run(D1)
    assert [file.read_bytes() for file in shop.lake.rglob("a.json")] == [source.read_bytes()]
    assert len(shop.table("silver/t")) == 500


def test_late_files_land_within_the_lookback_and_only_on_dates_that_were_run(shop):
    shop.entity("t", COLUMNS, {"lookback": "2d"}, required=False)
    shop.run(D1)
    shop.run(D3)
    for id, day in enumerate([D1, D2, D3, "2026-10-04"]):
        shop.deliver("t", day, [row(id)])
    shop.run(D5)
    assert shop.rows("silver/t", "id") == [(2,)]


def test_a_marker_gates_landing_and_temporary_files_never_land(shop):
    shop.entity("t", COLUMNS, {"ready": "DONE"})
    for id, name in enumerate(["a.json", "b.json.tmp", ".c.json", "~$d.json"]):
        shop.deliver("t", D1, [row(id)], name)
    assert "the marker DONE" in shop.run(D1, status=3)
    assert not (shop.lake / "landing").exists()
    shop.write(f"data/t/{D1}/DONE", "")
    shop.run(D1)
    assert shop.sql("SELECT path FROM audit.deliveries") == [("a.json",)]


def test_date_formats_subfolders_and_captured_fields(shop):
    shop.entity(
        "t", {"id": "int", "region": "string", "till": "int"}, {"path": "in/{date:%Y/%m/%d}/{region}/{till}_*.json"}
    )
    shop.write("in/2026/10/01/west/07_a_b.JSON", '{"id": 1}')
    shop.write("in/2026/10/01/west/notes.txt", "not data")
    shop.run(D1)
    assert shop.rows("silver/t") == [(1, "west", 7)]


def test_odd_names_stay_names(tmp_path, engine_name):
    from pipelines import Pipeline

    shop = Pipeline(tmp_path / "my shop (é) 100%", engine_name)
    shop.entity("t", {"select": "string", "Größe": "int"}, keys="select")
    shop.write("gold/t.sql", "SELECT `select`, `Größe` FROM silver.t")
    names = ["it's {{ x }} #1.json", "50%25 [a]*.json", "a\\b.json", "a_b.json"]
    for size, name in enumerate(names):
        shop.deliver("t", D1, [{"select": name, "größe": size}], name)
    shop.run(D1)
    shop.command("withdraw", "--date", D1, names[0])
    assert shop.rows("silver/t", "select", "_source_file") == sorted((name, name) for name in names[1:])
    assert len(shop.sql("SELECT * FROM gold.t")) == 3


@pytest.mark.parametrize(("corrections", "left"), [("file", [1, 3]), ("date", [3])])
def test_a_changed_folder(shop, corrections, left):
    shop.entity("t", COLUMNS, {"corrections": corrections})
    first = shop.deliver("t", D1, [row(1)], "a.json")
    shop.run(D1)
    first.unlink()
    shop.run(D1)  # a source that has cleared the folder out has corrected nothing
    assert shop.rows("silver/t", "id") == [(1,)]
    shop.deliver("t", D1, [row(3)], "b.json")
    shop.run(D1)
    assert shop.rows("silver/t", "id") == [(id,) for id in left]


def test_a_withdrawn_file_stays_out_until_its_bytes_change(shop):
    shop.entity("t", COLUMNS)
    shop.deliver("t", D1, [row(1)], "a.json")
    wrong = shop.deliver("t", D1, [row(2)], "b.json")
    shop.run(D1)
    assert "Did you mean `b.json`" in shop.command("withdraw", "--date", D1, "b.jsn", status=2)
    shop.command("withdraw", "--date", D1, wrong, "--reason", "a test till", "--by", "ops")
    shop.run(D1)
    assert shop.rows("silver/t", "id") == [(1,)]
    assert shop.sql("SELECT action, path, done_by, reason FROM audit.interventions") == [
        ("withdraw", "b.json", "ops", "a test till")
    ]
    shop.deliver("t", D1, [row(3)], "b.json")
    shop.run(D1)
    assert shop.rows("silver/t", "id") == [(1,), (3,)]


def test_an_undated_path_with_keys_delivers_further_and_a_backfill_reuses_it(shop):
    shop.entity("t", COLUMNS, {"path": "drop/*.json"}, keys="id")
    undated(shop, row(1, "a"), row(2, "a"))
    shop.run(D2)
    shop.run(D3)
    undated(shop, row(2, "b"))
    shop.run(D1)
    assert shop.rows("silver/t") == [(1, "a"), (2, "a")]
    shop.run(D3)
    assert shop.rows("silver/t") == [(1, "a"), (2, "b")]


@pytest.mark.parametrize(("on_change", "ids"), [("replace", [2]), ("append", [1, 2])])
def test_an_undated_path_without_keys_holds_until_the_source_says_what_a_change_means(shop, on_change, ids):
    shop.entity("t", COLUMNS, {"path": "drop/t.json"})
    undated(shop, row(1))
    shop.run(D1)
    undated(shop, row(2))
    assert "on_change" in shop.run(D2, status=3)
    shop.entity("t", COLUMNS, {"path": "drop/t.json", "on_change": on_change})
    shop.run(D2)
    assert shop.rows("silver/t", "id") == [(id,) for id in ids]
    shop.command("withdraw", "--date", D2)
    assert shop.rows("silver/t", "id") == [(1,)]


def test_an_undated_snapshot_is_all_its_files_and_carries_forward(shop):
    shop.entity("t", COLUMNS, {"path": "drop/*.json"}, keys="id", snapshot=True, max_deleted="50%")
    undated(shop, row(1), name="a.json")
    undated(shop, row(2), row(3), name="b.json")
    shop.run(D1)
    shop.run(D2)
    undated(shop, row(2), name="b.json")
    shop.run(D3)
    assert shop.rows("silver/t", "id") == [(1,), (2,)]
    (shop.folder / "drop/a.json").unlink()
    shop.run(D5)
    assert shop.rows("silver/t", "id") == [(2,)]


def test_a_landed_file_that_was_changed_is_not_loaded(shop):
    shop.entity("t", COLUMNS)
    source = shop.deliver("t", D1, [row(1)])
    shop.command("land", "--date", D1)
    copy = shop.lake / f"landing/src/t/load_date={D1}/a.json"
    copy.write_text('{"id": 9, "v": "x"}\n')
    assert str(copy) in shop.run(D1, status=1)
    copy.write_bytes(source.read_bytes())
    shop.run(D1)
    assert shop.rows("silver/t") == [(1, "x")]
