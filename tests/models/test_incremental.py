from collections import Counter
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql.types import StructField, StructType, TimestampType

from lakemint.engines.embedded import EmbeddedEngine
from lakemint.spec.columns_used import columns_read
from pipelines import D1, D2, D3, D4, Pipeline

DAILY = "SELECT CAST(ts AS DATE) AS day, store, SUM(amount) AS total FROM silver.orders GROUP BY 1, 2"
PAID = "SELECT day, SUM(amount) AS paid FROM silver.payments GROUP BY day"

# name -> (SQL, the inputs that it may narrow to the changed dates; none means a rebuild)
MODELS = {
    "daily": (DAILY.replace("1, 2", "ALL"), "orders"),
    "detail": ("SELECT * FROM silver.orders WHERE amount > 1", "orders"),
    "monthly": ("SELECT trunc(day, 'month') AS month, SUM(total) AS total FROM gold.daily GROUP BY 1", "daily"),
    "month_text": ("SELECT date_format(ts, 'yyyy-MM') AS month, COUNT(*) AS n FROM silver.orders GROUP BY 1", "orders"),
    "hourly": ("SELECT date_trunc('hour', ts) AS hour, COUNT(*) AS n FROM silver.orders GROUP BY 1", "orders"),
    "windowed": (
        "SELECT window.start AS start, COUNT(*) AS n FROM silver.orders GROUP BY window(ts, '1 hour')",
        "orders",
    ),
    "shifted": ("SELECT to_date(ts - INTERVAL 4 HOURS) AS day, COUNT(*) AS n FROM silver.orders GROUP BY 1", "orders"),
    "by_city": (
        "SELECT CAST(o.ts AS DATE) AS day, s.city, SUM(amount) AS total "
        "FROM silver.orders o LEFT JOIN silver.stores s USING (store) GROUP BY 1, 2",
        "orders",
    ),
    "ranked": (f"WITH d AS ({DAILY}) SELECT *, rank() OVER (PARTITION BY day ORDER BY total) AS r FROM d", "orders"),
    "beside": (f"SELECT d.*, p.paid FROM ({DAILY}) d LEFT JOIN ({PAID}) p ON p.day = d.day", "orders payments"),
    "matched": (f"SELECT day, store, total, paid FROM ({DAILY}) d FULL JOIN ({PAID}) p USING (day)", "orders payments"),
    "stacked": (
        "SELECT CAST(ts AS DATE) AS day, amount FROM silver.orders UNION ALL SELECT day, -amount FROM silver.payments",
        "orders payments",
    ),
    "not_on_date": (f"SELECT d.*, p.amount FROM ({DAILY}) d JOIN silver.payments p ON p.id = d.store", "orders"),
    "running": (f"SELECT day, store, SUM(total) OVER (PARTITION BY store ORDER BY day) AS so_far FROM ({DAILY}) d", ""),
    "previous": (
        f"WITH d AS ({DAILY}) SELECT a.day, a.store, b.total FROM d a JOIN d b ON b.day = date_sub(a.day, 1)",
        "",
    ),
    "share": (f"SELECT day, store, total - (SELECT SUM(amount) FROM silver.orders) AS gap FROM ({DAILY}) d", ""),
    "last_seen": ("SELECT store, MAX(CAST(ts AS DATE)) AS day FROM silver.orders GROUP BY store", ""),
    "top": (f"{DAILY} ORDER BY total DESC, day, store LIMIT 2", ""),
    "subtotals": ("SELECT day, SUM(amount) AS total FROM silver.payments GROUP BY ROLLUP (day)", ""),
    "optional": (
        "SELECT s.store, CAST(o.ts AS DATE) AS day FROM silver.stores s LEFT JOIN silver.orders o USING (store)",
        "",
    ),
    "latest": (
        "SELECT store, ts FROM silver.orders QUALIFY row_number() OVER (PARTITION BY store ORDER BY id DESC) = 1",
        "",
    ),
    "overall": ("SELECT COUNT(*) AS n FROM silver.orders", ""),
}


@pytest.fixture
def counting(monkeypatch):
    """As with a large night, where the bulk of each slice is not hashed."""
    monkeypatch.setattr("lakemint.models.digests.MANY_ROWS", 1)


def define(shop, names=MODELS):
    shop.entity("orders", {"id": "int", "store": "int", "ts": "timestamp", "amount": "int"}, keys="id", required=False)
    shop.entity("payments", {"id": "int", "day": "date", "amount": "int"}, keys="id", required=False)
    shop.entity(
        "stores",
        {"store": "int", "city": "string", "phone": {"type": "string", "optional": True}},
        keys="store",
        required=False,
    )
    for name in names:
        shop.write(f"gold/{name}.sql", MODELS[name][0])
    return shop


def order(id, store, ts, amount):
    return {"id": id, "store": store, "ts": ts, "amount": amount}


