"""Each format, read and written, against the library that its users have."""

import csv
import datetime as dt
import gzip
import io
import json
import subprocess
import tarfile
import uuid
from decimal import Decimal
from pathlib import Path
from typing import Any

import datasets
import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tfrecord
import webdataset
from harness import BUILD
from PIL import Image

COPY_TABLE = BUILD / "tests" / "copy_table"
Records = list[dict[str, Any]]

TEXTS = ["plain", "", " a, b ", 'say "hi"', "two\r\nlines\n", "é 海 🌅", "back\\slash\t"]
ROWS: Records = [
    {"id": 2**62 + i, "text": TEXTS[i % len(TEXTS)], "score": i / 8} for i in range(5000)
]


def copy(*arguments: object) -> str:
    done = subprocess.run([COPY_TABLE, *map(str, arguments)], capture_output=True, check=False)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


def read(path: Path, *settings: str) -> Records:
    return [json.loads(line) for line in copy(path, *settings).split("\n")[:-1]]


def as_json_lines(folder: Path, rows: Records) -> Path:
    path = folder / "rows.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def write_avro(path: Path, schema: Any, rows: list[Any], codec: str = "null") -> Path:
    with path.open("wb") as file:
        fastavro.writer(file, schema, rows, codec=codec)
    return path


def read_avro(path: Path) -> list[Any]:
    with path.open("rb") as file:
        return list(fastavro.reader(file))


def record(name: str, **fields: Any) -> dict[str, Any]:
    return {
        "type": "record",
        "name": name,
        "fields": [{"name": field, "type": kind} for field, kind in fields.items()],
    }


def test_json_lines_both_ways(tmp_path: Path) -> None:
    rows = [{**row, "tags": ["a", None], "box": {"w": 1e-300, "ok": True}} for row in ROWS]
    copy(as_json_lines(tmp_path, rows), tmp_path / "out.jsonl.gz", "pieces=7")
    with gzip.open(tmp_path / "out.jsonl.gz", "rt", encoding="utf-8") as file:
        assert [json.loads(line) for line in file] == rows


def test_zstd_both_ways(tmp_path: Path) -> None:
    text = as_json_lines(tmp_path, ROWS).read_bytes()
    with pa.output_stream(tmp_path / "in.jsonl.zst") as out:
        out.write(text)
    copy(tmp_path / "in.jsonl.zst", tmp_path / "out.jsonl.zst")
    lines = pa.input_stream(tmp_path / "out.jsonl.zst").read().splitlines()
    assert [json.loads(line) for line in lines] == ROWS


@pytest.mark.parametrize("dialect", ["excel", "excel-tab", "unix"])
def test_csv_both_ways(tmp_path: Path, dialect: str) -> None:
    rows = [{name: str(value) for name, value in row.items()} for row in ROWS]
    with (tmp_path / "in.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]), dialect=dialect)
        writer.writeheader()
        writer.writerows(rows)
    assert read(tmp_path / "in.csv") == rows
    copy(as_json_lines(tmp_path, ROWS), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="", encoding="utf-8") as file:
        assert list(csv.DictReader(file)) == rows


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "zstandard"])
def test_avro_codecs_both_ways(tmp_path: Path, codec: str) -> None:
    schema = record("Row", id="long", text="string", score="double")
    assert read(write_avro(tmp_path / "in.avro", schema, ROWS, codec), "pieces=9") == ROWS
    copy(as_json_lines(tmp_path, ROWS), tmp_path / "out.avro", f"codec={codec}")
    assert read_avro(tmp_path / "out.avro") == ROWS


