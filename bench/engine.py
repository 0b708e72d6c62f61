# environments: beam
"""Times the embedded runner beside DuckDB and Beam Python, and checks that they agree.

Joist's time is that of its whole process; a peer's leaves out starting Python. The inputs are
generated once, into the build folder, and read from the page cache.
"""

import argparse
import json
import shlex
import sys
import tempfile
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import engine_data
from common import BUILD, ROOT, BenchError, Measurement, machine, markdown_table, measure, progress

MB = 1 << 20
LIMIT = "256MB"
PEERS = [sys.executable, str(ROOT / "bench/engine_peers.py")]
JOBS = BUILD / "bench/engine_jobs"
WORDCOUNT = BUILD / "examples/wordcount"

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Tool:
    name: str
    command: Callable[[Path], Command]  # From the prefix of its output.
    is_peer: bool = False


@dataclass(frozen=True)
class Case:
    name: str
    inputs: Sequence[Path]
    tools: Sequence[Tool]
    repeats: int = 1


def duckdb(job: str, inputs: Sequence[Path], limit: str = "none") -> Tool:
    name = "DuckDB" if limit == "none" else f"DuckDB, {limit}"
    return Tool(name, lambda out: [*PEERS, "duckdb", job, out, limit, *inputs], is_peer=True)


def joist(*command: str | Path, limit: str | None = None) -> Tool:
    flags = ["--memory-limit", limit] if limit else []
    return Tool(
        f"Joist, {limit}" if limit else "Joist", lambda out: [*command, *flags, "--output", out]
    )


def wordcount_cases(data: Path, scale: float) -> list[Case]:
    def text(size: int) -> Path:
        return engine_data.cached(data / f"text-{size}.txt", engine_data.text, size)

    def beam(mode: str) -> Tool:
        return Tool(f"Beam Python, {mode}", lambda out: [*PEERS, "beam", mode, out, small], True)

    large, small = text(int(1024 * MB * scale)), text(int(64 * MB * scale))
    return [
        Case(
            "word count",
            [large],
            [joist(WORDCOUNT, "--input", large), duckdb("wordcount", [large])],
            2,
        ),
        Case(
            "word count",
            [small],
            [joist(WORDCOUNT, "--input", small), beam("in_memory"), beam("multi_processing")],
        ),
    ]


def sum_cases(data: Path, scale: float) -> list[Case]:
    rows, users = int(5e6 * scale), int(1e6 * scale)
    path = engine_data.cached(data / f"sales-{rows}.jsonl", lambda: engine_data.sales(rows, users))
    tools = [joist(JOBS, "--job", "sum", "--input", path), duckdb("sum", [path])]
    return [Case("JSON Lines, filter, sum", [path], tools, 3)]


def shuffle_cases(job: str, data: Path, scale: float) -> list[Case]:
    size = int(1280 * MB * scale)

    def side(seed: int) -> Path:
        path = data / f"pairs-{seed}-{size}.tsv"
        return engine_data.cached(path, lambda: engine_data.pairs(seed, size // 256), size)

    inputs = [side(3), side(4)]
    command: Command = [JOBS, "--job", job, "--left", inputs[0], "--right", inputs[1]]
    tools = [joist(*command, limit=LIMIT), joist(*command), duckdb(job, inputs, LIMIT)]
    return [Case(job, inputs, tools)]


def fingerprint(prefix: Path) -> tuple[int, int]:
    """Of the lines in a tool's output, in any order."""
    shards = prefix.parent.glob(prefix.name + "-*")
    lines = [line for shard in shards for line in shard.read_bytes().splitlines()]
    return len(lines), sum(map(zlib.crc32, lines))


def warm(paths: Sequence[Path]) -> None:
    """Brings files into the page cache, so that no tool pays for the disk and others not."""
    for path in paths:
        with path.open("rb", buffering=0) as file:
            while file.read(MB):
                pass


def run_tool(tool: Tool, data: Path) -> tuple[Measurement, tuple[int, int]]:
    with tempfile.TemporaryDirectory(dir=data) as folder:
        prefix = Path(folder) / "out"
        result = measure(tool.command(prefix), {"TMPDIR": folder})
        if tool.is_peer:
            result = replace(result, seconds=float(result.output.split()[-1]))
        return result, fingerprint(prefix)


def run_case(case: Case, data: Path) -> list[list[str]]:
    """The best run of each tool. The first is Joist's, which the others are compared with."""
    size = sum(path.stat().st_size for path in case.inputs) / MB
    label = f"{case.name}, {size:,.0f} MB"
    rows = []
    ours = None
    for tool in case.tools:
        progress(f"{label}: {tool.name}")
        warm(case.inputs)
        try:
            runs = [run_tool(tool, data) for _ in range(case.repeats)]
        except BenchError as error:
            if not tool.is_peer:
                raise
            progress(str(error))
            rows.append([label, tool.name, "failed", "", "", "", ""])
            continue
        best = min((result for result, _ in runs), key=lambda result: result.seconds)
        ours = ours or (best.seconds, runs[0][1])
        if ours[1][0] == 0 or any(output != ours[1] for _, output in runs):
            raise BenchError(f"{label}: the output of {tool.name} is empty or differs from Joist's")
        figures = (best.seconds, best.seconds / ours[0], best.cpu_seconds)
        rates = (size / best.seconds, best.peak_mb)
        rows.append(
            [label, tool.name, *(f"{x:.2f}" for x in figures), *(f"{x:,.0f}" for x in rates)]
        )
    return rows


def compile_seconds() -> float:
    """Compiles the word count example with the build's flags, and no cache."""
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    entry = next(e for e in entries if e["file"].endswith("examples/wordcount.cc"))
    words = shlex.split(entry["command"])
    with tempfile.TemporaryDirectory() as folder:
        words[words.index("-o") + 1] = f"{folder}/wordcount.o"
        return measure(words).seconds


def main() -> None:
    makers: dict[str, Callable[[Path, float], list[Case]]] = {
        "wordcount": wordcount_cases,
        "sum": sum_cases,
        "group": lambda data, scale: shuffle_cases("group", data, scale),
        "join": lambda data, scale: shuffle_cases("join", data, scale),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=[*makers, "compile"])
    parser.add_argument("--scale", type=float, default=1, help="of the inputs' sizes")
    parser.add_argument("--prepare", action="store_true", help="only generate the inputs")
    arguments = parser.parse_args()
    chosen = arguments.only or [*makers, "compile"]

    data = BUILD / "bench/engine-data"
    data.mkdir(parents=True, exist_ok=True)
    cases = [
        case for name in chosen if name in makers for case in makers[name](data, arguments.scale)
    ]
    if arguments.prepare:
        return
    rows = [row for case in cases for row in run_case(case, data)]
    print(f"{machine()}. The text is generated, with Zipf's word frequencies.\n")
    print(
        markdown_table(["Work", "Tool", "Seconds", "Ratio", "CPU seconds", "MB/s", "Peak MB"], rows)
    )
    if "compile" in chosen:
        print(f"\nCompiling the word count example: {compile_seconds():.1f} s")


if __name__ == "__main__":
    main()
