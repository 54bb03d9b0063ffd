"""glm, glmPredict and logisticPredict, against statsmodels and SciPy."""

import numpy as np
import pytest
import scipy.special
import scipy.stats
from numpy.testing import assert_allclose
from statsmodels.genmod import families
from statsmodels.genmod.families import links
from statsmodels.genmod.generalized_linear_model import GLM

pytestmark = pytest.mark.filterwarnings("ignore:The .* link function does not respect the domain")

MODELS = {
    "vpow=0": families.Gaussian(),
    "vpow=0, link=1, lpow=0": families.Gaussian(links.Log()),
    "vpow=0, link=1, lpow=-1": families.Gaussian(links.InversePower()),
    "vpow=1": families.Poisson(),
    "vpow=1, link=1, lpow=0.5": families.Poisson(links.Sqrt()),
    "vpow=1, link=1, lpow=1": families.Poisson(links.Identity()),
    "vpow=1.5, link=1, lpow=0": families.Tweedie(var_power=1.5),
    "vpow=2": families.Gamma(),
    "vpow=2, link=1, lpow=0": families.Gamma(links.Log()),
    "vpow=2, link=1, lpow=1": families.Gamma(links.Identity()),
    "vpow=3, link=1, lpow=-1": families.InverseGaussian(links.InversePower()),
    "dfam=2": families.Binomial(),
    "dfam=2, link=1, lpow=0": families.Binomial(links.Log()),
    "dfam=2, link=3": families.Binomial(links.Probit()),
    "dfam=2, link=4": families.Binomial(links.CLogLog()),
    "dfam=2, link=5": families.Binomial(links.Cauchy()),
}


def with_ones(x):
    return np.column_stack([x, np.ones(len(x))])


@pytest.fixture
def x(random):
    return random.random((300, 2)) * [1, 20] + [0, 100]


def response(family, x, random):
    mean = np.exp(0.8 * x[:, 0] - 0.02 * x[:, 1] + 3.5)
    if isinstance(family, families.Binomial):
        return 1.0 * (random.random(len(x)) < mean / 16)
    return random.poisson(mean) if isinstance(family, families.Poisson) else random.gamma(9, mean / 9)


@pytest.mark.parametrize("options", MODELS)
def test_families_and_links_agree_with_statsmodels(dml, x, random, options):
    y = response(MODELS[options], x, random)
    script = f"B = glm(X=X, Y=Y, icpt=1, tol=1e-10, {options}); M = glmPredict(X=X, B=B, {options})"
    b, means = dml(script, "B M", X=x, Y=y)
    start = [0, 0, MODELS[options].link(y.mean())]
    expected = GLM(y, with_ones(x), MODELS[options]).fit(start, tol=1e-12, tol_criterion="params")
    assert_allclose(b[:, 0], expected.params, rtol=1e-7)
    columns = [expected.mu, 1 - expected.mu] if "dfam=2" in options else [expected.mu]
    assert_allclose(means.T, columns, rtol=1e-7)


def test_counts_other_labels_and_no_intercept(dml, random):
    x = random.normal(size=(200, 3))
    trials = random.integers(0, 9, size=200)
    wins = random.binomial(trials, scipy.special.expit(x @ [1, -1, 0.5]))
    counts = np.column_stack([wins, trials - wins])
    script = """A = glm(X, Y, 2); B = glm(X=X, Y=2 * (Y[, 1] > 1) - 1, dfam=2, yneg=-1)
        P = logisticPredict(X, logistic(X, Y[, 1] > 1, FALSE))"""
    of_counts, of_labels, chances = dml(script, "A B P", X=x, Y=counts)
    assert_allclose(of_counts[:, 0], GLM(counts[trials > 0], x[trials > 0], families.Binomial()).fit().params, 1e-7)
    expected = GLM(1.0 * (wins > 1), x, families.Binomial()).fit()
    assert_allclose(of_labels[:, 0], expected.params, rtol=1e-7)
    assert_allclose(chances[:, 0], expected.mu, rtol=1e-7)


