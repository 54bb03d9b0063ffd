"""What `fanfold ensemble` takes for observations, and what it says of bad models and flags."""

import gzip

import numpy as np
import polars as pl
import pytest
from ensemble_models import INIT, STEP, model, names_in, prepare, table_in

ECHO = model(weight='w = 0; print(toString(observation, decimal=1, linesep=""))')


def rows_seen(fanfold, name, *flags, **options):
    """What a model is given in each cycle, and the warnings."""
    (fanfold.folder / "echo.dml").write_text(ECHO)
    done = fanfold("ensemble", "echo.dml", "--members", 1, "--observations", name, *flags, **options)
    lines = done.stderr.splitlines()
    rows = [line.partition("] ")[2].strip() for line in lines if line.startswith("[member")]
    return rows, "\n".join(line for line in lines if "warning" in line)


@pytest.mark.parametrize(
    ("content", "flags", "rows", "warning"),
    [
        ("a,b\n1,2\n3,4\n", [], ["1.0 2.0", "3.0 4.0"], ""),
        ("1.5,1.5\r\n3,4", [], ["1.5 1.5", "3.0 4.0"], ""),
        ("\ufeff1;2\n\n3;4\n\n", [], ["1.0 2.0", "3.0 4.0"], ""),
        ("NA,2\n,4\n", [], ["NaN 2.0", "NaN 4.0"], ""),
        (",\n1,2\n,\n3,true\n,\n", [], ["NaN NaN", "1.0 2.0", "NaN NaN", "3.0 1.0", "NaN NaN"], ""),
        ('y\n\n1\n""\n2\n""\n', [], ["NaN", "1.0", "NaN", "2.0", "NaN"], ""),
        ("y\n1\n\n", [], ["1.0"], "write NA"),
        ("0,1\n5,6\n", [], ["0.0 1.0", "5.0 6.0"], "pass --header"),
        ("0,1\n5,6\n", ["--header"], ["5.0 6.0"], ""),
        ("mon,1\ntue,2\n", ["--columns", "1"], ["2.0"], "pass --no-header"),
        ("mon,1\ntue,2\n", ["--no-header", "--columns", "column_2"], ["1.0", "2.0"], ""),
        ("day,a,b\nmon,1,2\n", ["--columns", "b,a"], ["2.0 1.0"], ""),
        ("1e0 2\n3.5e+00 4\n", ["--delimiter", " "], ["1.0 2.0", "3.5 4.0"], ""),
        ("title\na;b\n1,5;-9\n", ["--skip-lines", 1, "--decimal-comma", "--null", "-9"], ["1.5 NaN"], ""),
    ],
)
def test_every_line_of_csv_is_a_cycle(fanfold, content, flags, rows, warning):
    (fanfold.folder / "seen.csv").write_bytes(content.encode())
    found, warnings = rows_seen(fanfold, "seen.csv", *flags)
    assert found == rows
    assert warning in warnings if warning else not warnings


def test_other_kinds_of_table(fanfold):
    table = pl.DataFrame({"name": ["x", "y"], "a": [1, None], "b": [0.5, 2.5]})
    (fanfold.folder / "parts").mkdir()
    table.write_parquet(fanfold.folder / "parts/1.parquet")
    table.write_ipc(fanfold.folder / "parts/2.arrow")
    (fanfold.folder / "seen.csv.gz").write_bytes(gzip.compress(table.write_csv().encode()))
    rows = ["1.0 0.5", "NaN 2.5"]
    for name in ("parts/1.parquet", "parts/2.arrow", "seen.csv.gz"):
        assert rows_seen(fanfold, name, "--columns", "a,b")[0] == rows
    assert rows_seen(fanfold, "parts/*", "--columns", "a,b")[0] == rows + rows
    assert rows_seen(fanfold, "-", input="1,0.5\n,2.5\n")[0] == rows
    words = ["ensemble", "echo.dml", "--members", 1, "--observations", "parts/1.parquet"]
    assert "column `name` of `parts/1.parquet`" in fanfold(*words, status=2).stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "has no rows"),
        ("a,b\n1,2\n3,high\n", "line 3 of `obs.csv` holds `high` in column `b`"),
        ("1,2\n1,2\n3\n", "line 3 of `obs.csv` has 1 field"),
        ("a;b\n1,5;2\n", "--decimal-comma"),
        ("1e0 2\n3.5e+00 4\n", "--delimiter ' '"),
    ],
)
def test_bad_observations(fanfold, content, message):
    words = prepare(fanfold.folder)
    (fanfold.folder / "obs.csv").write_text(content)
    assert message in fanfold(*words, status=2).stderr


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (model(step=None), "`model.dml` has no function `step`"),
        (model().replace(", Integer cycle", ""), "model.dml:4:1: error: `step` must take 2 parameters"),
        (model().replace("Integer member", "String member"), "model.dml:1:24: error: `member` must be a number"),
        (model().replace("(Double w)", "(Double w, Double v)").replace("w =", "v = 1; w ="), "must return one value"),
        (model(weight="w = state").replace("Double w", "Matrix[Double] w"), "`log_weight` must return a number"),
        (model().replace("cycle)", "cycle, Double by)"), "pass --arg by=VALUE"),
        (model(step="state = stat"), "model.dml:5:9: error: `stat` is not defined"),
        (model(step="state = state * $by"), "`$by` was not given"),
        (model(init="state = matrix(0, rows=5, cols=13)"), "the state has 65 values, and above 64"),
    ],
)
def test_mistakes_in_the_model(fanfold, script, message):
    assert message in fanfold(*prepare(fanfold.folder, script), "-o", "out.csv", status=2).stderr
    assert names_in(fanfold.folder) == ["model.dml", "obs.csv"]


