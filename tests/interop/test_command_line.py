"""The command, used wrongly as people do."""

import re
import shlex
import subprocess

import pytest
from harness import JOIST, ROOT, joist
from test_docs import first_cells

PIPELINE = (
    "pipeline: [{type: Create, config: {elements: [7]}}, {type: LogForTesting, input: Create}]"
)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("", "the choices are images, inspect"),
        ("imgaes", 'did you mean "images"?'),
        ("workflow rnu", 'did you mean "run"?'),
        ("--threads 2 run p.yaml", "flags come after the command"),
        ("images m.csv out", "--output is needed\n  help:  usage: joist images MANIFEST..."),
        ("images m.csv --ouptut out", 'no flag --ouptut\n  help:  did you mean "--output"?'),
        ("images m.csv -o out --thraeds=2", 'did you mean "--threads"?'),
        ("images m.csv -o --overwrite", "--output needs a value"),
        ("images m.csv --output", "--output needs a value"),
        ("images m.csv -o out --quality high", '--quality takes a whole number, not "high"'),
        ("images m.csv -o out --max-aspect-ratio 2,5", 'a number such as 0.5, not "2,5"'),
        ("images --url_list m.csv --image_size 9", "flag\n  --image_size: use --size"),
        ("inspect m.csv p.yaml", '"p.yaml" is one argument too many'),
        ("run .", ". is a folder"),
        ("run p.yaml --jinja_variables a=1", "takes a JSON object"),
        ("transforms Sql", "write WHERE as Filter"),
        ("expansion-service --port 99999", "--port takes 0 to 65535"),
    ],
)
def test_a_mistake_gets_its_remedy_and_changes_nothing(typed, message, tmp_path):
    (tmp_path / "m.csv").write_text("url\na.png\n")
    (tmp_path / "p.yaml").write_text(PIPELINE)
    done = joist(*shlex.split(typed), cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "") and message in done.stderr
    assert len(list(tmp_path.iterdir())) == 2


def test_a_flag_has_many_spellings_and_a_number_has_one_reading(tmp_path):
    (tmp_path / "m.csv").write_text("url\na.png\n")
    joist("images", "m.csv", "-output", "out", "--shardRows=010", "--min_size", 3, cwd=tmp_path)
    settings = (tmp_path / "out/_summary.json").read_text()
    assert '"shard_rows": 10' in settings and '"min_size": 3' in settings


@pytest.mark.parametrize(
    ("page", "command", "least"),
    [("img2dataset", ["images", "m.csv"], 30), ("beam-python", ["run", "p.yaml"], 15)],
)
def test_each_flag_of_another_tool_is_taken_or_gets_advice(page, command, least):
    flags = set(re.findall(r"`(--\w+)`", first_cells(f"docs/moving-from-{page}.md")))
    advice = dict(
        re.findall(r"^  (--\w+): (.*)", joist(*command, *[f + "=1" for f in flags]).stderr, re.M)
    )
    assert len(advice) >= least
    assert [flag for flag, text in advice.items() if re.search("--help|did you mean", text)] == []
    own = joist(command[0], "--help").stdout
    assert [flag for flag in flags - set(advice) if flag.replace("_", "-") not in own] == []


def commands(*above):
    listed = joist("help", *above).stdout
    if not re.search(r"^usage: .* COMMAND", listed, re.M):
        return [(above, listed)]
    names = re.findall(r"^  ([a-z][a-z-]*)  ", listed, re.M)
    return [found for name in names for found in commands(*above, name)]


def test_each_command_has_help_and_a_page_and_is_in_the_readme():
    found = commands()
    assert len(found) >= 14
    for words, text in found:
        assert re.search(rf"^usage: (joist )?{' '.join(words)}", text, re.M)
        assert f"`joist {words[0]}" in (ROOT / "README.md").read_text()
        for page in re.findall(r"^Manual: (.*)", text, re.M):
            assert f"joist {words[0]}" in (ROOT / page).read_text()


@pytest.mark.parametrize("typed", ["--help", "transforms", "run - --dry-run"])
def test_a_result_that_cannot_be_printed_is_a_failure(typed):
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [JOIST, *typed.split()], input=PIPELINE, stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert done.returncode == 1 and "cannot write to standard output" in done.stderr


def test_a_pipeline_may_come_from_a_pipe_but_not_an_endless_one():
    def shell(script):
        return subprocess.run(
            ["bash", "-c", script, JOIST, PIPELINE], capture_output=True, text=True
        )

    assert shell('echo "$1" | "$0" run -').stderr == '{"element":7}\n'
    assert shell('"$0" run <(echo "$1")').stderr == '{"element":7}\n'
    endless = shell('yes | "$0" run -')
    assert endless.returncode == 2 and "gives more than 16" in endless.stderr
