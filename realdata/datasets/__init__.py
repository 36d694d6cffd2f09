"""Omniglot and miniImageNet, decoded once into the cache."""

from pathlib import Path

from realdata.datasets import miniimagenet, omniglot
from realdata.datasets.labelled import LabelledImages
from realdata.storage import data_folder

__all__ = ["LabelledImages", "load_lake_runs", "load_split"]


def load_split(dataset: str, split: str, folder: Path | None = None) -> LabelledImages:
    """One split (`train`, `val`, `test`; Omniglot has more) from the data set's own folder."""
    load = {"omniglot": omniglot.load, "miniimagenet": miniimagenet.load}[dataset]
    return load(folder or data_folder(dataset), split)


def load_lake_runs(folder: Path | None = None) -> omniglot.Runs:
    return omniglot.load_runs(folder or data_folder("omniglot"))
