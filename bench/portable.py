# environments: peers,beam,flink
"""Times Joist beside Beam Python on one Flink cluster: word count, and the main job.

Prints Markdown: every figure, then Joist's ratios against its targets.
"""

import argparse
import contextlib
import json
import os
import shlex
import sys
import tempfile
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import images_tools
from common import (
    BUILD,
    CORES,
    ROOT,
    SAMPLE_SECONDS,
    BenchError,
    kilobytes,
    machine,
    markdown_table,
    measure,
    peer_python,
    progress,
)
from images_site import Job, Site, serve
from images_tools import BEAM, JOIST

sys.path.append(str(ROOT / "scripts"))
from cluster import FlinkCluster
from runners import job_service

TEXT_FILES = 16

NOTES = """\
Both SDKs submit to one warm job server and cluster. It has a TaskManager for each core, which
starts their workers as processes. Seconds run from the submitting program's start to its end, and
so include what Flink spends on every job, such as uploading and loading Beam's runner. Flink's CPU
covers the job server, the JobManager and the TaskManagers."""


@dataclass(frozen=True)
class Result:
    seconds: float
    worker_cpu: float
    worker_mb: float
    flink_cpu: float


@dataclass(frozen=True)
class Process:
    parent: int
    is_java: bool
    cpu: float
    reaped_cpu: float


def descendants() -> dict[int, Process]:
    table = {}
    tick = 1 / os.sysconf("SC_CLK_TCK")
    for file in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            head, _, rest = file.read_text().rpartition(")")
            fields = rest.split()
            own, reaped = (tick * (int(fields[at]) + int(fields[at + 1])) for at in (11, 13))
            table[int(file.parent.name)] = Process(
                int(fields[1]), head.endswith("(java"), own, reaped
            )
    members = [os.getpid()]
    for member in members:
        members += [pid for pid, process in table.items() if process.parent == member]
    return {pid: table[pid] for pid in members[1:]}


class Bench:
    def __init__(self, folder: Path, cluster: FlinkCluster, endpoint: str) -> None:
        self.folder = folder
        self.endpoint = endpoint
        self.task_managers = [service.process.pid for service in cluster.task_managers]
        self.boot = folder / "boot"
        python = [str(peer_python("beam")), str(ROOT / "bench/portable_boot.py")]
        self.boot.write_text(f'#!/bin/sh\nexec {shlex.join(python)} "$@"\n')
        self.boot.chmod(0o755)

    def workers(self) -> dict[int, Process]:
        return {pid: p for pid, p in descendants().items() if p.parent in self.task_managers}

    def cpu(self) -> tuple[float, float]:
        """So far, of the workers and of Flink."""
        table = descendants()
        live = sum(p.cpu + p.reaped_cpu for p in table.values() if p.parent in self.task_managers)
        ended = sum(table[pid].reaped_cpu for pid in self.task_managers)
        return live + ended, sum(p.cpu for p in table.values() if p.is_java)

    def peak_mb(self, ended: threading.Event) -> float:
        peak = 0
        while not ended.wait(SAMPLE_SECONDS / 2):
            peak = max(peak, sum(kilobytes(pid, "smaps_rollup", "Pss") for pid in self.workers()))
        return peak / 1024

    def run(self, tool: str, command: Sequence[str | Path]) -> Result:
        flags = ["--runner=PortableRunner", f"--job_endpoint={self.endpoint}"]
        flags += ["--environment_type=PROCESS", f"--parallelism={CORES}"]
        if tool == BEAM:
            boot = {"command": str(self.boot), "env": images_tools.PEER_ENV}
            flags.append(f"--environment_config={json.dumps(boot)}")
        ended = threading.Event()
        with ThreadPoolExecutor(1) as sampler:
            before, memory = self.cpu(), sampler.submit(self.peak_mb, ended)
            try:
                seconds = measure([*command, *flags], images_tools.PEER_ENV).seconds
            finally:
                ended.set()
        after = self.cpu()
        progress(f"{tool}: {seconds:.1f} s")
        return Result(seconds, after[0] - before[0], memory.result(), after[1] - before[1])

    def word_count(self, megabytes: float) -> dict[str, Result]:
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        size = int(megabytes * 2**20 / TEXT_FILES)
        script = (
            "import engine_data as d, pathlib; text = d.text()\n"
            f"for n in range({TEXT_FILES}):\n"
            f"    d.cached(pathlib.Path(f'{folder}/{{n}}.txt'), lambda: text, {size})"
        )
        measure([peer_python("beam"), "-c", script], {"PYTHONPATH": str(ROOT / "bench")})
        files = f"{folder}/*.txt"
        ours: list[str | Path] = [BUILD / "examples/wordcount", f"--input={files}"]
        theirs: list[str | Path] = [peer_python("beam"), ROOT / "bench/engine_peers.py", "beam"]
        results = {
            JOIST: self.run(JOIST, [*ours, f"--output={folder / JOIST}"]),
            BEAM: self.run(BEAM, [*theirs, "in_memory", folder / BEAM, files]),
        }
        counts = [
            sorted(b"".join(file.read_bytes() for file in folder.glob(f"{tool}-*")).splitlines())
            for tool in results
        ]
        if not counts[0] or counts[0] != counts[1]:
            raise BenchError("the two word counts differ")
        return results

    def images(self, site: Site, rows: int) -> dict[str, Result]:
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        job, manifest = Job(rows), folder / "manifest.jsonl"
        site.write_manifest(job, manifest)
        results = {}
        for tool in (JOIST, BEAM):
            results[tool] = self.run(tool, images_tools.command(tool, job, manifest, folder / tool))
            images_tools.verify(tool, job, folder / tool)
        return results


