"""The base of every YAML definition, and the small value types that they share."""

import re
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    GetPydanticSchema,
    PlainValidator,
    ValidationInfo,
    model_validator,
)
from pydantic_core import CoreSchema, core_schema


class Spec(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _note_valid_keys(cls, data: Any, info: ValidationInfo) -> Any:
        # Pydantic's error for an unknown key does not say which keys were valid at that place.
        if info.context is not None:
            info.context[id(data)] = [field.alias or name for name, field in cls.model_fields.items()]
        return data


def _when_given(kind: type[Spec], _: object) -> CoreSchema:
    return core_schema.with_info_plain_validator_function(
        lambda value, info: kind.model_validate(value, context=info.context)
    )


_S = TypeVar("_S", bound=Spec)
# Building validators takes far longer than using them, so a section's is built only if a definition has that section.
Section = Annotated[_S, GetPydanticSchema(_when_given)]


def shorthand(key: str) -> BeforeValidator:
    """Lets a bare value stand for a mapping with that one key."""
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str) else value)


def check_name(name: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,99}", name):
        raise ValueError(f"`{name}` must start with a letter and hold only lower-case letters, digits and `_`")
    return name


def parse_duration(text: object) -> timedelta:
    if not (match := re.fullmatch(r"(\d{1,6}) ?([smhdw])", "0d" if text == "0" else str(text))):
        raise ValueError(f"`{text}` is not a duration such as 30s, 15m, 12h or 3d")
    unit = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}[match[2]]
    return timedelta(**{unit: int(match[1])})


@dataclass(frozen=True)
class Allowance:
    """How much may be off: a share of the whole, or an absolute amount."""

    amount: Decimal
    relative: bool

    def exceeded(self, part: int, whole: int) -> bool:
        return part > (whole * self.amount / 100 if self.relative else self.amount)

    def __str__(self) -> str:
        return f"{self.amount:f}{'%' if self.relative else ''}"


def _allowance(text: object) -> Allowance:
    if not (match := re.fullmatch(r"(\d{1,18}(?:\.\d{1,9})?) ?(%?)", str(text))):
        raise ValueError(f"`{text}` is not a percentage such as 0.5% or a number such as 10")
    return Allowance(Decimal(match[1]), bool(match[2]))


Name = Annotated[str, AfterValidator(check_name)]
OneOrMore = Annotated[tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
Duration = Annotated[timedelta, PlainValidator(parse_duration, json_schema_input_type=str)]
Limit = Annotated[Allowance, PlainValidator(_allowance, json_schema_input_type=str | float)]
