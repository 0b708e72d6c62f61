"""The peers' side of bench/engine.py. Each prints its seconds, without Python's start-up."""

import os
import sys
import time

CORES = len(os.sched_getaffinity(0))


def duckdb_job(job: str, output: str, limit: str, *inputs: str) -> float:
    import duckdb

    def table(path: str, columns: str) -> str:
        return (
            f"read_csv('{path}', columns={columns}, delim='\t', quote='', escape='', "
            "header=false, auto_detect=false)"
        )

    lines = table(inputs[0], "{line: VARCHAR}")
    left, right = (table(path, "{k: VARCHAR, v: VARCHAR}") for path in (inputs[0], inputs[-1]))
    query = {
        "wordcount": f"""SELECT word || ': ' || count(*)
            FROM (SELECT unnest(string_split(line, ' ')) AS word FROM {lines})
            WHERE word <> '' GROUP BY word""",
        "sum": f"""SELECT "user" || ': ' || sum(amount)
            FROM read_json('{inputs[0]}', format='newline_delimited',
                           columns={{"user": VARCHAR, amount: BIGINT, paid: BOOLEAN}})
            WHERE paid GROUP BY "user" """,
        "group": f"""SELECT sum(strlen(top)) FROM (
            SELECT max(v) AS top FROM (FROM {left} UNION ALL FROM {right}) GROUP BY k)""",
        "join": f"SELECT count_if(a.v < b.v) FROM {left} a JOIN {right} b USING (k)",
    }[job]
    settings = {
        "threads": str(CORES),
        "preserve_insertion_order": "false",
        "autoinstall_known_extensions": "false",
        "temp_directory": output + ".spill",
    }
    if limit != "none":
        settings["memory_limit"] = limit.replace("MB", "MiB")
    connection = duckdb.connect(config=dict(settings))
    connection.execute("SET enable_progress_bar = false")
    start = time.perf_counter()
    connection.execute(f"COPY ({query}) TO '{output}-0' (FORMAT csv, HEADER false, QUOTE '')")
    return time.perf_counter() - start


def beam_wordcount(mode: str, output: str, path: str, *flags: str) -> float:
    import apache_beam as beam
    from apache_beam.options.pipeline_options import PipelineOptions

    options = PipelineOptions(
        ["--runner=FnApiRunner", *flags],
        direct_running_mode=mode,
        direct_num_workers=1 if mode == "in_memory" else CORES,
    )
    start = time.perf_counter()
    with beam.Pipeline(options=options) as pipeline:
        # On Flink, ReadFromText leaves all files with one worker, and ReadAllFromText spreads them.
        lines = (
            pipeline | beam.Create([path]) | beam.io.ReadAllFromText()
            if "--runner=PortableRunner" in flags
            else pipeline | beam.io.ReadFromText(path)
        )
        _ = (
            lines
            | beam.FlatMap(str.split)
            | beam.combiners.Count.PerElement()
            | beam.MapTuple(lambda word, count: f"{word}: {count}")
            | beam.io.WriteToText(output)
        )
    return time.perf_counter() - start


if __name__ == "__main__":
    print(duckdb_job(*sys.argv[2:]) if sys.argv[1] == "duckdb" else beam_wordcount(*sys.argv[2:]))
