"""What is particular to other libraries' tables: their indexes, their categories, and columns that no job reads."""

import io
import pickle
import pydoc

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pytest
from frames import TOTAL, sales
from hosting import model

import fanfold as ff

pytestmark = [pytest.mark.usefixtures("in_own_folder"), pytest.mark.filterwarnings("error::fanfold.JobWarning")]

TWICE = "f = function(Matrix[Double] X) return (Matrix[Double] twice) { twice = 2 * X }"
FIRST = "f = function(Matrix[Double] X) return (Double s) { s = as.scalar(X[1, 1]) }"
SMALL = pd.DataFrame({"k": [1, 2, 1, 2], "x": [1.0, 2.0, 3.0, 4.0], "id": [3, 2, 1, 0]})
MONTHS = ["Jan", "Feb", "Mar"]


def failing_query(table):
    connection = duckdb.connect()
    connection.register("given", table)
    return connection.sql("select *, error('it was read')::int as unread from given")


UNREADABLE = {
    "pandas": lambda table: table.to_pandas().assign(unread=[1, "a"] * (len(table) // 2)),
    "polars": lambda table: pl.DataFrame(table).with_columns(unread=pl.Series([object()] * len(table))),
    "lazy": lambda table: pl.DataFrame(table).lazy().with_columns(unread=pl.col("region").cast(pl.Int8)),
    "duckdb": failing_query,
}


@pytest.mark.parametrize("form", [*UNREADABLE, "dataset"])
def test_only_the_columns_needed_are_read(form):
    table = sales().rename_columns({"price": '^a."b.*$', "store": "the store"})
    make = UNREADABLE.get(form, pyarrow.dataset.dataset)
    job = {"by": "the store", "order_by": "row", "args": {"X": ['^a."b.*$', ff.cat("region")], "y": "units"}}
    found, expected = (ff.apply("ols", data, **job) for data in (make(table), table))
    assert (found.to_arrow().to_pylist(), found.metadata) == (expected.to_arrow().to_pylist(), expected.metadata)
    job = {"by": "the store", "columns": ["row"], "sort_by": "units", "partitions": 1}
    found, expected = (next(ff.shuffle(data, **job)).to_arrow().to_pylist() for data in (make(table), table))
    assert found == expected


def test_a_missing_column_is_sought_among_all():
    for data in (SMALL, pl.DataFrame(SMALL).lazy(), duckdb.connect().from_df(SMALL)):
        with pytest.raises(ff.InputError, match="did you mean `id`"):
            ff.apply(TOTAL, data, by="k", args={"X": "idd"})


@pytest.mark.parametrize(
    "frame",
    [
        SMALL.iloc[::-1],
        SMALL[SMALL.x > 1],
        SMALL.set_index("id"),
        SMALL.set_index(["k", "id"]),
        SMALL.set_axis([*"aabb"]),
    ],
)
def test_rows_of_pandas_come_back_under_their_labels(frame):
    result = ff.apply(TWICE, frame, by="k", args={"X": "x"}, per_row="twice")
    for table in (result, pickle.loads(pickle.dumps(result))):
        pd.testing.assert_frame_equal(table.to_pandas().drop(columns="_error"), frame.assign(twice=2 * frame.x))


@pytest.mark.parametrize(
    "frame", [SMALL.set_index("k", append=True), SMALL.set_index(["k", "id"], drop=False).drop(columns="k")]
)
def test_a_pattern_binds_no_level_that_is_unnamed_or_repeats_a_column(frame):
    assert ff.apply(TOTAL, frame, by="k", args={"X": ff.pattern("*")}).to_pandas()["s"].tolist() == [8, 8]


def test_an_index_is_observed_only_if_it_is_asked_for():
    frame = pd.DataFrame({"y": [0.4, 0.9]}, index=pd.Index([1.0, 2.0], name="day"))
    for keywords, values in (({}, [0.4, 0.9]), ({"columns": "day"}, [1, 2])):
        found = ff.ensemble(model(), frame, members=50, quiet=True, **keywords)
        assert found.to_polars().equals(ff.ensemble(model(), values, members=50, quiet=True).to_polars())


def by_month(categories):
    frame = pd.DataFrame({"k": 1, "x": [1.0, 2.0, 3.0], "month": pd.Categorical(MONTHS, categories, ordered=True)})
    enums = pl.DataFrame({"k": [1] * 3, "x": frame.x, "month": pl.Series(MONTHS, dtype=pl.Enum(categories))})
    return frame, frame.set_index("month"), enums, pa.table(frame), duckdb.connect().from_df(frame)


def test_categories_whose_order_is_not_followed_are_warned_of():
    job = {"by": "k", "args": {"X": "x"}, "order_by": "month"}
    for data in by_month(MONTHS):
        with pytest.warns(ff.JobWarning, match="`month` is ordered by its values"):
            assert len(ff.apply(FIRST, data, **job).report.warnings) == 1
        with pytest.warns(ff.JobWarning, match="`month` is ordered by its values"):
            list(ff.shuffle(data, by="month", sort=True))
    for data in by_month(sorted(MONTHS)):
        assert ff.apply(FIRST, data, **job).to_polars()["s"].to_list() == [2]


@pytest.mark.parametrize(
    ("data", "keywords", "message"),
    [
        (lambda: io.StringIO("k,x\n1,2\n"), {}, "pass the file's path"),
        (lambda: duckdb.connect().execute("select 1"), {}, "`sql` gives a relation"),
        (SMALL.copy, {"orderby": "x"}, "did you mean 'order_by'"),
        (SMALL.copy, {"X": "x"}, "go in args="),
    ],
)
def test_common_slips_get_a_hint(data, keywords, message):
    with pytest.raises(TypeError, match=message):
        ff.apply(TOTAL, data(), by="k", args={"X": "x"}, **keywords)


@pytest.mark.parametrize("keyword", ["overwrite", "fuse"])
def test_a_word_is_no_switch_for_compile(keyword):
    with pytest.raises(TypeError, match=f"{keyword} takes True or False"):
        ff.compile(TOTAL, **{keyword: "no"})


def test_ctrl_c_within_a_query_is_ctrl_c():
    class Interrupted:
        def __arrow_c_stream__(self, requested_schema=None):
            raise RuntimeError("Query interrupted") from KeyboardInterrupt()

    with pytest.raises(KeyboardInterrupt):
        ff.shuffle(Interrupted(), by="k")


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    SMALL.to_csv(tmp_path / "in.csv")
    ff.apply(TOTAL, "~/in.csv", by="k", args={"X": "x"}, output="~/out.csv")
    np.testing.assert_array_equal(pd.read_csv(tmp_path / "out.csv")["s"], [4, 6])


def test_help_shows_the_functions():
    page = pydoc.plain(pydoc.render_doc(ff))
    assert all(f"\n    {name}(" in page for name in ("apply", "shuffle", "compile", "run", "ensemble"))
