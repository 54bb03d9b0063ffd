"""Patterns and cat() in column lists."""

import json

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

ECHO = ["f.dml:echo", "t.parquet", "--by", "k"]


def described(table):
    return json.loads(table.schema.metadata[b"fanfold"])


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ("*", ["x2", "w?", "x1"]),
        ("x*", ["x2", "x1"]),
        ("x1,*", ["x1", "x2", "w?"]),
        ("*1,x*", ["x1", "x2"]),
        ("*?", ["w?"]),
    ],
)
def test_patterns_leave_out_what_is_in_use(apply, save, columns, expected):
    save("t.parquet", {name: [1] for name in ["x2", "xk", "w?", "xt", "xy", "x1"]})
    words = ["--by", "xk", "--time", "xt", "--arg", f"X={columns}", "--arg", "y=xy"]
    assert described(apply("ols", "t.parquet", *words, status=3))["columns"]["X"] == expected


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["b", "c", None, "a"], ["a", "b", "c"]),
        (pa.array(["b", "c", None, "a"]).dictionary_encode(), ["a", "b", "c"]),
        (pa.array([9, 10, None, -1], pa.int16()), ["-1", "9", "10"]),
    ],
)
def test_levels_are_those_of_the_whole_table(apply, save, cells, levels):
    save("t.parquet", {"k": [1, 1, 2, 2], "c": cells}, row_group_size=1)
    result = apply(*ECHO, "--arg", "X=cat(c)")
    np.testing.assert_array_equal(result["seen"].to_pylist(), [[1, 0, 0, 1], [np.nan, np.nan, 0, 0]])
    assert described(result)["factors"] == {"X": {"c": {"levels": levels, "reference": levels[0]}}}
    result = apply(*ECHO, "--arg", f"X=cat( c, ref = {levels[1]} )", "--drop-nulls")
    assert result["seen"].to_pylist() == [[0, 0, 0, 1], [1, 0]]


def test_levels_from_a_pipe(fanfold):
    rows = "k,on,y\n1,true,3\n1,false,1\n1,true,3\n"
    words = ["--by", "k", "--arg", "X=cat(on)", "--arg", "y=y", "--long", "B"]
    result = pl.read_csv(fanfold("apply", "ols", "-", *words, input=rows).stdout.encode())
    assert dict(result.select("term", "B").rows()) == pytest.approx({"on=true": 2, "intercept": 1})


@pytest.mark.parametrize("intercept", [True, False])
def test_absent_levels_give_nulls_and_the_rest_is_least_squares(apply, save, intercept):
    generator = np.random.default_rng(3)
    offered = ["ABCD", "ABD", "A", "BCD", "C"]
    keys = np.repeat(range(len(offered)), 40)
    batch = np.array([generator.choice(list(offered[key])) for key in keys])
    age, y = generator.normal(size=(2, len(keys)))
    save("t.parquet", {"k": keys, "batch": batch, "age": age, "y": y})
    words = [
        "ols",
        "t.parquet",
        "--by",
        "k",
        "--arg",
        "X=cat(batch),age",
        "--arg",
        "y=y",
        "--arg",
        f"intercept={intercept}",
    ]
    terms = ["batch=B", "batch=C", "batch=D", "age", *["intercept"] * intercept]

    expected = []
    for key, levels in enumerate(offered):
        rebased = intercept and "A" not in levels
        columns = {f"batch={level}": batch == level for level in levels[rebased:] if level != "A"}
        columns |= {"age": age} | ({"intercept": np.ones(len(keys))} if intercept else {})
        fit = np.linalg.lstsq(np.column_stack([*columns.values()])[keys == key], y[keys == key])[0]
        estimates = dict(zip(columns, fit, strict=True))
        expected += [None if rebased and term != "age" else estimates.get(term) for term in terms]

    long = apply(*words, "--long", "B")
    assert "NaN" not in apply.stderr
    assert long["term"].to_pylist() == terms * len(offered)
    assert long["B"].to_pylist() == pytest.approx(expected)
    assert apply(*words)["B"].combine_chunks().flatten().to_pylist() == long["B"].to_pylist()
    wide = pl.from_arrow(apply(*words, "--wide")).select(f"B_{term}" for term in terms)
    assert [cell for row in wide.rows() for cell in row] == long["B"].to_pylist()


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("name", "if it holds categories, write cat(name)"),
        ("q*", "`q*` matches no column"),
        ("k*", "matches no column but `k`"),
        ("cat(x)", "cat() takes text, integers or booleans"),
        ("cat(id)", "cat(id) has more than 1,000 levels"),
        ("cat(name,ref=z)", "has no level `z` to be the reference; its levels are `a`"),
        ("cat(name", "`cat(` that does not end"),
        ("cat(name,base=a)", "write cat(column,ref=LEVEL)"),
        ("cat(name),name", "names `name` twice"),
        ("log(x)", "uses `(`, which is reserved"),
        ("other:x", "no table is named `other`"),
    ],
)
def test_mistakes(refused, save, columns, message):
    save("t.parquet", {"k": [1] * 1001, "name": ["a"] * 1001, "x": [0.5] * 1001, "id": range(1001)})
    assert message in refused(*ECHO, "--arg", f"X={columns}")
