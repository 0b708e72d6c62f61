"""`joist images` on manifests: the cases, column choices, filters and caption cleaning."""

import hashlib
import json
import random
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import CASES, joist, run_images, write_jsonl
from servers import PICTURE

EXPECTED = json.loads((CASES / "manifests/expected.json").read_text())
# Those URLs name example.com. test_http.py sends their paths to a server of its own.
LOCAL_CASES = [name for name in EXPECTED if name != "urls_odd.txt"]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "a.jpg").write_bytes(PICTURE)
    return tmp_path


def run_rows(folder, rows, *flags):
    manifest = write_jsonl(folder / "rows.jsonl", [{"url": "a.jpg", **row} for row in rows])
    return run_images(manifest, folder / "out", *flags)


def by_id(run):
    return {sample["id"]: sample for sample in run.samples}


@pytest.mark.parametrize("name", LOCAL_CASES)
def test_case_gives_its_rows_and_reports(name, tmp_path):
    case = EXPECTED[name]
    options = case.get("options", {})
    flags = ["--tsv-quoting"] if options.get("quoting") else []
    flags += ["--columns", ",".join(options["columns"])] if "columns" in options else []
    manifest = CASES / "manifests" / name

    run = run_images(manifest, tmp_path, "--image-root", CASES / "images", *flags)

    assert run.status == (0 if case["rows"] else 1), run.stderr
    assert sorted((s["id"], s["url"], s["caption"]) for s in run.samples) == sorted(
        (row["id"] or str(number), row["url"], row["caption"])
        for number, row in enumerate(case["rows"], 1)
    )
    assert [{"line": r["line"], "cause": r["cause"]} for r in run.rejected] == case["reported"]
    assert all(r["file"] == str(manifest) and r["detail"] for r in run.rejected)
    assert run.summary["read"] == len(case["rows"]) + len(case["reported"])


def test_files_folders_and_globs_of_mixed_formats_are_each_read_once(folder):
    (folder / "more").mkdir()
    (folder / "more/a.jpg").write_bytes(PICTURE)
    write_jsonl(folder / "one.jsonl", [{"URL": "a.jpg", "TEXT": "one"}])
    (folder / "two.csv").write_text("Caption;Image_URL\ntwo;a.jpg\n")
    (folder / "more/three.tsv").write_text("url\tcaption\na.jpg\tthree\n")
    with pa.output_stream(folder / "more/four.jsonl.zst") as packed:
        packed.write(b'{"url": "a.jpg", "caption": "four"}\n')

    done = joist("images", "one.jsonl", "*.csv", "more", "./one.jsonl", "-o", "out", cwd=folder)

    assert done.returncode == 0, done.stderr
    rows = json.loads(joist("inspect", folder / "out", "--json").stdout)
    assert (rows["read"], rows["written"]) == (4, 4)


def test_a_dataset_inside_the_input_folder_is_not_taken_for_input(folder):
    write_jsonl(folder / "rows.jsonl", ["a.jpg"])
    (folder / "README.txt").write_text("Our pictures\n")
    for name, format in [("a", "parquet"), ("b", "files"), ("c", "avro"), ("a", "parquet")]:
        run = run_images(folder, folder / name, "--format", format)
        assert (run.status, run.summary["read"]) == (0, 1), run.stderr


@pytest.mark.parametrize(
    "flags, named",
    [
        (["--url-column", "link"], "link"),
        (["--caption-column", "alt"], "alt"),
        (["--keep-columns", "score"], "score"),
        (["--checksum-column", "md5"], "md5"),
        (["--license", "CC0"], "license"),
        (["--keep-columns", "caption"], "caption=source_caption"),
        (["--image-root", "nowhere"], "nowhere"),
        (["--size", "big"], "big"),
        (["--size", "0"], "size"),
        (["--format", "hdf5"], "webdataset"),
        (["--quality", "101"], "quality"),
        (["--shard-rows", "0"], "--shard-rows"),
        (["--max-rejected", "50"], "--max-rejected"),
        (["--timeout", "-1"], "timeout"),
        (["--colour"], "--colour"),
    ],
)
def test_a_wrong_setting_is_named_before_anything_is_made(folder, flags, named):
    run = run_rows(folder, [{"caption": "a"}], *flags)
    assert run.status == 2
    assert named in run.stderr
    assert not run.output.exists()


