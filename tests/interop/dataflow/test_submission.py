"""DataflowRunner against the stand-in, with a bucket on the emulator."""

import contextlib
import os
import signal
import subprocess

import pytest
from emulator import wait_until
from harness import BUILD, CASES, JOIST, Run, run_images, write_jsonl
from stand_in import Dataflow, Job

WORDCOUNT = [BUILD / "examples/wordcount", "--input=gs://bucket/in", "--output=gs://bucket/out/n"]


@pytest.fixture
def service(gcs, tmp_path):
    gcs.put("in", "to be or\nnot to be\n")
    with Dataflow(gcs, tmp_path) as server:
        yield server
    assert server.violations == []


class Submitter:
    def __init__(self, process, log):
        self.process, self.log = process, log

    def status(self):
        return self.process.wait(120)

    def said(self):
        return self.log.read_text()


@pytest.fixture
def submit(service, tmp_path):
    flags = [
        *("--runner=DataflowRunner", "--project=my-project", "--region=us-central1"),
        *("--temp_location=gs://bucket/tmp", "--sdk_container_image=example.com/joist:1"),
        *(f"--dataflow_endpoint={service.url}", "--no_auth"),
    ]
    with contextlib.ExitStack() as stack:

        def start(*command):
            log = tmp_path / "said"
            with log.open("w") as file:
                env = os.environ | service.gcs.env
                process = subprocess.Popen([*command, *flags], stderr=file, env=env, cwd=tmp_path)
            stack.enter_context(process)
            stack.callback(process.kill)
            return Submitter(process, log)

        yield start


def followed(service, run):
    """The job, once the program is polling it."""
    wait_until(lambda: "messages_list" in service.calls or run.process.poll() is not None)
    assert run.process.poll() is None, run.said()
    return service.jobs[-1]


def test_the_staged_program_counts_words(service, submit, gcs):
    service.executes = True
    run = submit(*WORDCOUNT)
    assert run.status() == 0, run.said()
    counts = b"".join(gcs.get(name) for name in gcs.names("out/"))
    assert sorted(counts.splitlines()) == [b"be: 2", b"not: 1", b"or: 1", b"to: 2"]
    (program,) = (name for name in gcs.names("tmp/") if name.endswith("/joist-program"))
    assert gcs.get(program) == WORDCOUNT[0].read_bytes()


def test_the_main_job_gives_what_it_gives_on_one_machine(service, submit, gcs, tmp_path):
    service.executes = True
    names = ["baseline.jpg", "plain.png", "truncated.jpg", "lossy.webp"]
    for name in names:
        gcs.put(f"photos/{name}", (CASES / "images" / name).read_bytes())
    gcs.put("photos/list.jsonl", write_jsonl(tmp_path / "list.jsonl", names).read_bytes())
    manifest = gcs.path("photos/list.jsonl")
    run = submit(JOIST, "images", manifest, "--output=gs://bucket/set", "--shard-rows=2")
    assert run.status() == 0, run.said()

    remote = Run(0, "", "", gcs.download("set/", tmp_path / "remote"))
    local = run_images(manifest, tmp_path / "local", "--shard-rows=2", env=gcs.env)
    assert len(local.samples) == 3
    assert sorted(remote.samples, key=str) == sorted(local.samples, key=str)
    assert remote.rejected == local.rejected
    assert "packages" not in service.jobs[0].request["environment"]["workerPools"][0]


def test_a_step_that_fails_on_a_worker_is_named(service, submit, gcs):
    service.executes = True
    gcs.inject(403, "insert,start", "^out/", times=-1)
    run = submit(*WORDCOUNT)
    assert run.status() == 1
    error = run.said().rpartition("\nerror: ")[2]
    assert error.startswith('step "WriteText" failed\n  cause: cannot write gs://bucket/out/')


@pytest.mark.parametrize("conflicts", [False, True])
def test_a_lost_reply_makes_no_second_job(service, submit, conflicts):
    service.jobs.append(Job("earlier", {"name": "nightly", "clientRequestId": "x"}, "DONE"))
    service.conflicts = conflicts
    service.faults["create"] = [503, "lose_reply"]
    run = submit(*WORDCOUNT, "--job_name=nightly")
    followed(service, run).state = "DONE"
    assert run.status() == 0
    assert service.calls.count("create") == 3 and len(service.jobs) == 2


