"""A task runs again exactly when something that it depends on has changed."""

import hashlib
import os
import shutil
import time
from pathlib import Path

import pytest
from emulator import wait_until
from workbench import echo, ref, shell

VALUE_TO_FILE = [{"inputValue": "x"}, {"outputPath": "y"}]
FILE_TO_FILE = [{"inputPath": "x"}, {"outputPath": "y"}]


def step(script, source, **options):
    component = shell(script, *FILE_TO_FILE, inputs={"x": "Dataset"}, outputs={"y": "Dataset"})
    return {"component": component, "inputs": {"x": ref(source)}, **options}


def reader(script, value):
    component = shell(script, *VALUE_TO_FILE, inputs={"x": "String"}, outputs={"y": "String"})
    return {"component": component, "inputs": {"x": str(value)}}


def chain(work, first='head -1 "$0" >"$1"', **options):
    tasks = {
        "in": {"import": "in.txt"},
        "first": step(first, "tasks.in.artifact", **options),
        "second": step('mkdir "$1"; cp "$0" "$1/copy"', "tasks.first.y"),
    }
    work.flow(tasks, outputs={"y": ref("tasks.second.y")})


@pytest.fixture
def done(work):
    """A chain that has run once, and its last output."""
    work.write("in.txt", "a\nb\n")
    chain(work)
    return Path(work.outputs()["y"])


def test_content_counts_and_not_times_or_places(work, done):
    os.utime(work / "in.txt", (1, 1))
    assert work.ran() == {} and work.outputs() == {"y": str(done)}
    work.write("in.txt", "a\nc\n")
    assert work.ran() == {"first": "input x has changed"}
    work.write("in.txt", "z\n")
    assert work.ran().keys() == {"first", "second"}
    work.write("in.txt", "a\nb\n")
    assert work.ran() == {}


def test_a_large_file_changed_behind_its_size_and_time_is_noticed(work):
    file = work.write("in.txt", "a\n" * 100_000)
    chain(work)
    before = file.stat()
    assert work.ran() and not work.ran()
    work.write("in.txt", "b\n" * 100_000)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert work.ran().keys() == {"first", "second"}


def test_the_command_and_the_environment_count(work, done):
    chain(work, env={"A": "1"})
    assert work.ran() == {"first": "variable A has changed"}
    chain(work, first='head -n 1 "$0" >"$1"; : $MODE')
    assert "the command" in work.ran()["first"]
    assert work.ran(env={"UNRELATED": "1"}) == {}
    assert work.ran(env={"MODE": "fast"}) == {"first": "variable MODE has changed"}


def test_outputs_that_are_gone_or_changed_are_made_again(work, done):
    (done / "copy").write_text("damaged")
    assert work.ran() == {"second": "output y has changed"}
    shutil.rmtree(work.outputs()["y"])
    assert work.ran() == {"second": "output y is gone"}


def test_no_cache_and_a_task_that_opts_out(work, done):
    assert work.ran("--no-cache").keys() == {"first", "second"}
    chain(work, cache=False)
    assert work.ran() == {"first": "its caching is off"}


def test_an_input_that_opts_out_of_the_key(work):
    arguments = [{"inputValue": "size"}, {"inputValue": "region"}]
    task = {
        "component": shell(":", *arguments, inputs={"size": "Integer", "region": "String"}),
        "inputs": {name: ref(f"parameters.{name}") for name in ("size", "region")},
    }
    parameters = {"size": 1, "region": "here"}
    work.flow({"a": task | {"cache": {"ignore": ["region"]}}}, parameters=parameters)
    assert work.ran() and not work.ran("--param=region=there")
    assert work.ran("--param=size=2") == {"a": "input size has changed"}
    work.flow({"a": task | {"cache": {"ignore": ["regoin"]}}}, parameters=parameters)
    assert 'did you mean "region"' in work.run(status=2).stderr


