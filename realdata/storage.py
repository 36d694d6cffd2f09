"""Where data sets and cached arrays live."""

import hashlib
import os
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import platformdirs

from geomfsl.shell.files import atomic


def cache_folder() -> Path:
    """`$GEOMFSL_CACHE`, else the user's cache."""
    return Path(os.environ.get("GEOMFSL_CACHE") or platformdirs.user_cache_dir("geomfsl"))


def data_folder(dataset: str) -> Path:
    """The data set's subfolder of `$GEOMFSL_DATA`, else of the cache."""
    return Path(os.environ.get("GEOMFSL_DATA") or cache_folder()) / dataset


def digest(*parts: object) -> str:
    """A short key for whatever the parts' `repr`s describe."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


def files_digest(paths: Iterable[str | Path]) -> str:
    """A key that changes when any of the files is added, moved, replaced or edited."""
    stats = ((os.fspath(path), os.stat(path)) for path in paths)  # noqa: PTH116 (Path is 3x slower)
    return digest([(path, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for path, stat in stats])


def cached(key: str, compute: Callable[[], dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """The arrays of `compute()`, made once. `key` must cover everything that they depend on."""
    path = cache_folder() / "arrays" / f"{key}.npz"
    if path.exists():
        with np.load(path) as stored:
            return dict(stored)
    arrays = compute()
    with atomic(path) as scratch:
        np.savez(scratch, allow_pickle=False, **arrays)
    return arrays
