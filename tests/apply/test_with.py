"""--with: model files, and named tables of rows."""

import json
from datetime import date, datetime

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

SCRIPT = """
show = function(Matrix[Double] X, Matrix[Double] M, Double a = 0, Integer n = 0, Boolean on = FALSE)
    return (String seen) {
  seen = nrow(M) + "x" + ncol(M) + " " + sum(M[1, ]) + " " + a + " " + n + " " + on
}
#' @rows ahead: future
plan = function(Matrix[Double] X, Matrix[Double] Xnew) return (Matrix[Double] ahead) {
  ahead = Xnew
}
"""
# As the first release wrote it.
VERSION_1 = json.loads("""
{"format_version": 1, "function": "ols", "name": "ols", "shape": "lists", "by": ["k"], "order_by": [],
 "drop_nulls": false, "seed": null, "columns": {"X": ["a", "b"], "y": ["y"]}, "arguments": {"intercept": true},
 "returns": ["B"], "terms": {"B": ["a", "b", "intercept"]}}
""")
SCORE = ["olsPredict", "new.parquet", "--by", "k", "--with", "models.parquet", "--per-row", "prediction"]
PLAN = ["g.dml:plan", "t.parquet", "--by", "k", "--time", "t", "--with", "future=next.csv", "--long", "ahead"]


@pytest.fixture
def models(save, tmp_path):
    """Key number i, counting from 1, predicts a + 10 b + 100 i."""
    save("g.dml", SCRIPT)
    save("new.parquet", {"k": [2, 1], "a": [1, 2], "b": [3, 4], "c": [0, 0]})

    def write(keys=(1, 2), errors=None, description=None, **changes):
        columns = {"k": keys, "B": [[1.0, 10.0, 100.0 * (at + 1)] for at in range(len(keys))]}
        columns |= {"_cols": [{"B": 1}] * len(keys), "_error": pa.array(errors or [None] * len(keys), pa.string())}
        metadata = {"fanfold": description or json.dumps(VERSION_1 | changes)}
        pq.write_table(pa.table(columns, metadata=metadata), tmp_path / "models.parquet")

    return write


@pytest.mark.parametrize("words", [["--arg", "X=a,b"], ["--arg", "X=b,a"], []])
def test_a_version_1_file_binds_columns_by_name(apply, models, words):
    models()
    assert apply(*SCORE, *words)["prediction"].to_pylist() == [231, 142]


def test_keys_without_a_usable_model(apply, models, save):
    models([1, 2, 2, 3, None, 9], errors=[None, None, None, "singular", None, None])
    save("new.parquet", {"k": [1, 2, 3, 4, None], "a": [0] * 5, "b": [0] * 5})
    result = apply(*SCORE, status=3)
    assert result["prediction"].to_pylist() == [100, None, None, None, 500]
    assert result["_error"].to_pylist()[1:4] == [
        "`models.parquet` has 2 rows for this key, but a model file must have one",
        "this key's model in `models.parquet` failed: singular",
        "`models.parquet` has no model for this key",
    ]
    assert "5 groups" in apply.stderr


@pytest.mark.parametrize(
    ("stored", "given"),
    [
        (pa.array([1, 2], pa.int32()), pa.array([2], pa.uint64())),
        (pa.array(["p", "q"]).dictionary_encode(), pa.array(["q"], pa.large_string())),
        (["02", "2"], [2]),
        ([1, 2], ["2"]),
        ([2.5, 2.0], [2]),
        ([1, 2], [2.0]),
        (pa.array([1, 2000], pa.timestamp("us")), pa.array([2], pa.timestamp("ms"))),
        ([datetime(2024, 1, 1, 5), datetime(2024, 1, 1)], [date(2024, 1, 1)]),
    ],
)
def test_key_types_that_agree(apply, models, save, stored, given):
    models(stored)
    save("new.parquet", {"k": given, "a": [0], "b": [0]})
    assert apply(*SCORE)["prediction"].to_pylist() == [200]


@pytest.mark.parametrize(
    ("changes", "words", "message"),
    [
        ({}, ["--arg", "X=a,c"], "fitted with: a,b\n  given:       a,c"),
        ({}, ["--arg", "X=*"], "were fitted with other columns"),
        ({}, ["--arg", "X=a,cat(b)"], "were fitted with other columns"),
        ({}, ["--with", "models.parquet"], "have a column `B`"),
        ({}, ["--with", "extra=new.parquet"], "nothing uses the table `extra`"),
        ({}, ["--with", "new.parquet"], "no column of `new.parquet` is named like an unbound parameter"),
        ({"format_version": 3}, [], "has format version 3, and this fanfold reads up to 2"),
        ({"description": "{"}, [], "is damaged"),
        ({"columns": {"X": 7}}, [], "is damaged"),
        ({"by": ["k", "item"]}, [], "--by lacks `item`"),
        ({"keys": [date(2024, 1, 1)]}, [], "cannot be compared with the input's int64"),
    ],
)
def test_mistakes(refused, models, changes, words, message):
    models(**changes)
    assert message in refused(*SCORE, *words)


@pytest.mark.parametrize(
    ("output", "words", "message"),
    [
        ("m.csv", [], "spread into columns such as `B_a`"),
        ("m.parquet", ["--wide"], "spread into columns such as `B_a`"),
        ("m.parquet", ["--long", "B"], "was written with --long"),
    ],
)
def test_other_shapes_are_no_model_files(fanfold, refused, save, output, words, message):
    save("t.parquet", {"k": [1] * 3, "a": [1, 2, 4], "y": [1, 2, 3]})
    call = ["t.parquet", "--by", "k", "--arg", "X=a"]
    fanfold("apply", "ols", *call, "--arg", "y=y", *words, "-o", output)
    assert message in refused("olsPredict", *call, "--with", output)


