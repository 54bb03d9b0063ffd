"""The unfused operators against NumPy and SciPy, on shapes that reach each of their code paths."""

import numpy as np
import pytest
import scipy.linalg
import scipy.stats
from numpy.testing import assert_allclose, assert_array_equal


@pytest.fixture
def random():
    return np.random.default_rng(7)


@pytest.fixture
def evaluate(fanfold, tmp_path):
    """Gives the value of each expression as a matrix, or the error if `status` says to expect one."""

    def run(expressions, setup="", flags=("--no-fuse",), status=0, **inputs):
        lines = []
        for name, value in inputs.items():
            np.savetxt(tmp_path / name, value, delimiter=",", fmt="%.17g")
            lines.append(f'{name} = read("{name}", format="csv")')
        lines.append(setup)
        lines += [f'write(as.matrix({text}), "out{i}", format="csv")' for i, text in enumerate(expressions)]
        done = fanfold("run", *flags, "--overwrite", "-s", "\n".join(lines), status=status)
        if status != 0:
            return done.stderr
        return [np.loadtxt(tmp_path / f"out{i}", delimiter=",", ndmin=2) for i in range(len(expressions))]

    return run


@pytest.fixture
def check(evaluate):
    """Takes a dictionary from expressions to what each should give."""

    def run(expected, tolerance=1e-12, **options):
        for (text, wanted), got in zip(expected.items(), evaluate(list(expected), **options), strict=True):
            matrix = np.array(wanted, dtype=float, ndmin=2)
            assert_allclose(got, matrix, rtol=tolerance, atol=tolerance, err_msg=text, strict=True)

    return run


def with_special_values(random, shape):
    special = random.choice([0, 1, -2, 0.5, np.nan, np.inf, -np.inf], shape)
    return np.where(random.random(shape) < 0.4, special, random.normal(size=shape))


@pytest.mark.parametrize("left", [(5, 7), (5, 1), (1, 7), (1, 1)])
@pytest.mark.parametrize("right", [(5, 7), (5, 1), (1, 7), (1, 1)])
@np.errstate(all="ignore")
def test_binary_operators_broadcast_as_numpy_does(check, random, left, right):
    a, b = with_special_values(random, left), with_special_values(random, right)
    expected = {
        "A + B": a + b,
        "A - B": a - b,
        "A * B": a * b,
        "A / B": a / b,
        "A ^ B": a**b,
        "A %/% B": np.trunc(a / b),
        "A %% B": a - np.trunc(a / b) * b,
        "min(A, B)": np.minimum(a, b),
        "max(A, B)": np.maximum(a, b),
        "A < B": a < b,
        "A <= B": a <= b,
        "A > B": a > b,
        "A >= B": a >= b,
        "A == B": a == b,
        "A != B": a != b,
        "A & B": np.logical_and(a, b),
        "A | B": np.logical_or(a, b),
        "xor(A, B)": np.logical_xor(a, b),
        "log(A, B)": np.log(a) / np.log(b),
        "ifelse(A > 0, B, 3)": np.where(a > 0, b, 3),
        "replace(target=A, pattern=NaN, replacement=B)": np.where(np.isnan(a), b, a),
        "(2 - A) / (B - 2)": (2 - a) / (b - 2),
    }
    check(expected, A=a, B=b)


@np.errstate(all="ignore")
def test_unary_operators(check, random):
    a = with_special_values(random, (9, 11))
    names = ["abs", "sign", "sqrt", "floor", "ceil", "exp", "log", "sin", "cos", "tan", "asin", "acos", "atan"]
    expected = {f"{name}(A)": getattr(np, name)(a) for name in [*names, "sinh", "cosh", "tanh"]}
    check(expected | {"-A": -a, "!A": a == 0, "is.nan(A)": np.isnan(a), "is.infinite(A)": np.isinf(a)}, A=a)


@pytest.mark.parametrize("shape", [(1, 1), (3, 5), (1, 1500), (40_001, 1), (6000, 7), (33, 700)])
@pytest.mark.parametrize("has_nan", [False, True])
def test_reductions(check, random, shape, has_nan):
    a = random.normal(size=shape)
    if has_nan:
        a.flat[random.integers(a.size)] = np.nan
    expected = {"cumsum(A)": a.cumsum(axis=0)}
    for name in ["sum", "mean", "min", "max"]:
        reduce = getattr(np, name)
        expected[f"{name}(A)"] = reduce(a)
        expected[f"row{name.title()}s(A)"] = reduce(a, axis=1, keepdims=True)
        expected[f"col{name.title()}s(A)"] = reduce(a, axis=0, keepdims=True)
    check(expected, tolerance=1e-10, A=a)


