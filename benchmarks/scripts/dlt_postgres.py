# /// script
# dependencies = ["dlt[filesystem,parquet,sql_database]==1.31.0", "connectorx", "psycopg2-binary", "pandas"]
# ///
"""Copies a PostgreSQL table to Parquet files with dlt. usage: dlt_postgres.py URL TABLE BACKEND FOLDER"""

import os
import sys

os.environ["RUNTIME__DLTHUB_TELEMETRY"] = "false"

import dlt
from dlt.sources.sql_database import sql_table

url, table, backend, folder = sys.argv[1:]
destination = dlt.destinations.filesystem(f"file://{folder}")
pipeline = dlt.pipeline("copy", pipelines_dir=f"{folder}/_dlt", dataset_name="erp", destination=destination)
pipeline.run(sql_table(url, table, backend=backend, chunk_size=500_000), loader_file_format="parquet")
