import tracemalloc
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import geomfsl
from geomfsl.arrays import number_labels
from geomfsl.classifiers import CLASSIFIERS, KNN, Classifier, Fitted, Regions, Simplex
from geomfsl.classifiers.batches import Layout
from geomfsl.evaluation import engine, tables, tally
from geomfsl.evaluation.class_kernels import cholesky_solutions, gathered_edge_gram, gathered_mixtures
from geomfsl.evaluation.episodes import Sampler, Task
from geomfsl.evaluation.kernels import gathered_gram, gathered_products
from geomfsl.labelled import Labelled
from geomfsl.methods import named_methods
from geomfsl.transforms import Power

rng = np.random.default_rng(0)
LABELS = rng.permutation(np.repeat(range(7), 14))
FEATURES = (1 + 0.4 * rng.normal(size=(7, 36))[LABELS] + rng.normal(size=(98, 36))).astype(np.float32)
BASE = 1 + rng.normal(size=(60, 36))
# `alpha-tim` is slow, and `logistic` depends on the scale, as scikit-learn's does.
METHODS = [name for name in CLASSIFIERS if name not in ("alpha-tim", "logistic")]
METHODS += ["l2n+logistic", "l2n+simplex", "simpleshot", "whiten+1nn"]
TASK = {"ways": 3, "shots": 3, "queries": 4, "episodes": 300}


def accuracies(features=FEATURES, labels=LABELS, methods=METHODS, **options):
    results = geomfsl.evaluate(features, labels, methods, **({"base": BASE} | TASK | options))
    return np.array([results[name].per_episode for name in results])


def assert_same_decisions(actual, expected):
    """Rounding may flip a near-tie: one decision in ten thousand, against hundreds for any real fault."""
    assert np.abs(actual - expected).mean() < 1e-4


@pytest.fixture(scope="module")
def reference():
    return accuracies()


@pytest.mark.parametrize("transform", ["un", "l2n", "cl2n"])
def test_matches_a_plain_loop(transform):
    x = FEATURES - BASE.mean(0) * (transform == "cl2n")
    x = x if transform == "un" else x / np.linalg.norm(x, axis=1, keepdims=True)
    episodes = Sampler(*number_labels(LABELS, 98), Task(3, 3, 4), seed=5).take(range(250))
    expected = []
    for support, queries in zip(x[episodes.support[:40]], x[episodes.queries[:40]].reshape(40, 12, 36), strict=True):
        costs = [
            [cdist(shots, queries).min(0) for shots in support],
            cdist(support.mean(1), queries),
            [np.linalg.lstsq((y[1:] - y[0]).T, (queries - y[0]).T)[1] for y in support],
        ]
        expected.append((np.argmin(costs, axis=1) == np.repeat(range(3), 4)).mean(1))
    methods = [f"{transform}+{rule}" for rule in ("1nn", "centroid", "simplex")]
    np.testing.assert_allclose(accuracies(methods=methods, episodes=40, seed=5), np.transpose(expected))


def test_the_seed_alone_fixes_the_episodes(reference, monkeypatch):
    np.testing.assert_array_equal(accuracies(workers=3), reference)
    np.testing.assert_array_equal(accuracies(methods=METHODS[2:4]), reference[2:4])
    np.testing.assert_array_equal(accuracies(episodes=70), reference[:, :70])
    assert (accuracies(seed=1) != reference).any()
    monkeypatch.setattr(engine, "CPU_CHUNK_VALUES", 20_000)
    monkeypatch.setattr(engine, "THREADED_WORK", 1)
    assert_same_decisions(accuracies(), reference)


@pytest.mark.parametrize(("module", "limit"), [(engine, "COMPILED_WORK"), (tables, "COPY_BYTES")])
def test_compiled_and_streamed_paths_decide_alike(reference, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 0)
    assert_same_decisions(accuracies(), reference)


def test_episodes_that_run_in_order_of_their_classes_keep_their_own_results(reference, monkeypatch):
    monkeypatch.setattr(engine, "COMPILED_WORK", 0)
    monkeypatch.setattr(tables, "CACHED_BYTES", 0)
    assert_same_decisions(accuracies(), reference)


def test_compiled_transductive_rules_ignore_each_items_length(monkeypatch):
    monkeypatch.setattr(engine, "COMPILED_WORK", 0)
    scaled = FEATURES * np.float32(2) ** np.random.default_rng(0).integers(-12, 12, (98, 1)).astype(np.float32)
    options = {"methods": ["bd-cspn", "laplacian-shot", "soft-kmeans", "tim"], "groups": np.arange(98)}
    assert_same_decisions(accuracies(scaled, **options), accuracies(**options))


