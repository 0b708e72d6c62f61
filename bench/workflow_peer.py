"""The benchmark's DAG in the real SDK. Arguments: compile SPEC | run SPEC ROOT [--cache]."""

import json
import sys
import time
from typing import Any

from kfp import compiler, components, dsl, local

LAYERS = 10
WIDTH = 5


@dsl.component(base_image="python:3.12", install_kfp_package=False)
def add(a: int, b: int) -> int:
    return a + b


def compile_dag(path: str) -> None:
    """Each task adds two results of the layer before it. No two tasks are alike."""

    @dsl.pipeline(name="layers")
    def layers() -> int:
        row: list[Any] = [3**n for n in range(WIDTH)]
        for _ in range(LAYERS):
            row = [add(a=row[n], b=row[(n + 1) % WIDTH]).output for n in range(WIDTH)]
        result: int = row[0]
        return result

    compiler.Compiler().compile(layers, path)


def run(spec: str, root: str, cache: bool) -> None:
    imported = time.perf_counter()
    local.init(local.SubprocessRunner(use_venv=False), pipeline_root=root, enable_caching=cache)
    output = components.load_component_from_file(spec)().output
    print(json.dumps({"Output": output, "seconds": time.perf_counter() - imported}))


if __name__ == "__main__":
    if sys.argv[1] == "compile":
        compile_dag(sys.argv[2])
    else:
        run(sys.argv[2], sys.argv[3], "--cache" in sys.argv)
