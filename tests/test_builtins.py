"""The unfused operators against NumPy and SciPy, on shapes that reach each of their code paths."""

import collections
import itertools

import numpy as np
import pytest
import scipy.linalg
import scipy.special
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


@pytest.mark.parametrize("shape", [(2, 2), (3, 21), (2, 9000), (9000, 3)])
def test_spread_loses_no_digits_far_from_zero(check, random, shape):
    a = random.integers(-999, 999, shape) / 64  # so that adding 1e9 rounds nothing
    weights = random.integers(1, 4, shape[0])
    expected = {
        "cov(B[, 1], B[, 2])": np.cov(a[:, 0], a[:, 1])[0, 1],
        "cov(B[, 1], B[, 2], w)": np.cov(a[:, 0], a[:, 1], fweights=weights)[0, 1],
    }
    for name, reduce in [("var", np.var), ("sd", np.std)]:
        expected[f"{name}(B)"] = reduce(a, ddof=1)
        expected[f"row{name.title()}s(B)"] = reduce(a, ddof=1, axis=1, keepdims=True)
        expected[f"col{name.title()}s(B)"] = reduce(a, ddof=1, axis=0, keepdims=True)
    check(expected, setup="B = A + 1e9", A=a, w=weights)


@pytest.mark.parametrize("shape", [(1, 1), (4, 6), (7, 2), (3001, 6)])
def test_products_parts_and_pairings(check, random, shape):
    a = np.exp(random.normal(0, 0.1, shape)) * random.choice([-1, 1], shape)
    u, v = a[:, :1], a[:1]
    bias = random.normal(size=(max(1, shape[1] // 2), 1))
    stretched = np.repeat(bias, shape[1] // len(bias))
    recurrence = itertools.accumulate(u[:, 0], lambda y, x: x + 0.5 * x * y)
    expected = {
        "prod(A)": a.prod(),
        "rowProds(A)": a.prod(axis=1, keepdims=True),
        "colProds(A)": a.prod(axis=0, keepdims=True),
        "cumprod(A)": a.cumprod(axis=0),
        "cummin(A)": np.minimum.accumulate(a),
        "cummax(A)": np.maximum.accumulate(a),
        "cumsumprod(cbind(A[, 1], A[, 1] / 2))": np.vstack(list(recurrence)),
        "rev(A)": a[::-1],
        "trace(t(A) %*% A)": (a * a).sum(),
        "upper.tri(target=A)": np.triu(np.ones(shape), 1),
        "upper.tri(target=A, diag=TRUE, values=TRUE)": np.triu(a),
        "lower.tri(target=A, diag=TRUE)": np.tril(np.ones(shape)),
        "lower.tri(target=A, values=TRUE)": np.tril(a, -1),
        'outer(A[, 1], A[1, ], "-")': u - v,
        'outer(A[, 1], A[1, ], "<=")': u <= v,
        'outer(A[, 1], A[1, ], "min")': np.minimum(u, v),
        'ppred(A, 1, ">")': a > 1,
        "bias_add(A, b)": a + stretched,
        "bias_multiply(A, b)": a * stretched,
    }
    check(expected, A=a, b=bias)


def test_bit_operations(check, random):
    a, b = random.integers(-(2**20), 2**20, (9, 5)), random.integers(0, 11, (1, 5))
    expected = {
        "bitwAnd(A, rev(A))": a & a[::-1],
        "bitwOr(A * 1.0000001, 6.9)": a | 6,
        "bitwXor(B, A)": a ^ b,
        "bitwShiftL(A, B)": a << b,
        "bitwShiftR(A, B)": a >> b,
        'outer(A[, 1], B, "bitwAnd")': a[:, :1] & b,
    }
    check(expected, A=a, B=b)


@pytest.mark.parametrize("shape", [(1, 1), (6, 9), (30_000, 3)])
def test_distinct_values(check, random, shape):
    a = random.choice([np.nan, -np.inf, -0.0, *range(-3, 9)], shape)
    expected = {"unique(A)": np.unique(a)[:, None], "countDistinct(A)": len(np.unique(a))}
    columns = [np.unique(column) for column in a.T]
    padded = np.array(list(itertools.zip_longest(*columns, fillvalue=0)))
    counts = np.array([[len(column) for column in columns]])
    expected |= {'unique(A, dir="c")': padded, 'unique(t(A), dir="r")': padded.T}
    expected |= {"colCountDistinct(A)": counts, "rowCountDistinct(t(A))": counts.T, 'countDistinct(A, dir="c")': counts}
    check(expected, A=a)


@pytest.mark.parametrize(("population", "size"), [(4, 4), (5, 2), (30, 2)])
def test_sample_makes_every_draw_equally_likely(evaluate, population, size):
    setup = f"S = matrix(0, 9000, {size}); for (i in 1:9000) S[i, ] = t(sample({population}, {size}, i))"
    without, with_repeats = evaluate(["S", f"sample({population}, 9000, TRUE, 1)"], setup)
    counts = collections.Counter(map(tuple, without))
    possible = list(itertools.permutations(range(1, population + 1), size))
    assert set(counts) <= set(possible)
    assert scipy.stats.chisquare([counts[draw] for draw in possible]).pvalue > 1e-3
    values, counts = np.unique(with_repeats, return_counts=True)
    assert_array_equal(values, np.arange(1, population + 1))
    assert scipy.stats.chisquare(counts).pvalue > 1e-3


@pytest.mark.parametrize("size", [1, 2, 7, 48, 49])
def test_square_factorizations(check, random, size):
    a = random.normal(size=(size, size))
    positive = a @ a.T + np.eye(size)
    permutation, lower, upper = scipy.linalg.lu(a)
    expected = {
        "inv(A)": np.linalg.inv(a),
        "det(A)": np.linalg.det(a),
        "det(diag(c) %*% A)": np.linalg.det(a),
        "cholesky(S)": np.linalg.cholesky(positive),
        "P": permutation.T,
        "L": lower,
        "U": upper,
        "t(P0) %*% L0 %*% U0": a * (np.arange(size) > 0),
    }
    quarter = size // 4
    scales = np.repeat([1e100, 1e-100, 1], [quarter, quarter, size - 2 * quarter])
    setup = "[P, L, U] = lu(A); [P0, L0, U0] = lu(A * t(seq(1, nrow(A)) > 1))"
    check(expected, tolerance=1e-9, setup=setup, A=a, S=positive, c=scales)


@pytest.mark.parametrize("size", [3, 60])
def test_cholesky_names_the_block_that_is_not_positive(evaluate, size):
    a = np.eye(size)
    a[1, 2] = a[2, 1] = 2
    assert f"the leading 3x3 block of this {size}x{size} one" in evaluate(["cholesky(A)"], status=1, A=a)


@pytest.mark.parametrize(
    "shape", [(1, 1), (5, 1), (3, 3), (8, 8), (200, 6), (4, 30), (9, 9), (33, 33), (70, 40), (40, 70)]
)
@pytest.mark.parametrize("kind", ["full", "rank one", "zero", "huge", "tiny"])
def test_svd_and_qr(evaluate, random, shape, kind):
    a = random.normal(size=shape)
    a = {"rank one": np.sign(a[:, :1]) @ a[:1], "zero": 0 * a}.get(kind, a)
    scale = {"huge": 1e250, "tiny": 1e-250}.get(kind, 1)
    u, s, v, h, r = evaluate(list("USVHR"), "[U, S, V] = svd(A); [H, R] = qr(A)", A=a * scale)
    q = np.eye(shape[0])
    for j in np.flatnonzero(h.diagonal()):
        q -= np.outer(q @ h[:, j], h[:, j]) / h[j, j]
    pairs = [
        (s / scale, np.diag(np.linalg.svd(a, compute_uv=False))),
        (u @ (s / scale) @ v.T, a),
        *[(basis.T @ basis, np.eye(basis.shape[1])) for basis in (u, v, q)],
        (q @ (r / scale), a),
        (r, np.triu(r)),
    ]
    for got, wanted in pairs:
        assert_allclose(got, wanted, atol=1e-12, strict=True)


@pytest.mark.parametrize(("shape", "scale"), [((5, 1), 1), ((3, 7), 1e250), ((5000, 6), 1e-250), ((90, 70), 1)])
def test_qr_factor(evaluate, random, shape, scale):
    a = random.normal(size=shape)
    r = np.linalg.qr(a, mode="r")
    expected = np.vstack([r * np.sign(r.diagonal())[:, None], np.zeros((shape[1] - len(r), shape[1]))])
    (got,) = evaluate(["qrFactor(A)"], A=a * scale)
    assert_allclose(got / scale, expected, atol=1e-12, strict=True)


def test_dense_only_operators_take_sparse_matrices(check, random):
    size = 300
    columns, weights = random.permutation(size), random.integers(1, 9, size)
    a = np.eye(size)[columns] * weights[:, None]
    expected = {
        "colSds(A)": a.std(axis=0, ddof=1, keepdims=True),
        "unique(A)": np.unique(a)[:, None],
        "colCountDistinct(A)": np.full((1, size), 2),
        "rowSums(rev(upper.tri(target=A, values=TRUE)))": np.triu(a, 1).sum(axis=1, keepdims=True)[::-1],
        "rowSums(inv(A))": np.linalg.inv(a).sum(axis=1, keepdims=True),
        "det(A / w)": np.linalg.det(a / weights[:, None]),
        "diag(S)": np.sort(weights)[::-1, None],
        "abs(diag(R))": a.sum(axis=0)[:, None],
        "diag(cholesky(A %*% t(A)))": weights[:, None],
        "sum(A)": weights.sum(),
    }
    check(
        expected, setup="A = table(seq(1, nrow(c)), c, w); [U, S, V] = svd(A); [H, R] = qr(A)", c=columns + 1, w=weights
    )


DISTRIBUTIONS = [
    ("norm", "normal", "mean=-k, sd=k", lambda k: scipy.stats.norm(-k, k)),
    ("t", "t", "df=k", scipy.stats.t),
    ("chisq", "chisq", "df=k", scipy.stats.chi2),
    ("f", "f", "df1=k, df2=7", lambda k: scipy.stats.f(k, 7)),
    ("exp", "exp", "rate=k", lambda k: scipy.stats.expon(scale=1 / k)),
]


@pytest.mark.parametrize(("name", "dist", "parameters", "reference"), DISTRIBUTIONS)
@np.errstate(divide="ignore")
def test_distributions_are_accurate_in_both_tails(evaluate, name, dist, parameters, reference):
    x = np.array([-np.inf, -300, -20, -1, 0, 1e-9, 0.3, 2, 25, 400, np.inf, np.nan])[:, None]
    p = np.array([0, 1e-30, 1e-8, 0.025, 0.4, 0.9, 1, np.nan])[:, None]
    k = np.array([[0.7, 1, 4, 33.5, 2000]])
    law = reference(k)
    # SciPy finds the upper quantiles of F from 1 - p, which loses the far tail.
    upper_quantiles = 1 / scipy.stats.f(7, k).ppf(p) if name == "f" else law.isf(p)
    expected = {
        f"p{name}(target=x, {parameters})": law.cdf(x),
        f"p{name}(target=x, {parameters}, lower.tail=FALSE)": law.sf(x),
        f"q{name}(target=p, {parameters})": law.ppf(p),
        f"q{name}(target=p, {parameters}, lower.tail=FALSE)": upper_quantiles,
        f'cdf(target=2, dist="{dist}", {parameters}, lower.tail=FALSE)': law.sf(2),
        f'icdf(target=0.3, dist="{dist}", {parameters})': law.ppf(0.3),
    }
    for (text, wanted), got in zip(expected.items(), evaluate(list(expected), x=x, p=p, k=k), strict=True):
        assert_allclose(got, wanted, rtol=1e-10, atol=1e-300, err_msg=text)


def test_gamma_functions(check):
    x = np.array([[-2.5, 1e-9, 0.5, 1, 7, 1e3, 1e200, np.inf, np.nan]])
    check({"lgamma(x)": scipy.special.gammaln(x), "digamma(x)": scipy.special.digamma(x)}, x=x)


def test_results_are_the_same_on_any_number_of_threads(evaluate):
    setup = 'X = rand(rows=200000, cols=5, pdf="normal", seed=1); W = rand(rows=600, cols=600, seed=2)'
    expressions = [
        *["sum(exp(X))", "colSums(X)", "moment(X[, 1], 4)", "median(X[, 2])", "t(X) %*% X"],
        *["solve(X[, 1:4], X[, 5])", "rowSums(W %*% W)", "solve(W, W[, 1] + 1)", "solve(W[, 1:100], W[, 101])"],
        *["var(X)", "colSds(X)", "cov(X[, 1], X[, 2])", "sum(pnorm(X))", "sum(unique(round(X * 1e4)))", "inv(W)"],
        "sum(sample(1000, 200000, TRUE, 3) * X[, 1])",
    ]
    alone, together = (evaluate(expressions, setup, flags=["--no-fuse", "--threads", count]) for count in (1, 5))
    for text, first, second in zip(expressions, alone, together, strict=True):
        assert_array_equal(first, second, err_msg=text)
