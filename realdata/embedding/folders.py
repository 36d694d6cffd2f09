"""The images in a folder, and the classes that its subfolders name."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from geomfsl.errors import InputError
from realdata.features import limits, names
from realdata.images import SUFFIXES

# Pictures that cannot be decoded here. They are listed with the rest, so that each is named, not dropped.
UNSUPPORTED = {".heic", ".heif", ".avif", ".jxl", ".jp2", ".svg", ".psd", ".dcm", ".dng", ".cr2", ".nef", ".arw"}
PICTURES = SUFFIXES | UNSUPPORTED
SYSTEM_FILES = {"__macosx", "thumbs.db", "desktop.ini", "@eadir"}


@dataclass(frozen=True)
class Listing:
    paths: list[str]
    items: list[str]  # relative to the folder, with forward slashes
    notes: tuple[str, ...] = ()


def list_images(folder: Path) -> Listing:
    """Every image at any depth, sorted by name. One image stands for a folder that holds only it."""
    if folder.is_file() and folder.suffix.lower() in PICTURES:
        return Listing([str(folder)], [_as_text(folder.name)])
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder of images." if folder.exists() else f"{folder} does not exist.")
    paths, items, others = [], [], []
    for path, item in _walk(folder, "", frozenset()):
        if item[item.rfind(".") :].lower() in PICTURES:
            paths.append(path)
            items.append(item)
        else:
            others.append(item)
        if len(items) + len(others) > limits.MAX_IMAGES:
            raise InputError(f"{folder} holds over {limits.MAX_IMAGES:,} files. Embed it in parts.")
    if not items:
        held = f", only {names.listed(others)}" if others else ""
        raise InputError(f"{folder} holds no JPEG, PNG, WebP, TIFF or BMP images{held}.")
    notes = (f"{folder}: left out, as not images: {names.listed(others)}.",) if others else ()
    return Listing(paths, items, notes)


def class_names(items: list[str], folder: Path, depth: int | None) -> list[str] | None:
    """Each image's first `depth` folders. Without `depth`, the layout must leave no doubt.

    >>> class_names(["cat/1.jpg", "cat/more/2.jpg", "dog/3.jpg"], Path("pets"), None)
    ['cat', 'cat', 'dog']
    """
    parents = [item.split("/")[:-1] for item in items]
    shared = 0
    if depth is None:
        if not any(parents):
            return None
        # A zip archive often unpacks into a folder of its own.
        levels = list(zip(*parents, strict=False))
        while shared + 1 < len(levels) and len(set(levels[shared])) == 1:
            shared += 1
        depth = shared + 1
        if len(levels) > depth:
            raise InputError(
                f"{folder} has folders within folders, as in {items[0]}. Name the folder that holds the classes, "
                f"or add --depth {depth} for classes like {'/'.join(parents[0][:depth])!r} "
                f"or --depth {depth + 1} for classes like {'/'.join(parents[0][: depth + 1])!r}."
            )
    if loose := [item for item, parts in zip(items, parents, strict=True) if len(parts) < depth]:
        raise InputError(
            f"In {folder}, some images are in no class folder: {names.listed(loose)}. "
            "Move them, or add --depth 0 to read all the images without labels."
        )
    return ["/".join(parts[shared:depth]) for parts in parents] if depth > 0 else None


def _walk(folder: Path, prefix: str, above: frozenset[Path]) -> Iterator[tuple[str, str]]:
    """The path and name of each file, and of each empty folder. Links are followed, but not in circles."""
    if (real := folder.resolve()) in above:
        return
    with os.scandir(folder) as scan:
        shown = [entry for entry in scan if entry.name[0] != "." and entry.name.lower() not in SYSTEM_FILES]
    if prefix and not shown:
        yield str(folder), prefix
    for name, entry in sorted(((_as_text(entry.name), entry) for entry in shown), key=lambda pair: pair[0]):
        if entry.is_dir():
            yield from _walk(Path(entry.path), f"{prefix}{name}/", above | {real})
        else:
            yield entry.path, prefix + name


def _as_text(name: str) -> str:
    """Bytes that are not UTF-8 are spelled out, so that the name can be written to any file."""
    return names.cleaned(os.fsencode(name).decode(errors="backslashreplace"))
