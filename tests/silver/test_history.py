from datetime import date

import pytest

from pipelines import D1, D2, D3, D4, Pipeline

COLUMNS = {"id": "int", "city": "string", "note": {"type": "string", "optional": True}, "seq": "int"}
HISTORY = ("id", "city", "__START_AT", "__END_AT", "is_current")


@pytest.fixture(autouse=True)
def shared_buckets(monkeypatch):
    """A few keys then lie side by side in a window, as many do."""
    monkeypatch.setattr("lakemint.silver.neighbours._BUCKETS", 2)


def event(id, city, seq, **more):
    return {"id": id, "city": city, "seq": seq, **more}


def day(text):
    return date.fromisoformat(text)


def test_ties_go_to_a_delete_then_date_file_and_position(either):
    either.entity("t", COLUMNS, keys="id", sequence_by="seq", delete_when="op = 'D'")
    either.deliver("t", D2, [event(1, "late", 5), event(2, "later date", 5), event(5, "same", 5)], "a.json")
    either.deliver(
        "t", D1, [{"id": 1, "seq": 5, "op": "D"}, event(2, "x", 5), event(3, "x", 5), event(5, "same", 5)], "b.json"
    )
    either.deliver(
        "t",
        D1,
        [event(3, "later file", 5), event(4, "x", 5), event(4, "later line", 5), event(4, "older", 4)],
        "c.json",
    )
    either.run(D2)
    either.run(D1)
    assert either.rows("silver/t", "id", "city") == [
        (2, "later date"),
        (3, "later file"),
        (4, "later line"),
        (5, "same"),
    ]
    assert either.sql("SELECT live_keys, current_rows, tie_conflicts FROM audit.entities") == [(4, 4, 4)]


def test_a_delete_needs_only_a_key_and_a_sequence_and_is_remembered(shop):
    shop.entity(
        "t", COLUMNS, keys="id", sequence_by="seq", delete_when="op = 'D'", expect={"has_city": "city IS NOT NULL"}
    )
    shop.deliver("t", D1, [{"id": 1, "seq": 9, "op": "D"}])
    shop.deliver("t", D2, [event(1, "Pune", 3), event(2, "Goa", 3)])
    shop.run(D1)
    shop.run(D2)
    assert shop.rows("silver/t", "id") == [(2,)]


def test_scd2_splices_late_versions_and_updates_untracked_columns_in_place(either):
    either.entity("t", COLUMNS, keys="id", sequence_by="seq", scd=2, track="city", delete_when="op = 'D'")
    either.deliver(
        "t",
        D1,
        [
            event(1, "Pune", 10, note="a"),
            event(1, "Pune", 30, note="b"),
            event(2, None, 1),
            event(2, "Goa", 2),
            event(2, None, 3),
        ],
    )
    either.run(D1)
    assert either.rows("silver/t", *HISTORY, "note")[0] == (1, "Pune", 10, None, True, "b")

    either.deliver(
        "t", D2, [event(1, "Agra", 20), {"id": 2, "seq": 4, "op": "D"}, event(2, None, 5), event(3, "Goa", 1)]
    )
    either.run(D2)
    assert either.rows("silver/t", *HISTORY) == [
        (1, "Agra", 20, 30, False),
        (1, "Pune", 10, 20, False),
        (1, "Pune", 30, None, True),
        (2, "Goa", 2, 3, False),
        (2, None, 1, 2, False),
        (2, None, 3, 4, False),
        (2, None, 5, None, True),
        (3, "Goa", 1, None, True),
    ]


def test_a_composite_sequence_orders_by_each_column_in_turn(either):
    either.entity("t", COLUMNS | {"part": "int"}, keys="id", sequence_by=["seq", "part"], scd=2)
    either.deliver(
        "t",
        D1,
        [event(1, "c", 2, part=1), event(1, "b", 1, part=10), event(1, "a", 1, part=9), event(2, "z", 1, part=1)],
    )
    either.run(D1)
    assert either.rows("silver/t", "city", "__START_AT", "__END_AT") == [
        ("a", {"seq": 1, "part": 9}, {"seq": 1, "part": 10}),
        ("b", {"seq": 1, "part": 10}, {"seq": 2, "part": 1}),
        ("c", {"seq": 2, "part": 1}, None),
        ("z", {"seq": 1, "part": 1}, None),
    ]


