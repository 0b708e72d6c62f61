"""A bare loop in one process a core: pillow_job.py MANIFEST OUTPUT PROCESSES THREADS."""

import json
import multiprocessing
import sys
from collections.abc import Iterator
from pathlib import Path

import fastavro
from pillow_steps import SCHEMA, Preparer, Row


def samples(lines: list[str], threads: int) -> Iterator[Row]:
    preparer = Preparer(threads)
    for line in lines:
        yield from preparer.add(json.loads(line))
    yield from preparer.drain()


def write_shard(lines: list[str], path: Path, threads: int) -> None:
    with path.open("wb") as shard:
        fastavro.writer(shard, SCHEMA, samples(lines, threads), sync_interval=1 << 20)


def main() -> None:
    lines = Path(sys.argv[1]).read_text().splitlines()
    output = Path(sys.argv[2])
    processes, threads = map(int, sys.argv[3:])
    output.mkdir()
    cuts = [len(lines) * index // processes for index in range(processes + 1)]
    shards = [
        (lines[cuts[index] : cuts[index + 1]], output / f"part-{index}.avro", threads)
        for index in range(processes)
    ]
    with multiprocessing.get_context("fork").Pool(processes) as pool:
        pool.starmap(write_shard, shards, chunksize=1)


if __name__ == "__main__":
    main()
