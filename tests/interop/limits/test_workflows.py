"""The limits of docs/workflows.md, at their edges."""

import json

import pytest
from capped import MB, capped, edge, refused

TASK = {"implementation": {"container": {"image": "alpine", "command": ["true"]}}}


@pytest.fixture
def workflow(tmp_path):
    def workflow(command, document, *flags):
        text = document if isinstance(document, str) else json.dumps(document)
        (tmp_path / "flow.yaml").write_text(text)
        flags = [*flags, "--executor=process"] if command == "run" else flags
        return capped("joist", "workflow", command, "flow.yaml", *flags, cwd=tmp_path)

    return workflow


def flow(**tasks):
    return {"name": "limits", "tasks": tasks or {"a": {"component": TASK}}}


def spec(*dags):
    """Each DAG is a list of the earlier ones that it runs, by number. Number 0 is a container."""
    components = {"c0": {"executorLabel": "e"}}
    for number, uses in enumerate(dags, 1):
        tasks = {f"t{i}": {"componentRef": {"name": f"c{used}"}} for i, used in enumerate(uses)}
        components[f"c{number}"] = {"dag": {"tasks": tasks}}
    return {
        "schemaVersion": "2.1.0",
        "pipelineInfo": {"name": "limits"},
        "root": components.pop(f"c{len(dags)}"),
        "components": components,
        "deploymentSpec": {"executors": {"e": TASK["implementation"]}},
    }


def test_a_file_has_16_mb(workflow):
    edge(lambda n: workflow("compile", json.dumps(spec([0])).ljust(n)), 16 * MB, "than 16 MB")


def test_a_spec_nests_50_deep(workflow):
    def attempt(depth):
        return workflow("run", spec(*[[i] for i in range(depth)]), "--dry-run")

    edge(attempt, 50, "over 50 deep")


def test_a_spec_has_100_000_tasks(workflow):
    """Parameters are looked at once the spec is accepted, and a wrong one keeps it from running."""

    def attempt(count):
        return workflow("run", spec([0] * 998, [1] * 100 + [0] * (count - 99_901)), "--param=no=1")

    refused(attempt(100_000), '"no"')
    refused(attempt(100_001), "over 100,000 tasks")


def test_flows_include_each_other_16_deep(workflow):
    def attempt(depth):
        document = TASK
        for _ in range(depth - 1):
            document = flow(a={"component": document})
        return workflow("compile", document)

    edge(attempt, 16, "over 16 deep")


def test_a_flow_has_20_000_tasks(workflow, tmp_path):
    (tmp_path / "task.yaml").write_text(json.dumps(TASK))

    def attempt(count):
        return workflow(
            "compile", flow(**{f"t{i}": {"component": "task.yaml"} for i in range(count)})
        )

    edge(attempt, 20_000, "over 20,000 tasks")


def test_500_tasks_in_a_row_may_each_need_a_later_one(workflow):
    def attempt(count):
        tasks = {f"t{i}": {"component": TASK, "after": [f"t{i + 1}"]} for i in range(count - 1)}
        return workflow("compile", flow(**tasks, **{f"t{count - 1}": {"component": TASK}}))

    edge(attempt, 500, "over 500 tasks in a row")


def test_a_condition_nests_100_deep(workflow):
    def attempt(depth):
        when = "(" * (depth - 1) + "true" + ")" * (depth - 1)
        return workflow("compile", flow(a={"component": TASK, "when": when}))

    edge(attempt, 100, "less nesting")


def test_an_output_parameter_has_16_mb(workflow):
    def attempt(size):
        script = f'head -c {size} /dev/zero | tr "\\0" a >"$0"'
        container = {"image": "alpine", "command": ["sh", "-c", script, {"outputPath": "y"}]}
        task = {
            "outputs": [{"name": "y", "type": "String"}],
            "implementation": {"container": container},
        }
        return workflow("run", flow(a={"component": task}))

    edge(attempt, 16 * MB, "at most 16 MB")


def test_256_tasks_run_at_once(workflow):
    edge(lambda n: workflow("run", flow(), f"--jobs={n}", "--dry-run"), 256, "from 1 to 256")
