"""The disk cache."""

import mmap
import os
import random
import stat
import subprocess

import pytest
from emulator import wait_until
from mounts import MB, drop_pages

DATA = random.Random(5).randbytes(12 * MB)


def entries(cache):
    return [path for path in cache.glob("joist-1/*/*") if not path.suffix]


def test_the_cache_survives_a_remount_and_never_serves_an_old_generation(gcs, mount, tmp_path):
    files = {"small": DATA[:1000], "large": DATA, "changed": b"old"}
    for name, data in files.items():
        gcs.put(name, data)
    first = mount("--cache-dir", tmp_path)
    assert {name: (first / name).read_bytes() for name in files} == files
    wait_until(lambda: len(entries(tmp_path)) == 3)
    first.kill()

    gcs.put("changed", "new")
    gcs.reset_counters()
    second = mount("--cache-dir", tmp_path)
    assert {name: (second / name).read_bytes() for name in files} == files | {"changed": b"new"}
    assert gcs.state()["requests"]["read"] == 1
    assert stat.S_IMODE((tmp_path / "joist-1").stat().st_mode) == 0o700


def cached_mount(gcs, mount, cache):
    gcs.put("file", DATA)
    first = mount("--cache-dir", cache)
    (first / "file").read_bytes()
    first.stop()
    gcs.reset_counters()
    return mount("--cache-dir", cache)


def bytes_read_by(here):
    with open(f"/proc/{here.process.pid}/io") as io:
        return int(io.readline().split()[1])


@pytest.mark.parametrize("permitted", [True, False])
def test_the_kernel_reads_cached_files_itself_where_it_may(gcs, mount, tmp_path, permitted):
    cache = tmp_path
    if not permitted:  # Passthrough is refused for files of a stacked file system.
        cache, *layers = (tmp_path / name for name in ("cache", "lower", "upper", "work"))
        for folder in (cache, *layers):
            folder.mkdir()
        options = "lowerdir={},upperdir={},workdir={}".format(*layers)
        subprocess.run(["mount", "-t", "overlay", "-o", options, "overlay", cache], check=True)
    here = cached_mount(gcs, mount, cache)
    before = bytes_read_by(here)
    with open(here / "file", "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as m:
        assert m[:] == DATA == (here / "file").read_bytes()
    assert gcs.state()["requests"]["read"] == 0
    kernel = tuple(map(int, os.uname().release.split(".")[:2]))
    if not permitted:
        subprocess.run(["umount", "--lazy", cache], check=True)
    elif kernel < (6, 9) or "refuses passthrough" in here.log:
        pytest.skip("the kernel does not permit passthrough")
    assert (bytes_read_by(here) - before < MB) == permitted


def test_a_cached_file_can_be_written_while_it_is_read(gcs, mount, tmp_path):
    path = cached_mount(gcs, mount, tmp_path) / "file"
    with open(path, "rb") as reader:
        with open(path, "r+b") as writer:
            writer.write(b"new")
        drop_pages(path)
        assert path.read_bytes() == b"new" + DATA[3:] == gcs.get("file")
        assert reader.read() in (DATA, b"new" + DATA[3:])
        assert os.fstat(reader.fileno()).st_size == len(DATA)


def test_the_cache_keeps_to_its_size_and_drops_the_oldest(gcs, mount, tmp_path):
    for number in range(6):
        gcs.put(str(number), DATA[number : number + MB])
    gcs.put("huge", DATA)
    here = mount("--cache-dir", tmp_path, "--file-cache-max-size-mb=3")
    for number in (5, 4, 3, 2, 1):
        data = (here / str(number)).read_bytes()
        wait_until(lambda data=data: data in [path.read_bytes() for path in entries(tmp_path)])
    assert (here / "huge").read_bytes() == DATA
    here.stop()
    held = {path.read_bytes() for path in tmp_path.glob("*/*/*")}
    assert held == {DATA[number : number + MB] for number in (1, 2, 3)}
    mount("--cache-dir", tmp_path, "--file-cache-max-size-mb=1")
    assert len(entries(tmp_path)) == 1


def test_a_range_read_caches_the_file_only_when_asked_to(gcs, mount, tmp_path):
    gcs.put("file", DATA)
    for asked in (False, True):
        here = mount("--cache-dir", tmp_path, f"--file-cache-cache-file-for-range-read={asked}")
        with open(here / "file", "rb") as file:
            assert os.pread(file.fileno(), 10, 5 * MB) == DATA[5 * MB :][:10]
        if asked:
            wait_until(lambda: entries(tmp_path))
        here.stop()
        assert [path.read_bytes() for path in tmp_path.glob("*/*/*")] == [DATA] * asked


def test_damaged_downloads_and_entries_are_left_out(gcs, mount, tmp_path):
    here = cached_mount(gcs, mount, tmp_path)
    os.truncate(entries(tmp_path)[0], 5)
    gcs.inject("corrupt", "read", skip=2)
    (here / "file").read_bytes()
    here.stop()
    assert entries(tmp_path) == [] and "checksum differs" in here.log
    assert (mount("--cache-dir", tmp_path) / "file").read_bytes() == DATA


def test_a_full_cache_disk_fails_no_read(gcs, mount, tmp_path):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=20m", "small", tmp_path], check=True)
    gcs.put("file", DATA)
    here = mount("--cache-dir", tmp_path)
    (tmp_path / "other").write_bytes(bytes(19 * MB))
    assert (here / "file").read_bytes() == DATA
    here.stop()
    assert "No space left" in here.log and list(tmp_path.glob("*/*/*")) == []
    subprocess.run(["umount", tmp_path], check=True)


def test_two_mounts_share_a_cache_folder_without_meeting(gcs, mount, tmp_path):
    gcs.put("file", "text")
    for here in [mount("--cache-dir", tmp_path) for _ in range(2)]:
        assert (here / "file").read_text() == "text"
        here.stop()
    assert sorted(path.parent.name for path in entries(tmp_path)) == ["bucket.0", "bucket.1"]
