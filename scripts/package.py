"""Makes a conda package of a finished build: package.py BUILD_FOLDER BUILD_ENVIRONMENT.

The package lands in BUILD_FOLDER/package, which is a conda channel.
"""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path


def requirements(build: Path, environment: Path) -> list[str]:
    """The packages that hold the libraries which Joist links, at the versions that it linked."""
    names = [*(build / "shared_libraries.txt").read_text().split(), "libstdc++.so", "libgcc_s.so"]
    needed = {f"lib/{name}" for name in names}
    specs = []
    for record in sorted((environment / "conda-meta").glob("*.json")):
        package = json.loads(record.read_text())
        if needed.isdisjoint(package["files"]):
            continue
        needed -= set(package["files"])
        variant = " *cpu*" if "cpu" in package["build"] else ""
        relation = ">=" if package["name"] in ("libgcc", "libstdcxx") else "=="
        specs.append(f"{package['name']} {relation}{package['version']}{variant}")
    if needed:
        sys.exit(f"error: no package of {environment} holds {', '.join(sorted(needed))}")
    return specs


def main() -> None:
    build, environment = (Path(argument).resolve() for argument in sys.argv[1:3])
    version = subprocess.check_output([build / "joist", "--version"], text=True).split()[-1]
    install = shlex.join([str(environment / "bin/cmake"), "--install", str(build), "--prefix"])
    recipe = {
        "package": {"name": "joist", "version": version},
        "build": {
            "script": f'{install} "$PREFIX"',
            "dynamic_linking": {"binary_relocation": False},
        },
        "requirements": {"run": requirements(build, environment)},
        "about": {
            "summary": "Prepares ML datasets: an Apache Beam SDK in C++ with its own runner",
            "license": "Apache-2.0",
            "license_file": "LICENSE",
        },
    }
    channel, file = build / "package", build / "recipe/recipe.yaml"
    shutil.rmtree(channel, ignore_errors=True)
    file.parent.mkdir(exist_ok=True)
    shutil.copy("LICENSE", file.parent)
    file.write_text(json.dumps(recipe, indent=2))
    flags = ["--no-include-recipe", "--test", "skip", "--package-format", "conda:9", "--quiet"]
    command = ["rattler-build", "build", "--recipe", str(file), "--output-dir", str(channel)]
    subprocess.run([*command, *flags], check=True, stdout=sys.stderr)
    print(*channel.glob("*/*.conda"))


if __name__ == "__main__":
    main()
