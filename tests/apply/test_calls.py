"""Binding a function's parameters, and what happens as groups run."""

import json
import math

import pytest

TOTAL = ["--by", "k", "--arg", "X=x"]
SCALARS = """
f = function(Integer n, Double r = 0.5, Boolean b = FALSE, String s = "none") return (String seen) {
  seen = n + " " + r + " " + b + " " + s
}
"""
OLS = ["ols", "t.csv", "--by", "store"]


def test_scalars_take_their_declared_types_and_defaults(apply, save):
    words = [save("s.dml", SCALARS), save("t.csv", "k\n1\n"), "--by", "k", "--arg", "n=-3"]
    assert apply(*words)["seen"].to_pylist() == ["-3 0.5 FALSE none"]
    result = apply(*words, "--arg", "r=2", "--arg", "b=true", "--arg", "s=007,a=(b)")
    assert result["seen"].to_pylist() == ["-3 2.0 TRUE 007,a=(b)"]
    assert json.loads(result.schema.metadata[b"fanfold"])["arguments"] == {"n": -3, "r": 2, "b": True, "s": "007,a=(b)"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["n=1.5"], "`n` takes an integer, but was given `1.5`"),
        (["n=1", "r=price"], "`r` takes a number, but was given `price`"),
        (["n=1", "b=maybe"], "`b` takes TRUE or FALSE"),
        (["r=1"], "parameter `n` of `f` is not bound and has no default; pass --arg n=VALUE"),
        (["n=1", "n=2"], "`n` is given twice"),
        (["n"], "--arg takes PARAMETER=COLUMNS or PARAMETER=VALUE"),
    ],
)
def test_bad_scalars(refused, save, arguments, message):
    flags = [word for argument in arguments for word in ("--arg", argument)]
    assert message in refused(save("s.dml", SCALARS), save("t.csv", "k\n1\n"), "--by", "k", *flags)


def test_backquotes_protect_syntax_in_names(apply, save):
    save("t.parquet", {"a:b": [1], "cost, net": [2], "f(x)*@": [3], "tick`": [4], "two words": [5]})
    result = apply("f.dml:echo", "t.parquet", "--by", "`a:b`", "--arg", "X=`cost, net`, `f(x)*@`,`tick```, two words")
    assert result["seen"].to_pylist() == [[2, 3, 4, 5]]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (
            [*OLS, "--arg", "X=prize", "--arg", "y=sales"],
            "--arg X: `t.csv` has no column `prize`; did you mean `price`?",
        ),
        (["f.dml:total", "t.csv", "--by", "stores", "--arg", "X=price"], "no column `stores`; did you mean `store`?"),
        (
            [*OLS, "--arg", "X=price", "--arg", "y=sales", "--order-by", "sale"],
            "--order-by: `t.csv` has no column `sale`",
        ),
        ([*OLS, "--arg", "x=price", "--arg", "y=sales"], "`ols` has no parameter `x`; did you mean `X`?"),
        ([*OLS, "--arg", "X=price"], "parameter `y` of `ols` is not bound"),
        ([*OLS, "--arg", "X=store", "--arg", "y=sales"], "--arg X: column `store` is text"),
        ([*OLS, "--arg", "X=price", "--arg", "y=sales", "--per-row", "b"], "no return value `b`; did you mean `B`?"),
        ([*OLS, "--wide", "--per-row", "B"], "--wide and --per-row cannot be used together"),
        ([*OLS, "--group-timeout", "-1"], "--group-timeout takes a number of seconds"),
        ([*OLS, "--seed", "-1"], "--seed takes a whole number"),
        ([*OLS, "--delimiter", "ab"], "--delimiter takes one ASCII character"),
        ([*OLS, "--drop-null"], "did you mean `--drop-nulls`?"),
        ([*OLS, "--arg", "X=price,,sales"], "has an empty name"),
        ([*OLS, "--arg", "X=price,price"], "names `price` twice"),
        ([*OLS, "--arg", "X=`price"], "has a backquote that is never closed"),
        ([*OLS, "--arg", "X=`price`s"], "needs a comma after a closing backquote"),
        (["ols", "t.csv"], "--by is required"),
        (["logistc", "t.csv", "--by", "store"], "`logistic`"),
        (["f.dml:totl", "t.csv", "--by", "store"], "`total`"),
        (["f.dml", "t.csv", "--by", "store"], "f.dml:"),
        (["missing.dml", "t.csv", "--by", "store"], "missing.dml"),
    ],
)
def test_mistakes_are_named(refused, save, words, message):
    save("t.csv", "store,price,sales\nnorth,1,2\n")
    assert message in refused(*words)


def test_a_list_cannot_be_returned(refused, save):
    save("l.dml", "f = function() return (List[Unknown] parts) { parts = list(1, 2) }")
    assert "returns the list `parts`" in refused("l.dml", save("t.csv", "k\n1\n"), "--by", "k")


