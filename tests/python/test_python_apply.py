"""`fanfold.apply`: its keywords and its results, against NumPy, Polars and the program."""

import datetime as dt
import json
import pickle
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from frames import OLS, OLS_FLAGS, TOTAL, sales

import fanfold as ff

pytestmark = [pytest.mark.usefixtures("in_own_folder"), pytest.mark.filterwarnings("error::fanfold.JobWarning")]

SALES = sales()
ONE = pa.table({"k": [1], "x": [1.0]})
FAILING = """f = function(Matrix[Double] X) return (Double s) {
  s = sum(X)
  if (s < 0) { stop("<below> zero") }
}"""
SIGNED = pa.table({"k": ["a", "b", "c"], "x": [1.0, -1.0, 2.0]})


def rows_of(table):
    return table.to_arrow().to_pylist()


def test_coefficients_are_those_of_numpy():
    models = ff.apply("ols", SALES, **OLS)
    assert (len(models), models.report.groups, models.report.statistics["rows_in"]) == (20, 20, 3000)
    for model in rows_of(models):
        group = pl.from_arrow(SALES).filter(store=model["store"])
        design = np.column_stack([group["price"], group["promo"], np.ones(len(group))])
        np.testing.assert_allclose(model["B"], np.linalg.lstsq(design, group["units"].to_numpy())[0], atol=1e-10)


@pytest.mark.parametrize(
    ("keywords", "flags"),
    [
        ({}, []),
        ({"wide": True, "no_fuse": True, "threads": 1}, ["--wide", "--no-fuse"]),
        ({"long": "B", "ranks": 2, "seed": np.uint64(2**63)}, ["--long", "B", "--seed", 2**63]),
        ({"order_by": ["region", "price"], "memory": "1MiB"}, ["--order-by", "region,price"]),
    ],
)
def test_results_and_their_metadata_are_the_programs(program, tmp_path, keywords, flags):
    pq.write_table(SALES, tmp_path / "sales.parquet")
    program("apply", "ols", "sales.parquet", *OLS_FLAGS, *flags, "-o", "out.arrow")
    expected = pa.ipc.open_file(tmp_path / "out.arrow").read_all()
    for data in (SALES, tmp_path / "sales.parquet", [str(tmp_path / "sales.parquet")]):
        assert ff.apply("ols", data, **OLS, **keywords).to_arrow().equals(expected, check_metadata=True)


def test_a_result_serves_as_models_with_its_columns_and_levels(tmp_path):
    args = {"X": ["price", ff.cat("region", ref="north")], "y": "units"}
    models = ff.apply("ols", SALES, by="store", args=args)
    assert list(models.metadata) == ["fanfold"]
    assert json.loads(models.metadata["fanfold"])["factors"]["X"]["region"]["reference"] == "north"
    ff.apply("ols", SALES, by="store", args=args, output=tmp_path / "models.parquet")
    scored = [
        ff.apply("olsPredict", SALES, by="store", with_=given, per_row="prediction").to_arrow()
        for given in (models, [models.to_arrow()], pickle.loads(pickle.dumps(models)), tmp_path / "models.parquet")
    ]
    assert all(each.equals(scored[0]) for each in scored)
    assert scored[0].select(SALES.column_names).equals(SALES)
    residuals = pl.from_arrow(scored[0]).group_by("store", "region").agg((pl.col("units") - pl.col("prediction")).sum())
    np.testing.assert_allclose(residuals["units"], 0, atol=1e-9)


def test_models_that_have_lost_their_metadata_are_warned_of():
    models = ff.apply("ols", SALES, **OLS)
    keywords = {"by": "store", "args": {"X": ["price", "promo"]}, "per_row": "prediction"}
    with pytest.warns(ff.JobWarning, match="the table of models` does not record"):
        scored = ff.apply("olsPredict", SALES, with_=models.to_polars(), **keywords)
    assert rows_of(scored) == rows_of(ff.apply("olsPredict", SALES, with_=models, **keywords))


def test_a_named_table():
    source = "f = function(Matrix[Double] X, Matrix[Double] Z) return (Double s) { s = sum(X) - sum(Z) }"
    other = pl.DataFrame({"k": ["c", "a", "b", "a"], "z: (1)": [1, 2, 3, 4]})
    result = ff.apply(source, SIGNED, by="k", args={"X": "x", "Z": {"other": "z: (1)"}}, with_={"other": other})
    assert result.to_polars()["s"].to_list() == [-5, -4, 1]


