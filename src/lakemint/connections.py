"""Airflow connections, inside Airflow or out of it. Definitions name one; they never hold a secret."""

import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self
from urllib.parse import parse_qsl, unquote, urlsplit

from lakemint.errors import LakemintError, hide

_SECRET_NAME = re.compile(
    "pass|secret|token|key|sas(?!l)|credential|authorization|connection_string|jaas", re.IGNORECASE
)
_PUBLIC_NAMES = ("host_key", "key_file", "token_url", "no_host_key_check")


@dataclass(frozen=True)
class Connection:
    id: str
    type: str = ""
    host: str | None = None
    port: int | None = None
    login: str | None = None
    password: str | None = field(default=None, repr=False)
    schema: str | None = None
    extra: dict[str, Any] = field(default_factory=dict, repr=False)

    @classmethod
    def from_airflow(cls, name: str, found: Any) -> Self:
        """Tasks and the API server each have a class of their own, with the same fields."""
        place = (found.host, found.port, found.login, found.password, found.schema)
        return cls(name, found.conn_type or "", *place, found.extra_dejson)

    @property
    def variable(self) -> str:
        return _variable(self.id)

    def as_json(self) -> str:
        """The value of its variable, secrets included."""
        place = {"host": self.host, "port": self.port, "schema": self.schema}
        fields = {"conn_type": self.type, **place, "login": self.login, "password": self.password, "extra": self.extra}
        return json.dumps({name: value for name, value in fields.items() if value})


# Asked for a connection that no variable defines. Airflow's tasks add their own lookup here.
finders: list[Callable[[str], Connection | None]] = []


def find_connection(name: str) -> Connection:
    """From here on, error messages hide this connection's secrets."""
    variable = _variable(name)
    if text := os.environ.get(variable, "").strip():
        try:
            found: Connection | None = _from_json(name, text) if text.startswith("{") else _from_uri(name, text)
        except (ValueError, TypeError):
            raise LakemintError(
                f"{variable} is neither a connection's URI nor its JSON. Escape `@/:#?` in a URI."
            ) from None
    else:
        found = next(filter(None, (finder(name) for finder in finders)), None)
    if found is None:
        raise LakemintError(f"There is no connection `{name}`. Add it to Airflow, or set {variable}.")
    hide(found.password)
    _hide_extras(found.extra)
    return found


def _variable(name: str) -> str:
    return f"AIRFLOW_CONN_{name.upper()}"


def _hide_extras(extra: dict[str, Any]) -> None:
    for key, value in extra.items():
        if isinstance(value, dict):
            _hide_extras(value)
        elif isinstance(value, str) and _SECRET_NAME.search(key) and key not in _PUBLIC_NAMES:
            hide(value)


def _from_json(name: str, text: str) -> Connection:
    fields = json.loads(text)
    extra = fields.get("extra") or {}
    return Connection(
        name,
        _type_name(fields.get("conn_type") or ""),
        fields.get("host"),
        int(fields["port"]) if fields.get("port") else None,
        fields.get("login"),
        fields.get("password"),
        fields.get("schema"),
        json.loads(extra) if isinstance(extra, str) else extra,
    )


def _from_uri(name: str, text: str) -> Connection:
    """Airflow's form, in which the host may carry a protocol of its own: `http://https://user:pw@example.com`."""
    kind, separator, rest = text.partition("://")
    if not separator:
        raise ValueError
    protocol = re.match(r"\w+://", rest)
    parts = urlsplit(rest if protocol else f"//{rest}")
    host = unquote(re.sub(r":\d*$", "", parts.netloc.rpartition("@")[2]).strip("[]"))
    extra: dict[str, Any] = dict(parse_qsl(parts.query, keep_blank_values=True))
    return Connection(
        name,
        _type_name(kind),
        (protocol[0] if protocol else "") + host or None,
        parts.port,
        parts.username and unquote(parts.username),
        parts.password and unquote(parts.password),
        unquote(parts.path[1:]) or None,
        json.loads(extra["__extra__"]) if "__extra__" in extra else extra,
    )


def _type_name(text: str) -> str:
    return "postgres" if text == "postgresql" else text.replace("-", "_")
