"""Seeded rows, and expressions over them that are mostly well typed."""

import re

INTS = [0, 1, -1, 2, 3, -3, 7, 10, 15, 25, -250, 1234567, 2**31, 2**53 + 1, 2**63 - 1, -(2**63)]
FLOATS = [
    0.0,
    -0.0,
    0.5,
    1.0,
    -1.5,
    2.5,
    0.1,
    2.675,
    1e-5,
    1234567.891,
    1e16,
    2.0**53,
    1e308,
    5e-324,
]
FLOATS += [float("inf"), float("-inf"), float("nan")]
TEXTS = [
    "",
    "a",
    "ab",
    "a,b,,c",
    " A cat  sat\t",
    "it's",
    '"q"\\',
    "12",
    "-1_000",
    " 3.5e2 ",
    "nan",
]
TEXTS += ["ßİǆ", "ΟΔΟΣ ΑΣ'Α", "é日本😀", "x\r\ny\n", "٣٤", "²½", "\xa0z\u2028"]
TEXTS += ["HELLO wOrld", "+7"]

# For each type, its forms. A capital letter between $ signs stands for an expression of that type:
# Int, Float, Bool, Str, Words, List of ints, Number, Any; K is a small constant and P a format.
FORMS = {
    "I": """i; j; m; r.x; $K$; 0x1F; 1_000; $I$ + $I$; $I$ - $I$; $I$ * $I$; $I$ // $I$; $I$ % $I$;
        $I$ ** $K$; -$I$; +$B$; ~$I$; $I$ & $I$; $I$ | $I$; $I$ ^ $B$; $I$ << $K$; $I$ >> $I$;
        $B$ + $B$; len($S$); len($W$); int($N$); int($S$); abs($I$); round($N$); round($I$, $K$);
        min($I$, $I$); max($L$); sum($L$); sum(x * x for x in $L$ if x); $L$[$K$]; $S$.find($S$);
        $S$.rfind($S$); $S$.count($S$); $S$.index($S$); $L$.count($I$); $L$.index($I$);
        ord($S$[:1]); math.floor($N$); math.ceil($F$); math.trunc($F$); $I$ or $I$; $I$ and $I$;
        len(set($L$)); {'a': 1, 'ab': $I$}[$S$]; {'a': 1, '': 2}.get($S$, $I$); len($S$.encode());
        ($I$, $S$)[0]; {$I$: 1, $I$: 2}.get($N$, 3); $S$.encode()[$K$]""",
    "F": """f; g; 0.5; 1e3; .25; 3.; $N$ / $N$; $I$ / $I$; $F$ + $N$; $N$ - $F$; $F$ * $N$;
        $F$ // $N$; $N$ % $F$; $F$ ** $N$; $I$ ** -1; -$F$; abs($F$); float($N$); float($S$);
        round($F$, $K$); round($F$, ndigits=2); max($F$, $F$); sum([$F$, $F$, $F$]);
        sum([x / 10 for x in $L$], 0.1); math.sqrt($N$); math.log($N$); math.log($N$, 2);
        math.log10($N$); math.log2($N$); math.log1p($N$); math.exp($N$); math.sin($N$);
        math.cos($N$); math.tanh($N$); math.pi""",
    "B": """b; True; False; $N$ < $N$; $N$ <= $N$; $N$ > $N$; $N$ >= $N$; $N$ == $N$; $A$ != $A$;
        $S$ < $S$; $S$ == $S$; $L$ <= $L$; $I$ < $N$ <= $I$; not $A$; $B$ and $B$;
        $B$ or $B$ and $B$; $B$ & $B$; $S$ in $S$; $I$ not in $L$; $S$ in {'a', 'ab'};
        $I$ in (1, 2.0, None); m is None; u is not None; $B$ is True; bool($A$);
        $S$.startswith($S$); $S$.endswith(('c', $S$)); $S$.isdigit(); $S$.isalpha(); $S$.isalnum();
        $S$.isspace(); $S$.islower(); $S$.isupper(); $S$.isnumeric(); $S$.isdecimal();
        $S$.isascii(); any(6 // x for x in $L$); all($W$); all(w[0] < 'b' for w in $W$);
        math.isnan($F$); math.isfinite($N$); $I$ in range($K$); $S$ in {'a': 1};
        ($I$, $S$) < ($I$, $S$); {'a': $I$, 'b': 1} == {'b': 1, 'a': $I$}""",
    "S": """s; t; u; r.y; 'a'; ","; ''; ' '; '\\x41\\u00e9\\n'; r'\\d' 'e'; $S$ + $S$; $S$ * $K$;
        $S$[$K$]; $S$[$K$:]; $S$[:$I$]; $S$[$K$:$K$:$K$]; $S$[::-1]; str($A$); repr($A$); $W$[$K$];
        $S$.lower(); $S$.upper(); $S$.title(); $S$.capitalize(); $S$.casefold(); $S$.strip();
        $S$.lstrip($S$); $S$.rstrip(); $S$.replace($S$, $S$); $S$.replace($S$, '-', $K$);
        $S$.join($W$); $S$.zfill($K$); $S$.ljust($K$, '.'); $S$.rjust($K$); $S$.removeprefix($S$);
        $S$.removesuffix($S$); $S$ or $S$; $S$.partition($S$)[$K$]; $S$.rpartition($S$)[0];
        f'{ $A$ }|{{{ $A$ !r}}}'; f'{ $N$ :$P$}'; f'{ $F$ :$P$}'; format($S$, '$P$');
        '{} {:$P$}'.format($A$, $I$); '{1}{0}'.format($S$, $N$); max($W$); chr($I$ % 700);
        $S$.encode()[$K$:].decode(); str($S$.encode())""",
    "W": """w; [$S$, $S$]; $S$.split(); $S$.split($S$); $S$.split(None, $K$);
        $S$.rsplit(',', maxsplit=1); $S$.rsplit(None, $K$); $S$.splitlines(); list($S$);
        sorted($W$, reverse=True); $W$ + $W$; $W$[$K$:]; [x.upper() for x in $W$ if x != $S$];
        [x + y for x in $W$ for y in 'ab']; sorted(set($W$));
        [f'{n}{x}' for n, x in enumerate($W$, 1)]; list({x: 1 for x in $W$})""",
    "L": """v; []; [$I$, $I$]; $L$ * 2; $L$[::$K$]; sorted($L$); list(range($K$, $K$, $K$));
        list(reversed($L$)); [len(x) for x in $W$]; [x - y for x, y in zip($L$, $L$)];
        list(dict(zip($W$, $L$)).values()); [n for k, n in {'a': $I$, 'b': 2}.items()]""",
    "N": "$I$; $F$; $F$; $B$; min($N$, $N$)",
    "A": "$I$; $F$; $B$; $S$; $S$; $W$; $L$; None; ($A$, $A$); ($A$,); {'k': $A$}; $A$ or $A$; r",
}
FORMS = {kind: [form.strip() for form in forms.split(";")] for kind, forms in FORMS.items()}