@pytest.mark.parametrize("conflicts", [False, True])
def test_another_job_of_that_name_is_left_alone(service, submit, conflicts):
    service.jobs.append(Job("theirs", {"name": "nightly", "clientRequestId": "x"}, "RUNNING"))
    service.conflicts = conflicts
    run = submit(*WORDCOUNT, "--job_name=nightly")
    assert run.status() == 1
    assert "nightly is already active" in run.said()
    assert "messages_list" not in service.calls


def test_a_refusal_is_quoted(service, submit):
    service.faults["create"] = [403]
    run = submit(*WORDCOUNT)
    assert run.status() == 1
    assert "injected fault 403" in run.said() and service.calls == ["create"]


def test_messages_are_shown_once_each_across_faults(service, submit):
    service.faults["get"] = [404, 500, 429]
    run = submit(*WORDCOUNT, "--experiments=min_cpu_platform=AMD Milan")
    job = followed(service, run)
    job.state = "RUNNING"
    for number in range(4):
        job.say(f"line {number}")
    wait_until(lambda: "line 3" in run.said())
    service.faults["messages_list"] = [None, 503]
    for number in range(4, 9):
        job.say(f"line {number}")
    job.count("Split", "WORD_COUNT", 1234)
    job.state = "DONE"
    assert run.status() == 0
    lines = run.said().splitlines()
    assert [line for line in lines if line.startswith("line")] == [f"line {n}" for n in range(9)]
    assert "Split: WORD_COUNT: 1,234" in lines
    assert f'protoPayload.request.minCpuPlatform="AMD Milan" "{job.id}"' in run.said()


def test_a_job_is_followed_without_leave_to_read_its_messages(service, submit):
    service.faults["messages_list"] = [403] * 1000
    run = submit(*WORDCOUNT)
    job = followed(service, run)
    wait_until(lambda: service.calls.count("messages_list") >= 3)
    job.state = "DONE"
    assert run.status() == 0
    assert run.said().count("cannot read the job's messages") == 1


def test_a_failure_waits_for_its_reason(service, submit):
    run = submit(*WORDCOUNT)
    job = followed(service, run)
    job.state = "FAILED"
    wait_until(lambda: "FAILED" in run.said() and service.calls[-1] == "getMetrics")
    job.say("The zone has no such machines.", "ERROR")
    assert run.status() == 1
    assert run.said().endswith("cause: The zone has no such machines.\n")


def test_an_interrupt_cancels_even_a_job_that_refuses_at_first(service, submit):
    service.faults["update"] = [400]
    run = submit(*WORDCOUNT)
    job = followed(service, run)
    run.process.send_signal(signal.SIGINT)
    wait_until(lambda: "CANCELLING" in run.said())
    job.state = "CANCELLED"
    assert run.status() == 130
    assert job.requested == ["CANCELLED"]


@pytest.mark.parametrize("interrupts", [1, 2])
def test_a_streaming_job_drains_and_then_cancels(service, submit, interrupts):
    flags = ["--input=gs://bucket/incoming", "--output=gs://bucket/out/n"]
    run = submit(BUILD / "examples/streaming_count", *flags)
    job = followed(service, run)
    run.process.send_signal(signal.SIGINT)
    wait_until(lambda: "draining" in run.said())
    job.state = "RUNNING"
    wait_until(lambda: job.requested)
    if interrupts == 2:
        run.process.send_signal(signal.SIGINT)
        wait_until(lambda: job.state == "CANCELLING")
    job.state = job.requested[-1]
    assert run.status() == (0 if interrupts == 1 else 130)
    assert job.requested == ["DRAINED", "CANCELLED"][:interrupts]


def test_a_job_cancelled_in_the_console_is_a_failure(service, submit):
    run = submit(*WORDCOUNT)
    followed(service, run).state = "CANCELLED"
    assert run.status() == 1
    assert "cancelled from elsewhere" in run.said()


@pytest.mark.parametrize(
    "command", [WORDCOUNT[:2], [JOIST, "images", CASES / "manifests/rows.csv"]]
)
def test_output_that_would_stay_on_a_workers_disk_is_refused(service, submit, tmp_path, command):
    run = submit(*command, "--output=results")
    assert run.status() == 2
    assert "workers' own disks" in run.said()
    assert service.calls == [] and not list(tmp_path.glob("results*"))
