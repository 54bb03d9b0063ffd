"""Every fit, stored by `apply` and brought back with --with, gives what its twin gives in the same script."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

# The fit and its options, its response, its results; the twin, the rest of its call, and its first result.
PAIRS = [
    ("ols", "y=real", "B", "olsPredict", "B", "prediction"),
    ("ols intercept=FALSE", "y=real", "B", "olsPredict", "B", "prediction"),
    ("olsSummary", "y=real", "B", "olsPredict", "B", "prediction"),
    ("lm", "y=real", "B", "lmPredict", "B", "yhat"),
    ("lmDS icpt=1", "y=real", "B", "lmPredict", "B", "yhat"),
    ("lmCG icpt=2", "y=real", "B", "lmPredict", "B", "yhat"),
    ("logistic", "y=flag", "B", "logisticPredict", "B", "prediction"),
    ("logisticSummary intercept=FALSE", "y=flag", "B", "logisticPredict", "B", "prediction"),
    ("multiLogReg", "Y=kind", "B", "multiLogRegPredict", "B", "M"),
    ("glm vpow=1 icpt=1", "Y=kind", "B", "glmPredict", "B, vpow=1", "M"),
    ("glm dfam=2 link=3 icpt=2", "Y=flag", "B", "glmPredict", "B, dfam=2, link=3", "M"),
    (
        "glmSummary family=gamma link=log",
        "y=kind",
        "estimate",
        "glmSummaryPredict",
        'estimate, "gamma", "log"',
        "prediction",
    ),
    ("l2svm intercept=TRUE", "Y=flag", "W", "l2svmPredict", "W", "YRaw"),
    ("kmeans k=3 seed=1", "", "C", "kmeansPredict", "C", "Y"),
    ("pca", "", "Components Centering ScaleFactor", "pcaTransform", "Components, Centering, ScaleFactor", "Y"),
    (
        "pca center=FALSE K=1",
        "",
        "Components Centering ScaleFactor",
        "pcaTransform",
        "Components, Centering, ScaleFactor",
        "Y",
    ),
    ("scale scale=FALSE", "", "Centering ScaleFactor", "scaleApply", "Centering, ScaleFactor", "Y"),
]


def as_args(*settings):
    return [word for setting in settings if setting for word in ("--arg", setting)]


def matrix_in(model, name):
    cols = model["_cols"][name]
    return np.reshape(model[name], (-1, cols)) if cols else None


@pytest.mark.parametrize(
    ("fit", "response", "stored", "twin", "rest", "result"), PAIRS, ids=[pair[0] for pair in PAIRS]
)
def test_a_stored_model_scores_reordered_columns(
    fanfold, dml, tmp_path, random, fit, response, stored, twin, rest, result
):
    X = random.normal([0, 1, 2], size=(160, 3))
    real = X @ [1, -2, 0.5] + 2 * random.normal(size=160)
    table = {"key": np.arange(160) % 2, "a": X[:, 0], "b": X[:, 1], "c": X[:, 2], "real": real}
    table |= {"flag": real > -1, "kind": 1 + np.digitize(real, [-2, 0.5])}
    pq.write_table(pa.table(table), tmp_path / "rows.parquet")
    name, *options = fit.split()
    rows = ["rows.parquet", "--by", "key", "--no-fuse"]
    fanfold("apply", name, *rows, *as_args("X=a,b,c", response, *options), "-o", "models.parquet")
    fanfold(
        "apply", twin, *rows, "--with", "models.parquet", "--arg", "X=c,a,b", "--per-row", result, "-o", "o.parquet"
    )

    model = pq.read_table(tmp_path / "models.parquet").to_pylist()[1]
    matrices = {each: matrix_in(model, each) for each in stored.split()}
    empty = "".join(f"{each} = matrix(0, 0, 0)\n" for each, value in matrices.items() if value is None)
    given = {each: value for each, value in matrices.items() if value is not None}
    expected = dml(f"{empty}[R] = {twin}(X, {rest})", "R", flags=["--no-fuse"], X=X[1::2], **given)
    scores = pq.read_table(tmp_path / "o.parquet").drop_columns([*table, "_error"])
    np.testing.assert_allclose(np.column_stack([column.to_numpy() for column in scores.columns])[1::2], expected, 1e-12)


def test_matrix_completion_takes_cells(fanfold, tmp_path, random):
    X = random.uniform(1, 2, size=(6, 3))
    pq.write_table(pa.table({"key": [1] * 6, "a": X[:, 0], "b": X[:, 1], "c": X[:, 2]}), tmp_path / "rows.parquet")
    (tmp_path / "cells.csv").write_text("key,i,j\n1,6,1\n1,2,3\n")
    flags = ["--by", "key", "--no-fuse"]
    fanfold("apply", "alsCG", "rows.parquet", *flags, *as_args("X=a,b,c", "rank=2"), "-o", "models.parquet")
    words = ["--with", "models.parquet", "--arg", "cells=i,j", "--per-row", "prediction", "-o", "o.parquet"]
    fanfold("apply", "alsCGPredict", "cells.csv", *flags, *words)
    [model] = pq.read_table(tmp_path / "models.parquet").to_pylist()
    whole = matrix_in(model, "U") @ matrix_in(model, "V")
    np.testing.assert_allclose(pq.read_table(tmp_path / "o.parquet")["prediction"], whole[[5, 1], [0, 2]])


def test_unsupervised_functions_get_every_indicator(fanfold, tmp_path, random):
    levels = np.array([*"ABC" * 10, *"AC" * 15, *"BC" * 15])
    x = random.normal(size=90)
    pq.write_table(pa.table({"key": np.arange(90) // 30, "x": x, "c": levels}), tmp_path / "rows.parquet")
    rows = ["rows.parquet", "--by", "key", "--no-fuse", "--arg", "X=cat(c),x"]
    fanfold("apply", "cor", *rows, "-o", "cor.parquet")
    with np.errstate(invalid="ignore"):
        expected = [np.corrcoef(part.T) for part in np.split(np.column_stack([levels == "B", levels == "C", x]), 3)]
    found = [matrix_in(model, "Y") for model in pq.read_table(tmp_path / "cor.parquet").to_pylist()]
    np.testing.assert_allclose(found, expected, atol=1e-12)

    fanfold("apply", "pca", *rows, "-o", "pca.parquet")
    fanfold("apply", "pcaTransform", *rows, "--with", "pca.parquet", "--per-row", "Y", "-o", "o.parquet")
    fitted = [matrix_in(model, "XReduced") for model in pq.read_table(tmp_path / "pca.parquet").to_pylist()]
    np.testing.assert_allclose(pq.read_table(tmp_path / "o.parquet")["Y_1"], np.vstack(fitted)[:, 0], atol=1e-12)


@pytest.mark.parametrize(("name", "result"), [("scale", "mine"), ("ols", "B_x")])
def test_a_file_comes_before_a_bundled_function_that_is_newer(fanfold, tmp_path, name, result):
    (tmp_path / name).write_text("f = function(Matrix[Double] X, Matrix[Double] y) return (Double mine) { mine = 1 }")
    (tmp_path / "t.csv").write_text("k,x,y\n1,1,2\n1,2,5\n")
    assert fanfold("apply", name, "t.csv", "--by", "k", *as_args("X=x", "y=y")).stdout.startswith(f"k,{result},")
