"""Jobs whose manifests, images and output lie in a bucket."""

import gzip
import io
import json
import random
import signal
import subprocess
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from emulator import Emulator, wait_until
from harness import BUILD, JOIST, Run, joist
from PIL import Image
from servers import PICTURE, make_certificate

MANIFEST = "gs://bucket/set/m.jsonl"
OUTPUT = "gs://bucket/out"


def put_manifest(gcs, urls, name="set/m.jsonl"):
    gcs.put("set/a.jpg", PICTURE)
    gcs.put(name, "".join(json.dumps({"url": url}) + "\n" for url in urls))


@pytest.fixture
def run(gcs, tmp_path_factory):
    """Runs the main job to its end, and copies what is in the output to a local folder."""

    def run(*flags, manifest=MANIFEST, env=None):
        done = joist("images", manifest, "--output", OUTPUT, *flags, env=env or gcs.env)
        copy = gcs.download("out/", tmp_path_factory.mktemp("copy"))
        return Run(done.returncode, done.stdout, done.stderr, copy)

    return run


def start(gcs, *flags):
    command = [JOIST, "images", MANIFEST, "--output", OUTPUT, *map(str, flags)]
    return subprocess.Popen(command, env=gcs.env, stdout=subprocess.DEVNULL)


def ids(run):
    return sorted(int(sample["id"]) for sample in run.samples)


def inspect(gcs, path=OUTPUT):
    return json.loads(joist("inspect", path, "--json", env=gcs.env).stdout)


def leftovers(gcs):
    needed = ("/job", ".receipt", ".rejects")
    return [name for name in gcs.names("out/_joist/") if not name.endswith(needed)]


@pytest.mark.parametrize("format", ["avro", "webdataset", "tfrecord", "parquet", "files"])
def test_each_format_is_whole_in_the_bucket_and_as_a_copy(gcs, run, format):
    put_manifest(gcs, ["a.jpg"] * 49 + ["gone.jpg"])
    gcs.configure(page_size=3, empty_pages=True)

    done = run("--format", format, "--shard-rows", 40)

    assert (done.summary["written"], done.summary["causes"]) == (49, {"file_not_found": 1})
    for path in [OUTPUT, done.output]:
        seen = inspect(gcs, path)
        assert (seen["problems"], seen["images"]) == ([], {"jpeg": 49})
    assert (leftovers(gcs), gcs.state()["requests"]["copy"]) == ([], 0)


def test_a_job_runs_on_fake_gcs_server_without_the_proxy(gcs, run):
    put_manifest(gcs, ["a.jpg"] * 20)
    done = run("--encode", "torch", env={"STORAGE_EMULATOR_HOST": gcs.upstream_url[7:]})
    assert (done.status, ids(done), leftovers(gcs)) == (0, list(range(1, 21)), [])
    assert not gcs.state()["requests"]


def test_a_job_runs_over_tls(tmp_path):
    with Emulator(True, make_certificate(tmp_path / "service.pem", "IP:127.0.0.1")) as gcs:
        put_manifest(gcs, ["a.jpg"] * 20)
        job = ["images", MANIFEST, "--output", OUTPUT, "--encode", "torch"]
        untrusting = joist(*job, env={"STORAGE_EMULATOR_HOST": gcs.url})
        assert ("certificate" in untrusting.stderr, gcs.state()["requests"]) == (True, {})
        assert joist(*job, env=gcs.env).returncode == 0
        assert (inspect(gcs)["problems"], gcs.state()["requests"]["chunk"] > 1) == ([], True)


def test_a_requester_pays_bucket_takes_a_billing_project(gcs, run):
    put_manifest(gcs, ["a.jpg"] * 20)
    gcs.configure(requester_pays=True)
    assert "--billing-project" in run().stderr
    assert run("--billing-project", "mine", "--encode", "torch").summary["written"] == 20
    paying = gcs.env | {"GOOGLE_CLOUD_QUOTA_PROJECT": "mine"}
    assert joist("inspect", OUTPUT, env=paying).returncode == 0


