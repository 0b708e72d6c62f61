"""Runs `joist mount` on the emulator. Use it under `./dev run`, whose mounts are private."""

import contextlib
import errno
import os
import re
import subprocess
from pathlib import Path

import pytest
from emulator import wait_until
from harness import JOIST

MB = 1 << 20


def is_mounted(folder):
    """Asks the mount table, so it also tells of a mount whose server is dead."""
    return f" {folder} " in Path("/proc/self/mounts").read_text()


def is_served(folder):
    try:
        os.statvfs(folder)
    except OSError:
        return False
    return is_mounted(folder)


class Mount:
    """A mount in the foreground. `mount / "name"` is a path in it."""

    def __init__(self, gcs, folder, *flags, bucket="bucket", wrapper=()):
        self.folder = Path(folder)
        self.folder.mkdir(exist_ok=True)
        self.log_file = self.folder.with_suffix(".log")
        self.log_file.write_text("")
        command = [*wrapper, JOIST, "mount", "--foreground", "--max-retry-sleep=20ms", *flags]
        self._command = [*map(str, command), bucket, folder]
        self._env = os.environ | gcs.env
        self.start()

    def start(self):
        """Also starts it again, in the place of a mount whose server was killed."""
        with self.log_file.open("a") as log:
            self.process = subprocess.Popen(self._command, env=self._env, stderr=log)
        wait_until(lambda: is_served(self.folder) or self.process.poll() is not None)
        assert self.process.poll() is None, self.log

    def __truediv__(self, name):
        return self.folder / name

    def __fspath__(self):
        return str(self.folder)

    @property
    def log(self):
        return self.log_file.read_text()

    def memory(self, field):
        """A line of the server's /proc status, in bytes."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(rf"{field}:\s*(\d+)", status)[1]) * 1024

    def stop(self):
        if self.process.poll() is None:
            self.process.terminate()
            assert self.process.wait(60) == 0, self.log
            assert not is_mounted(self.folder)

    def kill(self):
        self.process.kill()
        self.process.wait()
        subprocess.run(["umount", "--lazy", self.folder], check=True)


@pytest.fixture
def mount(gcs, tmp_path_factory):
    """mount(*flags) gives a Mount of the emulator's bucket at a new folder."""
    if not os.access("/dev/fuse", os.W_OK):
        pytest.skip("/dev/fuse cannot be opened")
    mounts = []

    def start(*flags, **options):
        mounts.append(Mount(gcs, tmp_path_factory.mktemp("mount"), *flags, **options))
        return mounts[-1]

    yield start
    gcs.heal()
    for mounted in mounts:
        crashed = mounted.process.poll() not in (None, 0, -9)
        mounted.stop()
        assert not crashed, mounted.log


@contextlib.contextmanager
def fails_with(name):
    with pytest.raises(OSError) as caught:  # noqa: PT011
        yield
    assert caught.value.errno == getattr(errno, name), caught.value


def drop_pages(path):
    """Empties the kernel's page cache of one file."""
    file = os.open(path, os.O_RDONLY)
    os.posix_fadvise(file, 0, 0, os.POSIX_FADV_DONTNEED)
    os.close(file)
