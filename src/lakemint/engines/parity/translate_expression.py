"""Writes an expression as SQL for Sail, working out Spark's type from the leaves up. What has no rule is refused."""

from collections.abc import Callable
from dataclasses import replace

from sqlglot import exp

from lakemint.engines.parity.refusal import InvalidSqlError, UnsupportedSqlError, unsupported
from lakemint.engines.parity.rules import apply_rule
from lakemint.engines.parity.rules.casts import cast
from lakemint.engines.parity.rules.frames import SortKey, over_clause
from lakemint.engines.parity.rules.intervals import interval_literal
from lakemint.engines.parity.rules.literals import NULL, boolean, number, text
from lakemint.engines.parity.rules.registry import Lambda, Value
from lakemint.engines.parity.rules.zones import is_compared
from lakemint.engines.parity.translate_subquery import check_correlation, in_subquery, scalar_subquery
from lakemint.engines.parity.types import BOOLEAN, Type, from_node, from_text
from lakemint.names import identifier

Relation = tuple[str, list[Value]]
_COMPARISONS = ("=", "!=", "<", "<=", ">", ">=", "<=>", "between", "in")


class ExpressionTranslator:
    def __init__(self, subquery: Callable[[exp.Expr], Relation]) -> None:
        self.subquery = subquery
        self.types: dict[str, Type] = {}

    def value(self, node: exp.Expr) -> Value:
        match node:
            case exp.Column():
                return Value(identifier(node.name), self._column_type(node))
            case exp.Anonymous():
                return self._call(node, over="")
            case exp.Literal():
                return text(node.name) if node.is_string else number(node.name)
            case exp.Null():
                return NULL
            case exp.Boolean():
                return boolean(node.this)
            case exp.Interval():
                return interval_literal(node.name)
            case exp.Cast():
                result = cast(self.value(node.this), from_node(node.to), safe=isinstance(node, exp.TryCast))
                return replace(result, literal=None)
            case exp.Window():
                return self._window(node)
            case exp.Exists():
                check_correlation(node.this, scalar=False)
                return Value(f"EXISTS ({self.subquery(node.this)[0]})", BOOLEAN)
            case exp.In():
                return self._in_subquery(node)
            case exp.Select():
                return scalar_subquery(node, *self._one_column(node))
        raise unsupported(f"`{node.sql('spark')[:60]}`")

    def condition(self, node: exp.Expr) -> str:
        value = self.value(node)
        if value.type.name not in ("boolean", "void", "unknown"):
            raise InvalidSqlError(f"A condition must be a boolean, not `{value.type}`.")
        return cast(value, BOOLEAN).sql

    def sort_key(self, term: exp.Expr) -> SortKey:
        return SortKey(self.value(term.this), bool(term.args.get("desc")), bool(term.args.get("nulls_first")))

    def _column_type(self, node: exp.Column) -> Type:
        if "type" not in node.meta:
            return self.types[node.name]
        try:
            return from_text(node.meta["type"])
        except UnsupportedSqlError:  # such a column may stay unused, or be passed through
            return Type(node.meta["type"])

    def _call(self, node: exp.Expr, over: str) -> Value:
        token = is_compared.set(is_compared.get() or node.name in _COMPARISONS)
        try:
            arguments = [self._lambda(a) if isinstance(a, exp.Lambda) else self.value(a) for a in node.expressions]
        finally:
            is_compared.reset(token)
        result = apply_rule(node.name, arguments, distinct=bool(node.args.get("distinct")), over=over)
        may_fail = result.may_fail or any(argument.may_fail for argument in arguments)
        return replace(result, may_fail=may_fail, literal=None)

    def _lambda(self, node: exp.Lambda) -> Lambda:
        names = [variable.name for variable in node.expressions]

        def body(*kinds: Type) -> Value:
            if len(names) > len(kinds):
                raise InvalidSqlError(f"A lambda here takes at most {len(kinds)} variables, not {len(names)}.")
            self.types.update(zip(names, kinds, strict=False))
            return self.value(node.this)

        return Lambda(f"({', '.join(names)})", Type("lambda"), body=body)

    def _window(self, node: exp.Window) -> Value:
        if not isinstance(node.this, exp.Anonymous):
            raise unsupported(f"`{node.this.sql('spark')[:60]}` over a window")
        order = [self.sort_key(term) for term in node.args["order"].expressions] if node.args.get("order") else []
        partition = [self.value(key) for key in node.args.get("partition_by") or ()]
        return self._call(node.this, over_clause(partition, order, node.args.get("spec"), self.value))

    def _one_column(self, node: exp.Expr) -> tuple[str, Value]:
        sql, columns = self.subquery(node)
        if len(columns) != 1:
            raise InvalidSqlError(f"A subquery used as a value must have one column, not {len(columns)}.")
        return sql, columns[0]

    def _in_subquery(self, node: exp.In) -> Value:
        if isinstance(node.this, exp.Tuple):
            raise unsupported("`(a, b) IN (SELECT ...)`", "`EXISTS` or a `LEFT SEMI JOIN`")
        return in_subquery(node, self.value(node.this), *self._one_column(node.args["query"]))
