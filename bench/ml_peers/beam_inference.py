"""Beam's RunInference, a process a core: beam_inference.py MODEL MANIFEST OUTPUT CORES."""

import json
import sys
import time
from typing import Any

import apache_beam as beam
import numpy as np
import onnxruntime
import pyarrow as pa
from apache_beam.ml.inference.base import KeyedModelHandler, RunInference
from apache_beam.ml.inference.onnx_inference import OnnxModelHandlerNumpy
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from PIL import Image

MEAN, STD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


class OneThread(OnnxModelHandlerNumpy):
    """Session options cannot be pickled, so the worker makes them."""

    def load_model(self) -> Any:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        return onnxruntime.InferenceSession(self._model_uri, options, ["CPUExecutionProvider"])


def load(line: str) -> tuple[str, Any]:
    path = json.loads(line)["url"]
    image = Image.open(path).convert("RGB").resize((224, 224), Image.Resampling.BILINEAR)
    return path, ((np.asarray(image, "f") / 255 - MEAN) / STD).transpose(2, 0, 1)


def main() -> None:
    model, manifest, output, cores = sys.argv[1:]
    options = PipelineOptions(
        flags=[], direct_num_workers=int(cores), direct_running_mode="multi_processing"
    )
    schema = pa.schema([("url", pa.string()), ("logits", pa.list_(pa.float32()))])
    start = time.perf_counter()
    with beam.Pipeline(FnApiRunner(), options) as pipeline:
        (
            pipeline
            | beam.io.ReadFromText(manifest)
            | beam.Reshuffle()  # Or a small manifest reaches only one worker.
            | beam.Map(load)
            | RunInference(KeyedModelHandler(OneThread(model, max_batch_size=4)))
            | beam.MapTuple(lambda url, result: {"url": url, "logits": result.inference})
            | beam.io.WriteToParquet(output, schema)
        )
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
