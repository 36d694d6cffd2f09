from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from geomfsl import InputError
from geomfsl.evaluation.episodes import Episodes, Sampler, Task, VariedTask


def sampler(classes, task, seed=0, groups=None):
    return Sampler(np.unique(classes), classes, task, seed, groups)


@given(
    seed=st.integers(0, 99),
    shots=st.sampled_from([1, 4, 300]),
    extra=st.lists(st.integers(0, 9), min_size=3, max_size=5),
)
def test_rows_are_distinct_and_of_their_class(seed, shots, extra):
    classes = np.random.default_rng(seed).permutation(np.repeat(range(len(extra)), np.add(extra, shots + 2)))
    episodes = sampler(classes, Task(3, shots, 2), seed).take(range(250, 500))
    rows = np.concatenate([episodes.support, episodes.queries], axis=-1)
    assert (classes[rows] == episodes.classes.reshape(-1, 3, 1)).all()
    assert (np.diff(np.sort(rows.reshape(len(rows), -1))) > 0).all()


def test_every_ordered_draw_is_equally_likely():
    draws = sampler(np.repeat(range(4), 4), Task(2, 1, 2))
    blocks = [draws.take(range(start, start + 250)) for start in range(0, 5000, 250)]
    pairs = Counter(tuple(pair) for block in blocks for pair in block.classes.reshape(-1, 2))
    rows = np.concatenate([np.concatenate([block.support, block.queries], axis=-1) for block in blocks])
    orders = Counter(map(tuple, rows.reshape(-1, 3) % 4))
    assert (len(pairs), len(orders)) == (6, 24)
    assert min(chisquare(list(counts.values())).pvalue for counts in (pairs, orders)) > 0.001


def test_a_seed_means_the_same_episodes_in_every_release():
    episodes = sampler(np.repeat(range(9), 7), Task(2, 1, 2)).take(range(250))
    assert episodes.support[0].tolist() + episodes.queries[0].tolist() == [[21], [41], [22, 23], [39, 38]]


@pytest.mark.parametrize(
    "groups",
    [np.arange(72) // 3, np.arange(72) % 4, np.arange(72), np.arange(72) // 12],
    ids=["triples", "across classes", "singletons", "two to a class"],
)
def test_no_group_is_on_both_sides(groups):
    classes = np.repeat(range(3), 24)
    episodes = sampler(classes, Task(3, 4, 10), groups=groups).take(range(250))
    for chosen, support, queries in zip(
        episodes.classes.reshape(-1, 3), episodes.support, episodes.queries, strict=True
    ):
        assert not set(groups[support].flat) & set(groups[queries].flat)
        assert (classes[np.hstack([support, queries])] == chosen[:, None]).all()
        assert len({*support.flat, *queries.flat}) == 42


def test_a_class_of_one_group_is_named():
    classes = np.repeat(range(2), 6)
    with pytest.raises(InputError, match=r"groups of class '1' \(1 in all\)"):
        sampler(classes, Task(2, 1, 1), groups=np.minimum(np.arange(12), 6)).take(range(250))


@pytest.mark.parametrize(
    ("task", "grouped"),
    [
        (Task(3, 2, 4), False),
        (Task(2, 280, 3), False),
        (Task(3, 2, 4), True),
        (VariedTask(range(2, 4), 2, 3, 2.0), False),
    ],
)
def test_an_episode_is_the_same_whichever_others_are_taken_with_it(task, grouped):
    classes = np.repeat(range(4), [290, 300, 310, 320])
    draws = sampler(classes, task, groups=np.arange(len(classes)) // 2 if grouped else None)
    apart = Episodes.joined([draws.take(span) for span in (range(100, 250), range(250, 251), range(251, 620))])
    for name in Episodes.__annotations__:
        np.testing.assert_array_equal(getattr(draws.take(range(100, 620)), name), getattr(apart, name))
