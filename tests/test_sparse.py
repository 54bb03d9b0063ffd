"""The unfused operators on sparse matrices, against NumPy and SciPy."""

import os
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

SEEDS = range(int(os.environ.get("FANFOLD_TEST_SEEDS", "3")))


@pytest.fixture
def evaluate(fanfold, tmp_path):
    """Gives each expression's value. A SciPy input becomes sparse through `table`, and a NumPy one stays dense."""

    def run(expressions, inputs, setup="", threads=2):
        lines = []
        for name, value in inputs.items():
            read = f'read("{name}", format="csv")'
            if sp.issparse(value):
                entries = value.tocoo()
                cells = np.column_stack([entries.row + 1, entries.col + 1, entries.data])
                lines.append(f"T = {read}; {name} = table(T[,1], T[,2], T[,3], {value.shape[0]}, {value.shape[1]})")
            else:
                cells = value
                lines.append(f"{name} = {read}")
            pl.from_numpy(cells, orient="row").write_csv(tmp_path / name, include_header=False)
        lines.append(setup)
        # As one column, which is far quicker to read back than many.
        for i, text in enumerate(expressions):
            lines.append(f'R = as.matrix({text}); print(nrow(R)); write(matrix(R, length(R), 1), "{i}", format="csv")')
        heights = fanfold("run", "--no-fuse", "--overwrite", "--threads", threads, "-s", "\n".join(lines)).stdout
        return [
            np.array((tmp_path / str(i)).read_bytes().split(), dtype=float).reshape(int(height), -1)
            for i, height in enumerate(heights.split())
        ]

    return run


def compare(expected, results):
    for (text, wanted), got in zip(expected.items(), results, strict=True):
        assert_allclose(got, np.array(wanted, dtype=float, ndmin=2), rtol=1e-9, atol=1e-9, err_msg=text, strict=True)


def scattered(random, rows, cols, entries, full_lines=False):
    """Some rows and columns are empty, and many values are equal, so that they tie and cancel."""
    row, col = random.integers(0, rows, entries), random.integers(0, cols, entries)
    row[row % 29 == 3], col[col % 31 == 5] = 0, 1
    values = np.where(random.random(entries) < 0.5, random.choice([-1, 1, 2], entries), random.normal(size=entries))
    matrix = sp.coo_array((values, (row, col)), shape=(rows, cols))
    if full_lines:
        matrix = matrix.toarray()
        matrix[7, :] = matrix[:, 9] = 3
        matrix[8, :] = matrix[:, 10] = -3
    return sp.csr_array(matrix)


def last_index(cells, extreme):
    return cells.shape[1] - extreme(cells[:, ::-1], axis=1, keepdims=True)


def reductions(name, x):
    cases = {f"rowIndexMax({name})": last_index(x, np.argmax), f"rowIndexMin({name})": last_index(x, np.argmin)}
    for word, function in {"Sum": np.sum, "Mean": np.mean, "Min": np.min, "Max": np.max}.items():
        cases[f"{word.lower()}({name})"] = function(x)
        cases[f"row{word}s({name})"] = function(x, axis=1, keepdims=True)
        cases[f"col{word}s({name})"] = function(x, axis=0, keepdims=True)
    return cases


def cell_wise(x, y, d, column, row):
    absolute = abs(x)
    shares = absolute / absolute.sum(axis=1, keepdims=True)
    cases = {
        "-abs(X) * 2": -absolute * 2,
        "sqrt(X)": np.sqrt(x),
        "exp(X)": np.exp(x),
        "X ^ 2 + X": x**2 + x,
        "X ^ 0": np.ones_like(x),
        "X / 0": x / 0,
        "1 - X": 1 - x,
        "X > 1.5": x > 1.5,
        "X == 0": x == 0,
        "X - X": x - x,
        "X / Y": x / y,
        "X | Y": (x != 0) | (y != 0),
        "abs(X) / rowSums(abs(X))": shares,
        "abs(X) / colSums(abs(X))": absolute / absolute.sum(axis=0),
        "replace(target=abs(X) / rowSums(abs(X)), pattern=NaN, replacement=0)": np.nan_to_num(shares),
        "replace(target=X, pattern=0, replacement=5)": np.where(x == 0, 5, x),
        "replace(target=X, pattern=1, replacement=5)": np.where(x == 1, 5, x),
        "X / abs(D * (D < 2))": x / abs(d * (d < 2)),
        "ifelse(X, Y, 0)": np.where(x, y, 0),
        "ifelse(X > 0, Y, X)": np.where(x > 0, y, x),
        "ifelse(D > 0, X, Y)": np.where(d > 0, x, y),
        "ifelse(X, D, column)": np.where(x, d, column),
        "X + X[8,]": x + x[7],
    }
    operators = {"+": np.add, "-": np.subtract, "*": np.multiply, "&": np.logical_and, ">": np.greater}
    for name, other in {"Y": y, "D": d, "column": column, "row": row}.items():
        cases |= {f"X {sign} {name}": function(x, other) for sign, function in operators.items()}
        cases |= {f"{name} * X": other * x, f"min(abs({name}), X)": np.minimum(abs(other), x)}
        if name != "Y":
            cases[f"X / {name}"] = x / other
    return cases