NIGHTS = {
    D1: {
        "orders": [
            order(1, 1, "2025-12-31 23:50:00", 5),
            order(2, 1, "2026-09-30 00:10:00", 7),
            order(3, 2, f"{D1} 02:00:00", 11),
            order(4, 2, None, 2),
        ],
        "payments": [{"id": 1, "day": D1, "amount": 11}, {"id": 2, "day": "2026-08-01", "amount": 3}],
        "stores": [{"store": 1, "city": "Pune"}, {"store": 2, "city": "Goa"}, {"store": 3, "city": "Agra"}],
    },
    # Order 1 moves to another year, order 4 gains a date, and store 3 gets its first order.
    D2: {
        "orders": [
            order(1, 1, f"{D2} 00:20:00", 5),
            order(4, 2, f"{D2} 10:00:00", 2),
            order(5, 3, f"{D2} 23:59:59", 13),
        ]
    },
    D3: {"payments": [{"id": 2, "day": D3, "amount": 4}], "stores": [{"store": 1, "city": "Goa"}]},
}


def test_explain_says_which_models_are_proved_incremental(shop):
    steps = {step["table"]: step["on_new_data"] for step in define(shop).json("explain")}
    for name, (_, drivers) in MODELS.items():
        strategy = steps[f"gold.{name}"]
        narrowed = strategy.partition("changed in ")[2].partition(";")[0].replace("silver.", "").replace("gold.", "")
        assert sorted(narrowed.replace(",", "").split()) == drivers.split(), (name, strategy)


def test_incremental_models_equal_one_build_of_the_same_deliveries(tmp_path):
    nightly = define(Pipeline(tmp_path / "nightly", timezone="Asia/Kolkata"))
    for count, day in enumerate(NIGHTS, 1):
        at_once = define(Pipeline(tmp_path / day, timezone="Asia/Kolkata"))
        for earlier in list(NIGHTS)[:count]:
            for entity, records in NIGHTS[earlier].items():
                at_once.deliver(entity, earlier, records)
                nightly.deliver(entity, earlier, records)
        output = nightly.run(day)
        at_once.run(D1, "--to", day)
        for name in MODELS:
            assert nightly.rows(f"gold/{name}") == at_once.rows(f"gold/{name}"), (day, name)
        if day == D2:
            assert "gold.daily candidate: recomputed 3 of its dates" in output  # the last of 2025, no date, and D2


def test_a_change_that_a_model_does_not_read_leaves_it_alone(shop):
    define(shop, ["by_city"])
    for entity, records in NIGHTS[D1].items():
        shop.deliver(entity, D1, records)
    shop.run(D1)
    before = shop.versions()
    shop.deliver("stores", D2, [{"store": 1, "city": "Pune", "phone": "123"}])
    shop.run(D2)
    changed = {table for table, version in shop.versions().items() if version != before[table]}
    assert changed == {"bronze/src_stores", "bronze/stores_quarantine", "_work/shop/typed/stores", "silver/stores"}


def test_a_night_rewrites_only_the_files_that_it_touches(shop, monkeypatch):
    from deltalake import DeltaTable

    monkeypatch.setattr("lakemint.models.build.SLICE_ROWS", 10)
    monkeypatch.setattr("lakemint.storage.bundles.BUNDLE_ROWS", 4)
    define(shop, ["detail"])

    def files(table):
        return set(DeltaTable(shop.lake / table).file_uris())

    for number, day in enumerate([D1, D2]):
        shop.deliver("orders", day, [order(number * 10 + i, 1, f"{day} 10:00:00", 5) for i in range(5)])
        shop.run(day)
    before = {table: files(table) for table in ("bronze/src_orders", "silver/orders", "gold/detail")}
    shop.deliver("orders", D3, [order(10, 1, f"{D2} 11:00:00", 9), order(20, 1, f"{D3} 10:00:00", 5)])
    shop.run(D3)
    assert before["bronze/src_orders"] < files("bronze/src_orders")
    for table in ("silver/orders", "gold/detail"):
        kept = before[table] & files(table)
        assert kept == {file for file in before[table] if D1 in file} != set()
    assert shop.sql("SELECT count(*), sum(amount) FROM gold.detail") == [(11, 59)]


@pytest.mark.spark
def test_spark_refreshes_as_the_embedded_engine_does(tmp_path, counting):
    names = ["daily", "monthly", "windowed", "matched"]
    shops = [
        define(Pipeline(tmp_path / engine, engine, timezone="Asia/Kolkata"), names) for engine in ("embedded", "spark")
    ]
    for shop in shops:
        for day in (D1, D2):
            for entity, records in NIGHTS[day].items():
                shop.deliver(entity, day, records)
            shop.run(day)
    for name in names:
        assert shops[0].rows(f"gold/{name}") == shops[1].rows(f"gold/{name}")


