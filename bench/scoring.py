"""Stored models applied to new rows: a linear prediction for each row, from its key's coefficients.

Both sides read the rows and the model file from Parquet, and write every row with its prediction, in input order, to
Parquet. fanfold is timed as a whole process. Polars is timed without its import, on each of its two engines, and
compresses with Snappy as fanfold does, which is quicker than its default.
"""

import tempfile
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl

from bench import groups
from bench.contest import FANFOLD, MEMORY_LIMIT, Array, Contest, Options, Trial, timed

BINDING = ["--by", "key", "--arg", "X=" + ",".join(groups.FEATURES)]


def answer_in(output: Path) -> Array:
    """Every column of a sample of the rows, and the sums of all."""
    table = pl.read_parquet(output, columns=["key", *groups.FEATURES, "y", "prediction"]).cast(pl.Float64)
    return np.vstack([table.gather_every(101).to_numpy(), table.sum().to_numpy()])


def with_fanfold(options: Options, rows: Path, models: Path, output: Path, *flags: str) -> Trial:
    output.unlink(missing_ok=True)
    words = [*BINDING, "--with", str(models), "--per-row", "prediction", *flags]
    finished = options.fanfold("apply", "olsPredict", rows, *words, "-o", output)
    return Trial(finished.seconds, answer_in(output), finished.peak_bytes, output.stat().st_size)


def with_polars(rows: Path, models: Path, output: Path, engine: Literal["streaming", "in-memory"]) -> Trial:
    output.unlink(missing_ok=True)
    slopes = [f"b_{name}" for name in groups.FEATURES]
    names = [*slopes, "intercept"]
    # Spreading the lists before the join is much quicker than indexing them after it.
    coefficients = pl.scan_parquet(models).select(
        "key", *(pl.col("B").list.get(at).alias(name) for at, name in enumerate(names))
    )
    terms = (pl.col(name) * pl.col(slope) for name, slope in zip(groups.FEATURES, slopes, strict=True))
    query = (
        pl.scan_parquet(rows / "*.parquet")
        .join(coefficients, on="key", how="left", maintain_order="left")
        .with_columns(prediction=sum(terms, pl.col("intercept")))
        .drop(names)
    )
    seconds, _ = timed(lambda: query.sink_parquet(output, compression="snappy", engine=engine))
    return Trial(seconds, answer_in(output), output_bytes=output.stat().st_size)


def measure(options: Options) -> list[Contest]:
    count = groups.row_count(options)
    keys = count // groups.ROWS_PER_KEY
    rows = groups.table_folder(options, keys)
    title = f"scoring: olsPredict per row, {count:,} rows, {keys:,} stored models"
    contest = Contest(title, targets={"Polars, streaming": 1, "Polars, in memory": 1}, tolerance=1e-9)
    limited = f"in {MEMORY_LIMIT}"
    with tempfile.TemporaryDirectory() as scratch:
        models, output = Path(scratch) / "models.parquet", Path(scratch) / "scored.parquet"
        options.fanfold("apply", "ols", rows, *BINDING, "--arg", "y=y", "-o", models)
        for turn in range(options.repeats):
            print(f"scoring: round {turn + 1} of {options.repeats}", flush=True)
            contest.record(FANFOLD, with_fanfold(options, rows, models, output))
            contest.record(limited, with_fanfold(options, rows, models, output, "--memory", MEMORY_LIMIT))
            contest.record("Polars, streaming", with_polars(rows, models, output, "streaming"))
            contest.record("Polars, in memory", with_polars(rows, models, output, "in-memory"))
    contest.limit_peak(limited)
    return [contest]
