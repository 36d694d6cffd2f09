"""Weight files: a Conv-4, its base mean and a card that says how it was trained, as safetensors."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from geomfsl.errors import InputError
from geomfsl.shell.files import atomic
from realdata.datasets import find_dataset
from realdata.networks.conv4 import ARCHITECTURES, Conv4
from realdata.storage import digest

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent.parent / "weights"


@dataclass(frozen=True)
class Weights:
    network: Conv4
    base_mean: np.ndarray  # (64, H, W): the mean feature map of the training images
    card: dict[str, Any]

    def checksum(self) -> str:
        return digest([value.cpu().numpy().tobytes() for _, value in sorted(self.network.state_dict().items())])

    def require_unseen(self, labels: np.ndarray, split: str) -> None:
        """Omniglot's split is fixed in the code, but miniImageNet's is whatever the user's folders say."""
        if seen := sorted(set(labels.tolist()) & set(self.card["training_groups"])):
            raise InputError(
                f"The weights were trained on {len(seen)} of these {split} classes, such as {seen[0]}. "
                "Use a copy of the data with the split of Ravi and Larochelle, or train on yours."
            )

    def save(self, path: Path) -> None:
        tensors = {name: value.cpu().contiguous() for name, value in self.network.state_dict().items()}
        tensors["base_mean"] = torch.tensor(self.base_mean)
        header = {"format_version": FORMAT_VERSION, "architecture": self.network.architecture}
        with atomic(path) as scratch:
            scratch.write_bytes(save(tensors, {"geomfsl": json.dumps(header | self.card)}))


def read_weights(path: Path) -> Weights:
    try:
        with safe_open(path, "pt") as file:
            card = json.loads((file.metadata() or {})["geomfsl"])
            if (version := card.pop("format_version")) > FORMAT_VERSION:
                raise InputError(f"{path} has format version {version}, newer than this geomfsl. Upgrade it.")
            if (architecture := card.pop("architecture", Conv4.architecture)) not in ARCHITECTURES:
                raise InputError(f"{path} holds a {architecture!r} network, which this geomfsl lacks. Upgrade it.")
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        base_mean = tensors.pop("base_mean").numpy()
        network = ARCHITECTURES[architecture](channels=tensors["convolutions.0.weight"].shape[1])
        network.load_state_dict(tensors)
    except (OSError, SafetensorError, KeyError, RuntimeError, json.JSONDecodeError) as error:
        raise InputError(f"{path} is not a weight file written by `geomfsl train` ({error}).") from error
    return Weights(network.eval(), base_mean, card)


def load_weights(dataset: str, name: str | None = None) -> Weights:
    """The data set's default weights, its shipped weights of that name, or those in the file of that name."""
    name = name or find_dataset(dataset).default_weights
    shipped = {p.stem.removeprefix(f"{dataset}-"): p for p in sorted(SHIPPED.glob(f"{dataset}-*.safetensors"))}
    path = shipped.get(name, Path(name))
    if not path.is_file():
        raise InputError(f"{name!r} is neither a file nor shipped {dataset} weights ({', '.join(shipped)}).")
    weights = read_weights(path)
    if weights.card["dataset"] != dataset:
        raise InputError(f"{path} was trained on {weights.card['dataset']}, so it cannot read {dataset} images.")
    return weights
