"""Order, failure and stopping, on the host and through a stand-in container engine."""

import json
import signal
from pathlib import Path

import pytest
from emulator import wait_until
from harness import read_jsonl
from workbench import echo, is_alive, ref, shell

AWKWARD = "a b;$(touch x) `touch x` '\"\n{{$}} {{$.pipeline_root}} ${{ item }} --flag=é*"


@pytest.mark.parametrize("executor", ["process", "docker"])
@pytest.mark.parametrize("value", [AWKWARD, "", '{"Concat": ["a", "b"]}'])
def test_a_value_stays_one_argument_and_is_never_expanded(work, executor, value):
    tasks = {
        "a": {"component": echo(), "inputs": {"x": ref("parameters.text")}},
        "b": {"component": echo(), "inputs": {"x": f"<{ref('tasks.a.y')}>"}},
    }
    work.flow(tasks, parameters={"text": None}, outputs={"y": ref("tasks.b.y")})
    assert work.outputs(f"--param=text={value}", executor=executor) == {"y": f"<{value}>"}


@pytest.mark.parametrize(
    "flag, message",
    [
        ("--param=sise=1", 'did you mean "size"'),
        ("--param=size=1.5", 'takes an Integer, not "1.5"'),
        ("--param=size", "NAME=VALUE"),
        ("--jobs=1", 'parameter "size" has no value'),
    ],
)
def test_parameters_are_checked_first(work, flag, message):
    work.flow({"a": {"component": shell("true")}}, parameters={"size": {"type": "Integer"}})
    assert message in work.run(flag, status=2).stderr


def test_independent_tasks_run_at_the_same_time(work):
    meet = "touch {}; until [ -e a ] && [ -e b ] && [ -e c ]; do sleep 0.01; done"
    work.flow({name: {"component": shell(meet.format(name))} for name in "abc"})
    work.run()
    assert set(work.states().values()) == {"succeeded"}


@pytest.mark.parametrize("limit, flags", [({"parallelism": 1}, []), ({}, ["--jobs=1"])])
def test_limits_keep_tasks_apart(work, limit, flags):
    alone = shell("mkdir lock; sleep 0.02; rmdir lock")
    work.flow({"a": {"component": alone, "for_each": [1, 2, 3, 4], **limit}})
    assert len(work.ran(*flags)) == 4


def test_nested_loops_filter_and_gather_in_order(work):
    inner = {"for_each": ref("row.sizes"), "when": "item != 2", "component": echo()}
    inner["inputs"] = {"x": f"{ref('row.name')}{ref('item')}"}
    rows = [{"name": "a", "sizes": [1, 2, 1472953]}, {"name": "b", "sizes": []}]
    group = {
        "for_each": rows,
        "as": "row",
        "tasks": {"cell": inner},
        "outputs": {"y": ref("tasks.cell.y")},
    }
    work.flow({"grid": group}, outputs={"y": ref("tasks.grid.y")})
    assert work.outputs() == {"y": [["a1", "a1472953"], []]}
    assert work.states()["grid[0]/cell[1]"] == "skipped"


def test_each_turn_has_artifacts_of_its_own_and_a_loop_can_take_them(work):
    write = shell(
        'echo "$0" >"$1"',
        {"inputValue": "x"},
        {"outputPath": "y"},
        inputs={"x": "String"},
        outputs={"y": "Dataset"},
    )
    read = shell(
        'cat "$0" >"$1"',
        {"inputPath": "x"},
        {"outputPath": "y"},
        inputs={"x": "Dataset"},
        outputs={"y": "String"},
    )
    tasks = {
        "write": {"for_each": ["a", "b"], "component": write, "inputs": {"x": ref("item")}},
        "read": {"for_each": ref("tasks.write.y"), "component": read, "inputs": {"x": ref("item")}},
    }
    work.flow(tasks, outputs={"y": ref("tasks.read.y")})
    assert work.outputs() == {"y": ["a\n", "b\n"]}


def test_a_failure_shows_its_log_blocks_what_follows_and_reaches_the_exit_task(work):
    tasks = {
        "bad": {
            "component": shell("seq 1000; printf '\\033[31mred\\033[0m'; exit 3"),
            "retries": 2,
        },
        "next": {"component": shell("true"), "after": "bad"},
        "other": {"component": shell("true")},
    }
    work.flow(tasks, on_exit={"component": echo(), "inputs": {"x": ref("status")}})

    done = work.run(status=1)

    assert "  | 999\n  | 1000\n  | red\n" in done.stderr and "| 900\n" not in done.stderr
    assert "exit status 3" in done.stderr and done.stdout == ""
    tasks = {path.rpartition("/")[2]: task for path, task in work.tasks().items()}
    assert [tasks[name]["state"] for name in ("bad", "next", "other")] == [
        "failed",
        "blocked",
        "succeeded",
    ]
    assert tasks["bad"]["attempts"] == 3
    status = json.loads(tasks["on-exit"]["outputs"]["y"]["value"])
    assert status["state"] == "FAILED" and "bad failed" in status["error"]["message"]


def test_a_retry_waits_and_starts_with_no_outputs(work):
    script = '[ ! -e "$0" ]; echo half >"$0"; date +%s.%N >>times; [ $(wc -l <times) = 3 ]'
    component = shell(script, {"outputPath": "y"}, outputs={"y": "Dataset"})
    work.flow({"a": {"component": component, "retries": {"count": 2, "backoff": "100ms"}}})
    work.run()
    first, second, third = map(float, (work / "times").read_text().split())
    assert second - first >= 0.1 and third - second >= 0.2