def products(x, y, d, column, row):
    cases = {"t(X) %*% X": x.T @ x, "X %*% t(X)": x @ x.T, "X %*% t(row)": x @ row.T, "t(column) %*% X": column.T @ x}
    for (left, a), (right, b) in [(("X", x), ("Y", y)), (("X", x), ("D", d)), (("D", d), ("X", x))]:
        cases |= {f"t({left}) %*% {right}": a.T @ b, f"{left} %*% t({right})": a @ b.T}
    return cases | {"diag(column) %*% X": column * x, "X %*% diag(t(row))": x * row}


def rearrangements(x, y, d, column):
    rows, cols = x.shape
    side = min(rows, cols)
    return {
        "t(X)": x.T,
        "X[2:60,]": x[1:60],
        "X[,3:70]": x[:, 2:70],
        "X[8,]": x[7:8],
        "X[,10]": x[:, 9:10],
        "X[8,3] + X[4,6]": x[7, 2] + x[3, 5],
        "X[5:9,2:12]": x[4:9, 1:12],
        f"diag(X[1:{side},1:{side}])": np.diag(x)[:, None],
        "diag(column)": np.diag(column[:, 0]),
        "cbind(X, column, Y)": np.hstack([x, column, y]),
        "cbind(X, D)": np.hstack([x, d]),
        "rbind(X, D[1:2,], Y)": np.vstack([x, d[:2], y]),
        "rbind(D, X)": np.vstack([d, x]),
        f"matrix(X, {cols}, {rows})": x.reshape(cols, rows),
        f"matrix(X, {cols}, {rows}, byrow=FALSE)": x.reshape(cols, rows, order="F"),
        f"matrix(X, 1, {x.size})": x.reshape(1, -1),
        'removeEmpty(target=Y * (Y > 0), margin="rows")': np.maximum(y, 0)[(y > 0).any(axis=1)],
        'removeEmpty(target=Y * (Y > 0), margin="cols")': np.maximum(y, 0)[:, (y > 0).any(axis=0)],
        'removeEmpty(target=X, margin="rows", select=column > 0)': x[column[:, 0] > 0],
        "order(target=X, by=2)": x[np.argsort(x[:, 1], kind="stable")],
        "contains(target=X, pattern=0) & contains(target=X, pattern=-3)": True,
        "contains(target=X, pattern=77)": False,
        "contains(target=X, pattern=X[12,])": True,
        "contains(target=Y, pattern=Y[1,] + (Y[1,] == 0))": False,
    }


def operands(random, rows, cols, entries):
    return {
        "X": scattered(random, rows, cols, entries, full_lines=True),
        "Y": scattered(random, rows, cols, entries),
        "D": random.normal(size=(rows, cols)),
        "column": random.normal(size=(rows, 1)),
        "row": random.normal(size=(1, cols)),
    }


@pytest.mark.parametrize("seed", SEEDS)
def test_operators_agree_with_numpy(evaluate, seed):
    random = np.random.default_rng(seed)
    rows, cols = random.integers(80, 130, 2)
    inputs = operands(random, rows, cols, random.choice([60, 300, 700]))
    x, y, d, column, row = (value.toarray() if sp.issparse(value) else value for value in inputs.values())
    with np.errstate(all="ignore"):
        expected = cell_wise(x, y, d, column, row) | products(x, y, d, column, row) | rearrangements(x, y, d, column)
    expected |= reductions("X", x) | reductions("X * (X < 1)", x * (x < 1))
    compare(expected, evaluate(expected, inputs))


