"""Generates the inputs of the engine benchmark, the same on every machine."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

LETTERS = np.frombuffer(b"etaoinshrdlcumwfgypbvkjxqz", np.uint8)
VOCABULARY = 500_000
LONGEST_WORD = 20
CHUNK = 500_000


def cached(path: Path, chunks: Callable[[], Iterator[bytes]], size: int | None = None) -> Path:
    """Writes the chunks to `path`, up to the line that reaches `size`, unless that is done."""
    if not path.exists():
        partial = path.with_suffix(".partial")
        with partial.open("wb") as file:
            for chunk in chunks():
                if size is not None and file.tell() + len(chunk) >= size:
                    file.write(chunk[: chunk.index(b"\n", size - file.tell() - 1) + 1])
                    break
                file.write(chunk)
        partial.rename(path)
    return path


def _cut(cells: NDArray[np.uint8], lengths: NDArray[np.int64]) -> bytes:
    """The first `lengths[i]` bytes of each row, end to end."""
    return bytes(cells[np.arange(cells.shape[1]) < lengths[:, None]].tobytes())


def text() -> Iterator[bytes]:
    """Like prose: word frequencies follow Zipf's law, and rarer words are longer."""
    rng = np.random.default_rng(1)
    shape = (VOCABULARY, LONGEST_WORD + 1)
    words = LETTERS[np.minimum(rng.exponential(7, shape).astype(int), len(LETTERS) - 1)]
    usual = 1.5 + 0.55 * np.log(np.arange(1, VOCABULARY + 1))
    lengths = np.clip(rng.normal(usual, usual / 4).round(), 1, LONGEST_WORD).astype(np.int64)
    while True:
        ranks = np.exp(rng.random(CHUNK) * np.log(VOCABULARY)).astype(int) - 1
        cells = words[ranks]
        ends_line = rng.random(CHUNK) < 1 / 12
        ends_line[-1] = True
        cells[np.arange(CHUNK), lengths[ranks]] = np.where(ends_line, ord("\n"), ord(" "))
        yield _cut(cells, lengths[ranks] + 1)


def sales(rows: int, users: int) -> Iterator[bytes]:
    """JSON Lines with five fields. Four in five sales are paid."""
    rng = np.random.default_rng(2)
    for first in range(0, rows, CHUNK):
        columns = (rng.integers(0, n, min(CHUNK, rows - first)).tolist() for n in (users, 1000, 5))
        yield "".join(
            f'{{"id":{first + i},"user":"user{user}","shop":"shop{user % 97}",'
            f'"amount":{amount},"paid":{"true" if state else "false"}}}\n'
            for i, (user, amount, state) in enumerate(zip(*columns, strict=True))
        ).encode()


def pairs(seed: int, keys: int) -> Iterator[bytes]:
    """Lines of a key, a tab and 60 to 170 random letters."""
    rng = np.random.default_rng(seed)
    rows = CHUNK // 10
    while True:
        cells = rng.integers(ord("a"), ord("z") + 1, (rows, 182), np.uint8)
        cells[:, 0] = ord("k")
        cells[:, 1:10] = rng.integers(0, keys, (rows, 1)) // 10 ** np.arange(9) % 10 + ord("0")
        cells[:, 10] = ord("\t")
        ends = rng.integers(71, 182, rows)
        cells[np.arange(rows), ends] = ord("\n")
        yield _cut(cells, ends + 1)
