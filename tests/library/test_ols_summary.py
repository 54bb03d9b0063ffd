"""olsSummary against statsmodels, and against exact arithmetic where statsmodels itself loses digits."""

from fractions import Fraction

import numpy as np
import pytest
import scipy.stats
from numpy.testing import assert_allclose
from statsmodels.datasets import longley
from statsmodels.regression.linear_model import WLS

TERMS = ["estimate", "std_error", "statistic", "p_value", "lower", "upper"]
SCALARS = ["r_squared", "adj_r_squared", "sigma", "f_statistic", "f_p_value", "df_residual", "aic"]
RESULTS = TERMS + SCALARS


@pytest.fixture
def summary(dml):
    def run(arguments="X, y", **inputs):
        values = dml(f"[{', '.join(RESULTS)}] = olsSummary({arguments})", " ".join(RESULTS), **inputs)
        return {name: value[:, 0] for name, value in zip(RESULTS, values, strict=True)}

    return run


@pytest.fixture
def data(random):
    x = random.normal(size=(60, 3)) * [1, 10, 0.1] + [0, 50, 1]
    return {"X": x, "y": x @ [0.3, 0.01, -2] + 1 + random.normal(size=60)}


def by_statsmodels(x, y, intercept=True, level=0.95, weights=1.0):
    design = np.column_stack([x, np.ones(len(x))]) if intercept else x
    fit = WLS(y, design, weights, hasconst=intercept).fit()
    terms = [fit.params, fit.bse, fit.tvalues, fit.pvalues, *fit.conf_int(1 - level).T]
    scalars = [fit.rsquared, fit.rsquared_adj, np.sqrt(fit.scale), fit.fvalue, fit.f_pvalue, fit.df_resid, fit.aic]
    return dict(zip(RESULTS, terms + scalars, strict=True))


def by_fractions(x, y):
    """The normal equations by Gauss-Jordan elimination, with no rounding until the end."""
    exact = np.vectorize(Fraction, otypes=[object])
    z, y = exact(np.column_stack([x, np.ones(len(x))])), exact(y)
    n, k = z.shape
    rows = np.column_stack([z.T @ z, z.T @ y, exact(np.eye(k))])
    for j in range(k):
        pivot = rows[j] / rows[j, j]
        rows = rows - np.outer(rows[:, j], pivot)
        rows[j] = pivot
    squares, total = sum((y - z @ rows[:, k]) ** 2), sum((y - sum(y) / n) ** 2)
    estimate = rows[:, k].astype(float)
    std_error = np.sqrt((np.diag(rows[:, k + 1 :]) * squares / (n - k)).astype(float))
    return {
        "estimate": estimate,
        "std_error": std_error,
        "p_value": 2 * scipy.stats.t.sf(abs(estimate / std_error), n - k),
        "r_squared": float(1 - squares / total),
        "f_statistic": float((total / squares - 1) * (n - k) / (k - 1)),
    }


def assert_agree(got, expected, rtol=1e-8):
    for name, value in expected.items():
        assert np.isfinite(value).all(), name
        assert_allclose(got[name], value, rtol=rtol, err_msg=name)


@pytest.mark.parametrize(("intercept", "level"), [(True, 0.95), (False, 0.8)])
def test_agrees_with_statsmodels(summary, data, intercept, level):
    got = summary(f"X, y, {str(intercept).upper()}, {level}", **data)
    assert_agree(got, by_statsmodels(data["X"], data["y"], intercept, level), 1e-11)


def test_weights_and_rows_of_weight_zero(summary, data, random):
    weights = random.integers(0, 4, size=60) / 3
    kept = weights > 0
    expected = by_statsmodels(data["X"][kept], data["y"][kept], weights=weights[kept])
    assert_agree(summary("X, y, weights=w", w=weights, **data), expected, 1e-11)


def test_tiny_p_values_keep_their_digits(summary, data):
    y = data["y"] + 1e4 * data["X"][:, 0]
    got = summary(X=data["X"], y=y)
    assert 0 < got["p_value"][0] < 1e-200 and 0 < got["f_p_value"][0] < 1e-200
    assert_agree(got, by_statsmodels(data["X"], y))


