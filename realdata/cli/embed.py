"""`geomfsl embed`"""

from pathlib import Path
from typing import Annotated

import typer

from geomfsl.shell.console import note
from realdata.cli.inputs import BackboneName, Depth, check_output


def embed(
    images: Annotated[Path, typer.Argument(help="A folder of class folders, or a flat folder of images.")],
    out: Annotated[Path, typer.Option(metavar="FILE.npz", help="The feature file to write.")],
    backbone: BackboneName = None,
    depth: Depth = None,
) -> None:
    """Turn a folder of images into a feature file.

    An interrupted run resumes where it stopped. Models pretrained on ImageNet, the default among them,
    have seen miniImageNet's test classes, so their accuracy there is not a few-shot result.
    """
    import realdata
    from realdata.features.stored import check_suffix

    check_output(out, images, backbone)
    check_suffix(out)
    found = realdata.embed(images, backbone, depth=depth)
    realdata.save_features(found, out)
    for text in found.notes:
        note(text)
    classes = "no labels" if found.labels is None else f"{len(set(found.labels.tolist())):,} classes"
    shape = "×".join(map(str, found.features.shape[1:]))
    note(f"Wrote {out}: {len(found.items):,} images, {classes}, {shape} features from {found.backbone}.")
