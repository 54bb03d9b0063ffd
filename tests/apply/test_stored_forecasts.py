"""Forecasting twins under --with: they go on from the date of the fit, with its regressors."""

from datetime import UTC, date, datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest

SERIES = ["--by", "k", "--time", "t", "--every", "1d", "--no-fuse"]
STORED = [*SERIES, "--with", "m.parquet", "--long", "forecast"]
DAYS = [date(2024, 1, 1) + timedelta(day) for day in range(50)]


@pytest.fixture
def days(save):
    """Writes some of the days of one series."""
    y, a, b = np.random.default_rng(5).uniform(1, 9, size=(3, 50))

    def write(first, end, times=DAYS):
        table = pa.table({"k": [1] * 50, "t": times, "y": y, "a": a, "b": b})
        return save(f"{first}-{end}.parquet", table[first:end])

    return write


@pytest.mark.parametrize("fit", ["seasonalNaive", "croston", "ets", "autoreg"])
def test_rows_that_the_fit_has_seen_are_passed_over(fanfold, apply, days, fit):
    fanfold("apply", fit, days(0, 40), *SERIES, "--arg", "y=y", "--arg", "h=2", "-o", "m.parquet")
    fitted = apply(fit, days(0, 40), *SERIES, "--arg", "y=y", "--arg", "h=2", "--long", "forecast")
    twin = f"{fit}Predict"
    assert apply(twin, days(0, 40), *STORED) == fitted
    assert apply(twin, days(0, 40), *STORED, "--arg", "y=y") == fitted

    later = apply(twin, days(40, 48), *STORED, "--arg", "y=y")
    assert later["t"].to_pylist() == DAYS[48:]
    assert apply(twin, days(0, 48), *STORED, "--arg", "y=y") == later
    undated = apply(twin, days(40, 48), "--by", "k", "--no-fuse", *STORED[-4:], "--arg", "y=y")
    assert undated["forecast"] == later["forecast"]


@pytest.mark.parametrize(
    ("first", "end", "words", "message"),
    [
        (41, 48, ["--arg", "y=y"], "goes on at `t` 2024-02-10, which is not a step from 2024-02-11 to 2024-02-18"),
        (0, 39, ["--arg", "y=y"], "goes on at `t` 2024-02-10, which is not a step from 2024-01-01 to 2024-02-09"),
        (0, 41, [], "the rows from `t` 2024-02-10 on are newer than the model in `m.parquet`"),
    ],
)
def test_rows_that_do_not_meet_the_fit_fail(fanfold, apply, days, first, end, words, message):
    fanfold("apply", "croston", days(0, 40), *SERIES, "--arg", "y=y", "-o", "m.parquet")
    assert message in apply("crostonPredict", days(first, end), *STORED, *words, status=3)["_error"][0].as_py()


def test_timestamps_meet_their_like(fanfold, apply, refused, days):
    # Noon on a clock that changes for summer, as UTC.
    noons = [datetime(2024, 1, 1, 12, tzinfo=UTC) + timedelta(day, hours=-(day > 43)) for day in range(50)]
    fanfold("apply", "seasonalNaive", days(0, 40, noons), *SERIES, "--arg", "y=y", "-o", "m.parquet")
    words = ["seasonalNaivePredict", days(0, 48, noons), *SERIES, "--with", "m.parquet", "--arg", "y=y"]
    assert apply(*words).select(["t", "_rows"]).to_pylist() == [{"t": [noons[48]], "_rows": 8}]
    assert "were fitted on timestamp" in refused("seasonalNaivePredict", days(0, 40), *STORED)


def test_future_regressors_are_those_of_the_fit(fanfold, apply, refused, days):
    fit = ["autoreg", days(0, 40), *SERIES, "--arg", "y=y", "--arg", "X=a,b"]
    future = ["--with", f"future={days(40, 43)}", "--long", "forecast", "--arg"]
    fanfold("apply", *fit, "-o", "m.parquet")
    twin = ["autoregPredict", days(40, 43), "--by", "k", "--no-fuse", *STORED[-4:], "--arg"]
    assert apply(*twin, "Xnew=b,a")["forecast"] == apply(*fit, *future, "Xnew=future:a,b")["forecast"]
    assert "fitted with: a,b\n  given:       a,y" in refused(*twin, "Xnew=a,y")
    assert "`X` is fitted with other columns" in refused(*fit, *future, "Xnew=future:b,y")
    stale = [
        "autoregPredict",
        days(0, 41),
        *STORED[:-2],
        "--with",
        f"future={days(41, 43)}",
        "--arg",
        "Xnew=future:a,b",
    ]
    assert "newer than the model" in apply(*stale, status=3)["_error"][0].as_py()
    assert "dated after the input" in refused(*twin, "Xnew=a,b", "--time", "t")


def test_a_key_does_not_bind_the_parameter_of_its_name(fanfold, apply, save):
    words = [save("t.parquet", {"h": [3, 3], "y": [1, 2]}), "--by", "h"]
    fanfold("apply", "croston", *words, "--arg", "y=y", "-o", "m.parquet")
    assert apply("crostonPredict", *words, *STORED[-4:])["step"].to_pylist() == [1]
