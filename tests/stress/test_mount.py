"""A mount that is being written, under kills, a full disk and a flaky bucket."""

import os
import sys
import time
import zlib
from pathlib import Path

import pytest
from faults import (
    assert_blames_the_disk,
    flaky_bucket,
    run_as_the_disk_grows,
    wait_for_last_requests,
)
from harness import JOIST
from mounts import is_mounted
from photo_set import PhotoSet
from victims import Victim, land_kills, open_files, run, succeed

WRITER = [sys.executable, "-IS", Path(__file__).with_name("writer.py")]


class Ledger:
    """What a bucket must hold, going by what writers have said."""

    def __init__(self, gcs):
        self.gcs = gcs
        self.checksums = {}

    def check(self, said, mounted=None):
        """A change that was done is stored. One that was only begun is stored whole or not at all.
        Returns whether there was such a one."""
        begun = {}
        for words in map(str.split, said.splitlines(keepends=True)):
            if words[0] == "done":
                self.checksums |= begun
            begun = {words[1]: int(words[2])} if len(words) == 3 else {}
        names = [name for name in self.gcs.names() if not name.startswith(".joist_tmp/")]
        stored = {name: zlib.crc32(self.gcs.get(name)) for name in names}
        assert stored in (self.checksums, self.checksums | begun), "a file is lost or partial"
        self.checksums = stored
        if mounted:
            shown = {file.name: zlib.crc32(file.read_bytes()) for file in mounted.folder.iterdir()}
            assert shown == stored
        return bool(begun)


def wait_for_a_write(writer, folder, rng):
    """Returns soon after the writer has opened one of its first few files."""

    def is_writing():
        return any(path.startswith(f"{folder}/") for path in open_files(writer.pid))

    for _ in range(rng.randrange(1, 5)):
        writer.run_until(lambda: not is_writing())
        writer.run_until(is_writing)
    time.sleep(rng.expovariate(1 / 0.01))


def test_kills_of_the_writer(gcs, mount, rng, scaled, note):
    mounted, ledger = mount(), Ledger(gcs)

    def attempt():
        with Victim(*WRITER, mounted.folder, rng.getrandbits(32), 40) as writer:
            wait_for_a_write(writer, mounted.folder, rng)
        assert writer.killed or writer.status == 0, writer.stderr
        return ledger.check(writer.stdout, mounted)

    note("kills of a mount's writer", land_kills(scaled(15), attempt))
    mounted.stop()
    assert gcs.names(".joist_tmp/") == []


def test_kills_of_the_server(gcs, mount, tmp_path, rng, scaled, note):
    flags = ["--temp-dir", tmp_path, "--cache-dir", tmp_path / "cache"]
    mounted, ledger = mount(*flags), Ledger(gcs)

    def attempt():
        with Victim(*WRITER, mounted.folder, rng.getrandbits(32), 40) as writer:
            wait_for_a_write(writer, mounted.folder, rng)
            mounted.process.kill()
            mounted.process.wait()
            writer.run_until(lambda: False)
        wait_for_last_requests(gcs)
        # The dead mount keeps writers off the folder beneath, until the next takes its place.
        mounted.start()
        assert set(os.listdir(tmp_path)) <= {"cache"}
        return ledger.check(writer.stdout, mounted)

    note("kills of a mount's server", land_kills(scaled(15), attempt))
    mounted.stop()


@pytest.mark.usefixtures("mount")  # Which skips without FUSE.
def test_kills_of_a_job_that_writes_to_its_own_mount(gcs, tmp_path, rng, scaled, note):
    photos, folder = PhotoSet(200, 10), tmp_path / "gcs/bucket"
    manifest = photos.write(tmp_path / "photos")
    experiments = f"--experiments=gcsfuse_buckets=bucket:rw,gcsfuse_root={folder.parent}"
    job = [JOIST, "images", manifest, "--size=16", "--shard-rows=10", experiments, "--output"]
    copies = (tmp_path / f"copy-{number}" for number in range(10**6))
    dataset = 0

    def requests():
        return gcs.state()["requests"].total()

    succeed(*job, folder / "0", env=gcs.env)
    whole = requests()

    def attempt():
        nonlocal dataset
        dataset += gcs.stat(f"{dataset}/_summary.json") is not None
        gcs.reset_counters()
        moment = rng.randrange(1, whole)
        with Victim(*job, folder / str(dataset), env=gcs.env) as victim:
            victim.run_until(lambda: requests() >= moment)
        assert victim.killed or victim.status == 0, victim.stderr
        assert not is_mounted(folder) and os.listdir(folder) == []
        wait_for_last_requests(gcs)
        copy = gcs.download(f"{dataset}/", next(copies))
        photos.check_at_any_moment(copy, "avro")
        wrote = gcs.state()["requests"]["insert"] > 0
        return victim.killed and wrote and not (copy / "_summary.json").exists()

    note("kills of a job with a mount", land_kills(scaled(10), attempt))
    succeed(*job, folder / str(dataset), env=gcs.env)
    photos.check_finished(gcs.download(f"{dataset}/", next(copies)), "avro", 16)


def test_a_full_disk(gcs, mount, small_disk, rng, note):
    mounted = mount("--temp-dir", small_disk.folder, "--cache-dir", small_disk.folder / "cache")
    ledger = Ledger(gcs)

    def attempt():
        writer = run(*WRITER, mounted.folder, rng.getrandbits(32), 4)
        ledger.check(writer.stdout, mounted)
        if writer.status != 0:
            assert_blames_the_disk(writer)
        return writer.status == 0

    note("full disks", run_as_the_disk_grows(small_disk, rng, attempt, short_of="bytes"))
    mounted.stop()
    assert gcs.names(".joist_tmp/") == [] and set(os.listdir(small_disk.folder)) <= {"cache"}


def test_a_flaky_bucket(gcs, mount, rng, scaled, note):
    mounted = mount()
    with flaky_bucket(gcs, rng, note):
        writer = succeed(*WRITER, mounted.folder, rng.getrandbits(32), max(scaled(60), 4))
        assert not Ledger(gcs).check(writer.stdout, mounted)
        mounted.stop()
    assert gcs.names(".joist_tmp/") == []
