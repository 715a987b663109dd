"""The steps of an erasure after it is recorded. They need only its marks, so any run can take them, and again.

recorded: landed files are scrubbed. scrubbed: tables follow, through the gate, and then the past is purged. done.
"""

import logging
from collections.abc import Collection, Iterable
from functools import partial

from msgspec.structs import replace

from lakemint.ledger.erasure import Erasure
from lakemint.privacy.approvals import standing_approvals
from lakemint.privacy.held_gold import redact_published
from lakemint.privacy.key import lake_key
from lakemint.privacy.people import HASH, SHOWN, People
from lakemint.privacy.purge import clear_staging, forget_versions, redact_documents
from lakemint.privacy.record import amend
from lakemint.privacy.scope import Scope
from lakemint.privacy.steps import rules_fingerprint
from lakemint.privacy.survey import Survey, survey
from lakemint.privacy.sweep import sweep
from lakemint.privacy.tables import built_folders, stragglers, tables_after
from lakemint.workspace import Workspace

log = logging.getLogger(__name__)


def people_of(workspace: Workspace, erasures: Iterable[Erasure]) -> People:
    return People(workspace.definitions, lake_key(workspace), erasures, lambda: workspace.engine)


def scrub_again(workspace: Workspace, only_new: bool) -> None:
    """After a kill or an edit of the definitions; with `only_new`, after a landing found more of a person's keys."""
    erasures = list(workspace.state.erasures.values())
    for erasure in erasures:
        if not Scope(workspace.definitions, erasure.column).named:
            log.warning(
                "No entity has `%s` any more, so the erasure %s finds less. Erase again.",
                erasure.column,
                erasure.id,
            )
    people = people_of(workspace, erasures if only_new else [replace(it, step="recorded") for it in erasures])
    surveys = survey(workspace, people, only_new)
    if not only_new:
        scrub_landed(workspace, people, surveys)
        return
    for erasure in erasures:
        amend(workspace.journal, erasure, people.with_learned)
    sweep(workspace, people, surveys, only_new=True)
    for erasure in erasures:
        seen = people.with_learned(erasure).marks
        amend(workspace.journal, erasure, partial(_searched_for, seen))


def _searched_for(marks: dict[str, list[str]], latest: Erasure) -> Erasure:
    return replace(latest, has_new_marks=latest.marks != marks)


def scrub_landed(workspace: Workspace, people: People, surveys: dict[str, Survey], new: str | None = None) -> None:
    """Records what the survey found, and then acts on it. `new` is the erasure that is being asked for."""
    records = {entity: found.records for entity, found in surveys.items() if found.holders}
    approvals = standing_approvals(workspace)

    def opened(latest: Erasure) -> Erasure:
        asked = people.erasures[latest.id]
        rules = rules_fingerprint(workspace.definitions, asked.column, asked.without)
        # Other erasures have no part in a new one's findings. After an edit, any of them may.
        is_due = latest.step == "recorded" or latest.id == new or (not new and records and latest.rules != rules)
        if not is_due:
            return latest if new else replace(latest, rules=rules)
        found = {entity: max(count, latest.records.get(entity, 0)) for entity, count in records.items()}
        return replace(
            people.with_learned(latest),
            without=asked.without,
            step="recorded",
            rules=rules,
            records=latest.records | found,
            approvals=latest.approvals | approvals,
        )

    begun = [amend(workspace.journal, erasure, opened) for erasure in people.erasures.values()]
    if due := [erasure for erasure in begun if erasure.step == "recorded"]:
        sweep(workspace, people, surveys)
    for erasure in due:
        amend(workspace.journal, erasure, lambda latest: replace(people.with_learned(latest), step="scrubbed"))


def concerned_tables(workspace: Workspace, erasures: Collection[Erasure]) -> list[str]:
    """Old versions may hold a person whom no delivery has any more, so every entity with personal columns counts."""
    definitions = workspace.definitions
    scopes = [Scope(definitions, erasure.column) for erasure in erasures]
    roots = {definitions.root(name) for scope in scopes for name, columns in scope.personal.items() if columns}
    roots |= {name for erasure in erasures for name in erasure.records if name in definitions.sources}
    return tables_after(definitions, roots)


def conclude(workspace: Workspace, erasures: list[Erasure]) -> None:
    people, tables = people_of(workspace, erasures), concerned_tables(workspace, erasures)
    for table in (table for table in workspace.definitions.gold if table in tables):
        redact_published(workspace, people, table)
    for folder in built_folders(workspace, tables):
        forget_versions(workspace, folder)
    clear_staging(workspace)
    redact_documents(workspace, people)
    if behind := stragglers(workspace, tables):
        log.warning("An erasure is not finished, because %s is not up to date", behind[0].subject)
        return
    for erasure in erasures:
        amend(workspace.journal, erasure, _done)


def _done(erasure: Erasure) -> Erasure:
    marks = {kind: own for kind, own in erasure.marks.items() if kind not in (HASH, SHOWN)}
    return replace(erasure, step="done", marks=marks, approvals={})
