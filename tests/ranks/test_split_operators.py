"""Split matrices give the bits that one rank gives. Most cases lower the size from which a matrix is split."""

import os
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from launchers import on_ranks
from test_scripts import CASES, STATUS, assert_in_order

sys.path.append(str(Path(__file__).parents[1] / "fusion"))
from random_programs import Program
from sparse_programs import SparseProgram, SparseTotals

SPLIT_ALL = {"FANFOLD_SPLIT_CELLS": "1"}
# FANFOLD_TEST_STRIDE=1 replays every script.
STRIDE = int(os.environ.get("FANFOLD_TEST_STRIDE", "25"))
SEEDS = range(int(os.environ.get("FANFOLD_TEST_SEEDS", "3")))


def on_threads(fanfold, ranks, *words, status=0, variables=SPLIT_ALL):
    return on_ranks(fanfold, "threads", ranks, "run", "--seed", 1, *words, status=status, variables=variables)


def gatherers(run):
    return set(re.findall(r"^gathered by (.*): ", run.stderr, re.M))


@pytest.mark.parametrize("flags", [[], ["--no-fuse"]], ids=["fused", "unfused"])
@pytest.mark.parametrize("case", CASES[::STRIDE], ids=lambda case: case.place)
def test_script(case, flags, fanfold, tmp_path):
    failure = next((heading for heading in STATUS if heading in case.sections), None)
    outcomes = []
    for ranks in (1, 3):
        for path in tmp_path.rglob("*"):
            if path.is_file():
                path.unlink()
        for name, lines in case.named("file"):
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text("\n".join(lines).rstrip("\n") + "\n", encoding="utf-8")
        words = ["run", *flags, "-f", "main.dml", *case.words]
        done = on_ranks(fanfold, "threads", ranks, *words, status=STATUS.get(failure, 0), variables=SPLIT_ALL)
        assert_in_order(case.sections.get(failure, []), done.stderr)
        outcomes.append((done.stdout, [(tmp_path / name).read_bytes() for name, _ in case.named("writes")]))
    assert outcomes[0] == outcomes[1]


@pytest.mark.parametrize("kind", [Program, SparseProgram, SparseTotals])
@pytest.mark.parametrize("seed", SEEDS)
def test_random_program(kind, seed, fanfold, tmp_path):
    script = kind([seed, 7]).script(seed % 3 > 0)
    (tmp_path / "random.dml").write_text(re.sub(r"decimal *= *\d+", "decimal=25", script))
    for flags in ([], ["--no-fuse"]):
        alone = on_threads(fanfold, 1, "-f", "random.dml", *flags)
        assert alone.stdout
        assert on_threads(fanfold, 3, "-f", "random.dml", *flags).stdout == alone.stdout


