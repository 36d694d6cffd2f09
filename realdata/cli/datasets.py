"""The options of the commands that read Omniglot or miniImageNet."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class DatasetName(StrEnum):
    omniglot = "omniglot"
    miniimagenet = "miniimagenet"


Dataset = Annotated[DatasetName, typer.Argument(show_default=False)]
DataFolder = Annotated[
    Path | None,
    typer.Option(
        "--data", help="The data set's own folder. Default: its subfolder of $GEOMFSL_DATA, else of the cache."
    ),
]
WeightsName = Annotated[str, typer.Option("--weights", help="Shipped weights (paper, tuned, lake) or a weight file.")]
