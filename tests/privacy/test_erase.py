import gzip
import json
import shutil
import sqlite3
from contextlib import closing
from datetime import date

from formats.samples import workbook
from pipelines import D1, D2, Pipeline
from privacy.scanner import files_of, holding

PHONE, EMAIL = "9876543210", "asha@example.org"
LAST4, HASH, DROP = ({"type": "string", "pii": kind} for kind in ("last4", "hash", "drop"))


def erase(shop, where=f"phone={PHONE}", *options, status=0):
    return shop.command("erase", "--where", where, "--yes", *options, status=status)


def orders(shop, source=None, **settings):
    columns = {"id": "int", "phone": LAST4, "name": DROP, "amt": "int"}
    shop.entity("orders", columns, source, keys="id", **settings)
    shop.write("gold/total.sql", "SELECT count(*) AS n, sum(amt) AS amt FROM silver.orders")


def hers(number, amt=10, **more):
    return {"id": number, "phone": PHONE, "name": "Asha Rao", "amt": amt, **more}


def his(number, amt=20):
    return {"id": number, "phone": "9123456780", "name": "Ben Li", "amt": amt}


def landed(shop):
    return b"".join(data for name, data in files_of(shop.lake / "landing").items() if "_manifest_" not in name)


def test_keys_lead_to_her_other_versions_and_entities_now_and_later(shop):
    shop.entity(
        "customers", {"id": "int", "email": HASH, "phone": LAST4, "at": "int"}, keys="id", sequence_by="at", scd=2
    )
    shop.entity("orders", {"order_id": "string", "customer_id": "int", "street": DROP}, keys="order_id")
    shop.entity("advances", {"id": "int", "order_id": "string", "card": LAST4}, keys="id")
    customers = [
        {"id": 7, "email": "old@example.org", "phone": "9000011111", "at": 1},
        {"id": 7, "email": EMAIL, "phone": PHONE, "at": 2},
        {"id": 8, "email": f"jo.{EMAIL}", "phone": "9123456780", "at": 1},
    ]
    shop.deliver("customers", D1, customers)
    shop.deliver(
        "orders",
        D1,
        [
            {"order_id": "a", "customer_id": "007", "street": "1 Lime Road"},
            {"order_id": "b", "customer_id": 8, "street": "2 Oak Road"},
        ],
    )
    shop.deliver(
        "advances",
        D1,
        [
            {"id": 1, "order_id": "a", "card": "4000111122223333"},
            {"id": 7, "order_id": "b", "card": "4000444455556666"},
        ],
    )
    shop.run(D1)
    assert "the key of orders" in erase(shop, f"email={EMAIL}")
    assert (
        holding(shop.lake, f'"{EMAIL}', f"'{EMAIL}", PHONE, "old@example.org", "9000011111", "Lime Road", "11112222")
        == []
    )
    assert shop.rows("silver/advances") == [(1, "a", None), (7, "b", "6666")]
    assert all(text in landed(shop) for text in (f"jo.{EMAIL}".encode(), b"2 Oak Road", b"4000444455556666"))

    # The advance lands before the order that shows it to be hers.
    shop.deliver("customers", D2, [{"id": 7, "email": "new@example.org", "phone": "9222233333", "at": 3}])
    shop.deliver("advances", D2, [{"id": 2, "order_id": "c", "card": "4000777788889999"}])
    shop.deliver("orders", D2, [{"order_id": "c", "customer_id": 7, "street": "3 Lime Road"}])
    shop.run(D2)
    assert holding(shop.lake, "new@example.org", "9222233333", "Lime", "77778888") == []
    assert shop.rows("silver/orders") == [("a", 7), ("b", 8), ("c", 7)]


