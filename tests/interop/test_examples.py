"""The example programs, run as a user runs them."""

import json
import os
import random
import signal
import subprocess
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[2] / os.environ.get("JOIST_BUILD", "build") / "examples"


def lines_of(folder: Path) -> list[bytes]:
    return [line for shard in folder.glob("out-*") for line in shard.read_bytes().split(b"\n")[:-1]]


def counts_in(folder: Path) -> Counter[bytes]:
    counts: Counter[bytes] = Counter()
    for line in lines_of(folder):
        word, count = line.rsplit(b": ", 1)
        counts[word] += int(count)
    return counts


def wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_wordcount_agrees_with_python_on_any_bytes(tmp_path: Path) -> None:
    alphabet = b"abc\x00\xff\x85\x1c  \t\n\r\x0b\x0c"
    text = bytes(random.Random(1).choices(alphabet, k=3_000_000)) + b"x" * 1000
    (tmp_path / "text").write_bytes(b"start " + text)
    flags = ["--input", "text", "--output", "out", "--memory-limit", "16MB"]
    subprocess.run([EXAMPLES / "wordcount", *flags], cwd=tmp_path, check=True)
    expected = Counter([b"start", *text.split()])
    assert counts_in(tmp_path) == expected
    assert len(lines_of(tmp_path)) == len(expected)


def test_join_pairs_each_caption_with_its_image(tmp_path: Path) -> None:
    (tmp_path / "images.jsonl").write_text('{"id": 1, "url": "a"}\n{"id": 2, "url": "b"}\n')
    captions = [(1, "x"), (1, "y"), (3, "z")]
    (tmp_path / "captions.jsonl").write_text(
        "".join(json.dumps({"image_id": id, "caption": text}) + "\n" for id, text in captions)
    )
    flags = ["--images", "images.jsonl", "--captions", "captions.jsonl", "--output", "out"]
    run = subprocess.run(
        [EXAMPLES / "join", *flags], cwd=tmp_path, check=True, capture_output=True, text=True
    )
    assert sorted(map(json.loads, lines_of(tmp_path)), key=str) == [
        {"image_id": 1, "url": "a", "caption": text} for text in "xy"
    ]
    assert "captions_without_image: 1" in run.stderr


def start_stream(folder: Path, window_seconds: int) -> subprocess.Popen[bytes]:
    (folder / "in").mkdir(exist_ok=True)
    flags = ["--input", "in", "--output", "out", "--window-seconds", str(window_seconds)]
    return subprocess.Popen([EXAMPLES / "streaming_count", *flags], cwd=folder)


def test_a_stream_writes_each_window_while_it_runs(tmp_path: Path) -> None:
    job = start_stream(tmp_path, 1)
    try:
        (tmp_path / "in/first").write_text("a\na\n")
        wait_until(lambda: counts_in(tmp_path) == {b"a": 2})
        (tmp_path / "in/second").write_text("a\nb\n")
        wait_until(lambda: counts_in(tmp_path) == {b"a": 3, b"b": 1})
    finally:
        job.kill()
        job.wait()


def test_an_interrupt_drains_the_open_window(tmp_path: Path) -> None:
    (tmp_path / "in").mkdir()
    (tmp_path / "in/old").write_text("a\n" * 500_000)
    os.utime(tmp_path / "in/old", (0, 0))
    job = start_stream(tmp_path, 10**10)
    try:
        io = Path(f"/proc/{job.pid}/io")
        wait_until(lambda: int(io.read_text().split()[1]) > 1_000_000)  # It has read the file.
        assert not lines_of(tmp_path)
        job.send_signal(signal.SIGTERM)
        assert job.wait(60) == 0
    finally:
        job.kill()
    assert counts_in(tmp_path) == {b"a": 500_000}
    assert [path.name for path in tmp_path.iterdir() if not path.name.startswith("out-")] == ["in"]
