"""`joist run`, `joist test` and `joist transforms` as a user meets them."""

import json
import random
import re
import textwrap

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import ROOT, joist, write_jsonl
from pipelines import in_order, read_rows, run
from test_docs import run_page

START = """\
pipeline:
  type: chain
  transforms:
    - type: Create
      config: {elements: [{price: 4, name: a}, {price: 0, name: b}]}
"""


def chain(*transforms, **more):
    sink = {"type": "WriteToJson", "config": {"path": "out"}}
    steps = [{"type": kind, "config": config} for kind, config in transforms]
    return json.dumps(
        {"pipeline": {"type": "chain", "transforms": steps, "sink": sink, **more}}, indent=1
    )


# Each text follows START, and has ^ before the place that the message must name.
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("- type: ^Fitler", 'did you mean "Filter"?'),
        ("- type: Filter\n  ^confg: {}", 'did you mean "config"?'),
        ("- type: Filter\n  config: {^kep: price}", 'did you mean "keep"?'),
        ("- type: Filter\n  config: {keep: 1 < ^prise}", 'did you mean "price"?'),
        (
            "- type: Filter\n  config:\n    keep: |\n      price and\n        name.^lowr()",
            '"lower"?',
        ),
        ('- type: Filter\n  config: {keep: "name ^> 1"}', "'str' and 'int'"),
        (
            "- type: Filter\n  config: {keep: {callable: 'lambda r: r.^nam'}}",
            'did you mean "name"?',
        ),
        (
            "- type: Filter\n  config:\n    keep:\n      "
            "callable: |\n        def f(r):\n          ^x = 1",
            "statements",
        ),
        (
            "- type: Filter\n  config:\n    keep:\n      "
            "callable: |\n        lambda r: 1\n        ^-1",
            "statements",
        ),
        ("- type: Filter\n  config: {keep: price, language: ^javascript}", "not supported"),
        ("- type: Filter\n  config: {keep: {path: ^f.py, name: f}}", "from a file"),
        ("- ^type: Filter", 'needs the setting "keep"'),
        ("- type: MapToFields\n  config: {append: ^maybe}", "true or false"),
        ("- type: MapToFields\n  config: {append: true, drop: [name, ^pric]}", '"price"?'),
        ("- type: MapToFields\n  config: {append: true, fields: {^name: price}}", "already"),
        ("- type: MapToFields\n  config: {fields: {x: ^price or name}}", "several types"),
        ("- type: Combine\n  config: {group_by: name, combine: {price: ^summ}}", '"sum"?'),
        ("- type: Combine\n  config: {combine: {name: ^mean}}", "type string"),
        ("- type: Explode\n  config: {fields: ^name}", "not a list"),
        ("- type: WindowInto\n  windowing: {type: fixed, size: ^3 weeks}", "not a duration"),
        ("- type: ValidateWithSchema\n  config: {schema: {^requried: [name]}}", '"required"?'),
        (
            "- type: Filter\n  config: {keep: price, error_handling: {output: ^bad}}",
            "would be lost",
        ),
        ("- {type: Filter, input: ^Create}", "in a chain"),
        ("- type: ^Sql", "Sql is not supported"),
        ("- type: ^WriteToSnowflake", "only files"),
        ("- type: Filter\n  ^keep: price", 'go under "config"'),
        ("- type: Filter\n  config: {^dependencies: [numpy]}", "no Python runs"),
        ("- type: RunInference\n  config: {^model_handler: {type: A}}", "model_uri: model.onnx"),
        ("- type: RunInference\n  config: {^inference_tag: a}", "outputs: [{field: NAME}]"),
        ("- type: {{ datetime.date.^today() }}", "date +%F"),
        ("- ^type: WriteToText\n  config: {path: out}", "rows of one field"),
        ("- type: {{ ^kind }}", "'kind' is undefined"),
        ("{% for n in [1, 2] %}\n- type: Reshuffle\n{% endfor %}\n- type: ^Fitler", '"Filter"?'),
        ("- type: composite\n  transforms:\n    - {type: Reshuffle, input: ^inptu}", '"input"?'),
        (
            "- type: composite\n  transforms:\n    - ^{type: Reshuffle, input: Reshuffle}",
            "its own output",
        ),
        ("- type: chain\n  input: {}\n  transforms: []".replace("{}", "^{}"), "in a chain"),
    ],
)
def test_a_mistake_is_refused_with_its_place(text, message, tmp_path):
    whole = START + textwrap.indent(text, "    ") + "\n"
    before = whole[: whole.index("^")].split("\n")
    done = run(tmp_path, whole.replace("^", ""))
    assert done.returncode == 2
    assert f"p.yaml:{len(before)}:{len(before[-1]) + 1}\n" in done.stderr and message in done.stderr