def test_a_hashed_key_gets_a_stand_in_so_that_joins_and_grains_hold(shop):
    shop.entity("customers", {"email": HASH, "tier": "string"}, keys="email")
    columns = {
        "buyer": HASH,
        "clerk": HASH,
        "has_phone": {"type": "boolean", "sql": "phone IS NOT NULL"},
        "phone": LAST4,
    }
    shop.entity("orders", columns | {"amt": "int"})
    shop.write(
        "gold/spend.sql",
        """-- grain: email, clerk
        SELECT email, clerk, tier, count_if(has_phone) AS reachable, sum(amt) AS amt
        FROM silver.orders JOIN silver.customers ON buyer = email GROUP BY ALL""",
    )
    for day in (D1, D2):
        shop.deliver("customers", day, [{"email": EMAIL, "tier": "gold"}, {"email": "ben@example.org", "tier": "tin"}])
        rows = [{"buyer": buyer, "clerk": "c1", "phone": "55501234", "amt": 5} for buyer in (EMAIL, "ben@example.org")]
        shop.deliver("orders", day, rows)
    shop.run(D1)
    before = shop.rows("gold/spend", "tier", "clerk", "reachable", "amt", "email")
    erase(shop, f"email={EMAIL}")
    after = shop.rows("gold/spend", "tier", "clerk", "reachable", "amt", "email")
    assert after[1] == before[1] and after[0][:4] == before[0][:4]

    shop.run(D2)
    shop.command("rebuild", "orders")
    assert shop.rows("gold/spend", "tier", "reachable", "amt", "email")[0] == ("gold", 2, 10, after[0][4])
    assert holding(shop.lake, EMAIL, before[0][4]) == []


def test_records_fare_as_before_and_approvals_stand(shop):
    orders(shop, expect={"named": "name LIKE '% %'", "reachable": "length(phone) = 10"})
    shop.write("gold/by_amt.sql", "-- grain: amt\nSELECT amt, phone FROM silver.orders")
    broken = [f'{{"id": 5, "name": "Asha Rao", "phone": "{PHONE}", "am', '{"id": 6, "name": "Ben Li", "am']
    shop.deliver("orders", D1, [hers(1), his(2, 10), hers(3, name="Asha"), hers(4, amt="ten"), *broken])
    shop.run(D1, status=3)
    shop.command("approve", "--date", D1, "--reason", f"{PHONE} called about it")
    shop.command("gold")
    quarantined = shop.rows("bronze/orders_quarantine", "_position", "_failed_rules")

    assert "HELD" not in erase(shop)
    assert holding(shop.lake, PHONE, "Asha") == []
    assert shop.rows("bronze/orders_quarantine", "_position", "_failed_rules") == quarantined
    assert shop.rows("gold/total") == [(2, 20)] and shop.rows("gold/by_amt") == [(10, "6780"), (10, None)]
    assert broken[1].encode() in landed(shop)

    # A mended record stays erased, and passes the rules that its blank fields cannot.
    shop.command("replay", "orders", "--export", sheet := shop.folder / "mend.csv")
    sheet.write_bytes(sheet.read_bytes().replace(b",ten", b",7"))
    shop.command("replay", "orders", "--load", sheet, status=3)
    assert (4, None, 7) in shop.rows("silver/orders")

    # What arrives later is not covered.
    shop.deliver("orders", D1, [hers(9, amt="bad")], "b.json")
    assert "HELD" in shop.run(D1, status=3)


