"""The reconcile stage: builds the candidates, runs the checks, and records what stands in gold's way."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from lakemint.bronze.stage import stale_days as stale_bronze_days
from lakemint.checks.accounting import counted_folders, imbalances
from lakemint.checks.entity_holds import entity_holds, some
from lakemint.checks.results import basis
from lakemint.checks.verdicts import check_findings
from lakemint.engines import thread_map
from lakemint.failures import Failure, attempt
from lakemint.ledger.entries import Judged
from lakemint.ledger.records import LOST_DATA, Finding
from lakemint.models import plan as model_plan
from lakemint.models.stage import build_models
from lakemint.silver import work as silver_work
from lakemint.silver.layout import Layout
from lakemint.spec.definitions import SIDES, Definitions, side_table
from lakemint.workspace import Workspace


def reconcile(workspace: Workspace, failures: Sequence[Failure] = (), anew: Collection[str] = ()) -> list[Failure]:
    """Returns its own failures. `failures` are those of the earlier stages in this process."""
    own = build_models(workspace, ("silver", "gold", "check"), anew, skip={failure.subject for failure in failures})
    own += filter(None, thread_map(partial(_compare, workspace), list(workspace.definitions.checks)))
    state = workspace.state
    seen, through = state.number, state.last_ended_date()
    findings = [_with_history(workspace, finding) for finding in _findings(workspace, [*failures, *own])]
    landed = max((listing.number for listings in state.listings.values() for listing in listings.values()), default=0)
    if findings != state.findings or landed > state.judged or through != state.judged_through:
        workspace.lake.commit(Judged(findings=findings, seen=seen, through=through))
    return own


def _has_sides(workspace: Workspace, check: str) -> bool:
    return all(
        model_plan.is_current(workspace, workspace.definitions.models[side_table(check, side)]) for side in SIDES
    )


def _is_compared(workspace: Workspace, check: str) -> bool:
    return check in workspace.state.checks and workspace.state.checks[check].basis == basis(workspace, check)


def _compare(workspace: Workspace, check: str) -> Failure | None:
    if _is_compared(workspace, check) or not _has_sides(workspace, check):
        return None
    from lakemint.checks.compare import compare

    return attempt(workspace, "check", check, partial(compare, workspace, check))


def _findings(workspace: Workspace, failures: list[Failure]) -> list[Finding]:
    definitions = workspace.definitions
    errors = {(failure.stage, failure.subject): failure.message for failure in failures}
    first, *others = workspace.views()
    findings = _table_findings(first, errors)
    for whole in others:
        # What the twins do not share comes from the day in progress.
        shared = {finding.identity for finding in findings}
        own = (finding for finding in _table_findings(whole, errors) if finding.identity not in shared)
        findings += [replace(finding, spares_ended_days=_spares(definitions, finding)) for finding in own]
    pending = (it for it in findings if it.status in ("waiting", "failed") and not it.spares_ended_days)
    unsettled = {table for finding in pending for table in finding.blocks}
    for check in definitions.checks:
        findings += _check_findings(workspace, check, unsettled, errors.get(("check", check)))
    return findings


def _spares(definitions: Definitions, finding: Finding) -> bool:
    return definitions.of_ended_days.isdisjoint(finding.blocks)


def _table_findings(workspace: Workspace, errors: dict[tuple[str, str], str]) -> list[Finding]:
    findings: list[Finding] = []
    entities = [entity for entity in workspace.definitions.entities if workspace.builds(f"silver.{entity}")]
    workspace.lake.read_ahead(folder for entity in entities for folder in counted_folders(workspace, entity))
    for entity in entities:
        findings += _unfinished_landing(workspace, entity)
        if behind := _behind(workspace, entity, errors):
            findings += [behind, *_standing(workspace, entity, is_check=False)]
        else:
            findings += [*imbalances(workspace, entity), *entity_holds(workspace, entity)]
    for table in filter(workspace.builds, workspace.definitions.models):
        findings += _model_findings(workspace, table, errors.get(("model", workspace.label(table))))
    return findings


def _pending(subject: str, blocks: list[str], error: str | None, delay: str, day: str | None = None) -> Finding:
    if error:
        advice = "Mend the cause and run again."
        return Finding(
            kind="failure", subject=subject, date=day, status="failed", message=error, advice=advice, blocks=blocks
        )
    advice = "If no run is in progress, run again."
    return Finding(
        kind="loading", subject=subject, date=day, status="waiting", message=delay, advice=advice, blocks=blocks
    )


def _unfinished_landing(workspace: Workspace, entity: str) -> Iterator[Finding]:
    for day, listing in sorted(workspace.state.listings.get(entity, {}).items()):
        if not workspace.shows(entity, day):
            continue
        if listing.outcome == "gap" and listing.note:
            yield Finding(
                kind=LOST_DATA,
                subject=entity,
                date=day,
                status="held",
                message=listing.note,
                advice="Nothing more is read from this source until the loss is approved.",
                blocks=[f"silver.{entity}"],
                evidence=workspace.journal.save([listing.note]),
            )
            yield _pending(entity, [f"silver.{entity}"], None, "what follows the gap is not landed yet", day)
        elif listing.outcome in ("loading", "failed"):
            yield _pending(entity, [f"silver.{entity}"], listing.note, "it is still being landed", day)


def _behind(workspace: Workspace, entity: str, errors: dict[tuple[str, str], str]) -> Finding | None:
    root = workspace.definitions.root(entity)
    unparsed = stale_bronze_days(workspace, root)
    if unparsed is None or any(workspace.shows(root, day) for day in unparsed):
        error = errors.get(("bronze", root)) or errors.get(("silver", workspace.label(entity)))
        return _pending(entity, [f"silver.{entity}"], error, "bronze is behind what was landed")
    error = errors.get(("silver", workspace.label(entity))) or (None if unparsed else errors.get(("bronze", root)))
    if error or not silver_work.is_current(workspace, Layout(workspace.definitions, entity)):
        return _pending(entity, [f"silver.{entity}"], error, "silver is behind bronze or its definition")
    return None


def _model_findings(workspace: Workspace, table: str, error: str | None) -> Iterator[Finding]:
    model = workspace.definitions.models[table]
    if error or not model_plan.is_current(workspace, model):
        if error or model.layer != "check":
            yield _pending(table, [table], error, "its inputs are not ready")
    elif (state := workspace.state.models[table]).duplicates:
        yield Finding(
            kind="grain",
            subject=table,
            date=workspace.state.filing_date(),
            since=workspace.state.filing_date() or "",
            status="held",
            message=f"{state.duplicates:,} values of the grain have several rows: {some(state.examples, '; ')}",
            advice="Mend the model's joins or its grain, or the data that it joins to.",
            blocks=[table],
            evidence=workspace.journal.save([f"{workspace.state.table(workspace.built_folder(table)).revision}"]),
        )


def _check_findings(workspace: Workspace, name: str, unsettled: set[str], error: str | None) -> list[Finding]:
    definitions = workspace.definitions
    sides = [side_table(name, side) for side in SIDES]
    behind = {table for side in sides for table in definitions.upstream[side]}
    behind |= {f"silver.{entity}" for side in sides for entity in definitions.entities_behind(side)}
    if not error and behind.isdisjoint(unsettled) and _has_sides(workspace, name) and _is_compared(workspace, name):
        return list(check_findings(workspace, name))
    # Half-loaded data would differ for no good reason, so the check raises nothing new and lifts nothing.
    blocks = definitions.guarded_by(name) if definitions.checks[name].action == "block" else []
    pending = [_pending(name, blocks, error, "the check waits for its inputs")] if blocks or error else []
    return [*pending, *_standing(workspace, name, is_check=True)]


def _standing(workspace: Workspace, subject: str, is_check: bool) -> list[Finding]:
    """The holds of the last verdict that cannot be judged again yet."""
    held = (finding for finding in workspace.state.findings if finding.status in ("held", "approved"))
    held = (finding for finding in held if not (workspace.is_twin and finding.spares_ended_days))
    return [finding for finding in held if finding.subject == subject and (finding.kind == "check") == is_check]


def _with_history(workspace: Workspace, finding: Finding) -> Finding:
    """Applies approvals, and keeps the date on which an undated finding first showed."""
    if finding.since is not None:
        earlier = [f.since for f in workspace.state.findings if f.identity == finding.identity and f.since]
        finding = replace(finding, since=min([finding.since, *earlier]))
    approvals = [a.covers[finding.identity] for a in workspace.state.approvals if finding.identity in a.covers]
    if finding.status != "held" or not finding.evidence or not approvals:
        return finding
    if finding.evidence not in approvals:
        covered = {token for evidence in approvals for token in workspace.journal.load(evidence, list[str])}
        if not covered.issuperset(workspace.journal.load(finding.evidence, list[str])):
            return finding
    return replace(finding, status="approved")
