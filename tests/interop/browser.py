"""Pages as a headless Chromium holds them after loading."""

import os
import shutil
import subprocess
import tempfile
from html.parser import HTMLParser

import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
MARKUP = '"><script>document.title=1</script><img src=x>{{ name }}&amp;'

needs_browser = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on the PATH")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    @classmethod
    def in_browser(cls, path):
        command = [CHROMIUM, "--headless", "--disable-gpu", "--no-first-run", "--disable-sync"]
        command += ["--disable-background-networking", "--disable-component-update"]
        command += ["--no-sandbox"] if os.geteuid() == 0 else []
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
            command += [f"--user-data-dir={profile}", "--dump-dom", path.as_uri()]
            return cls(subprocess.check_output(command, text=True, timeout=120))