@pytest.mark.parametrize("order", [[D1, D2, D3, D4], [D4, D2, D1, D3]])
def test_snapshots_delete_absent_keys_in_any_order(either, order):
    either.entity(
        "t", {"id": "int", "size": "int"}, keys="id", snapshot=True, scd=2, max_deleted="100%", max_quarantined="50%"
    )
    snapshots = {D1: {1: 5, 2: 5, 3: 5}, D2: {1: 5, 3: "bad"}, D3: {1: 6, 2: 5, 3: 5}, D4: {2: 5, 3: 5}}
    for load_date in order:
        either.deliver("t", load_date, [{"id": id, "size": size} for id, size in snapshots[load_date].items()])
        either.run(load_date)
    assert either.rows("silver/t", "id", "size", "__START_AT", "__END_AT") == [
        (1, 5, day(D1), day(D3)),
        (1, 6, day(D3), day(D4)),
        (2, 5, day(D1), day(D2)),
        (2, 5, day(D3), None),
        (3, 5, day(D1), None),
    ]


def test_a_snapshot_that_drops_too_much_holds_until_it_is_corrected(shop):
    shop.entity("t", {"id": "int"}, keys="id", snapshot=True)
    shop.write("gold/n.sql", "SELECT count(*) AS n FROM silver.t")
    shop.deliver("t", D1, [{"id": id} for id in range(20)])
    shop.deliver("t", D2, [{"id": id} for id in range(5)])
    shop.run(D1)
    assert "drops 15 of 20 keys" in shop.run(D2, status=3)
    assert shop.rows("gold/n") == [(20,)]
    shop.deliver("t", D2, [{"id": id} for id in range(19)])
    shop.run(D2)
    assert shop.rows("gold/n") == [(19,)]


def test_a_correction_restores_the_row_that_the_wrong_file_had_replaced(either, tmp_path):
    clean = Pipeline(tmp_path / "clean")
    for shop in (either, clean):
        shop.entity("t", COLUMNS, keys="id", sequence_by="seq")
        shop.deliver("t", D1, [event(1, "Pune", 1)])
        shop.run(D1)
    either.deliver("t", D2, [event(1, "wrong", 2), event(2, "wrong", 2), "cut"] + [event(3, "Goa", 1)] * 20)
    either.run(D2)
    for shop in (either, clean):
        shop.deliver("t", D2, [event(3, "Goa", 1)])
        shop.run(D2)
    every_column = list(clean.table("silver/t")[0])
    assert either.rows("silver/t", *every_column) == clean.rows("silver/t", *every_column)
    assert either.rows("silver/t", "id", "city") == [(1, "Pune"), (3, "Goa")]
    assert either.table("bronze/t_quarantine") == []
    assert len(either.table("bronze/src_t")) == 25
    assert either.sql("SELECT records, accepted, quarantined, retracted FROM audit.loads ORDER BY load_date") == [
        (1, 1, 0, 0),
        (24, 1, 0, 23),
    ]


def test_the_winning_parent_replaces_all_its_child_rows(either):
    either.entity(
        "orders", {"order_id": "string", "seq": "int"}, keys="order_id", sequence_by="seq", delete_when="op = 'D'"
    )
    columns = {"sku": "string", "price": "string", "qty": "int", "store": {"type": "int", "from": "parent.store"}}
    either.entity("lines", columns, {"parent": "orders", "explode": "items"}, max_quarantined="50%")

    def order(id, seq, *items):
        lines = ", ".join(f'{{"SKU": "{sku}", "price": 1.50, "qty": {qty}}}' for sku, qty in items)
        return f'{{"order_id": "{id}", "seq": {seq}, "store": 7, "items": [{lines}]}}'

    either.deliver(
        "orders",
        D1,
        [order("a", 1, ("x", 1), ("y", 2)), order("b", 1, ("x", 1)), order("c", 1, ("x", 1)), order("d", 1, ("x", 1))],
    )
    either.deliver(
        "orders",
        D2,
        [
            order("a", 2, ("z", 3), ("bad", '"?"')),
            order("b", 2),
            '{"order_id": "c", "seq": 2, "op": "D"}',
            order("d", 0, ("old", 1)),
        ],
    )
    either.run(D1)
    assert len(either.table("silver/lines")) == 5
    either.run(D2)
    assert either.rows("silver/lines") == [("a", "z", "1.50", 3, 7), ("d", "x", "1.50", 1, 7)]
    assert either.rows("bronze/lines_quarantine", "order_id", "_element", "_failed_rules") == [("a", 2, ["type:qty"])]

    either.command("withdraw", "--date", D2, status=3)
    assert either.rows("silver/lines", "order_id", "sku") == [
        ("a", "x"),
        ("a", "y"),
        ("b", "x"),
        ("c", "x"),
        ("d", "x"),
    ]


