import json
from statistics import mean

import pytest
from typer.testing import CliRunner

from geomfsl import InputError
from simulations import coverage


def test_the_intervals_cover_on_a_tiny_set(tmp_path):
    arguments = ["tiny-few-episodes", "--repeats", "400", "--workers", "1", "--out", str(tmp_path)]
    run = CliRunner().invoke(coverage.app, arguments, catch_exceptions=False)
    assert "tiny-few-episodes" in run.stdout
    same_images, new_images = json.loads((tmp_path / "coverage.json").read_text())["records"]
    for record in (same_images, new_images):
        assert 0.92 <= mean(record["coverage"].values()) <= 0.98
        assert 0.92 <= record["paired_coverage"] <= 0.98
    assert max(new_images["coverage_by_episode_interval"].values()) < 0.6


def test_an_unknown_regime_is_refused():
    with pytest.raises(InputError, match="no regime 'huge'"):
        coverage.simulate(coverage.Settings(["huge"]))
