"""What is downloaded, and when. These count requests and bytes, and time nothing."""

import mmap
import os
import random
import subprocess

import pytest
from emulator import wait_until
from mounts import MB

DATA = random.Random(4).randbytes(48 * MB)


def requested(gcs, operation):
    return [entry["name"] for entry in gcs.state()["log"] if entry["op"] == operation]


def test_a_file_read_in_order_comes_once_over_many_connections(gcs, mount):
    gcs.put("big", DATA)
    gcs.configure(delay=0.02)
    assert (mount() / "big").read_bytes() == DATA
    state = gcs.state()
    assert state["most_at_once"] >= 6 and state["bytes_sent"] < 1.1 * len(DATA)


@pytest.mark.parametrize(("size", "count"), [(4096, 100), (100_000, 40), (MB, 10)])
def test_random_reads_download_little_more_than_they_read(gcs, mount, size, count):
    gcs.put("big", DATA)
    with open(mount() / "big", "rb", buffering=0) as file:
        for offset in random.Random(1).sample(range(0, len(DATA) - size, 4096), count):
            assert os.pread(file.fileno(), size, offset) == DATA[offset : offset + size]
    assert gcs.state()["bytes_sent"] < 1.6 * size * count
    assert gcs.state()["requests"]["read"] < 2 * count + 8


@pytest.mark.parametrize(
    ("advice", "flags", "each"),
    [(mmap.MADV_RANDOM, [], 4), (mmap.MADV_NORMAL, [], 128), (0, ["--max-read-ahead-kb=16"], 16)],
)
def test_a_stray_fault_of_a_mapping_costs_the_kernels_read_ahead(gcs, mount, advice, flags, each):
    gcs.put("big", DATA)
    with (
        open(mount(*flags) / "big", "rb") as file,
        mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as mapped,
    ):
        mapped.madvise(advice)
        for offset in random.Random(1).sample(range(len(DATA)), 50):
            assert mapped[offset] == DATA[offset]
    assert gcs.state()["bytes_sent"] < 1.5 * 50 * each * 1024


def test_a_large_file_goes_up_in_parallel_and_needs_no_temporary_disk(gcs, mount, tmp_path):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=10m", "small", tmp_path], check=True)
    here = mount("--temp-dir", tmp_path)
    gcs.inject("hold", "insert", times=-1)
    with open(here / "big", "wb", buffering=0) as file:
        file.write(DATA[: 32 * MB])
        gcs.wait_until_held(3)
        gcs.heal()
        file.write(DATA[32 * MB :])
    assert gcs.get("big") == DATA
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def put_photos(gcs, count, extensions=("jpg",)):
    for number in range(count):
        for extension in extensions:
            gcs.put(f"d/{number:03}.{extension}", DATA[number : number + 1000])


def test_the_next_files_are_fetched_ahead_of_a_reader_in_order(gcs, mount):
    put_photos(gcs, 60, ("jpg", "json"))
    folder = mount() / "d"
    photos = sorted(folder.glob("*.jpg"))
    for photo in photos[:10]:
        photo.read_bytes()
    wait_until(lambda: "d/015.jpg" in requested(gcs, "read"))
    for number, photo in enumerate(photos):
        assert photo.read_bytes() == DATA[number : number + 1000]
    assert sorted(requested(gcs, "read")) == [f"d/{photo.name}" for photo in photos]


def test_nothing_is_fetched_ahead_of_a_reader_out_of_order(gcs, mount):
    put_photos(gcs, 200)
    here = mount()
    photos = random.Random(1).sample(sorted((here / "d").iterdir()), 10)
    for photo in photos:
        photo.read_bytes()
    here.stop()
    assert requested(gcs, "read") == [f"d/{photo.name}" for photo in photos]


def test_a_file_fetched_ahead_is_not_served_after_it_is_rewritten(gcs, mount):
    put_photos(gcs, 20)
    photos = sorted((mount() / "d").iterdir())
    for photo in photos[:5]:
        photo.read_bytes()
    wait_until(lambda: "d/007.jpg" in requested(gcs, "read"))
    photos[6].write_text("new")
    os.rename(photos[6], photos[7])
    assert photos[7].read_text() == "new"


def test_naming_files_one_by_one_gets_their_folder_listed(gcs, mount):
    put_photos(gcs, 200)
    here = mount()
    for number in range(200):
        (here / f"d/{number:03}.jpg").stat()
    assert gcs.state()["requests"]["stat"] < 100


def test_a_walk_lists_each_folder_once_and_a_glance_lists_one(gcs, mount):
    for number in range(40):
        gcs.put(f"{number % 4}/{number}/file", "")
    here = mount()
    gcs.reset_counters()
    os.listdir(here)
    os.listdir(here / "0")
    assert gcs.state()["requests"] == {"list": 2}
    fresh = mount()
    gcs.reset_counters()
    gcs.configure(delay=0.01)
    assert sum(len(files) for _, _, files in os.walk(fresh)) == 40
    assert 45 <= gcs.state()["requests"]["list"] < 60


@pytest.mark.parametrize("alphabet", ["0123456789", "0123456789abcdef", "ab-.é_Z9", "01/"])
def test_a_large_folder_is_listed_whole_in_stretches(gcs, mount, tmp_path, alphabet):
    rng = random.Random(1)
    words = {"".join(rng.choices(alphabet, k=rng.randrange(1, 9))) for _ in range(400)}
    names = {f"x{word}" for word in words}
    (tmp_path / "empty").touch()
    gcs.seed((f"d/{name}", tmp_path / "empty") for name in names)
    folders = {name.partition("/")[0] for name in names if "/" in name}
    files = {name + "\n" * (name in folders) for name in names if "/" not in name}
    gcs.configure(page_size=12, delay=0.01)
    here = mount()
    for _ in range(2):
        gcs.reset_counters()
        assert os.listdir(here / "d") == sorted(folders | files)
        assert gcs.state()["requests"]["list"] < 10 + 4 * len(folders | files) / 12
    assert gcs.state()["most_at_once"] > (3 if alphabet.isalnum() else 0)
