"""MLTransform, ValidateData and ValidateModel against scikit-learn, pandas and NumPy."""

import io
import json
import string

import numpy as np
import pandas as pd
import pytest
from browser import MARKUP, Page, needs_browser
from chains import run_chain, step
from harness import ROOT
from PIL import Image
from scipy.stats import ks_2samp
from sklearn import metrics, preprocessing
from sklearn.feature_extraction.text import CountVectorizer

STORED = ROOT / "tests/stored/ml/1"


def frame(rows, seed=1, shift=0.0):
    random = np.random.default_rng(seed)
    price = random.lognormal(3 + shift, 1, rows)
    price[random.random(rows) < 0.05] = np.nan
    words = [f"wörd{rank}" for rank in random.zipf(1.5, rows)]
    return pd.DataFrame({"price": price, "word": words, "stars": random.integers(1, 6, rows)})


def operation(kind, column, **config):
    return step(kind, columns=[column], **config)


def test_write_mode_agrees_with_scikit_learn_and_read_mode_with_write_mode(tmp_path):
    data = frame(60_000)
    data = data.assign(z=data.price, unit=data.price, wide=data.stars, band=data.price)
    operations = [
        operation("ScaleToZScore", "z"),
        operation("ScaleTo01", "unit"),
        operation("ScaleByMinMax", "wide", min_value=-1, max_value=3),
        operation("ApplyBuckets", "stars", bucket_boundaries=[2, 4.5]),
        operation("Bucketize", "band", num_buckets=10),
        operation("ComputeAndApplyVocabulary", "word", top_k=300),
    ]
    write = step(
        "MLTransform", write_artifact_location="saved", keep_scalars=True, transforms=operations
    )

    got = run_chain(tmp_path, data, write).table().sort_by("key")
    replayed = run_chain(tmp_path, data[:999], step("MLTransform", read_artifact_location="saved"))

    assert replayed.rows == got[:999].to_pylist()
    for column, scaler in [
        ("z", preprocessing.StandardScaler()),
        ("unit", preprocessing.MinMaxScaler()),
        ("wide", preprocessing.MinMaxScaler((-1, 3))),
    ]:
        np.testing.assert_allclose(
            got[column], scaler.fit_transform(data[[column]])[:, 0], 1e-6, 1e-9
        )
    assert got["stars"].to_pylist() == np.digitize(data.stars, [2, 4.5]).tolist()
    bands = pd.Series(got["band"].to_numpy())
    assert (bands - data.price.rank(pct=True) * 10 + 0.5).abs().max() < 0.5 + 10 * 0.002
    counts = data.word.value_counts().items()
    vocabulary = [word for _, word in sorted(((n, w) for w, n in counts), reverse=True)][:300]
    assert (tmp_path / "saved/vocabulary_word.txt").read_text().split() == vocabulary
    assert got["word"].to_pylist() == pd.Index(vocabulary).get_indexer(data.word).tolist()


def test_operations_on_lists_agree_with_scikit_learn(tmp_path):
    data = frame(3000).fillna(1.0)
    texts = [f"{a}, {b} {a}" for a, b in zip(data.word, data.word[::-1], strict=True)]
    pairs = data[["price", "stars"]].to_numpy()
    operations = [
        operation("ScaleToZScore", "each", elementwise=True),
        operation("ScaleTo01", "all"),
        operation("Bucketize", "bands", num_buckets=4),
        operation(
            "ComputeAndApplyVocabulary",
            "text",
            split_string_by_delimiter=", ",
            frequency_threshold=7,
        ),
    ]
    columns = {"each": pairs.tolist(), "all": pairs.tolist(), "bands": pairs[:, 0], "text": texts}
    write = step("MLTransform", write_artifact_location="saved", transforms=operations)

    got = run_chain(tmp_path, columns, write).table().sort_by("key").to_pydict()

    np.testing.assert_allclose(got["each"], preprocessing.scale(pairs), 1e-6, 1e-9)
    np.testing.assert_allclose(
        np.ravel(got["all"]), preprocessing.minmax_scale(pairs.ravel()), 1e-6
    )
    bands = preprocessing.KBinsDiscretizer(
        4, encode="ordinal", quantile_method="averaged_inverted_cdf"
    )
    assert got["bands"] == bands.fit_transform(pairs[:, :1]).tolist()
    counter = CountVectorizer(token_pattern="[^, ]+")
    counts = zip(
        counter.fit_transform(texts).sum(0).A1, counter.get_feature_names_out(), strict=True
    )
    kept = [word for count, word in sorted(counts, reverse=True) if count >= 7]
    ids = {word: id for id, word in enumerate(kept)}
    tokens = map(counter.build_analyzer(), texts)
    assert got["text"] == [[ids.get(word, -1) for word in words] for words in tokens]


