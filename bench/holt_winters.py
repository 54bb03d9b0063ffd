"""A scalar loop over a series in each group: Holt-Winters, with a grid search over its three weights.

fanfold is timed as a whole process, from start-up to its written output. The peer is timed from reading the files to
having the results in memory, with its imports and Numba's compilation left out.
"""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from bench.contest import FANFOLD, Array, Contest, Options, Trial, timed

FULL_SERIES = 4_000
DAYS = 730
SEASON = 7
FILES = 8
PEER = "Polars + Numba"


def generate(folder: Path, series: int) -> None:
    """Each series has a wandering level, a trend and a weekly pattern. Each file holds some days of all of them."""
    random = np.random.default_rng(5)
    steps = random.normal(size=(DAYS, series)) * random.uniform(0.1, 2, series) + random.normal(0, 0.05, series)
    weekly = random.normal(0, 5, (SEASON, series))[np.arange(DAYS) % SEASON]
    sales = 100 + np.cumsum(steps, axis=0) + weekly + random.normal(size=(DAYS, series))
    for number, days in enumerate(np.array_split(np.arange(DAYS), FILES)):
        columns = {"key": np.tile(np.arange(series), len(days)), "y": sales[days].ravel()}
        pq.write_table(pa.table(columns), folder / f"{number}.parquet", row_group_size=250_000)


def holt_winters(y: Array, season: int, best: Array, best_fitted: Array) -> None:
    """The function in holt_winters.dml. `best` gets the least error and its weights."""
    first_level = y[:season].mean()
    first_trend = (y[season : 2 * season].mean() - first_level) / season
    best[0] = np.inf
    fitted = np.zeros(len(y))
    for i in range(1, 6):
        for j in range(1, 6):
            for k in range(1, 6):
                alpha, beta, gamma = 0.15 * i, 0.02 * j, 0.05 * k
                level, trend, seasonal = first_level, first_trend, y[:season] - first_level
                error = 0.0
                for t in range(len(y)):
                    s = t % season
                    value, offset = y[t], seasonal[s]
                    forecast = level + trend + offset
                    fitted[t] = forecast
                    error += (value - forecast) ** 2
                    new_level = alpha * (value - offset) + (1 - alpha) * (level + trend)
                    trend = beta * (new_level - level) + (1 - beta) * trend
                    level = new_level
                    seasonal[s] = gamma * (value - level) + (1 - gamma) * offset
                if error < best[0]:
                    best[0], best[1], best[2], best[3] = error, alpha, beta, gamma
                    best_fitted[:] = fitted


def with_fanfold(options: Options, folder: Path) -> Trial:
    function = Path(__file__).with_name("holt_winters.dml")
    bindings = ["--arg", "y=y", "--arg", f"season={SEASON}"]
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch) / "models.parquet"
        finished = options.fanfold("apply", function, folder, "--by", "key", *bindings, "-o", output)
        models = pl.read_parquet(output)
    matrices = [models[name].list.to_array(size).to_numpy() for name, size in (("weights", 3), ("bestFitted", DAYS))]
    answer = np.column_stack([models["key"], models["bestError"], *matrices])
    return Trial(finished.seconds, answer, finished.peak_bytes)


def compile_with_numba() -> Callable[[Path], Trial]:
    """Polars sorts by key, and the compiled function runs on all threads."""
    fit = numba.njit(holt_winters)

    def fit_each(y: Array, bounds: Any, season: int) -> tuple[Array, Array]:
        best, fitted = np.empty((len(bounds) - 1, 4)), np.empty(len(y))
        for group in numba.prange(len(best)):
            begin, end = bounds[group], bounds[group + 1]
            fit(y[begin:end], season, best[group], fitted[begin:end])
        return best, fitted

    compiled = numba.njit(fit_each, parallel=True)
    compiled(np.ones(DAYS), np.array([0, DAYS]), SEASON)

    def fit_table(folder: Path) -> tuple[Any, Array, Array]:
        table = pl.read_parquet(folder / "*.parquet").sort("key", maintain_order=True)
        keys = table["key"].to_numpy()
        bounds = np.r_[0, np.flatnonzero(np.diff(keys)) + 1, len(keys)]
        best, fitted = compiled(table["y"].to_numpy(writable=True), bounds, SEASON)
        return keys[bounds[:-1]], best, fitted

    def run(folder: Path) -> Trial:
        seconds, (keys, best, fitted) = timed(lambda: fit_table(folder))
        if len(compiled.signatures) != 1:
            raise RuntimeError("Numba compiled again while it was being timed")
        return Trial(seconds, np.column_stack([keys, best, fitted.reshape(-1, DAYS)]))

    return run


def measure(options: Options) -> list[Contest]:
    series = max(1, int(FULL_SERIES * options.scale))
    folder = options.table(f"holt-winters-{series}", lambda folder: generate(folder, series))
    seconds, with_numba = timed(compile_with_numba)
    print(f"holt-winters: Numba compiled in {seconds:.1f} s, which is not counted", flush=True)

    title = f"holt-winters: a scalar loop for each of 125 sets of weights, {series:,} series of {DAYS} days"
    contest = Contest(title, targets={PEER: 0.5}, tolerance=1e-9)
    for turn in range(options.repeats):
        print(f"holt-winters: round {turn + 1} of {options.repeats}", flush=True)
        contest.record(FANFOLD, with_fanfold(options, folder))
        contest.record(PEER, with_numba(folder))
    return [contest]
