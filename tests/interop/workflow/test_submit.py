"""Submitting, against a stand-in that the real kfp.Client talks to as well."""

import re
import signal

import kfp
import pytest
import sdk_pipelines as pipelines
from emulator import wait_until
from harness import ROOT
from kfp_server_api import ApiException
from services import TOKEN, Services
from workbench import echo, ref, shell

pytestmark = pytest.mark.filterwarnings("ignore:This client only works")

KUBEFLOW = ["--namespace=team-a"]
VERTEX = ["--project=project-1", "--region=europe-west4", "--pipeline-root=gs://bucket/root"]
either = pytest.mark.parametrize("target", [KUBEFLOW, VERTEX], ids=["kubeflow", "vertex"])
TOLERATION = """---
platforms:
  kubernetes: {deploymentSpec: {executors: {exec-mix: {tolerations: [{key: gpu}]}}}}
"""


@pytest.fixture
def service(work, monkeypatch):
    monkeypatch.setenv("HOME", str(work.folder))
    work.write("token", TOKEN + "\r\n")
    work.flow(
        {"a": {"component": echo("Integer"), "inputs": {"x": ref("parameters.n")}}},
        parameters={"n": 1},
    )
    with Services() as services:
        yield services


def submit(service, *flags, file="flow.yaml"):
    return ["submit", file, "--endpoint", service.url, "--token-file=token", *flags]


@pytest.mark.parametrize("platform", ["", TOLERATION], ids=["plain", "with platform"])
def test_the_requests_are_those_of_the_real_client(work, service, platform):
    spec = work / "spec.yaml"
    kfp.compiler.Compiler().compile(pipelines.values, str(spec))
    spec.write_text(spec.read_text() + platform)
    name = 'Ünï "code" & more=1'
    client = kfp.Client(service.url, existing_token=TOKEN, namespace="team-a")
    run = client.create_run_from_pipeline_package(
        str(spec),
        {"text": "a b", "rate": 0.5},
        run_name="first",
        experiment_name=name,
        pipeline_root="s3://bucket/root",
        service_account="runner",
    )
    client.wait_for_run_completion(run.run_id, timeout=60, sleep_duration=0)
    theirs = service.requests
    service.reset()

    flags = ["--param=text=a b", "--param=rate=0.5", "--name=first", "--experiment", name]
    flags += ["--pipeline-root=s3://bucket/root", "--service-account=runner", *KUBEFLOW]
    done = work.joist(*submit(service, *flags, file=spec))

    assert len(theirs) == 6 and service.requests == theirs
    assert done.stdout == "r1\n" and done.stderr.endswith("pending\nrunning\nsucceeded\n")


def test_the_stand_in_refuses_what_a_server_would(work, service):
    work.joist("compile", "flow.yaml", "-o", "spec.yaml")
    client = kfp.Client(service.url, existing_token=TOKEN, namespace="team-a")
    for parameters, message in ({"n": "1"}, "mistyped"), ({"m": 1}, "unknown"):
        with pytest.raises(ApiException, match=message):
            client.create_run_from_pipeline_package(str(work / "spec.yaml"), parameters)


def test_an_experiment_is_made_once_and_a_single_user_needs_no_token(work, service):
    service.multi_user = False
    for _ in range(2):
        work.joist(
            "submit",
            "flow.yaml",
            "--no-wait",
            "--no-cache",
            env={"KF_PIPELINES_ENDPOINT": service.url + "/"},
        )
    assert [experiment["display_name"] for experiment in service.experiments] == ["Default"]
    assert {request.authorization for request in service.requests} == {None}
    tasks = service.posts("/runs")[1].body["pipeline_spec"]["root"]["dag"]["tasks"]
    assert tasks["a"]["cachingOptions"] == {} and len(service.states) == 3


def test_what_kubeflow_would_get_wrong_is_said_before_the_run(work, service):
    optional = {name: {"type": "String", "optional": True} for name in "xy"}
    both = shell(":", {"concat": [{"inputValue": "x"}, {"inputValue": "y"}]}, inputs=optional)
    tasks = {
        "both": {"component": both, "inputs": {n: ref(f"parameters.{n}") for n in optional}},
        "text": {"import": "gs://bucket/" + ref("parameters.x"), "when": "true"},
        "last": {"component": shell(":"), "after": "text"},
    }
    assert "warning" not in work.joist(*submit(service, *KUBEFLOW)).stderr
    work.flow(tasks, parameters=optional)
    said = work.joist(*submit(service, *KUBEFLOW)).stderr
    assert re.findall(r"warning: on Kubeflow, task (\w+ \w+ \w+ \w+)", said) == [
        "both has a Concat",
        "last is left out",
        "text has a reference",
    ]


def test_the_manuals_commands_start_runs(work, service):
    manual = (ROOT / "docs/workflows.md").read_text().replace("\\\n", "")
    commands = re.findall("^joist workflow submit .*", manual, re.M)
    places = {"https://kubeflow.example.com/pipeline": service.url, "my-project": "project-1"}
    for command in commands:
        words = [places.get(word, word) for word in command.split()[2:]]
        work.joist(*words, *(submit(service)[2:] if "--project" in words else []))
    assert len(service.posts("/runs")) == len(service.posts("/pipelineJobs")) == 1


def test_vertex_gets_a_job_with_typed_values(work, service):
    done = work.joist(*submit(service, *VERTEX, "--param=n=7", "--service-account=a@example.com"))
    [job] = [request.body for request in service.posts("/pipelineJobs")]
    assert job["runtimeConfig"] == {
        "gcsOutputDirectory": "gs://bucket/root",
        "parameterValues": {"n": 7},
    }
    assert (job["displayName"], job["serviceAccount"]) == ("test", "a@example.com")
    assert done.stdout == service.job + "\n"


@either
def test_a_failed_run_fails_with_its_reason_after_a_hiccup(work, service, target):
    service.states = ["RUNNING", 503, "FAILED"]
    assert "out of quota" in work.joist(*submit(service, *target), status=1).stderr


@either
def test_ctrl_c_cancels_the_run(work, service, target):
    service.states = ["PENDING", "RUNNING"]
    with work.start(*submit(service, *target)) as process:
        wait_until(lambda: service.states == ["RUNNING"])
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert len(service.posts(":terminate") + service.posts(":cancel")) == 1


@either
def test_a_refusal_is_shown_without_the_token(work, service, target):
    work.write("token", "wrong-secret")
    refusal = work.joist(*submit(service, *target), status=1).stderr
    assert "401" in refusal and "who are you?" in refusal and "wrong-secret" not in refusal


def test_a_run_that_may_have_started_is_not_sent_twice(work, service):
    service.refuses_runs = 503
    work.joist(*submit(service, *KUBEFLOW), status=1)
    assert len(service.posts("/runs")) == 1


@pytest.mark.parametrize(
    "flags, message",
    [
        (["--param=n=x"], "takes an Integer"),
        (VERTEX[:2], "--pipeline-root"),
        (["--project=p", "--region=a.example/"], "--region such as"),
        (["--token-file=flow.yaml"], "must hold one token"),
    ],
)
def test_bad_settings_send_nothing(work, service, flags, message):
    assert message in work.joist(*submit(service, *flags), status=2).stderr
    assert service.requests == []
