"""Proves, where it can, that a model's rows for one period depend only on input rows of that period.

The period is a function of one output column. It is followed down through each SELECT to the tables. Those that it
reaches are the model's drivers; any other input is a dimension, and a change to it rebuilds the model.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.annotate_types import annotate_types

from lakemint.engines.parity import UnsupportedSqlError
from lakemint.engines.parity.parse import call, call_name, parse
from lakemint.names import identifier
from lakemint.spec.columns_used import Tables, qualified, schema_for
from lakemint.spec.sql import DIALECT, table_name, tables_in

_Reached = list[tuple[exp.Table, exp.Expr]]

# A period is computed for every input row, even those that the model filters out, so none of these may raise.
_CALENDAR_NODES = (
    *(exp.Column, exp.Identifier, exp.Literal, exp.DataType, exp.Paren, exp.Neg, exp.Interval, exp.Add, exp.Sub),
    *(exp.Cast, exp.Extract, exp.Var),
)
_CALENDAR_FUNCTIONS = {
    *("date", "to_date", "date_trunc", "trunc", "last_day", "date_add", "date_sub", "add_months", "coalesce"),
    *("from_utc_timestamp", "timestamp_micros", "unix_micros", "pmod", "year", "quarter", "month", "date_format"),
}
_UNIT_MICROS = {
    "second": 10**6,
    "minute": 60 * 10**6,
    "hour": 3600 * 10**6,
    "day": 86400 * 10**6,
    "week": 604800 * 10**6,
}
_MAX_NODES = 50_000


class UnprovedError(Exception):
    """Why the model must be rebuilt whole."""


@dataclass(frozen=True)
class Periods:
    column: str
    is_date: bool  # otherwise a period is the column's text, such as a month's name
    drivers: dict[str, str]  # table -> SQL that gives the period of each of its rows

    @property
    def sql(self) -> str:
        return f"CAST({identifier(self.column)} AS {'date' if self.is_date else 'string'})"


def find_periods(sql: str, tables: Tables, outputs: Mapping[str, str], weights: Mapping[str, int]) -> Periods:
    """Of the columns that can be proved, the one whose drivers weigh most, and a date rather than its text."""
    query = _resolved(sql, tables)
    found, reasons = [], []
    dated = {name: kind in ("date", "timestamp") for name, kind in outputs.items()}
    for name, is_date in sorted(dated.items(), key=lambda output: not output[1]):
        try:
            reached = _follow(query, parse(Periods(name.lower(), is_date, {}).sql), tables)
            found.append(Periods(name, is_date, _drivers(query, reached)))
            if is_date and len(found[-1].drivers) == len(tables):
                break  # none can weigh more
        except UnprovedError as reason:
            reasons += [f"`{name}` {reason}"] if is_date else []
    if not found:
        raise UnprovedError(reasons[0] if reasons else "no column of it is a date of its input rows")
    return max(found, key=lambda periods: (sum(weights.get(table, 0) for table in periods.drivers), periods.is_date))


def _resolved(sql: str, tables: Tables) -> exp.Expr:
    """The query with each WITH clause written out where it is used, and each column tied to its source."""
    try:
        tree = parse(sql)
    except UnsupportedSqlError:
        raise UnprovedError("its syntax could not be analysed") from None
    ctes = list(tree.find_all(exp.CTE))
    renames_columns = any(
        alias.columns and not isinstance(alias.parent, exp.UDTF) for alias in tree.find_all(exp.TableAlias)
    )
    is_recursive = any(clause.recursive for clause in tree.find_all(exp.With))
    if (
        tree.find(exp.Pivot, exp.TableSample)
        or renames_columns
        or is_recursive
        or len({c.alias.lower() for c in ctes}) < len(ctes)
    ):
        raise UnprovedError("it pivots, samples, recurses or renames columns by position")
    bodies = {cte.alias.lower(): cte.this for cte in ctes}
    for clause in list(tree.find_all(exp.With)):
        clause.pop()
    while uses := [table for table in tree.find_all(exp.Table) if table_name(table) in bodies]:
        if sum(1 for _ in tree.walk()) > _MAX_NODES:
            raise UnprovedError("it is too large to analyse")
        for table in uses:
            table.replace(bodies[table_name(table)].copy().subquery(table.alias_or_name))
    try:
        schema = schema_for(tables)
        return annotate_types(qualified(tree, schema), schema=schema, dialect=DIALECT)
    except SqlglotError as error:
        raise UnprovedError(f"it could not be analysed ({error})") from None


def _drivers(query: exp.Expr, reached: _Reached) -> dict[str, str]:
    """A table can be narrowed to some periods only if every use of it has the same period."""
    periods = {id(table): period.sql(DIALECT, identify=True) for table, period in reached}
    uses: dict[str, set[str | None]] = {}
    for table in tables_in(query):
        uses.setdefault(table_name(table), set()).add(periods.get(id(table)))
    drivers = {name: sql for name, found in uses.items() if len(found) == 1 and (sql := next(iter(found)))}
    if not drivers:
        raise UnprovedError("comes from a table that is also read across dates")
    return drivers


def _follow(source: exp.Expr, period: exp.Expr, tables: Tables) -> _Reached:
    """`period` is written in the names of the source's own columns."""
    if source.args.get("limit") or source.args.get("offset"):
        raise UnprovedError("passes through a LIMIT")
    if isinstance(source, exp.Table) and isinstance(source.this, exp.Identifier) and not source.args.get("joins"):
        types = {name.lower(): kind for name, kind in tables[table_name(source)].items()}
        if not all(types.get(column.name) in ("date", "timestamp") for column in period.find_all(exp.Column)):
            raise UnprovedError("is not made from a date or timestamp column alone")
        return [(source, period)]
    if isinstance(source, exp.Subquery):
        return _follow(source.this, period, tables)
    if isinstance(source, exp.SetOperation):
        return _follow_branches(source, period, tables)
    if isinstance(source, exp.Select) and source.args.get("from_"):
        return _follow_select(source, period, tables)
    raise UnprovedError("does not come from a table")


