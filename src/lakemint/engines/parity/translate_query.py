"""Writes a resolved and split query as SQL for Sail."""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from lakemint.engines.parity.parse import call_name
from lakemint.engines.parity.refusal import InvalidSqlError, UnsupportedSqlError, unsupported
from lakemint.engines.parity.rules.casts import cast, storable, unify
from lakemint.engines.parity.rules.frames import comparable
from lakemint.engines.parity.rules.logic import case_when
from lakemint.engines.parity.rules.registry import Value
from lakemint.engines.parity.translate_expression import ExpressionTranslator, Relation
from lakemint.engines.parity.types import BOOLEAN, INT, UNKNOWN, Type, common_type
from lakemint.names import identifier
from lakemint.spec.sql import table_name

_GROUPINGS: dict[type[exp.Expr], str] = {
    exp.Tuple: "",
    exp.Rollup: "ROLLUP ",
    exp.Cube: "CUBE ",
    exp.GroupingSets: "GROUPING SETS ",
}


def _listed(values: Sequence[Value]) -> str:
    return ", ".join(value.sql for value in values)


class QueryTranslator:
    def __init__(self, views: Mapping[str, str] | None = None) -> None:
        self.views = views or {}
        self.expressions = ExpressionTranslator(self.select)

    def value(self, node: exp.Expr) -> Value:
        return self.expressions.value(node)

    def condition(self, node: exp.Expr) -> str:
        return self.expressions.condition(node)

    def select(self, node: exp.Expr, *, final: bool = False) -> Relation:
        """The SQL and its columns. The final SELECT gives them the user's names."""
        ctes = [f"{cte.alias} AS ({self.select(cte.this)[0]})" for cte in getattr(node, "ctes", ())]
        clauses = self._rows(node)
        outputs, columns = [], []
        for output in node.expressions:
            if isinstance(output, exp.Star):
                outputs.append("*")
                continue
            value = self.value(output.this)
            if node.args.get("distinct") or output.meta.get("compared"):
                value = comparable(value)
            if value.may_fail and (where := node.args.get("where")) and not where.find(exp.Select):
                # Sail may move an outer filter on this column ahead of the WHERE that protects it.
                value = case_when(Value(self.condition(where.this), BOOLEAN), value)
            name = output.meta["output"] if final else output.alias
            outputs.append(f"{(storable(value) if final else value).sql} AS {identifier(name)}")
            columns.append(self._declare(output.alias, value.type))
        if group := node.args.get("group"):
            clauses.append("GROUP BY " + ", ".join(map(self._grouping, group.expressions)))
        if order := node.args.get("order"):
            clauses.append("ORDER BY " + ", ".join(self._sort_term(term, node) for term in order.expressions))
        clauses += [self._row_count(node.args[clause]) for clause in ("limit", "offset") if node.args.get(clause)]
        start = [f"WITH {', '.join(ctes)}"] if ctes else []
        start.append("SELECT DISTINCT" if node.args.get("distinct") else "SELECT")
        return " ".join([*start, ", ".join(outputs), *clauses]), columns

    def _declare(self, name: str, kind: Type) -> Value:
        self.expressions.types[name] = kind
        return Value(identifier(name), kind)

    def _rows(self, node: exp.Expr) -> list[str]:
        clauses = []
        if node.args.get("from_"):
            clauses.append(f"FROM {self._source(node.args['from_'].this)}")
        elif node.args.get("laterals"):
            clauses.append("FROM (SELECT 1 AS _one)")
        clauses += [self._join(join) for join in node.args.get("joins") or ()]
        for view in node.args.get("laterals") or ():
            clauses = [f"FROM (SELECT * {' '.join(clauses)} {self._lateral_view(view)})"]
        if where := node.args.get("where"):
            clauses.append(f"WHERE {self.condition(where.this)}")
        if node.args.get("qualify"):
            raise InvalidSqlError("QUALIFY needs a window function. Use WHERE or HAVING.")
        return clauses

    def _source(self, node: exp.Expr) -> str:
        if isinstance(node, exp.Table):
            if call_name(node.this):
                return f"range({_listed([self.value(argument) for argument in node.this.expressions])})"
            return self.views.get(table_name(node)) or ".".join(part.sql("spark") for part in node.parts)
        if isinstance(node, exp.Values):
            return self._values(node)
        return f"({self._set_operation(node) if isinstance(node, exp.SetOperation) else self.select(node)[0]})"

    def _values(self, node: exp.Values) -> str:
        rows = [[self.value(value) for value in row.expressions] for row in node.expressions]
        if len({len(row) for row in rows}) > 1:
            raise InvalidSqlError("The rows of VALUES differ in length.")
        columns = [unify(column) for column in zip(*rows, strict=True)]
        names = [self._declare(name, c[0].type) for name, c in zip(node.meta["columns"], columns, strict=True)]
        written = ", ".join(f"({_listed(row)})" for row in zip(*columns, strict=True))
        return f"(VALUES {written}) AS _rows({_listed(names)})"

    def _set_operation(self, node: exp.SetOperation) -> str:
        sides = [self.select(node.this), self.select(node.expression)]
        kinds = [common_type([a.type, b.type]) for a, b in zip(sides[0][1], sides[1][1], strict=True)]
        names = [self._declare(name, kind) for name, kind in zip(node.meta["columns"], kinds, strict=True)]
        operator = node.key.upper() + ("" if node.args.get("distinct") else " ALL")
        if operator == "INTERSECT ALL":
            raise unsupported("`INTERSECT ALL`", "`INTERSECT`")
        selects = []
        for sql, columns in sides:
            values = [cast(column, name.type) for column, name in zip(columns, names, strict=True)]
            values = values if operator == "UNION ALL" else [comparable(value) for value in values]
            outputs = ", ".join(f"{value.sql} AS {name.sql}" for value, name in zip(values, names, strict=True))
            selects.append(f"SELECT {outputs} FROM ({sql})")
        return f" {operator} ".join(selects)

    def _join(self, node: exp.Join) -> str:
        source, on = self._source(node.this), node.args.get("on")
        kind = f"LEFT {node.kind}" if node.kind in ("SEMI", "ANTI") else node.side or "INNER"
        if kind == "INNER" and not on:
            return f"CROSS JOIN {source}"
        return f"{kind} JOIN {source} ON {self.condition(on) if on else 'true'}"

    def _lateral_view(self, node: exp.Lateral) -> str:
        function, names = call_name(node.this).removesuffix("_outer"), node.meta["columns"]
        if len(node.this.expressions) != 1:
            raise InvalidSqlError(f"`{function}` takes one argument.")
        collection = self.value(node.this.expressions[0])
        kinds = [INT] * (function == "posexplode") + list(collection.type.parts)
        if collection.type == UNKNOWN:
            kinds = [UNKNOWN] * len(names)
        elif collection.type.name not in ("array", "map"):
            raise InvalidSqlError(f"`{function}` needs an array or a map, not `{collection.type}`.")
        elif len(kinds) != len(names):
            raise unsupported(f"this `{function}`", f"{len(kinds)} column names, as in `AS (key, value)`")
        columns = [self._declare(name, kind) for name, kind in zip(names, kinds, strict=True)]
        outer = "OUTER " if node.args.get("outer") else ""
        return f"LATERAL VIEW {outer}{function}({collection.sql}) {names[0]}_view AS {_listed(columns)}"

    def _grouping(self, node: exp.Expr) -> str:
        if type(node) in _GROUPINGS:
            return f"{_GROUPINGS[type(node)]}({', '.join(map(self._grouping, node.expressions))})"
        return f"({self.value(node)})" if isinstance(node.parent, exp.GroupingSets) else self.value(node).sql

    def _sort_term(self, term: exp.Expr, select: exp.Expr) -> str:
        key = self.expressions.sort_key(term)
        outputs = [output.this for output in select.expressions]
        if term.this in outputs and not key.value.type.is_floating:
            return f"{outputs.index(term.this) + 1} {key.direction}"
        return key.sql

    def _row_count(self, node: exp.Expr) -> str:
        if not (isinstance(node.expression, exp.Literal) and node.expression.name.isdigit()):
            raise unsupported(f"`{node.sql('spark').strip()}`", "a whole number")
        return f"{node.key.upper()} {node.expression.name}"


class LenientTranslator(QueryTranslator):
    """For inferring types only: what the embedded engine refuses has an unknown type, and the rest goes on."""

    def value(self, node: exp.Expr) -> Value:
        try:
            return super().value(node)
        except UnsupportedSqlError:
            return Value("NULL", UNKNOWN)

    def condition(self, node: exp.Expr) -> str:
        return "true"