def test_tokens_of_every_length_reach_the_vocabulary_whole(tmp_path):
    tokens = [(string.ascii_letters * 4)[length : 2 * length] for length in range(1, 100)]
    operations = [operation("ComputeAndApplyVocabulary", "word")]
    write = step("MLTransform", write_artifact_location="saved", transforms=operations)
    rows = run_chain(tmp_path, {"word": tokens}, write).rows
    vocabulary = (tmp_path / "saved/vocabulary_word.txt").read_text().split()
    assert [vocabulary[row["word"][0]] for row in rows] == tokens


def test_artifacts_and_statistics_go_to_a_bucket_and_come_back(tmp_path, gcs):
    def run(*steps):
        return run_chain(tmp_path, {"word": ["b", "a", "a"]}, *steps, env=gcs.env).rows

    operations = [operation("ComputeAndApplyVocabulary", "word")]
    first = run(
        step("ValidateData", statistics_path=gcs.path("s/s.json"), pass_rows=True),
        step("MLTransform", write_artifact_location=gcs.path("saved"), transforms=operations),
    )
    second = run(
        step("ValidateData", baseline_path=gcs.path("s/s.json"), pass_rows=True),
        step("MLTransform", read_artifact_location=gcs.path("saved")),
    )
    assert first == second and [row["word"] for row in first] == [[1], [0], [0]]
    assert gcs.get("saved/vocabulary_word.txt") == b"a\nb\n"


def test_files_of_format_version_1_are_still_read(tmp_path):
    columns = {"price": [15.0, 40.0], "word": ["dog", "emu"], "stars": [1, 5]}
    replay = step("MLTransform", read_artifact_location=str(STORED / "artifacts"))
    rows = run_chain(tmp_path, columns, replay).rows
    assert [(r["price"], r["word"], r["stars"]) for r in rows] == [(-0.5, 1, 0), (2.0, 40, 1)]

    compare = step(
        "ValidateData", baseline_path=str(STORED / "statistics.json"), ignore_drift=["key"]
    )
    same = {
        "price": [10.0, 30.0, 10.0, 30.0],
        "word": ["cat", "cat", "cat", "dog"],
        "stars": [1, 2, 3, 4],
    }
    assert run_chain(tmp_path, same, compare).status == 0
    assert '"word" has drifted by 0.750' in run_chain(tmp_path, columns, compare).stderr


def describe(folder, columns, **config):
    run = run_chain(folder, columns, step("ValidateData", statistics_path="s.json", **config))
    document = json.loads((folder / "s.json").read_text())
    return run, document, {column["name"]: column for column in document["columns"]}


@pytest.mark.parametrize("rows", [3000, 100_000])
def test_statistics_agree_with_pandas(tmp_path, rows):
    data = frame(rows)
    run, document, columns = describe(tmp_path, data)

    assert document["rows"] == rows and len(run.table()) == len(columns) == 4
    price, numbers = data.price.dropna(), columns["price"]["numbers"]
    assert columns["price"]["missing"] == data.price.isna().sum()
    assert (numbers["min"], numbers["max"]) == (price.min(), price.max())
    assert [numbers["mean"], numbers["stddev"]] == pytest.approx([price.mean(), price.std(ddof=0)])
    histogram, edges = np.histogram(price, 20)
    assert numbers["edges"] == pytest.approx(edges)
    shares = np.arange(101) / 100
    if rows < 4096:
        assert numbers["percentiles"] == pytest.approx(price.quantile(shares).tolist())
        assert numbers["histogram"] == histogram.tolist()
        assert columns["price"]["distinct"] == price.nunique()
    else:
        ranks = np.searchsorted(np.sort(price), numbers["percentiles"]) / len(price)
        assert ranks == pytest.approx(shares, abs=0.002)
        assert numbers["histogram"] == pytest.approx(histogram, abs=0.004 * rows)
        assert columns["price"]["distinct"] == pytest.approx(price.nunique(), rel=0.03)
        assert not columns["price"]["exact_counts"]
    word = columns["word"]
    assert word["distinct"] == data.word.nunique()
    top = {entry["value"]: entry["count"] for entry in word["top_values"][:5]}
    assert top == data.word.value_counts()[:5].to_dict()
    assert word["lengths"]["mean"] == pytest.approx(data.word.str.len().mean())


