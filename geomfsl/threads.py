"""Our threads each take a block of the work, so BLAS must not start its own beside them."""

from functools import cache
from typing import Any


def single_threaded_blas() -> Any:
    """A context manager."""
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
