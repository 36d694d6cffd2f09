"""Image files, decoded as a viewer would show them."""

from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image, ImageOps

from geomfsl.errors import InputError

# Pillow goes by content, not by name, and would hand PostScript to Ghostscript: so the formats are listed.
FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP")
SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".gif", ".ppm", ".pgm", ".pbm", ".tif", ".tiff", ".webp"}
)


def read_image(source: str | Path | IO[bytes]) -> Image.Image:
    """The picture, or its first frame, upright and in 8-bit RGB. Transparent parts are white."""
    try:
        with Image.open(source, formats=FORMATS) as image:
            ImageOps.exif_transpose(image, in_place=True)
            return _on_white(_eight_bit(image))
    except Image.DecompressionBombError as error:
        limit = 2 * (Image.MAX_IMAGE_PIXELS or 0)
        raise InputError(f"{source} has more than {limit:,} pixels. Scale it down.") from error
    except Image.UnidentifiedImageError as error:
        raise InputError(
            f"{source} is not a readable image (JPEG, PNG, WebP, TIFF, BMP, GIF or PPM). Convert or remove it."
        ) from error
    except Exception as error:  # damaged files raise almost anything
        raise InputError(f"{source} is not a readable image ({error}). Replace or remove it.") from error


def _eight_bit(image: Image.Image) -> Image.Image:
    """Deep greys are scaled; Pillow's own conversion would clip them to white."""
    if not image.mode.startswith(("I", "F")):
        return image
    levels = np.asarray(image, np.float32)
    white = 1 if image.mode == "F" else 65_535
    if not (levels.min() >= 0 and levels.max() <= white):
        raise ValueError(f"its grey levels run from {levels.min():g} to {levels.max():g}, not 0 to {white}")
    levels = np.where(levels == image.info.get("transparency", -1), white, levels)
    return Image.fromarray(np.rint(levels * (255 / white)).astype(np.uint8))


def _on_white(image: Image.Image) -> Image.Image:
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")
