"""The training loop, which resumes from its last finished epoch."""

import ctypes
import math
import platform
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from geomfsl.shell.console import note, track
from geomfsl.shell.files import atomic
from realdata.datasets.labelled import LabelledImages
from realdata.networks.conv4 import Conv4, as_images
from realdata.networks.devices import training_device
from realdata.training.augment import augment
from realdata.training.learner import Learner, epoch_batches
from realdata.training.optimizers import optimizers_for
from realdata.training.recipes import Recipe, Stage


def fit(
    recipe: Recipe,
    images: LabelledImages,
    seed: int,
    checkpoint: Path,
    validate: Callable[[Conv4], float] | None = None,
    start: Conv4 | None = None,
) -> tuple[Conv4, list[dict[str, Any]]]:
    """The network and each epoch's record. With `validate`, the best epoch at full size is kept."""
    _keep_freed_memory()
    names, targets = np.unique(images.labels, return_inverse=True)
    _, side, _, channels = images.pixels.shape
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        learner = Learner(recipe, channels, side // 16, len(names))
    if start is not None:
        learner.network.load_state_dict(learner.network.state_dict() | start.state_dict())
    learner.to(training_device(), memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimizers = optimizers_for(learner, recipe)

    state: dict[str, Any] = {"history": []}
    if checkpoint.exists():
        state = torch.load(checkpoint, map_location="cpu", weights_only=True)
        learner.load_state_dict(state["learner"])
        for optimizer, saved in zip(optimizers, state["optimizers"], strict=True):
            optimizer.load_state_dict(saved)
        note(f"Resuming after epoch {len(state['history'])} from {checkpoint}")
    history = state["history"]
    schedule = [(stage, nth) for stage in recipe.stages for nth in range(stage.epochs)]

    def run_epoch(epoch: int, stage: Stage, nth: int) -> float:
        rng = np.random.default_rng([seed, epoch])  # so a resumed run draws what an unbroken one would
        batches = epoch_batches(recipe, stage, names, targets, rng)
        device, total = training_device(), torch.zeros(())
        for step, rows in enumerate(track(batches, f"Epoch {epoch + 1}/{len(schedule)}")):
            phase = np.interp(nth + step / len(batches), (0, stage.epochs), stage.phase)
            batch = augment(as_images(images.pixels[rows], device), stage.side, stage.augmentation, rng)
            if stage.loss == "simplex" and recipe.episodic:
                loss = learner.episode_loss(batch, recipe.episodic)
            else:
                loss = learner.class_loss(batch, torch.from_numpy(targets[rows]).to(device), stage, rng)
            learner.zero_grad()
            loss.backward()
            for optimizer in optimizers:
                optimizer.param_groups[0]["lr"] = optimizer.defaults["lr"] * math.cos(math.pi / 2 * phase) ** 2
                optimizer.step()
            total = total + loss.detach()
        return float(total) / len(batches)

    for epoch in range(len(history), len(schedule)):
        started = time.process_time()
        record = {"epoch": epoch + 1, "loss": run_epoch(epoch, *schedule[epoch])}
        record["cpu_seconds"] = time.process_time() - started
        if validate and schedule[epoch][0].side == side:
            record["validation"] = validate(learner.network)
        if record.get("validation", 0) >= max((past.get("validation", 0) for past in history), default=0):
            state["best"] = {name: value.clone() for name, value in learner.network.state_dict().items()}
        history.append(record)
        with atomic(checkpoint) as scratch:
            moving = {"learner": learner.state_dict(), "optimizers": [each.state_dict() for each in optimizers]}
            torch.save(state | moving, scratch)
        note(", ".join(f"{name.replace('_', ' ')} {value:.4g}" for name, value in record.items()))

    learner.network.load_state_dict(state["best"])
    return learner.network.eval(), history


def _keep_freed_memory() -> None:
    """Stop glibc from unmapping each step's large tensors, only to fault them in again at the next."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4  # from malloc.h
        ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)
        ctypes.CDLL(None).mallopt(mmap_max, 0)
