"""RunInference against Python's onnxruntime."""

import io
import os
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pyarrow as pa
import pytest
from chains import run_chain, step
from harness import CASES, COCO, needs_coco
from PIL import Image
from torchvision import transforms

onnxruntime.disable_telemetry_events()
RESNET = Path(os.environ["JOIST_ENV_ML"]) / "share/resnet18.onnx"
IMAGENET = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
RANDOM = np.random.default_rng(1)


def model(folder, graph, weights=None, **saving):
    parsed = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : 19]> g {graph}')
    for name, array in (weights or {}).items():
        parsed.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    onnx.save(parsed, folder / "model.onnx", **saving)
    return str(folder / "model.onnx")


def identity(folder, tensor):
    return model(folder, f"({tensor} x) => ({tensor} y) {{ y = Identity(x) }}")


def reference(path, **inputs):
    return onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"]).run(None, inputs)


def saved(image, kind="PNG"):
    file = io.BytesIO()
    image.save(file, kind)
    return file.getvalue()


def infer(folder, columns, path, handle_errors=False, **config):
    inference = step("RunInference", model_uri=str(path), **config)
    return run_chain(folder, columns, inference, handle_errors=handle_errors)


def test_resnet_gives_the_logits_of_python_on_the_same_pixels(tmp_path):
    names = ["baseline.jpg", "plain.png", "lossy.webp", "gray.jpg", "progressive.jpg"]
    pictures = [Image.open(CASES / "images" / n).convert("RGB").resize((224, 224)) for n in names]
    prepare = transforms.Compose([transforms.ToTensor(), transforms.Normalize(**IMAGENET)])
    [logits] = reference(RESNET, pixels=np.stack([prepare(picture) for picture in pictures]))

    columns = {"image": list(map(saved, pictures))}
    rows = infer(tmp_path, columns, RESNET, inputs=[{"field": "image", **IMAGENET}]).rows

    assert [row["image"] for row in rows] == columns["image"]
    np.testing.assert_allclose([row["logits"] for row in rows], logits, atol=1e-4)


@needs_coco
def test_resnet_classifies_photos_as_with_torchvision(tmp_path):
    photos = [p for p in sorted(COCO.glob("images/*")) if "icc_profile" not in Image.open(p).info]
    photos = photos[:24]
    prepare = transforms.Compose(
        [
            transforms.Resize(235, transforms.InterpolationMode.BICUBIC),
            transforms.CenterCrop(224),
            transforms.ToTensor(),
            transforms.Normalize(**IMAGENET),
        ]
    )
    tensors = np.stack([prepare(Image.open(photo).convert("RGB")) for photo in photos])
    [logits] = reference(RESNET, pixels=tensors)

    rows = run_chain(
        tmp_path,
        {"url": list(map(str, photos))},
        step("FetchImages", image_root=[str(COCO)]),
        step(
            "RunInference",
            model_uri=str(RESNET),
            inputs=[{"field": "image", "filter": "bicubic", "crop_fraction": 0.95, **IMAGENET}],
            outputs=[{}, {"field": "best", "postprocess": "argmax", "top_k": 2}],
        ),
    ).rows

    for row, expected in zip(rows, logits, strict=True):
        assert np.corrcoef(row["logits"], expected)[0, 1] > 0.999
        assert expected.argmax() in row["best"]


