"""Exponential smoothing, against statsmodels' ETSModel."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from statsmodels.tsa.exponential_smoothing.ets import ETSModel

METHODS = [
    ("none", None),
    ("linear", None),
    ("damped", None),
    ("none", "add"),
    ("linear", "add"),
    ("damped", "add"),
    ("none", "mul"),
    ("damped", "mul"),
]


def generate(random, count, trend="damped", seasonal="add", season=7):
    """A series that follows the method's own equations, with weights drawn at random."""
    alpha = random.uniform(0.1, 0.7)
    beta = alpha * random.uniform(0, 0.2) * (trend != "none")
    gamma = (1 - alpha) * random.uniform(0, 0.4) * (seasonal is not None)
    phi = 0.9 if trend == "damped" else 1
    level, slope = 1000, random.normal() * (trend != "none")
    seasons = random.normal(0, 15, season) * (seasonal is not None)
    y = np.empty(count)
    for step, error in enumerate(random.normal(0, 3, count)):
        level, slope = level + phi * slope, phi * slope
        y[step] = level + seasons[step % season] * (level / 1000 if seasonal == "mul" else 1) + error
        level, slope = level + alpha * error, slope + beta * error
        seasons[step % season] += gamma * error
    return y


def reference(y, trend, seasonal, season, **start):
    shape = {"trend": None if trend == "none" else "add", "damped_trend": trend == "damped", "seasonal": seasonal}
    return ETSModel(pd.Series(y), seasonal_periods=season if seasonal else None, **shape, **start)


def at_equal_parameters(dml, y, trend, seasonal):
    """Our forecast, lower and upper as columns, and statsmodels' results."""
    given = {"alpha": 0.3, "beta": 0.05, "gamma": 0.2, "phi": 0.9, "initialLevel": 990, "initialTrend": 0.5}
    unused = ["beta", "initialTrend"] * (trend == "none") + ["phi"] * (trend != "damped") + ["gamma"] * (not seasonal)
    given = {name: value for name, value in given.items() if name not in unused}
    seasons = np.array([3, -8, 1, 12, -5, 0, -3]) if seasonal == "add" else 1 + np.array([3, -8, 1, 9, -5, 0, 0]) / 50
    arguments = ", ".join(f"{name}={value}" for name, value in given.items())
    if seasonal:
        arguments += f", season=7, initialSeasons=S, multiplicative={str(seasonal == 'mul').upper()}"
    script = f'[f, l, u] = ets(y, h=17, level=0.8, trend="{trend}", {arguments}); all = cbind(f, l, u)'
    start = {"initial_level": 990, "initial_trend": given.get("initialTrend")}
    start["initial_seasonal"] = seasons if seasonal else None
    model = reference(y, trend, seasonal, 7, initialization_method="known", **start)
    weights = [given[name] for name in ("alpha", "beta", "gamma", "phi") if name in given]
    return dml(script, "all", y=y, S=seasons), model.smooth(weights)


@pytest.mark.parametrize(("trend", "seasonal"), METHODS)
def test_equal_parameters_give_equal_forecasts(dml, random, trend, seasonal):
    got, expected = at_equal_parameters(dml, generate(random, 80), trend, seasonal)
    assert_allclose(got[:, 0], expected.forecast(17), rtol=1e-11)
    if seasonal == "mul":
        # statsmodels has no formula here, so its simulated paths are the measure.
        errors = random.normal(0, np.sqrt(expected.mse), (17, 40_000))
        paths = np.asarray(expected.simulate(17, anchor="end", repetitions=40_000, random_errors=errors))
        lower, upper = np.quantile(paths, [0.1, 0.9], axis=1)
        assert_allclose(got[:, 2] - got[:, 1], upper - lower, rtol=0.03)
    else:
        assert_allclose(got[:, 1:], expected.get_prediction(80, 96).pred_int(alpha=0.2), rtol=1e-11)


def hold_out_errors(per_series, series, trend, seasonal, season, h):
    """Our mean absolute error on each series, and statsmodels', in units of the series' own steps."""
    pasts = [y[:-h] for y in series]
    arguments = {"trend": trend, "season": season if seasonal else 1, "multiplicative": int(seasonal == "mul")}
    ours = [fit["forecast"] for fit in per_series("ets", pasts, h=h, **arguments)]
    with warnings.catch_warnings(action="ignore"):
        theirs = [reference(y, trend, seasonal, season).fit(disp=False).forecast(h).to_numpy() for y in pasts]

    futures = np.array([y[-h:] for y in series])
    return np.abs(np.array([ours, theirs]) - futures).mean(axis=2) / [np.diff(y).std() for y in series]


def test_fits_forecast_generated_series_as_well(per_series, random):
    errors = []
    for trend, seasonal in METHODS:
        series = [generate(random, 160, trend, seasonal, season=4) for _ in range(12)]
        errors.append(hold_out_errors(per_series, series, trend, seasonal, season=4, h=8))
    # One series on which the two find different minima can move a dozen's mean by a tenth, so the mean is of all.
    ours, theirs = np.stack(errors, axis=1)
    assert ours.mean() <= 1.02 * theirs.mean()
    assert (np.median(ours / theirs, axis=1) <= 1.02).all()


