"""--experiments=gcsfuse_buckets, through the example that hands mounted paths to SQLite."""

import os
import signal
import sqlite3
import subprocess

import pytest
import runners
from emulator import wait_until
from harness import BUILD, ROOT
from mounts import Mount, is_mounted
from servers import PICTURE
from test_docs import blocks

PROGRAM = BUILD / "examples/sqlite_query"
LABELS = ["cat", "dog", "eel"]

pytestmark = pytest.mark.skipif(not os.access("/dev/fuse", os.W_OK), reason="no /dev/fuse")


def put_databases(gcs, bucket="bucket"):
    for label in LABELS:
        database = sqlite3.connect(":memory:")
        database.execute("CREATE TABLE boxes AS SELECT ? AS label", [label])
        gcs.put(f"labels/{label}.db", database.serialize(), bucket)
        database.close()


@pytest.fixture
def root(tmp_path):
    return tmp_path / "gcs"


@pytest.fixture
def start(gcs, root):
    """Starts the example. Whatever is still running at the end is killed."""
    put_databases(gcs)
    jobs = []

    def start(*flags, buckets="bucket", files="*", output="gs://bucket/out/labels"):
        command = [PROGRAM, f"--experiments=gcsfuse_buckets={buckets},gcsfuse_root={root}", *flags]
        command += ["--input", f"gs://bucket/labels/{files}.db", "--output", output]
        command += ["--query", "SELECT label FROM boxes", "--max-attempts", "1"]
        options = {"stderr": subprocess.PIPE, "text": True, "process_group": 0}
        jobs.append(subprocess.Popen(command, env=os.environ | gcs.env, **options))
        return jobs[-1]

    yield start
    gcs.heal()
    for job in jobs:
        job.kill()
        job.communicate()


def finish(job):
    errors = job.communicate(timeout=120)[1]
    return job.returncode, errors


def labels(gcs, prefix="out/", bucket="bucket"):
    shards = (gcs.get(name, bucket) for name in gcs.names(prefix, bucket))
    return sorted(b"".join(shards).decode().split())


def start_and_hold(gcs, start, name="cat", **options):
    """A job whose step has returned, and which waits to store its output."""
    held = gcs.state()["held"]
    gcs.inject("hold", "insert", f"^{name}/")
    job = start(files=name, output=f"gs://bucket/{name}/labels", **options)
    gcs.wait_until_held(held + 1)
    return job


def test_the_manuals_examples_run(gcs, tmp_path):
    gcs.create_bucket("my-bucket")
    put_databases(gcs, "my-bucket")
    gcs.put("photos/a.jpg", PICTURE, "my-bucket")
    gcs.put("photos/captions.jsonl", '{"url": "a.jpg", "caption": "teal"}', "my-bucket")
    env = os.environ | gcs.env | {"PATH": f"{BUILD}:{PROGRAM.parent}:{os.environ['PATH']}"}
    for script in blocks(ROOT / "docs/storage.md", "sh"):
        subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=env, check=True)
    lines = "".join(shard.read_text() for shard in tmp_path.glob("labels-*"))
    assert sorted(lines.split()) == LABELS
    assert not is_mounted(tmp_path / "gcs/my-bucket")


def test_each_bucket_has_its_mode_while_the_job_runs(gcs, start, root):
    for name in ["explicit", "writable"]:
        gcs.create_bucket(name)
    job = start_and_hold(gcs, start, buckets="bucket;explicit:ro;writable:rw")

    for name in ["bucket", "explicit"]:
        with pytest.raises(OSError, match="Read-only file system"):
            (root / name / "new").write_text("x")
    (root / "writable/new").write_text("x")
    gcs.heal()

    assert (finish(job)[0], gcs.get("new", "writable")) == (0, b"x")
    assert not any(is_mounted(folder) for folder in root.iterdir())


def test_the_billing_project_reaches_the_mount(gcs, start):
    gcs.configure(requester_pays=True)
    assert (finish(start("--billing-project=mine"))[0], labels(gcs)) == (0, LABELS)