def numbered(step="state = state", weight="w = 0", summary=None):
    """With equal weights each member is its own parent, so `me` is its number, plus 0.01 for each cycle so far."""
    me = "me = round(100 * as.scalar(state[1, 1])) / 100; "
    start = "state = matrix(member, rows=2, cols=1)"
    return model(start, "state = state + 0.01; " + me + step, me + weight, summary and me + summary)


@pytest.mark.parametrize(
    ("script", "messages"),
    [
        (numbered('if (me == 7.03) { stop("unstable") }'), ["model.dml:5:", "unstable", "for member 7 in cycle 3"]),
        (numbered("if (me == 7.02) { state = t(state) }"), ["model.dml:4:", "1x2", "2x1", "member 7 in cycle 2"]),
        (model(init="state = matrix(0, rows=1 + (member == 9), cols=1)", step="x = 1"), ["member 9 before cycle 1"]),
        (model(init="state = matrix(0, rows=0, cols=1)"), ["not a matrix with values"]),
        (model(init='print("why"); stop("no"); ' + INIT), ["[member 1 before cycle 1] why"]),
        (numbered(weight="w = ifelse(me == 7.02, NaN, 0)"), ["the log weight of member 7 in cycle 2 is NaN"]),
        (numbered(weight="w = ifelse(me == 7.02, Inf, 0)"), ["the log weight of member 7 in cycle 2 is +Inf"]),
        (numbered(weight="w = ifelse(me %% 1 > 0.025, -Inf, 0)"), ["-Inf in cycle 3", "2 finished cycles are kept"]),
        (numbered(summary="values = seq(1, 1 + (me == 7.02))"), ["the summary has 2 values for member 7 in cycle 2"]),
    ],
)
def test_a_failure_names_the_member_and_the_cycle(fanfold, script, messages):
    errors = fanfold(*prepare(fanfold.folder, script, 10), "-o", "out.csv", status=1).stderr
    assert [message for message in messages if message not in errors] == [], errors
    assert not (fanfold.folder / "out.csv").exists()


def test_a_failure_among_members_that_are_stepped_together(fanfold):
    words = prepare(fanfold.folder, numbered("state = state + 0 * state[1 + 2 * (me == 77.02), 1]"), 128)
    assert "for member 77 in cycle 2" in fanfold(*words, "--batch", 64, status=1).stderr


def test_a_null_that_the_model_does_not_expect(fanfold):
    errors = fanfold(*prepare(fanfold.folder, seen=[1, np.nan]), status=1).stderr
    assert "row 2 of the observations has a null" in errors


def test_a_mean_of_nan_is_pointed_out(fanfold):
    done = fanfold(*prepare(fanfold.folder, model(step=STEP, summary="values = log(state)"), seen=[1]))
    assert "`mean_1` is NaN in cycle 1" in done.stderr
    assert np.isnan(table_in(done.stdout)[0, 3])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("model.dml --members 0", "--members takes a number from 1"),
        ("--members 5", "no model"),
        ("absent.dml --members 5", "absent.dml"),
        ("model.dml --members 5 --seed -1", "--seed takes a whole number"),
        ("model.dml --members 5 --arg x", "--arg takes NAME=VALUE"),
        ("model.dml --members 5 --columns y", "--columns"),
        ("model.dml --members 5 --resume", "--resume needs -o"),
        ("model.dml --members 5 -o obs.csv --overwrite", "would replace the observations"),
        ("model.dml --members 5 -o model.dml --format csv --overwrite", "would replace the model"),
        ("model.dml --members 5 --state-dir obs.csv", "cannot keep states in `obs.csv`"),
        ("model.dml --members 5 -o out/ --state-dir out/states", "is within the output"),
        ("model.dml --members 5 -o out.csv --job-file out.csv", "is where the output goes"),
        ("model.dml --members 5 -o out/ --job-file out/job", "is where the output goes"),
        ("--external --members 5", "--external needs --job-file"),
        ("model.dml --external --members 5 --job-file job", "leave out MODEL"),
    ],
)
def test_bad_flags(fanfold, words, message):
    prepare(fanfold.folder)
    assert message in fanfold("ensemble", *words.split(), "--observations", "obs.csv", status=2).stderr
    assert names_in(fanfold.folder) == ["model.dml", "obs.csv"]
