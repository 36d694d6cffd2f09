"""Writing files so that none is ever half there."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from geomfsl.errors import InputError


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A scratch path that becomes `path` only if the block succeeds."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a regular file. Name a file to write.")
    name, path = path.name, path.resolve()  # write through a link, not over it
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as folder:
        scratch = Path(folder) / name
        yield scratch
        if path.exists():
            shutil.copymode(path, scratch)
        scratch.replace(path)
