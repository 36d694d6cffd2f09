import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import realdata
from geomfsl import InputError, evaluate, rank_methods, sweep
from geomfsl.evaluation import grouped
from geomfsl.evaluation.episodes import Sampler
from geomfsl.evaluation.jackknife import Jackknife
from geomfsl.evaluation.tasks import episode_task
from geomfsl.intervals import Spread

rng = np.random.default_rng(0)
CLASSES = rng.permutation(np.repeat(range(9), [30, 32, 35, 40, 44, 50, 60, 70, 130]))
LABELS, FAMILIES = np.array([f"kind {c}" for c in CLASSES]), np.array(list("aaaabbbcc"))[CLASSES]
FEATURES = 0.7 * rng.normal(size=(9, 12))[CLASSES] + rng.normal(size=(len(CLASSES), 12))
GROUPS = np.arange(len(CLASSES)) % 50
PROTOCOLS = {
    "imbalance": {"imbalance": 0.7, "queries": 4, "shots": 2},
    "ranges": {"ways": range(2, 6), "shots": range(1, 5), "queries": 3},
    "meta-dataset": {"shots": "meta-dataset"},
    "superclasses": {"ways": 3, "superclasses": FAMILIES},
    "all": {"ways": range(2, 5), "shots": range(1, 4), "queries": 3, "imbalance": 2, "superclasses": FAMILIES}
    | {"groups": GROUPS},
}


def drawn(count=1000, **protocol):
    return evaluate(FEATURES, LABELS, "centroid", episodes=count, **protocol).drawn_episodes()


@pytest.mark.parametrize("name", PROTOCOLS)
def test_accuracy_recall_and_confusions_match_a_plain_loop(name):
    results = evaluate(FEATURES, LABELS, "centroid", episodes=270, **PROTOCOLS[name])
    result, accuracies, pairs, chances = results["centroid"], [], Counter(), Counter()
    for support, queries in results.drawn_episodes():
        assert len({*support, *queries}) == len(support) + len(queries)
        names = np.unique(LABELS[support])
        means = np.array([FEATURES[support][LABELS[support] == name].mean(axis=0) for name in names])
        chosen = names[np.linalg.norm(FEATURES[queries, None] - means, axis=2).argmin(axis=1)]
        accuracies.append(np.mean(chosen == LABELS[queries]))
        pairs.update(zip(LABELS[queries], chosen, strict=True))
        chances.update((true, other) for true in LABELS[queries] for other in names)
    assert result.per_episode == pytest.approx(accuracies)
    assert result.recall == pytest.approx({a: pairs[a, a] / chances[a, a] for a, _ in pairs})
    rates = {(pair.label, pair.mistaken_for): pair.rate for pair in result.most_confused(100)}
    assert rates == pytest.approx({(a, b): pairs[a, b] / chances[a, b] for a, b in pairs if a != b})
    assert result.new_images_interval[0] < result.interval[0] < result.interval[1] < result.new_images_interval[1]


@pytest.mark.parametrize("name", PROTOCOLS)
def test_the_seed_alone_fixes_them_and_a_file_repeats_them(name, tmp_path):
    options = PROTOCOLS[name]
    results = evaluate(FEATURES, LABELS, ["1nn", "cosine"], episodes=260, workers=2, **options)
    fewer = evaluate(FEATURES, LABELS, "cosine", episodes=30, **options)["cosine"]
    np.testing.assert_array_equal(fewer.per_episode, results["cosine"].per_episode[:30])
    realdata.save_episodes(results.drawn_episodes(), tmp_path / "e.json")
    saved = realdata.load_episodes(tmp_path / "e.json")
    again = evaluate(FEATURES, CLASSES, "1nn", episodes=saved, groups=options.get("groups"))["1nn"]
    np.testing.assert_array_equal(again.per_episode, results["1nn"].per_episode)
    assert again.new_images_interval == pytest.approx(results["1nn"].new_images_interval)
    assert json.loads(json.dumps(results.records())) == results.records()
    with pytest.raises(InputError, match="another order"):
        evaluate(FEATURES[::-1], LABELS[::-1], "1nn", episodes=saved)


