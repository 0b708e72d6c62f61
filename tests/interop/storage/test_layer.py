"""Runs the C++ tests of this folder against the emulator."""

import os
import subprocess

import pytest
from emulator import Emulator
from harness import BUILD


@pytest.mark.parametrize("in_memory", [False, True], ids=["fake-gcs-server", "memory"])
def test_bucket_layer(in_memory):
    """The store that benchmarks use has to pass as fake-gcs-server does, but for the slow tests."""
    with Emulator(in_memory) as gcs:
        done = subprocess.run(
            [BUILD / "tests" / "bucket_test", "--gtest_brief=1"]
            + ["--gtest_filter=-*Stalled*:*Lock*"] * in_memory,
            env=os.environ | gcs.env | {"JOIST_EMULATOR_CONTROL": gcs.direct_url},
            capture_output=True,
            text=True,
            timeout=300,
        )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "[  PASSED  ]" in done.stdout
