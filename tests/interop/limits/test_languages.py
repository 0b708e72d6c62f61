"""The limits of expressions, templates and YAML files, at their edges."""

import json

import pytest
from capped import MB, Outcome, capped, edge, refused


def evaluate(text):
    lines = f'[{{"i": 1}}]\n{json.dumps([text])}\n'
    said = json.loads(capped("tests/evaluate_expressions", input=lines).out)
    if isinstance(said, str):
        return Outcome(2, "", said)
    return Outcome(int(said[0][0] in "!?"), said[0], said[0])


@pytest.mark.parametrize(
    ("make", "limit", "message"),
    [
        (lambda n: "i".ljust(n), 100_000, "longer than 100,000 bytes"),
        (lambda n: "(" * (n - 1) + "i" + ")" * (n - 1), 100, "deeper than 100"),
        (lambda n: "+".join("i" * n), 100, "deeper than 100"),
        (lambda n: "len((" + "i," * (n - 2) + "))", 10_000, "too many parts"),
        (lambda n: f"len(format(i, '{n}'))", 100_000, "!ValueError"),
        (lambda n: f"{n - 1} + i", 2**63 - 1, "!OverflowError"),
        (lambda n: f"round(1.5, -{n})", 22, "!ValueError"),
    ],
    ids=["bytes", "brackets", "operators", "parts", "width", "integer", "digits"],
)
def test_an_expression_at_a_limit_works(make, limit, message):
    edge(lambda n: evaluate(make(n)), limit, message)


def test_a_row_has_256_mb_of_values():
    edge(lambda n: evaluate(f"(('a' * 1024) * {n}) == ''"), 256 * 1024 - 1, "!MemoryError")


CUBE = "[[[0] * 9999] * 9999] * 9999"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{CUBE} == {CUBE}", "!TimeoutError"),
        ("{(((0,) * 9999,) * 9999,) * 9999: 1}", "!TimeoutError"),
        ("('a' * 10**7).rfind('a' * 10**6 + 'b')", "!TimeoutError"),
        ("[0 for s in ['a' * 10**7] for k in range(10**6) if 'b' in s]", "!TimeoutError"),
        ("len({('a' * 10**6,) * 10**5: 1})", "!MemoryError"),
        ("len((',' * 10**8).split(','))", "!MemoryError"),
        ("[[" + "x," * 40_000 + "] for x in [(" + "i," * 5000 + ")]]", "too many parts"),
    ],
    ids=lambda text: text[:24],
)
def test_shared_items_cannot_make_an_expression_endless(text, message):
    refused(evaluate(text), message)


def test_keys_that_python_takes_for_equal_are_one_key():
    text = "{(1, 2.0): 'a', (True, 2): 'b'}"
    assert evaluate(f"str({text})").out == repr(str(eval(text)))


@pytest.fixture
def render(tmp_path):
    def render(text):
        (tmp_path / "t").write_text(text)
        return capped("tests/render_template", tmp_path / "t", "{}")

    return render


def calls(depth, inner="{{ m(n - 1) }}"):
    macro = "{% macro m(n) %}{% if n %}" + inner + "{% endif %}{% endmacro %}"
    return macro + "{{ m(" + str(depth - 2) + ") }}"


@pytest.mark.parametrize(
    ("make", "limit", "message"),
    [
        (lambda n: "{% if 1 %}" * (n - 1) + "{% endif %}" * (n - 1), 50, "deeper than 50"),
        (calls, 50, "deeper than 50"),
        (lambda n: f"{{{{ 'a' * {n} }}}}", 16 * MB, "more than 16 MB"),
        (lambda n: "{% set x = 1 %}" + "{% set x = [x] %}" * n + "{{ x }}", 1000, "1,000 levels"),
    ],
    ids=["blocks", "calls", "bytes", "values"],
)
def test_a_template_at_a_limit_works(render, make, limit, message):
    edge(lambda n: render(make(n)), limit, message)


def test_a_template_at_all_its_depths_at_once_fits_on_the_stack(render):
    call = "{{ m(n - 1)" + " | trim" * 95 + " }}"
    assert render(calls(50, "{% for _ in [1] %}" * 47 + call + "{% endfor %}" * 47)).status == 0