def _follow_branches(union: exp.SetOperation, period: exp.Expr, tables: Tables) -> _Reached:
    reached = []
    names = union.named_selects
    used = {column.name for column in period.find_all(exp.Column)}
    for branch in (union.left, union.right):
        if len(branch.selects) != len(names):
            raise UnprovedError("passes through a union that could not be analysed")
        for name, own, first in zip(names, branch.selects, union.selects, strict=True):
            if name in used and (own.type, call_name(own.unalias())) != (first.type, call_name(first.unalias())):
                raise UnprovedError("has different types in the branches of a union")
        own_names = {name: exp.column(own) for name, own in zip(names, branch.named_selects, strict=True)}
        reached += _follow(branch, _substitute(period, own_names), tables)
    return reached


def _follow_select(select: exp.Select, outer: exp.Expr, tables: Tables) -> _Reached:
    if len(set(select.named_selects)) < len(select.selects):
        raise UnprovedError("passes through a SELECT that repeats a name")
    period = _substitute(outer, {output.alias_or_name: output.unalias() for output in select.selects})
    period = _spell_out_time_window(select, period)
    group = select.args.get("group")
    if group and (group.find(exp.Rollup, exp.Cube, exp.GroupingSets) or group.args.get("totals")):
        raise UnprovedError("passes through subtotals")
    for window in (w for w in select.find_all(exp.Window) if w.find_ancestor(exp.Select) is select):
        partition = window.args.get("partition_by") or []
        if _swap(period, {part: exp.Null() for part in partition}).find(exp.Column):
            raise UnprovedError("passes through a window function that looks across dates")
    return _follow_joins(select, period, tables)


def _is_calendar_arithmetic(node: exp.Expr) -> bool:
    if call_name(node) == "date_format":  # its text may only stay text: reading it back could raise
        return all(
            isinstance(above, (exp.Paren, exp.Cast)) and (not isinstance(above, exp.Cast) or above.is_type("text"))
            for above in _ancestors(node)
        )
    if isinstance(node, exp.Cast):
        return type(node) is exp.Cast and node.is_type("date", "text", "timestamptz", "timestampltz")
    return isinstance(node, _CALENDAR_NODES) or call_name(node) in _CALENDAR_FUNCTIONS


def _ancestors(node: exp.Expr) -> Iterator[exp.Expr]:
    while node.parent is not None:
        yield (node := node.parent)


