"""What compiled functions take and give: NumPy's arrays, SciPy's sparse matrices and data frames."""

import ctypes
import gc
import mmap

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp

import fanfold as ff

pytestmark = pytest.mark.usefixtures("in_own_folder")

CHANGES = {
    "cell": ("X[1, 1] = 7", lambda X: np.where(np.arange(X.size).reshape(X.shape) == 0, 7, X)),
    "native": (
        "for (i in 1:300000) if (i == 299000) X[1, 1] = 7",
        lambda X: np.where(np.arange(X.size).reshape(X.shape) == 0, 7, X),
    ),
    "all": ("X = X + 1", lambda X: X + 1),
    "add": ("X += X", lambda X: 2 * X),
    "rows": ("parfor (i in 1:nrow(X)) X[i, ] = X[i, ] * 2", lambda X: 2 * X),
    "loop": ("for (i in 1:3) X[, 1] = X[, 1] * 2", lambda X: np.c_[8 * X[:, :1], X[:, 1:]]),
    "shape": ("X = matrix(X, length(X), 1)", lambda X: X.reshape(-1, 1)),
    "algebra": ("X = t(X) %*% X + as.scalar(X[nrow(X), ncol(X)])", lambda X: X.T @ X + X[-1, -1]),
    "sums": (
        "X = rowSums(exp(X)) + sum(X) + max(colMeans(X))",
        lambda X: np.exp(X).sum(1)[:, None] + X.sum() + X.mean(0).max(),
    ),
    "arrange": ("X = rev(t(cumsum(X)))", lambda X: X.cumsum(0).T[::-1]),
    "same": ("", lambda X: X),
}
SOURCE = (
    "".join(
        f"{name} = function(Matrix[Double] X) return (Matrix[Double] Y) {{\n{code}\nY = X }}\n"
        for name, (code, _) in CHANGES.items()
    )
    + """
both = function(Matrix[Double] X) return (Matrix[Double] A, Matrix[Double] B, List[Unknown] L) {
  A = X * 2; B = A; L = list(A, A, X)
}
gram = function(Matrix[Double] S) return (Matrix[Double] G, Matrix[Double] totals, Matrix[Double] shifted) {
  G = t(S) %*% S; totals = rowSums(S); shifted = S + 1
}
"""
)


@pytest.fixture(scope="module")
def program():
    return ff.compile(SOURCE)


def guarded(values):
    """A copy that ends where unreadable memory begins, and that crashes whoever writes to it."""
    size = -(-values.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = mmap.mmap(-1, size + mmap.PAGESIZE)
    array = np.frombuffer(memory, np.float64, values.size, size - values.nbytes).reshape(values.shape)
    array[:] = values
    protect, first = ctypes.CDLL(None).mprotect, array.ctypes.data + values.nbytes - size
    assert protect(ctypes.c_void_p(first), ctypes.c_size_t(size), mmap.PROT_READ) == 0
    assert protect(ctypes.c_void_p(first + size), ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
    return array


@pytest.mark.parametrize("fuse", [True, False])
@pytest.mark.parametrize("shape", [(3, 2), (6001, 3), (4099, 1), (131, 67)])
def test_arguments_are_only_read_and_only_within_their_bounds(shape, fuse):
    program = ff.compile(SOURCE, fuse=fuse)
    values = np.random.default_rng(1).normal(size=shape)
    X = guarded(values)
    for name, (_, expected) in CHANGES.items():
        result = program[name](X)
        np.testing.assert_allclose(result, expected(values), atol=1e-9)
        np.testing.assert_array_equal(result, program[name](values))
        assert result.flags.writeable and not np.shares_memory(result, X)


def test_results_share_nothing_and_outlive_their_program():
    X = np.ones((100, 100))
    A, B, L = ff.compile(SOURCE).both(X)
    gc.collect()
    for number, array in enumerate(arrays := [X, A, B, *L]):
        array[:] += 10 * number
    assert [array[-1, -1] for array in arrays] == [1, 12, 22, 32, 42, 51]


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", ">i4", "q", "u8", "f2", "f4", "f8", ">f8", "g", "O"])
def test_types_orders_and_strides(program, dtype):
    X = (np.arange(120 * 90).reshape(120, 90) % 100).astype(dtype)
    frozen = X.copy()
    frozen.flags.writeable = False
    for array in [X, X.T, X[::-2, 1::3], frozen, np.broadcast_to(X[0], (4, 90)), X[:0], X[:, :0]]:
        result = program.same(array)
        np.testing.assert_array_equal(result, array.astype(float), strict=True)
    np.testing.assert_array_equal(program.same(X[:, 1]), X[:, 1:2].astype(float), strict=True)
    assert program.same(X[0, :0]).shape == (0, 1)


def test_things_like_arrays(program):
    expected = np.array([[1, 0.5], [np.nan, 1]])
    columns = {"a": [1, None], "b": [0.5, 1.0]}
    unaligned = np.frombuffer(b"\0" + expected.tobytes(), offset=1).reshape(2, 2)
    for given in [
        unaligned,
        [[1, 0.5], [None, True]],
        np.ma.masked_equal([[1, 0.5], [9, 1]], 9),
        pd.DataFrame(columns),
        pd.DataFrame(columns).convert_dtypes(),
        pl.DataFrame(columns),
        pa.table(columns),
        memoryview(expected),
    ]:
        np.testing.assert_array_equal(program.same(given), expected, strict=True)
    for given in [pd.Series([True, None], dtype="boolean"), pl.Series([True, None]), pa.array([1, None])]:
        np.testing.assert_array_equal(program.same(given), expected[:, :1], strict=True)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (np.ones((2, 2), complex), "must hold real numbers, not complex128"),
        (sp.eye_array(2, dtype=complex), "must hold real numbers, not complex128"),
        (np.array(["1"]), "must hold real numbers, not <U1"),
        (np.array([1, "2"], object), "must hold real numbers, not str"),
        (np.array([1], "M8[D]"), "not datetime64"),
        (np.ones((2, 2, 2)), "must have one or two dimensions, not 3"),
        ([[1], [1, 2]], "is not a matrix"),
        (pd.DataFrame({"a": [1], "when": pd.to_datetime([0])}), "its column `when` holds datetime64"),
        (pl.DataFrame({"a": [1], "b": ["1"]}), "its column `b` holds String"),
        ({1, 2}, "cannot be of type set"),
        (sp.csr_array((1, 2**40)), "has the shape 1x1099511627776"),
    ],
)
def test_what_is_no_matrix(program, given, message):
    with pytest.raises(ff.InputError, match=f"argument `X` of `same` .*{message}"):
        program.same(given)


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "dia", "dok", "lil"])
def test_sparse_formats(program, layout, kind):
    dense = sp.random_array((300, 200), density=0.005, rng=2).toarray()
    G, totals, shifted = program.gram(getattr(sp, f"{layout}_{kind}")(dense))
    assert type(G) is sp.csr_array and G.has_canonical_format and G.data.all()
    np.testing.assert_allclose(G.toarray(), dense.T @ dense)
    np.testing.assert_allclose(totals, dense.sum(1, keepdims=True), strict=True)
    np.testing.assert_array_equal(shifted, dense + 1, strict=True)


