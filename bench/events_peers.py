"""Runs one peer on the events workload, and prints the seconds that it took after its imports and start-up.

usage: events_peers.py polars|duckdb INPUT OUTPUT PARTITIONS [MEMORY]
"""

import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def prepare_polars(files: Path, output: Path, partitions: int) -> Callable[[], object]:
    import polars as pl

    def sort_and_write(number: int, part: pl.DataFrame) -> None:
        part.sort("key").write_parquet(output / f"{number}.parquet", compression="snappy")

    def run() -> None:
        output.mkdir()
        table = pl.read_parquet(files).with_columns(partition=pl.col("key").hash() % partitions)
        parts = table.partition_by("partition", include_key=False)
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            list(pool.map(sort_and_write, range(len(parts)), parts))

    return run


def prepare_duckdb(files: Path, output: Path, partitions: int, memory: str | None = None) -> Callable[[], object]:
    import duckdb

    def quoted(path: Path) -> str:
        return "'" + str(path).replace("'", "''") + "'"

    database = duckdb.connect()
    database.execute(f"SET enable_progress_bar = false; SET temp_directory = {quoted(output.with_name('spill'))}")
    if memory:
        database.execute(f"SET memory_limit = '{memory}'")
    rows = f"SELECT *, hash(key) % {partitions} AS part FROM read_parquet({quoted(files)}) ORDER BY part, key"
    return lambda: database.execute(f"COPY ({rows}) TO {quoted(output)} (FORMAT parquet, PARTITION_BY part)")


def main() -> None:
    peer, folder, output, partitions, *memory = sys.argv[1:]
    prepare: Callable[..., Callable[[], object]] = prepare_polars if peer == "polars" else prepare_duckdb
    run = prepare(Path(folder) / "*.parquet", Path(output), int(partitions), *memory)
    began = time.perf_counter()
    run()
    print(time.perf_counter() - began)


if __name__ == "__main__":
    main()
