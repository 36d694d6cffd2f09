"""From a folder of images, or any path that a user typed, to features."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

from geomfsl.errors import InputError
from geomfsl.shell.console import note, track
from realdata.embedding.backbones import Embedder, load_embedder
from realdata.embedding.cache import open_cache
from realdata.embedding.folders import PICTURES, class_names, list_images
from realdata.features.featureset import FeatureSet, align
from realdata.features.limits import check_size
from realdata.features.load import load_features
from realdata.features.options import DEFAULT_BACKBONE, ReadOptions
from realdata.images import read_image
from realdata.storage import files_digest

DECODING_THREADS = min(4, os.cpu_count() or 1)  # each holds one full-size picture
BROKEN_IMAGES_SHOWN = 20


def embed(folder: str | Path, backbone: str | Path | None = None, *, depth: int | None = None) -> FeatureSet:
    """The features of every image in a folder of class folders, or in a flat folder without labels.

    `backbone` is a shipped Conv-4 such as `omniglot`, a weight file, or a Hugging Face model's name or
    folder. Features are cached image by image, so a second run takes up where the first one stopped.
    """
    listing = list_images(Path(folder))
    labels = class_names(listing.items, Path(folder), depth)
    embedder = load_embedder(DEFAULT_BACKBONE if backbone is None else str(backbone))
    return FeatureSet(
        str(folder),
        _features(listing.paths, embedder),
        np.array(listing.items),
        None if labels is None else np.array(labels),
        base=embedder.base,
        backbone=embedder.backbone,
        notes=listing.notes,
    )


def load_input(path: str | Path, options: ReadOptions | None = None, *, like: FeatureSet | None = None) -> FeatureSet:
    """A feature file, a folder of images or one image. What was chosen or left out goes to standard error.

    Read `like` a labelled set, images are embedded with its backbone, and the result is aligned with it.
    """
    path, options = Path(path), options or ReadOptions()
    if not path.is_dir() and path.suffix.lower() not in PICTURES:
        found = load_features(path, like=like, **vars(options))
    elif like is not None:
        backbone = options.backbone or (like.backbone.name if like.backbone else None)
        if backbone is None or not (like.backbone or options.same_backbone):
            raise InputError(
                f"{like.source} does not record its backbone, so the images in {path} cannot be embedded to "
                "match it. Make it with `geomfsl embed`, or give --backbone and --same-backbone."
            )
        found = align(embed(path, backbone, depth=0), like, options.same_backbone)
    elif options.label or options.group:
        raise InputError(f"--label and --group name columns, but {path} holds images. Its folders are the labels.")
    else:
        found = embed(path, options.backbone, depth=options.depth)
    for text in found.notes:
        note(text)
    return found


def _features(paths: list[str], embedder: Embedder) -> np.ndarray:
    shape = embedder.extract(embedder.prepare(Image.new("RGB", (64, 64)))[None]).shape[1:]
    check_size(4 * len(paths) * int(np.prod(shape)), f"The features of {len(paths):,} images")
    features = np.empty((len(paths), *shape), np.float32)
    broken: dict[int, str] = {}

    def prepared(row: int) -> np.ndarray | None:
        try:
            return embedder.prepare(read_image(paths[row]))
        except InputError as error:
            broken[row] = str(error)
            return None

    with open_cache(embedder.backbone) as cache, ThreadPoolExecutor(DECODING_THREADS) as threads:
        keys = {}
        for row, path in enumerate(paths):
            key = _key(path)
            if (known := cache.get(key)) is None:
                keys[row] = key
            else:
                features[row] = known.reshape(shape)
        if 0 < len(keys) < len(paths):
            note(f"{len(paths) - len(keys):,} of the {len(paths):,} images were embedded earlier.")
        pending, step = list(keys), embedder.batch_size
        for start in track(range(0, len(pending), step), f"Embedding {len(pending):,} images"):
            batch = pending[start : start + step]
            inputs = {row: x for row, x in zip(batch, threads.map(prepared, batch), strict=True) if x is not None}
            if rows := list(inputs):
                features[rows] = embedder.extract(np.stack(list(inputs.values())))
                cache.put([keys[row] for row in rows], features[rows])
    if broken:
        shown = [broken[row] for row in sorted(broken)[:BROKEN_IMAGES_SHOWN]]
        summary = f"{len(broken):,} of {len(paths):,} images could not be read. The rest are kept for the next run."
        raise InputError("\n".join([summary, *shown]))
    return features


def _key(path: str) -> str:
    try:
        return files_digest([os.path.abspath(path)])  # noqa: PTH100 (Path is 3x slower)
    except OSError:  # a dangling link: reading it will name it with the other broken images
        return ""
