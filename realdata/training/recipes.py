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
    regions: tuple[int, ...] | None = None
    unit_length: bool = False
    related: int = 1  # classes come in blocks of this many from one alphabet, which are the hard ones to tell apart


@dataclass(frozen=True)
class Recipe:
    dataset: str
    name: str
    stages: tuple[Stage, ...]
    learning_rate: float = 0.001  # Adam's, at the top of the cosine
    batch_size: int = 64
    filter_decay: float = 0.0  # AdamW's, on the convolutions
    muon_rate: float = 0.0  # if set, the convolutions follow Muon instead
    dropout: float = 0.0  # before the head
    head_penalty: float = 0.0  # L2. A small head cannot rely on directions in which the features hardly vary
    # For `cl2n`: the loss sees each channel centred, and the last norm starts so high that its ReLU cuts little.
    centred: bool = False
    episodic: Episodic | None = None
    start: str | None = None  # shipped weights to continue from
    rotations: bool = False  # quarter turns as further classes
    background_only: bool = False  # Omniglot's background alphabets, which Lake's runs leave out
    validation_method: str = "l2n+centroid"


_PEN = Augmentation(stretch=0.1, shift=0.06, turn=0.15)


def _photo(smallest_crop: float) -> Augmentation:
    return Augmentation(smallest_crop, stretch=0.1, flip=True, colour=0.3)


def _on_characters(name: str, epochs: int, episodic: Episodic) -> Recipe:
    return Recipe(
        "omniglot",
        name,
        (Stage(epochs, 28, _PEN, "simplex"),),
        learning_rate=0.003,
        episodic=episodic,
        start="paper",
        rotations=True,
        validation_method="ridge-simplex",
    )


def _photo_ablation(name: str, ridge: float | None) -> Recipe:
    stages = (Stage(2, 64, _photo(0.6), "simplex"),)
    episodic = Episodic(ways=16, shots=5, ridge=ridge, unit_length=True)
    return Recipe("miniimagenet", name, stages, muon_rate=0.003, episodic=episodic, start="paper")


_CHARACTER_EPISODES = Episodic(ways=48, shots=2, ridge=0.6, temperature=0.07, related=8)
_ABLATION_EPISODES = replace(_CHARACTER_EPISODES, ways=24, shots=5)

RECIPES = {
    (recipe.dataset, recipe.name): recipe
    for recipe in (
        Recipe("omniglot", "paper", (Stage(16, 28, _PEN),)),
        _on_characters("tuned", 10, _CHARACTER_EPISODES),
        replace(
            _on_characters("lake", 5, Episodic(32, 2, related=16)), start=None, muon_rate=0.02, background_only=True
        ),
        _on_characters("ablation-simplex", 1, _ABLATION_EPISODES),
        _on_characters("ablation-centroid", 1, replace(_ABLATION_EPISODES, ridge=None)),
        Recipe(
            "miniimagenet",
            "paper",
            (
                Stage(14, 48, _photo(0.5), phase=(0, 0.2)),
                Stage(14, 64, _photo(0.55), phase=(0.2, 0.5)),
                Stage(11, 80, _photo(0.6), phase=(0.5, 0.85)),
                Stage(3, 84, _photo(0.7), phase=(0.85, 1)),
            ),
            batch_size=32,
            filter_decay=0.2,
            dropout=0.2,
            head_penalty=0.02,
        ),
        Recipe(
            "miniimagenet",
            "tuned",
            (
                Stage(20, 48, _photo(0.5), "cosine", phase=(0, 0.3)),
                Stage(11, 64, _photo(0.55), "cosine", phase=(0.3, 0.6)),
                Stage(6, 80, _photo(0.6), "cosine", phase=(0.6, 0.9)),
                Stage(1, 84, _photo(0.7), "cosine", phase=(0.9, 1)),
                Stage(3, 84, _photo(0.6), "simplex", phase=(0.72, 1)),
            ),
            learning_rate=0.003,
            muon_rate=0.01,
            centred=True,
            episodic=Episodic(ways=16, shots=3, temperature=0.12, regions=(3, 4, 5), unit_length=True),
            validation_method="cl2n+ridge-simplex@3x3,4x4,5x5",
        ),
        _photo_ablation("ablation-simplex", 1.0),
        _photo_ablation("ablation-centroid", None),
    )
}


def find_recipe(dataset: str, name: str) -> Recipe:
    if (dataset, name) not in RECIPES:
        known = ", ".join(recipe.name for recipe in RECIPES.values() if recipe.dataset == dataset)
        raise InputError(f"There is no recipe {name!r} for {dataset}. Choose from: {known}.")
    return RECIPES[dataset, name]