def test_retracted_replayed_archived_and_expired_files_are_reached(shop):
    orders(shop, max_quarantined="100%")
    shop.deliver("orders", D1, [hers(1, amt=1), his(2)])
    shop.deliver("orders", D1, [hers(3), his(4)], f"{PHONE}_withdrawn.json")
    shop.deliver("orders", D1, [hers(5, amt="five")], "mended.json")
    shop.deliver("orders", D1, [hers(6, phone=f"+91{PHONE}"), his(7)], "expired.json")
    shop.deliver("orders", D1, [his(8)], "his.json")
    shop.run(D1)
    shop.deliver("orders", D1, [hers(1, amt=2), his(2)])
    shop.run(D1)
    shop.command("withdraw", "--date", D1, f"{PHONE}_withdrawn.json")
    shop.command("replay", "orders", "--export", sheet := shop.folder / "mend.csv")
    sheet.write_bytes(sheet.read_bytes().replace(b",five", b",5"))
    shop.command("replay", "orders", "--load", sheet)
    folder = shop.lake / f"landing/src/orders/load_date={D1}"
    (archive := shop.lake / f"archive/src/orders/load_date={D1}").mkdir(parents=True)
    for name in ("a.json", "his.json"):
        shutil.move(folder / name, archive)
    (folder / "expired.json").unlink()
    (folder / "left_by_a_kill.json").write_text(json.dumps(hers(9)))
    total, deliveries = shop.rows("gold/total"), shop.sql("SELECT count(*) FROM audit.deliveries")

    erase(shop)
    assert holding(shop.lake, PHONE, "Asha") == []
    assert holding(shop.lake / "archive", "Ben Li") and shop.rows("gold/total") == total
    shop.run(D1)
    assert shop.sql("SELECT count(*) FROM audit.deliveries") == deliveries

    orders(shop, {"format": "json"}, max_quarantined="100%")  # bronze is made anew, from what is left
    shop.run(D1)
    assert holding(shop.lake, PHONE, "Asha") == [] and shop.rows("gold/total") == total


def test_held_gold_loses_the_person_and_gains_nothing(shop):
    shop.entity("orders", {"id": "int", "phone": LAST4, "email": HASH, "note": "string", "at": "timestamp"}, keys="id")
    shop.write("gold/orders.sql", "SELECT id, phone AS tail, array(email) AS emails, note, at FROM silver.orders")
    at = "2026-10-01T10:00:00"
    rows = [
        {"id": 1, "phone": PHONE, "email": EMAIL, "note": f"call {PHONE}", "at": at},
        {"id": 2, "phone": "9123456780", "email": "ben@example.org", "note": "", "at": at},
        {"id": 3, "phone": "9000003210", "email": "chen@example.org", "note": "", "at": at},
    ]
    shop.deliver("orders", D1, rows)
    shop.run(D1)
    before = shop.rows("gold/orders")
    shop.deliver("orders", D2, [rows[1] | {"id": 4}, "junk"])
    shop.run(D2, status=3)

    assert "HELD" in erase(shop)
    assert holding(shop.lake, PHONE, EMAIL, before[0][2][0]) == []
    held = shop.rows("gold/orders")
    assert [row[:2] for row in held] == [(1, None), (2, "6780"), (3, None)] and held[1] == before[1]
    shop.command("approve", "--date", D2, "--reason", "one bad line")
    shop.command("gold")
    assert shop.rows("gold/orders", "id", "tail") == [(1, None), (2, "6780"), (3, "3210"), (4, "6780")]


def test_only_her_element_of_an_array_is_blanked_and_her_booking_takes_its_addresses(shop):
    shop.entity(
        "trips",
        {"id": "int", "phone": {**LAST4, "from": "booker.phone"}, "city": {"type": "string", "from": "booker.city"}},
        keys="id",
    )
    shop.entity(
        "guests",
        {"phone": HASH, "name": DROP, "seat": "int"},
        {"parent": "trips", "explode": "guests"},
        expect={"named": "name IS NOT NULL"},
    )
    shop.entity("stops", {"street": DROP, "km": "int"}, {"parent": "trips", "explode": "stops"})
    guests = [{"phone": "9123456780", "name": "Ben Li", "seat": 1}, {"phone": PHONE, "name": "Asha Rao", "seat": 2}]
    trips = [
        {
            "id": 1,
            "booker": {"phone": "9123456780", "city": "Pune"},
            "guests": guests,
            "stops": [{"street": "Oak Road", "km": 1}],
        },
        {
            "id": 2,
            "booker": {"phone": PHONE, "city": "Goa"},
            "guests": guests[:1],
            "stops": [{"street": "Lime Road", "km": 2}],
        },
    ]
    shop.deliver("trips", D1, trips)
    shop.run(D1)
    [(_, ben, _)] = [row for row in shop.rows("silver/guests") if row[0] == 2]
    erase(shop)
    assert holding(shop.lake, PHONE, "Asha", "Lime") == []
    assert landed(shop).count(b"Ben Li") == 2 and b"Oak Road" in landed(shop)
    assert shop.rows("silver/trips") == [(1, "6780", "Pune"), (2, None, "Goa")]
    assert shop.rows("silver/guests") == [(1, ben, 1), (1, None, 2), (2, ben, 1)]


