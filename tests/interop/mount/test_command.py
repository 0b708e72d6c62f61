"""Starting and ending mounts: the command, the config file, fstab and several buckets."""

import json
import os
import re
import subprocess

import pytest
from harness import BUILD, JOIST, ROOT, joist
from mounts import fails_with, is_mounted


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