def test_named_inputs_and_outputs_with_normalisation_and_a_constant(tmp_path):
    graph = """(float[N, 3] features, int64[N] user, float gain) => (float[N, 4] z, bool[N] big) {
        a = MatMul(features, w)  b = Gather(table, user)  c = Add(a, b)  z = Mul(c, gain)
        big = Greater(user, limit) }"""
    weights = {"w": RANDOM.normal(size=(3, 4)), "table": RANDOM.normal(size=(9, 4))}
    weights = {name: array.astype("f") for name, array in weights.items()}
    path = model(tmp_path, graph, {**weights, "limit": np.array(4)})
    age, pair = RANDOM.integers(90, size=5000), RANDOM.normal(size=(5000, 2))
    user = RANDOM.integers(9, size=5000)
    features = (np.column_stack([age, pair]) - [40, 0, 1]) / 20
    z, big = reference(path, features=features.astype("f"), user=user, gain=np.array(0.5, "f"))
    (tmp_path / "labels.txt").write_bytes("\ufeffné\r\nb\r\nc\r\nd\r\n\r\n".encode())

    table = infer(
        tmp_path,
        {"age": age, "pair": pair.tolist(), "user": user},
        path,
        inputs=[
            {"name": "features", "fields": ["age", "pair"], "mean": [40, 0, 1], "std": 20},
            {"name": "gain", "value": 0.5},
        ],
        outputs=[
            {"name": "big"},
            {"name": "z", "field": "shares", "postprocess": "softmax"},
            {"name": "z", "field": "odds", "postprocess": "sigmoid"},
            {"name": "z", "field": "best", "postprocess": "argmax", "labels_path": "labels.txt"},
        ],
    ).table()

    got = table.sort_by("key").to_pydict()
    assert got["age"] == age.tolist() and got["big"] == big.tolist()
    np.testing.assert_allclose(got["shares"], np.exp(z) / np.exp(z).sum(1, keepdims=True), 1e-4)
    np.testing.assert_allclose(got["odds"], 1 / (1 + np.exp(-z)), 1e-4)
    assert got["best"] == [["né", "b", "c", "d"][index] for index in z.argmax(1)]


def test_rows_are_batched_within_the_limit(tmp_path):
    graph = "(int64[N] x) => (int64[N] y) { size = Shape(x)  y = Expand(size, size) }"
    rows = infer(
        tmp_path, {"x": range(3000)}, model(tmp_path, graph), min_batch_size=2, max_batch_size=48
    ).rows
    sizes = {row["y"] for row in rows}
    assert 2 < max(sizes) <= 48


@pytest.mark.parametrize("odd", [{}, {2500: None, 2600: [1.0], 4000: [1.0, None]}])
def test_each_vector_gets_its_own_results_before_and_after_a_bad_one(tmp_path, odd):
    graph = """(float[N, 2] x) => (float[N, 2] y, int64[N] size) {
        y = Neg(x)  count = Shape<end = 1>(x)  size = Expand(count, count) }"""
    vectors = [odd.get(n, [n / 4, -n - 1.0]) for n in range(5000)]

    run = infer(
        tmp_path, {"x": vectors}, model(tmp_path, graph), handle_errors=True, max_batch_size=300
    )

    assert sorted((row["key"], row["x"], row["y"]) for row in run.rows) == [
        (n, x, [-x[0], -x[1]]) for n, x in enumerate(vectors) if n not in odd
    ]
    assert run.errors.keys() == odd.keys()
    assert 1 < max(row["size"] for row in run.rows) <= 300


def test_only_the_bad_rows_of_a_batch_go_to_the_error_output(tmp_path):
    graph = "(int32[N, L] x) => (float[N, L] y) { y = Gather(table, x) }"
    path = model(tmp_path, graph, {"table": np.arange(5, dtype="f") * 10})
    tokens = [[1, 2], [99, 0], [3], None, [4, 4], [2**40, 0], [1, None], [0, 3, 1]]

    run = infer(tmp_path, {"x": tokens}, path, handle_errors=True, min_batch_size=8)

    assert {row["key"]: row["y"] for row in run.rows} == {
        0: [10, 20],
        2: [30],
        4: [40, 40],
        7: [0, 30, 10],
    }
    causes = {1: "inference_failed", 3: "missing_value", 5: "wrong_type", 6: "missing_value"}
    assert run.errors.keys() == causes.keys()
    assert all(cause in run.errors[key] for key, cause in causes.items())
    assert infer(tmp_path, {"x": tokens}, path).status == 1


