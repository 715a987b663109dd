"""MySQL, SQLite, SQL Server, and any other database that has a SQLAlchemy driver."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from types import NoneType
from typing import Any

import pyarrow as pa
import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError, NoSuchModuleError, OperationalError

from lakemint.connections import Connection
from lakemint.errors import LakemintError
from lakemint.formats.python_text import value_text
from lakemint.landing.sources.sql.database import CONNECT_SECONDS, Database, failure

_DRIVERS = {"mysql": "mysql+pymysql", "mariadb": "mysql+pymysql", "mssql": "mssql+pymssql", "odbc": "mssql+pyodbc"}
_MYSQL_TIMESTAMP, _MYSQL_BIT = 7, 16  # the protocol's type codes
_SESSIONS = {
    "mysql": (
        "SET time_zone = '+00:00'",
        "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ",
        "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY",
    ),
    "sqlite": ("BEGIN",),
}
_BATCH_ROWS = 50_000


@contextmanager
def connect(connection: Connection, folder: Path) -> Iterator[Database]:
    url = _url(connection, folder)
    try:
        engine = sa.create_engine(url, poolclass=sa.NullPool)
    except (NoSuchModuleError, ModuleNotFoundError) as error:
        raise LakemintError(
            f"The connection `{connection.id}` needs the SQLAlchemy driver {url.drivername} ({error}). Install it, or "
            "name another as `sqlalchemy_scheme` in the connection's extra."
        ) from None
    try:
        with engine.connect().execution_options(no_parameters=True) as session:
            for statement in _SESSIONS.get(engine.dialect.name, ()):
                session.exec_driver_sql(statement)
            yield _Alchemy(session)
    except DBAPIError as error:
        # SQLite calls a misspelt table an operational error too.
        is_broken = (
            "locked" in str(error.orig) if engine.dialect.name == "sqlite" else isinstance(error, OperationalError)
        )
        raise failure(connection.id, str(error.orig), is_broken) from None


def _url(connection: Connection, folder: Path) -> sa.URL:
    if connection.type == "sqlite":
        file = (folder / (connection.host or connection.schema or "")).resolve()
        if not file.is_file():
            raise LakemintError(f"The connection `{connection.id}` names {file}, which is no file.")
        return sa.URL.create("sqlite", database=file.as_uri(), query={"mode": "ro", "uri": "true"})
    driver = connection.extra.get("sqlalchemy_scheme") or _DRIVERS.get(connection.type, connection.type)
    options = {
        key: str(value)
        for key, value in connection.extra.items()
        if key not in ("sqlalchemy_scheme", "client", "cursor")
    }
    if driver == "mysql+pymysql":
        certificates = connection.extra.get("ssl")
        if isinstance(certificates, dict):
            del options["ssl"]
            options |= {f"ssl_{key}": str(value) for key, value in certificates.items()}
        options = {"connect_timeout": str(CONNECT_SECONDS), "read_timeout": "3600", "charset": "utf8mb4"} | options
    return sa.URL.create(
        driver, connection.login, connection.password, connection.host, connection.port, connection.schema, options
    )


class _Alchemy(Database):
    def __init__(self, session: sa.Connection) -> None:
        self._session = session
        self._kind = session.dialect.name
        self.has_snapshot = self._kind in _SESSIONS

    def quote(self, name: str) -> str:
        # Statements go to the driver without parameters, so a doubled % would stay doubled.
        return self._session.dialect.identifier_preparer.quote(name).replace("%%", "%")

    def columns(self, rows: str) -> list[str]:
        with self._session.exec_driver_sql(f"SELECT * FROM {rows} WHERE 1 = 0") as result:
            return list(result.keys())

    def value(self, sql: str) -> str | None:
        found = self._session.exec_driver_sql(sql).scalar_one()
        return None if found is None else value_text(found)

    def read(self, rows: str, condition: str, extras: Sequence[str]) -> Iterator[pa.RecordBatch]:
        """Every column is text: SQLite's columns have no one type, and a driver's decimals no one scale."""
        sql = f"SELECT {', '.join(['lakemint_rows.*', *extras])} FROM {rows} WHERE {condition}"
        with self._session.exec_driver_sql(sql, execution_options={"stream_results": True}) as result:
            schema = pa.schema([(name, pa.string()) for name in result.keys()])  # noqa: SIM118
            codes: list[Any] = [column[1] if self._kind == "mysql" else None for column in result.cursor.description]
            yield pa.RecordBatch.from_pylist([], schema)
            for batch in result.partitions(_BATCH_ROWS):
                columns = zip(zip(*batch, strict=True), codes, strict=True)
                yield pa.record_batch([_column(values, code) for values, code in columns], schema)

    def moment(self, value: datetime) -> str:
        if self._kind == "sqlite":
            return f"julianday('{value.isoformat()}')"
        if self._kind == "mssql":
            return f"'{value.isoformat()}'"  # the one spelling that no language setting reads otherwise
        return f"TIMESTAMP '{value.isoformat(' ')}'"

    def as_moment(self, column: str) -> str:
        """SQLite keeps moments as text, in any of several spellings."""
        return f"julianday({column})" if self._kind == "sqlite" else column


def _column(values: Sequence[Any], mysql_code: int | None) -> Sequence[str | None]:
    """Most columns hold one simple type, and need no look at each value."""
    kinds = set(map(type, values))
    if mysql_code != _MYSQL_BIT and kinds <= {str, NoneType}:
        return values
    if mysql_code != _MYSQL_BIT and kinds == {int}:
        return list(map(str, values))
    return [_text(value, mysql_code) for value in values]


def _text(value: Any, mysql_code: int | None) -> str | None:
    if value is None:
        return None
    if mysql_code == _MYSQL_TIMESTAMP and isinstance(value, datetime):
        return value.isoformat() + "Z"  # an instant, which the server shows in the session's zone
    if mysql_code == _MYSQL_BIT:
        return str(int.from_bytes(value))
    if mysql_code and isinstance(value, timedelta) and timedelta(0) <= value < timedelta(1):
        return (datetime.min + value).time().isoformat()
    return value_text(value)
