"""The same files through `joist run` and through Beam Python's YAML runner."""

import collections
import contextlib
import csv
import gzip
import json
import logging
import operator
import random
import re
import shutil
import subprocess
import unittest
from pathlib import Path

import apache_beam
import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from apache_beam.yaml import main as beam_main
from apache_beam.yaml import yaml_testing, yaml_transform
from harness import BUILD, ROOT, joist, write_jsonl
from pipelines import in_order, run
from test_docs import blocks, run_page

CASES = Path(__file__).parent / "cases"
VARIABLES = '--jinja_variables={"limit": 3}'


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(CASES, tmp_path, dirs_exist_ok=True)
    rng = random.Random(1)
    sales = [
        {
            "user": f"u{rng.randrange(7)}",
            "shop": rng.choice(["north", "süd", ""]),
            "price": round(rng.uniform(1, 50), 2),
            "quantity": rng.randrange(1, 10),
            "time": 1_700_000_000 + rng.randrange(400_000),
            "tags": rng.sample(["a", "b", "c"], rng.randrange(3)),
        }
        for _ in range(150)
    ]
    write_jsonl(tmp_path / "sales.jsonl", sales)
    pq.write_table(pa.Table.from_pylist(sales), tmp_path / "sales.parquet", row_group_size=40)
    types = ["string", "string", "double", "long", "long", {"type": "array", "items": "string"}]
    fields = [{"name": name, "type": kind} for name, kind in zip(sales[0], types, strict=True)]
    with (tmp_path / "sales.avro").open("wb") as file:
        fastavro.writer(file, {"type": "record", "name": "Sale", "fields": fields}, sales)
    header = "# made by a test\nid;name;score;ok\n"
    (tmp_path / "table1.csv").write_text(header + '1;"a;#b";0.5;True\n# gone\n-2;c;3;false# too\n')
    (tmp_path / "table2.csv").write_text(header + "3;é;1e3;TRUE\n")
    return tmp_path


def beam(folder, name):
    with contextlib.chdir(folder):
        beam_main.run([f"--yaml_pipeline_file={name}", VARIABLES, "--runner=FnApiRunner"])


def by_prefix(lines):
    rows = collections.defaultdict(list)
    for line in lines:
        prefix, _, rest = line.partition(" ")
        if rest.startswith('{"'):
            rows[prefix].append(json.loads(rest))
    return {prefix: in_order(found) for prefix, found in rows.items()}


@pytest.mark.parametrize(
    "name", ["mapping", "combine", "routing", "errors", "windows", "structure", "reading"]
)
def test_both_give_the_same_rows(name, folder, caplog):
    done = joist("run", f"{name}.yaml", VARIABLES, cwd=folder)
    assert done.returncode == 0, done.stderr
    with caplog.at_level(logging.INFO):
        beam(folder, f"{name}.yaml")
    theirs = by_prefix(record.getMessage() for record in caplog.records if record.name == "root")
    assert len(theirs) >= (CASES / f"{name}.yaml").read_text().count("prefix:") and theirs
    assert by_prefix(done.stderr.splitlines()) == theirs


def written(folder):
    """The rows of each output, by its name without the numbers of its shards."""
    readers = {
        "rows.json": lambda path: map(json.loads, path.read_text().splitlines()),
        "rows.csv": lambda path: [
            {**r, "ok": r["ok"].lower()} for r in csv.DictReader(path.open())
        ],
        "rows.avro": lambda path: fastavro.reader(path.open("rb")),
        "rows.parquet": lambda path: pq.read_table(path).to_pylist(),
        "rows.txt": lambda path: path.read_text().splitlines(),
        "rows": lambda path: [sorted(gzip.decompress(path.read_bytes()))],
    }
    rows = collections.defaultdict(list)
    for path in (folder / "out").glob("rows*"):
        prefix, _, _, count_and_suffix = path.name.split("-")
        rows[prefix, count_and_suffix[5:]] += readers[prefix](path)
    return {name: in_order(found) for name, found in rows.items()}


def test_both_write_the_same_files_and_joist_reads_beams(folder):
    assert joist("run", "writing.yaml", cwd=folder).returncode == 0
    ours = written(folder)
    shutil.rmtree(folder / "out")
    beam(folder, "writing.yaml")
    assert len(ours) == 6 and ours == written(folder)

    text = """
        pipeline:
          type: chain
          transforms:
            - {type: ReadFromTFRecord, config: {file_pattern: "out/*.gz", compression_type: GZIP}}
            - {type: AssertEqual, config: {elements: [{record: "a, b"}, {record: é}]}}
    """
    assert run(folder, text).returncode == 0


