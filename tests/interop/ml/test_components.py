"""`joist component`, and the captions example as a whole."""

import glob
import io
import json
import re
import subprocess
from pathlib import Path

import fastavro
import pytest
import torch
import yaml
from harness import CASES, COCO, JOIST, ROOT, joist, needs_coco, read_jsonl, write_jsonl
from PIL import Image
from servers import Site, reply
from torchvision.transforms import functional

FREE = "Attribution License"
PHOTO = CASES / "images/baseline.jpg"
BEAM_EXAMPLE = COCO.parent / "kfp/beam-example/components/preprocessing/component.yaml"


def component(name, folder, *flags, base=None, env=None):
    """Gives the process, and what it left in its output file."""
    output = folder / "outputs" / name / "data"
    flag = {"ingest": "--ingested-dataset-path", "preprocess": "--preprocessed-dataset-path"}[name]
    done = joist(
        "component",
        name,
        "--base-artifact-path",
        base or folder / "base",
        flag,
        output,
        *flags,
        env=env,
    )
    assert output.exists() == (done.returncode == 0), done.stderr
    return done, output.read_text() if output.exists() else None


def preprocess(folder, rows, *flags, **options):
    manifest = write_jsonl(folder / "rows.jsonl", rows)
    return component("preprocess", folder, "--ingested-dataset-path", manifest, *flags, **options)


def row(number, url, caption="c", licence=FREE):
    return {"id": number, "caption": caption, "image_url": str(url), "image_license": licence}


def samples(prefix):
    """Reads all that starts with the prefix, as the step after Beam's would."""
    found = {}
    for shard in glob.glob(prefix + "*"):
        with open(shard, "rb") as file:
            reader = fastavro.reader(file)
            assert reader.codec == "null" and reader.writer_schema == {
                "type": "record",
                "name": "preprocessing.example.Sample",
                "fields": [
                    {"name": "id", "type": "int"},
                    {"name": "caption", "type": "string"},
                    {"name": "image", "type": "bytes"},
                ],
            }
            found |= {s["id"]: (s["caption"], torch.load(io.BytesIO(s["image"]))) for s in reader}
    return found


def test_preprocess_makes_the_tensors_of_torchvision_and_lists_what_it_cannot_use(tmp_path):
    with Site() as site:
        photo, gray, gone = site.add(
            {
                "photo": reply(body=PHOTO.read_bytes()),
                "gray": reply(body=(CASES / "images/gray.jpg").read_bytes()),
                "gone": reply(404),
            }
        ).values()
        rows = [row(1, photo, "(Hi) A-b ok?!"), row(2, photo), row(3, gray), row(4, gone)]
        rows += [row(2**31, photo), row(5, site.url("/closed"), licence="All rights reserved")]
        done, prefix = preprocess(tmp_path, rows, "--allow-private-hosts", "--size", "244x224")

    assert re.fullmatch(rf"{tmp_path}/base/preprocessing/preprocessed_dataset_\d+\.\d+", prefix)
    got = samples(prefix)
    assert got.keys() == {1, 2, 3} and got[1][0] == "hi, a,b ok"
    expected = functional.resize(functional.to_tensor(Image.open(PHOTO)), [224, 244])
    assert got[1][1].dtype == torch.float32 and (got[1][1] - expected).abs().mean() < 0.004
    assert got[3][1].shape == (3, 224, 244)
    assert sorted(seen.path for seen in site.seen) == ["/gone", "/gray", "/photo"]
    [rejected] = (tmp_path / "base/preprocessing").glob("rejected_*")
    assert {r["line"]: r["cause"] for r in read_jsonl(rejected)} == {4: "http_404", 5: "bad_id"}
    assert "3 samples" in done.stderr and "1 row left out by licence" in done.stderr


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([row(1, PHOTO, licence="Attribution-NonCommercial License")], "--any-license"),
        ([row(1, PHOTO)], "--image-root"),
        ([row(1, "a.jpg"), row(2, "b.jpg"), row(3, "c.jpg")], "--max-rejected"),
    ],
)
def test_a_run_with_too_little_to_show_fails_and_names_no_output(tmp_path, rows, message):
    (tmp_path / "a.jpg").write_bytes(PHOTO.read_bytes())
    done, _ = preprocess(tmp_path, rows)
    assert done.returncode == 1 and message in done.stderr


@needs_coco
def test_beams_component_runs_with_only_its_program_changed(tmp_path):
    definition = BEAM_EXAMPLE.read_text()
    definition = re.sub(
        r"python3,\s+preprocess.py,", f"{JOIST}, component, preprocess,", definition
    )
    (tmp_path / "component.yaml").write_text(definition)
    inputs = {
        "ingested_dataset_path": str(COCO / "captions.jsonl"),
        "base_artifact_path": str(tmp_path / "base"),
        "gcp_project_id": "project",
        "region": "us-central1",
        "dataflow_staging_root": "gs://bucket/staging",
        "beam_runner": "DirectRunner",
    }
    flow = {
        "name": "drop-in",
        "tasks": {"step": {"component": "component.yaml", "inputs": inputs, "cache": False}},
        "outputs": {"prefix": "${{ tasks.step.preprocessed_dataset_path }}"},
    }
    (tmp_path / "flow.yaml").write_text(yaml.dump(flow))

    done = joist(
        "workflow", "run", "flow.yaml", "--executor", "process", "--root", "runs", cwd=tmp_path
    )

    assert done.returncode == 0, done.stderr
    got = samples(json.loads(done.stdout)["prefix"])
    assert len(got) == 135 and {tensor.shape for _, tensor in got.values()} == {(3, 224, 224)}


