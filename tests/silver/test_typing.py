from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from pipelines import D1, D2, Pipeline

BAD = "quarantined"


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


# column definition -> {text: value}. Timestamps without an offset are in America/New_York.
CASES = [
    (
        "int",
        {"7": 7, "+7": 7, " 007 ": 7, "-0": 0, "12.00": 12, "1e3": 1000, "1,234,567": 1234567, "": None, " ": None},
    ),
    ("int", dict.fromkeys(["12.5", "2147483648", "1,234", "0x1F", "7 apples", "1.5e0", "٣", "1_0", "true", "7d"], BAD)),
    ("bigint", {"9223372036854775807": 2**63 - 1, "9223372036854775808": BAD, "1.23457E+18": BAD}),
    ("tinyint", {"-128": -128, "128": BAD}),
    (
        "decimal(6,2)",
        {"12.50": Decimal("12.50"), "12.500": Decimal("12.50"), ".5": Decimal("0.50"), "5.": Decimal("5.00")}
        | {"-9999.99": Decimal("-9999.99"), "1e3": Decimal("1000.00"), "1.1E-1": Decimal("0.11")}
        | {"1,234.50": Decimal("1234.50"), "2.9e-1": Decimal("0.29"), "1.005e1": Decimal("10.05")}
        | dict.fromkeys(["12.505", "10000", "1e-3", "n/a", "12,50", "1,234", ".", "-", "NaN", "1e999", "1.2.3"], BAD),
    ),
    ("decimal(38,0)", {"1" * 25: Decimal("1" * 25), "1" * 39: BAD, "0.5": BAD, ".0": Decimal(0)}),
    ("double", {"1.5": 1.5, "-2e-3": -0.002, "Infinity": float("inf"), "1e999": BAD, "1.5f": BAD, "0x1p3": BAD}),
    ("float", {"0.5": 0.5, "1e39": BAD}),
    ("boolean", {"TRUE": True, "y": True, "0": False, "No": False, "maybe": BAD, "2": BAD}),
    ("string", {" a ": " a ", "007": "007", "": None, "NULL": "NULL", "o'neil\\": "o'neil\\"}),
    ("varchar(3)", {"äöü": "äöü", "abcd": BAD}),
    (
        "date",
        {"2026-01-05": date(2026, 1, 5), "2026-01-05 00:00:00": date(2026, 1, 5), "1500-03-01": date(1500, 3, 1)}
        | dict.fromkeys(
            ["2026", "2026-01-05 junk", "2026-02-30", "2026-01-05 10:00:00", "05/01/2026", "0000-00-00"], BAD
        )
        | {"5 Jan 2026 0:00": date(2026, 1, 5), "5 Jan 2026 00:01": BAD}
        | {"0000-01-01": BAD, "5 Janvier 2026": BAD, "1.5.2026": BAD}
        | dict.fromkeys(["2026/1/5", "2026.01.05", "5 Jan 2026", "05-JAN-2026", "January 5, 2026"], date(2026, 1, 5)),
    ),
    (
        {"type": "date", "formats": ["dd/MM/yyyy", "d MMM yy"]},
        {"05/01/2026": date(2026, 1, 5), "5 jan 26": date(2026, 1, 5)},
    ),
    ({"type": "date", "formats": ["dd/MM/yyyy"]}, {"5/1/2026": date(2026, 1, 5), "05/13/2026": BAD, "05/01/26": BAD}),
    ({"type": "date", "formats": ["yyyyMMdd"]}, {"20260105": date(2026, 1, 5), "2026115": BAD}),
    (
        "timestamp",
        {"2026-01-05T10:00:00": utc(2026, 1, 5, 15), "2026-07-05 10:00": utc(2026, 7, 5, 14)}
        | {"2026-01-05T10:00:00.123456Z": utc(2026, 1, 5, 10, 0, 0, 123456), "2026-01-05": utc(2026, 1, 5, 5)}
        | {
            "2026-01-05 10:00:00+05:30": utc(2026, 1, 5, 4, 30),
            "2026-01-05T10:00:00.1200000-0100": utc(2026, 1, 5, 11, 0, 0, 120000),
        }
        | {"2026/01/05 9:30": utc(2026, 1, 5, 14, 30), "Jan 5, 2026 09:30:15": utc(2026, 1, 5, 14, 30, 15)}
        | {"2026-11-01 01:30:00": utc(2026, 11, 1, 5, 30), "2026-03-08 02:30:00": utc(2026, 3, 8, 7, 30)}
        | dict.fromkeys(
            ["2026-01-05T10:00:00.1234567Z", "2026-01-05 25:00:00", "2026", "10:00:00", "now", "epoch"], BAD
        ),
    ),
    (
        {"type": "timestamp", "formats": ["M/d/yyyy H:mm", "M/d/yy H:mm", "iso"]},
        {"1/22/2020 17:00": utc(2020, 1, 22, 22), "1/23/20 7:00": utc(2020, 1, 23, 12), "22/1/2020 17:00": BAD},
    ),
    (
        {"type": "timestamp", "formats": "epoch_millis"},
        {"1767225600123": utc(2026, 1, 1, 0, 0, 0, 123000), "9" * 18: BAD},
    ),
]


