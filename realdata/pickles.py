"""Pickles of arrays and plain containers, read without running their code."""

import pickle
from pathlib import Path
from typing import IO, Any

import numpy as np

from geomfsl.errors import InputError

_ALLOWED = {
    "numpy": {"dtype"},
    "numpy._core.multiarray": {"scalar"},
    "numpy._core.numeric": {"_frombuffer"},
    "collections": {"OrderedDict", "defaultdict"},
    "builtins": {"list", "dict"},  # the factories of a defaultdict
    "_codecs": {"encode"},  # how protocol 2 stores bytes
}
# A pickled array starts empty and is then filled. `ndarray` itself is withheld, since calling it can
# allocate any amount and turn bytes into object pointers.
_STAND_INS = {
    ("numpy", "ndarray"): None,
    ("numpy._core.multiarray", "_reconstruct"): lambda *_: np.empty(0),
}


class _RestrictedUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        module = module.replace("numpy.core.", "numpy._core.").replace("__builtin__", "builtins")
        if (module, name) in _STAND_INS:
            return _STAND_INS[module, name]
        if name not in _ALLOWED.get(module, ()):
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, which could run code")
        return super().find_class(module, name)


def unpickle(file: IO[bytes]) -> Any:
    return _RestrictedUnpickler(file, encoding="latin1").load()


def read_pickle(path: Path) -> Any:
    with path.open("rb") as file:
        try:
            return unpickle(file)
        except Exception as error:  # damaged pickles raise almost anything
            raise InputError(
                f"{path} is not a pickle of NumPy arrays and plain containers: {error}. "
                "If it was downloaded, check that it is complete and is not a web page."
            ) from error
