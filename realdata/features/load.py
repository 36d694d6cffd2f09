"""From the path of a feature file to its features."""

import codecs
from dataclasses import replace
from pathlib import Path
from typing import Any

from geomfsl.errors import InputError
from realdata.features import containers
from realdata.features.arrays import from_content
from realdata.features.featureset import FeatureSet, align
from realdata.features.options import ReadOptions

CONTAINERS = {
    ".npy": containers.read_npy,
    ".npz": containers.read_npz,
    ".safetensors": containers.read_safetensors,
    **dict.fromkeys((".pt", ".pth"), containers.read_torch),
    **dict.fromkeys((".pkl", ".plk", ".pickle"), containers.read_pickled),
}
TEXT = (".csv", ".tsv", ".tab", ".txt")


def load_features(path: str | Path, *, like: FeatureSet | None = None, **options: Any) -> FeatureSet:
    """The features in a NumPy, PyTorch, safetensors, pickle, CSV, TSV or Parquet file.

    `options` are the fields of `ReadOptions`, such as `label="species"`. Queries and base features are
    read `like` the labelled set they go with: checked against it, in its column order, and without labels.
    """
    path, reading = Path(path), ReadOptions(**options)
    if not path.is_file():
        raise InputError(f"{path} is a folder, not a feature file." if path.is_dir() else f"{path} does not exist.")
    try:
        codecs.lookup(reading.encoding)
    except LookupError as error:
        raise InputError(f"--encoding {reading.encoding} is unknown. Try cp1252 or utf-16.") from error
    try:
        found = _read(path, reading, like)
    except UnicodeError as error:
        raise InputError(
            f"The text of {path}, or of its labels, is not {reading.encoding}. "
            "Name its encoding with --encoding: Excel writes cp1252 or utf-16."
        ) from error
    except (InputError, PermissionError):
        raise
    except Exception as error:  # damaged files raise almost anything
        raise InputError(
            f"{path} could not be read as a {path.suffix} file of features ({error}). "
            "Check that it is complete, and is what its name says."
        ) from error
    return align(replace(found, labels=None), like, reading.same_backbone) if like else found


def _read(path: Path, options: ReadOptions, like: FeatureSet | None) -> FeatureSet:
    suffix, labelled = path.suffix.lower(), like is None
    if suffix in CONTAINERS:
        return from_content(CONTAINERS[suffix](path), path, options, labelled)
    if like and like.columns:  # the few rows of a query table cannot tell an index from a feature
        ignored = [name for name in options.ignore if name not in like.columns]
        options = replace(options, keep=like.columns, ignore=ignored)
    # Arrow is imported only for tables.
    if suffix in TEXT:
        from realdata.features.delimited import read_delimited

        return read_delimited(path, options, labelled)
    if {".parquet", ".pq"} & {part.lower() for part in path.suffixes}:
        from realdata.features.parquet import read_parquet

        return read_parquet(path, options, labelled)
    raise InputError(
        f"{path} is not a kind of feature file that geomfsl reads: "
        f"{', '.join([*TEXT, '.parquet', *CONTAINERS])}. Save a spreadsheet as CSV."
    )
