"""How far an accuracy would move on new images of the same classes."""

import numpy as np

from geomfsl.evaluation.episodes import Episodes
from geomfsl.evaluation.intervals import Spread


class Jackknife:
    def __init__(self, episodes: Episodes, classes: np.ndarray, groups: np.ndarray | None) -> None:
        units = np.arange(len(classes)) if groups is None else groups
        strata = np.arange(classes.max() + 1) if groups is None else _linked_classes(classes, groups)
        self._stratum_of_unit = np.empty(units.max() + 1, int)
        self._stratum_of_unit[units] = strata[classes]
        self._sizes = np.bincount(self._stratum_of_unit)
        self._classes = episodes.classes.astype(int)
        self._visits = _Cells(strata[episodes.classes])
        self._support = _Cells(units[episodes.support])
        self._queries = _Cells(units[episodes.queries])
        self._way_of_support = self._support.first // episodes.support.shape[2]
        self._visit_of_support = self._visits.index.ravel()[self._way_of_support]
        self._visit_of_query = self._visits.index.ravel()[self._queries.first // episodes.queries.shape[2]]
        self.units = int(np.count_nonzero(np.bincount(self._queries.keys)))

    def spread(self, outcomes: np.ndarray, sampling: Spread) -> Spread:
        count = len(outcomes)
        if count < 2:
            return sampling
        visits, sizes = self._visits, self._sizes
        size, used = sizes[visits.keys], np.bincount(self._visit_of_support)
        spare = size > used + 1
        own_scale = spare * size / np.maximum(size - used - 1, 1)
        other_scale = spare * size / np.maximum(size - used, 1)

        residuals = outcomes - self._class_means(outcomes.mean(axis=2))[..., None]
        by_way = residuals.sum(axis=2)
        own = visits.sums(by_way)
        others = by_way.sum(axis=1, keepdims=True) - own[visits.index]
        effect = (own_scale * own)[visits.index] + other_scale[visits.index] * others
        as_support = (effect - self._class_means(effect)).ravel()[self._way_of_support]
        as_query = own_scale[self._visit_of_query] * self._queries.sums(residuals)

        values = np.concatenate([as_support, as_query]) / outcomes.size
        unit = np.concatenate([self._support.keys, self._queries.keys])
        by_visit = np.bincount(np.concatenate([self._visit_of_support, self._visit_of_query]), values)
        stratum = self._stratum_of_unit
        centred = (
            np.bincount(unit, values, len(stratum)) - (np.bincount(visits.keys, by_visit, len(sizes)) / sizes)[stratum]
        )
        same_episode = (
            np.bincount(unit, values**2, len(stratum))
            - (np.bincount(visits.keys, by_visit**2, len(sizes)) / sizes**2)[stratum]
        )
        terms = (1 - 1 / sizes[stratum]) * (centred**2 - same_episode)
        variance = max(terms.sum(), 0) + sampling.variance
        noise = len(terms) * terms.var() + 2 * sampling.variance**2 / sampling.freedom
        return Spread(float(variance), max(1.0, 2 * variance**2 / noise) if noise else sampling.freedom)

    def _class_means(self, values: np.ndarray) -> np.ndarray:
        classes = self._classes
        return np.bincount(classes.ravel(), values.ravel())[classes] / np.bincount(classes.ravel())[classes]


class _Cells:
    def __init__(self, keys: np.ndarray) -> None:
        flat = keys.reshape(len(keys), -1)
        codes = flat + (int(flat.max()) + 1) * np.arange(len(flat))[:, None]
        _, self.first, index = np.unique(codes.ravel(), return_index=True, return_inverse=True)
        self.index, self.keys = index.reshape(keys.shape), keys.ravel()[self.first]

    def sums(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.index.ravel(), values.ravel())


def _linked_classes(classes: np.ndarray, groups: np.ndarray) -> np.ndarray:
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    count = classes.max() + 1
    a_class_of_group = np.empty(groups.max() + 1, int)
    a_class_of_group[groups] = classes
    links = csr_array((np.ones(len(classes)), (classes, a_class_of_group[groups])), shape=(count, count))
    return connected_components(links, directed=False)[1]
