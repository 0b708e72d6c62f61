"""The survey's cases. $IN is the folder of a case's input, and $OUT that of its output."""

import glob
import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import polars as pl
import survey_peers as peers
from common import CORES
from polars import col
from survey_data import COUNTRIES, FLAT, SALES
from survey_peers import in_processes, same_bodies, same_pictures
from survey_tools import (
    Case,
    Job,
    Pipeline,
    Step,
    Tool,
    command,
    database,
    polars,
    program,
    python,
    read,
    same_rows,
    sql,
    step,
    timed,
    totals,
    write,
)

NOT_TIMED = {
    "AssertEqual": "its rows stand in the pipeline's file",
    "Create": "its rows stand in the pipeline's file",
    "HandleErrors": "it is what error_handling stands for, which is timed",
    "LogForTesting": "it prints for a person to read",
    "PreprocessCaptions": "`./dev bench ml` times it beside its original",
}

M = 1_000_000
# Joist reads an empty CSV field of text as "", and the peers as null.
CSV_ROWS = ", ".join(f"nullif({x}, '') as {x}" if x in ("user", "caption") else x for x in FLAT)
LINES = "read_csv('{}/part*', columns = {{line: text}}, header = false, quote = '', delim = '\x01')"
PLAIN = "format csv, header false, quote ''"
SOME_LINES = "(from {} where line != '' and line != 'None')"


def joist(*steps: Step, cc: str | None = None) -> dict[str, Tool]:
    """Parquet to Parquet through these steps, unless they read or write by themselves."""
    first = [] if steps[0]["type"].startswith(("Read", "Plan")) else [read()]
    last = [] if steps[-1]["type"].startswith("Write") else [write()]
    return {"YAML": Pipeline(*first, *steps, *last)} | ({"C++": program(*cc.split())} if cc else {})


def engines(query: str, frame: Callable[[pl.LazyFrame], pl.LazyFrame]) -> dict[str, Tool]:
    return {"DuckDB": sql(query), "Polars": polars(frame)}


def reader(kind: str, source: str, rows: int, rivals: dict[str, Tool], **rest: Any) -> Case:
    steps = joist(step(f"ReadFrom{kind}", path="$IN/part*"), cc=f"copy --from {kind} --to Parquet")
    return Case(f"ReadFrom{kind}, {source}", source, rows, steps, rivals, **rest)


def writer(
    kind: str, source: str, rows: int, rivals: dict[str, Tool], suffix: str = "", **rest: Any
) -> Case:
    cc = f"copy --from Parquet --to {kind}" + (f" --suffix {suffix}" if suffix else "")
    steps = joist(step(f"WriteTo{kind}", path="$OUT/part", suffix=suffix), cc=cc)
    return Case(f"WriteTo{kind}, {source}{suffix}", source, rows, steps, rivals, **rest)


def scanning(table: str, scan: Callable[[str], pl.LazyFrame]) -> dict[str, Tool]:
    return {"DuckDB": sql(f"from {table}"), "Polars": polars(scan=scan)}


def sinking(options: str, sink: Callable[[pl.LazyFrame, Path], object]) -> dict[str, Tool]:
    return {"DuckDB": sql("from input", options), "Polars": polars(sink=sink)}


def scan_avro(pattern: str) -> pl.LazyFrame:
    with ThreadPoolExecutor() as threads:
        return pl.concat(threads.map(pl.read_avro, glob.glob(pattern))).lazy()


