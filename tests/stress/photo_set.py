"""A manifest in which the fate of every row is known, and the checks of what is made from it."""

import functools
import io
import json
import re
from collections import Counter

from loaders import read_shard
from PIL import Image

SHADES = 7
# Each is the cause for which such rows are rejected. One row in twenty is bad.
BAD_KINDS = ["not_found", "not_an_image", "truncated", "malformed", "missing_url"]
JOURNAL = re.compile(r"job|lock|\d+\.receipt|\d+-\w+\.rejects")


def kind_of(row):
    return BAD_KINDS[row // 20 % len(BAD_KINDS)] if row % 20 == 3 else "good"


@functools.cache
def content(name):
    """What the file NUMBER.jpg or KIND.jpg holds. None if there is to be no such file."""
    stem = name.removesuffix(".jpg")
    if not stem.isdigit():
        return {"not_an_image": b"<html>Gone</html>", "truncated": content("0.jpg")[:-20]}.get(stem)
    picture = Image.linear_gradient("L").resize((32, 24))
    red = Image.new("L", picture.size, 20 + 30 * (int(stem) % SHADES))
    file = io.BytesIO()
    Image.merge("RGB", [red, picture, picture]).save(file, "JPEG", quality=95, subsampling=0)
    return file.getvalue()


@functools.cache
def _shade_and_side(image):
    picture = Image.open(io.BytesIO(image))
    red = picture.resize((1, 1), Image.Resampling.BOX).getpixel((0, 0))[0]
    return round((red - 20) / 30), picture.width


class PhotoSet:
    """`rows` rows, whose ids are their lines. `url_of(row, name)` says where a file is."""

    def __init__(self, rows, shard_rows, *, files=7 * SHADES, url_of=lambda row, name: name):
        assert files % SHADES == 0
        self.rows, self.shard_rows, self.files, self.url_of = rows, shard_rows, files, url_of

    def url(self, row):
        kind = kind_of(row)
        return self.url_of(row, f"{row % self.files if kind == 'good' else kind}.jpg")

    def line(self, row):
        url = "" if kind_of(row) == "missing_url" else self.url(row)
        line = f'{{"id": "{row}", "url": "{url}", "caption": "row {row}"}}\n'
        return line[:9] + "\n" if kind_of(row) == "malformed" else line

    def contents(self):
        """The files by name, with the manifest as m.jsonl."""
        names = [f"{stem}.jpg" for stem in [*range(self.files), *BAD_KINDS]]
        manifest = "".join(map(self.line, range(1, self.rows + 1))).encode()
        return {name: content(name) for name in names if content(name)} | {"m.jsonl": manifest}

    def write(self, folder):
        folder.mkdir(exist_ok=True)
        for name, data in self.contents().items():
            (folder / name).write_bytes(data)
        return folder / "m.jsonl"

    def cause(self, row):
        if kind_of(row) != "not_found":
            return kind_of(row)
        return "http_404" if self.url(row).startswith("http:") else "file_not_found"

    def rows_in(self, shard, format, sides):
        """Reads a shard, whose samples must all be right. Adds their sizes to `sides`."""
        rows = []
        for sample in read_shard(shard, format):
            rows.append(row := int(sample["id"]))
            shade, side = _shade_and_side(sample["image"])
            found = (sample["url"], sample["caption"], shade)
            assert found == (self.url(row), f"row {row}", row % SHADES), f"row {row} is wrong"
            sides.add(side)
        return sorted(rows)

    def check_shards(self, output, format):
        """What holds at any moment, if no row fails in passing: each shard has all of its rows
        and no others, and all are from one job. Returns the rows and the images' sizes."""
        rows, sides = [], set()
        for shard in sorted(output.glob("part-*")):
            first = int(shard.stem.removeprefix("part-")) * self.shard_rows + 1
            due = range(first, min(first + self.shard_rows, self.rows + 1))
            found = self.rows_in(shard, format, sides)
            assert found == [row for row in due if kind_of(row) == "good"], f"{shard} is not whole"
            rows += found
        assert len(sides) <= 1, "the shards are from two jobs"
        return rows, sides

    def check_at_any_moment(self, output, format):
        rows, _ = self.check_shards(output, format)
        for name, ending in [("_report.html", "</html>"), ("_rejected.jsonl", "}")]:
            file = output / name
            assert not file.exists() or file.read_text().rstrip().endswith(ending), f"{name} is cut"
        if (output / "_summary.json").exists():
            self.check_accounts(output, rows)

    def check_finished(self, output, format, side):
        rows, sides = self.check_shards(output, format)
        assert sides == {side}
        self.check_accounts(output, rows)
        check_nothing_is_left_over(output)

    def check_accounts(self, output, written):
        """Each row is in `written` or in the rejects, once, and the summary agrees."""
        every = range(1, self.rows + 1)
        assert sorted(written) == [r for r in every if kind_of(r) == "good"], "rows lost or doubled"
        bad = [(row, self.cause(row)) for row in every if kind_of(row) != "good"]
        lines = map(json.loads, (output / "_rejected.jsonl").read_bytes().splitlines())
        assert sorted((line["line"], line["cause"]) for line in lines) == bad, "wrong rejects"
        summary = json.loads((output / "_summary.json").read_text())
        counts = [summary[key] for key in ("status", "read", "written", "filtered", "rejected")]
        assert counts == ["complete", self.rows, len(written), 0, len(bad)], "wrong counts"
        assert summary["causes"] == Counter(cause for _, cause in bad), "wrong counts"


def check_nothing_is_left_over(output):
    others = {path.name for path in output.iterdir() if not path.name.startswith("part-")}
    assert others == {"_joist", "_rejected.jsonl", "_report.html", "_summary.json"}, "left over"
    journal = [path.name for path in (output / "_joist").iterdir()]
    assert [name for name in journal if not JOURNAL.fullmatch(name)] == [], "left over"
    shards = [name.partition("-")[0] for name in journal if name.endswith(".rejects")]
    assert len(shards) == len(set(shards)), "left over"
