"""Generates the survey's inputs, the same on every machine, and keeps them in the build folder.

They have what the other benchmarks' inputs lack: nulls, nested values, text that is not ASCII or
needs quoting, long keys of which a few are most rows, and compression.
"""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import formats
import numpy as np
import onnx
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from common import BUILD, CORES, BenchError
from PIL import Image
from survey_tools import database

# For the formats that a peer cannot split, a file for each core.
SHARDS = CORES
USERS = 200_000
WIDTH = 32
COUNTRIES = ["Deutschland", "Česko", "日本", "Brasil", "Україна", "United States", "مصر"]
WORDS = [
    "A",
    "dog",
    "café",
    "on",
    "the",
    "Straße",
    '"red"',
    "near",
    "東京",
    "boats,",
    "Two",
    "(old)",
]
WORDS += ["http://example.com/a", "with", "people!", "skis", "Ünder", "table.", "and", "kitchen"]


def draw(seed: int, count: int | str, row: str = "i") -> str:
    return f"(hash({row}, {seed}) % ({count}))::bigint"


def pick(seed: int, choices: list[str], row: str = "i") -> str:
    return f"{choices}[1 + {draw(seed, len(choices), row)}]"


def unless(seed: int, percent: int, value: str) -> str:
    return f"case when {draw(seed, 100)} >= {percent} then {value} end"


def user(number: str) -> str:
    return f"'accounts/ユーザー/' || hex(hash({number}))"


NOISE = f"[sha256((i * 64 + j)::text) for j in range(16 + {draw(21, 32)})]"
COLUMNS = {
    "id": "i",
    "user": unless(1, 2, user(f"floor(pow({USERS}, {draw(2, 10**6)} / 1e6))::bigint")),
    "country": pick(3, COUNTRIES),
    "price": unless(4, 10, f"{draw(5, 100_000)} / 1000"),
    "quantity": f"1 + {draw(6, 9)}",
    "time": f"1700000000 + i // 20 + {draw(7, 30)}",
    "caption": unless(
        8,
        5,
        f"array_to_string([{pick(9, WORDS, 'i * 16 + j')} for j in range(4 + {draw(10, 9)})], ' ')",
    ),
    "tags": f"['tag-' || {draw(11, 5000, 'i * 8 + j')} for j in range({draw(12, 5)})]",
    "place": unless(13, 20, f"{{lat: {draw(14, 180_000)} / 1000, city: {pick(15, WORDS)}}}"),
    "label": pick(3, COUNTRIES),
    "prediction": f"if({draw(16, 10)} > 1, {pick(3, COUNTRIES)}, {pick(17, COUNTRIES)})",
    "__key__": "format('{:09}', i)",
    "score": f"{draw(18, 10**5)} / 64",
    "txt": f"{pick(19, WORDS)} || ' ' || {pick(20, WORDS)}",
    "jpg": f"unhex(array_to_string({NOISE}, ''))",
}
SALES = ["id", "user", "country", "price", "quantity", "time"]
FLAT = [*SALES, "caption"]
EVENTS = [*FLAT, "tags", "place"]
SAMPLES = ["__key__", "id", "score", "txt", "jpg"]

Maker = Callable[[Path, int, Path], object]  # From a folder, the rows and the photographs.


def select(columns: list[str], rows: int) -> str:
    values = ", ".join(f'{COLUMNS[name]} as "{name}"' for name in columns)
    return f"select {values} from range({rows}) numbers(i)"


def copied(columns: list[str], name: str, options: str = "") -> Maker:
    return lambda folder, rows, _: database().execute(
        f"copy ({select(columns, rows)}) to '{folder / name}' {options}"
    )