def _follow_joins(select: exp.Select, period: exp.Expr, tables: Tables) -> _Reached:
    joins: list[exp.Join] = select.args.get("joins") or []
    sources = [select.args["from_"].this, *(join.this for join in joins)]
    aliases = [source.alias_or_name for source in sources]

    def descend(position: int, own_period: exp.Expr) -> _Reached:
        if _sources_of(own_period) != {aliases[position]}:
            raise UnprovedError("mixes the columns of several tables")
        bare = own_period.transform(lambda n: exp.column(n.name) if isinstance(n, exp.Column) else n)
        if not all(map(_is_calendar_arithmetic, bare.walk())):
            raise UnprovedError("is not a plain date of each input row")
        return _follow(sources[position], bare, tables)

    if len(joins) == 1 and joins[0].side == "FULL":
        for left, right in _equal_dates(joins[0]):
            if _sources_of(left) == {aliases[0]}:
                merged = [call("coalesce", left.copy(), right.copy()), call("coalesce", right.copy(), left.copy())]
                sides = (_swap(period, dict.fromkeys(merged, side)) for side in (left, right))
                if not any(_swap(period, dict.fromkeys(merged, exp.Null())).find_all(exp.Column)):
                    return [hit for position, side in enumerate(sides) for hit in descend(position, side)]
    owners = _sources_of(period)
    if len(owners) != 1 or not owners <= set(aliases):
        raise UnprovedError("does not come from one table")
    owner = aliases.index(owners.pop())
    if (owner and joins[owner - 1].side in ("LEFT", "FULL")) or any(j.side in ("RIGHT", "FULL") for j in joins[owner:]):
        raise UnprovedError("comes from the optional side of an outer join")
    reached = descend(owner, period)
    # A table joined on the same date meets only rows of that date, so it can be narrowed as well.
    for position, join in list(enumerate(joins, 1))[owner:]:
        for ours, theirs in _equal_dates(join):
            try:
                reached += descend(position, _swap(period, {ours: theirs}))
                break
            except UnprovedError:
                continue
    return reached


def _equal_dates(join: exp.Join) -> Iterator[tuple[exp.Expr, exp.Expr]]:
    """Pairs of dates that the join requires to be equal, both ways round."""
    condition = join.args.get("on")
    parts = condition.unnest().flatten() if condition and isinstance(condition.unnest(), exp.And) else [condition]
    for part in parts:
        if isinstance(part, (exp.EQ, exp.NullSafeEQ)) and part.left.is_type("date") and part.right.is_type("date"):
            yield from ((part.left, part.right), (part.right, part.left))


def _spell_out_time_window(select: exp.Select, period: exp.Expr) -> exp.Expr:
    """`window.start` of a tumbling `window(ts, '1 hour')`, as arithmetic on `ts`."""
    group = select.args.get("group")
    calls = [call for call in group.find_all(exp.Anonymous) if call.name.lower() == "window"] if group else []
    if not calls:
        return period
    size = len(calls[0].expressions) == 2 and re.fullmatch(r"(\d+) (\w+?)s?", calls[0].expressions[1].name.lower())
    if (
        len(calls) > 1
        or not size
        or size[2] not in _UNIT_MICROS
        or not calls[0].expressions[0].is_type("timestamptz", "timestampltz")
    ):
        raise UnprovedError("passes through a sliding time window")
    micros = int(size[1]) * _UNIT_MICROS[size[2]]
    start = parse(f"timestamp_micros(unix_micros(moment) - pmod(unix_micros(moment), {micros}))")
    start = _substitute(start, {"moment": calls[0].expressions[0]})

    def is_start(node: exp.Expr) -> bool:
        is_named = isinstance(node, exp.Column) and (node.table, node.name) == ("window", "start")
        is_field = (
            isinstance(node, exp.Dot)
            and node.name == "start"
            and (node.this == calls[0] or (isinstance(node.this, exp.Column) and node.this.name == "window"))
        )
        return is_named or is_field

    return period.transform(lambda node: start.copy() if is_start(node) else node)


def _sources_of(expression: exp.Expr) -> set[str]:
    return {column.table for column in expression.find_all(exp.Column)}


def _substitute(expression: exp.Expr, values: Mapping[str, exp.Expr]) -> exp.Expr:
    def replace(node: exp.Expr) -> exp.Expr:
        if not isinstance(node, exp.Column):
            return node
        if node.name not in values:
            raise UnprovedError("could not be traced to its source")
        return _enclosed(values[node.name])

    return expression.transform(replace)


def _swap(expression: exp.Expr, replacements: Mapping[exp.Expr, exp.Expr]) -> exp.Expr:
    by_sql = {old.sql(): new for old, new in replacements.items()}
    return expression.transform(lambda node: _enclosed(by_sql[node.sql()]) if node.sql() in by_sql else node)


def _enclosed(expression: exp.Expr) -> exp.Expr:
    return (
        exp.paren(expression)
        if isinstance(expression, exp.Binary) and not isinstance(expression, exp.Dot)
        else expression.copy()
    )
