"""The other forecasting methods against statsmodels, and what holds for all: twins, awkward series and replays."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose
from statsmodels.tsa.ar_model import AutoReg
from statsmodels.tsa.holtwinters import SimpleExpSmoothing
from statsmodels.tsa.statespace.sarimax import SARIMAX

ROOT = Path(__file__).resolve().parents[2]
NAN = np.nan
VARIANTS = [
    ("seasonalNaive", {"season": 4}),
    ("croston", {}),
    ("ets", {"season": 4}),
    ("ets", {"season": 4, "multiplicative": 1, "trend": "linear"}),
    ("ets", {"trend": "none"}),
    ("autoreg", {"lags": 4}),
]


def columns(fit):
    return np.column_stack([fit["forecast"], fit["lower"], fit["upper"]])


def expected_columns(prediction):
    return np.column_stack([prediction.predicted_mean, prediction.conf_int(alpha=0.1)])


@pytest.mark.parametrize("missing", [[], [9, 22, 26, 29]])
def test_seasonal_naive_is_a_seasonal_random_walk(per_series, random, missing):
    y = random.normal(size=30)
    y[missing] = NAN
    (fit,) = per_series("seasonalNaive", [y], season=4, h=11, level=0.9)
    variance = np.nanmean((y[4:] - y[:-4]) ** 2)
    walk = SARIMAX(y, order=(0, 0, 0), seasonal_order=(0, 1, 0, 4)).filter([variance])
    assert_allclose(columns(fit), expected_columns(walk.get_forecast(11)), atol=1e-7)


@pytest.mark.parametrize(("sba", "factor"), [(0, 1), (1, 0.9)])
def test_croston_is_a_ratio_of_two_smoothings(per_series, random, sba, factor):
    y = random.poisson(0.3, 80) * random.uniform(1, 5, 80)

    def smoothed(values):
        model = SimpleExpSmoothing(values, initialization_method="known", initial_level=values[0])
        return model.fit(smoothing_level=0.2, optimized=False).forecast(1)[0]

    rate = factor * smoothed(y[y > 0]) / smoothed(np.diff(np.flatnonzero(y), prepend=-1.0))
    for fit in per_series("croston", [y, np.insert(y, [0, 17, 80], NAN)], h=3, alpha=0.2, sba=sba):
        assert_allclose(fit["forecast"], [rate] * 3, rtol=1e-12)


@pytest.mark.parametrize("regressors", [0, 2])
def test_autoreg_matches(dml, random, regressors):
    x = random.normal(size=(130, 2))
    y = 20 + np.convolve(random.normal(size=120) + x[:120] @ [1, -2], 0.7 ** np.arange(20))[:120]
    given = "X=X, Xnew=Xnew" if regressors else "h=10"
    script = f"[f, l, u, ar, B] = autoreg(y, lags=3, level=0.9, {given}); all = cbind(f, l, u)"
    got, ar, b = dml(script, "all ar B", y=y, X=x[:120], Xnew=x[120:])
    expected = AutoReg(y, 3, exog=x[:120] if regressors else None).fit()
    assert_allclose(np.r_[b[-1], ar[:, 0], b[:-1, 0]], expected.params, rtol=1e-9)
    prediction = expected.get_prediction(120, 129, exog_oos=x[120:] if regressors else None)
    assert_allclose(got, expected_columns(prediction), rtol=1e-9)


def test_autoreg_leaves_out_incomplete_rows_and_dependent_terms(dml, random):
    y, x = random.normal(size=(2, 50))
    y[10] = x[20] = NAN
    script = "[f, l, u, ar, B] = autoreg(y, X=cbind(matrix(0.1, 50, 1), x, 3 * x + 1)); steps = nrow(f)"
    ar, b, steps = dml(script, "ar B steps", y=y, x=x)
    rows = np.column_stack([y[:-1], x[1:], np.ones(49), y[1:]])
    rows = rows[np.isfinite(rows).all(axis=1)]
    lag, slope, intercept = np.linalg.lstsq(rows[:, :3], rows[:, 3])[0]
    assert_allclose(np.r_[ar[:, 0], b[:, 0]], [lag, 0, slope, 0, intercept], rtol=1e-10)
    assert steps == 0


def test_autoreg_continues_exact_patterns(per_series):
    series = [3.0 * np.arange(46), np.tile([1.0, 5.0], 23)]
    for fit, y in zip(per_series("autoreg", [y[:40] for y in series], lags=5, h=6), series, strict=True):
        assert_allclose(fit["forecast"], y[40:], rtol=1e-10)


@pytest.mark.parametrize(
    ("script", "same"),
    [
        (
            """[f, l, u, sigma, state, age] = seasonalNaive(y[1:41, ], 4, h=6)
            [again, l2, u2] = seasonalNaivePredict(state=state, age=age, sigma=sigma, h=6)
            [later, l3, u3] = seasonalNaivePredict(state=state, age=age, sigma=sigma, h=6, y=y[42:50, ])""",
            "seasonalNaive(y, 4, h=6)",
        ),
        (
            """y = y * (y > 10.5); [f, alpha, sba, state] = croston(y[1:41, ], h=6, sba=TRUE); u = f
            again = crostonPredict(state=state, alpha=alpha, sba=sba, h=6); u2 = again
            later = crostonPredict(state=state, alpha=alpha, sba=sba, h=6, y=y[42:50, ])""",
            "croston(y, h=6, sba=TRUE)",
        ),
        (
            """S = matrix(1, 4, 1)
            [f, l, u, a, b, g, p, m, sigma, state] = ets(y[1:41, ], 4, 6, 0.95, "damped", TRUE, .3, .1, .2, .9, 9, 0, S)
            [again, l2, u2] = etsPredict(state, a, b, g, p, m, sigma, h=6)
            [later, l3, u3] = etsPredict(state, a, b, g, p, m, sigma, h=6, y=y[42:50, ])""",
            'ets(y, 4, 6, 0.95, "damped", TRUE, .3, .1, .2, .9, 9, 0, S)',
        ),
        (
            """[f, l, u, ar, B, sigma, state] = autoreg(y[1:41, ], 3, h=6)
            [again, l2, u2] = autoregPredict(state=state, ar=ar, B=B, sigma=sigma, h=6)
            [later, l3, u3] = autoregPredict(state=state, ar=ar, B=B, sigma=sigma, h=6, y=y[42:43, ])""",
            "autoregPredict(rev(y[41:43, ]), ar, B, sigma, h=6)",
        ),
    ],
    ids=["seasonalNaive", "croston", "ets", "autoreg"],
)
def test_a_twin_repeats_the_forecast_and_takes_later_values(dml, random, script, same):
    y = random.normal(10, 1, 50)
    y[[35, 47]] = NAN
    script += f"\n[whole] = {same}; got = cbind(again, u2, later); expected = cbind(f, u, whole)"
    got, expected = dml(script, "got expected", y=y)
    assert np.isfinite(got).all()
    assert_allclose(got, expected, rtol=1e-12)


@pytest.mark.parametrize(("function", "arguments"), VARIANTS)
def test_awkward_series_give_a_sound_forecast_or_a_reason(per_series, random, function, arguments):
    series = [np.full(30, 0.1), np.zeros(30), np.full(30, NAN), np.r_[np.ones(29), np.inf], np.ones(1)]
    for count in [*range(1, 16), 40, 200]:
        noise = random.normal(size=count)
        spike = np.where(np.arange(count) == count // 2, 1e9, 1)
        series += [noise, np.exp(8 * noise), spike, np.where(noise > 0, NAN, 5 - noise), 1.3 ** -np.arange(count)]
        series += [1.0 * (noise > 1), 1.0 + np.arange(count)]
    constant, zeros, missing, infinite, single, *others = per_series(function, series, status=3, h=5, **arguments)

    assert_allclose([constant["forecast"], constant.get("upper", constant["forecast"])], 0.1, rtol=1e-12)
    if "multiplicative" in arguments:
        assert "need a positive y, but row 1 is 0.0" in zeros["_error"]
    else:
        assert zeros["forecast"] == [0] * 5
    assert re.search("too few values|y is missing", missing["_error"])
    assert "y is infinite in row 30" in infinite["_error"]
    assert single["forecast"] == [1] * 5 if function == "croston" else "too few" in single["_error"]
    for fit in others:
        if fit["_error"]:
            assert re.search("too few|y is missing|need a positive y|cannot be negative", fit["_error"])
        elif function == "croston":
            assert 0 <= fit["forecast"][0] < np.inf
        else:
            forecast, lower, upper = columns(fit).T
            assert np.isfinite(columns(fit)).all() and (lower <= forecast).all() and (forecast <= upper).all()


@pytest.mark.parametrize(("function", "arguments"), VARIANTS)
def test_threads_change_no_bit_and_fusion_only_rounding(per_series, random, function, arguments):
    series = [100 + np.cumsum(random.normal(size=60)) + random.normal(size=60) for _ in range(6)]
    flags = [["--threads", "1"], ["--threads", "3"], ["--no-fuse"]]
    one, three, unfused = (per_series(function, series, *words, h=5, **arguments) for words in flags)
    assert one == three
    assert_allclose([fit["forecast"] for fit in one], [fit["forecast"] for fit in unfused], rtol=1e-4)


@pytest.mark.parametrize(("function", "arguments"), VARIANTS)
def test_a_stored_model_forecasts_like_the_fit(fanfold, per_series, tmp_path, random, function, arguments):
    series = random.uniform(1, 2, (2, 30))
    direct = per_series(function, series, h=5, **arguments)
    assert per_series(function, series, h=0, **arguments)[0]["forecast"] == []
    words = ["--by", "k", "--with", "fits.parquet", "--arg", "h=5", "-o", "again.parquet"]
    fanfold("apply", f"{function}Predict", "series.parquet", *words)
    for again, fit in zip(pq.read_table(tmp_path / "again.parquet").to_pylist(), direct, strict=True):
        for name in again.keys() & {"forecast", "lower", "upper"}:
            assert_allclose(again[name], fit[name], rtol=1e-13)


def test_a_stored_autoregression_takes_future_regressors_by_name(fanfold, tmp_path, random):
    a, b, y = random.normal(size=(3, 44))
    pq.write_table(pa.table({"k": [1] * 40, "a": a[:40], "b": b[:40], "y": y[:40]}), tmp_path / "past.parquet")
    pq.write_table(pa.table({"k": [1] * 4, "a": a[40:], "b": b[40:]}), tmp_path / "future.parquet")
    fanfold("apply", "autoreg", "past.parquet", "--by", "k", "--arg", "y=y", "--arg", "X=a,b", "-o", "model.parquet")
    tables = ["--with", "model.parquet", "--with", "future=future.parquet", "--arg", "Xnew=future:b,a"]
    fanfold("apply", "autoregPredict", "past.parquet", "--by", "k", *tables, "-o", "out.parquet")
    x = np.column_stack([a, b])
    expected = AutoReg(y[:40], 1, exog=x[:40]).fit().forecast(4, exog=x[40:])
    assert_allclose(pq.read_table(tmp_path / "out.parquet")["forecast"][0].as_py(), expected, rtol=1e-9)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("autoreg(y, X=y ^ 2, Xnew=seq(1, 3), h=4)", "Xnew must have a row for each of the 4 steps ahead, but has 3"),
        ("autoreg(y, X=y ^ 2, Xnew=cbind(y, y))", "for each of the model's 1 regressors, but has 2"),
        ("autoreg(y, Xnew=y)", "for each of the model's 0 regressors, but has 1"),
        ("autoreg(y, X=y ^ 2, Xnew=1 / (y - 2))", "Xnew is missing or infinite in row 2"),
        ("autoreg(y, X=seq(1, 3))", "X must have a row for each of the 24 rows of y, but has 3"),
        ("autoreg(y, lags=12)", "too few rows: 24 for 12 lags"),
        ("autoreg(replace(target=y, pattern=23, replacement=NaN), lags=2)", "y is missing in row 23"),
        ("seasonalNaive(ifelse(y %% 4 == 2, NaN, y), 4)", "y is missing in row 22 and at that place in every cycle"),
        ("croston(3 - y)", "demand cannot be negative, but row 4 of y is -1.0"),
        ("croston(y, alpha=2)", "alpha must be from 0 to 1"),
        ("crostonPredict(y, 0.1, FALSE)", "state must be 3x1, but is 24x1"),
        ("etsPredict(t(y), 0.1, 0, 0, 1, FALSE, 1)", "state must be a column of a level, a trend and any seasons"),
    ],
)
def test_bad_arguments_are_named(failure, call, message):
    assert message in failure(f"y = seq(1, 24); [f] = {call}")


def test_the_manual_s_script_runs(fanfold):
    (script,) = re.findall(r"```r\n(.*?)```", (ROOT / "docs/forecasting.md").read_text(), re.DOTALL)
    y = np.array([3.0, 5, 4, 6, 8, 7])
    model = SimpleExpSmoothing(y, initialization_method="known", initial_level=3)
    alphas = np.arange(1, 10) / 10
    losses = [np.abs(model.fit(smoothing_level=alpha, optimized=False).resid).sum() for alpha in alphas]
    assert float(fanfold("run", "-s", script).stdout) == pytest.approx(alphas[np.argmin(losses)])
