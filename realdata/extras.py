"""The message for an optional dependency that is not installed."""

from collections.abc import Iterator
from contextlib import contextmanager

from geomfsl.errors import InputError


@contextmanager
def needs_extra(name: str) -> Iterator[None]:
    """Around imports: a missing package becomes an error that says which extra brings it."""
    try:
        yield
    except ModuleNotFoundError as error:
        package = (error.name or "a package").partition(".")[0]
        raise InputError(
            f'This needs {package}, which is not installed. Run pip install ".[{name}]" in the geomfsl checkout.'
        ) from error
