"""A straight line for each key of the `groups` table: the bundled `ols` beside DuckDB's own aggregates.

Both sides read Parquet, and write a Parquet file in key order. fanfold is timed as a whole process, and DuckDB without
its import or its connection.
"""

import tempfile
from pathlib import Path

import duckdb
import numpy as np
import polars as pl

from bench import groups
from bench.contest import FANFOLD, Contest, Options, Trial, timed


def with_fanfold(options: Options, folder: Path, output: Path) -> Trial:
    output.unlink(missing_ok=True)
    finished = options.fanfold("apply", "ols", folder, "--by", "key", "--arg", "X=x0", "--arg", "y=y", "-o", output)
    lines = pl.read_parquet(output)
    answer = np.column_stack([lines["key"], lines["B"].list.to_array(2).to_numpy()])
    return Trial(finished.seconds, answer, finished.peak_bytes)


def with_duckdb(folder: Path, output: Path) -> Trial:
    output.unlink(missing_ok=True)
    query = """
        COPY (SELECT key, regr_slope(y, x0) AS slope, regr_intercept(y, x0) AS intercept
              FROM read_parquet($rows) GROUP BY key ORDER BY key) TO $output
    """
    with duckdb.connect() as database:
        files = {"rows": str(folder / "*.parquet"), "output": str(output)}
        seconds, _ = timed(lambda: database.execute(query, files))
    return Trial(seconds, pl.read_parquet(output).to_numpy())


def measure(options: Options) -> list[Contest]:
    rows = groups.row_count(options)
    keys = rows // groups.ROWS_PER_KEY
    folder = groups.table_folder(options, keys)
    contest = Contest(f"regression: a line per key, {rows:,} rows, {keys:,} keys", {"DuckDB": 1}, tolerance=1e-9)
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch) / "lines.parquet"
        for turn in range(options.repeats):
            print(f"regression: round {turn + 1} of {options.repeats}", flush=True)
            contest.record(FANFOLD, with_fanfold(options, folder, output))
            contest.record("DuckDB", with_duckdb(folder, output))
    return [contest]
