"""Compares the two sides of a check, key by key."""

import re
from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from functools import reduce
from typing import Any
from zoneinfo import ZoneInfo

import pyarrow.parquet as pq
from pyspark.sql import DataFrame

from lakemint.checks.results import Differences, basis, results_folder
from lakemint.errors import LakemintError
from lakemint.ledger.entries import Compared
from lakemint.ledger.journal import fingerprint
from lakemint.ledger.records import CheckState, Mismatch
from lakemint.names import identifier
from lakemint.spec.check import Check, side_mistakes
from lakemint.spec.definitions import SIDES, side_table
from lakemint.staging import stage
from lakemint.storage.changes import NewFile
from lakemint.tables import Rows, staged, stored
from lakemint.workspace import Workspace

_EXAMPLES = 20
_LISTED_KEYS = 1000  # a date with more differing keys is approved as a whole or not at all
_NUMBER = re.compile(r"tinyint|smallint|int|bigint|float|double|decimal.*")


def compare(workspace: Workspace, name: str) -> None:
    check = workspace.definitions.checks[name]
    sides = [stored(workspace, workspace.built_folder(side_table(name, side))) for side in SIDES]
    types = [{column.lower(): kind for column, kind in rows.types.items()} for rows in sides]
    for mistake in side_mistakes(check, *map(list, types)):
        raise LakemintError(mistake)
    keys = {key: _common_type(types[0][key], types[1][key]) for key in map(str.lower, check.keys)}
    values = {column: (kind, types[1][column]) for column, kind in types[0].items() if column not in keys}

    code = [workspace.state.models[side_table(name, side)].fingerprint for side in SIDES]
    question = fingerprint(list(keys.items()), list(values), code, str(check.tolerance))
    folder, before = results_folder(workspace, name), workspace.state.checks.get(name)
    earlier = (
        stored(workspace, folder)
        if before and before.question == question and workspace.lake.is_intact(folder)
        else None
    )
    change = stage(workspace, _results(check, sides, earlier, keys, values), folder, None)
    all_agree = all(_all_agree(workspace, file) for file in change.files)
    differences = [] if all_agree else _differences(staged(workspace, change), keys, list(values))
    result = CheckState(
        basis=basis(workspace, name),
        question=question,
        compared=sum(file.rows for file in change.files),
        detail=workspace.journal.save(differences),
    )
    workspace.lake.commit(Compared(check=name, result=result, tables=[change]))


def _common_type(actual: str, expected: str) -> str:
    if actual == expected:
        return actual
    if _NUMBER.fullmatch(actual) and _NUMBER.fullmatch(expected):
        kinds = actual + expected
        return (
            "double" if "float" in kinds or "double" in kinds else "decimal(38,10)" if "decimal" in kinds else "bigint"
        )
    return "timestamp" if {actual, expected} == {"date", "timestamp"} else "string"


def _results(
    check: Check, sides: list[Rows], earlier: Rows | None, keys: dict[str, str], values: dict[str, tuple[str, str]]
) -> DataFrame:
    """One row for each key. Stacking the sides and grouping them treats a NULL key like any other."""
    engine = sides[0].engine
    columns = {f"{side}_{i}": pair[s] for i, pair in enumerate(values.values()) for s, side in enumerate(SIDES)}
    key_names = [f"key_{i}" for i in range(len(keys))]
    kinds = columns | {f"{side}_rows": "int" for side in SIDES}

    def part(rows: Rows, own_keys: Iterable[str], own: dict[str, str], passed: str) -> DataFrame:
        return rows.frame().selectExpr(
            *(f"{sql} AS {name}" for sql, name in zip(own_keys, key_names, strict=True)),
            *(f"{own.get(name, f'CAST(NULL AS {kind})')} AS {name}" for name, kind in kinds.items()),
            f"{passed} AS passed_before",
        )

    parts = []
    for side, rows in zip(SIDES, sides, strict=True):
        own_keys = (engine.expression(f"CAST({identifier(key)} AS {kind})", rows.types) for key, kind in keys.items())
        own = {f"{side}_{i}": identifier(column) for i, column in enumerate(values)} | {f"{side}_rows": "1"}
        parts.append(part(rows, own_keys, own, "false"))
    parts += [part(earlier, key_names, {}, "passed_once")] if earlier else []
    totals = [f"{'count' if name.endswith('_rows') else 'max'}({name}) AS {name}" for name in [*kinds, "passed_before"]]
    grouped = engine.aggregate(reduce(lambda left, right: left.union(right), parts), key_names, *totals)

    agreements = [
        engine.expression(_agree(check, f"actual_{i}", f"expected_{i}", *pair), columns)
        for i, pair in enumerate(values.values())
    ]
    agrees = " AND ".join(["actual_rows = 1 AND expected_rows = 1", *(f"coalesce({sql}, false)" for sql in agreements)])
    judged = grouped.where("actual_rows + expected_rows > 0").selectExpr("*", f"{agrees} AS agrees")
    return judged.selectExpr("*", "agrees OR passed_before AS passed_once").drop("passed_before")


