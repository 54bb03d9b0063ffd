"""Hive's folders are columns, and what a shuffle writes reads back."""

import datetime as dt

import pyarrow as pa
import pyarrow.dataset as ds
import pytest


@pytest.mark.parametrize(
    ("folders", "values"),
    [
        (["10", "9", "__HIVE_DEFAULT_PARTITION__"], [10, 9, None]),
        (["04", "4"], ["04", "4"]),
        (["", "1"], ["", "1"]),
        (["1", "NA", "__HIVE_DEFAULT_PARTITION__"], ["1", "NA", None]),
        (["1", "2.5"], [1.0, 2.5]),
        (["100%", "a%2Fb%3d%20c+d", "%C3%A9"], ["100%", "a/b= c+d", "é"]),
        (["%FF"], [b"\xff"]),
        (["2024-12-31"], [dt.date(2024, 12, 31)]),
        (["2024-12-31 10%3A00%3A00"], [dt.datetime(2024, 12, 31, 10)]),
        (["false", "true"], [False, True]),
    ],
    ids=lambda case: str(case[0]),
)
def test_values_and_their_types(read, store, folders, values):
    for x, folder in enumerate(folders):
        store(f"d/k={folder}/a.parquet", {"x": [x]})
    found = read("d").sort_by("x")["k"].to_pylist()
    assert found == values
    assert type(found[0]) is type(values[0])


@pytest.mark.parametrize(
    "inputs", [["run=1/d"], ["run=1/d/*/*/*"], ["run=1/d/k=*"], ["run=1/d/k=1/", "run=1/d/k=2/_s=b/a.csv"]]
)
def test_however_the_files_are_named(read, store, inputs):
    store("run=1/d/k=1/_s=a/a.parquet", {"x": [1, 2]})
    store("run=1/d/k=2/_s=b/a.csv", "x\n3\n")
    assert read(*inputs).to_pydict() == {"x": [1, 2, 3], "k": [1, 1, 2], "_s": ["a", "a", "b"]}


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow", "a.arrows", "a.csv"])
def test_only_the_folders_columns(read, store, name):
    store(f"d/k=7/{name}", "x\n" + "1\n" * 40_000 if name == "a.csv" else {"x": range(40_000)})
    assert read("d", "--columns", "k").to_pydict() == {"k": [7] * 40_000}


def test_a_column_in_both_places_is_the_files(read, store):
    store("d/k=1/a.parquet", {"k": pa.array([1], pa.int8()), "x": [1]})
    assert read("d").schema == pa.schema({"k": pa.int8(), "x": pa.int64()})
    store("d/k=2/a.parquet", {"x": [2]})
    store("d/loose.parquet", {"x": [3]})
    assert read("d").to_pydict() == {"k": [1, 2, None], "x": [1, 2, 3]}


def test_folders_written_by_pyarrow(read, tmp_path):
    table = pa.table({"x": range(5), "k": ["a/b", "é =%", None, "04", "a/b"], "year": [2024, 2023, 2024, None, 2024]})
    ds.write_dataset(table, tmp_path / "d", format="parquet", partitioning=["k", "year"], partitioning_flavor="hive")
    assert read("d").sort_by("x") == table


@pytest.mark.parametrize("layout", [["--partitions", 8], ["--hive"]])
@pytest.mark.parametrize("form", ["parquet", "arrow", "csv"])
def test_a_shuffles_output_reads_back(fanfold, read, store, form, layout):
    table = pa.table({"k": ["a/b", "04", None, ""], "x": range(4)})
    fanfold("shuffle", store("t.parquet", table), "--by", "k", *layout, "--format", form, "-o", "out/")
    store("out/.part-00000.parquet.crc", b"crc")
    for name in ["out", "out/*"]:
        assert read(name).sort_by("x").select(["k", "x"]) == table
        assert "warning" not in read.stderr


def test_a_table_format_is_not_read_as_plain_files_in_silence(read, store):
    store("d/a.parquet", {"k": [1]})
    store("d/_delta_log/0.json", "{}")
    read("d")
    assert "`_delta_log` in `d` is not read" in read.stderr


def test_an_input_deep_in_the_output_is_never_replaced(fanfold, store):
    fanfold("shuffle", store("t.csv", "k,x\n1,2\n"), "--by", "k", "--hive", "-o", "out/")
    assert (
        "would replace the input"
        in fanfold("shuffle", "out", "--by", "x", "-o", "out/", "--overwrite", status=2).stderr
    )
