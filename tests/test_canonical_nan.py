"""Which NaN an operation yields depends on whether its loop is native yet, so no result may show it."""

import os

import numpy as np
import polars as pl
import pytest

CANONICAL = 0x7FF8_0000_0000_0000
# Native code negates `x`, and the interpreter multiplies it, which keeps a NaN's sign.
FLIP = "for (i in 1:2) X[i, 1] = x * -1"


def bits_of_nans(cells):
    return cells[np.isnan(cells)].view(np.uint64).tolist()


@pytest.mark.parametrize("turns", ["0", "100"])
def test_binary_files(turns, fanfold, tmp_path):
    # More cells than are written at once.
    cells = np.arange(70_000.0).reshape(-1, 2)
    cells.view(np.uint64)[-1] = [0xFFF8_0000_0000_0000, 0x7FF8_0000_0000_07A2]
    np.save(tmp_path / "in.npy", cells)
    script = f"""
        X = read("in.npy"); x = as.scalar(X[nrow(X), 1]); {FLIP}
        write(X, "dense.npy", format="npy"); write(X, "dense.parquet", format="parquet")
        S = matrix(0, 200, 200); S[1:2, 1] = X[1:2, 1]; S[9, 9] = x
        write(S, "sparse.npy", format="npy")"""
    fanfold("run", "-s", script, env={**os.environ, "FANFOLD_HOT_TURNS": turns})

    cells[:2, 0] = np.nan
    for written in np.load(tmp_path / "dense.npy"), pl.read_parquet(tmp_path / "dense.parquet").to_numpy():
        np.testing.assert_array_equal(written, cells)
        assert bits_of_nans(written) == [CANONICAL] * 4
    assert bits_of_nans(np.load(tmp_path / "sparse.npy")) == [CANONICAL] * 3


@pytest.mark.parametrize("turns", ["0", "100"])
def test_an_ensemble(turns, fanfold, tmp_path):
    (tmp_path / "model.dml").write_text(f"""
        init = function(Integer member) return (Matrix[Double] X) {{ X = matrix(0, 3, 1) }}
        step = function(Matrix[Double] X, Integer cycle) return (Matrix[Double] X) {{
          x = (cycle - cycle) / 0; {FLIP}
        }}
        log_weight = function(Matrix[Double] X, Matrix[Double] y) return (Double w) {{ w = 0 }}
        summary = function(Matrix[Double] X) return (Matrix[Double] S) {{ S = cbind(X, -X) }}""")
    (tmp_path / "obs.csv").write_text("y\n1\n")
    words = ["model.dml", "--members", 2, "--observations", "obs.csv", "--seed", 1, "-o", "out.parquet"]
    fanfold("ensemble", *words, env={**os.environ, "FANFOLD_HOT_TURNS": turns})
    assert bits_of_nans(pl.read_parquet(tmp_path / "out.parquet").to_numpy()) == [CANONICAL] * 4


def test_a_product_of_equal_matrices_is_mirrored_whatever_their_nans(fanfold):
    script = """
        A = rand(rows=301, cols=301, seed=1); x = (sum(A) * 0) / 0
        A[1, 1] = x; B = A; B[1, 1] = x; C = A; C[1, 1] = -x
        same = t(A) %*% B; other = t(A) %*% C
        print(sum(same[2:301, 2:301] != other[2:301, 2:301]))"""
    assert fanfold("run", "-s", script).stdout == "0.0\n"
