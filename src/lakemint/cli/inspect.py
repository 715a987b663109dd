"""Commands that change nothing."""

import csv
import json
import sys
from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from typing import Annotated, Any
from zoneinfo import ZoneInfo

import typer

from lakemint.cli.app import command
from lakemint.cli.options import (
    Engine,
    Env,
    Folder,
    Format,
    LakeUri,
    LastDate,
    OptionalDate,
    ReportFormat,
    date_range,
    open_workspace,
)
from lakemint.cli.output import print_json, print_table
from lakemint.errors import UsageError
from lakemint.spreadsheets import escape_cell


class RowFormat(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


@command("validate", "Inspect")
def validate(folder: Folder, env: Env = None, lake: LakeUri = None, engine: Engine = None) -> None:
    """Find every mistake in the definitions that needs no data."""
    from lakemint.validation import load

    definitions = load(folder, env, engine and engine.value)
    models = sum(model.layer != "check" for model in definitions.models.values())
    counts = f"entities: {len(definitions.entities)}, models: {models}, checks: {len(definitions.checks)}"
    print(f"{definitions.pipeline.name} is valid ({counts})")


@command("status", "Inspect")
def status(
    folder: Folder,
    date: OptionalDate = None,
    to: LastDate = None,
    output: Format = ReportFormat.table,
    env: Env = None,
    lake: LakeUri = None,
    engine: Engine = None,
) -> None:
    """Say whether gold can be trusted: how fresh it is, the holds, the SLA and recent dates. Or show one date."""
    from lakemint.audit.day import Day, describe_day
    from lakemint.audit.overview import overview
    from lakemint.audit.window import all_days
    from lakemint.cli.status_screen import print_day, print_overview
    from lakemint.spec.load import read_folder
    from lakemint.workspace import Workspace

    if to and not date:
        raise UsageError("`--to` needs `--date`, the first load date of the range.")
    days = [day.isoformat() for day in date_range(date, to)]
    # It runs no SQL, so it need not look inside any.
    workspace = Workspace(read_folder(folder, env).finish(), env, lake, engine and engine.value)
    if output is ReportFormat.json and not date:  # a screen has room for few dates, but a script expects them all
        held = (finding.date for finding in workspace.state.findings if finding.is_open and finding.date)
        days = sorted({*all_days(workspace.state), *held})
    answer = describe_day(workspace, days[0]) if date and not to else overview(workspace, days or None)
    if output is ReportFormat.json:
        print_json(answer)
    elif isinstance(answer, Day):
        print_day(answer, workspace.arguments(folder))
    else:
        print_overview(answer, workspace.arguments(folder))


@command("explain", "Inspect")
def explain(
    folder: Folder, output: Format = ReportFormat.table, env: Env = None, lake: LakeUri = None, engine: Engine = None
) -> None:
    """Say what the next run will do to each table, and why."""
    from lakemint.audit import explain as audit
    from lakemint.validation import schemas_of

    workspace = open_workspace(folder, env, lake, engine)
    steps = audit.explain(workspace, schemas_of(workspace.definitions))
    if output is ReportFormat.json:
        print_json(steps)
    else:
        rows = ([step.table, step.action, step.reason, step.on_new_data] for step in steps)
        print_table(["table", "next run", "why", "when new data lands"], rows)


@command("sql", "Inspect")
def sql(
    folder: Folder,
    query: Annotated[
        str, typer.Argument(help="One SELECT, in Spark SQL, over bronze.*, silver.*, gold.* and audit.*.")
    ],
    output: Annotated[RowFormat, typer.Option("--format")] = RowFormat.table,
    env: Env = None,
    lake: LakeUri = None,
    engine: Engine = None,
) -> None:
    """Query the lake. It only reads."""
    from lakemint.audit import query as audit

    with open_workspace(folder, env, lake, engine) as workspace:
        table = audit.query(workspace, query)
    zone = ZoneInfo(workspace.definitions.pipeline.timezone)
    columns = ([_local(value, zone) for value in column.to_pylist(maps_as_pydicts="lossy")] for column in table.columns)
    rows = list(zip(*columns, strict=True))
    if output is RowFormat.json:
        print_json([dict(zip(table.column_names, row, strict=True)) for row in rows])
    elif output is RowFormat.csv:
        cells = (
            [escape_cell(cell) if isinstance(cell, str) else _flat(cell) for cell in row]
            for row in [table.column_names, *rows]
        )
        csv.writer(sys.stdout, lineterminator="\n").writerows(cells)
    else:
        shown = (
            ["NULL" if cell is None else cell if isinstance(cell, Decimal) else _flat(cell) for cell in row]
            for row in rows
        )
        print_table(table.column_names, shown, group_digits=False)


def _local(value: Any, zone: ZoneInfo) -> Any:
    if isinstance(value, datetime) and value.tzinfo:
        return value.astimezone(zone)
    if isinstance(value, dict):
        return {key: _local(item, zone) for key, item in value.items()}
    return [_local(item, zone) for item in value] if isinstance(value, list) else value


def _flat(value: Any) -> Any:
    if isinstance(value, (list, dict, bool)):
        return json.dumps(value, default=str, ensure_ascii=False)
    return f"{value:f}" if isinstance(value, Decimal) else value