@pytest.mark.spark
def test_keys_of_every_type_meet_their_rows_from_the_other_engine(tmp_path):
    values = {
        "string": "ü",
        "int": -7,
        "bigint": 2**40,
        "smallint": 3,
        "tinyint": 3,
        "boolean": True,
        "date": D1,
        "double": 1.5,
        "float": 0.1,
    }
    values |= {"timestamp": f"{D1} 10:00:00", "decimal(9,2)": "-1.50", "decimal(30,2)": "1" * 25, "decimal(38,12)": "0"}
    shop = Pipeline(tmp_path, timezone="Asia/Kolkata")
    keys = {f"k{i}": kind for i, kind in enumerate(values)}
    shop.entity("t", keys | {"engine": "string"}, keys=list(keys))
    for load_date, shop.engine in [(D1, "embedded"), (D2, "spark"), (D3, "embedded")]:
        shop.deliver("t", load_date, [dict(zip(keys, values.values(), strict=True)) | {"engine": shop.engine}])
        shop.run(load_date)
        assert shop.rows("silver/t", "engine") == [(shop.engine,)]


def test_a_snapshot_may_be_sequenced_by_a_column_named_count(shop):
    shop.entity("t", {"id": "int", "count": "int", "v": "int"}, keys="id", sequence_by="count", snapshot=True)
    shop.deliver("t", D1, [{"id": 1, "count": count, "v": v} for v, count in enumerate([2, 2, 1])])
    shop.run(D1)
    assert shop.rows("silver/t") == [(1, 2, 1)]
    assert shop.sql("SELECT tie_conflicts FROM audit.entities") == [(1,)]


def test_zero_and_minus_zero_are_one_key(either):
    either.entity("t", {"id": "double", "seq": "int"}, keys="id", sequence_by="seq")
    either.deliver("t", D1, [{"id": id, "seq": seq} for id, seq in [("0.0", 1), ("-0.0", 3), ("0", 2), ("NaN", 1)]])
    either.deliver("t", D1, [{"id": "NaN", "seq": 4}], "b.json")
    either.run(D1)
    assert either.rows("silver/t", "seq") == [(3,), (4,)]


def test_a_nan_stays_one_beside_a_single_other_number(either):
    """A Parquet file's bounds leave NaN out, so they make such a column look constant."""
    shop = either
    shop.entity("t", {"id": "int", "x": "double", "y": "float"}, keys="id", cluster_by="id")
    shop.write("gold/g.sql", "SELECT id, x, y FROM silver.t")
    shop.deliver("t", D1, [{"id": 1, "x": "NaN", "y": 5}, {"id": 2, "x": 5, "y": "NaN"}])
    shop.run(D1)
    shop.command("maintain")
    shop.engine = "embedded"
    for layer, name in (("silver", "t"), ("gold", "g")):
        assert str(shop.rows(f"{layer}/{name}")) == "[(1, nan, 5.0), (2, 5.0, nan)]"
        assert shop.sql(f"SELECT id FROM {layer}.{name} WHERE x > 7") == [(1,)]


def test_a_large_backfill_goes_in_steps_and_a_rebuild_in_one(shop, monkeypatch):
    monkeypatch.setattr("lakemint.silver.work.STEP_RECORDS", 4)
    shop.entity("t", COLUMNS, keys="id", sequence_by="seq")
    for number, date_ in enumerate([D1, D2, D3, D4], 1):
        shop.deliver("t", date_, [event(0, date_, number % 4), event(number, "x", 1)])
    shop.run(D1, "--to", D4)
    assert shop.versions()["silver/t"] == 1
    expected = [(0, D3), (1, "x"), (2, "x"), (3, "x"), (4, "x")]
    assert shop.rows("silver/t", "id", "city") == expected
    shop.command("rebuild", "t")
    assert shop.versions()["silver/t"] == 2
    assert shop.rows("silver/t", "id", "city") == expected