def test_a_low_memory_limit_makes_uploads_go_in_smaller_chunks(gcs, run):
    put_manifest(gcs, ["a.jpg"] * 20)
    assert run("--encode", "torch", "--memory-limit", "16MB").summary["shards"][0]["bytes"] > 12e6
    assert gcs.state()["requests"]["chunk"] >= 6  # Two at a time fit in a quarter of the limit.


def test_an_image_costs_one_request_and_a_shard_one_upload(gcs, run):
    for n in range(20):
        gcs.put(f"set/{n}.jpg", PICTURE)
    put_manifest(gcs, [f"{n}.jpg" for n in range(20)])

    shard_bytes = run("--encode", "torch").summary["shards"][0]["bytes"]

    state = gcs.state()
    assert [entry["op"] for entry in state["log"] if entry["name"].endswith(".jpg")] == [
        "read"
    ] * 20
    assert 10e6 < shard_bytes < state["bytes_received"] < 1.1 * shard_bytes


def test_a_small_job_makes_few_requests(gcs, run):
    """Nearly each waits for the one before."""
    put_manifest(gcs, ["a.jpg"])
    assert run().status == 0
    assert len([entry for entry in gcs.state()["log"] if "/lock" not in entry["name"]]) <= 43


def test_manifests_come_from_globs_and_folders_in_any_format(gcs, run):
    table = io.BytesIO()
    pq.write_table(pa.table({"url": ["../a.jpg"] * 3}), table)
    gcs.put("set/a.jpg", PICTURE)
    gcs.put("set/x/1.parquet", table.getvalue())
    gcs.put("set/x/2.csv", gzip.compress(b"url\n./..//a.jpg\n"), contentEncoding="gzip")
    gcs.put("set/y/deep/3.txt", "gs://bucket/set/a.jpg\n")
    for pattern in ["gs://bucket/set/", "gs://bucket/s*/{x/*,**/3.txt}"]:
        done = run("--image-root", "gs://bucket/set", "--overwrite", manifest=pattern)
        assert (ids(done), done.rejected) == ([1, 2, 3, 4, 5], [])


def test_the_unused_columns_of_a_parquet_manifest_are_not_downloaded(gcs, run):
    rng = random.Random(1)
    columns = {"embedding": [rng.randbytes(100_000) for _ in range(300)], "url": ["a.jpg"] * 300}
    table = io.BytesIO()
    pq.write_table(pa.table(columns), table)
    gcs.put("set/a.jpg", PICTURE)
    gcs.put("set/m.parquet", table.getvalue())
    assert run(manifest="gs://bucket/set/m.parquet").summary["written"] == 300
    assert gcs.state()["bytes_sent"] < 1.5 * table.tell()  # Once through, for its checksum.


def test_images_outside_the_roots_are_never_requested(gcs, run, tmp_path):
    gcs.create_bucket("other")
    gcs.put("x/secret.jpg", PICTURE, bucket="other")
    gcs.put("set2/secret.jpg", PICTURE)
    (tmp_path / "secret.jpg").write_bytes(PICTURE)
    outside = ["../set2/secret.jpg", "gs://other/x/secret.jpg", str(tmp_path / "secret.jpg")]
    put_manifest(gcs, ["a.jpg"] * 3 + outside)

    done = run()

    assert done.summary["causes"] == {"outside_image_root": 3}
    assert "--image-root gs://" in done.summary["notes"][0]
    assert not [entry for entry in gcs.state()["log"] if "secret" in entry["name"]]
    roots = [f"--image-root={root}" for root in ["gs://bucket/set2/", "gs://other", tmp_path]]
    assert run(*roots, "--retry-rejected").summary["written"] == 6


def test_a_local_manifest_needs_a_root_for_a_bucket(gcs, tmp_path):
    gcs.put("set/a.jpg", PICTURE)
    (tmp_path / "m.txt").write_text("gs://bucket/set/a.jpg\n")
    job = ["images", tmp_path / "m.txt", "--output", tmp_path / "out"]
    refused = joist(*job, env=gcs.env)
    assert (refused.returncode, gcs.state()["requests"]) == (1, Counter())
    assert "--image-root gs://bucket/set" in refused.stdout + refused.stderr
    assert joist(*job, "--image-root", "gs://bucket/set", env=gcs.env).returncode == 0