@pytest.mark.parametrize("every", ["1d", dt.timedelta(days=1)])
def test_time_and_fill(every):
    days = pa.table({"k": [1, 1], "day": [dt.date(2024, 1, 4), dt.date(2024, 1, 1)], "x": [1.0, 2.0]})
    for fill, total in ((0.5, 4), ("previous", 7)):
        result = ff.apply(TOTAL, days, by="k", args={"X": "x"}, time="day", every=every, fill={"x": fill})
        assert rows_of(result)[0]["s"] == total


def test_names_need_no_quoting_and_patterns_are_explicit():
    names = ["a,b", "cat(x)", "*", " padded ", "back`quote", "t:x", "@", "x1", "x2"]
    table = pa.table({"key, (odd)": [1], **{name: [2.0**at] for at, name in enumerate(names)}})

    def total(columns):
        return rows_of(ff.apply(TOTAL, table, by="key, (odd)", args={"X": columns}))[0]["s"]

    assert [total(name) for name in names] == [2**at for at in range(len(names))]
    assert total(np.array(names[:2])) == 3
    assert total(["a,b", ff.pattern("x*")]) == 1 + 128 + 256


@pytest.mark.parametrize(
    ("declared", "given", "expected"),
    [
        ("Double", 0.1 + 0.2, 0.1 + 0.2),
        ("Double", np.float32(0.1), float(np.float32(0.1))),
        ("Double", np.longdouble(0.25), 0.25),
        ("Double", 5e-324, 5e-324),
        ("Double", -np.inf, -np.inf),
        ("Double", Fraction(1, 3), 1 / 3),
        ("Double", Decimal("0.1"), 0.1),
        ("Double", True, 1.0),
        ("Integer", np.int64(2**63 - 1), 2**63 - 1),
        ("Integer", 3.0, 3),
        ("Integer", np.array(7), 7),
        ("Boolean", np.True_, True),
        ("Boolean", 0, False),
        ("String", "a,`b` 1", "a,`b` 1"),
    ],
)
def test_scalars_arrive_exactly(declared, given, expected):
    source = f"f = function(Matrix[Double] X, {declared} v) return ({declared} w) {{ w = v }}"
    assert rows_of(ff.apply(source, ONE, by="k", args={"X": "x", "v": given}))[0]["w"] == expected


def test_forms_of_function(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    two = TOTAL + "\ntwice = function(Matrix[Double] X) return (Double s) { s = 2 * sum(X) }"
    (tmp_path / "two.dml").write_text(two)
    (tmp_path / "one.dml").write_text(TOTAL)

    def total(function, **keywords):
        return rows_of(ff.apply(function, ONE, by="k", args={"X": "x"}, **keywords))[0]["s"]

    assert [total(TOTAL), total("one.dml"), total(tmp_path / "one.dml"), total("two.dml:twice")] == [1, 1, 1, 2]
    assert [total(two, function_name="twice"), total(tmp_path / "two.dml", function_name="twice")] == [2, 2]
    for function, message in [
        ("osl", "did you mean `ols`"),
        ("one", "did you mean `one.dml`"),
        ("three.dml", "three.dml"),
        ("ols(X, y)", "neither a name, a file nor a definition"),
        (two, "defines `total`.*`twice`: choose one"),
        ("x = 1\ny = 2", "defines no function"),
        (TOTAL.replace("sum(X)", "sum(Y)"), "<source>:1:.*`Y`"),
    ]:
        with pytest.raises(ff.InputError, match=message):
            total(function)
    with pytest.raises(TypeError, match="cannot call Python"):
        total(lambda group: group)


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"args": {"X": 1, "y": "units"}}, TypeError, r"args\['X'\] is a matrix"),
        ({"args": {"X": SALES, "y": "units"}}, TypeError, "takes column names, but was given Table"),
        ({"args": {"X": {"price", "promo"}, "y": "units"}}, TypeError, "was given set"),
        ({"args": {"X": [], "y": "units"}}, ff.InputError, "names no column"),
        ({"args": {"X": "prize", "y": "units"}}, ff.InputError, "did you mean `price`"),
        ({"args": {**OLS["args"], "intercept": "no"}}, TypeError, "True or False"),
        ({"args": {**OLS["args"], "intercept": 2}}, ff.InputError, "TRUE or FALSE"),
        ({"args": {**OLS["args"], "intercpt": 1}}, ff.InputError, "did you mean `intercept`"),
        ({"args": ["price"]}, TypeError, "args takes a dict"),
        ({"by": []}, ff.InputError, "at least one column"),
        ({"by": 0}, TypeError, "by takes"),
        ({"by": "store,region"}, ff.InputError, r"pass by=\['store', 'region'\]"),
        ({"memory": "lots"}, ff.InputError, "lots"),
        ({"wide": "no"}, TypeError, "wide takes True or False"),
        ({"wid": True}, TypeError, "unexpected keyword argument 'wid'"),
        ({"format": "csv"}, ff.InputError, "for an output in files"),
        ({"resume": True, "output": "never.parquet"}, ff.InputError, "table in memory has changed"),
        ({"with_": 3}, TypeError, "with_ takes"),
        ({"every": dt.timedelta(0), "time": "row"}, ff.InputError, "whole number of seconds"),
    ],
)
def test_mistakes(keywords, error, message):
    with pytest.raises(error, match=message):
        ff.apply("ols", SALES, **{**OLS, **keywords})