def test_two_writers_may_not_replace_each_others_shards(tmp_path):
    def write_twice(**second):
        steps = [
            {"type": "Create", "config": {"elements": [1]}},
            {"type": "WriteToJson", "input": "Create", "config": {"path": "out"}},
            {"type": "WriteToCsv", "input": "Create", "config": second},
        ]
        return run(tmp_path, json.dumps({"pipeline": {"transforms": steps}}))

    for path in "out", str(tmp_path / "out"):
        done = write_twice(path=path)
        assert done.returncode == 2 and "two steps write to" in done.stderr
    assert write_twice(path="out", suffix=".csv").returncode == 0
    assert len(list(tmp_path.glob("out-*"))) == 2


def test_a_row_that_raises_fails_the_job_with_the_step_the_place_and_the_row(tmp_path):
    more = "    - {type: MapToFields, name: Rate, config: {fields: {x: 8 / price}}}\n"
    done = run(tmp_path, START + more + "  sink: {type: WriteToJson, config: {path: out}}")
    assert done.returncode == 1 and not list(tmp_path.glob("*out*"))
    for part in "Rate/", "p.yaml:6:7", "ZeroDivisionError", "8 / price", 'name: "b"':
        assert part in done.stderr


@pytest.mark.parametrize(("threshold", "status"), [(0.25, 0), (0.24, 1)])
def test_a_threshold_counts_a_sources_bad_records(threshold, status, tmp_path):
    (tmp_path / "in.jsonl").write_text('{"a": 1}\n{"a": 2}\n{"a"\n{"a": 3}\n')
    source = {"path": "in.jsonl", "error_handling": {"output": "bad", "threshold": threshold}}
    extra = [{"type": "WriteToJson", "input": "ReadFromJson.bad", "config": {"path": "bad"}}]
    done = run(tmp_path, chain(("ReadFromJson", source), extra_transforms=extra))
    assert done.returncode == status, done.stderr
    if status == 1:
        assert "1 of 4 rows failed" in done.stderr and not list(tmp_path.glob("*out*"))
    else:
        assert read_rows(tmp_path) == [{"a": 1}, {"a": 2}, {"a": 3}]
        assert [row["element"]["line"] for row in read_rows(tmp_path, "bad")] == [3]


def test_bad_rows_of_any_built_in_fail_the_job_unless_they_are_handled(tmp_path):
    create = ("Create", {"elements": [{"url": "gone.jpg"}]})
    done = run(tmp_path, chain(create, ("PrepareImages", {})))
    assert done.returncode == 1 and "gone.jpg" in done.stderr and "error_handling" in done.stderr
    extra = [{"type": "WriteToJson", "input": "PrepareImages.bad", "config": {"path": "bad"}}]
    handled = ("PrepareImages", {"error_handling": {"output": "bad"}})
    assert run(tmp_path, chain(create, handled, extra_transforms=extra)).returncode == 0
    assert [row["element"] for row in read_rows(tmp_path, "bad")] == [{"url": "gone.jpg"}]


def test_output_schema_sends_misfits_to_the_error_output(tmp_path):
    config = {
        "fields": {"n": "6 // element"},
        "output_schema": {"properties": {"n": {"enum": [2, 3]}}},
        "error_handling": {"output": "bad"},
    }
    extra = [{"type": "WriteToJson", "input": "MapToFields.bad", "config": {"path": "bad"}}]
    text = chain(
        ("Create", {"elements": [0, 1, 2]}), ("MapToFields", config), extra_transforms=extra
    )
    assert run(tmp_path, text).returncode == 0
    assert read_rows(tmp_path) == [{"n": 3}]
    assert [row["element"] for row in read_rows(tmp_path, "bad")] == [{"element": 0}, {"n": 6}]


