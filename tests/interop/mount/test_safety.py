"""A failed or killed write publishes nothing, and a concurrent change gives ESTALE."""

import os
import random
import subprocess
import sys

import pytest
from emulator import wait_until
from mounts import MB, fails_with

DATA = random.Random(2).randbytes(20 * MB)
DIE = "import os, signal, sys, threading, mmap\ndie = lambda: os.kill(os.getpid(), signal.{})\n"
WRITERS = {
    "small": "f = open(sys.argv[1], 'wb', 0); f.write(b'half'); die()",
    "large": "f = open(sys.argv[1], 'wb', 0); f.write(bytes(20 << 20)); die()",
    "before_writing": "f = open(sys.argv[1], 'wb'); die()",
    "in_a_thread": "f = open(sys.argv[1], 'ab', 0)\n"
    "threading.Thread(target=lambda: (f.write(b'half'), die())).start()",
    "after_running_a_program": "import subprocess\n"
    "f = open(sys.argv[1], 'wb', 0); f.write(b'half'); os.system('true')\n"
    "subprocess.run(['true']); die()",
    "after_closing_a_duplicate": "f = open(sys.argv[1], 'wb', 0); f.write(b'half')\n"
    "os.close(os.dup(f.fileno())); die()",
    "through_a_mapping": "f = open(sys.argv[1], 'w+b'); f.truncate(9)\n"
    "m = mmap.mmap(f.fileno(), 0); m[:4] = b'half'; die()",
}


def assert_untouched(gcs, here):
    """Both the bucket and the mount show "old" as it was and no "new", at once."""
    assert gcs.get("old") == b"precious" and gcs.stat("new") is None
    assert (here / "old").stat().st_size == 8 and (here / "old").read_bytes() == b"precious"
    assert not (here / "new").exists() and os.listdir(here) == ["old"]
    here.stop()
    assert gcs.names() == ["old"] and gcs.get("old") == b"precious"


@pytest.mark.parametrize("writer", WRITERS)
def test_a_killed_writer_publishes_nothing(gcs, mount, writer):
    gcs.put("old", "precious")
    here = mount()
    for name, signal in (("old", "SIGKILL"), ("new", "SIGTERM")):
        script = DIE.format(signal) + WRITERS[writer]
        assert subprocess.run([sys.executable, "-c", script, here / name]).returncode < 0
    assert "was killed" in here.log
    assert_untouched(gcs, here)


@pytest.mark.parametrize("shell", ["bash", "sh"])
@pytest.mark.parametrize("command", ["echo half; kill -9 $$", "kill -9 $$"])
def test_a_killed_command_whose_output_is_redirected_publishes_nothing(gcs, mount, shell, command):
    gcs.put("old", "precious")
    here = mount()
    script = f"sh -c '{command}' > old 3>&1; sh -c '{command}' > new; true"
    subprocess.run([shell, "-c", script], cwd=here, check=True)
    assert_untouched(gcs, here)


@pytest.mark.parametrize("shell", ["bash", "sh"])
def test_what_a_shell_writes_is_stored_once_and_before_its_next_command(gcs, mount, shell):
    script = """echo a > builtin; /bin/echo b > program; sh -c 'echo c; exit 3' > failed 2>&1
        { echo d; /bin/echo e; echo f; } > group; : > empty; echo g >> builtin
        echo h | cat > piped; kill -9 $$"""
    subprocess.run([shell, "-c", script], cwd=mount())
    stored = {name: gcs.get(name).decode().split() for name in gcs.names()}
    assert stored == {
        "builtin": ["a", "g"],
        "program": ["b"],
        "failed": ["c"],
        "group": ["d", "e", "f"],
        "empty": [],
        "piped": ["h"],
    }
    assert gcs.state()["requests"]["insert"] == 7


def test_a_killed_writer_spares_the_file_that_it_had_renamed_its_own_over(gcs, mount):
    gcs.put("old", "precious")
    here = mount()
    script = DIE.format("SIGKILL") + "f = open('new', 'wb', 0); os.rename('new', 'old'); die()"
    subprocess.run([sys.executable, "-c", script], cwd=here)
    assert_untouched(gcs, here)


def test_a_killed_writer_in_a_container_beneath_the_mount_publishes_nothing(gcs, mount):
    gcs.put("old", "precious")
    here = mount()
    script = "sh -c 'echo half; kill -9 $$' > old; true"
    subprocess.run(["unshare", "--pid", "--fork", "sh", "-c", script], cwd=here, check=True)
    assert_untouched(gcs, here)


