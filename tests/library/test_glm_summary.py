"""glmSummary, logisticSummary and their twins, against statsmodels."""

import numpy as np
import pytest
import scipy.special
from numpy.testing import assert_allclose
from statsmodels.discrete.discrete_model import Logit
from statsmodels.genmod import families
from statsmodels.genmod.families import links
from statsmodels.genmod.generalized_linear_model import GLM

pytestmark = pytest.mark.filterwarnings("ignore:The .* link function does not respect the domain")

TERMS = ["estimate", "std_error", "statistic", "p_value", "lower", "upper"]
RESULTS = [*TERMS, "deviance", "null_deviance", "dispersion", "df_residual", "aic"]

MODELS = {
    "gaussian canonical": families.Gaussian(),
    "gaussian log": families.Gaussian(links.Log()),
    "binomial canonical": families.Binomial(),
    "binomial probit": families.Binomial(links.Probit()),
    "binomial cloglog": families.Binomial(links.CLogLog()),
    "binomial cauchit": families.Binomial(links.Cauchy()),
    "poisson canonical": families.Poisson(),
    "poisson sqrt": families.Poisson(links.Sqrt()),
    "poisson identity": families.Poisson(links.Identity()),
    "gamma inverse": families.Gamma(),
    "gamma log": families.Gamma(links.Log()),
}


@pytest.fixture
def summary(dml):
    def run(arguments, flags=("--no-fuse",), **inputs):
        values = dml(f"[{', '.join(RESULTS)}] = glmSummary({arguments})", " ".join(RESULTS), flags=flags, **inputs)
        return {name: value[:, 0] for name, value in zip(RESULTS, values, strict=True)}

    return run


@pytest.fixture
def x(random):
    return random.random((200, 2)) * [1, 20] + [0, 100]


def with_ones(x):
    return np.column_stack([x, np.ones(len(x))])


def response(family, x, random):
    mean = np.exp(0.8 * x[:, 0] - 0.02 * x[:, 1] + 3.5)
    if family == "binomial":
        return 1.0 * (random.random(len(x)) < mean / 12)
    return random.poisson(mean) if family == "poisson" else random.gamma(9, mean / 9)


def fitted(model, **options):
    return model.fit(tol=1e-13, tol_criterion="params", maxiter=60, **options)


def assert_agree(got, fit, level=0.95):
    terms = [fit.params, fit.bse, fit.tvalues, fit.pvalues, *fit.conf_int(1 - level).T]
    scalars = [fit.deviance, fit.null_deviance, fit.scale, fit.df_resid, fit.aic]
    for name, value in zip(RESULTS, terms + scalars, strict=True):
        assert np.isfinite(value).all(), name
        assert_allclose(got[name], value, rtol=1e-8, err_msg=name)


@pytest.mark.parametrize("model", MODELS)
def test_families_and_links(summary, dml, x, random, model):
    family, link = model.split()
    y, options = response(family, x, random), f'family="{family}", link="{link}"'
    fit = fitted(GLM(y, with_ones(x), MODELS[model]))
    got = summary(f"X, y, {options}", X=x, y=y)
    assert_agree(got, fit)
    assert_allclose(dml(f"P = glmSummaryPredict(X, B, {options})", "P", X=x, B=got["estimate"])[:, 0], fit.mu, 1e-8)


@pytest.mark.parametrize("model", ["gaussian canonical", "binomial canonical", "poisson canonical", "gamma log"])
def test_weights_and_an_offset(summary, dml, x, random, model):
    family, link = model.split()
    y, options = response(family, x, random), f'family="{family}", link="{link}", offset=o'
    weights, offset = random.integers(0, 4, size=200) / 2, random.normal(size=200) / 4
    kept = weights > 0
    fit = fitted(GLM(y[kept], with_ones(x)[kept], MODELS[model], offset[kept], var_weights=weights[kept]))
    got = summary(f"X, y, weights=w, {options}", flags=(), X=x, y=y, w=weights, o=offset)
    assert_agree(got, fit)
    predicted = dml(f"P = glmSummaryPredict(X, B, {options})", "P", X=x, B=got["estimate"], o=offset)
    assert_allclose(predicted[kept, 0], fit.mu, rtol=1e-8)


