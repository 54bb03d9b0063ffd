"""What holds for every bundled function: its documentation, its twin, and its behaviour under `apply`."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose

ROOT = Path(__file__).resolve().parents[2]
NAMES = sorted((path.stem for path in (ROOT / "stdlib").glob("*.dml")), key=str.lower)

# Each fitting function's arguments beside X, its twin, and the results that make up the model.
FITS = {
    "ols": ("y=y", "olsPredict", "B"),
    "olsSummary": ("y=y", "olsPredict", "B"),
    "logistic": ("y=y", "logisticPredict", "B"),
    "lm": ("y=y icpt=1", "lmPredict", "B"),
    "lmDS": ("y=y", "lmPredict", "B"),
    "lmCG": ("y=y icpt=2 tol=1e-12", "lmPredict", "B"),
    "glm": ("Y=y dfam=2 icpt=2", "glmPredict", "B"),
    "glmSummary": ("y=y family=poisson", "glmSummaryPredict", "estimate"),
    "logisticSummary": ("y=y", "logisticPredict", "B"),
    "multiLogReg": ("Y=y", "multiLogRegPredict", "B"),
    "l2svm": ("Y=y intercept=TRUE", "l2svmPredict", "W"),
    "kmeans": ("k=3 seed=1 runs=1", "kmeansPredict", "C"),
    "pca": ("", "pcaTransform", "Components Centering ScaleFactor"),
    "scale": ("", "scaleApply", "Centering ScaleFactor"),
    "alsCG": ("rank=1 reg=0.1 maxi=5", "alsCGPredict", "U V"),
    "cor": ("", None, "Y"),
}
# The same for those that take a series in place of X.
FORECASTS = {
    "seasonalNaive": ("", "seasonalNaivePredict", "state age sigma"),
    "croston": ("", "crostonPredict", "state alpha sba"),
    "ets": ("", "etsPredict", "state alpha beta gamma phi multiplicative sigma"),
    "autoreg": ("", "autoregPredict", "state ar B sigma"),
}


def entries(page, title):
    """From each name in a section of a function's page to its description."""
    section = page.split(f"\n{title}:\n")[1].split("\n\n")[0]
    return dict(re.findall(r"^  \S+ (\w+).*((?:\n {6}.*)*)", section, re.MULTILINE))


def test_the_list_has_every_signature_and_summary(fanfold):
    listing = fanfold("functions").stdout
    assert re.findall(r"^(\w+)\(", listing, re.MULTILINE) == NAMES
    assert "ols(X, y, intercept=TRUE) -> B\n    Ordinary least squares, by QR.\n" in listing
    assert "scale(X, center=TRUE, scale=TRUE) -> [Out, Centering, ScaleFactor]\n" in listing
    assert "seed=-1" in listing
    assert max(map(len, listing.splitlines())) <= 100


def test_a_page_joins_continued_lines(fanfold):
    page = " ".join(fanfold("functions", "l2svm").stdout.split())
    assert "where y is 1 for the larger label" in page
    assert "Double epsilon = 0.001 stop after a step" in page
    assert "with 0, reaching maxIterations is no failure Double reg = 1 " in page
    assert page.endswith("Results: Matrix[Double] W a weight for each column of X, and then any intercept")


@pytest.mark.parametrize(
    ("name", "hint"), [("kmean", "did you mean `kmeans`?"), ("forest", "`glm`, "), ("linear_terms", "`lm`, ")]
)
def test_an_unknown_name_is_bad_usage(fanfold, name, hint):
    done = fanfold("functions", name, status=2)
    assert f"the library has no function `{name}`" in done.stderr
    assert hint in done.stderr
    assert not done.stdout


def test_everything_is_documented_and_twins_take_the_model_by_name(fanfold):
    pages = {name: fanfold("functions", name).stdout for name in NAMES}
    fits = FITS | FORECASTS
    manual = (ROOT / "docs/models.md").read_text() + (ROOT / "docs/forecasting.md").read_text()
    assert set(NAMES) == set(fits) | {twin for _, twin, _ in fits.values() if twin}
    for name, page in pages.items():
        assert all(entries(page, "Parameters").values()) and all(entries(page, "Results").values()), name
        assert f"`{name}`" in manual
    for name, (_, twin, model) in fits.items():
        if twin:
            shared = entries(pages[name], "Results").keys() & entries(pages[twin], "Parameters").keys()
            assert shared == set(model.split()), name


@pytest.mark.parametrize("name", FITS)
def test_apply_is_quiet_gives_nan_for_bad_values_and_matches_unfused(fanfold, tmp_path, random, name):
    a, b = random.normal(size=(2, 240))
    y = 1.0 * (a + random.normal(size=240) > 0)
    a[60], b[120], y[180] = np.nan, np.inf, np.nan
    pq.write_table(pa.table({"k": np.arange(240) // 60, "a": a, "b": b, "y": y}), tmp_path / "in.parquet")
    arguments, _, model = FITS[name]
    words = [word for argument in ["X=a,b", *arguments.split()] for word in ("--arg", argument)]

    fits = []
    for flags in ([], ["--no-fuse", "--overwrite"]):
        done = fanfold("apply", name, "in.parquet", "--by", "k", *words, *flags, "--quiet", "-o", "out.parquet")
        assert not done.stderr
        fits.append(pq.read_table(tmp_path / "out.parquet")[model.split()[0]].to_pylist())
    for fit in fits:
        assert [not np.isfinite(values).all() for values in fit] == [False, True, True, "=y" in arguments]
    assert_allclose(fits[0][0], fits[1][0], rtol=1e-7)


def test_predictions_are_nan_only_in_rows_that_hold_it(dml):
    script = """B = matrix("1 2 3", 3, 1); one = matrix(1, 1, 2)
        [M, best] = multiLogRegPredict(X, cbind(B, -B)); [S, sign] = l2svmPredict(X, B)
        all = cbind(olsPredict(X, B), lmPredict(X, B), logisticPredict(X, B), glmPredict(X=X, B=B, dfam=2), M, best,
            S, sign, kmeansPredict(X, cbind(B, B)), pcaTransform(X, t(one)), alsCGPredict(X, B, t(B)))"""
    got = dml(script, "all", X=np.array([[1, 2], [np.nan, 1], [3, 1]]))
    assert np.isnan(got[1]).all()
    assert np.isfinite(got[[0, 2]]).all()


def test_an_intercept_alone_can_be_fitted_and_scored(dml):
    """X has no columns where a group holds only the reference level of its one predictor."""
    script = """X = matrix(0, 4, 0); [B] = glmSummary(X, y, "binomial"); [C] = olsSummary(X, y)
        all = cbind(olsPredict(X, cbind(ols(X, y), C)), lmPredict(X, cbind(lmDS(X, y, 1), lmCG(X, y, 2))),
            logisticPredict(X, cbind(logistic(X, y), multiLogReg(X, y))), glmSummaryPredict(X, B, "binomial"),
            glmPredict(X=X, B=glm(X=X, Y=y, vpow=1, icpt=2), vpow=1))"""
    assert_allclose(dml(script, "all", flags=["--no-fuse"], y=[1, 0, 1, 1]), np.full((4, 8), 0.75), rtol=1e-7)
