"""Parquet files from other writers come through a shuffle with every type and value unchanged."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from model import Job, assert_matches


@pytest.mark.parametrize("words", [["--format", "parquet"], ["--format", "arrow", "--ranks", 3, "--memory", "64KiB"]])
def test_real_parquet_files_round_trip(shuffle, real_data, words):
    paths = sorted((real_data / "parquet").glob("*.parquet"))
    assert paths
    for path in paths:
        print(path.name)
        table = pq.ParquetFile(path).read()
        flat = [column.name for column in table.schema if not pa.types.is_nested(column.type)]
        # Where every column is nested, only Spark's hash can take one as the key.
        job = Job(flat[:1], 3, sort=True) if flat else Job(table.column_names[:1], 3, "spark")
        assert_matches(shuffle(path, *job.words(), *words), job, table)
