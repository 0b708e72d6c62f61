"""Every format and encoding, read back by the loaders that users have and by `joist inspect`."""

import hashlib
import io
import json
import shutil

import datasets
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from harness import CASES, COCO, joist, needs_coco, read_jsonl, run_images, write_jsonl
from loaders import EXTENSIONS, FORMATS, read_all
from PIL import Image

IMAGES = json.loads((CASES / "images/expected.json").read_text())
ROWS = [
    {"id": "a.1", "url": str(CASES / "images/baseline.jpg"), "caption": "Café 🌅", "score": 0.5},
    {"id": "a.1", "url": str(CASES / "images/alpha.png"), "caption": "", "score": 2.0},
    {"id": "b/2", "url": str(CASES / "images/exif_6.jpg"), "caption": 'a "b"\nc', "score": -1.25},
]


def to_pixels(data, encoding):
    if encoding == "npy":
        pixels = np.load(io.BytesIO(data))
        assert pixels.dtype == np.uint8
        return pixels
    if encoding == "torch":
        tensor = torch.load(io.BytesIO(data), weights_only=True)
        assert tensor.dtype == torch.float32
        return tensor.permute(1, 2, 0).numpy() * 255
    image = Image.open(io.BytesIO(data))
    assert (image.format, image.mode) == (encoding.upper(), "RGB")
    return np.asarray(image)


def quadrants(pixels):
    height, width, _ = pixels.shape
    middle = lambda side, half: slice(side * (1 + 4 * half) // 8, side * (3 + 4 * half) // 8)  # noqa: E731
    return np.array(
        [pixels[middle(height, y), middle(width, x)].mean((0, 1)) for y in (0, 1) for x in (0, 1)]
    )


def make(tmp_path, format, *flags, rows=ROWS):
    manifest = write_jsonl(tmp_path / "rows.jsonl", rows)
    flags = ["--format", format, "--image-root", CASES, "--keep-columns", "score", *flags]
    run = run_images(manifest, tmp_path / "out", *flags)
    assert run.status == 0, run.stderr
    return run


def inspect(path):
    done = joist("inspect", path, "--json")
    found = json.loads(done.stdout)
    assert done.returncode == (0 if found["ok"] else 1)
    return found


@pytest.mark.parametrize("encoding", EXTENSIONS)
@pytest.mark.parametrize("format", FORMATS)
def test_loaders_get_back_what_was_put_in(tmp_path, format, encoding):
    run = make(tmp_path, format, "--encode", encoding, "--size", "96x64", "--shard-rows", 2)

    samples = sorted(read_all(run.output, format), key=lambda sample: sample["url"])

    for sample, row in zip(samples, sorted(ROWS, key=lambda row: row["url"]), strict=True):
        pixels = to_pixels(sample.pop("image"), encoding)
        assert sample == row
        assert pixels.shape == (64, 96, 3)
        expected = IMAGES[row["url"].rpartition("/")[2]]["quadrants"]
        assert np.abs(quadrants(pixels) - expected).max() <= 8
    found = inspect(run.output)
    assert (found["problems"], found["format"], found["images"]) == ([], format, {encoding: 3})
    assert {row["caption"] for row in found["first_rows"]} == {row["caption"] for row in ROWS}


@pytest.mark.parametrize(
    "format, builder, image",
    [("parquet", None, "image"), ("files", None, "image"), ("webdataset", "webdataset", "jpg")],
)
def test_hugging_face_opens_the_folder_and_decodes_the_images(tmp_path, format, builder, image):
    rows = [*ROWS, {"url": "gone.jpg"}]
    folder = str(make(tmp_path, format, "--shard-rows", 3, rows=rows).output)
    where = {"path": builder, "data_files": f"{folder}/part-*"} if builder else {"path": folder}

    loaded = datasets.load_dataset(**where, split="train", cache_dir=str(tmp_path / "cache"))

    assert [sample[image].size for sample in loaded] == [(224, 224)] * 3
    captions = [sample.get("json", sample)["caption"] for sample in loaded]
    assert sorted(captions) == sorted(row["caption"] for row in ROWS)


@pytest.mark.parametrize("format", ["files", "webdataset"])
def test_a_kept_nan_is_null_in_json(tmp_path, format):
    rows = [ROWS[0], ROWS[1] | {"score": float("nan")}]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "m.parquet")
    flags = ["--format", format, "--image-root", CASES, "--keep-columns", "score"]
    run = run_images(tmp_path / "m.parquet", tmp_path / "out", *flags)
    assert {sample["score"] for sample in read_all(run.output, format)} == {0.5, None}


