"""A Flink cluster on this machine: a JobManager and TaskManagers, each its own process."""

import argparse
import contextlib
import json
import signal
import sys
import tempfile
import urllib.request
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from runners import QUICK_JVM, Service, free_port, java, listening, prefix

# Flink's start-up scripts would work these out from the size of the process.
TASK_MANAGER_MEMORY = {
    "framework.heap.size": "128m",
    "framework.off-heap.size": "128m",
    "task.heap.size": "896m",
    "task.off-heap.size": "256m",
    "managed.size": "256m",
    "network.min": "64m",
    "network.max": "64m",
    "jvm-metaspace.size": "256m",
    "jvm-overhead.min": "192m",
    "jvm-overhead.max": "192m",
}

LOGGING = """\
rootLogger.level = INFO
rootLogger.appenderRef.console.ref = console
appender.console.name = console
appender.console.type = CONSOLE
appender.console.layout.type = PatternLayout
appender.console.layout.pattern = %d{HH:mm:ss.SSS} %p %c{1} %m%n
"""


class FlinkCluster(contextlib.ExitStack):
    """Runs from its creation until it is closed. Logs and temporary files go in `folder`."""

    def __init__(
        self,
        folder: Path,
        task_managers: int = 2,
        slots: int = 1,
        port: int = 0,
        jvm: Sequence[str] = QUICK_JVM,
    ) -> None:
        super().__init__()
        self.folder = folder
        self.jvm = jvm
        port = port or free_port()
        self.master = f"localhost:{port}"
        self._configure(port, slots)
        self.task_managers: list[Service] = []
        try:
            self.job_manager = self._start(
                "jobmanager", "entrypoint.StandaloneSessionClusterEntrypoint"
            )
            for _ in range(task_managers):
                self.add_task_manager()
            for started in (self.job_manager, *self.task_managers):
                started.wait_until(lambda: self.registered() == task_managers)
        except BaseException:
            self.close()
            raise

    def add_task_manager(self) -> None:
        name = f"taskmanager-{len(self.task_managers)}"
        flag = f"-Dtaskmanager.resource-id={name}"
        self.task_managers.append(self._start(name, "taskexecutor.TaskManagerRunner", flag))

    def get(self, path: str) -> Any:
        """Calls the JobManager's REST API."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://{self.master}/v1/{path}") as reply:
            return json.load(reply)

    def registered(self) -> int | None:
        """How many TaskManagers the JobManager has, once it answers."""
        try:
            return int(self.get("overview")["taskmanagers"])
        except OSError:
            return None

    def _configure(self, port: int, slots: int) -> None:
        settings = {
            "rest.address": "localhost",
            "rest.bind-address": "localhost",
            "rest.port": port,
            "jobmanager.rpc.address": "localhost",
            "jobmanager.rpc.port": free_port(),
            "jobmanager.bind-host": "localhost",
            "taskmanager.host": "localhost",
            "taskmanager.bind-host": "localhost",
            "taskmanager.numberOfTaskSlots": slots,
            "taskmanager.cpu.cores": slots,
            # Without this, a batch job ends at its first failure.
            "restart-strategy.type": "exponential-delay",
            "restart-strategy.exponential-delay.attempts-before-reset-backoff": 3,
            # A TaskManager that has died is noticed at the second call that fails.
            "heartbeat.interval": "500ms",
            "heartbeat.timeout": "3min",
            "pekko.ask.timeout": "2min",
            **{f"taskmanager.memory.{name}": size for name, size in TASK_MANAGER_MEMORY.items()},
        }
        lines = [f"{name}: {value}\n" for name, value in settings.items()]
        (self.folder / "config.yaml").write_text("".join(lines))
        (self.folder / "log4j2.properties").write_text(LOGGING)

    def _start(self, name: str, main: str, *flags: str) -> Service:
        logging = f"-Dlog4j.configurationFile={self.folder}/log4j2.properties"
        command = [
            *java("flink", self.folder, [*self.jvm, "-Xmx1g", logging]),
            f"--class-path={prefix('flink')}/flink/lib/*",
            f"org.apache.flink.runtime.{main}",
            f"--configDir={self.folder}",
            *flags,
        ]
        return self.enter_context(Service(command, self.folder / f"{name}.log"))


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev cluster", description=__doc__)
    parser.add_argument("--port", type=int, default=8081, help="of the REST API and the web page")
    parser.add_argument("--task-managers", type=int, default=2)
    parser.add_argument("--slots", type=int, default=1, help="for each TaskManager")
    flags = parser.parse_args()
    if listening(flags.port):
        parser.error(f"port {flags.port} is in use; choose another with --port")
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda *_: sys.exit(0))

    with (
        tempfile.TemporaryDirectory(prefix="joist-cluster-") as folder,
        FlinkCluster(Path(folder), flags.task_managers, flags.slots, flags.port, jvm=[]) as cluster,
    ):
        print(f"JobManager: process {cluster.job_manager.process.pid}, http://{cluster.master}")
        for task_manager in cluster.task_managers:
            print(f"TaskManager: process {task_manager.process.pid}")
        print(f"Logs are in {folder}. Ctrl-C stops the cluster. To use it:")
        print(
            f"  JAVA_HOME={prefix('flink')}/lib/jvm PROGRAM ... --runner FlinkRunner"
            f" --flink_master {cluster.master} --environment_type PROCESS"
            f" --flink_job_server_jar {prefix('flink')}/job-server",
            flush=True,
        )
        cluster.job_manager.process.wait()
        sys.exit(f"the JobManager has ended:\n{cluster.job_manager.log.read_text()[-3000:]}")


if __name__ == "__main__":
    main()
