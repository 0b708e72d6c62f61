"""gcsfuse reads what Joist wrote, and the other way round."""

import os
import random
import subprocess

import pytest
from emulator import wait_until
from harness import run_images, write_jsonl
from mounts import MB, is_mounted
from servers import PICTURE

DATA = random.Random(6).randbytes(20 * MB)
MTIME = 1_500_000_000_123_456_789


@pytest.fixture
def gcsfuse(gcs, tmp_path):
    flags = [*gcs.gcsfuse_flags, "--foreground", "--metadata-cache-ttl-secs=0"]
    process = subprocess.Popen(
        ["gcsfuse", *flags, "bucket", tmp_path], env=os.environ | gcs.gcsfuse_env
    )
    wait_until(lambda: is_mounted(tmp_path) or process.poll() is not None)
    assert is_mounted(tmp_path)
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)
    process.kill()
    process.wait()


@pytest.mark.parametrize("writer", ["joist", "gcsfuse"])
def test_each_reads_what_the_other_wrote(mount, gcsfuse, writer):
    ours = mount().folder
    written, read = (ours, gcsfuse) if writer == "joist" else (gcsfuse, ours)
    (written / "folder/empty").mkdir(parents=True)
    (written / "folder/big").write_bytes(DATA)
    with open(written / "folder/big", "ab") as file:
        file.write(b"more")
    (written / "small").write_text("text")
    os.utime(written / "small", ns=(MTIME, MTIME))
    (written / "link").symlink_to("folder/big")

    assert sorted(os.listdir(read)) == ["folder", "link", "small"]
    assert os.listdir(read / "folder/empty") == []
    assert os.readlink(read / "link") == "folder/big"
    assert (read / "link").read_bytes() == DATA + b"more"
    assert (read / "small").stat().st_mtime_ns == MTIME


def test_a_dataset_can_be_made_on_our_mount_and_on_gcsfuse_the_error_says_what_to_do(
    mount, gcsfuse, tmp_path_factory
):
    folder = tmp_path_factory.mktemp("inputs")
    (folder / "a.jpg").write_bytes(PICTURE)
    manifest = write_jsonl(folder / "m.jsonl", ["a.jpg"])
    assert run_images(manifest, mount() / "ours").summary["written"] == 1
    assert "use its gs:// path" in run_images(manifest, gcsfuse / "theirs").stderr