def test_each_fault_of_an_object_has_its_cause(gcs, run):
    gcs.put("set/packed.jpg", gzip.compress(PICTURE), contentEncoding="gzip")
    gcs.put("set/bomb.jpg", gzip.compress(bytes(70 << 20), 1), contentEncoding="gzip")
    for name in ["empty", "denied", "damaged", "cut"]:
        gcs.put(f"set/{name}.jpg", b"" if name == "empty" else PICTURE)
    names = ["packed", "cut", "bomb", "empty", "denied", "damaged", "gone", "line\nbreak"]
    put_manifest(gcs, [f"{name}.jpg" for name in names])
    gcs.inject(403, name="denied")
    gcs.inject("corrupt", name="damaged")
    gcs.inject("cut", name="cut", after=100, times=-1)

    done = run("--max-rejected", 1)

    assert [Image.open(io.BytesIO(s["image"])).size for s in done.samples] == [(224, 224)] * 2
    assert [(row["cause"], row["retryable"]) for row in done.rejected] == [
        ("too_large", False),
        ("not_an_image", False),
        ("unreadable_file", True),
        ("unreadable_file", True),
        ("file_not_found", False),
        ("unreadable_file", False),
    ]
    assert run("--max-rejected", 1, "--retry-rejected").summary["written"] == 4


@pytest.mark.parametrize("format", ["avro", "files"])
def test_lost_replies_and_a_busy_service_lose_and_double_nothing(gcs, run, format):
    put_manifest(gcs, ["gone.jpg" if n % 5 == 0 else "a.jpg" for n in range(40)])
    gcs.inject("lose_reply", "insert,move,delete", times=-1, every=3)
    gcs.inject(429, times=-1, every=17)
    gcs.inject(503, times=-1, every=23)

    done = run("--shard-rows", 10, "--format", format)

    assert min(gcs.state()["hits"]) > 0
    assert (done.status, done.summary["written"], len(done.rejected)) == (0, 32, 8)
    assert (inspect(gcs, done.output)["problems"], leftovers(gcs)) == ([], [])


KILL_POINTS = [
    ("hold", "insert", r"00001-.*partial", True),
    ("hold_reply", "insert", r"00001-.*partial", True),
    ("hold", "insert", r"00001\.receipt", True),
    ("hold_reply", "insert", r"00001\.receipt", False),
    ("hold", "move", "part-00001", False),
    ("hold_reply", "move", "part-00001", False),
    ("hold", "insert", "_summary", False),
]


@pytest.mark.parametrize("format", ["avro", "files"])
@pytest.mark.parametrize("action, op, name, redone", KILL_POINTS)
def test_a_kill_at_each_step_of_a_commit_is_resumed(gcs, run, format, action, op, name, redone):
    gcs.put("set/b.jpg", PICTURE)
    put_manifest(gcs, ["a.jpg"] * 4 + ["b.jpg"] * 3 + ["gone.jpg"])
    flags = ["--shard-rows", 4, "--format", format]
    gcs.inject(action, op, name)
    with start(gcs, *flags) as first:
        gcs.wait_until_held()
        first.kill()
    wait_until(lambda: gcs.state()["held"] == 0)
    assert not gcs.stat("out/_summary.json")
    gcs.reset_counters()

    done = run(*flags)

    assert (done.status, done.summary["written"], len(done.rejected)) == (0, 7, 1)
    assert any(entry["name"] == "set/b.jpg" for entry in gcs.state()["log"]) == redone
    assert (inspect(gcs, done.output)["problems"], leftovers(gcs)) == ([], [])


@pytest.mark.parametrize("format", ["avro", "files"])
def test_a_shard_whose_rename_failed_gets_its_name_before_the_summary(gcs, run, format):
    put_manifest(gcs, ["a.jpg"] * 60)
    gcs.inject(403, "move", "part-00001")  # So the bundle is run again, and loses to its receipt.
    done = run("--shard-rows", 30, "--format", format)
    assert (done.status, gcs.state()["hits"], inspect(gcs)["problems"]) == (0, [1], [])


