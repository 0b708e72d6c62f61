"""The approach of preprocessing in Beam's Kubeflow example: beam_preprocess.py ROWS PREFIX.

One process, one request at a time, and a resize of the full-size float tensor. The example deflates
its shards, as is Beam's default; a third argument, such as null, names another codec.
"""

import io
import json
import sys
from typing import Any

import apache_beam as beam
import requests
import torch
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from PIL import Image
from torchvision.transforms import functional

TYPES = {"id": "int", "caption": "string", "image": "bytes"}
SCHEMA = {
    "type": "record",
    "name": "Sample",
    "fields": [{"name": n, "type": t} for n, t in TYPES.items()],
}


def sample(row: dict[str, Any]) -> dict[str, Any]:
    picture = Image.open(io.BytesIO(requests.get(row["image_url"]).content))
    file = io.BytesIO()
    torch.save(functional.resize(functional.to_tensor(picture), [224, 224]), file)
    return {"id": row["id"], "caption": row["caption"].lower(), "image": file.getvalue()}


def main() -> None:
    rows, prefix, codec = [*sys.argv[1:], "deflate"][:3]
    with beam.Pipeline(FnApiRunner(), PipelineOptions(flags=[])) as pipeline:
        (
            pipeline
            | beam.io.ReadFromText(rows)
            | beam.Map(json.loads)
            | beam.Filter(lambda row: row["image_license"] == "Attribution License")
            | beam.Map(sample)
            | beam.io.WriteToAvro(prefix, SCHEMA, codec, file_name_suffix=".avro")
        )


if __name__ == "__main__":
    main()
