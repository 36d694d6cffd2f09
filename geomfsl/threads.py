"""Our threads each take a block of the work, so BLAS must not start its own beside them."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

_lock, _limit = threading.Lock(), ExitStack()
_holders = 0


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """The limit is the whole process's, so of calls that overlap the first sets it and the last lifts it."""
    global _holders
    with _lock:
        if not _holders:
            _limit.enter_context(_thread_pools(len(sys.modules)).limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()


@lru_cache(1)
def _thread_pools(modules: int) -> Any:
    """Looked for again after any import, which may have brought a BLAS of its own, as SciPy does."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