def test_no_intercept_another_level_and_students_t(summary, x, random):
    y = response("gamma", x, random)
    got = summary('X, y, "gamma", "log", FALSE, 0.5, use_t=TRUE', X=x, y=y)
    assert_agree(got, fitted(GLM(y, x, MODELS["gamma log"]), use_t=True), 0.5)


def test_counts_of_successes_and_failures_with_tiny_p_values(summary, random):
    x, trials = random.normal(size=(200, 2)), random.integers(0, 20, size=200)
    wins = random.binomial(trials, scipy.special.expit(x @ [2, -0.1]))
    counts = np.column_stack([wins, trials - wins])
    got = summary('X, y, "binomial", "logit"', X=x, y=counts)
    assert 0 < got["p_value"][0] < 1e-80
    assert_agree(got, fitted(GLM(counts[trials > 0], with_ones(x)[trials > 0], families.Binomial())))


def test_logistic_summary_and_its_twin(dml, x, random):
    y = response("binomial", x, random)
    script = """[e, s, z, p, lower, upper, deviance, null, df, aic, B] = logisticSummary(X, y, level=0.9)
        terms = cbind(e, s, z, p, lower, upper); all = list(deviance, null, df, aic); P = logisticPredict(X, B)"""
    terms, scalars, chances = dml(script, "terms all P", X=x, y=y)
    fit = Logit(y, with_ones(x)).fit(disp=False, tol=1e-13)
    assert_allclose(terms.T, [fit.params, fit.bse, fit.tvalues, fit.pvalues, *fit.conf_int(0.1).T], rtol=1e-8)
    assert_allclose(scalars[:, 0], [-2 * fit.llf, -2 * fit.llnull, fit.df_resid, fit.aic], rtol=1e-8)
    assert_allclose(chances[:, 0], fit.predict(), rtol=1e-8)


