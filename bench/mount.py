# environments: emulator,gcsfuse,peers
"""Times `joist mount` beside gcsfuse, on an emulator with a bucket's latency and bandwidth."""

import argparse
import contextlib
import mmap
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from common import BUILD, ROOT, BenchError, machine, markdown_table, progress
from mount_work import USUAL, WORK, Inputs, Work

sys.path.append(str(ROOT / "tests" / "interop"))
from emulator import Emulator, wait_until

DELAY_SECONDS = 0.02
BYTES_PER_SECOND = 100e6

# What gcsfuse's documents advise, and its experiments that apply. Each kind of work names those
# that could help it, and the fastest counts.
TRAINING = ["--profile=aiml-training"]
PARALLEL_CACHE = ["--cache-dir=CACHE", "--file-cache-enable-parallel-downloads"]
DENTRIES = ["--experimental-enable-readdirplus", "--experimental-enable-dentry-cache"]
TUNINGS = {
    "defaults": [],
    "profile": TRAINING,
    "readdirplus": [*TRAINING, *DENTRIES, "--kernel-list-cache-ttl-secs=-1"],
    "buffered read": [*TRAINING, "--enable-buffered-read"],
    "kernel reader": [*TRAINING, "--enable-kernel-reader"],
    "file cache": [*TRAINING, *PARALLEL_CACHE, "--file-cache-download-chunk-size-mb=50"],
    "large blocks": [*TRAINING, "--write-block-size-mb=128", "--write-max-blocks-per-file=2"],
}


@dataclass(frozen=True)
class Result:
    tool: str
    seconds: float  # For the whole work, at the rate of the part that was done.
    share_done: float
    cpu_seconds: float  # The server's, scaled in the same way.
    peak_mb: float
    emulator_load: float  # In cores.


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peak_mb(pid: int) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def touch_memory(megabytes: int) -> None:
    """A virtual machine pays for pages that have lain free, which is no mount's cost."""
    flags = mmap.MAP_PRIVATE | mmap.MAP_POPULATE
    mmap.mmap(-1, (megabytes + 500) << 20, flags=flags).close()


@contextlib.contextmanager
def mounted(gcs: Emulator, command: Sequence[str], folder: Path) -> Iterator[int]:
    """Gives the server's process id."""
    folder.mkdir()
    log = folder.with_suffix(".log")
    env = os.environ | gcs.gcsfuse_env | ({} if command[0] == "gcsfuse" else gcs.env)
    with log.open("w") as out:
        words = [*command, "--foreground", gcs.bucket, str(folder)]
        server = subprocess.Popen(words, env=env, stdout=out, stderr=out)
    try:
        wait_until(lambda: server.poll() is not None or os.path.ismount(folder))
        if server.poll() is not None:
            raise BenchError(f"{command[0]} has not mounted:\n{log.read_text()[-2000:]}")
        time.sleep(0.3)  # gcsfuse sets the kernel's read-ahead after it has mounted.
        yield server.pid
    finally:
        subprocess.run(["umount", "--lazy", folder], check=False)
        server.kill()
        server.wait()


def run(gcs: Emulator, inputs: Inputs, work: Work, tuning: str | None, patience: float) -> Result:
    """One piece of work on a new mount: gcsfuse's with that tuning, or else Joist's."""
    tool = "Joist" if tuning is None else f"gcsfuse, {tuning}"
    command = [str(BUILD / "joist"), "mount"]
    if tuning is not None:
        command = ["gcsfuse", *gcs.gcsfuse_flags, *TUNINGS[tuning]]
    if work.warm_up:
        command.append("--cache-dir=CACHE")
    with tempfile.TemporaryDirectory(dir=inputs.scratch) as scratch:
        folder, cache = Path(scratch, "mount"), Path(scratch, "cache")
        command = [word.replace("=CACHE", f"={cache}") for word in command]
        with mounted(gcs, command, folder) as pid:
            if work.warm_up:
                gcs.configure(delay=0)
                work.warm_up(inputs, folder, cache)
                gcs.configure(delay=DELAY_SECONDS)
            if work.input == "large":
                touch_memory(inputs.megabytes)
            gcs.reset_counters()
            cpu, emulator_cpu, start = cpu_seconds(pid), gcs.cpu_seconds(), time.perf_counter()
            share = work.do(inputs, folder, start + patience)
            seconds = time.perf_counter() - start
            cpu, emulator_cpu = cpu_seconds(pid) - cpu, gcs.cpu_seconds() - emulator_cpu
            peak = peak_mb(pid)
            if work.warm_up and gcs.state()["requests"]["read"]:
                raise BenchError(f"{tool} has downloaded what it should have cached")
    progress(
        f"{work.name}: {tool}: {seconds / share:.2f} s, {cpu / share:.2f} s of CPU, {peak:.0f} MB"
    )
    return Result(tool, seconds / share, share, cpu / share, peak, emulator_cpu / seconds)


def rows_of(work: Work, inputs: Inputs, results: list[Result]) -> Iterator[list[str]]:
    ours, gigabytes = results[0], work.gigabytes(inputs)
    for result in results:
        cpu = f"{result.cpu_seconds / gigabytes:.2f} per GB" if gigabytes else ""
        yield [
            work.title if result is ours else "",
            result.tool,
            f"{result.seconds:.2f}" + ("*" if result.share_done < 1 else ""),
            "" if result is ours else f"{result.seconds / ours.seconds:.1f}x",
            cpu or f"{result.cpu_seconds:.2f}",
            f"{result.peak_mb:.0f}",
            f"{result.emulator_load:.0%}",
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", nargs="*", help=f"some of: {', '.join(w.name for w in WORK)}")
    parser.add_argument("--tunings", help="gcsfuse's, with commas; 'none'; or 'all' that apply")
    parser.add_argument("--patience", type=float, default=6, help="seconds before work is cut")
    parser.add_argument("--photos", type=int, default=5000)
    parser.add_argument("--objects", type=int, default=50_000)
    parser.add_argument("--megabytes", type=int, default=2048)
    options = parser.parse_args()
    chosen = [work for work in WORK if work.name in (options.work or USUAL)]
    if len(chosen) < len(options.work):
        parser.error("there is no such work")

    rows: list[list[str]] = []
    with tempfile.TemporaryDirectory(dir=BUILD) as scratch, Emulator(in_memory=True) as gcs:
        inputs = Inputs(gcs, Path(scratch), options.photos, options.objects, options.megabytes)
        for work in chosen:
            work.seed(inputs)
            gcs.configure(delay=DELAY_SECONDS, bandwidth=BYTES_PER_SECOND, forget_uploads=True)
            named = {None: work.tunings[:2], "all": work.tunings, "none": ()}
            tunings = named.get(options.tunings, str(options.tunings).split(","))
            results = [run(gcs, inputs, work, name, options.patience) for name in [None, *tunings]]
            rows += rows_of(work, inputs, results)

    version = subprocess.check_output(["gcsfuse", "--version"], text=True).strip()
    print(f"{machine()}, Linux {os.uname().release}, {version}\n")
    header = [
        "Work",
        "Mount",
        "Seconds",
        "Joist's lead",
        "CPU seconds",
        "Peak MB",
        "Emulator's load",
    ]
    print(markdown_table(header, rows))
    print(f"\n* Cut after {options.patience:g} s, and scaled to the whole.")


if __name__ == "__main__":
    main()
