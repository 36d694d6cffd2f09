"""How Numba compiles our few loops. Importing this loads Numba, so only the modules that hold them do."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numba

Returned = TypeVar("Returned")


def compiled(loop: Callable[..., Returned]) -> Callable[..., Returned]:
    jit: Any = partial(numba.njit, loop, nogil=True, fastmath={"reassoc", "contract"})
    try:
        return jit(cache=True)
    except RuntimeError:  # a read-only install with no home folder has nowhere to keep the machine code
        return jit()
