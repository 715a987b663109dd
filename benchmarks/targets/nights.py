"""Nights of orders from the peers' generator, and what the plain calculation makes of them. Both are cached."""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from benchmarks import day, plain
from benchmarks.folders import cached, remove, scratch
from benchmarks.timing import NO_HURRY, timed

_ONE_DAY = """
import pathlib, runpy, sys
runpy.run_path(sys.argv[1])["write_day"](pathlib.Path(sys.argv[2]), *map(int, sys.argv[3:]))
"""


@dataclass(frozen=True)
class Nights:
    work: Path
    peers: Path
    stores: int
    orders: int
    files: int = 1  # for each store and night

    @property
    def key(self) -> str:
        return f"{self.stores}x{self.orders}x{self.files}"

    @property
    def lakes(self) -> Path:
        """For what lasts only as long as its rows."""
        return self.work / "lakes"

    @property
    def source(self) -> Path:
        return self.work / f"pos-{self.key}"

    def folder(self, night: int) -> Path:
        return cached(self.source / day(night), lambda partial: self._generate(night, partial))

    def release(self, night: int) -> None:
        """No run will read the night again."""

    def answer(self, nights: int) -> plain.Answer:
        def calculate(file: Path) -> None:
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                records = plain.json_records(list(pool.map(self._pattern, range(1, nights + 1))))
            with plain.database() as db:
                file.write_text(json.dumps(plain.calculate(db, records)))

        count, gold = json.loads(cached(self.work / f"answers/{self.key}-after-{nights}.json", calculate).read_text())
        return count, gold

    def _pattern(self, night: int) -> Path:
        return self.folder(night) / "*.json"

    def _generate(self, night: int, folder: Path) -> None:
        numbers = (night - 1, self.stores, self.orders, self.files)
        with scratch(folder.with_name(f"{folder.name}-days")) as days:
            timed([sys.executable, "-c", _ONE_DAY, self.peers / "pos_days.py", days, *numbers], NO_HURRY)
            (days / day(night)).rename(folder)


class PackedNights(Nights):
    """For nights too many or too large to keep as they are sent. Each is kept compressed until it is due."""

    @property
    def source(self) -> Path:
        return self.lakes / f"unpacked-{self.key}"

    def folder(self, night: int) -> Path:
        def unpack(folder: Path) -> None:
            pack = self._pack(night)
            folder.mkdir()
            with pa.input_stream(pack / "orders.json.zst") as stream:
                for name, size in json.loads((pack / "sizes.json").read_text()).items():
                    (folder / name).write_bytes(stream.read(size))

        return cached(self.source / day(night), unpack)

    def release(self, night: int) -> None:
        remove(self.source / day(night))

    def _pattern(self, night: int) -> Path:
        return self._pack(night) / "orders.json.zst"

    def _pack(self, night: int) -> Path:
        def pack(folder: Path) -> None:
            self._generate(night, folder)
            files = sorted(folder.iterdir())
            (folder / "sizes.json").write_text(json.dumps({file.name: file.stat().st_size for file in files}))
            with pa.output_stream(folder / "orders.json.zst") as stream:
                for file in files:
                    stream.write(file.read_bytes())
                    remove(file)

        return cached(self.work / f"packed-{self.key}" / day(night), pack)
