"""fanfold.ensemble, against the program and a Kalman filter."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from hosting import WHILE_HELD, interrupted_once_it_prints, model, wait_for_no_jobs

import fanfold

pytestmark = pytest.mark.usefixtures("in_own_folder")

SEEN = np.round(2 * np.sin(np.arange(1, 13)), 2)


def test_the_means_are_a_kalman_filters():
    result = fanfold.ensemble(model(), SEEN, members=20_000, args={"drift": 0.8})
    mean, variance, means = 0, 1, []
    for seen in SEEN:
        variance += 0.8**2
        gain = variance / (variance + 1)
        mean, variance = mean + gain * (seen - mean), (1 - gain) * variance
        means.append(mean)
    table = result.to_polars()
    np.testing.assert_allclose(table["mean_1"], means, atol=0.05)
    assert (result.report.cycles, result.report.log_likelihood) == (12, table["log_likelihood"][-1])


def test_every_kind_of_observations_gives_the_programs_table(program):
    both = np.column_stack([SEEN, SEEN[::-1]])
    frame = pl.DataFrame(both, schema=["a", "b"])
    frame.write_csv("obs.csv")
    Path("model.dml").write_text(model())
    program("ensemble", "model.dml", "--members", 200, "--observations", "obs.csv", "--seed", 3, "-o", "cli.parquet")
    expected = pl.read_parquet("cli.parquet")
    for observations, keywords in [
        ("obs.csv", {"threads": 1}),
        (Path("obs.csv"), {"header": True, "ranks": 2, "no_peers": True}),
        (frame.with_columns(day=pl.lit("Monday")), {"columns": ["a", "b"]}),
        (frame.to_pandas(), {}),
        ([frame[:5].to_arrow(), frame[5:].to_arrow()], {}),
        (both, {}),
        (np.asfortranarray(np.column_stack([both, SEEN])), {"columns": ["column_1", "column_2"]}),
        (both.tolist(), {}),
    ]:
        assert fanfold.ensemble("model.dml", observations, members=200, seed=3, **keywords).to_polars().equals(expected)
    report = fanfold.ensemble(model(), both, members=200, seed=3, output="own.parquet")
    assert pl.read_parquet("own.parquet").equals(expected)
    assert report.least_ess == expected["ess"].min()
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize(
    "observations",
    [[1.0, None], np.ma.array([1, 5], mask=[0, 1]), pl.Series([1, None]), pa.table({"y": [1, None]})],
    ids=["list", "masked", "series", "arrow"],
)
def test_a_missing_observation_is_nan(observations):
    with pytest.raises(fanfold.JobError, match=r"(?s)NaN.*cycle 2|cycle 2.*NaN"):
        fanfold.ensemble(model(), observations, members=10)


def test_lines_progress_and_statistics(capsys):
    told = []
    fanfold.ensemble(model('print("hello")'), SEEN[:2], members=2, stats=True, progress=lambda *news: told.append(news))
    out, errors = capsys.readouterr()
    assert (out, errors.count("] hello\n")) == ("", 4)
    assert "batch" in errors
    assert (told[0], told[-1]) == (("filter", 0, 2), ("filter", 2, 2))


def test_warnings_are_pythons(capsys):
    summary = "summary = function(Matrix[Double] state) return (Matrix[Double] values) { values = state * NaN }"
    with pytest.warns(fanfold.JobWarning, match="NaN") as caught:
        result = fanfold.ensemble(model(more=summary), SEEN, members=10)
    assert [(str(each.message), each.filename) for each in caught] == [(result.report.warnings[0], __file__)]
    assert capsys.readouterr().err == ""


def test_it_resumes_after_ctrl_c():
    held = model(f"if (cycle == 5) {{ {WHILE_HELD} }}")
    Path("held.csv").write_text("1\n")
    with interrupted_once_it_prints():
        fanfold.ensemble(held, SEEN, members=10, output="out.parquet")
    wait_for_no_jobs()
    assert not Path("out.parquet").exists()
    Path("held.csv").write_text("0\n")
    assert fanfold.ensemble(held, SEEN, members=10, output="out.parquet", resume=True).cycles_kept in (3, 4)
    assert pl.read_parquet("out.parquet").equals(fanfold.ensemble(held, SEEN, members=10).to_polars())


@pytest.mark.parametrize(
    ("observations", "keywords", "kind", "message"),
    [
        (SEEN, {"members": 0}, fanfold.InputError, "members takes a whole number from 1"),
        (SEEN, {"sead": 1}, TypeError, "'sead'"),
        (SEEN, {"progress": "yes"}, TypeError, "progress takes"),
        (SEEN, {"resume": True}, fanfold.InputError, "--state-dir"),
        (SEEN, {"external": True}, fanfold.InputError, "--external"),
        (SEEN, {"args": {"drfit": 1}}, fanfold.InputError, "drfit"),
        (np.ones((2, 2, 2)), {}, fanfold.InputError, "(2, 2, 2)"),
        (np.ones((0, 2)), {}, fanfold.InputError, "(0, 2)"),
        (np.array([1j]), {}, fanfold.InputError, "complex"),
        ([[1, 2], [3]], {}, fanfold.InputError, "rows of one length"),
        ([], {}, fanfold.InputError, "empty"),
        (["a.csv", "b.csv"], {}, fanfold.InputError, "one path"),
        (pa.table({"y": ["a"]}), {}, fanfold.InputError, "`y`"),
    ],
)
def test_bad_input(observations, keywords, kind, message):
    with pytest.raises(kind, match=re.escape(message)):
        fanfold.ensemble(model(), observations, **{"members": 10, **keywords})
