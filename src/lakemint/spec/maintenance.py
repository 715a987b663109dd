"""`maintain` in pipeline.yml."""

import re
from datetime import timedelta
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, model_validator

from lakemint.spec.cron import Cron
from lakemint.spec.fields import Duration, Spec, parse_duration

_UNITS = {"KB": 1 << 10, "MB": 1 << 20, "GB": 1 << 30}
_LOG_RETENTION = timedelta(days=30)  # Delta's own default
_WEEK = timedelta(days=7)


def _size(text: object) -> int:
    if not (match := re.fullmatch(r"([1-9]\d{0,5}) ?([KMG]B)", str(text).upper())):
        raise ValueError(f"`{text}` is not a size such as 256MB or 1GB")
    return int(match[1]) * _UNITS[match[2]]


def _age(text: object) -> timedelta | None:
    return None if text in (None, "never", "forever") else parse_duration(text)


def _within_the_log(duration: timedelta) -> timedelta:
    if duration > _LOG_RETENTION:
        raise ValueError("Delta's log forgets a version after 30d, so its files cannot be read for longer")
    return duration


def _for_each_layer(value: object) -> object:
    return dict.fromkeys(OldVersions.model_fields, value) if isinstance(value, str) else value


Age = Annotated[timedelta | None, PlainValidator(_age, json_schema_input_type=str | None)]
_Kept = Annotated[Duration, AfterValidator(_within_the_log)]


class OldVersions(Spec):
    """How long a file stays after its table stopped naming it. Working tables follow silver."""

    bronze: _Kept = _WEEK
    silver: _Kept = _WEEK
    gold: _Kept = _WEEK


class Retention(Spec):
    landing: Age = None
    bronze: Age = None
    old_versions: Annotated[OldVersions, BeforeValidator(_for_each_layer)] = Field(
        default_factory=OldVersions.model_construct
    )

    @model_validator(mode="before")
    @classmethod
    def _spares_silver_and_gold(cls, data: object) -> object:
        if isinstance(data, dict) and {"silver", "gold"} & data.keys():
            raise ValueError("silver and gold keep every row. Filter in a model, or set `old_versions` for that layer")
        return data

    @model_validator(mode="after")
    def _keeps_a_raw_copy(self) -> Self:
        if self.landing is not None and self.bronze is not None:
            raise ValueError(
                "set `landing` or `bronze`, not both: an edit, a replay and `erase` need one raw copy of each record"
            )
        return self


class Maintenance(Spec):
    schedule: Annotated[Cron | None, BeforeValidator(lambda text: None if text == "never" else text)] = "0 14 * * 0"
    file_size: Annotated[int, PlainValidator(_size, json_schema_input_type=str)] = 128 * _UNITS["MB"]
    settled_after: Duration = _WEEK  # until then, nights are expected to write a load date again
    archive_after: Age = timedelta(days=90)
    retention: Retention = Field(default_factory=Retention.model_construct)
