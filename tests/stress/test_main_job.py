"""`joist images` under kills, full disks, a flaky server and a flaky bucket."""

import json
import os
import shutil
import time

import pytest
from faults import (
    SERVER_FAULTS,
    FlakyRoute,
    assert_blames_the_disk,
    flaky_bucket,
    run_as_the_disk_grows,
    wait_for_last_requests,
)
from harness import JOIST
from loaders import FORMATS
from photo_set import PhotoSet, check_nothing_is_left_over, content
from servers import Site, reply
from victims import Victim, land_kills, run, succeed


class InFolder:
    """The main job on a set of photos, and its output."""

    env = None

    def __init__(self, photos, format, folder, output):
        self.photos, self.format, self.output = photos, format, output
        self.manifest = photos.write(folder / "photos")

    def command(self, side, *flags):
        sizes = ["--size", side, "--shard-rows", self.photos.shard_rows, "--format", self.format]
        return JOIST, "images", self.manifest, "--output", self.output, *sizes, *flags

    def names(self):
        """Those at the top, and in the journal."""
        folders = [folder for folder in (self.output, self.output / "_joist") if folder.exists()]
        return {name for folder in folders for name in os.listdir(folder)}

    def local_copy(self):
        return self.output


class InBucket(InFolder):
    def __init__(self, photos, format, folder, gcs):
        self.photos, self.format, self.gcs, self.env = photos, format, gcs, gcs.env
        self.manifest, self.output = gcs.path("photos/m.jsonl"), gcs.path("out")
        self.copy = folder / "copy"
        for name, data in photos.contents().items():
            gcs.put(f"photos/{name}", data)

    def names(self):
        names = self.gcs.names("out/")
        return {name.removeprefix("out/").removeprefix("_joist/").split("/")[0] for name in names}

    def local_copy(self):
        wait_for_last_requests(self.gcs)
        shutil.rmtree(self.copy, ignore_errors=True)
        self.gcs.download("out/", self.copy)
        # A bucket cannot rename a folder in one step, so the index marks it as whole.
        for shard in self.copy.glob("part-*"):
            if shard.is_dir() and not (shard / "metadata.jsonl").exists():
                shutil.rmtree(shard)
        return self.copy


def survive_kills(job, kills, rng):
    """Overwrites a dataset again and again, each time at another size, and resumes it."""
    side, fresh = 16, True
    whole = succeed(*job.command(side), env=job.env).cost
    shards = {name for name in job.names() if name.startswith("part-")}

    def choose_moment(victim):
        # Deleting and summing up are too short to be met by chance.
        moment = rng.choice(["any", "any", "any", "deleting", "summing up"])
        if moment == "any":
            return victim.run_for(rng.uniform(0, whole))
        victim.run_until(lambda: "_summary.json" not in job.names(), every=0.0002)
        if moment == "summing up":
            victim.run_until(lambda: not fresh or shards - job.names(), every=0.0002)
            victim.run_until(lambda: shards <= job.names(), every=0.0002)
        time.sleep(rng.uniform(0, 0.01))

    def attempt():
        nonlocal side, fresh
        before = job.names()
        if "_summary.json" in before:
            side, fresh = 16 + (side + 1) % 16, True
        with Victim(*job.command(side, *["--overwrite"] * fresh), env=job.env) as victim:
            choose_moment(victim)
        assert victim.killed or victim.status == 0, victim.stderr
        copy, after = job.local_copy(), job.names()
        fresh = (
            json.loads((copy / "_joist/job").read_text())["settings"]["size"] != f"{side}x{side}"
        )
        if victim.killed:
            job.photos.check_at_any_moment(copy, job.format)
        else:
            job.photos.check_finished(copy, job.format, side)
        return victim.killed and after != before and "_summary.json" not in after

    landed = land_kills(kills, attempt)
    succeed(*job.command(side, *["--overwrite"] * fresh), env=job.env)
    job.photos.check_finished(job.local_copy(), job.format, side)
    return landed


@pytest.mark.parametrize("format", FORMATS)
def test_kills(format, tmp_path, rng, scaled, note):
    job = InFolder(PhotoSet(1000, 50), format, tmp_path, tmp_path / "out")
    note("kills of the main job", survive_kills(job, scaled(14), rng))


@pytest.mark.parametrize("format", ["avro", "files"])
def test_kills_in_a_bucket(format, gcs, tmp_path, rng, scaled, note):
    job = InBucket(PhotoSet(120, 10), format, tmp_path, gcs)
    note("kills of the main job", survive_kills(job, scaled(10), rng))


@pytest.mark.parametrize(
    "format, short_of", [*((format, "bytes") for format in FORMATS), ("files", "files")]
)
def test_a_full_disk(format, short_of, small_disk, tmp_path, rng, scaled, note):
    photos = PhotoSet(max(scaled(1000), 100), max(scaled(100), 25))
    job = InFolder(photos, format, tmp_path, small_disk.folder / "out")

    def attempt():
        done = run(*job.command(16))
        photos.check_at_any_moment(job.output, format)
        if done.status != 0:
            assert_blames_the_disk(done)
        return done.status == 0

    note("full disks", run_as_the_disk_grows(small_disk, rng, attempt, short_of=short_of))
    photos.check_finished(job.output, format, 16)


@pytest.mark.parametrize("format", ["webdataset", "files"])
def test_a_flaky_bucket(format, gcs, tmp_path, rng, scaled, note):
    job = InBucket(PhotoSet(max(scaled(400), 24), max(scaled(40), 12)), format, tmp_path, gcs)
    with flaky_bucket(gcs, rng, note):
        succeed(*job.command(16), env=job.env)
    job.photos.check_finished(job.local_copy(), format, 16)


def test_a_flaky_server_and_kills_between_retries(tmp_path, rng, scaled, note):
    def serve(exchange):
        body = content(exchange.path.rpartition("/")[2])
        (reply(200, body) if body else reply(404))(exchange)

    with Site() as site:
        site.fallback = flaky = FlakyRoute(serve, rng.random())
        photos = PhotoSet(
            max(scaled(2000), 200), 50, url_of=lambda row, name: site.url(f"/{row}/{name}")
        )
        job = InFolder(photos, "avro", tmp_path, tmp_path / "out")
        patience = ["--retries=1", "--timeout=1", "--max-rejected=1", "--retry-rejected"]
        command = job.command(16, "--allow-private-hosts", *patience)

        def has_retryable_rows():
            return '"retryable":true' in (job.output / "_rejected.jsonl").read_text()

        for _ in range(scaled(6)):
            requests = len(site.seen) + rng.randrange(1, photos.rows // 2)
            with Victim(*command) as victim:
                victim.run_until(lambda: len(site.seen) >= requests)  # noqa: B023
        for _ in range(20):
            succeed(*command)
            if not has_retryable_rows():
                break

    shards = job.output.glob("part-*")
    rows = [row for shard in shards for row in photos.rows_in(shard, "avro", set())]
    photos.check_accounts(job.output, rows)
    check_nothing_is_left_over(job.output)
    assert set(flaky.struck) == set(SERVER_FAULTS)
    note("downloads that went wrong", len(flaky.struck))
