"""writer.py FOLDER SEED TURNS: changes a few files at random, and tells of each change.

It prints "begin NAME CHECKSUM" with what the file is about to hold, and "done" once it is closed.
"""

import random
import sys
import zlib
from pathlib import Path

MB = 1 << 20
# The last is past the size from which a mount uploads parts while the file is written.
SIZES = [100, 100_000, 3 * MB, 20 * MB]


def main(folder, seed, turns):
    rng = random.Random(seed)
    noise = rng.randbytes(100_003) * 220
    for turn in range(turns):
        path = folder / rng.choice("abc")
        start = rng.randrange(100_003)
        data = noise[start : start + SIZES[(seed + turn) % len(SIZES)]]
        old = path.read_bytes() if path.exists() else None
        mode = rng.choice(["wb", "wb", "ab", "r+b"]) if old and len(old) < 25 * MB else "wb"
        head = old if mode == "ab" else b""
        tail = old[len(data) :] if mode == "r+b" else b""
        print("begin", path.name, zlib.crc32(head + data + tail), flush=True)
        with open(path, mode, buffering=0) as file:
            rest = memoryview(data)
            while rest:
                rest = rest[file.write(rest[: MB // 4]) :]
        print("done", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