def test_a_dry_run_says_what_would_run_and_why_and_runs_nothing(work, done):
    def plan(*flags):
        return work.run("--dry-run", *flags).stdout.splitlines()[1:]

    assert plan() == ["first: cached (from run 1)", "second: cached (from run 1)"]
    work.write("in.txt", "z\n")
    assert plan() == [
        "first: would run (input x has changed)",
        "second: may run (input x is not known yet)",
    ]
    assert plan("--root=other")[0] == "first: would run (no earlier result)"
    assert len(work.show()) == 1 and not (work / "other").exists()


@pytest.mark.parametrize(
    "command",
    [["tool"], ["sh", "-c", "true; tool"], ["sh", "run.sh"], ["env", "A=1", "tool"]],
    ids=" ".join,
)
def test_the_program_counts_however_it_is_started(work, command):
    work.program("tool", "echo one")
    work.write("run.sh", "tool --flag\n")
    work.flow(
        {"a": {"component": {"implementation": {"container": {"image": "x", "command": command}}}}}
    )
    assert work.ran() and not work.ran()
    work.program("tool", "echo two")
    assert work.ran() == {"a": f"program {work.bin / 'tool'} has changed"}


def test_a_large_program_counts_though_it_is_read_while_its_first_task_runs(work):
    def install(word):
        work.program("tool", f"echo {word}; exit\n" + "#" * 20_000_000)
        written = (work.bin / "tool").stat().st_ctime
        wait_until(lambda: time.time() > written + 0.1)  # A file this new is read at once.

    install("one")
    work.flow({"a": {"component": shell("tool"), "for_each": [1, 2]}})
    assert len(work.ran()) == 2
    checksum = "sha256:" + hashlib.sha256((work.bin / "tool").read_bytes()).hexdigest()
    assert work.tasks()["a[0]"]["key_parts"][f"program {work.bin / 'tool'}"] == checksum
    assert not work.ran()
    install("two")
    assert len(work.ran()) == 2


def test_code_that_changes_between_two_tasks_with_one_command_counts(work):
    work.write("main.py", "")
    work.write("helper.py", "")
    same = {"component": shell("python3 -S main.py")}
    edit = {"component": shell("echo 'imp''ort helper' >main.py"), "after": "a"}
    work.flow({"a": same, "edit": edit, "b": same | {"after": "edit"}})
    work.run()
    assert "program helper.py" in work.tasks()["b"]["key_parts"]


def test_a_python_script_counts_with_the_modules_that_it_imports(work):
    work.write("code/train.py", "from layers import dense\n")
    work.write("code/layers/dense.py", "")
    work.write("code/other.py", "")
    work.flow({"a": {"component": shell("python3 -S code/train.py")}})
    assert work.ran()
    work.write("code/other.py", "# changed")
    assert not work.ran()
    work.write("code/layers/dense.py", "# changed")
    assert work.ran() == {"a": "program code/layers/dense.py has changed"}


@pytest.mark.parametrize(
    "script",
    [
        "cd code && python3 -S main.py",
        "PYTHONPATH=code python3 -S -m main",
        "sh code/run.sh",
        "python3 -S -c 'import sys; from code.pack.sub import inner' || :",
    ],
)
def test_code_counts_wherever_the_command_finds_it(work, script):
    work.write("code/run.sh", 'python3 -S "$(dirname "$0")/main.py"\n')
    work.write("code/main.py", "from pack.sub import (\n    inner,\n)\n")
    work.write("code/pack/sub/inner.py", "from .. import outer\n")
    work.flow({"a": {"component": shell(script)}})
    for name in "code/pack/outer.py", "code/pack/__init__.py":
        work.write(name, "")
        assert work.ran() and not work.ran()
        work.write(name, "# changed")
        assert work.ran() == {"a": f"program {name} has changed"}


def test_an_image_counts_by_its_content_and_not_its_tag(work):
    work.flow({"a": {"component": shell("true")}})
    assert work.ran(executor="docker") and not work.ran(executor="docker")
    (work.engine / "image-alpine").write_text("sha256:rebuilt")
    assert work.ran(executor="docker") == {"a": "the image has changed"}


