"""Hugging Face vision models, each with its own preprocessing."""

import hashlib
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
import transformers
from PIL import Image
from transformers.utils import cached_file, logging

from geomfsl.errors import InputError
from realdata.features.featureset import Backbone
from realdata.features.names import listed
from realdata.networks.conv4 import best_device
from realdata.storage import digest

# Part of the checksum: raise it when `extract` changes which output it takes.
POOLING_VERSION = 1


class PretrainedModel:
    def __init__(self, name: str) -> None:
        try:
            with _quiet():
                self._load(name)
            # Two shapes of picture, since some preprocessing leaves a size that cannot be batched.
            self.extract(np.stack([self.prepare(Image.new("RGB", size)) for size in ((64, 48), (48, 64))]))
        except Exception as error:  # the hub, the files and each architecture fail in their own ways
            cause = re.split(r"\n|(?<=\.) ", str(error).strip())[0]
            raise InputError(
                f"The backbone {name} could not be loaded as an image encoder: {cause}\n"
                "Check --backbone. Offline, give it a model's folder or a shipped network."
            ) from error
        folder = Path(cached_file(name, "config.json") or name).parent
        self.backbone = Backbone(str(folder.resolve()) if Path(name).is_dir() else name, _checksum(folder))

    def _load(self, name: str) -> None:
        # Always Pillow, so that the features do not depend on whether torchvision is installed.
        self.processor = transformers.AutoImageProcessor.from_pretrained(name, backend="pil", trust_remote_code=False)
        model, report = transformers.AutoModel.from_pretrained(
            name, dtype=torch.float32, trust_remote_code=False, weights_only=True, output_loading_info=True
        )
        # Missing weights are drawn at random. ViT classifiers come without their pooler, which we can skip.
        missing = sorted(report["missing_keys"])
        if needed := [key for key in missing if not key.startswith("pooler.")]:
            raise ValueError(f"its file lacks the weights {listed(needed, 3)}")
        if getattr(model.config, "mask_ratio", 0):
            model.config.mask_ratio = 0.0  # a masked autoencoder would hide patches at random
        self.pooler_is_trained = not missing
        self.model = model.eval().to(best_device())

    def prepare(self, image: Image.Image) -> np.ndarray:
        return self.processor(image, return_tensors="np")["pixel_values"][0]

    def extract(self, pixels: np.ndarray) -> np.ndarray:
        """The model's own summary of each image; failing that, its class token or its mean over positions."""
        encode = getattr(self.model, "get_image_features", self.model)  # CLIP and its kin also read text
        with torch.inference_mode():
            output = encode(pixel_values=torch.from_numpy(pixels).to(self.model.device, torch.float32))
        if isinstance(output, torch.Tensor):
            pooled = output
        elif not self.pooler_is_trained:
            pooled = output.last_hidden_state[:, 0]
        elif (pooled := output.get("pooler_output")) is None:
            hidden = output.last_hidden_state
            pooled = hidden.mean(dim=(2, 3) if hidden.ndim == 4 else 1)
        return pooled.flatten(1).cpu().numpy()


def _checksum(folder: Path) -> str:
    """Of the files themselves, so that a copy in any folder matches and a retrained model does not."""
    weights = sorted(folder.glob("model*.safetensors")) or sorted(folder.glob("pytorch_model*.bin"))
    sums = []
    for path in [folder / "config.json", *sorted(folder.glob("*processor_config.json")), *weights]:
        with path.open("rb") as file:
            sums.append(hashlib.file_digest(file, "sha256").hexdigest())
    return digest(sums, POOLING_VERSION)


@contextmanager
def _quiet() -> Iterator[None]:
    """No report on unused classifier weights (`_load` checks what matters in it), and no bars in a log."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    if hide_bars := logging.is_progress_bar_enabled() and not sys.stderr.isatty():
        logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if hide_bars:
            logging.enable_progress_bar()
