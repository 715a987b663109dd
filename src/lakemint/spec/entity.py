"""entities/<name>.yml: how one source becomes one silver table."""

import re
from collections.abc import Iterator
from datetime import date
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator

from lakemint.errors import suggest
from lakemint.spec.column_types import ColumnType, parse_type
from lakemint.spec.date_formats import check_formats
from lakemint.spec.fields import Limit, OneOrMore, Spec, shorthand
from lakemint.spec.source import ChildSource, LandedSource, Source

_DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]


class Column(Spec):
    type: Annotated[ColumnType, PlainValidator(parse_type, json_schema_input_type=str)]
    from_: OneOrMore = Field((), alias="from")
    sql: str | None = None
    formats: Annotated[OneOrMore, AfterValidator(check_formats), Field(min_length=1)] = ("iso",)
    pii: Literal["last4", "hash", "drop"] | None = None
    optional: bool = False
    description: str | None = None


class Expectation(Spec):
    sql: str
    action: Literal["warn", "quarantine", "fail"] = "quarantine"


def _weekdays(value: Any) -> frozenset[int]:
    days: set[int] = set()
    for span in (",".join(map(str, value)) if isinstance(value, list) else str(value)).lower().split(","):
        ends = [end.strip() for end in span.split("-", 1)]
        if unknown := [end for end in ends if end not in _DAYS]:
            raise ValueError(f"unknown day `{unknown[0]}`. {suggest(unknown[0], _DAYS)}")
        first, last = _DAYS.index(ends[0]), _DAYS.index(ends[-1])
        days.update((first + step) % 7 for step in range((last - first) % 7 + 1))
    return frozenset(days)


class Required(Spec):
    """The load dates on which a delivery is due."""

    days: Annotated[frozenset[int], PlainValidator(lambda v: _weekdays(v) if v else frozenset())] = frozenset(range(7))
    except_: tuple[date, ...] = Field((), alias="except")

    def on(self, day: date) -> bool:
        return day.weekday() in self.days and day not in self.except_


def _required(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if value.lower() not in ("true", "yes", "false", "no"):
        raise ValueError("write true, false or {days: mon-fri, except: [2026-12-25]}")
    return {} if value.lower() in ("true", "yes") else {"days": []}


class Entity(Spec):
    source: Source
    description: str | None = None
    owner: str | None = None
    columns: Annotated[dict[str, Annotated[Column, shorthand("type")]], Field(min_length=1)]
    keys: OneOrMore = ()
    sequence_by: OneOrMore = ()
    expect: dict[str, Annotated[Expectation, shorthand("sql")]] = Field(default_factory=dict)
    max_quarantined: Limit = Field("5%", validate_default=True)
    scd: Annotated[int, Field(ge=1, le=2)] = 1
    track: OneOrMore = ()
    delete_when: str | None = None
    snapshot: bool = False
    max_deleted: Limit = Field("10%", validate_default=True)
    required: Annotated[Required, BeforeValidator(_required)] = Field(default_factory=Required.model_construct)
    cluster_by: OneOrMore = ()

    @property
    def parent(self) -> str | None:
        return self.source.parent if isinstance(self.source, ChildSource) else None

    @property
    def on_change(self) -> Literal["correct", "replace", "append"] | None:
        """What new bytes under a known path mean. None: nobody has said, and either reading could be wrong."""
        if isinstance(self.source, ChildSource) or self.source.dated or self.snapshot:
            return "correct"
        if self.source.type == "external":
            return "replace"  # the old bytes are gone
        return self.source.on_change or ("append" if self.keys or self.source.is_stream else self.source.keyless_change)

    @property
    def types(self) -> dict[str, str]:
        """Of the columns that silver stores."""
        return {name: kind for name, kind in self.declared_types.items() if self.columns[name].pii != "drop"}

    @property
    def declared_types(self) -> dict[str, str]:
        """With the dropped columns, which only the entity's own rules can read."""
        return {name: column.type.sql for name, column in self.columns.items()}

    def mistakes(self) -> Iterator[tuple[tuple[str, ...], str]]:
        """Settings that are each well-formed and do not fit together, with where they stand."""
        yield from self._column_mistakes()
        for setting in ("keys", "sequence_by", "track", "cluster_by"):
            names = getattr(self, setting)
            for name in names if not self.parent else ():
                if name not in self.columns:
                    yield (setting,), f"{setting}: unknown column `{name}`. {suggest(name, self.columns)}"
            if len(set(names)) < len(names):
                yield (setting,), f"{setting}: a column is named twice"
        for name in self.expect:
            if not re.fullmatch(r"\w+", name):
                yield ("expect", name), f"the rule name `{name}` may hold only letters, digits and `_`"
        versioned = {"sequence_by": self.sequence_by, "scd": self.scd == 2, "delete_when": self.delete_when}
        for setting in (name for name, used in {**versioned, "snapshot": self.snapshot}.items() if used):
            if self.parent:
                yield (setting,), f"a child entity follows its parent's versions, so it cannot have `{setting}`"
            elif not self.keys:
                yield (setting,), f"`{setting}` needs `keys`"
        if self.track and self.scd != 2:
            yield ("track",), "`track` needs `scd: 2`"
        if isinstance(self.source, LandedSource):
            yield from ((("source", key), message) for key, message in self.source_mistakes(self.source))

    def source_mistakes(self, source: LandedSource) -> Iterator[tuple[str, str]]:
        yield from source.mistakes()
        if source.on_change and (source.dated or source.is_stream or self.snapshot):
            yield "on_change", "`on_change` is for undated sources that are read whole and are not snapshots"
        if source.is_stream and self.snapshot:
            yield "type", "a snapshot is the full set, so it cannot be read by watermark or from a topic"

    def _column_mistakes(self) -> Iterator[tuple[tuple[str, ...], str]]:
        seen = {"is_current"} if self.scd == 2 else set()
        for name, column in self.columns.items():
            at = ("columns", name)
            if not re.fullmatch(r"[^\W\d_][^\s,;{}()=.`'\"\\/-]*", name):
                yield at, f"`{name}` cannot be a column name. Use letters, digits and `_`, and add `from: {name}`."
            if name.lower() in seen:
                yield at, f"the column name `{name}` is taken: names ignore letter case"
            seen.add(name.lower())
            if column.sql and column.from_:
                yield at, f"`{name}` has both `from` and `sql`. Keep one."
            if column.formats != ("iso",) and column.type.kind not in ("date", "timestamp"):
                yield at, f"`formats` is for dates and timestamps, and `{name}` is {column.type.sql}"
            yield from ((at, message) for message in self._pii_mistakes(name, column))
        if not self.types:
            yield ("columns",), "every column is dropped, so silver would have none"

    def _pii_mistakes(self, name: str, column: Column) -> Iterator[str]:
        if column.pii in ("last4", "hash") and column.type.kind != "string":
            yield f"`pii: {column.pii}` needs the type string"
        if column.pii == "last4" and name in (*self.keys, *self.sequence_by):
            yield (
                f"`{name}` cannot be a key or sequence: its last four characters would merge different people. "
                "A key can have `pii: hash`."
            )
        if column.pii == "hash" and name in self.sequence_by:
            yield f"`{name}` cannot be a sequence: hashes have no order"
        if column.pii == "drop" and name in (*self.keys, *self.sequence_by, *self.track, *self.cluster_by):
            yield f"`{name}` is dropped, so it cannot be in `keys`, `sequence_by`, `track` or `cluster_by`"
