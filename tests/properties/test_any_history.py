"""Draws deliveries, corrections, withdrawals, edits and run orders. LAKEMINT_EXAMPLES sets how many histories."""

import os
import shutil
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from lakemint.models import build, digests
from lakemint.silver import keyed, versions
from pipelines import D1, D2, D3, D4, Pipeline
from properties import replay_oracle as oracle

SOLD = ["2025-12-31", D1, D2, D3, "2026-11-01"]
COLUMNS = {"id": "int", "seq": "int", "sold": "date", "store": "int", "amount": "int"}
SOURCE = {"path": "data/orders/{date}/*", "lookback": "0d"}
DAILY = (
    "SELECT sold, city, SUM(amount) * {} AS total FROM silver.orders LEFT JOIN silver.stores USING (store) GROUP BY ALL"
)
MONTHLY = "SELECT trunc(sold, 'month') AS month, SUM(total) AS total FROM gold.daily GROUP BY 1"

days = st.sampled_from([D1, D2, D3, D4])
orders = st.fixed_dictionaries(
    {
        "id": st.sampled_from([1, 2, 3, 1, 2, 3, 4, None]),
        "seq": st.sampled_from([1, 2, 3, 1, 2, 3, None]),
        "op": st.sampled_from("UUUD"),
        "sold": st.sampled_from(SOLD),
        "store": st.sampled_from([1, 2, None]),
        "amount": st.sampled_from([1, 5, 7, 20, 30, "bad"]),
        "items": st.lists(st.fixed_dictionaries({"sku": st.sampled_from("ab")}), max_size=2),
    }
)


