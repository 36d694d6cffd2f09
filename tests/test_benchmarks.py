"""A race is fair only if both sides do the same job."""

import pytest

import geomfsl
from geomfsl.classifiers import Regions, Simplex

pytest.importorskip("torch")
from benchmarks import episodes, peers
from benchmarks.timing import class_features


def ours(features, labels, method, count):
    return geomfsl.evaluate(features, labels, {"it": method}, episodes=count, **vars(episodes.TASK))["it"].accuracy


def test_the_peers_decide_as_we_do():
    maps, labels = class_features(6, 20, 12, 3, 3)
    vectors, drawn = maps.reshape(120, -1), episodes._drawn(labels, 3)
    assert peers.batched_torch_accuracy(vectors, drawn, 2) == pytest.approx(ours(vectors, labels, "centroid", 3))
    assert peers.determinant_accuracy(vectors, drawn) == pytest.approx(ours(vectors, labels, "simplex", 3))
    regions = Regions(Simplex(), 2, coordinates=0)
    assert peers.determinant_accuracy(maps, drawn, regions=2) == pytest.approx(ours(maps, labels, regions, 3))
