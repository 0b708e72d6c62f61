"""How the image benchmark runs each tool, and checks what it wrote."""

import io
import math
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import fastavro
import pyarrow.parquet
from common import BUILD, CORES, BenchError, measure, peer_python, progress
from images_site import Job, Site
from PIL import Image, JpegImagePlugin

JOIST, IMG2DATASET, DAFT, BEAM, PILLOW = "joist", "img2dataset", "daft", "beam", "pillow"
PEERS = [IMG2DATASET, DAFT, BEAM, PILLOW]
SCRIPTS = Path(__file__).with_name("images_peers")
PEER_ENV = {"PYTHONPATH": str(SCRIPTS), "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
# For the delayed job on one host. At 80 ms a reply, the default of 64 allows 800 images a second.
PER_HOST = 128 * CORES

NOTES = f"""\
All write 224x224 JPEG at quality 95 and 4:2:0, with URL and caption, into Avro or Parquet shards.
Times include start-up. CPU and memory cover the whole process tree, but not the server.

- joist: defaults, except `--per-host {PER_HOST}` for delayed replies from one host. It alone
  applies colour profiles and syncs its shards to disk.
- img2dataset: it cannot stretch, so it pads, which resizes to fewer pixels; its bilinear filter is
  not antialiased. Hashing and EXIF are off.
- daft, beam and pillow: they share one Pillow function, which decodes at reduced scale down to the
  output size. Beam and Pillow keep connections alive, and add threads when replies are delayed."""


@dataclass(frozen=True)
class Result:
    rows: int
    seconds: float
    cpu_seconds: float
    peak_mb: float
    image_bytes: int

    @property
    def rate(self) -> float:
        return self.rows / self.seconds

    @property
    def cpu_ms(self) -> float:
        return 1000 * self.cpu_seconds / self.rows

    @property
    def busy_cores(self) -> float:
        return self.cpu_seconds / self.seconds


def command(tool: str, job: Job, manifest: Path, output: Path) -> list[str | Path]:
    if tool == JOIST:
        cap = ["--per-host", str(PER_HOST)] if job.delayed and job.hosts == 1 else []
        flags = ["--allow-private-hosts", *cap]
        return [BUILD / "joist", "images", manifest, "--output", output, *flags]
    if tool == IMG2DATASET:
        # A shard is its unit of parallel work, and each one ends with a wait for its slowest row.
        python = peer_python("peer-img2dataset")
        settings = [CORES, 64 if job.delayed else 8, math.ceil(job.rows / CORES)]
    elif tool == DAFT:
        python = peer_python("peer-daft")
        settings = [2000, 512] if job.delayed else [32, 32]
    else:
        python = peer_python("beam") if tool == BEAM else Path(sys.executable)
        settings = [CORES, 48 if job.delayed else 0]
    return [python, SCRIPTS / f"{tool}_job.py", manifest, output, *map(str, settings)]


def run(tool: str, job: Job, site: Site, folder: Path) -> Result:
    """A peer that fails gets two more tries, since Daft crashes now and then. Joist gets none."""
    for _ in range(0 if tool == JOIST else 2):
        try:
            return _run_once(tool, job, site, folder)
        except BenchError as error:
            progress(f"{tool} failed, and runs again: {error}")
    return _run_once(tool, job, site, folder)


def _run_once(tool: str, job: Job, site: Site, folder: Path) -> Result:
    manifest, output = folder / "manifest.jsonl", folder / "output"
    shutil.rmtree(output, ignore_errors=True)
    site.write_manifest(job, manifest)
    cost = measure(command(tool, job, manifest, output), {} if tool == JOIST else PEER_ENV)
    result = Result(
        job.rows, cost.seconds, cost.cpu_seconds, cost.peak_mb, verify(tool, job, output)
    )
    progress(f"{tool}: {job}: {cost.seconds:.2f} s")
    return result


def _samples(tool: str, output: Path) -> Iterator[tuple[str, bytes | None]]:
    for shard in output.glob("*.avro"):
        with shard.open("rb") as file:
            yield from ((row["url"], row["image"]) for row in fastavro.reader(file))
    columns = ["url", "jpg" if tool == IMG2DATASET else "image"]
    for shard in output.glob("*.parquet"):
        for batch in pyarrow.parquet.ParquetFile(shard).iter_batches(256, columns=columns):
            yield from zip(*batch.to_pydict().values(), strict=True)


def verify(tool: str, job: Job, output: Path) -> int:
    """Checks that every row became one image of the agreed kind. Returns their total size."""
    urls, sizes = set(), []
    for url, data in _samples(tool, output):
        if data is None or not _is_as_agreed(data):
            raise BenchError(f"{tool} wrote no image, or one with other settings, for {url}")
        urls.add(url)
        sizes.append(len(data))
    if not len(urls) == len(sizes) == job.rows:
        raise BenchError(f"{tool} wrote {len(sizes)} images for {len(urls)} of {job.rows} rows")
    return sum(sizes)


def _is_as_agreed(data: bytes) -> bool:
    image = JpegImagePlugin.JpegImageFile(io.BytesIO(data))
    is_420 = image.mode == "L" or JpegImagePlugin.get_sampling(image) == 2
    return bool(image.size == (224, 224) and is_420 and image.quantization[0] == QUALITY_95)


def _luma_table(quality: int) -> list[int]:
    encoded = io.BytesIO()
    Image.new("L", (8, 8)).save(encoded, "JPEG", quality=quality)
    encoded.seek(0)
    return list(JpegImagePlugin.JpegImageFile(encoded).quantization[0])


QUALITY_95 = _luma_table(95)
