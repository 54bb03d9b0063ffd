"""The Python package on a Polars frame in memory, beside the program on the same rows in Parquet files.

The work is that of `groups`. The package is timed from the frame to a frame of results, and the program as a whole
process, from start-up to its written output.
"""

from pathlib import Path

import numpy as np
import polars as pl

from bench import groups
from bench.contest import FANFOLD, Contest, Options, Trial, timed

PROGRAM = "program, on files"


def with_package(frame: pl.DataFrame) -> Trial:
    import fanfold

    function = Path(__file__).with_name("newton.dml")
    seconds, models = timed(
        lambda: fanfold.apply(function, frame, by="key", args={"X": groups.FEATURES, "y": "y"}, quiet=True).to_polars()
    )
    weights = models["w"].list.to_array(len(groups.FEATURES)).to_numpy()
    return Trial(seconds, np.column_stack([models["key"], weights]))


def measure(options: Options) -> list[Contest]:
    rows = groups.row_count(options)
    keys = rows // groups.ROWS_PER_KEY
    folder = groups.table_folder(options, keys)
    frame = pl.read_parquet(folder / "*.parquet").rechunk()
    title = f"frames: fanfold.apply on a Polars frame, {rows:,} rows, {keys:,} keys"
    contest = Contest(title, targets={PROGRAM: 1}, tolerance=0)
    for turn in range(options.repeats):
        print(f"frames: round {turn + 1} of {options.repeats}", flush=True)
        contest.record(FANFOLD, with_package(frame))
        contest.record(PROGRAM, groups.with_fanfold(options, folder))
    return [contest]
