"""Runs Joist's image code on bytes, and makes what Pillow would from the same bytes."""

import io
import os
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms, ImageOps

ROOT = Path(__file__).resolve().parents[2]
CASES = ROOT / "tests/cases/images"
PROGRAM = ROOT / os.environ.get("JOIST_BUILD", "build") / "tests/prepare_files"
FILTERS = {
    "bilinear": Image.Resampling.BILINEAR,
    "bicubic": Image.Resampling.BICUBIC,
    "lanczos": Image.Resampling.LANCZOS,
    "area": Image.Resampling.BOX,
}
MODES = ["stretch", "crop", "pad", "shortest", "longest", "none"]

Size = tuple[int, int]


@dataclass
class Result:
    outcome: str  # "ok", or the cause of the rejection.
    detail: str
    data: bytes

    @property
    def pixels(self) -> NDArray[np.uint8]:
        assert self.outcome == "ok", self.detail
        if self.data.startswith(b"\x93NUMPY"):
            return np.asarray(np.load(io.BytesIO(self.data)))
        return np.asarray(Image.open(io.BytesIO(self.data)))


def prepare(
    files: Sequence[bytes],
    mode: str = "none",
    size: Size = (224, 224),
    encoding: str = "npy",
    filter_name: str = "bilinear",
) -> list[Result]:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, str(index)) for index in range(len(files))]
        for path, data in zip(paths, files, strict=True):
            path.write_bytes(data)
        words = [PROGRAM, encoding, mode, filter_name, *size, *paths]
        done = subprocess.run(list(map(str, words)), capture_output=True, check=True)
        assert done.stderr == b""
        results = []
        for path, line in zip(paths, done.stdout.splitlines(), strict=True):
            outcome, detail = line.decode(errors="replace").split(" ", 1)
            data = path.with_suffix(".out").read_bytes() if outcome == "ok" else b""
            results.append(Result(outcome, detail, data))
        return results


def save(image: Image.Image, kind: str, **options: Any) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def profile_of(case: str) -> bytes:
    with Image.open(CASES / case) as image:
        return bytes(image.info["icc_profile"])


def decode(data: bytes) -> Image.Image:
    """The decode rule, carried out by Pillow at full size."""
    image: Image.Image = Image.open(io.BytesIO(data))
    profile = image.info.get("icc_profile")
    image = ImageOps.exif_transpose(image)
    alpha = image.convert("RGBA").getchannel("A") if image.has_transparency_data else None
    image = image.convert({"L": "L", "LA": "L", "CMYK": "CMYK"}.get(image.mode, "RGB"))
    if profile:
        srgb = ImageCms.createProfile("sRGB")
        transform = ImageCms.buildTransform(io.BytesIO(profile), srgb, image.mode, "RGB")
        image = transform.apply(image)
    white = Image.new("RGB", image.size, "white")
    white.paste(image.convert("RGB"), mask=alpha)
    return white


def resize(
    image: Image.Image,
    mode: str = "stretch",
    size: Size = (224, 224),
    filter_name: str = "bilinear",
) -> Image.Image:
    method = FILTERS[filter_name]
    if mode == "stretch":
        return image.resize(size, method)
    if mode == "crop":
        return ImageOps.fit(image, size, method)
    if mode == "pad":
        return ImageOps.pad(image, size, method, color="white")
    if mode == "shortest":
        return ImageOps.cover(image, size, method)
    return ImageOps.contain(image, size, method) if mode == "longest" else image


def difference(result: Result, expected: Image.Image | NDArray[Any]) -> NDArray[np.float64]:
    actual, wanted = result.pixels, np.asarray(expected, np.float64)
    assert actual.shape == wanted.shape
    return np.asarray(np.abs(actual - wanted))


def psnr(result: Result, expected: Image.Image) -> float:
    error = np.mean(difference(result, expected) ** 2)
    return float(10 * np.log10(255**2 / max(error, 1e-9)))


def scene(size: Size = (131, 99), mode: str = "RGB", grain: int = 9) -> Image.Image:
    """Seeded blotches `grain` pixels wide, so that any shift, turn or swap of channels shows."""
    random = np.random.default_rng(1)
    coarse = (size[1] // grain + 2, size[0] // grain + 2)
    bands = [
        Image.fromarray(random.integers(30, 226, coarse, np.uint8)).resize(size)
        for _ in range(Image.getmodebands(mode))
    ]
    return Image.merge(mode, bands)