def test_a_standardised_penalty_gives_both_sets_of_coefficients(dml, x, random):
    y = response(families.Poisson(), x, random)
    raw, standard = dml("B = glm(X=X, Y=Y, vpow=1, icpt=2, reg=200)", "B", X=x, Y=y).T
    z = with_ones(scipy.stats.zscore(x, ddof=1))
    assert_allclose(z.T @ (y - np.exp(z @ standard)), 200 * standard * [1, 1, 0], atol=1e-7)
    assert_allclose(with_ones(x) @ raw, z @ standard, rtol=1e-10)


def test_steep_counts_over_timestamps_and_an_exact_fit(dml, random):
    hours = np.arange(200.0)
    y = random.poisson(np.exp(0.12 * hours - 4))
    script = "A = glm(X=X, Y=Y, vpow=1, icpt=1); B = glm(X=X, Y=exp((X - 1.7e9) / 1e5), vpow=2, link=1, lpow=0, icpt=1)"
    noisy, exact = dml(script, "A B", X=1.7e9 + 3600 * hours, Y=y)
    assert_allclose(noisy[0, 0] * 3600, GLM(y, with_ones(hours), families.Poisson()).fit().params[0], rtol=1e-8)
    assert_allclose(exact[:, 0], [1e-5, -1.7e4], rtol=1e-10)


def test_probabilities_are_accurate_far_into_both_tails(dml):
    eta = np.linspace(-24, 24, 193)
    script = "; ".join(f"M{link} = glmPredict(X=X, B=as.matrix(1), dfam=2, link={link})" for link in (2, 3, 4, 5))
    logit, probit, cloglog, cauchit = dml(script, "M2 M3 M4 M5", X=eta)
    for got, spread in [(logit, scipy.stats.logistic), (probit, scipy.stats.norm), (cauchit, scipy.stats.cauchy)]:
        assert_allclose(got.T, [spread.cdf(eta), spread.sf(eta)], rtol=1e-12)
    assert_allclose(cloglog[:, 0], -np.expm1(-np.exp(eta)), rtol=1e-12)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("Y=Y, dfam=3", "dfam must be 1"),
        ("Y=Y, link=2", "link must be 0"),
        ("Y=Y, dfam=2, link=6", "link must be 0"),
        ("Y=cbind(Y, Y)", "but is 300x2"),
        ("Y=Y - 1, vpow=1", "Y must not be negative, but has -1"),
        ("Y=Y, vpow=2", "Y must be positive, but has 0"),
        ("Y=Y + 1, dfam=2", "one other label, but has 1.0 and 2.0"),
        ("Y=cbind(Y, -Y), dfam=2", "counts in Y must not be negative"),
        ("Y=0 * Y, vpow=1", "the mean response is 0.0"),
        ("Y=Y, dfam=2, moi=1", "no convergence in 1 steps; raise moi"),
        *((f"Y=X[, 1] > 0.5, dfam=2, link={link}", "can be separated") for link in (2, 3, 4, 5)),
    ],
)
def test_failures(failure, x, random, arguments, message):
    assert message in failure(f"B = glm(X=X, icpt=1, {arguments})", X=x, Y=random.integers(0, 2, len(x)))


@pytest.mark.parametrize("family", ["vpow=1", "dfam=2", "dfam=2, link=3", "dfam=2, link=4"])
def test_a_group_of_only_zeros_needs_a_penalty(dml, failure, x, random, family):
    marked = np.arange(len(x)) < 10
    data = {"X": np.column_stack([x, marked]), "Y": random.integers(0, 2, len(x)) * ~marked}
    assert "can be separated" in failure(f"B = glm(X=X, Y=Y, icpt=1, {family})", **data)
    assert -3 < dml(f"B = glm(X=X, Y=Y, icpt=1, reg=1, {family})", "B", flags=["--no-fuse"], **data)[2, 0] < -0.5


@pytest.mark.parametrize("extra", ["0 * X[, 1] + 0.1", "3 * X[, 1] - X[, 2]"])
def test_collinear_columns_are_named(failure, x, extra):
    assert "the terms are collinear: column" in failure(f"B = glm(X=cbind(X, {extra}), Y=X[, 1], icpt=1)", X=x)
