"""The manual's examples run, on the demo's pictures."""

import os
import re
import subprocess
import sys

from harness import BUILD, ROOT, joist


def blocks(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    assert found
    return found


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


def test_links_between_pages_lead_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [
        page.parent / target
        for page in pages
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", prose(page))
    ]
    assert links and [link for link in links if not link.exists()] == []
