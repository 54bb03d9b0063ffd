"""Commands that are almost right are refused or remarked on, and lose nothing."""

import datetime as dt
import resource

import pyarrow as pa
import pytest

TOTAL = ["--by", "k", "--arg", "X=x"]
TABLE = {"k": [1, 2], "x": [1.0, 2.0]}


@pytest.mark.parametrize(("source", "output"), [("in/a.parquet", "in/a.parquet"), ("in", "in/a.parquet")])
def test_an_input_is_never_replaced(refused, save, source, output):
    save("in/a.parquet", TABLE)
    assert "would replace the input `in/a.parquet`" in refused(
        "f.dml:total", source, *TOTAL, "--overwrite", output=output
    )


def test_an_earlier_output_folder_is_not_read_as_input(fanfold, refused, save):
    save("in/a.parquet", TABLE)
    fanfold("apply", "f.dml:total", "in", *TOTAL, "-o", "in/out/")
    assert "would replace the input" in refused("f.dml:total", "in", *TOTAL, "--overwrite", output="in/out/")


def test_a_binding_without_its_flag(refused, save):
    assert "write `--arg y=x`" in refused("ols", save("t.parquet", TABLE), *TOTAL, "y=x")


def test_a_folders_value_is_a_key_and_a_number_in_any_letter_case(apply, save):
    save("in/month=04/a.parquet", TABLE)
    result = apply("f.dml:total", "in", "--by", "Month", "--arg", "X=MONTH")
    assert result.select(["month", "total"]).to_pydict() == {"month": ["04"], "total": [8]}


@pytest.mark.parametrize("output", ["out.csv", "out/"])
def test_a_limit_on_file_sizes_leaves_nothing_behind(refused, save, output):
    save("t.parquet", {"k": range(20_000), "x": [key / 7 for key in range(20_000)]})
    small_files = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))}
    assert "File too large" in refused("f.dml:total", "t.parquet", *TOTAL, output=output, status=1, **small_files)


def test_a_missing_file_in_a_function_names_the_group(refused, save):
    save("reads.dml", 'f = function(Matrix[Double] X) return (Double s) { s = sum(X) + sum(read("gone.csv")) }')
    message = refused("reads.dml", save("t.parquet", {"k": [7], "x": [1.0]}), *TOTAL)
    assert "gone.csv" in message
    assert "in the group k=7, of 1 row" in message


def test_durations_in_text_have_their_unit(fanfold, save):
    save("t.parquet", {"k": pa.array([dt.timedelta(seconds=1.5)], pa.duration("ms")), "x": [1.0]})
    assert fanfold("apply", "f.dml:total", "t.parquet", *TOTAL).stdout.splitlines()[1].startswith("1500ms,")
