import json
import pickle
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from geomfsl import InputError, evaluate
from geomfsl.arrays import number_labels
from geomfsl.evaluation import tally
from geomfsl.evaluation.episodes import Sampler, Task

LABELS = np.tile(["oak", "007", "épicéa", "ash", "elm", "fir"], 12)
FEATURES = np.random.default_rng(0).normal(size=(72, 6)) + 2 * np.tile(np.eye(6), (12, 1))
TASK = {"ways": 3, "shots": 2, "queries": 4, "episodes": 300, "seed": 5}
METHODS = ["1nn", "centroid", "cosine", "fair-centroid"]


@pytest.fixture(scope="module")
def results():
    return evaluate(FEATURES, LABELS, METHODS, **TASK)


def centroid_decisions():
    """(the episode's labels, true label, chosen label) for every query, by a plain loop."""
    sampler = Sampler(*number_labels(LABELS, 72), Task(3, 2, 4), seed=5)
    episodes = sampler.take(range(300))
    for support, queries in zip(episodes.support, episodes.queries, strict=True):
        names, means = LABELS[support[:, 0]], FEATURES[support].mean(axis=1)
        for row in queries.ravel():
            yield names, LABELS[row], names[np.linalg.norm(means - FEATURES[row], axis=1).argmin()]


def test_accuracy_recall_and_confusions_match_a_plain_loop(results):
    result, decisions = results["centroid"], list(centroid_decisions())
    right = np.array([true == chosen for _, true, chosen in decisions])
    assert result.per_episode == pytest.approx(right.reshape(300, -1).mean(axis=1))
    truths = np.array([true for _, true, _ in decisions])
    assert result.recall == pytest.approx({label: right[truths == label].mean() for label in set(LABELS)})

    errors = Counter((true, chosen) for _, true, chosen in decisions if true != chosen)
    chances = Counter((true, other) for names, true, _ in decisions for other in names)
    confusions = result.most_confused(100)
    assert {(c.label, c.mistaken_for): c.errors for c in confusions} == errors
    assert [c.rate for c in confusions] == pytest.approx(sorted((errors[p] / chances[p] for p in errors), reverse=True))
    assert result.most_confused(1)[0].errors == max(errors.values())


def test_the_usual_interval_is_students(results):
    result = results["1nn"]
    assert result.interval == pytest.approx(tuple(stats.ttest_1samp(result.per_episode, 0).confidence_interval()))
    assert result.new_images_interval[0] < result.interval[0] < result.interval[1] < result.new_images_interval[1]


def test_pairs_are_corrected_for_the_number_of_distinct_pairs(results):
    pair, back = results.compare("centroid", "1nn"), results.compare("1nn", "centroid")
    test = stats.ttest_rel(results["centroid"].per_episode, results["1nn"].per_episode)
    assert pair.interval == pytest.approx(tuple(test.confidence_interval(0.95 ** (1 / 3))))
    assert back.new_images_interval == (-pair.new_images_interval[1], -pair.new_images_interval[0])
    alone = evaluate(FEATURES, LABELS, ["centroid", "1nn"], **TASK).compare("centroid", "1nn")
    assert pair.p_value == pytest.approx(1 - (1 - alone.p_value) ** 3)
    assert all(pair.real == (pair.p_value < 0.05) for pair in results.comparisons)


def test_methods_that_decide_alike_are_identical(results):
    assert [(pair.first, pair.second) for pair in results.comparisons if pair.identical] == [
        ("centroid", "fair-centroid")
    ]
    assert results.identical == [["centroid", "fair-centroid"]]
    pair = evaluate(FEATURES, LABELS, ["1nn", "simplex"], queries=3, episodes=50).compare("1nn", "simplex")
    assert (pair.identical, pair.real, pair.interval, pair.p_value) == (True, False, (0, 0), 1)


def test_a_difference_after_the_kept_episodes_is_noticed(monkeypatch):
    monkeypatch.setattr(tally, "KEPT_ROWS", 1)
    episodes = Sampler(*number_labels(LABELS, 72), Task(3, 2, 4), seed=0).take(range(250))
    same, other = np.ones(3000, np.uint8), np.ones(3000, np.uint8)
    other[9 * 12] = 2  # wrong in both, so the accuracies agree
    counted = tally.Tally.of(iter([(episodes, {"a": same, "b": same}), (episodes, {"a": same, "b": other})]))
    assert len(counted.kept) == 1
    assert counted.checksums["a"] != counted.checksums["b"]