def weather(folder):
    return pl.read_csv(folder / "weather.csv", null_values="NA", infer_schema_length=None)


@pytest.mark.parametrize(("trend", "seasonal"), [*METHODS[:3], ("damped", "add"), ("none", "mul")])
def test_fits_forecast_daily_weather_as_well(per_series, real_data, trend, seasonal):
    measures = ["temp", "humid", "wind_speed"]
    days = weather(real_data).group_by("origin", "month", "day", maintain_order=True).agg(pl.col(measures).mean())
    series = [airport[name].to_numpy() for airport in days.partition_by("origin") for name in measures]
    ours, theirs = hold_out_errors(per_series, series, trend, seasonal, season=7, h=28)
    assert ours.mean() <= 1.02 * theirs.mean()


@pytest.mark.parametrize(("trend", "seasonal"), [("linear", None), ("none", "add")])
def test_fits_forecast_hourly_temperatures_as_well(per_series, real_data, trend, seasonal):
    airports = weather(real_data).partition_by("origin")
    series = [airport["temp"].interpolate().to_numpy()[5000:5360] for airport in airports]
    ours, theirs = hold_out_errors(per_series, series, trend, seasonal, season=24, h=24)
    assert ours.mean() <= 1.02 * theirs.mean()


def test_given_weights_are_kept_and_bound_the_others(per_series, random):
    series = [generate(random, 100) for _ in range(5)]
    for fit in per_series("ets", series, season=7, beta=0.3, gamma=0.6):
        assert (fit["beta"], fit["gamma"]) == (0.3, 0.6)
        assert 0.3 <= fit["alpha"] <= 0.4 and 0.8 <= fit["phi"] <= 0.98


def test_initial_states_alone_are_fitted_by_least_squares(per_series, random):
    y = generate(random, 60)
    (fit,) = per_series("ets", [y], season=7, h=9, trend="linear", alpha=0, beta=0, gamma=0)
    design = np.column_stack([np.arange(69), np.eye(7)[np.arange(69) % 7]])
    assert_allclose(fit["forecast"], design[60:] @ np.linalg.lstsq(design[:60], y)[0], rtol=1e-6)


def test_missing_values_are_stepped_over(per_series):
    exact = 50 + 0.5 * np.arange(90) + np.array([4, -1, 0, 7, -6, 2, -6])[np.arange(90) % 7]
    y = exact[:80].copy()
    y[[0, 1, 2, 20, 21, 45, 78, 79]] = np.nan
    (fit,) = per_series("ets", [y], season=7, h=10, trend="linear")
    assert_allclose(fit["forecast"], exact[80:], rtol=1e-7)


def test_the_fit_does_not_depend_on_units(per_series, random):
    y = generate(random, 100)
    plain, huge, tiny, far = per_series("ets", [y, y * 1e200, y * 1e-200, y + 1e9], season=7, h=5)
    for name in ("forecast", "upper"):
        for got in (np.divide(huge[name], 1e200), np.multiply(tiny[name], 1e200), np.subtract(far[name], 1e9)):
            assert_allclose(got, plain[name], atol=0.01)


def test_a_very_long_season_keeps_its_first_guess(per_series, random):
    cycle = random.normal(0, 10, 500)
    (fit,) = per_series("ets", [np.tile(cycle, 4) + random.normal(0, 0.1, 2000)], season=500, h=500)
    assert_allclose(fit["forecast"], cycle, atol=0.3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("y, season=13", "too few values: 24 for two cycles of season 13"),
        ("y[1:5, ]", "too few values: 5 to fit 5 weights and initial states"),
        ("y - 3, season=4, multiplicative=TRUE", "need a positive y, but row 1 is -2.0"),
        ("y, multiplicative=TRUE", "multiplicative seasons need a season above 1"),
        ('y, trend="add"', "trend must be none, linear or damped, but is add"),
        ("y, alpha=1.5", "alpha must be from 0 to 1, but is 1.5"),
        ("y, gamma=0.1", "gamma is given, but needs a season above 1"),
        ('y, phi=0.9, trend="linear"', "phi is given, but needs a damped trend"),
        ("y, season=4, initialSeasons=seq(1, 3)", "initialSeasons must be 4x1 for season 4, but is 3x1"),
        ("y, initialLevel=Inf", "the initial state must be finite"),
        ("y, season=2, multiplicative=TRUE, initialSeasons=matrix(0, 2, 1)", "does not stay finite"),
        ("y, season=0", "season must be a finite number of at least 1"),
        ("y, level=95", "level must lie between 0 and 1"),
        ("y, h=-1", "h must be from 0 to 100000, but is -1"),
        ("cbind(y, y)", "y must be one column, but has 2"),
    ],
)
def test_bad_arguments_are_named(failure, arguments, message):
    assert message in failure(f"y = seq(1, 24); [f, l] = ets({arguments})")
