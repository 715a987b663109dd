"""The schemas of an entity's tables. They follow from its definition, so no engine is asked."""

from collections.abc import Mapping
from typing import Any

from pyspark.sql.types import StructType

from lakemint.silver.layout import RECORD, Layout

VERDICT = {"_is_delete": "boolean", "_failed_rules": "string", "_warned_rules": "string", "_seen": "string"}
_JSON_NAMES = {"tinyint": "byte", "smallint": "short", "int": "integer", "bigint": "long"}


def schema_of(types: Mapping[str, Any]) -> StructType:
    """Of columns with plain SQL types, or with types in Spark's JSON form."""
    kinds = {name: _JSON_NAMES.get(kind, kind) if isinstance(kind, str) else kind for name, kind in types.items()}
    return StructType.fromJson({"fields": [{"name": name, "type": kind} for name, kind in kinds.items()]})


def place_types(layout: Layout) -> dict[str, str]:
    return RECORD | ({"_element": "bigint"} if layout.parent else {})


def typed_types(layout: Layout) -> dict[str, str]:
    return layout.types | place_types(layout) | {"_key_hash": "bigint"} | VERDICT


def silver_schema(layout: Layout) -> StructType:
    types: dict[str, Any] = dict(layout.silver_types)
    if layout.entity.scd == 2 and len(layout.sequence) > 1:
        moment = schema_of({name: (layout.types | RECORD)[name] for name in layout.sequence}).jsonValue()
        types |= {"__START_AT": moment, "__END_AT": moment}
    return schema_of(types)


def quarantine_schema(layout: Layout, bronze: StructType) -> StructType:
    rules = {"type": "array", "elementType": "string", "containsNull": True}
    own = schema_of(({"_element": "bigint"} if layout.parent else {}) | {"_failed_rules": rules})
    return StructType([*bronze.fields, *own.fields])
