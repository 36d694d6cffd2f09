"""How a network is trained. Each data set's module has its own recipes."""

from dataclasses import dataclass
from typing import Literal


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
    cosine_scale: float = 8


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
    mirrors: bool = False  # mirror images as further classes, in training only
    architecture: str = "conv4"
