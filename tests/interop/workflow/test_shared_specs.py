"""Specs and components from Kubeflow's and Beam's repositories, which are read where they lie."""

import hashlib
import signal

import pytest
from emulator import wait_until
from google.protobuf import json_format
from harness import ROOT
from kfp import components
from kfp.client.client import _extract_pipeline_yaml
from workbench import echo, ref

KFP = ROOT.parent / "shared" / "data" / "kfp"
pytestmark = pytest.mark.skipif(not KFP.exists(), reason=f"the specs are not at {KFP}")

GRAPH = "v1-components/train_regression_and_calculate_metrics.component.yaml"
FILES = sorted(str(file.relative_to(KFP)) for file in KFP.glob("*/**/*.*"))
BEAM = [
    "beam_runner",
    "component_artifact_root",
    "dataflow_staging_root",
    "gcp_project_id",
    "region",
]

# For each spec: its parameters, and a task with what its log holds in the end.
RUNS = {
    "beam-example/pipeline.json": (
        [f"{name}=x" for name in BEAM],
        "model-training",
        "train.py --preprocessed-dataset-path from preprocess.py --base-artifact-path x",
    ),
    "ir-2.0.0/importer.json": (["dataset2=x"], None, None),
    "ir-2.0.0/pipeline_with_after.json": ([], "print-text-3", "3rd task"),
    "ir-2.0.0/pipeline_with_task_final_status_yaml.json": ([], "exit-op", '"state":"SUCCEEDED"'),
    "ir-2.0.0/producer_consumer_param.json": ([], "consumer", "Hello world, this is an output"),
    "ir-2.0.0/two_step_pipeline.json": ([], "read-from-gcs", "\nHello KFP!"),
    "ir-2.1.0/container_io.yaml": (["text=a"], "container-io", "a --output_path /"),
    "ir-2.1.0/container_no_input.yaml": ([], "container-no-input", "hello world"),
    "ir-2.1.0/container_with_concat_placeholder.yaml": (["text1=a"], "*", "prefix-a/"),
    "ir-2.1.0/container_with_if_placeholder.yaml": ([], "*", "default --dataset /"),
    "ir-2.1.0/container_with_placeholder_in_fstring.yaml": ([], "*", "/output_artifact/0"),
    "ir-2.1.0/experimental_pipeline_with_exit_handler.json": ([], "print-op", "has worked!"),
    "ir-2.1.0/experimental_pipeline_with_loops.json": (
        ['loop_parameter=["a"]'],
        "for-loop-4[1]/print-op-5",
        "\n20\n",
    ),
    "ir-2.1.0/experimental_v2_component.json": ([], "component-1-2", "Hello world!"),
    "ir-2.1.0/fast_artifact.yaml": ([], "write-artifact", "foo"),
    "ir-2.1.0/literal-input.yaml": (["environment=dev"], "consumer", "dev, this is an output"),
    "ir-2.1.0/nvidia_gpu_scheduling_check.yaml": ([], "*", "PASS"),
    "ir-2.1.0/pipeline_with_after.yaml": ([], "print-text-3", "3rd task"),
    "ir-2.1.0/pipeline_with_importer_and_gcpc_types.yaml": (
        [],
        "consumer-op",
        "/gcs/ml-pipeline-playground/shakespeare1.txt",
    ),
    "ir-2.1.0/pipeline_with_reused_component.yaml": ([], "add-3", "echo 17"),
    "ir-2.1.0/pipeline_with_task_final_status_yaml.yaml": ([], "exit-op", '"state":"SUCCEEDED"'),
    "ir-2.1.0/producer_consumer_param_pipeline.yaml": ([], "consumer", "Hello world, this is"),
    "ir-2.1.0/sequential_v2.yaml": (["url=given.txt"], "echo", "downloaded text"),
    "ir-2.1.0/two_step_pipeline.yaml": ([], "read-from-gcs", "\nHello KFP!"),
    "ir-2.1.0/two_step_pipeline_containerized.yaml": ([], "component2", "KFP Containerized!"),
}
FAILURES = {
    "ir-2.1.0/experimental_pipeline_with_exit_handler.json": "exit-handler-1/fail-op failed",
    "ir-2.1.0/experimental_pipeline_with_loops.json": 'output "output" must be a List',
}


@pytest.mark.parametrize("name", [name for name in FILES if name != GRAPH])
def test_each_loads_and_compiles_to_what_kfp_loads(work, name):
    work.joist("compile", KFP / name, "-o", "out.yaml")
    document = _extract_pipeline_yaml(str(work / "out.yaml"))
    assert document.pipeline_spec.schema_version == "2.1.0"
    assert components.load_component_from_file(str(work / "out.yaml")).name
    if name.startswith("ir-2.1.0") and name.endswith(".yaml"):
        assert document == _extract_pipeline_yaml(str(KFP / name))
    if name.startswith("ir-2.0.0"):
        assert '"type"' not in json_format.MessageToJson(document.pipeline_spec)


