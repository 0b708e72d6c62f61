"""docs/moving-from-gcsfuse.md."""

import re

from harness import joist
from test_docs import first_cells, run_page

PAGE = "docs/moving-from-gcsfuse.md"


def test_the_flags_to_remove_are_refused_by_name():
    flags = re.findall(r"`(--[\w-]+)`", first_cells(PAGE, after="Remove these:"))
    assert len(flags) > 20
    for flag in flags:
        done = joist("mount", flag)
        assert done.returncode == 2 and f"no flag {flag}" in done.stderr


def test_the_example_runs(gcs, tmp_path):
    gcs.create_bucket("my-bucket")
    gcs.put("cat.jpg", b"", "my-bucket")
    assert run_page(PAGE, tmp_path, gcs.env) == "cat.jpg\n"
