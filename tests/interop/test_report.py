"""What people see of a run: the report in a browser, and progress on a terminal and in a log."""

import os
import pty
import re
import subprocess
import threading

import pytest
from browser import MARKUP, Page, needs_browser
from harness import JOIST, run_images, write_jsonl
from servers import PICTURE, Site, reply


@needs_browser
def test_a_browser_shows_captions_and_urls_as_text(tmp_path):
    name = MARKUP.replace("/", "")
    (tmp_path / name).write_bytes(PICTURE)
    rows = [{"id": MARKUP, "url": name, "caption": "shown " + MARKUP}, {"url": "gone " + name}]
    run = run_images(write_jsonl(tmp_path / "m.jsonl", rows), tmp_path / "out")

    page = Page.in_browser(run.output / "_report.html")

    assert "shown " + MARKUP in page.text and "gone " + name in page.text
    assert "file_not_found" in page.text and "decode" in page.text
    assert not [tag for tag, _ in page.tags if tag in ("script", "a", "link")]
    [picture] = [attributes["src"] for tag, attributes in page.tags if tag == "img"]
    assert picture.startswith("data:image/jpeg;base64,")


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_rate_time_left_and_rejects(tmp_path, terminal):
    status = re.compile(r"75%  3/4  \d+ rows/s  .+ left  1 rejected")
    release = threading.Event()
    reader, writer = pty.openpty() if terminal else os.pipe()
    with Site() as site:
        site.routes = {"/0": reply(404), "/1": lambda it: release.wait(60) and reply()(it)}
        manifest = write_jsonl(tmp_path / "m.jsonl", [site.url(f"/{n}") for n in range(4)])
        command = [JOIST, "images", manifest, "-o", tmp_path / "out", "--allow-private-hosts"]
        with subprocess.Popen(command, stderr=writer, env={**os.environ, "TERM": "xterm"}) as run:
            os.close(writer)
            shown = b""
            while not status.search(shown.decode(errors="replace")):
                shown += (more := os.read(reader, 4096))
                assert more, shown
            release.set()
    os.close(reader)

    assert run.returncode == 0
    assert ("█".encode() in shown, b"\r" in shown, b"\x1b" in shown) == (terminal,) * 3
