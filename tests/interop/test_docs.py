"""The manual's examples run, on the demo's pictures."""

import itertools
import json
import os
import re
import shlex
import subprocess
import sys
import tarfile

import pyarrow.parquet as pq
import pytest
from harness import BUILD, ROOT, joist


def blocks(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    assert found
    return found


def first_cells(page, after=""):
    """The first column of the page's tables."""
    text = (ROOT / page).read_text()
    return "\n".join(re.findall(r"^\| (.*?) \|", text[text.index(after) :], re.M))


def run_page(page, folder, env=None):
    """Runs a page's scripts, and gives what the last one printed.

    A YAML block starts with its file's name. A text block that follows a script is what that
    prints, in any order. A script must succeed unless that is an error.
    """
    env = {**os.environ, **(env or {}), "PATH": f"{BUILD}:{os.environ['PATH']}"}
    found = re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "timeout": 120}
    for (language, text), (kind, shown) in itertools.pairwise([*found, ("", "")]):
        if language == "yaml":
            (folder / text.split()[1]).write_text(text)
        elif language == "sh":
            done = subprocess.run(["bash", "-ec", text], cwd=folder, env=env, **options)
            assert (done.returncode != 0) == shown.startswith("error:"), done.stdout
            if kind == "text":
                assert sorted(done.stdout.splitlines()) == sorted(shown.splitlines())
    return done.stdout


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def test_the_examples_of_making_and_loading_datasets_run(tmp_path):
    subprocess.run([BUILD / "examples/draw_samples", tmp_path], check=True)
    env = {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}", "HF_HOME": str(tmp_path / "hf")}
    for script in blocks("docs/images.md", "sh"):
        subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=env, check=True)
    for script in blocks("docs/datasets.md", "python"):
        subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=env, check=True)


def test_the_manual_has_every_flag_of_the_main_job():
    own_help = joist("images", "--help").stdout.partition("Pipeline:")[0]
    flags = set(re.findall(r"--[a-z-]+", own_help)) - {"--help"}
    assert len(flags) > 20
    assert flags <= set(re.findall(r"--[a-z-]+", (ROOT / "docs/images.md").read_text()))


def test_the_examples_of_moving_from_img2dataset_run(tmp_path):
    subprocess.run([BUILD / "examples/draw_samples", tmp_path], check=True)
    run_page("docs/moving-from-img2dataset.md", tmp_path)
    with tarfile.open(tmp_path / "shards/part-00000.tar") as shard:
        first = json.load(shard.extractfile("000000001.json"))
    assert list(first) == ["id", "url", "caption", "image_license"]
    originals = pq.read_table(tmp_path / "originals").to_pylist()
    assert len(originals) > 50
    assert all(row["image"] == (tmp_path / row["image_url"]).read_bytes() for row in originals)


@pytest.mark.parametrize("page", ["docs/runners.md", "docs/flink-and-spark.md"])
def test_the_commands_for_clusters_pass_a_dry_run(page, tmp_path):
    """tests/interop/runners runs such jobs. These name machines that are not there."""
    (tmp_path / "captions.jsonl").write_text('{"url": "a.png"}\n')
    scripts = "".join(blocks(page, "sh")).replace("\\\n", "").replace("/shared/", f"{tmp_path}/")
    commands = re.findall(r"^joist (.*)", scripts, re.M)
    assert commands
    for command in commands:
        done = joist(*shlex.split(command, comments=True), "--dry-run", cwd=tmp_path)
        assert done.returncode == 0 and "PlanShards" in done.stdout, done.stderr


def test_each_stored_format_has_its_sample_and_its_test(tmp_path):
    page = "docs/stored-formats.md"
    paths = re.findall(r"`(tests/.*?)`", (ROOT / page).read_text())
    assert len(paths) >= 12 and [path for path in paths if not (ROOT / path).exists()] == []
    subprocess.run([BUILD / "examples/draw_samples", tmp_path], check=True)
    assert run_page(page, tmp_path).endswith('"format_version": 1\n')


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere_and_the_readme_has_every_page():
    manual = sorted((ROOT / "docs").glob("*.md"))
    broken = []
    for page in [ROOT / "README.md", *manual]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in manual if f"(docs/{page.name})" not in readme] == []


def test_the_chart_shows_the_table_of_figures():
    drawn = subprocess.check_output([sys.executable, ROOT / "scripts/chart.py"], text=True)
    assert drawn.count("<rect") > 20
    assert drawn == (ROOT / "docs/performance.svg").read_text()
