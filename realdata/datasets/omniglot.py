"""Omniglot (Lake, Salakhutdinov and Tenenbaum 2015), from the official zips or their folders."""

import io
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from geomfsl.errors import InputError
from geomfsl.shell.console import track
from realdata.datasets.download import download_zip
from realdata.datasets.labelled import LabelledImages
from realdata.images import read_image
from realdata.networks.inputs import PREPARATION_VERSION, drawing_pixels
from realdata.storage import cached, digest, files_digest

URL = "https://github.com/brendenlake/omniglot/raw/master/python/"
MD5 = {
    "images_background": "68d2efa1b9178cc56df9314c21c6e718",
    "images_evaluation": "6b91aef0f799c5bb55b94e3f2daec811",
}
CHARACTERS = {"images_background": 964, "images_evaluation": 659}
DRAWINGS_PER_CHARACTER = 20

# The split of Vinyals et al. (2016). Every other character is for training.
VALIDATION_ALPHABETS = ("Armenian", "Bengali", "Early_Aramaic", "Hebrew", "Mkhedruli_(Georgian)")
TEST_ALPHABETS = (
    *("Kannada", "Keble", "Malayalam", "Manipuri", "Mongolian", "Old_Church_Slavonic_(Cyrillic)"),
    *("Oriya", "Sylheti", "Syriac_(Serto)", "Tengwar", "Tibetan", "ULOG"),
)
TEST_CHARACTERS = tuple(f"Gurmukhi/character{number}" for number in range(42, 46))


def alphabets_of(labels: np.ndarray) -> np.ndarray:
    return np.char.partition(labels, "/")[:, 0]


def load(folder: Path, split: str) -> LabelledImages:
    """`train`, `val`, `test` (1,028, 172, 423 characters), `train+val`, or Lake's `background` alphabets."""
    background = _load_part(folder, "images_background")
    if split == "background":
        return background
    evaluation = _load_part(folder, "images_evaluation")
    labels = np.concatenate([background.labels, evaluation.labels])
    validation = np.isin(alphabets_of(labels), VALIDATION_ALPHABETS)
    test = np.isin(alphabets_of(labels), TEST_ALPHABETS) | np.isin(labels, TEST_CHARACTERS)
    rows = {"train": ~test & ~validation, "val": validation, "test": test, "train+val": ~test}[split]
    return LabelledImages(np.concatenate([background.pixels, evaluation.pixels]), labels).select(rows)


def _load_part(folder: Path, part: str) -> LabelledImages:
    archive = folder / f"{part}.zip"
    if drawings := sorted(map(str, (folder / part).glob("*/character*/[!.]*.png"))):
        return _decode(part, folder / part, drawings, files_digest(drawings), read=lambda name: name)
    if not archive.exists():
        download_zip(URL + archive.name, MD5[part], archive)
    try:
        with zipfile.ZipFile(archive) as zipped:
            names = sorted(n for n in zipped.namelist() if n.endswith(".png") and "/." not in n)
            return _decode(part, archive, names, files_digest([archive]), lambda n: io.BytesIO(zipped.read(n)))
    except zipfile.BadZipFile as error:
        raise InputError(
            f"{archive} is not a whole zip archive; a failed download often leaves an HTML page. "
            "Delete it and run again to download it."
        ) from error


def _decode(
    part: str, source: Path, names: list[str], key: str, read: Callable[[str], str | io.BytesIO]
) -> LabelledImages:
    expected = CHARACTERS[part] * DRAWINGS_PER_CHARACTER
    if len(names) != expected:
        raise InputError(f"{source} holds {len(names):,} drawings, not {expected:,}. Unpack or download it again.")

    def decode() -> dict[str, np.ndarray]:
        pixels = [drawing_pixels(read_image(read(name))) for name in track(names, f"Decoding {part}")]
        labels = ["/".join(Path(name).parts[-3:-1]) for name in names]
        return {"pixels": np.stack(pixels), "labels": np.array(labels)}

    return LabelledImages(**cached(digest("omniglot", PREPARATION_VERSION, key), decode))
