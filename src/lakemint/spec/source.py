"""Where an entity's records come from."""

from typing import Annotated, Any

from pydantic import Discriminator, Tag

from lakemint.spec.fields import Name, Section, Spec
from lakemint.spec.sources.base import LandedSource
from lakemint.spec.sources.files import FileSource
from lakemint.spec.sources.kafka import KafkaSource
from lakemint.spec.sources.python import PythonSource
from lakemint.spec.sources.rest import RestSource
from lakemint.spec.sources.sql import SqlSource

__all__ = ["ChildSource", "FileSource", "LandedSource", "Source"]


class ChildSource(Spec):
    """The elements of an array in another entity's records."""

    parent: Name
    explode: str


def _kind(value: Any) -> str:
    if not isinstance(value, dict):
        return "files"
    return "child" if "parent" in value or "explode" in value else str(value.get("type", "files"))


Source = Annotated[
    Annotated[Section[FileSource], Tag("files")]
    | Annotated[Section[FileSource], Tag("external")]
    | Annotated[Section[SqlSource], Tag("sql")]
    | Annotated[Section[RestSource], Tag("rest")]
    | Annotated[Section[KafkaSource], Tag("kafka")]
    | Annotated[Section[PythonSource], Tag("python")]
    | Annotated[Section[ChildSource], Tag("child")],
    Discriminator(_kind),
]
