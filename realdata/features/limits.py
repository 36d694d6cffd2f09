"""Sizes past which an input is refused at once, rather than left to exhaust the memory."""

from geomfsl.errors import InputError

MAX_BYTES = 4 * 2**30  # a million rows of 512 doubles
MAX_IMAGES = 2_000_000
MAX_LINE = 4 * 2**20  # characters in one row of a text table
MAP_FROM_BYTES = 64 * 2**20  # arrays from this size on are memory-mapped, and have no limit


def check_size(size: float, what: object) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{what} would take {size / 2**30:,.1f} GiB of memory; the limit is {MAX_BYTES / 2**30:g} GiB. "
            "Use a part of it, or save the features as a .npy file, which is memory-mapped and has no limit."
        )