def test_products_with_a_transposed_operand_that_is_never_built(fanfold):
    """Only the optimiser makes these forms. Each is compared with the same product of dense copies."""
    script = """
        X = rand(rows=700, cols=300, sparsity=0.02, seed=1); Y = rand(rows=700, cols=300, sparsity=0.002, seed=2)
        D = rand(rows=700, cols=300, seed=3)
        while (FALSE) {}
        A = X + 1; B = Y + 1
        while (FALSE) {}
        A = A - 1; B = B - 1
        while (FALSE) {}
    """
    dense = {"X": "A", "Y": "B", "D": "D"}
    for a, b in ["XX", "YY", "XY", "XD", "DX"]:
        for form in ["t({}) %*% {}", "{} %*% t({})"]:
            script += f"P = {form.format(a, b)}; Q = {form.format(dense[a], dense[b])}; while (FALSE) {{}}\n"
            script += "print(max(abs(P - Q)) < 1e-11 & max(Q) > 0.1)\n"
    assert fanfold("run", "-s", script).stdout.split() == ["TRUE"] * 10


@pytest.mark.parametrize("seed", SEEDS)
def test_assignments_agree_with_numpy(evaluate, seed):
    random = np.random.default_rng(seed)
    inputs = operands(random, 300, 200, 400)
    x, y, d = inputs["X"].toarray(), inputs["Y"].toarray(), inputs["D"]
    before, setup = x.copy(), "Before = X\n"
    expected = {"Before": before}
    for step in range(24):
        (top, bottom), (left, right) = np.sort(random.integers(0, 300, 2)), np.sort(random.integers(0, 200, 2))
        source = random.choice(["0", "Y", "Y", "D", "4"])
        if source in "D4":
            bottom = top
        part, place = f"[{top + 1}:{bottom + 1},{left + 1}:{right + 1}]", np.s_[top : bottom + 1, left : right + 1]
        x[place] = int(source) if source in "04" else {"Y": y, "D": d}[source][place]
        setup += f"X{part} = {source}{'' if source in '04' else part}; X{step} = X\n"
        if step % 6 == 5:
            expected[f"X{step}"] = x.copy()
    compare(expected, evaluate(expected, inputs, setup))


