"""`fanfold.shuffle`, against the program and Polars."""

import datetime as dt
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from frames import cut, sales, streamed
from hosting import wait_for_no_jobs

import fanfold as ff

pytestmark = [pytest.mark.usefixtures("in_own_folder"), pytest.mark.filterwarnings("error::fanfold.JobWarning")]

SALES = sales(100_000, stores=6)
COPY = "f = function(Matrix[Double] X) return (Matrix[Double] same) { same = X }"


@pytest.mark.parametrize(
    ("keywords", "flags"),
    [
        ({}, []),
        ({"sort": True, "ranks": 3, "memory": 2**21}, ["--sort"]),
        ({"sort_by": ["promo", ("price", "desc")]}, ["--sort-by", "promo,price:desc"]),
        ({"hash": "iceberg", "columns": ["row", "region"]}, ["--hash", "iceberg", "--columns", "row,region"]),
    ],
)
def test_partitions_are_the_programs_files(program, tmp_path, keywords, flags):
    pq.write_table(SALES, tmp_path / "sales.parquet")
    program("shuffle", "sales.parquet", "--by", "store", "--partitions", 9, *flags, "--format", "arrow", "-o", "out/")
    expected = [pa.ipc.open_file(path).read_all() for path in sorted((tmp_path / "out").glob("part-*"))]
    assert any(len(table) == 0 for table in expected)
    for data in (tmp_path / "sales.parquet", cut(SALES, 3, 77_777), streamed(SALES, 1000)):
        partitions = ff.shuffle(data, by="store", partitions=9, **keywords)
        assert partitions.report is None
        for found, wanted in zip(partitions, expected, strict=True):
            assert found.to_arrow().equals(wanted, check_metadata=True)
        assert (partitions.report.statistics["rows_out"], partitions.report.files) == (len(SALES), 0)


def test_a_sort_is_that_of_polars():
    frame = pl.from_arrow(SALES)
    (only,) = ff.shuffle(frame, by="region", sort=True, sort_by={"promo": "desc"})
    assert only.to_polars().equals(frame.sort("region", "promo", descending=[False, True], maintain_order=True))
    assert duckdb.connect().sql('select count(*) from "only"').fetchone() == (len(frame),)


def test_the_default_count_follows_the_rows_and_not_their_blocks():
    table = pa.table({"k": np.arange(2**20 + 1, dtype=np.int32)})
    whole, in_blocks = ([len(each) for each in ff.shuffle(it, by="k")] for it in (table, cut(table, *range(0, 900, 9))))
    assert len(whole) == 2
    assert whole == in_blocks


def many_types(rows):
    def cycle(values, kind=None):
        return pa.array([[*values, None][row % (len(values) + 1)] for row in range(rows)], kind)

    long_text = "more than twelve bytes"
    columns = {
        "k": pa.array(range(rows)),
        "flag": cycle([True, False]),
        "nothing": pa.nulls(rows),
        "view": cycle(["", long_text, "short"], pa.string_view()),
        "large": cycle([b"\0\xff"], pa.large_binary()),
        "coded": cycle(["a", long_text]).dictionary_encode(),
        "money": cycle([Decimal("1.25")]),
        "when": cycle([dt.datetime(2024, 1, 1)], pa.timestamp("us", "Europe/Oslo")),
        "views": cycle([[long_text, None], []], pa.large_list(pa.string_view())),
        "pair": cycle([[1.0, 2.0]], pa.list_(pa.float32(), 2)),
        "record": cycle([{"a": 1, "b": [long_text]}, {"a": None, "b": None}]),
        "map": cycle([[("x", 1)]], pa.map_(pa.string(), pa.int8())),
        "id": cycle([b"0123456789abcdef"], pa.uuid()),
    }
    return pa.table(columns)


@pytest.mark.parametrize("memory", [None, "64KiB"], ids=["kept", "spilled"])
def test_slices_of_every_type_pass_through(memory):
    table = many_types(400).slice(3, 390)
    expected = table.to_pylist()
    (only,) = ff.shuffle(streamed(table, 101), by="k", partitions=1, memory=memory)
    assert only.to_arrow().to_pylist() == expected
    assert "390 rows, 13 columns" in repr(only)
    rows = ff.apply(COPY, streamed(table, 101), by="flag", args={"X": "k"}, per_row="same", memory=memory).to_arrow()
    rows.validate(full=True)
    assert rows.select(table.column_names).to_pylist() == expected
    assert rows["same"].to_pylist() == table["k"].to_pylist()


def test_a_slice_of_a_polars_frame_passes_through():
    frame = pl.from_arrow(many_types(400).drop_columns(["id", "map"])).slice(5, 300)
    (only,) = ff.shuffle(frame, by="k")
    assert only.to_polars().rows() == frame.rows()


def test_rows_of_a_large_frame_do_not_each_carry_all_its_text(tmp_path):
    frame = pl.from_arrow(SALES)
    ff.apply(COPY, frame, by="store", args={"X": "row"}, per_row="same", output=tmp_path / "rows.arrow")
    assert (tmp_path / "rows.arrow").stat().st_size < 100 * len(frame)


def test_pandas_keeps_its_index():
    frame = pd.DataFrame({"k": [2, 1, 2]}, index=[30, 10, 5])
    (only,) = ff.shuffle(frame, by="k", sort=True)
    pd.testing.assert_frame_equal(only.to_pandas(), frame.sort_values("k", kind="stable"))


def test_closing_stops_the_job_and_keeps_what_was_given():
    with ff.shuffle(SALES, by="row", partitions=50) as partitions:
        first = next(partitions)
    assert (list(partitions), partitions.report) == ([], None)
    dropped = next(ff.shuffle(SALES, by="row", partitions=50))
    assert len(first) > 0
    assert first.to_arrow().equals(dropped.to_arrow())
    wait_for_no_jobs()


def test_a_table_goes_to_files(tmp_path):
    report = ff.shuffle(pl.from_arrow(SALES), by="store", hive=True, compression="zstd", output=tmp_path / "out")
    assert report.files == 6
    found = pl.read_parquet(tmp_path / "out/**/*.parquet", hive_partitioning=True).sort("row")
    assert found.select(SALES.column_names).equals(pl.from_arrow(SALES))


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"by": "stoer"}, ff.InputError, "the table has no column `stoer`; did you mean `store`"),
        ({"partitions": 0}, ff.InputError, "from 1 to 100000"),
        ({"hive": True}, ff.InputError, "writes folders"),
        ({"sort": "price"}, TypeError, "sort takes True or False"),
        ({"sort_by": [("price", "down")]}, ff.InputError, "direction of `price`"),
        ({"columns": []}, ff.InputError, "names no column"),
        ({"resume": True}, ff.InputError, "for an output in files"),
    ],
)
def test_mistakes_are_raised_by_the_call(keywords, error, message):
    with pytest.raises(error, match=message):
        ff.shuffle(SALES, **{"by": "store", **keywords})