@pytest.mark.parametrize("fewest_alike", [1, 100], ids=["through arrays", "column by column"])
def test_a_value_fits_its_type_exactly_or_is_quarantined(tmp_path, engine_name, monkeypatch, fewest_alike):
    monkeypatch.setattr("lakemint.silver.columns._FEWEST_ALIKE", fewest_alike)
    shop = Pipeline(tmp_path, engine_name, timezone="America/New_York")
    columns = {f"c{i}": definition for i, (definition, _) in enumerate(CASES)}
    cases = [(f"c{i}", text, value) for i, (_, values) in enumerate(CASES) for text, value in values.items()]
    shop.entity("values", {"n": "int", **columns}, max_quarantined="100%")
    shop.deliver("values", D1, [{"n": n, column: text} for n, (column, text, _) in enumerate(cases)])
    shop.run(D1)

    accepted = {row["n"]: row for row in shop.table("silver/values")}
    refused = {int(row["n"]): row["_failed_rules"] for row in shop.table("bronze/values_quarantine")}
    found = [(c, text, accepted[n][c] if n in accepted else refused[n]) for n, (c, text, _) in enumerate(cases)]
    assert found == [(c, text, [f"type:{c}"] if value == BAD else value) for c, text, value in cases]


@pytest.mark.parametrize(
    ("mark", "values"),
    [
        (
            ",",
            {
                "12,50": "12.50",
                "1.234,5": "1234.50",
                "1 234": "1234.00",
                "7": "7.00",
                "1.5": None,
                "1,234": None,
                "1 2": None,
            },
        ),
        (".", {"1,234": "1234.00", "12,34,567.5": "1234567.50", "12,50": None}),
    ],
)
def test_the_decimal_mark_settles_ambiguous_numbers(shop, mark, values):
    shop.entity(
        "prices",
        {"text": {"type": "string", "from": "v"}, "v": "decimal(9,2)"},
        {"decimal": mark},
        max_quarantined="100%",
    )
    shop.deliver("prices", D1, [{"v": text} for text in values])
    shop.run(D1)
    assert dict(shop.rows("silver/prices")) == {text: Decimal(value) for text, value in values.items() if value}


def test_bronze_keeps_raw_values_and_takes_new_and_renamed_fields(either):
    either.entity(
        "orders",
        {"id": "string", "amount": {"type": "decimal(12,2)", "from": ["amt", "Order Amount"]}},
        max_quarantined=1,
    )
    either.deliver(
        "orders",
        D1,
        ['{"ID": "007", "amt": 12.50, "big": 1234567890123456789012345, "tags": [1.0, "a"]}', '{"ID": "cu'],
    )
    either.write(f"data/orders/{D2}/b.csv", "Order Amount,id,Gift Wrap?\n3.10,008,yes\n")
    either.run(D1)
    either.run(D2)

    columns = ("id", "amt", "big", "tags", "order_amount", "gift_wrap", "_has_errors", "_rescued_data", "_source_file")
    assert either.rows("bronze/src_orders", *columns) == [
        ("007", "12.50", "1234567890123456789012345", '[1.0, "a"]', None, None, False, None, "a.json"),
        ("008", None, None, None, "3.10", "yes", False, None, "b.csv"),
        (None, None, None, None, None, None, True, '{"ID": "cu', "a.json"),
    ]
    assert either.rows("silver/orders") == [("007", Decimal("12.50")), ("008", Decimal("3.10"))]
    assert either.sql("SELECT _rescued_data, _failed_rules FROM silver.orders_quarantine") == [
        ('{"ID": "cu', ["unreadable_record"])
    ]


def test_expectations_warn_quarantine_or_hold(either):
    rules = {
        "positive": "amount > 0",
        "known_mode": {"sql": "mode IN ('UPI', 'CARD')", "action": "warn"},
        "sane": {"sql": "amount IS NULL OR amount < 1000", "action": "fail"},
    }
    either.entity(
        "orders", {"id": "int", "amount": "int", "mode": "string"}, keys="id", expect=rules, max_quarantined="90%"
    )
    rows = [(1, 5, "UPI"), (2, -1, "UPI"), (3, None, "UPI"), (4, 5, "GOLD"), (None, 5, "UPI")]
    either.deliver("orders", D1, [dict(zip(("id", "amount", "mode"), row, strict=True)) for row in rows])
    assert "1 accepted records break `known_mode`" in either.run(D1)
    assert either.rows("silver/orders", "id") == [(1,), (4,)]
    assert either.rows("bronze/orders_quarantine", "id", "_failed_rules") == [
        ("2", ["positive"]),
        ("3", ["positive"]),
        (None, ["null_key"]),
    ]

    either.deliver("orders", D1, [{"id": 9, "amount": 5000, "mode": "UPI"}], "b.json")
    assert "1 records break `sane`" in either.run(D1, status=3)
    assert either.rows("silver/orders", "id") == [(1,), (4,)]