@pytest.mark.parametrize(
    ("elements", "fn", "message"),
    [([2**63 - 1, 1], "sum", "64 bits"), ([1, None], "max", "None cannot")],
)
def test_combine_fails_rather_than_give_a_wrong_result(elements, fn, message, tmp_path):
    done = run(
        tmp_path,
        chain(("Create", {"elements": elements}), ("Combine", {"combine": {"element": fn}})),
    )
    assert done.returncode == 1 and message in done.stderr


@pytest.mark.parametrize("kind", ["Parquet", "Json"])
@pytest.mark.parametrize("keys", [["s"], ["i"], ["f", "b"], ["l"], []])
def test_fused_steps_agree_with_duckdb(kind, keys, tmp_path):
    rng = random.Random(1)
    rows = [
        {
            "s": rng.choice([None, "", "é", f"a long key, number {rng.randrange(3000)}"]),
            "i": rng.choice([None, 0, rng.randrange(-50, 50)]),
            "f": rng.choice([None, 0.0, -0.0, 1.5]),
            "b": rng.choice([None, True, False]),
            "l": rng.choice([None, [], [1, 2]]),
            "n": rng.randrange(-3, 20),
        }
        for _ in range(9000)
    ]
    table = pa.Table.from_pylist(rows)
    pq.write_table(table, tmp_path / "Parquet", row_group_size=5000)
    write_jsonl(tmp_path / "Json", rows)
    combine = {
        "x": "sum",
        "top": {"value": "s or ''", "fn": "max"},
        "rows": {"value": "s", "fn": "count"},
    }
    text = chain(
        (f"ReadFrom{kind}", {"path": kind}),
        ("Filter", {"keep": "n > 0 or i is None"}),
        (
            "MapToFields",
            {
                "append": True,
                "fields": {"x": "60 / n if b else n"},
                "error_handling": {"output": "bad"},
            },
        ),
        ("Combine", {"group_by": keys, "combine": combine}),
        extra_transforms=[
            {"type": "StripErrorMetadata", "input": "MapToFields.bad"},
            {"type": "WriteToJson", "input": "StripErrorMetadata", "config": {"path": "bad"}},
        ],
    )
    done = run(tmp_path, text)
    assert done.returncode == 0, done.stderr
    expected = duckdb.from_arrow(table).query(
        "t",
        f"""select {"".join(key + ", " for key in keys)} sum(if(b, 60 / n, n)) as x,
                   max(coalesce(s, '')) as top, count(*) as rows
            from t where (n > 0 or i is null) and not (n = 0 and b is true) group by all""",
    )
    rounded = [
        in_order({**row, "x": round(row["x"], 5)} for row in side)
        for side in (read_rows(tmp_path), expected.to_arrow_table().to_pylist())
    ]
    assert rounded[0] == rounded[1]
    assert read_rows(tmp_path, "bad") == in_order(
        r for r in rows if r["b"] and r["n"] == 0 and r["i"] is None
    )


def test_parquet_columns_that_nothing_uses_and_bad_text_in_those_that_are_used(tmp_path):
    texts = pa.array([b"a", b"\xc3", b"\xa9", b"d"] * 700).view(pa.string())
    pq.write_table(pa.table({"n": range(2800), "s": texts}), tmp_path / "in")
    source = ("ReadFromParquet", {"path": "in", "error_handling": {"output": "bad"}})
    extra = [{"type": "WriteToJson", "input": "ReadFromParquet.bad", "config": {"path": "bad"}}]
    for value, count in [("n", 2800), ("len(s)", 1400)]:
        combine = ("Combine", {"combine": {"rows": {"value": value, "fn": "count"}}})
        assert run(tmp_path, chain(source, combine, extra_transforms=extra)).returncode == 0
        assert read_rows(tmp_path) == [{"rows": count}]
    lines = sorted(row["element"]["line"] for row in read_rows(tmp_path, "bad"))
    assert lines == [n for n in range(1, 2801) if n % 4 > 1]


