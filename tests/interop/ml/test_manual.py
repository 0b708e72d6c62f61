"""The examples in docs/ml.md and docs/captions.md run, on the demo's pictures."""

import json
import os
import re
import subprocess
from pathlib import Path

import pyarrow.parquet as pq
from harness import BUILD, ROOT, joist, read_jsonl
from test_docs import blocks


def test_the_examples_run(tmp_path):
    subprocess.run([BUILD / "examples/draw_samples", tmp_path], check=True)
    (tmp_path / "resnet18.onnx").symlink_to(Path(os.environ["JOIST_ENV_ML"], "share/resnet18.onnx"))
    for pipeline in blocks("docs/ml.md", "yaml"):
        (tmp_path / "pipeline.yaml").write_text(pipeline)
        done = joist("run", "pipeline.yaml", cwd=tmp_path)
        assert done.returncode == 0, done.stderr
    env = {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"}
    for script in blocks("docs/captions.md", "sh"):
        subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=env, check=True)

    labels = [row for shard in tmp_path.glob("labels.jsonl*") for row in read_jsonl(shard)]
    assert len(labels) == 72 and {len(row["best"]) for row in labels} == {5}
    assert json.loads((tmp_path / "metrics.json").read_text())["accuracy"] == 2 / 3
    [thumbnail] = pq.read_table(next(tmp_path.glob("thumbnails*"))).to_pylist()
    assert thumbnail["image"][8:12] == b"WEBP" and thumbnail["height"] == 540


def test_the_manual_has_every_flag_of_the_components():
    manual = set(re.findall(r"--[a-z-]+", (ROOT / "docs/captions.md").read_text()))
    for name in ("ingest", "preprocess"):
        own_help = joist("component", name, "--help").stdout.partition("Pipeline:")[0]
        flags = set(re.findall(r"--[a-z-]+", own_help)) - {"--help"}
        assert len(flags) > 3 and flags <= manual