def test_a_fault_in_a_later_manifest_is_found_before_any_work(folder):
    write_jsonl(folder / "1.jsonl", ["a.jpg"])
    write_jsonl(folder / "2.jsonl", [{"link": "a.jpg"}])
    run = run_images(folder, folder / "out")
    assert run.status == 2
    assert "2.jsonl" in run.stderr and "link" in run.stderr
    assert not run.output.exists()


def test_a_missing_manifest_and_an_unusable_folder_are_named(folder):
    missing = run_images(folder / "absent.csv", folder / "out")
    assert missing.status == 2 and "absent.csv" in missing.stderr
    blocked = run_images(write_jsonl(folder / "m.jsonl", ["a.jpg"]), folder / "a.jpg/out")
    assert blocked.status == 1 and "a.jpg/out" in blocked.stderr


def test_licences_match_in_any_case_and_the_rest_count_as_filtered(folder):
    licences = ["CC0", " cc0 ", "CC-BY", "CC-BY-NC", None]
    run = run_rows(
        folder, [{"license": name} for name in licences], "--license", "CC0", "--license=CC-BY"
    )
    assert sorted(by_id(run)) == ["1", "2", "3"]
    assert (run.summary["filters"], run.rejected) == ({"license": 2}, [])


def test_a_run_that_writes_nothing_says_why_and_yields_to_the_corrected_command(folder):
    rows = [{"license": "Attribution License"}] * 3
    run = run_rows(folder, rows, "--license", "Attribution Licence")
    assert (run.status, run.summary["status"]) == (1, "empty")
    assert "filtered" in run.stderr and '"Attribution License" 3' in run.stderr

    assert run_rows(folder, rows, "--license", "Attribution License").summary["written"] == 3


def test_size_and_shape_filters_count_as_filtered(tmp_path):
    names = ["baseline.jpg", "one_pixel.png", "chroma_420_odd_size.jpg", "wide_3000x2.png"]
    manifest = write_jsonl(tmp_path / "m.jsonl", [str(CASES / "images" / n) for n in names])
    flags = ["--image_root", CASES, "--min_size", 2, "--max-aspect-ratio", 3]
    run = run_images(manifest, tmp_path / "out", *flags)
    assert sorted(by_id(run)) == ["1", "3"]
    assert run.summary["filters"] == {"too_small": 1, "bad_aspect_ratio": 1}


def test_too_many_rejects_fail_the_run_and_keep_the_shards(folder):
    rows = [{}, {"url": "gone.jpg"}, {"url": "gone.jpg"}]
    run = run_rows(folder, rows)
    assert (run.status, run.summary["status"], len(run.samples)) == (1, "too_many_rejected", 1)
    assert "file_not_found" in run.stderr and "--max-rejected" in run.stderr
    assert [(r["id"], r["url"], r["line"]) for r in run.rejected] == [
        ("2", "gone.jpg", 2),
        ("3", "gone.jpg", 3),
    ]
    assert run_rows(folder, rows, "--max-rejected", 0.7).status == 0


def test_each_row_is_held_to_its_own_checksum(folder):
    sums = [hashlib.md5(PICTURE).hexdigest().upper(), hashlib.sha256(PICTURE).hexdigest(), None]
    sums += ["0" * 32, "0" * 64, "abc"]
    run = run_rows(folder, [{"sum": value} for value in sums], "--checksum-column", "sum")
    assert sorted(by_id(run)) == ["1", "2", "3"]
    assert [r["cause"] for r in run.rejected] == ["checksum_mismatch"] * 2 + ["bad_checksum"]


def test_kept_columns_keep_their_types_and_may_be_renamed(folder):
    table = {"url": ["a.jpg"], "id": [7], "image_id": [2**60], "tags": [["x"]], "license": ["CC0"]}
    pq.write_table(pa.table(table), folder / "m.parquet")
    flags = ["--id-column", "image_id", "--keep-columns", "id=row,tags,license"]
    [sample] = run_images(folder / "m.parquet", folder / "out", *flags).samples
    del sample["image"]
    assert sample == {
        "id": str(2**60),
        "url": "a.jpg",
        "caption": "",
        "row": 7,
        "tags": ["x"],
        "license": "CC0",
    }


