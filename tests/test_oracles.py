"""Each method against a slow, literal version of its equations, on single photos and with no code of its own."""

import numpy as np
import pytest
import scipy.optimize
import scipy.stats
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from worlds import FIXED, SEEN, UNSEEN, world

from zsl_app import GLaP
from zsl_app.glap import semantics
from zsl_app.glap.adaptation import Evidence, Pull
from zsl_app.glap.methods import sje
from zsl_app.glap.settings import Settings

pytestmark = pytest.mark.parametrize("seed", range(2))


class Case:
    """Classes of unequal sizes, so that a weight for each photo differs from a weight for each class."""

    def __init__(self, seed):
        x, self.y, self.vectors, test, *_ = world(seed)
        kept = np.arange(len(x)) % 30 < 6 + self.y % 4 * 8
        self.raw, self.y, self.raw_test = x[kept], self.y[kept], test
        means = np.array([self.raw[self.y == label].mean(axis=0) for label in range(SEEN)])
        self.x, self.test, self.means = (rows - means.mean(axis=0) for rows in (self.raw, test, means))
        self.within = np.cov((self.x - self.means[self.y]).T, bias=True)
        self.variance = np.trace(self.within) / 40
        blocks = {"attributes": self.vectors[:SEEN]}, {"attributes": self.vectors[SEEN:]}
        self.k_seen, self.k_unseen = np.split(semantics.combine(*blocks, Settings())[0], [SEEN])

    def transfer(self, seen, targets):
        # exp(width (cos - 1)) is the RBF kernel of unit vectors.
        regression = KernelRidge(alpha=FIXED["penalty"], kernel="rbf", gamma=FIXED["width"] / 2)
        return regression.fit(self.k_seen[seen], self.means[seen]).predict(targets)

    def check(self, expected, method, **settings):
        """Scores are compared up to a constant for each photo."""
        model = GLaP(method, **FIXED, **settings).fit(self.raw, self.y, self.vectors)
        found = model.decision_function(self.raw_test) / model.settings_.precision
        np.testing.assert_allclose(found - found[:, :1], expected - expected[:, :1], atol=2e-3)

    def cosines(self, mapping):
        points = self.test @ mapping
        return points @ self.k_unseen.T / np.linalg.norm(points, axis=1, keepdims=True)


def test_posterior_is_a_gaussian_with_the_leave_one_out_error_in_its_covariance(seed):
    case, classes = Case(seed), np.arange(SEEN)
    errors = np.array([case.means[c] - case.transfer(classes != c, case.k_seen[[c]])[0] for c in classes])
    covariance = case.within + FIXED["ridge"] * case.variance * np.eye(40) + FIXED["doubt"] * errors.T @ errors / SEEN
    gaussians = [scipy.stats.multivariate_normal(mean, covariance) for mean in case.transfer(classes, case.k_unseen)]
    case.check(np.array([gaussian.logpdf(case.test) for gaussian in gaussians]).T, "posterior")


@pytest.mark.parametrize(
    ("method", "given", "lam"),
    [("baseline", None, 1), ("glap1", None, 0), ("glap2", None, 0.5), ("glap3", None, 0.5), ("glap2", 0.2, 0.2)],
)
def test_lambda_weighs_seen_photos_against_virtual_ones(seed, method, given, lam):
    case = Case(seed)
    # Two instances along each axis have exactly the mean and covariance of the Gaussian.
    steps = np.vstack([np.eye(40), -np.eye(40)]) * (40 * case.variance) ** 0.5
    virtual = (case.transfer(np.arange(SEEN), case.k_unseen)[:, None] + steps).reshape(-1, 40)
    real, labels = (case.means, np.arange(SEEN)) if method == "glap3" else (case.x, case.y)
    regression = Ridge(FIXED["ridge"] * case.variance, fit_intercept=False).fit(
        np.vstack([real, virtual]),
        np.vstack([case.k_seen[labels], np.repeat(case.k_unseen, len(steps), axis=0)]),
        np.repeat([lam / len(real), (1 - lam) / len(virtual)], [len(real), len(virtual)]),
    )
    case.check(case.cosines(regression.coef_.T), method, lam=given)


def test_eszsl_minimises_its_published_objective(seed):
    case = Case(seed)
    x, s, targets = case.x, case.k_seen, np.eye(SEEN)[case.y]
    gamma, lam = len(x) * FIXED["ridge"] * case.variance, 10 * FIXED["penalty"]

    def objective(flat):
        v = flat.reshape(40, -1)
        residual = x @ v @ s.T - targets
        terms = [(1, residual), (gamma, v @ s.T), (lam, x @ v), (gamma * lam, v)]
        gradient = x.T @ residual @ s + gamma * v @ s.T @ s + lam * x.T @ x @ v + gamma * lam * v
        return sum(weight * (term**2).sum() for weight, term in terms), 2 * gradient.ravel()

    options = {"ftol": 1e-15, "gtol": 1e-9}
    best = scipy.optimize.minimize(objective, np.zeros(40 * s.shape[1]), jac=True, method="L-BFGS-B", options=options)
    case.check(case.cosines(best.x.reshape(40, -1)), "eszsl")


def test_sje_steps_against_each_photos_most_violating_class(seed):
    case, random = Case(seed), np.random.default_rng(0)
    x, k = case.x / np.sqrt((case.x**2).sum(axis=1).mean()), case.k_seen
    mapping, passes = np.zeros((40, k.shape[1])), []
    for _ in range(sje.PASSES):
        for batch in np.array_split(random.permutation(len(x)), -(-len(x) // sje.BATCH)):
            step = np.zeros_like(mapping)
            for photo, true in zip(x[batch], case.y[batch], strict=True):
                losses = [(label != true) + photo @ mapping @ (k[label] - k[true]) for label in range(SEEN)]
                step += np.outer(photo, k[true] - k[np.argmax(losses)])
            mapping = mapping + FIXED["penalty"] * step
        passes.append(mapping)
    case.check(case.cosines(np.mean(passes, axis=0)), "sje")


def test_examples_move_a_gaussian_as_the_manual_says(seed):
    random = np.random.default_rng(seed)
    means, examples, photos = (random.normal(size=(count, 8)) for count in (UNSEEN, 9, 5))
    labels, pull = np.arange(9) % 4, Pull(prior=1.5, length=0.6, precision=2.0, toll=0.3)
    found = Evidence(means, pull, examples, np.eye(UNSEEN)[labels]).gain(photos)
    for label, mean in enumerate(0.6 * means):
        count = (labels == label).sum()
        moved = (1.5 * mean + examples[labels == label].sum(axis=0)) / (1.5 + count)
        before, after = (scipy.stats.multivariate_normal(it, 1 / 2.0).logpdf(photos) for it in (mean, moved))
        np.testing.assert_allclose(found[:, label], after - before - 2.0 * 0.3 * count / (1.5 + count), atol=1e-4)
