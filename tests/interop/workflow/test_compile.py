"""Flows: what they compile to, as the real SDK judges it, and what is refused."""

import json
import textwrap
from pathlib import Path

import driver_rules
import pytest
import sdk_pipelines as pipelines
from google.protobuf import json_format
from kfp import compiler, components, local
from kfp.pipeline_spec.pipeline_spec_pb2 import PipelineDeploymentConfig, PipelineSpec
from workbench import echo, ref, shell


def compile_strictly(work):
    """Protobuf's parser refuses any field that the schema lacks."""
    work.joist("compile", "flow.yaml", "-o", "pipeline.json")
    spec = json.loads((work / "pipeline.json").read_text())
    json_format.ParseDict(spec, PipelineSpec())
    json_format.ParseDict(spec["deploymentSpec"], PipelineDeploymentConfig())
    assert list(driver_rules.faults(spec)) == []
    return spec, components.load_component_from_file(str(work / "pipeline.json"))


def test_kfp_local_runs_a_compiled_flow_to_the_same_outputs(work, tmp_path):
    for name in "add", "total", "say", "add_twice":
        compiler.Compiler().compile(getattr(pipelines, name), str(work / f"{name}.yaml"))
    work.write(
        "flow.yaml",
        """
name: Every feature
parameters: {numbers: [1, 2], limit: 5, rate: 0.00001}
tasks:
  verdict:
    tasks:
      high:
        when: tasks.twice.Output > parameters.limit && parameters.rate < 1
        component: say.yaml
        inputs: {text: "high"}
      low:
        when: tasks.twice.Output <= parameters.limit
        component: say.yaml
        inputs: {text: low}
    outputs:
      text: {one_of: ["${{ tasks.high.Output }}", "${{ tasks.low.Output }}"]}
  twice: {component: add_twice.yaml, inputs: {start: "${{ tasks.sum.Output }}"}}
  sum: {component: total.yaml, inputs: {numbers: "${{ tasks.each.Output }}"}}
  each:
    for_each: ${{ parameters.numbers }}
    component: add.yaml
    inputs: {a: "${{ item }}", b: 10}
outputs:
  text: ${{ tasks.verdict.text }}
  each: ${{ tasks.each.Output }}
  twice: ${{ tasks.twice.Output }}
""",
    )
    _, loaded = compile_strictly(work)
    local.init(local.SubprocessRunner(use_venv=False), pipeline_root=str(tmp_path / "kfp"))

    assert loaded.name == "every-feature" and loaded.component_spec.inputs["rate"].default == 1e-5
    assert (
        work.outputs() == loaded().outputs == {"text": "high", "twice": 1000025, "each": [11, 12]}
    )
    assert work.ran(file="pipeline.json") == {}


def test_options_compile_as_the_sdk_compiles_them(work):
    from kfp import dsl

    @dsl.pipeline
    def theirs():
        task = pipelines.say(text="x").set_retry(3, "90s", 1.5, "1h").set_caching_options(False)
        task.set_cpu_limit("500m").set_memory_limit("4Gi").set_cpu_request("1").set_memory_request(
            "2G"
        )
        task.set_accelerator_type("nvidia.com/gpu").set_accelerator_limit(2).set_env_variable(
            "A", "1"
        )

    compiler.Compiler().compile(pipelines.say, str(work / "say.yaml"))
    resources = {
        "cpu": "500m",
        "memory": "4Gi",
        "cpu_request": 1,
        "memory_request": "2G",
        "gpus": 2,
    }
    retries = {"count": 3, "backoff": "1m30s", "factor": 1.5, "max_backoff": 3600}
    say = {"component": "say.yaml", "inputs": {"text": "x"}, "cache": False, "env": {"A": 1}}
    work.flow({"say": say | {"resources": resources, "retries": retries}})

    ours = json_format.ParseDict(compile_strictly(work)[0], PipelineSpec())

    for part in "root", "components", "deployment_spec":
        assert getattr(ours, part) == getattr(theirs.pipeline_spec, part)


