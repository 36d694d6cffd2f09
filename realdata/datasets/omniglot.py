"""Omniglot (Lake, Salakhutdinov and Tenenbaum 2015), from the official zips or their folders."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from geomfsl.errors import InputError
from geomfsl.shell.console import track
from realdata.benchmark.published import SIMPLEX_PAPER, Quoted
from realdata.datasets.download import download_zip
from realdata.datasets.labelled import LabelledImages
from realdata.datasets.record import Dataset, Runs
from realdata.datasets.views import View
from realdata.images import read_image
from realdata.networks.inputs import PREPARATION_VERSION, drawing_pixels
from realdata.storage import cached, digest, files_digest
from realdata.training.recipes import Augmentation, Episodic, Recipe, Stage

URL = "https://github.com/brendenlake/omniglot/raw/master/python/"
MD5 = {
    "images_background": "68d2efa1b9178cc56df9314c21c6e718",
    "images_evaluation": "6b91aef0f799c5bb55b94e3f2daec811",
    "all_runs": "e8996daecdf12afeeb4a53a179f06b19",
}
CHARACTERS = {"images_background": 964, "images_evaluation": 659}
DRAWINGS_PER_CHARACTER = 20
DRAWINGS = "*/character*/[!.]*.png"

# The split of Vinyals et al. (2016). Every other character is for training.
VALIDATION_ALPHABETS = ("Armenian", "Bengali", "Early_Aramaic", "Hebrew", "Mkhedruli_(Georgian)")
TEST_ALPHABETS = (
    *("Kannada", "Keble", "Malayalam", "Manipuri", "Mongolian", "Old_Church_Slavonic_(Cyrillic)"),
    *("Oriya", "Sylheti", "Syriac_(Serto)", "Tengwar", "Tibetan", "ULOG"),
)
TEST_CHARACTERS = tuple(f"Gurmukhi/character{number}" for number in range(42, 46))


def _alphabets_of(labels: np.ndarray) -> np.ndarray:
    return np.char.partition(labels, "/")[:, 0]


def load(folder: Path, split: str) -> LabelledImages:
    """`train`, `val` or `test` (1,028, 172 and 423 characters), or `train+val`.

    `background` is Lake's 30 training alphabets, and `background-train` those of them that are not in `val`.
    """
    background = _load_part(folder, "images_background")
    if split == "background":
        return background
    if split == "background-train":
        return background.select(~np.isin(_alphabets_of(background.labels), VALIDATION_ALPHABETS))
    evaluation = _load_part(folder, "images_evaluation")
    labels = np.concatenate([background.labels, evaluation.labels])
    validation = np.isin(_alphabets_of(labels), VALIDATION_ALPHABETS)
    test = np.isin(_alphabets_of(labels), TEST_ALPHABETS) | np.isin(labels, TEST_CHARACTERS)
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


def _downloads(folder: Path) -> list[str]:
    return [
        f"{URL}{part}.zip" for part in CHARACTERS if not ((folder / f"{part}.zip").exists() or _unpacked(folder, part))
    ]


def _unpacked(folder: Path, part: str) -> Path | None:
    # Windows unpacks NAME.zip to NAME/NAME.
    return next((place for place in (folder / part, folder / part / part) if any(place.glob(DRAWINGS))), None)


def _load_part(folder: Path, part: str) -> LabelledImages:
    if unpacked := _unpacked(folder, part):
        drawings = sorted(map(str, unpacked.glob(DRAWINGS)))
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


def _episodes(epochs: int) -> tuple[Stage, ...]:
    return (Stage(epochs, 28, _PEN, "simplex"),)


def _from_base(name: str, epochs: int, muon_rate: float) -> Recipe:
    return replace(
        _BASE, name=name, stages=_episodes(epochs), learning_rate=0.001, muon_rate=muon_rate, start="base-holdout"
    )


def _ablations(loss: str, ridge: float | None) -> tuple[Recipe, Recipe]:
    """The same episodes under one loss: briefly from the paper's weights, and for longer from random ones."""
    common = replace(_BASE, background_only=False, mirrors=False)
    briefly = Episodic(ways=24, shots=5, ridge=ridge and 0.6, temperature=0.07, related=8)
    longer = Episodic(ways=24, shots=5, ridge=ridge, related=8)
    return (
        replace(common, name=f"ablation-{loss}", stages=_episodes(1), episodic=briefly, muon_rate=0, start="paper"),
        replace(common, name=f"scratch-{loss}", stages=_episodes(4), episodic=longer, muon_rate=0.02),
    )


_PEN = Augmentation(stretch=0.1, shift=0.06, turn=0.15)
_BASE = Recipe(
    "omniglot",
    "base",
    _episodes(17),
    learning_rate=0.003,
    muon_rate=0.014,
    episodic=Episodic(ways=48, shots=2, related=16),
    rotations=True,
    mirrors=True,
    background_only=True,
    validation_method="ridge-simplex",
)

DATASET = Dataset(
    "Omniglot",
    load,
    drawing_pixels,
    tasks=((5, 1), (5, 5), (20, 1), (20, 5)),
    recipes=(
        Recipe("omniglot", "paper", (Stage(16, 28, _PEN),)),
        _BASE,
        _from_base("lake", 1, muon_rate=0.002),
        replace(_from_base("tuned", 24, muon_rate=0.008), background_only=False),
        *_ablations("simplex", 1.0),
        *_ablations("centroid", None),
    ),
    splits=("train", "val", "test", "train+val", "background", "background-train"),
    quoted=(
        Quoted("Baseline KNN", SIMPLEX_PAPER, (94.1, 98.7, 85.1, 95.8), "KNN"),
        Quoted("Mahalanobis", SIMPLEX_PAPER, (94.5, 99.1, 85.8, 96.9), "Mahalanobis"),
        Quoted("MICL", SIMPLEX_PAPER, (95.4, 99.1, 87.3, 96.9), "MICL"),
        Quoted("Simplex", SIMPLEX_PAPER, (94.6, 99.1, 85.7, 97.0), "Simplex"),
        Quoted("Siamese networks", SIMPLEX_PAPER, (97.3, 98.4, 88.2, 97.0)),
        Quoted("Matching networks", SIMPLEX_PAPER, (98.1, 98.9, 93.8, 98.5)),
        Quoted("Prototypical networks", "Snell et al. 2017", (98.8, 99.7, 96.0, 98.9)),
        Quoted("MAML", "Finn et al. 2017", (98.7, 99.9, 95.8, 98.9)),
    ),
    family=lambda label: re.sub(r"/character\d+", "", label),  # an alphabet at one rotation
    validation_groups=VALIDATION_ALPHABETS,
    downloads=_downloads,
    load_runs=load_runs,
    views=(
        View(0.92, (0.05, 0.05), 0.1),
        View(1.08, (-0.05, 0.05), 0.1),
        View(1.08, (0.05, -0.05), -0.1),
        View(0.92, (-0.05, -0.05), -0.1),
        View(1, (0.08, 0), -0.15),
        View(1, (-0.08, 0), 0.15),
        View(0.88, (0, 0.08)),
        View(1.15, (0, -0.08)),
    ),
)
