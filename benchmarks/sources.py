"""Times a large PostgreSQL table beside dlt, one very large file, and the same night as JSON, CSV and Parquet."""

import os
import shutil
import sys
import tempfile
from argparse import Namespace
from pathlib import Path
from urllib.parse import quote

import pyarrow as pa
import pyarrow.csv as pcsv
import pyarrow.json as pjson
import pyarrow.parquet as pq
from deltalake import DeltaTable
from night import BIN, HERE, arguments, day, repeated, revenue, source_days, timed

sys.path.append(str(HERE.parent / "tests"))
from database_servers import PASSWORD, start_postgres

ORDERS = """
CREATE TABLE orders AS
SELECT n::bigint AS id, n % 900 AS store, md5(n::text) AS customer, (n % 500000 / 100.0)::numeric(12,2) AS amount,
       (ARRAY['UPI', 'CARD', 'CASH'])[1 + n % 3] AS mode, TIMESTAMP '2026-01-01' + n * INTERVAL '1 s' AS updated_at
FROM generate_series(1, {rows}) n;
VACUUM FREEZE ANALYZE orders
"""


def report(name: str, timing: object) -> None:
    print(f"| {name} | {timing} |", flush=True)


def pipeline(folder: Path, source: str) -> Path:
    (folder / "entities").mkdir(parents=True)
    (folder / "pipeline.yml").write_text("name: bench\n")
    (folder / "entities/orders.yml").write_text(f"source: {source}\ncolumns: {{store: int}}\n")
    return folder


def expect_rows(found: int, due: int) -> None:
    if found != due:
        sys.exit(f"{found:,} rows arrived, of {due:,}")


def postgres(options: Namespace, work: Path) -> None:
    lake = work / "lake"
    with start_postgres() as server:
        server.execute(ORDERS.format(rows=options.rows))
        os.environ["AIRFLOW_CONN_ERP"] = server.connection()
        url = f"postgresql://reader:{quote(PASSWORD, safe='')}@127.0.0.1:{server.port}/shop"
        commands = {}
        for name, extra in {"whole": "", "by watermark": ", watermark: updated_at"}.items():
            folder = pipeline(work / name, f"{{name: erp, type: sql, connection: erp, table: orders{extra}}}")
            commands[f"lakemint, {name}"] = [BIN / "lakemint", "land", folder, "--date", day(1), "--lake", lake]
        for backend in ("connectorx", "pyarrow"):
            script = [BIN / "uv", "run", "--quiet", "--no-project", HERE / "scripts/dlt_postgres.py"]
            commands[f"dlt, {backend}"] = [*script, url.replace("://", "+psycopg2://"), "orders", backend, lake]
        for name, command in commands.items():
            report(f"{options.rows:,} PostgreSQL rows: {name}", repeated(command, lake, options.repeats))
            landed = (file for file in lake.rglob("*.parquet") if "_dlt" not in file.parts)
            expect_rows(sum(pq.read_metadata(file).num_rows for file in landed), options.rows)
            shutil.rmtree(lake)


def large_file(options: Namespace, work: Path) -> None:
    night = b"".join(file.read_bytes() for file in sorted((options.source / day(1)).iterdir()))
    copies, lines = -(-int(options.gigabytes * 1e9) // len(night)), night.count(b"\n")
    folder = pipeline(work / "large", "{path: orders.json}")
    with (folder / "orders.json").open("wb") as stream:
        stream.writelines(night for _ in range(copies))
    size = copies * len(night) / 1e9
    del night  # a child's peak memory starts from its parent's
    for stage in ("land", "bronze"):
        report(f"one file of {size:.1f} GB: {stage}", timed([BIN / "lakemint", stage, folder, "--date", day(1)]))
    rows = DeltaTable(folder / "lake/bronze/files_orders").get_add_actions()["num_records"].to_pylist()
    expect_rows(sum(rows), copies * lines)
    shutil.rmtree(folder)


def formats(options: Namespace, work: Path) -> None:
    files = sorted((options.source / day(1)).iterdir())
    texts = pa.schema([(name, pa.string()) for name in pjson.read_json(files[0]).column_names])
    writers = {"json": None, "csv": pcsv.write_csv, "parquet": pq.write_table}
    results = set()
    for name, write in writers.items():
        folder = shutil.copytree(HERE / "pos", work / name)
        entity = folder / "entities/orders.yml"
        entity.write_text(entity.read_text().replace("*.json", f"*.{name}"))
        (night := folder / "source" / day(1)).mkdir(parents=True)
        for file in files:
            if write:
                table = pjson.read_json(file, parse_options=pjson.ParseOptions(explicit_schema=texts))
                write(table, night / f"{file.stem}.{name}")
            else:
                shutil.copy(file, night)
        command = [BIN / "lakemint", "run", folder, "--date", day(1)]
        report(f"night 1 as {name}", repeated(command, folder / "lake", options.repeats))
        results.add(revenue(folder / "lake/gold/daily_store_sales"))
        shutil.rmtree(folder)
    if len(results) > 1:
        sys.exit(f"The formats give different revenue: {results}")


def main() -> None:
    parts = {part.__name__: part for part in (postgres, large_file, formats)}
    parser = arguments(__doc__, nights=1)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--gigabytes", type=float, default=5)
    parser.add_argument("--only", nargs="+", default=list(parts), choices=list(parts))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        options.source = source_days(options, Path(folder))
        print("| work | time, peak memory |\n|---|---|")
        for name in options.only:
            parts[name](options, Path(folder))


if __name__ == "__main__":
    main()