def test_every_v1_placeholder(work):
    arguments = [
        {"inputValue": "Some text"},
        {"inputValue": "absent"},
        {"inputPath": "absent file"},
        {"concat": ["--n=", {"inputValue": "n"}, {"if": {"cond": True, "then": "!"}}]},
        {"if": {"cond": {"isPresent": "absent"}, "then": "wrong", "else": ["not", "there"]}},
        {"if": {"cond": {"inputValue": "fixed"}, "then": "wrong", "else": "off"}},
        {"if": {"cond": {"inputValue": "switch"}, "then": "on", "else": "off"}},
        {"inputOutputPortName": "data"},
        {"inputMetadata": "data"},
    ]
    files = [{"inputUri": "data"}, {"inputPath": "Some text"}, {"outputUri": "copy"}]
    files += [{"executorInput": None}, {"outputMetadata": None}]
    script = """cat "$0" "$1" >"$2"; printf %s "$3" >input.json
        echo '{"parameterValues": {"count": 7}}' >"$4"; shift 4; printf "%s|" "$@" >fixed.txt"""
    optional = {"type": "String", "optional": True}
    inputs = {"Some text": "String", "absent": optional, "absent file": {"optional": True}}
    inputs |= {"n": {"type": "Integer", "default": "5"}, "data": "CSV", "switch": "Boolean"}
    inputs |= {"fixed": {"type": "Boolean", "default": "False"}}
    outputs = {"copy": "CSV", "count": "Integer", "words": "String"}
    component = shell(script, *files, *arguments, inputs=inputs, outputs=outputs)
    component["implementation"]["container"]["fileOutputs"] = {"words": "fixed.txt"}
    given = {"some_text": "a b", "data": ref("tasks.data.artifact"), "switch": ref("parameters.go")}
    work.write("data.csv", "1,2\n")
    work.flow(
        {
            "data": {"import": "data.csv", "type": "CSV"},
            "all": {"component": component, "inputs": given},
        },
        parameters={"go": True},
        outputs={name: ref(f"tasks.all.{name}") for name in outputs},
    )
    compile_strictly(work)

    result = work.outputs()

    assert result["words"] == "a b|--n=5!|not|there|off|on|artifact|{}|"
    assert result["count"] == 7 and Path(result["copy"]).read_text() == "1,2\na b"
    assert json.loads((work / "input.json").read_text())["inputs"]["parameterValues"]["n"] == 5
    assert "|off|off|" in work.outputs("--param=go=false")["words"]


def test_optional_inputs_compile_to_placeholders_that_kubeflow_has(work):
    value = {"inputValue": "x"}
    arguments = [
        {"if": {"cond": {"isPresent": "x"}, "then": ["-x", value], "else": ["none", value]}},
        {"concat": ["<", value, ">"]},
    ]
    inputs = {"x": {"type": "String", "optional": True}}
    component = shell('printf "%s|" "$@"', "sh", *arguments, inputs=inputs)
    work.flow(
        {"a": {"component": component, "inputs": {"x": ref("parameters.x")}}}, parameters=inputs
    )
    compile_strictly(work)
    for flags, printed in ([], "none|<>|"), (["--param=x=a b"], "-x|a b|<a b>|"):
        work.run(*flags)
        assert work.log("a") == printed


def test_items_of_unknown_type_compile_to_what_kubeflow_can_pass_on(work):
    inner = {"for_each": ref("row"), "component": echo("Integer"), "inputs": {"x": ref("item")}}
    flags = {"for_each": ref("parameters.flags"), "component": echo("Boolean")}
    tasks = {
        "rows": {
            "for_each": ref("parameters.rows"),
            "as": "row",
            "tasks": {"each": inner | {"when": "item > 1"}},
            "outputs": {"y": ref("tasks.each.y")},
        },
        "flags": flags | {"when": "item", "inputs": {"x": ref("item")}},
    }
    outputs = {name: ref(f"tasks.{name}.y") for name in tasks}
    work.flow(tasks, parameters={"rows": [[1, 2], [3]], "flags": [False, True]}, outputs=outputs)
    compile_strictly(work)
    assert work.outputs() == {"rows": [[2], [3]], "flags": [True]}


