"""Expressions against CPython, on seeded random ones. JOIST_RANDOM_EXPRESSIONS sets how many."""

import ast
import collections
import dataclasses
import json
import math
import os
import random
import re
import subprocess
import warnings

import pytest
from harness import BUILD
from random_expressions import random_expression, random_rows

COUNT = int(os.environ.get("JOIST_RANDOM_EXPRESSIONS", "4000"))
Row = dataclasses.make_dataclass("Row", ["x", "y"])


def joist_outcomes(rows, expressions):
    spelled = {"NaN": ".nan", "Infinity": ".inf"}
    lines = re.sub(r"NaN|Infinity", lambda m: spelled[m[0]], json.dumps(rows))
    done = subprocess.run(
        [BUILD / "tests/evaluate_expressions"],
        input=f"{lines}\n{json.dumps(expressions)}\n".encode(),
        stdout=subprocess.PIPE,
        check=True,
    )
    return [json.loads(line) for line in done.stdout.split(b"\n")[:-1]]


def bounded(value):
    """Joist's stated limits: 64-bit integers, and no complex numbers."""
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise OverflowError
    if isinstance(value, complex):
        raise ValueError
    return value


def operate(operator, a, b):
    """Keeps CPython from making what would not fit in memory, nor in Joist's limits."""
    if operator in ("**", "<<") and isinstance(a, int) and isinstance(b, int) and b > 200:
        b = 200 + b % 2
    if operator == "*":
        for many, times in [(a, b), (b, a)]:
            if isinstance(many, str | list | tuple | bytes) and isinstance(times, int):
                assert len(many) * times < 100_000
    return eval(f"a {operator} b")


class Bound(ast.NodeTransformer):
    def call(self, name, *arguments):
        return ast.Call(ast.Name(name, ast.Load()), list(arguments), [])

    def visit_Call(self, node):
        return self.call("bounded", self.generic_visit(node))

    visit_UnaryOp = visit_Call

    def visit_BinOp(self, node):
        self.generic_visit(node)
        operator = ast.unparse(ast.BinOp(ast.Name("a"), node.op, ast.Name("b"))).split()[1]
        return self.call(
            "bounded", self.call("operate", ast.Constant(operator), node.left, node.right)
        )


def python_outcomes(text, rows):
    """None if it is not Python at all."""
    with warnings.catch_warnings(action="ignore"):
        try:
            tree = Bound().visit(ast.parse(f"({text}\n)", mode="eval"))
            code = compile(ast.fix_missing_locations(tree), "expression", "eval")
        except SyntaxError:
            return None
        outcomes = []
        for row in rows:
            names = {
                **row,
                "r": Row(**row["r"]),
                "math": math,
                "bounded": bounded,
                "operate": operate,
            }
            try:
                outcomes.append(repr(eval(code, names)))
            except Exception as error:
                outcomes.append("!" + type(error).__name__)
        return outcomes


def agree(text, ours, theirs):
    if ours.startswith("?unfit "):
        # A field has one type: see "Types" in docs/expressions.md.
        return ours[7:] == theirs and ("**" in text or re.search(r"\d{16}", theirs))
    return (
        ours == theirs
        or (ours.startswith("!") and theirs.startswith("!"))
        or theirs == "!AssertionError"
    )


def test_random_expressions_give_what_cpython_gives():
    rng = random.Random(int(os.environ.get("JOIST_SEED", "1")))
    rows = random_rows(rng, 12)
    texts = [
        random_expression(rng, rng.choice("IFBSSWLA"), rng.randint(1, 3)) for _ in range(COUNT)
    ]
    wrong = []
    tally = collections.Counter()
    for text, ours in zip(texts, joist_outcomes(rows, texts), strict=True):
        theirs = python_outcomes(text, rows)
        if isinstance(ours, str):
            works = theirs and not any(outcome.startswith("!") for outcome in theirs)
            tally["refused, though it works" if works else "refused"] += 1
        elif theirs is None:
            wrong.append((text, "is not Python"))
        else:
            for row, a, b in zip(rows, ours, theirs, strict=True):
                tally["raised" if b[0] == "!" else "value"] += 1
                tally["another exception"] += a != b and a[0] == b[0] == "!"
                if not agree(text, a, b):
                    wrong.append(
                        (text, a, b, {k: v for k, v in row.items() if re.search(rf"\b{k}\b", text)})
                    )
                    break
    print(tally)
    assert not wrong, "\n".join(map(str, sorted(wrong, key=lambda w: len(w[0]))[:25]))
    assert tally["value"] > 7 * COUNT
    assert tally["refused, though it works"] < 0.02 * COUNT
    assert tally["another exception"] < 0.02 * tally["raised"]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("i +", "ends where a value should be"),
        ("i = 1", 'found "="'),
        ("i && j", "where a value should be"),
        ("(x := 1)", 'found ":"'),
        ("__import__('os')", "__import__() is not supported"),
        ("s.translate(t)", ".translate() is not supported"),
        ("s.__class__", "has no field"),
        ("sorted(w, key=len)", "keyword 'key'"),
        ("[lambda: 1]", 'found "lambda"'),
        ("'%d' % i", "formatting with %"),
        ("s + i", "unsupported operand"),
        ("2 * s", "* would repeat"),
        ("s > 1", "not supported between"),
        ("s is 'a'", '"is" is supported only'),
        ("range(3) == [0, 1, 2]", "only be looped over"),
        ("list(set(v))", "a set has no order"),
        ("str(x for x in v)", "generator is not supported"),
        ("f'{f:{i}}'", "format is not supported"),
        ("f'{i=}'", "is not supported"),
        ("r['x']", "a row has no [ ]"),
        ("r.z", 'no field "z"'),
        ("1j", "not a number"),
        ("010", "cannot start with 0"),
        ("9223372036854775808", "64 bits"),
        ("'\\N{DASH}'", "not supported"),
        ("(" * 5000 + "1" + ")" * 5000, "deeper than 100"),
        ("-" * 5000 + "1", "deeper than 100"),
        ("1" + " + 1" * 5000, "deeper than 100"),
        ("1 if b else " * 5000 + "1", "deeper than 100"),
        ("[1 " + "for x in v " * 5000 + "]", "deeper than 100"),
        ("[{'a': x, 'b': x} for x in " * 30 + "v" + "]" * 30, "too many parts"),
        ("[" + "1, " * 40_000 + "]", "longer than 100,000 bytes"),
    ],
    ids=lambda text: text[:30],
)
def test_what_is_outside_the_subset_is_refused(text, reason):
    [outcome] = joist_outcomes(random_rows(random.Random(1), 12), [text])
    assert isinstance(outcome, str) and reason in outcome


def test_a_huge_value_or_loop_raises_instead_of_using_up_the_machine():
    texts = [
        "'ab' * 10**12",
        "len(range(10**15))",
        "[0 for a in range(5000) for b in range(5000) if 0]",
    ]
    assert joist_outcomes(random_rows(random.Random(1), 1), texts) == [["!MemoryError"]] * 3