@pytest.mark.parametrize("named", ["data/part-0", "data", "data/part", "data/p*"])
def test_what_a_string_names_counts(work, named):
    work.write("data/part-0", "one")
    work.flow({"a": reader('echo >"$1"', named)}, outputs={"y": ref("tasks.a.y")})
    assert work.ran() and not work.ran()
    work.write("data/part-0", "two")
    assert work.ran() == {"a": f"{named} has changed"}


def test_tasks_that_pass_locations_under_a_shared_folder(work):
    """The style of Beam's example."""
    script = 'mkdir -p "$0"; echo rows >"$0/out-0-of-1"; printf %s "$0/out" >"$1"'
    tasks = {"a": reader(script, work / "base"), "b": reader('cat "$0"-* >"$1"', ref("tasks.a.y"))}
    tasks["c"] = reader('date +%N >"$0/model"; echo >"$1"', work / "base") | {"after": "b"}
    work.flow(tasks)
    assert len(work.ran()) == 3 and not work.ran()
    (work / "base/model").unlink()
    assert work.ran().keys() == {"c"}
    (work / "base/out-0-of-1").unlink()
    assert work.ran()["a"] == f"{work / 'base/out'} is gone"


def test_a_folder_that_its_reader_also_writes_to_still_counts(work):
    work.write("data/rows", "one")
    work.flow({"a": reader('touch "$0/index"; cp "$0/rows" "$1"', "data")})
    assert work.ran() and not work.ran()
    work.write("data/rows", "two")
    assert work.ran() == {"a": "data has changed"}


@pytest.mark.parametrize("result", ["", "$0/result"], ids=["unnamed", "named"])
def test_a_file_added_to_a_folder_that_its_reader_writes_to_counts(work, result):
    work.write("data/a.txt", "a")
    script = f'cat "$0"/*.txt >"$0/result"; echo "{result}" >"$1"'
    work.flow({"a": reader(script, "data")})
    assert work.ran() and not work.ran()
    for name, text, expected in ("b.txt", "b", "ab"), ("a.txt", "c", "cb"):
        work.write(f"data/{name}", text)
        assert work.ran() == {"a": "data has changed"}
        assert (work / "data/result").read_text() == expected


@pytest.mark.parametrize("target", ["$0", "$0/model", "$0-0-of-1"])
def test_what_another_run_has_overwritten_is_made_again(work, target):
    script = f'[ {target} != $0/model ] || mkdir -p $0; echo "$1" >"{target}"'
    arguments = [{"inputValue": "to"}, {"inputValue": "rate"}]
    component = shell(script, *arguments, inputs={"to": "String", "rate": "Integer"})
    inputs = {"to": "./out", "rate": ref("parameters.rate")}
    work.flow({"a": {"component": component, "inputs": inputs}}, parameters={"rate": 1})
    for rate in "1212":
        work.run(f"--param=rate={rate}")
        assert (work / target.replace("$0", "out")).read_text() == f"{rate}\n"


def test_a_file_that_was_not_there_counts_once_it_is(work):
    script = '{ cat "$0" local.cfg || :; } >"$1"'
    work.flow({"a": reader(script, "settings")}, outputs={"y": ref("tasks.a.y")})
    assert work.outputs() == {"y": ""}
    for name, expected in ("settings", "x"), ("local.cfg", "xx"):
        work.write(name, "x")
        assert work.outputs() == {"y": expected}


def test_an_import_edited_during_a_run_is_not_taken_as_read(work):
    work.write("in.txt", "old")
    edit = shell("[ -e edited ] || { printf new >in.txt; touch edited; }")
    tasks = {"in": {"import": "in.txt"}, "edit": {"component": edit, "after": "in"}}
    tasks["copy"] = step('cp "$0" "$1"', "tasks.in.artifact", after="edit")
    work.flow(tasks, outputs={"y": ref("tasks.copy.y")})
    assert Path(work.outputs()["y"]).read_text() == "new"
    work.write("in.txt", "old")
    assert Path(work.outputs()["y"]).read_text() == "old"