def test_every_kind_of_import_compiles_to_what_kubeflow_can_run(work):
    work.write("in.txt", "")
    tasks = {
        "name": {"component": echo(), "inputs": {"x": "in.txt"}},
        "constant": {"import": "in.txt"},
        "parameter": {"import": ref("parameters.file")},
        "output": {"import": ref("tasks.name.y")},
        "later": {"import": "in.txt", "after": "name"},
        "field": {"import": ref("item.file"), "for_each": [{"file": "in.txt"}]},
    }
    outputs = {name: ref(f"tasks.{name}.artifact") for name in tasks if name != "name"}
    work.flow(tasks, parameters={"file": "in.txt"}, outputs=outputs)
    compile_strictly(work)
    file = str(work / "in.txt")
    assert work.outputs() == dict.fromkeys(outputs, file) | {"field": [file]}
    assert work.states().keys() == tasks.keys() - {"field"} | {"field[0]"}


def test_a_v1_graph_and_another_flow_are_components(work):
    work.write("parts/echo.yaml", echo("Integer"))
    first = {"taskOutput": {"taskId": "First one", "outputName": "y"}}
    tasks = {
        "First one": {
            "componentRef": {"url": "echo.yaml"},
            "arguments": {"x": {"graphInput": {"inputName": "N"}}},
        },
        "Second": {
            "componentRef": {"spec": echo("Integer")},
            "arguments": {"x": "4"},
            "isEnabled": {"not": {">": {"op1": first, "op2": 5}}},
            "executionOptions": {"retryStrategy": {"maxRetries": 2}},
        },
    }
    graph = {"tasks": tasks, "outputValues": {"Out": first}}
    work.write(
        "parts/graph.yaml",
        {"inputs": [{"name": "N", "type": "Integer"}], "implementation": {"graph": graph}},
    )
    inner = {"g": {"component": "graph.yaml", "inputs": {"n": ref("parameters.n")}}}
    work.write(
        "parts/inner.yaml",
        {"parameters": {"n": 9}, "tasks": inner, "outputs": {"y": ref("tasks.g.out")}},
    )
    work.flow({"i": {"component": "parts/inner.yaml"}}, outputs={"y": ref("tasks.i.y")})
    compile_strictly(work)

    assert work.outputs() == {"y": 9}
    assert work.states() == {"i/g/first-one": "succeeded", "i/g/second": "skipped"}


