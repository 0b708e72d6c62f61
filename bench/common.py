"""What the benchmarks share: measuring a process tree, and printing tables. Needs only Linux."""

import contextlib
import ctypes
import os
import re
import resource
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / os.environ.get("JOIST_BUILD", "build")
CORES = len(os.sched_getaffinity(0))

PR_SET_CHILD_SUBREAPER = 36
# Reading a large process's memory map takes milliseconds, which the process then lacks.
SAMPLE_SECONDS = 0.5
STRAGGLER_SECONDS = 5.0


class BenchError(SystemExit):
    """A tool failed, or its output is wrong. Uncaught, it ends the benchmark with its message."""


@dataclass(frozen=True)
class Measurement:
    seconds: float
    cpu_seconds: float  # Of the whole process tree, start-up included.
    peak_mb: float  # The tree's summed PSS, or one process's peak RSS if that is more.
    output: str


def measure(command: Sequence[str | Path], env: Mapping[str, str] | None = None) -> Measurement:
    """Runs a command to its end, with `env` added to the environment. Raises if it fails."""
    words = [str(word) for word in command]
    # Workers that outlive their parent come to this process, so that their CPU time counts.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        start = time.perf_counter()
        child = subprocess.Popen(
            words, env={**os.environ, **(env or {})}, stdout=out, stderr=err, process_group=0
        )
        ended = threading.Event()
        with ThreadPoolExecutor(1) as sampler:
            sampled = sampler.submit(_peak_kilobytes, child.pid, ended)
            try:
                _, status, usage = os.wait4(child.pid, 0)
                seconds = time.perf_counter() - start
            except KeyboardInterrupt:
                os.killpg(child.pid, signal.SIGKILL)
                raise
            finally:
                ended.set()
        peak_kb = sampled.result()
        child.returncode = os.waitstatus_to_exitcode(status)
        cpu_seconds = usage.ru_utime + usage.ru_stime + _reap_group(child.pid)
        # A child's exact peak starts from that of its parent, so it tells only when it is higher.
        if usage.ru_maxrss > resource.getrusage(resource.RUSAGE_SELF).ru_maxrss:
            peak_kb = max(peak_kb, usage.ru_maxrss)
        out.seek(0)
        err.seek(0)
        if child.returncode != 0:
            raise BenchError(f"{shlex.join(words)} gave {child.returncode}:\n{err.read()[-3000:]}")
        return Measurement(seconds, cpu_seconds, peak_kb / 1024, out.read())


def _peak_kilobytes(leader: int, ended: threading.Event) -> int:
    peak = 0
    pause = 0.02
    while not ended.wait(pause):
        tree = _group(leader)
        shared_out = sum(kilobytes(pid, "smaps_rollup", "Pss") for pid in tree)
        peak = max(peak, shared_out, *(kilobytes(pid, "status", "VmHWM") for pid in tree))
        pause = min(2 * pause, SAMPLE_SECONDS)
    return peak


def _group(leader: int) -> list[int]:
    members = []
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with contextlib.suppress(OSError):
            if os.getpgid(pid) == leader:
                members.append(pid)
    return members


def kilobytes(pid: int, file: str, field: str) -> int:
    try:
        found = re.search(rf"^{field}:\s*(\d+)", Path(f"/proc/{pid}/{file}").read_text(), re.M)
    except OSError:
        return 0
    return int(found[1]) if found else 0


def _reap_group(leader: int) -> float:
    """Waits for what a command has left running, and returns its CPU time."""
    cpu_seconds = 0.0
    deadline = time.monotonic() + STRAGGLER_SECONDS
    with contextlib.suppress(ChildProcessError):
        while True:
            pid, _, usage = os.wait4(-leader, os.WNOHANG)
            if pid != 0:
                cpu_seconds += usage.ru_utime + usage.ru_stime
            elif time.monotonic() > deadline:
                os.killpg(leader, signal.SIGKILL)
            else:
                time.sleep(0.01)
    return cpu_seconds


def peer_python(name: str) -> Path:
    """The interpreter of environments/NAME.yml, which `./dev bench` has installed."""
    variable = "JOIST_ENV_" + name.upper().replace("-", "_")
    if variable not in os.environ:
        raise BenchError(f"{variable} is not set; run this through ./dev bench")
    return Path(os.environ[variable]) / "bin" / "python"


def machine() -> str:
    """Such as "2 cores of AMD EPYC"."""
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    return f"{CORES} cores of {model[1] if model else os.uname().machine}"


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [[str(cell) for cell in row] for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    padded = (" | ".join(map(str.ljust, row, widths)) for row in cells)
    return "\n".join(f"| {row} |" for row in padded)
