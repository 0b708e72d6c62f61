"""Files that Pillow writes must decode by the rule, and damaged ones must be told apart."""

import io
import re
import struct
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from pictures import CASES, decode, difference, prepare, profile_of, save, scene
from PIL import Image

EOI = b"\xff\xd9"


def exif(orientation: int) -> Image.Exif:
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags


def gray_profile(gamma: float) -> bytes:
    white = struct.pack(">3i", 0xF6D6, 0x10000, 0xD32D)
    header = struct.pack(">I4xI4s4s4s12x4s28x", 192, 0x02100000, b"mntr", b"GRAY", b"XYZ ", b"acsp")
    table = struct.pack(">I4sII4sII", 2, b"wtpt", 156, 20, b"kTRC", 176, 14)
    curve = struct.pack(">4s4xIH2x", b"curv", 1, round(gamma * 256))
    return (header + white).ljust(128, b"\0") + table + b"XYZ \0\0\0\0" + white + curve


def png_chunk(kind: bytes, contents: bytes) -> bytes:
    checksum = zlib.crc32(kind + contents)
    return struct.pack(">I", len(contents)) + kind + contents + struct.pack(">I", checksum)


def file_of(kind: str, mode: str = "RGB", **options: Any) -> Callable[[], bytes]:
    def make() -> bytes:
        if mode in ("P", "1", "YCbCr"):
            return save(scene().convert(mode), kind, **options)
        return save(scene(mode=mode), kind, **options)

    return make


def palette_tiff_with_alpha() -> bytes:
    image = scene().convert("P").convert("PA")
    image.putalpha(scene(mode="RGBA").getchannel("A"))
    return save(image, "TIFF", compression="tiff_lzw", strip_size=4000)


def second_frame() -> dict[str, Any]:
    return {"save_all": True, "append_images": [Image.new("RGB", (131, 99))]}


P3 = profile_of("icc_p3.jpg")
PRESS = profile_of("cmyk_icc.jpg")
FILES = {
    "jpeg 444": file_of("JPEG", subsampling=0),
    "jpeg 422": file_of("JPEG", subsampling=1),
    "jpeg 420": file_of("JPEG"),
    "jpeg progressive": file_of("JPEG", progressive=True),
    "jpeg restarts": file_of("JPEG", restart_marker_blocks=3),
    "jpeg gray progressive": file_of("JPEG", "L", progressive=True),
    "jpeg gray profile": file_of("JPEG", "L", icc_profile=gray_profile(1.0)),
    "jpeg profile in parts": file_of("JPEG", subsampling=0, icc_profile=P3 + bytes(150_000)),
    "jpeg cmyk": file_of("JPEG", "CMYK"),
    "jpeg cmyk profile": file_of("JPEG", "CMYK", icc_profile=PRESS),
    "jpeg with a second picture": file_of("MPO", **second_frame()),
    "png": file_of("PNG"),
    "png alpha profile": file_of("PNG", "RGBA", icc_profile=P3),
    "png gray alpha profile": file_of("PNG", "LA", icc_profile=gray_profile(1.5)),
    "png gray trns": file_of("PNG", "L", transparency=128),
    "png rgb trns": file_of("PNG", transparency=scene().getpixel((5, 5))),
    "png palette trns": file_of("PNG", "P", transparency=bytes(range(200))),
    "png animated": file_of("PNG", **second_frame()),
    "webp": file_of("WEBP"),
    "webp alpha": file_of("WEBP", "RGBA"),
    "webp lossless profile": file_of("WEBP", lossless=True, icc_profile=P3),
    "webp animated": file_of("WEBP", **second_frame()),
    "gif": file_of("GIF", interlace=False),
    "gif interlaced": file_of("GIF", interlace=True),
    "gif transparent": file_of("GIF", "P", transparency=96),
    "gif animated": file_of("GIF", **second_frame()),
    "tiff": file_of("TIFF"),
    "tiff big": file_of("TIFF", big_tiff=True),
    "tiff lzw strips": file_of("TIFF", compression="tiff_lzw", strip_size=4000),
    "tiff deflate profile": file_of("TIFF", compression="tiff_adobe_deflate", icc_profile=P3),
    "tiff jpeg": file_of("TIFF", compression="jpeg"),
    "tiff jpeg ycbcr": file_of("TIFF", "YCbCr", compression="jpeg", strip_size=8000),
    "tiff alpha": file_of("TIFF", "RGBA", compression="packbits"),
    "tiff gray alpha": file_of("TIFF", "LA"),
    "tiff gray profile": file_of("TIFF", "L", icc_profile=gray_profile(1.5)),
    "tiff palette": file_of("TIFF", "P", compression="tiff_lzw", strip_size=4000),
    "tiff palette alpha": palette_tiff_with_alpha,
    "tiff fax": file_of("TIFF", "1", compression="group4"),
    "tiff cmyk": file_of("TIFF", "CMYK"),
    "tiff cmyk profile": file_of("TIFF", "CMYK", icc_profile=PRESS),
    "tiff pages": file_of("TIFF", **second_frame()),
}


