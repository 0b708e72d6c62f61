"""`--seed` repeats a run's random choices, though not its timing. `--scale` sizes the run."""

import math
import random
import secrets

import pytest
from emulator import Emulator
from mounts import mount
from victims import adopting_orphans

__all__ = ["mount"]


def pytest_addoption(parser):
    parser.addoption("--seed", type=int, default=secrets.randbelow(10**6))
    parser.addoption("--scale", type=float, default=1, help="1 is 200 kills and a million rows")


@pytest.fixture
def rng(request):
    """Each test has its own, so that it can be repeated by itself."""
    return random.Random(f"{request.config.option.seed} {request.node.name}")


@pytest.fixture
def scaled(request):
    return lambda count: math.ceil(count * request.config.option.scale)


@pytest.fixture
def note(request):
    """note(name, number) adds to a total that is printed at the end."""
    return lambda name, number: request.node.user_properties.append((name, number))


@pytest.fixture
def gcs():
    with Emulator(in_memory=True) as emulator:
        yield emulator


@pytest.fixture(autouse=True)
def _orphans():
    with adopting_orphans():
        yield


def pytest_terminal_summary(terminalreporter, config):
    totals = {}
    for report in terminalreporter.stats.get("passed", []):
        for name, number in report.user_properties:
            totals[name] = totals.get(name, 0) + number
    for name, number in totals.items():
        terminalreporter.line(f"{number:>10,} {name}")
    terminalreporter.line(f"./dev stress --seed {config.option.seed} --scale {config.option.scale}")
