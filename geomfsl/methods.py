"""A method is a transform and a rule, named `[transform+]classifier[@regions]`."""

import difflib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from geomfsl.arrays import Array, as_numbers, check_features, namespace
from geomfsl.classifiers import CLASSIFIERS, Regions, Rule
from geomfsl.errors import InputError
from geomfsl.transforms import TRANSFORMS, Transform, Unchanged

ALIASES = {"simpleshot": "cl2n+centroid"}

Part = TypeVar("Part")


@dataclass(frozen=True)
class Method:
    transform: Transform
    classifier: Rule

    def __str__(self) -> str:
        rule = _name_of(self.classifier, CLASSIFIERS)
        return rule if self.transform == Unchanged() else f"{_name_of(self.transform, TRANSFORMS)}+{rule}"


MethodLike: TypeAlias = str | Method | Rule | tuple[Transform | str, Rule | str]


def default_method(has_base: bool) -> str:
    return "cl2n+fair-centroid" if has_base else "l2n+fair-centroid"


def as_method(method: MethodLike) -> Method:
    """From a name, a rule, or a (transform, rule) pair of names or objects.

    >>> as_method("l2n+simplex@2x2,3x3:joint").classifier
    Regions(classifier=Simplex(), size=(2, 3), joint=True, coordinates=1.0)
    """
    match method:
        case Method():
            return method
        case Rule():
            return Method(Unchanged(), method)
        case str():
            name = "".join(method.lower().split())
            transform, _, rule = ALIASES.get(name, name).rpartition("+")
            return as_method((transform or "un", rule))
        case (str() | Transform() as first, str() | Rule() as second):
            return Method(
                _look_up(first, TRANSFORMS, "transform") if isinstance(first, str) else first,
                _parse_rule(second) if isinstance(second, str) else second,
            )
    raise InputError(
        f"{method!r} is not a method. Give a name, a classifier object, or a (transform, classifier) pair."
    )


def named_methods(methods: MethodLike | Iterable[MethodLike] | Mapping[str, MethodLike]) -> dict[str, Method]:
    """Methods by name: as typed, as their objects print, or as a mapping's keys."""
    if isinstance(methods, Mapping):
        named = {name: as_method(method) for name, method in methods.items()}
    else:
        named = {}
        first = methods[0] if isinstance(methods, tuple) and len(methods) == 2 else None
        is_pair = isinstance(first, Transform) or (isinstance(first, str) and first in TRANSFORMS)
        is_one = is_pair or isinstance(methods, str) or not isinstance(methods, Iterable)
        listed: Any = [methods] if is_one else methods
        for given in listed:
            method = as_method(given)
            name = given if isinstance(given, str) else str(method)
            if named.setdefault(name, method) != method:
                raise InputError(f"Two different methods are both called {name}. Name them in a dictionary.")
    if not named:
        raise InputError("There is no method to evaluate. Name at least one.")
    return named


def check_base(base: Any, features: Array) -> Array | None:
    """The base as (N, d) rows. One item, such as the base mean, counts as one row."""
    if base is None:
        return None
    item_shape, base = tuple(features.shape[1:]), as_numbers(base, "base features")
    base = check_features(base[None] if base.shape == item_shape or base.ndim == 1 else base, "base features")
    rows = namespace(base).reshape(base, (base.shape[0], -1))
    if rows.shape[1] != features[0].reshape(-1).shape[0] or (
        base.ndim == features.ndim and base.shape[1:] != item_shape
    ):
        raise InputError(
            f"Each base item has shape {base.shape[1:]} but each of the features has {item_shape}. "
            "Both must come from the same backbone."
        )
    return rows


def _parse_rule(text: str) -> Rule:
    name, has_regions, regions = text.partition("@")
    rule = _look_up(name, CLASSIFIERS, "classifier")
    if not has_regions:
        return rule
    windows = [re.fullmatch(r"(\d+)[x×]\1", window) for window in regions.removesuffix(":joint").split(",")]
    sizes = tuple(int(window[1]) for window in windows if window)
    if len(sizes) < len(windows):
        raise InputError(f"Cannot read the regions in {text!r}. Write squares: @3x3, @2x2,3x3 or @3x3:joint.")
    return Regions(rule, sizes if len(sizes) > 1 else sizes[0], joint=regions.endswith(":joint"))


def _look_up(name: str, known: Mapping[str, Part], kind: str) -> Part:
    if name not in known:
        guess = "".join(f" Did you mean {match}?" for match in difflib.get_close_matches(name, known, n=1))
        raise InputError(
            f"Unknown {kind} {name!r}.{guess} A method is [transform+]classifier, with a transform from "
            f"{', '.join(TRANSFORMS)} and a classifier from {', '.join(CLASSIFIERS)}."
        )
    return known[name]


def _name_of(part: object, known: Mapping[str, object]) -> str:
    if isinstance(part, Regions) and part.coordinates == Regions.coordinates:
        windows = ",".join(f"{size}x{size}" for size in part.sizes)
        return f"{_name_of(part.classifier, known)}@{windows}{':joint' * part.joint}"
    plain_object = type(part).__repr__ is object.__repr__
    return next((name for name in known if known[name] == part), type(part).__name__ if plain_object else repr(part))