def test_a_writer_that_the_mount_cannot_see_is_warned_of_once(gcs, mount):
    here = mount(wrapper=["unshare", "--pid", "--kill-child"])
    for name in "ab":
        (here / name).write_text(name)
    assert (gcs.get("b"), here.log.count("outside this mount's PID namespace")) == (b"b", 1)
    here.kill()


@pytest.mark.parametrize("size", [3 * MB, len(DATA)])
def test_an_append_is_stored_when_the_service_will_not_compose_onto_the_object(gcs, mount, size):
    """As after a lifecycle rule has moved the object to another storage class."""
    gcs.put("log", DATA[:size])
    gcs.inject(400, "compose")
    with open(mount() / "log", "ab") as file:
        file.write(b"more")
    assert (gcs.state()["hits"], gcs.get("log") == DATA[:size] + b"more") == ([1], True)


def test_without_streaming_writes_an_append_makes_no_temporary_object(gcs, mount):
    gcs.put("log", DATA[: 3 * MB])
    with open(mount("--enable-streaming-writes=false") / "log", "ab") as file:
        file.write(b"more")
    assert gcs.get("log") == DATA[: 3 * MB] + b"more"
    assert not [entry for entry in gcs.state()["log"] if "_tmp" in entry["name"]]


def test_a_folder_that_a_hierarchical_bucket_keeps_does_not_come_back(gcs, mount):
    gcs.put("from/file", "text")
    gcs.configure(empty_folder="from/")
    here = mount()
    os.rename(here / "from", here / "to")
    assert os.listdir(here) == ["to"]


def test_exiting_without_closing_stores_the_file(gcs, mount):
    script = """import os, sys, threading, time
os.write(os.open(sys.argv[1], os.O_WRONLY | os.O_CREAT), b"all")
for _ in range(4): threading.Thread(target=time.sleep, args=[60]).start()
os._exit(0)"""
    subprocess.run([sys.executable, "-c", script, mount() / "file"], check=True)
    assert gcs.get("file") == b"all"


def test_killed_workers_that_only_inherited_a_file_do_it_no_harm(gcs, mount):
    here = mount()
    with open(here / "results", "wb", buffering=0) as file, open(here / "empty", "wb"):
        file.write(b"first ")
        worker = subprocess.Popen("true", preexec_fn=lambda: os.kill(os.getpid(), 9))
        assert worker.wait() == -9
        assert gcs.names() == []
        file.write(b"second")
    assert gcs.get("results") == b"first second" and gcs.get("empty") == b""


def test_each_of_two_opens_stores_on_its_own_close(gcs, mount):
    path = mount() / "file"
    with open(path, "wb", buffering=0) as first:
        with open(path, "ab") as second:
            second.write(b"second")
        assert gcs.get("file") == b"second"
        first.write(b"SE")
    assert gcs.get("file") == b"SEcond"


def test_a_killed_server_publishes_nothing(gcs, mount):
    gcs.put("old", "precious")
    here = mount()
    file = os.open(here / "old", os.O_WRONLY | os.O_TRUNC)
    os.write(file, DATA)
    wait_until(lambda: len(gcs.names()) > 1)
    here.kill()
    with pytest.raises(OSError, match="not connected|abort"):
        os.close(file)
    assert gcs.get("old") == b"precious" and os.listdir(mount()) == ["old"]


def test_ending_the_mount_drops_what_is_still_open_and_its_parts(gcs, mount):
    here = mount()
    file = os.open(here / "new", os.O_WRONLY | os.O_CREAT)
    os.write(file, DATA)
    here.stop()
    with pytest.raises(OSError, match="not connected|abort"):
        os.close(file)
    assert gcs.names() == [] and "gs://bucket/new are not stored" in here.log


@pytest.mark.parametrize(
    ("size", "operation", "status", "code"),
    [
        (10, "insert", 503, "EIO"),
        (10, "insert", 403, "EACCES"),
        (len(DATA), "insert", 503, "EIO"),
        (len(DATA), "compose", 503, "EIO"),
    ],
)
def test_close_fails_when_the_upload_does(gcs, mount, size, operation, status, code):
    gcs.put("old", "precious")
    here = mount("--max-retry-attempts=2")
    gcs.inject(status, operation, times=-1)
    for name in ("old", "new"):
        with fails_with(code):
            (here / name).write_bytes(DATA[:size])
    gcs.heal()
    assert "An injected fault" in here.log
    assert_untouched(gcs, here)


