"""Starts Beam's job services for tests and benchmarks. `./dev run` supplies the environments."""

import contextlib
import itertools
import os
import random
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

# The environment that holds each runner.
ENVIRONMENTS = {"python": "beam", "prism": "prism", "flink": "flink", "spark": "spark"}

# Short jobs end before the optimising compiler has paid for itself.
QUICK_JVM = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"]
# Flink and Spark reach into these packages of the JDK.
OPENED_PACKAGES = """
    java.io java.lang java.lang.invoke java.lang.reflect java.net java.nio java.text java.time
    java.util java.util.concurrent java.util.concurrent.atomic java.util.concurrent.locks sun.nio.ch
"""


def prefix(environment: str) -> Path:
    variable = f"JOIST_ENV_{environment.upper()}"
    if variable not in os.environ:
        raise RuntimeError(f"{variable} is not set; list {environment} after ./dev run")
    return Path(os.environ[variable])


def available() -> list[str]:
    """The runners whose environments this run was given."""
    return [name for name, env in ENVIRONMENTS.items() if f"JOIST_ENV_{env.upper()}" in os.environ]


# Below the ports that Linux hands out, or a program that starts first might be given one of them.
_PORTS = itertools.cycle(random.SystemRandom().sample(range(20000, 32000), 12000))


def free_port() -> int:
    for port in itertools.islice(_PORTS, 1000):
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise RuntimeError("no port between 20000 and 32000 is free")


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Service(contextlib.AbstractContextManager["Service"]):
    """A program in its own process group, which is killed on leaving. It never outlives us."""

    def __init__(
        self, command: Sequence[str | Path], log: Path, env: Mapping[str, str] | None = None
    ) -> None:
        self.log = log
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                ["setpriv", "--pdeathsig=KILL", *command],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                cwd=log.parent,
                env={**os.environ, **(env or {})},
                process_group=0,
            )

    def wait_until(self, ready: Callable[[], bool], seconds: float = 300) -> None:
        deadline = time.monotonic() + seconds
        while not ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{self.log} ends:\n{self.log.read_text()[-3000:]}")
            time.sleep(0.05)

    def kill(self) -> None:
        if self.process.returncode is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def __exit__(self, *exception: object) -> None:
        self.kill()


def java(environment: str, folder: Path, options: Sequence[str]) -> list[str | Path]:
    """The start of a command that keeps its temporary files in `folder`."""
    program = prefix(environment) / "bin/java"
    opens = [f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in OPENED_PACKAGES.split()]
    return [program, *options, *opens, f"-Djava.io.tmpdir={folder}"]


@contextlib.contextmanager
def job_service(
    runner: str, folder: Path, master: str | None = None, jvm: Sequence[str] = QUICK_JVM
) -> Iterator[str]:
    """Gives a runner's job endpoint. Without `master`, Flink and Spark run inside the service."""
    home = prefix(ENVIRONMENTS[runner])
    port = free_port()
    command: list[str | Path]
    if runner == "python":
        module = "apache_beam.runners.portability.local_job_service_main"
        command = [home / "bin/python", "-m", module, f"--port={port}", f"--staging_dir={folder}"]
    elif runner == "prism":
        command = [home / "bin/prism", f"-job_port={port}", "-serve_http=false", "-log_kind=text"]
    else:
        command = [
            *java(runner, folder, [*jvm, "-Xmx2g", "-Dspark.ui.enabled=false"]),
            f"--class-path={home}/job-server/*",
            f"org.apache.beam.runners.{runner}.{runner.title()}JobServerDriver",
            f"--job-port={port}",
            "--artifact-port=0",
            "--expansion-port=-1",
            f"--artifacts-dir={folder}/artifacts",
            f"--flink-master={master or '[local]'}"
            if runner == "flink"
            else f"--spark-master-url={master or 'local[2]'}",
        ]
    with Service(command, folder / f"{runner}.log", {"SPARK_LOCAL_IP": "127.0.0.1"}) as service:
        service.wait_until(lambda: listening(port))
        yield f"localhost:{port}"
