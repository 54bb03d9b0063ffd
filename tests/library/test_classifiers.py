"""multiLogReg and l2svm with their predictors, against statsmodels and SciPy's optimiser."""

import numpy as np
import pytest
import scipy.optimize
import scipy.special
from numpy.testing import assert_allclose, assert_array_equal
from statsmodels.discrete.discrete_model import MNLogit


def with_ones(x):
    return np.column_stack([x, np.ones(len(x))])


def classified(random, rows, cols, classes):
    """Correlated columns of different scales, and classes numbered from 1."""
    x = random.normal(size=(rows, cols)) + random.normal(size=(rows, 1))
    scores = x @ random.normal(size=(cols, classes)) / np.sqrt(cols) + random.gumbel(size=(rows, classes))
    return x * np.geomspace(0.1, 10, cols) + 1, scores.argmax(axis=1) + 1


def probabilities(z, b):
    return scipy.special.softmax(np.column_stack([z @ b, np.zeros(len(z))]), axis=1)


@pytest.mark.parametrize("classes", [2, 4])
def test_multinomial_regression_agrees_with_statsmodels(dml, random, classes):
    x, y = classified(random, 400, 3, classes)
    # statsmodels takes the first class as the baseline, and so does multiLogReg if it is numbered 0.
    script = "B = multiLogReg(X=X, Y=Y, reg=0, tol=1e-9); [M, best, accuracy] = multiLogRegPredict(X, B, Y)"
    b, chances, best, accuracy = dml(script, "B M best accuracy", X=x, Y=y - 1)
    expected = MNLogit(y, with_ones(x)).fit(disp=False, tol=1e-12)
    assert_allclose(b, expected.params, rtol=1e-7)
    assert_allclose(chances, np.roll(expected.predict(), -1, axis=1), rtol=1e-7)
    assert_array_equal(best[:, 0], chances.argmax(axis=1) + 1)
    assert accuracy[0, 0] == pytest.approx(100 * np.mean(expected.predict().argmax(axis=1) + 1 == y))


@pytest.mark.parametrize(("icpt", "cols"), [(0, 5), (1, 5), (2, 5), (2, 210)])
def test_penalised_multinomial_regression_is_at_the_optimum(dml, random, icpt, cols):
    x, y = classified(random, 150, cols, 3)
    b = dml(f"B = multiLogReg(X=X, Y=Y, icpt={icpt}, reg=2.5, tol=1e-10)", "B", X=x, Y=y)
    z = with_ones(x) if icpt else x
    ridge = np.append(2.5 * (x.var(axis=0, ddof=1) if icpt == 2 else np.ones(cols)), 0)[: len(b), None]
    assert_allclose(z.T @ (np.eye(3)[y - 1] - probabilities(z, b))[:, :2], ridge * b, atol=1e-6)


def test_rare_outcomes_and_huge_scores_are_not_separation(dml, random):
    x, y = classified(random, 300, 2, 3)
    b = MNLogit(y % 3, with_ones(x)).fit(disp=False).params
    far = np.array([[3000.0, 0]])
    x, y = np.vstack([x, far]), np.append(y, probabilities(with_ones(far), b).argmax() + 1)
    got, chances = dml("B = multiLogReg(X=X, Y=Y, reg=0); [M] = multiLogRegPredict(X, B)", "B M", X=x, Y=y)
    assert_allclose(got, b, rtol=1e-4)
    assert chances[-1, y[-1] - 1] == 1


def hinge(w, z, signs, reg):
    slack = np.maximum(0, 1 - signs * (z @ w))
    return (slack @ slack + reg * w @ w) / 2, reg * w - z.T @ (signs * slack)


@pytest.mark.parametrize(("intercept", "cols", "reg"), [(False, 4, 1), (True, 4, 0), (True, 30, 0.01), (True, 210, 30)])
def test_l2svm_agrees_with_scipy(dml, random, intercept, cols, reg):
    x, y = classified(random, 120, cols, 2)
    given = f"X=X, Y=Y, intercept={str(intercept).upper()}, reg={reg}"
    script = f"W = l2svm({given}, epsilon=1e-13); rough = l2svm({given}); [S, P] = l2svmPredict(X, W)"
    w, rough, scores, signs = (value[:, 0] for value in dml(script, "W rough S P", X=x, Y=y))
    problem = (with_ones(x) if intercept else x, 2 * y - 3, reg)
    options = {"ftol": 1e-15, "gtol": 1e-9, "maxcor": 50}
    expected = scipy.optimize.minimize(hinge, 0 * w, problem, "L-BFGS-B", jac=True, options=options)
    assert_allclose(w, expected.x, atol=1e-4)
    assert hinge(w, *problem)[0] <= expected.fun * (1 + 1e-10)
    assert hinge(rough, *problem)[0] <= expected.fun * 1.005
    assert_allclose(scores, problem[0] @ w, atol=1e-10)
    assert_array_equal(signs, np.sign(scores))


def test_l2svm_separates_with_no_penalty_and_scores_several_classes(dml, random):
    x = random.normal(size=(60, 3))
    script = "[S] = l2svmPredict(X, l2svm(X=X, Y=X[, 1] > 0, reg=0)); [S3, P] = l2svmPredict(X, diag(matrix(1, 3, 1)))"
    scores, best = dml(script, "S P", X=x)
    assert np.min(scores[:, 0] * np.sign(x[:, 0])) > 1 - 1e-6
    assert_array_equal(best[:, 0], x.argmax(axis=1) + 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("multiLogReg(X, Y / 2)", "Y must hold whole numbers, but has 1.5"),
        ("multiLogReg(X, Y * 2)", "class 1 of 6 has no rows"),
        ("multiLogReg(X, Y * 1000)", "too few rows: 200 for classes numbered up to 3000"),
        ("multiLogReg(X, Y > 0)", "at least two classes"),
        ("multiLogReg(X=X, Y=Y, maxi=2)", "no convergence in 2 steps; raise maxi"),
        ("multiLogReg(X=cbind(X, X[, 1]), Y=Y, reg=0)", "the terms are collinear"),
        ("multiLogReg(X=X, Y=1 + (X[, 1] > 1) + (X[, 1] > 1.1), reg=0)", "the classes can be separated"),
        ("multiLogReg(X=X, Y=ifelse(X[, 1] > 1.1, 4, Y), reg=0)", "the classes can be separated"),
        ("multiLogReg(X=cbind(X, Y == 2 & X[, 1] > 1.1), Y=Y, reg=0)", "the classes can be separated"),
        ("l2svm(X, Y)", "Y must hold two labels, but has 1.0, 2.0 and 3.0"),
        ("l2svm(X, 0 * Y)", "Y must hold two labels, but is 0.0 in every row"),
        ("l2svm(X[1, ], Y[1, ])", "too few rows: 1 for two classes"),
        ("l2svm(X=cbind(X, X[, 1]), Y=Y > 1, reg=0)", "the terms are collinear"),
        ("l2svm(X=X, Y=Y > 1, maxIterations=1)", "no convergence in 1 steps; raise maxIterations"),
    ],
)
def test_failures(failure, random, call, message):
    x, y = classified(random, 200, 3, 3)
    assert message in failure(f"B = {call}", X=x, Y=y)