def sharded(columns: list[str], suffix: str, write: Callable[[pa.Table, Path], object]) -> Maker:
    def make(folder: Path, rows: int, _: Path) -> None:
        table = database().sql(select(columns, rows)).to_arrow_table()
        each = -(-rows // SHARDS)
        for shard in range(SHARDS):
            write(table.slice(shard * each, each), folder / f"part{shard}{suffix}")

    return make


def by_record(write: Callable[[formats.Data, Path], object]) -> Callable[[pa.Table, Path], object]:
    return lambda table, path: write(formats.Data(table.to_pylist(), table), path)


def write_avro(table: pa.Table, path: Path) -> None:
    pl.DataFrame(table).write_avro(path, compression="deflate", name="Event")


def sales(folder: Path, rows: int, photos: Path) -> None:
    """With a table to join them to, which lacks a tenth of their users."""
    copied(SALES, "part.parquet")(folder, rows, photos)
    users = f"select {user('i')} as key, i as value from range({min(rows, USERS)}) numbers(i)"
    database().execute(f"copy ({users} where i % 10 != 3) to '{folder}/users.parquet'")


def vectors(folder: Path, rows: int, _: Path) -> None:
    """With a model of two layers that takes them."""
    random = np.random.default_rng(1)
    x = pa.FixedSizeListArray.from_arrays(random.normal(size=rows * WIDTH).astype("f"), WIDTH)
    pq.write_table(pa.table({"x": x}), folder / "part.parquet", row_group_size=50_000)
    model = onnx.parser.parse_model(f"""<ir_version: 10, opset_import: ["": 20]>
        layers (float[N, {WIDTH}] x) => (float[N, 4] y) {{
            sums = MatMul(x, first) hidden = Relu(sums) y = MatMul(hidden, second) }}""")
    for name, shape in {"first": (WIDTH, 128), "second": (128, 4)}.items():
        weights = onnx.numpy_helper.from_array(random.normal(size=shape).astype("f"), name)
        model.graph.initializer.append(weights)
    onnx.save(model, folder / "model.onnx")


def pictures(suffix: str, **options: Any) -> Maker:
    """Copies of a dozen photographs, and a manifest of them in each format."""

    def make(folder: Path, rows: int, photos: Path) -> None:
        originals = sorted(photos.glob("*.jpg"))[:12]
        if not originals:
            raise BenchError(f"there are no JPEG photos in {photos}; see --photos")
        paths = [folder / f"picture{row}.{suffix}" for row in range(rows)]
        for row, path in enumerate(paths):
            if row < len(originals):
                image = Image.open(originals[row]).convert("RGB")
                image.info.clear()  # Only Joist would apply a colour profile.
                image.save(path, **options)
            else:
                shutil.copyfile(paths[row - len(originals)], path)
        manifest = pl.DataFrame({"url": [str(path) for path in paths]})
        manifest.write_csv(folder / "manifest.txt", include_header=False)
        manifest = manifest.with_columns(caption=pl.lit("Ein Café, 東京"))
        manifest.write_ndjson(folder / "manifest.jsonl")
        manifest.write_csv(folder / "manifest.csv")
        manifest.write_csv(folder / "manifest.tsv", separator="\t")
        manifest.write_parquet(folder / "manifest.parquet")

    return make


INPUTS: dict[str, Maker] = {
    "sales": sales,
    "vectors": vectors,
    "predictions": copied(["label", "prediction"], "part.parquet"),
    "events": copied(EVENTS, "part.parquet", "(compression zstd, row_group_size 50000)"),
    "events.jsonl": copied(EVENTS, "part.jsonl"),
    "events.jsonl.gz": copied(EVENTS, "part.jsonl.gz"),
    "events.avro": sharded(EVENTS, ".avro", write_avro),
    "flat": copied(FLAT, "part.parquet", "(row_group_size 50000)"),
    "flat.csv": copied(FLAT, "part.csv"),
    "flat.csv.zst": copied(FLAT, "part.csv.zst"),
    "captions": copied(["caption"], "part.parquet"),
    "captions.txt": copied(["caption"], "part.txt", "(format csv, header false, quote '')"),
    "samples": sharded(SAMPLES, ".parquet", pq.write_table),
    "samples.tfrecord": sharded(SAMPLES, ".tfrecord", by_record(formats.write_tfrecord)),
    "samples.tar": sharded(SAMPLES, ".tar", by_record(formats.write_webdataset)),
    "JPEG": pictures("jpg", quality=80, subsampling="4:2:2", optimize=True),
    "progressive JPEG": pictures("jpg", quality=85, subsampling="4:4:4", progressive=True),
    "PNG": pictures("png"),
    "WebP": pictures("webp", quality=85),
    "GIF": pictures("gif"),
    "TIFF": pictures("tif", compression="tiff_lzw"),
    "AVIF": pictures("avif", speed=10),
}


def make(name: str, rows: int, photos: Path) -> Path:
    folder = BUILD / "bench/survey-data" / f"{name.replace(' ', '-')}-{rows}"
    if not (folder / "done").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        INPUTS[name](folder, rows, photos)
        (folder / "done").touch()
    return folder
