# environments: ml,peers,peer-tft
"""Times RunInference, MLTransform and `joist component preprocess` beside their peers.

Prints Markdown. Joist's times are of its whole process. Every output is checked against a peer's.
"""

import argparse
import json
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import fastavro
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from common import (
    BUILD,
    CORES,
    ROOT,
    BenchError,
    Measurement,
    machine,
    markdown_table,
    measure,
    peer_python,
    progress,
)
from images_site import Job, serve

Step = dict[str, Any]
IMAGENET = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
# Beam's MLTransform handles a few thousand rows a second, so it gets a sample.
BEAM_ROWS = 30_000


def step(kind: str, **config: Any) -> Step:
    return {"type": kind, "config": config}


def require(holds: object, fault: str) -> None:
    if not holds:
        raise BenchError(fault)


def read_shards(prefix: Path) -> pa.Table:
    return pa.concat_tables(map(pq.read_table, prefix.parent.glob(prefix.name + "-*")))


class Bench:
    def __init__(self, folder: Path, options: argparse.Namespace) -> None:
        self.folder = folder
        self.options = options
        self.figures: list[list[str]] = []
        self.targets: list[list[str]] = []

    def count(self, usual: int) -> int:
        return max(CORES, round(usual * float(self.options.scale)))

    def joist(self, *steps: Step) -> Measurement:
        file = self.folder / "pipeline.yaml"
        file.write_text(json.dumps({"pipeline": {"type": "chain", "transforms": steps}}, indent=1))
        return measure([BUILD / "joist", "run", file])

    def peer(self, environment: str, script: str, *arguments: object) -> Measurement:
        progress(script)
        program = ROOT / "bench/ml_peers" / script
        return measure([peer_python(environment), program, *map(str, arguments)])

    def note(
        self, work: str, tool: str, rows: int, run: Measurement, own_time: bool = False
    ) -> float:
        """Returns the rate. With `own_time`, the tool has printed its time without its imports."""
        seconds = float(run.output.split()[0]) if own_time else run.seconds
        cells = [f"{rows:,}", f"{seconds:.2f}", f"{rows / seconds:,.1f}", f"{run.peak_mb:.0f}"]
        self.figures.append([work, tool, *cells])
        return rows / seconds

    def judge(self, what: str, ratio: float, target: float) -> None:
        self.targets.append(
            [what, f"{ratio:.2f}x", f"{target}x", "yes" if ratio >= target else "NO"]
        )

    def report(self) -> str:
        figures = markdown_table(
            ["Work", "Tool", "Rows", "Seconds", "Rows/s", "Peak MB"], self.figures
        )
        targets = markdown_table(["Joist against", "Ratio", "Target", "Met"], self.targets)
        return f"{machine()}\n\n{figures}\n\n{targets}"


def inference(bench: Bench) -> None:
    work, rows, folder = "Photos to ResNet-18 outputs", bench.count(1500), bench.folder
    model = Path(os.environ["JOIST_ENV_ML"]) / "share/resnet18.onnx"
    photos = sorted(bench.options.photos.glob("*.jpg"))
    require(photos, f"there are no JPEG photos in {bench.options.photos}; see --photos")
    manifest = folder / "photos.jsonl"
    with manifest.open("w") as file:
        for row in range(rows):  # Rows with one path would share one read.
            copy = shutil.copyfile(photos[row % len(photos)], folder / f"{row}.jpg")
            print(json.dumps({"url": str(copy)}), file=file)

    run = bench.joist(
        step("ReadFromJson", path=str(manifest)),
        step("FetchImages", image_root=[str(folder)]),
        step("RunInference", model_uri=str(model), inputs=[{"field": "image", **IMAGENET}]),
        step("MapToFields", fields={"url": "url", "logits": "logits"}),
        step("WriteToParquet", path=str(folder / "joist")),
    )
    ours = bench.note(work, "Joist", rows, run)
    run = bench.peer("ml", "onnx_alone.py", model, rows, CORES)
    tool = f"ONNX Runtime on ready tensors ({run.output.splitlines()[1]})"
    bench.judge("ONNX Runtime alone", ours / bench.note(work, tool, rows, run, True), 0.9)
    run = bench.peer("ml", "beam_inference.py", model, manifest, folder / "beam", CORES)
    bench.judge("Beam's RunInference", ours / bench.note(work, "Beam Python", rows, run, True), 1)

    got, expected = (
        np.array(read_shards(folder / name).sort_by("url")["logits"].to_pylist())
        for name in ("joist", "beam")
    )
    require(got.shape == (rows, 1000), "Joist's logits are not all there")
    # Only Joist applies colour profiles, so the closest classes of a few photos change places.
    require((got.argmax(1) == expected.argmax(1)).mean() > 0.85, "the predicted classes differ")


