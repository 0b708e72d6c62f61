"""Submitting and following jobs, and the places where their workers run."""

import contextlib
import io
import json
import re
import signal
import subprocess
import threading
from collections import Counter
from pathlib import Path

import manual
import pytest
import runners
from harness import BUILD, JOIST, Run, joist, run_images, write_jsonl
from model_cases import SUITE, Launched, on, run, wait_until
from PIL import Image
from servers import Site, picture, reply


@pytest.fixture
def python(endpoint_of):
    return on(endpoint_of("python"))


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    """The flags for workers from `joist worker`, which runs in a folder of its own."""
    log = tmp_path_factory.mktemp("pool") / "log"
    with runners.Service([JOIST, "worker", "--service_port=0"], log) as service:
        service.wait_until(lambda: "\n" in log.read_text())
        address = re.search(r"listening on (127\.0\.0\.1:\d+)", log.read_text())[1]
        yield ["--environment_type=EXTERNAL", f"--environment_config={address}"]


@pytest.fixture
def elsewhere(runner, pool):
    """The flags for workers in other processes. Beam Python's service starts none itself."""
    return pool if runner == "python" else ["--environment_type=PROCESS"]


def test_a_failure_names_its_step_cause_and_element(job_endpoint, tmp_path):
    outcome = run(tmp_path, "failure", *on(job_endpoint))
    assert outcome.status == 1
    assert outcome.stderr.endswith(
        'error: step "failure/Choose" failed\n  cause: no "b" ?\n  input: ("b", 2)\n'
    )


def test_a_wrong_assertion_fails_the_job(python, tmp_path):
    outcome = run(tmp_path, "assertion", *python)
    assert outcome.status == 1 and "missing: 3; unexpected: 1" in outcome.stderr


def test_loopback_workers_run_in_the_launcher(python, tmp_path):
    assert run(tmp_path, "where", "--word=a b", *python).lines("where") == ['seen ("a b", "here")']


def test_a_lambda_runs_in_another_process(job_endpoint, elsewhere, tmp_path):
    outcome = run(tmp_path, "where,rows", "--word=a b", *on(job_endpoint), *elsewhere)
    assert outcome.lines("where") == ['seen ("a b", "elsewhere")'], outcome.stderr
    assert "row {of an: 1}" in outcome.lines("rows")


def test_a_pool_runs_the_program_that_a_job_stages(job_endpoint, pool, tmp_path):
    outcome = run(tmp_path, "where", *on(job_endpoint), *pool)
    assert outcome.lines("where") == ['seen ("", "elsewhere")'], outcome.stderr


def test_a_worker_that_builds_another_graph_is_refused(python, pool, tmp_path):
    outcome = run(tmp_path, "mismatch", *python, *pool)
    assert outcome.status == 2 and outcome.written == []
    assert "a worker built another graph" in outcome.stderr and "Pipeline::Once" in outcome.stderr


def test_an_interrupt_cancels_the_job(job_endpoint, tmp_path):
    launched = Launched(tmp_path, "stuck", *on(job_endpoint))
    launched.await_text("stuck: started")
    launched.process.send_signal(signal.SIGINT)
    outcome = launched.finish()
    assert outcome.status == 130 and ": cancelled\n" in outcome.stderr, outcome.stderr


def test_a_stream_that_cannot_drain_is_cancelled_by_a_second_interrupt(python, tmp_path):
    launched = Launched(tmp_path, "endless", *python)
    launched.await_text("endless: number 1")
    launched.process.send_signal(signal.SIGINT)
    launched.await_text("cannot drain")
    launched.process.send_signal(signal.SIGINT)
    assert launched.finish().status == 130


def test_word_count_reads_and_writes_relative_paths(python, pool, tmp_path):
    (tmp_path / "in.txt").write_text("to be or\nnot to be\n")
    command = [BUILD / "examples/wordcount", "--input=*.txt", "--output=out/n", *python, *pool]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=120)
    lines = [line for file in (tmp_path / "out").iterdir() for line in file.open()]
    assert sorted(lines) == ["be: 2\n", "not: 1\n", "or: 1\n", "to: 2\n"]


def test_yaml_gives_the_embedded_runners_files(job_endpoint, elsewhere, tmp_path):
    rows = (f"u{n % 3},{n % 97},{n % 7},{n}\n" for n in range(150))
    (tmp_path / "sales.csv").write_text("user,price,quantity,time\n" + "".join(rows))

    def lines_by_shard_set(name, *flags):
        variables = json.dumps({"folder": str(tmp_path), "out": str(tmp_path / name)})
        pipeline = Path(__file__).with_name("sales.yaml")
        done = joist("run", pipeline, "--jinja-variables", variables, *flags)
        assert done.returncode == 0, done.stderr
        return sorted(
            (re.sub(r"-\d{5}-of-\d{5}", "", file.name), line)
            for file in (tmp_path / name).glob("*-of-*")
            for line in file.read_text().splitlines()
        )

    here = lines_by_shard_set("here")
    assert len(here) == 22 + 4 + 3 + 9
    assert lines_by_shard_set("there", *on(job_endpoint), *elsewhere) == here


