"""Runs programs that are to be killed, and finds the processes that they leave behind."""

import contextlib
import ctypes
import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from emulator import wait_until

PR_SET_CHILD_SUBREAPER = 36


def children():
    """The ids of this process's live children."""
    found = set()
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            state, parent = stat.read_text().rpartition(")")[2].split()[:2]
            if int(parent) == os.getpid() and state != "Z":
                found.add(int(stat.parent.name))
    return found


def open_files(pid):
    paths = []
    with contextlib.suppress(OSError):
        for link in Path(f"/proc/{pid}/fd").iterdir():
            with contextlib.suppress(OSError):
                paths.append(os.readlink(link))
    return paths


@contextlib.contextmanager
def adopting_orphans():
    """Makes every orphan among our descendants our child, and ends them all afterwards."""
    assert ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
    before = children()
    try:
        yield
    finally:
        while orphans := children() - before:
            for pid in orphans:
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
        with contextlib.suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass


class Victim:
    """A program that runs for at most the length of a `with` block, after which nothing that it
    started may stay. Then it has `status`, `stdout` and `stderr`."""

    def __init__(self, *command, env=None, cwd=None, grace=30):
        self._others = children()
        self._grace = grace
        self._streams = [tempfile.TemporaryFile("w+") for _ in range(2)]  # noqa: SIM115
        self._process = subprocess.Popen(
            list(map(str, command)),
            env=os.environ | (env or {}),
            cwd=cwd,
            stdout=self._streams[0],
            stderr=self._streams[1],
        )
        self.pid = self._process.pid

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self.status = self._process.wait()
        with contextlib.suppress(TimeoutError):
            wait_until(lambda: children() <= self._others, self._grace)
        left = [Path(f"/proc/{pid}/cmdline").read_text() for pid in children() - self._others]
        assert not left, "processes were left behind"
        self.stdout, self.stderr = map(_read_and_close, self._streams)

    @property
    def killed(self):
        return self.status == -signal.SIGKILL

    def has_ended(self):
        """Does not reap it, so that /proc and its clock stay."""
        return os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None

    def cpu_seconds(self):
        """Unlike the time of day, this tells how far it has come however busy the machine is."""
        return time.clock_gettime(~self.pid << 3 | 2)  # What clock_getcpuclockid gives.

    def run_until(self, condition, every=0.001, patience=300):
        """Or until it ends. After `patience` seconds it counts as hung."""
        deadline = time.monotonic() + patience
        while not self.has_ended() and not condition():
            assert time.monotonic() < deadline, "the program hangs"
            time.sleep(every)

    def run_for(self, cpu_seconds):
        self.run_until(lambda: self.cpu_seconds() >= cpu_seconds)


def _read_and_close(stream):
    with stream:
        stream.seek(0)
        return stream.read()


def run(*command, **options):
    """Runs a program to its end. The result also has `cost`, in CPU seconds."""
    with Victim(*command, **options) as done:
        done.run_until(lambda: False, every=0.005)
        done.cost = done.cpu_seconds()
    return done


def succeed(*command, **options):
    done = run(*command, **options)
    assert done.status == 0, done.stderr
    return done


def land_kills(wanted, attempt):
    """Calls `attempt`, which kills something and says whether that was in the middle of its work,
    until so many were."""
    landed = tries = 0
    while landed < wanted:
        tries += 1
        assert tries <= 30 + 4 * wanted, f"only {landed} of {wanted} kills landed in mid-work"
        landed += bool(attempt())
    return landed
