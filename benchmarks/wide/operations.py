"""The commands that work on a lake's history, and the retail example. Their records are all that the lake holds."""

import statistics
import time

from benchmarks import BenchmarkError, plain
from benchmarks.folders import files_in
from benchmarks.timing import timed
from benchmarks.wide.orders import make_orders
from benchmarks.wide.trial import Trial
from lakemint.examples.retail_data import Chain
from retail.example import Retail

_ONE_STORE = """
SELECT status, count(order_id), sum(order_amount), max(order_ts) FROM t WHERE store_id = 1 GROUP BY 1 ORDER BY 1
"""


def _three_nights(trial: Trial, **changes: object) -> int:
    trial.define_orders(**changes)
    records = sum(trial.deliver(night, make_orders(trial, night, trial.records // 3)) for night in (1, 2, 3))
    timed(trial.night(1, 3))
    return records


def history(trial: Trial) -> None:
    records = _three_nights(trial)
    trial.time("a run with nothing new", trial.night(3), records)
    file = min(trial.source(1).iterdir())
    file.write_text(file.read_text().replace('"amt":"1', '"amt":"2'))
    trial.time("one old file corrected", trial.night(1), records)
    due = plain.calculate(trial.db, plain.json_records([trial.pipeline / "source/*/*"]))
    plain.expect("the correction", plain.lakemint_answer(trial.lake), due)
    trial.time("`rebuild`", trial.command("rebuild", "orders"), records)
    plain.expect("the rebuild", plain.lakemint_answer(trial.lake), due)


def erase(trial: Trial) -> None:
    records = _three_nights(trial)
    [(phone,)] = trial.db.sql("SELECT cust_mobile FROM sent LIMIT 1").fetchall()
    command = trial.command("erase", "--where", f"phone={phone}", "--by", "benchmark")
    trial.time("`erase`, showing what would change", command, records)
    trial.time("`erase --yes`", [*command, "--yes"], records)
    trial.time("a night after an erasure", trial.night(4), trial.deliver(4, make_orders(trial, 4, trial.records // 3)))
    trial.expect_orders()
    in_bronze = plain.tuples(trial.lake / "bronze/pos_orders", f"SELECT 1 FROM t WHERE cust_mobile = '{phone}'")
    if in_bronze or any(phone.encode() in file.read_bytes() for file in files_in(trial.lake / "landing")):
        raise BenchmarkError("The erased phone number is still in the lake.")


def maintain(trial: Trial) -> None:
    records = _three_nights(trial, cluster_by="store_id")
    with (trial.pipeline / "pipeline.yml").open("a") as definition:
        definition.write("maintain: {archive_after: never}\n")
    before, answer = _one_store(trial)
    trial.time("`maintain`, with `cluster_by`", trial.command("maintain"), records)
    after, later_answer = _one_store(trial)
    trial.expect_orders()
    if not answer or answer != later_answer:
        raise BenchmarkError("The store has no orders, or maintenance changed them.")
    if trial.is_large:
        trial.report.compare("one store's orders through `deltalake`, after `maintain`", after, "before it", before)


def _one_store(trial: Trial) -> tuple[float, list[tuple]]:
    seconds = []
    for _ in range(5):
        start = time.perf_counter()
        answer = plain.tuples(trial.lake / "silver/orders", _ONE_STORE)
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), answer


def retail(trial: Trial) -> None:
    """An order counts as one record, with its lines, its payment and its share of the ERP's files."""
    orders = min(trial.records // 20, 1842)
    stores = max(trial.records // 10 // orders, 2)
    example = Retail(trial.pipeline, chain=Chain(stores=stores, orders=orders, seed=0), days=2)
    trial.lake = example.lake
    for night in (1, 2):
        trial.time(f"the retail example, per order: night {night}", trial.night(night), stores * orders)
    example.assert_gold_matches_the_files()


WORKLOADS = {"retail": retail, "history": history, "erase": erase, "maintain": maintain}
