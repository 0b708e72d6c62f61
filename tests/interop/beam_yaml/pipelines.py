"""Runs a YAML file through `joist run`, and reads what it wrote."""

import json
import textwrap

from harness import joist


def run(folder, text, *flags, command="run"):
    (folder / "p.yaml").write_text(textwrap.dedent(text).lstrip("\n"))
    return joist(command, "p.yaml", *flags, cwd=folder)


def plain(value):
    """Without the differences that mean nothing: absent or null, 1 or 1.0, the last bits."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return int(value) if value.is_integer() else round(value, 9)
    return value


def in_order(rows):
    return sorted(map(plain, rows), key=lambda row: json.dumps(row, sort_keys=True))


def read_rows(folder, prefix="out"):
    shards = list(folder.glob(prefix + "*-of-*"))
    assert shards, f"nothing was written to {prefix}"
    return in_order(
        json.loads(line) for shard in shards for line in shard.read_bytes().splitlines()
    )