# From a well-conditioned design with ones last to an ill-conditioned one. The entries are small enough, or powers of
# two, that the product is exact.
CHANGES = {
    "timestamps": [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [1.7e9, 0, 1.7e12, 1]],
    "scales": np.diag([2.0**-300, 1, 2.0**300, 1]),
    "near twins": [[1, 1, 0, 0], [0, 2.0**-10, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]],
    "powers of years": [[1, 4e3, 1.2e7, 0], [0, 1, 6e3, 0], [0, 0, 1, 0], [2e3, 4e6, 8e9, 1]],
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("model", ["binomial canonical", "gamma log"])
def test_ill_conditioned_designs(summary, random, model, change):
    """statsmodels loses digits on these, so it fits the well-conditioned design, and its answer is carried over."""
    family, link = model.split()
    years = random.integers(-20, 21, size=(200, 1))
    z, change = with_ones(years ** np.arange(1, 4)), np.array(CHANGES[change])
    y = response(family, np.column_stack([years / 40, np.full(200, 90)]), random)
    fit = fitted(GLM(y, z, MODELS[model]))
    back = np.linalg.inv(change / np.diag(change)) / np.diag(change)[:, None]
    got = summary(f'X, y, "{family}", "{link}"', X=(z @ change)[:, :3], y=y)
    assert_allclose(got["estimate"], back @ fit.params, rtol=1e-8)
    assert_allclose(got["std_error"], np.sqrt(np.diag(back @ fit.cov_params() @ back.T)), rtol=1e-8)
    assert_allclose(got["deviance"], fit.deviance, rtol=1e-8)


def test_a_gaussian_response_far_from_zero_keeps_its_digits(summary, x, random):
    y = 1e12 + response("gaussian", x, random)
    got = summary("X, y", X=x, y=y)
    fit = fitted(GLM(y - 1e12, with_ones(x)))
    assert_allclose([got["estimate"][:2], got["std_error"][:2]], [fit.params[:2], fit.bse[:2]], rtol=1e-10)
    assert np.isnan(summary("X, y", X=x, y=np.full(200, 0.1))["p_value"]).all()


def test_rows_that_the_start_makes_all_but_impossible_do_not_end_the_fit(summary, random):
    x, offset = random.normal(size=(200, 1)), np.append(random.normal(size=199), 7)
    y = np.append(random.integers(0, 2, 199), 0)
    got = summary('X, y, "binomial", "cloglog", offset=o', X=x, y=y, o=offset)
    hazard = np.exp(with_ones(x) @ got["estimate"] + offset)
    assert_allclose(with_ones(x).T @ np.where(y, hazard / np.expm1(hazard), -hazard), 0, atol=1e-7)


def test_a_saturated_table_of_counts_still_has_tests(summary):
    got = summary('X, y, "poisson"', X=[0, 1], y=[10, 40])
    assert_allclose([got["estimate"], got["std_error"] ** 2], [np.log([4, 10]), [1 / 10 + 1 / 40, 1 / 10]], rtol=1e-10)
    assert_allclose(got["deviance"], 0, atol=1e-12)


@pytest.mark.parametrize("rows", [3, 200])
@pytest.mark.parametrize("family", ["gaussian", "gamma"])
def test_an_exact_fit_has_no_dispersion_to_test_with(summary, x, family, rows):
    got = summary(f'X, y, "{family}", "log"', X=x[:rows], y=np.exp(x[:rows] @ [1, 0.02] - 1))
    assert_allclose(got["estimate"], [1, 0.02, -1], rtol=1e-9)
    assert all(np.isnan(got[name]).all() for name in [*TERMS[1:], "aic"])


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("name", ["X", "y", "w", "o"])
def test_a_bad_value_gives_nan(summary, x, name, value):
    data = {"X": x, "y": np.arange(200.0), "w": np.ones(200), "o": np.zeros(200)}
    data[name].flat[7] = value
    got = summary('X, y, "poisson", weights=w, offset=o', **data)
    assert got.pop("df_residual") == 197
    assert all(np.isnan(values).all() for values in got.values())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ('X, y, "Poisson"', "family must be gaussian, binomial, poisson or gamma, but is `Poisson`"),
        ('X, y, "poisson", "logit"', "but is `logit`"),
        ('X, y, "binomial", "loglog"', "but is `loglog`"),
        ('X, y - 1, "poisson"', "y must not be negative, but has -1"),
        ('X, y, "gamma"', "y must be positive, but has 0"),
        ('X, y + 1, "binomial"', "y must be at most 1"),
        ("X, cbind(y, y)", "y must be one column of 200 rows"),
        ("X, y, offset=X", "offset must be one column of 200 rows"),
        ("X, y, weights=-y", "weights must not be negative"),
        ("X[1:2, ], y[1:2, ]", "too few rows: 2 for 3 terms"),
        ("matrix(0, 0, 2), matrix(0, 0, 1)", "too few rows: 0 for 3 terms"),
        ('X, 0 * X, "binomial"', "too few rows: 0 for 3 terms"),
        ("cbind(X, X[, 1] - X[, 2]), y", "column 3 of X is constant, or a combination"),
        ('X, 0 * y, "poisson"', "the mean response is 0.0"),
        ('X, X[, 1] > 0.5, "binomial"', "can be separated"),
        ('cbind(X, X[, 1] > 0.8), y * (X[, 1] <= 0.8), "binomial"', "can be separated"),
        ('cbind(X, X[, 1] > 0.8), y * (X[, 1] <= 0.8), "poisson"', "can be separated"),
        ('X, y, "binomial", offset=400 * (1 - 2 * y) * (seq(1, 200) == 1)', "all but impossible"),
        ('X, y, "binomial", maxi=1', "no convergence in 1 steps; raise maxi"),
    ],
)
def test_failures(failure, x, random, arguments, message):
    assert message in failure(f"[estimate, std_error] = glmSummary({arguments})", X=x, y=random.integers(0, 2, 200))
