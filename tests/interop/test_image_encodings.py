"""Each encoding opens in the reader that its users have."""

import io
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from pictures import Result, difference, prepare, save, scene
from PIL import Image, JpegImagePlugin


def encoded(encoding: str) -> Result:
    return prepare([save(scene(grain=40), "PNG")], encoding=encoding)[0]


@pytest.mark.parametrize(("encoding", "loss"), [("jpeg", 2), ("png", 0), ("webp", 2)])
def test_pillow_opens_pictures_as_rgb(encoding: str, loss: int) -> None:
    result = encoded(encoding)
    image = Image.open(io.BytesIO(result.data))
    assert (image.format, image.mode) == (encoding.upper(), "RGB")
    assert difference(result, scene(grain=40)).mean() <= loss


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
def test_jpeg_is_420_at_quality_95_whatever_the_input(mode: str) -> None:
    result = prepare([save(scene(mode=mode), "JPEG", subsampling=0)], "stretch", encoding="jpeg")[0]
    ours = JpegImagePlugin.JpegImageFile(io.BytesIO(result.data))
    pillows = JpegImagePlugin.JpegImageFile(io.BytesIO(save(scene(), "JPEG", quality=95)))
    assert (ours.mode, JpegImagePlugin.get_sampling(ours)) == ("RGB", 2)
    assert ours.quantization == pillows.quantization


def test_npy_is_what_numpy_writes() -> None:
    expected = io.BytesIO()
    np.save(expected, np.asarray(scene(grain=40)))
    assert encoded("npy").data == expected.getvalue()


@pytest.mark.parametrize("mmap", [False, True])
def test_torch_loads_float_channels_first(tmp_path: Path, mmap: bool) -> None:
    path = tmp_path / "image.pth"
    path.write_bytes(encoded("torch").data)
    tensor = torch.load(path, weights_only=True, mmap=mmap)
    expected = torch.from_numpy(np.array(scene(grain=40))).permute(2, 0, 1).float() / 255
    assert tensor.dtype == torch.float32 and tensor.is_contiguous()
    assert tensor.data_ptr() % 64 == 0
    assert torch.equal(tensor, expected)
    with zipfile.ZipFile(path) as archive:
        assert archive.testzip() is None
