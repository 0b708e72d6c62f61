"""The ML steps on a Beam job service, with workers that share no memory with the launcher.

Add the environments `prism`, `flink` or `spark` to run them there too.
"""

import json
import re

import numpy as np
import pytest
import runners
from chains import run_chain, step
from harness import JOIST
from test_components import PHOTO, preprocess, row, samples
from test_inference import model
from test_statistics import frame, operation


@pytest.fixture(scope="module", params=runners.available())
def remote(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("remote")
    log = folder / "pool.log"
    with (
        runners.job_service(request.param, folder) as endpoint,
        runners.Service([JOIST, "worker", "--service_port=0"], log) as pool,
    ):
        pool.wait_until(lambda: "\n" in log.read_text())
        address = re.search(r"listening on (\S+:\d+)", log.read_text())[1]
        yield [
            "--runner=PortableRunner",
            f"--job_endpoint={endpoint}",
            "--environment_type=EXTERNAL",
            f"--environment_config={address}",
        ]


def test_all_steps_give_what_they_give_on_the_embedded_runner(tmp_path, remote):
    path = model(tmp_path, "(float[N, 2] x) => (float[N, 2] y) { y = Neg(x) }")
    data = frame(3000).dropna().reset_index(drop=True).assign(label=lambda rows: rows.stars % 2)

    def run(name, flags):
        folder = tmp_path / name
        operations = [
            operation("ComputeAndApplyVocabulary", "word"),
            operation("ScaleTo01", "word"),
            operation("ScaleTo01", "price"),
        ]
        chain = run_chain(
            tmp_path,
            data,
            step("ValidateData", statistics_path=f"{folder}/s.json", pass_rows=True),
            step("MLTransform", write_artifact_location=str(folder), transforms=operations),
            step(
                "RunInference",
                model_uri=path,
                inputs=[{"fields": ["word", "price"]}],
                outputs=[{"field": "prediction"}],
            ),
            step("ValidateModel"),
            flags=flags,
        )
        statistics = json.loads((folder / "s.json").read_text())
        return chain.table().to_pylist(), statistics["columns"][1]["top_values"]

    there, here = run("there", remote), run("here", [])

    assert there == here and here[0][0]["rows"] == len(data)
    replay = step("MLTransform", read_artifact_location=str(tmp_path / "there"))
    prices = [row["price"][0] for row in run_chain(tmp_path, data, replay, flags=remote).rows]
    np.testing.assert_allclose(prices, (data.price - data.price.min()) / np.ptp(data.price), 1e-6)


def test_vectors_pass_once_whether_in_place_or_through_the_pool(tmp_path, remote):
    path = model(tmp_path, "(float[N, 2] x) => (float[N, 2] y) { y = Neg(x) }")
    vectors = [None if n == 300 else [n / 4, 1.0] for n in range(600)]

    run = run_chain(
        tmp_path,
        {"x": vectors},
        step("RunInference", model_uri=path),
        handle_errors=True,
        flags=remote,
    )

    assert sorted(row["y"] for row in run.rows) == sorted([-x[0], -1] for x in vectors if x)
    assert run.errors.keys() == {300}


def test_preprocess_runs_there_too(tmp_path, remote):
    rows = [row(1, PHOTO), row(2, PHOTO), row(3, PHOTO.with_name("gone.jpg"))]
    done, prefix = preprocess(tmp_path, rows, "--image-root", PHOTO.parent, *remote)
    assert done.returncode == 0, done.stderr
    assert samples(prefix).keys() == {1, 2}
    assert len(list(tmp_path.glob("base/preprocessing/rejected_*"))) == 1
