"""A long run of the main job, half from files and half over HTTP."""

import contextlib
import re
import shutil
import subprocess
import sys
from pathlib import Path

from harness import JOIST
from photo_set import SHADES, PhotoSet
from victims import Victim, open_files

MB = 1 << 20
SHARD_ROWS = 10_000  # The default.
# With two threads: the memory limit of 128 MB and the decoders; 64 connections and 8 open shards.
MOST_MEMORY = 160 * MB
MOST_DESCRIPTORS = 128


@contextlib.contextmanager
def serving(folder):
    command = [sys.executable, "-IS", Path(__file__).with_name("fast_server.py"), folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            yield f"http://127.0.0.1:{int(server.stdout.readline())}"
        finally:
            server.kill()


def test_memory_and_descriptors_stay_flat_and_the_counts_add_up(tmp_path, scaled, note):
    folder, output = tmp_path / "photos", tmp_path / "out"
    rows = scaled(1_000_000)
    # Rows of a shard that had the same URL would share one decode.
    files = SHADES * (min(rows // 20, SHARD_ROWS) // SHADES + 1)
    PhotoSet(0, SHARD_ROWS, files=files).write(folder)
    samples = []  # Of finished shards, memory and descriptors.

    def sample():
        memory = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{job.pid}/status").read_text())
        if memory:
            shards = len(list(output.glob("part-*")))
            samples.append((shards, int(memory[1]) * 1024, len(open_files(job.pid))))

    with serving(folder) as site:

        def url_of(row, name):
            return f"{site}/{row}/{name}" if row // 100 % 2 else name

        photos = PhotoSet(rows, SHARD_ROWS, files=files, url_of=url_of)
        flags = ["--size=16", "--threads=2", "--allow-private-hosts"]
        with Victim(JOIST, "images", photos.write(folder), "-o", output, *flags) as job:
            job.run_until(sample, every=0.05, patience=300 + rows / 1000)
    assert job.status == 0, job.stderr
    photos.check_finished(output, "avro", 16)
    shutil.rmtree(output)

    def peaks(start, end):
        shards = rows / SHARD_ROWS
        chosen = [s for s in samples if start * shards <= s[0] <= end * shards + 1]
        return max(s[1] for s in chosen), max(s[2] for s in chosen)

    memory, descriptors = peaks(0, 1)
    assert memory < MOST_MEMORY and descriptors < MOST_DESCRIPTORS
    note("rows in one run", rows)
    # A shorter run has hardly opened all the shards that it may by its first third.
    if rows >= 500_000:
        early, late = peaks(0, 1 / 3), peaks(2 / 3, 1)
        assert late[0] <= early[0] + 16 * MB and late[1] <= early[1] + 8
        for third, peak in [("first", early), ("last", late)]:
            note(f"MB of heap at most, in its {third} third", peak[0] // MB)
            note(f"descriptors at most, in its {third} third", peak[1])
