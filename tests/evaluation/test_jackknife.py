"""Outcomes that are sums of known effects have a variance that can be written down."""

import numpy as np
import pytest

from geomfsl.evaluation.episodes import Sampler, Task
from geomfsl.evaluation.jackknife import Jackknife
from geomfsl.intervals import Spread

NO_SAMPLING = Spread(0.0, 1e9)


def draw(classes, task, count, groups=None):
    sampler = Sampler(np.unique(classes), classes, task, 0, groups)
    episodes = sampler.take(range(count))
    return episodes, Jackknife(episodes, classes, groups)


@pytest.mark.parametrize(
    ("as_query", "as_own_shot", "as_other_shot"), [(1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 0.4, -0.1)]
)
def test_additive_effects_give_the_variance_of_a_stratified_mean(as_query, as_own_shot, as_other_shot):
    classes = np.repeat(np.arange(5), [20, 25, 30, 40, 60])
    values = np.random.default_rng(1).normal(size=len(classes)) + 3 * classes
    episodes, jackknife = draw(classes, Task(ways=3, shots=4, queries=12), 8000)
    own = values[episodes.support].sum(axis=2, keepdims=True)
    others = own.sum(axis=1, keepdims=True) - own
    outcomes = as_query * values[episodes.queries] + as_own_shot * own + as_other_shot * others

    weight = (as_query + 4 * as_own_shot + 2 * 4 * as_other_shot) / 5
    expected = weight**2 * sum(values[classes == c].var(ddof=1) / np.sum(classes == c) for c in range(5))
    assert jackknife.spread(outcomes.ravel(), NO_SAMPLING).variance == pytest.approx(expected, rel=0.15)


@pytest.mark.parametrize("crossed", [False, True])
def test_the_group_is_the_independent_unit(crossed):
    rows = np.arange(90)
    classes, groups = rows // 30, rows % 30 if crossed else rows // 3
    values = np.random.default_rng(2).normal(size=30)
    episodes, jackknife = draw(classes, Task(ways=3, shots=2, queries=15), 400, groups)
    spread = jackknife.spread(values[groups[episodes.query_rows]], NO_SAMPLING)
    expected = values.var(ddof=1) / 30 if crossed else values.reshape(3, 10).var(axis=1, ddof=1).mean() / 30
    assert spread.variance == pytest.approx(expected, rel=0.15)
    assert spread.freedom == (29 if crossed else 27)


def test_the_luck_of_the_episodes_is_not_put_down_to_the_images():
    episodes, jackknife = draw(np.arange(2000) % 10, Task(ways=5, shots=1, queries=15), 500)
    luck = np.random.default_rng(3).normal(size=episodes.queries.shape)
    assert jackknife.spread(luck.ravel(), NO_SAMPLING).variance < 0.25 / luck.size


def test_a_class_with_no_item_to_spare_counts_as_one_decision():
    classes = np.arange(12) % 4
    episodes, jackknife = draw(classes, Task(ways=4, shots=2, queries=1), 250)
    outcomes = episodes.queries < 6
    assert jackknife.spread(outcomes.ravel(), NO_SAMPLING).variance == pytest.approx(outcomes.var() / 4)