def test_a_log_that_tasks_add_to_is_no_input(work):
    work.flow(
        {name: reader(f'echo {name} >>"$0"; echo >"$1"', work.write("log", "")) for name in "ab"}
    )
    assert work.ran("--jobs=1") and not work.ran()


def test_an_input_edited_while_its_task_runs_is_not_taken_as_read(work):
    work.write("config", "old")
    script = 'cat "$0" >"$1"; touch started; until [ -e go ]; do sleep 0.01; done'
    work.flow({"a": reader(script, "config")}, outputs={"y": ref("tasks.a.y")})
    with work.start("run", "flow.yaml", "--executor=process") as run:
        wait_until((work / "started").exists)
        work.write("config", "new")
        work.write("go", "")
        assert run.wait(60) == 0
    assert work.outputs() == {"y": "new"}


def test_equal_tasks_keep_their_own_results(work):
    draw = shell('echo $$ >"$0"', {"outputPath": "y"}, outputs={"y": "Integer"})
    work.flow({"a": {"component": draw, "for_each": [1, 2, 3]}}, outputs={"y": ref("tasks.a.y")})
    first = work.outputs("--jobs=1")
    assert len(set(first["y"])) == 3 and work.outputs() == first


def test_a_placeholder_that_differs_by_run_is_never_cached(work):
    work.flow({"a": {"component": shell("true", "{{$.pipeline_job_uuid}}")}})
    assert work.ran() and work.ran()


@pytest.mark.parametrize("stop", ["exit 1", "kill -9 $PPID; sleep 600"], ids=["failure", "kill"])
def test_a_rerun_does_only_what_is_left(work, stop):
    work.write("in.txt", "a\n")
    halting = f'echo half >"$1"; [ -e go ] || {{ {stop}; }}; cp "$0" "$1"'
    tasks = {"in": {"import": "in.txt"}, "a": step('cp "$0" "$1"', "tasks.in.artifact")}
    tasks |= {"b": step(halting, "tasks.a.y"), "c": step('cat "$0" >"$1"', "tasks.b.y")}
    work.flow(tasks, outputs={"y": ref("tasks.c.y")})
    work.run(status=1 if stop == "exit 1" else -9)
    work.write("go", "")

    assert work.ran().keys() == {"b", "c"}
    assert Path(work.outputs()["y"]).read_text() == "a\n"


def test_what_a_killed_task_left_in_a_shared_folder_makes_no_other_run_again(work):
    first = reader('mkdir -p "$0"; touch "$0/rows"; echo "$0/rows" >"$1"', "./base")
    second = reader('touch "$0/half"; [ -e go ] || kill -9 $PPID; echo >"$1"', "./base")
    work.flow({"a": first, "b": second | {"after": "a"}})
    work.run(status=-9)
    work.write("go", "")
    assert work.ran().keys() == {"b"}


def test_objects_in_a_bucket_count_by_their_checksums(work, gcs):
    gcs.put("data/part-0", b"one")
    work.flow({"a": {"component": echo(), "inputs": {"x": "gs://bucket/data"}}})
    assert work.ran(env=gcs.env)
    gcs.put("data/part-0", b"one")
    gcs.put("database", b"other")
    assert not work.ran(env=gcs.env)
    gcs.put("data/part-0", b"two")
    assert work.ran(env=gcs.env) == {"a": "gs://bucket/data has changed"}


def test_a_bucket_that_cannot_be_read_keeps_its_task_out_of_the_cache(work):
    work.flow({"a": {"component": echo(), "inputs": {"x": "gs://no-such-bucket/data"}}})
    assert "tasks that use gs://no-such-bucket are not cached" in work.run().stderr
    assert work.ran()
