"""Beam's runners, each started once, when a test first asks for it.

A run covers the runners whose environments it is given. For all four:

    ./dev run beam,test,prism,flink,spark pytest tests/interop/runners
"""

import contextlib

import pytest
import runners


@pytest.fixture(scope="session")
def endpoint_of(tmp_path_factory):
    """A function from "python", "prism", "flink" or "spark" to its job endpoint."""
    endpoints = {}
    with contextlib.ExitStack() as stack:

        def start(name):
            if name not in endpoints:
                folder = tmp_path_factory.mktemp(name)
                endpoints[name] = stack.enter_context(runners.job_service(name, folder))
            return endpoints[name]

        yield start


@pytest.fixture(params=runners.available())
def runner(request):
    """The name of each runner in turn."""
    return request.param


@pytest.fixture
def job_endpoint(runner, endpoint_of):
    return endpoint_of(runner)
