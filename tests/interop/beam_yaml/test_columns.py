"""Steps that pass columns to each other, on more rows than a batch or a page holds."""

import json
import random

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pipelines import in_order, read_rows, run

SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "small": pa.int16(),
        "name": pa.string(),
        "tags": pa.list_(pa.string()),
        "place": pa.struct({"ok": pa.bool_(), "at": pa.list_(pa.float32())}),
        "counts": pa.map_(pa.string(), pa.list_(pa.int64())),
    }
)


def make_rows(count):
    rng = random.Random(count)

    def maybe(value):
        return None if rng.random() < 0.2 else value

    def some(make):
        return [maybe(make()) for _ in range(rng.randrange(4))]

    def word():
        return "é" * rng.randrange(30) + str(rng.randrange(10**6))

    return [
        {
            "id": i << 20,
            "small": maybe(rng.randrange(-9, 9)),
            "name": maybe(word()),
            "tags": some(word),
            "place": maybe(
                {"ok": maybe(i % 3 == 0), "at": maybe(some(lambda: rng.randrange(99) / 4))}
            ),
            "counts": maybe(
                [(key, maybe(some(lambda: -rng.getrandbits(40)))) for key in "ab"[: i % 3]]
            ),
        }
        for i in range(count)
    ]


def store(rows, path, schema=SCHEMA):
    """Pages end at other rows in each column."""
    table = pa.Table.from_pylist(rows, schema)
    pq.write_table(table, path, 3001, data_page_size=2000, write_batch_size=7, use_dictionary=False)


def step(kind, after=None, name=None, **config):
    return {"type": kind, "name": name or kind, "config": config} | (
        {"input": after} if after else {}
    )


def start(folder, *steps, flags=()):
    done = run(folder, json.dumps({"pipeline": steps}, indent=1), *flags)
    assert done.returncode == 0, done.stderr


def written(folder):
    shards = (pq.read_table(path, page_checksum_verification=True) for path in folder.glob("out-*"))
    return pa.concat_tables(shards).sort_by("id").to_pylist()


@pytest.mark.parametrize(
    "middle",
    [
        step("Filter", "In", "Middle", keep="len(tags) < 9"),
        step("Reshuffle", "In", "Middle"),
        step("Join", {"a": "In", "b": "In"}, "Middle", equalities="id", fields={"a": [], "b": "*"}),
        step(
            "MLTransform",
            "In",
            "Middle",
            write_artifact_location="saved",
            transforms=[
                {"type": "ApplyBuckets", "config": {"columns": ["small"], "bucket_boundaries": [0]}}
            ],
        ),
    ],
    ids=lambda middle: middle["type"],
)
def test_nested_values_and_nulls_pass_unchanged(middle, tmp_path):
    rows = make_rows(5000)
    store(rows, tmp_path / "in")
    read = step("ReadFromParquet", name="In", path="in", columns=SCHEMA.names[::-1])
    start(tmp_path, read, middle, step("WriteToParquet", "Middle", path="out"))
    if middle["type"] == "MLTransform":
        for row in rows:
            row["small"] = None if row["small"] is None else [int(row["small"] >= 0)]
    assert written(tmp_path) == rows


def test_explode_and_partition_fill_several_batches(tmp_path):
    rows = make_rows(3000)
    store(rows, tmp_path / "in")
    start(
        tmp_path,
        step("ReadFromParquet", path="in", columns=["id", "tags", "place"]),
        step("Explode", "ReadFromParquet", fields=["tags"]),
        step("Partition", "Explode", by="'a' if tags else None", outputs=["a"], unknown_output="b"),
        step("WriteToJson", "Partition.a", "A", path="out"),
        step("WriteToJson", "Partition.b", "B", path="rest"),
    )
    items = [{"id": r["id"], "tags": tag, "place": r["place"]} for r in rows for tag in r["tags"]]
    assert read_rows(tmp_path) == in_order(item for item in items if item["tags"])
    assert read_rows(tmp_path, "rest") == in_order(item for item in items if not item["tags"])


def test_text_that_is_not_utf8_costs_only_its_rows(tmp_path):
    names, tags = [b"a"] * 3000, [[b"b"]] * 3000
    names[0] = names[1024] = b"\xff"
    tags[1025] = tags[2999] = [b"b", b"\xc3"]
    columns = {
        "id": range(3000),
        "name": pa.array(names).view(pa.string()),
        "tags": pa.array(tags).view(pa.list_(pa.string())),
    }
    pq.write_table(pa.table(columns), tmp_path / "in", write_statistics=False)
    start(
        tmp_path,
        step("ReadFromParquet", name="In", path="in", error_handling={"output": "bad"}),
        step("WriteToParquet", "In", path="out"),
        step("WriteToJson", "In.bad", path="bad"),
    )
    bad = [0, 1024, 1025, 2999]
    assert [row["id"] for row in written(tmp_path)] == [i for i in range(3000) if i not in bad]
    assert sorted(row["element"]["line"] - 1 for row in read_rows(tmp_path, "bad")) == bad


@pytest.mark.parametrize("kind", ["inner", "left", "right", "outer"])
def test_a_join_larger_than_memory_agrees_with_sql(kind, tmp_path):
    """One key has more rows on each side than a table holds, and shares its part with others."""
    for name, first in {"a": 0, "b": 10_000}.items():
        keys = [*range(first, first + 20_000), *[None] * 500, *[-1] * 200]
        texts = [f"{name}{i}" + "." * (4000 if key == -1 else 0) for i, key in enumerate(keys)]
        pq.write_table(pa.table({"k": keys, name: texts}), tmp_path / f"{name}.parquet")
    start(
        tmp_path,
        *(step("ReadFromParquet", name=name, path=f"{name}.parquet") for name in "ab"),
        step("Join", {"a": "a", "b": "b"}, type=kind, equalities="k"),
        step("MapToFields", "Join", fields={x: f"({x} or '')[:6]" for x in "ab"}),
        step("WriteToParquet", "MapToFields", path="out"),
        flags=["--memory-limit", "16MB", "--threads", "2"],
    )
    expected = f"""select coalesce(a[:6], ''), coalesce(b[:6], '') from '{tmp_path}/a.parquet'
        {kind.replace("outer", "full")} join '{tmp_path}/b.parquet' using (k) order by all"""
    got = f"select a, b from read_parquet('{tmp_path}/out-*') order by all"
    assert duckdb.sql(got).fetchall() == duckdb.sql(expected).fetchall()
