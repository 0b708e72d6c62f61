"""A folder in which to run `joist workflow`, with stand-ins for docker, podman and gs://."""

import json
import os
import subprocess
import sys
from pathlib import Path

import yaml
from harness import JOIST

HERE = Path(__file__).parent


def shell(script, *arguments, inputs=None, outputs=None, image="alpine"):
    """A v1 component that runs a script. Ports are {name: type}; arguments follow as $0, $1..."""

    def ports(given):
        return [
            {"name": name, **(kind if isinstance(kind, dict) else {"type": kind})}
            for name, kind in (given or {}).items()
        ]

    container = {"image": image, "command": ["sh", "-ec", script, *arguments]}
    return {
        "inputs": ports(inputs),
        "outputs": ports(outputs),
        "implementation": {"container": container},
    }


def echo(kind="String"):
    """Gives its input x as its output y."""
    arguments = [{"inputValue": "x"}, {"outputPath": "y"}]
    return shell('printf %s "$0" >"$1"', *arguments, inputs={"x": kind}, outputs={"y": kind})


def ref(name):
    return "${{ " + name + " }}"


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


class Workbench:
    def __init__(self, base, storage):
        self.folder = base / "work"
        self.bin = base / "bin"
        self.engine = base / "engine"
        for folder in self.folder, self.bin, self.engine:
            folder.mkdir()
        # These lead the PATH in every test, so that none reaches a real engine.
        for name in "docker", "podman":
            self.program(name, f'exec {sys.executable} -IS {HERE / "engine.py"} {name} "$@"')
        self.env = {**os.environ, **storage, "PATH": f"{self.bin}:{os.environ['PATH']}"}
        self.env |= {"ENGINE_STATE": str(self.engine), "ENGINE_HIDES": str(self.folder)}

    def __truediv__(self, name):
        return self.folder / name

    def program(self, name, script):
        (self.bin / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.bin / name).chmod(0o755)

    def write(self, name, content):
        path = self / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str) else yaml.safe_dump(content, sort_keys=False)
        path.write_text(text)
        return path

    def flow(self, tasks, **rest):
        return self.write("flow.yaml", {"name": "test", **rest, "tasks": tasks})

    def start(self, *arguments, env=None):
        return subprocess.Popen(
            [JOIST, "workflow", *map(str, arguments)],
            cwd=self.folder,
            env=self.env | (env or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def joist(self, *arguments, status=0, env=None):
        with self.start(*arguments, env=env) as process:
            try:
                stdout, stderr = process.communicate(timeout=240)
            finally:
                process.kill()
        assert process.returncode == status, stderr
        return subprocess.CompletedProcess(arguments, status, stdout, stderr)

    def run(self, *flags, file="flow.yaml", executor="process", **options):
        return self.joist("run", file, "--executor", executor, *flags, **options)

    def outputs(self, *flags, **options):
        return json.loads(self.run(*flags, **options).stdout)

    def show(self, *arguments):
        return json.loads(self.joist("show", "--json", *arguments).stdout)

    def tasks(self):
        """Those of the last run, by path."""
        return {task["path"]: task for task in self.show("last")["tasks"]}

    def states(self):
        return {path: task["state"] for path, task in self.tasks().items()}

    def log(self, task):
        return (self / ".joist" / self.tasks()[task]["log"]).read_text()

    def ran(self, *flags, **options):
        """Runs the flow, and returns why each task that started a command did so."""
        self.run(*flags, **options)
        return {path: task["note"] for path, task in self.tasks().items() if task["attempts"]}
