"""Pipelines for the real SDK to compile. Their components install nothing."""

import functools
from typing import NamedTuple

from kfp import dsl
from kfp.dsl import Dataset, Input, Metrics, Output

component = functools.partial(dsl.component, base_image="python:3.12", install_kfp_package=False)


@component
def add(a: int, b: int = 1000000) -> int:
    return a + b


@component
def total(numbers: list[int]) -> int:
    return int(sum(numbers))


@component
def say(text: str) -> str:
    return text


@component
def mix(
    text: str, rate: float, on: bool, sizes: list, extra: dict, unset: str | None = None
) -> dict:
    return {"all": [text, rate, isinstance(rate, float), on, sizes, extra, unset is None]}


@component
def make(text: str, data: Output[Dataset], scores: Output[Metrics]):
    with open(data.path, "w") as file:
        file.write(text)
    data.metadata["letters"] = len(text)
    scores.log_metric("accuracy", 0.875)


@component
def read(data: Input[Dataset]) -> str:
    with open(data.path) as file:
        return f"{file.read()} {int(data.metadata['letters'])}"


@component
def read_all(parts: Input[list[Dataset]]) -> str:
    import pathlib

    return "+".join(pathlib.Path(part.path).read_text() for part in parts)


@component
def fail_once(marker: str) -> str:
    import pathlib

    if not pathlib.Path(marker).exists():
        pathlib.Path(marker).touch()
        raise RuntimeError("not this time")
    return "second attempt"


@component
def note_status(path: str, status: dsl.PipelineTaskFinalStatus):
    with open(path, "w") as file:
        file.write(status.state)


@dsl.pipeline
def add_twice(start: int) -> int:
    return add(a=add(a=start).output, b=2).output


@dsl.pipeline
def values(text: str, rate: float = 2.5) -> NamedTuple("Out", mixed=dict, sum=int, said=str):
    mixed = mix(text=text, rate=2.0, on=True, sizes=[1, 2.5], extra={"é": ["x"]})
    nested = add_twice(start=472951)
    said = say(text=f"rate={rate}")
    return NamedTuple("Out", mixed=dict, sum=int, said=str)(
        mixed.output, nested.output, said.output
    )


@dsl.pipeline
def artifacts(path: str) -> NamedTuple("Out", made=str, imported=str, data=Dataset):
    made = make(text="rows")
    imported = dsl.importer(artifact_uri=path, artifact_class=Dataset, metadata={"letters": 7})
    return NamedTuple("Out", made=str, imported=str, data=Dataset)(
        read(data=made.outputs["data"]).output,
        read(data=imported.output).output,
        made.outputs["data"],
    )


@dsl.pipeline
def branches(number: int, word: str = "it's") -> str:
    with dsl.If(number > 10):
        large = say(text="large")
    with dsl.Elif(word == "it's"):
        middle = say(text="middle")
    with dsl.Else():
        small = say(text="small")
    return dsl.OneOf(large.output, middle.output, small.output)


@dsl.pipeline
def loops(numbers: list[int]) -> NamedTuple("Out", sum=int, names=list):
    with dsl.ParallelFor(numbers, parallelism=2) as number:
        added = add(a=number)
    with dsl.ParallelFor([{"word": "a"}, {"word": "b"}]) as item:
        said = say(text=item.word)
    return NamedTuple("Out", sum=int, names=list)(
        total(numbers=dsl.Collected(added.output)).output, dsl.Collected(said.output)
    )


@dsl.pipeline
def gathered_artifacts() -> str:
    with dsl.ParallelFor(["x", "y"]) as text:
        made = make(text=text)
    return read_all(parts=dsl.Collected(made.outputs["data"])).output


@dsl.pipeline
def retried(marker: str) -> str:
    return fail_once(marker=marker).set_retry(1).output


@dsl.pipeline
def handled(marker: str, path: str):
    with dsl.ExitHandler(note_status(path=path)):
        fail_once(marker=marker)


@dsl.container_component
def print_words(first: str = "default", second: str | None = None):
    joined = dsl.ConcatPlaceholder(["--first=", first])
    perhaps = dsl.IfPresentPlaceholder(input_name="second", then=["--second", second], else_="none")
    names = [dsl.PIPELINE_TASK_NAME_PLACEHOLDER, dsl.PIPELINE_JOB_NAME_PLACEHOLDER]
    return dsl.ContainerSpec("alpine", ["printf", "%s|"], [joined, perhaps, *names])


@dsl.pipeline
def tolerant(marker: str):
    failed = fail_once(marker=marker)
    print_words(first=failed.output, second="c").ignore_upstream_failure()
    print_words(first="a b")


@dsl.container_component
def write(text: str, data: Output[Dataset]):
    return dsl.ContainerSpec("alpine", ["sh", "-c", 'printf %s "$0" >"$1"'], [text, data.path])


@dsl.container_component
def show(data: Input[Dataset], text: dsl.OutputPath(str)):
    return dsl.ContainerSpec("alpine", ["cp"], [data.path, text])


@dsl.pipeline
def either_artifact(row: dict, cpu: str) -> Dataset:
    with dsl.If(cpu == "500m"):
        small = write(text=f"small {row}").set_cpu_limit(cpu)
    with dsl.Else():
        large = write(text="large")
    return dsl.OneOf(small.outputs["data"], large.outputs["data"])


@dsl.pipeline
def show_all(parts: list[Dataset]) -> list[str]:
    with dsl.ParallelFor(parts) as data:
        shown = show(data=data)
    return dsl.Collected(shown.output)


@dsl.pipeline
def nested(rows: list[dict], cpu: str) -> list[str]:
    with dsl.ParallelFor(rows) as row:
        made = either_artifact(row=row, cpu=cpu)
        with dsl.ParallelFor(row.sizes) as size, dsl.If(size != "skip"):
            print_words(first=size)
    return show_all(parts=dsl.Collected(made.output)).output
