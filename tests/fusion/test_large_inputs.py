"""Kernels on inputs that are split over threads."""

import numpy as np
import pytest

SCRIPT = """
X = matrix(sqrt(seq(1, $rows * $cols)), rows=$rows, cols=$cols) %% 1 - 0.3
v = sqrt(seq(1, $cols)) / $cols
p = 1 / (1 + exp(-(X %*% v)))
H = t(X) %*% (X * (p * (1 - p)))
g = t(X) %*% p
S = exp(X) / rowSums(exp(X))
totals = as.matrix(list(sum(X * X * X), sum(X * abs(X)), min(X * 2), max(X * p), sum(S * X), mean(X / sum(X))))
write(rbind(matrix(H, $cols * $cols, 1), g, t(colMaxs(X * p)), t(colSums(S)), totals), $out, format="csv")
"""


def expected(rows, cols):
    x = np.sqrt(np.arange(1, rows * cols + 1)).reshape(rows, cols) % 1 - 0.3
    p = 1 / (1 + np.exp(-x @ (np.sqrt(np.arange(1, cols + 1)) / cols)))[:, None]
    s = np.exp(x) / np.exp(x).sum(axis=1, keepdims=True)
    totals = [(x**3).sum(), (x * abs(x)).sum(), 2 * x.min(), (x * p).max(), (s * x).sum(), 1 / x.size]
    parts = [x.T @ (x * p * (1 - p)), x.T @ p, (x * p).max(axis=0), s.sum(axis=0), totals]
    return np.concatenate([np.ravel(part) for part in parts])


@pytest.mark.parametrize(("rows", "cols"), [(400_003, 1), (150_001, 5), (30_011, 19), (9_001, 77)])
def test_results_match_numpy_and_have_the_same_bits_on_any_thread_count(rows, cols, fanfold, tmp_path):
    for threads in (1, 3, 4):
        fanfold(
            "run", "-s", SCRIPT, "--threads", threads, "-nvargs", f"rows={rows}", f"cols={cols}", f"out={threads}.csv"
        )

    np.testing.assert_allclose(np.loadtxt(tmp_path / "1.csv"), expected(rows, cols), rtol=1e-10)
    assert (tmp_path / "1.csv").read_text() == (tmp_path / "3.csv").read_text() == (tmp_path / "4.csv").read_text()


def test_matrices_that_rewrites_remove_are_never_built(fanfold):
    # Each of diag(w) and X %*% t(X) would take 8 TB.
    script = """
    w = matrix(2, 1000000, 1)
    X = matrix(1, 1000000, 2)
    print(sum(t(X) %*% diag(w) %*% X))
    print(sum(X %*% t(X) %*% w))
    print(sum(diag(X %*% t(X))))
    """
    assert fanfold("run", "-s", script).stdout.split() == ["8000000.0", "4.0E12", "2000000.0"]
    assert "not enough memory" in fanfold("run", "-s", script, "--no-fuse", status=1).stderr
