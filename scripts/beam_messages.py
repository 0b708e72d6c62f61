"""Generates Beam's C++ messages from its Python package: beam_messages.py PREFIX FOLDER.

The package holds no .proto files, but each of its generated modules embeds one's descriptor.
"""

import ast
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

WELL_KNOWN = [
    f"google/protobuf/{n}.proto" for n in ("descriptor", "duration", "struct", "timestamp")
]


def embedded_descriptor(module: Path) -> bytes:
    for node in ast.walk(ast.parse(module.read_text())):
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "AddSerializedFile":
            return bytes(ast.literal_eval(node.args[0]))
    raise SystemExit(f"{module} holds no descriptor")


def as_descriptor_set(descriptor: bytes) -> bytes:
    """A FileDescriptorSet of one file. Such sets can be joined end to end."""
    header, size = bytearray(b"\x0a"), len(descriptor)
    while size >= 0x80:
        header.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes([*header, size]) + descriptor


def one_source(stems: list[str]) -> str:
    """Compiled as one file, the messages share the cost of protobuf's headers."""
    private = ["schemas", "file_default_instances", "_static_init2_"]  # Each file has these.
    lines = [f'#include "{stem}.pb.h"' for stem in stems]
    for number, stem in enumerate(stems):
        lines += [f"#define {name} {name}{number}" for name in private]
        lines += [f'#include "{stem}.pb.cc"', *(f"#undef {name}" for name in private)]
    return "\n".join(lines) + "\n"


def generate(prefix: Path, folder: Path) -> None:
    api = Path(sysconfig.get_path("purelib"), "apache_beam/portability/api")
    modules = [m for m in sorted(api.glob("org/**/*_pb2.py")) if "interactive" not in m.parts]
    stems = [str(module.relative_to(api)).removesuffix("_pb2.py") for module in modules]
    with tempfile.NamedTemporaryFile() as known, tempfile.NamedTemporaryFile() as beam:
        protoc = str(prefix / "bin/protoc")
        subprocess.run([protoc, f"-I{prefix}/include", f"-o{known.name}", *WELL_KNOWN], check=True)
        beam.write(b"".join(as_descriptor_set(embedded_descriptor(m)) for m in modules))
        beam.flush()
        command = [protoc, f"--descriptor_set_in={known.name}:{beam.name}", f"--cpp_out={folder}"]
        subprocess.run([*command, *(f"{stem}.proto" for stem in stems)], check=True)
    (folder / "messages.cc").write_text(one_source(stems))


if __name__ == "__main__":
    generate(*map(Path, sys.argv[1:3]))