def test_external_files_are_named_and_never_changed(shop):
    orders(shop, {"type": "external", "path": "landing/src/orders/load_date={date}/*.json"})
    files = {
        day: shop.write(
            f"lake/landing/src/orders/load_date={day}/a.json", f"{json.dumps(hers(n))}\n{json.dumps(his(n + 1))}\n"
        )
        for day, n in ((D1, 1), (D2, 3))
    }
    sent = {day: file.read_bytes() for day, file in files.items()}
    shop.run(D1)
    assert str(files[D1]) in erase(shop)
    shop.run(D2)
    assert {day: file.read_bytes() for day, file in files.items()} == sent
    assert holding(shop.lake, PHONE, "Asha") == sorted(str(file.relative_to(shop.lake)) for file in files.values())
    assert shop.rows("gold/total") == [(4, 60)]


def test_an_unreadable_file_loses_the_person_and_lands_again_once_it_can_be_read(shop):
    orders(shop)
    text = f"id,phone,name,amt\n1,{PHONE},Asha Rao,10\n2,9123456780,Ben Li,20\n"
    shop.write(f"data/orders/{D1}/a.csv", text.encode("utf-16"))
    shop.write(f"data/orders/{D1}/b.csv.gz", gzip.compress(text.encode("utf-16"))[:-6])
    shop.run(D1, status=3)
    assert "searched only as bytes" in erase(shop)
    assert holding(shop.lake, PHONE, "Asha") == []
    shop.command("withdraw", "--date", D1, "b.csv.gz", status=3)
    orders(shop, {"encoding": "utf-16"})
    shop.run(D1)
    assert holding(shop.lake, PHONE, "Asha") == [] and shop.rows("gold/total") == [(2, 30)]


def test_a_field_that_is_declared_personal_later_goes_too(shop):
    columns = {"customer_id": "int", "phone": LAST4}
    shop.entity("orders", columns)
    shop.deliver("orders", D1, [{"customer_id": 42, "phone": PHONE, "street": "Lime Road", "qty": 42}])
    shop.run(D1)
    output = erase(shop, "customer_id=42")
    assert "`orders.customer_id` stays" in output and "street" in output
    shop.entity("orders", columns | {"street": DROP})
    shop.run(D1)
    assert holding(shop.lake, PHONE, "Lime") == []
    assert shop.rows("bronze/src_orders", "customer_id", "qty") == [("42", "42")]


def test_what_cannot_be_made_right_is_refused_before_anything_changes(shop):
    shop.entity("stores", {"store_id": "int", "manager": HASH, "id": "int", "opened": "date"}, keys="store_id")
    shop.entity("orders", {"id": "int", "store_id": "int", "phone": LAST4}, keys="id")
    shop.entity("calls", {"caller": "string"})
    shop.deliver("stores", D1, [{"store_id": 1, "manager": EMAIL, "id": 1, "opened": D1}])
    shop.deliver("orders", D1, [{"id": n, "store_id": 1, "phone": f"900000000{n}"} for n in range(9)])
    shop.deliver("calls", D1, [{"caller": EMAIL}])
    shop.run(D1)
    (shop.folder / "entities/calls.yml").unlink()
    before, phones = files_of(shop.lake), shop.rows("silver/orders")
    for arguments, message in [
        ([EMAIL], "COLUMN=VALUE"),
        (["manager="], "COLUMN=VALUE"),
        ([f"managr={EMAIL}"], "Did you mean `manager`"),
        (["id=1"], "`orders.id` or `stores.id`"),
        ([f"opened={D1}"], "names no person"),
        ([f"manager={EMAIL}"], "--without orders"),
        ([f"manager={EMAIL}", "--without", "orders"], "bronze/src_calls"),
    ]:
        output = erase(shop, *arguments, status=2)
        assert message in output and EMAIL not in output
    assert files_of(shop.lake) == before

    for folder in ("bronze/src_calls", "landing/src/calls", "silver/calls", "_work/shop/typed/calls"):
        shutil.rmtree(shop.lake / folder)
    erase(shop, f"manager={EMAIL}", "--without", "orders")
    assert holding(shop.lake, EMAIL) == [] and shop.rows("silver/orders") == phones


