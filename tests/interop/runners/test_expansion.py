"""Joist's transforms inside Beam Python pipelines."""

import io
import os
import signal
import subprocess
import sys

import apache_beam as beam
import fastavro
import pytest
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.testing.util import assert_that, equal_to
from apache_beam.transforms.external import SchemaAwareExternalTransform as Joist
from apache_beam.transforms.external_transform_provider import ExternalTransformProvider
from harness import BUILD, JOIST, ROOT, run_images, write_jsonl
from PIL import Image
from servers import Site, picture, reply
from test_docs import blocks

PREPARE = "beam:schematransform:joist:prepare_images:v1"
CLEAN = "beam:schematransform:joist:clean_captions:v1"


@pytest.fixture(scope="module")
def service():
    command = [JOIST, "expansion-service", "--port=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        yield process.stdout.readline().strip()
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0


@pytest.fixture
def site():
    with Site() as serving:
        yield serving


def pipeline():
    return beam.Pipeline(options=PipelineOptions([], runner="FnApiRunner"))


def test_the_example_makes_the_images_of_the_main_job(service, job_endpoint, site, tmp_path):
    routes = {colour: reply(body=picture(colour)) for colour in ("red", "green", "blue")}
    urls = site.add(routes | {"gone": reply(404)})
    rows = [{"url": url, "caption": name} for name, url in urls.items()]
    manifest = write_jsonl(tmp_path / "rows.jsonl", rows)
    flags = [f"--input={manifest}", f"--output={tmp_path}/part", f"--joist={service}"]
    flags += ["--allow-private-hosts", "--runner=PortableRunner", f"--job_endpoint={job_endpoint}"]
    example = ROOT / "examples/beam_python/thumbnails.py"
    subprocess.run(
        [sys.executable, example, *flags, "--environment_type=LOOPBACK"], check=True, timeout=300
    )

    made = [
        sample
        for shard in tmp_path.glob("part-*.avro")
        for sample in fastavro.reader(io.BytesIO(shard.read_bytes()))
    ]
    expected = run_images(manifest, tmp_path / "own", "--allow-private-hosts")
    assert len(made) == 3
    assert {row["caption"]: row["image"] for row in made} == {
        row["caption"]: row["image"] for row in expected.samples
    }
    rejected = "".join(file.read_text() for file in tmp_path.glob("part-rejected*"))
    assert rejected == f"{urls['gone']}\t{expected.rejected[0]['cause']}\n"


def test_the_manuals_examples_run(service, site, tmp_path):
    write_jsonl(tmp_path / "captions.jsonl", [{"url": site.url("/a"), "caption": "a"}])
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    script = blocks("docs/beam-python.md", "sh")[0].rstrip() + " --allow-private-hosts"
    env = os.environ | {"PATH": f"{BUILD}:{os.environ['PATH']}"}
    shell = ["bash", "-ec", "trap 'kill $!; wait' EXIT\n" + script]
    subprocess.run(shell, cwd=tmp_path, env=env, check=True, timeout=300)
    [shard] = tmp_path.glob("out/part-*.avro")
    assert [row["caption"] for row in fastavro.reader(io.BytesIO(shard.read_bytes()))] == ["a"]

    [code] = blocks("docs/beam-python.md", "python")
    with pipeline() as p:
        names = {"photos": p | beam.Create([beam.Row(url=site.url("/a"))])}
        exec(code.replace("localhost:8097", service), {Joist.__name__: Joist}, names)
        causes = names["prepared"]["errors"] | beam.Map(lambda row: row.error.cause)
        assert_that(causes, equal_to(["private_address"]))


def test_every_transform_is_discovered_with_its_settings(service):
    found = {config.identifier: config for config in Joist.discover(service)}
    assert not [(a, b) for a in found for b in found if a != b and a in b]
    assert list(found[PREPARE].outputs) == ["output", "errors"]
    assert {"size", "quality", "url_field"} <= set(found[PREPARE].configuration_schema._fields)


def test_two_transforms_share_a_pipeline_and_keep_other_fields(service, site):
    joist = ExternalTransformProvider(service, urn_pattern=r"beam:schematransform:joist:(\w+):(v1)")
    row = beam.Row(url=site.url("/a"), caption="  A   Cat ", tags=["x"], score=0.5)
    with pipeline() as p:
        clean = p | beam.Create([row]) | Joist(CLEAN, service)
        prepared = clean | joist.PrepareImagesV1(
            size="32x16", encode="png", allow_private_hosts=True
        )
        seen = prepared["output"] | beam.Map(
            lambda row: (row.caption, row.tags, row.score, Image.open(io.BytesIO(row.image)).size)
        )
        assert_that(seen, equal_to([("a cat", ["x"], 0.5, (32, 16))]))


@pytest.mark.parametrize(
    ("identifier", "settings", "advice"),
    [
        (PREPARE, {"quallity": 90}, 'did you mean "quality"'),
        (PREPARE, {"resize": "squash"}, "stretch"),
        (PREPARE, {"url_field": "link"}, "link"),
        (PREPARE.replace("images", "image"), {}, PREPARE),
    ],
)
def test_a_mistake_is_reported_as_the_pipeline_is_built(service, identifier, settings, advice):
    rows = pipeline() | beam.Create([beam.Row(url="a.jpg")])
    with pytest.raises(RuntimeError, match=advice):
        rows | Joist(identifier, service, **settings)


def test_elements_without_a_schema_are_refused(service):
    with pytest.raises(RuntimeError, match="[Rr]ow"):
        pipeline() | beam.Create([{"url": "a.jpg"}]) | Joist(PREPARE, service)