def test_awkward_ids_survive_webdataset(tmp_path):
    manifest = CASES / "manifests/awkward_ids.jsonl"
    run_images(manifest, tmp_path, "--format", "webdataset", "--image-root", CASES)
    ids = [sample["id"] for sample in read_all(tmp_path, "webdataset")]
    assert sorted(ids) == sorted(row["id"] for row in read_jsonl(manifest))


def test_every_image_case_comes_through_the_command(tmp_path):
    rows = [{"id": name, "url": str(CASES / "images" / name)} for name in IMAGES]
    run = run_images(
        write_jsonl(tmp_path / "m.jsonl", rows), tmp_path / "out", "--image-root", CASES
    )

    rejects = {name: case["reject"] for name, case in IMAGES.items() if "reject" in case}
    assert {row["id"]: row["cause"] for row in run.rejected} == rejects
    assert {sample["id"] for sample in run.samples} == IMAGES.keys() - rejects.keys()
    for sample in run.samples:
        case = IMAGES[sample["id"]]
        if min(case["width"], case["height"]) > 2:
            found = quadrants(to_pixels(sample["image"], "jpeg"))
            assert np.abs(found - case["quadrants"]).max() <= 8, sample["id"]


def test_the_summary_lists_each_shard_with_its_checksum(tmp_path):
    run = make(tmp_path, "avro", "--shard-rows", 2)
    shards = sorted(run.output.glob("part-*"))
    assert run.summary["shards"] == [
        {
            "name": shard.name,
            "samples": samples,
            "bytes": shard.stat().st_size,
            "sha256": hashlib.sha256(shard.read_bytes()).hexdigest(),
        }
        for shard, samples in zip(shards, [2, 1], strict=True)
    ]


def test_tensor_shards_stay_under_a_gigabyte_by_default(tmp_path):
    run = make(tmp_path, "webdataset", "--encode", "torch")
    per_sample = run.summary["shards"][0]["bytes"] / len(ROWS)
    assert 0.9e9 < run.summary["settings"]["shard_rows"] * per_sample < 1e9


@pytest.mark.parametrize("damage", ["flip", "cut", "delete"])
@pytest.mark.parametrize("format", FORMATS)
def test_inspect_names_a_damaged_shard(tmp_path, format, damage):
    output = make(tmp_path, format).output
    [shard] = output.glob("part-*")
    file = next(shard.glob("*.jpg")) if shard.is_dir() else shard
    data = bytearray(file.read_bytes())
    data[len(data) // 2] ^= 1
    file.write_bytes(data[: len(data) // 3] if damage == "cut" else data)
    if damage == "delete":
        file.unlink()

    problems = inspect(output)["problems"]

    assert problems and all(shard.name in problem for problem in problems)


def test_inspect_refuses_an_unfinished_dataset_and_a_stray_shard(tmp_path):
    output = make(tmp_path, "avro").output
    shutil.copy(output / "part-00000.avro", output / "part-00007.avro")
    assert "part-00007.avro is not in the summary" in inspect(output)["problems"][0]
    (output / "_summary.json").unlink()
    assert "did not finish" in inspect(output)["problems"][0]


@pytest.mark.parametrize("format", FORMATS)
def test_inspect_reads_a_shard_without_its_dataset(tmp_path, format):
    [shard] = make(tmp_path, format).output.glob("part-*")
    found = inspect(shard.rename(tmp_path / shard.name))
    assert (found["ok"], found["samples"], found["images"]) == (True, 3, {"jpeg": 3})


@needs_coco
def test_the_main_job_on_real_photographs(tmp_path):
    licences = ["Attribution License", "No known copyright restrictions"]
    flags = ["--license", licences[0], "--license", licences[1], "--clean-captions"]

    run = run_images(COCO / "captions.jsonl", tmp_path, *flags)

    wanted = [r for r in read_jsonl(COCO / "captions.jsonl") if r["image_license"] in licences]
    assert (run.status, run.summary["read"], run.summary["written"]) == (0, 500, 135)
    assert {(s["id"], s["url"]) for s in run.samples} == {
        (str(row["id"]), row["image_url"]) for row in wanted
    }
    assert {to_pixels(s["image"], "jpeg").shape for s in run.samples} == {(224, 224, 3)}


def test_a_list_with_a_null_is_rejected_from_tfrecord_shards(tmp_path):
    url = str(CASES / "images" / "baseline.jpg")
    rows = [{"url": url, "labels": labels} for labels in ([1, 2], [3, None], [4])]
    flags = ["--format", "tfrecord", "--image-root", CASES, "--keep-columns", "labels"]
    run = run_images(write_jsonl(tmp_path / "m.jsonl", rows), tmp_path / "out", *flags)
    assert [(r["line"], r["cause"]) for r in run.rejected] == [(2, "wrong_type")]
    assert run.summary["written"] == 2
    assert joist("inspect", run.output).returncode == 0
