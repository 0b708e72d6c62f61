"""Programs that know nothing of buckets, on a mount.

What one mount wrote is checked in the bucket or through another, which shares no cache with it.
"""

import json
import os
import random
import sqlite3
import subprocess
from pathlib import Path

import pytest
import torch
from harness import CASES, ROOT
from mounts import mount

__all__ = ["mount"]

TOOLS = Path(os.environ["JOIST_ENV_FILE_TOOLS"]) / "bin"
GIT_ENV = {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}
GIT = ["git", "-c", "user.name=test", "-c", "user.email=test@joist.test"]


def run(tool, *arguments, cwd=None):
    command = [TOOLS / tool, *map(os.fspath, arguments)]
    env = os.environ | GIT_ENV
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return done.stdout


def contents(folder):
    """Each path's bytes and whole-second mtime, or its target, or None for a folder."""

    def describe(path):
        if path.is_symlink():
            return os.readlink(path)
        return None if path.is_dir() else (path.read_bytes(), int(path.stat().st_mtime))

    return {str(path.relative_to(folder)): describe(path) for path in Path(folder).rglob("*")}


@pytest.fixture
def tree(tmp_path):
    rng = random.Random(1)
    root = tmp_path / "tree"
    names = ["a b/ü 猫.txt", "deep/1/2/3/x", ".hidden", "100%+#?.bin", "empty", "large"]
    for name in names + [f"many/{n}" for n in range(40)]:
        file = root / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(rng.randbytes({"empty": 0, "large": 10 << 20}.get(name, 3000)))
        os.utime(file, (0, rng.randrange(10**9)))
    (root / "hollow").mkdir()
    (root / "link").symlink_to("deep/1")
    (root / "deep/up").symlink_to("../empty")
    (root / "dangling").symlink_to("/nowhere")
    return root


FIO_JOBS = {
    "in_order": "--rw=write --bs=1m --size=24m",
    "odd_sizes": "--rw=write --bsrange=512-300k --bs_unaligned --size=12m",
    "random": "--rw=randwrite --bs=16k --size=8m",
    "mixed_with_fsync": "--rw=randrw --bs=64k --size=2m --fsync=4",
    "mapped": "--rw=randwrite --bs=64k --size=4m --ioengine=mmap",
    "direct": "--rw=write --bs=256k --size=10m --direct=1",
    "many_jobs": "--rw=write --bs=128k --size=2m --numjobs=4 --nrfiles=4 --fallocate=none",
}


@pytest.mark.parametrize("name", FIO_JOBS)
def test_fio_verifies_what_it_wrote_here_and_on_another_mount(mount, tmp_path, name):
    job = [f"--name={name}", *FIO_JOBS[name].split(), "--verify=crc32c", "--output-format=json"]
    for extra in [["--do_verify=1"], ["--verify_only"]]:
        output = run("fio", *job, *extra, f"--directory={mount().folder}", cwd=tmp_path)
        results = json.loads(output[output.index("{") :])["jobs"]
        assert all(result["error"] == 0 < result["read"]["io_bytes"] for result in results)


def test_opencv_reads_the_same_pixels_and_writes_an_image(gcs, mount):
    names = ["baseline.jpg", "progressive.jpg", "exif_6.jpg", "rgb16.png", "lossless.webp"]
    gcs.seed((f"images/{name}", CASES / "images" / name) for name in names)
    script = """if True:
        import sys, cv2
        local, mounted, *names = sys.argv[1:]
        for name in names:
            ours, theirs = cv2.imread(f"{mounted}/images/{name}"), cv2.imread(f"{local}/{name}")
            assert theirs is not None and (ours == theirs).all(), name
        assert cv2.imwrite(f"{mounted}/out.png", ours)
        sys.stdout.write(cv2.imencode(".png", ours)[1].tobytes().hex())
    """
    assert (
        run("python", "-c", script, CASES / "images", mount(), *names) == gcs.get("out.png").hex()
    )


def test_tar_unpacks_onto_the_mount_and_packs_from_it(mount, tree, tmp_path):
    first = mount()
    run("tar", "-czf", first / "tree.tgz", "-C", tree.parent, "tree")
    run("tar", "-xf", first / "tree.tgz", "-C", first)
    second = mount()
    assert contents(second / "tree") == contents(tree)
    run("tar", "-cf", tmp_path / "back.tar", "-C", second, "tree")
    (tmp_path / "back").mkdir()
    run("tar", "-xf", tmp_path / "back.tar", "-C", tmp_path / "back")
    assert contents(tmp_path / "back/tree") == contents(tree)


@pytest.mark.parametrize(
    "how", [[], ["--inplace", "--no-whole-file"]], ids=["renaming", "in place"]
)
def test_rsync_copies_changes_and_then_finds_nothing_to_do(mount, tree, how):
    first = mount()
    run("rsync", "-a", f"{tree}/", first / "copy")
    with (tree / "large").open("r+b") as file:
        file.seek(5 << 20)
        file.write(b"changed")
    (tree / "many/7").unlink()
    (tree / "deep/1/2").rename(tree / "moved")
    run("rsync", "-a", "--delete", *how, f"{tree}/", first / "copy")

    second = mount()
    assert contents(second / "copy") == contents(tree)
    assert run("rsync", "-rltOi", "--delete", f"{tree}/", second / "copy") == ""


def test_git_clones_commits_and_repacks(mount, tmp_path):
    origin = tmp_path / "origin"
    run("rsync", "-r", f"{ROOT}/src/joist/base/", origin)
    (origin / "link").symlink_to("error.h")
    for step in [["init"], ["add", "."], ["commit", "-m", "First"]]:
        run(*GIT, *step, cwd=origin)
    clone = mount() / "clone"
    run("git", "clone", origin, clone)
    (clone / "error.h").write_text("changed\n")
    for step in [["mv", "log.h", "moved.h"], ["commit", "-am", "Second"], ["gc"]]:
        run(*GIT, *step, cwd=clone)

    seen = mount() / "clone"
    run("git", "fsck", "--full", "--strict", cwd=seen)
    assert run("git", "status", "--porcelain", cwd=seen) == ""
    assert run("git", "log", "--format=%s", cwd=seen).split() == ["Second", "First"]


@pytest.mark.parametrize("mmap", [False, True])
def test_torch_saves_over_a_checkpoint_and_loads_it(mount, tmp_path, mmap):
    first = mount()
    for _ in range(2):
        state = {f"layer{n}": torch.rand(512, 1024) for n in range(6)}
        torch.save(state, first / "model.pt")
    for folder in [first, mount("--cache-dir", tmp_path)]:
        loaded = torch.load(folder / "model.pt", mmap=mmap)
        assert loaded.keys() == state.keys()
        assert all(torch.equal(loaded[name], tensor) for name, tensor in state.items())
        del loaded


def test_sqlite_commits_and_rolls_back(mount):
    database = sqlite3.connect(mount() / "labels.db")
    database.execute("CREATE TABLE t (n)")
    for finish in [database.commit, database.rollback, database.commit]:
        database.executemany("INSERT INTO t VALUES (?)", [(n,) for n in range(5000)])
        finish()
    database.close()
    database = sqlite3.connect(mount() / "labels.db")
    assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert database.execute("SELECT count(*) FROM t").fetchall() == [(10_000,)]
    database.close()
