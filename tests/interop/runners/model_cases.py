"""Runs cases of suite/, and holds what each must write, as worked out from Beam's model."""

import re
import subprocess
import time
from dataclasses import dataclass

from harness import BUILD

SUITE = BUILD / "tests/model_suite"

EXPECTED = {
    "pardo": ["even 2", "even 4", 'odd "1"', 'odd "3"', 'odd ""', 'odd ""'],
    "flatten": ["all 1", "all 1", "all 2", "all 2", "all 3"],
    "group": ['groups ("a", [1, 3])', 'groups ("", [2])', "zeros (0, 3)", "bytes 3000000"],
    "combine": ['sums ("a", 4)', 'sums ("b", 2)', "keys by count (3, 40000)", "none 0"],
    "join": [
        'joined ("a", ([{user: "ann", price: 1.5, seen: []}], [1]))',
        'joined ("b", ([], [2]))',
    ],
    "side-inputs": [
        "global (7, 2, 0, 12)",
        'windowed ("x", 1)',
        'windowed ("y", 12)',
        'windowed ("z", -1)',
    ],
    "rows": [
        r'struct {user: "ann\x{ff}", price: null, seen: [1969-12-31T23:59:59.999Z]}',
        'struct {user: "bo", price: 2.5, seen: []}',
        "row {of an: 1}",
        "row {of bo: 0}",
        'row {user: "cy", price: null, seen: []}',
    ],
    "splittable": ["count 13", "sum 48"],
    "checkpoints": ["code 97", "code 98", "code 99"],
    "finalization": ["acknowledged 1", "acknowledged 2"],
    "metrics": ["seen: 3", "sizes: 3 values from -2 to 9, sum 12", "answer: 42"],
    "windows": [
        'fixed ("a", [1]) [-8,2) t=1 on-time#0',
        'fixed ("a", [8]) [2,12) t=11 on-time#0',
        'fixed ("a", [14]) [12,22) t=21 on-time#0',
        'sliding ("a", 9) [-10,10) t=9 on-time#0',
        'sliding ("a", 23) [0,20) t=19 on-time#0',
        'sliding ("a", 14) [10,30) t=29 on-time#0',
    ],
    "sessions": [
        'sum ("a", 9, 1, 18)',
        'sum ("a", 30, 30, 40)',
        'sum ("b", 2, 2, 12)',
        'again ("all", 9)',
        'again ("all", 30)',
        'again ("all", 2)',
    ],
    "session-panes": ['sum ("a", 9) [1,18) t=17 on-time#0'],
    "reshuffle": [
        'element ("a", 1) [0,10) t=1',
        'element ("a", 12) [10,20) t=12',
        'pane ("a", [1]) [0,10) t=9 on-time#0',
        'pane ("a", [12]) [10,20) t=19 on-time#0',
    ],
    "state": [
        'tally "a(2, 4, 2, true)" [0,10) t=9',
        'tally "b(1, 2, 1, true)" [0,10) t=9',
        'tally "a(1, 14, 1, true)" [10,20) t=19',
    ],
    "timers": [
        'call "1 loop" [0,100) t=10',
        'call "2 loop" [0,100) t=20',
        'call "3 moved" [0,100) t=25',
        'call "4 loop" [0,100) t=30',
        'call "5 expiry" [0,100) t=99',
    ],
    "triggers": [
        'pane ("a", [1, 2]) [0,10) t=9 early#0',
        'pane ("a", [1, 2, 4]) [0,10) t=9 on-time#1',
        'pane ("a", [1, 2, 4, 5]) [0,10) t=9 late#2',
    ],
    "unbounded": [
        'window ("a", [0, 1]) [0,2000) t=1999 on-time#0',
        'window ("a", [2, 3]) [2000,4000) t=3999 on-time#0',
        'window ("a", [4]) [4000,6000) t=5999 on-time#0',
    ],
    "clock-timers": ["fired remind", "stopped by the timer"],
}


def on(endpoint):
    """The flags for a job service, or for the embedded runner if there is none."""
    return ["--runner=PortableRunner", f"--job_endpoint={endpoint}"] if endpoint else []


def wait_until(condition):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@dataclass
class Outcome:
    status: int
    stderr: str
    written: list[str]

    def lines(self, case):
        """What a case wrote, and the metrics of its step Measure, sorted."""
        lines = self.written + self.stderr.splitlines()
        found = (re.fullmatch(f"{case}(?:/Measure)?: (.*)", line) for line in lines)
        return sorted(match[1] for match in found if match)


class Launched:
    """The suite's program, running."""

    def __init__(self, folder, cases, *flags, env=None):
        self.output, self.log = folder / "lines", folder / "stderr"
        self.output.touch()
        with self.log.open("w") as log:
            command = [SUITE, "--cases", cases, "--output", self.output, *flags]
            self.process = subprocess.Popen(command, stderr=log, env=env)

    def await_text(self, text):
        def seen():
            return text in self.output.read_text() + self.log.read_text()

        wait_until(lambda: seen() or self.process.poll() is not None)
        assert seen(), self.log.read_text()

    def finish(self):
        try:
            status = self.process.wait(400)
        finally:
            self.process.kill()
        stderr = self.log.read_text(errors="replace")
        return Outcome(status, stderr, self.output.read_text().splitlines())


def run(folder, cases, *flags):
    return Launched(folder, cases, *flags).finish()
