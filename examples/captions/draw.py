"""Draws shapes, and captions them in two COCO annotation files: draw.py FOLDER."""

import json
import math
import random
import sys
from pathlib import Path

from PIL import Image, ImageDraw

SPLITS = {"train": 800, "val": 240}
LICENSES = ["Attribution License", "No known copyright restrictions", "All rights reserved"]
COLOURS = {"red": "#ff6b5e", "green": "#69e07c", "blue": "#7db5ff", "yellow": "#ffe15c"}
# The distance of each corner from the centre, going round.
SHAPES = {
    "circle": [0.9] * 48,
    "square": [1.1] * 4,
    "triangle": [1.15] * 3,
    "star": [1.15, 0.45] * 5,
}


def draw(shape: str, colour: str, chance: random.Random) -> Image.Image:
    width, height = chance.randrange(160, 220), chance.randrange(160, 200)
    picture = Image.new("RGB", (width, height), tuple(chance.randrange(90) for _ in range(3)))
    pen = ImageDraw.Draw(picture)
    for _ in range(4):
        ends = [(chance.randrange(width), chance.randrange(height)) for _ in range(2)]
        pen.line(ends, tuple(chance.randrange(140) for _ in range(3)), width=2)
    radius = chance.uniform(36, 60)
    x, y = (chance.uniform(radius * 1.2, side - radius * 1.2) for side in (width, height))
    turn = chance.uniform(-0.3, 0.3) - math.pi / 2  # About upright.
    corners = []
    for index, reach in enumerate(SHAPES[shape]):
        angle = turn + math.tau * index / len(SHAPES[shape])
        corners.append((x + radius * reach * math.cos(angle), y + radius * reach * math.sin(angle)))
    pen.polygon(corners, COLOURS[colour])
    return picture


def main(folder: Path) -> None:
    (folder / "images").mkdir(parents=True, exist_ok=True)
    chance = random.Random(1)
    number = 0
    for split, count in SPLITS.items():
        images, annotations = [], []
        for index in range(count):
            number += 1
            shape, colour = chance.choice(list(SHAPES)), chance.choice(list(COLOURS))
            name = f"{number:06}.jpg"
            draw(shape, colour, chance).save(folder / "images" / name, quality=90)
            images.append({"id": number, "file_name": name, "license": [0, 0, 0, 1, 2][index % 5]})
            captions = [
                f"A {colour} {shape} in the dark.",
                f"Look:  one {shape.upper()}, in {colour}!",
            ]
            for offset, caption in enumerate(captions):
                annotations.append(
                    {"id": 2 * number + offset, "image_id": number, "caption": caption}
                )
        licenses = [{"id": key, "name": name} for key, name in enumerate(LICENSES)]
        document = {"licenses": licenses, "images": images, "annotations": annotations}
        (folder / f"captions_{split}.json").write_text(json.dumps(document))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
