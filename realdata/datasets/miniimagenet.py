"""miniImageNet (Vinyals et al. 2016; split of Ravi and Larochelle 2017), in the layouts people hold it in."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from geomfsl.errors import InputError
from geomfsl.shell.console import track
from realdata.benchmark.published import SIMPLESHOT_PAPER, SIMPLEX_PAPER, Quoted
from realdata.datasets.labelled import LabelledImages
from realdata.datasets.record import Dataset
from realdata.datasets.views import View
from realdata.images import read_image
from realdata.networks.inputs import PREPARATION_VERSION, photo_pixels
from realdata.pickles import read_pickle
from realdata.storage import cached, digest, files_digest
from realdata.training.recipes import Augmentation, Episodic, Recipe, Stage


def load(folder: Path, split: str) -> LabelledImages:
    """`train`, `val` or `test`, ordered by class name."""
    names = ("val", "validation") if split == "val" else (split,)
    for name in names:
        photos = (folder / name).glob("[!._]*/[!.]*")
        if found := [(p.parent.name, str(p)) for p in photos if p.suffix.lower() in (".jpg", ".jpeg", ".png")]:
            return _decode(found)
        if (listing := folder / f"{name}.csv").exists() and (folder / "images").is_dir():
            return _decode(_listed_photos(listing, folder / "images"))
        if (pickled := folder / f"mini-imagenet-cache-{name}.pkl").exists():
            return _unpickle(pickled)
    raise InputError(
        f"There is no miniImageNet {split} split in {folder}. ImageNet's terms keep us from downloading it. "
        f"Name with --data a folder that holds {split}/CLASS/*.jpg, or images/ beside {split}.csv, or "
        f"mini-imagenet-cache-{names[-1]}.pkl (listed under https://zenodo.org/record/7978538)."
    )


def _listed_photos(listing: Path, images: Path) -> list[tuple[str, str]]:
    with listing.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        rows = [row for row in csv.DictReader(file, skipinitialspace=True) if any(row.values())]
    if not rows or not all(row.get("filename") and row.get("label") for row in rows):
        raise InputError(f"{listing} must be comma-separated, with `filename` and `label` filled in every row.")
    photos = [(row["label"].strip(), images / row["filename"].strip()) for row in rows]
    if missing := [path.name for _, path in photos if not path.exists()]:
        raise InputError(f"{len(missing):,} files listed in {listing} are not in {images}, such as {missing[0]}.")
    return [(label, str(path)) for label, path in photos]


def _decode(photos: list[tuple[str, str]]) -> LabelledImages:
    labels, paths = zip(*sorted(photos), strict=True)

    def decode_some(batch: tuple[str, ...]) -> np.ndarray:
        return np.stack([photo_pixels(read_image(path)) for path in batch])

    def decode() -> dict[str, np.ndarray]:
        jobs = [delayed(decode_some)(paths[start : start + 200]) for start in range(0, len(paths), 200)]
        batches = Parallel(n_jobs=-1, prefer="threads", return_as="generator")(jobs)
        return {"pixels": np.concatenate(list(track(batches, "Decoding miniImageNet", len(jobs))))}

    key = digest("miniimagenet", PREPARATION_VERSION, files_digest(paths))
    return LabelledImages(cached(key, decode)["pixels"], np.array(labels))


def _unpickle(path: Path) -> LabelledImages:
    content = read_pickle(path)
    try:
        rows_by_class = sorted(content["class_dict"].items())
        pixels = content["image_data"][[row for _, rows in rows_by_class for row in rows]]
    except (KeyError, IndexError, TypeError, AttributeError) as error:
        raise InputError(f"{path} must hold `image_data` and a `class_dict` of its rows ({error!r}).") from error
    if pixels.dtype != np.uint8 or pixels.shape[1:] != (84, 84, 3):
        raise InputError(f"`image_data` in {path} is {pixels.dtype} {pixels.shape}, not uint8 (N, 84, 84, 3).")
    return LabelledImages(pixels, np.array([str(name) for name, rows in rows_by_class for _ in rows]))


def _photo(smallest_crop: float, colour: float = 0.3) -> Augmentation:
    return Augmentation(smallest_crop, stretch=0.1, flip=True, colour=colour)


def _ablations(loss: str, ridge: float | None) -> tuple[Recipe, Recipe]:
    """The same episodes under one loss: briefly from the paper's weights, and for longer from random ones."""
    episodic = Episodic(ways=16, shots=5, ridge=ridge, unit_length=True)
    briefly = (Stage(2, 64, _photo(0.6), "simplex"),)
    longer = (Stage(7, 48, _photo(0.7, 0), "simplex", (0, 0.8)), Stage(1, 84, _photo(0.8, 0), "simplex", (0.8, 1)))
    afresh = replace(_BASE, name=f"scratch-{loss}", stages=longer, episodic=episodic, validation_method="cl2n+centroid")
    onward = Recipe("miniimagenet", f"ablation-{loss}", briefly, muon_rate=0.003, episodic=episodic, start="paper")
    return onward, afresh


