"""CSV as people save it gives the clean file's result, or a message that names the line."""

import datetime as dt
import math

import pyarrow as pa
import pytest

CLEAN = "k,x,note\nZoë,1.5,a\nAl,-2,b\nZoë,3,c\n"
GROUPS = {"Al": [-2], "Zoë": [1.5, 3]}
TOTAL = ["--by", "k", "--arg", "X=x"]

SPELLINGS = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "declared delimiter": "sep=:\n" + CLEAN.replace(",", ":"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16 little endian": ("\ufeff" + CLEAN).encode("utf-16-le"),
    "utf-16 big endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "spaces": CLEAN.replace(",", " , "),
    "all quoted": '"' + CLEAN.rstrip().replace(",", '","').replace("\n", '"\n"') + '"',
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,\n  \n"),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "title": "Sales report,,\n# exported today, by hand\n\n" + CLEAN,
    "quotes within fields": CLEAN.replace(",a", ',"a, ""b""\nc"').replace(",b\n", ',5" nail\n'),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "details above the header": "by,Ann\non,Monday\n" + CLEAN,
    "unnamed index": ",k,x\n0,Zoë,1.5\n1,Al,-2\n2,Zoë,3\n",
    "numbers": "k,x\nZoë,+15e-1\nAl,-02\nZoë,3.\n",
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_of_one_table(groups, save, spelling):
    assert groups(save("t.csv", SPELLINGS[spelling])) == GROUPS


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ("by,Ann,Bo\non,Monday,noon\n" + CLEAN, ["--skip-lines", 2], "its columns are `by`, `Ann`, `Bo`"),
        (CLEAN.replace(",", "~"), ["--delimiter", "~"], "its columns are `k~x~note`"),
        (CLEAN + "Al,?,d\n", ["--null", "?", "--drop-nulls"], "line 5 of `t.csv` holds `?`; pass it to --null"),
    ],
)
def test_what_needs_a_flag(groups, refused, save, content, flags, message):
    assert message in refused("f.dml:total", save("t.csv", content), *TOTAL)
    assert groups("t.csv", *flags) == GROUPS


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (b"a,1\nb\nc,3\n", "line 3 of `t.csv` has 1 field, but the header has 2"),
        (b"a,1\r\n" * 30 + b"b,2,3\r\n", "line 32 of `t.csv` has 3 fields, but the header has 2"),
        (b'a,1\n"b,2\nc,3\n', "line 3 of `t.csv` opens a quote that is never closed"),
        (b'a,1\n"b"c,2\n', "line 3 of `t.csv` has a quoted field with more text after its closing quote"),
        (b'"a\nb",1\nc,12 kg\n', "line 4 of `t.csv` holds `12 kg`"),
        (b"a,01/02/2024\n", "pass --date-order dmy or --date-order mdy"),
        (b"a,2023-02-29\n", "there is no such date"),
        (b"a,1\nb,2024-01-01\n", "line 2 of `t.csv` holds `1`, and line 3 of `t.csv` holds `2024-01-01`"),
        (b"a,2024-01-01 10:00Z\nb,2024-01-01 10:00\n", "mixes times with and without an offset"),
        (b"\xc3\xa9,1\n\xe9,2\n", "line 3 is not valid UTF-8"),
    ],
    ids=range(10),
)
def test_malformed_rows_are_named(refused, save, rows, message):
    assert message in refused("f.dml:total", save("t.csv", b"k,x\n" + rows), *TOTAL)


def test_na_and_its_kin_are_null_but_nan_is_a_value(groups, save):
    cells = ["", "NA", "N/A", "n/a", "NULL", "null", "None", "\\N", "#N/A", '""', '"NA"', "NaN", "-inf"]
    found = groups(save("t.csv", "k,x\n" + "".join(f"1,{cell}\n" for cell in cells)), "--drop-nulls")
    assert str(found) == str({1: [math.nan, -math.inf]})


def test_text_keys_are_null_only_when_plainly_marked(groups, save):
    save("t.csv", 'k,x\nNA,1\n"NA",2\n,3\n"",4\nNone,5\nz,-999\n')
    assert groups("t.csv") == {"": [4], "NA": [2], "None": [5], "z": [-999], None: [1, 3]}
    assert groups("t.csv", "--null=-999", "--drop-nulls") == {"": [4], "NA": [1, 2], "None": [5], "z": [], None: [3]}


