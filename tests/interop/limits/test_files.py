"""The limits of docs/formats.md, at their edges."""

import json
import struct
import tarfile
from io import BytesIO

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard
from capped import GB, MB, capped, edge, refused
from tfrecord.writer import TFRecordWriter


@pytest.fixture
def read(tmp_path):
    def read(name, contents, *settings, **caps):
        path = tmp_path / name
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return capped("tests/copy_table", path, *settings, **caps)

    return read


def long(number):
    rest, out = number << 1, b""
    while rest > 127:
        rest, out = rest >> 7, out + bytes([rest & 127 | 128])
    return out + bytes([rest])


def avro(schema, block=None, codec="null"):
    """A container of one record, or of none."""
    text = schema if isinstance(schema, str) else json.dumps(schema)
    entries = [b"avro.schema", text.encode(), b"avro.codec", codec.encode()]
    header = b"Obj\1\4" + b"".join(long(len(entry)) + entry for entry in entries) + b"\0"
    marker = b"M" * 16
    return header + marker + (b"" if block is None else b"\2" + long(len(block)) + block + marker)


def record(name, *types, field="f"):
    fields = [{"name": f"{field}{i}", "type": kind} for i, kind in enumerate(types)]
    return {"type": "record", "name": name, "fields": fields}


def arrays(depth, items="int"):
    for _ in range(depth):
        items = {"type": "array", "items": items}
    return items


def doubled(times, **options):
    schema = record("R0", "null", **options)
    for i in range(times):
        schema = record(f"R{i + 1}", schema, f"R{i}")
    return schema


@pytest.mark.parametrize(
    ("name", "head", "line"),
    [("a.txt", "", "{}"), ("a.csv", "url\n", '"{}"'), ("a.jsonl", "", '{{"url":"{}"}}')],
)
def test_a_line_has_1_mb(read, name, head, line):
    def attempt(size):
        full = line.format("x" * (size - len(line.format(""))))
        return read(name, f"{head}{line.format('a')}\n{full}\n{line.format('b')}\n")

    edge(attempt, MB, "line_too_long: the line is over the limit of 1 MB")
    assert attempt(MB + 1).out == '{"url":"a"}\n{"url":"b"}\n'


def test_a_line_has_64_mb_in_a_transform(tmp_path):
    (tmp_path / "p.yaml").write_text("pipeline: [{type: ReadFromText, config: {path: a.zst}}]")

    def attempt(size):
        (tmp_path / "a.zst").write_bytes(zstandard.compress(b"x" * size + b"\n"))
        return capped("joist", "run", "p.yaml", "--threads=2", cwd=tmp_path)

    edge(attempt, 64 * MB, "over the limit of 64 MB")


def test_a_compressed_line_of_any_length_is_never_held(read):
    outcome = read("a.txt", zstandard.compress(b"x" * MB) * 400, memory=200 * MB)
    refused(outcome, "line_too_long")


def test_a_csv_file_has_100_000_columns(read):
    def attempt(count):
        return read("a.csv", ",".join(map(str, range(count))) + "\n" + "x," * (count - 1) + "x\n")

    assert len(json.loads(edge(attempt, 100_000, "more than 100,000 columns").out)) == 100_000


def test_a_wide_csv_file_may_repeat_its_header_in_another_order(read):
    names = [f"c{i}" for i in range(30_000)]
    forwards, backwards = ",".join(names) + "\n", ",".join(reversed(names)) + "\n"
    values = backwards.replace("c", "")
    assert json.loads(read("a.csv", forwards + backwards + values).out)["c7"] == "7"


def test_json_lines_have_10_000_columns(read):
    def attempt(count):
        return read("a.jsonl", json.dumps(dict.fromkeys(range(count), 1)))

    edge(attempt, 10_000, "more than 10,000 columns")


