import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.preprocessing import normalize

from geomfsl.methods import as_method
from realdata.benchmark.views import over_views

WAYS, SHOTS, QUERIES, VIEWS = 3, 2, 4, 3
rng = np.random.default_rng(0)
MAPS, BASE_MEAN = rng.normal(size=(VIEWS, WAYS * SHOTS + QUERIES, 4, 3, 3)), rng.normal(size=(4, 3, 3))


def scores_over_views(method):
    rows, rule = over_views(as_method(method), list(MAPS), BASE_MEAN)
    return rule.scores(rows[:-QUERIES].reshape(WAYS, SHOTS, -1), rows[-QUERIES:])


def test_a_querys_views_add_their_squared_heights_over_the_hull_of_all_the_shots_views():
    points = (MAPS - BASE_MEAN).reshape(VIEWS, -1, 36)
    middle = normalize(points.mean(axis=0))
    points = np.stack(list(map(normalize, points)))
    points += middle - points.mean(axis=0)
    expected = np.zeros((WAYS, QUERIES))
    for way, query in np.ndindex(WAYS, QUERIES):
        first, *others = points[:, way * SHOTS : (way + 1) * SHOTS].reshape(-1, 36)
        expected[way, query] = -np.linalg.lstsq((others - first).T, (points[:, query - QUERIES] - first).T)[1].sum()
    np.testing.assert_allclose(scores_over_views("cl2n+simplex"), expected)


def test_the_centroid_decides_over_views_as_on_their_mean():
    means = normalize((MAPS.mean(axis=0) - BASE_MEAN).reshape(-1, 36))
    distances = cdist(means[:-QUERIES].reshape(WAYS, SHOTS, -1).mean(axis=1), means[-QUERIES:], "sqeuclidean")
    scores = scores_over_views("cl2n+centroid")
    np.testing.assert_allclose(scores - scores[0], VIEWS * (distances[0] - distances))


@pytest.mark.parametrize("method", ["ridge-simplex@2x2", "ridge-simplex@2x2:joint"])
def test_each_view_has_its_own_regions(method):
    vertices = MAPS[:, :-QUERIES].swapaxes(0, 1).reshape(WAYS, SHOTS * VIEWS, 4, 3, 3)
    rule = as_method(method).classifier
    np.testing.assert_allclose(scores_over_views(method), sum(rule.scores(vertices, v) for v in MAPS[:, -QUERIES:]))
