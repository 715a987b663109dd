"""What bronze made of each delivery of a load date, and whether its records count."""

from typing import Literal

from msgspec import Struct, field

from lakemint.landing.manifest import Delivery
from lakemint.ledger.journal import fingerprint

Standing = Literal["active", "retracted", "undecided"]


class Intake(Struct, frozen=True, gc=False, omit_defaults=True, kw_only=True):
    id: str
    path: str
    revision: int
    standing: Standing = "active"
    records: int = 0  # counted in the file, apart from the parser's output
    fields: str = ""  # space-separated
    problem: str | None = None  # why the file could not be read
    settled: list[int] = field(default_factory=list)  # positions whose records a replay replaced
    scrub: str | None = None  # differs after each erasure that changed its records

    @property
    def counts(self) -> bool:
        return self.standing == "active" and not self.problem

    @property
    def version(self) -> object:
        """Silver types a delivery again when this changes."""
        return self.settled, self.scrub


def scrub_of(delivery: Delivery) -> str | None:
    if not delivery.scrub:
        return None
    return fingerprint(delivery.file, delivery.path, delivery.fields, sorted(delivery.scrub.notes.items()))


def standings(deliveries: list[Delivery], on_change: str | None) -> dict[str, Standing]:
    """Deliveries come oldest first. For an undated path, they are those of every load date."""
    found: dict[str, Standing] = {}
    earlier: dict[str, str] = {}
    for delivery in deliveries:
        found[delivery.id] = "retracted" if delivery.retracted else "active"
        if delivery.retracted or delivery.amends or on_change in ("correct", "append"):
            continue
        if delivery.path in earlier and on_change == "replace":
            found[earlier[delivery.path]] = "retracted"
        elif delivery.path in earlier:
            found[delivery.id] = "undecided"
        earlier[delivery.path] = delivery.id
    for delivery in deliveries:
        if delivery.amends and found[delivery.amends] != "active":
            found[delivery.id] = "retracted"
    return found
