# environments: test,emulator
"""Times `joist images` and a word count from bucket to bucket, beside the same jobs on local files.

The bucket is the proxy's own store, with 20 ms to the first byte and 100 MB/s for each connection.
CPU time is Joist's alone. Prints Markdown.
"""

import argparse
import json
import random
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from common import BUILD, ROOT, BenchError, Measurement, machine, markdown_table, measure

sys.path.append(str(ROOT / "tests" / "interop"))
from emulator import Emulator

PHOTOS = ROOT.parent / "shared" / "data" / "coco"
CPU_TARGET = 1.25

# Runs a job on the inputs under one root, with its output under another.
Job = Callable[[str, str], Measurement]


class Bench:
    def __init__(self, gcs: Emulator, folder: Path, runs: int) -> None:
        self.gcs = gcs
        self.folder = folder
        self.runs = runs
        self.rows: list[list[str]] = []

    def compare(self, title: str, job: Job, target: float | None = None) -> None:
        local, remote = [], []
        proxy_cpu = self.gcs.cpu_seconds()
        for _ in range(self.runs):
            local.append(job(str(self.folder), str(self.folder / "out")))
            shutil.rmtree(self.folder / "out")
            remote.append(job("gs://bucket", f"gs://bucket/out-{random.getrandbits(64):x}"))
        proxy_cpu = (self.gcs.cpu_seconds() - proxy_cpu) / self.runs

        def both(figure: Callable[[Measurement], float]) -> list[float]:
            return [statistics.median(map(figure, runs)) for runs in (local, remote)]

        cpu = both(lambda run: run.cpu_seconds)
        ratio = cpu[1] / cpu[0]
        verdict = "" if target is None else f"{target:g}x: {'met' if ratio <= target else 'MISSED'}"
        seconds = "{:.2f} / {:.2f}".format(*both(lambda run: run.seconds))
        peak = "{:.0f} / {:.0f}".format(*both(lambda run: run.peak_mb))
        used = "{:.2f} / {:.2f}".format(*cpu)
        self.rows.append([title, seconds, used, f"{ratio:.2f}x", verdict, peak, f"{proxy_cpu:.2f}"])

    def images(self, rows: int, output_format: str, target: float | None = CPU_TARGET) -> None:
        """Every row has a file and an object of its own."""
        photos = sorted(PHOTOS.rglob("*.jpg"))
        if not photos:
            raise BenchError(f"there are no photos in {PHOTOS}")
        files = [(f"photos/{n}.jpg", photos[n % len(photos)]) for n in range(rows)]
        (self.folder / "photos").mkdir(exist_ok=True)
        for name, photo in files:
            if not (self.folder / name).exists():
                shutil.copyfile(photo, self.folder / name)
        manifest = self.folder / "rows.jsonl"
        manifest.write_text("".join(json.dumps({"url": name}) + "\n" for name, _ in files))
        self.gcs.seed([*files, (manifest.name, manifest)])

        def job(root: str, output: str) -> Measurement:
            flags = ["--output", output, "--format", output_format, "--max-rejected", "0"]
            return measure([BUILD / "joist", "images", f"{root}/rows.jsonl", *flags], self.gcs.env)

        self.compare(f"{rows:,} photos to {output_format}", job, target)

    def words(self, megabytes: int) -> None:
        rng = random.Random(1)
        vocabulary = [f"{rng.getrandbits(rng.randint(8, 40)):x}" for _ in range(50_000)]
        lines = (" ".join(rng.choices(vocabulary, k=12)) + "\n" for _ in range(20_000))
        megabyte = "".join(lines).encode()[: 1 << 20]
        (self.folder / "text").write_bytes(megabyte * megabytes)
        self.gcs.seed([("text", self.folder / "text")])

        def job(root: str, output: str) -> Measurement:
            flags = ["--input", f"{root}/text", "--output", f"{output}/counts"]
            return measure([BUILD / "examples" / "wordcount", *flags], self.gcs.env)

        self.compare(f"Word count of {megabytes} MB", job)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5000)
    parser.add_argument("--megabytes", type=int, default=500)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Emulator(in_memory=True) as gcs:
        gcs.configure(delay=0.02, bandwidth=100e6)
        bench = Bench(gcs, Path(folder), options.runs)
        bench.images(options.rows, "avro")
        bench.images(options.rows // 10, "avro")
        bench.images(options.rows // 2, "files")
        bench.images(2, "avro", target=None)  # The requests that every job makes in turn.
        bench.words(options.megabytes)
    print(f"On {machine()}. Medians of {options.runs} runs; each pair is local / bucket.\n")
    header = ["Job", "Seconds", "CPU seconds", "CPU ratio", "Target", "Peak MB", "Proxy's CPU s"]
    print(markdown_table(header, bench.rows))


if __name__ == "__main__":
    main()
