"""Sending joblib's work to a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager

from geomfsl.errors import InputError

PATIENCE = 10  # seconds to wait for the scheduler, and again for its first worker


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Inside the block, joblib runs on the workers of the Dask scheduler at `address`. None changes nothing.

    A `Parallel` that names its own backend, or requires shared memory, still runs here.
    """
    if address is None:
        yield
        return
    from joblib import parallel_config

    try:
        from distributed import Client
    except ModuleNotFoundError as error:
        raise InputError('--scheduler needs Dask. Run pip install ".[dask]" in the geomfsl checkout.') from error
    try:
        client = Client(address, timeout=PATIENCE)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address!r}. Start one with `dask scheduler` and give the address "
            f"that it prints. ({error})"
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError as error:
            raise InputError(f"The scheduler has no workers. Start some with `dask worker {address}`.") from error
        with parallel_config(backend="dask", n_jobs=-1):
            yield