@pytest.mark.parametrize("size", [10, len(DATA)])
@pytest.mark.parametrize("existed", [False, True])
def test_the_second_of_two_writers_gets_estale(gcs, mount, size, existed):
    if existed:
        gcs.put("file", "old")
    ours, theirs = mount(), mount()
    with fails_with("ESTALE"), open(ours / "file", "wb", buffering=0) as file:
        file.write(DATA[:size])
        (theirs / "file").write_text("theirs")
        os.listdir(ours)
    assert gcs.get("file") == b"theirs" == (ours / "file").read_bytes()


def test_a_change_from_before_the_open_is_no_conflict(gcs, mount):
    gcs.put("file", "old")
    path = mount() / "file"
    assert path.read_text() == "old"
    gcs.put("file", "newer")
    with open(path, "a") as file:
        file.write(" still")
    assert gcs.get("file") == b"newer still"


@pytest.mark.parametrize("change", ["replaced", "deleted"])
def test_a_reader_gets_estale_and_never_the_new_bytes(gcs, mount, change):
    gcs.put("file", DATA)
    path = mount() / "file"
    with open(path, "rb", buffering=0) as file:
        assert file.read(100) == DATA[:100]
        gcs.put("file", DATA[::-1]) if change == "replaced" else gcs.delete("file")
        with fails_with("ESTALE"):
            os.pread(file.fileno(), 100, 15 * MB)
        assert (path.read_bytes() == DATA[::-1]) if change == "replaced" else not path.exists()


def test_other_machines_changes_show_at_once_without_a_ttl(gcs, mount):
    path = mount("--metadata-cache-ttl-secs=0") / "file"
    assert not path.exists()
    for text in ("one", "two", "longer"):
        gcs.put("file", text)
        assert path.read_text() == text
    gcs.delete("file")
    assert not path.exists()


def test_a_new_file_of_another_machine_is_found_right_after_a_listing(gcs, mount):
    folder = mount() / "checkpoint"
    folder.mkdir()
    assert os.listdir(folder) == []
    gcs.put("checkpoint/rank1", "text")
    assert (folder / "rank1").read_text() == "text"


def test_exclusive_creation_loses_to_another_machine(gcs, mount):
    ours = mount("--metadata-cache-negative-ttl-secs=-1")
    for name in ("folder/", "link", "lock"):
        assert not (ours / name).exists()
        gcs.put(name, "")
    os.makedirs(ours / "folder", exist_ok=True)
    with fails_with("EEXIST"):
        os.symlink("target", ours / "link")
    with fails_with("ESTALE"), open(ours / "lock", "x") as file:
        file.write("ours")
    assert gcs.get("lock") == b"" == gcs.get("link")


def test_a_listing_under_way_does_not_undo_later_changes(gcs, mount):
    gcs.put("d/changed", "old")
    here = mount()
    with open(here / "d/changed", "w") as file:
        file.write("newer")
        gcs.inject("stall", "list", after=1)
        lister = subprocess.Popen(["ls", here / "d"], stdout=subprocess.DEVNULL)
        gcs.wait_until_held()
    gcs.heal()
    assert lister.wait() == 0
    assert (here / "d/changed").read_text() == "newer"


def test_a_failed_rename_of_a_folder_leaves_it_whole(gcs, mount):
    names = [f"from/{number}" for number in range(9)]
    for name in names:
        gcs.put(name, name)
    here = mount()
    gcs.inject(403, "copy", skip=5)
    with fails_with("EACCES"):
        os.rename(here / "from", here / "to")
    assert gcs.names() == names and os.listdir(here) == ["from"]


def test_a_rename_that_cannot_delete_shows_both_folders_as_they_are(gcs, mount):
    gcs.put("from/file", "text")
    here = mount()
    assert (here / "from/file").read_text() == "text"
    gcs.inject(403, "delete")
    with fails_with("EACCES"):
        os.rename(here / "from", here / "to")
    (here / "from/file").unlink()
    assert gcs.names() == ["to/file"] and (here / "to/file").read_text() == "text"


def test_rename_and_unlink_act_on_names_as_they_are_now(gcs, mount):
    here = mount("--metadata-cache-negative-ttl-secs=-1")
    for name in ("source", "doomed"):
        (here / name).write_text("old")
    assert not (here / "target").exists()
    for name in ("source", "doomed", "target"):
        gcs.put(name, f"new {name}")
    os.rename(here / "source", here / "target")
    (here / "doomed").unlink()
    assert gcs.names() == ["target"] and (here / "target").read_text() == "new source"


def test_damage_in_transit_is_never_served_for_a_small_file(gcs, mount):
    gcs.put("file", DATA[:MB])
    path = mount() / "file"
    gcs.inject("corrupt", "read", times=-1)
    with fails_with("EIO"):
        path.read_bytes()
    gcs.heal()
    assert path.read_bytes() == DATA[:MB]
