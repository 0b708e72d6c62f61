"""Stands in for the docker and podman programs, and refuses what it does not know.

A container is a process outside the client's group, in a mount namespace where the test's folder
holds only what was mounted. $ENGINE_STATE has the calls, the images and the containers' ids.
"""

import contextlib
import csv
import ctypes
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

STATE = Path(os.environ["ENGINE_STATE"])
MS_RDONLY, MS_REMOUNT, MS_BIND, MS_REC, MS_PRIVATE = 1, 32, 4096, 16384, 1 << 18


def mount(source, target, flags, kind=""):
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.mount(os.fsencode(source), os.fsencode(target), kind.encode(), flags, None) != 0:
        raise OSError(ctypes.get_errno(), f"cannot mount {target}")


def hide_all_but(mounts):
    os.unshare(os.CLONE_NEWNS)
    mount("", "/", MS_REC | MS_PRIVATE)
    sources = {fields["target"]: os.open(fields["source"], os.O_PATH) for fields in mounts}
    mount("tmpfs", os.environ["ENGINE_HIDES"], 0, "tmpfs")
    for fields in sorted(mounts, key=lambda fields: len(fields["target"])):
        source, target = Path(f"/proc/self/fd/{sources[fields['target']]}"), Path(fields["target"])
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            target.mkdir() if source.is_dir() else target.touch()
        mount(source, target, MS_BIND)
        if "readonly" in fields:
            kept = os.statvfs(target).f_flag & (os.ST_NOSUID | os.ST_NODEV)
            mount("", target, MS_BIND | MS_REMOUNT | MS_RDONLY | kept)


def run(arguments):
    options = {"--mount": [], "--env": [], "--entrypoint": [], "--name": []}
    options |= {name: [] for name in ("--rm", "--cpus", "--memory", "--gpus", "--device")}
    while arguments[0].startswith("-"):
        name, _, value = arguments.pop(0).partition("=")
        options[name].append(value)
    assert arguments[0] in [image.read_text() for image in STATE.glob("image-*")]
    mounts = [dict(f.partition("=")[::2] for f in row) for row in csv.reader(options["--mount"])]
    hide_all_but(mounts)
    env = {"PATH": os.defpath} | dict(text.split("=", 1) for text in options["--env"])
    command = (options["--entrypoint"] or ["echo", "entry point:"]) + arguments[1:]
    container = subprocess.Popen(command, env=env, cwd="/", start_new_session=True)
    record = STATE / f"container-{options['--name'][0]}"
    record.write_text(str(container.pid))
    status = container.wait()
    record.unlink(missing_ok=True)
    return status


def main(engine, *arguments):
    with (STATE / "calls").open("a") as calls:
        calls.write(json.dumps([engine, *arguments]) + "\n")
    match arguments:
        case ["info"]:
            return "the daemon is down" if (STATE / f"{engine}-is-down").exists() else 0
        case ["image", "inspect", "--format={{.Id}}", image]:
            if not (STATE / f"image-{image}").exists():
                return "no such image"
            print((STATE / f"image-{image}").read_text())
        case ["pull", "--quiet", image]:
            if image == "missing":
                return "manifest unknown"
            (STATE / f"image-{image}").write_text(f"sha256:{image.encode().hex()}")
        case ["run", *rest]:
            return run(rest)
        case ["rm", "--force", name]:
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                os.killpg(int((STATE / f"container-{name}").read_text()), signal.SIGKILL)
        case _:
            return f"unknown command {arguments}"
    return 0


sys.exit(main(*sys.argv[1:]))