def test_a_killed_runs_receipt_that_arrives_late_is_not_taken_for_a_shard(gcs, run):
    put_manifest(gcs, ["a.jpg"] * 60)
    run("--shard-rows", 30)
    late = gcs.get("out/_joist/00001.receipt")
    gcs.inject("hold", "insert", r"00001\.receipt")
    with start(gcs, "--shard-rows", 30, "--overwrite") as second:
        gcs.wait_until_held()
        gcs.put("out/_joist/00001.receipt", late)
        gcs.heal()
    assert (second.returncode, gcs.stat("out/_summary.json")) == (1, None)
    assert ids(run("--shard-rows", 30)) == list(range(1, 61))


@pytest.mark.parametrize(
    ("ops", "name"),
    [
        ("delete", "out/part-00000.avro"),
        ("insert,move", "out/_joist/job"),
        ("insert,move", "out/_rejected.jsonl"),
        ("insert,move", "out/_summary.json"),
    ],
)
def test_a_request_that_outlasts_its_runs_lease_changes_nothing(gcs, run, ops, name):
    def stored():
        return {each: gcs.stat(each)["generation"] for each in gcs.names("out/")}

    put_manifest(gcs, ["a.jpg"])
    run()
    gcs.inject("hold", ops, name)
    with start(gcs, "--overwrite") as cut_off:
        try:
            gcs.wait_until_held()
            cut_off.send_signal(signal.SIGSTOP)
            gcs.delete("out/_joist/lock")
            assert run("--overwrite", "--size", 8).status == 0
            before, sent = stored(), gcs.state()["bytes_sent"]
            gcs.heal()
            wait_until(lambda: gcs.state()["bytes_sent"] > sent or stored() != before)
            assert stored() == before
        finally:
            cut_off.kill()


def test_a_kill_while_overwriting_leaves_no_shard_that_looks_whole(gcs, run):
    put_manifest(gcs, ["a.jpg"] * 6)
    run("--format", "files")
    gcs.inject("hold", "delete", r"part-00000/.*3\.jpg")
    with start(gcs, "--format", "files", "--overwrite") as second:
        gcs.wait_until_held()
        second.kill()
    assert not gcs.stat("out/part-00000/metadata.jsonl") and not gcs.stat("out/_summary.json")
    assert inspect(gcs, run("--format", "files").output)["images"] == {"jpeg": 6}


def test_a_second_run_is_refused_until_the_first_is_interrupted(gcs, run):
    put_manifest(gcs, ["a.jpg"])
    gcs.inject("hold", "read", "a.jpg", times=-1)
    with start(gcs) as first:
        gcs.wait_until_held()
        second = run()
        first.send_signal(signal.SIGINT)
        assert first.wait(30) == 130  # Although the image would never come.
    assert (second.status, "another run is writing" in second.stderr) == (2, True)
    assert leftovers(gcs) == []


def test_overwriting_spares_what_joist_did_not_write(gcs, run):
    put_manifest(gcs, ["a.jpg"] * 4)
    gcs.put("out/notes.txt", "mine")
    gcs.put("out2/part-00000.avro", "a neighbour's")
    run("--shard-rows", 1)
    assert run("--size", 32).status == 2
    assert ids(run("--size", 32, "--overwrite")) == [1, 2, 3, 4]
    assert (gcs.get("out/notes.txt"), gcs.get("out2/part-00000.avro")) == (
        b"mine",
        b"a neighbour's",
    )


