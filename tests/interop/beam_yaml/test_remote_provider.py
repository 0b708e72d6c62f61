"""Beam's own YAML runner takes `joist expansion-service` as a provider."""

import subprocess
import sys

import pyarrow.parquet as pq
from harness import CASES, JOIST, run_images, write_jsonl
from test_docs import blocks


def test_the_manuals_pipeline_makes_the_images_of_the_main_job(tmp_path):
    photo = str(CASES / "images/baseline.jpg")
    manifest = write_jsonl(tmp_path / "captions.jsonl", [{"url": photo, "caption": "a"}])
    [pipeline] = blocks("docs/beam-python.md", "yaml")
    pipeline = pipeline.replace('"224"', f'"224", image_root: ["{CASES}"]')
    beam = [sys.executable, "-m", "apache_beam.yaml.main", "--runner=FnApiRunner"]
    command = [JOIST, "expansion-service", "--port=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as service:
        try:
            pipeline = pipeline.replace("localhost:8097", service.stdout.readline().strip())
            subprocess.run(
                [*beam, f"--yaml_pipeline={pipeline}"], cwd=tmp_path, check=True, timeout=300
            )
        finally:
            service.terminate()

    run_images(manifest, tmp_path / "own", "--format=parquet", f"--image-root={CASES}")
    [theirs], [ours] = (
        pq.read_table(next(tmp_path.glob(shard))).to_pylist() for shard in ("out/*", "own/part-*")
    )
    assert (theirs["caption"], theirs["image"]) == ("a", ours["image"]["bytes"])
