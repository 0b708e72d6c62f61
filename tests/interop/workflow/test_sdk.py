"""What the real compiler writes gives the same results in Joist as in kfp.local."""

import json
from pathlib import Path

import pytest
import sdk_pipelines as pipelines
from kfp import compiler, dsl, local
from workbench import HERE, ref, shell


def compiled(work, pipeline):
    compiler.Compiler().compile(pipeline, str(work / "spec.yaml"))
    return "spec.yaml"


def flags(arguments):
    texts = {k: v if isinstance(v, str) else json.dumps(v) for k, v in arguments.items()}
    return [f"--param={name}={text}" for name, text in texts.items()]


@pytest.fixture
def in_kfp(tmp_path):
    local.init(local.SubprocessRunner(use_venv=False), pipeline_root=str(tmp_path / "kfp"))
    return lambda pipeline, arguments: pipeline(**arguments).outputs


@pytest.mark.parametrize(
    "pipeline, arguments, expected",
    [
        (
            pipelines.values,
            {"text": "a 'b' \"c\"\n$(d) é"},
            {
                "mixed": {
                    "all": ["a 'b' \"c\"\n$(d) é", 2, True, True, [1, 2.5], {"é": ["x"]}, True]
                },
                "sum": 1472953,
                "said": "rate=2.5",
            },
        ),
        (pipelines.branches, {"number": 11}, {"Output": "large"}),
        (pipelines.branches, {"number": 10}, {"Output": "middle"}),
        (pipelines.branches, {"number": 10, "word": "x"}, {"Output": "small"}),
        (pipelines.loops, {"numbers": [1, 2, 3]}, {"sum": 3000006, "names": ["a", "b"]}),
        (pipelines.gathered_artifacts, {}, {"Output": "x+y"}),
    ],
    ids=["values", "if", "elif", "else", "loops", "gathered"],
)
def test_outputs_are_those_of_kfp_local(work, in_kfp, pipeline, arguments, expected):
    ours = work.outputs(*flags(arguments), file=compiled(work, pipeline))
    assert ours == in_kfp(pipeline, arguments) == expected


def test_artifacts_and_importers_carry_content_and_metadata(work, in_kfp):
    arguments = {"path": str(work.write("given.txt", "outside"))}
    ours = work.outputs(*flags(arguments), file=compiled(work, pipelines.artifacts))
    theirs = in_kfp(pipelines.artifacts, arguments)

    data = theirs.pop("data")
    assert isinstance(data, dsl.Dataset)
    assert Path(ours.pop("data")).read_text() == Path(data.path).read_text() == "rows"
    assert ours == theirs == {"made": "rows 4", "imported": "outside 7"}
    assert (
        work.tasks()["make"]["outputs"]["scores"]["artifacts"][0]["metadata"]["accuracy"] == 0.875
    )
    assert work.ran(*flags(arguments), file="spec.yaml") == {}


def test_a_retry_follows_a_failure(work, in_kfp):
    ours = work.outputs(f"--param=marker={work / 'a'}", file=compiled(work, pipelines.retried))
    assert ours == in_kfp(pipelines.retried, {"marker": str(work / "b")})
    assert work.tasks()["fail-once"]["attempts"] == 2


def test_an_exit_handler_sees_the_failure_and_the_run_still_fails(work, in_kfp):
    ours, theirs = ({"marker": f"{work / who}-1", "path": str(work / who)} for who in "ab")
    done = work.run(*flags(ours), file=compiled(work, pipelines.handled), status=1)
    with pytest.raises(RuntimeError):
        in_kfp(pipelines.handled, theirs)
    assert (work / "a").read_text() == (work / "b").read_text() == "FAILED"
    assert "| RuntimeError: not this time" in done.stderr

    work.run(*flags(ours), file="spec.yaml")
    assert (work / "a").read_text() == "SUCCEEDED"


def test_container_components_which_kfp_local_needs_docker_for(work):
    work.run(f"--param=marker={work / 'a'}", file=compiled(work, pipelines.tolerant), status=1)
    assert work.log("print-words") == "--first=default|--second|c|print-words|tolerant-1|"
    assert work.log("print-words-2") == "--first=a b|none|print-words-2|tolerant-1|"


def test_nested_loops_a_oneof_of_artifacts_and_a_limit_from_a_parameter(work):
    arguments = {"rows": [{"sizes": ["s", "skip"]}, {"sizes": []}], "cpu": "500m"}
    file = compiled(work, pipelines.nested)

    outputs = work.outputs(*flags(arguments), file=file, executor="docker")

    assert outputs == {"Output": ['small {"sizes":["s","skip"]}', 'small {"sizes":[]}']}
    [printed] = [path for path in work.tasks() if path.endswith("print-words")]
    assert work.log(printed).startswith("--first=s|")
    assert (work.engine / "calls").read_text().count("--cpus=0.5") == 2


def test_conditions_and_loops_as_kfp_1_compiled_them(work):
    work.run(file=HERE / "stored/compiled-by-kfp-1.8.json")
    printed = {path: work.log(path) for path, state in work.states().items() if state != "skipped"}
    assert printed == {
        "number": "1472953",
        "condition-1/condition-2/rate": "0.5",
        "condition-1/for-loop-3[1]/condition-4/text": "q-1472953",
        "for-loop-6[0]/number-2": "1",
        "for-loop-6[1]/number-2": "2",
    }


def test_the_executor_of_kfp_1_gets_and_gives_wrapped_values(work):
    reply = json.dumps({"parameters": {"y": {"intValue": "7"}}})
    component = shell(
        f'printf %s "$1" >input.json; echo \'{reply}\' >"$2"',
        "kfp.v2.components.executor_main",
        {"executorInput": None},
        {"outputMetadata": None},
        inputs={"n": "Integer", "rate": "Float", "rows": "List"},
        outputs={"y": "Integer"},
    )
    task = {"component": component, "inputs": {"n": 1, "rate": 2, "rows": [3]}}
    work.flow({"a": task}, outputs={"y": ref("tasks.a.y")})
    assert work.outputs() == {"y": 7}
    given = json.loads((work / "input.json").read_text())["inputs"]["parameters"]
    assert given == {
        "n": {"intValue": 1},
        "rate": {"doubleValue": 2},
        "rows": {"stringValue": "[3]"},
    }
