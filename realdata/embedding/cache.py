"""The features of every image embedded so far, so that an interrupted or repeated run does no work twice."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

import numpy as np

from geomfsl.errors import InputError
from realdata.features.featureset import Backbone
from realdata.storage import cache_folder

# Part of the file's name: raise it when the table, or the way images are decoded, changes.
CACHE_VERSION = 1


class FeatureCache:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database
        database.execute("CREATE TABLE IF NOT EXISTS features (key TEXT PRIMARY KEY, value BLOB)")

    def get(self, key: str) -> np.ndarray | None:
        row = self.database.execute("SELECT value FROM features WHERE key = ?", (key,)).fetchone()
        return None if row is None else np.frombuffer(row[0], "<f4")

    def put(self, keys: Sequence[str], features: np.ndarray) -> None:
        rows = zip(keys, (row.astype("<f4").tobytes() for row in features), strict=True)
        with self.database:
            self.database.executemany("REPLACE INTO features VALUES (?, ?)", rows)


@contextmanager
def open_cache(backbone: Backbone) -> Iterator[FeatureCache]:
    path = cache_folder() / "embeddings" / f"{backbone.checksum}-{CACHE_VERSION}.sqlite"
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=60)) as database:
            yield FeatureCache(database)
    except sqlite3.Error as error:
        raise InputError(
            f"The cache {path} cannot be used ({error}). Delete it, or set GEOMFSL_CACHE to another folder."
        ) from error
