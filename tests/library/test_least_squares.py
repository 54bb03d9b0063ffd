"""lm, lmDS, lmCG and the predictors of least squares, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose


def ridge_regression(x, y, icpt, reg):
    weights = np.sqrt(reg) * (x.std(axis=0, ddof=1) if icpt == 2 else np.ones(x.shape[1]))
    x_mean, y_mean = (x.mean(axis=0), y.mean(axis=0)) if icpt else (np.zeros(x.shape[1]), 0)
    zeros = np.zeros((x.shape[1], y.shape[1]))
    b = np.linalg.lstsq(np.vstack([x - x_mean, np.diag(weights)]), np.vstack([y - y_mean, zeros]), rcond=None)[0]
    return np.vstack([b, y_mean - x_mean @ b]) if icpt else b


@pytest.fixture
def data(random):
    x = random.normal(size=(80, 4)) * [1, 10, 0.1, 3] + [0, 50, 0, 1]
    x[::3, 3] = 0
    return {"X": x, "y": x @ random.normal(size=(4, 1)) + 7 + random.normal(size=(80, 1))}


@pytest.mark.parametrize(("icpt", "reg"), [(0, 0), (0, 3), (1, 0), (1, 3), (2, 3)])
def test_solvers_agree_with_numpy(dml, data, icpt, reg):
    given = f"X=X, y=y, icpt={icpt}, reg={reg}"
    script = f"A = lm({given}); B = lmDS({given}); C = lmCG({given}, tol=1e-13); P = lmPredict(X=X, B=A, icpt={icpt})"
    *fits, predicted = dml(script, "A B C P", **data)
    expected = ridge_regression(data["X"], data["y"], icpt, reg)
    assert_allclose(fits, [expected] * 3, rtol=1e-8)
    assert_allclose(predicted, data["X"] @ expected[:4] + (expected[4] if icpt else 0), rtol=1e-9)


def test_several_responses_and_predictions_of_ols(dml, data, random):
    y = random.normal(size=(80, 3))
    b, predicted = dml("B = lmDS(X, y, 1, 0); P = olsPredict(X, ols(X, y))", "B P", X=data["X"], y=y)
    expected = ridge_regression(data["X"], y, 1, 0)
    assert_allclose(b, expected, rtol=1e-9)
    assert_allclose(predicted, data["X"] @ expected[:4] + expected[4], rtol=1e-8)


def test_timestamps_keep_their_digits(dml, random):
    x = np.column_stack([1.7e9 + np.arange(100), random.normal(size=100)])
    y = (0.5 * np.arange(100) + x[:, 1] + random.normal(size=100))[:, None]
    fits = dml("A = lmDS(X, y, 1, 0); B = lmCG(X, y, 1, 0, 1e-12)", "A B", X=x, y=y)
    assert_allclose(fits, [ridge_regression(x, y, 1, 0)] * 2, rtol=1e-9)


@pytest.mark.parametrize("degree", [3, 5, 9])
def test_ill_conditioned_powers_are_solved_accurately(dml, degree):
    x = np.linspace(0, 1, 60)[:, None] ** np.arange(1, degree + 1)
    assert_allclose(dml("B = lmDS(X, y, 1, 0)", "B", X=x, y=x.sum(axis=1) + 1), 1, rtol=1e-7)


def test_the_default_penalty_settles_a_full_set_of_indicators(dml, random):
    x = np.eye(3)[np.arange(300) % 3]
    y = x @ [[1], [2], [6]] + random.normal(size=(300, 1))
    assert_allclose(dml("B = lm(X, y, 1)", "B", X=x, y=y), ridge_regression(x, y, 1, 1e-7), rtol=1e-5)


def test_lm_takes_a_wide_and_sparse_matrix(dml, random):
    x = random.normal(size=(40, 1030)) * (random.random((40, 1030)) < 0.05)
    y = random.normal(size=(40, 1))
    weights = np.linalg.solve(x @ x.T + 2 * np.eye(40), y)
    assert_allclose(dml("B = lm(X=X, y=y, reg=2, tol=1e-12)", "B", X=x, y=y), x.T @ weights, atol=1e-9)


def test_a_step_limit_is_no_failure_without_a_tolerance(dml, data):
    x, y = data["X"], data["y"]
    direction = x.T @ y / np.sum(x**2, axis=0)[:, None]
    expected = direction * np.sum(y * (x @ direction)) / np.sum((x @ direction) ** 2)
    assert_allclose(dml("B = lmCG(X=X, y=y, reg=0, tol=0, maxi=1)", "B", **data), expected, rtol=1e-10)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("lm(X, y, 3)", "icpt must be 0, 1 or 2, but is 3"),
        ("lm(X=X, y=y, reg=-1)", "reg must be a finite number of at least 0, but is -1"),
        ("lmDS(X[1:4, ], y[1:4, ], 1, 0)", "too few rows: 4 for 5 terms"),
        ("lmDS(X, y[1:4, ])", "y has 4 rows, but X has 80"),
        ("lmDS(cbind(X, X[, 1] - X[, 3]), y, 0, 0)", "column 5"),
        ("lmCG(X, cbind(y, y))", "y must be one column of 80 rows, but is 80x2"),
        ("lmCG(X=X, y=y, maxi=2)", "no convergence in 2 steps; raise maxi"),
        ("lmPredict(X, y)", "B has 80 rows, but the 4 columns of X need 4, or 5 with an intercept"),
        ("lmPredict(X=X, B=y[1:4, ], icpt=1)", "B has no row for an intercept"),
    ],
)
def test_failures(failure, data, call, message):
    assert message in failure(f"print(sum({call}))", **data)