def test_a_local_dataset_that_was_copied_to_a_bucket_is_resumed_there(gcs, run, tmp_path):
    put_manifest(gcs, ["a.jpg"] * 4)
    joist("images", MANIFEST, "--output", tmp_path, "--shard-rows", 2, env=gcs.env)
    (tmp_path / "part-00001.avro").unlink()
    gcs.seed((f"out/{f.relative_to(tmp_path)}", f) for f in tmp_path.rglob("*") if f.is_file())
    kept = gcs.stat("out/part-00000.avro")
    assert ids(run("--shard-rows", 2)) == [1, 2, 3, 4]
    assert gcs.stat("out/part-00000.avro") == kept


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        (["gs://bucket/none.csv", "--output", OUTPUT], 2, "no such file or folder: gs://bucket/no"),
        (["gs://typo/m.csv", "--output", OUTPUT], 1, "there is no bucket typo"),
        ([MANIFEST, "--output", "gs://typo/out"], 1, "there is no bucket typo"),
        ([MANIFEST, "--output", OUTPUT, "--image-root", "gs://bucket/x"], 2, "is not a folder"),
        ([MANIFEST, "--output", OUTPUT, "--temp-folder", OUTPUT], 2, "folder on this machine"),
    ],
)
def test_wrong_paths_are_named(gcs, arguments, status, message):
    put_manifest(gcs, ["a.jpg"])
    done = joist("images", *arguments, env=gcs.env)
    assert (done.returncode, message in done.stderr) == (status, True), done.stderr


def wordcount(gcs, *flags):
    command = [BUILD / "examples/wordcount", "--input", "gs://bucket/text", *flags]
    return subprocess.Popen(command, env=gcs.env, stderr=subprocess.PIPE, text=True)


@pytest.fixture(scope="module")
def text():
    """Three pieces' worth."""
    rng = random.Random(1)
    lines = [" ".join(rng.choices(["ab", "c" * 90, "d" * 333], k=9)) + "\n" for _ in range(999)]
    return "".join(rng.choices(lines, k=30_000))


def test_a_pipeline_reads_pieces_of_an_object_and_replaces_its_old_shards(gcs, text):
    gcs.put("text", text)
    gcs.put("part-00007-of-00009", "stale: 1\n")
    gcs.inject("lose_reply", "move")

    assert wordcount(gcs, "--output", "gs://bucket").wait() == 0

    assert gcs.state()["bytes_sent"] < 1.2 * len(text)
    shards = [name for name in gcs.names() if name != "text"]
    assert all(name.startswith("part-") for name in shards)
    lines = b"".join(map(gcs.get, shards)).decode().splitlines()
    assert sorted(lines) == sorted(f"{word}: {n}" for word, n in Counter(text.split()).items())


def test_an_object_replaced_between_its_pieces_fails_the_job(gcs, text):
    gcs.put("text", text)
    gcs.inject("hold", "read", skip=10, times=-1)
    with wordcount(gcs, "--output", "gs://bucket/out", "--threads", "1") as job:
        gcs.wait_until_held()
        gcs.put("text", text.upper())
        gcs.heal()
        assert "replaced or deleted" in job.stderr.read()
    assert (job.returncode, gcs.names()) == (1, ["text"])


@pytest.mark.parametrize("format", ["Csv", "Json", "Avro", "Parquet"])
def test_a_yaml_pipeline_in_a_bucket_writes_and_reads_each_format_there(gcs, format):
    rows = [{"n": n, "text": f"ü, {n}"} for n in range(5000)]
    gcs.put("rows.json", "".join(json.dumps(row) + "\n" for row in rows))
    gcs.configure(page_size=2, empty_pages=True)
    middle = f"middle/rows.{format.lower()}"
    for source, pattern, sink, prefix in [
        ("Json", "rows.json", format, middle),
        (format, "middle/*", "Json", "out/rows.json"),
    ]:
        steps = [
            {"type": f"ReadFrom{source}", "config": {"path": gcs.path(pattern)}},
            {"type": f"WriteTo{sink}", "config": {"path": gcs.path(prefix)}},
        ]
        gcs.put("job.yaml", json.dumps({"pipeline": {"type": "chain", "transforms": steps}}))
        done = joist("run", gcs.path("job.yaml"), env=gcs.env)
        assert done.returncode == 0, done.stderr
    lines = b"".join(map(gcs.get, gcs.names("out/"))).splitlines()
    assert sorted(map(json.loads, lines), key=lambda row: row["n"]) == rows
