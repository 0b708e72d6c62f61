"""Each operation, judged by what the bucket then holds."""

import mmap
import os
import random
import stat
import subprocess

import pytest
from emulator import wait_until
from mounts import MB, drop_pages, fails_with

DATA = random.Random(1).randbytes(27 * MB + 123)


def wait_for_only(gcs, *names):
    """Parts are deleted after close() has returned."""
    wait_until(lambda: gcs.names() == sorted(names))


@pytest.mark.parametrize("flags", [[], ["--enable-streaming-writes=false"]])
def test_files_of_any_size_are_stored_by_close_and_read_back(gcs, mount, flags):
    writer, reader = mount(*flags), mount()
    sizes = [0, 1, 4096, 2 * MB + 1, 8 * MB, 8 * MB + 1, 16 * MB, len(DATA)]
    for size in sizes:
        (writer / str(size)).write_bytes(DATA[:size])
        assert gcs.get(str(size)) == DATA[:size]
        assert (reader / str(size)).read_bytes() == DATA[:size]
    assert (gcs.state()["requests"]["compose"] == 0) == bool(flags)
    wait_for_only(gcs, *map(str, sizes))


def test_fsync_stores_and_writing_goes_on(gcs, mount):
    with open(mount() / "log", "wb", buffering=0) as file:
        written = 0
        for end in (10, 20, 3 * MB, 3 * MB + 5, 20 * MB, len(DATA)):
            file.write(DATA[written:end])
            assert (gcs.get("log") == DATA[:written]) if written else not gcs.stat("log")
            os.fsync(file.fileno())
            assert gcs.get("log") == DATA[:end]
            written = end


def test_appending_to_a_large_object_moves_only_the_new_bytes(gcs, mount):
    gcs.put("big", DATA)
    with open(mount() / "big", "ab") as file:
        file.write(b"more")
    state = gcs.state()
    assert state["bytes_sent"] + state["bytes_received"] < MB
    assert gcs.get("big") == DATA + b"more"
    wait_for_only(gcs, "big")


def test_a_large_file_can_be_reread_patched_and_cut_while_it_is_written(gcs, mount):
    expected = bytearray(DATA)
    path = mount() / "big"
    with open(path, "w+b", buffering=0) as file:
        file.write(DATA)
        for offset in (0, 8 * MB - 2, 12 * MB, len(DATA) - 3):
            os.pwrite(file.fileno(), b"patch", offset)
            expected[offset : offset + 5] = b"patch"
        drop_pages(path)
        assert os.pread(file.fileno(), 99 * MB, 0) == expected
        file.truncate(20 * MB)
        file.truncate(21 * MB)
    assert gcs.get("big") == expected[: 20 * MB] + bytes(MB)
    wait_for_only(gcs, "big")


