"""The survey's peers that work record by record, in a process for each core, and their checks."""

import functools
import io
import multiprocessing
import tarfile
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import formats
import numpy as np
import onnxruntime
import pyarrow as pa
import pyarrow.parquet as pq
import tfrecord
from common import CORES
from PIL import Image
from survey_tools import Job, Summary, Tool, timed

Record = dict[str, Any]


def read_tar(path: Path) -> Iterator[Record]:
    """Several times as fast as the package webdataset."""
    record: Record = {}
    with tarfile.open(path) as archive:
        for member in archive:
            key, _, name = member.name.partition(".")
            if record and record["__key__"] != key:
                yield record
                record = {}
            record |= {"__key__": key, name: (archive.extractfile(member) or io.BytesIO()).read()}
    yield record


def read_tfrecord(path: Path) -> Iterator[Record]:
    for example in tfrecord.tfrecord_loader(str(path), None):
        yield {name: one if isinstance(one, bytes) else one.item() for name, one in example.items()}


def write_files(data: formats.Data, path: Path) -> None:
    path.mkdir()
    for record in data.records:
        (path / f"{record['__key__']}.jpg").write_bytes(record["jpg"])


READERS: dict[str, Callable[[Path], Any]] = {
    "avro": formats.read_avro,
    "parquet": lambda path: pq.read_table(path, use_threads=False).to_pylist(),
    "tfrecord": read_tfrecord,
    "webdataset": read_tar,
    "files": lambda path: ({"jpg": file.read_bytes()} for file in path.glob("*.jpg")),
}
WRITERS: dict[str, Callable[[formats.Data, Path], object]] = {
    "avro": formats.write_avro,
    "parquet": formats.write_parquet,
    "tfrecord": formats.write_tfrecord,
    "webdataset": formats.write_webdataset,
    "files": write_files,
}


def store(records: list[Record], kind: str, path: Path) -> None:
    table = pa.Table.from_pylist(records) if kind == "parquet" else None
    WRITERS[kind](formats.Data(records, table), path)


@functools.cache
def processes() -> ProcessPoolExecutor:
    pool = ProcessPoolExecutor(CORES, multiprocessing.get_context("spawn"))
    list(pool.map(warm_up, range(CORES)))
    return pool


def warm_up(_: int) -> None:
    Image.init()


def in_processes(work: Callable[..., object], *arguments: Any, **settings: Any) -> Tool:
    """Calls `work(job, share, ...)` for each core's share."""

    def start(job: Job) -> None:
        calls = [processes().submit(work, job, i, *arguments, **settings) for i in range(CORES)]
        for call in calls:
            call.result()

    return lambda job: timed(start)(job) if processes() else 0


def convert(job: Job, share: int, source: str, target: str) -> None:
    for path in sorted(job.source.glob("part*"))[share::CORES]:
        store(list(READERS[source](path)), target, job.out / path.stem)


def pillow(job: Job, share: int, size: int | None, encode: str | None, target: str) -> None:
    """Without `encode`, it only fetches. It decodes at a reduced scale where it can."""
    records = []
    for row, path in enumerate((job.source / "manifest.txt").read_text().split()[share::CORES]):
        body = Path(path).read_bytes()
        if encode:
            image: Image.Image = Image.open(io.BytesIO(body))
            if size:
                image.draft("RGB", (size, size))
            image = image if image.mode == "RGB" else image.convert("RGB")
            image = image.resize((size, size), Image.Resampling.BILINEAR) if size else image
            out = io.BytesIO()
            if encode == "npy":
                np.save(out, np.asarray(image))
            else:
                image.save(out, encode, quality=95, subsampling="4:2:0", compress_level=1)
            body = out.getvalue()
        records.append({"__key__": f"{row:09}", "jpg": body})
    store(records, target, job.out / f"part{share}")


def infer(job: Job, share: int) -> None:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(
        job.source / "model.onnx", options, ["CPUExecutionProvider"]
    )
    file = pq.ParquetFile(job.source / "part.parquet")
    groups = list(range(file.num_row_groups))[share::CORES]
    results = [np.empty((0, 4), "f")]
    for batch in file.iter_batches(1024, groups, use_threads=False) if groups else []:
        results += session.run(None, {"x": batch["x"].flatten().to_numpy().reshape(len(batch), -1)})
    y = pa.FixedSizeListArray.from_arrays(np.concatenate(results).ravel(), 4)
    pq.write_table(pa.table({"y": y}), job.out / f"part{share}", use_dictionary=False)


def bodies(out: Path, kind: str) -> Iterator[bytes]:
    """The longest field of each record that a tool wrote, which is its picture."""
    for path in out.glob("part*"):
        for record in READERS[kind](path):
            values = [one["bytes"] if isinstance(one, dict) else one for one in record.values()]
            yield max((one for one in values if isinstance(one, bytes)), key=len)


def same_bodies(kind: str) -> Callable[[Path], Summary]:
    return lambda out: sorted(map(zlib.crc32, bodies(out, kind)))


def same_pictures(kind: str) -> Callable[[Path], Summary]:
    """The count, and of each distinct picture its size and the mean colour of its left half."""

    def check(out: Path) -> Summary:
        found = list(bodies(out, kind))
        figures = []
        for body in set(found):
            file = io.BytesIO(body)
            pixels = (
                np.load(file) if body.startswith(b"\x93NUMPY") else np.asarray(Image.open(file))
            )
            figures.append([*pixels.shape, *pixels[:, : pixels.shape[1] // 2].mean((0, 1))])
        return [len(found), *np.sort(figures, axis=0).ravel().tolist()]

    return check