def _agree(check: Check, actual: str, expected: str, actual_type: str, expected_type: str) -> str:
    common = _common_type(actual_type, expected_type)
    if not _NUMBER.fullmatch(common):
        return f"CAST({actual} AS {common}) <=> CAST({expected} AS {common})"
    tolerance = check.tolerance
    allowed = f"abs({expected}) * {tolerance.amount / 100:f}" if tolerance.relative else f"{tolerance.amount:f}"
    if common in ("float", "double"):
        # The order in which floats are summed varies from run to run, and with it the last digits.
        allowed += f" + abs({expected}) * 1E-12"
        # An infinite or NaN `expected` would allow any difference. Spark ranks NaN above infinity.
        is_finite = f"abs({expected}) < CAST('Infinity' AS double)"
        return f"{actual} <=> {expected} OR ({is_finite} AND abs({actual} - {expected}) <= {allowed})"
    if not tolerance.amount:
        return f"{actual} <=> {expected}"
    return f"{actual} <=> {expected} OR abs({actual} - {expected}) <= {allowed}"


def _all_agree(workspace: Workspace, file: NewFile) -> bool:
    with workspace.store.open(file.origin) as stream:
        batches = pq.ParquetFile(stream).iter_batches(columns=["agrees"], use_threads=False)
        return all(batch[0].true_count == len(batch) for batch in batches)


def _differences(results: Rows, keys: dict[str, str], values: list[str]) -> list[Differences]:
    engine = results.engine
    dated = [f"key_{i}" for i, kind in enumerate(keys.values()) if kind in ("date", "timestamp")]
    day = engine.expression(f"CAST({dated[0]} AS date)", results.types) if dated else "CAST(NULL AS date)"
    shown = [name for name in results.types if name not in ("agrees", "passed_once")]
    differing = engine.view(results.frame().where("NOT agrees").selectExpr("*", f"{day} AS day"))
    group = "PARTITION BY day, passed_once"
    order = ", ".join(f"key_{i}" for i in range(len(keys))) or "actual_rows"
    digest = engine.row_hash_sql([name for name in shown if "<" not in results.types[name]])
    ranked = f"""
        SELECT *, row_number() OVER ({group} ORDER BY {order}) AS place, count(*) OVER ({group}) AS total,
               sum(shiftright({digest}, 24)) OVER ({group}) AS digest
        FROM {differing}"""
    rows = engine.spark.sql(f"SELECT * FROM ({ranked}) ranked WHERE place <= {_LISTED_KEYS}").toArrow().to_pylist()

    found: dict[tuple[str, bool], Differences] = {}
    for row in sorted(rows, key=lambda row: row["place"]):
        date = str(row["day"]) if row["day"] else None
        whole = [f"{row['total']}:{row['digest']}"] if row["total"] > _LISTED_KEYS else []
        entry = found.setdefault(
            (date or "", row["passed_once"]), Differences(date, row["passed_once"], row["total"], whole, [])
        )
        mismatch = _mismatch(row, list(keys), values, engine.timezone)
        if not whole:
            entry.evidence.append(fingerprint(mismatch))
        if len(entry.examples) < _EXAMPLES:
            entry.examples.append(mismatch)
    return [found[place] for place in sorted(found)]


def _mismatch(row: dict[str, Any], keys: list[str], values: list[str], timezone: str) -> Mismatch:
    def shown(prefix: str, names: list[str]) -> dict[str, str | None]:
        return {name: _display(row[f"{prefix}_{i}"], timezone) for i, name in enumerate(names)}

    actual, expected = (shown(side, values) if row[f"{side}_rows"] else None for side in SIDES)
    repeats = [f"{side} has {row[f'{side}_rows']} rows for this key" for side in SIDES if row[f"{side}_rows"] > 1]
    return Mismatch(key=shown("key", keys), actual=actual, expected=expected, note="; ".join(repeats) or None)


def _display(value: object, timezone: str) -> str | None:
    if isinstance(value, datetime):
        return value.astimezone(ZoneInfo(timezone)).isoformat(" ")
    if isinstance(value, float):
        return f"{value:.13g}"
    return None if value is None else f"{value:f}" if isinstance(value, Decimal) else str(value)