def test_a_value_that_would_fail_an_expression_is_quarantined(either):
    columns = {
        "id": "int",
        "rupees": {"type": "decimal(9,2)", "sql": "CAST(paise AS decimal(9,0)) / 100"},
        "boxes": {"type": "int", "sql": "CASE WHEN qty = 'none' THEN 0 ELSE coalesce(CAST(qty AS int), -1) END"},
        "day": {"type": "date", "sql": "to_date(day, 'dd.MM.yyyy')"},
        "n": "int",
    }
    either.entity("t", columns, expect={"ratio": "10 / n > 0"}, max_quarantined="100%")
    good = {"paise": "1250", "qty": "2", "day": "05.01.2026", "n": 1}
    changes = [{}, {"qty": "none"}, {"qty": None}, {"paise": "x"}, {"qty": "two"}, {"day": "soon"}, {"n": 0}]
    either.deliver("t", D1, [good | change | {"id": i} for i, change in enumerate(changes)])
    either.run(D1)
    assert either.rows("silver/t", "id", "rupees", "boxes", "day") == [
        (i, Decimal("12.50"), boxes, date(2026, 1, 5)) for i, boxes in enumerate([2, 0, -1])
    ]
    failed = [("3", ["type:rupees"]), ("4", ["type:boxes"]), ("5", ["type:day"]), ("6", ["ratio"])]
    assert either.rows("bronze/t_quarantine", "id", "_failed_rules") == failed


def test_last4_is_all_that_any_file_outside_landing_and_bronze_holds(shop):
    import pyarrow.parquet as pq

    shop.entity(
        "people",
        {"id": "int", "phone": {"type": "string", "pii": "last4"}},
        keys="id",
        expect={"ten": "length(phone) = 10"},
    )
    shop.write("gold/people.sql", "SELECT * FROM silver.people")
    shop.deliver("people", D1, [{"id": 1, "phone": "9876543210"}])
    shop.run(D1)
    assert shop.rows("gold/people") == [(1, "3210")]
    for file in shop.lake.rglob("*"):
        if file.is_file() and file.relative_to(shop.lake).parts[0] not in ("landing", "bronze"):
            content = (
                str(pq.read_table(file, partitioning=None).to_pylist())
                if file.suffix == ".parquet"
                else file.read_text()
            )
            assert "987654" not in content, file


def test_dotted_paths_keep_exact_numbers(either):
    columns = {
        "id": "int",
        "city": {"type": "string", "from": "Customer.Address.city"},
        "rate": {"type": "string", "from": "fx.rate"},
    }
    either.entity("t", columns, max_quarantined=1)
    lines = [
        '{"id": 1, "customer": {"address": {"City": "Pune"}}, "fx": {"rate": 12.50}}',
        '{"id": 2, "fx.rate": "1.10"}',
        '{"id": 3, "fx": "broken"}',
    ]
    either.deliver("t", D1, lines)
    either.run(D1)
    assert either.rows("silver/t") == [(1, "Pune", "12.50"), (2, None, "1.10")]
    assert either.rows("bronze/t_quarantine", "id", "_failed_rules") == [("3", ["type:rate"])]


def test_the_business_date_is_in_the_pipelines_zone(tmp_path, engine_name):
    shop = Pipeline(tmp_path, engine_name, timezone="Asia/Kolkata")
    shop.entity("orders", {"ts": "timestamp"})
    shop.write("gold/days.sql", "SELECT CAST(ts AS DATE) AS day, hour(ts) AS hour FROM silver.orders")
    shop.deliver("orders", D2, [{"ts": "2026-10-02 01:00:00"}, {"ts": "2026-10-01T19:00:00Z"}])
    shop.run(D2)
    assert shop.rows("gold/days") == [(date(2026, 10, 2), 0), (date(2026, 10, 2), 1)]


def test_to_date_in_a_column_gives_the_day_as_written(tmp_path):
    shop = Pipeline(tmp_path, timezone="Asia/Kolkata")
    shop.entity("t", {"day": {"type": "date", "sql": "to_date(ts)"}}, max_quarantined=1)
    shop.deliver("t", D1, [{"ts": "2026-01-05T23:00:00Z"}, {"ts": "soon"}])
    shop.run(D1)
    assert shop.rows("silver/t") == [(date(2026, 1, 5),)]
    assert shop.rows("bronze/t_quarantine", "ts") == [("soon",)]


def test_an_empty_quarantine_gains_the_columns_that_bronze_gains(shop):
    shop.entity("t", {"id": "int"}, required=False)
    shop.run(D1)
    shop.deliver("t", D2, [{"id": 1}])
    shop.run(D2)
    assert shop.sql("SELECT count(id) AS n FROM silver.t_quarantine") == [(0,)]
