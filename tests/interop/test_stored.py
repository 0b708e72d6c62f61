"""What each format version stored still opens. The datasets were made in /data."""

import json
import shutil
from pathlib import Path

import pytest
from harness import ROOT, joist, run_images

FLAGS = ["--size", 8, "--shard-rows", 2]


@pytest.fixture(params=sorted(ROOT.glob("tests/stored/[0-9]*")), ids=lambda path: path.name)
def stored(request, tmp_path):
    folder = shutil.copytree(request.param, tmp_path / "data")
    job = folder / "dataset/_joist/job"
    job.write_text(job.read_text().replace('"/data/', f'"{folder}/'))
    return folder


def test_it_verifies_and_its_rejects_can_be_retried(stored):
    assert joist("inspect", stored / "dataset").returncode == 0
    shutil.copy(stored / "a.png", stored.parent / "b.png")
    retry = ["--image-root", stored.parent, "--retry-rejected"]

    run = run_images(stored / "rows.csv", stored / "dataset", *FLAGS, *retry)

    assert [sample["caption"] for sample in run.samples] == ["First", "Third", "Fourth"]
    assert run.summary["causes"] == {"file_not_found": 1}


def make_later(path):
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 99}))


@pytest.mark.parametrize(("name", "flags"), [("00000.receipt", ["--overwrite"]), ("job", [])])
def test_a_later_journal_is_refused(stored, name, flags):
    make_later(stored / "dataset/_joist" / name)
    run = run_images(stored / "rows.csv", stored / "dataset", *FLAGS, *flags)
    assert run.status == 1 and "upgrade Joist" in run.stderr
    assert len(run.samples) == 2


def test_a_later_summary_is_refused(stored):
    make_later(stored / "dataset/_summary.json")
    done = joist("inspect", stored / "dataset")
    assert done.returncode == 1 and "upgrade Joist" in done.stderr


def run_on_predictions(folder, kind, **config):
    rows = [{"label": label, "prediction": guess} for label, guess in ["aa", "ab", "bb"]]
    steps = [{"type": "Create", "config": {"elements": rows}}, {"type": kind, "config": config}]
    text = json.dumps({"pipeline": {"type": "chain", "transforms": steps}})
    return joist("run", "-", input=text, cwd=folder)


def test_metrics_are_written_as_their_version_was(tmp_path):
    assert run_on_predictions(tmp_path, "ValidateModel", metrics_path="m.json").returncode == 0
    written = json.loads((tmp_path / "m.json").read_text())
    sample = ROOT / f"tests/stored/ml/{written['format_version']}/metrics.json"
    assert written == json.loads(sample.read_text())


def test_later_statistics_are_refused_as_a_baseline(tmp_path):
    make_later(Path(shutil.copy(ROOT / "tests/stored/ml/1/statistics.json", tmp_path)))
    done = run_on_predictions(tmp_path, "ValidateData", baseline_path="statistics.json")
    assert done.returncode != 0 and "upgrade Joist" in done.stderr