INPUTS = """
X = rand(rows=3000, cols=40, min=-1, max=1, seed=1)
S = rand(rows=3000, cols=400, min=-1, max=1, sparsity=0.02, seed=2)
T = rand(rows=3000, cols=400, sparsity=0.01, seed=3)
W = rand(rows=3000, cols=300, seed=4)
y = rand(rows=3000, cols=1, seed=5)
V = rand(rows=400, cols=2, seed=6)
A = X
A[, 3] = y
A[100:2100, 5:6] = X[1:2001, 1:2]
A[2999, ] = X[1, ]
B = S
B[, 7] = y
B[10:2000, 9] = 0
B[1000, 1:40] = X[5, ]

"""
# Each needs no matrix whole, and is paired with the same in NumPy.
EXPRESSIONS = {
    "X * y - colMeans(X)": "X * y - X.mean(0)",
    "S * T + S": "S * T + S",
    "S / rowSums(abs(S) + 1)": "S / (abs(S) + 1).sum(1, keepdims=True)",
    "replace(target=S, pattern=0, replacement=2)": "np.where(S == 0, 2, S)",
    "t(X) %*% X": "X.T @ X",
    "t(y) %*% W": "y.T @ W",
    "t(y) %*% S": "y.T @ S",
    "W %*% matrix(0.3, 300, 2)": "W @ np.full((300, 2), 0.3)",
    "X %*% X[1:40, ]": "X @ X[:40]",
    "S %*% V": "S @ V",
    "t(S)": "S.T",
    "t(W)": "W.T",
    "colSums(S)": "S.sum(0)",
    "colMaxs(S - 2 * T)": "(S - 2 * T).max(0)",
    "colSds(X)": "X.std(0, ddof=1)",
    "rowMins(S)": "S.min(1)",
    "rowIndexMax(X)": "X.argmax(1) + 1",
    "as.matrix(sum(X ^ 2) + mean(S) + min(T))": "(X**2).sum() + S.mean() + T.min()",
    "cbind(X, y, seq(1, 3000))": "np.hstack([X, y, np.arange(1, 3001)[:, None]])",
    "rbind(S, T[1:5, ], S)": "np.vstack([S, T[:5], S])",
    "S[700:2900, 3:300]": "S[699:2900, 2:300]",
    "matrix(X, 1250, 96)": "X.reshape(1250, 96)",
    "as.matrix(contains(X, X[2900, ]) + 2 * contains(S, 7))": "1",
    "X[1501, ]": "X[1500]",
    'removeEmpty(target=S, margin="rows", select=y > 0.5)': "S[y[:, 0] > 0.5]",
    "A[99:101, 3:5]": "np.column_stack([y[98:101], X[98:101, 3], [X[98, 4], X[0, 0], X[1, 0]]])",
    "B[, 7:9]": "np.column_stack([y, S[:, 7], S[:, 8] * ((r < 9) | (r > 1999))]) * (r != 999)[:, None]"
    " + X[4, 6:9] * (r == 999)[:, None]",
}
# Only their rewritten forms need nothing whole.
FUSED_EXPRESSIONS = {
    "t(S) %*% X": "S.T @ X",
    "t(S) %*% T": "S.T @ T",
    "t(W) %*% X": "W.T @ X",
    "t(S) %*% (y * (S %*% V))": "S.T @ (y * (S @ V))",
    "t((S != 0) * (X[, 1:2] %*% t(V) - S)) %*% X": "((S != 0) * (X[:, :2] @ V.T - S)).T @ X",
}
GATHERING_EXPRESSIONS = {
    "X %*% t(X[1:600, ])": "X @ X[:600].T",
    "G %*% t(G)": "X[:700] @ X[:700].T",
    "S %*% t(T[1:400, ])": "S @ T[:400].T",
    "cumsum(X)": "X.cumsum(0)",
    "order(target=X, by=2)": "X[X[:, 1].argsort()]",
}


@pytest.mark.parametrize("flags", [[], ["--no-fuse"]], ids=["fused", "unfused"])
@pytest.mark.parametrize("expressions", [EXPRESSIONS, FUSED_EXPRESSIONS, GATHERING_EXPRESSIONS], ids=len)
def test_operators(expressions, flags, fanfold, tmp_path):
    inputs = ["X", "S", "T", "W", "y", "V"]
    writes = (f'write({value}, $to + "/{i}.npy", format="npy")' for i, value in enumerate([*inputs, *expressions]))
    (tmp_path / "ops.dml").write_text(INPUTS + "G = X[1:700, ]\n" + "\n".join(writes))
    variables = {"FANFOLD_SPLIT_CELLS": "4000"}
    for ranks in (1, 2, 5):
        words = ["-f", "ops.dml", *flags, *["-stats"] * (ranks == 5), "-nvargs", f"to=on{ranks}"]
        run = on_threads(fanfold, ranks, *words, variables=variables)
    if expressions is EXPRESSIONS or (expressions is FUSED_EXPRESSIONS and not flags):
        assert gatherers(run) <= ({"t"} if flags else set())
    if expressions is GATHERING_EXPRESSIONS:
        assert gatherers(run) >= {"cumsum", "order"}

    given = {name: np.load(tmp_path / f"on1/{i}.npy") for i, name in enumerate(inputs)}
    for i, (expression, reference) in enumerate([*((name, name) for name in inputs), *expressions.items()]):
        alone = np.load(tmp_path / f"on1/{i}.npy")
        expected = eval(reference, {"np": np, "r": np.arange(3000), **given})
        np.testing.assert_allclose(alone, np.reshape(expected, alone.shape), atol=1e-9, err_msg=expression)
        for ranks in (2, 5):
            assert np.load(tmp_path / f"on{ranks}/{i}.npy").tobytes() == alone.tobytes(), (expression, ranks)
