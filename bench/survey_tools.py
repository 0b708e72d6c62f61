"""What the survey's cases are written in: ways to run Joist and its peers, and to check them."""

import functools
import json
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
from common import BUILD, CORES, measure


@dataclass(frozen=True)
class Job:
    source: Path  # A folder that survey_data made.
    out: Path  # An empty folder.

    def fill(self, text: str) -> str:
        return text.replace("$IN", str(self.source)).replace("$OUT", str(self.out))


Tool = Callable[[Job], float]  # Does a job, and gives the seconds that it took.
Summary = list[Any]
Check = Callable[[Path], Summary]
Step = dict[str, Any]


@functools.cache
def database() -> duckdb.DuckDBPyConnection:
    settings = {
        "threads": str(CORES),
        "preserve_insertion_order": "false",
        "autoinstall_known_extensions": "false",
        "enable_external_file_cache": "false",
    }
    connection = duckdb.connect(config=dict(settings))
    connection.execute("set enable_progress_bar = false")
    return connection


def same_rows(columns: str = "*", table: str = "read_parquet('$OUT/part*')") -> Check:
    """The count and a hash of the rows, in any order of rows and of columns."""

    def check(out: Path) -> Summary:
        rows = database().sql(f"select {columns} from {table}".replace("$OUT", str(out)))
        names = ", ".join(f'"{name}"' for name in sorted(rows.columns))
        return [names, *rows.aggregate(f"count(*), sum(hash({names}))").fetchall()[0]]

    return check


def totals(figures: str) -> Check:
    """For floats, which may differ by the case's tolerance."""
    query = f"select count(*), {figures} from read_parquet(?)"
    return lambda out: list(database().execute(query, [f"{out}/part*"]).fetchall()[0])


@dataclass(frozen=True)
class Case:
    name: str
    source: str  # A name in survey_data.INPUTS.
    rows: int  # Of the large input.
    joist: Mapping[str, Tool]  # By interface.
    peers: Mapping[str, Tool]
    check: Check = same_rows()  # noqa: RUF009
    tolerance: float = 1e-6


def step(kind: str, name: str | None = None, after: object = None, **config: object) -> Step:
    given = {"type": kind, "name": name, "input": after, "config": config}
    return {key: value for key, value in given.items() if value}


def python(kind: str, **config: Any) -> Step:
    return step(kind, language="python", **config)


def read(*columns: str, **config: Any) -> Step:
    return step("ReadFromParquet", **{"path": "$IN/part*", "columns": columns, **config})


def write(**config: Any) -> Step:
    return step("WriteToParquet", **{"path": "$OUT/part", **config})


class Pipeline:
    """Beam YAML. Each step takes the one before it, unless it is a reader or names its input."""

    def __init__(self, *steps: Step) -> None:
        self.kinds = {one["type"] for one in steps}
        self.steps: list[Step] = []
        for one in steps:
            follows = self.steps and not one["type"].startswith("ReadFrom")
            link = {"input": self.steps[-1]["name"]} if follows else {}
            self.steps.append({"name": f"{one['type']}{len(self.steps)}", **link, **one})

    def __call__(self, job: Job) -> float:
        file = job.out.with_name("pipeline.yaml")
        text = json.dumps({"pipeline": {"transforms": self.steps}}, indent=1, ensure_ascii=False)
        file.write_text(job.fill(text))
        return measure([BUILD / "joist", "run", file]).seconds


def command(*words: str) -> Tool:
    """Its standard output is kept as `stdout`."""

    def run(job: Job) -> float:
        done = measure([BUILD / "joist", *map(job.fill, words)])
        (job.out / "stdout").write_text(done.output)
        return done.seconds

    return run


def program(name: str, *flags: str) -> Tool:
    """A job of bench/survey/jobs.cc."""
    words = [BUILD / "bench/survey_jobs", "--job", name, *flags]
    return lambda job: (
        measure([*map(str, words), "--input", job.source, "--output", job.out]).seconds
    )


def timed(work: Callable[[Job], object]) -> Tool:
    def run(job: Job) -> float:
        start = time.perf_counter()
        work(job)
        return time.perf_counter() - start

    return run


def sql(query: str, options: str = "format parquet") -> Tool:
    """DuckDB, with a file for each thread. The table `input` is the job's Parquet files."""

    def work(job: Job) -> None:
        shards = "per_thread_output, filename_pattern 'part{i}', overwrite_or_ignore"
        text = f"with input as not materialized (from read_parquet('$IN/part*')) from ({query})"
        database().execute(job.fill(f"copy ({text}) to '$OUT' ({options}, {shards})"))

    return timed(work)


def polars(
    query: Callable[[pl.LazyFrame], pl.LazyFrame] = lambda rows: rows,
    scan: Callable[[str], pl.LazyFrame] = pl.scan_parquet,
    sink: Callable[[pl.LazyFrame, Path], object] | None = None,
) -> Tool:
    """By default from Parquet to Parquet, with the codec that the others use."""

    def work(job: Job) -> None:
        rows = query(scan(f"{job.source}/part*"))
        if sink:
            sink(rows, job.out / "part")
        else:
            rows.sink_parquet(job.out / "part", compression="snappy", maintain_order=False)

    return timed(work)
