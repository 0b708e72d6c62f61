"""What bench/mount.py asks of a mount. Each piece of work checks what it gets."""

import mmap
import os
import random
import subprocess
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from common import ROOT, BenchError

MB = 1 << 20
COCO = ROOT.parent / "shared" / "data" / "coco"
FILES_IN_A_FOLDER = 500
# The large file repeats after this many megabytes. A prime, so that no misplaced block goes unseen.
PERIOD = 67


@dataclass
class Inputs:
    gcs: Any
    scratch: Path
    photo_count: int
    object_count: int
    megabytes: int
    block: bytearray = field(default_factory=lambda: bytearray(random.Random(1).randbytes(MB)))

    @cached_property
    def photos(self) -> dict[str, bytes]:
        files = sorted(COCO.rglob("*.jpg"))
        if not files:
            raise BenchError(f"the COCO sample is not at {COCO}")
        names = {f"{n:06}.jpg": files[n % len(files)] for n in range(self.photo_count)}
        self.gcs.put("photos/", "")
        self.gcs.seed((f"photos/{name}", file) for name, file in names.items())
        contents = {file: file.read_bytes() for file in files}
        return {name: contents[file] for name, file in names.items()}

    @cached_property
    def tree(self) -> None:
        """Folders have objects of their own, so that gcsfuse needs no --implicit-dirs."""
        empty = self.scratch / "empty"
        empty.touch()
        names = [f"tree/{n // FILES_IN_A_FOLDER:04}/{n:08}.jpg" for n in range(self.object_count)]
        names += [f"flat/{n:08}.jpg" for n in range(self.object_count)]
        folders = {"tree/", *(name.rpartition("/")[0] + "/" for name in names)}
        self.gcs.seed((name, empty) for name in [*folders, *names])

    @cached_property
    def large(self) -> None:
        periods, rest = divmod(self.megabytes, PERIOD)
        for name, count in (("period", PERIOD), ("large", rest)):
            with (self.scratch / name).open("wb") as file:
                file.writelines(bytes(self.numbered(number)) for number in range(count))
            self.gcs.seed([(name, self.scratch / name)])
        for _ in range(periods):
            self.gcs.compose("large", ["period", "large"])

    def numbered(self, number: int) -> bytearray:
        """A megabyte of the large file."""
        self.block[:8] = (number % PERIOD).to_bytes(8)
        return self.block


def expect(condition: bool, what: str) -> None:
    if not condition:
        raise BenchError(f"wrong result: {what}")


def read_photos(
    inputs: Inputs, mount: Path, deadline: float, readers: int = 1, shuffled: bool = False
) -> float:
    names = os.listdir(mount / "photos")
    expect(len(names) == len(inputs.photos), "the listing of photos")
    if shuffled:
        random.Random(1).shuffle(names)

    def read(share: list[str]) -> int:
        for done, name in enumerate(share):
            if time.perf_counter() > deadline:
                return done
            with open(f"{mount}/photos/{name}", "rb") as file:
                expect(file.read() == inputs.photos[name], name)
        return len(share)

    with ThreadPoolExecutor(readers) as pool:
        return sum(pool.map(read, [names[n::readers] for n in range(readers)])) / len(names)


def drop_pages(paths: Iterable[Path]) -> None:
    for path in paths:
        file = os.open(path, os.O_RDONLY)
        os.posix_fadvise(file, 0, 0, os.POSIX_FADV_DONTNEED)
        os.close(file)


def fill_cache(inputs: Inputs, mount: Path, cache: Path) -> None:
    """A first pass. Then neither the mount's files nor the cache's have pages in memory."""
    read_photos(inputs, mount, float("inf"), readers=8)
    drop_pages((mount / "photos").iterdir())
    subprocess.run(["sync", "--file-system", cache], check=True)
    time.sleep(1)  # For what either reads ahead in its cache.
    drop_pages(path for path in cache.rglob("*") if path.is_file())


