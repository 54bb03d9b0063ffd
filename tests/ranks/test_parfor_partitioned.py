"""Loops over the rows or columns of split matrices, with too little memory to gather them."""

import numpy as np
import pytest
from launchers import on_ranks

SMALL_SPLITS = {"FANFOLD_SPLIT_CELLS": "4096"}
# X is 768 KiB if it is dense, and 146 KiB if it is sparse.
START = """
bits = function(Matrix[Double] M) return (String s) { s = "" + sum(M * rand(rows=nrow(M), cols=ncol(M), seed=9)) }
row_at = function(Matrix[Double] M, Integer i) return (Matrix[Double] row) { row = M[i, ] }
X = rand(rows=1024, cols=96, seed=1, sparsity=$density)
n = nrow(X); b = 100; total = 0
"""
# The loop, and how -explain says that it takes its matrices.
LOOPS = {
    "rows": ("parfor (i in 1:n) { total += sum(X[i, ] ^ 2); if (i %% 300 == 0) print(i) }", "X by rows"),
    "falling": ("parfor (i in n:1) { last = X[i, 3:9]; total += sum(last) }; print(bits(last))", "X by rows"),
    "neighbours": ("parfor (i in 2:n) total += sum(X[i, ] * X[i - 1, ]) / ncol(X)", "X by rows"),
    "blocks": ("parfor (i in 1:10) print(bits(X[((i - 1) * b + 1):(i * b), ]))", "X by rows"),
    "short block": ("parfor (i in 1:11) print(bits(X[((i - 1) * b + 1):min(i * b, nrow(X)), ]))", "X by rows"),
    "inner loop": (
        "parfor (i in 1:11) { e = i * b; if (e > n) e = n; for (r in ((i - 1) * b + 1):e) total += sum(X[r, 1:2]) }",
        "X by rows",
    ),
    "few rows": ("parfor (i in 1:2) print(bits(X[i, ]))", "X by rows"),
    "columns": ("parfor (j in 1:96) print(bits(X[, j]))", "X by columns"),
    "column blocks": ("parfor (j in 1:24) print(bits(X[, (4 * j - 3):(4 * j)]))", "X by columns"),
    "transposed": ("Z = t(rand(rows=192, cols=512, seed=2)); parfor (i in 1:512) total += sum(Z[i, ])", "Z by rows"),
    "row results": (
        "R = matrix(0, n, 96); parfor (i in 1:n) R[i, ] = X[i, ] / (1 + sum(X[i, ])); print(bits(R))",
        "X by rows, R by rows",
    ),
    "in place": (
        "Y = X; parfor (i in 1:11) { a = (i - 1) * b + 1; e = min(i * b, n); X[a:e, 2:9] = X[a:e, 1:8] * i }"
        "; print(bits(X) + bits(Y))",
        "X by rows",
    ),
    "column results": ("parfor (j in 1:96) X[, j] = X[, j] - mean(X[, j]); print(bits(X))", "X by columns"),
    "nested": (
        "R = matrix(1, n, 96); parfor (i in 1:n) parfor (j in 1:3) R[i, j] += X[i, j + 1]; print(bits(R))",
        "X by rows, R by rows",
    ),
}


def run_on(fanfold, tmp_path, body, ranks, *words, transport="threads", density=1, gathers=False, status=0):
    (tmp_path / "main.dml").write_text(f"{START}{body}\nprint(total)")
    kibibytes = 4096 if gathers else 600 if density == 1 else 120
    together = 1 if transport == "mpi" else ranks
    limits = ("--memory", f"{kibibytes * together}KiB", "--threads", 2 * together)
    words = ("run", "-f", "main.dml", *limits, *words, "-nvargs", f"density={density}")
    return on_ranks(fanfold, transport, ranks, *words, status=status, variables=SMALL_SPLITS)


@pytest.mark.parametrize("density", [1, 0.12])
@pytest.mark.parametrize("name", LOOPS)
def test_pieces_give_the_bits_of_one_rank(fanfold, tmp_path, name, density):
    body, form = LOOPS[name]
    expected = run_on(fanfold, tmp_path, body, 1, density=density).stdout
    for ranks in (2, 3, 5):
        done = run_on(fanfold, tmp_path, body, ranks, "-explain", density=density)
        assert done.stdout == expected
        assert f"data-partitioned, {form}\n" in done.stderr


