"""Takes a person out of published gold that the gate keeps from being replaced. Nothing unchecked is published."""

import io
from collections.abc import Callable
from typing import Any
from uuid import uuid4

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from lakemint.ledger.entries import Released
from lakemint.ledger.erasure import NO_CANDIDATE
from lakemint.privacy.people import People
from lakemint.privacy.uses import later_names
from lakemint.privacy.verdicts import stand_in
from lakemint.storage.changes import WHOLE, TableChange
from lakemint.storage.footers import describe
from lakemint.storage.nans import drop_false_bounds
from lakemint.workspace import Workspace


def redact_published(workspace: Workspace, people: People, table: str) -> None:
    store, folder, shown = workspace.store, workspace.folder(table), workspace.state.published.get(table)
    is_behind = shown and shown.candidate != workspace.state.table(workspace.built_folder(table)).revision
    if not (shown and is_behind and (snapshot := workspace.lake.snapshot(folder))):
        return
    personal = _personal_names(people, table)
    places, is_changed = [], False
    for file in snapshot.files:
        path, size = f"{folder}/{file.path}", file.size
        with store.open(path) as stream:
            rows = pq.read_table(stream)
        columns = [
            _redacted(people, rows[name].combine_chunks(), name.lower() in personal) for name in rows.column_names
        ]
        if any(columns):
            saved, path, is_changed = io.BytesIO(), f"{workspace.lake.new_staging_folder()}/{uuid4().hex}.parquet", True
            new = [old if own is None else own for own, old in zip(columns, rows.columns, strict=True)]
            pq.write_table(pa.table(new, rows.column_names), saved, store_schema=False, coerce_timestamps="us")
            store.write(path, saved.getvalue())
            size = drop_false_bounds(store, path, saved.tell())
        places.append((path, size, file.span.first if file.is_own else WHOLE))
    if is_changed:
        files = [describe(store, path, size, None, label) for path, size, label in places]
        change = TableChange(folder, snapshot.schema, None, files, None)
        workspace.lake.commit(Released(candidates={table: NO_CANDIDATE}, through=shown.through, tables=[change]))


def _personal_names(people: People, table: str) -> set[str]:
    """Of the columns that may show a last four, or a value that had no `pii`."""
    definitions = people.definitions
    return {
        name
        for scope in people.scopes
        for entity in definitions.entities_behind(table)
        for column in scope.personal[entity]
        if definitions.entities[entity].columns[column].pii in ("last4", None)
        for name in later_names(definitions, entity, column)
    }


def _redacted(people: People, values: pa.Array, is_personal: bool) -> pa.Array | None:
    """None if nothing changes. A last four cannot tell whose it is, so every row loses it until the next release."""

    def redact(text: str) -> str | None:
        if is_personal and people.shown.equal(pa.array([text, text[-4:]])):
            return None
        if people.hashes.equal(pa.array([text])):
            return stand_in(people, text)
        return people.hashes.mask_text(people.text.mask_text(text, keeps_apart=True), keeps_apart=True)

    if pa.types.is_nested(values.type):
        before = values.to_pylist()
        after = [_within(value, redact) for value in before] if "string" in str(values.type) else before
        return None if repr(after) == repr(before) else pa.array(after, values.type)
    is_text = pa.types.is_string(values.type) or pa.types.is_large_string(values.type)
    if not is_text and not (is_personal and pa.types.is_integer(values.type)):
        return None
    texts = values.cast(pa.string())
    rows = people.text.mentioning(texts) | people.hashes.mentioning(texts) if is_text else set()
    for part in (texts, pc.utf8_slice_codeunits(texts, -4)) if is_personal else ():
        rows |= set(people.shown.equal(part)) if is_text or part is texts else set()
    if not rows:
        return None
    edited = values.to_pylist()
    for row in rows:
        edited[row] = redact(edited[row]) if is_text else None
    return pa.array(edited, values.type)


def _within(value: Any, redact: Callable[[str], str | None]) -> Any:
    if isinstance(value, dict):
        return {name: _within(item, redact) for name, item in value.items()}
    if isinstance(value, tuple):  # of a map, whose key cannot be NULL
        return _within(value[0], lambda text: redact(text) or ""), _within(value[1], redact)
    if isinstance(value, list):
        return [_within(item, redact) for item in value]
    return redact(value) if isinstance(value, str) else value
