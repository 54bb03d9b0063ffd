"""What a parfor gives does not depend on its threads or tasks, in `run` and in `apply`."""

import math

import numpy as np
import polars as pl
import pytest

SCHEDULES = [
    (1, ""),
    (2, ""),
    (5, ", taskpartitioner=NAIVE"),
    (3, ", taskpartitioner=STATIC"),
    (3, ", taskpartitioner=FIXED, tasksize=7"),
    (4, ", taskpartitioner=FACTORING, par=3"),
    (3, ", taskpartitioner=FACTORING_CMIN, tasksize=40, datapartitioner=LOCAL"),
    (3, ", taskpartitioner=FACTORING_CMAX, tasksize=9, datapartitioner=NONE"),
]


@pytest.fixture
def printed(fanfold, tmp_path):
    def run(script, *flags):
        (tmp_path / "main.dml").write_text(script)
        return fanfold("run", "-f", "main.dml", *flags).stdout

    return run


def under_every_schedule(printed, script, *flags):
    outputs = {printed(script.replace("OPTIONS", options), "--threads", n, *flags) for n, options in SCHEDULES}
    assert len(outputs) == 1
    return [float(word) for word in outputs.pop().split()]


@pytest.mark.parametrize("flags", [[], ["--no-fuse"]])
def test_sums_have_the_same_bits_under_every_schedule(printed, flags):
    script = """
        s = 0.5; M = matrix(1, 1, 2); H = matrix(0, 3, 1)
        parfor (i in 1:1001 OPTIONS) {
          s += 1 / i
          parfor (j in 1:3) M += matrix("1 3", 1, 2) / (i + j)
          H[i %% 3 + 1] += 1 / i
        }
        print(s + " " + as.scalar(M[1, 2]) + " " + as.scalar(H[1]))
    """
    s, m, h = under_every_schedule(printed, script, *flags)
    assert s == pytest.approx(0.5 + math.fsum(1 / i for i in range(1, 1002)), rel=1e-14)
    assert m == pytest.approx(1 + math.fsum(3 / (i + j) for i in range(1, 1002) for j in (1, 2, 3)), rel=1e-14)
    assert h == np.cumsum(1 / np.arange(3, 1002, 3))[-1]


def test_each_iteration_draws_from_a_stream_of_its_own(printed):
    script = """
        for (round in 1:2) parfor (i in 1:20 OPTIONS) {
          print(sum(rand(rows=1, cols=1)))
          parfor (j in 1:2) print(sum(rand(rows=1, cols=1)))
        }
        print(sum(rand(rows=1, cols=1)))
    """
    draws = under_every_schedule(printed, script, "-seed", 7)
    assert len(set(draws)) == 121
    assert not set(draws) & set(map(float, printed(script.replace("OPTIONS", ""), "-seed", 8).split()))


def test_a_loop_that_draws_nothing_leaves_later_draws_alone(printed):
    script = "LOOP (i in 1:3) print(i)\nprint(sum(rand(rows=2, cols=2)))"
    assert printed(script.replace("LOOP", "parfor"), "-seed", 1) == printed(script.replace("LOOP", "for"), "-seed", 1)


@pytest.mark.parametrize("every", [1, 50], ids=["dense", "sparse"])
def test_partitioned_inputs_give_the_same_slices(printed, every):
    script = f"""
        n = 600; cell = seq(0, n * n - 1, {every})
        X = table(cell %/% n + 1, cell %% n + 1, cell %% 7 + 1, n, n)
        R = matrix(0, n, 2)
        parfor (i in 1:n OPTIONS) {{
          R[i, 1] = sum(X[, i] * seq(1, n))
          R[i, 2] = sum(X[i, ] * t(seq(1, n)))
        }}
        print(toString(R, rows=n))
    """
    cells = np.arange(600 * 600)
    x = np.where(cells % every == 0, cells % 7 + 1, 0).reshape(600, 600)
    weights = np.arange(1, 601)
    assert under_every_schedule(printed, script) == list(np.column_stack([weights @ x, x @ weights]).ravel())


def test_a_huge_sparse_result_is_not_made_dense(printed):
    script = """
        R = table(seq(1, 2), seq(1, 2), 200000, 200000)
        parfor (i in 1:20) R[i * 1000, i] = i
        print(as.scalar(R[1, 1]) + " " + as.scalar(R[20000, 20]))
    """
    assert printed(script, "--threads", 3) == "1.0 20.0\n"


FUNCTIONS = """
moments = function(Matrix[Double] X) return (Matrix[Double] M, Double total, Double noise) {
  M = matrix(0, ncol(X), 1); total = 0.0; noise = 0.0
  parfor (j in 1:ncol(X)) {
    M[j] = mean(X[, j])
    total += sum(X[, j] ^ 2)
    noise += sum(rand(rows=1, cols=1))
  }
}
endless = function(Matrix[Double] X) return (Double n) {
  n = 0.0
  parfor (j in 1:4) {
    while (as.scalar(X[1, 1]) > 0) {}
    n += 1
  }
}
failing = function(Matrix[Double] X) return (Double n) {
  n = 0.0
  parfor (j in 1:4) {
    if (as.scalar(X[1, 1]) > 0 & j > 1) stop("bad " + j)
    n += j
  }
}
"""


@pytest.fixture
def apply(fanfold, tmp_path):
    def run(function, table, *flags, status=0):
        (tmp_path / "f.dml").write_text(FUNCTIONS)
        table.write_parquet(tmp_path / "in.parquet")
        words = ["--by", "key", "--arg", "X=" + ",".join(table.columns[1:]), "-o", "out.parquet", "--overwrite"]
        fanfold("apply", f"f.dml:{function}", "in.parquet", *words, *flags, status=status)
        return pl.read_parquet(tmp_path / "out.parquet")

    return run


def test_inside_apply(apply):
    values = np.random.default_rng(1).normal(size=(2000, 5, 3))
    table = pl.DataFrame(
        {"key": np.repeat(np.arange(2000), 5), **dict(zip("abc", values.reshape(-1, 3).T, strict=True))}
    )
    result = apply("moments", table, "--threads", 1, "--seed", 1)
    assert result.equals(apply("moments", table, "--threads", 4, "--seed", 1))
    np.testing.assert_allclose(result["M"].to_list(), values.mean(axis=1), atol=1e-14)
    np.testing.assert_allclose(result["total"], (values**2).sum(axis=(1, 2)), rtol=1e-13)
    assert result["noise"].n_unique() == 2000


def test_a_time_out_reaches_the_workers(apply):
    result = apply("endless", pl.DataFrame({"key": [1], "x": [1]}), "--threads", 3, "--group-timeout", 0.1, status=3)
    assert "timed out" in result["_error"][0]


def test_groups_go_on_after_an_iteration_fails(apply):
    result = apply("failing", pl.DataFrame({"key": range(40), "x": [1, 0] * 20}), "--threads", 3, status=3)
    assert result["n"].to_list() == [None, 10] * 20
    assert all(error.startswith("bad 2") for error in result["_error"][::2])