def test_output_may_go_through_a_writable_mount(gcs, start, root):
    assert finish(start(buckets="bucket:rw", output=f"{root}/bucket/out/labels"))[0] == 0
    assert labels(gcs) == LABELS


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_the_mount_goes_when_the_job_is_ended_in_the_middle_of_a_read(gcs, start, root, how):
    gcs.inject("hold", "read", times=-1)
    job = start()
    gcs.wait_until_held()
    assert is_mounted(root / "bucket")
    os.killpg(job.pid, how)
    gcs.heal()
    assert finish(job)[0] in (130, -how)
    wait_until(lambda: not is_mounted(root / "bucket"))


def test_the_mounts_go_when_a_step_or_a_later_mount_fails(gcs, start, root):
    gcs.put("labels/bad.db", "not a database" * 100)
    for buckets, reason in [("bucket", "file is not a database"), ("bucket;missing", "missing")]:
        status, errors = finish(start(buckets=buckets))
        assert (status, reason in errors, is_mounted(root / "bucket")) == (1, True, False), errors


@pytest.mark.parametrize("how", [signal.SIGKILL, None], ids=["killed", "finished"])
def test_a_mount_outlives_the_job_that_made_it_while_another_uses_it(gcs, start, root, how):
    first = start_and_hold(gcs, start, "cat")
    second = start_and_hold(gcs, start, "dog")
    second.send_signal(signal.SIGSTOP)
    first.send_signal(how) if how else gcs.heal()
    finish(first)

    assert (root / "bucket/labels/eel.db").read_bytes() == gcs.get("labels/eel.db")
    gcs.heal()
    second.send_signal(signal.SIGCONT)
    assert (finish(second)[0], labels(gcs, "dog/")) == (0, ["dog"])
    wait_until(lambda: not is_mounted(root / "bucket"))


@pytest.mark.parametrize("whole_root", [False, True])
def test_a_mount_that_is_there_is_used_and_left(gcs, start, root, whole_root):
    root.mkdir()
    folder, bucket = (root, "_") if whole_root else (root / "bucket", "bucket")
    existing = Mount(gcs, folder, "-o", "ro", bucket=bucket)
    try:
        assert (finish(start())[0], labels(gcs)) == (0, LABELS)
        status, errors = finish(start(buckets="bucket:rw"))
        assert (status, "read-only" in errors) == (2, True)
        with open("/proc/self/mounts") as table:
            assert table.read().count(str(root)) == 1
    finally:
        existing.stop()


def test_a_mount_whose_server_was_killed_is_replaced(gcs, start, root):
    root.mkdir()
    dead = Mount(gcs, root / "bucket").process
    dead.kill()
    dead.wait()
    assert (finish(start())[0], labels(gcs), is_mounted(root / "bucket")) == (0, LABELS, False)


def test_mistakes_are_named(gcs, start):
    gcs.create_bucket("other")
    for job, reason in [
        (start(buckets="bucket:write"), "the mode is ro or rw"),
        (start(buckets="other"), "add --experiments=gcsfuse_buckets=bucket"),
        (start("--experiments=gcsfuse_root=here"), "absolute path"),
    ]:
        status, errors = finish(job)
        assert (status, reason in errors) == (2, True), errors


def test_a_portable_worker_mounts_for_itself(gcs, start, root, tmp_path):
    """The pool has a mount table of its own, as on another machine."""
    port = runners.free_port()
    pool = ["unshare", "--mount", PROGRAM, "worker", f"--service_port={port}"]
    with (
        runners.job_service("python", tmp_path) as endpoint,
        runners.Service(pool, tmp_path / "pool.log", gcs.env) as workers,
    ):
        workers.wait_until(lambda: runners.listening(port))
        gcs.inject("hold", "insert", "^out/")
        portable = ["--runner=PortableRunner", f"--job_endpoint={endpoint}"]
        job = start(
            *portable, "--environment_type=EXTERNAL", f"--environment_config=localhost:{port}"
        )

        def mounted_there():
            with open(f"/proc/{workers.process.pid}/mounts") as table:
                return f" {root}/bucket " in table.read()

        gcs.wait_until_held()
        assert mounted_there() and not is_mounted(root / "bucket")
        gcs.heal()
        assert (finish(job)[0], labels(gcs)) == (0, LABELS)
        wait_until(lambda: not mounted_there())

        assert finish(start(*portable, output="gs://bucket/loopback/labels"))[0] == 0
        assert (labels(gcs, "loopback/"), is_mounted(root / "bucket")) == (LABELS, False)