@pytest.mark.parametrize(
    ("kind", "first", "second"),
    [
        ("inner", "inner", "inner"),
        ("left", "left", "left"),
        ("right", "right", "right"),
        ("outer", "full", "full"),
        ({"outer": ["b"]}, "right", "left"),
        ({"outer": ["a"]}, "inner", "right"),
    ],
)
def test_join_agrees_with_sql(kind, first, second, tmp_path):
    rng = random.Random(2)
    tables = {
        name: [
            {"k": rng.choice([None, *range(8)]), "j": rng.choice("xy"), "v": n} for n in range(14)
        ]
        for name in "zba"
    }
    config = {
        "type": kind,
        "equalities": [{"z": "k", "b": "k"}, {"b": "j", "z": "j"}, {"a": "k", "b": "v"}],
        "fields": {"a": {"av": "v"}, "z": ["k"]},
    }
    transforms = [
        {"type": "Create", "name": n.upper(), "config": {"elements": t}} for n, t in tables.items()
    ]
    transforms.append({"type": "Join", "input": {n: n.upper() for n in tables}, "config": config})
    transforms.append({"type": "WriteToJson", "input": "Join", "config": {"path": "out"}})
    done = run(tmp_path, json.dumps({"pipeline": transforms}, indent=1))
    assert done.returncode == 0, done.stderr
    database = duckdb.connect()
    for name, rows in tables.items():
        database.register(name, pa.Table.from_pylist(rows))
    expected = database.sql(f"""select a.v as av, z.k as k, b.k as k0, b.j as j, b.v as v from z
        {first} join b on z.k = b.k and z.j = b.j {second} join a on a.k = b.v""")
    assert read_rows(tmp_path) == in_order(expected.to_arrow_table().to_pylist()) != []


def test_csv_types_keep_what_a_number_would_lose(tmp_path):
    (tmp_path / "in").write_text("zip,big,n,x,id\n007,12345678901234567890,1,1,5\n12,1,,2.5,6\n")
    assert (
        run(tmp_path, chain(("ReadFromCsv", {"path": "in", "types": {"id": "string"}}))).returncode
        == 0
    )
    assert read_rows(tmp_path) == [
        {"zip": "12", "big": "1", "x": 2.5, "id": "6"},
        {"zip": "007", "big": "12345678901234567890", "n": 1, "x": 1, "id": "5"},
    ]


@pytest.mark.parametrize("value", ["1,5", "1.234,50", "1,234.50", "$2", "-3,5 €", "12%"])
def test_csv_numbers_in_a_local_format_are_named(tmp_path, value):
    (tmp_path / "in").write_text(f"day;price\n01.02.2024;{value}\n02.02.2024;{value}\n")
    [warning] = run(tmp_path, chain(("ReadFromCsv", {"path": "in"}))).stderr.splitlines()
    assert f'"price" is read as text because of "{value}" at in:2' in warning


def test_csv_gaps_are_null_among_numbers_and_text_elsewhere(tmp_path):
    (tmp_path / "in").write_text(
        "n,x,ok,land\n1,NULL,true,NA\nNA,2.5,#N/A,DE\n n/a ,1,false,None\n"
    )
    assert run(tmp_path, chain(("ReadFromCsv", {"path": "in"}))).stderr == ""
    assert read_rows(tmp_path) == in_order(
        [
            {"n": 1, "ok": True, "land": "NA"},
            {"x": 2.5, "land": "DE"},
            {"x": 1, "ok": False, "land": "None"},
        ]
    )


@pytest.mark.parametrize(
    ("kind", "table", "cause"),
    [
        ("Csv", "price,n\n2.5,2\n#DIV/0!,3\n1,4\n", 'because of "#DIV/0!" at in:3'),
        ("Csv", "price;n\n2,5;2\n", "this field is text"),
        ("Csv", "Report\nprice,n\n2.5,2\n", "if the header is further down"),
        ("Csv", "price,n\n", "in has no rows"),
        ("Csv", "", "its input is empty"),
        ("Json", "", "its input is empty"),
    ],
)
def test_a_table_that_cannot_be_computed_with_is_refused_with_the_cause(
    kind, table, cause, tmp_path
):
    (tmp_path / "in").write_text(table)
    total = ("MapToFields", {"fields": {"total": "price * n"}})
    done = run(tmp_path, chain((f"ReadFrom{kind}", {"path": "in"}), total))
    assert done.returncode == 2 and cause in done.stderr


