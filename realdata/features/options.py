"""What a user can say about an input that does not speak for itself."""

from collections.abc import Sequence
from dataclasses import dataclass

DEFAULT_BACKBONE = "facebook/dinov2-small"


@dataclass(frozen=True)
class ReadOptions:
    """Each field is also a command-line option; `realdata.cli.inputs` and docs/inputs.md describe them."""

    label: str | None = None
    group: str | None = None
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()
    encoding: str = "utf-8"
    delimiter: str | None = None
    decimal: str | None = None
    header: int | None = None
    exact_labels: bool = False
    backbone: str | None = None
    depth: int | None = None
    same_backbone: bool = False

    def __post_init__(self) -> None:
        for field in ("ignore", "keep"):
            names = getattr(self, field) or ()
            object.__setattr__(self, field, (names,) if isinstance(names, str) else tuple(names))
