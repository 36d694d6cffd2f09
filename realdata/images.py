"""Image files, decoded as a viewer would show them."""

from pathlib import Path
from typing import IO

from PIL import Image

from geomfsl.errors import InputError


def read_image(source: str | Path | IO[bytes]) -> Image.Image:
    """The picture in RGB."""
    try:
        with Image.open(source) as image:
            return image.convert("RGB")
    except OSError as error:
        raise InputError(f"{source} is not a readable image ({error}). Replace or remove it.") from error
