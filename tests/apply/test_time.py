"""--time, --every and --fill, against Polars's calendar."""

from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

SCRIPT = """
#' @rows ahead: future
#' @rows running: input
walk = function(Matrix[Double] X, Integer h = 3) return (Matrix[Double] seen, Matrix[Double] ahead,
    Matrix[Double] running) {
  seen = X
  ahead = seq(1, h)
  running = cumsum(X[, 1])
}
"""
CALL = ["walk.dml", "t.parquet", "--by", "k", "--time", "t"]
BERLIN, SAO_PAULO = ZoneInfo("Europe/Berlin"), ZoneInfo("America/Sao_Paulo")


def days(*numbers):
    return [None if number is None else date(2024, 1, number) for number in numbers]


@pytest.fixture
def series(save):
    save("walk.dml", SCRIPT)

    def write(times, **columns):
        save("t.parquet", {"k": [1] * len(times), "t": times, "x": range(1, len(times) + 1), **columns})

    return write


@pytest.mark.parametrize(
    ("start", "count", "unit", "kind"),
    [
        (date(2023, 12, 20), 1, "d", pa.date32()),
        (date(2023, 12, 20), 2, "w", pa.date32()),
        (date(2023, 10, 31), 1, "mo", pa.date32()),
        (date(2023, 11, 30), 1, "mo", pa.date32()),
        (date(2023, 1, 15), 3, "mo", pa.date32()),
        (date(2020, 2, 29), 1, "y", pa.date32()),
        (datetime(1969, 12, 31, 22, 5), 15, "m", pa.timestamp("ns")),
        (datetime(1969, 3, 1, 18), 1, "mo", pa.timestamp("ms")),
        (datetime(2024, 3, 30, 12, tzinfo=BERLIN), 2, "h", pa.timestamp("us", "Europe/Berlin")),
        (datetime(2024, 3, 25, tzinfo=BERLIN), 1, "d", pa.timestamp("us", "Europe/Berlin")),
        (datetime(2024, 10, 6, 9, tzinfo=BERLIN), 1, "d", pa.timestamp("ms", "Europe/Berlin")),
        (datetime(2024, 1, 1, tzinfo=BERLIN), 1, "mo", pa.timestamp("ns", "Europe/Berlin")),
    ],
)
def test_gaps_are_filled_and_the_future_is_dated(apply, series, start, count, unit, kind):
    first = pl.Series([start])
    grid = [first.dt.offset_by(f"{count * step}{unit}")[0] for step in range(23)]
    generator = np.random.default_rng(count)
    present = generator.permutation([0, 1, 19, *generator.choice(range(2, 19), 9, replace=False)])
    series(pa.array([grid[step] for step in present], kind))
    words = [*CALL, "--every", f"{count}{unit}", "--arg", "X=x", "--fill", "x=-1"]

    expected = np.full(20, -1)
    expected[present] = range(1, 13)
    whole = apply(*words)
    assert whole["seen"].to_pylist() == [expected.tolist()]
    future = pa.array(grid[20:], kind)
    assert whole["t"][0].values.equals(future)
    assert apply(*words, "--long", "ahead")["t"].combine_chunks().equals(future)


def test_month_ends_stay_month_ends(apply, series):
    series([date(2023, 2, 28), date(2023, 4, 30)])
    result = apply(*CALL, "--every", "1mo", "--arg", "X=t", "--wide")
    assert result["seen_2"].to_pylist() == [(date(2023, 3, 31) - date(1970, 1, 1)).days]
    assert [result[f"t_{step}"][0].as_py() for step in (1, 2)] == [date(2023, 5, 31), date(2023, 6, 30)]


@pytest.mark.parametrize("first", [2, 4])
def test_a_midnight_that_the_clocks_skipped(apply, series, first):
    times = [datetime(2018, 11, day, tzinfo=SAO_PAULO).astimezone(UTC) for day in range(first, 9)]
    series(pa.array(times[:-3], pa.timestamp("ms", "America/Sao_Paulo")))
    assert apply(*CALL, "--every", "1d", "--arg", "X=x", "--long", "ahead")["t"].to_pylist() == times[-3:]


