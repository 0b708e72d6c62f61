"""Runs the built programs as a user would."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("JOIST_BUILD", "build")
JOIST = BUILD / "joist"
CASES = ROOT / "tests" / "cases"
COCO = ROOT.parent / "shared" / "data" / "coco"

needs_coco = pytest.mark.skipif(not COCO.exists(), reason=f"the COCO sample is not at {COCO}")


def joist(*arguments, env=None, **options):
    return subprocess.run(
        [JOIST, *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=120,
        env={**os.environ, **(env or {})},
        **options,
    )


def read_jsonl(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def write_jsonl(path, rows):
    """Writes a manifest. A row that is only a string is a URL."""
    rows = [{"url": row} if isinstance(row, str) else row for row in rows]
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@dataclass
class Run:
    """A finished `joist images`, and what it left."""

    status: int
    stdout: str
    stderr: str
    output: Path

    @property
    def summary(self):
        summary = json.loads((self.output / "_summary.json").read_text())
        assert summary["read"] == summary["written"] + summary["filtered"] + summary["rejected"]
        return summary

    @property
    def rejected(self):
        return read_jsonl(self.output / "_rejected.jsonl")

    @property
    def samples(self):
        """The samples of Avro shards, as fastavro reads them."""
        import fastavro

        samples = []
        for shard in sorted(self.output.glob("part-*.avro")):
            with shard.open("rb") as file:
                samples += fastavro.reader(file)
        return samples


def run_images(manifest, output, *flags, **options):
    done = joist("images", manifest, "--output", output, *flags, **options)
    return Run(done.returncode, done.stdout, done.stderr, Path(output))
