"""The manual's commands for runners, with this machine's addresses and folders."""

import shlex

from harness import JOIST
from test_docs import blocks


def commands(page, replacements):
    """Each `joist` command of a page, as its words."""
    text = "".join(blocks(f"docs/{page}", "sh")).replace("\\\n", "")
    for shown, real in replacements.items():
        assert shown in text
        text = text.replace(shown, str(real))
    lines = (shlex.split(line, comments=True) for line in text.splitlines())
    return [[JOIST, *words[1:]] for words in lines if words[:1] == ["joist"]]