# Each follows a sound task "a", and has its mistake on its last line.
MISTAKES = {
    "cycle: b -> c -> b": """
        b: {component: text.yaml, inputs: {x: "${{ tasks.c.y }}"}}
        c: {component: text.yaml, inputs: {x: one}, after: b}""",
    "cycle: g -> g": """
        g:
          tasks:
            b: {component: text.yaml, inputs: {x: one}, after: g}""",
    "takes an Integer, but tasks.a.y is a String": """
        b:
          component: number.yaml
          inputs:
            x: ${{ tasks.a.y }}""",
    "takes an Integer, not 1.5": "b: {component: number.yaml, inputs: {x: 1.5}}",
    "of type Model, but tasks.b.artifact is an artifact of type Dataset": """
        b: {import: x, type: Dataset}
        c: {component: model.yaml, inputs: {x: "${{ tasks.b.artifact }}"}}""",
    "of type Model, not a constant": "b: {component: model.yaml, inputs: {x: m.onnx}}",
    'did you mean "train"': """
        train: {component: text.yaml, inputs: {x: one}}
        b: {component: text.yaml, inputs: {x: "${{ tasks.trian.y }}"}}""",
    'no output of "a" named "z"': 'b: {component: text.yaml, inputs: {x: "${{ tasks.a.z }}"}}',
    'no parameter "n"': 'b: {component: text.yaml, inputs: {x: "n=${{ parameters.n }}"}}',
    'no input "z"': "b: {component: text.yaml, inputs: {x: one, z: two}}",
    'input "x" of "b" is required': "b: {component: text.yaml}",
    'did you mean "retries"': "b: {component: text.yaml, inputs: {x: one}, retires: 2}",
    'there is no "item" here': 'b: {component: text.yaml, inputs: {x: "${{ item }}"}}',
    'the item {"m":"b"} has no field "n"': """
        b: {for_each: [n: a, m: b], component: text.yaml, inputs: {x: "${{ item.n }}"}}""",
    "takes a String, but item.n is an Integer": """
        b: {for_each: [n: 1], component: text.yaml, inputs: {x: "${{ item.n }}"}}""",
    "no file none.yaml": "b: {component: none.yaml}",
    "includes itself": "b: {component: flow.yaml}",
    "compares a String with an Integer": "b: {import: x, when: tasks.a.y == 1}",
    "a name or a value is needed": "b: {import: x, when: 1 ==}",
    'task "b" has a condition': """
        b: {component: text.yaml, inputs: {x: one}, when: "true"}
        c: {component: text.yaml, inputs: {x: "${{ tasks.b.y }}"}}""",
    "for_each takes a list, not a String": 'b: {import: x, for_each: "${{ tasks.a.y }}"}',
    "no usable amount": "b: {component: text.yaml, inputs: {x: one}, resources: {memory: 4GB}}",
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_refused_with_its_file_and_line(work, message):
    work.write("text.yaml", echo())
    work.write("number.yaml", echo("Integer"))
    work.write("model.yaml", shell("true", {"inputPath": "x"}, inputs={"x": "Model"}))
    sound = "tasks:\n  a: {component: text.yaml, inputs: {x: one}}\n"
    text = sound + textwrap.indent(textwrap.dedent(MISTAKES[message]), "  ")
    work.write("flow.yaml", text)
    line = text.count("\n") + 1

    refusal = work.joist("compile", "flow.yaml", "-o", "out.json", status=2).stderr

    assert message in refusal and f"flow.yaml:{line}:" in refusal
    assert not (work / "out.json").exists()


def test_a_mistake_in_a_component_names_that_file(work):
    work.write(
        "bad.yaml", "implementation:\n  container:\n    image: a\n    command: [{outputPath: z}]\n"
    )
    work.flow({"a": {"component": "bad.yaml"}})
    assert "bad.yaml:4:" in work.joist("compile", "flow.yaml", status=2).stderr


def test_files_saved_on_windows_compile_alike(work):
    files = [
        work.write("echo.yaml", echo()),
        work.flow({"a": {"component": "echo.yaml", "inputs": {"x": "é\nb"}}}),
    ]
    clean = work.joist("compile", "flow.yaml").stdout
    for file in [*files, work.write("spec.json", clean)]:
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert (
        work.joist("compile", "flow.yaml").stdout
        == work.joist("compile", "spec.json").stdout
        == clean
    )


@pytest.mark.parametrize(
    "damage, message",
    [
        (lambda spec: spec["root"]["dag"]["tasks"]["a"].update(dependentTasks=["a"]), "a cycle"),
        (
            lambda spec: spec["root"]["dag"]["tasks"]["a"].update(dependentTasks=["z"]),
            'no task "z"',
        ),
        (lambda spec: spec["root"]["dag"]["tasks"]["a"].pop("inputs"), 'required input "x"'),
        (lambda spec: spec["components"].update({"comp-a": spec["root"]}), "contains itself"),
        (lambda spec: spec.pop("deploymentSpec"), "no container or importer"),
        (lambda spec: spec.update(schemaVersion="3.0.0"), "3.0.0"),
        (
            lambda spec: spec["components"]["comp-a"]["outputDefinitions"]["parameters"].update(
                {"../y": {"parameterType": "STRING"}}
            ),
            "cannot be a name",
        ),
    ],
)
def test_a_damaged_spec_is_refused_before_anything_runs(work, damage, message):
    work.flow({"a": {"component": echo(), "inputs": {"x": "one"}}})
    spec = json.loads(work.joist("compile", "flow.yaml").stdout)
    damage(spec)
    refusal = work.run(file=work.write("spec.json", json.dumps(spec)), status=2).stderr
    assert message in refusal and "spec.json" in refusal and not (work / ".joist").exists()