def test_json_is_kept_as_text_past_100_levels_or_200_keys(read):
    def value(text):
        return json.loads(read("a.jsonl", f'{{"a":{text}}}').out)["a"]

    assert json.dumps(value("[" * 99 + "]" * 99)) == "[" * 99 + "]" * 99
    assert json.dumps(value("[" * 100 + "]" * 100)) == "[" * 99 + '"[]"' + "]" * 99
    assert len(json.dumps(value("[" * 400_000 + "]" * 400_000))) == 800_002
    assert isinstance(value(json.dumps(dict.fromkeys(range(200), 1))), dict)
    assert isinstance(value(json.dumps(dict.fromkeys(range(201), 1))), str)


def test_avro_nests_100_levels_also_through_names(read):
    def through_a_name(depth):
        inner = record("Inner", arrays(50))
        return read("a.avro", avro(record("Outer", inner, arrays(depth - 52, "Inner"))))

    edge(lambda depth: read("a.avro", avro(arrays(depth))), 100, "deeper than 100")
    edge(through_a_name, 100, "deeper than 100")
    refused(read("a.avro", avro("[" * MB + "]" * MB)), "deeper than 100")


def test_parquet_nests_100_levels(tmp_path):
    def attempt(depth):
        kind = pa.int64()
        for _ in range(depth):
            kind = pa.struct({"a": kind})
        pq.write_table(pa.table({"a": pa.nulls(1, kind)}), tmp_path / "a.pq", store_schema=False)
        return capped("tests/copy_table", tmp_path / "a.pq")

    edge(attempt, 100, "deeper than 100")


def test_an_avro_schema_has_100_000_types(read):
    def attempt(count):
        wide = record("Wide", *["int"] * 998)
        return read(
            "a.avro", avro(record("All", wide, *["Wide"] * 99, *["int"] * (count - 99_901)))
        )

    edge(attempt, 100_000, "more than 100000 types")
    refused(read("a.avro", avro(doubled(14, field="f" * MB), b"")), "more than 100000 types")


def test_an_avro_header_has_16_mb(read):
    def attempt(size):
        spare = size - len(avro('"int"' + " " * 4 * MB)) + 4 * MB
        return read("a.avro", avro('"int"' + " " * spare, b"\2"))

    edge(attempt, 16 * MB, "over the limit of 16 MB")


def test_an_avro_block_unpacks_to_1_gb(read):
    block = zstandard.compress(bytes(MB)) * 1024 + zstandard.compress(b"\0")
    outcome = read("a.avro", avro('"bytes"', block, "zstandard"), memory=2 * GB)
    refused(outcome, "unpacks to more than 1 GB")


def test_a_small_avro_block_cannot_stand_for_endless_values(read):
    symbols = {"type": "enum", "name": "E", "symbols": ["S" * MB]}
    file = avro(arrays(1, symbols), long(100_000) + bytes(100_001))
    refused(read("a.avro", file, memory=2 * GB), "more than 1 GB of memory")
    refused(read("a.avro", avro(arrays(1, "null"), long(1 << 40) + b"\0")), "more values")


def test_a_stated_length_of_1_gb_is_believed_only_as_far_as_the_bytes_go(read):
    def tfrecord(size):
        length = struct.pack("<Q", size)
        return read("a.tfrecord", length + TFRecordWriter.masked_crc(length), memory=200 * MB)

    def tar(size):
        member = tarfile.TarInfo("a.jpg")
        member.size = size
        return read("a.tar", member.tobuf() + bytes(2048), memory=200 * MB)

    for attempt in tfrecord, tar:
        refused(attempt(GB), "truncated_file")
        refused(attempt(GB + 1), "over the limit of 1 GB")


def test_a_webdataset_sample_has_300_members(read):
    def attempt(count):
        with tarfile.open(fileobj=(file := BytesIO()), mode="w") as tar:
            for i in range(count):
                tar.addfile(tarfile.TarInfo(f"a.m{i}"))
        return read("a.tar", file.getvalue())

    edge(attempt, 300, "over 300 files")
