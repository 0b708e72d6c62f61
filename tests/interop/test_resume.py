"""Nothing is lost or doubled: interruptions, full disks, second runs, retries and overwriting."""

import ctypes
import re
import resource
import shlex
import signal
import subprocess
import threading

import pytest
from emulator import wait_until
from harness import JOIST, joist, run_images, write_jsonl
from servers import PICTURE, Site, in_turn, reply

PRIVATE = "--allow-private-hosts"


@pytest.fixture
def site():
    with Site() as site:
        yield site


def start(manifest, output, *flags):
    command = [JOIST, "images", manifest, "--output", output, *map(str, flags)]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def hold(site, path):
    """Makes requests for `path` hang until the event is set."""
    release = threading.Event()
    site.routes[path] = lambda exchange: release.wait(60) and reply()(exchange)
    return release


def ids(run):
    return sorted(int(sample["id"]) for sample in run.samples)


def numbered(site, tmp_path, rows):
    return write_jsonl(tmp_path / "m.jsonl", [site.url(f"/{n}") for n in range(1, rows + 1)])


def local(tmp_path, rows):
    (tmp_path / "a.jpg").write_bytes(PICTURE)
    return write_jsonl(tmp_path / "m.jsonl", ["a.jpg"] * rows)


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_rows_with_one_url_share_one_fetch(site, tmp_path):
    urls = [site.url(f"/{n % 20}") for n in range(3000)]
    run = run_images(write_jsonl(tmp_path / "m.jsonl", urls), tmp_path / "out", PRIVATE)
    assert (ids(run), len(site.seen)) == (list(range(1, 3001)), 20)