def test_longley_agrees_with_statsmodels_and_exact_arithmetic(summary):
    table = longley.load()
    x, y = np.asarray(table.exog), np.asarray(table.endog)
    got = summary(X=x, y=y)
    assert_agree(got, by_statsmodels(x, y))
    assert_agree(got, by_fractions(x, y), 1e-11)


DESIGNS = {
    "powers": lambda u: u[:, :1] ** np.arange(1, 9),
    "powers of years": lambda u: np.round(1980 + 40 * u[:, :1]) ** np.arange(1, 4),
    "timestamps": lambda u: 1.7e9 + u * [0.1, 1e3, 1e7],
    "scales": lambda u: u * [1e-100, 1, 1e100],
    "near twins": lambda u: u[:, :1] + u * [0, 1e-6, 1],
}


@pytest.mark.parametrize("name", DESIGNS)
def test_ill_conditioned_designs_agree_with_exact_arithmetic(summary, random, name):
    """statsmodels is no reference here: on most of these it loses digits, or takes the design for rank deficient."""
    u = random.random((50, 3))
    x, y = DESIGNS[name](u), np.sin(3 * u[:, 0]) + 0.3 * random.normal(size=50)
    assert_agree(summary(X=x, y=y), by_fractions(x, y))


def test_no_columns_give_the_test_of_a_mean(summary, data):
    got = summary("matrix(0, 60, 0), y", y=data["y"])
    test = scipy.stats.ttest_1samp(data["y"], 0)
    assert_agree(got, {"statistic": test.statistic, "p_value": test.pvalue, "r_squared": 0})
    assert np.isnan(got["f_p_value"])


@pytest.mark.parametrize(("rows", "slope", "r_squared"), [(4, 0.7, 1), (60, 0.7, 1), (60, 0, np.nan)])
def test_an_exact_fit_has_estimates_and_no_tests(summary, data, rows, slope, r_squared):
    x = data["X"][:rows]
    got = summary(X=x, y=slope * x[:, 1] + 0.1)
    assert_allclose(got["estimate"], [0, slope, 0, 0.1], atol=1e-11)
    assert_allclose(got["r_squared"], r_squared)
    assert all(np.isnan(got[name]).all() for name in [*TERMS[1:], "f_statistic", "f_p_value", "aic"])


@pytest.mark.parametrize(("name", "value"), [("X", np.nan), ("X", np.inf), ("y", np.nan), ("y", np.inf), ("w", np.nan)])
def test_a_bad_value_gives_nan(summary, data, name, value):
    data["w"] = np.ones(60)
    data[name].flat[7] = value
    got = summary("X, y, weights=w", **data)
    assert got.pop("df_residual") == 56
    assert all(np.isnan(values).all() for values in got.values())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("X[1:3, ], y[1:3, ]", "too few rows: 3 for 4 terms"),
        ("matrix(0, 0, 3), matrix(0, 0, 1)", "too few rows: 0 for 4 terms"),
        ("X, y, weights=0 * y", "too few rows: 0 for 4 terms"),
        ("X, y, weights=y - 99", "weights must not be negative"),
        ("X, y, weights=X", "weights must be one column of 60 rows"),
        ("X, X", "y must be one column of 60 rows"),
        ("X, y, level=95", "level must lie between 0 and 1"),
        ("matrix(0, 60, 0), y, FALSE", "nothing to fit"),
        ("cbind(X, X[, 1] - 3 * X[, 2]), y", "column 4 of X is constant, or a combination"),
        ("cbind(0 * y + 0.1, X), y", "column 1 of X is constant"),
        ("cbind(X, 0 * y), y, FALSE", "column 4 of X is all zeros"),
        ("cbind(X, 1.7e9 + X[, 1]), y", "column 4 of X"),
        ("cbind(1.7e9 + X[, 1], X), y", "column 1 of X"),
    ],
)
def test_failures(failure, data, arguments, message):
    assert message in failure(f"[estimate, std_error] = olsSummary({arguments})", **data)
