"""The types that readers take from files hold every value unchanged."""

import json
import math

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pipelines import read_rows, run


def copy(folder, source, path, sink, prefix):
    steps = [
        {"type": f"ReadFrom{source}", "config": {"path": path}},
        {"type": f"WriteTo{sink}", "config": {"path": prefix}},
    ]
    return run(folder, json.dumps({"pipeline": {"type": "chain", "transforms": steps}}))


def test_floats_that_are_not_finite_come_back_from_json(tmp_path):
    table = pa.table(
        {
            "x": [9.5, math.nan, 10.0],
            "xs": [[math.inf], [0.5], [-math.inf]],
            "word": ["NaN", "Infinity", None],
        }
    )
    pq.write_table(table, tmp_path / "in")
    assert copy(tmp_path, "Parquet", "in", "Json", "lines").returncode == 0
    assert copy(tmp_path, "Json", "lines-*", "Parquet", "out").returncode == 0
    back = [row for shard in tmp_path.glob("out-*") for row in pq.read_table(shard).to_pylist()]
    assert sorted(map(repr, back)) == sorted(map(repr, table.to_pylist()))


@pytest.mark.parametrize(
    ("nest", "wrap"),
    [
        (lambda kind: kind, lambda x: x),
        (pa.list_, lambda x: [None, x]),
        (lambda kind: pa.struct({"x": kind}), lambda x: {"x": x}),
        (lambda kind: pa.map_(pa.string(), kind), lambda x: {"x": x}),
    ],
)
def test_a_later_file_is_not_rounded_to_the_floats_of_the_first(nest, wrap, tmp_path):
    def store(name, kind, *numbers):
        column = pa.array([wrap(x) for x in numbers], nest(kind))
        pq.write_table(pa.table({"v": column}), tmp_path / name)

    store("in-0", pa.float32(), 0.5)
    store("in-1", pa.float64(), 0.25, math.nan)
    assert copy(tmp_path, "Parquet", "in-*", "Json", "out").returncode == 0
    assert len(read_rows(tmp_path)) == 3
    for number in 0.1, 1e300:
        store("in-2", pa.float64(), number)
        done = copy(tmp_path, "Parquet", "in-*", "Parquet", "out")
        assert done.returncode == 1 and "in-2" in done.stderr and "32 bits" in done.stderr


@pytest.mark.parametrize(
    ("first", "later"), [(1, "007"), ("a", 7), (None, [7]), ([1], ["007"]), ({"x": "a"}, {"x": 7})]
)
def test_a_later_file_is_not_turned_into_text_or_out_of_it(first, later, tmp_path):
    pq.write_table(pa.table({"v": [first]}), tmp_path / "in-0")
    pq.write_table(pa.table({"v": pa.array([None], pa.array([later]).type)}), tmp_path / "in-1")
    assert copy(tmp_path, "Parquet", "in-*", "Json", "out").returncode == 0
    assert len(read_rows(tmp_path)) == 2
    pq.write_table(pa.table({"v": [later]}), tmp_path / "in-2")
    done = copy(tmp_path, "Parquet", "in-*", "Json", "out")
    assert done.returncode == 1 and "in-2" in done.stderr and "in the first file" in done.stderr


def test_a_join_on_rows_with_their_fields_in_another_order_is_refused(tmp_path):
    def join(other):
        steps = [
            {"type": "Create", "name": "a", "config": {"elements": [{"k": {"x": 1, "y": 2}}]}},
            {"type": "Create", "name": "b", "config": {"elements": [{"k": other}]}},
            {"type": "Join", "input": {"a": "a", "b": "b"}, "config": {"equalities": "k"}},
            {"type": "WriteToJson", "input": "Join", "config": {"path": "out"}},
        ]
        return run(tmp_path, json.dumps({"pipeline": {"transforms": steps}}))

    assert join({"x": 1, "y": 2}).returncode == 0
    assert len(read_rows(tmp_path)) == 1
    done = join({"y": 2, "x": 1})
    assert done.returncode == 2 and "in the order of them" in done.stderr
