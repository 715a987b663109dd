"""The least that a night can cost: copy, hash, parse and write it once, on all cores. usage: floor.py FILES OUT"""

import hashlib
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.json as pjson
import pyarrow.parquet as pq

FILES_PER_PART = 25
source, out = map(Path, sys.argv[1:])
files = sorted(source.iterdir())
with files[0].open() as lines:
    texts = pa.schema([(name, pa.string()) for name in json.loads(next(lines))])


def copy(file: Path) -> bytes:
    content = file.read_bytes()
    (out / file.name).write_bytes(content)
    hashlib.sha256(content).digest()
    return content


def write_part(first: int) -> None:
    content = b"".join(map(copy, files[first : first + FILES_PER_PART]))
    reading = pjson.ReadOptions(use_threads=False)
    table = pjson.read_json(pa.BufferReader(content), reading, pjson.ParseOptions(explicit_schema=texts))
    pq.write_table(table, out / f"{first}.parquet", use_dictionary=False, write_statistics=False)


out.mkdir(exist_ok=True)
with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
    list(pool.map(write_part, range(0, len(files), FILES_PER_PART)))
