import os
import signal
import subprocess

import pytest
from emulator import Emulator

# A shell starts a background job with Ctrl-C ignored, which the programs under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def gcs():
    """A new emulator of Cloud Storage. Needs the environment `emulator`."""
    with Emulator() as emulator:
        yield emulator


class SmallDisk:
    def __init__(self, folder):
        self.folder = folder

    def resize(self, size, files=100_000):
        options = f"remount,size={size},nr_inodes={files}"
        subprocess.run(["mount", "-o", options, self.folder], check=True)


@pytest.fixture
def small_disk(tmp_path):
    """An empty file system of 1 MB."""
    folder = tmp_path / "disk"
    folder.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "small", folder]).returncode != 0:
        pytest.skip("cannot mount a small disk here")
    yield SmallDisk(folder)
    subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_skips_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_skips_in_ci((yield))


def fail_skips_in_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"a skip fails in CI: {report.longrepr}"
    return report
