"""Nights of orders from the peers' generator, and what the plain calculation makes of them. Both are cached."""

import json
import runpy
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from benchmarks import day, plain
from benchmarks.folders import cached, remove, scratch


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
    def source(self) -> Path:
        return self.work / f"pos-{self.key}"

    def folder(self, night: int) -> Path:
        return cached(self.source / day(night), lambda partial: self._generate(night, partial))

    def answer(self, nights: int) -> plain.Answer:
        def calculate(file: Path) -> None:
            records = plain.json_records([self._pattern(night) for night in range(1, nights + 1)])
            with plain.database() as db:
                file.write_text(json.dumps(plain.calculate(db, records)))

        count, gold = json.loads(cached(self.work / f"answers/{self.key}-after-{nights}.json", calculate).read_text())
        return count, gold

    def _pattern(self, night: int) -> Path:
        return self.folder(night) / "*.json"

    def _generate(self, night: int, folder: Path) -> None:
        write_day = runpy.run_path(str(self.peers / "pos_days.py"))["write_day"]
        with scratch(folder.with_name(f"{folder.name}-days")) as days:
            write_day(days, night - 1, self.stores, self.orders, self.files)
            (days / day(night)).rename(folder)


class PackedNights(Nights):
    """For a history too long to keep as it is sent. A night is kept compressed, and unpacked when it is due."""

    @property
    def source(self) -> Path:
        return self.work / f"unpacked-{self.key}"

    def folder(self, night: int) -> Path:
        def unpack(folder: Path) -> None:
            pack = self._pack(night)
            folder.mkdir()
            with pa.input_stream(pack / "orders.json.zst") as stream:
                for name, size in json.loads((pack / "sizes.json").read_text()).items():
                    (folder / name).write_bytes(stream.read(size))

        return cached(self.source / day(night), unpack)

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
