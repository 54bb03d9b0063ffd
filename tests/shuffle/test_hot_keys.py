"""A sort in which one key has most of a partition's rows."""

import numpy as np
import polars as pl
import pytest

ROWS = 300_000


@pytest.fixture
def device():
    return "cpu"


@pytest.mark.parametrize(("hot", "memory"), [(2500, "1GiB"), (2500, "1MiB"), (-1, "1GiB"), (None, "1MiB")])
def test_a_hot_key_takes_its_place_in_input_order(shuffle, save_table, hot, memory):
    random = np.random.default_rng(8)
    table = pl.DataFrame({"k": random.integers(0, 5000, ROWS), "is_hot": random.random(ROWS) < 0.8}).with_row_index()
    table = table.with_columns(k=pl.when("is_hot").then(hot).otherwise("k"))
    if hot == 2500:
        # Keys that differ only in the middle, and one with the bytes that are escaped.
        table = table.with_columns(
            k="the same start " + pl.col("k").cast(str).replace("7", "\0\1") + " and the same end"
        )
    name = save_table("t.parquet", table.to_arrow())
    (part,) = shuffle(name, "--by", "k", "--partitions", 1, "--sort", "--memory", memory, "--threads", 3)
    assert pl.from_arrow(part).equals(table.sort("k", nulls_last=True, maintain_order=True))
    if memory == "1MiB":
        # Every row is spilled as a chunk, but only the others again.
        assert ROWS < shuffle.stats["rows_spilled"] < 1.7 * ROWS
