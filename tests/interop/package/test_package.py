"""Uses an installed Joist as a stranger would, with the clone that it came from gone."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import CASES, ROOT

NOBODY = 65534


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def folder():
    if "JOIST_INSTALLED" not in os.environ:
        pytest.skip("./dev test package installs Joist for these tests")
    os.chmod(os.environ["JOIST_INSTALLED"], 0o777)
    return Path(os.environ["JOIST_INSTALLED"])


@pytest.fixture(scope="module")
def prefix(folder):
    return folder / "prefix"


def as_stranger(folder, *command):
    """Runs with an empty environment, and as nobody where we may change user."""
    may_switch = os.geteuid() == 0 and "4294967295" in Path("/proc/self/uid_map").read_text()
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if may_switch else {}
    return run(*command, cwd=folder, env={}, **user)


def test_the_main_job_runs(folder, prefix):
    shutil.copy(CASES / "images/baseline.jpg", folder)
    (folder / "m.jsonl").write_text('{"url": "baseline.jpg", "caption": "A test card"}\n')
    as_stranger(folder, prefix / "bin/joist", "images", "m.jsonl", "--output", "out")
    found = json.loads(as_stranger(folder, prefix / "bin/joist", "inspect", "out", "--json"))
    assert found["samples"] == 1
    assert as_stranger(folder, prefix / "bin/joist", "--version").startswith("joist 0.")


def test_the_parts_that_load_on_demand_are_found(folder, prefix):
    shutil.copy(CASES / "images/baseline.jpg", folder)
    (folder / "p.jsonl").write_text('{"url": "baseline.jpg", "caption": "A test card"}\n')
    joist = prefix / "bin/joist"
    as_stranger(folder, joist, "images", "p.jsonl", "--output", "table", "--format", "parquet")
    assert json.loads(as_stranger(folder, joist, "inspect", "table", "--json"))["samples"] == 1
    assert "--service_port" in as_stranger(folder, joist, "worker", "--help")
    at_start = run("ldd", joist)
    assert not [name for name in ("libarrow", "libgrpc", "libprotobuf") if name in at_start]


def test_a_part_that_is_missing_is_named(folder, prefix):
    alone = folder / "alone"
    (alone / "bin").mkdir(parents=True)
    (alone / "lib").mkdir()
    shutil.copy(prefix / "bin/joist", alone / "bin")
    for library in (prefix / "lib").glob("*.so*"):
        if not library.name.startswith("libjoist_"):
            (alone / "lib" / library.name).symlink_to(library)
    done = subprocess.run([alone / "bin/joist", "worker", "--help"], capture_output=True, text=True)
    assert done.returncode == 1
    assert "cannot load libjoist_clusters.so" in done.stderr


@pytest.mark.parametrize(
    "file", ["bin/joist", "lib/libjoist_parquet.so", "lib/libjoist_clusters.so"]
)
def test_every_library_comes_from_the_new_environment_or_is_the_c_library(prefix, file):
    lines = run("ldd", prefix / file).splitlines()
    paths = [line.split()[2] for line in lines if "=>" in line]
    outside = {Path(p).name.split(".")[0] for p in paths if not p.startswith(str(prefix))}
    assert outside <= {"libc", "libm", "libdl", "libpthread", "librt", "libresolv", "libutil"}


def test_an_outside_project_builds_the_word_count(folder, prefix):
    project = folder / "project"
    project.mkdir()
    shutil.copy(ROOT / "examples/wordcount.cc", project)
    guide = (ROOT / "docs/install.md").read_text()
    (project / "CMakeLists.txt").write_text(guide.split("```cmake\n")[1].split("```")[0])
    cache = (ROOT / os.environ.get("JOIST_BUILD", "build") / "options").read_text()
    compiler = next(word for word in cache.split() if word.startswith("-DCMAKE_CXX_COMPILER="))
    tools = Path(compiler.split("=")[1]).parent
    env = {"PATH": f"{tools}:/usr/bin:/bin"}
    settings = ["-G", "Ninja", compiler, f"-DCMAKE_PREFIX_PATH={prefix}"]
    run(tools / "cmake", "-B", "build", *settings, cwd=project, env=env)
    run(tools / "cmake", "--build", "build", cwd=project, env=env)

    (folder / "words.txt").write_text("to be or not to be\n")
    program = project / "build/wordcount"
    as_stranger(folder, program, "--input", "words.txt", "--output", "counts")
    lines = sorted(line for f in folder.glob("counts-*") for line in f.read_text().splitlines())
    assert lines == ["be: 2", "not: 1", "or: 1", "to: 2"]
    assert not {"libjpeg", "libonnxruntime"} & {
        line.split(".")[0].strip() for line in run("ldd", program).splitlines()
    }


COMPLETE = {
    "bash": """source $0/share/bash-completion/completions/joist
        COMP_WORDS=($1) COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _joist; echo "${COMPREPLY[@]}" """,
    "zsh": """fpath=($0/share/zsh/site-functions); autoload _joist
        compadd() { print -l -- ${(M)${(P)2}:#$PREFIX*} }
        words=(${=1}); CURRENT=$#words; PREFIX=$words[-1]; _joist""",
    "fish": "source $argv[1]/share/fish/vendor_completions.d/joist.fish; complete -C $argv[2]",
}


@pytest.mark.parametrize("shell", COMPLETE)
@pytest.mark.parametrize(
    ("typed", "expected"),
    [("joist ima", "images"), ("joist images m.jsonl --shard", "--shard-rows")],
)
def test_shells_complete_commands_and_flags(folder, prefix, shell, typed, expected):
    env = {"PATH": f"{prefix}/bin:{os.environ['PATH']}", "HOME": str(folder)}
    printed = run(shell, "-c", COMPLETE[shell], prefix, typed, cwd=folder, env=env)
    assert printed.split() == [expected]