@pytest.mark.parametrize("name", PROTOCOLS)
def test_the_order_of_the_queries_tells_nothing(name):
    def guess_by_place(support, labels, queries):
        names = np.array(list(dict.fromkeys(labels)))
        return names[np.arange(len(queries)) * len(names) // len(queries)]

    results = evaluate(FEATURES, LABELS, {"guess": guess_by_place}, episodes=200, **PROTOCOLS[name])
    chance = np.mean([1 / len(set(LABELS[support])) for support, _ in results.drawn_episodes()])
    assert results["guess"].accuracy == pytest.approx(chance, abs=0.04)


def test_the_shares_of_the_queries_are_dirichlet():
    classes = np.arange(5000) % 5
    episodes = Sampler(np.arange(5), classes, episode_task(5, 1, 40, imbalance=2.0), seed=0).take(range(250))
    counts = episodes.asked.reshape(-1, 5)
    assert (counts.sum(axis=1) == 200).all()
    assert min(stats.kstest(column / 200, stats.beta(2, 8).cdf).pvalue for column in counts.T) > 0.001


def test_classes_too_small_for_the_imbalance_are_noted_or_refused():
    labels, features = np.arange(100) % 5, FEATURES[:100]
    assert "drawn again" in evaluate(features, labels, "1nn", queries=8, imbalance=2, episodes=5).notes[0]
    with pytest.raises(InputError, match="too small for an imbalance of 2"):
        evaluate(features, labels, "1nn", imbalance=2)
    assert len(rank_methods(features, labels, "1nn", imbalance=2, episodes=5).notes) == 1  # only what it chose


def test_meta_dataset_sizes_follow_the_paper():
    sizes, rng = np.array([12, 20, 30, 45, 80, 150, 300, 600]), np.random.default_rng(1)

    def by_the_paper():
        size = rng.choice(sizes, rng.integers(5, 9), replace=False)
        queries = min(10, min(size // 2))
        total = min(500, np.ceil(rng.uniform() * np.minimum(100, size - queries)).sum())
        weights = size * np.exp(rng.uniform(np.log(0.5), np.log(2), len(size)))
        shots = np.minimum(np.floor(weights / weights.sum() * (total - len(size))) + 1, size - queries)
        return len(size), queries * len(size), shots.sum(), shots.max(), shots.min()

    sampler = Sampler(np.arange(8), np.arange(8).repeat(sizes), episode_task(range(5, 51), "meta-dataset", 10), 0)
    ours = sampler.take(range(4 * sampler.block_size))
    extremes = (reduce.reduceat(ours.shots, ours.edges[0, :-1]) for reduce in (np.maximum, np.minimum))
    found = ours.ways, np.diff(ours.edges[2]), np.diff(ours.edges[1]), *extremes
    expected = np.transpose([by_the_paper() for _ in range(1000)])
    assert min(stats.ks_2samp(a, b).pvalue for a, b in zip(found, expected, strict=True)) > 0.001


def test_superclasses_are_equally_likely_and_never_mixed():
    families = Counter(tuple(set(FAMILIES[support])) for support, _ in drawn(ways=3, superclasses=FAMILIES))
    assert set(families) == {("a",), ("b",)}
    assert stats.chisquare(list(families.values())).pvalue > 0.001
    results = evaluate(
        FEATURES, LABELS, "1nn", ways=3, episodes=5, superclasses=dict(zip(LABELS, FAMILIES, strict=True))
    )
    assert results.notes == ("Classes left out because their superclass has fewer than 3: 2.",)


def test_groups_stay_apart_when_sizes_vary():
    assert not any(set(GROUPS[support]) & set(GROUPS[queries]) for support, queries in drawn(**PROTOCOLS["all"]))


@settings(max_examples=15, deadline=None)
@given(seed=st.integers(0, 999), count=st.integers(6, 200))
def test_groups_give_the_same_episodes_without_numba(seed, count):
    groups = np.unique(np.random.default_rng(seed).integers(count, size=len(CLASSES)), return_inverse=True)[1]
    sampler = Sampler(np.arange(9), CLASSES, episode_task(2, 2, 3), seed, groups)
    compiled = sampler.take(range(250))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(grouped, "_loop", lambda: grouped._draw_places)
        plain = sampler.take(range(250))
    assert (compiled.support == plain.support).all() and (compiled.queries == plain.queries).all()


def test_grouped_items_are_equally_likely():
    classes = np.arange(24) // 12
    sampler = Sampler(np.arange(2), classes, episode_task(2, 2, 4), 0, np.arange(24) // 2)
    episodes = sampler.take(range(8 * sampler.block_size))
    assert min(stats.chisquare(np.bincount(r)).pvalue for r in (episodes.support_rows, episodes.query_rows)) > 0.001


def test_the_variance_for_new_images_weighs_uneven_episodes():
    """An outcome that belongs to the query alone makes the accuracy a weighted mean over the classes."""
    values = np.random.default_rng(1).normal(size=len(CLASSES))
    sampler = Sampler(np.arange(9), CLASSES, episode_task(range(2, 8), range(1, 6), 3, imbalance=1.0), 0)
    episodes = sampler.take(range(24 * sampler.block_size))
    outcomes = values[episodes.query_rows] + 5 * np.log(episodes.shots).repeat(episodes.asked)
    expected = sum(values[c == CLASSES].var(ddof=1) / np.sum(c == CLASSES) for c in range(9)) / 81
    spread = Jackknife(episodes, CLASSES, None).spread(outcomes, Spread(0.0, 1e9))
    assert spread.variance == pytest.approx(expected, rel=0.1)


def test_saved_rows_are_those_of_the_input_when_some_are_left_out():
    features, labels = np.vstack([FEATURES[:1] + 1, FEATURES]), np.array(["lone", *LABELS])
    results = rank_methods(features, labels, "1nn", shots=2, episodes=40)
    again = rank_methods(features, labels, "1nn", episodes=results.drawn_episodes())
    np.testing.assert_array_equal(again["1nn"].per_episode, results["1nn"].per_episode)


SIX = np.array([[0.0], [0.3], [0.1], [5.0], [5.4], [0.25]]), list("aaabbc")


@pytest.mark.parametrize(
    "content",
    [
        [{"support": [3, 0], "query": [4, 1]}],
        {"episodes": [{"support": [[0], [3]], "queries": [[1], [4]], "seed": 7}]},
        {"support": [[0, 3]], "queries": [[1, 4]]},
        [[[0, 3], [1, 4]]],
    ],
)
def test_other_code_bases_files(content, tmp_path):
    (tmp_path / "e.json").write_text(json.dumps(content), encoding="utf-8-sig")
    np.savez(tmp_path / "e.npz", support=np.array([[[0], [3]]], np.uint16), query=[[1, 4]])
    for name in ("e.json", "e.npz"):
        record = evaluate(*SIX, "1nn", episodes=realdata.load_episodes(tmp_path / name))["1nn"].record()
        assert {
            "accuracy": 1,
            "ways": 2,
            "shots": 1,
            "queries": 1,
            "episodes": 1,
            "given": True,
        }.items() <= record.items()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[[0, 3], [1, 6]]]", "names row 6"),
        ("[[[0, 3], [-1]]]", "names row -1"),
        ("[[[0, 3], [1]], [[0, 3], [3]]]", "Episode 1 names row 3 twice"),
        ("[[[0, 1], [2]]]", "has one class"),
        ("[[[0, 3], [5]]]", "class 'c', which its support lacks"),
        ("[[[0, 3], []]]", "one or more whole row numbers"),
        ("[[[0, 3.5], [1]]]", "whole row numbers"),
        ('[{"support": [0, 3]}]', "two lists of rows"),
        ("[]", "no episodes"),
        ('{"support": [[0, 3]], "queries": []}', "1 supports but 0"),
        ('{"format": "geomfsl episodes", "format_version": 2}', "Upgrade"),
        ("[[[0, 3], [1", "Cannot read"),
        ("7", "no list of `episodes`"),
    ],
)
def test_bad_episodes_are_named(text, message, tmp_path):
    (tmp_path / "e.json").write_text(text)
    with pytest.raises(InputError, match=message):
        evaluate(*SIX, "1nn", episodes=realdata.load_episodes(tmp_path / "e.json"))


def test_given_episodes_that_leak():
    with pytest.raises(InputError, match="one group in both"):
        evaluate(*SIX, "1nn", episodes=[([0, 3], [1])], groups=[0, 0, 1, 2, 3, 4])
    results = evaluate(np.tile(FEATURES, (2, 1)), np.tile(LABELS, 2), "1nn", episodes=[(range(60), [len(LABELS)])])
    assert "has a near-duplicate in the support" in results.notes[0]
    assert not results["1nn"].grouped


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"imbalance": 0}, "positive number"),
        ({"imbalance": 1e308}, "up to a million"),
        ({"imbalance": True}, "positive number"),
        ({"imbalance": np.nan}, "positive number"),
        ({"shots": [1, 5]}, "geomfsl.sweep"),
        ({"shots": "5"}, "a range or 'meta-dataset'"),
        ({"shots": range(1, 9, 2)}, "steps of one"),
        ({"shots": range(0, 3)}, "at least 1"),
        ({"ways": range(10, 20)}, "need 10 classes, not 9"),
        ({"ways": 5, "superclasses": FAMILIES}, "5 classes in one superclass, not 4"),
        ({"superclasses": GROUPS}, "is in two superclasses"),
        ({"superclasses": {"kind 0": "a"}}, "has no superclass"),
        ({"episodes": [([0, 1], [2])], "shots": 1}, "`shots` cannot apply"),
        ({"episodes": "e.json"}, "load_episodes"),
    ],
)
@pytest.mark.parametrize("function", [evaluate, rank_methods])
def test_bad_protocols_are_named(function, options, message):
    with pytest.raises(InputError, match=message):
        function(FEATURES, LABELS, "1nn", **options)


