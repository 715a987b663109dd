"""Rewrites Spark SQL so that Sail gives Apache Spark's answer, or refuses it by name.

The passes reduce a query to a few plain forms. The translators then write each of those as SQL for Sail, using the
one rule that `rules/` has for each function. No engine is imported or started.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache, partial

import sqlglot
from sqlglot import exp

from lakemint.engines.parity.nondeterminism import NONDETERMINISTIC, nondeterministic_calls
from lakemint.engines.parity.parse import parse
from lakemint.engines.parity.passes.check_clauses import check_clauses
from lakemint.engines.parity.passes.drop_unread import drop_unread
from lakemint.engines.parity.passes.fold_modifiers import fold_modifiers
from lakemint.engines.parity.passes.inline_windows import inline_windows
from lakemint.engines.parity.passes.name_outputs import name_outputs
from lakemint.engines.parity.passes.resolve_names import Tables, resolve_names
from lakemint.engines.parity.passes.spell_as_calls import spell_as_calls
from lakemint.engines.parity.passes.split_selects import split_selects
from lakemint.engines.parity.refusal import InvalidSqlError, UnsupportedSqlError, unsupported
from lakemint.engines.parity.rules.casts import storable
from lakemint.engines.parity.rules.zones import session_zone
from lakemint.engines.parity.translate_query import LenientTranslator, QueryTranslator
from lakemint.engines.parity.types import DAY_TIME, UNKNOWN, YEAR_MONTH, Type
from lakemint.names import identifier

__all__ = [
    "NONDETERMINISTIC",
    "InvalidSqlError",
    "UnsupportedSqlError",
    "expression_type",
    "nondeterministic_calls",
    "output_columns",
    "rewrite_expression",
    "rewrite_query",
]


_Columns = tuple[tuple[str, str], ...]
# Validating, planning and running ask about the same SQL.
_remembered = lru_cache(maxsize=2048)


def _simple_query(sql: str, tables: Tables) -> exp.Expr:
    """Shared between callers, so none may change it."""
    return _simplified(sql, tuple((name, tuple(columns.items())) for name, columns in tables.items()))


@_remembered
def _simplified(sql: str, tables: tuple[tuple[str, _Columns], ...]) -> exp.Expr:
    return _simplify(parse(sql), {name: dict(columns) for name, columns in tables})


def _simplify(tree: exp.Expr, tables: Tables) -> exp.Expr:
    passes: list[Callable[[exp.Expr], exp.Expr]] = [
        check_clauses,
        inline_windows,
        spell_as_calls,
        name_outputs,
        fold_modifiers,
        partial(resolve_names, tables=tables),
        drop_unread,
        split_selects,
    ]
    for step in passes:
        tree = step(tree)
    return tree


@contextmanager
def _translating(timezone: str) -> Iterator[None]:
    token = session_zone.set(timezone)
    try:
        yield
    except RecursionError:
        raise unsupported("SQL that is nested this deeply", "`IN`, a join or several models") from None
    finally:
        session_zone.reset(token)


def rewrite_query(sql: str, tables: Tables, timezone: str, views: Mapping[str, str] | None = None) -> str:
    """`tables` gives each table's columns and their SQL types, of which any may be `unknown`. `views` renames them."""
    with _translating(timezone):
        return QueryTranslator(views).select(_simple_query(sql, tables), final=True)[0]


def rewrite_expression(sql: str, columns: Mapping[str, str], timezone: str) -> str:
    with _translating(timezone):
        tree, alias = _simple_expression(sql, columns)
        return storable(QueryTranslator().value(tree)).sql + alias


def expression_type(sql: str, columns: Mapping[str, str]) -> str:
    """`unknown` where it cannot be inferred. Refuses nothing."""
    with suppress(UnsupportedSqlError), _translating("UTC"):
        return _type_name(LenientTranslator().value(_simple_expression(sql, columns)[0]).type)
    return str(UNKNOWN)


def _simple_expression(sql: str, columns: Mapping[str, str]) -> tuple[exp.Expr, str]:
    """With its alias as SQL. A wide table has an expression for each column, so each sees only those that it names."""
    text = sql.lower().replace("``", "`")
    with suppress(InvalidSqlError):  # the message may suggest any column
        return _simplified_expression(sql, tuple(it for it in columns.items() if it[0].lower() in text))
    return _simplified_expression(sql, tuple(columns.items()))


@_remembered
def _simplified_expression(sql: str, columns: _Columns) -> tuple[exp.Expr, str]:
    tree = parse(sql)
    alias = f" AS {identifier(tree.alias)}" if isinstance(tree, exp.Alias) else ""
    return _simplify(tree.unalias(), {"": dict(columns)}), alias


def _type_name(kind: Type) -> str:
    return str(UNKNOWN if kind.contains(UNKNOWN.name, DAY_TIME, YEAR_MONTH) else kind)


def output_columns(sql: str, tables: Tables) -> dict[str, str]:
    """A query's columns, with the type `unknown` where it cannot be inferred. Refuses nothing that parses.

    If a star cannot be expanded, `*` is among the names.
    """
    try:
        with _translating("UTC"):
            tree = _simple_query(sql, tables)
            kinds = [column.type for column in LenientTranslator().select(tree)[1]]
    except UnsupportedSqlError:
        outputs = getattr(sqlglot.parse_one(sql, "spark"), "selects", [])
        return {output.output_name or output.sql("spark"): str(UNKNOWN) for output in outputs}
    return {output.meta["output"]: _type_name(kind) for output, kind in zip(tree.expressions, kinds, strict=True)}