def test_avro_of_every_type_survives_a_copy(tmp_path: Path) -> None:
    money = {"logicalType": "decimal", "precision": 30, "scale": 9}
    schema = record(
        "org.example.All",
        nothing="null",
        choice=["string", "null", "long", record("Point", x="float")],
        again={"type": "array", "items": "Point"},
        suit={"type": "enum", "name": "Suit", "symbols": ["CLUBS", "HEARTS"]},
        hash={"type": "fixed", "name": "Hash", "namespace": "other", "size": 2},
        hashes={"type": "map", "values": ["other.Hash", "null"]},
        price={"type": "bytes", **money},
        cost={"type": "fixed", "name": "Cost", "size": 20, **money},
        day={"type": "int", "logicalType": "date"},
        at={"type": "long", "logicalType": "timestamp-micros"},
        uid={"type": "string", "logicalType": "uuid"},
        chain=record("Link", n="int", next=["null", "Link"]),
    )
    row = {
        "nothing": None,
        "again": [{"x": 0.5}],
        "suit": "HEARTS",
        "hash": b"\0\xff",
        "hashes": {"a": b"ab", "b": None},
        "price": Decimal("-0.000000128"),
        "cost": Decimal("-12345678901234567.123456789"),
        "day": dt.date(1969, 7, 20),
        "at": dt.datetime(2020, 1, 2, 3, 4, 5, 6, dt.UTC),
        "uid": uuid.UUID(int=7),
        "chain": {"n": 1, "next": {"n": 2, "next": {"n": 3, "next": None}}},
    }
    rows = [{**row, "choice": choice} for choice in ("a", None, 5, {"x": 1.5})]
    source = write_avro(tmp_path / "in.avro", schema, rows)

    seen = read(source)[2]
    assert seen["choice"] == {"string": None, "long": 5, "org.example.Point": None}
    assert (seen["price"], seen["suit"], seen["chain"]) == ("-0.000000128", "HEARTS", row["chain"])
    copy(source, tmp_path / "out.avro", f"avro_schema={json.dumps(schema)}")
    assert read_avro(tmp_path / "out.avro") == rows
    copy(source, tmp_path / "out.parquet")
    columns = ["price", "cost", "day", "at"]
    table = pq.read_table(tmp_path / "out.parquet", columns=columns)
    assert table.to_pylist()[0] == {name: row[name] for name in columns}


def test_avro_without_a_record_gives_one_field(tmp_path: Path) -> None:
    assert read(write_avro(tmp_path / "in.avro", "long", [1, 2])) == [{"value": 1}, {"value": 2}]


def test_names_that_avro_forbids_are_respelled_and_restored(tmp_path: Path) -> None:
    rows = [{"a b": 1, "a_b": 2, "2nd": 3, "é": {"x.y": 4}}]
    copy(as_json_lines(tmp_path, rows), tmp_path / "out.avro")
    assert read_avro(tmp_path / "out.avro") == [{"a_b_": 1, "a_b": 2, "_2nd": 3, "__": {"x_y": 4}}]
    assert read(tmp_path / "out.avro") == rows


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "zstd"])
def test_parquet_codecs_both_ways(tmp_path: Path, codec: str) -> None:
    table = pa.Table.from_pylist(ROWS)
    pq.write_table(table, tmp_path / "in.parquet", compression=codec, row_group_size=700)
    copy(tmp_path / "in.parquet", tmp_path / "out.parquet", f"codec={codec}", "pieces=5")
    assert pq.read_table(tmp_path / "out.parquet").equals(table)