@pytest.mark.parametrize(
    ("cells", "kind", "keys"),
    [
        (["10", "9", "-1"], pa.int64(), [-1, 9, 10]),
        (["1", "1.0", "2.5"], pa.float64(), [1, 2.5]),
        (["TRUE", "false", "true"], pa.bool_(), [False, True]),
        (["007", "7", "07"], pa.string(), ["007", "07", "7"]),
        (["+49", "49"], pa.string(), ["+49", "49"]),
        ([str(2**64), str(2**64 + 1)], pa.string(), [str(2**64), str(2**64 + 1)]),
        ([str(2**53), str(2**53 + 1), "0.5"], pa.string(), ["0.5", str(2**53), str(2**53 + 1)]),
        (["2024-02-29", "1969/12/31"], pa.date32(), [dt.date(1969, 12, 31), dt.date(2024, 2, 29)]),
        (["2024-01-01", "2024-01-01T00:00:00.000"], pa.timestamp("us"), [dt.datetime(2024, 1, 1)]),
        (
            ["2024-01-01T05:30:00+05:30", "2023-12-31 16:00-0800", "2024-01-01T00:00:00Z"],
            pa.timestamp("us", "UTC"),
            [dt.datetime(2024, 1, 1, tzinfo=dt.UTC)],
        ),
    ],
)
def test_key_types(apply, save, cells, kind, keys):
    result = apply("f.dml:total", save("t.csv", "k,x\n" + "".join(f"{cell},1\n" for cell in cells)), *TOTAL)
    assert result["k"].type == kind
    assert result["k"].to_pylist() == keys


def test_nanoseconds_are_kept(fanfold, save):
    save("t.csv", "k,x\n1969-12-31 23:59:59.000000002,1\n1969-12-31 23:59:59.000000001,1\n")
    lines = fanfold("apply", "f.dml:total", "t.csv", *TOTAL).stdout.splitlines()
    assert [line.split(",")[0] for line in lines[1:]] == [f"1969-12-31T23:59:59.00000000{last}" for last in (1, 2)]


def test_a_column_is_an_identifier_as_a_key_and_a_number_in_a_matrix(apply, save):
    result = apply("f.dml:total", save("t.csv", "k\n007\n7\n007\n"), "--by", "k", "--arg", "X=k")
    assert result.select(["k", "total"]).to_pydict() == {"k": ["007", "7"], "total": [14, 7]}


def test_types_that_change_in_another_file(groups, save):
    files = [save("a.csv", "k,x\n1.50,1\n"), save("b.csv", "k,x\nA1,2.5\n1.50,3\n")]
    assert groups(*files) == {"1.50": [1, 3], "A1": [2.5]}


def test_types_that_change_late_in_a_file_cut_among_quoted_newlines(groups, save):
    note = '"' + '9,9,""9""\n' * 10 + '"'
    body = "".join(f"1,{row},{note}\n" for row in range(70_000))
    found = groups(save("t.csv", f"k,x,note\n{body}x,0.5,\n"), "--threads", 4)
    assert found == {"1": list(range(70_000)), "x": [0.5]}


def test_ordering_by_unrecognised_dates_is_not_silent(groups, apply, save):
    assert groups(save("t.csv", "k,day,x\n1,010,1\n1,9,2\n"), "--order-by", "day") == {1: [2, 1]}
    groups(save("t.csv", "k,day,x\n1,10 weeks,1\n1,9 weeks,2\n"), "--order-by", "day")
    assert "column `day` is text, so it is ordered letter by letter (line 2 of `t.csv` holds `10 weeks`" in apply.stderr


@pytest.mark.parametrize(
    ("rows", "warning"),
    [
        ("a,1.200\na,999\n", "though all could separate thousands (line 2 of `t.csv` holds `1.200`)"),
        ("a,1\nTotal,1\n\n", "line 3 of `t.csv` looks like a row of totals"),
        ("a,1.200\na,1.375\n", None),
        ("a,1.200\na,999\nTotally,0.125\n", None),
    ],
)
def test_doubtful_readings_are_not_silent(groups, apply, save, rows, warning):
    groups(save("t.csv", "k,x\n" + rows))
    assert warning in apply.stderr if warning else "warning" not in apply.stderr


def test_rows_of_only_empty_fields_are_counted(groups, apply, save):
    assert groups(save("t.csv", "k,x\na,1\n,\n\nNA,\n,\n")).keys() == {"a", None}
    assert "skipped 2 rows of only empty fields in `t.csv`" in apply.stderr


@pytest.mark.parametrize(("code", "number"), [("1.10", "1.1"), ("12E5", "1200000")])
def test_keys_that_only_look_like_numbers_can_be_kept_apart(groups, apply, save, code, number):
    save("t.csv", f"k,x\n{number},1\n{code},2\n")
    assert groups("t.csv") == {float(number): [1, 2]}
    assert f"(line 3 of `t.csv` holds `{code}`); --text k keeps spellings apart" in apply.stderr
    assert groups("t.csv", "--text", "k") == {number: [1], code: [2]}
    assert "warning" not in apply.stderr


def test_plain_numbers_as_keys_raise_no_doubt(groups, apply, save):
    assert groups(save("t.csv", "k,x\n1.0,1.50\n2.25,2\n1e-07,3\n")) == {1e-7: [3], 1: [1.5], 2.25: [2]}
    assert "warning" not in apply.stderr


def test_text_takes_columns_that_exist(refused, save):
    assert "--text: `t.csv` has no column `kk`" in refused("f.dml:total", save("t.csv", CLEAN), *TOTAL, "--text", "kk")
