# environments: test
"""Times each reader and writer beside its peer, on one thread, in rows per CPU second.

Both sides read the file that the peer wrote, and write from rows that are in memory. What Joist
writes is read back and counted by the peer. Run it in the environment `test`.
"""

import argparse
import csv
import json
import random
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import fastavro
import pyarrow as pa
import pyarrow.csv as arrow_csv
import pyarrow.parquet as pq
import tfrecord
import webdataset
from common import BUILD, BenchError, machine, markdown_table, measure, progress

Record = dict[str, Any]
IMAGE_BYTES = 20_000


@dataclass(frozen=True)
class Data:
    records: list[Record]
    table: pa.Table


@dataclass(frozen=True)
class Peer:
    name: str
    extension: str
    write: Callable[[Data, Path], object]
    read: Callable[[Path], Iterable[Any]]  # Gives records, or Arrow's batches of them.
    target: float
    narrow_rows: int
    takes_images: bool = True


def write_json(data: Data, path: Path) -> None:
    with path.open("w") as file:
        file.writelines(json.dumps(record) + "\n" for record in data.records)


def read_json(path: Path) -> Iterator[Record]:
    with path.open() as file:
        yield from map(json.loads, file)


def write_csv(data: Data, path: Path) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(data.records[0])
        writer.writerows(record.values() for record in data.records)


def read_csv(path: Path) -> Iterator[list[str]]:
    with path.open(newline="") as file:
        rows = csv.reader(file)
        next(rows)
        yield from rows


def write_avro(data: Data, path: Path) -> None:
    kinds = {int: "long", float: "double", str: "string", bytes: "bytes"}
    fields = [{"name": name, "type": kinds[type(value)]} for name, value in data.records[0].items()]
    schema = fastavro.parse_schema({"type": "record", "name": "Row", "fields": fields})
    with path.open("wb") as file:
        fastavro.writer(file, schema, data.records)


def read_avro(path: Path) -> Iterator[Any]:
    with path.open("rb") as file:
        yield from fastavro.reader(file)


def write_tfrecord(data: Data, path: Path) -> None:
    kinds = {int: "int", float: "float", str: "byte", bytes: "byte"}
    writer = tfrecord.TFRecordWriter(str(path))
    for record in data.records:
        writer.write(
            {
                name: (value.encode() if isinstance(value, str) else value, kinds[type(value)])
                for name, value in record.items()
            }
        )
    writer.close()


def write_webdataset(data: Data, path: Path) -> None:
    with webdataset.TarWriter(str(path), encoder=False) as writer:
        for record in data.records:
            writer.write(
                {
                    name: value if name in ("__key__", "jpg") else str(value).encode()
                    for name, value in record.items()
                }
            )


def write_parquet(data: Data, path: Path) -> None:
    # As Joist does, spend no codec, dictionary or statistics on pictures.
    names = [name for name in data.table.column_names if name != "jpg"]
    codecs = {"jpg": "none"} | dict.fromkeys(names, "snappy")
    pq.write_table(
        data.table, path, compression=codecs, use_dictionary=names, write_statistics=names
    )


PEERS = [
    Peer("json", "jsonl", write_json, read_json, 2, 300_000, takes_images=False),
    Peer("csv", "csv", write_csv, read_csv, 2, 500_000, takes_images=False),
    Peer(
        "Arrow",
        "csv",
        lambda data, path: arrow_csv.write_csv(data.table, path),
        lambda path: arrow_csv.open_csv(path, arrow_csv.ReadOptions(use_threads=False)),
        0.5,
        500_000,
        takes_images=False,
    ),
    Peer("fastavro", "avro", write_avro, read_avro, 2, 300_000),
    Peer(
        "Arrow",
        "parquet",
        write_parquet,
        lambda path: pq.ParquetFile(path).iter_batches(use_threads=False),
        0.5,
        500_000,
    ),
    Peer(
        "tfrecord",
        "tfrecord",
        write_tfrecord,
        lambda path: tfrecord.tfrecord_loader(str(path), None),
        2,
        50_000,
    ),
    Peer(
        "webdataset",
        "tar",
        write_webdataset,
        lambda path: webdataset.WebDataset(str(path), shardshuffle=False),
        2,
        4_000,
    ),
]