def test_times_may_be_text_or_timestamp_columns_and_cannot_be_computed_with(tmp_path):
    columns = {
        "text": ["1970-01-02T01:00:00.25+01:00"],
        "time": pa.array([86_400_250_000], pa.timestamp("us")),
    }
    pq.write_table(pa.table(columns), tmp_path / "in")
    source = ("ReadFromParquet", {"path": "in"})
    for field in columns:
        windows = ("WindowInto", {"windowing": {"type": "fixed", "size": "1d"}})
        info = ("ExtractWindowingInfo", {"fields": {"t": "timestamp", "end": "window_end"}})
        assert (
            run(
                tmp_path, chain(source, ("AssignTimestamps", {"timestamp": field}), windows, info)
            ).returncode
            == 0
        )
        assert [(row["t"], row["end"]) for row in read_rows(tmp_path)] == [
            (86_400_250, 172_800_000)
        ]
    assert (
        "cannot compute with local-timestamp"
        in run(tmp_path, chain(source, ("Filter", {"keep": "time > 5"}))).stderr
    )


def test_options_come_from_the_file_and_the_command_line_wins(tmp_path):
    text = START + "options: {dry_run: true, thraeds: 1}\n"
    done = run(tmp_path, text)
    assert "Create" in done.stdout and re.search(
        r'p.yaml:6:26: .*did you mean "threads"', done.stderr
    )
    assert run(tmp_path, text, "--dry-run=false").stdout == ""
    assert "p.yaml:6:11" in run(tmp_path, START + "options: {threads: 0}").stderr


@pytest.mark.parametrize(
    "encode",
    [lambda t: t.replace("\n", "\r\n").encode("utf-8-sig"), lambda t: ("---\n" + t).encode()],
)
@pytest.mark.parametrize("path", ["out", "{{ 'out' }}"])
def test_a_file_as_editors_save_it(encode, path, tmp_path):
    (tmp_path / "p.yaml").write_bytes(
        encode(START + f"  sink:\n    type: WriteToJson\n    config:\n      path: {path}\n")
    )
    assert joist("run", "p.yaml", cwd=tmp_path).returncode == 0 and len(read_rows(tmp_path)) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", 'with the key "pipeline"'),
        ("{% include 'p.yaml' %}", "deeper than 50"),
        (
            "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}",
            "more than 256",
        ),
        ("pipeline:\n\ttype: chain\n\ttransforms: []", "there is a tab"),
        ("pipeline:\n  type:\u00a0chain\n  transforms: []", "no-break space"),
        ("```yaml\npipeline: []\n```", "remove the lines"),
        ("{% extends 'p.yaml' %}", "deeper than 50"),
        ("pipeline: {config: {}, transforms: []}", 'no key "config"'),
        ("{% if 1 %}" * 99, "deeper than 50"),
        (
            "providers: [{type: yaml, transforms: {A: {body: {type: A}}}}]\npipeline: [{type: A}]",
            "deeper than 50",
        ),
        (
            "providers: [{type: javaJar, transforms: {A: urn}}]\npipeline: [{type: A}]",
            "type javaJar",
        ),
        ("pipeline: [{type: Create, config: {elements: [1, a]}}]", "several types"),
    ],
)
def test_what_cannot_be_run_is_refused_quickly(text, message, tmp_path):
    done = run(tmp_path, text)
    assert done.returncode == 2 and message in done.stderr


def test_a_test_must_mock_its_sources(tmp_path):
    text = """
        pipeline: [{type: ReadFromText, config: {path: p.yaml}}]
        tests: [{expected_outputs: [{name: ReadFromText, elements: []}]}]
    """
    done = run(tmp_path, text, command="test")
    assert done.returncode == 2 and "allowed_sources" in done.stderr
    allowed = text.replace("[{exp", "[{allowed_sources: [ReadFromText], exp")
    assert "unexpected: {'line': 'pipeline" in run(tmp_path, allowed, command="test").stdout


def test_transforms_lists_and_describes():
    assert re.search(r"^Filter +Keeps", joist("transforms").stdout, re.M)
    assert "cross_product (boolean)" in joist("transforms", "Explode").stdout
    assert 'did you mean "Explode"?' in joist("transforms", "explod").stderr


def test_the_reference_page_is_current():
    page = (ROOT / "docs/transforms.md").read_text()
    assert page == joist("transforms", "--markdown").stdout, "run the command that the page names"


def test_the_manuals_examples_run(tmp_path):
    assert run_page("docs/yaml.md", tmp_path)