def test_failed_groups_are_warned_of_and_shown():
    with pytest.warns(ff.JobWarning, match="1 group failed.*<below> zero") as caught:
        result = ff.apply(FAILING, SIGNED, by="k", args={"X": "x"})
    assert [warning.filename for warning in caught] == [__file__]
    assert [row["s"] for row in rows_of(result)] == [1, None, 2]
    assert repr(result).startswith("fanfold.Table: 3 rows, 4 columns; 1 group failed, see _error\nk  ")
    assert "&lt;below&gt; zero" in result._repr_html_()
    assert ff.apply(FAILING, SIGNED, by="k", args={"X": "x"}, quiet=True).report.warnings == result.report.warnings


def test_a_failed_job_on_a_table_leaves_nothing_to_resume(tmp_path):
    with pytest.raises(ff.JobError, match="<below> zero") as caught:
        ff.apply(FAILING, SIGNED, by="k", args={"X": "x"}, strict=True, output=tmp_path / "out.parquet")
    assert "resume" not in str(caught.value)
    assert list(tmp_path.iterdir()) == []


def test_files_in_and_out(tmp_path, capsys):
    (tmp_path / "in.csv").write_text("made today\nk;x\n1;1,5\n1;none\n2;2,5\n")
    keywords = {"by": "k", "args": {"X": "x"}, "output": tmp_path / "out.csv", "stats_json": tmp_path / "stats.json"}
    keywords |= {"delimiter": ";", "decimal_comma": True, "skip_lines": 1, "null": "none", "drop_nulls": True}
    report = ff.apply(TOTAL, tmp_path / "in.csv", **keywords, quiet=True, stats=True, explain=True)
    assert pl.read_csv(tmp_path / "out.csv")["s"].to_list() == [1.5, 2.5]
    assert report.rows_with_nulls == 1
    assert json.loads((tmp_path / "stats.json").read_text()) == report.statistics
    assert report.statistics_text in capsys.readouterr().err
    with pytest.raises(ff.InputError, match="already exists"):
        ff.apply(TOTAL, tmp_path / "in.csv", **keywords)
    assert ff.apply(TOTAL, tmp_path / "in.csv", **keywords, quiet=True, resume=True).was_finished


def test_a_table_needs_no_pyarrow():
    script = f"""
import sys
sys.modules["pyarrow"] = None
import fanfold, polars
frame = polars.DataFrame({{"<k>": range(100), "x": range(100)}})
result = fanfold.apply({TOTAL!r}, frame, by="<k>", args={{"X": "x"}})
assert result.to_polars()["s"].to_list() == list(range(100))
assert "<th>&lt;k&gt;</th>" in result._repr_html_()
print(result)
"""
    lines = subprocess.run([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True, check=True).stdout
    shown = [line.split()[0] for line in lines.splitlines()[1:]]
    assert shown == ["<k>", "int64", *"01234", "…", "95", "96", "97", "98", "99"]
