"""Starting and ending mounts: the command, the config file, fstab and several buckets."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from emulator import Emulator
from harness import BUILD, JOIST, ROOT, joist
from mounts import Mount, fails_with, is_mounted
from servers import make_certificate


def unmount(folder):
    subprocess.run(["fusermount3", "-u", folder], check=True)


def test_the_command_returns_once_the_mount_works(gcs, tmp_path):
    gcs.put("file", "text")
    (tmp_path / "data").mkdir()
    flags = ["--log-file=log", "--log-format=json", "--implicit-dirs"]
    assert joist("mount", *flags, "bucket", "data", env=gcs.env, cwd=tmp_path).returncode == 0
    assert (tmp_path / "data/file").read_text() == "text"
    unmount(tmp_path / "data")
    assert "has mounted bucket" in json.loads((tmp_path / "log").read_text())["message"]


def test_unmounting_ends_the_server(mount):
    here = mount()
    unmount(here)
    assert here.process.wait(60) == 0


def test_a_dead_mount_is_replaced(gcs, mount):
    gcs.put("file", "text")
    here = mount()
    here.process.kill()
    here.process.wait()
    assert joist("mount", "bucket", here.folder, env=gcs.env).returncode == 0
    assert (here / "file").read_text() == "text"
    unmount(here)
    assert not is_mounted(here.folder)


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("absent .", 1, "there is no bucket absent"),
        ("bucket missing", 1, "missing"),
        ("-o sparkle bucket .", 2, "sparkle"),
        ("--token-url=x bucket .", 2, "no flag --token-url"),
        ("--cache-dir=cache bucket .", 2, "lies in the folder to mount at"),
        ("--temp-dir=/absent bucket .", 1, "/absent"),
        ("--key-file=/absent.json --custom-endpoint=URL bucket .", 1, "/absent.json"),
    ],
)
def test_a_mount_that_cannot_work_fails_and_says_why(gcs, tmp_path, arguments, status, words):
    done = joist("mount", *arguments.replace("URL", gcs.url).split(), env=gcs.env, cwd=tmp_path)
    assert (done.returncode, words in done.stderr) == (status, True), done.stderr
    assert not is_mounted(tmp_path)


def test_a_read_only_mount_gives_erofs(gcs, mount):
    gcs.put("file", "text")
    here = mount("-o", "ro")
    for change in ((here / "file").unlink, (here / "new").touch, (here / "folder").mkdir):
        with fails_with("EROFS"):
            change()


def test_only_dir_keeps_everything_inside(gcs, mount):
    gcs.put("inside/file", "text")
    gcs.put("inside2", "")
    here = mount("--only-dir=/inside/")
    (here / "big").write_bytes(bytes(20 << 20))
    assert os.listdir(here) == ["big", "file"]
    written = [entry["name"] for entry in gcs.state()["log"] if entry["op"] == "insert"]
    assert written and all(name.startswith("inside/") for name in written)


def test_requester_pays(gcs, mount):
    gcs.configure(requester_pays=True)
    (mount("--billing-project=mine") / "file").write_text("text")
    assert gcs.get("file") == b"text"


def test_a_mount_works_over_tls(tmp_path):
    data = os.urandom(20 << 20)
    with Emulator(True, make_certificate(tmp_path / "service.pem", "IP:127.0.0.1")) as gcs:
        gcs.put("old", data)
        here = Mount(gcs, tmp_path / "data")
        try:
            shutil.copyfile(here / "old", here / "new")
        finally:
            here.stop()
        assert gcs.get("new") == data


def test_a_user_who_is_not_root_mounts_through_fusermount3(gcs):
    if os.geteuid() != 0 or "4294967295" not in Path("/proc/self/uid_map").read_text():
        pytest.skip("only root can become another user")
    gcs.put("old", "precious")
    as_nobody = """cd $0; mkdir data; $1 mount --cache-dir cache bucket data
        grep -o 'user_id=[0-9]*' /proc/mounts; cat data/old data/old
        echo whole > data/new; sh -c 'echo half; kill -9 $$' > data/old || fusermount3 -uz data"""
    # In a mount table of its own, /dev/fuse gets the mode that a distribution gives it. The right
    # to read is for a build and libraries that lie in root's home.
    script = """mount -t tmpfs -o mode=777 home $0; mknod -m 666 $0/fuse c 10 229
        mount --bind $0/fuse /dev/fuse
        setpriv --reuid 65534 --regid 65534 --clear-groups \
            --inh-caps +dac_read_search --ambient-caps +dac_read_search sh -ec "$2" $0 $1"""
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        command = ["unshare", "--mount", "sh", "-ec", script, home, JOIST, as_nobody]
        env = os.environ | gcs.env | {"TMPDIR": home}
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    assert done.stdout.endswith("user_id=65534\npreciousprecious")
    assert (gcs.get("old"), gcs.get("new")) == (b"precious", b"whole\n")


def test_each_bucket_is_a_subfolder(gcs, mount):
    gcs.create_bucket("other")
    gcs.put("file", "text")
    here = mount(bucket="_")
    assert not (here / "absent").exists() and not (here / ".git").exists()
    with fails_with("EXDEV"):
        os.rename(here / "bucket/file", here / "other/file")
    subprocess.run(["mv", here / "bucket/file", here / "other/moved"], check=True)
    assert gcs.names() == [] and gcs.get("moved", "other") == b"text"
    assert os.listdir(here) == ["bucket", "other"]
    for change in ((here / "new").mkdir, (here / "bucket").rmdir, (here / "new").touch):
        with fails_with("EPERM"):
            change()


def test_mount_8_mounts_a_line_of_fstab(gcs, tmp_path):
    gcs.put("sub/file", "text")
    folder, layer = tmp_path / "data", tmp_path / "sbin"
    folder.mkdir()
    layer.mkdir()
    (layer / "mount.joist").symlink_to(JOIST)
    config = tmp_path / "config.yaml"
    config.write_text(f"gcs-connection:\n  custom-endpoint: {gcs.url}\nonly-dir: sub\n")
    options = f"ro,_netdev,nofail,allow_other,implicit_dirs,anonymous_access,config_file={config}"
    (tmp_path / "fstab").write_text(f"bucket {folder} joist {options},file_mode=600 0 0\n")
    script = f"""mount -t overlay -o lowerdir={layer}:/sbin/ overlay /sbin/
        mount --no-mtab --fstab {tmp_path}/fstab {folder}
        cat {folder}/file; stat -c ' %a' {folder}/file; grep {folder} /proc/mounts
        umount {folder}"""
    done = subprocess.run(
        ["unshare", "--mount", "sh", "-ec", script], capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 0, done.stderr
    assert re.fullmatch(r"text 600\nbucket \S+ fuse.joist ro,.*allow_other.*\n", done.stdout)


def test_the_manual_has_every_flag_and_its_examples_run(gcs, tmp_path):
    page = (ROOT / "docs/mount.md").read_text()
    flags = set(re.findall(r"^  (--[a-z-]+)", joist("mount", "--help").stdout, re.M))
    assert len(flags) > 30 and flags <= set(re.findall(r"--[a-z-]+", page))
    gcs.create_bucket("my-bucket")
    (tmp_path / "mount.yaml").write_text(re.search(r"```yaml\n(.*?)```", page, re.S)[1])
    env = os.environ | gcs.env | {"PATH": f"{BUILD}:{os.environ['PATH']}", "HOME": str(tmp_path)}
    for script in re.findall(r"```sh\n(.*?)```", page, re.S):
        subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=env, check=True, timeout=60)
    assert gcs.get("notes/hello.txt", "my-bucket") == b"hello\n"
