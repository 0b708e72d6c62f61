"""FlinkRunner and SparkRunner start their own job server, and never leave it behind."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import threading
from pathlib import Path

import manual
import pytest
import runners
from emulator import wait_until
from harness import BUILD, CASES, JOIST, write_jsonl
from servers import Site, reply

ENGINES = [name for name in runners.available() if name in ("flink", "spark")]


@pytest.fixture(params=ENGINES)
def engine(request):
    return request.param


@pytest.fixture
def env(engine, tmp_path):
    """Maven has only the repository that the environment's installation filled."""
    home = runners.prefix(engine)
    (tmp_path / "tmp").mkdir()
    return os.environ | {
        "PATH": f"{home}/bin:{os.environ['PATH']}",
        "JAVA_HOME": f"{home}/lib/jvm",
        "JAVA_TOOL_OPTIONS": " ".join(runners.QUICK_JVM),
        "MAVEN_ARGS": f"--offline -Dmaven.repo.local={home}/m2",
        "JOIST_CACHE": str(tmp_path / "cache"),
        "TMPDIR": str(tmp_path / "tmp"),
    }


def count_words(folder, env, *flags):
    (folder / "in").write_text("a b a\n")
    command = [BUILD / "examples/wordcount", "--input=in", "--output=out", *flags]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=300)


def servers_in(folder):
    found = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            words = file.read_text(errors="replace")
            if "JobServerDriver" in words and str(folder) in words:
                found.append(int(file.parent.name))
    return found


def test_maven_supplies_the_server_once(engine, env, tmp_path):
    shutil.copy(CASES / "images/baseline.jpg", tmp_path)
    write_jsonl(tmp_path / "captions.jsonl", ["baseline.jpg"])
    here = {"/shared/out": tmp_path / "out", "FlinkRunner": engine}
    command, _ = manual.commands("flink-and-spark.md", here)
    done = subprocess.run(
        command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    assert "with Maven" in done.stderr and "1 sample in 1 shard" in done.stdout
    assert servers_in(tmp_path) == [] and list((tmp_path / "tmp").iterdir()) == []

    # With a Java that only says how it was called, and no Maven.
    (tmp_path / "java").write_text('#!/bin/sh\necho "${*#*-cp }"; exit 3\n')
    (tmp_path / "java").chmod(0o755)
    again = count_words(
        tmp_path, env | {"PATH": str(tmp_path), "JAVA_HOME": ""}, "--runner", engine
    )
    assert again.returncode == 1 and "ended with exit status 3" in again.stderr
    assert f"{tmp_path}/cache/job-servers/{engine}" in Path(log_of(again)).read_text()


def log_of(done):
    return re.search(r"at: +(\S+)", done.stderr)[1]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_server_is_private_and_ends_with_the_program(engine, env, tmp_path, ending):
    released = threading.Event()
    with Site() as site:
        site.fallback = lambda exchange: (released.wait(), reply()(exchange))
        manifest = write_jsonl(tmp_path / "rows.jsonl", [site.url("/a")])
        command = [JOIST, "images", manifest, "--output=set", "--allow-private-hosts"]
        command += [f"--runner={engine}", "--timeout=300"]
        command += [f"--{engine}_job_server_jar={runners.prefix(engine)}/job-server"]
        with subprocess.Popen(command, cwd=tmp_path, env=env) as job:
            try:
                wait_until(lambda: site.seen or job.poll() is not None, 300)
                (server,) = servers_in(tmp_path)
                sockets = subprocess.check_output(["ss", "-Hlxp"], text=True).splitlines()
                job.send_signal(ending)
                assert job.wait(120) == (130 if ending == signal.SIGINT else -ending)
            finally:
                job.kill()
                released.set()
    wait_until(lambda: not servers_in(tmp_path))
    # One takes jobs and the other artifacts.
    assert len([line for line in sockets if f"pid={server}," in line]) == 2
    (folder,) = (tmp_path / "tmp").iterdir()
    assert folder.stat().st_mode & 0o077 == 0


def test_what_is_missing_is_named(engine, env, tmp_path):
    no_java = count_words(tmp_path, env | {"JAVA_HOME": str(tmp_path)}, "--runner", engine)
    assert no_java.returncode == 2 and "needs Java" in no_java.stderr
    no_maven = count_words(tmp_path, env | {"PATH": ""}, "--runner", engine)
    assert no_maven.returncode == 2 and f"--{engine}_job_server_jar" in no_maven.stderr


def test_an_absent_cluster_is_reported_before_any_java_starts(tmp_path):
    master = f"localhost:{runners.free_port()}"
    done = count_words(tmp_path, {}, "--runner=FlinkRunner", f"--flink_master=http://{master}/")
    assert done.returncode == 1 and f"no Flink cluster answers at {master}" in done.stderr


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        ("--runner=FlinkRunner --flink_master=flink.invalid:8081", "--environment_type"),
        (
            "--runner=SparkRunner --spark_master_url=spark://spark.invalid:7077",
            "--environment_type",
        ),
        ("--runner=FlinkRunner --flink_master=localhost", "HOST:PORT"),
        ("--runner=SparkRunner --spark_master_url=localhost:7077", "spark://HOST:PORT"),
        ("--flink_master=localhost:8081", "--runner FlinkRunner"),
    ],
)
def test_a_wrong_master_is_refused(tmp_path, flags, advice):
    done = count_words(tmp_path, {}, "--dry-run", *flags.split())
    assert done.returncode == 2 and advice in done.stderr
