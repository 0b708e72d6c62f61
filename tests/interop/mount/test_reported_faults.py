"""Faults that users have reported of other mounts, each under the number of its report."""

import ctypes
import gzip
import mmap
import os
import random
import shutil
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from mounts import MB, drop_pages, fails_with

DATA = random.Random(3).randbytes(48 * MB)


def test_gcsfuse_77_a_full_temporary_disk_publishes_nothing(gcs, mount, tmp_path):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "small", tmp_path]).returncode:
        pytest.skip("cannot mount a small disk")
    gcs.put("file", "precious")
    here = mount("--temp-dir", tmp_path)
    file = os.open(here / "file", os.O_WRONLY | os.O_TRUNC)
    with fails_with("ENOSPC"):
        for _ in range(20):
            os.write(file, DATA[:100_000])
    with fails_with("ENOSPC"):
        os.pwrite(file, b"x", 0)
    with fails_with("ENOSPC"):
        os.close(file)
    assert gcs.get("file") == b"precious" == (here / "file").read_bytes()
    (here / "file").write_text("small")
    assert gcs.get("file") == b"small"
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_gcsfuse_671_an_object_encoded_as_gzip_reads_as_stored(gcs, mount):
    stored = gzip.compress(DATA[: 5 * MB], 1)
    gcs.put("file", stored, contentEncoding="gzip")
    path = mount() / "file"
    with open(path, "rb") as file:
        assert os.pread(file.fileno(), 100, 4 * MB) == stored[4 * MB :][:100]
        gcs.inject("ignore_range", "read", times=-1)
        assert file.read() == stored
    with fails_with("ENOTSUP"):
        open(path, "ab").close()


def test_gcsfuse_644_a_folder_is_renamed_by_default(gcs, mount):
    for number in range(150):
        gcs.put(f"temp/variables/{number}", str(number))
    here = mount()
    os.rename(here / "temp", here / "model")
    assert gcs.names() == sorted(f"model/variables/{number}" for number in range(150))
    assert (here / "model/variables/7").read_text() == "7"
    limited = mount("--rename-dir-limit=100")
    with fails_with("EMFILE"):
        os.rename(limited / "model", limited / "other")


@pytest.mark.parametrize("size", [10, 20 * MB])
def test_gcsfuse_2570_an_open_new_file_is_renamed(gcs, mount, size):
    gcs.put("final", "old")
    here = mount()
    with open(here / "temp", "wb", buffering=0) as file:
        file.write(DATA[:size])
        os.rename(here / "temp", here / "final")
        assert gcs.get("final") == b"old"
        file.write(b"end")
    assert gcs.get("final") == DATA[:size] + b"end" and gcs.stat("temp") is None


def test_gcsfuse_4204_handles_follow_renames(gcs, mount):
    gcs.put("a/read", DATA[: 9 * MB])
    gcs.put("a/written", "start")
    here = mount()
    with open(here / "a/read", "rb") as read, open(here / "a/written", "ab", 0) as written:
        assert read.read(10) == DATA[:10]
        written.write(b" middle")
        os.rename(here / "a/read", here / "a/read2")
        assert os.pread(read.fileno(), 10, 4 * MB) == DATA[4 * MB :][:10]
        os.rename(here / "a", here / "b")
        assert read.read() == DATA[10 : 9 * MB]
        written.write(b" end")
    os.utime(here / "b/read2", (5, 5))
    assert gcs.names() == ["b/read2", "b/written"] and gcs.get("b/written") == b"start middle end"


def test_gcsfuse_2783_rewriting_one_file_outlasts_the_rate_limit(gcs, mount):
    path = mount() / "status"
    for step in range(5):
        gcs.inject(429, "insert", times=4)
        path.write_text(str(step))
        assert gcs.get("status").decode() == str(step)
    assert gcs.state()["requests"]["insert"] == 25


def test_gcsfuse_234_one_listing_answers_every_stat(gcs, mount):
    for number in range(500):
        gcs.put(f"{number}/x" if number % 10 == 0 else str(number), "")
    here = mount()
    gcs.reset_counters()
    listed = subprocess.run(["ls", "-l", here], check=True, capture_output=True, text=True)
    assert len(listed.stdout.splitlines()) == 501
    assert gcs.state()["requests"] == {"list": 1}


def test_gcsfuse_1016_signals_abort_nothing(gcs, mount):
    """Through libc, since Python would try again by itself."""
    libc = ctypes.CDLL(None, use_errno=True)
    path = os.fsencode(mount() / "folder")
    old_handler = signal.signal(signal.SIGUSR1, lambda *_: None)
    gcs.inject("hold", "insert")

    def interrupt():
        gcs.wait_until_held()
        for _ in range(20):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
            gcs.state()
        gcs.heal()

    with ThreadPoolExecutor(1) as pool:
        interrupter = pool.submit(interrupt)
        assert libc.mkdir(path, 0o755) == 0, ctypes.get_errno()
        interrupter.result()
    signal.signal(signal.SIGUSR1, old_handler)
    assert gcs.names() == ["folder/"]


def test_mountpoint_566_many_readers_and_writers_share_one_budget(gcs, mount):
    size = 20 * MB
    for number in range(12):
        gcs.put(f"in/{number}", DATA[number : number + size])
    here = mount("--memory-limit=64MB")
    (here / "out").mkdir()
    idle = here.memory("VmRSS")
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(lambda n: shutil.copyfile(here / f"in/{n}", here / f"out/{n}"), range(12)))
    # Each thread and connection has a buffer of its own, outside the budget.
    assert here.memory("VmHWM") - idle < 64 * MB + 32 * MB
    assert all(gcs.get(f"out/{n}") == DATA[n : n + size] for n in range(12))


def test_mountpoint_520_there_is_room(mount):
    usage = shutil.disk_usage(mount())
    assert usage.free == usage.total >= 1 << 50


def test_mountpoint_630_a_listing_can_go_back(gcs, mount):
    for number in range(600):
        gcs.put(f"{number:0100}", "")
    script = """opendir D, $ARGV[0] or die; readdir D for 1..50; $place = telldir D;
        @rest = readdir D; seekdir D, $place; @again = readdir D; "@rest" eq "@again" or die;
        open F, ">$ARGV[0]/new"; close F; rewinddir D; @all = readdir D;
        print @rest + 0, " ", @all + 0"""
    done = subprocess.run(["perl", "-e", script, mount()], check=True, capture_output=True)
    assert done.stdout == b"552 603"


def test_diffusers_10280_streams_that_share_a_mapping_are_each_read_ahead_of(gcs, mount):
    gcs.put("weights", DATA)
    path = mount() / "weights"
    drop_pages(path)
    step = 64 * 1024
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as mapped:
        for offset in range(0, 16 * MB, step):
            for start in (0, 16 * MB, 32 * MB):
                at = start + offset
                assert mapped[at : at + step] == DATA[at : at + step]
    state = gcs.state()
    assert state["requests"]["read"] < len(DATA) / (128 * 1024) * 0.6
    assert state["bytes_sent"] < 1.5 * len(DATA)