def test_a_date_past_the_year_9999_does_not_stop_a_model(tmp_path):
    shop = Pipeline(tmp_path, timezone="Asia/Kolkata")
    shop.entity("prices", {"id": "int", "valid_to": "timestamp", "price": "int"}, keys="id")
    shop.write("gold/prices.sql", "SELECT valid_to, price FROM silver.prices")
    for price, day in enumerate([D1, D2]):
        shop.deliver("prices", day, [{"id": 1, "valid_to": "9999-12-31T23:59:59Z", "price": price}])
        shop.run(day)
        assert shop.sql("SELECT price FROM gold.prices") == [(price,)]


def test_a_pivot_reads_the_columns_that_it_groups_by_without_naming_them():
    columns = {"store": "int", "mode": "string", "amount": "int"}
    pivot = "SELECT upi FROM silver.orders PIVOT (sum(amount) FOR mode IN ('UPI' AS upi))"
    assert columns_read(pivot, columns) == list(columns)


def test_counted_slices_follow_rows_that_change_move_and_go(shop, counting):
    define(shop, ["daily", "detail", "month_text", "overall"])
    rows = {}

    def night(day, *orders):
        shop.deliver("orders", day, orders)
        rows.update({it["id"]: it for it in orders})
        shop.run(day)
        totals = Counter()
        for it in rows.values():
            totals[date.fromisoformat(it["ts"][:10]), it["store"]] += it["amount"]
        assert shop.rows("gold/daily") == sorted((*key, total) for key, total in totals.items())
        assert shop.rows("gold/month_text") == sorted(Counter(it["ts"][:7] for it in rows.values()).items())
        assert shop.rows("gold/detail", "id", "amount") == [(n, rows[n]["amount"]) for n in sorted(rows) if n != 11]
        assert shop.rows("gold/overall") == [(len(rows),)]

    night(D1, order(1, 1, f"{D1} 10:00:00", 5), order(2, 1, "2025-01-01 10:00:00", 7))
    night(D2, *(order(10 + n, 1, f"2026-09-0{n} 10:00:00", n) for n in range(1, 7)))  # a slice with no bulk
    night(D3, order(1, 1, f"{D1} 10:00:00", 6))  # no count changes
    night(D4, order(2, 1, "2026-09-01 10:00:00", 7), order(16, 1, f"{D1} 10:00:00", 6))


def test_a_stray_row_in_a_counted_slice_recomputes_its_date_only_if_it_changed(shop, counting):
    define(shop, ["daily"])
    shop.deliver("orders", D1, [order(n, 1, f"{D1 if n else '2026-09-01'} 10:00:00", 5) for n in range(5)])
    shop.run(D1)
    shop.deliver("orders", D2, [order(1, 1, f"{D1} 10:00:00", 6)])
    assert "recomputed 1 of its dates" in shop.run(D2)
    shop.deliver("orders", D3, [order(0, 1, "2026-09-01 10:00:00", 7)])
    shop.run(D3)
    assert [total for *_, total in shop.rows("gold/daily")] == [7, 21]


def test_a_counted_rewrite_that_changes_no_result_releases_nothing(shop, counting):
    define(shop, ["daily", "monthly", "overall"])
    shop.deliver("orders", D1, [order(1, 1, f"{D1} 10:00:00", 5)])
    shop.run(D1)
    before = shop.versions()
    shop.deliver("orders", D2, [order(1, 1, f"{D1} 10:00:00", 5)])
    shop.run(D2)
    changed = {table for table, version in shop.versions().items() if version != before[table]}
    assert "silver/orders" in changed
    assert not [table for table in changed if "gold" in table]


@pytest.mark.parametrize(
    "zone", ["UTC", "Asia/Kolkata", "America/Phoenix", "Pacific/Kiritimati", "Europe/Moscow", "America/New_York"]
)
def test_the_date_of_a_moment_is_that_of_its_zone(zone, tmp_path):
    days = (datetime(*day, tzinfo=UTC) for day in [(1943, 6, 1), (1969, 12, 31), (1999, 12, 31), (2012, 7, 1)])
    moments = [day + timedelta(minutes=30 * n) for day in (*days, datetime(9999, 1, 1, tzinfo=UTC)) for n in range(96)]
    moments += [moment - timedelta(microseconds=1) for moment in moments]
    pq.write_table(pa.table({"ts": [*moments, None]}), file := tmp_path / "moments.parquet")
    engine = EmbeddedEngine(zone)
    frame = engine.read([str(file)], StructType([StructField("ts", TimestampType())]))
    found = engine.query("SELECT ts, CAST(ts AS date) AS day FROM t", {"t": frame}).toArrow().to_pydict()
    expected = {moment: moment.astimezone(ZoneInfo(zone)).date() for moment in moments} | {None: None}
    assert dict(zip(*found.values(), strict=True)) == expected
