"""A dataset of each format version, made in /data by the release that began it, still opens."""

import shutil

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


def test_a_later_version_is_refused(stored):
    receipt = stored / "dataset/_joist/00000.receipt"
    receipt.write_text(receipt.read_text().replace('"format_version":', '"format_version":99'))
    run = run_images(stored / "rows.csv", stored / "dataset", *FLAGS, "--overwrite")
    assert run.status == 1 and "upgrade Joist" in run.stderr
    assert len(run.samples) == 2
