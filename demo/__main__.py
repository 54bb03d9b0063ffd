"""Fits a linear model per key of a real table, and shows the command, the first models and the time taken."""

import os
import subprocess
import sys
import time
from pathlib import Path

import polars as pl

from demo.tables import SOME_GROUPS_FAILED, Example, cached_example

BUILD = Path(__file__).resolve().parent.parent / "build"
OUTPUT = BUILD / "demo/models.parquet"
ROWS_SHOWN = 8


def fit(example: Example) -> float:
    """Runs fanfold in the output's folder, so that the command shown is the one that runs. Returns the seconds."""
    OUTPUT.parent.mkdir(exist_ok=True)
    OUTPUT.unlink(missing_ok=True)
    table = OUTPUT.with_name(example.path.name)
    table.unlink(missing_ok=True)
    table.symlink_to(example.path)
    words = example.words(Path(table.name), Path(OUTPUT.name))
    print("$ fanfold", *words, flush=True)
    began = time.perf_counter()
    status = subprocess.run([BUILD / "bin/fanfold", *words], cwd=OUTPUT.parent, check=False).returncode
    seconds = time.perf_counter() - began
    if status not in (0, SOME_GROUPS_FAILED):
        sys.exit(f"fanfold ended with status {status}")
    return seconds


def show(example: Example, seconds: float) -> None:
    models = pl.read_parquet(OUTPUT)
    fitted = models.filter(pl.col("_error").is_null())
    failed = models.filter(pl.col("_error").is_not_null())
    terms = [pl.col("B").list.get(i).alias(name) for i, name in enumerate([*example.features, "intercept"])]
    with pl.Config(float_precision=4, tbl_hide_dataframe_shape=True, tbl_hide_column_data_types=True):
        print(f"\nThe first models of {os.path.relpath(OUTPUT)}, with the coefficients `B` spread into columns:")
        print(fitted.select(example.key, *terms, "_rows").head(ROWS_SHOWN))
    if not failed.is_empty():
        example_row = failed.row(0, named=True)
        print(
            f"\nIn {len(failed):,} of the {len(models):,} groups, the rows are too few or too alike to determine a "
            f"model.\nThe job goes on without them and ends with status {SOME_GROUPS_FAILED}. "
            f"The column `_error` gives each one's reason:\n  {example_row[example.key]}: {example_row['_error']}"
        )
    print(f"\n{len(fitted):,} models in {seconds:.2f} s, from start-up to the written file.")


def main() -> None:
    example = cached_example()
    print(f"\n{example.question}\nData: {example.credit}.\n")
    show(example, fit(example))


if __name__ == "__main__":
    main()