def make_features(path: Path, rows: int) -> pa.Table:
    """Words with Zipf's frequencies, out of 200,000, and log-normal prices."""
    random = np.random.default_rng(1)
    letters = random.integers(ord("a"), ord("z") + 1, (200_000, 14), dtype="uint8")
    words = [bytes(one[: 4 + index % 11]).decode() for index, one in enumerate(letters)]
    ranks = (len(words) ** random.random(rows)).astype(int) - 1
    table = pa.table({"word": pa.array(words).take(ranks), "price": random.lognormal(3, 1, rows)})
    pq.write_table(table, path)
    return table


def transform(
    bench: Bench, source: Path, name: str, operations: list[Step], **config: Any
) -> Measurement:
    config |= {"write_artifact_location": str(bench.folder / "saved"), "overwrite": True}
    return bench.joist(
        step("ReadFromParquet", path=str(source)),
        step("MLTransform", transforms=operations, **config),
        step("WriteToParquet", path=str(bench.folder / name)),
    )


def features(bench: Bench) -> None:
    work, rows, folder = "Vocabulary and z-score", bench.count(10_000_000), bench.folder
    source, sample = folder / "rows.parquet", folder / "sample.parquet"
    pq.write_table(make_features(source, rows)[:BEAM_ROWS], sample)
    operations = [
        step("ComputeAndApplyVocabulary", columns=["word"]),
        step("ScaleToZScore", columns=["price"]),
    ]

    # These runs are short, and a first one pays for memory that the machine has not used before.
    def fastest(job: Callable[[], Measurement]) -> Measurement:
        return min((job() for _ in range(3)), key=lambda run: run.seconds)

    run = fastest(lambda: transform(bench, source, "joist", operations, keep_scalars=True))
    ours = bench.note(work, "Joist", rows, run)
    run = fastest(lambda: transform(bench, source, "lists", operations))
    bench.note(work, "Joist, giving lists as Beam does", rows, run)
    run = fastest(lambda: bench.peer("ml", "pandas_features.py", source, folder / "pandas"))
    best = bench.note(work, "pandas and scikit-learn", rows, run, True)
    bench.note(work, "The same, with Python's start and imports", rows, run)
    if bench.options.tft:
        run = bench.peer(
            "peer-tft", "beam_features.py", sample, folder / "beam", json.dumps(operations)
        )
        best = max(best, bench.note(work, "Beam Python", min(rows, BEAM_ROWS), run, True))
    bench.judge("The faster of pandas with scikit-learn, and Beam", ours / best, 2)

    got, expected = read_shards(folder / "joist"), pq.read_table(folder / "pandas")
    for column in ("word", "price"):
        same = np.allclose(np.sort(got[column]), np.sort(expected[column]), rtol=1e-6, atol=1e-6)
        require(same, f"the column {column} differs from that of pandas")


