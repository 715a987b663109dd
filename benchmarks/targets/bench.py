"""The sizes of a run, and what its parts share."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from benchmarks.report import Report
from benchmarks.targets.contenders import Dbt, Dlt, Embedded, OnSpark, Recipe
from benchmarks.targets.nights import Nights, PackedNights


@dataclass(frozen=True)
class Sizes:
    stores: int = 900
    orders: int = 1842  # for each store and night
    early: int = 10  # the two nights that are compared with the peers'
    late: int = 30
    files: int = 96  # for each store, in the night of many files
    growth_stores: int = 100
    growth_nights: tuple[int, int, int] = (5, 50, 365)
    entities: int = 200
    models: int = 50
    azurite_nights: int = 40
    repeats: int = 3
    long_repeats: int = 1  # on Spark, of the backfill and of ten times the night


QUICK = Sizes(
    stores=30,
    early=3,
    late=5,
    growth_stores=5,
    growth_nights=(5, 10, 20),
    entities=20,
    models=5,
    azurite_nights=30,
    repeats=1,
)


class Bench:
    def __init__(self, work: Path, peers: Path, sizes: Sizes, report: Report) -> None:
        self.sizes, self.report = sizes, report
        self.nights = Nights(work, peers, sizes.stores, sizes.orders)
        self.many_files = Nights(work, peers, sizes.stores, sizes.orders, sizes.files)
        self.tenfold = PackedNights(work, peers, 10 * sizes.stores, sizes.orders)
        self.growth = PackedNights(work, peers, sizes.growth_stores, sizes.orders)
        self.tiny = Nights(work, peers, stores=2, orders=200)
        self.lakes = self.nights.lakes
        self.embedded = Embedded("embedded", self.nights, report)
        self.dlt = Dlt("dlt", self.nights, report)
        self.dbt = Dbt("dbt", self.nights, report)
        self.recipe = Recipe("recipe", self.nights, report)

    @cached_property
    def spark(self) -> OnSpark:
        return OnSpark("Spark engine", self.embedded)

    def prepare(self) -> None:
        """Fills the work folder with all that a run would otherwise make on its way."""
        sizes = self.sizes
        checked = {
            self.tiny: (1, sizes.azurite_nights),
            self.many_files: (1,),
            self.nights: (1, 2, sizes.early, sizes.late),
            self.tenfold: (1, 2),
            self.growth: sizes.growth_nights,
        }
        for nights, numbers in checked.items():
            for night in numbers:
                nights.answer(night)
            self.report.say(f"The nights and answers of {nights.key} are ready.")
        for peer, night in ((self.dbt, sizes.early), (self.recipe, sizes.early), (self.recipe, sizes.late)):
            peer.history(night - 1)
        self.report.say("The work folder is full.")
