"""How each shipped network is trained."""

from dataclasses import dataclass, replace
from typing import Literal

from geomfsl.errors import InputError


@dataclass(frozen=True)
class Augmentation:
    """Random affine warps and colour changes. Lengths are fractions of the image's side."""

    smallest_crop: float = 1.0
    stretch: float = 0.0  # of each axis, in log units
    shift: float = 0.0  # beyond the room that the crop leaves
    turn: float = 0.0  # radians, of each axis on its own, so it also shears
    flip: bool = False
    colour: float = 0.0  # brightness, contrast and saturation


@dataclass(frozen=True)
class Stage:
    """Epochs at one image size. Small images first cost a third as much as full ones."""

    epochs: int
    side: int
    augmentation: Augmentation
    # Cross-entropy over all training classes, from a linear layer or from scaled cosines; or the recipe's episodes.
    loss: Literal["linear", "cosine", "simplex"] = "linear"
    # The stretch of the learning rate's cosine that it covers: 0 is the full rate and 1 is none.
    phase: tuple[float, float] = (0, 1)


@dataclass(frozen=True)
class Episodic:
    """Training episodes, and where `SimplexLoss` starts."""

    ways: int
    shots: int
    ridge: float | None = 1.0  # None is the centroid loss
    temperature: float = 0.1
    regions: int | None = None
    unit_length: bool = False
    related: int = 1  # classes come in blocks of this many from one alphabet, which are the hard ones to tell apart


@dataclass(frozen=True)
class Recipe:
    dataset: str
    name: str
    stages: tuple[Stage, ...]
    learning_rate: float = 0.001  # Adam's, at the top of the cosine
    batch_size: int = 64
    episodic: Episodic | None = None
    start: str | None = None  # shipped weights to continue from
    rotations: bool = False  # quarter turns as further classes
    background_only: bool = False  # Omniglot's background alphabets, which Lake's runs leave out
    validation_method: str = "l2n+centroid"


_PEN = Augmentation(stretch=0.1, shift=0.06, turn=0.15)


def _photo(smallest_crop: float) -> Augmentation:
    return Augmentation(smallest_crop, stretch=0.1, flip=True, colour=0.2)


def _on_characters(name: str, epochs: int, episodic: Episodic, start: str | None = "paper") -> Recipe:
    return Recipe(
        "omniglot",
        name,
        (Stage(epochs, 28, _PEN, "simplex"),),
        learning_rate=0.003,
        episodic=episodic,
        start=start,
        rotations=True,
        background_only=name == "lake",
        validation_method="ridge-simplex",
    )


_CHARACTER_EPISODES = Episodic(ways=48, shots=2, ridge=0.6, temperature=0.07, related=8)
_ABLATION_EPISODES = replace(_CHARACTER_EPISODES, ways=24, shots=5)

RECIPES = {
    (recipe.dataset, recipe.name): recipe
    for recipe in (
        Recipe("omniglot", "paper", (Stage(16, 28, _PEN),)),
        _on_characters("tuned", 10, _CHARACTER_EPISODES),
        _on_characters("lake", 9, replace(_CHARACTER_EPISODES, ways=32, related=16), start=None),
        _on_characters("ablation-simplex", 1, _ABLATION_EPISODES),
        _on_characters("ablation-centroid", 1, replace(_ABLATION_EPISODES, ridge=None)),
        Recipe(
            "miniimagenet",
            "paper",
            (
                Stage(17, 48, _photo(0.55), phase=(0, 17 / 23)),
                Stage(3, 64, _photo(0.65), phase=(17 / 23, 20 / 23)),
                Stage(1, 84, _photo(0.8), phase=(20 / 23, 21 / 23)),
                Stage(5, 64, _photo(0.6), phase=(0, 0.7)),
                Stage(1, 84, _photo(0.7), phase=(0.7, 1)),
            ),
        ),
        Recipe(
            "miniimagenet",
            "tuned",
            (
                Stage(3, 48, _photo(0.5), "cosine", phase=(0, 0.3)),
                Stage(2, 64, _photo(0.6), "cosine", phase=(0.3, 0.6)),
                Stage(1, 64, _photo(0.6), "simplex", phase=(0.6, 0.75)),
                Stage(1, 84, _photo(0.7), "simplex", phase=(0.75, 1)),
            ),
            learning_rate=0.0015,
            episodic=Episodic(ways=20, shots=3, temperature=0.12, regions=3, unit_length=True),
            start="paper",
            validation_method="l2n+ridge-simplex@3x3",
        ),
    )
}


def find_recipe(dataset: str, name: str) -> Recipe:
    if (dataset, name) not in RECIPES:
        known = ", ".join(recipe.name for recipe in RECIPES.values() if recipe.dataset == dataset)
        raise InputError(f"There is no recipe {name!r} for {dataset}. Choose from: {known}.")
    return RECIPES[dataset, name]