def test_parquet_of_every_type_survives_a_copy(tmp_path: Path) -> None:
    moment = dt.datetime(2020, 1, 2, 3, 4, 5, 6000, dt.UTC)
    columns = [
        (True, pa.bool_()),
        (-128, pa.int8()),
        (255, pa.uint8()),
        (2**32 - 1, pa.uint32()),
        (2**64 - 1, pa.uint64()),
        (0.5, pa.float16()),
        (0.25, pa.float32()),
        ("é", pa.large_string()),
        ("a string of more than twelve bytes", pa.string_view()),
        ("coded", pa.dictionary(pa.int8(), pa.string())),
        (b"\xff\0", pa.binary(2)),
        (b"\xff", pa.large_binary()),
        (Decimal("-0.000000001"), pa.decimal128(20, 9)),
        (moment, pa.timestamp("ms", "UTC")),
        (moment.replace(tzinfo=None), pa.timestamp("us")),
        (moment.date(), pa.date32()),
        (moment.time(), pa.time64("us")),
        (dt.timedelta(seconds=5), pa.duration("s")),
        ([1, None], pa.large_list(pa.int32())),
        ([0.5, 1.5], pa.list_(pa.float32(), 2)),
        ([(1, "a")], pa.map_(pa.int32(), pa.string())),
        ({"a": [1], "b": None}, pa.struct([("a", pa.list_(pa.int64())), ("b", pa.string())])),
        (None, pa.null()),
    ]
    table = pa.table(
        {
            f"c{i}": pa.array([value, value if pa.types.is_fixed_size_list(kind) else None], kind)
            for i, (value, kind) in enumerate(columns)
        }
    )
    pq.write_table(table, tmp_path / "in.parquet")
    copy(tmp_path / "in.parquet", tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == table.to_pylist()


def test_parquet_ids_are_exact_text(tmp_path: Path) -> None:
    ids = {"a": pa.array([2**64 - 1], pa.uint64()), "b": [12.0], "c": [b"x"], "d": [float("nan")]}
    pq.write_table(pa.table(ids), tmp_path / "in.parquet")
    rows = read(tmp_path / "in.parquet", "text=D", "text=A", "text=b", "text=c")
    assert rows == [{"D": None, "A": "18446744073709551615", "b": "12", "c": "x"}]


def test_parquet_images_load_in_hugging_face_datasets(tmp_path: Path) -> None:
    png = io.BytesIO()
    Image.new("RGB", (3, 2), "red").save(png, "PNG")
    rows = [{"image": {"bytes": png.getvalue(), "path": "a.png"}}]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "in.parquet")
    features = json.dumps({"info": {"features": {"image": {"_type": "Image"}}}})
    copy(tmp_path / "in.parquet", tmp_path / "out.parquet", f"huggingface={features}")

    loaded = datasets.Dataset.from_parquet(str(tmp_path / "out.parquet"), cache_dir=str(tmp_path))
    assert loaded[0]["image"].size == (3, 2)
    stored = pq.read_metadata(tmp_path / "out.parquet").row_group(0).column(0)
    assert stored.compression == "UNCOMPRESSED"
    assert not stored.has_dictionary_page and not stored.is_stats_set


def test_tfrecord_both_ways(tmp_path: Path) -> None:
    writer = tfrecord.TFRecordWriter(str(tmp_path / "in.tfrecord"))
    for i in range(300):
        numbers = [-(2**62), i][: 1 + i % 2]
        writer.write({"b": (b"\xff" * i, "byte"), "f": (i / 4, "float"), "n": (numbers, "int")})
    writer.close()
    assert read(tmp_path / "in.tfrecord")[1] == {"b": "/w==", "f": 0.25, "n": [-(2**62), 1]}

    copy(tmp_path / "in.tfrecord", tmp_path / "out.tfrecord")
    examples = list(tfrecord.tfrecord_loader(str(tmp_path / "out.tfrecord"), None))
    assert [(e["b"], e["f"].tolist(), e["n"].tolist()) for e in examples] == [
        (b"\xff" * i, [i / 4], [-(2**62), i][: 1 + i % 2]) for i in range(300)
    ]


@pytest.mark.parametrize("layout", ["USTAR_FORMAT", "GNU_FORMAT", "PAX_FORMAT"])
def test_webdataset_both_ways(tmp_path: Path, layout: str) -> None:
    keys = ["a", "set.1/é 海", "k" * (90 if layout == "USTAR_FORMAT" else 300)]
    samples = [{"__key__": key, "seg.png": b"\xff" * 70_000, "txt": key.encode()} for key in keys]
    with webdataset.TarWriter(str(tmp_path / "in.tar"), encoder=False, format=layout) as writer:
        for sample in samples:
            writer.write(sample)
    copy(tmp_path / "in.tar", tmp_path / "out.tar.gz")
    loaded = webdataset.WebDataset(str(tmp_path / "out.tar.gz"), shardshuffle=False)
    assert [{name: sample[name] for name in samples[0]} for sample in loaded] == samples


def test_webdataset_made_from_a_folder_is_read(tmp_path: Path) -> None:
    (tmp_path / "set").mkdir()
    for name in ("1.TXT", "1.cls", "2.txt", "README"):
        (tmp_path / "set" / name).write_text(name)
    with tarfile.open(tmp_path / "in.tgz", "w:gz") as tar:
        tar.add(tmp_path / "set", "set")
    assert read(tmp_path / "in.tgz") == [
        {"__key__": "set/1", "txt": "1.TXT", "cls": "1.cls"},
        {"__key__": "set/2", "txt": "2.txt", "cls": None},
    ]