def test_the_graph_of_remote_components_says_which_to_save(work):
    refusal = work.joist("compile", KFP / GRAPH, status=2).stderr
    assert "XGBoost/Train/component.yaml" in refusal and f"{GRAPH}:23" in refusal


def test_every_spec_is_run_by_some_test():
    others = {"ir-2.1.0/long-running.yaml", "ir-2.1.0/containerized_python_component.yaml"}
    assert {name for name in FILES if name.startswith("ir-")} <= RUNS.keys() | others


@pytest.fixture(scope="module")
def playground(storage):
    storage.create_bucket("ml-pipeline-playground")
    storage.put("shakespeare1.txt", b"text", bucket="ml-pipeline-playground")


@pytest.mark.parametrize("name", RUNS)
def test_each_spec_runs_with_stand_ins_for_its_programs(work, playground, name):
    parameters, task, expected = RUNS[name]
    work.write("given.txt", "downloaded text")
    work.program("gsutil", 'case $1 in cp) cat "$2" >"$3" ;; cat) cat "$2" ;; *) exit 9 ;; esac')
    work.program("cmd", 'echo "$@"')
    writer = 'echo "$@"; for a; do case $a in /*_path) printf "from $1" >"$a" ;; esac; done'
    work.program("my_program", writer)
    work.program("python3", writer)

    flags = [f"--param={parameter}" for parameter in parameters]
    done = work.run(*flags, file=KFP / name, status=1 if name in FAILURES else 0)

    assert FAILURES.get(name, "succeeded") in done.stderr
    if task:
        assert expected in work.log(next(iter(work.tasks())) if task == "*" else task)
    else:
        [imported] = work.tasks()["importer"]["outputs"]["artifact"]["artifacts"]
        assert imported["checksum"].startswith("objects:")


def test_a_containerized_python_component_finds_its_function(work):
    work.write(
        "parts.py",
        "def concat_message(message1: str, message2: str) -> str:\n  return message1 + message2\n",
    )
    work.write("kfp_config.ini", "[Components]\nconcat_message = parts.py\n")
    file = KFP / "ir-2.1.0/containerized_python_component.yaml"
    assert work.outputs("--param=message1=a", "--param=message2=b", file=file) == {"Output": "ab"}


def test_the_long_running_spec_stops_at_ctrl_c(work):
    with work.start("run", KFP / "ir-2.1.0/long-running.yaml", "--executor=process") as run:
        wait_until(lambda: any("sleeping" in log.read_text() for log in work.folder.rglob("*.log")))
        run.send_signal(signal.SIGINT)
        assert run.wait(60) == 130
    assert work.states() == {"wait-op": "cancelled"}


def test_a_parameter_keeps_to_its_literals(work):
    file = KFP / "ir-2.1.0/literal-input.yaml"
    assert (
        '["dev","staging","prod"]' in work.run("--param=environment=qa", file=file, status=2).stderr
    )


def test_v1_components_work_together_in_a_flow(work):
    def use(name, **inputs):
        return {"component": str(KFP / f"v1-components/{name}.component.yaml"), "inputs": inputs}

    work.write("folder/table.csv", "name\nant\nbee\nape\n")
    tasks = {
        "folder": {"import": "folder", "type": "Directory"},
        "get": use("get_file", Directory=ref("tasks.folder.artifact"), Subpath="table.csv"),
        "rows": use("remove_header", table=ref("tasks.get.File")),
        "filter": use("shell_script", Text=ref("tasks.rows.table"), Pattern="^a"),
        "hash": use("calculate_hash", Data=ref("tasks.filter.filtered_text")),
        "text": {"component": echo(), "inputs": {"x": ref("tasks.hash.Hash")}},
    }
    work.flow(tasks, outputs={"hash": ref("tasks.text.y")})
    assert work.outputs() == {"hash": hashlib.sha256(b"ant\nape\n").hexdigest() + "\n"}


def test_optional_inputs_add_their_flags_only_when_given(work):
    work.program("python", 'printf "%s " "$@"')
    file = KFP / "v1-components/pytorch_launcher.component.yaml"
    work.run("--param=name=job", "--param=backoff_limit=3", file=file)
    [task] = work.tasks()
    assert work.log(task).endswith(
        "--deleteAfterDone true --cleanPodPolicy Running --backoffLimit 3 "
    )