def test_a_sweep_is_one_evaluation_for_each_number_of_shots():
    found = sweep(FEATURES, LABELS, iter(["centroid", "soft-kmeans"]), shots=[20, 1, 1], episodes=20, seed=2)
    assert list(found) == [1, 20]
    for shots, results in found.items():
        alone = evaluate(FEATURES, LABELS, "centroid", shots=shots, queries=10, episodes=20, seed=2)
        assert results["centroid"].record() == alone["centroid"].record()
    assert "| Method | 1-shot | 20-shot |" in found.to_markdown()
    assert "| soft-kmeans † |" in found.to_markdown() and "| centroid |" in found.to_markdown()


def test_names_stay_text_in_tables():
    name = "a_b | <i>$x$ [l](u) 50%\n\\input{f} & *"
    results = evaluate(FEATURES, LABELS, {name: "centroid", "soft": "soft-kmeans"}, episodes=20)
    assert r"| a\_b \| \<i\>\$x\$ [l\](u) 50% \\input{f} \& \* | " in results.to_markdown()
    latex = results.to_latex()
    assert r"a\_b \textbar{} \textless{}i\textgreater{}\$x\$ {[}l](u) 50\% \textbackslash{}input\{f\} \& {*} &" in latex
    assert r"soft \dag{} &" in latex and r"\dag{} Transductive" in latex and latex.isascii()
    assert f"{100 * results[name].accuracy:.2f} $\\pm$" in latex


def test_a_data_frame():
    pytest.importorskip("pandas")
    results = evaluate(FEATURES, LABELS, {"007": "centroid", "soft": "soft-kmeans"}, ways=range(2, 4), episodes=20)
    row = results.to_frame().set_index("method").loc["007"]
    assert (row.interval_low, row.interval_high) == results["007"].interval
    assert (row.ways_low, row.ways_high, row.transductive) == (2, 3, False)
