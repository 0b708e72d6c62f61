"""What people see of a run: the report in a browser, and progress on a terminal and in a log."""

import os
import pty
import re
import shutil
import subprocess
import threading
from html.parser import HTMLParser

import pytest
from harness import JOIST, run_images, write_jsonl
from servers import PICTURE, Site, reply

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
MARKUP = '"><script>document.title=1</script><img src=x>{{ name }}&amp;'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


@pytest.mark.skipif(not CHROMIUM, reason="chromium is not on the PATH")
def test_a_browser_shows_captions_and_urls_as_text(tmp_path):
    name = MARKUP.replace("/", "")
    (tmp_path / name).write_bytes(PICTURE)
    rows = [{"id": MARKUP, "url": name, "caption": "shown " + MARKUP}, {"url": "gone " + name}]
    run = run_images(write_jsonl(tmp_path / "m.jsonl", rows), tmp_path / "out")
    command = [CHROMIUM, "--headless", "--disable-gpu", "--no-first-run", "--disable-sync"]
    command += ["--disable-background-networking", "--disable-component-update"]
    command += ["--no-sandbox"] if os.geteuid() == 0 else []
    command += [f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]

    page = Page(
        subprocess.check_output(
            [*command, (run.output / "_report.html").as_uri()], text=True, timeout=120
        )
    )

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
