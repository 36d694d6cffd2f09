import doctest
import re
from pathlib import Path

import pytest

from geomfsl.symbolic import CLAIMS

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("page", ["geometry.md", "corrections.md"])
def test_the_examples_print_what_the_page_shows(page):
    failed, attempted = doctest.testfile(str(DOCS / page), module_relative=False, encoding="utf-8")
    assert attempted and not failed


def test_the_corrections_cite_every_check_by_its_real_name():
    cited = set(re.findall(r"`([a-z0-9-]+)`", (DOCS / "corrections.md").read_text(encoding="utf-8")))
    classifiers = {"1nn", "knn", "ridge-simplex"}
    assert cited - classifiers == {claim.name for claim in CLAIMS} - {"control"}
