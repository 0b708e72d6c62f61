"""Runs a built program under a cap on processor time and on memory."""

import resource
import subprocess
from dataclasses import dataclass

from harness import BUILD

MB = 1 << 20
GB = 1 << 30


@dataclass
class Outcome:
    status: int
    out: str
    err: str


def capped(program, *arguments, memory=GB, **options):
    """The cap is on CPU seconds, so that a busy machine does not reach it."""

    def set_caps():
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    done = subprocess.run(
        [BUILD / program, *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        preexec_fn=set_caps,
        **options,
    )
    assert done.returncode >= 0 and "bad_alloc" not in done.stderr, done.stderr[-2000:]
    return Outcome(done.returncode, done.stdout, done.stderr)


def refused(outcome, message):
    assert outcome.status != 0 and message in outcome.err, outcome.err[:2000]
    assert len(outcome.err) < 20_000


def edge(attempt, limit, message):
    """`attempt(limit)` works, and one more is refused with the message. Gives what worked."""
    within = attempt(limit)
    assert within.status == 0, within.err[:2000]
    refused(attempt(limit + 1), message)
    return within
