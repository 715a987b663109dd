"""Sail, in this process: PySpark with no Java."""

import os
import re
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import ClassVar, cast

import pyarrow as pa
from pysail.spark import SparkConnectServer
from pyspark.errors import PySparkException
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql.connect.dataframe import DataFrame as ConnectFrame
from pyspark.sql.connect.functions import expr
from pyspark.sql.connect.session import SparkSession as ConnectSession
from pyspark.sql.types import StructType

from lakemint.engines.base import Engine, Result, column_types
from lakemint.engines.parity import rewrite_expression, rewrite_query
from lakemint.engines.parity.dataframes.plans import plan_as_query
from lakemint.storage.store import Store

_CONNECT_MODE = "SPARK_CONNECT_MODE_ENABLED"
# Variables that would sign in as someone other than the lake's connection.
_RIVAL_VARIABLE = re.compile(r"AZURE_.*(KEY|TOKEN|TOKEN_FILE|SECRET|CLIENT_ID|TENANT_ID|EMULATOR|CLI|SIGNATURE)")
_DATAFUSION = {
    "execution.minimum_parallel_output_files": 1,  # or every write deals its rows out to four files
    # Up to this size, one hash table for a join costs less than dividing both its sides among the cores.
    "optimizer.hash_join_single_partition_threshold": 64 << 20,
    "optimizer.hash_join_single_partition_threshold_rows": 4_000_000,
}
_environment_lock = threading.Lock()


@cache
def _server() -> SparkConnectServer:
    os.environ.setdefault("RUST_LOG", "off")
    # A session that idles through a long landing would lose its settings and its credentials.
    os.environ.setdefault("SAIL_SPARK__SESSION_TIMEOUT_SECS", str(7 * 24 * 3600))
    server = SparkConnectServer("127.0.0.1")
    server.start()
    return server


class EmbeddedEngine(Engine):
    name = "embedded"
    writes_dates_apart = True
    parquet_options: ClassVar = Engine.parquet_options | {
        "dictionary_page_size_limit": "65536",  # a dictionary that outgrows this is of no use
        "statistics_enabled": "chunk",
        # It would tag timestamps with the session's zone, and Sail cannot read such a file beside one of Spark's.
        "skip_arrow_metadata": "true",
    }

    def __init__(self, timezone: str, store: Store | None = None) -> None:
        host, port = _server().listening_address
        session = ConnectSession(f"sc://{host}:{port}")
        session.client.disable_reattachable_execute()  # it guards against a lost network, at extra calls per query
        super().__init__(cast(SparkSession, session), timezone, store)
        if store and store.native_options():
            self._sign_in(store)
        for name, value in _DATAFUSION.items():
            self.spark.sql(f"SET datafusion.{name} = {value}")

    def _sign_in(self, store: Store) -> None:
        """Sail reads its credentials from the process's variables, once per session, at its first request."""
        variables = {name.upper(): value for name, value in store.native_options().items()}
        with _environment_lock:
            before = {n: v for n, v in os.environ.items() if n in variables or _RIVAL_VARIABLE.fullmatch(n)}
            for name in before:
                del os.environ[name]
            os.environ.update(variables)
            try:
                with suppress(PySparkException), store.faults():
                    self.spark.read.schema("id int").parquet(self._own_uri(store.uri("_staging/absent/"))).collect()
            finally:
                for name in variables:
                    del os.environ[name]
                os.environ.update(before)

    def read(self, uris: Sequence[str], schema: StructType) -> DataFrame:
        # Sail loses a union's column names when it can prove the first part empty, as it can with typed NULLs.
        return super().read(uris, schema) if uris else self.spark.createDataFrame([], schema)

    def gather(self, frame: DataFrame) -> DataFrame:
        return frame  # Sail writes one file for each folder anyway

    def shared_out(self, frame: DataFrame) -> DataFrame:
        return frame

    def _own_uri(self, uri: str) -> str:
        return self.store.native_uri(uri) if self.store else uri

    def to_arrow(self, frame: DataFrame) -> pa.Table:
        return cast(ConnectFrame, frame)._to_table()[0]  # `toArrow` asks for the schema first

    def column(self, sql: str) -> Column:
        return expr(sql)

    def query(self, sql: str, tables: Mapping[str, DataFrame]) -> DataFrame:
        types = {name: column_types(frame) for name, frame in tables.items()}
        views = {name: self.view(frame) for name, frame in tables.items()}
        return self.spark.sql(rewrite_query(sql, types, self.timezone, views=views))

    def expression(self, sql: str, columns: Mapping[str, str]) -> str:
        return rewrite_expression(sql, columns, self.timezone)

    def adopt(self, frame: DataFrame) -> DataFrame:
        return self.query(*plan_as_query(frame))

    def hash_sql(self, values: Sequence[str]) -> str:
        # Sail turns a column that is constant within a file into a literal, and its xxhash64 crashes when all the
        # arguments are literals. This one is always NULL, which leaves the hash as it is, and is never a literal.
        return super().hash_sql([*values, "nullif(rand(1) < 0, false)"] if values else [])

    def call(self, function: Callable[[], Result]) -> Result:
        # PySpark chooses between its Java and Connect functions by this variable, at each call.
        with _environment_lock:
            before = os.environ.get(_CONNECT_MODE)
            os.environ[_CONNECT_MODE] = "1"
            try:
                return function()
            finally:
                if before is None:
                    del os.environ[_CONNECT_MODE]

    def close(self) -> None:
        self.spark.stop()
