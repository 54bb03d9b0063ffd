"""The columns of the default, wide and per-row shapes."""

import json

import numpy as np
import pyarrow as pa
import pytest

LINE = "k,a,b,y\n1,0,0,3\n1,1,0,5\n1,0,1,2\n1,1,1,4\n"
MIXED = """
mixed = function(Matrix[Double] X) return (Integer n, Boolean big, String word, Double total, Matrix[Double] M) {
  n = nrow(X)
  big = n > 1
  word = "n=" + n
  total = sum(X)
  M = X
}
"""


def test_default_shape(apply, save):
    save("t.csv", "k,a,b\n2,1,2\n1,3,4\n2,5,6\n")
    result = apply(save("m.dml", MIXED), "t.csv", "--by", "k", "--arg", "X=b,a")
    assert result.to_pydict() == {
        "k": [1, 2],
        "n": [1, 2],
        "big": [False, True],
        "word": ["n=1", "n=2"],
        "total": [7, 14],
        "M": [[4, 3], [2, 1, 6, 5]],
        "_cols": [{"M": 2}, {"M": 2}],
        "_rows": [1, 2],
        "_error": [None, None],
    }
    assert result.schema.types[1:6] == [pa.int64(), pa.bool_(), pa.string(), pa.float64(), pa.list_(pa.float64())]


def test_metadata_records_the_call(apply, save):
    words = ["--by", "k", "--arg", "y=y", "--arg", "X=b,a", "--arg", "intercept=FALSE", "--order-by", "a", "--seed", 5]
    assert json.loads(apply("ols", save("t.csv", LINE), *words).schema.metadata[b"fanfold"]) == {
        "format_version": 1,
        "function": "ols",
        "name": "ols",
        "shape": "lists",
        "by": ["k"],
        "order_by": ["a"],
        "drop_nulls": False,
        "seed": 5,
        "columns": {"X": ["b", "a"], "y": ["y"]},
        "arguments": {"intercept": False},
        "returns": ["B"],
        "terms": {"B": ["b", "a"]},
    }


def test_wide_names_declared_terms(apply, save):
    words = ["ols", save("t.csv", LINE), "--by", "k", "--arg", "X=a,b", "--wide"]
    expected = {"k": 1, "B_a": 2, "B_b": -1, "B_intercept": 3, "_rows": 4, "_error": None}
    assert apply(*words, "--arg", "y=y").to_pylist() == [pytest.approx(expected)]
    without = apply(*words, "--arg", "y=y,a", "--arg", "intercept=false")
    assert without.column_names == ["k", "B_a_1", "B_a_2", "B_b_1", "B_b_2", "_rows", "_error"]


def test_wide_numbers_undeclared_rows_and_pads_short_groups(apply, save):
    words = ["f.dml:echo", save("t.csv", "k,a,b\n1,1,2\n2,3,4\n2,5,6\n"), "--wide"]
    vector = apply(*words, "--by", "k", "--arg", "X=a").drop_columns(["k", "_rows", "_error"])
    assert vector.to_pydict() == {"seen_1": [1, 3], "seen_2": [None, 5]}
    matrix = apply(*words, "--by", "k", "--arg", "X=a,b").drop_columns(["k", "_rows", "_error"])
    assert matrix.to_pydict() == {"seen_1_1": [1, 3], "seen_1_2": [2, 4], "seen_2_1": [None, 5], "seen_2_2": [None, 6]}
    assert apply(*words, "--by", "a", "--arg", "X=a,b").column_names[1:3] == ["seen_1", "seen_2"]


def test_wide_does_not_trust_a_wrong_declaration(apply, save):
    save("w.dml", "#' @rows B: terms(X)\nf = function(Matrix[Double] X) return (Matrix[Double] B) { B = seq(1, 3) }")
    result = apply("w.dml", save("t.csv", LINE), "--by", "k", "--arg", "X=a,b", "--wide")
    assert result.column_names[1:4] == ["B_1", "B_2", "B_3"]
    assert "declared to be 2 terms, but a group returned 3 rows" in apply.stderr


def test_wide_refuses_to_spread_a_huge_matrix(refused, save):
    save("t.parquet", {"k": [1] * 20_000, "x": [1] * 20_000})
    assert "`seen` is up to 20000x1, too large" in refused(
        "f.dml:echo", "t.parquet", "--by", "k", "--arg", "X=x", "--wide"
    )


def test_per_row_keeps_every_row_and_column(apply, save):
    columns = {
        "k": list("ababc"),
        "x": [1, 2, None, 4, -5],
        "day": [2, 2, 3, 1, 1],
        "tags": [["t"], [], None, ["u"], []],
    }
    words = ["--by", "k", "--arg", "X=x", "--order-by", "day", "--drop-nulls", "--per-row", "doubled,total"]
    result = apply("f.dml:checked", save("t.parquet", columns), *words, status=3).to_pydict()
    errors = result.pop("_error")
    assert result == {**columns, "doubled": [2, 4, None, 8, None], "total": [1, 6, None, 6, None]}
    assert errors[:4] == [None] * 4
    assert "negative: -5" in errors[4]


def test_per_row_over_many_pieces_and_partitions(apply, save):
    rng = np.random.default_rng(5)
    columns = {"k": rng.integers(0, 3000, 200_000), "a": rng.random(200_000), "b": rng.random(200_000)}
    save("t.parquet", columns, row_group_size=35_000)
    words = ["--by", "k", "--arg", "X=b,a", "--order-by", "a", "--per-row", "seen", "--threads", 4]
    result = apply("f.dml:echo", "t.parquet", *words)
    np.testing.assert_array_equal(result["seen_1"], columns["b"])
    np.testing.assert_array_equal(result["seen_2"], columns["a"])
    np.testing.assert_array_equal(result["k"], columns["k"])


def test_per_row_output_can_be_the_input_of_another(apply, save):
    apply("f.dml:echo", save("t.csv", LINE), "--by", "k", "--arg", "X=y", "--per-row", "seen")
    result = apply("f.dml:total", "result-0.parquet", "--by", "a", "--arg", "X=seen", "--per-row", "total")
    assert result.column_names[4:] == ["seen", "_error", "total", "_error_2"]
    assert result["total"].to_pylist() == [5, 9, 5, 9]


def test_per_row_needs_a_value_for_each_row(apply, refused, save):
    save("s.dml", "f = function(Matrix[Double] X) return (Matrix[Double] sums) { sums = colSums(X) }")
    result = apply("s.dml", save("t.csv", LINE), "--by", "k", "--arg", "X=a", "--per-row", "sums", status=3)
    assert result["_error"][0].as_py() == "--per-row: `sums` is a 1x1 matrix, but the group has 4 rows"
    message = refused("ols", "t.csv", "--by", "k", "--arg", "X=a", "--arg", "y=y", "--per-row", "B")
    assert "the rows of `B` are declared to be terms" in message


def test_two_columns_cannot_share_a_name(refused, save):
    message = refused("f.dml:total", save("t.csv", "total,x\n1,2\n"), "--by", "total", "--arg", "X=x")
    assert "two columns named `total`" in message
