"""Jobs on the cluster of `./dev cluster`, whose TaskManagers start the workers."""

import os
import random
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import manual
import pytest
import runners
from cluster import FlinkCluster
from emulator import wait_until
from harness import BUILD, JOIST, Run, run_images, write_jsonl
from model_cases import Launched
from servers import Site, picture, reply

pytestmark = pytest.mark.skipif("flink" not in runners.available(), reason="no Flink environment")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with FlinkCluster(tmp_path_factory.mktemp("cluster")) as started:
        yield started


def flags_and_env(cluster):
    home = runners.prefix("flink")
    flags = ["--runner=FlinkRunner", f"--flink_master={cluster.master}"]
    flags += ["--environment_type=PROCESS", f"--flink_job_server_jar={home}/job-server"]
    return flags, os.environ | {"JAVA_HOME": f"{home}/lib/jvm"}


def run_on(cluster, *command):
    flags, env = flags_and_env(cluster)
    subprocess.run([*command, *flags], env=env, check=True, timeout=600)


def rows_read_by_task_manager(cluster, step):
    """From Flink's own record of the latest job."""
    job = max(cluster.get("jobs/overview")["jobs"], key=lambda job: job["start-time"])["jid"]
    (vertex,) = (v for v in cluster.get(f"jobs/{job}")["vertices"] if step in v["name"])
    subtasks = cluster.get(f"jobs/{job}/vertices/{vertex['id']}")["subtasks"]
    return {task["taskmanager-id"]: task["metrics"]["read-records"] for task in subtasks}


def test_word_count_is_shared_out_and_equals_the_embedded_runners(cluster, tmp_path):
    chooser = random.Random(1)
    for number in range(16):
        lines = (" ".join(f"w{chooser.randrange(3000)}" for _ in range(9)) for _ in range(2000))
        (tmp_path / f"{number}.txt").write_text("\n".join(lines))
    command = [BUILD / "examples/wordcount", f"--input={tmp_path}/*.txt"]
    subprocess.run([*command, f"--output={tmp_path}/local"], check=True)
    run_on(cluster, *command, f"--output={tmp_path}/remote")

    def counts(prefix):
        return sorted(b"".join(f.read_bytes() for f in tmp_path.glob(f"{prefix}-*")).splitlines())

    assert len(counts("local")) == 3000
    assert counts("remote") == counts("local")
    read = rows_read_by_task_manager(cluster, "Split,")
    assert len(read) == 2 and all(read.values())


def test_an_interrupt_cancels_the_job_on_the_cluster(cluster, tmp_path):
    flags, env = flags_and_env(cluster)
    launched = Launched(tmp_path, "stuck", "--job_name=interrupted", *flags, env=env)
    launched.await_text("stuck: started")
    launched.process.send_signal(signal.SIGINT)
    assert launched.finish().status == 130

    def states():
        jobs = cluster.get("jobs/overview")["jobs"]
        return [job["state"] for job in jobs if job["name"] == "interrupted"]

    wait_until(lambda: states() == ["CANCELED"], 300)


ROWS = 240
COUNTED = ("status", "read", "written", "filtered", "rejected", "causes", "settings")
FLAGS = ["--allow-private-hosts", "--shard-rows=10", "--license=free", "--timeout=300"]


@pytest.fixture
def site():
    with Site() as serving:
        for row in range(ROWS):
            route = reply(404) if row % 17 == 0 else reply(body=picture((row, 255 - row, 0)))
            serving.routes[f"/{row}"] = reply(body=b"not a picture") if row % 29 == 1 else route
        yield serving


def make_manifest(site, folder):
    rows = [
        {"url": site.url(f"/{n}"), "caption": f"row {n}", "license": "free" if n % 7 else "paid"}
        for n in range(ROWS)
    ]
    return write_jsonl(folder / "rows.jsonl", rows)


def assert_same_dataset(manifest, output):
    def facts(run):
        summary = {key: run.summary[key] for key in COUNTED}
        shards = [(shard["name"], shard["samples"]) for shard in run.summary["shards"]]
        files = sorted(file.name for file in run.output.iterdir())
        return sorted(run.samples, key=lambda row: row["id"]), run.rejected, summary, shards, files

    local = run_images(manifest, output.with_name("local"), *FLAGS)
    assert all(local.summary[key] for key in COUNTED)
    assert facts(Run(0, "", "", output)) == facts(local)


def test_the_main_job_is_shared_out_and_equals_the_embedded_runners(cluster, site, tmp_path):
    manifest = make_manifest(site, tmp_path)
    here = {"/shared/captions.jsonl": manifest, "/shared/out": tmp_path / "set"}
    _, command = manual.commands("flink-and-spark.md", here | {"jobmanager:8081": cluster.master})
    flags, env = flags_and_env(cluster)
    jar = flags[-1]
    subprocess.run([*command, jar, *FLAGS], env=env, check=True, timeout=600)
    assert_same_dataset(manifest, tmp_path / "set")
    read = rows_read_by_task_manager(cluster, "PrepareImages")
    assert len(read) == 2 and all(read.values())


def test_killing_a_task_manager_loses_and_doubles_nothing(cluster, site, tmp_path):
    manifest = make_manifest(site, tmp_path)
    # The later rows hang, so the kill finds some shards committed and others half done.
    killed = threading.Event()
    late = {f"/{row}" for row in range(ROWS // 2, ROWS) if row % 10 == 9}
    for path in late:
        route = site.routes[path]
        site.routes[path] = lambda exchange, route=route: (killed.wait(), route(exchange))

    def fetchers():
        """The TaskManagers whose workers hold a hanging request."""
        ports = [seen.client_port for seen in list(site.seen) if seen.path in late]
        listing = subprocess.check_output(["ss", "-Htnp"], text=True).splitlines()
        pids = [
            int(line.partition("pid=")[2].partition(",")[0])
            for line in listing
            if "pid=" in line and int(line.split()[3].rpartition(":")[2]) in ports
        ]
        groups = set(map(os.getpgid, pids))
        return [manager for manager in cluster.task_managers if manager.process.pid in groups]

    with ThreadPoolExecutor(1) as background:
        command = [JOIST, "images", manifest, f"--output={tmp_path}/set", *FLAGS]
        job = background.submit(run_on, cluster, *command)
        try:
            wait_until(lambda: job.done() or list(tmp_path.glob("set/part-*")), 300)
            wait_until(lambda: job.done() or len(fetchers()) == 2, 300)
            assert not job.done()
            cluster.task_managers[0].kill()
        finally:
            killed.set()
        job.result()
    cluster.add_task_manager()
    assert any(len(site.times(path)) > 1 for path in late)
    assert_same_dataset(manifest, tmp_path / "set")
