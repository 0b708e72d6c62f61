"""The main job as a YAML file."""

import json
import subprocess

import pytest
from harness import BUILD, ROOT, Run, joist, read_jsonl, run_images, write_jsonl

EXAMPLE = ROOT / "examples/images.yaml"
MORE_STEPS = """\
    - type: MapToFields
      config:
        append: true
        drop: caption
        fields: {words: len(caption.split()), caption: "'a photo of ' + caption"}
    - type: PrepareImages
"""


@pytest.fixture
def manifest(tmp_path):
    subprocess.run([BUILD / "examples/draw_samples", tmp_path], check=True)
    pictures = sorted(path for path in tmp_path.rglob("*") if path.suffix in (".jpg", ".png"))[:8]
    rows = [{"url": str(p.relative_to(tmp_path)), "caption": f"It's {p.stem}!"} for p in pictures]
    return write_jsonl(
        tmp_path / "it's: a {manifest}.jsonl", [*rows, {"url": "gone.jpg", "caption": ""}]
    )


def run_yaml(pipeline, manifest, output, *flags):
    variables = [
        "--jinja-variable-flags",
        "manifest,output",
        "--manifest",
        manifest,
        "--output",
        output,
    ]
    done = joist("run", pipeline, *variables, *flags)
    return Run(done.returncode, done.stdout, done.stderr, output)


def by_id(run):
    return sorted(run.samples, key=lambda sample: sample["id"])


def edited(tmp_path, old, new):
    path = tmp_path / "edited.yaml"
    path.write_text(EXAMPLE.read_text().replace(old, new))
    return path


def test_the_example_gives_what_the_command_gives(manifest, tmp_path):
    command = run_images(manifest, tmp_path / "command", "--clean-captions")
    ours = run_yaml(EXAMPLE, manifest, tmp_path / "yaml")
    assert ours.status == 0, ours.stderr
    assert len(ours.samples) >= 4 and by_id(ours) == by_id(command)
    assert ours.rejected == command.rejected != []
    assert ours.summary["settings"] == command.summary["settings"]
    # So each can resume the other's dataset.
    assert run_images(manifest, ours.output, "--clean-captions").status == 0


def test_added_steps_reach_the_samples_and_are_part_of_the_job(manifest, tmp_path):
    pipeline = edited(tmp_path, "    - type: PrepareImages\n", MORE_STEPS)
    ours = run_yaml(pipeline, manifest, tmp_path / "out")
    samples = by_id(ours)
    assert samples and all(
        s["caption"].startswith("a photo of it") and s["words"] > 1 for s in samples
    )
    assert samples[0]["url"] == read_jsonl(manifest)[0]["url"]
    for other in (
        run_yaml(EXAMPLE, manifest, ours.output),
        run_images(manifest, ours.output, "--clean-captions"),
    ):
        assert other.status == 2 and "other transforms" in other.stderr
    assert by_id(ours) == samples


def test_an_added_step_does_not_fail_on_a_line_that_could_not_be_read(manifest, tmp_path):
    manifest.write_text(manifest.read_text() + '{"url": \n')
    pipeline = edited(tmp_path, "    - type: PrepareImages\n", MORE_STEPS)
    ours = run_yaml(pipeline, manifest, tmp_path / "out")
    assert ours.status == 0 and ours.rejected[-1]["cause"] == "malformed", ours.stderr


def test_a_null_caption_or_id_from_an_added_step_counts_as_absent(manifest, tmp_path):
    fields = {name: f"None if id == '1' else {name}" for name in ("id", "caption")}
    config = {"language": "python", "append": True, "drop": list(fields), "fields": fields}
    step = json.dumps({"type": "MapToFields", "config": config})
    ours = run_yaml(edited(tmp_path, "type: CleanCaptions", step), manifest, tmp_path / "out")
    assert ours.status == 0, ours.stderr
    assert [(s["id"], s["caption"] == "") for s in by_id(ours)[:2]] == [("1", True), ("2", False)]


def test_a_step_that_drops_rows_is_refused_before_anything_runs(manifest, tmp_path):
    step = "{type: Filter, config: {language: python, keep: len(caption) > 9}}"
    ours = run_yaml(edited(tmp_path, "type: CleanCaptions", step), manifest, tmp_path / "out")
    assert ours.status == 2 and "have been through Filter" in ours.stderr
    assert not ours.output.exists()


def test_rows_that_come_twice_fail_the_job(manifest, tmp_path):
    output = {"output": str(tmp_path / "out")}
    steps = [
        {"type": "PlanShards", "config": {"manifests": [str(manifest)], **output}},
        {"type": "CleanCaptions", "input": "PlanShards"},
        {"type": "Flatten", "input": ["PlanShards", "CleanCaptions"]},
        {"type": "PrepareImages", "input": "Flatten"},
        {"type": "WriteShards", "input": "PrepareImages", "config": output},
    ]
    (tmp_path / "twice.yaml").write_text(json.dumps({"pipeline": {"transforms": steps}}))
    done = joist("run", tmp_path / "twice.yaml")
    assert done.returncode == 2 and "reached WriteShards twice" in done.stderr, done.stderr
    assert not (tmp_path / "out/_summary.json").exists()


def test_too_many_rejected_rows_fail_the_job(manifest, tmp_path):
    ours = run_yaml(edited(tmp_path, "format: avro", "max_rejected: 0"), manifest, tmp_path / "out")
    assert ours.status == 1 and ours.samples
    assert json.loads((ours.output / "_summary.json").read_text())["status"] != "complete"


def test_a_dry_run_touches_nothing(manifest, tmp_path):
    ours = run_yaml(EXAMPLE, manifest, tmp_path / "out", "--dry-run")
    assert ours.status == 0 and "PrepareImages" in ours.stdout and not ours.output.exists()


@pytest.mark.parametrize("plan", ["", "        retry: true\n"])
def test_nothing_is_deleted_until_the_whole_file_is_known_to_be_right(manifest, tmp_path, plan):
    def files():
        return {path: path.read_bytes() for path in old.output.rglob("*") if path.is_file()}

    old = run_yaml(EXAMPLE, manifest, tmp_path / "out")
    before = files()
    text = EXAMPLE.read_text().replace("    - type: CleanCaptions\n", plan)
    text = text.replace("format: avro", "format: parquet\n        overwrite: true")
    (tmp_path / "right.yaml").write_text(text)
    (tmp_path / "wrong.yaml").write_text(text + "    - type: LogForTesting\n")

    wrong = run_yaml(tmp_path / "wrong.yaml", manifest, old.output)
    assert wrong.status == 2 and "wrong.yaml:2" in wrong.stderr
    assert files() == before

    assert run_yaml(tmp_path / "right.yaml", manifest, old.output).status == 0
    assert [path.name for path in old.output.glob("part-*")] == ["part-00000.parquet"]
