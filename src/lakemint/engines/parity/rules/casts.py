"""CAST and TRY_CAST, and the casts that Spark adds by itself."""

from collections.abc import Sequence
from dataclasses import replace

from lakemint.engines.parity.refusal import InvalidSqlError, unsupported
from lakemint.engines.parity.rules.intervals import UNITS
from lakemint.engines.parity.rules.number_text import java_text, without_exponent
from lakemint.engines.parity.rules.parsing import parse_text
from lakemint.engines.parity.rules.registry import Value, narrowed, once
from lakemint.engines.parity.rules.zones import date_of, wall_clock
from lakemint.engines.parity.types import (
    BINARY,
    BOOLEAN,
    DATE,
    DAY_TIME,
    DOUBLE,
    NTZ,
    STRING,
    TIMESTAMP,
    UNKNOWN,
    VOID,
    YEAR_MONTH,
    Type,
    common_type,
    decimal,
)

_EXACT_DOUBLE_DIGITS = 15


def cast(value: Value, target: Type, *, safe: bool = False) -> Value:
    result = once(value, lambda operand: _cast(operand, target, safe))
    return replace(result, may_fail=True) if value.may_fail else result


def _cast(value: Value, target: Type, safe: bool) -> Value:
    source = value.type
    if source == target:
        return value
    if source.contains(UNKNOWN.name) or target.contains(UNKNOWN.name):
        return Value("NULL", target)
    if target.is_interval:
        return Value(f"CAST({value} AS bigint)", target)
    if source == STRING and target != BINARY and not target.parts:
        return Value(parse_text(value, target, safe), target, may_fail=not safe and value.literal is None)
    if source.name == target.name == "array" and not _native(source, target):
        each = cast(Value("_each", source.parts[0]), target.parts[0], safe=safe)
        return Value(f"transform({value}, _each -> {each})", target)
    if source.is_number and target.is_number and (safe or source.scale > target.scale) and not target.is_floating:
        return narrowed(_prepared(value, target), target, safe)
    return Value(f"{'TRY_CAST' if safe else 'CAST'}({_prepared(value, target)} AS {target})", target)


def _prepared(value: Value, target: Type) -> str:
    """SQL from which Sail's own cast to the target gives Spark's result."""
    source = value.type
    if _native(source, target):
        return value.sql
    if source.is_floating and target == STRING:
        return java_text(value.sql)
    if source.is_floating and target.is_decimal:  # Spark rounds the shortest text of a double, not its binary value
        text = f"CAST(CAST({value} AS double) AS string)"
        return without_exponent(text, f"nullif(nullif(nullif({text}, 'NaN'), 'inf'), '-inf')")
    if source.is_decimal and target.is_floating:  # dividing by a power of ten would round twice
        return f"CAST({value} AS string)"
    if source == TIMESTAMP and target == DATE:
        return date_of(value.sql)
    if source == TIMESTAMP and target == STRING:
        return f"CAST({value} AS timestamp)"
    if source == TIMESTAMP and target == NTZ:
        return wall_clock(value)
    if source == TIMESTAMP and target.is_integer:
        return f"(unix_micros({value}) - pmod(unix_micros({value}), 1000000)) DIV 1000000"
    if source == TIMESTAMP and target == DOUBLE:
        return f"CAST(unix_micros({value}) AS double) / 1000000"
    if source.is_integer and target == TIMESTAMP:
        return f"timestamp_micros(CAST(CAST({value} AS decimal(20,0)) * 1000000 AS bigint))"
    if source.is_interval and target.is_integer:
        return f"{value} DIV {UNITS[source.labels[0]]}"
    raise unsupported(
        f"a cast from `{source}` to `{target}`", "`array_join`, or a cast of each part" if source.parts else ""
    )


def _native(source: Type, target: Type) -> bool:
    if source in (VOID, target) or {source, target} == {STRING, BINARY}:
        return True
    if source.parts or target.parts:
        same_shape = (source.name, len(source.parts)) == (target.name, len(target.parts))
        same_labels = [label.lower() for label in source.labels] == [label.lower() for label in target.labels]
        return same_shape and same_labels and all(map(_native, source.parts, target.parts))
    if source.is_number and target.is_number:
        if source.is_decimal and target.is_floating:
            return target == DOUBLE and source.precision <= _EXACT_DOUBLE_DIGITS
        return not (source.is_floating and target.is_decimal)
    if target == STRING:
        return source in (BOOLEAN, DATE, NTZ) or source.is_integer or source.is_decimal
    if BOOLEAN in (source, target):
        return any(kind.is_integer or kind.is_floating for kind in (source, target))
    return source in (DATE, NTZ) and target.is_datetime


def expect(value: Value, target: Type) -> Value:
    """An argument, cast as Spark does for a function that takes the target type."""
    source = value.type
    if not (
        source in (target, VOID, STRING)
        or (target == STRING and not source.parts)
        or (source.is_number and target.is_number)
        or (source.is_datetime and target.is_datetime)
    ):
        raise InvalidSqlError(f"expected `{target}`, not `{source}`.")
    return cast(value, target)


def as_number(value: Value) -> Value:
    return value if value.type.is_number else expect(value, DOUBLE)


def unify(values: Sequence[Value]) -> list[Value]:
    kind = common_type(value.type for value in values)
    return [cast(value, kind) for value in values]


def as_decimal(value: Value) -> Value:
    """An integer beside a decimal. A literal counts only the digits that it has."""
    if value.type.is_decimal:
        return value
    digits = len(str(abs(value.literal))) if isinstance(value.literal, int) else value.type.whole_digits
    return cast(value, decimal(digits, 0))


def operands(left: Value, right: Value) -> tuple[Value, Value]:
    """The two sides of an operator: both decimals, each of its own size, or else both of one type."""
    kinds = (left.type, right.type)
    if any(kind.is_decimal for kind in kinds) and all(kind.is_decimal or kind.is_integer for kind in kinds):
        return as_decimal(left), as_decimal(right)
    left, right = unify([left, right])
    return left, right


def storable(value: Value) -> Value:
    """A result, with exactly the type that Spark gives it: no string view, unsigned number or foreign zone."""
    if value.type.contains(DAY_TIME, YEAR_MONTH):
        raise unsupported("an interval as a result", "`datediff`, `timestampdiff` or `CAST(... AS bigint)`")
    if value.type.contains(VOID.name, UNKNOWN.name):
        return value
    return replace(value, sql=f"CAST({value} AS {value.type})")