def test_both_judge_a_files_tests_alike(folder):
    spec = yaml.load((folder / "tested.yaml").read_text(), Loader=yaml_transform.SafeLineLoader)
    verdicts = []
    for test in spec["tests"]:
        result = unittest.TestResult()
        options = beam_main._build_pipeline_options(spec, ["--runner=FnApiRunner"])
        yaml_testing.YamlTestCase(spec, test, options, False).run(result)
        verdicts.append(("passed: " if result.wasSuccessful() else "FAILED: ") + test["name"])
    done = joist("test", "tested.yaml", cwd=folder)
    assert [line for line in done.stdout.splitlines() if line[0] != " "] == [
        *verdicts,
        "2 of 3 tests passed",
    ]
    assert done.returncode == 1
    assert (
        "missing: {'n': 1}; unexpected: {'n': 5}" in done.stdout and "tested.yaml:20" in done.stdout
    )
    assert not list(folder.glob("never*"))


def test_the_page_on_moving_is_true_of_both(tmp_path):
    page = "docs/moving-from-beam-python.md"
    ours = run_page(page, tmp_path)
    for shard in tmp_path.glob("counts-*"):
        shard.unlink()
    with contextlib.chdir(tmp_path):
        exec(blocks(page, "python")[0], {})
    theirs = "".join(shard.read_text() for shard in tmp_path.glob("counts-*"))
    assert sorted(theirs.splitlines()) == sorted(ours.splitlines())

    idioms = re.findall(r"^\| (`beam\..*?) \|(.*?)\|", (ROOT / page).read_text(), re.M)
    built_in = set(re.findall(r"^\w+", joist("transforms").stdout, re.M))
    assert len(idioms) > 10
    for python, in_yaml in idioms:
        for name in re.findall(r"`beam\.(.*?)`", python):
            assert operator.attrgetter(name)(apache_beam)
        assert set(re.findall(r"`(\w+)`", in_yaml)) <= built_in


TEMPLATES = [
    "{{ n }} {{ s }} {{ l }} {{ d }} {{ yes }} {{ nothing }} {{ 1 / 4 }} "
    "{{ n ~ s }} {{ d.k }} {{ l[-1] }}",
    "{% if n > 5 %}a{% elif n > 1 and not nothing %}b{% else %}c{% endif %}{{ 'x' if false }}",
    "a  {%- for x in l if x != 2 -%}  {{ loop.index }}:{{ x }}"
    "{{ ',' if not loop.last }} {% endfor %}\n",
    "{% for k, v in d.items() %}{{ k }}={{ v }}{% endfor %}{% for x in [] %}a"
    "{% else %}none{% endfor %}",
    "{% set a, b = 1, 2 %}{% for x in l %}{% set a = x %}{% endfor %}{{ a + b }} "
    "{{ -2 ** 2 }} {{ 7 % 4 }}",
    "{{ absent | default('z') }}{{ '' | d('e', true) }}{{ absent is defined }}"
    "{{ d.q is not defined }}",
    "{{ s | upper | replace('B', '-') | length }} {{ l | join('+') }} "
    "{{ '3.7' | int }} {{ 'q' | float }}",
    "{{ d | tojson }} {{ [yes, nothing, 'a\"b'] | tojson }} {{ l | first }} {{ 2.567 | round(1) }}",
    "{{ 'a\\n\\nb' | indent(2) }}|{{ 'a\\nb' | indent(width=1, first=true) }}|"
    "{{ s.split(' ')[0] }}",
    "{# gone #}a {#- b -#} c{% raw %}{{ kept }}{% endraw %} { {a: {b: 1}} }",
    "# dropped {{\n\n{% from 'macros.jinja' import log as f %}{{ f('x') }}{% include 'part' %}!",
    "{% macro f(a, b=a * 2) %}{{ a }}{{ b }}{{ n }}{% endmacro %}{{ f(1) }}"
    "{{ f(b=3, a=s) | trim }}",
    "{% extends 'base' %}gone{{ n }}{% set v = 5 %}"
    "{% block inner %}{{ v }}{{ super() }}{% endblock inner %}",
    "a{% extends 'middle' %}{% block out %}<{{ super() }}>{% endblock %}"
    "{% block no %}?{% endblock %}",
    "{% macro f() %}m{% endmacro %}{% block inner %}{{ f() }}{% endblock %}{% include 'middle' %}",
]


@pytest.mark.parametrize("template", TEMPLATES)
def test_templates_render_as_with_jinja(template, folder):
    variables = {
        "n": 3,
        "s": "a b😀",
        "l": [1, 2, 3],
        "d": {"k": 0.5, "a": "t"},
        "yes": True,
        "nothing": None,
    }
    (folder / "part").write_text("# a licence\npart {{ n }}\n")
    (folder / "base").write_text("[{% block out %}o{% block inner %}i{% endblock %}{% endblock %}]")
    (folder / "middle").write_text(
        "{% extends 'base' %}{% block inner %}{{ super() }}m{% endblock %}"
    )
    (folder / "t").write_text(template)
    ours = subprocess.check_output(
        [BUILD / "tests/render_template", folder / "t", json.dumps(variables)]
    )
    assert ours.decode() == yaml_transform.expand_jinja(template, variables, [str(folder)])