@pytest.mark.parametrize("how, status", [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_an_interrupted_run_redoes_only_its_unfinished_shard(site, tmp_path, how, status):
    manifest, output = numbered(site, tmp_path, 200), tmp_path / "out"
    flags = [PRIVATE, "--shard-rows", 10, "--threads", 1]
    release = hold(site, "/15")
    with start(manifest, output, *flags) as first:
        # One thread finishes the later shards too: waiting is not work.
        wait_until(lambda: len(list(output.glob("part-*"))) == 19)
        first.send_signal(how)
        assert first.wait(10) == status
    assert not (output / "_summary.json").exists()
    assert not (output / "part-00001.avro").exists()
    release.set()
    site.seen.clear()

    run = run_images(manifest, output, *flags)

    assert (run.status, ids(run)) == (0, list(range(1, 201)))
    assert sorted(seen.path for seen in site.seen) == [f"/{n}" for n in range(11, 21)]
    assert {path.suffix for path in (output / "_joist").iterdir()} == {"", ".receipt"}


def test_no_draft_is_ever_among_the_shards_for_a_kill_to_leave(tmp_path):
    manifest, output = local(tmp_path, 2), tmp_path / "out"
    output.mkdir()
    libc, in_create = ctypes.CDLL(None), 0x100
    with open(libc.inotify_init(), "rb", buffering=0) as events:
        assert libc.inotify_add_watch(events.fileno(), bytes(output), in_create) >= 0
        assert run_images(manifest, output).status == 0
        assert re.findall(rb"[\w.-]{5,}", events.read(65536)) == [b"_joist"]


def test_a_shard_with_a_receipt_gets_its_name_on_resuming(tmp_path):
    manifest, output = local(tmp_path, 2), tmp_path / "out"
    written = run_images(manifest, output).summary["shards"]
    attempt = (output / "_joist/00000.receipt").read_text().split('"attempt":"')[1][:16]
    (output / "part-00000.avro").rename(output / f"_joist/00000-{attempt}.partial")
    (tmp_path / "a.jpg").unlink()

    run = run_images(manifest, output)

    assert (run.summary["shards"], ids(run)) == (written, [1, 2])


@pytest.mark.parametrize("format", ["avro", "parquet", "files"])
def test_a_full_disk_fails_clearly_and_resumes_once_there_is_room(tmp_path, small_disk, format):
    manifest, output = local(tmp_path, 40), small_disk.folder / "out"
    flags = ["--encode", "npy", "--shard-rows", 2, "--format", format]
    full = run_images(manifest, output, *flags)
    assert full.status == 1 and "No space left" in full.stderr
    assert not (output / "_summary.json").exists()
    assert list(output.glob("part-*"))

    small_disk.resize(20 << 20)

    assert run_images(manifest, output, *flags).summary["written"] == 40
    assert joist("inspect", output).returncode == 0


def test_a_limit_on_file_size_ends_the_run_at_once_and_leaves_no_partial_shard(site, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    manifest = numbered(site, tmp_path, 9)
    run = run_images(manifest, tmp_path / "out", PRIVATE, "--encode", "npy", preexec_fn=limit)
    assert run.status == 1 and "too large" in run.stderr and "resumes" in run.stderr
    assert len(site.times("/1")) == 1
    assert sorted(path.name for path in run.output.rglob("*")) == ["_joist", "job", "lock"]


def test_a_second_run_at_the_same_time_is_refused_even_with_overwrite(site, tmp_path):
    manifest, output = numbered(site, tmp_path, 2), tmp_path / "out"
    release = hold(site, "/2")
    with start(manifest, output, PRIVATE) as first:
        wait_until(lambda: site.times("/2"))
        second = run_images(manifest, output, PRIVATE, "--overwrite")
        release.set()
        assert first.wait(30) == 0
    assert second.status == 2 and "another run" in second.stderr
    assert ids(second) == [1, 2]


def test_other_settings_or_inputs_are_refused_and_change_nothing(tmp_path):
    manifest, output = local(tmp_path, 3), tmp_path / "out"
    run_images(manifest, output)
    before = snapshot(output)

    resized = run_images(manifest, output, "--size", 64)
    misnamed = run_images(manifest, output, "--overwrite", "--url-column", "link")
    manifest.write_text(manifest.read_text().replace("a.jpg", "b.jpg", 1))
    edited = run_images(manifest, output)

    assert (resized.status, misnamed.status, edited.status) == (2, 2, 2)
    assert '"224x224"' in resized.stderr and "--overwrite" in resized.stderr
    assert "m.jsonl has changed" in edited.stderr
    assert snapshot(output) == before


def test_the_same_job_spelt_otherwise_finds_nothing_to_do(tmp_path):
    manifest, output = local(tmp_path, 3), tmp_path / "out"
    run_images(manifest, output)
    before = snapshot(output)
    manifest.touch()

    again = joist("images", "m.jsonl", "-o", "out/", "--size=224x224", "--retries=9", cwd=tmp_path)

    assert again.returncode == 0, again.stderr
    assert snapshot(output) == before


def test_a_list_of_rejects_that_has_lost_a_line_is_not_passed_on(tmp_path):
    local(tmp_path, 0)
    manifest = write_jsonl(tmp_path / "m.jsonl", ["a.jpg", "a.jpg", "gone.jpg", "gone.jpg"])
    [rejects] = run_images(manifest, tmp_path / "out").output.glob("_joist/*.rejects")
    rejects.write_text(rejects.read_text().partition("\n")[2])

    again = run_images(manifest, tmp_path / "out")

    assert again.status == 1 and f"{rejects} is damaged" in again.stderr
    assert len(again.rejected) == 2


def test_a_deleted_shard_is_written_again(tmp_path):
    manifest, output = local(tmp_path, 6), tmp_path / "out"
    run_images(manifest, output, "--shard-rows", 2)
    (output / "part-00001.avro").unlink()
    assert ids(run_images(manifest, output, "--shard-rows", 2)) == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("name", ["000000002.jpg", "metadata.jsonl"])
def test_a_folder_shard_that_has_lost_a_file_is_written_again(tmp_path, name):
    manifest, output = local(tmp_path, 3), tmp_path / "out"
    run_images(manifest, output, "--format", "files")
    (output / "part-00000" / name).unlink()
    assert run_images(manifest, output, "--format", "files").status == 0
    assert joist("inspect", output).returncode == 0


def test_the_deleted_shard_of_a_retry_is_written_again(site, tmp_path):
    manifest, output = numbered(site, tmp_path, 3), tmp_path / "out"
    site.routes = {"/2": in_turn(reply(503), reply())}
    run_images(manifest, output, PRIVATE, "--retries", 0, "--retry-rejected")
    (output / "part-00001.avro").unlink()
    assert ids(run_images(manifest, output, PRIVATE)) == [1, 2, 3]


def test_overwrite_deletes_only_what_joist_recorded(tmp_path):
    manifest, output = local(tmp_path, 4), tmp_path / "out"
    run_images(manifest, output, "--format", "files", "--shard-rows", 1)
    (output / "notes.txt").write_text("mine")

    for stranger in [output / "part-00003/label.txt", output / "part-mine.avro"]:
        stranger.write_text("mine")
        refused = run_images(manifest, output, "--overwrite")
        assert refused.status == 2 and stranger.name in refused.stderr
        stranger.unlink()
        assert joist("inspect", output).returncode == 0

    assert ids(run_images(manifest, output, "--overwrite")) == [1, 2, 3, 4]
    assert sorted(path.name for path in output.glob("[!_]*")) == ["notes.txt", "part-00000.avro"]


def test_retry_rejected_adds_only_the_rows_that_failed_in_passing(site, tmp_path):
    manifest, output = numbered(site, tmp_path, 10), tmp_path / "out"
    flags = [PRIVATE, "--shard-rows", 4, "--retries", 0]
    site.routes = {"/2": reply(503), "/5": reply(404), "/9": reply(500)}
    first = run_images(manifest, output, *flags)
    assert "--retry-rejected" in first.stderr
    kept = {path: path.read_bytes() for path in output.glob("part-*")}

    for mended, left in [("/2", ["5", "9"]), ("/9", ["5"]), ("/5", ["5"])]:
        del site.routes[mended]
        site.seen.clear()
        run = run_images(manifest, output, *flags, "--retry-rejected")
        assert sorted(row["id"] for row in run.rejected) == left
        assert ids(run) == [n for n in range(1, 11) if str(n) not in left]
        assert (run.summary["read"], run.summary["rejected"]) == (10, len(left))
        assert {seen.path for seen in site.seen} <= {"/2", "/9"}
        assert joist("inspect", output).returncode == 0
    assert all(path.read_bytes() == data for path, data in kept.items())


def test_an_interrupted_retry_resumes(site, tmp_path):
    manifest, output = numbered(site, tmp_path, 12), tmp_path / "out"
    flags = [PRIVATE, "--shard-rows", 2, "--retries", 0]
    site.routes = {f"/{n}": reply(503) for n in range(1, 13, 2)}
    run_images(manifest, output, *flags)
    site.routes.clear()
    release = hold(site, "/5")
    with start(manifest, output, *flags, "--retry-rejected") as retry:
        wait_until(lambda: len(list(output.glob("part-*"))) == 8)
        retry.kill()
    release.set()

    run = run_images(manifest, output, *flags, "--retry-rejected")

    assert (ids(run), run.rejected) == (list(range(1, 13)), [])


@pytest.mark.parametrize("rows", [3, 5000])
def test_refused_hosts_name_the_flag_and_the_amended_command_works(site, tmp_path, rows):
    manifest = write_jsonl(tmp_path / "m.jsonl", [site.url(f"/{n % 9}") for n in range(rows)])
    refused = run_images(manifest, tmp_path / "out", "--size", 8)
    assert refused.status != 0 and PRIVATE in refused.stderr
    assert (site.seen, (refused.output / "_summary.json").exists()) == ([], rows == 3)

    run = run_images(manifest, tmp_path / "out", "--size", 8, PRIVATE)

    assert (run.summary["written"], run.rejected) == (rows, [])


@pytest.mark.parametrize("first_is_inside", [False, True])
def test_images_elsewhere_need_their_root(tmp_path, first_is_inside):
    root = tmp_path / "it's $(here)"
    for folder in [tmp_path / "lists", root / "0", root / "1"]:
        folder.mkdir(parents=True)
        (folder / "a.jpg").write_bytes(PICTURE)
    outside = [f"../{root.name}/{n % 2}/a.jpg" for n in range(200)]
    manifest = write_jsonl(tmp_path / "lists/m.jsonl", ["a.jpg"] * first_is_inside + outside)
    refused = run_images(manifest, tmp_path / "out")
    assert refused.status == (1 if first_is_inside else 2)

    advice = shlex.split(refused.stderr.rpartition(" add ")[2])
    run = run_images(manifest, tmp_path / "out", *advice)

    assert advice[:2] == ["--image-root", str(root)]
    assert (run.status, len(run.samples)) == (0, 200 + first_is_inside)