def test_it_stays_open_while_a_model_fails(shop):
    orders(shop)
    shop.write("gold/phones.sql", "SELECT phone FROM silver.orders")
    shop.deliver("orders", D1, [hers(1), his(2)])
    shop.run(D1)
    shop.write("gold/phones.sql", "SELECT phone, 1 / (amt - 10) AS ratio FROM silver.orders")
    assert "not finished" in erase(shop, status=1)
    assert holding(shop.lake, PHONE) == [] and holding(shop.lake / "_work", "'3210'")
    shop.write("gold/phones.sql", "SELECT phone FROM silver.orders")
    shop.run(D1)
    assert holding(shop.lake, "'3210'") == []


def test_a_number_without_pii_leaves_the_statistics_of_every_table_and_twin(tmp_path, monkeypatch):
    monkeypatch.setattr("lakemint.landing.midnight.today_in", lambda timezone: date.fromisoformat(D2))
    shop = Pipeline(tmp_path, schedule="0 * * * *")
    shop.entity(
        "t",
        {"id": "int", "mobile": "bigint", "amt": "int"},
        {"path": "data/t/{date}/{till}.json"},
        keys="id",
        max_quarantined="50%",
    )
    shop.write("gold/t.sql", "SELECT id, mobile, amt FROM silver.t")
    shop.check("c", actual="SELECT sum(amt) AS n FROM gold.t", expected="SELECT sum(amt) AS n FROM silver.t")
    broken = f'{{"name": "Asha Rao", "mobile": {PHONE}'
    shop.deliver(
        "t", D1, [{"id": 1, "mobile": int(PHONE), "amt": 1}, {"id": 2, "mobile": 9123456780, "amt": 2}, broken]
    )
    shop.deliver("t", D2, [{"id": 3, "mobile": int(PHONE), "amt": 4}])
    shop.run(D1, "--to", D2)
    places = holding(shop.lake, PHONE)
    assert all(any(part in place for place in places) for part in ("gold/t/_delta_log", "/ended/", "_ledger/"))
    erase(shop, f"mobile={PHONE}")
    assert holding(shop.lake, PHONE, "Asha") == []
    assert shop.rows("gold/t") == [(1, None, 1), (2, 9123456780, 2)]


