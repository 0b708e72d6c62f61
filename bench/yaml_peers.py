"""The YAML benchmark's inputs and peers: yaml_peers.py make|duckdb|beam|same ARGUMENTS.

A peer prints the seconds that it took, without starting Python and importing it.
"""

import json
import math
import sys
import time
from pathlib import Path

import duckdb
from common import CORES


def make(folder: str, rows: str, keys: str, *kinds: str) -> None:
    """The same sales in each kind of file; Parquet with pyarrow's defaults."""
    import pyarrow.parquet

    table = duckdb.sql(f"""
        select i as id,
               'user' || hash(i, 1) % {int(keys)} as user,
               ['web', 'shop', 'phone', 'test'][1 + (hash(i, 2) % 4)::int] as channel,
               (hash(i, 3) % 10000) / 100 as price,
               (1 + hash(i, 4) % 9)::bigint as quantity,
               'order ' || hex(hash(i, 5)) as note
        from range({int(rows)}) as numbers(i)""").to_arrow_table()
    pyarrow.parquet.write_table(table, f"{folder}/sales.parquet")
    if "jsonl" in kinds:
        duckdb.from_arrow(table).query(
            "sales", f"copy sales to '{folder}/sales.jsonl' (format json)"
        )


def run_duckdb(source: str, output: str) -> None:
    connection = duckdb.connect(config={"threads": CORES})
    start = time.perf_counter()
    connection.sql(f"""
        copy (select user, sum(price * quantity) as total, count(*) as orders, max(quantity) as most
              from '{source}' where price > 10 and channel != 'test' group by user)
        to '{output}' (format json)""")
    print(time.perf_counter() - start)


def run_beam(pipeline: str, *flags: str) -> None:
    from apache_beam.yaml import main

    start = time.perf_counter()
    main.run([f"--yaml_pipeline_file={pipeline}", *flags])
    print(time.perf_counter() - start)


def same_rows(first: str, second: str) -> None:
    """Exits with status 1 unless the files in two folders hold the same results."""

    def read(folder: str) -> dict[str, dict[str, float]]:
        lines = (
            line for path in Path(folder).glob("part*") for line in path.read_bytes().splitlines()
        )
        return {row.pop("user"): row for row in map(json.loads, lines)}

    a, b = read(first), read(second)
    close = (math.isclose(value, b[user][key]) for user in a for key, value in a[user].items())
    if not a or a.keys() != b.keys() or not all(close):
        sys.exit(f"{first} and {second} differ")


if __name__ == "__main__":
    commands = {"make": make, "duckdb": run_duckdb, "beam": run_beam, "same": same_rows}
    commands[sys.argv[1]](*sys.argv[2:])  # type: ignore[operator]
