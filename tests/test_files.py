import os

import pytest

from geomfsl import InputError
from geomfsl.shell.files import atomic


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "out").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic(tmp_path / "out") as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.skipif(os.name != "posix", reason="needs links, modes and pipes")
def test_links_modes_and_pipes_survive(tmp_path):
    (tmp_path / "private").touch(0o600)
    (tmp_path / "link").symlink_to("private")
    with atomic(tmp_path / "link") as scratch:
        scratch.write_text("new")
    assert ((tmp_path / "private").read_text(), (tmp_path / "private").stat().st_mode & 0o777) == ("new", 0o600)
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="not a regular file"), atomic(tmp_path / "pipe"):
        pass