def test_offsets_in_csv_may_change_for_summer(fanfold, series, save):
    save(
        "t.csv", "k,t,x\n1,2024-03-30T00:00:00+01:00,1\n1,2024-03-31T00:00:00+01:00,2\n1,2024-04-01T00:00:00+02:00,3\n"
    )
    done = fanfold("apply", "walk.dml", "t.csv", *CALL[2:], "--every", "1d", "--arg", "X=x", "--long", "ahead")
    assert done.stdout.splitlines()[1] == "1,2024-04-01T22:00:00Z,1.0,"


def test_integers_keep_their_type(apply, series):
    series(pa.array([20, 5, 10], pa.int8()))
    words = [*CALL, "--every", "5", "--arg", "X=x", "--fill", "x=previous"]
    result = apply(*words)
    assert result["seen"].to_pylist() == [[2, 3, 3, 1]]
    assert result["t"][0].values.equals(pa.array([25, 30, 35], pa.int8()))
    assert "beyond what its type int8" in apply(*words, "--arg", "h=30", status=3)["_error"][0].as_py()


@pytest.mark.parametrize(
    ("times", "words", "message"),
    [
        (days(1, 2, 5), [], "no row has `t` 2024-01-03; fill such gaps with --fill x=VALUE"),
        (days(2, 1, 2), [], "two rows have `t` 2024-01-02"),
        (days(1, None), [], "`t` is null in a row"),
        (days(1, 8, 16), ["--every", "1w"], "`t` 2024-01-16 is not a whole number of steps of 1w from 2024-01-01"),
        ([date(2024, 1, 5), date(2024, 2, 6)], ["--every", "1mo"], "`t` 2024-02-06 is not a whole number of steps"),
        (
            [datetime(2024, 3, day, tzinfo=BERLIN) for day in (1, 3)],
            ["--every", "1d"],
            "03-02T00:00:00 in Europe/Berlin",
        ),
        ([-(2**63), 2**63 - 1], ["--fill", "x=0"], "would add more than 10,000,000 rows"),
        ([0, 5_000_000], ["--fill", "x=0", "--memory", "8MiB"], "--memory leaves"),
        (pa.array([0, 2**62], pa.timestamp("ms")), ["--every", "1y"], "beyond the calendar"),
    ],
)
def test_a_bad_series_fails_its_group(apply, series, times, words, message):
    series(times)
    assert message in apply(*CALL, "--arg", "X=x", *words, status=3)["_error"][0].as_py()


def test_dropped_rows_are_gaps_and_fillers_are_not_output(apply, series):
    series(days(5, None, 2, 1), x=[1, 2, None, 4], shop=["a", "a", "b", "b"])
    words = [*CALL, "--arg", "X=x,cat(shop)", "--fill", "x=10", "--fill", "shop=previous", "--drop-nulls"]
    assert apply(*words)["seen"].to_pylist() == [[4, 1, 10, 1, 10, 1, 10, 1, 1, 0]]
    assert apply(*words, "--per-row", "running")["running"].to_pylist() == [35, None, None, 4]


@pytest.mark.parametrize(
    ("times", "words", "message"),
    [
        (days(1), ["--every", "2h"], "column `t` holds dates"),
        (days(1), ["--every", "7"], "the step needs a unit"),
        (days(1), ["--every", "0d"], "--every takes a step such as"),
        (days(1), ["--every", "1M"], "--every takes a step such as"),
        ([1], ["--every", "1d"], "holds integers"),
        ([datetime(2024, 1, 1)], [], "their spacing must be given"),
        (["soon"], [], "column `t` is text, not dates"),
        ([timedelta(1)], [], "not dates, timestamps or integers"),
        (days(1), ["--fill", "x=last"], "`x` takes a number or `previous`"),
        (days(1), ["--fill", "k=0"], "`k` is not bound"),
        (days(1), ["--fill", "x"], "--fill takes COLUMN=VALUE"),
        (days(1), ["--order-by", "x"], "leave out --order-by"),
    ],
)
def test_mistakes(refused, series, times, words, message):
    series(times)
    assert message in refused(*CALL, "--arg", "X=x", *words)