@given(q=st.integers(1, 5), m=st.integers(1, 11), d=st.integers(1, 40))
def test_kernels_match_numpy(q, m, d):
    rng = np.random.default_rng(d)
    table, directions = rng.random((9, d), np.float32), rng.random((2, m, d), np.float32)
    rows = rng.integers(9, size=(2, q))
    np.testing.assert_allclose(gathered_products(table, rows, directions), directions @ table[rows].mT, rtol=1e-5)
    rows = rng.integers(9, size=(2, m))
    np.testing.assert_allclose(gathered_gram(table, rows), table[rows] @ table[rows].mT, rtol=1e-5)


@given(n=st.integers(2, 11), m=st.integers(1, 6), d=st.integers(1, 40))
def test_kernels_on_a_classs_edges_match_numpy(n, m, d):
    rng = np.random.default_rng(d)
    table, weights, rows = (
        rng.random((9, d), np.float32),
        rng.random((2, m, n), np.float32),
        rng.integers(9, size=(2, n)),
    )
    first, edges = table[rows[:, :1]], (table[rows[:, 1:]] - table[rows[:, :1]]).astype(float)
    expected = weights @ np.concatenate([first, edges], axis=1)
    np.testing.assert_allclose(gathered_mixtures(table, rows, weights, True), expected, atol=1e-5)
    np.testing.assert_allclose(gathered_mixtures(table, rows, weights, False), weights @ table[rows], atol=1e-5)
    np.testing.assert_allclose(gathered_edge_gram(table, rows), edges @ edges.mT, atol=1e-12)
    matrices, common = edges @ edges.mT + np.eye(n - 1), rng.random((n - 1, n - 1))
    expected = np.linalg.solve(np.linalg.cholesky(matrices), common)
    np.testing.assert_allclose(cholesky_solutions(matrices, common), expected, atol=1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shots", [2, 5, 7])
@pytest.mark.parametrize("noise", [0, 1e-2, 1])
def test_compiled_heights_are_those_of_least_squares_even_among_repeated_shots(dtype, shots, noise):
    rows = np.arange(2 * shots)
    features = (3 + FEATURES[:40]).astype(dtype)
    features[1:shots] = features[0] + noise * FEATURES[41 : 40 + shots]
    features[shots + 1] = features[shots]
    data = Labelled.check(features, np.arange(40) // shots)
    (table,) = tables.build_tables(data, named_methods("simplex"), draws=100, compiled=True)
    found = Simplex().learn(table.support(rows[None], Layout.balanced(2, shots)))(table.items(np.arange(20, 40)[None]))
    for vertices, scores in zip(features[rows].astype(float).reshape(2, shots, -1), found[0], strict=True):
        edges, residuals = (vertices[1:] - vertices[0]).T, (features[20:] - vertices[0]).T
        residuals = residuals - edges @ np.linalg.lstsq(edges, residuals)[0]
        np.testing.assert_allclose(-scores, (residuals**2).sum(axis=0), rtol=1e-4)


@pytest.mark.parametrize("methods", [["centroid", "simplex"], ["centroid", "bd-cspn"]])
def test_how_workers_share_the_episodes_changes_no_figure(monkeypatch, methods):
    monkeypatch.setattr(tally, "KEPT_ROWS", 30_000)
    one, many = (geomfsl.evaluate(FEATURES, LABELS, methods, **TASK | {"episodes": 4100}, workers=n) for n in (1, 4))
    assert [result.record() for result in one.values()] == [result.record() for result in many.values()]
    assert one.compare(*methods) == many.compare(*methods)


def test_renaming_labels_changes_nothing_even_in_ties():
    tied, names = np.sign(FEATURES[:, :2] - 1), np.array(["z", "b", "007", "7", "é", "a", "m"])
    options = {"features": tied, "methods": ["1nn", "centroid"], "base": None}
    np.testing.assert_array_equal(accuracies(labels=names[LABELS].tolist(), **options), accuracies(**options))


def test_takes_lists_memory_maps_and_any_layout(reference, tmp_path):
    np.save(tmp_path / "x.npy", FEATURES)
    for features in (FEATURES.tolist(), np.load(tmp_path / "x.npy", mmap_mode="r"), np.asfortranarray(FEATURES)):
        assert_same_decisions(accuracies(features), reference)
    half = FEATURES.astype(np.float16)
    assert_same_decisions(accuracies(half), accuracies(half.astype(">f8")))


def test_takes_torch_tensors(reference):
    torch = pytest.importorskip("torch")
    actual = accuracies(torch.tensor(FEATURES, requires_grad=True), torch.tensor(LABELS), base=torch.tensor(BASE))
    np.testing.assert_array_equal(actual, reference)


def test_the_loop_for_gpus_decides_alike_on_cpu_tensors(reference):
    torch = pytest.importorskip("torch")
    data = Labelled(torch.tensor(FEATURES), *number_labels(LABELS, 98), base=BASE)
    sampler = Sampler(data.names, data.classes, Task(3, 3, 4), seed=0)
    runs = engine.run_episodes(data, named_methods(METHODS), sampler, 250, list)
    [(_, chosen)] = [block for run in runs for block in run]
    actual = [(chosen[name].reshape(-1, 3, 4) == np.arange(3)[:, None]).mean(axis=(1, 2)) for name in METHODS]
    assert_same_decisions(np.array(actual), reference[:, :250])


@pytest.mark.parametrize(("scale", "offset"), [(1, 3000), (1e-25, 0), (1e25, 0)])
def test_float32_offsets_and_scales_change_no_decision(scale, offset):
    features = FEATURES * np.float32(scale) + np.float32(offset)
    options = {"methods": ["1nn", "simplex", "cosine", "micl", "mahalanobis"], "base": None}
    assert_same_decisions(accuracies(features, **options), accuracies(features.astype(float) / scale, **options))


def test_names_and_objects_mean_the_same():
    maps, base = FEATURES.reshape(98, 4, 3, 3), BASE.mean(0).reshape(4, 3, 3)
    objects = [Regions(Simplex(), size=2), (Power(), KNN()), ("cl2n", "centroid")]
    results = geomfsl.evaluate(maps, LABELS, objects, base=base, **TASK)
    assert list(results) == ["simplex@2x2", "power+knn", "cl2n+centroid"]
    np.testing.assert_array_equal([r.per_episode for r in results.values()], accuracies(maps, methods=list(results)))


def test_memory_does_not_grow_with_the_episodes(monkeypatch):
    # A bounded number of single decisions is kept, and the allocator's warm-up block would hide any growth.
    monkeypatch.setattr(tally, "KEPT_ROWS", 1000)
    monkeypatch.setattr(engine, "ALLOCATOR_BLOCK", 0)

    def peak(episodes):
        tracemalloc.start()
        geomfsl.evaluate(FEATURES[:, :8], LABELS, "centroid", queries=10, episodes=episodes, workers=1)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    peak(10)
    assert peak(60_000) - peak(20_000) < 40_000 * 4 * 8  # a few copies of the per-episode accuracy


@dataclass(frozen=True)
class Broken(Classifier):
    def fit(self, support):
        return Fitted(support.means)

    def score(self, fitted, products, norms):
        return products[..., 0, :] * np.nan


def with_value(value):
    features = FEATURES.copy()
    features[17, 3] = value
    return features


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": with_value(np.nan)}, "Row 17 of the features holds NaN in column 3"),
        ({"features": with_value(-np.inf)}, "Row 17 of the features holds infinity"),
        ({"base": with_value(np.nan)}, "Row 17 of the base features"),
        ({"features": FEATURES[:, 0]}, "one row per item"),
        ({"features": FEATURES.astype(str)}, "real numbers"),
        ({"features": [[1, 2], [3]]}, "rows of one length"),
        ({"labels": LABELS[:-1]}, r"98 rows of features but the labels have shape \(97,\)"),
        ({"labels": ["a"] * 97 + [np.nan]}, "Row 97 of the labels"),
        ({"labels": ["1"] * 49 + [1] * 49}, "mix types"),
        (
            {"labels": ["cat"] * 48 + ["dog"] * 48 + ["yak"] * 2},
            "Class 'yak' has 2 items, but 3 shots . 4 queries need 7",
        ),
        ({"ways": 8}, "need 8 classes, not 7"),
        ({"shots": 0}, "`shots` must be a whole number"),
        ({"episodes": 1.5}, "`episodes` must be a whole number"),
        ({"base": None}, "needs base features"),
        ({"base": BASE[:, :5]}, "same backbone"),
        ({"methods": ["simplx"]}, "Unknown classifier 'simplx'. Did you mean simplex"),
        ({"methods": ["l2+simplex"]}, "Unknown transform 'l2'"),
        ({"methods": ["simplex@3x3"]}, "need feature maps"),
        ({"methods": ["simplex@3x2"]}, "Write squares"),
        ({"methods": []}, "no method"),
        ({"methods": Simplex}, "is not a method"),
        ({"features": np.ma.masked_equal(with_value(-9), -9)}, "Row 17 of the features holds NaN"),
        ({"methods": [Broken()]}, "gave a NaN score"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(geomfsl.InputError, match=message):
        accuracies(**options)


def test_a_stray_row_does_not_hide_an_offset():
    features = FEATURES + np.float32(3000)
    features[0] = -99_999
    options = {"methods": ["1nn", "centroid"], "base": None}
    assert_same_decisions(accuracies(features, **options), accuracies(features.astype(float), **options))


@pytest.mark.parametrize("scale", [2.0**-16, 2.0**10])
def test_no_default_depends_on_the_scale(reference, scale):
    assert_same_decisions(accuracies(FEATURES * np.float32(scale), base=BASE * scale), reference)


def test_a_lone_pair_is_one_method():
    assert list(geomfsl.evaluate(FEATURES, LABELS, ("l2n", "1nn"), **TASK)) == ["l2n+1nn"]
    assert list(geomfsl.evaluate(FEATURES, LABELS, ("knn", "1nn"), **TASK)) == ["knn", "1nn"]