def make_records(count: int, with_images: bool) -> list[Record]:
    draw = random.Random(count)
    words = ["".join(draw.choices("etaoinshrdlu", k=draw.randint(2, 9))) for _ in range(5000)]
    words[:100] = ["café", "then,"] * 50
    records = []
    for i in range(count):
        record: Record = {
            "__key__": f"{i:09}",
            "id": draw.randrange(10**12),
            "score": draw.randrange(10**5) / 64,
            "txt": " ".join(draw.choices(words, k=draw.randint(3, 12))),
        }
        if with_images:
            record["jpg"] = draw.randbytes(draw.randint(IMAGE_BYTES // 2, IMAGE_BYTES * 3 // 2))
        records.append(record)
    return records


def count_rows(items: Iterable[Any]) -> int:
    return sum(item.num_rows if type(item) is pa.RecordBatch else 1 for item in items)


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def drain(items: Iterable[Any]) -> None:
    for _ in items:
        pass


def joist_seconds(action: str, path: Path, model: Path, rows: int) -> float:
    count, seconds = measure([BUILD / "bench/formats_rate", action, path, model]).output.split()
    if int(count) != rows:
        raise BenchError(f"Joist's {action} of {path.name} gave {count} rows, not {rows}")
    return float(seconds)


def compare(peer: Peer, records: list[Record], folder: Path, runs: int) -> dict[str, list[float]]:
    """For each action, Joist's and the peer's best rate."""
    data = Data(records, pa.Table.from_pylist(records))
    model, ours, theirs = (folder / name for name in ("model.avro", "ours", "theirs"))
    ours, theirs = (path.with_suffix("." + peer.extension) for path in (ours, theirs))
    write_avro(data, model)
    rows = len(records)
    seconds: dict[str, list[tuple[float, float]]] = {"read": [], "write": []}
    for _ in range(runs):
        for path in (ours, theirs):
            path.unlink(missing_ok=True)
        peer_write = cpu_seconds(lambda: peer.write(data, theirs))
        seconds["write"].append((joist_seconds("write", ours, model, rows), peer_write))
        peer_read = cpu_seconds(lambda: drain(peer.read(theirs)))
        seconds["read"].append((joist_seconds("read", theirs, model, rows), peer_read))
    if count_rows(peer.read(ours)) != rows:
        raise BenchError(f"{peer.name} does not find {rows} rows in what Joist wrote")
    return {
        action: [rows / min(side) for side in zip(*pairs, strict=True)]
        for action, pairs in seconds.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=sorted({peer.extension for peer in PEERS}))
    arguments = parser.parse_args()
    pa.set_cpu_count(1)
    peers = [peer for peer in PEERS if not arguments.only or peer.extension in arguments.only]
    shapes = {
        "narrow": make_records(max(peer.narrow_rows for peer in peers), with_images=False),
        "image": make_records(3000, with_images=True),
    }
    lines = []
    for peer in peers:
        for shape in shapes if peer.takes_images else ["narrow"]:
            progress(f"{peer.extension}, {shape} rows, against {peer.name}")
            with tempfile.TemporaryDirectory() as folder:
                records = shapes[shape][: peer.narrow_rows]
                rates = compare(peer, records, Path(folder), arguments.runs)
            for action, (ours, theirs) in rates.items():
                ratio = ours / theirs
                verdict = f"{peer.target}x {'met' if ratio >= peer.target else 'MISSED'}"
                figures = [f"{ours:,.0f}", peer.name, f"{theirs:,.0f}", f"{ratio:.2f}x", verdict]
                lines.append([peer.extension, shape, action, *figures])
    print(f"Rows per CPU second on one thread, best of {arguments.runs}; {machine()}\n")
    header = ["Format", "Rows", "Work", "Joist", "Peer", "Its rate", "Ratio", "Target"]
    print(markdown_table(header, lines))


if __name__ == "__main__":
    main()
