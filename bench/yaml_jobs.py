# environments: peers,beam-yaml
"""Times `joist run` beside DuckDB and Beam Python's YAML runner, and the main job's YAML form.

Each figure is the best of several runs, taken in turn. Outputs are compared.
"""

import argparse
import json
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from common import (
    BUILD,
    CORES,
    ROOT,
    BenchError,
    machine,
    markdown_table,
    measure,
    peer_python,
    progress,
)
from images_site import Job, serve

JOIST = BUILD / "joist"
READERS = {"jsonl": "ReadFromJson", "parquet": "ReadFromParquet"}
MOST_LINES = 10_000_000  # A gigabyte.
PIPELINE = """
pipeline:
  type: chain
  transforms:
    - type: {reader}
      config: {{path: {source}}}
    - type: Filter
      config: {{language: python, keep: "price > 10 and channel != 'test'"}}
    - type: MapToFields
      config:
        language: python
        fields: {{user: user, total: price * quantity, quantity: quantity}}
    - type: Combine
      config:
        group_by: user
        combine:
          total: sum
          orders: {{value: total, fn: count}}
          most: {{value: quantity, fn: max}}
    - type: WriteToJson
      config: {{path: {output}/part}}
"""
BEAM_MODES = [
    ["--runner=FnApiRunner"],
    [
        "--runner=FnApiRunner",
        "--direct_running_mode=multi_processing",
        f"--direct_num_workers={CORES}",
    ],
]

Timing = tuple[float, float]  # Seconds, and peak MB.
Tool = Callable[[Path], Timing]


def peer(*arguments: object) -> Timing:
    script = Path(__file__).with_name("yaml_peers.py")
    done = measure([peer_python("beam-yaml"), script, *map(str, arguments)])
    return float(done.output.split()[-1]) if done.output else 0, done.peak_mb


def joist(*arguments: str | Path) -> Timing:
    done = measure([JOIST, *arguments])
    return done.seconds, done.peak_mb


def race(folder: Path, tools: dict[str, Tool], runs: int) -> dict[str, Timing]:
    """Each tool writes into the folder of its name."""
    timings: dict[str, list[Timing]] = {name: [] for name in tools}
    for _ in range(runs):
        for name, tool in tools.items():
            shutil.rmtree(folder / name, ignore_errors=True)
            (folder / name).mkdir()
            timings[name].append(tool(folder / name))
    return {name: min(each) for name, each in timings.items()}


def cells(work: str, ours: Timing, name: str, theirs: Timing) -> list[str]:
    def show(timing: Timing) -> str:
        return f"{timing[0]:.2f} s, {timing[1]:.0f} MB"

    row = [work, show(ours), f"{name}: {show(theirs)}", f"{theirs[0] / ours[0]:.2f}x"]
    progress(" | ".join(row))
    return row


def row_job(folder: Path, kind: str, rival: str, runs: int) -> tuple[Timing, Timing]:
    source = folder / f"sales.{kind}"

    def pipeline(output: Path) -> Path:
        path = folder / "pipeline.yaml"
        path.write_text(PIPELINE.format(reader=READERS[kind], source=source, output=output))
        return path

    tools: dict[str, Tool] = {"joist": lambda out: joist("run", pipeline(out))}
    if rival == "DuckDB":
        tools["peer"] = lambda out: peer("duckdb", source, out / "part")
        best = race(folder, tools, runs)
    else:
        best = race(folder, tools, runs)
        modes: dict[str, Tool] = {
            "peer": lambda out: peer("beam", pipeline(out), *BEAM_MODES[0]),
            "processes": lambda out: peer("beam", pipeline(out), *BEAM_MODES[1]),
        }
        best["peer"] = min(race(folder, modes, 1).values())
    peer("same", folder / "joist", folder / "peer")
    return best["joist"], best["peer"]


def row_jobs(folder: Path, rival: str, rows: int, keys: int, runs: int) -> list[list[str]]:
    progress(f"{rival}: {rows:,} rows, {keys:,} keys")
    kinds = {"parquet": "Parquet"} | ({"jsonl": "JSON Lines"} if rows <= MOST_LINES else {})
    peer("make", folder, rows, keys, *kinds)
    table = []
    for kind, name in kinds.items():
        ours, theirs = row_job(folder, kind, rival, runs)
        table.append(cells(f"{name}, {rows:,} rows, {keys:,} keys", ours, rival, theirs))
    return table


def main_job(folder: Path, photos: Path, rows: int, runs: int) -> list[str]:
    progress(f"the main job: {rows:,} rows")
    manifest = folder / "manifest.jsonl"

    def as_yaml(output: Path) -> Timing:
        variables = {"manifest": str(manifest), "output": str(output), "allow_private_hosts": True}
        return joist(
            "run", ROOT / "examples/images.yaml", "--jinja-variables", json.dumps(variables)
        )

    def as_command(output: Path) -> Timing:
        return joist("images", manifest, "-o", output, "--clean-captions", "--allow-private-hosts")

    with serve(photos, folder / "site") as site:
        site.write_manifest(Job(rows), manifest)
        best = race(folder, {"yaml": as_yaml, "command": as_command}, runs)
    for name in best:
        if json.loads((folder / name / "_summary.json").read_text())["written"] != rows:
            raise BenchError(f"the {name} form did not write every row")
    return cells(f"The main job, {rows:,} rows", best["yaml"], "joist images", best["command"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ["duckdb", "beam", "images"]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of rows")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--photos", type=Path, default=ROOT.parent / "shared/data/coco/images")
    given = parser.parse_args()
    table = []
    with tempfile.TemporaryDirectory(dir=BUILD) as temporary:
        folder = Path(temporary)
        for part, rival, rows, keys in [
            ("duckdb", "DuckDB", 5_000_000, 1_000),
            ("duckdb", "DuckDB", 5_000_000, 500_000),
            ("duckdb", "DuckDB", 30_000_000, 1_000),
            ("beam", "Beam Python", 400_000, 1_000),
        ]:
            if part in given.only:
                table += row_jobs(folder, rival, int(rows * given.scale), keys, given.runs)
        if "images" in given.only:
            table.append(main_job(folder, given.photos, int(3_000 * given.scale), given.runs))
    print(f"On {machine()}. Joist's time includes its start; a peer's leaves out Python's.\n")
    print(markdown_table(["Work", "joist run", "Peer", "Ratio"], table))


if __name__ == "__main__":
    main()