def test_long_sums_stay_accurate(check):
    expected = {"sum(X)": 6e5, "colSums(X)": [[3e5, 3e5]], "rowSums(t(X))": [[3e5], [3e5]], "max(cumsum(X))": 3e5}
    check(expected, tolerance=2e-14, setup="X = matrix(0.1, rows=3000000, cols=2)")


PRODUCT_SHAPES = [
    *[(1, 1, 1), (4, 4, 1), (1, 9, 5), (7, 1, 6), (100, 4, 4), (5, 100, 1), (6, 3, 19)],
    *[(3, 9000, 5), (1, 9000, 1), (7, 9000, 1), (9000, 5, 1), (9000, 5, 3), (2, 3, 9000)],
    *[(70, 70, 70), (20, 3000, 30), (300, 40, 270), (300, 300, 1), (1, 300, 300), (257, 20, 257)],
]


@pytest.mark.parametrize(("rows", "inner", "cols"), PRODUCT_SHAPES)
@pytest.mark.parametrize("flags", [["--no-fuse"], []], ids=["as written", "rewritten"])
def test_products(check, random, rows, inner, cols, flags):
    a, b = random.normal(size=(rows, inner)), random.normal(size=(inner, cols))
    a[0, 0], b[0, -1] = 0, np.nan  # a product that skipped zeros would lose this NaN
    expected = dict.fromkeys(["A %*% B", "t(At) %*% B", "A %*% t(Bt)"], a @ b)
    if rows <= 300:
        expected |= dict.fromkeys(["A %*% t(A)", "t(At) %*% At"], a @ a.T)
    check(expected, tolerance=1e-10, flags=flags, A=a, B=b, At=a.T, Bt=b.T)


SYSTEM_SHAPES = [(1, 1), (2, 2), (4, 4), (8, 8), (9, 9), (70, 70), (2, 1), (6, 5), (100, 5), (5000, 5), (2100, 70)]


@pytest.mark.parametrize("shape", SYSTEM_SHAPES)
@pytest.mark.parametrize("right_sides", [1, 3])
def test_solve_is_accurate_at_any_scale(check, random, shape, right_sides):
    a, b = random.normal(size=shape), random.normal(size=(shape[0], right_sides))
    columns = 10.0 ** random.integers(-12, 12, (1, shape[1]))
    x = np.linalg.lstsq(a, b)[0]
    expected = dict.fromkeys(["solve(A, B)", "solve(A * c, B) * t(c)", "solve(A * 1e-200, B * 1e-200)"], x)
    if shape[0] == shape[1]:
        expected["solve(A * c * t(c), B * t(c)) * t(c)"] = x
    check(expected, tolerance=1e-8, A=a, B=b, c=columns)


@pytest.mark.parametrize("shape", [shape for shape in SYSTEM_SHAPES if shape[1] > 2])
@pytest.mark.parametrize("system", ["A, y", "A * c, y", "t(A) %*% A, t(A) %*% y", "t(A * c) %*% (A * c), t(c)"])
def test_solve_refuses_collinear_columns(evaluate, random, shape, system):
    a = random.normal(size=shape)
    a[:, 1] = 0.3 * a[:, 0] - 1.7 * a[:, -1]
    columns = 10.0 ** random.integers(-9, 9, (1, shape[1]))
    assert "is singular" in evaluate([f"solve({system})"], status=1, A=a, y=a[:, :1] + 1, c=columns)


def test_solve_sees_a_small_difference_of_large_columns(evaluate, random):
    start, duration = 1.7e9 + random.integers(0, 1000, 50), random.integers(0, 60, 50)
    a = np.column_stack([start, start + duration, duration])
    assert "column 3 is a linear combination" in evaluate(["solve(A, A[, 1])"], status=1, A=a)


def test_solve_accepts_hard_but_sound_systems(check, random):
    design = np.column_stack([1.7e9 + np.arange(100.0), random.normal(size=100), np.ones(100)])
    y = design[:, :1] - 1.7e9 + 2 * design[:, 1:2]
    hilbert = scipy.linalg.hilbert(9)
    expected = {"solve(X, y)": [[1], [2], [-1.7e9]], "solve(H, rowSums(H))": np.ones((9, 1))}
    check(expected, tolerance=1e-4, X=design, y=y, H=hilbert)


@pytest.mark.parametrize("shape", SYSTEM_SHAPES)
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_solve_passes_nan_on(check, random, shape, value):
    a = random.normal(size=shape)
    bad = a.copy()
    bad.flat[random.integers(a.size)] = value
    expected = dict.fromkeys(["solve(Bad, A[, 1])", "solve(A, rowSums(Bad * 0))"], np.full((shape[1], 1), np.nan))
    check(expected, A=a, Bad=bad)


@pytest.mark.parametrize("size", [1, 2, 5, 8, 9, 60])
def test_eigen(check, random, size):
    half = random.normal(size=(size, size))
    a = half + half.T
    expected = {"w": np.linalg.eigvalsh(a)[:, None], "V %*% diag(w) %*% t(V)": a, "t(V) %*% V": np.eye(size)}
    check(expected, setup="[w, V] = eigen(A)", A=a)


