"""What the driver and importer of Kubeflow Pipelines 2.17 need of a spec, as their source shows.

A server accepts a spec that breaks these rules, and fails only once the run reaches that task.
"""

import json


def faults(spec):
    for dag in spec["root"], *spec["components"].values():
        for name, task in dag.get("dag", {}).get("tasks", {}).items():
            component = spec["components"][task["componentRef"]["name"]]
            executor = spec["deploymentSpec"]["executors"].get(component.get("executorLabel"), {})
            for fault in (*of_types(dag, task, component), *of_executor(task, executor)):
                yield f"{name}: {fault}"


def types(component):
    declared = component.get("inputDefinitions", {}).get("parameters", {})
    return {name: port["parameterType"] for name, port in declared.items()}


def of_types(dag, task, component):
    """Whatever enters a DAG as a STRING is made text, and no other type takes text."""
    for name, source in task.get("inputs", {}).get("parameters", {}).items():
        is_text = types(dag).get(source.get("componentInputParameter")) == "STRING"
        if is_text and len(source) == 1 and types(component).get(name, "STRING") != "STRING":
            yield f"{name} is text"


def of_executor(task, executor):
    if importer := executor.get("importer"):
        if task.get("dependentTasks"):
            yield "an importer waits for nothing"
        name = importer["artifactUri"].get("runtimeParameter")
        if name and set(task["inputs"]["parameters"][name]) != {"componentInputParameter"}:
            yield "an importer reads only an input of its DAG"
    container = executor.get("container", {})
    for argument in container.get("command", []) + container.get("args", []):
        if argument.startswith('{"Concat":'):
            yield "there is no Concat"
        if argument.startswith('{"IfPresent":'):
            choice = json.loads(argument)["IfPresent"]
            branches = [choice.get(key, []) for key in ("Then", "Else")]
            parts = [part for b in branches for part in (b if isinstance(b, list) else [b])]
            if not all(isinstance(part, str) for part in parts):
                yield "IfPresent holds only text"