@pytest.mark.parametrize("name", FILES)
def test_pixels_are_pillows(name: str) -> None:
    data = FILES[name]()
    error = difference(prepare([data])[0], decode(data))
    # A profile magnifies the last bit of rounding near the edge of the gamut.
    assert np.quantile(error, 0.999) <= 3 and error.mean() < 0.5


@pytest.mark.parametrize("name", FILES)
def test_a_file_cut_anywhere_is_truncated_or_has_all_its_pixels(name: str) -> None:
    data = FILES[name]()
    sizes = sorted({*range(32, len(data), len(data) // 60), *range(len(data) - 20, len(data))})
    whole, *cuts = prepare([data, *(data[:size] for size in sizes)])
    assert cuts[0].outcome == "truncated"
    for size, cut in zip(sizes, cuts, strict=True):
        lost_only_profile = cut.outcome == "ok" and name == "tiff deflate profile"
        assert cut.outcome == "truncated" or cut.data == whole.data or lost_only_profile, size


@pytest.mark.parametrize("name", ["jpeg 420", "jpeg progressive", "jpeg restarts", "jpeg cmyk"])
def test_a_jpeg_needs_all_its_scan_data_and_nothing_after(name: str) -> None:
    data = FILES[name]()
    scans = [match.start() for match in re.finditer(b"\xff\xda", data)]
    sizes = [*scans, *range(scans[0] + 20, len(data) - 4, 37)]
    cuts = prepare([data[:size] + end for size in sizes for end in (b"", EOI)], "stretch", (20, 20))
    # An end marker that lands inside a header reads as a wrong value of that header.
    in_header = re.compile("Bogus|Invalid component ID")
    faults = [
        cut for cut in cuts if cut.outcome != "truncated" and not in_header.search(cut.detail)
    ]
    assert [(cut.outcome, cut.detail) for cut in faults] == []

    endings = [EOI, b"", EOI + b"<html>\xff\xc0\0", b"\xff\xc0junk", bytes(100)]
    results = prepare([data[:-2] + ending for ending in endings])
    assert [result.outcome for result in results] == ["ok"] * len(endings)
    assert len({result.data for result in results}) == 1


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "TIFF palette"])
def test_every_orientation_ends_upright(kind: str) -> None:
    image = scene().convert("P") if kind.endswith("palette") else scene()
    files = [save(image, kind[:4], exif=exif(value)) for value in range(1, 9)]
    stored = decode(files[0])
    turns = Image.Transpose
    upright = [stored] + [
        stored.transpose(turn)
        for turn in (
            *(turns.FLIP_LEFT_RIGHT, turns.ROTATE_180, turns.FLIP_TOP_BOTTOM, turns.TRANSPOSE),
            *(turns.ROTATE_270, turns.TRANSVERSE, turns.ROTATE_90),
        )
    ]
    for result, expected in zip(prepare(files), upright, strict=True):
        assert difference(result, expected).max() <= 3
        assert result.detail == f"{expected.width} {expected.height}"


def test_png_exif_counts_after_the_pixels_too() -> None:
    data = save(scene(), "PNG")
    data = data[:-12] + png_chunk(b"eXIf", exif(8).tobytes()[6:]) + data[-12:]
    assert difference(prepare([data])[0], scene().rotate(90, expand=True)).max() == 0


@pytest.mark.parametrize("keyword", [b"Raw profile type exif", b"Raw profile type APP1"])
def test_png_exif_counts_in_any_kind_of_text_chunk(keyword: bytes) -> None:
    data = save(scene(), "PNG")
    block = exif(8).tobytes()
    text = b"\nexif\n%8d\n%s\n" % (len(block), block.hex("\n", -12).encode())
    chunks = [
        (b"tEXt", keyword + b"\0" + text),
        (b"zTXt", keyword + b"\0\0" + zlib.compress(text)),
        (b"iTXt", keyword + b"\0\0\0en\0\0" + text),
        (b"iTXt", keyword + b"\0\1\0\0name\0" + zlib.compress(text)),
    ]
    for result in prepare([data[:33] + png_chunk(*chunk) + data[33:] for chunk in chunks]):
        assert difference(result, scene().rotate(90, expand=True)).max() == 0

    unused = [
        png_chunk(kind, contents[:size]) for kind, contents in chunks for size in (21, 23, 40)
    ]
    unused.append(png_chunk(b"eXIf", exif(1).tobytes()[6:]) + png_chunk(*chunks[0]))
    for result in prepare([data[:33] + chunk + data[33:] for chunk in unused]):
        assert difference(result, scene()).max() == 0


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_a_broken_or_unfitting_profile_is_ignored(kind: str) -> None:
    profiles = [None, b"junk" * 50, P3[:200], PRESS, gray_profile(1.0)]
    results = prepare([save(scene(), kind, icc_profile=profile) for profile in profiles])
    assert {result.data for result in results} == {results[0].data} != {b""}


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_broken_exif_is_ignored(kind: str) -> None:
    blocks = [
        b"",
        b"Exif\0\0MM\0*\xff\xff\xff\xff",
        b"Exif\0\0II*\0\x08\0\0\0\xff\xff",
        b"Exif\0\0?",
    ]
    results = prepare([save(scene(), kind, exif=block) for block in blocks])
    assert {result.data for result in results} == {results[0].data} != {b""}


def test_png_metadata_may_be_huge_or_fail_its_checksum() -> None:
    data = save(scene(), "PNG")
    chunks = [
        png_chunk(b"iCCP", b"big\0\0" + zlib.compress(bytes(50_000_000), 1)),
        png_chunk(b"tEXt", b"note\0text")[:-1] + b"?",
        png_chunk(b"gAMA", b"short"),
    ]
    for result in prepare([data[:33] + chunk + data[33:] for chunk in chunks]):
        assert difference(result, scene()).max() == 0


def test_png_with_too_few_rows_or_changed_pixels_is_rejected() -> None:
    data = save(scene(), "PNG")
    short = data[:33] + png_chunk(b"IDAT", zlib.compress(bytes(394 * 50))) + data[-12:]
    changed = data[:500] + bytes([data[500] ^ 1]) + data[501:]
    assert [r.outcome for r in prepare([short, changed])] == ["truncated", "corrupt_image"]


def test_a_png_too_large_to_inflate_at_once_is_streamed() -> None:
    image = scene((64, 48)).resize((4000, 3600), Image.Resampling.NEAREST)
    data = save(image, "PNG", compress_level=1)
    whole, cut = prepare([data, data[:-500]], "stretch")
    assert difference(whole, image.resize((224, 224), Image.Resampling.BILINEAR)).max() <= 1
    assert cut.outcome == "truncated"


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_sixteen_bits_are_scaled_to_eight(kind: str) -> None:
    levels = np.random.default_rng(1).integers(0, 65536, (40, 50), np.uint16)
    result = prepare([save(Image.fromarray(levels), kind)])[0]
    assert difference(result, np.dstack([np.round(levels / 257)] * 3)).max() == 0


@pytest.mark.parametrize("name", ["gif", "gif interlaced"])
def test_a_gif_needs_nothing_after_its_last_pixel(name: str) -> None:
    data = FILES[name]()
    # The trailer, the empty block, and a byte that holds only part of the end code.
    for result in prepare([data[:-1], data[:-2], data[:-3]]):
        assert difference(result, decode(data)).max() == 0
    assert prepare([data[:-5]])[0].outcome == "truncated"


@pytest.mark.parametrize("stray", [b"\0", b"\0\0\0", b"\xff?"])
def test_stray_bytes_between_the_blocks_of_a_gif_are_skipped(stray: bytes) -> None:
    data = FILES["gif transparent"]()
    starts = [data.index(b"!\xf9\x04"), data.index(b"," + struct.pack("<4H", 0, 0, 131, 99))]
    for result in prepare([data[:start] + stray + data[start:] for start in starts]):
        assert difference(result, decode(data)).max() == 0


def test_a_gif_frame_smaller_than_its_screen_lies_on_white() -> None:
    data = bytearray(save(scene(), "GIF"))
    frame = decode(bytes(data))
    descriptor = data.index(b"," + struct.pack("<4H", 0, 0, 131, 99))
    data[6:10] = struct.pack("<2H", 160, 120)
    data[descriptor + 1 : descriptor + 5] = struct.pack("<2H", 20, 7)
    expected = Image.new("RGB", (160, 120), "white")
    expected.paste(frame, (20, 7))
    assert difference(prepare([bytes(data)])[0], expected).max() == 0


def test_a_webp_frame_smaller_than_its_canvas_lies_on_white() -> None:
    first = Image.new("RGBA", (160, 120))
    first.paste(scene(), (20, 8))
    second = Image.new("RGBA", first.size, "red")
    data = save(first, "WEBP", lossless=True, save_all=True, append_images=[second])
    assert data[data.index(b"ANMF") + 8] == 20 // 2
    expected = Image.new("RGB", first.size, "white")
    expected.paste(scene(), (20, 8))
    assert difference(prepare([data])[0], expected).max() == 0


def test_a_huge_size_is_refused_from_the_header() -> None:
    jpeg, gif, tiff = (save(scene(), kind) for kind in ("JPEG", "GIF", "TIFF"))
    jpeg = jpeg.replace(struct.pack(">2H", 99, 131), struct.pack(">2H", 30000, 30000), 1)
    gif = gif[:6] + struct.pack("<2H", 30000, 30000) + gif[10:]
    for tag, side in ((256, 131), (257, 99), (278, 99)):
        tiff = tiff.replace(*(struct.pack("<2H2I", tag, 4, 1, value) for value in (side, 30000)))
    avif = (CASES / "still.avif").read_bytes()
    avif = avif.replace(struct.pack(">2I", 64, 48), struct.pack(">2I", 30000, 30000), 1)
    assert [r.outcome for r in prepare([jpeg, gif, tiff, avif])] == ["too_many_pixels"] * 4


def test_a_huge_tiff_strip_is_refused_even_within_the_pixel_limit() -> None:
    data = save(scene(mode="RGBA"), "TIFF", compression="tiff_lzw")
    data = data.replace(struct.pack("<4H", 8, 8, 8, 8), struct.pack("<4H", 16, 16, 16, 16))
    for tag, side in ((256, 131), (257, 99), (278, 99)):
        data = data.replace(*(struct.pack("<2H2I", tag, 3, 1, value) for value in (side, 9000)))
    assert prepare([data])[0].detail.startswith("a TIFF strip or tile is over")


def test_other_formats_are_not_images() -> None:
    array = io.BytesIO()
    np.save(array, np.asarray(scene()))
    files = [save(scene(), "BMP"), b"<svg/>", b"RIFF\0\0\0\0WAVEfmt ", array.getvalue()]
    assert {result.outcome for result in prepare(files)} == {"not_an_image"}
