"""scale, cor, pca, kmeans and alsCG with their twins, against NumPy and SciPy."""

import numpy as np
import pytest
import scipy.cluster.vq
import scipy.stats
from numpy.testing import assert_allclose, assert_array_equal


@pytest.fixture
def x(random):
    return random.normal(size=(90, 4)) @ random.normal(size=(4, 4)) + [0, 5, 1e7, -2]


def test_scale(dml, x):
    x[::2, 0] = 0
    script = """[Z, C, S] = scale(X); again = scaleApply(X, C, S)
        [R, C, S] = scale(X, FALSE); R2 = scaleApply(X, C, S); [D] = scale(X=X, scale=FALSE)"""
    z, again, rms, rms_again, deviations = dml(script, "Z again R R2 D", X=np.column_stack([x, np.full(90, 0.1)]))
    assert_allclose(z[:, :4], scipy.stats.zscore(x, ddof=1), atol=1e-7)
    assert_allclose(rms[:, :4], x / np.sqrt(np.sum(x**2, axis=0) / 89), rtol=1e-12)
    assert_allclose(deviations[:, :4], x - x.mean(axis=0), atol=1e-7)
    assert_array_equal(z[:, 4], 0)
    assert_array_equal([again, rms_again], [z, rms])


def test_cor(dml, x):
    x = np.column_stack([x, -3 * x[:, 0]])
    got = dml("R = cor(X)", "R", X=np.column_stack([x, np.full(90, 0.1)]))
    assert_allclose(got[:5, :5], np.corrcoef(x.T), atol=1e-12)
    assert_array_equal(np.diag(got), [1, 1, 1, 1, 1, np.nan])
    assert np.nanmax(np.abs(got)) == 1
    assert np.isnan([got[5], got[:, 5]]).all()


@pytest.mark.parametrize(("center", "scale"), [(True, True), (True, False), (False, False)])
def test_pca_agrees_with_the_svd(dml, x, center, scale):
    script = f"""[scores, V, C, S] = pca(X, 3, {str(center).upper()}, {str(scale).upper()})
        A = pcaTransform(X, V, C, S); B = pcaTransform(X=X, Components=V, Centering=C, ScaleFactor=S)"""
    components, *scores = dml(script, "V scores A B", X=x)
    z = (x - center * x.mean(axis=0)) / (x.std(axis=0, ddof=1) if scale else 1)
    expected = np.linalg.svd(z - z.mean(axis=0), full_matrices=False)[2][:3].T
    expected *= np.sign(expected[np.abs(expected).argmax(axis=0), range(3)])
    assert_allclose(components, expected, atol=1e-9)
    assert_allclose(scores, [z @ expected] * 3, rtol=1e-7, atol=1e-7)


@pytest.mark.parametrize(("rows", "offset"), [(60, 0), (900, 1.7e9)])
def test_kmeans_finds_planted_clusters(dml, random, rows, offset):
    planted = np.arange(rows) % 5
    x = 12 * np.eye(5)[planted] + random.normal(size=(rows, 5)) + offset
    script = "[C, Y] = kmeans(X=X, k=5, runs=3, seed=1); again = kmeansPredict(X, C)"
    centroids, labels, again = dml(script, "C Y again", X=x)
    found = labels[:, 0].astype(int) - 1
    assert_array_equal(found, found[:5][planted])
    assert_allclose(centroids[found[:5]], [x[planted == i].mean(axis=0) for i in range(5)], rtol=0, atol=1e-5)
    assert_array_equal(again, labels)


def test_kmeans_is_as_good_as_scipy_on_shapeless_data(dml, random):
    x = random.random((500, 3))
    centroids, labels = dml("[C, Y] = kmeans(X=X, k=6, eps=0, seed=3)", "C Y", X=x)
    nearest, distances = scipy.cluster.vq.vq(x, centroids)
    assert_array_equal(labels[:, 0], nearest + 1)
    assert_allclose(scipy.cluster.vq.kmeans2(x, centroids, iter=1, minit="matrix")[0], centroids, rtol=1e-12)
    theirs = scipy.cluster.vq.vq(x, scipy.cluster.vq.kmeans(x, 6, iter=10, rng=random)[0])[1]
    assert np.sum(distances**2) <= 1.02 * np.sum(theirs**2)


def test_kmeans_looks_beyond_a_sample_of_equal_rows(dml):
    x = np.zeros((5000, 1))
    x[[7, 4000], 0] = [5, 9]
    assert sorted(dml("[C] = kmeans(X=X, k=3, runs=1, seed=1)", "C", X=x)[:, 0]) == [0, 5, 9]


@pytest.mark.parametrize("reg_type", ["L2", "wL2"])
def test_als_reaches_a_stationary_point(dml, random, reg_type):
    seen = random.random((40, 30)) < 0.4
    seen[3], seen[:, 5] = False, False
    x = seen * (random.normal(size=(40, 2)) @ random.normal(size=(2, 30)) + 0.1 * random.normal(size=(40, 30)))
    u, v = dml(f'[U, V] = alsCG(X=X, rank=2, regType="{reg_type}", reg=0.3, maxi=300, thr=0)', "U V", X=x)
    by_row, by_column = (seen.sum(axis=1)[:, None], seen.sum(axis=0)) if reg_type == "wL2" else (1, 1)
    errors = seen * (x - u @ v)
    assert_allclose(errors @ v.T, 0.3 * by_row * u, atol=1e-5)
    assert_allclose(u.T @ errors, 0.3 * by_column * v, atol=1e-5)
    assert np.sum(errors**2) < 0.5 * np.sum(x**2)
    assert_allclose(np.append(u[3], v[:, 5]), 0, atol=1e-6)


@pytest.mark.parametrize("level", [1e-3, 1e4])
def test_als_fills_in_a_matrix_of_low_rank(dml, random, level):
    whole = level * (1 + random.random((70, 3))) @ random.normal(size=(3, 50))
    seen = random.random(whole.shape) < 0.5
    script = "[U, V] = alsCG(X=X, rank=3, reg=0); P = alsCGPredict(cells=cells, U=U, V=V)"
    predicted = dml(script, "P", X=whole * seen, cells=np.argwhere(~seen) + 1)
    assert_allclose(predicted[:, 0], whole[~seen], atol=1e-5 * level)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("scaleApply(X, X[1, 1:2], X[1, ])", "Centering must be empty or 1x4, like a row of X, but is 1x2"),
        ("cor(X[1, ])", "too few rows: 1 for a correlation"),
        ("pca(X, 5)", "K must be from 1 to the 4 columns of X, but is 5"),
        ("pca(X[1:2, ])", "too few rows: 2 for 2 components"),
        ("pcaTransform(X)", "a row for each of the 4 columns of X, but have 0"),
        ("kmeans(X, 91)", "too few rows: 90 for 91 clusters"),
        ("kmeans(X[, 1] > 0, 3)", "too few distinct rows: 2 for 3 clusters"),
        ("kmeans(X=X, max_iter=1)", "no convergence in 1 steps; raise max_iter"),
        ("kmeansPredict(X, t(X))", "the 4 columns of X, but is 4x90"),
        ('alsCG(X, 2, "L1")', "regType must be L2 or wL2, but is L1"),
        ("alsCG(0 * X)", "X has no observations"),
        ('alsCGPredict(matrix("1 91", 1, 2), X, t(X))', "the model has no column 91.0: it has 1 to 90"),
        ('alsCGPredict(matrix("1.5 1", 1, 2), X, t(X))', "the model has no row 1.5"),
    ],
)
def test_failures(failure, x, call, message):
    assert message in failure(f"[A] = {call}", X=x)
