"""pipeline.yml"""

from datetime import time
from functools import cached_property
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from pydantic import AfterValidator, BeforeValidator, Field

from lakemint.errors import suggest
from lakemint.spec.alerts import Alerts
from lakemint.spec.cron import Cron
from lakemint.spec.databricks import Databricks
from lakemint.spec.fields import Section, Spec
from lakemint.spec.maintenance import Maintenance
from lakemint.spec.serving import Serving
from lakemint.spec.source import Source
from lakemint.spec.spark import SparkCluster

UNNAMED = "as_in_the_entity"
EngineName = Literal["embedded", "spark", "databricks"]


def _zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"unknown time zone `{name}`. {suggest(name, available_timezones())}") from None
    return name


def _unnamed(source: Any) -> Any:
    if isinstance(source, dict):
        source.setdefault("name", UNNAMED)
    return source


class Environment(Spec):
    lake: str = "./lake"
    engine: EngineName = "embedded"
    catalog: str | None = None
    connection: str | None = None  # for a lake in Azure
    privacy_key: str | None = None  # a connection whose password keys `pii: hash` and `erase`
    spark: Section[SparkCluster] | None = None
    databricks: Section[Databricks] | None = None
    serve: Section[Serving] = Field(default_factory=Serving.model_construct)
    # By entity. Each takes the place of the entity's own source, and keeps its name.
    sources: dict[str, Annotated[Source, BeforeValidator(_unnamed)]] = Field(default_factory=dict)


class Pipeline(Spec):
    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,99}$")]
    description: str | None = None
    owner: str | None = None
    timezone: Annotated[str, AfterValidator(_zone)] = "UTC"
    schedule: Cron | None = None
    on_arrival: bool = False  # a new file starts a run
    sla: time | None = None
    alerts: Section[Alerts] | None = None
    maintain: Section[Maintenance] = Field(default_factory=Maintenance.model_construct)
    environments: dict[str, Section[Environment]] = Field(default_factory=dict)

    @cached_property
    def is_intraday(self) -> bool:
        """Whether runs load the day in progress, rather than the day that has just ended."""
        if self.on_arrival or not self.schedule:
            return self.on_arrival
        from croniter import croniter

        minutes, hours = croniter.expand(self.schedule)[0][:2]
        return any(len(values) > 1 or values == ["*"] for values in (minutes, hours))
