"""A workflow under kills and a full disk."""

import contextlib
import json
import sqlite3
import time

from faults import assert_blames_the_disk, run_as_the_disk_grows
from harness import JOIST
from victims import Victim, land_kills, run, succeed

PIECES = 8
PIECE_ROWS = 3000
# It writes in many steps, and leaves a process behind for Joist to end.
MAKE = f"""sleep 600 &
for first in $(seq $(($0 * {PIECE_ROWS})) 1000 $(($0 * {PIECE_ROWS} + {PIECE_ROWS - 1}))); do
  seq $first $((first + 999)) >>"$1"
done"""


def component(script, inputs, outputs, *arguments):
    container = {"image": "alpine", "command": ["sh", "-ec", script, *arguments]}
    return {
        "inputs": [{"name": name, "type": kind} for name, kind in inputs.items()],
        "outputs": [{"name": name, "type": kind} for name, kind in outputs.items()],
        "implementation": {"container": container},
    }


def write_flow(folder):
    """Makes pieces of a list of numbers side by side, and copies each."""
    source, sink = {"inputPath": "rows"}, {"outputPath": "out"}
    rows, out = {"rows": "Dataset"}, {"out": "Dataset"}
    piece = {
        "make": {
            "component": component(MAKE, {"n": "Integer"}, out, {"inputValue": "n"}, sink),
            "inputs": {"n": "${{ item }}"},
        },
        "copy": {
            "component": component('sleep 600 & cat "$0" >"$1"', rows, out, source, sink),
            "inputs": {"rows": "${{ tasks.make.out }}"},
        },
    }
    loop = {"for_each": "${{ parameters.pieces }}", "tasks": piece}
    flow = {
        "parameters": {"pieces": {"type": "List"}},
        "tasks": {"piece": loop | {"outputs": {"out": "${{ tasks.copy.out }}"}}},
        "outputs": {"pieces": "${{ tasks.piece.out }}"},
    }
    (folder / "flow.yaml").write_text(json.dumps(flow))
    return folder / "flow.yaml"


def command(flow, root):
    pieces = f"--param=pieces={list(range(PIECES))}"
    return JOIST, "workflow", "run", flow, "--executor=process", "--root", root, pieces


def check_finished(done, root):
    rows = []
    for path in json.loads(done.stdout)["pieces"]:
        with open(path) as piece:
            rows += map(int, piece)
    assert rows == list(range(PIECES * PIECE_ROWS)), "rows lost or doubled"
    with contextlib.closing(sqlite3.connect(root / "lineage.sqlite")) as record:
        assert record.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    runs = json.loads(succeed(JOIST, "workflow", "show", "--json", "--root", root).stdout)
    assert "running" not in {run["state"] for run in runs}


def test_kills(tmp_path, rng, scaled, note):
    flow = write_flow(tmp_path)
    roots = (tmp_path / f"root-{number}" for number in range(10**6))
    root = next(roots)

    def started():
        return len(list(root.glob("runs/*/*.log")))

    def attempt():
        nonlocal root
        before = started()
        moment = before + rng.randrange(PIECES + 1)
        with Victim(*command(flow, root)) as victim:
            victim.run_until(lambda: root.exists() and started() >= moment, every=0.0002)
            time.sleep(rng.choice([0, rng.uniform(0, 0.01)]))
        if victim.killed:
            return started() > before and victim.stdout == ""
        assert victim.status == 0, victim.stderr
        check_finished(victim, root)
        root = next(roots)

    note("kills of a workflow", land_kills(scaled(35), attempt))
    check_finished(succeed(*command(flow, root)), root)


def test_a_full_disk(small_disk, tmp_path, rng, note):
    flow, root = write_flow(tmp_path), small_disk.folder / "root"

    def attempt():
        done = run(*command(flow, root))
        if done.status == 0:
            check_finished(done, root)
        else:
            assert_blames_the_disk(done)
        return done.status == 0

    note("full disks", run_as_the_disk_grows(small_disk, rng, attempt, short_of="bytes"))