def test_a_failed_group_gets_its_message_and_the_rest_go_on(apply, save):
    result = apply("f.dml:checked", save("t.csv", "k,x\na,1\nb,-2\nc,3\nb,4\n"), *TOTAL, status=3).to_pydict()
    assert result["total"] == [1, None, 3]
    assert result["doubled"] == [[2], None, [6]]
    assert result["_cols"] == [{"doubled": 1}, None, {"doubled": 1}]
    assert result["_rows"] == [1, 2, 1]
    first, error, last = result["_error"]
    assert (first, last) == (None, None)
    assert "negative: -2.0" in error and "f.dml:10:5" in error and "\n" not in error
    assert "warning: 1 group failed, with the reason in `_error`; the first is k=b: " in apply.stderr


def test_when_every_group_fails_declared_columns_remain(apply, save):
    result = apply("ols", save("t.csv", "k,x\na,1\n"), *TOTAL, "--arg", "y=x", "--wide", status=3)
    assert result.select(["B_x", "B_intercept"]).to_pylist() == [{"B_x": None, "B_intercept": None}]


def test_strict_shows_the_whole_diagnostic_and_the_key(refused, save):
    message = refused("f.dml:checked", save("t.csv", "k,x\na,1\nb,-2\n"), *TOTAL, "--strict", status=1)
    assert message.startswith("f.dml:10:5: error: ")
    assert 'stop("negative: " + min(X))' in message
    assert message.endswith("in the group k=b, of 1 row\n")


def test_strict_stops_groups_that_are_running(refused, save):
    save(
        "s.dml", 'f = function(Matrix[Double] X) return (Double n) { n = sum(X); while (n > 0) { n += 1 }; stop("no") }'
    )
    message = refused("s.dml", save("t.csv", "k,x\na,1\na,1\nb,0\n"), *TOTAL, "--strict", "--threads", 2, status=1)
    assert "in the group k=b" in message


def test_group_timeout(apply, save):
    result = apply("f.dml:forever", save("t.csv", "k,x\na,-1\nb,1\n"), *TOTAL, "--group-timeout", 0.3, status=3)
    assert result["total"].to_pylist() == [None, 1]
    assert "0.3" in result["_error"][0].as_py()


def test_nulls_become_nan_or_are_dropped(groups, apply, save):
    save("t.parquet", {"k": [1, 1, 2, 3], "x": [None, 5, None, math.nan], "unused": [1, None, 1, 1]})
    assert str(groups("t.parquet")) == "{1: [nan, 5.0], 2: [nan], 3: [nan]}"
    assert "warning: nulls in `x` became NaN in 2 rows" in apply.stderr
    assert "warning: the results of 3 groups hold NaN" in apply.stderr
    assert str(groups("t.parquet", "--drop-nulls")) == "{1: [5.0], 2: [], 3: [nan]}"
    assert "warning: dropped 2 rows with nulls in `x`" in apply.stderr


def test_print_goes_to_standard_error_with_the_key(fanfold, save):
    save("p.dml", 'f = function(Matrix[Double] X) return (Integer n) { n = nrow(X); print("rows: " + n) }')
    save("t.csv", "k,day,x\na,2024-01-02,1\na,2024-01-02,1\nb,NA,1\n")
    done = fanfold("apply", "p.dml", "t.csv", "--by", "k,day", "--arg", "X=x", "--quiet")
    assert sorted(done.stderr.splitlines()) == ["[k=a, day=2024-01-02] rows: 2", "[k=b, day=null] rows: 1"]
    assert "rows: " not in done.stdout


def test_random_numbers_follow_the_seed_and_the_key(apply, save):
    save("r.dml", "f = function() return (Double r) { r = as.scalar(rand(rows = 1, cols = 1)) }")

    def draws(keys, *flags):
        return apply("r.dml", save("t.parquet", {"k": keys}), "--by", "k", *flags)["r"].to_pylist()

    first = draws(range(200), "--seed", 1, "--threads", 1)
    assert len(set(first)) == 200
    assert draws(range(199, 99, -1), "--seed", 1, "--threads", 4) == first[100:]
    assert not set(draws(range(200), "--seed", 2)) & set(first)
    assert draws([1]) != draws([1])


def test_explain_and_stats_go_to_standard_error(fanfold, save):
    save("e.dml", "f = function(Matrix[Double] X) return (Double s) { s = sum(exp(X) * X) }")
    words = ["apply", "e.dml", save("t.csv", "k,x\n1,0\n1,0\n"), *TOTAL, "--quiet"]
    explained = fanfold(*words, "--explain")
    assert "exp" in explained.stderr
    assert fanfold(*words, "--explain", "--no-fuse").stderr != explained.stderr
    measured = fanfold(*words, "--stats", "--threads", 3)
    assert "2 rows in 1 partition on 3 threads" in measured.stderr
    assert "the largest group has 2 rows" in measured.stderr
    assert "read and partition" in measured.stderr
    assert measured.stdout == explained.stdout == "k,s,_rows,_error\n1,0.0,2,\n"