class Histories(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.shop = Pipeline(self.folder / "shop")
        self.sent, self.landed, self.active, self.cities = {}, {}, {}, {}
        self.floor, self.factor, self.tracked = 0, 1, ["store"]
        self.define()

    def teardown(self):
        shutil.rmtree(self.folder)

    def define(self):
        loose = {"required": False, "max_quarantined": "100%"}
        changes = {
            "keys": "id",
            "sequence_by": "seq",
            "delete_when": "op = 'D'",
            "expect": {"big": f"amount >= {self.floor}"},
        }
        self.shop.entity("orders", COLUMNS, SOURCE, **changes, **loose)
        self.shop.entity("versions", COLUMNS, SOURCE, scd=2, track=self.tracked, **changes, **loose)
        self.shop.entity(
            "sets", COLUMNS, SOURCE, keys="id", snapshot=True, scd=2, track=self.tracked, max_deleted="100%", **loose
        )
        self.shop.entity("lines", {"sku": "string"}, {"parent": "orders", "explode": "items"})
        self.shop.entity("stores", {"store": "int", "city": "string"}, {"lookback": "0d"}, keys="store", **loose)
        self.shop.write("gold/daily.sql", DAILY.format(self.factor))
        self.shop.write("gold/monthly.sql", MONTHLY)

    @rule(
        day=days,
        name=st.sampled_from(["a.json", "b.json"]),
        records=st.lists(orders, min_size=1, max_size=6),
        now=st.sampled_from([True, True, False]),
    )
    def deliver_or_correct(self, day, name, records, now):
        self.shop.deliver("orders", day, records, name)
        self.sent[day, name] = records
        if now:
            self.run(day)

    @rule(day=days, store=st.sampled_from([1, 2]), city=st.sampled_from(["Pune", "Goa"]))
    def change_a_dimension(self, day, store, city):
        self.shop.deliver("stores", day, [{"store": store, "city": city}], f"{store}.json")
        self.cities[day, store] = city
        self.run(day)

    @precondition(lambda self: self.active)
    @rule(data=st.data())
    def withdraw(self, data):
        day, name = data.draw(st.sampled_from(sorted(self.active)))
        for entity in ("orders", "versions", "sets"):
            self.shop.command("withdraw", "--date", day, name, "--entity", entity)
        del self.active[day, name]
        self.compare()

    @precondition(lambda self: self.active)
    @rule(
        floor=st.sampled_from([0, 6]),
        factor=st.sampled_from([1, 2]),
        tracked=st.sampled_from([["store"], ["store", "amount"]]),
        day=days,
    )
    def edit(self, floor, factor, tracked, day):
        self.floor, self.factor, self.tracked = floor, factor, tracked
        self.define()
        self.run(day)

    @precondition(lambda self: self.sent)
    @rule(day=days)
    def run(self, day):
        self.shop.run(day)
        for file, records in self.sent.items():
            if file[0] == day and self.landed.get(file) != records:
                self.landed[file] = self.active[file] = records
        self.compare()

    def compare(self):
        def same(table, columns, rows, names=None):
            found = Counter(tuple(map(str, row)) for row in self.shop.rows(table, *columns))
            assert found == Counter(tuple(str(row[name]) for name in names or columns) for row in rows), table

        latest = oracle.latest(self.active, self.floor)
        same("silver/orders", [*COLUMNS], latest)
        same("silver/lines", ["id", "sku"], [row | item for row in latest for item in row["items"]])
        shown = ["id", "sold", "store", "amount"]
        for table, rows in [
            ("silver/versions", oracle.history(self.active, self.floor, self.tracked)),
            ("silver/sets", oracle.snapshot_history(self.active, self.tracked)),
        ]:
            same(table, [*shown, "__START_AT", "__END_AT"], rows, [*shown, "start", "end"])

        cities = {store: city for (_, store), city in sorted(self.cities.items())}
        daily, monthly = Counter(), Counter()
        for row in latest:
            daily[row["sold"], cities.get(row["store"])] += row["amount"] * self.factor
            monthly[row["sold"][:8] + "01"] += row["amount"] * self.factor
        same(
            "gold/daily", ["sold", "city", "total"], [{"sold": d, "city": c, "total": t} for (d, c), t in daily.items()]
        )
        same("gold/monthly", ["month", "total"], [{"month": m, "total": t} for m, t in monthly.items()])

        rebuilt = Pipeline(shutil.copytree(self.shop.folder, self.folder / "rebuilt"))
        rebuilt.command("rebuild", "daily")
        for table in ("gold/daily", "gold/monthly"):
            assert self.shop.rows(table) == rebuilt.rows(table), table
        shutil.rmtree(rebuilt.folder)


@pytest.fixture(autouse=True)
def small_bundles(monkeypatch):
    """Some dates then share a file, and some do not. Likewise, the key index has some, and keys share buckets."""
    monkeypatch.setattr("lakemint.storage.bundles.BUNDLE_ROWS", 5)
    monkeypatch.setattr("lakemint.silver.key_index.LOOSE_FILES", 1)
    monkeypatch.setattr("lakemint.silver.key_index.RECENT_DATES", 1)
    monkeypatch.setattr("lakemint.silver.work.STEP_RECORDS", 4)
    monkeypatch.setattr("lakemint.silver.neighbours._BUCKETS", 2)


def explore(examples):
    limits = settings(
        max_examples=examples, stateful_step_count=10, phases=[Phase.generate], report_multiple_bugs=False
    )
    run_state_machine_as_test(Histories, settings=limits)


def test_tables_follow_the_definitions_and_the_active_deliveries():
    explore(int(os.environ.get("LAKEMINT_EXAMPLES", 8)))


def break_the_tie_rule(patch):
    patch.setattr(versions, "TIE_BREAKERS", ["_is_delete", "_position", "_source_file", "_load_date"])


def forget_deletes(patch):
    resolve, old_deletes = keyed.resolve, "_is_delete AND _was_there"
    patch.setattr(keyed, "resolve", lambda engine, it, rows: resolve(engine, it, rows.where(f"NOT ({old_deletes})")))


def skip_the_dates_that_rows_left(patch):
    patch.setattr(
        build, "changed_periods", lambda before, now: digests.changed_periods(before, now) & set(now.totals())
    )


def order(id=1, seq=1, op="U", sold=D1, amount=5):
    return {"id": id, "seq": seq, "op": op, "sold": sold, "store": 1, "amount": amount, "items": [{"sku": "a"}]}


@pytest.mark.parametrize(
    ("fault", "deliveries", "noticed_in"),
    [
        (break_the_tie_rule, [(D1, [order(id=2), order()]), (D2, [order(amount=7)])], "silver/"),
        (forget_deletes, [(D1, [order(seq=2, op="D"), order(id=2)]), (D2, [order()])], "silver[/.]"),
        (skip_the_dates_that_rows_left, [(D1, [order()]), (D2, [order(seq=2, sold=D2)])], "gold/"),
    ],
)
def test_the_property_can_fail(monkeypatch, fault, deliveries, noticed_in):
    """On a history that shows the fault. Drawing one takes a minute, so that is done only with LAKEMINT_EXAMPLES."""
    fault(monkeypatch)
    history = Histories()
    history.deliver_or_correct(deliveries[0][0], "a.json", deliveries[0][1], now=True)
    with pytest.raises(AssertionError, match=noticed_in):
        history.deliver_or_correct(deliveries[1][0], "a.json", deliveries[1][1], now=True)
    history.teardown()
    if "LAKEMINT_EXAMPLES" in os.environ:
        with pytest.raises(AssertionError, match=noticed_in):
            explore(40)
