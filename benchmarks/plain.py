"""The plain calculation, in DuckDB from the records as sent, and the reading of results to compare with it."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import duckdb
import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder

from benchmarks import BenchmarkError

FIELDS = ["order_id", "store", "cust_mobile", "amt", "pay_mode", "order_time", "city", "status", "updated_at"]
# Silver's row count, and gold's rows as text: date, store, orders, revenue and UPI revenue.
Answer = tuple[int, list[list[str]]]

_ANSWER = """
WITH winners AS (
  SELECT unnest(arg_max(sale, updated_at::TIMESTAMP))
  FROM (
    SELECT order_id, updated_at, {{
      'sales_date': strptime(order_time, '%d/%m/%Y %H:%M:%S')::DATE, 'store_id': store::INT,
      'amount': try_cast(amt AS DECIMAL(12, 2)), 'is_upi': pay_mode = 'upi', 'stands': status <> 'CANCELLED'
    }} AS sale
    FROM {records})
  WHERE sale.amount > 0
  GROUP BY order_id)
SELECT count(*), sales_date, store_id, count(*) FILTER (stands), sum(amount) FILTER (stands),
  sum(amount) FILTER (stands AND is_upi)
FROM winners GROUP BY sales_date, store_id
"""


def database(file: Path | None = None) -> duckdb.DuckDBPyConnection:
    spill = tempfile.gettempdir() + "/lakemint-bench-spill"
    config = {"autoinstall_known_extensions": False, "memory_limit": "8GB", "temp_directory": spill}
    db = duckdb.connect(file or ":memory:", read_only=bool(file), config=config)
    db.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return db


def json_records(patterns: Sequence[object]) -> str:
    columns = dict.fromkeys(FIELDS, "VARCHAR")
    return f"read_json({list(map(str, patterns))}, format = 'newline_delimited', columns = {columns})"


def as_text(gold: Sequence[Sequence[object]]) -> list[list[str]]:
    return sorted(
        [str(date), str(store), str(n), f"{total:.2f}", f"{upi or 0:.2f}"] for date, store, n, total, upi in gold
    )


def calculate(db: duckdb.DuckDBPyConnection, records: str) -> Answer:
    rows = db.sql(_ANSWER.format(records=records)).fetchall()
    return sum(row[0] for row in rows), as_text([row[1:] for row in rows if row[3]])


def query(table: Path, sql: str) -> pa.Table:
    """The Delta table is `t`."""
    return pa.table(QueryBuilder().register("t", DeltaTable(table)).execute(sql).read_all())


def tuples(table: Path, sql: str) -> list[tuple]:
    return [tuple(row.values()) for row in query(table, sql).to_pylist()]


def delta_answer(silver: Path, gold: Path, upi: str = "upi_revenue") -> Answer:
    [(count,)] = tuples(silver, "SELECT count(*) FROM t")
    return count, as_text(tuples(gold, f"SELECT sales_date, store_id, orders, revenue, {upi} FROM t"))


def lakemint_answer(lake: Path) -> Answer:
    return delta_answer(lake / "silver/orders", lake / "gold/daily_store_sales")


def expect(what: str, found: Answer, due: Answer) -> None:
    if found[0] != due[0]:
        raise BenchmarkError(f"{what}: silver has {found[0]:,} rows, and the plain calculation {due[0]:,}")
    if found[1] != due[1] or not due[1]:
        odd = sorted({*map(tuple, found[1])} ^ {*map(tuple, due[1])})
        raise BenchmarkError(f"{what}: gold differs from the plain calculation, as in {odd[:4]}")
