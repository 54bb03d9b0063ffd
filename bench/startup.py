"""Jobs so short that starting is much of them. Both sides are timed as whole processes, imports included."""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from bench.contest import FANFOLD, Contest, Options, Trial, run_measured
from demo.tables import SOME_GROUPS_FAILED, cached_example

RUNS_A_ROUND = 5


def contest_of(options: Options, title: str, contestants: dict[str, Callable[[], Trial]]) -> Contest:
    contest = Contest(title, targets={name: 1 for name in contestants if name != FANFOLD}, tolerance=0)
    for run in contestants.values():
        run()  # warms the page cache, and fanfold's kernel cache
    for _ in range(options.repeats * RUNS_A_ROUND):
        for name, run in contestants.items():
            contest.record(name, run())
    return contest


def printed_number(*command: str | Path) -> Trial:
    finished = run_measured(*command)
    return Trial(finished.seconds, np.array([float(finished.output)]), finished.peak_bytes)


def measure_start(options: Options) -> list[Contest]:
    contestants = {
        FANFOLD: lambda: printed_number(options.program, "run", "-s", "print(1)"),
        "import numpy": lambda: printed_number(sys.executable, "-I", "-c", "import numpy; print(1)"),
    }
    return [contest_of(options, "start-up: a script that prints 1, beside a Python that imports NumPy", contestants)]


def measure_demo(options: Options) -> list[Contest]:
    """The answer is the number of rows read."""
    example = cached_example()
    read = "import polars, sys; print(len(polars.read_csv(sys.argv[1], null_values='NA')))"
    used = pl.read_csv(example.path, null_values="NA", columns=[*example.features, example.outcome])
    dropped = len(used) - len(used.drop_nulls())

    def with_fanfold() -> Trial:
        with tempfile.TemporaryDirectory() as scratch:
            output = Path(scratch) / "models.parquet"
            finished = run_measured(options.program, *example.words(example.path, output), may_end=SOME_GROUPS_FAILED)
            rows = pl.read_parquet(output)["_rows"].sum() + dropped
        return Trial(finished.seconds, np.array([rows], dtype=float), finished.peak_bytes)

    contestants = {
        FANFOLD: with_fanfold,
        "Polars, only reading": lambda: printed_number(sys.executable, "-I", "-c", read, example.path),
    }
    return [contest_of(options, f"demo: `ols` per {example.key} of {example.path.name}", contestants)]
