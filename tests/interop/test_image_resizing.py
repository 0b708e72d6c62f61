"""Resizing has Pillow's geometry, and its shortcuts stay within 35 dB of Pillow's long way."""

import io
from collections.abc import Callable, Sequence

import numpy as np
import pytest
from pictures import (
    FILTERS,
    MODES,
    ROOT,
    Size,
    decode,
    difference,
    prepare,
    profile_of,
    psnr,
    resize,
    save,
    scene,
)
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter

COCO = ROOT.parent / "shared/data/coco/images"
MIN_DECIBELS = 35
ROUNDING_ERROR = 0.3  # Squared levels in RGB, from rounding chroma once for each axis.


@pytest.fixture(scope="module")
def photos() -> list[bytes]:
    if not COCO.is_dir():
        pytest.skip(f"the photos are not in {COCO}")
    return [path.read_bytes() for path in sorted(COCO.iterdir())]


def assert_faithful(files: Sequence[bytes], mode: str = "stretch", size: Size = (224, 224)) -> None:
    """JPEG output is held to what encoding Pillow's pixels would lose, give or take 1 dB."""
    arrays, jpegs = prepare(files, mode, size), prepare(files, mode, size, "jpeg")
    for index, data in enumerate(files):
        expected = resize(decode(data), mode, size)
        assert psnr(arrays[index], expected) >= MIN_DECIBELS, index
        encoded = np.asarray(Image.open(io.BytesIO(save(expected, "JPEG", quality=95))), float)
        encoding_error = np.mean((encoded - np.asarray(expected)) ** 2)
        array_error = np.mean(difference(arrays[index], expected) ** 2)
        jpeg_error = np.mean(difference(jpegs[index], expected) ** 2)
        assert jpeg_error <= (encoding_error + array_error) * 10**0.1 + ROUNDING_ERROR, index


def vivid(image: Image.Image) -> Image.Image:
    return ImageEnhance.Color(image).enhance(3).filter(ImageFilter.UnsharpMask(2, 200))


def mosaic(photos: Sequence[bytes], size: Size) -> Image.Image:
    """Unscaled photos side by side: sharper, pixel for pixel, than a camera's large picture."""
    image = Image.new("RGB", size)
    corners = [(x, y) for y in range(0, size[1], 330) for x in range(0, size[0], 370)]
    for index, corner in enumerate(corners):
        image.paste(Image.open(io.BytesIO(photos[index % len(photos)])), corner)
    return image


def test_every_photo_is_faithful(photos: list[bytes]) -> None:
    assert_faithful(photos)


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda image: save(image, "JPEG", quality=85),
        lambda image: save(image, "JPEG", progressive=True, subsampling=1),
        lambda image: save(vivid(image), "JPEG"),
        lambda image: save(vivid(image), "JPEG", icc_profile=profile_of("icc_1998.png")),
    ],
    ids=["420", "progressive 422", "vivid", "vivid wide gamut"],
)
def test_subsampled_and_saturated_photos_are_faithful(
    photos: list[bytes], rewrite: Callable[[Image.Image], bytes]
) -> None:
    assert_faithful([rewrite(Image.open(io.BytesIO(data))) for data in photos[1::3]])


# Most sizes are the smallest at which a scaled decode is used.
@pytest.mark.parametrize("size", [(987, 987), (1920, 1080), (2153, 2153), (4001, 3001)])
def test_large_photos_are_faithful(photos: list[bytes], size: Size) -> None:
    image = mosaic(photos, size)
    wide = save(image, "JPEG", quality=90, subsampling=0, icc_profile=profile_of("icc_p3.jpg"))
    assert_faithful([save(image, "JPEG", quality=90), save(vivid(image), "JPEG"), wide])


@pytest.mark.parametrize("side", [450, 987, 2153, 2869])
def test_noise_and_small_print_are_faithful(side: int) -> None:
    noise = Image.fromarray(np.random.default_rng(1).integers(0, 256, (side, side), np.uint8))
    page = Image.new("L", (side, 18))
    ImageDraw.Draw(page).text((0, 0), "Pack my box with five dozen jugs. " * 12, 255, font_size=16)
    lines = [np.roll(np.asarray(page), 37 * line, axis=1) for line in range(side // 18 + 1)]
    ink = Image.fromarray(np.vstack(lines)[:side])
    red_on_blue = Image.new("RGB", ink.size, "blue")
    red_on_blue.paste("red", mask=ink)
    images = [noise.convert("RGB"), ink, ink.convert("RGB"), red_on_blue]
    assert_faithful([save(image, "JPEG", quality=90) for image in images])


@pytest.mark.parametrize("filter_name", FILTERS)
@pytest.mark.parametrize("mode", MODES)
def test_geometry_is_pillows(mode: str, filter_name: str) -> None:
    images = [scene(size, grain=2) for size in [(131, 99), (50, 203), (23, 17), (61, 40)]]
    results = prepare([save(image, "PNG") for image in images], mode, (61, 40), "npy", filter_name)
    for image, result in zip(images, results, strict=True):
        assert difference(result, resize(image, mode, (61, 40), filter_name)).max() <= 2


@pytest.mark.parametrize("source", [(131, 99), (1001, 763)])
@pytest.mark.parametrize("mode", MODES)
def test_odd_subsampled_jpegs_turn_and_fit_together(mode: str, source: Size) -> None:
    image = scene(source, grain=source[0] // 14)
    files = []
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        files += [save(image, "JPEG", exif=exif, subsampling=chroma) for chroma in (0, 1, 2)]
    assert_faithful(files, mode, (61, 40))
    for data, result in zip(files, prepare(files, mode, (61, 40)), strict=True):
        assert difference(result, resize(decode(data), mode, (61, 40))).max() <= 4