def test_mappings_read_and_write(gcs, mount):
    gcs.put("file", DATA[:MB])
    with open(mount() / "file", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        assert mapped[:] == DATA[:MB]
        mapped[5000:5003] = b"abc"
        mapped.flush()
        assert gcs.get("file")[5000:5003] == b"abc"
        mapped[:3] = b"xyz"
    assert gcs.get("file") == b"xyz" + DATA[3:5000] + b"abc" + DATA[5003:MB]


def test_a_reader_follows_a_file_that_is_being_written(mount):
    path = mount() / "log"
    with open(path, "wb", buffering=0) as writer, open(path, "rb", buffering=0) as reader:
        for line in (b"one\n", b"two\n"):
            writer.write(line)
            assert reader.read() == line
    assert path.read_bytes() == b"one\ntwo\n"


def test_truncate_touch_and_mknod_are_stored_at_once(gcs, mount):
    gcs.put("file", "abcdef")
    here = mount()
    os.truncate(here / "file", 2)
    assert gcs.get("file") == b"ab"
    subprocess.run(["touch", "-d", "@1000000000.25", here / "touched"], check=True)
    assert gcs.stat("touched")["metadata"]["gcsfuse_mtime"] == "2001-09-09T01:46:40.25Z"
    os.mknod(here / "node")
    assert gcs.get("node") == b""


def test_a_change_keeps_the_metadata_and_type_of_an_object(gcs, mount):
    gcs.put("old.txt", "a", metadata={"owner": "me"}, contentType="text/x-own")
    here = mount()
    (here / "old.txt").write_text("b")
    (here / "new.JPG").write_text("b")
    assert gcs.stat("old.txt")["metadata"]["owner"] == "me"
    assert gcs.stat("old.txt")["contentType"] == "text/x-own"
    assert gcs.stat("new.JPG")["contentType"] == "image/jpeg"


def test_mtime_comes_from_gcsfuse_else_gsutil_else_the_object(gcs, mount):
    gsutil = {"goog-reserved-file-mtime": "1234"}
    gcs.put("a", "", metadata=gsutil | {"gcsfuse_mtime": "1970-01-01T01:00:07.000000009+01:00"})
    gcs.put("b", "", metadata=gsutil)
    gcs.put("c", "", metadata={"gcsfuse_mtime": "nonsense"})
    here = mount()
    assert (here / "a").stat().st_mtime_ns == 7_000_000_009
    assert (here / "b").stat().st_mtime == 1234
    assert (here / "c").stat().st_mtime == pytest.approx(here.log_file.stat().st_mtime, abs=600)


def test_links_of_every_generation_of_gcsfuse_are_read(gcs, mount):
    gcs.put("old", "", metadata={"gcsfuse_symlink_target": "first"})
    gcs.put("standard", "second", metadata={"goog-reserved-file-is-symlink": "true"})
    here = mount()
    assert [os.readlink(here / name) for name in ("old", "standard")] == ["first", "second"]


def test_folders_need_no_object_of_their_own(gcs, mount):
    for name in ("a/b/c/1", "a/b/2", "a/3"):
        gcs.put(name, name)
    here = mount("--metadata-cache-ttl-secs=0")
    assert (here / "a/b/c/1").read_text() == "a/b/c/1"
    with fails_with("ENOTEMPTY"):
        (here / "a/b").rmdir()
    subprocess.run(["rm", "-r", here / "a"], check=True)
    assert gcs.names() == [] == os.listdir(here)


@pytest.mark.parametrize("page_size", [1, 2, 1000])
def test_awkward_names_list_the_same_however_pages_fall(gcs, mount, page_size):
    for name in ("foo", "foo.txt", "foo-1", "foo/x", "a//b", "a/./c", "a/é #?%+", ".joist_tmp/1"):
        gcs.put(name, name)
    gcs.configure(page_size=page_size, empty_pages=True)
    for here in (mount(), mount("--metadata-cache-ttl-secs=0")):
        assert os.listdir(here) == ["a", "foo", "foo\n", "foo-1", "foo.txt"]
        assert os.listdir(here / "a") == ["é #?%+"]
        assert (here / "a/é #?%+").read_text() == "a/é #?%+"
        assert (here / "foo\n").read_text() == "foo"
        assert (here / "foo/x").read_text() == "foo/x"


def test_what_a_bucket_cannot_hold_is_refused_at_once(gcs, mount):
    here = mount()
    (here / "file").touch()
    for name, code in (("a\nb", "EINVAL"), ("\udcff", "EINVAL"), (".joist_tmp", "EPERM")):
        with fails_with(code):
            (here / name).touch()
    (here / ("d" * 600)).mkdir()
    with fails_with("ENAMETOOLONG"):
        (here / ("d" * 600) / ("f" * 600)).touch()
    with fails_with("ENOTSUP"):
        os.link(here / "file", here / "link")
    with fails_with("EPERM"):
        os.mkfifo(here / "pipe")
    with fails_with("EFBIG"):
        os.truncate(here / "file", 6 << 40)
    assert gcs.names() == ["d" * 600 + "/", "file"]


def test_an_unlinked_file_stays_usable_and_is_never_stored(gcs, mount):
    path = mount() / "scratch"
    with open(path, "w+b", buffering=0) as file:
        path.unlink()
        file.write(DATA)
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        assert os.pread(file.fileno(), len(DATA), 0) == DATA
        assert os.fstat(file.fileno()).st_nlink == 0
    assert gcs.names() == [] and gcs.state()["requests"]["insert"] == 0


def test_owner_and_modes_are_the_mounts(gcs, mount):
    gcs.put("d/f", "")
    here = mount("--uid=0", "--gid", "0", "--file-mode=640", "--dir_mode=0750")
    (here / "d/f").chmod(0o777)
    assert (here / "d/f").stat().st_mode == stat.S_IFREG | 0o640
    assert (here / "d").stat().st_mode == stat.S_IFDIR | 0o750
