# environments: kfp
"""Joist beside kfp.local, on a DAG of 50 Python function components that the real SDK compiles.

Overhead is the time in which no task's command runs. Every such command starts with `sh`, so a
wrapper of that name on the PATH notes when each begins and ends. What the wrapper itself costs is
measured apart, and taken off for both.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from common import BUILD, BenchError, machine, markdown_table, measure, progress

PEER = Path(__file__).with_name("workflow_peer.py")
TASKS = 50
WRAPPER = """#!/bin/bash
start=$EPOCHREALTIME
/bin/sh "$@" || exit
echo "$start $EPOCHREALTIME" >>"${0%/*}/times"
"""
LOOP = """
tasks:
  each:
    for_each: {items}
    inputs: {{x: "${{{{ item }}}}"}}
    component:
      inputs: [{{name: x, type: Integer}}]
      outputs: [{{name: y, type: Integer}}]
      implementation:
        container:
          image: alpine
          command: [sh, -c, 'echo $0 >$1', {{inputValue: x}}, {{outputPath: y}}]
outputs: {{y: "${{{{ tasks.each.y }}}}"}}
"""


def expected_output() -> int:
    row: list[int] = [3**n for n in range(5)]
    for _ in range(TASKS // 5):
        row = [row[n] + row[(n + 1) % 5] for n in range(5)]
    return row[0]


class Stopwatch:
    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self.times = folder / "times"
        self.shell = folder / "sh"
        self.shell.write_text(WRAPPER)
        self.shell.chmod(0o755)
        self.env = {"PATH": f"{folder}:{os.environ['PATH']}", "LC_ALL": "C.UTF-8"}

    def take(self) -> tuple[int, float]:
        """How many commands have run since the last call, and for how long at least one did."""
        lines = self.times.read_text().splitlines() if self.times.exists() else []
        self.times.unlink(missing_ok=True)
        busy = reached = 0.0
        for start, end in sorted(tuple(map(float, line.split())) for line in lines):
            busy += max(0, end - max(start, reached))
            reached = max(reached, end)
        return len(lines), busy

    def own_cost(self) -> float:
        start = time.perf_counter()
        for _ in range(TASKS):
            subprocess.run([self.shell, "-c", ":"], env=os.environ | self.env, check=True)
        return time.perf_counter() - start - self.take()[1]


def compare(folder: Path, repeats: int) -> str:
    spec = folder / "layers.yaml"
    subprocess.run([sys.executable, PEER, "compile", spec], check=True)
    watch = Stopwatch(folder / "bin")
    figures: dict[tuple[str, str], list[float]] = defaultdict(list)
    for repeat in range(repeats):
        joist: list[str | Path] = [BUILD / "joist", "workflow", "run", spec, "--executor=process"]
        tools: dict[str, list[str | Path]] = {
            "kfp.local": [sys.executable, PEER, "run", spec, folder / f"kfp-{repeat}", "--cache"],
            "joist --jobs 1": [*joist, "--jobs=1", "--root", folder / f"one-{repeat}"],
            "joist": [*joist, "--root", folder / f"all-{repeat}"],
        }
        for name, command in tools.items():
            progress(f"{name}, {repeat + 1} of {repeats}")
            floor = watch.own_cost()
            first = measure(command, watch.env)
            started, busy = watch.take()
            again = measure(command, watch.env)
            results = [json.loads(run.output.splitlines()[-1]) for run in (first, again)]
            if {result["Output"] for result in results} != {expected_output()}:
                raise BenchError(f"{name} gave {results}")
            if (started, watch.take()[0]) != (TASKS, 0):
                raise BenchError(f"{name} did not run each task exactly once")
            figures[name, "run"].append(first.seconds)
            figures[name, "cached"].append(again.seconds)
            if name == "joist":  # Its tasks overlap, which hides the overhead.
                continue
            # The peer times itself from the end of its imports.
            loaded = (
                results[0].get("seconds")
                or first.seconds - measure([joist[0], "--version"]).seconds
            )
            for column, seconds in ("overhead", first.seconds), ("loaded", loaded):
                figures[name, column].append(1000 * (seconds - busy - floor) / TASKS)

    columns = {"run": "Run, s", "overhead": "Overhead a task, ms"}
    columns |= {"loaded": "The same without start-up, ms", "cached": "Cached rerun, s"}
    rows = [
        [name, *(f"{statistics.median(v):.2f}" if (v := figures[name, c]) else "" for c in columns)]
        for name in tools
    ]
    return markdown_table(["Tool", *columns.values()], rows)


def scale(folder: Path) -> str:
    rows = []
    for count in 100, 5000:
        flow = folder / f"loop-{count}.yaml"
        flow.write_text(LOOP.format(items=list(range(count))))
        command: list[str | Path] = [BUILD / "joist", "workflow", "run", flow, "--executor=process"]
        first, again = (measure([*command, "--root", flow.with_suffix("")]) for _ in range(2))
        if any(json.loads(run.output) != {"y": list(range(count))} for run in (first, again)):
            raise BenchError("the loop's outputs are wrong")
        rows.append([count, f"{first.seconds:.2f}", f"{again.seconds:.2f}", f"{first.peak_mb:.0f}"])
    return markdown_table(["Shell tasks in a loop", "Run, s", "Cached rerun, s", "Peak MB"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    repeats = parser.parse_args().repeats
    with tempfile.TemporaryDirectory() as name:
        tables = [compare(Path(name), repeats), scale(Path(name))]
    print(
        f"{TASKS} Python function components on {machine()}; medians of {repeats}.",
        *tables,
        sep="\n\n",
    )


if __name__ == "__main__":
    main()
