"""miniImageNet (Vinyals et al. 2016; split of Ravi and Larochelle 2017), in the layouts people hold it in."""

import csv
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from geomfsl.errors import InputError
from geomfsl.shell.console import track
from realdata.datasets.labelled import LabelledImages
from realdata.images import read_image
from realdata.networks.inputs import PREPARATION_VERSION, photo_pixels
from realdata.pickles import read_pickle
from realdata.storage import cached, digest, files_digest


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
