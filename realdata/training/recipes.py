"""How each shipped network is trained."""

from dataclasses import dataclass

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
    episodes: bool = False  # the recipe's episodes, else cross-entropy over all training classes


@dataclass(frozen=True)
class Episodic:
    """Training episodes, and where `SimplexLoss` starts."""

    ways: int
    shots: int
    ridge: float | None = 1.0  # None is the centroid loss
    temperature: float = 0.1
    regions: int | None = None


@dataclass(frozen=True)
class Recipe:
    dataset: str
    name: str
    stages: tuple[Stage, ...]
    learning_rate: float = 0.001  # Adam's, decayed to zero along a cosine
    batch_size: int = 64
    episodic: Episodic | None = None
    start: str | None = None  # shipped weights to continue from
    rotations: bool = False  # quarter turns as further classes
    background_only: bool = False  # Omniglot's background alphabets, which Lake's runs leave out
    validation_method: str = "l2n+centroid"


_PEN = Augmentation(stretch=0.1, shift=0.06, turn=0.15)


def _photo(smallest_crop: float) -> Augmentation:
    return Augmentation(smallest_crop, stretch=0.1, flip=True, colour=0.2)


RECIPES = {
    (recipe.dataset, recipe.name): recipe
    for recipe in (
        Recipe("omniglot", "paper", (Stage(16, 28, _PEN),)),
        Recipe(
            "miniimagenet",
            "paper",
            (Stage(17, 48, _photo(0.55)), Stage(3, 64, _photo(0.65)), Stage(3, 84, _photo(0.8))),
        ),
    )
}


def find_recipe(dataset: str, name: str) -> Recipe:
    if (dataset, name) not in RECIPES:
        known = ", ".join(recipe.name for recipe in RECIPES.values() if recipe.dataset == dataset)
        raise InputError(f"There is no recipe {name!r} for {dataset}. Choose from: {known}.")
    return RECIPES[dataset, name]
