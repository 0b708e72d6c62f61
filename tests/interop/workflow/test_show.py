"""The record of runs: lists, traces, the page, and stored records of each version."""

import hashlib
import re
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from browser import MARKUP, Page, needs_browser
from harness import BUILD, ROOT
from workbench import HERE, echo, ref, shell


@pytest.fixture
def model(work):
    """Runs a flow twice, the second time with only its last task changed."""
    files = [{"inputPath": "x"}, {"outputPath": "y"}]
    clean = shell('sort "$0" >"$1"', *files, inputs={"x": "Dataset"}, outputs={"y": "Dataset"})
    train = shell(
        'mkdir "$1"; cp "$0" "$1/weights"; echo "$2"; echo \'{"accuracy": 0.9375}\' >"$3"',
        *files,
        {"inputValue": "note"},
        {"outputPath": "scores"},
        inputs={"x": "Dataset", "note": "String"},
        outputs={"y": "Model", "scores": "Metrics"},
    )
    tasks = {
        "raw": {"import": "raw.txt"},
        "clean": {"component": clean, "inputs": {"x": ref("tasks.raw.artifact")}},
        "aside": {
            "component": echo(),
            "inputs": {"x": "unrelated"},
            "when": "parameters.note == '<b>'",
        },
        "train": {
            "component": train,
            "inputs": {"x": ref("tasks.clean.y"), "note": ref("parameters.note")},
        },
    }
    work.write("raw.txt", "b\na\n")
    work.flow(tasks, parameters={"note": "first"}, outputs={"model": ref("tasks.train.y")})
    work.run()
    return Path(work.outputs(f"--param=note={MARKUP}")["model"])


def test_runs_and_their_tasks_are_listed(work, model):
    header, second, first = work.joist("show").stdout.splitlines()
    assert header.split()[:3] == ["run", "pipeline", "state"]
    assert second.startswith("2 ") and second.endswith("1 cached, 1 skipped, 2 succeeded")
    assert first.endswith("1 skipped, 3 succeeded")
    assert 'parameter note = "first"' in work.joist("show", 1).stdout
    assert 'no run "3"' in work.joist("show", 3, status=2).stderr


def test_an_artifact_is_traced_through_the_cache_to_all_that_made_it(work, model):
    trace = work.show("--artifact", (model / "weights").relative_to(work.folder))

    assert [(task["path"], task["run"]) for task in trace["tasks"]] == [
        ("train", 2),
        ("clean", 1),
        ("raw", 1),
    ]
    assert trace["runs"]["2"]["parameters"] == {"note": MARKUP}
    raw = hashlib.sha256(b"b\na\n").hexdigest()
    assert (
        f"{work / 'raw.txt'}  sha256:{raw[:16]}" in work.joist("show", "--artifact", model).stdout
    )
    cleaned = hashlib.sha256(b"a\nb\n").hexdigest()
    assert [task["path"] for task in work.show("--artifact", cleaned)["tasks"]] == ["clean", "raw"]
    assert "no task" in work.joist("show", "--artifact=flow.yaml", status=2).stderr


@needs_browser
def test_a_browser_shows_the_dag_logs_and_metrics_and_text_as_text(work, model):
    work.joist("show", "--page=pages/run.html")

    page = Page.in_browser(work / "pages/run.html")

    # As the run's parameter, the task's input, an argument and the line in its log.
    assert page.text.count(MARKUP) == 4 and '"<b>"' in page.text
    assert "0.9375accuracy" in page.text
    tags = [tag for tag, _ in page.tags]
    assert not {"script", "img", "link"} & set(tags) and tags.count("rect") == 4
    boxes = [attributes for tag, attributes in page.tags if tag == "a"]
    assert sorted(box["class"] for box in boxes) == ["cached", "skipped", "succeeded", "succeeded"]
    assert {box["href"][1:] for box in boxes} <= {
        attributes.get("id") for _, attributes in page.tags
    }
    assert sum("marker-end" in attributes for _, attributes in page.tags) == 2


@pytest.fixture(params=sorted(HERE.glob("stored/lineage-*.sql")), ids=lambda path: path.stem)
def stored(request, work):
    """A record that the release which began its version made in /data, as SQLite dumped it."""
    (work / ".joist").mkdir()
    with closing(sqlite3.connect(work / ".joist/lineage.sqlite")) as database:
        database.executescript(request.param.read_text())
    return work / ".joist/lineage.sqlite"


def test_a_stored_record_opens_and_takes_new_runs(work, stored):
    assert [run["state"] for run in work.show()] == ["failed", "succeeded"]
    model = work.show(1)["outputs"]["model"]
    assert [task["path"] for task in work.show("--artifact", model)["tasks"]] == ["train", "raw"]
    work.joist("show", 2, "--page=run.html")
    assert "exit status 1" in (work / "run.html").read_text()

    work.flow({"a": {"component": shell("true")}})
    assert work.ran() and not work.ran() and work.show()[0]["id"] == 4


def test_a_record_from_a_later_release_is_refused_and_kept(work, stored):
    with closing(sqlite3.connect(stored)) as database:
        database.execute("PRAGMA user_version = 999")
    before = stored.read_bytes()
    work.flow({"a": {"component": shell("true")}})
    assert "from a later release" in work.run(status=1).stderr
    assert stored.read_bytes() == before


def test_the_manuals_examples_run_and_it_has_every_flag(work):
    manual = (ROOT / "docs/workflows.md").read_text()
    for text, name in re.findall(r"^```yaml\n(# (\S+)\n.*?)^```", manual, re.M | re.S):
        work.write(name, text)
    scripts = re.findall(r"^```sh\n(.*?)^```", manual, re.M | re.S)
    scripts = [script for script in scripts if " submit " not in script]  # See test_submit.py.
    env = work.env | {"PATH": f"{work.bin}:{BUILD}:{work.env['PATH']}"}

    printed = subprocess.check_output(
        ["bash", "-ec", "".join(scripts)], cwd=work.folder, env=env, text=True
    )

    for shown in re.findall(r"^```output\n(.*?)^```", manual, re.M | re.S):
        assert shown in printed
    for command in "compile", "run", "show", "submit":
        for flag in set(re.findall(r"--[a-z-]+", work.joist(command, "--help").stdout)) - {
            "--help"
        }:
            assert flag in manual
