"""The same seeded operations on a mount and on a local folder give the same results."""

import contextlib
import mmap
import os
import random
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from emulator import wait_until
from mounts import MB

NAMES = ["a", "b", "c.x", "d"]
POOL = random.Random(0).randbytes(24 * MB)


class Side:
    """A folder, and the files that are open in it."""

    def __init__(self, root):
        self.root = os.open(root, os.O_RDONLY)
        self.at = {"dir_fd": self.root}
        self.files = {}

    def open(self, slot, path, flags):
        self.close(slot)
        file = os.open(path, flags | os.O_NOFOLLOW, **self.at)
        if stat.S_ISDIR(os.fstat(file).st_mode):
            return os.close(file)
        self.files[slot] = file
        return None

    def close(self, slot):
        if slot in self.files:
            os.close(self.files.pop(slot))

    def write(self, slot, offset, start, size):
        file = self.files[slot]
        offset = os.fstat(file).st_size if offset is None else offset
        return os.pwrite(file, POOL[start : start + size], offset)

    def read(self, slot, offset, size):
        os.posix_fadvise(self.files[slot], 0, 0, os.POSIX_FADV_DONTNEED)
        return hash(os.pread(self.files[slot], size, offset))

    def map(self, slot, offset, start):
        if offset + 100 <= os.fstat(self.files[slot]).st_size:
            with mmap.mmap(self.files[slot], 0) as mapped:
                mapped[offset : offset + 100] = POOL[start : start + 100]

    def cut(self, slot, size):
        os.ftruncate(self.files[slot], size)

    def sync(self, slot):
        os.fsync(self.files[slot])

    def truncate(self, path, size):
        if self.stat(path)[0] != stat.S_IFLNK:
            os.truncate(f"/proc/self/fd/{self.root}/{path}", size)

    def stat(self, path):
        found = os.lstat(path, **self.at)
        return stat.S_IFMT(found.st_mode), 0 if stat.S_ISDIR(found.st_mode) else found.st_size

    def list(self, path):
        return sorted(os.listdir(f"/proc/self/fd/{self.root}/{path}"))

    def mkdir(self, path):
        os.mkdir(path, **self.at)

    def rmdir(self, path):
        os.rmdir(path, **self.at)

    def symlink(self, path, target):
        os.symlink(target, path, **self.at)

    def unlink(self, path):
        self.close_all_of(path)
        os.unlink(path, **self.at)

    def rename(self, path, to):
        self.close_all_of(to)
        os.rename(path, to, src_dir_fd=self.root, dst_dir_fd=self.root)

    def close_all_of(self, path):
        """A deleted object cannot be read on, which is where a bucket differs from a disk."""
        with contextlib.suppress(OSError):
            doomed = os.lstat(path, **self.at).st_ino
            for slot in [s for s, file in self.files.items() if os.fstat(file).st_ino == doomed]:
                self.close(slot)

    def end(self):
        for slot in list(self.files):
            self.close(slot)
        os.close(self.root)


def operations(seed, count, largest):
    rng = random.Random(seed)
    path = lambda: "/".join(rng.choices(NAMES, k=rng.choice([1, 1, 1, 2, 2, 3])))  # noqa: E731
    size = lambda: rng.randrange(rng.choice([10, 10_000, largest, largest]))  # noqa: E731
    slot = lambda: rng.randrange(3)  # noqa: E731
    flags = [os.O_RDONLY, os.O_RDWR, os.O_RDWR | os.O_APPEND, os.O_RDWR | os.O_EXCL | os.O_CREAT]
    flags += [os.O_CREAT | os.O_RDWR] * 4 + [os.O_CREAT | os.O_WRONLY | os.O_TRUNC] * 2
    kinds = {
        "open": (6, lambda: (slot(), path(), rng.choice(flags))),
        "write": (9, lambda: (slot(), rng.choice([None, size()]), rng.randrange(MB), size())),
        "read": (4, lambda: (slot(), size(), size())),
        "map": (1, lambda: (slot(), size(), rng.randrange(MB))),
        "cut": (2, lambda: (slot(), size())),
        "sync": (1, lambda: (slot(),)),
        "close": (1, lambda: (slot(),)),
        "truncate": (1, lambda: (path(), size())),
        "stat": (2, lambda: (path(),)),
        "list": (2, lambda: (rng.choice([".", path()]),)),
        "mkdir": (4, lambda: (path(),)),
        "rmdir": (2, lambda: (path(),)),
        "symlink": (1, lambda: (path(), "nowhere")),
        "unlink": (4, lambda: (path(),)),
        "rename": (5, lambda: (path(), path())),
    }
    for kind in rng.choices(list(kinds), [weight for weight, _ in kinds.values()], k=count):
        yield kind, kinds[kind][1]()


def outcome(side, kind, arguments):
    try:
        return getattr(side, kind)(*arguments)
    except OSError as error:
        return os.strerror(error.errno)
    except KeyError:
        return "not open"


def compare(expected, actual, steps):
    try:
        for step, (kind, arguments) in enumerate(steps):
            wanted = outcome(expected, kind, arguments)
            assert outcome(actual, kind, arguments) == wanted, (step, kind, arguments)
    finally:
        expected.end()
        actual.end()


def contents(root):
    return {
        str(path.relative_to(root)): (
            os.readlink(path) if path.is_symlink() else path.is_dir() or hash(path.read_bytes())
        )
        for path in root.rglob("*")
    }


FIRST_SEED = int(os.environ.get("JOIST_SEED", "0"))


@pytest.mark.parametrize(
    ("seed", "count", "largest", "flags", "faults"),
    [
        (1, 1500, 100_000, [], False),
        (2, 600, 100_000, ["--metadata-cache-ttl-secs=0"], False),
        (3, 1000, 300_000, ["--cache-dir=CACHE", "--profile=aiml-serving"], False),
        (4, 500, 100_000, [], True),
        (5, 200, 13 * MB, ["--memory-limit=64MB"], False),
    ],
)
def test_a_mount_behaves_as_a_local_folder(
    gcs, mount, tmp_path, seed, count, largest, flags, faults
):
    local = tmp_path / "local"
    local.mkdir()
    here = mount(*(flag.replace("CACHE", str(tmp_path / "cache")) for flag in flags))
    if faults:
        gcs.configure(page_size=2, empty_pages=True)
        gcs.inject(503, times=-1, every=7)
        gcs.inject("lose_reply", "insert,copy,move,delete,compose", times=-1, every=5)
        gcs.inject("cut", "read", times=-1, every=3, after=1000)
    compare(Side(local), Side(here), operations(FIRST_SEED + seed, count, largest))
    assert contents(here.folder) == contents(local) == contents(mount().folder) != {}
    wait_until(lambda: gcs.names(".joist_tmp/") == [])


def test_so_it_does_for_several_programs_while_another_lists_and_renames(gcs, mount, tmp_path):
    here = mount("--metadata-cache-ttl-secs=0")
    sides = []
    for name in "1234":
        for root in (tmp_path, here):
            (root / "top" / name).mkdir(parents=True)
        sides.append((Side(tmp_path / "top" / name), Side(here / "top" / name)))
    with ThreadPoolExecutor(len(sides)) as pool:
        programs = [
            pool.submit(compare, *pair, operations(FIRST_SEED + 10 + number, 200, 100_000))
            for number, pair in enumerate(sides)
        ]
        while not all(program.done() for program in programs):
            for old, new in (("top", "moved"), ("moved", "top")):
                os.rename(here / old, here / new)
                list(os.walk(here))
    for program in programs:
        program.result()
    assert contents(here.folder) == contents(tmp_path) == contents(mount().folder)
