"""Pickles of arrays and plain containers, read without running their code."""

import pickle
from pathlib import Path
from typing import Any

from geomfsl.errors import InputError

_ALLOWED = {
    "numpy": {"dtype", "ndarray"},
    "numpy._core.multiarray": {"_reconstruct", "scalar"},
    "numpy._core.numeric": {"_frombuffer"},
    "collections": {"OrderedDict", "defaultdict"},
    "builtins": {"list", "dict"},  # the factories of a defaultdict
    "_codecs": {"encode"},  # how protocol 2 stores bytes
}


class _RestrictedUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        module = module.replace("numpy.core.", "numpy._core.").replace("__builtin__", "builtins")
        if name not in _ALLOWED.get(module, ()):
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, which could run code")
        return super().find_class(module, name)


def read_pickle(path: Path) -> Any:
    with path.open("rb") as file:
        try:
            return _RestrictedUnpickler(file, encoding="latin1").load()
        except Exception as error:  # damaged pickles raise almost anything
            raise InputError(
                f"{path} is not a pickle of NumPy arrays and plain containers: {error}. "
                "If it was downloaded, check that it is complete and is not a web page."
            ) from error