def list_tree(inputs: Inputs, mount: Path, deadline: float, top: str = "tree") -> float:
    """`ls` prints a folder when it has all of it, so it is cut only between folders."""
    command = ["ls", "-lR", str(mount / top)]
    listed = 0
    with subprocess.Popen(command, env=os.environ | {"LC_ALL": "C"}, stdout=subprocess.PIPE) as ls:
        assert ls.stdout
        for line in ls.stdout:
            listed += int(line.endswith(b".jpg\n"))
            if line == b"\n" and listed and time.perf_counter() > deadline:
                ls.kill()
                return listed / inputs.object_count
    expect(listed == inputs.object_count, "the listing of the tree")
    return 1


def read_large(inputs: Inputs, mount: Path, deadline: float) -> float:
    buffer = bytearray(MB)
    with open(mount / "large", "rb", buffering=0) as file:
        for number in range(inputs.megabytes):
            if time.perf_counter() > deadline:
                return number / inputs.megabytes
            expect(file.readinto(buffer) == MB and buffer == inputs.numbered(number), "a read")
    return 1


def map_large(inputs: Inputs, mount: Path, deadline: float) -> float:
    """Touches every page, in order."""
    with (
        open(mount / "large", "rb") as file,
        mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as mapped,
    ):
        for number in range(inputs.megabytes):
            if time.perf_counter() > deadline:
                return number / inputs.megabytes
            pages = mapped[number * MB + 7 : (number + 1) * MB : 4096]
            expect(pages == inputs.numbered(number)[7::4096], "a mapping")
    return 1


def write_large(inputs: Inputs, mount: Path, deadline: float) -> float:
    written = 0
    with open(mount / "written", "wb", buffering=0) as file:
        while written < inputs.megabytes and time.perf_counter() < deadline:
            expect(file.write(inputs.numbered(written)) == MB, "a write")
            written += 1
    stored = inputs.gcs.stat("written")
    expect(int(stored["size"]) == written * MB, "the size of what was written")
    if written == inputs.megabytes:
        expect(stored["crc32c"] == inputs.gcs.stat("large")["crc32c"], "what was written")
    inputs.gcs.delete("written")
    return written / inputs.megabytes


@dataclass(frozen=True)
class Work:
    name: str
    title: str
    input: str  # The property of Inputs that puts what it needs in the bucket.
    # Takes the mount's folder and a deadline, and returns the share of the work that it has done.
    do: Callable[[Inputs, Path, float], float]
    # gcsfuse's defaults, the tuning that was fastest when all were tried, and the others.
    tunings: tuple[str, ...]
    warm_up: Callable[[Inputs, Path, Path], None] | None = None

    def seed(self, inputs: Inputs) -> None:
        getattr(inputs, self.input)

    def gigabytes(self, inputs: Inputs) -> float:
        if self.input == "photos":
            return sum(map(len, inputs.photos.values())) / 1e9
        return inputs.megabytes * MB / 1e9 if self.input == "large" else 0


SMALL = ("defaults", "readdirplus", "profile", "kernel reader", "buffered read")
CACHED = ("defaults", "readdirplus", "profile")
LARGE = ("defaults", "kernel reader", "buffered read", "file cache")
shuffled = partial(read_photos, readers=8, shuffled=True)
WORK = [
    Work("ordered", "Photos in order, one reader", "photos", read_photos, SMALL),
    Work("shuffled", "Photos shuffled, 8 readers", "photos", shuffled, SMALL),
    Work("cached", "Second pass in order, disk cache", "photos", read_photos, CACHED, fill_cache),
    Work("cached-shuffled", "The same shuffled, 8 readers", "photos", shuffled, CACHED, fill_cache),
    Work("list", "Cold `ls -lR`, folders of 500", "tree", list_tree, CACHED),
    Work("flat", "The same, one folder", "tree", partial(list_tree, top="flat"), CACHED),
    Work("read", "Large file: read", "large", read_large, LARGE),
    Work("mmap", "Large file: mmap", "large", map_large, LARGE),
    Work("write", "Large file: write", "large", write_large, ("defaults", "large blocks")),
]
USUAL = ["ordered", "shuffled", "cached", "list", "read", "mmap", "write"]
