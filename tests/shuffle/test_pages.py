"""The Parquet pages of flat columns, which fanfold encodes itself, as other readers see them."""

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = 70_003  # more than a page of indexes, and no whole number of groups or blocks


@pytest.fixture
def device():
    return "cpu"


def awkward_columns():
    random, at = np.random.default_rng(7), np.arange(ROWS)
    # Long stretches that pack well win the sample, and between them differences take every width, and wrap around.
    wild = (at > 5000) & (at < 25_000)
    any_width = random.integers(-(1 << 63), 1 << 63, ROWS) >> (at // 256 % 64)
    runs = np.repeat(random.integers(0, 300, ROWS), random.integers(1, 20, ROWS))[:ROWS]
    sometimes = (at // 999 % 3 == 0) & (random.random(ROWS) < 0.5) | (at > 40_000) & (at < 58_000)
    reals = np.where(at % 97 == 0, np.nan, random.normal(size=ROWS))
    return {
        "k": (pa.array(np.where(wild, any_width, at)), "DELTA_BINARY_PACKED"),
        "unsigned": (pa.array(np.where(wild, any_width >> 32, at).astype(np.uint32)), "DELTA_BINARY_PACKED"),
        "time": (pa.array(at * 1000 + runs, pa.timestamp("ms"), sometimes), "DELTA_BINARY_PACKED"),
        "real": (pa.array(reals, mask=sometimes), "PLAIN"),
        "flag": (pa.array(at % 3 == 0), "PLAIN"),
        "runs": (pa.array((runs / 7).astype(np.float32), mask=sometimes), "RLE_DICTIONARY"),
        "lists": (pa.array(at[:, None].tolist(), pa.list_(pa.field("element", pa.int64()))), "DELTA_BINARY_PACKED"),
        "same": (pa.repeat("one", ROWS), "RLE_DICTIONARY"),
        "word": (pa.array(runs * 7919).cast(pa.string()), "RLE_DICTIONARY"),
        "prose": (pa.array(reals, mask=sometimes).cast(pa.large_string()), "PLAIN"),
    }


def test_pages_hold_the_values_and_statistics_that_the_library_writes(fanfold, save_table, tmp_path):
    columns = awkward_columns()
    table = pa.table({name: values for name, (values, _) in columns.items()})
    words = ["shuffle", save_table("t.parquet", table), "--by", "k", "--partitions", 1]
    fanfold(*words, "--threads", 1, "-o", "alone.parquet")
    fanfold(*words, "--threads", 5, "-o", "shared.parquet")
    fanfold(*words, "--compression", "gzip", "-o", "gzip.parquet")
    assert (tmp_path / "alone.parquet").read_bytes() == (tmp_path / "shared.parquet").read_bytes()

    expected = pl.from_arrow(table)
    for name in ["shared.parquet", "gzip.parquet"]:
        assert pl.from_arrow(pq.read_table(tmp_path / name)).equals(expected)
        assert pl.read_parquet(tmp_path / name).equals(expected)
    own, librarys = (pq.read_metadata(tmp_path / name).row_group(0) for name in ["shared.parquet", "t.parquet"])
    for at, (_, encoding) in enumerate(columns.values()):
        chunk = own.column(at)
        assert encoding in chunk.encodings, chunk.path_in_schema
        assert chunk.statistics == librarys.column(at).statistics, chunk.path_in_schema
        assert chunk.has_offset_index
        assert chunk.has_column_index
