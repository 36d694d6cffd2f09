import numpy as np
import pytest
from PIL import Image

from geomfsl.errors import InputError
from realdata.images import read_image

# Flat blocks, which JPEG keeps almost exactly.
GREY = np.kron(np.array([[0, 60, 120], [180, 240, 30]], np.uint8), np.ones((16, 16), np.uint8))
RGB = np.stack([GREY] * 3, axis=-1)


def saved(tmp_path, image, name, **settings):
    image.save(tmp_path / name, **settings)
    return np.asarray(read_image(tmp_path / name))


@pytest.mark.parametrize(
    ("mode", "name"),
    [("RGB", "a.JPG"), ("CMYK", "a.jpg"), ("CMYK", "a.tif"), ("L", "a.bmp"), ("P", "a.png"), ("RGBA", "a.webp")],
)
def test_modes_and_formats(tmp_path, mode, name):
    pixels = saved(
        tmp_path, Image.fromarray(GREY).convert(mode), name, **({"lossless": True} if "webp" in name else {})
    )
    np.testing.assert_allclose(pixels.astype(int), RGB, atol=2)


@pytest.mark.parametrize(
    ("levels", "name"),
    [
        (GREY.astype("<u2") * 257, "a.png"),
        ((GREY.astype("u2") * 257).astype(">u2"), "a.tif"),
        (GREY.astype("i4") * 257, "a.tif"),
        (GREY.astype("f4") / 255, "a.tif"),
    ],
)
def test_deep_greys_are_scaled_not_clipped(tmp_path, levels, name):
    np.testing.assert_array_equal(saved(tmp_path, Image.fromarray(levels), name), RGB)


def test_transparency_is_white(tmp_path):
    ink = Image.fromarray(np.dstack([np.zeros_like(RGB), 255 - GREY]))
    np.testing.assert_array_equal(saved(tmp_path, ink, "a.png"), RGB)
    keyed = saved(tmp_path, Image.fromarray(GREY).convert("P"), "b.png", transparency=60)
    np.testing.assert_array_equal(keyed, np.where(RGB == 60, 255, RGB))


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif"])
def test_exif_rotation(tmp_path, name):
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned clockwise
    pixels = saved(tmp_path, Image.fromarray(np.rot90(RGB)), name, exif=exif)
    np.testing.assert_allclose(pixels.astype(int), RGB, atol=2)


@pytest.mark.parametrize(("mode", "name"), [("RGB", "a.jpg"), ("1", "a.png")])
def test_plain_files_are_as_pillow_decodes_them(tmp_path, mode, name):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8))
    pixels = saved(tmp_path, noise.convert(mode), name)
    with Image.open(tmp_path / name) as image:
        np.testing.assert_array_equal(pixels, image.convert("RGB"))


def test_refusals_name_the_file(tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"float\.tif .* 0 to 240"):
        saved(tmp_path, Image.fromarray(GREY.astype("f4")), "float.tif")
    with pytest.raises(InputError, match=r"postscript\.png is not a readable"):
        saved(tmp_path, Image.fromarray(RGB), "postscript.png", format="EPS")
    saved(tmp_path, Image.fromarray(RGB), "whole.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "whole.jpg").read_bytes()[:-30])
    with pytest.raises(InputError, match=r"cut\.jpg .*truncated"):
        read_image(tmp_path / "cut.jpg")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    with pytest.raises(InputError, match=r"whole\.jpg has more than 200 pixels"):
        read_image(tmp_path / "whole.jpg")
