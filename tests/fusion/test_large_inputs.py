"""Kernels on inputs that are split over threads."""

import re

import numpy as np
import pytest
import scipy.sparse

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


SPARSE_SCRIPT = """
k = seq(0, $entries - 1)
X = table(floor($rows * (k / $entries) ^ 3) + 1, (k * 7919) %% $cols + 1, k %% 5 + 1, $rows, $cols)
U = matrix(sqrt(seq(1, $rows * 9)), $rows, 9) %% 1
V = matrix(sqrt(seq(2, $cols * 9 + 1)), $cols, 9) %% 1
E = (X != 0) * (U %*% t(V) - X)
chain = t(X) %*% (U[, 1] * (X %*% V[, 2]))
totals = as.matrix(list(sum(X * log(U %*% t(V) + 1)), sum(exp(-X)), max(E)))
write(rbind(rowSums(E %*% V), t(colSums(t(U) %*% E)), t(colMins(E)), chain, totals), $out, format="csv")
"""


@pytest.mark.parametrize(("rows", "cols"), [(3_001, 1_009), (40_000, 100_003)])
def test_sparse_passes_match_scipy_and_have_the_same_bits_on_any_thread_count(rows, cols, fanfold, tmp_path):
    entries = 200_000
    for threads in (1, 3):
        arguments = f"rows={rows} cols={cols} entries={entries} out={threads}.csv"
        fanfold("run", "-s", SPARSE_SCRIPT, "--threads", threads, "-nvargs", *arguments.split())

    k = np.arange(entries)
    x = scipy.sparse.csr_array((k % 5 + 1.0, ((rows * (k / entries) ** 3).astype(int), k * 7919 % cols)), (rows, cols))
    u = np.sqrt(np.arange(1, rows * 9 + 1)).reshape(rows, 9) % 1
    v = np.sqrt(np.arange(2, cols * 9 + 2)).reshape(cols, 9) % 1
    i, j = x.nonzero()
    dots = (u[i] * v[j]).sum(axis=1)
    e = scipy.sparse.csr_array((dots - x.data, (i, j)), (rows, cols))
    totals = [x.data @ np.log(dots + 1), np.exp(-x.data).sum() + rows * cols - x.nnz, e.max()]
    parts = [(e @ v).sum(axis=1), (e.T @ u).sum(axis=1), e.min(axis=0).toarray(), x.T @ (u[:, 0] * (x @ v[:, 1]))]
    np.testing.assert_allclose(np.loadtxt(tmp_path / "1.csv"), np.concatenate([*parts, totals]), rtol=1e-9, atol=1e-9)
    assert (tmp_path / "1.csv").read_text() == (tmp_path / "3.csv").read_text()


def test_the_cost_model_beats_both_extremes_within_a_bounded_search(fanfold):
    # Ten intermediates that two passes need give 2^10 plans.
    lines = ["Y = matrix(0.5, 50, 4)", "while (FALSE) {}"]
    lines += [f"a{i} = {'exp(Y * ' if i % 2 else '(Y + '}{i})" for i in range(10)]
    lines += ["s = sum(" + " + ".join(f"a{i}" for i in range(10)) + ")"]
    lines += ["print(max(" + " * ".join(f"(a{i} / s)" for i in range(10)) + "))"]
    plan = fanfold("run", "-s", "\n".join(lines), "-explain").stderr

    found = re.search(r"cheapest of (\d+) plans: fusing everything costs (\S+)x, never recomputing (\S+)x", plan)
    assert int(found[1]) < 2**10 / 2
    assert float(found[2]) > 1.1
    assert float(found[3]) > 1.1
