"""An ordinary Beam Python pipeline, in which Joist does the downloading and resizing.

joist expansion-service &
python thumbnails.py --input captions.jsonl --output out/part
"""

import argparse
import json
from typing import NamedTuple

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.transforms.external import SchemaAwareExternalTransform


class Photo(NamedTuple):
    url: str
    caption: str


beam.coders.registry.register_coder(Photo, beam.coders.RowCoder)

SCHEMA = {
    "type": "record",
    "name": "Sample",
    "fields": [
        {"name": "url", "type": "string"},
        {"name": "caption", "type": "string"},
        {"name": "image", "type": "bytes"},
    ],
}


def parse(line: str) -> Photo:
    record = json.loads(line)
    return Photo(record["url"], record["caption"].strip())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--input", required=True, help="JSON Lines with url and caption")
    parser.add_argument("--output", required=True, help="the start of the shards' names")
    parser.add_argument("--joist", default="localhost:8097", help="the expansion service")
    parser.add_argument("--allow-private-hosts", action="store_true")
    flags, beam_flags = parser.parse_known_args()

    with beam.Pipeline(options=PipelineOptions(beam_flags)) as pipeline:
        photos = pipeline | beam.io.ReadFromText(flags.input) | beam.Map(parse)

        # In place of a DoFn that downloads and another that resizes with Pillow:
        prepared = photos | SchemaAwareExternalTransform(
            "beam:schematransform:joist:prepare_images:v1",
            flags.joist,
            size=224,
            allow_private_hosts=flags.allow_private_hosts,
        )

        _ = (
            prepared["output"]
            | beam.Map(lambda row: row._asdict())
            | beam.io.WriteToAvro(flags.output, SCHEMA, file_name_suffix=".avro")
        )
        _ = (
            prepared["errors"]
            | beam.Map(lambda row: f"{row.url}\t{row.error.cause}")
            | beam.io.WriteToText(f"{flags.output}-rejected")
        )


if __name__ == "__main__":
    main()
