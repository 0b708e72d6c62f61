"""ONNX Runtime on ready tensors: onnx_alone.py MODEL COUNT CORES. Prints seconds and its setup."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime


def seconds(model: str, count: int, callers: int, threads: int, batch: int) -> float:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    feed = {"pixels": np.random.default_rng(1).normal(size=(batch, 3, 224, 224)).astype("f")}
    session.run(None, feed)
    calls = -(-count // batch)
    with ThreadPoolExecutor(callers) as pool:
        start = time.perf_counter()
        list(pool.map(lambda _: session.run(None, feed), range(calls)))
        return (time.perf_counter() - start) * count / (calls * batch)


def main() -> None:
    onnxruntime.disable_telemetry_events()
    model, count, cores = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    setups = [(*shape, batch) for shape in [(cores, 1), (1, cores)] for batch in (1, 4, 16)]
    best = min(setups, key=lambda setup: seconds(model, 48 * cores, *setup))
    print(seconds(model, count, *best))
    print("{} callers, {} threads a call, batches of {}".format(*best))


if __name__ == "__main__":
    main()
