"""Lints the files named on standard input: lint.py BUILD_FOLDER CACHE_FOLDER."""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# A folder may include only folders on earlier lines. Within transforms, CMake sets the order.
LAYERS = [
    ["base"],
    ["model", "image", "storage"],
    ["exec", "formats", "expr", "workflow", "mount"],
    ["transforms", "embedded", "portable"],
    ["yaml", "dataflow"],
    ["launch"],
    ["cli"],
]
LAYER_OF = {folder: index for index, line in enumerate(LAYERS) for folder in line}


def run(command: list[str], files: list[str]) -> bool:
    return not files or subprocess.run([*command, *files], check=False).returncode == 0


def check_layers(files: list[str]) -> bool:
    faults = []
    for file in files:
        parts = Path(file).parts
        if parts[:2] != ("src", "joist") or len(parts) < 4:
            continue
        for used in re.findall(r'^#include "joist/(\w+)/', Path(file).read_text(), re.MULTILINE):
            if used != parts[2] and LAYER_OF[used] >= LAYER_OF[parts[2]]:
                faults.append(f"{file}: {parts[2]}/ may not include {used}/")
    for fault in faults:
        print(fault)
    return not faults


def tidy_one(entry: dict[str, str], cache: Path) -> bool:
    """Runs clang-tidy, unless it has passed on the same command, source and headers."""
    words = shlex.split(entry["command"])
    compiler, flags = words[0], words[1 : words.index("-o")]
    source = entry["file"]
    root = str(Path.cwd())
    rule = subprocess.run(
        [compiler, *flags, "-MM", source], capture_output=True, text=True, check=False
    )
    key = hashlib.sha256(" ".join([compiler, *flags]).replace(root, "").encode())
    for used in [".clang-tidy", "environments/lint.yml", *shlex.split(rule.stdout)[1:]]:
        if used.strip():
            key.update(Path(used).read_bytes())
    passed = cache / key.hexdigest()
    if rule.returncode == 0 and passed.exists():
        return True

    prefix = Path(compiler).parent.parent
    sysroot = subprocess.check_output([compiler, "-print-sysroot"], text=True).strip()
    machine = subprocess.check_output([compiler, "-dumpmachine"], text=True).strip()
    toolchain = [f"--gcc-toolchain={prefix}", f"--sysroot={sysroot}", f"--target={machine}"]
    toolchain += ["-isystem", f"{prefix}/include", "--no-default-config", "-w"]
    result = subprocess.run(
        ["clang-tidy", "--quiet", source, "--", *flags, *toolchain],
        capture_output=True,
        text=True,
        check=False,
    )
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
        return False
    passed.touch()
    return True


def tidy(files: list[str], build: Path, cache: Path) -> bool:
    cache.mkdir(parents=True, exist_ok=True)
    entries = {e["file"]: e for e in json.loads((build / "compile_commands.json").read_text())}
    paths = [str(Path.cwd() / file) for file in files]
    unbuilt = [path for path in paths if path not in entries]
    for path in unbuilt:
        print(f"{path}: no target builds this file")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda p: tidy_one(entries[p], cache), set(paths) - set(unbuilt)))
    return all(results) and not unbuilt


def main() -> int:
    files = sys.stdin.read().splitlines()
    cpp = [f for f in files if f.endswith((".cc", ".h"))]
    python = [f for f in files if f.endswith(".py")]
    shell = [f for f in files if f.endswith((".sh", ".bash")) or f in ("dev", ".ci/run")]
    results = {
        "clang-format": run(["clang-format", "--dry-run", "--Werror"], cpp),
        "layers": check_layers(cpp),
        "ruff format": run(["ruff", "format", "--check", "--quiet"], python),
        "ruff": run(["ruff", "check", "--quiet"], python),
        "mypy": run(["mypy"], [f for f in python if not f.startswith("tests/")]),
        "shellcheck": run(["shellcheck", "--external-sources"], shell),
        "clang-tidy": tidy([f for f in cpp if f.endswith(".cc")], *map(Path, sys.argv[1:3])),
    }
    failed = [name for name, passed in results.items() if not passed]
    print(f"lint failed: {', '.join(failed)}" if failed else f"lint passed on {len(files)} files")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
