"""--long, and results too large to spread."""

import io

import numpy as np
import polars as pl
import pytest

SCRIPT = """
#' @rows B: terms(X), intercept
#' @rows ahead: future
#' @rows wrong: terms(X)
parts = function(Matrix[Double] X) return (Matrix[Double] B, Matrix[Double] ahead, Matrix[Double] wrong,
    Matrix[Double] same, Matrix[Double] first, Double total, String word) {
  if (min(X) < 0) {
    stop("negative")
  }
  B = rbind(t(colSums(X)), as.matrix(nrow(X)))
  ahead = seq(1, 2) * sum(X)
  wrong = B
  same = X
  first = X[1, ]
  total = sum(X)
  word = "n" + nrow(X)
}
"""
CALL = ["parts.dml", "t.parquet", "--by", "k", "--arg", "X=x,z"]


@pytest.fixture(autouse=True)
def inputs(save):
    save("parts.dml", SCRIPT)
    save("t.parquet", {"k": ["b", "a", "b", "c"], "x": [1, 2, 3, -4], "z": [10, 20, 30, 40]})


def test_terms_label_the_rows_and_scalars_repeat(apply):
    result = pl.from_arrow(apply(*CALL, "--long", "B,total,word", status=3))
    assert result.columns == ["k", "term", "B", "total", "word", "_error"]
    assert result.drop("_error").rows() == [
        ("a", "x", 2, 22, "n1"),
        ("a", "z", 20, 22, "n1"),
        ("a", "intercept", 1, 22, "n1"),
        ("b", "x", 4, 44, "n2"),
        ("b", "z", 40, 44, "n2"),
        ("b", "intercept", 2, 44, "n2"),
        ("c", None, None, None, None),
    ]
    assert result["_error"].to_list() == [None] * 6 + ["negative (parts.dml:8:5)"]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("ahead", {"k": list("aabbc"), "step": [1, 2, 1, 2, None], "ahead": [22, 44, 44, 88, None]}),
        (
            "same",
            {"k": list("abbc"), "index": [1, 1, 2, None], "same_1": [2, 1, 3, None], "same_2": [20, 10, 30, None]},
        ),
        ("total", {"k": list("abc"), "total": [22, 44, None]}),
    ],
)
def test_other_rows_are_numbered(apply, names, expected):
    assert apply(*CALL, "--long", names, status=3).drop_columns("_error").to_pydict() == expected


def test_row_counts_that_disagree_fail_the_group(apply):
    errors = apply(*CALL, "--long", "same,first", status=3)["_error"].to_pylist()
    assert errors[:2] == [None, "--long: `same` has 2 rows, but `first` has 1 row"]
    errors = apply(*CALL, "--long", "wrong", status=3)["_error"].to_pylist()
    assert errors[0] == "--long: the rows of `wrong` are declared to be 2 terms, but it has 3 rows"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--long", "B,ahead"], "the rows of `B` are the terms `x`, `z`, `intercept`, but those of `ahead` are future"),
        (["--long", "b"], "did you mean `B`?"),
        (["--long", "B", "--wide"], "--long and --wide cannot be used together"),
        (["--long", "B", "--per-row", "same"], "--long and --per-row cannot be used together"),
    ],
)
def test_mistakes(refused, words, message):
    assert message in refused(*CALL, *words)


def test_every_format_holds_the_same_rows(fanfold, apply, tmp_path):
    words = [*CALL, "--long", "B,word"]
    expected = pl.from_arrow(apply(*words, status=3))
    assert pl.read_csv(io.StringIO(fanfold("apply", *words, status=3).stdout)).equals(expected)
    for name, read in [("o.arrow", pl.read_ipc), ("o/", lambda folder: pl.read_parquet(folder / "*.parquet"))]:
        fanfold("apply", *words, "-o", name, status=3)
        assert read(tmp_path / name).equals(expected)


def test_many_rows_spill_and_keep_their_order(apply, save):
    keys = np.random.default_rng(1).integers(0, 300, 150_000)
    save("many.parquet", {"k": keys.astype(str), "x": np.arange(len(keys))})
    result = apply("f.dml:echo", "many.parquet", "--by", "k", "--arg", "X=x", "--long", "seen", "--memory", "2MiB")
    assert result["seen"].to_pylist() == np.argsort(keys.astype(str), kind="stable").tolist()


def test_text_leaves_out_results_with_a_row_for_each_input_row(fanfold, save):
    save("many.parquet", {"k": np.zeros(20_000, int), "x": np.arange(20_000.0)})
    done = fanfold("apply", "scale", "many.parquet", "--by", "k", "--arg", "X=x")
    assert done.stdout.startswith("k,Centering_1,ScaleFactor_1,_rows,_error\n0,9999.5,")
    assert "`Out` is left out" in done.stderr
    assert "--per-row Out" in done.stderr