@pytest.mark.parametrize(("rows", "cols"), [(40_000, 300), (150_000, 6_000_000)])
def test_large_matrices_agree_with_scipy_on_any_thread_count(evaluate, rows, cols):
    """A dense copy of the second shape would take 7 TB, so an operator that made one would fail."""
    random = np.random.default_rng(rows)
    x, y = scattered(random, rows, cols, 160_000), scattered(random, rows, cols, 20_000)
    x = sp.csr_array(x.multiply(np.arange(rows)[:, None] > 0))  # its long first row would make t(X) %*% X huge
    x = sp.csr_array(x[:, np.r_[0, 5, 2:cols]])
    numbers = np.arange(1.0, rows + 1)[:, None]
    picks = np.arange(1, rows + 1) * 7 % rows
    matrices = {
        "X": x,
        "X + Y": x + y,
        "X * (X + Y)": x * (x + y),
        "tanh(X) * numbers": x.tanh() * numbers,
        "X / numbers": x * (1 / numbers),
        "max(X, 0) - (X != 0)": x.maximum(0) - (x != 0),
        "t(X)": x.T,
        "t(X) %*% X": x.T @ x,
        "X[1:4000,] %*% t(X[1:3000,])": x[:4000] @ x[:3000].T,
        "table(numbers, numbers * 7 - floor(numbers * 7 / nrow(X)) * nrow(X) + 1) %*% X": x[picks],
        "diag(numbers) %*% X": x * numbers,
        "X[3:30000,5:250]": x[2:30000, 4:250],
        "cbind(X, numbers, Y)": sp.hstack([x, sp.csr_array(numbers), y]),
        "rbind(X, Y)": sp.vstack([x, y]),
        "matrix(X, nrow(X) * 2, ncol(X) / 2)": x.reshape(rows * 2, cols // 2),
        'removeEmpty(target=Y, margin="rows")': y[abs(y).sum(axis=1) > 0],
        'removeEmpty(target=Y, margin="cols")': y[:, abs(y).sum(axis=0) > 0],
        "replace(target=X, pattern=2, replacement=0)": x - 2 * (x == 2),
        "Z": sp.vstack([y[:5], x[5:]]),
        "matrix(0, nrow(X), ncol(X)) + X": x,
        "t(X) %*% cbind(numbers, -numbers)": x.T @ np.hstack([numbers, -numbers]),
        "colSums(X)": x.sum(axis=0)[None, :],
        "colMaxs(X)": x.max(axis=0).toarray().reshape(1, -1),
        "rowMins(X)": x.min(axis=1).toarray().reshape(-1, 1),
    }
    # Each result is boiled down to one number, to which every cell adds with a weight of its own.
    setup = """
        numbers = seq(1, nrow(X)); Z = X; Z[1:5,] = Y[1:5,]
        digest = function(Matrix[Double] M) return (Matrix[Double] total) {
          total = t(seq(1, nrow(M)) / nrow(M) + 1) %*% (M %*% (seq(1, ncol(M)) / ncol(M) + 1))
        }
    """
    weights = {n: np.arange(1, n + 1) / n + 1 for n in {size for m in matrices.values() for size in m.shape}}
    expected = {f"digest({text})": weights[m.shape[0]] @ (m @ weights[m.shape[1]]) for text, m in matrices.items()}
    one, two = (evaluate(expected, {"X": x, "Y": y}, setup, threads) for threads in (1, 2))
    compare(expected, one)
    assert np.array(one).tobytes() == np.array(two).tobytes()


def test_rand_keeps_its_cells_whether_it_is_sparse_or_dense(fanfold):
    # A cell's trial and its value do not depend on the sparsity, so the sparser matrix is a part of the denser.
    script = """
        S = rand(rows=500, cols=400, min=1, max=2, sparsity=0.01, seed=5)
        D = rand(rows=500, cols=400, min=1, max=2, sparsity=0.9, seed=5)
        print(sum(S != D * (S != 0))); print(sum(S != 0))
    """
    differences, entries = map(float, fanfold("run", "--no-fuse", "-s", script).stdout.split())
    assert differences == 0
    assert abs(entries - 2000) < 200


def test_a_huge_rand_is_even_and_the_same_on_any_thread_count(fanfold):
    script = """
        S = rand(rows=100000, cols=1000000, min=1, max=3, sparsity=1e-6, seed=5)
        print(sum(S != 0)); print(sum(S) / 2); print(4 * sum(S[1:50000,500001:1000000] != 0))
        print(sum(rowSums(S) == 0) * exp(1))
    """
    one, two = (fanfold("run", "--no-fuse", "--threads", threads, "-s", script).stdout for threads in (1, 2))
    assert one == two
    assert_allclose(np.array(one.split(), dtype=float), 100_000, rtol=0.03)


def test_a_long_loop_of_assignments_goes_dense(fanfold):
    # Copying the entries each time would take many minutes.
    script = """
        X = rand(rows=100000, cols=100, sparsity=0.1, seed=1)
        for (i in 1:100000) X[i, 7] = i
        print(sum(X[,7] == seq(1, 100000)))
    """
    assert fanfold("run", "--no-fuse", "-s", script).stdout == "100000.0\n"


def printed_and_peak(fanfold, script, flags):
    # A child's peak includes its parent's, so a small process starts the program.
    measure = "import os, sys; print(os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)[2].ru_maxrss)"
    command = [sys.executable, "-S", "-c", measure, fanfold.program, "run", *flags, "-s", script]
    printed, peak_kib = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.split()
    return printed, int(peak_kib)


@pytest.mark.parametrize("flags", [["--no-fuse"], []])
def test_selecting_a_million_rows_builds_nothing_dense(fanfold, measures_memory, flags):
    script = """
        n = 1000000; X = seq(1, n) %*% matrix(1, 1, 4); ix = n + 1 - seq(1, n)
        Y = table(seq(1, n), ix) %*% X
        while (FALSE) {}
        print(sum(Y == ix))
    """
    matches, peak_kib = printed_and_peak(fanfold, script, flags)
    assert matches == "4000000.0"
    assert not measures_memory or peak_kib < 400 * 1024


@pytest.mark.parametrize("flags", [["--no-fuse"], []])
def test_long_sparse_rows_are_multiplied_without_a_dense_copy(fanfold, measures_memory, flags):
    script = """
        n = 200000000; k = seq(1, 100)
        a = table(k ^ 0, 2 * k, 1, 1, n); b = table(k ^ 0, 3 * k, 1, 1, n)
        while (FALSE) {}
        print(sum(a * b * 2))
    """
    total, peak_kib = printed_and_peak(fanfold, script, flags)
    assert total == "66.0"
    assert not measures_memory or peak_kib < 400 * 1024
