"""One suite on every runner. The matrix in docs/runners.md says what must pass or fail."""

import functools
import re

import pytest
import runners
from harness import ROOT
from model_cases import EXPECTED, on, run

RUNNERS = ["embedded", "python", "prism", "flink", "spark"]
# A runner treats a whole job as a stream if any part is one, and a TestStream sets its clock.
JOB_OF = {"unbounded": "stream", "clock-timers": "stream", "triggers": "script"}


def read_matrix():
    """Each case's cell for each runner: "yes", or "no" with the number of a note."""
    page = (ROOT / "docs/runners.md").read_text()
    rows = re.findall(
        r"^\| `([a-z-]+)` \|[^|]+\|(.+)\|$", page.partition("## What runs where")[2], re.M
    )
    return {
        case: dict(zip(RUNNERS, map(str.strip, cells.split("|")), strict=True))
        for case, cells in rows
    }


MATRIX = read_matrix()


@pytest.fixture(scope="session")
def outcome_of(endpoint_of, tmp_path_factory):
    """Cases that should pass share a few jobs. Each of the others has its own."""

    @functools.cache
    def run_job(runner, cases):
        endpoint = None if runner == "embedded" else endpoint_of(runner)
        return run(tmp_path_factory.mktemp("job"), cases, *on(endpoint))

    def outcome(runner, case):
        passing = [other for other in MATRIX if MATRIX[other][runner] == "yes"]
        together = [other for other in passing if JOB_OF.get(other) == JOB_OF.get(case)]
        return run_job(runner, ",".join(together) if case in passing else case)

    return outcome


@pytest.mark.parametrize("case", EXPECTED)
@pytest.mark.parametrize("name", ["embedded", *runners.available()])
def test_a_case_does_as_the_matrix_says(outcome_of, name, case):
    outcome = outcome_of(name, case)
    seen, right = (outcome.status, outcome.lines(case)), (0, sorted(EXPECTED[case]))
    if MATRIX[case][name] == "yes":
        assert seen == right, outcome.stderr
    else:
        assert seen != right, "this gap has closed"


def test_the_matrix_has_every_case_and_a_reason_for_each_gap():
    assert set(MATRIX) == set(EXPECTED)
    notes = re.findall(r"^(\d+)\. ", (ROOT / "docs/runners.md").read_text(), re.M)
    cells = {cell for row in MATRIX.values() for cell in row.values()}
    assert cells == {"yes", *(f"no ({number})" for number in notes)}