@pytest.mark.parametrize("shape", [(4, 6), (300, 20), (70_000, 4)])
def test_rearranging(check, random, shape):
    a = random.integers(0, 5, shape).astype(float)
    changed = a.copy()
    changed[1:, 1:3] = a[:-1, :2]
    expected = {
        "t(A)": a.T,
        "cbind(A, A[, 2], A)": np.hstack([a, a[:, 1:2], a]),
        "rbind(A[2, ], A)": np.vstack([a[1:2], a]),
        "matrix(A, rows=nrow(A) / 2, cols=ncol(A) * 2, byrow=FALSE)": a.reshape(len(a) // 2, -1, order="F"),
        "B": changed,
        "order(target=A, by=2)": a[np.argsort(a[:, 1], kind="stable")],
        "order(target=A, by=seq(3, 2), decreasing=TRUE, index.return=TRUE)": np.lexsort(-a[:, 1:3].T)[:, None] + 1,
        'removeEmpty(target=A, margin="rows", select=A[, 1] != as.scalar(A[1, 1]))': a[a[:, 0] != a[0, 0]],
        "rowIndexMax(A)": shape[1] - a[:, ::-1].argmax(axis=1, keepdims=True),
        "table(A[, 1] + 1, A[, 2] + 1, A[, 3], 5, 5)": np.histogram2d(*a.T[:2], range(6), weights=a[:, 2])[0],
    }
    check(expected, setup="B = A; B[2:nrow(A), 2:3] = B[1:nrow(A) - 1, 1:2]", A=a)


@pytest.mark.parametrize("count", [4, 101, 70_000])
def test_statistics(check, random, count):
    x, weights = random.normal(size=count), random.integers(1, 4, count)
    repeated = np.repeat(x, weights)
    groups = np.arange(count) % 2 + 1
    expected = {
        "median(x)": np.median(x),
        "median(x, w)": np.median(repeated),
        "quantile(x, w, seq(1, 3) / 4)": np.quantile(repeated, [[0.25], [0.5], [0.75]], method="inverted_cdf"),
        "interQuartileMean(x, w)": scipy.stats.trim_mean(np.repeat(repeated, 4), 0.25),
        "mean(x, w)": repeated.mean(),
        "moment(x, 2)": x.var(),
        "moment(x, w, 3)": scipy.stats.moment(repeated, 3),
        'aggregate(target=x + 1e3, groups=g, fn="variance")': [[x[groups == g].var(ddof=1)] for g in (1, 2)],
        'aggregate(target=x, groups=g, weights=w, fn="sum")': [[(x * weights)[groups == g].sum()] for g in (1, 2)],
    }
    check(expected, tolerance=1e-10, x=x, w=weights, g=groups)


def test_rand_follows_its_distributions(evaluate):
    settings = ["min=2, max=5", 'pdf="normal"', 'pdf="poisson", lambda=3', 'pdf="poisson", lambda=80', "sparsity=0.2"]
    draws = evaluate([f"rand(rows=5000, cols=10, seed=1, {setting})" for setting in settings])
    uniform, normal, few, many, sparse = (draw.ravel() for draw in draws)
    assert scipy.stats.kstest(uniform, scipy.stats.uniform(2, 3).cdf).pvalue > 1e-3
    assert scipy.stats.kstest(normal, scipy.stats.norm.cdf).pvalue > 1e-3
    for counts, mean in [(few, 3), (many, 80)]:
        observed = np.bincount(counts.astype(int)).cumsum() / len(counts)
        assert_allclose(observed, scipy.stats.poisson.cdf(np.arange(len(observed)), mean), atol=0.01)
    assert np.mean(sparse != 0) == pytest.approx(0.2, abs=0.01)
    assert abs(np.corrcoef(uniform[1:], uniform[:-1])[0, 1]) < 0.02


def test_results_are_the_same_on_any_number_of_threads(evaluate):
    setup = 'X = rand(rows=200000, cols=5, pdf="normal", seed=1); W = rand(rows=600, cols=600, seed=2)'
    expressions = [
        *["sum(exp(X))", "colSums(X)", "moment(X[, 1], 4)", "median(X[, 2])", "t(X) %*% X"],
        *["solve(X[, 1:4], X[, 5])", "rowSums(W %*% W)", "solve(W, W[, 1] + 1)", "solve(W[, 1:100], W[, 101])"],
    ]
    alone, together = (evaluate(expressions, setup, flags=["--no-fuse", "--threads", count]) for count in (1, 5))
    for text, first, second in zip(expressions, alone, together, strict=True):
        assert_array_equal(first, second, err_msg=text)