def picture(width, height):
    file = io.BytesIO()
    Image.new("RGB", (width, height)).save(file, "JPEG")
    return file.getvalue()


def test_images_lists_and_nested_rows_are_described(tmp_path):
    _, _, columns = describe(
        tmp_path,
        {
            "image": [picture(40, 30), picture(40, 30), picture(10, 90), b"no", None],
            "tags": [["a", "b"], [], ["a"], None, ["a", None]],
            "owner": [{"age": 3}, {"age": None}, None, {"age": 5}, {"age": 4}],
        },
    )
    image = columns["image"]
    assert (image["count"], image["distinct"], image["widths"]["count"]) == (4, 3, 3)
    assert (image["widths"]["min"], image["heights"]["max"]) == (10, 90)
    assert columns["tags"]["top_values"][0] == {"value": "a", "count": 3}
    assert (columns["tags"]["missing"], columns["tags"]["lengths"]["mean"]) == (2, 1.25)
    assert (columns["owner.age"]["missing"], columns["owner.age"]["numbers"]["mean"]) == (2, 4)


def test_a_new_sample_passes_its_baseline_and_a_shifted_one_fails(tmp_path):
    before, shifted = frame(5000), frame(5000, seed=3, shift=0.5)
    describe(tmp_path, before)
    (tmp_path / "s.json").rename(tmp_path / "before.json")

    assert describe(tmp_path, frame(5000, seed=2), baseline_path="before.json")[0].status == 0
    run, document, columns = describe(
        tmp_path, shifted.drop(columns="stars"), baseline_path="before.json"
    )

    assert run.status == 1 and not document["passed"] and len(document["problems"]) == 2
    assert '"price" has drifted' in run.stderr and '"stars" is not there' in run.stderr
    distance = ks_2samp(before.price.dropna(), shifted.price.dropna()).statistic
    assert columns["price"]["drift"] == pytest.approx(distance, abs=0.02)


@needs_browser
def test_a_browser_shows_histograms_and_the_data_as_text(tmp_path):
    name = "column " + MARKUP.replace("{{ name }}", "")  # The pipeline's file is a template too.
    rule = {"column": name, "values": ["plain"]}
    columns = {name: ["plain", "value " + MARKUP], "n": [1, 3]}
    describe(tmp_path, columns, report_path="page.html", schema=[rule])

    page = Page.in_browser(tmp_path / "page.html")

    assert name in page.text and "value " + MARKUP in page.text and "1 problem" in page.text
    assert not [tag for tag, _ in page.tags if tag in ("script", "img", "a", "link")]
    titles = [attributes.get("title") for _, attributes in page.tags]
    assert {"1: 1", "2: 0", "3: 1"} <= set(titles)


def test_model_metrics_agree_with_scikit_learn(tmp_path):
    random = np.random.default_rng(1)
    label = random.choice([0, 1, 2, 3, 11], 30_000, p=[0.5, 0.3, 0.1, 0.09, 0.01])
    scores = random.normal(size=(len(label), 5))
    scores[np.arange(len(label)), label % 5] += 1.5
    predicted = scores.argmax(1)
    validate = step("ValidateModel", metrics_path="m.json", min_accuracy=0.9)

    run = run_chain(tmp_path, {"label": label, "prediction": scores.tolist()}, validate)

    got = json.loads((tmp_path / "m.json").read_text())
    assert run.status == 1 and "below 0.9" in run.stderr and not got["passed"]
    assert got["accuracy"] == pytest.approx(metrics.accuracy_score(label, predicted))
    assert [one["label"] for one in got["classes"]] == ["0", "1", "2", "3", "4", "11"]
    expected = metrics.precision_recall_fscore_support(
        label, predicted, average=None, zero_division=0
    )
    for name, figures in zip(["precision", "recall", "f1", "support"], expected, strict=True):
        assert [one[name] for one in got["classes"]] == pytest.approx(figures)
    assert got["macro_f1"] == pytest.approx(expected[2].mean())