def agreement(bench: Bench) -> None:
    """Not timed: each of MLTransform's operations against Beam's."""
    source = bench.folder / "all.parquet"
    base = make_features(source, 90)
    pairs = np.column_stack([base["price"], np.arange(90)]).tolist()
    texts = [f"{a},{b} {a}" for a, b in zip(base["word"], base["word"][::-1], strict=True)]
    cases: list[tuple[str, Any, dict[str, Any]]] = [
        ("ScaleTo01", base["price"], {}),
        ("ScaleTo01", [2.0] * 90, {}),
        ("ScaleByMinMax", base["price"], {"min_value": -2, "max_value": 5}),
        ("ScaleToZScore", pairs, {}),
        ("ApplyBuckets", base["price"], {"bucket_boundaries": [10.0, 30.0]}),
        ("Bucketize", base["price"], {"num_buckets": 5}),
        ("ComputeAndApplyVocabulary", base["word"], {"top_k": 40}),
        (
            "ComputeAndApplyVocabulary",
            texts,
            {"split_string_by_delimiter": ", ", "frequency_threshold": 4},
        ),
    ]
    pq.write_table(pa.table({f"c{i}": case[1] for i, case in enumerate(cases)}), source)
    operations = [
        step(kind, columns=[f"c{i}"], **config) for i, (kind, _, config) in enumerate(cases)
    ]
    transform(bench, source, "joist", operations)
    bench.peer(
        "peer-tft", "beam_features.py", source, bench.folder / "beam", json.dumps(operations)
    )

    got = sorted(read_shards(bench.folder / "joist").to_pylist(), key=lambda row: row["c0"])
    lines = (bench.folder / "beam").read_text().splitlines()
    expected = sorted(map(json.loads, lines), key=lambda row: row["c0"])
    for ours, theirs in zip(got, expected, strict=True):
        for i, (kind, _, _) in enumerate(cases):
            a, b = ours[f"c{i}"], theirs[f"c{i}"]
            require(
                len(a) == len(b) and np.allclose(a, b, atol=1e-5),
                f"{kind} gives {a}, and Beam's {b}",
            )
    progress(f"{len(cases)} uses of MLTransform's operations agree with Beam's on {len(got)} rows")


def count_samples(prefix: str) -> int:
    """Also removes the shards, which are large."""
    count = 0
    for shard in Path(prefix).parent.glob(Path(prefix).name + "-*.avro"):
        with shard.open("rb") as file:
            count += sum(block.num_records for block in fastavro.block_reader(file))
        shard.unlink()
    return count


def preprocess(bench: Bench) -> None:
    work, rows, folder = "The preprocessing component", bench.count(1000), bench.folder
    manifest = folder / "rows.jsonl"
    with serve(bench.options.photos, folder / "site") as site:
        site.write_manifest(Job(rows), manifest)
        lines = [
            {
                "id": i,
                "caption": row["caption"],
                "image_url": row["url"],
                "image_license": "Attribution License",
            }
            for i, row in enumerate(map(json.loads, manifest.read_text().splitlines()))
        ]
        manifest.write_text("".join(json.dumps(line) + "\n" for line in lines))

        command: list[str | Path] = [BUILD / "joist", "component", "preprocess"]
        command += ["--ingested-dataset-path", manifest, "--base-artifact-path", folder]
        run = measure(
            [*command, "--preprocessed-dataset-path", folder / "out", "--allow-private-hosts"]
        )
        require(count_samples(run.output.strip()) == rows, "Joist's samples are not all there")
        ours = bench.note(work, "Joist", rows, run)
        for codec, tool in [
            ("deflate", "The original's approach"),
            ("null", "The same, uncompressed"),
        ]:
            run = bench.peer("ml", "beam_preprocess.py", manifest, folder / "beam", codec)
            require(count_samples(str(folder / "beam")) == rows, "Beam's samples are not all there")
            theirs = bench.note(work, tool, rows, run)
            if codec == "deflate":
                bench.judge("The Python original's approach", ours / theirs, 20)


SCENARIOS: dict[str, Callable[[Bench], None]] = {
    scenario.__name__: scenario for scenario in (inference, features, agreement, preprocess)
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench ml", description=__doc__)
    parser.add_argument("--scenarios", nargs="+", choices=SCENARIOS, default=list(SCENARIOS))
    parser.add_argument("--scale", type=float, default=1, help="multiplies the counts of rows")
    parser.add_argument(
        "--no-tft", dest="tft", action="store_false", help="do not time Beam's MLTransform"
    )
    parser.add_argument(
        "--photos", type=Path, default=ROOT.parent / "shared/data/coco/images", help="JPEG photos"
    )
    options = parser.parse_args()
    bench = Bench(Path(), options)
    try:
        for scenario in options.scenarios:
            with tempfile.TemporaryDirectory(prefix="joist-bench-") as name:
                bench.folder = Path(name)
                SCENARIOS[scenario](bench)
    finally:
        print(bench.report())


if __name__ == "__main__":
    main()