@pytest.mark.parametrize(
    ("tensor", "values", "expected", "config"),
    [
        ("float[4, 2]", [[n, -n] for n in range(7)], None, {}),
        ("float16[N, 1]", [0.5, 1024.0], [[0.5], [1024.0]], {}),
        ("int64[N]", [2**63 - 1, -(2**63)], None, {}),
        ("string[N, 2]", [["né", ""], ["a\0b", "c"]], None, {}),
        ("double[N, 2, K]", [[0.1, 2, 3, 4]], [[[0.1, 2], [3, 4]]], {}),
        ("uint8[A, B]", [[1, 2, 3], [4]], [[[1, 2, 3]], [[4]]], {"batched": False}),
    ],
)
def test_values_pass_through_a_model_unchanged(tmp_path, tensor, values, expected, config):
    rows = infer(tmp_path, {"x": values}, identity(tmp_path, tensor), **config).rows
    assert [row["y"] for row in rows] == (expected or values)


@pytest.mark.parametrize(
    ("tensor", "convert"),
    [
        ("uint8[N, H, W, 3]", np.asarray),
        ("float[N, 3, 5, 7]", lambda image: np.asarray(image).transpose(2, 0, 1) / 255),
        ("float[1, 1, H, W]", lambda image: np.asarray(image.convert("L"))[None] / 255),
    ],
)
def test_an_image_takes_the_layout_that_the_model_declares(tmp_path, tensor, convert):
    image = Image.fromarray(RANDOM.integers(256, size=(5, 7, 3), dtype="uint8"))
    files = pa.array([saved(image), b"<html>"], pa.binary())
    run = infer(tmp_path, {"x": files}, identity(tmp_path, tensor), handle_errors=True)
    np.testing.assert_allclose(run.rows[0]["y"], convert(image), atol=1e-6)
    assert "not_an_image" in run.errors[1]


def test_a_model_and_its_file_of_weights_are_read_from_a_bucket(tmp_path, gcs):
    weights = RANDOM.normal(size=(2, 300)).astype("f")
    graph = "(float[N, 2] x) => (float[N, 300] y) { y = MatMul(x, w) }"
    model(tmp_path, graph, {"w": weights}, save_as_external_data=True, location="w.data")
    for name in ("model.onnx", "w.data"):
        gcs.put(f"models/{name}", (tmp_path / name).read_bytes())
        (tmp_path / name).unlink()

    inference = step("RunInference", model_uri=gcs.path("models/model.onnx"))
    [row] = run_chain(tmp_path, {"x": [[1.0, 0.0]]}, inference, env=gcs.env).rows

    assert row["y"] == weights[0].tolist()


def test_a_missing_file_of_weights_is_not_looked_for_in_the_working_folder(tmp_path):
    graph = "(float[N, 2] x) => (float[N, 300] y) { y = MatMul(x, w) }"
    weights = {"w": np.ones((2, 300), "f")}
    model(tmp_path, graph, weights, save_as_external_data=True, location="w.data")
    (tmp_path / "moved").mkdir()
    (tmp_path / "model.onnx").rename(tmp_path / "moved/model.onnx")
    run = infer(tmp_path, {"x": [[1.0, 0.0]]}, "moved/model.onnx")
    assert run.status != 0 and "moved/w.data" in run.stderr


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({}, 'no field is named for the model\'s input "x"'),
        ({"inputs": [{"name": "xx", "field": "a"}]}, 'did you mean "x"'),
        ({"inputs": [{"field": "text"}]}, "takes numbers"),
        ({"inputs": [{"field": "a", "mean": [1, 2, 3]}]}, "mean takes one value or 2"),
        ({"inputs": [{"field": "a"}], "outputs": [{"field": "a"}]}, 'a field "a" already'),
        (
            {"inputs": [{"field": "a"}], "outputs": [{"postprocess": "argmax", "labels": ["p"]}]},
            "labels for the 2",
        ),
    ],
)
def test_what_cannot_work_is_refused_with_its_place(tmp_path, config, message):
    columns = {"a": [[1.0, 2.0]], "text": ["t"]}
    run = infer(tmp_path, columns, identity(tmp_path, "float[N, 2]"), **config)
    assert run.status == 2 and message in run.stderr and "pipeline.yaml:" in run.stderr


def test_a_file_that_is_no_model_is_named(tmp_path):
    run = infer(tmp_path, {"x": [1]}, CASES / "images/plain.png")
    assert run.status != 0 and "cannot load the model" in run.stderr and "plain.png" in run.stderr
