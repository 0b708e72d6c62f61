"""Beam's MLTransform: beam_features.py INPUT OUTPUT OPERATIONS_JSON. Prints the seconds."""

import json
import sys
import time

import apache_beam as beam
from apache_beam.ml.transforms import tft
from apache_beam.ml.transforms.base import MLTransform
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner


def to_json(row: beam.Row) -> str:
    return json.dumps({name: values.tolist() for name, values in row.as_dict().items()})


def main() -> None:
    source, output, operations = sys.argv[1:]
    steps = [getattr(tft, one["type"])(**one["config"]) for one in json.loads(operations)]
    start = time.perf_counter()
    with beam.Pipeline(FnApiRunner(), PipelineOptions(flags=[])) as pipeline:
        (
            pipeline
            | beam.io.ReadFromParquet(source)
            | MLTransform(write_artifact_location=output + ".artifacts", transforms=steps)
            | beam.Map(to_json)
            | beam.io.WriteToText(output, shard_name_template="")
        )
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
