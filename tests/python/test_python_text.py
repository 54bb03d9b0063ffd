"""Users' text in what the package shows, and `spreadsheet_safe`."""

from pathlib import Path

import pyarrow as pa
import pytest

import fanfold

pytestmark = pytest.mark.usefixtures("in_own_folder")

ODD = "<b>\x1b[2J\x9b\u202e"
SHOWN = r"<b>\x1b[2J\u009b\u202e"
STOP = "f = function(Matrix[Double] X, String s) return (Double r) { print(s); stop(s); r = 1 }"


def test_errors_warnings_and_what_groups_print(capfd):
    job = {"by": "k", "args": {"X": "x", "s": ODD}}
    table = pa.table({"k": [ODD], "x": [1.0]})
    with pytest.warns(fanfold.JobWarning) as warned:
        result = fanfold.apply(STOP, table, **job)
    assert f"k={SHOWN}: {SHOWN}" in str(warned[0].message)
    assert capfd.readouterr().err == f"[k={SHOWN}] {SHOWN}\n"
    assert result.to_arrow()["_error"][0].as_py().startswith(ODD)
    assert repr(result).replace("\n", "").isprintable()
    assert "<b>" not in result._repr_html_()

    with pytest.raises(fanfold.JobError) as raised:
        fanfold.apply(STOP, table, strict=True, **job)
    assert f"error: {SHOWN}\n" in str(raised.value)
    with pytest.raises(fanfold.InputError) as raised:
        fanfold.shuffle(table, by="k", stats_json=f"{ODD}\n/none")
    assert rf"`{SHOWN}\x0a/none`" in str(raised.value)


def test_a_scripts_name_and_comments():
    Path(f"{ODD}.dml").write_text(f'# {ODD}\nf = function(String s = "{ODD}" + 1) return (Double r) {{ r = 1 }}')
    program = fanfold.compile(f"{ODD}.dml")
    for shown in (repr(program), repr(program.f), program.f.__doc__):
        assert SHOWN in shown
        assert shown.replace("\n", "").isprintable()


def test_spreadsheet_safe():
    table = pa.table({"k": ["=1"], "x": [-1.5]})
    fanfold.shuffle(table, by="k", output="rows.csv", spreadsheet_safe=True)
    assert Path("rows.csv").read_text() == "k,x\n'=1,-1.5\n"
    total = "f = function(Matrix[Double] X) return (Double r) { r = sum(X) }"
    fanfold.apply(total, table, by="k", args={"X": "x"}, output="totals.csv", spreadsheet_safe=True)
    assert Path("totals.csv").read_text().splitlines()[1] == "'=1,-1.5,1,"
    with pytest.raises(fanfold.InputError, match="is for an output in CSV or TSV files, but none is named"):
        fanfold.apply(total, table, by="k", args={"X": "x"}, spreadsheet_safe=True)
    with pytest.raises(fanfold.InputError, match="is for an output in CSV or TSV files, but none is named"):
        fanfold.ensemble(total, [1.0], members=1, spreadsheet_safe=True)
