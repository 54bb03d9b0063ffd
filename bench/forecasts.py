"""Many forecasts: exponential smoothing fitted to each of 10,000 daily series of two years, and 28 days ahead.

fanfold is timed as a whole process, from start-up to its written output. statsforecast is timed from reading the files
to having forecasts and intervals in memory, with a process per core, after its imports and a first run. It is told
which model to fit, so neither side searches among models.

The two optimisers stop at different points, so what must agree is the error on 28 days that neither has seen.
"""

import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from bench.contest import FANFOLD, Array, Contest, Options, Trial, run_measured

FULL_SERIES = 10_000
DAYS = 730
HORIZON = 28
WEEK = 7
PEER = "statsforecast"
HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Model:
    title: str
    arguments: tuple[str, ...]
    peer_flags: tuple[str, ...]


MODELS = [
    Model("damped Holt-Winters", (f"season={WEEK}",), ("--model=AAA", "--damped", f"--season={WEEK}")),
    Model("simple smoothing", ("trend=none",), ("--model=ANN",)),
]


def sales(count: int) -> Array:
    """A row per series. Each has its own size and noise, and a level, a trend and a week that drift at its own pace."""
    random = np.random.default_rng(5)
    steps = DAYS + HORIZON

    def per_series(least: float, most: float) -> Array:
        return random.uniform(least, most, (count, 1))

    level = np.cumsum(per_series(0, 0.01) * random.normal(size=(count, steps)), axis=1)
    trend = per_series(-0.2, 0.5) * np.arange(steps) / DAYS
    drift = per_series(0, 0.01)[:, :, None] * random.normal(size=(count, steps // WEEK + 1, WEEK))
    weeks = per_series(0, 0.15)[:, :, None] * random.normal(size=(count, 1, WEEK)) + np.cumsum(drift, axis=1)
    noise = per_series(0.03, 0.15) * random.normal(size=(count, steps))
    return per_series(20, 500) * (1.5 + level + trend + weeks.reshape(count, -1)[:, :steps] + noise)


def generate(folder: Path, history: Array) -> None:
    """Day after day, as such tables grow, so each series is scattered over the whole file."""
    dates = np.datetime64("2024-01-01") + np.arange(DAYS)
    columns = {
        "item": np.tile(np.arange(len(history)), DAYS),
        "date": np.repeat(dates, len(history)),
        "sales": history.T.ravel(),
    }
    pq.write_table(pa.table(columns), folder / "sales.parquet", row_group_size=250_000)


def hold_out_error(forecasts: Array, series: Array) -> Array:
    """The mean absolute error, in units of each series' change from week to week, as a percentage."""
    history, future = series[:, :DAYS], series[:, DAYS:]
    unit = np.abs(history[:, WEEK:] - history[:, :-WEEK]).mean(axis=1, keepdims=True)
    return np.array([100 * np.mean(np.abs(forecasts.reshape(future.shape) - future) / unit)])


def with_fanfold(options: Options, table: Path, model: Model, series: Array) -> Trial:
    bindings = [word for argument in ("y=sales", f"h={HORIZON}", *model.arguments) for word in ("--arg", argument)]
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch) / "forecasts.parquet"
        shape = ["--by", "item", "--time", "date", "--long", "forecast,lower,upper"]
        finished = options.fanfold("apply", "ets", table, *shape, *bindings, "-o", output)
        forecasts = pl.read_parquet(output)["forecast"].to_numpy()
    return Trial(finished.seconds, hold_out_error(forecasts, series), finished.peak_bytes)


def peer_python() -> Path:
    """Creates the peer's environment, unless an earlier run has."""
    create = [HERE.parent / "tools/environment", HERE / "forecasts-environment.yml"]
    return Path(subprocess.run(create, stdout=subprocess.PIPE, text=True, check=True).stdout.strip(), "bin/python")


def with_peer(python: Path, table: Path, model: Model, series: Array) -> Trial:
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch) / "forecasts.npy"
        script = [HERE / "forecasts_peer.py", table, output]
        finished = run_measured(python, "-I", *script, f"--horizon={HORIZON}", *model.peer_flags)
        return Trial(float(finished.output), hold_out_error(np.load(output), series))


def measure(options: Options) -> list[Contest]:
    count = max(100, int(FULL_SERIES * options.scale))
    series = sales(count)
    table = options.table(f"forecasts-{count}", lambda folder: generate(folder, series[:, :DAYS])) / "sales.parquet"
    python = peer_python()

    contests = []
    for model in MODELS:
        title = f"forecasts: {model.title}, {count:,} series of {DAYS} days"
        contest = Contest(title, targets={PEER: 3}, tolerance=0.02)
        for turn in range(options.repeats):
            print(f"forecasts: {model.title}, round {turn + 1} of {options.repeats}", flush=True)
            contest.record(FANFOLD, with_fanfold(options, table, model, series))
            contest.record(PEER, with_peer(python, table, model, series))
        ours, theirs = (float(contest.trials[name][0].answer[0]) for name in (FANFOLD, PEER))
        contest.limit(f"hold-out error as a multiple of {PEER}'s", ours / theirs, 1.02)
        contests.append(contest)
    return contests
