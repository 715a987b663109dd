"""The little that differs between engines. Everything else is written once, against `Engine.spark`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from functools import reduce
from itertools import count
from typing import ClassVar, TypeVar

import pyarrow as pa
from pyspark.sql import Column, DataFrame, SparkSession, functions
from pyspark.sql.types import ArrayType, DataType, MapType, StructType

from lakemint.engines import thread_map
from lakemint.names import identifier
from lakemint.spec.sql import rename_tables
from lakemint.storage.store import Store

Task = TypeVar("Task")
Result = TypeVar("Result")

_view_numbers = count()


def type_sql(kind: DataType) -> str:
    """A type as SQL. `simpleString` would leave the names of nested fields unquoted."""
    if isinstance(kind, StructType):
        return "struct<" + ",".join(f"{identifier(f.name)}:{type_sql(f.dataType)}" for f in kind.fields) + ">"
    if isinstance(kind, ArrayType):
        return f"array<{type_sql(kind.elementType)}>"
    if isinstance(kind, MapType):
        return f"map<{type_sql(kind.keyType)},{type_sql(kind.valueType)}>"
    return kind.simpleString()


def column_types(frame: DataFrame) -> dict[str, str]:
    return {field.name: type_sql(field.dataType) for field in frame.schema.fields}


def stack(*frames: DataFrame) -> DataFrame:
    """A union by name, with NULL for a missing column. Sail's `allowMissingColumns` would leave it without a type."""
    own = [column_types(frame) for frame in frames]
    types = {name: kind for columns in own for name, kind in columns.items()}
    aligned = (
        frame.selectExpr(
            *(identifier(n) if n in columns else f"CAST(NULL AS {k}) AS {identifier(n)}" for n, k in types.items())
        )
        for frame, columns in zip(frames, own, strict=True)
    )
    return reduce(lambda left, right: left.union(right), aligned)


class Engine(ABC):
    """Reads and writes Parquet files. Committing them to Delta tables is the lake's job."""

    name: str
    parquet_options: ClassVar[dict[str, str]] = {"compression": "snappy"}
    gold_options: ClassVar[dict[str, str]] = {}
    writes_dates_apart = False  # whether a request for each large date is quicker than one request that sorts them out

    def __init__(self, spark: SparkSession, timezone: str, store: Store | None = None) -> None:
        self.spark = spark
        self.store = store
        self.timezone = timezone
        spark.conf.set("spark.sql.session.timeZone", timezone)
        spark.conf.set("spark.sql.ansi.enabled", "true")

    def read(self, uris: Sequence[str], schema: StructType) -> DataFrame:
        """Columns bind by name, and one that a file lacks is NULL."""
        if not uris:
            nulls = (f"CAST(NULL AS {type_sql(f.dataType)}) AS {identifier(f.name)}" for f in schema.fields)
            return self.spark.range(0).selectExpr(*nulls)
        return self.spark.read.schema(schema).parquet(*map(self._own_uri, uris))

    def write(
        self, frame: DataFrame, uri: str, folder_column: str | None = None, is_gold: bool = False, **options: str
    ) -> None:
        """Write a new folder, with a `<folder_column>=<value>` subfolder for each value of that column."""
        writer = frame.write.options(**self.parquet_options, **(self.gold_options if is_gold else {}), **options)
        with self.store.faults() if self.store else nullcontext():
            (writer.partitionBy(folder_column) if folder_column else writer).parquet(self._own_uri(uri))

    def gather(self, frame: DataFrame) -> DataFrame:
        """Few rows, arranged so that `write` makes one file for each folder."""
        return frame.repartition(1)

    def shared_out(self, frame: DataFrame) -> DataFrame:
        """The smaller side of a join, sent to every worker so that the larger stays where it is."""
        return frame.hint("broadcast")

    def _own_uri(self, uri: str) -> str:
        """A URI of the lake, as this engine spells it."""
        return uri

    def view(self, frame: DataFrame) -> str:
        """A name under which SQL can read the frame."""
        name = f"lakemint_view_{next(_view_numbers)}"
        frame.createOrReplaceTempView(name)
        return name

    def aggregate(self, frame: DataFrame, by: Sequence[str], *totals: str) -> DataFrame:
        """`by` are plain column names, and `totals` are SQL."""
        return frame.groupBy(*by).agg(*map(self.column, totals))

    def column(self, sql: str) -> Column:
        """PySpark's `functions` would build it for whichever kind of session the process's variables name."""
        return functions.expr(sql)

    def to_arrow(self, frame: DataFrame) -> pa.Table:
        return frame.toArrow()

    def query(self, sql: str, tables: Mapping[str, DataFrame]) -> DataFrame:
        """A user's query, with Apache Spark's answer. `tables` is keyed by names such as `silver.orders`."""
        return self.spark.sql(rename_tables(sql, {name: self.view(frame) for name, frame in tables.items()}))

    def expression(self, sql: str, columns: Mapping[str, str]) -> str:
        """A user's expression over columns of the given SQL types, as SQL that gives Apache Spark's answer here."""
        return sql

    def hash_sql(self, values: Sequence[str]) -> str:
        """A 64-bit hash that is the same on every engine. NULLs are skipped."""
        return f"xxhash64({', '.join(values)})" if values else "CAST(0 AS bigint)"

    def row_hash_sql(self, values: Sequence[str]) -> str:
        """With a mask of the NULLs, which keeps ('a', NULL) apart from (NULL, 'a')."""
        groups = (values[start : start + 30] for start in range(0, len(values), 30))
        masks = (" + ".join(f"CAST({v} IS NULL AS int) * {1 << bit}" for bit, v in enumerate(g)) for g in groups)
        return self.hash_sql([*values, *masks])

    def call(self, function: Callable[[], Result]) -> Result:
        """Run a user's Python code, in which `pyspark.sql.functions` must build columns for this engine."""
        return function()

    def adopt(self, frame: DataFrame) -> DataFrame:
        """A frame that a user's Python code built, with Apache Spark's answer."""
        return frame

    def map(self, function: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
        """Run a function over tasks in parallel, on the engine's workers. All three must be picklable."""
        return thread_map(function, tasks)

    @abstractmethod
    def close(self) -> None: ...
