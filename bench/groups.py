"""Many small models: a ridge logistic regression for each key of a table in Parquet files.

fanfold is timed as a whole process, from start-up to its written output. The peers are timed from reading the files to
having the weights in memory, with their imports and Numba's compilation left out.
"""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from threadpoolctl import threadpool_limits

from bench.contest import FANFOLD, MEMORY_LIMIT, Array, Contest, Options, Trial, timed

FULL_ROWS = 10_000_000
ROWS_PER_KEY = 100
FILES = 8
FEATURES = ["x0", "x1", "x2", "x3"]
KEY_PREFIX = "customer-"

type KeysOf = Callable[[np.random.Generator, int, int], Any]  # from the counts of rows and keys, each row's key


def generate(folder: Path, rows: int, key_count: int, keys_of: KeysOf | None = None, as_text: bool = False) -> None:
    """Each key has true weights of its own, and its rows are scattered over all the files: evenly, by default."""
    random = np.random.default_rng(2)
    weights = random.normal(size=(key_count, len(FEATURES)))
    chosen = np.split(keys_of(random, rows // FILES * FILES, key_count), FILES) if keys_of else None
    for number in range(FILES):
        keys = chosen[number] if chosen else random.integers(0, len(weights), rows // FILES)
        features = random.normal(size=(len(keys), len(FEATURES)))
        chance = 1 / (1 + np.exp(-np.sum(features * weights[keys], axis=1)))
        labels = (random.random(len(keys)) < chance).astype(float)
        names = pa.array([f"{KEY_PREFIX}{key:08}" for key in range(key_count)]).take(keys) if as_text else keys
        table = pa.table([names, *features.T, labels], names=["key", *FEATURES, "y"])
        pq.write_table(table, folder / f"{number}.parquet", row_group_size=250_000)


def answer_of(keys: pl.Series, weights: Array) -> Array:
    numbers = keys.str.strip_prefix(KEY_PREFIX).cast(pl.Int64) if keys.dtype == pl.String else keys
    return np.column_stack([numbers, weights])


def row_count(options: Options) -> int:
    return max(ROWS_PER_KEY * FILES, int(FULL_ROWS * options.scale))


def table_folder(options: Options, key_count: int) -> Path:
    rows = row_count(options)
    return options.table(f"groups-{rows}-{key_count}", lambda folder: generate(folder, rows, key_count))


def newton(x: Array, y: Array) -> Array:
    """The function in newton.dml."""
    w = np.zeros(x.shape[1])
    ridge = np.eye(x.shape[1])
    for _ in range(25):
        p = 1 / (1 + np.exp(-(x @ w)))
        hessian = x.T @ (x * (p * (1 - p)).reshape(-1, 1)) + ridge
        step = np.linalg.solve(hessian, x.T @ (y - p) - w)
        w = w + step
        if np.abs(step).max() < 1e-8:
            break
    return w


def with_fanfold(options: Options, folder: Path, *flags: str) -> Trial:
    function = Path(__file__).with_name("newton.dml")
    bindings = ["--arg", "X=" + ",".join(FEATURES), "--arg", "y=y", *flags]
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch) / "models.parquet"
        finished = options.fanfold("apply", function, folder, "--by", "key", *bindings, "-o", output)
        models = pl.read_parquet(output)
    weights = models["w"].list.to_array(len(FEATURES)).to_numpy()
    return Trial(finished.seconds, answer_of(models["key"], weights), finished.peak_bytes)


def with_pandas(folder: Path) -> Trial:
    def fit(group: Any) -> Array:
        values = group.to_numpy()
        return newton(values[:, :-1], values[:, -1])

    seconds, models = timed(lambda: pd.read_parquet(folder).groupby("key").apply(fit))
    return Trial(seconds, np.column_stack([models.index, np.stack(models.to_numpy())]))


def compile_with_numba(function: Callable[[Array, Array], Array] = newton) -> Callable[[Path], Trial]:
    """What an expert would write: Polars sorts by key, and the compiled function runs on all threads."""
    fit = numba.njit(function)

    def fit_each(x: Array, y: Array, bounds: Any) -> Array:
        weights = np.empty((len(bounds) - 1, x.shape[1]))
        for group in numba.prange(len(weights)):
            begin, end = bounds[group], bounds[group + 1]
            weights[group] = fit(x[begin:end], y[begin:end])
        return weights

    compiled = numba.njit(fit_each, parallel=True)
    compiled(np.ones((3, len(FEATURES))), np.ones(3), np.array([0, 3]))

    def fit_table(folder: Path) -> tuple[pl.Series, Array]:
        table = pl.read_parquet(folder / "*.parquet")
        # Sorting the rows by a number for each text, and then only the results by text, is much the quicker.
        is_text = table["key"].dtype == pl.String
        if is_text:
            table = table.with_columns(pl.col("key").cast(pl.Categorical))
        table = table.sort(pl.col("key").to_physical() if is_text else "key")
        codes = table["key"].to_physical().to_numpy()
        bounds = np.r_[0, np.flatnonzero(np.diff(codes)) + 1, len(codes)]
        x, y = table.select(FEATURES).to_numpy(order="c"), table["y"].to_numpy(writable=True)
        keys, weights = table["key"].gather(bounds[:-1]), compiled(x, y, bounds)
        if not is_text:
            return keys, weights
        order = keys.cast(pl.String).arg_sort()
        return keys.cast(pl.String).gather(order), weights[order.to_numpy()]

    def run(folder: Path) -> Trial:
        seconds, (keys, weights) = timed(lambda: fit_table(folder))
        if len(compiled.signatures) != 1:
            raise RuntimeError("Numba compiled again while it was being timed")
        return Trial(seconds, answer_of(keys, weights))

    return run


def measure(options: Options) -> list[Contest]:
    rows = row_count(options)
    folder = table_folder(options, rows // ROWS_PER_KEY)
    seconds, with_numba = timed(compile_with_numba)
    print(f"groups: Numba compiled in {seconds:.1f} s, which is not counted", flush=True)

    title = f"groups: Newton steps per key, {rows:,} rows, {rows // ROWS_PER_KEY:,} keys"
    contest = Contest(title, targets={"Polars + Numba": 4, "pandas": 35}, tolerance=1e-8)
    limited = f"in {MEMORY_LIMIT}"
    # On matrices this small, BLAS's threads only slow the peers down.
    with threadpool_limits(limits=1, user_api="blas"):
        for turn in range(options.repeats):
            print(f"groups: round {turn + 1} of {options.repeats}", flush=True)
            contest.record(FANFOLD, with_fanfold(options, folder))
            contest.record(limited, with_fanfold(options, folder, "--memory", MEMORY_LIMIT))
            contest.record("Polars + Numba", with_numba(folder))
            contest.record("pandas", with_pandas(folder))
    contest.limit_peak(limited)
    return [contest]