@pytest.mark.parametrize(
    "values, stored",
    [
        ([1, 0.5], [1.0, 0.5]),
        ([1, "a"], ["1", "a"]),
        ([{"a": 1}, {"b": 2}], ['{"a": 1}', '{"b": 2}']),
    ],
)
def test_a_kept_column_gets_a_type_that_suits_every_file(folder, values, stored):
    for number, value in enumerate(values):
        write_jsonl(folder / f"{number}.jsonl", [{"url": "a.jpg", "score": value}])
    samples = by_id(run_images(folder, folder / "out", "--keep-columns", "score"))
    assert [samples[id]["score"] for id in "12"] == stored


def test_times_in_different_units_are_refused(folder):
    for unit in ["ns", "us"]:
        table = pa.table({"url": ["a.jpg"], "seen": pa.array([1], pa.timestamp(unit))})
        pq.write_table(table, folder / f"{unit}.parquet")
    run = run_images(folder, folder / "out", "--keep-columns", "seen")
    assert run.status == 2 and '"seen"' in run.stderr and "us.parquet" in run.stderr


def test_wide_rows_make_shorter_shards_that_a_resumed_run_cuts_alike(folder):
    rows = [{"caption": "x" * 500_000}] * 50
    shards = run_rows(folder, rows).summary["shards"]
    assert [shard["samples"] for shard in shards] == [21, 21, 8]
    (folder / "out" / shards[1]["name"]).unlink()
    assert sorted(int(sample["id"]) for sample in run_rows(folder, rows).samples) == [*range(1, 51)]


def test_a_run_that_wrote_nothing_is_tried_afresh(folder):
    assert run_rows(folder, [{"url": "late.jpg"}]).status == 1
    (folder / "late.jpg").write_bytes(PICTURE)
    assert run_rows(folder, [{"url": "late.jpg"}]).summary["written"] == 1


def test_an_overlong_line_is_one_reject(folder):
    run = run_rows(folder, [{}, {"caption": "x" * 2_000_000}, {}])
    assert (len(run.samples), [r["cause"] for r in run.rejected]) == (2, ["line_too_long"])


def clean_in_python(text):
    text = re.sub(r"\s+", " ", re.sub(r"http\S+", "", text.lower()))
    return text.translate(dict.fromkeys(map(ord, "()[].,|:;?!=+~-/{}"), ",")).strip(" ,")


def test_cleaning_agrees_with_python_on_random_captions(folder):
    pieces = [*"()[].,|:;?!=+~-/{}'\"_ \t\n\x1c\x85\xa0\u2003\u200bAzÉİΣẞ東🌅", "http", "HTTP://x"]
    rng = random.Random(1)
    captions = ["".join(rng.choices(pieces, k=rng.randrange(12))) for _ in range(3000)]
    captions += ["(Hi) A-b ok?!"]
    rows = [{"caption": caption} for caption in captions]

    samples = by_id(run_rows(folder, rows, "--clean-captions", "--size", 1))

    cleaned = [samples[str(number)]["caption"] for number in range(1, len(rows) + 1)]
    assert cleaned == list(map(clean_in_python, captions))
    assert cleaned[-1] == "hi, a,b ok"


def test_lower_casing_follows_unicode_in_any_locale(tmp_path):
    flags = ["--image-root", CASES, "--clean-captions"]
    turkish = {"LC_ALL": "tr_TR.UTF-8"}
    run = run_images(CASES / "manifests/lower_case.jsonl", tmp_path, *flags, env=turkish)
    rows = EXPECTED["lower_case.jsonl"]["rows"]
    assert {i: s["caption"] for i, s in by_id(run).items()} == {r["id"]: r["lower"] for r in rows}


def test_a_dry_run_prints_the_stages_and_makes_nothing(folder):
    run = run_rows(folder, [{}], "--dry-run")
    assert run.status == 0 and "PrepareImages" in run.stdout
    assert not run.output.exists()