def sink_avro(rows: pl.LazyFrame, path: Path) -> None:
    table = rows.collect()
    parts = table.iter_slices(-(-len(table) // CORES))
    with ThreadPoolExecutor() as threads:
        for i, part in enumerate(parts):
            threads.submit(part.write_avro, f"{path}{i}", "deflate", "Event")


def avro_rows(out: Path) -> list[Any]:
    database().register("written", scan_avro(f"{out}/part*").collect())
    return same_rows(table="written")(out)


def records(name: str, source: str, target: str) -> dict[str, Tool]:
    return {name: in_processes(peers.convert, source, target)}


def sink_zstd(rows: pl.LazyFrame, path: Path) -> None:
    rows.sink_ndjson(f"{path}.zst", compression="zstd")


def sink_lines(rows: pl.LazyFrame, path: Path) -> None:
    rows.sink_csv(path, include_header=False, quote_style="never")


def count_every_column(job: Job) -> None:
    query = "select count(*), count(columns(*)) from read_ndjson('$IN/part*')"
    rows = database().sql(job.fill(query)).fetchall()[0][0]
    (job.out / "stdout").write_text(json.dumps({"samples": rows}))


JSON = scanning("read_ndjson('$IN/part*')", pl.scan_ndjson)
CSV = scanning("read_csv('$IN/part*')", pl.scan_csv)
COPY = engines("from input", lambda rows: rows)
# fmt: off
FORMATS = [
    reader("Json", "events.jsonl", M // 2, JSON),
    reader("Json", "events.jsonl.gz", M // 4, JSON),
    reader("Csv", "flat.csv", M, CSV, check=same_rows(CSV_ROWS)),
    reader("Csv", "flat.csv.zst", M // 2, CSV, check=same_rows(CSV_ROWS)),
    reader("Avro", "events.avro", M // 2, {"Polars": polars(scan=scan_avro)}),
    reader("Parquet", "events", M // 2, COPY),
    reader("Text", "captions.txt", 2 * M, scanning(LINES.format("$IN"), pl.scan_lines),
           check=same_rows(table=SOME_LINES.format("read_parquet('$OUT/part*')"))),
    reader("TFRecord", "samples.tfrecord", 40_000, records("tfrecord", "tfrecord", "parquet"),
           check=same_bodies("parquet")),
    reader("WebDataset", "samples.tar", 10_000, records("tarfile", "webdataset", "parquet"),
           check=same_bodies("parquet")),
    writer("Json", "events", M // 2, sinking("format json", pl.LazyFrame.sink_ndjson),
           check=same_rows(table="read_ndjson('$OUT/part*')")),
    writer("Json", "events", M // 2, sinking("format json, compression zstd", sink_zstd), ".zst",
           check=same_rows(table="read_ndjson('$OUT/part*', compression = 'zstd')")),
    writer("Csv", "flat", M, sinking("format csv", pl.LazyFrame.sink_csv),
           check=same_rows(CSV_ROWS, "read_csv('$OUT/part*')")),
    writer("Avro", "events", M // 4, {"Polars": polars(sink=sink_avro)}, check=avro_rows),
    writer("Text", "captions", 2 * M, sinking(PLAIN, sink_lines),
           check=same_rows(table=SOME_LINES.format(LINES.format("$OUT")))),
    writer("TFRecord", "samples", 10_000, records("tfrecord", "parquet", "tfrecord"),
           check=same_bodies("tfrecord")),
    writer("WebDataset", "samples", 10_000, records("webdataset", "parquet", "webdataset"),
           check=same_bodies("webdataset")),
    Case("WriteToParquet, one shard", "sales", 2 * M, joist(write(num_shards=1)), COPY),
    Case("inspect", "events.jsonl", M // 2,
         {"command": command("inspect", "$IN/part.jsonl", "--json")},
         {"DuckDB": timed(count_every_column)},
         check=lambda out: [json.loads((out / "stdout").read_text())["samples"]]),
]
# fmt: on


def users(pattern: str) -> pl.LazyFrame:
    return pl.scan_parquet(pattern).join(
        pl.scan_parquet(Path(pattern).with_name("users.parquet")),
        left_on="user",
        right_on="key",
        how="left",
    )


def set_aside(job: Job) -> None:
    for columns, test, name in [("length(user)", "not null", "good"), ("*", "null", "part")]:
        query = f"select {columns} from '$IN/part.parquet' where user is {test}"
        database().execute(job.fill(f"copy ({query}) to '$OUT/{name}' (format parquet)"))


def pairs(key: str, value: str) -> Step:
    return python("MapToFields", fields={"key": key, "value": value})


RULES = {
    "required": ["id", "country"],
    "properties": {"price": {"type": "number", "maximum": 99}, "country": {"enum": COUNTRIES}},
}
BAD = {"error_handling": {"output": "bad"}}
CLEAN = [(r"http\S+", ""), (r"\s+", " "), (r"[()\[\].,|:;?!=+~\-/{}]", ",")]
CLEAN_SQL, CLEAN_POLARS = "lower(caption)", col("caption").str.to_lowercase()
for pattern, text in CLEAN:
    CLEAN_SQL = f"regexp_replace({CLEAN_SQL}, '{pattern}', '{text}', 'g')"
    CLEAN_POLARS = CLEAN_POLARS.str.replace_all(pattern, text)

# fmt: off
ROWS = [
    Case("Filter", "sales", 2 * M,
         joist(python("Filter", keep="price is not None and price > 70 and country != 'Česko'"),
               cc="filter"),
         engines("from input where price > 70 and country != 'Česko'",
                 lambda rows: rows.filter(col("price") > 70, col("country") != "Česko"))),
    Case("MapToFields", "sales", 2 * M,
         joist(pairs("f'{country}/{quantity}'", "id * quantity"), cc="map"),
         engines("select country || '/' || quantity as key, id * quantity as value from input",
                 lambda rows: rows.select(key=pl.format("{}/{}", "country", "quantity"),
                                          value=col("id") * col("quantity")))),
    Case("Explode", "events", M // 2,
         joist(step("Explode", fields=["tags"]), pairs("tags", "id"), cc="explode"),
         engines("select unnest(tags) as key, id as value from input",
                 lambda rows: rows.select(key="tags", value="id").explode("key").drop_nulls())),
    Case("Combine, long skewed keys", "sales", 2 * M,
         joist(pairs("user", "quantity"),
               step("Combine", group_by=["key"], combine={"value": "sum"}), cc="combine"),
         engines("select user as key, sum(quantity)::bigint as value from input group by user",
                 lambda rows: rows.group_by(key="user").agg(value=col("quantity").sum()))),
    Case("Combine, two keys", "sales", 2 * M,
         joist(step("Combine", group_by=["country", "quantity"],
                    combine={"time": "max", "id": "count"})),
         engines("select country, quantity, max(time) as time, count(*) id from input group by all",
                 lambda rows: rows.group_by("country", "quantity")
                                  .agg(col("time").max(), id=pl.len()))),
    Case("Join", "sales", 2 * M,
         joist(read(name="Sales"), read(name="Users", path="$IN/users.parquet"),
               step("Join", after={"sales": "Sales", "users": "Users"}, type="left",
                    equalities=[{"sales": "user", "users": "key"}],
                    fields={"sales": {"key": "country"}, "users": ["value"]}), cc="join"),
         {"DuckDB": sql("""select country as key, value
                           from input left join '$IN/users.parquet' on user = key"""),
          "Polars": polars(lambda rows: rows.select(key="country", value="value"), scan=users)}),
    Case("Partition and Flatten", "sales", 2 * M,
         joist(python("Partition", name="Split", outputs=["few", "many", "some"],
                      by="'few' if quantity < 3 else 'many' if quantity > 7 else 'some'"),
               step("Flatten", after=["Split.few", "Split.many"]), cc="partition"),
         engines("from input where quantity < 3 or quantity > 7",
                 lambda rows: rows.filter((col("quantity") < 3) | (col("quantity") > 7)))),
    Case("Reshuffle", "sales", 2 * M, joist(step("Reshuffle"), cc="reshuffle"),
         {"Polars": polars(lambda rows: rows.collect().lazy())}),
    Case("AssignTimestamps, WindowInto and ExtractWindowingInfo", "sales", 2 * M,
         joist(read("country", "quantity", "time"), python("AssignTimestamps", timestamp="time"),
               step("WindowInto", windowing={"type": "fixed", "size": "10m"}),
               step("Combine", group_by=["country"], combine={"quantity": "sum"}),
               step("ExtractWindowingInfo", fields=["window_start"]),
               step("WindowInto", windowing={"type": "global"}),
               pairs("country", "quantity"), cc="window"),
         engines("""select country as key, sum(quantity)::bigint as value
                    from input group by country, time // 600""",
                 lambda rows: rows.group_by(col("time") // 600, key="country")
                                  .agg(value=col("quantity").sum()).drop("time"))),
    Case("ValidateWithSchema", "sales", 2 * M,
         joist(step("ValidateWithSchema", name="Check", schema=RULES, **BAD), write(),
               write(after="Check.bad", path="$OUT/bad")),
         engines(f"""from input
                     where id is not null and country in {COUNTRIES} and ifnull(price, 0) <= 99""",
                 lambda rows: rows.drop_nulls("id").filter(col("country").is_in(COUNTRIES),
                                                           col("price").fill_null(0) <= 99))),
    Case("error_handling and StripErrorMetadata", "sales", M,
         joist(python("MapToFields", name="Measure", fields={"length": "len(user)"}, **BAD),
               write(path="$OUT/good"), step("StripErrorMetadata", after="Measure.bad")),
         {"DuckDB": timed(set_aside)}),
    Case("CleanCaptions", "captions", M // 2, joist(step("CleanCaptions")),
         engines(f"select trim({CLEAN_SQL}, ' ,') as caption from input",
                 lambda rows: rows.select(CLEAN_POLARS.str.strip_chars(" ,")))),
]
# fmt: on


def learn(*operations: Step) -> Step:
    return step(
        "MLTransform",
        write_artifact_location="$OUT/saved",
        keep_scalars=True,
        transforms=operations,
    )


def number_users(rows: pl.LazyFrame) -> pl.LazyFrame:
    rows = rows.select("user", "price")
    ids = rows.drop_nulls("user").group_by("user").len().sort("len", "user", descending=True)
    z = (col("price") - col("price").mean()) / col("price").std(0)
    joined = rows.join(ids.with_row_index(), on="user", how="left")
    return joined.select(z.cast(pl.Float32), user=col("index").cast(pl.Int64))


def describe(name: str) -> str:
    """What ValidateData computes for a column, with DuckDB's own sketches."""
    x = f"length({name})" if name in ("user", "country") else name
    figures = f"min({x}), max({x}), avg({x}), stddev_pop({x}), approx_count_distinct({name})"
    figures += f", approx_quantile({x}, {[i / 100 for i in range(101)]}), approx_top_k({name}, 50)"
    missing = f"count(*) - count({name})"
    return f"select '{name}' as name, {missing} as missing, ({figures})::text from input"


def bucket_and_scale(rows: pl.LazyFrame) -> pl.LazyFrame:
    price, time = col("price"), col("time")
    bucket = sum((price >= price.quantile(i / 4)).cast(pl.Int64) for i in (1, 2, 3))
    share = (time - time.min()) / (time.max() - time.min())
    return rows.select("id", share.cast(pl.Float32), price=bucket)


NUMBER_USERS = """
    select id as user, ((price - mean) / deviation)::float as price
    from (select user, price from input)
        left join (select user, row_number() over (order by count(*) desc, user desc) - 1 as id
                   from input where user is not null group by user) using (user),
        (select avg(price) as mean, stddev_pop(price) as deviation from input)"""
RIGHT = col("len").filter(col("label") == col("prediction"))

# fmt: off
ML = [
    Case("MLTransform, vocabulary and z-score", "sales", 2 * M,
         joist(read("user", "price"),
               learn(step("ComputeAndApplyVocabulary", columns=["user"]),
                     step("ScaleToZScore", columns=["price"])), cc="learn"),
         engines(NUMBER_USERS, number_users), totals("sum(user), sum(abs(price) * user)")),
    Case("MLTransform, quantiles and range", "sales", 2 * M,
         joist(read("id", "price", "time"),
               learn(step("Bucketize", columns=["price"], num_buckets=4),
                     step("ScaleTo01", columns=["time"]))),
         {"Polars": polars(bucket_and_scale)}, totals("avg(price), avg(time)"), tolerance=0.01),
    Case("ValidateData", "sales", M, joist(step("ValidateData"), cc="describe"),
         {"DuckDB": sql(" union all ".join(map(describe, SALES)))}, same_rows("name, missing")),
    Case("ValidateModel", "predictions", 5 * M, joist(step("ValidateModel"), cc="judge"),
         engines("""select sum(n * (label = prediction)::int) / sum(n) as accuracy
                    from (select label, prediction, count(*) as n from input group by all)""",
                 lambda rows: rows.group_by("label", "prediction").len()
                                  .select(accuracy=RIGHT.sum() / col("len").sum())),
         totals("avg(accuracy)")),
    Case("RunInference, vectors", "vectors", M // 2,
         joist(step("RunInference", model_uri="$IN/model.onnx"),
               python("MapToFields", fields={"y": "y"}), cc="infer"),
         {"ONNX Runtime": in_processes(peers.infer)},
         totals("sum(abs(y[1])), sum(abs(y[4]))"), tolerance=1e-4),
]
# fmt: on


def images(kind: str, rows: int, manifest: str, shards: str, encode: str = "jpeg") -> Case:
    source = f"$IN/manifest.{manifest}"
    flags = ["--output", "$OUT", "--format", shards, "--encode", encode]
    steps = joist(
        step("PlanShards", manifests=[source], output="$OUT"),
        step("PrepareImages", encode=encode),
        step("WriteShards", output="$OUT", format=shards),
    )
    return Case(
        f"PrepareImages, {kind} to {encode}, {manifest} to {shards}",
        kind,
        rows,
        {"command": command("images", source, *flags)} | (steps if shards == "avro" else {}),
        {"Pillow": in_processes(peers.pillow, 224, encode, shards)},
        same_pictures(shards),
        tolerance=0.03,
    )


def image_step(name: str, rows: int, size: int | None, encode: str | None) -> Case:
    steps = [
        step("ReadFromJson", path="$IN/manifest.jsonl"),
        step("FetchImages", image_root=["$IN"]),
    ]
    steps += [step(name)] if encode else []
    pillow = {"Pillow": in_processes(peers.pillow, size, encode, "parquet")}
    return Case(name, "JPEG", rows, joist(*steps, cc=name), pillow, same_pictures("parquet"), 0.03)


IMAGES = [
    images("JPEG", 300, "jsonl", "avro"),
    images("progressive JPEG", 200, "csv", "webdataset"),
    images("PNG", 120, "tsv", "tfrecord"),
    images("WebP", 120, "parquet", "parquet"),
    images("GIF", 200, "txt", "files"),
    images("TIFF", 120, "jsonl", "parquet", "npy"),
    images("AVIF", 60, "jsonl", "parquet"),
    images("JPEG", 200, "jsonl", "parquet", "png"),
    images("JPEG", 100, "jsonl", "parquet", "webp"),
    image_step("FetchImages", 1000, None, None),
    image_step("DecodeImages", 100, None, "npy"),
    image_step("ResizeImages", 300, 224, "npy"),
    image_step("EncodeImages", 300, None, "jpeg"),
]

CASES = [*FORMATS, *ROWS, *ML, *IMAGES]