def test_several_files_bind_matrices_in_their_shape_and_scalars(apply, models, save):
    save("m.parquet", {"k": [1, 2], "M": [[1, 2, 3, 4, 5, 6]] * 2, "_cols": [{"M": 3}, {"M": 2}]})
    save("s.csv", "k,a,n,on\n1,0.5,3,true\n2,1.5,4,false\n")
    words = ["g.dml:show", "new.parquet", "--by", "k", "--arg", "X=a", "--with", "m.parquet", "--with", "s.csv"]
    assert apply(*words)["seen"].to_pylist() == ["2x3 6.0 0.5 3 TRUE", "3x2 3.0 1.5 4 FALSE"]
    assert apply(*words, "--arg", "n=9")["seen"][0].as_py() == "2x3 6.0 0.5 9 TRUE"


def test_the_settings_of_a_fit_reach_its_twin(fanfold, apply, save):
    x = np.linspace(0, 1, 20)
    save("t.parquet", {"k": [1] * 20, "x": x, "y": np.exp(1 + 2 * x)})
    fit = ["--arg", "X=x", "--arg", "Y=y", "--arg", "vpow=1", "--arg", "icpt=1", "-o", "m/"]
    fanfold("apply", "glm", "t.parquet", "--by", "k", *fit)
    result = apply("glmPredict", "t.parquet", "--by", "k", "--with", "m/", "--per-row", "M")
    np.testing.assert_allclose(result["M"], result["y"], rtol=1e-6)


def test_an_unseen_level_fails_only_its_row(fanfold, apply, refused, save):
    save("t.parquet", {"k": [1, 1, 1, 2, 2, 3, 3], "c": list("ABCACBC"), "y": [1, 2, 3, 4, 6, 8, 9]})
    fanfold("apply", "ols", "t.parquet", "--by", "k", "--arg", "X=cat(c)", "--arg", "y=y", "-o", "models.parquet")
    save("new.parquet", {"k": [1, 1, 2, 2, 2, 3], "c": list("CZBCAB")})
    result = apply(*SCORE, "--arg", "X=cat(c)", status=3)
    assert result["prediction"].to_pylist() == pytest.approx([3, None, None, 6, 4, None])
    errors = result["_error"].to_pylist()
    assert errors[1] == "the level `c=Z` was not seen in training"
    assert errors[2] == "the level `c=B` was not seen in training for this key"
    assert errors[5].startswith("the model has no estimate for `intercept`")
    assert "2 rows failed" in apply.stderr
    assert "fitted with: cat(c,ref=A)" in refused(*SCORE, "--arg", "X=cat(c,ref=B)")


@pytest.fixture
def history(save):
    save("g.dml", SCRIPT)
    save("t.parquet", {"k": [1, 1], "t": [date(2024, 1, 1), date(2024, 1, 2)], "p": [0, 1], "c": ["u", "v"]})


@pytest.mark.usefixtures("history")
def test_a_named_table_brings_the_future_steps_in_order(apply, save):
    save("next.csv", "t,k,p,c\n2024-01-04,1,40,v\n2024-01-02,1,20,v\n2024-01-03,1,30,v\n2024-01-03,7,0,v\n")
    result = apply(*PLAN, "--arg", "X=p,cat(c)", "--arg", "Xnew=future:cat(c),p")
    assert result.drop_columns(["k", "_error"]).to_pydict() == {
        "t": [date(2024, 1, 3), date(2024, 1, 4)],
        "ahead_1": [30, 40],
        "ahead_2": [1, 1],
    }
    save("next.csv", "k,p\n1,5\n1,3\n")
    assert apply(*PLAN, "--arg", "X=p", "--arg", "Xnew=future:*")["ahead"].to_pylist() == [5, 3]


@pytest.mark.usefixtures("history")
@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,2024-01-04,0", "`next.csv` has no row with `t` 2024-01-03"),
        ("1,2024-01-01,0", "`next.csv` has no row with `t` 2024-01-03"),
        ("1,2024-01-03,0\n1,2024-01-05,0", "`next.csv` has no row with `t` 2024-01-04"),
        ("1,2024-01-03,0\n1,2024-01-03,0", "`next.csv` has two rows with `t` 2024-01-03"),
        ("1,2024-01-03,0\n1,,0", "whose `t` is null"),
        ("2,2024-01-03,0", "`next.csv` has no rows for this key"),
    ],
)
def test_future_rows_are_checked_against_their_dates(apply, save, rows, message):
    save("next.csv", f"k,t,p\n{rows}\n")
    assert message in apply(*PLAN, "--arg", "X=p", "--arg", "Xnew=future:p", status=3)["_error"][0].as_py()


def test_a_model_file_many_times_the_memory_limit(apply, save, tmp_path):
    keys = np.arange(100_000)
    slopes = pa.FixedSizeListArray.from_arrays(np.repeat(keys, 10).astype(float), 10).cast(pa.list_(pa.float64()))
    models = pa.table({"k": keys, "B": slopes, "_cols": [{"B": 10}] * len(keys)})
    with pa.ipc.new_file(tmp_path / "m.arrow", models.schema) as file:
        file.write(models)
    save("new.parquet", {"k": keys[::-7], "a": np.full(len(keys[::-7]), 2)})
    words = ["--with", "m.arrow", "--arg", "X=a", "--per-row", "prediction", "--memory", "1MiB"]
    result = apply("olsPredict", "new.parquet", "--by", "k", *words)
    np.testing.assert_array_equal(result["prediction_10"], 2 * keys[::-7])
    assert "does not record one way in which its models were fitted" in apply.stderr
