"""A pipeline whose shuffle spills, under kills, full disks and a flaky bucket."""

import os
import time

import pytest
from faults import assert_blames_the_disk, flaky_bucket, run_as_the_disk_grows
from grouping import check_finished, check_groups, rows_as_json, write_pipeline
from victims import Victim, land_kills, open_files, run, succeed


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    file = tmp_path_factory.mktemp("source") / "rows.json"
    file.write_text(rows_as_json())
    return file


def identities(output):
    return {(file.name, file.stat().st_mtime_ns) for file in output.glob("[!.]*")}


def test_kills(source, tmp_path, rng, scaled, note):
    output, spills = tmp_path / "out", tmp_path / "spills"
    spills.mkdir()
    command = write_pipeline(tmp_path, source, output, spills)
    untouched = spills.stat().st_mtime_ns
    whole = succeed(*command).cost
    check_finished(output)

    def attempt():
        names, before = set(os.listdir(output)), identities(output)
        with Victim(*command) as victim:
            # Replacing the old shards is too short to be met by chance.
            if rng.random() < 0.2:
                victim.run_until(lambda: names - set(os.listdir(output)), every=0.0002)
                time.sleep(rng.uniform(0, 0.002))
            else:
                victim.run_for(rng.uniform(0, whole))
            spilling = any(path.startswith(f"{spills}/") for path in open_files(victim.pid))
        assert victim.killed or victim.status == 0, victim.stderr
        assert spills.stat().st_mtime_ns == untouched, "a spill file has had a name"
        if identities(output) != before:
            check_groups(output)
        return victim.killed and spilling

    note("kills of a shuffle that had spilled", land_kills(scaled(35), attempt))
    succeed(*command)
    check_finished(output)


@pytest.mark.parametrize("full", ["spills", "out"])
def test_a_full_disk(full, source, small_disk, tmp_path, rng, note):
    folders = {name: tmp_path / name for name in ("spills", "out")}
    folders[full] = small_disk.folder / full
    folders["spills"].mkdir()
    command = write_pipeline(tmp_path, source, folders["out"], folders["spills"])

    def attempt():
        done = run(*command)
        assert os.listdir(folders["spills"]) == []
        if done.status != 0:
            assert_blames_the_disk(done)
            assert list(folders["out"].glob("*")) == []
        return done.status == 0

    note("full disks", run_as_the_disk_grows(small_disk, rng, attempt, short_of="bytes"))
    check_finished(folders["out"])


def test_a_flaky_bucket(source, gcs, tmp_path, rng, scaled, note):
    gcs.seed([("rows.json", source)])
    command = write_pipeline(tmp_path, gcs.path("rows.json"), gcs.path("out"), tmp_path)
    with flaky_bucket(gcs, rng, note):
        for turn in range(scaled(3)):
            succeed(*command, env=gcs.env)
            check_finished(gcs.download("out/", tmp_path / f"copy-{turn}"))
