"""Checked downloads of zip archives."""

from pathlib import Path

from geomfsl.errors import InputError
from geomfsl.shell.console import note


def download_zip(url: str, md5: str, path: Path) -> None:
    """Fetch `url` to `path`, which appears only if its checksum is right."""
    import pooch

    def fetch_archive(url: str, output_file: str, _: object) -> None:
        pooch.HTTPDownloader(timeout=60)(url, output_file, None)
        with Path(output_file).open("rb") as file:
            if file.read(512).lstrip().startswith(b"<"):
                raise ValueError("the server sent an HTML page, not the archive")

    note(f"Downloading {url}")
    pooch.get_logger().setLevel("WARNING")
    try:
        pooch.retrieve(url, f"md5:{md5}", path.name, path.parent, downloader=fetch_archive)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Could not download {url}: {error}\n"
            f"Fetch it yourself into {path.parent}, or name the folder that holds it with --data."
        ) from error
