"""Beam Python with one worker process a core: beam_job.py MANIFEST OUTPUT PROCESSES THREADS.

Any further flags are Beam's, and choose another runner.
"""

import json
import sys
from collections.abc import Iterator
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.transforms.window import GlobalWindows
from pillow_steps import SCHEMA, Preparer, Row


class Prepare(beam.DoFn):
    def __init__(self, threads: int) -> None:
        self.threads = threads

    def setup(self) -> None:
        self.preparer = Preparer(self.threads)

    def process(self, line: str) -> Iterator[Row]:
        yield from self.preparer.add(json.loads(line))

    def finish_bundle(self) -> Iterator[Any]:
        yield from map(GlobalWindows.windowed_value, self.preparer.drain())


def main() -> None:
    manifest, output, processes, threads, *flags = sys.argv[1:]
    options = PipelineOptions(
        flags, direct_num_workers=int(processes), direct_running_mode="multi_processing"
    )
    with beam.Pipeline(None if flags else FnApiRunner(), options) as pipeline:
        (
            pipeline
            | beam.io.ReadFromText(manifest)
            | beam.Reshuffle()  # Or a small manifest reaches only one worker.
            | beam.ParDo(Prepare(int(threads)))
            | beam.io.WriteToAvro(f"{output}/part", SCHEMA, "null", file_name_suffix=".avro")
        )


if __name__ == "__main__":
    main()