@pytest.mark.parametrize("dtype", ["f8", "i1", "?"])
@pytest.mark.parametrize("index", [np.int32, np.int64])
@pytest.mark.parametrize("cols", [4, 5000])
def test_unsorted_repeated_and_zero_entries(program, dtype, index, cols):
    parts = (
        np.array([1, 2, 3, 0, 5, -5]).astype(dtype),
        np.array([3, 0, 3, 1, 2, 2], index),
        np.array([0, 4, 4, 6], index),
    )
    S = sp.csr_array(tuple(part.copy() for part in parts), shape=(3, cols))
    result = program.same.with_options(sparse=True)(S)
    np.testing.assert_array_equal(result.toarray(), S.toarray())
    assert result.nnz == np.count_nonzero(S.toarray())
    for after, before in zip((S.data, S.indices, S.indptr), parts, strict=True):
        np.testing.assert_array_equal(after, before)


def test_sparse_shapes(program):
    assert program.same(sp.coo_array(np.array([0, 2.0, 0]))).tolist() == [[0], [2], [0]]
    assert program.same(sp.csr_array((0, 3))).shape == (0, 3)
    huge = sp.eye_array(300_000, format="csr")
    assert (program.add(huge) != 2 * huge).nnz == 0


def test_which_results_are_sparse(program):
    def sparse_ones(results):
        return [sp.issparse(result) for result in results]

    assert not sp.issparse(program.same(np.eye(100)))
    assert [sp.issparse(program.same(sp.eye_array(size))) for size in (4, 5)] == [False, True]
    S = sp.eye_array(100)
    assert sparse_ones(program.gram.with_options(sparse=False)(S)) == [False, False, False]
    assert sparse_ones(program.gram.with_options(sparse=True)(np.eye(3))) == [True, True, True]
    assert sparse_ones(ff.compile(SOURCE, sparse="totals").gram(S)) == [False, True, False]


@pytest.mark.parametrize("layout", ["csr", "csc"])
@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize(
    ("part", "values"),
    [
        ("indices", [0, 1, 3]),
        ("indices", [0, -1, 2]),
        ("indices", [0, 1]),
        ("indptr", [0, 2, 1, 3]),
        ("indptr", [0, 9, 0, 0]),
        ("indptr", [1, 1, 2, 3]),
        ("indptr", [0, 1, 2, 4]),
        ("indptr", [0, 1, 3]),
    ],
)
def test_malformed_indices(program, layout, dtype, part, values):
    S = sp.eye_array(3, format=layout, dtype=dtype)
    setattr(S, part, np.array(values, np.int32))
    with pytest.raises(ff.InputError, match="argument `X` of `same` is a malformed sparse matrix"):
        program.same(S)


def test_malformed_coordinates(program):
    S = sp.eye_array(3, format="coo")
    S.row[1] = 10**9
    with pytest.raises(ff.InputError, match="malformed sparse matrix"):
        program.same(S)


@pytest.mark.parametrize("storage", [np.array, sp.csr_array])
def test_every_nan_in_a_result_is_the_same(storage):
    program = ff.compile("f = function(Matrix[Double] X, Double x) return (Matrix[Double] X, Double x) { }")
    cells = np.zeros((9, 9))
    cells[2, 3] = -np.nan
    X, x = program.f(storage(cells), -np.nan)
    assert np.array([X[2, 3], x]).tobytes() == np.full(2, np.nan).tobytes()
    assert np.signbit(cells[2, 3])