@pytest.mark.parametrize(("transport", "ranks"), [("ucx", 3), ("mpi", 2), ("mpi", 5)])
def test_between_processes(fanfold, tmp_path, transport, ranks):
    body = "\n".join(body for body, _ in LOOPS.values())
    assert (
        run_on(fanfold, tmp_path, body, ranks, transport=transport).stdout == run_on(fanfold, tmp_path, body, 1).stdout
    )


@pytest.mark.parametrize("flags", [[], ["--no-fuse"]])
def test_against_numpy(fanfold, tmp_path, flags):
    x = np.random.default_rng(1).normal(size=(1024, 96))
    np.save(tmp_path / "x.npy", x)
    body = """
        X = read("x.npy")
        R = matrix(0, n, 96)
        parfor (j in 1:96) X[, j] = X[, j] / max(X[, j])
        parfor (i in 1:n) R[n + 1 - i, ] = X[i, ] * i
        write(R, "r.npy", format="npy")
    """
    run_on(fanfold, tmp_path, body, 3, *flags)
    assert np.array_equal(np.load(tmp_path / "r.npy"), (x / x.max(axis=0) * np.arange(1, 1025)[:, None])[::-1])


def test_an_inlined_function_may_take_the_slice(fanfold, tmp_path):
    body = "parfor (i in 1:n) total += sum(row_at(X, i))"
    assert run_on(fanfold, tmp_path, body, 3).stdout == run_on(fanfold, tmp_path, body, 1).stdout


def test_a_loop_that_turns_out_serial_works_on_split_matrices(fanfold, tmp_path):
    body = """
        w = 2.5 + 0 * sum(X)
        parfor (i in 1:4) { X[i * w * 90, ] = X[i * w * 90, ] * 2 + i; X[i * w * 90, 1:3] += 1 }
        print(bits(X))
    """
    done = run_on(fanfold, tmp_path, body, 3, "-explain")
    assert done.stdout == run_on(fanfold, tmp_path, body, 1).stdout
    assert "runs serially unless w is a whole number" in done.stderr
    assert "parfor at" not in done.stderr


@pytest.mark.parametrize(
    "loop",
    [
        "parfor (i in 1:4) total += sum(X * i)",
        "parfor (i in 1:4) total += sum(X[as.scalar(X[i, 1]) * 100 + 1, ])",
        "parfor (i in 1:4, datapartitioner=NONE) total += sum(X[i, ])",
        "parfor (i in 1:4) { Y = X; total += sum(Y[i, ]) }; print(sum(Y))",
        "parfor (i in 1:4) X[i %% 2 + 1, ] += i; print(sum(X))",
    ],
)
def test_other_uses_gather_or_say_why_not(fanfold, tmp_path, loop):
    done = run_on(fanfold, tmp_path, loop, 2, "-explain", gathers=True)
    assert done.stdout == run_on(fanfold, tmp_path, loop, 1).stdout
    assert "spread over the ranks, X gathered" in done.stderr
    errors = run_on(fanfold, tmp_path, loop, 2, status=1).stderr
    assert "main.dml:6:14: error: `parfor` needs a split 1024x96 matrix whole, which takes 768 KiB" in errors


@pytest.mark.parametrize(
    "loop",
    [
        "parfor (i in 1:(n + 9)) { total += sum(X[i, ]); if (i %% 400 == 0) print(i) }",
        "parfor (i in 1:12) print(sum(X[((i - 1) * b + 1):(i * b), ]))",
        "parfor (j in 90:100) print(sum(X[, j]))",
        "parfor (i in 0:n) X[i, ] = X[i, ] + 1",
        "parfor (i in 1:n) X[i, ] = matrix(i, 1, ifelse(i %% 400 == 0, 95, 96))",
    ],
)
def test_errors_are_those_of_one_rank(fanfold, tmp_path, loop):
    one, three = (run_on(fanfold, tmp_path, loop, ranks, status=1) for ranks in (1, 3))
    assert three.stdout == one.stdout
    assert one.stderr[one.stderr.index("main.dml:") :] in three.stderr
