"""A pipeline whose shuffle spills, and the checks of its output."""

import json
import re

import pyarrow.parquet as pq
from harness import JOIST

ROWS = 60_000
KEYS = ROWS // 3
SHARD = re.compile(r"groups-(\d+)-of-(\d+)")


def text_of(row):
    return f"{row:09}" * 25


def rows_as_json():
    return "".join(
        f'{{"key": {row % KEYS}, "row": {row}, "text": "{text_of(row)}"}}\n' for row in range(ROWS)
    )


def write_pipeline(folder, source, output, temp_folder):
    """Returns the command that runs it."""
    combine = {"rows": {"value": "row", "fn": "group"}, "texts": {"value": "text", "fn": "group"}}
    steps = [
        {"type": "ReadFromJson", "config": {"path": str(source)}},
        {"type": "Combine", "config": {"group_by": "key", "combine": combine}},
        {"type": "WriteToParquet", "config": {"path": f"{output}/groups"}},
    ]
    file = folder / "group.yaml"
    file.write_text(json.dumps({"pipeline": {"type": "chain", "transforms": steps}}))
    return JOIST, "run", file, "--threads=2", "--memory-limit=16MB", "--temp-folder", temp_folder


def check_groups(output):
    """What holds at any moment: each shard is whole and right, no key is there twice, and none is
    missing if the shards' names say that all are there. Returns whether they do."""
    keys, counts = [], []
    for shard in output.glob("[!.]*"):
        counts.append(int(SHARD.fullmatch(shard.name)[2]))
        table = pq.read_table(shard).to_pydict()
        for key, rows, texts in zip(table["key"], table["rows"], table["texts"], strict=True):
            due = list(range(key, ROWS, KEYS))
            assert (sorted(rows), sorted(texts)) == (due, list(map(text_of, due))), "a wrong group"
        keys += table["key"]
    assert len(set(counts)) <= 1, "the shards are from two runs"
    assert len(keys) == len(set(keys)), "groups doubled"
    complete = counts != [] and len(counts) == counts[0]
    assert not complete or len(keys) == KEYS, "groups lost"
    return complete


def check_finished(output):
    assert check_groups(output), "shards are missing"
    assert list(output.glob(".*")) == [], "left over"