@pytest.mark.parametrize(
    "script, message",
    [
        ("true", 'did not write its output "y"'),
        ('echo many >"$0"', 'output "y" must be an Integer'),
        ('mkfifo "$0"', "must be a file"),
        ("kill -9 $$", "signal 9"),
    ],
)
def test_a_task_that_leaves_no_good_output_fails(work, script, message):
    work.flow({"a": {"component": shell(script, {"outputPath": "y"}, outputs={"y": "Integer"})}})
    assert message in work.run(status=1).stderr


def start_sleepers(work, executor, script):
    """Returns the run, and the ids of its two tasks' grandchildren."""
    pids = work / "pids"
    pids.mkdir(exist_ok=True)
    announce = "echo $! >.$$; mv .$$ $$"
    sleeper = shell(f"cd {pids}; [ ! -e go ] || exit 0; {script} sleep 600 & {announce}; wait")
    work.flow({"a": {"component": sleeper, "for_each": [1, 2]}})
    run = work.start("run", "flow.yaml", "--executor", executor, "--mount", pids)
    wait_until(lambda: len(list(pids.glob("[0-9]*"))) == 2 or run.poll() is not None)
    assert run.poll() is None, run.communicate()
    return run, [int(file.read_text()) for file in pids.glob("[0-9]*")]


@pytest.mark.parametrize("executor", ["process", "docker"])
def test_ctrl_c_stops_every_child_even_one_that_claims_success(work, executor):
    run, sleepers = start_sleepers(work, executor, "trap 'exit 0' TERM;")
    with run:
        run.send_signal(signal.SIGINT)
        assert run.wait(60) == 130
    wait_until(lambda: not any(map(is_alive, sleepers)))
    assert work.states() == {"a[0]": "cancelled", "a[1]": "cancelled"}


def test_kill_9_leaves_no_child_on_the_host(work):
    run, sleepers = start_sleepers(work, "process", "trap '' TERM;")
    assert work.show()[0]["state"] == "running"
    with run:
        run.kill()
    wait_until(lambda: not any(map(is_alive, sleepers)))
    assert work.show()[0]["state"] == "killed"


def test_the_next_run_removes_the_containers_of_a_killed_one(work):
    run, sleepers = start_sleepers(work, "docker", "")
    wait_until(lambda: len([f for f in work.engine.glob("container-*") if f.read_text()]) == 2)
    with run:
        run.kill()
    assert all(map(is_alive, sleepers))
    work.write("pids/go", "")
    work.run("--mount=pids", executor="docker")
    wait_until(lambda: not any(map(is_alive, sleepers)))


def test_a_container_sees_only_its_inputs_and_cannot_change_them(work):
    script = f'cat "$0" >"$1"; echo "$A" >>"$1"; [ ! -e {work / "private"} ]'
    script += '; if echo >>"$0"; then exit 9; fi'
    copy = shell(
        script,
        {"inputPath": "x"},
        {"outputPath": "y"},
        inputs={"x": "Dataset"},
        outputs={"y": "Dataset"},
    )
    work.write("private", "")
    work.write('in, "quoted"', "data\n")
    options = {"env": {"A": "b=c"}, "resources": {"cpu": "500m", "memory": "1Gi", "gpus": 1}}
    tasks = {
        "in": {"import": 'in, "quoted"'},
        "a": {"component": copy, "inputs": {"x": ref("tasks.in.artifact")}, **options},
        "b": {"component": copy, "inputs": {"x": ref("tasks.a.y")}},
        "c": {
            "component": {"implementation": {"container": {"image": "alpine", "args": ["x"]}}},
            "after": "b",
        },
    }
    work.flow(tasks, outputs={"y": ref("tasks.b.y")})

    assert Path(work.outputs(executor="auto")["y"]).read_text() == "data\nb=c\n\n"

    calls = read_jsonl(work.engine / "calls")
    first = next(call for call in calls if call[1] == "run")
    assert {"docker", "--rm", "--cpus=0.5", "--memory=1073741824", "--gpus=1"} <= set(first)
    assert sum(call[1] == "pull" for call in calls) == 1
    assert work.log("c") == "entry point: x\n"


def test_podman_is_next_and_the_host_is_never_taken_unasked(work):
    work.flow({"a": {"component": shell(f"touch {work / 'ran'}")}})
    (work.engine / "docker-is-down").touch()
    work.joist("run", "flow.yaml")
    assert work.show("last")["executor"] == "podman"

    (work.engine / "podman-is-down").touch()
    refusal = work.joist("run", "flow.yaml", status=2).stderr
    assert "the daemon is down" in refusal and "--executor process" in refusal
    assert not (work / "ran").exists()


@pytest.mark.parametrize(
    "image, message", [("missing", "cannot get the image"), ("--privileged", "no image's name")]
)
def test_a_bad_image_fails_its_task(work, image, message):
    work.flow({"a": {"component": shell("true", image=image)}})
    assert message in work.run(executor="docker", status=1).stderr


def test_runs_can_share_a_root(work):
    work.flow(
        {"a": {"component": echo(), "for_each": list("abcdefgh"), "inputs": {"x": ref("item")}}}
    )
    runs = [work.start("run", "flow.yaml", "--executor=process", "--no-cache") for _ in range(4)]
    for run in runs:
        errors = run.communicate(timeout=120)[1]
        assert run.returncode == 0, errors
    assert [(run["id"], run["tasks"]) for run in work.show()] == [
        (n, {"succeeded": 8}) for n in (4, 3, 2, 1)
    ]
