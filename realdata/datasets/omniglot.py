"""Omniglot (Lake, Salakhutdinov and Tenenbaum 2015), from the official zips or their folders."""

import io
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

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
    "all_runs": "e8996daecdf12afeeb4a53a179f06b19",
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


class Runs(NamedTuple):
    """Lake's one-shot runs. The pixels are listed run after run."""

    support: np.ndarray
    queries: np.ndarray
    answers: np.ndarray  # (runs, ways): each query's position in its run's support


def alphabets_of(labels: np.ndarray) -> np.ndarray:
    return np.char.partition(labels, "/")[:, 0]


def load(folder: Path, split: str) -> LabelledImages:
    """`train`, `val` or `test` (1,028, 172 and 423 characters), or `train+val`.

    `background` is Lake's 30 training alphabets, and `background-train` those of them that are not in `val`.
    """
    background = _load_part(folder, "images_background")
    if split == "background":
        return background
    if split == "background-train":
        return background.select(~np.isin(alphabets_of(background.labels), VALIDATION_ALPHABETS))
    evaluation = _load_part(folder, "images_evaluation")
    labels = np.concatenate([background.labels, evaluation.labels])
    validation = np.isin(alphabets_of(labels), VALIDATION_ALPHABETS)
    test = np.isin(alphabets_of(labels), TEST_ALPHABETS) | np.isin(labels, TEST_CHARACTERS)
    rows = {"train": ~test & ~validation, "val": validation, "test": test, "train+val": ~test}[split]
    return LabelledImages(np.concatenate([background.pixels, evaluation.pixels]), labels).select(rows)


def load_runs(folder: Path) -> Runs:
    with _open_archive(folder, "one-shot-classification/all_runs") as zipped:
        listings = sorted(name for name in zipped.namelist() if name.endswith("/class_labels.txt"))
        pairs = np.array([[line.split() for line in zipped.read(name).decode().splitlines()] for name in listings])
        queries, matches = pairs[..., 0], pairs[..., 1]
        support = np.sort(matches, axis=1)

        def pixels(names: np.ndarray) -> np.ndarray:
            return np.stack([drawing_pixels(read_image(io.BytesIO(zipped.read(name)))) for name in names.flat])

        return Runs(pixels(support), pixels(queries), (matches[:, :, None] == support[:, None, :]).argmax(axis=2))


@contextmanager
def _open_archive(folder: Path, name: str) -> Iterator[zipfile.ZipFile]:
    archive = folder / f"{Path(name).name}.zip"
    if not archive.exists():
        if (folder / "omniglot").is_dir():
            raise InputError(f"--data is the data set's own folder. Did you mean {folder / 'omniglot'}?")
        download_zip(f"{URL}{name}.zip", MD5[archive.stem], archive)
    try:
        with zipfile.ZipFile(archive) as zipped:
            yield zipped
    except (zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{archive} is not a whole zip archive; a failed download often leaves an HTML page. "
            "Delete it and run again to download it."
        ) from error


def _load_part(folder: Path, part: str) -> LabelledImages:
    # Windows unpacks NAME.zip to NAME/NAME.
    for unpacked in (folder / part, folder / part / part):
        if drawings := sorted(map(str, unpacked.glob("*/character*/[!.]*.png"))):
            return _decode(part, unpacked, drawings, files_digest(drawings), read=lambda name: name)
    with _open_archive(folder, part) as zipped:
        archive = folder / f"{part}.zip"
        names = sorted(name for name in zipped.namelist() if name.endswith(".png") and "/." not in name)
        return _decode(part, archive, names, files_digest([archive]), lambda name: io.BytesIO(zipped.read(name)))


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
