"""Chooses, from all the active rows of some keys, the rows that silver shows."""

from collections.abc import Sequence

from pyspark.sql import DataFrame

from lakemint.engines.base import Engine
from lakemint.names import identifier, literal
from lakemint.silver.layout import FIRST_LOAD_DATE, Layout, quoted
from lakemint.silver.neighbours import Neighbours, bucketed, greatest

# Among rows with the same sequence, the greatest by these wins.
TIE_BREAKERS = ["_is_delete", "_load_date", "_source_file", "_revision", "_position"]


def resolve(engine: Engine, layout: Layout, rows: DataFrame) -> DataFrame:
    keys = layout.entity.keys
    named = {f"_key_{i}": name for i, name in enumerate(quoted(keys))}
    dates = rows.selectExpr("_load_date", *(f"{name} AS {alias}" for alias, name in named.items()))
    firsts = engine.aggregate(dates, list(named), f"min(_load_date) AS {FIRST_LOAD_DATE}")
    is_same_key = engine.column(" AND ".join(f"{name} = {alias}" for alias, name in named.items()))
    rows = bucketed(rows.join(firsts, is_same_key))
    if layout.entity.scd == 1:
        return latest(layout, rows, [*layout.sequence, *TIE_BREAKERS])
    return history(layout, greatest(rows, [*keys, *layout.sequence], TIE_BREAKERS), layout.sequence)


def resolve_lone(layout: Layout, rows: DataFrame) -> DataFrame:
    """The same for keys that have one row, which need no sorting."""
    rows = rows.where("NOT _is_delete").selectExpr("*", f"_load_date AS {FIRST_LOAD_DATE}")
    sequence = quoted(layout.sequence)
    return _with_validity(layout, rows, sequence, sequence, "true") if layout.entity.scd == 2 else _silver(layout, rows)


def latest(layout: Layout, rows: DataFrame, order: Sequence[str]) -> DataFrame:
    return _silver(layout, greatest(rows, layout.entity.keys, order).where("NOT _is_delete"))


def history(layout: Layout, events: DataFrame, sequence: Sequence[str]) -> DataFrame:
    """Events are bucketed, and have one row for each key and sequence.

    A run of events with equal tracked values is one version. It starts at the run's first event, ends at the event
    after its last, and shows the values of its last.
    """
    near, parts = Neighbours(layout.entity.keys, sequence), list(enumerate(quoted(sequence)))
    changes = "".join(f" OR NOT ({name} <=> {near.before(name)})" for name in quoted(layout.tracked))
    marked = events.selectExpr(
        "*",
        f"{near.is_first} OR _is_delete OR {near.before('_is_delete')}{changes} AS _opens",
        f"{near.is_last} AS _is_last",
        *(f"{near.after(name)} AS _end_{i}" for i, name in parts),
    )
    # With only the ends of each run left, the row before its last event is its first.
    ends = marked.selectExpr("*", f"_is_last OR {near.after('_opens')} AS _closes").where("_opens OR _closes")
    starts = [f"CASE WHEN _opens THEN {name} ELSE {near.before(name)} END AS _start_{i}" for i, name in parts]
    versions = ends.selectExpr("*", *starts).where("_closes AND NOT _is_delete")
    return _with_validity(
        layout, versions, [f"_start_{i}" for i, _ in parts], [f"_end_{i}" for i, _ in parts], "_is_last"
    )


def _with_validity(layout: Layout, rows: DataFrame, start: list[str], end: list[str], is_current: str) -> DataFrame:
    def moment(parts: list[str]) -> str:
        fields = (f"{literal(name)}, {part}" for name, part in zip(layout.sequence, parts, strict=True))
        return parts[0] if len(parts) == 1 else f"named_struct({', '.join(fields)})"

    kind = layout.silver_types["__END_AT"]
    until = f"CASE WHEN {is_current} THEN CAST(NULL AS {kind}) ELSE CAST({moment(end)} AS {kind}) END"
    validity = [f"CAST({moment(start)} AS {kind}) AS __START_AT", f"{until} AS __END_AT", f"{is_current} AS is_current"]
    return _silver(layout, rows.selectExpr("*", *validity))


def _silver(layout: Layout, rows: DataFrame) -> DataFrame:
    return rows.selectExpr(*map(identifier, layout.silver_types))