def test_only_the_accuracies_grow_with_the_episodes(monkeypatch):
    monkeypatch.setattr(tally, "KEPT_ROWS", 5000)
    few, many = (evaluate(FEATURES, LABELS, "centroid", **TASK | {"episodes": count}) for count in (500, 20_500))
    assert len(pickle.dumps(many)) - len(pickle.dumps(few)) < 8 * 20_000 + 1000
    assert many["centroid"].recall == few["centroid"].recall


@pytest.mark.parametrize("kept_rows", [tally.KEPT_ROWS, 10_000])
def test_workers_change_nothing(monkeypatch, kept_rows):
    monkeypatch.setattr(tally, "KEPT_ROWS", kept_rows)
    runs = [evaluate(FEATURES, LABELS, METHODS[:2], **TASK | {"episodes": 1300}, workers=n) for n in (1, 3, 10**6)]
    assert runs[0].records() == runs[1].records() == runs[2].records()


def test_records_are_json_best_first():
    labels = number_labels(LABELS, 72)[1]
    records = evaluate(FEATURES, labels, METHODS, **{name: np.int64(value) for name, value in TASK.items()}).records()
    assert json.loads(json.dumps(records, allow_nan=False)) == records
    assert [record["accuracy"] for record in records] == sorted((r["accuracy"] for r in records), reverse=True)
    assert (TASK | {"format_version": 1}).items() <= records[0].items()


def test_one_episode_says_nothing():
    results = evaluate(FEATURES, LABELS, ["1nn", "cosine"], shots=3, queries=9, episodes=1)
    assert results["1nn"].interval == results["1nn"].new_images_interval == (0, 1)
    assert results.compare("1nn", "cosine").new_images_interval == (-1, 1)
    assert len(results["1nn"].recall) == 5


def test_no_error_on_a_few_items_is_not_certainty():
    labels = np.arange(24) % 3
    result = evaluate(np.eye(3)[labels], labels, "centroid", ways=3, queries=4, episodes=2000)["centroid"]
    assert result.interval == (1, 1)
    assert result.new_images_interval == pytest.approx(
        tuple(stats.binomtest(24, 24).proportion_ci(method="wilson")), 0.02
    )
    assert result.most_confused() == []


def test_an_unknown_method_cannot_be_compared(results):
    with pytest.raises(InputError, match="'simplex' was not evaluated"):
        results.compare("1nn", "simplex")


@pytest.mark.parametrize("workers", [0, -1, 1.5, True, "2"])
def test_bad_workers(workers):
    with pytest.raises(InputError, match="workers"):
        evaluate(FEATURES, LABELS, **TASK, workers=workers)


def test_devices(monkeypatch, results):
    assert evaluate(FEATURES, LABELS, "1nn", **TASK, device="cpu")["1nn"].accuracy == results["1nn"].accuracy
    with pytest.raises(InputError, match="Unknown device 'gpu'"):
        evaluate(FEATURES, LABELS, **TASK, device="gpu")
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match=r'pip install "\.\[torch\]'):
        evaluate(FEATURES, LABELS, **TASK, device="cuda")


def test_a_gpu_is_used_or_its_absence_named(results):
    gpus = pytest.importorskip("torch").cuda.device_count()
    with pytest.raises(InputError, match=f"finds {gpus} CUDA GPUs"):
        evaluate(FEATURES, LABELS, **TASK, device=f"cuda:{gpus}" if gpus else "cuda")
    if gpus:
        assert evaluate(FEATURES, LABELS, METHODS, **TASK, device="cuda").records() == results.records()


def test_an_accuracy_loads_no_heavy_library():
    script = (
        "import sys, geomfsl;"
        "geomfsl.evaluate([[0], [1], [5], [6]], list('aabb'), 'centroid', ways=2, queries=1)['centroid'].accuracy;"
        "print(*{'torch', 'statsmodels', 'scipy.sparse', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.strip() == b""