@pytest.mark.parametrize("name", [n for n in runners.available() if n in ("prism", "flink")])
def test_a_stream_of_files_is_counted_while_it_runs(name, endpoint_of, tmp_path):
    def counts():
        lines = (line for file in tmp_path.glob("out-*") for line in file.read_text().splitlines())
        return Counter(word for line in lines for word in [line[0]] * int(line[3:]))

    (tmp_path / "in").mkdir()
    flags = ["--input=in", "--output=out", "--window-seconds=1", *on(endpoint_of(name))]
    with subprocess.Popen([BUILD / "examples/streaming_count", *flags], cwd=tmp_path) as job:
        try:
            for file, expected in (("first", {"a": 2, "b": 1}), ("second", {"a": 4, "b": 2})):
                (tmp_path / "in" / file).write_text("a\nb\na\n")
                wait_until(lambda e=expected: counts() == e or job.poll() is not None)
                assert counts() == expected
        finally:
            # The first asks for a drain, and the second cancels.
            job.send_signal(signal.SIGINT)
            job.send_signal(signal.SIGTERM)
    assert job.returncode == 130


@contextlib.contextmanager
def manifest_with_faults(folder):
    with Site() as site:
        good = site.add({f"{i}.jpg": reply(body=picture((9 * i, 0, 0))) for i in range(25)})
        bad = site.add({"gone": reply(404), "page": reply(body=b"<html>")})
        rows = [
            {"url": url, "caption": f"Row {i}!", "license": "open" if i % 9 else "closed", "n": i}
            for i, url in enumerate([*good.values(), *bad.values(), ""] + ["missing.png"])
        ]
        manifest = write_jsonl(folder / "rows.jsonl", rows)
        manifest.write_text(manifest.read_text() + "{broken\n")
        yield manifest


def test_the_main_job_gives_the_embedded_runners_dataset(job_endpoint, elsewhere, tmp_path):
    flags = ["--allow-private-hosts", "--shard-rows=2", "--license=open", "--keep-columns=n"]
    flags += ["--clean-captions", "--size=32"]
    with manifest_with_faults(tmp_path) as manifest:
        here = run_images(manifest, tmp_path / "here", *flags)
        places = {"captions.jsonl": manifest, "/data/out": tmp_path / "there"}
        [command] = manual.commands("runners.md", places | {"localhost:8099": job_endpoint})
        done = joist(*command[1:], *flags, *elsewhere)
        there = Run(done.returncode, done.stdout, done.stderr, tmp_path / "there")
    assert (here.status, there.status) == (0, 0), there.stderr

    def by_id(run):
        return sorted(run.samples, key=lambda sample: sample["id"])

    def lasting(run):
        """The order of a shard's rows, and so its checksum, may differ from run to run."""
        shards = [(shard["name"], shard["samples"]) for shard in run.summary["shards"]]
        return {**run.summary, "seconds": 0, "shards": shards}

    assert by_id(there) == by_id(here) and len(here.samples) == 22
    assert Image.open(io.BytesIO(there.samples[0]["image"])).size == (32, 32)
    assert there.rejected == here.rejected and len(here.rejected) == 4
    assert lasting(there) == lasting(here)
    assert joist("inspect", there.output).returncode == 0


def test_finished_shards_are_shown_when_the_runner_gives_no_counters(python, tmp_path):
    released = threading.Event()
    log = tmp_path / "log"
    with Site() as site, log.open("w") as said:
        late = {"late": lambda exchange: (released.wait(), reply()(exchange))}
        urls = [site.url("/early"), *site.add(late).values()]
        command = [JOIST, "images", write_jsonl(tmp_path / "rows.jsonl", urls), *python]
        command += [f"--output={tmp_path}/set", "--allow-private-hosts", "--shard-rows=1"]
        with subprocess.Popen([*command, "--timeout=300"], stderr=said) as job:
            try:
                wait_until(lambda: "so far 1 sample in 1 shard, 0 rejected" in log.read_text())
            finally:
                released.set()
    assert job.returncode == 0


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--runner=PortableRunner"], 2, "needs --job_endpoint"),
        (["--job_endpoint=localhost:1"], 2, "add --runner PortableRunner"),
        (["--runner=FlnkRunner"], 2, 'did you mean "FlinkRunner"'),
        ([*on("localhost:1"), "--environment_type=PROCES"], 2, 'did you mean "PROCESS"'),
        ([*on("localhost:1"), "--environment_type=EXTERNAL"], 2, "HOST:PORT"),
        ([*on("localhost:1"), "--environment_type=DOCKER"], 2, "need an image"),
        (
            [*on("localhost:1"), "--environment_type=PROCESS", "--environment_config={"],
            2,
            "process",
        ),
        (on("localhost:1"), 1, "no job service answers at localhost:1"),
    ],
)
def test_wrong_options_are_refused(flags, status, message, tmp_path):
    outcome = run(tmp_path, "pardo", *flags)
    assert outcome.status == status and message in outcome.stderr


def test_a_dry_run_translates_and_calls_no_service(tmp_path):
    process = json.dumps({"command": "/opt/suite", "env": {"A": "b"}})
    flags = ["--environmentType=PROCESS", "--environment-config", process, "--dry-run"]
    command = [SUITE, "--cases=group", "--output", tmp_path / "lines", *on("localhost:1"), *flags]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "beam:env:process:v1" in printed
    assert "group/GroupByKey [beam:transform:group_by_key:v1]" in printed


def test_a_pool_says_when_its_port_is_taken(pool):
    done = joist("worker", "--service_port", pool[1].rpartition(":")[2])
    assert done.returncode == 2 and "cannot listen on 127.0.0.1:" in done.stderr