def random_rows(rng, count):
    def row():
        return {
            "i": rng.choice(INTS[:10]),
            "j": rng.choice([rng.choice(INTS), rng.randrange(-(2**63), 2**63)]),
            "m": rng.choice([None, *INTS[:4]]),
            "f": rng.choice(FLOATS),
            "g": rng.uniform(-10, 10) * 10 ** rng.randrange(-6, 9),
            "b": rng.random() < 0.5,
            "s": rng.choice(TEXTS),
            "t": rng.choice(TEXTS),
            "u": rng.choice([None, *TEXTS[:4]]),
            "w": rng.choices(TEXTS, k=rng.randrange(4)),
            "v": rng.choices(INTS[:12], k=rng.randrange(5)),
            "r": {"x": rng.choice(INTS), "y": rng.choice(TEXTS)},
        }

    return [row() for _ in range(count)]


def random_format(rng):
    parts = [
        ["", "", "", "<", ">", "*^", "0=", "é>"],
        ["", "", "", "+", " "],
        ["", "", "", "0"],
        ["", "", "4", "13"],
        ["", "", "", ",", "_"],
        ["", "", ".0", ".2", ".11"],
        ["", "", "", "s", "d", "x", "b", "f", "f", "e", "G", "g", "%"],
    ]
    return "".join(map(rng.choice, parts))


def random_expression(rng, kind="A", depth=3):
    if kind == "K":
        return str(rng.choice([0, 1, 1, 2, 3, 5, 62, -1, -1, -2]))
    if kind == "P":
        return random_format(rng)
    if rng.random() < 0.01:
        kind = "A"
    forms = FORMS[kind]
    if depth <= 0 and kind not in "NA":
        forms = [form for form in forms if "$" not in form]
    elif depth > 0 and rng.random() < 0.06:
        forms = [f"${kind}$ if $A$ else ${kind}$"]
    elif depth <= 0:
        forms = [form for form in forms if "(" not in form and " " not in form]

    def fill(match):
        deeper = depth - (kind not in "NA" or len(match.string) > 3) - (rng.random() < 0.3)
        inner = random_expression(rng, match[1], deeper)
        # Leaving some brackets out tests precedence.
        bare = match[1] in "KP" or inner.isalpha() or rng.random() < 0.08
        return inner if bare else f"({inner})"

    return re.sub(r"\$(\w)\$", fill, rng.choice(forms))
