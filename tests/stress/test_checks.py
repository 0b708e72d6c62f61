"""The checks of the other tests fail when an output is broken on purpose."""

import shutil
import zlib

import fastavro
import grouping
import pyarrow.parquet as pq
import pytest
from harness import JOIST
from photo_set import PhotoSet
from test_mount import Ledger
from victims import land_kills, run, succeed

PHOTOS = PhotoSet(100, 50)


def edit_samples(change):
    def edit(output):
        with (output / "part-00001.avro").open("rb") as file:
            reader = fastavro.reader(file)
            samples = sorted(reader, key=lambda sample: int(sample["id"]))
        with (output / "part-00001.avro").open("wb") as file:
            fastavro.writer(file, reader.writer_schema, change(samples))

    return edit


def edit_text(name, change):
    return lambda output: (output / name).write_text(change((output / name).read_text()))


BREAKS = {
    "a lost row": (edit_samples(lambda s: s[1:]), "not whole"),
    "a doubled row": (edit_samples(lambda s: s + s[:1]), "not whole"),
    "another row's image": (edit_samples(lambda s: [s[0] | {"image": s[1]["image"]}]), "is wrong"),
    "a lost shard": (lambda output: (output / "part-00000.avro").unlink(), "lost or doubled"),
    "a lost reject": (edit_text("_rejected.jsonl", lambda t: t.partition("\n")[2]), "rejects"),
    "a wrong count": (edit_text("_summary.json", lambda t: t.replace(": 95", ": 96")), "counts"),
    "a cut report": (edit_text("_report.html", lambda t: t[:4096]), "is cut"),
    "a draft": (lambda output: (output / ".draft").touch(), "left over"),
    "an attempt": (lambda output: (output / "_joist/00000-a.partial").touch(), "left over"),
}


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dataset")
    succeed(JOIST, "images", PHOTOS.write(folder), "-o", folder / "out", "--shard-rows=50")
    PHOTOS.check_finished(folder / "out", "avro", 224)
    return folder / "out"


@pytest.mark.parametrize("fault", BREAKS)
def test_a_broken_dataset_is_noticed(fault, dataset, tmp_path):
    output = shutil.copytree(dataset, tmp_path / "out")
    damage, message = BREAKS[fault]
    damage(output)
    with pytest.raises(AssertionError, match=message):
        PHOTOS.check_at_any_moment(output, "avro")
        PHOTOS.check_finished(output, "avro", 224)


def test_a_lost_or_doubled_group_is_noticed(tmp_path):
    (tmp_path / "rows.json").write_text(grouping.rows_as_json())
    output = tmp_path / "out"
    succeed(*grouping.write_pipeline(tmp_path, tmp_path / "rows.json", output, tmp_path))
    shard = max(output.iterdir(), key=lambda file: file.stat().st_size)
    table = pq.read_table(shard)
    for rows, message in [([0, 0], "doubled"), ([0], "lost")]:
        pq.write_table(table.take(rows), shard)
        with pytest.raises(AssertionError, match=message):
            grouping.check_finished(output)


@pytest.mark.parametrize("stored, ending", [(b"who", ""), (None, "done\n")])
def test_a_partial_or_lost_object_is_noticed(gcs, stored, ending):
    if stored:
        gcs.put("a", stored)
    with pytest.raises(AssertionError, match="lost or partial"):
        Ledger(gcs).check(f"begin a {zlib.crc32(b'whole')}\n{ending}")


def test_a_process_that_stays_is_noticed():
    with pytest.raises(AssertionError, match="left behind"):
        run("sh", "-c", "setsid sleep 600 &", grace=0.1)


def test_kills_that_miss_are_noticed():
    with pytest.raises(AssertionError, match="only 0 of 1"):
        land_kills(1, lambda: False)