def report(jobs: Sequence[tuple[str, float, dict[str, Result]]]) -> str:
    figures, verdicts = [], []
    for title, target, results in jobs:
        for tool, r in results.items():
            numbers = [f"{r.seconds:.1f}", f"{r.worker_cpu:.1f}", f"{r.worker_mb:,.0f}"]
            figures.append([title, tool, *numbers, f"{r.flink_cpu:.1f}"])
        ours, theirs = results[JOIST], results[BEAM]
        speed = theirs.seconds / ours.seconds
        costs = (theirs.worker_cpu / ours.worker_cpu, theirs.worker_mb / ours.worker_mb)
        met = "yes" if speed >= target else "NO"
        verdicts.append(
            [title, f"{speed:.2f}x", f"{target:g}x", met, *(f"{c:.1f}x" for c in costs)]
        )
    header = ["Job", "SDK", "Seconds", "Worker CPU s", "Worker peak MB", "Flink CPU s"]
    ratios = ["Job", "Joist's speed", "Target", "Met", "Less worker CPU", "Less worker memory"]
    tables = [markdown_table(header, figures), markdown_table(ratios, verdicts)]
    return "\n\n".join([f"On {machine()}.", *tables, NOTES])


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench portable", description=__doc__)
    parser.add_argument("--megabytes", type=int, default=250, help="of text; 0 leaves it out")
    parser.add_argument("--rows", type=int, default=10_000, help="of images; 0 leaves them out")
    parser.add_argument(
        "--photos",
        type=Path,
        default=ROOT.parent / "shared/data/coco/images",
        help="a folder of JPEG photos, such as COCO's",
    )
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="joist-bench-")))
        cluster = stack.enter_context(FlinkCluster(folder, task_managers=CORES, jvm=[]))
        endpoint = stack.enter_context(job_service("flink", folder, cluster.master, jvm=[]))
        bench = Bench(folder, cluster, endpoint)
        bench.word_count(1)  # Untimed, so that neither SDK meets a cold cluster.
        jobs = []
        if options.megabytes:
            title = f"Word count, {options.megabytes} MB"
            jobs.append((title, 5.0, bench.word_count(options.megabytes)))
        if options.rows:
            with serve(options.photos, folder / "site") as site:
                title = f"Main job, {options.rows:,} photos"
                jobs.append((title, 1.5, bench.images(site, options.rows)))
    print(report(jobs))


if __name__ == "__main__":
    main()