def test_a_table_read_by_watermark_carries_on_after_retention_and_erasure(tmp_path, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_ERP", json.dumps({"conn_type": "sqlite", "host": str(tmp_path / "erp.db")}))
    shop = Pipeline(tmp_path / "shop", maintain={"archive_after": "1d", "retention": {"bronze": "1d"}})
    source = {"name": "erp", "type": "sql", "connection": "erp", "table": "orders", "watermark": "id"}
    shop.define_entity("orders", source, {"id": "int", "phone": LAST4, "name": DROP, "amt": "int"})

    def add(*records):
        with closing(sqlite3.connect(tmp_path / "erp.db")) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS orders (id int, phone text, name text, amt int)")
            database.executemany("INSERT INTO orders VALUES (:id, :phone, :name, :amt)", records)

    add(hers(1), his(2))
    shop.run(D1)
    add(his(3))
    shop.run("2026-10-05")
    shop.command("maintain")
    assert "1" not in [row["id"] for row in shop.table("bronze/erp_orders")]
    assert holding(shop.lake / "archive", PHONE)

    assert "(sql: erp)" in erase(shop)
    add(hers(4))
    shop.run("2026-10-06")
    assert holding(shop.lake, PHONE, "Asha", "'3210'") == []
    assert shop.rows("silver/orders") == [(1, None, 10), (2, "6780", 20), (3, "6780", 20), (4, None, 10)]


def test_a_file_that_cannot_be_written_again_faithfully_is_kept_as_its_records(shop):
    orders(shop, max_quarantined="50%")
    rows = [["id", "phone", "name", "amt"], list(hers(1).values()), list(his(2).values()), [3, "555", "Cy", "=1+1"]]
    shop.write(f"data/orders/{D1}/a.xlsx", workbook(orders=rows))
    shop.run(D1)
    before = shop.rows("bronze/orders_quarantine", "id", "name", "_rescued_data", "_failed_rules")
    assert "kept as Parquet" in erase(shop)
    assert holding(shop.lake, PHONE, "Asha") == [] and shop.rows("gold/total") == [(2, 30)]
    assert shop.rows("bronze/orders_quarantine", "id", "name", "_rescued_data", "_failed_rules") == before != []


def test_snapshots_deletes_and_children_follow_a_hashed_key_through_two_erasures(shop):
    ben, people = "ben@example.org", {"email": HASH, "phone": LAST4, "tier": "string"}
    shop.entity("members", people, keys="email", snapshot=True, scd=2, track="tier", max_deleted="50%")
    shop.entity("cards", {"number": LAST4, "points": "int"}, {"parent": "members", "explode": "cards"})
    shop.entity("optins", {"email": HASH, "phone": LAST4}, keys="email", delete_when="phone IS NULL")
    shop.write(
        "gold/points.sql",
        """SELECT tier, sum(points) AS points, count(o.email) AS optins
        FROM silver.members JOIN silver.cards USING (email) LEFT JOIN silver.optins o USING (email) GROUP BY 1""",
    )
    for day, tier in ((D1, "tin"), (D2, "gold")):
        her = {"email": EMAIL, "phone": PHONE, "tier": tier, "cards": [{"number": "40001111", "points": 3}]}
        him = {"email": ben, "phone": "9123456780", "tier": "lead", "cards": [{"number": "40002222", "points": 5}]}
        shop.deliver("members", day, [her, him])
        shop.deliver("optins", day, [{"email": EMAIL, "phone": "9555500000"}, {"email": ben, "phone": None}])
    shop.run(D1, "--to", D2)
    points, hashes = shop.rows("gold/points"), {row[0] for row in shop.rows("silver/members")}
    assert points == [("gold", 3, 1), ("lead", 5, 0), ("tin", 3, 1)]

    erase(shop)
    assert holding(shop.lake, PHONE, EMAIL, "40001111", "9555500000") == [] and holding(shop.lake, "40002222")
    assert shop.rows("gold/points") == points
    erase(shop, f"email={ben}")
    assert holding(shop.lake, PHONE, EMAIL, ben, "9123456780", "40002222", *hashes) == []
    assert shop.rows("gold/points") == points
    assert "erased before" in shop.command("erase", "--where", f"phone={PHONE}")
    assert len([name for name in files_of(shop.lake / "landing") if name.endswith("/a.json")]) == 4


def test_a_short_key_is_erased_from_its_own_columns_alone(shop):
    shop.entity("members", {"member": HASH, "seat": "string"}, keys="member")
    shop.entity("visits", {"member": HASH, "paid": "int"})
    shop.write("gold/paid.sql", "SELECT seat, member, paid FROM silver.members JOIN silver.visits USING (member)")
    shop.deliver("members", D1, [{"member": "42", "seat": "1"}, {"member": "7", "seat": "42"}])
    shop.deliver("visits", D1, [{"member": "42", "paid": 3}, {"member": "7", "paid": 42}])
    shop.run(D1)
    before = shop.rows("gold/paid")
    assert "sought only in `member`" in erase(shop, "member=42")
    after = shop.rows("gold/paid")
    assert after[1] == before[1] and (after[0][0], after[0][2]) == ("1", 3)
    assert holding(shop.lake, before[0][1], '"member": "42"') == []