ANNOTATIONS = {
    "licenses": [{"id": 4, "name": FREE}],
    "images": [
        {"id": 9, "file_name": "a.jpg", "coco_url": "http://example.com/a.jpg", "license": 4}
    ],
    "annotations": [{"id": 70, "image_id": 9, "caption": "Un café. "}],
}


@pytest.mark.parametrize("licence", [4.0, "4", ANNOTATIONS["licenses"][0]["name"]])
def test_ingest_reads_coco_numbers_as_other_tools_write_them(tmp_path, licence):
    image = ANNOTATIONS["images"][0] | {"id": "9", "license": licence}
    caption = ANNOTATIONS["annotations"][0] | {"id": 70.0}
    file = tmp_path / "coco.json"
    file.write_text(json.dumps(ANNOTATIONS | {"images": [image], "annotations": [caption]}))
    [row] = read_jsonl(component("ingest", tmp_path, "--source", file)[1])
    assert (row["id"], row["image_id"]) == (70, 9)
    assert row["image_license"] == ANNOTATIONS["licenses"][0]["name"]


def test_ingest_joins_coco_annotations_and_manifests(tmp_path):
    (tmp_path / "coco.json").write_text(
        json.dumps(ANNOTATIONS, indent=1), "utf-8-sig", newline="\r\n"
    )
    (tmp_path / "more.csv").write_text('ID;URL;Text\n5;b.jpg;"a; b"\n')

    _, path = component(
        "ingest", tmp_path, "--source", tmp_path / "coco.json", "--source", tmp_path / "more.csv"
    )

    first, second = read_jsonl(path)
    assert first == {
        **row(70, "http://example.com/a.jpg", "Un café. "),
        "image_id": 9,
        "image_name": "a.jpg",
    }
    assert second.items() >= row(5, tmp_path / "b.jpg", "a; b", None).items()


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.json", json.dumps(ANNOTATIONS)[:-9], "not valid JSON"),
        ("a.json", json.dumps({**ANNOTATIONS, "images": []}), "annotations[0]"),
        ("a.json", json.dumps({**ANNOTATIONS, "annotations": [{"id": 1}]}), "captions_*.json"),
        ("a.json", '{"url": "a.jpg"}\n{"url": \n', "a.json:2"),
        ("a.csv", "id,url\n1,a.jpg\nx7,b.jpg\n", "--renumber"),
    ],
)
def test_ingest_names_a_fault_and_leaves_nothing(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    done, _ = component("ingest", tmp_path, "--source", tmp_path / name)
    assert done.returncode == 1 and message in done.stderr
    assert list((tmp_path / "base/ingestion").iterdir()) == []


@pytest.mark.parametrize("root", ["gs://bucket", "/gcs/bucket"])
def test_both_steps_work_in_a_bucket(tmp_path, gcs, root):
    gcs.put("coco.json", json.dumps(ANNOTATIONS))
    gcs.put("images/a.jpg", PHOTO.read_bytes())
    options = {"base": f"{root}/base", "env": gcs.env}

    _, path = component(
        "ingest", tmp_path, "--source", f"{root}/coco.json", "--images", f"{root}/images", **options
    )
    _, prefix = component(
        "preprocess",
        tmp_path,
        "--ingested-dataset-path",
        path,
        "--image-root",
        f"{root}/images",
        **options,
    )

    assert prefix.startswith(f"{root}/base/preprocessing/")
    shards = gcs.download("base/preprocessing/", tmp_path / "copy")
    assert samples(str(shards / Path(prefix).name))[70][0] == "un café"


def test_the_flags_for_dataflow_reach_its_job(tmp_path, gcs):
    gcs.put("rows.jsonl", json.dumps(row(1, "a.jpg")))
    flags = ["--ingested-dataset-path=/gcs/bucket/rows.jsonl", "--base-artifact-path=gs://bucket"]
    flags += ["--preprocessed-dataset-path", tmp_path / "out", "--beam-runner=DataflowRunner"]
    flags += ["--gcp-project-id=mine", "--region=europe-west4", "--dry-run"]
    flags += ["--dataflow-staging-root=/gcs/bucket/staging", "--sdk_container_image=joist"]

    done = joist("component", "preprocess", *flags, env=gcs.env)

    assert done.returncode == 0 and not (tmp_path / "out").exists(), done.stderr
    job = json.loads(done.stdout)
    assert (job["projectId"], job["location"]) == ("mine", "europe-west4")
    assert "bucket/staging" in job["environment"]["tempStoragePrefix"]


def test_the_example_learns_and_its_threshold_can_fail_it(tmp_path):
    def run(*flags):
        command = [ROOT / "examples/captions/run", tmp_path, *flags]
        return subprocess.run(command, capture_output=True, text=True, timeout=900)

    done = run()

    assert done.returncode == 0, done.stderr
    metrics = json.loads(Path(json.loads(done.stdout)["metrics"]).read_text())
    assert metrics["rows"] == 384 and len(metrics["classes"]) == 4 and metrics["accuracy"] >= 0.9
    assert "evaluate" in (tmp_path / "run.html").read_text()

    untrained = run("--param", "epochs=0")
    assert untrained.returncode == 1 and "below 0.9" in untrained.stderr
