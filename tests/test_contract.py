"""What every method must do, be it a built-in rule, a scikit-learn classifier or a function."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Barrier, Event

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_info, threadpool_limits

import geomfsl
from geomfsl import InputError
from geomfsl.classifiers import CLASSIFIERS, Centroid, Classifier, Fitted, Rule, model, squared_distances
from geomfsl.estimators import FewShotClassifier
from geomfsl.evaluation.episodes import Sampler, Task
from geomfsl.methods import as_method
from geomfsl.prediction import blocks
from geomfsl.threads import single_threaded_blas


def nearest_label(support, labels, queries):
    return labels[cdist(queries, support).argmin(axis=1)]


def centroid_scores(support, labels, queries):
    return -cdist(queries, [support[labels == name].mean(axis=0) for name in np.unique(labels)])


class Median(Classifier):
    def fit(self, support):
        return Fitted(np.median(support.points, axis=-2, keepdims=True))

    def score(self, fitted, products, norms):
        return -squared_distances(fitted, products, norms)[..., 0, :]


def _probe(weights, queries):
    return weights.mT @ queries.points.mT


class RidgeProbe(Rule):
    def learn(self, support):
        return partial(_probe, np.linalg.pinv(support.points) @ np.eye(support.layout.ways)[support.classes])


METHODS = {name: name for name in CLASSIFIERS} | {
    "function": nearest_label,
    "scoring function": centroid_scores,
    "estimator": make_pipeline(StandardScaler(), LogisticRegression()),
    "own classifier": Median(),
    "own rule": RidgeProbe(),
}
every_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
NAMES = np.array(["oak", "007", "épicéa"])


def task(sizes, noise=1.0, queries=6, seed=0):
    """Rectified, as some methods need, and with its rows in no order."""
    rng = np.random.default_rng(seed)
    means, truth = 2 * rng.normal(size=(len(sizes), 40)), np.arange(len(sizes)).repeat(queries)
    classes = rng.permutation(np.arange(len(sizes)).repeat(sizes))
    support, asked = (abs(3 + means[c] + noise * rng.normal(size=(len(c), 40))) for c in (classes, truth))
    return support, classes, asked, truth


@every_method
@pytest.mark.parametrize("sizes", [(5, 5, 5), (4, 5, 6), (6, 2, 3)])
def test_plain_classes_are_told_apart_at_any_sizes(method, sizes):
    support, classes, queries, truth = task(sizes, noise=0.3)
    assert geomfsl.predict(support, NAMES[classes], queries, method=method).labels.tolist() == NAMES[truth].tolist()


@every_method
def test_renaming_and_reordering_change_nothing(method):
    support, classes, queries, _ = task((4, 5, 6), noise=4)
    found = geomfsl.predict(support, classes, queries, method=method)
    other = geomfsl.predict(support[::-1], NAMES[classes[::-1]], queries[::-1], method=method)
    assert other.labels[::-1].tolist() == NAMES[found.labels].tolist()
    np.testing.assert_allclose(other.probabilities[::-1], found.probabilities[:, np.argsort(NAMES)], atol=2e-3)


@every_method
def test_every_entry_point_gives_the_same_answer(method):
    features, classes, _, _ = task((12, 12, 12), noise=4)
    classes = np.argsort(np.argsort(np.unique(classes, return_index=True)[1]))[classes]
    episodes, labels = Sampler(NAMES, classes, Task(3, 3, 5), seed=0).take(range(250)), NAMES[classes]
    (result,) = geomfsl.evaluate(features, labels, [method], ways=3, shots=3, queries=5, episodes=3).values()
    for shots, asked, accuracy in zip(episodes.support, episodes.queries, result.per_episode, strict=False):
        support, known, queries = features[shots.ravel()], labels[shots.ravel()], features[asked.ravel()]
        found = geomfsl.predict(support, known, queries, method=method).labels
        assert np.mean(found == labels[asked.ravel()]) == accuracy
        assert FewShotClassifier(method).fit(support, known).predict(queries).tolist() == found.tolist()
        assert NAMES[as_method(method).classifier.scores(features[shots], queries).argmax(0)].tolist() == found.tolist()


@pytest.mark.parametrize("method", [nearest_label, KNeighborsClassifier(1)])
def test_a_function_or_an_estimator_is_ranked_and_forecast_like_the_rule_that_it_is(method):
    features, classes, _, _ = task((4, 5, 9), noise=4)
    assert geomfsl.rank_methods(features, classes, {"a": method, "b": "1nn"}, episodes=2).compare("a", "b").identical
    own, built_in = (geomfsl.forecast(features, classes, each).measured for each in (method, "1nn"))
    assert own == pytest.approx(built_in)


@pytest.mark.parametrize(
    "estimator",
    [
        SVC(class_weight={"oak": 9}),
        KNeighborsClassifier(4),  # its votes tie
        KNeighborsClassifier(15),  # it cannot learn from fewer than all the items
        RandomForestClassifier(3, random_state=0),
        RidgeClassifier(),
    ],
)
def test_an_estimator_keeps_its_own_labels(estimator):
    support, classes, queries, _ = task((4, 5, 6), noise=8, queries=40)
    found = geomfsl.predict(support, NAMES[classes], queries, method=estimator)
    assert not hasattr(estimator, "classes_")
    assert found.labels.tolist() == estimator.fit(support, NAMES[classes]).predict(queries).tolist()
    assert (found.probabilities[found.classes == found.labels[:, None]] == found.confidence).all()


def test_a_function_gets_all_the_queries_at_once(monkeypatch):
    monkeypatch.setattr(model, "BATCH_VALUES", 1)
    monkeypatch.setattr(blocks, "block_rows", lambda _: 1)
    counts = []

    def counting(support, labels, queries):
        counts.append(len(queries))
        return nearest_label(support, labels, queries)

    support, classes, queries, truth = task((2, 2, 2), queries=100)
    geomfsl.evaluate(queries, truth, counting, ways=3, queries=70, episodes=2)
    assert counts == [210, 210]
    geomfsl.predict(support, classes, queries, method=counting)
    assert counts[2:] == [3, 3, 300]  # two folds, and the queries once


class ByPosition(Centroid):
    def score(self, fitted, products, norms):
        ways, _, count = products.shape[-3:]
        return 0 * products[..., 0, :] + (np.arange(count) * ways // count == np.arange(ways)[:, None])


def by_position(support, labels, queries):
    return np.unique(labels)[np.arange(len(queries)) * 3 // len(queries)]


@pytest.mark.parametrize("method", [ByPosition(), by_position])
def test_the_order_of_the_queries_tells_nothing(method):
    features, classes = np.random.default_rng(0).normal(size=(300, 4)), np.arange(3).repeat(100)
    (episodic,) = geomfsl.evaluate(features, classes, method, ways=3, episodes=200).values()
    (crossed,) = geomfsl.rank_methods(features, classes, method).values()
    forecast = geomfsl.forecast(features[::10], classes[::10], method).measured[2]
    assert [episodic.accuracy, crossed.accuracy, forecast] == pytest.approx([1 / 3] * 3, abs=0.03)
    assert geomfsl.predict(features, classes, features, method=method).expected_accuracy < 0.45


class MixesClasses(Classifier):
    def fit(self, support):
        *batch, ways, shots, d = support.points.shape
        weights = np.linalg.pinv(support.points.reshape(*batch, -1, d)) @ np.eye(ways).repeat(shots, axis=0)
        return Fitted(weights.mT[..., None, :])

    def score(self, fitted, products, norms):
        return products[..., 0, :]


def test_a_classifier_that_mixes_classes_is_right_or_refused():
    support, classes, queries, truth = task((5, 5, 5), noise=0.3)
    assert geomfsl.predict(support, classes, queries, method=MixesClasses()).labels.tolist() == truth.tolist()
    with pytest.raises(InputError, match="Write it as a function"):
        geomfsl.predict(*task((4, 5, 6))[:3], method=MixesClasses())


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (lambda support, labels, queries: labels, r"must return \d+ labels"),
        (lambda support, labels, queries: np.zeros(len(queries), int), "answered 0, which is no label"),
        (lambda support, labels, queries: np.full((len(queries), 3), np.nan), "not finite"),
        (SVC, r"Pass an object of it: SVC\(\)"),
        (3, "is not a method"),
    ],
)
def test_a_faulty_method_is_named(method, message):
    support, classes, queries, _ = task((5, 5, 5))
    with pytest.raises(InputError, match=message):
        geomfsl.predict(support, NAMES[classes], queries, method=method)


def test_a_function_cannot_spoil_the_features():
    def spoiling(support, labels, queries):
        answer = nearest_label(support, labels, queries)
        support[:], queries[:] = 0, 0
        return answer

    features, classes, _, _ = task((9, 9, 9), noise=4)
    results = geomfsl.evaluate(features, classes, [spoiling, "1nn"], ways=3, queries=4, episodes=20)
    assert results.compare("spoiling", "1nn").identical


def test_overlapping_calls_give_blas_its_threads_back():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    both_in, first_in, first_out = Barrier(2), Event(), Event()

    def call(is_first):
        assert is_first or first_in.wait(10)
        with single_threaded_blas():
            first_in.set()
            both_in.wait(10)
            assert is_first or first_out.wait(10)
        first_out.set()

    with threadpool_limits(2, user_api="blas"), ThreadPoolExecutor(2) as pool:
        before = threads()
        list(pool.map(call, (True, False)))
        assert threads() == before


def test_data_frames_keep_their_names_for_pipelines_and_in_the_estimator():
    pandas = pytest.importorskip("pandas")
    support, classes, queries, truth = task((5, 5, 5), noise=0.3)
    named = [pandas.DataFrame(x, columns=[f"c{j}" for j in range(40)]) for x in (support, queries)]
    picking = make_pipeline(make_column_transformer((StandardScaler(), list(named[0].columns[:20]))), SVC())
    assert geomfsl.predict(named[0], classes, named[1].iloc[:, ::-1], method=picking).labels.tolist() == truth.tolist()
    assert geomfsl.rank_methods(named[0], classes, {"it": picking})["it"].accuracy == 1
    support, queries = (
        pandas.DataFrame(x * np.geomspace(1, 1e4, 40), columns=range(1, 41)) for x in (support, queries)
    )
    fitted = FewShotClassifier("zscore+centroid", base=support.iloc[:, ::-1]).fit(support, classes)
    expected = geomfsl.predict(support, classes, queries, support, method="zscore+centroid").probabilities
    np.testing.assert_allclose(fitted.predict_proba(queries.iloc[:, ::-1]), expected)


def test_an_estimator_is_forecast_from_the_shots_that_it_takes():
    features, classes, _, _ = task((4, 4, 4), noise=4)
    assert list(geomfsl.forecast(features, classes, KNeighborsClassifier(5)).measured) == [2, 3]
