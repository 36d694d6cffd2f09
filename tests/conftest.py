import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Tests never touch the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GEOMFSL_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


def real_data(name):
    root = os.environ.get("GEOMFSL_DATA")
    if not root or not (Path(root) / name).is_dir():
        pytest.skip(f"needs $GEOMFSL_DATA/{name}")
    return Path(root) / name


@pytest.fixture(scope="session")
def omniglot_folder():
    return real_data("omniglot")


@pytest.fixture(scope="session")
def miniimagenet_folder():
    return real_data("miniimagenet")