_BASE = Recipe(
    "miniimagenet",
    "base",
    (
        Stage(20, 48, _photo(0.5), "cosine", phase=(0, 0.3)),
        Stage(11, 64, _photo(0.55), "cosine", phase=(0.3, 0.6)),
        Stage(6, 80, _photo(0.6), "cosine", phase=(0.6, 0.9)),
        Stage(1, 84, _photo(0.7), "cosine", phase=(0.9, 1)),
        Stage(3, 84, _photo(0.6), "simplex", phase=(0.72, 1)),
    ),
    learning_rate=0.003,
    muon_rate=0.01,
    centred=True,
    episodic=Episodic(ways=16, shots=3, temperature=0.12, regions=(3, 4, 5), unit_length=True),
    validation_method="cl2n+ridge-simplex@3x3,4x4,5x5",
)
_LONGER = (
    Stage(12, 64, _photo(0.65, 0.1), "cosine", (0.1, 0.22)),
    Stage(12, 64, _photo(0.7, 0), "cosine", (0.22, 0.35), cosine_scale=11),
    Stage(18, 64, _photo(0.7, 0), "cosine", (0.35, 0.55), cosine_scale=16),
    Stage(24, 80, _photo(0.75, 0), "cosine", (0.55, 0.92), cosine_scale=16),
    Stage(4, 84, _photo(0.8, 0), "cosine", (0.92, 1), cosine_scale=16),
    # Resampling softens a picture, so the network ends on sharp ones, as it will be given.
    Stage(1, 84, Augmentation(flip=True), "cosine", (0.8, 1), cosine_scale=16),
)

DATASET = Dataset(
    "miniImageNet",
    load,
    photo_pixels,
    tasks=((5, 1), (5, 5)),
    recipes=(
        Recipe(
            "miniimagenet",
            "paper",
            (
                Stage(14, 48, _photo(0.5), phase=(0, 0.2)),
                Stage(14, 64, _photo(0.55), phase=(0.2, 0.5)),
                Stage(11, 80, _photo(0.6), phase=(0.5, 0.85)),
                Stage(3, 84, _photo(0.7), phase=(0.85, 1)),
            ),
            batch_size=32,
            filter_decay=0.2,
            dropout=0.2,
            head_penalty=0.02,
        ),
        _BASE,
        replace(
            _BASE,
            name="tuned",
            stages=_LONGER,
            muon_rate=0.007,
            start="base",
            architecture="conv4-blurred",
            validation_method="cl2n+centroid",
        ),
        *_ablations("simplex", 1.0),
        *_ablations("centroid", None),
    ),
    quoted=(
        Quoted("Baseline KNN", SIMPLEX_PAPER, (32.69, 40.32), "KNN"),
        Quoted("Mahalanobis", SIMPLEX_PAPER, (32.39, 60.09), "Mahalanobis"),
        Quoted("MICL", SIMPLEX_PAPER, (42.59, 61.06), "MICL"),
        Quoted("Simplex", SIMPLEX_PAPER, (46.93, 62.00), "Simplex"),
        Quoted("SimpleShot UN", SIMPLESHOT_PAPER, (33.17, 63.25), "SimpleShot UN"),
        Quoted("SimpleShot L2N", SIMPLESHOT_PAPER, (48.08, 66.49), "SimpleShot L2N"),
        Quoted("SimpleShot CL2N", SIMPLESHOT_PAPER, (49.69, 66.92), "SimpleShot CL2N"),
        Quoted("Matching networks", SIMPLEX_PAPER, (43.40, 51.09)),
        Quoted("Matching networks FCE", SIMPLEX_PAPER, (43.56, 55.31)),
        Quoted("Meta-Learner LSTM", SIMPLEX_PAPER, (43.44, 60.60)),
        Quoted("Prototypical networks", "Snell et al. 2017", (49.42, 68.20)),
        Quoted("DN4", "Li et al. 2019", (51.24, 71.02)),
        Quoted("DSN", "Simon et al. 2020", (51.78, 68.99)),
        Quoted("FEAT", "Ye et al. 2020", (55.15, 71.61)),
    ),
    views=(View(flip=True),),
)
