"""`serve` in an environment: who reads the lake, and through what."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from lakemint.spec.fields import Spec, shorthand

Role = Literal["analysts", "engineers", "stewards", "loaders"]
ROLES: tuple[Role, ...] = ("analysts", "engineers", "stewards", "loaders")
GUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


def _guid(text: str) -> str:
    if not GUID.fullmatch(text):
        raise ValueError(f"`{text}` is not an id such as 3f2504e0-4f89-11d3-9a0c-0305e82c3301")
    return text.lower()


def _one_line(text: str) -> str:
    if not text.strip() or not text.isprintable() or len(text) > 128:
        raise ValueError("a name is one line of at most 128 characters")
    if "${" in text:
        raise ValueError("a name cannot hold `${`, which Spark SQL takes for a variable")
    return text


Guid = Annotated[str, AfterValidator(_guid)]
Label = Annotated[str, AfterValidator(_one_line)]


class Group(Spec):
    """Of Microsoft Entra ID. Unity Catalog and Synapse know it by its name, and ADLS by its object id."""

    name: Label
    id: Guid | None = None


Groups = Annotated[
    tuple[Annotated[Group, shorthand("name")], ...],
    BeforeValidator(lambda value: [value] if isinstance(value, str | dict) else value),
]


class Unity(Spec):
    external_location: Label | None = None  # default: the catalog's name. One that exists is left as it is.
    storage_credential: Label | None = None  # default: the storage account's name
    connection: str | None = None  # default: that of `databricks`
    warehouse: Annotated[str, Field(pattern=r"^[0-9a-zA-Z]+$")] | None = None  # default: the connection's `http_path`


class Synapse(Spec):
    workspace: Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9-]{0,49}$")]
    database: Label | None = None  # default: the pipeline's name
    connection: str | None = None  # default: the machine's identity


class SqlEndpoint(Spec):
    server: Annotated[str, Field(pattern=r"^[A-Za-z0-9.-]+$")]
    id: Guid


class Fabric(Spec):
    workspace: Guid
    lakehouse: Guid
    schemas: bool = True  # whether the lakehouse was made with schemas
    cloud_connection: Guid | None = None  # Fabric's own connection to a lake in ADLS
    sql_endpoint: SqlEndpoint | None = None  # the lakehouse's, which Direct Lake reads through
    connection: str | None = None  # default: the machine's identity


class PowerBI(Spec):
    through: Literal["fabric", "synapse", "lake"] | None = None  # default: the first that the environment has
    workspace: Guid | None = None
    refresh: Guid | None = None  # the semantic model to refresh after each release
    connection: str | None = None  # default: the machine's identity

    @model_validator(mode="after")
    def _refresh_needs_workspace(self) -> Self:
        if bool(self.refresh) != bool(self.workspace):
            raise ValueError("`refresh` and `workspace` go together: the ids of a semantic model and its workspace")
        return self


class Serving(Spec):
    analysts: Groups = ()  # read gold
    engineers: Groups = ()  # read silver too
    stewards: Groups = ()  # read everything, in clear
    loaders: Groups = ()  # run the pipeline
    unity: Unity = Field(default_factory=Unity.model_construct)  # for an environment with a `catalog`
    synapse: Synapse | None = None
    fabric: Fabric | None = None
    powerbi: PowerBI = Field(default_factory=PowerBI.model_construct)

    @model_validator(mode="after")
    def _powerbi_has_a_way(self) -> Self:
        if self.powerbi.through == "fabric" and not (self.fabric and self.fabric.sql_endpoint):
            raise ValueError("`through: fabric` needs `fabric`, with its `sql_endpoint`")
        if self.powerbi.through == "synapse" and not self.synapse:
            raise ValueError("`through: synapse` needs `synapse`, with its `workspace`")
        return self

    def readers(self, layer: str) -> list[Group]:
        """Every folder but silver and gold may hold personal data in clear."""
        return self.groups(*ROLES[{"gold": 0, "silver": 1}.get(layer, 2) :])

    def groups(self, *roles: Role) -> list[Group]:
        return list(dict.fromkeys(group for role in roles for group in getattr(self, role)))
