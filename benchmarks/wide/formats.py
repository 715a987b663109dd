"""A first night of orders in each format, and files that are nested or damaged."""

import zipfile
from collections.abc import Callable
from pathlib import Path

import fastavro
import openpyxl

from benchmarks import BenchmarkError, plain
from benchmarks.wide.orders import make_orders
from benchmarks.wide.trial import Trial, Workload

Writer = Callable[[Trial, str, Path], None]
_AS_LINES = "(FORMAT csv, HEADER false, QUOTE '', ESCAPE '', DELIMITER '\x01')"


def _copied(extension: str, options: str = "") -> Writer:
    return lambda trial, rows, stem: trial.db.execute(f"COPY ({rows}) TO '{stem}.{extension}' {options}")


def _zip(trial: Trial, rows: str, stem: Path) -> None:
    _copied("csv")(trial, rows, trial.folder / "member")
    with zipfile.ZipFile(f"{stem}.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.write(trial.folder / "member.csv", "orders.csv")


def _avro(trial: Trial, rows: str, stem: Path) -> None:
    schema = {"type": "record", "name": "order", "fields": [{"name": it, "type": "string"} for it in plain.FIELDS]}
    with stem.with_suffix(".avro").open("wb") as file:
        fastavro.writer(file, schema, trial.db.sql(rows).to_arrow_table().to_pylist())


def _xml(trial: Trial, rows: str, stem: Path) -> None:
    fields = ", ".join(f"'<{name}>', {name}, '</{name}>'" for name in plain.FIELDS)
    records = trial.db.sql(f"SELECT concat('<order>', {fields}, '</order>\n') FROM ({rows})").fetchall()
    stem.with_suffix(".xml").write_text(f"<orders>\n{''.join(record for (record,) in records)}</orders>\n")


def _excel(trial: Trial, rows: str, stem: Path) -> None:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in [plain.FIELDS, *trial.db.sql(rows).fetchall()]:
        sheet.append(row)
    book.save(stem.with_suffix(".xlsx"))


def _first_night(work: str, write: Writer, share: int, files: int = 4) -> Workload:
    """`share` divides the records, so that a slow format takes no longer than the others."""

    def workload(trial: Trial) -> None:
        trial.define_orders()
        orders = make_orders(trial, 1, trial.records // share)
        for part in range(files):
            write(trial, f"{orders} WHERE rowid % {files} = {part}", trial.source(1) / f"part_{part}")
        trial.time(work, trial.night(1), trial.count("sent"))
        trial.expect_orders()

    return workload


def _broken(work: str, extension: str, line: str, header: str = "") -> Workload:
    """One file, in which every twentieth line is cut short."""

    def workload(trial: Trial) -> None:
        trial.define_orders(max_quarantined="10%")
        make_orders(trial, 1, trial.records // 2)
        is_cut, file = "rowid % 20 = 7", trial.source(1) / f"orders.{extension}"
        lines = f"SELECT if({is_cut}, left({line}, 30), {line}) FROM sent"
        trial.db.execute(f"COPY ({lines}) TO '{file}' {_AS_LINES}")
        file.write_bytes(header.encode() + file.read_bytes())
        trial.time(work, trial.night(1), trial.count("sent"))
        trial.expect_orders(f"(FROM sent WHERE NOT {is_cut})")
        due = trial.count(f"sent WHERE {is_cut} OR amt = 'n/a'")
        if plain.tuples(trial.lake / "bronze/orders_quarantine", "SELECT count(*) FROM t") != [(due,)]:
            raise BenchmarkError(f"The quarantine does not hold the {due:,} bad records.")

    return workload


def nested(trial: Trial) -> None:
    """Each order has a customer two levels deep, and three lines for a child entity. An update changes its lines."""
    trial.define_orders()
    file = trial.pipeline / "entities/orders.yml"
    entity = file.read_text().replace("from: cust_mobile", "from: customer.mobile")
    file.write_text(entity.replace("sql: initcap(trim(city))", "from: customer.address.city"))
    child = "source: {parent: orders, explode: items}\ncolumns: {sku: string, qty: int, price: 'decimal(8,2)'}\n"
    file.with_name("order_lines.yml").write_text(child)
    line = "{'sku': 'P' || hash(order_id, i) % 5000, 'qty': i + length(status), 'price': i * 12.25}"
    items = f"[{line} FOR i IN range(1, 4)] AS items"
    customer = "{'mobile': cust_mobile, 'address': {'city': city, 'pin': '500001'}} AS customer"
    for night in (1, 2):
        orders = make_orders(trial, night, trial.records // 4)
        count = trial.deliver(night, f"SELECT * EXCLUDE (cust_mobile, city), {customer}, {items} {orders}")
        trial.time(f"nested JSON, three lines to an order: night {night}", trial.night(night), count)
    trial.expect_orders()
    winners = "SELECT order_id, arg_max(status, updated_at) AS status FROM sent WHERE amt <> 'n/a' GROUP BY order_id"
    lines = f"SELECT order_id, unnest(items, recursive := true) FROM (SELECT order_id, {items} FROM ({winners}))"
    trial.expect_rows("silver/order_lines", lines)


WORKLOADS = {
    "nested": nested,
    "broken-json": _broken("JSON with 5% of its lines broken", "json", "to_json(sent)::VARCHAR"),
    "broken-csv": _broken(
        "CSV with 5% of its lines broken", "csv", " || ',' || ".join(plain.FIELDS), ",".join(plain.FIELDS) + "\n"
    ),
    "one-file": _first_night("JSON Lines in one file", _copied("json"), 1, files=1),
    "json-array": _first_night("JSON arrays", _copied("json", "(ARRAY true)"), 2),
    "gzip": _first_night("JSON Lines in gzip", _copied("json.gz"), 2),
    "csv": _first_night("CSV", _copied("csv"), 2),
    "zip": _first_night("CSV in zip", _zip, 2),
    "parquet": _first_night("Parquet", _copied("parquet"), 2),
    "avro": _first_night("Avro", _avro, 5),
    "xml": _first_night("XML", _xml, 10),
    "excel": _first_night("Excel", _excel, 40),
}