def test_a_template_runs_about_a_million_statements(render):
    loop = "{%% for i in range(%d) %%}{{ '' }}{%% endfor %%}"
    assert render(loop % 300_000).status == 0
    refused(render(loop % 1_000_000), "more than 256 MB")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{% macro m(a=m()) %}{% endmacro %}{{ m() }}", "deeper than 50"),
        ("{{ (['a' * 10**6] * 10**6) | tojson }}", "the expression"),
        ("{{ '\\n' * 16000000 }}", "more than 256 MB"),
        ("{% set x = [] %}" + "{% set x = [[[[x]]]] %}" * 50_000 + "{{ x == x }}", "1,000 levels"),
    ],
    ids=lambda text: text[:24],
)
def test_a_template_cannot_use_up_the_machine(render, text, message):
    refused(render(text), message)


@pytest.fixture
def run(tmp_path):
    def run(text, *flags):
        (tmp_path / "p.yaml").write_text(text)
        return capped("joist", "run", "p.yaml", "--threads=2", *flags, cwd=tmp_path)

    return run


CREATE = {"type": "Create", "config": {"elements": [1]}}


def chain(*transforms):
    return json.dumps({"pipeline": {"type": "chain", "transforms": [CREATE, *transforms]}})


def test_a_list_of_one_text_many_times_is_too_large_to_store(run):
    fields = {"type": "MapToFields", "config": {"fields": {"a": "['a' * 10**6] * 10**6"}}}
    refused(run(chain(fields)), "more than 256 MB")


def test_blank_lines_after_a_callable_cost_nothing(run):
    keep = {"callable": "lambda row: True" + "\n" * 99_000}
    assert run(chain(*[{"type": "Filter", "config": {"keep": keep}}] * 9), "--dry-run").status == 0


def test_a_file_has_16_mb(run):
    edge(lambda size: run(f"{chain()}\n#".ljust(size)), 16 * MB, "larger than 16 MB")


def with_note(note):
    """`joist run` does not look at the tests. Without the note, this has 15 values."""
    return f"pipeline: [{json.dumps(CREATE)}]\ntests: [{{name: {note}}}]"


def test_a_key_has_1000_bytes(run):
    def attempt(size):
        return run(chain().replace("[1]", json.dumps([{"k" * size: 1}])))

    edge(attempt, 1000, "longer than 1,000 bytes")


def test_a_file_nests_100_levels(run):
    edge(lambda n: run(with_note("[" * (n - 3) + "]" * (n - 3))), 100, "deeper than 100")


def test_a_file_of_nothing_but_nesting_is_refused(run):
    refused(run("- " * 8 * MB), "deeper than 100")
    refused(run("[" * 2_000_000), "deeper than 100")
    refused(run("[" * 2_000_001), "more than 2,000,000 commas and opening brackets")


def test_aliases_count_as_what_they_stand_for(run):
    def values(count):
        thousand = "&a [" + "1," * 999 + "]"
        return run(with_note(f"[{thousand}{', *a' * 998}{', 1' * (count - 999_016)}]"))

    edge(values, 1_000_000, "more than 1,000,000 values")
    assert run(with_note(f"[&a {'x' * MB}{', *a' * 14}]")).status == 0
    refused(
        run(with_note(f"[&a {'x' * MB}{', *a' * 15}]")), "spelled out, this is larger than 16 MB"
    )


def test_a_file_has_2000_transforms_50_deep(run):
    def nested(depth):
        transform = CREATE
        for _ in range(depth):
            transform = {"type": "chain", "source": transform, "transforms": []}
        return run(json.dumps({"pipeline": transform}), "--dry-run")

    def many(count):
        return run(chain(*[{"type": "Filter", "config": {"keep": "True"}}] * (count - 1)))

    edge(nested, 50, "deeper than 50")
    edge(many, 2000, "more than 2,000 transforms")


def test_providers_have_100_includes(run, tmp_path):
    (tmp_path / "none.yaml").write_text("[]")
    start = f"pipeline: [{json.dumps(CREATE)}]\nproviders:\n"
    edge(lambda n: run(start + "- include: none.yaml\n" * n), 100, "more than 100 includes")


def test_an_element_lies_in_at_most_a_million_windows(run):
    def attempt(size):
        windowing = {"type": "sliding", "size": f"{size}s", "period": "1s"}
        return run(chain({"type": "WindowInto", "windowing": windowing}), "--dry-run")

    edge(attempt, 1_000_000, "more than 1,000,000 windows")


def test_a_glob_has_10_000_alternatives(run, tmp_path):
    (tmp_path / "0000").write_text("a\n")
    digits = "{0,1,2,3,4,5,6,7,8,9}" * 4

    def attempt(count):
        path = digits if count == 10_000 else f"{{x,{digits}}}"
        return run(f"pipeline: [{{type: ReadFromText, config: {{path: '{path}'}}}}]")

    edge(attempt, 10_000, "over 10000 alternatives")
