"""The bundled functions on awkward groups: each gets the right answer, or fails for the right reason."""

from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from scipy.optimize import linprog
from scipy.special import expit

XY = ["--by", "k", "--arg", "X=a,b", "--arg", "y=y"]


def awkward_groups():
    """Few rows, heavy tails, ties and strong effects, so that many can be separated or nearly so."""
    rng = np.random.default_rng(4)
    groups = []
    for key in range(400):
        rows = rng.integers(6, 40)
        a = rng.integers(0, 4, rows).astype(float) if key % 2 else rng.normal(size=rows)
        b = np.ceil(np.exp(rng.normal(3, 2, rows)))
        y = rng.random(rows) < expit(rng.normal(0, 2) * (a - 1) + rng.normal(0, 0.05) * (b - 20))
        if y.any() and not y.all() and np.ptp(a) > 0:
            groups.append(pl.DataFrame({"k": key, "a": a, "b": b, "y": y.astype(float)}))
    return groups


def design(group):
    return np.column_stack([group["a"], group["b"], np.ones(len(group))]), group["y"].to_numpy()


def can_be_separated(x, y):
    signed = x * (2 * y - 1)[:, None]
    return linprog(-signed.sum(axis=0), -signed, np.zeros(len(y)), bounds=(-1, 1)).fun < -1e-7


def distance_from_optimum(x, y, b, reg):
    """In standard errors, since a group that can almost be separated hardly determines some coefficients."""
    p, ridge = expit(x @ b), np.array([reg, reg, 0])
    gradient = x.T @ (y - p) - ridge * b
    return np.sqrt(gradient @ np.linalg.solve(x.T @ (x * (p * (1 - p))[:, None]) + np.diag(ridge), gradient))


@pytest.mark.parametrize("reg", [1, 0.001])
def test_a_ridge_fits_every_group_that_has_both_classes(apply, save, reg):
    groups = awkward_groups()
    result = apply("logistic", save("t.parquet", pl.concat(groups)), *XY, "--arg", f"reg={reg}")
    for group, b in zip(groups, result["B"].to_pylist(), strict=True):
        assert distance_from_optimum(*design(group), np.array(b), reg) < 1e-10


@pytest.mark.parametrize("limits", [[], ["--arg", "maxi=1000", "--arg", "tol=0.01"]])
def test_without_one_just_the_groups_that_can_be_separated_fail(apply, save, limits):
    groups = awkward_groups()
    result = apply("logistic", save("t.parquet", pl.concat(groups)), *XY, *limits, status=3)
    for group, row in zip(groups, result.to_pylist(), strict=True):
        x, y = design(group)
        if can_be_separated(x, y):
            assert "the classes can be separated" in str(row["_error"]), row
        else:
            assert row["_error"] is None
            assert distance_from_optimum(x, y, np.array(row["B"]), 0) < 1e-8
    assert 50 < result["_error"].null_count < len(groups) - 50


@pytest.mark.parametrize("span", [86400, 1, 0.003])
def test_ols_keeps_the_digits_of_timestamps(apply, save, span):
    rng = np.random.default_rng(5)
    t, y = 1.7e9 + rng.uniform(0, span, 100), 1e6 + rng.normal(size=100)
    exact_t = np.array([Fraction(value) for value in t])
    centred = exact_t - exact_t.mean()
    slope = sum(centred * [Fraction(value) for value in y]) / sum(centred**2)

    result = apply(
        "ols", save("t.parquet", {"k": [1] * 100, "t": t, "y": y}), "--by", "k", "--arg", "X=t", "--arg", "y=y"
    )

    np.testing.assert_allclose(result["B"][0].as_py(), [float(slope), y.mean() - float(slope) * t.mean()], rtol=1e-11)


@pytest.mark.parametrize(
    ("function", "rows", "message"),
    [
        ("ols", "1,2,3\n2,1,4", "too few rows: 2 for 3 terms"),
        ("ols", "1,0.1,3\n2,0.1,4\n3,0.1,9", "column 2 of X is constant"),
        ("ols", "1,0.3,3\n2,0.6,4\n3,0.9,9\n5,1.5,2", "column 2 is a linear combination"),
        ("logistic", "1,2,0\n2,1,1", "too few rows: 2 for 3 terms"),
        ("logistic", "1,2,0\n2,1,0\n3,3,0", "y is 0 in every row"),
        ("logistic", "1,2,0\n2,1,2\n3,3,1", "y must lie between 0 and 1, but runs from 0.0 to 2.0"),
        ("logistic", "1,0.1,0\n2,0.1,1\n3,0.1,0\n4,0.1,1", "singular"),
        ("logistic", "NA,1,0", "y must be one column with some rows, but is 0x1"),
    ],
)
def test_a_group_that_cannot_be_fitted_is_told_why(apply, save, function, rows, message):
    save("t.csv", "k,a,b,y\n" + "".join(f"1,{row}\n" for row in rows.split("\n")))
    assert message in apply(function, "t.csv", *XY, "--drop-nulls", status=3)["_error"][0].as_py()


@pytest.mark.parametrize("function", ["ols", "logistic"])
def test_a_missing_value_gives_nan(apply, save, function):
    save("t.csv", "k,a,b,y\n1,1,2,0\n1,2,NA,1\n1,3,1,0\n1,4,5,1\n1,5,5,0\n")
    assert np.isnan(apply(function, "t.csv", *XY)["B"][0].as_py()).all()


@pytest.mark.parametrize("function", ["ols", "logistic"])
def test_the_intercept_can_be_left_out(apply, save, function):
    save("t.csv", "k,a,b,y\n1,1,0,0\n1,1,0,1\n1,0,1,1\n1,0,1,1\n1,0,1,0\n1,0,1,1\n")
    result = apply(function, "t.csv", *XY, "--arg", "intercept=FALSE", "--wide")
    assert result.column_names == ["k", "B_a", "B_b", "_rows", "_error"]
    expected = [0.5, 0.75] if function == "ols" else [0, np.log(3)]
    np.testing.assert_allclose([result["B_a"][0].as_py(), result["B_b"][0].as_py()], expected, atol=1e-12)
