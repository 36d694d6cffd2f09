"""Models that played no part in developing the formulas, and an oracle that uses none of the package's code."""

import numpy as np
import pytest
from scipy import stats

from geomfsl.theory import GaussianClasses


class Case:
    """A random model, with its laws held a second time as SciPy's."""

    def __init__(self, kind, classes, dimension, seed=0, offset=0.0):
        self.rng = rng = np.random.default_rng([seed, classes, dimension, len(kind), 7919])
        self.means = offset + 1.5 * rng.standard_normal((classes, dimension)) / np.sqrt(dimension)
        self.priors = rng.dirichlet(np.full(classes, 6))
        factors = rng.standard_normal((classes, dimension, dimension)) / np.sqrt(dimension)
        full = 0.6 * np.eye(dimension) + 0.5 * factors @ factors.mT
        diagonal = rng.uniform(0.6, 1.5, (classes, dimension))
        if kind == "sparse":
            self.means[:, 2:], diagonal[:, 3:] = offset, diagonal[0, 3:]
        self.covariances = {
            "isotropic": rng.uniform(0.8, 1.2, (classes, 1, 1)) * np.eye(dimension),
            "diagonal": diagonal[:, :, None] * np.eye(dimension),
            "sparse": diagonal[:, :, None] * np.eye(dimension),
            "shared": np.array([full[0]] * classes),
            "full": full,
        }[kind]
        self.model = GaussianClasses(self.means, self.covariances, self.priors)
        self.laws = [stats.multivariate_normal(*law) for law in zip(self.means, self.covariances, strict=True)]

    def draw(self, label, *shape):
        return self.rng.multivariate_normal(self.means[label], self.covariances[label], shape)

    def queries(self, count, *shape):
        labels = np.repeat(np.arange(len(self.priors)), self.rng.multinomial(count, self.priors))
        return labels, np.concatenate([self.draw(c, np.sum(labels == c), *shape) for c in range(len(self.priors))])

    def log_likelihoods(self, points):
        return np.stack([law.logpdf(points) for law in self.laws], axis=-1)

    @staticmethod
    def agrees(estimate, outcomes):
        """Within four standard errors of the mean of independent outcomes."""
        spread = np.hypot(estimate.uncertainty, np.std(outcomes) / np.sqrt(len(outcomes)))
        assert spread < 0.004, "too noisy to test anything"
        assert abs(estimate.value - np.mean(outcomes)) < 4 * spread, (estimate, np.mean(outcomes), spread)


@pytest.fixture
def new_case():
    return Case


@pytest.fixture(params=["isotropic", "diagonal", "sparse", "shared", "full"])
def kind(request):
    return request.param
