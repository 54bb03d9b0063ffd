"""Numbers, dates and headers as people write them have the right values, or a message that names the flag."""

import datetime as dt

import pyarrow as pa
import pytest

DAYS = [dt.date(2024, 2, 1), dt.date(2024, 12, 31)]
TIMES = [dt.datetime(2024, 2, 1, 0, 5), dt.datetime(2024, 12, 31, 13, 5, 9)]
CLEAN = "k,x,note\n1,2.5,Zoë\n2,3,b\n"
ROWS = {"k": [1, 2], "x": [2.5, 3], "note": ["Zoë", "b"]}


def column_of(cells, delimiter=";"):
    return f"k{delimiter}x\n" + "".join(f'1{delimiter}"{cell}"\n' for cell in cells)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,5", "-2", "1,234"], [1.5, -2.0, 1.234]),
        (["1.234,5", "12.000"], [1234.5, 12000.0]),
        (["1,234.5", "12,000"], [1234.5, 12000.0]),
        (["1,234,567", "1,234", "12"], [1234567, 1234, 12]),
        (["1.234.567", "1.234"], [1234567, 1234]),
        (["12,34,567", "1,234"], [1234567, 1234]),
        (["1\u00a0234,5", "12\u202f000", "1 000"], [1234.5, 12000.0, 1000.0]),
        (["1'234.5", "\u22122"], [1234.5, -2.0]),
        (["0,125", "1,5E+3"], [0.125, 1500.0]),
        (["1234,567", "1,000"], [1234.567, 1.0]),
        (["01/02/2024", "31/12/2024"], DAYS),
        (["2/1/2024", "12/31/2024"], DAYS),
        (["1.2.2024", "31.12.2024"], DAYS),
        (["01-02-2024", "31-12-2024"], DAYS),
        (["01/02/24", "31/12/24"], DAYS),
        (["01.02.24", "31.12.24"], DAYS),
        (["2024/2/1", "2024.12.31"], DAYS),
        (["1-Feb-2024", "31-DEC-24"], DAYS),
        (["01FEB2024", "31 December 2024"], DAYS),
        (["Feb. 1st, 2024", "Tuesday, December 31, 2024"], DAYS),
        (["2024-Feb-01", "Dec 31, 2024"], DAYS),
        (["01/01/2024", "2024-12-31"], [dt.date(2024, 1, 1), DAYS[1]]),
        (["31/12/69", "31/12/68"], [dt.date(1969, 12, 31), dt.date(2068, 12, 31)]),
        (["2/1/2024 12:05 AM", "12/31/2024 1:05:09 pm"], TIMES),
        (["01.02.2024, 0:05", "31.12.2024 13:05:09,000"], TIMES),
        (["Feb 1, 2024 at 12:05\u202fAM", "Dec 31, 2024, 1:05:09 p.m."], TIMES),
        (["Thu, 01 Feb 2024 00:05:00 GMT", "31 Dec 2024 14:05:09 +0100"], [at.replace(tzinfo=dt.UTC) for at in TIMES]),
    ],
    ids=lambda case: str(case[0]),
)
def test_cells_that_settle_themselves(read, store, cells, values):
    found = read(store("t.csv", column_of(cells)))["x"].to_pylist()
    assert found == values
    assert type(found[0]) is type(values[0])


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "12"],
        ["192.168.100.200", "192.168.100.201"],
        ["10.100.200.100", "192.168.100.101", "0"],
        ["12345678901234567890.12", "12345678901234567890.13"],
        ["12345678901234567.89", "1.5"],
        ["12.345.678.901.234.567,89"],
        ["1.00000000000000000001e5"],
        ["555 123 456", "555 123 457"],
        ["1.2.10", "1.3.11"],
        ["1,5", "2.5"],
        ["1,23,4"],
        ["31/12/2024", "12/31/2024"],
        ["31/02/2024"],
        ["May", "March 2024"],
    ],
    ids=lambda cells: cells[0],
)
def test_cells_that_stay_as_written(read, store, cells):
    assert read(store("t.csv", column_of(cells)))["x"].to_pylist() == cells


@pytest.mark.parametrize(
    ("cell", "flags", "value"),
    [
        ("01/02/2024", ["--date-order", "dmy"], DAYS[0]),
        ("02/01/2024", ["--date-order", "mdy"], DAYS[0]),
        ("24-02-01", ["--date-order", "ymd"], DAYS[0]),
        ("1,234", ["--decimal-comma"], 1.234),
        ("1,234", ["--decimal-point"], 1234),
        ("1.234", ["--decimal-comma"], 1234),
        ("1.234", ["--decimal-point"], 1.234),
    ],
)
def test_ambiguous_cells_are_copied_as_text_but_never_computed_with(fanfold, read, store, cell, flags, value):
    assert read(store("t.csv", column_of([cell])))["x"].to_pylist() == [cell]
    refusal = fanfold("apply", "ols", "t.csv", "--by", "k", "--arg", "X=x", "--arg", "y=k", status=2).stderr
    for message in [read.stderr, refusal]:
        assert f"line 2 of `t.csv` holds `{cell}`" in message
        assert " ".join(flags) in message
    assert read("t.csv", *flags)["x"].to_pylist() == [value]
    assert "warning" not in read.stderr


def test_other_files_settle_a_column(read, store):
    files = [store("a.csv", "k;day;x\n1;01/02/2024;1,234\n"), store("b.csv", "k;day;x\n2;31/12/2024;2,5\n")]
    for order in [files, files[::-1]]:
        assert read(*order).sort_by("k").to_pydict() == {"k": [1, 2], "day": DAYS, "x": [1.234, 2.5]}


def test_files_that_disagree_settle_only_themselves(read, store):
    files = [store("a.csv", column_of(["31/12/2024"])), store("b.csv", column_of(["12/31/2024"]))]
    assert read(*files)["x"].to_pylist() == [DAYS[1]] * 2
    assert read(*files, store("c.csv", column_of(["01/02/2024"])))["x"].type == pa.string()


def test_other_columns_settle_a_column_even_if_they_are_not_wanted(read, store):
    store("t.csv", "k;x;day;price;end\n1;12.000;02/01/2024;2,5;12/31/2024\n")
    assert read("t.csv", "--columns", "k,x,day").to_pydict() == {"k": [1], "x": [12000], "day": DAYS[:1]}
    assert "because column `price` is (line 2 of `t.csv` holds `12.000`); --decimal-comma" in read.stderr


@pytest.mark.parametrize(("delimiter", "other"), [("\t", "1,2"), ("|", "1,2"), ("\t", "1.234.567"), (";", "1.234.567")])
def test_other_columns_do_not_make_thousands_of_a_fraction(fanfold, read, store, delimiter, other):
    store("t.csv", f"k tags x\n1 {other} 1.250\n1 7 2.500\n".replace(" ", delimiter))
    assert read("t.csv")["x"].to_pylist() == ["1.250", "2.500"]
    refusal = fanfold("apply", "ols", "t.csv", "--by", "k", "--arg", "X=x", "--arg", "y=k", status=2).stderr
    for message in [read.stderr, refusal]:
        assert "holds `1.250`, which could be a fraction or thousands; pass --decimal-comma" in message
    assert read("t.csv", "--decimal-point")["x"].to_pylist() == [1.25, 2.5]


def test_addresses_say_nothing_of_the_decimal_mark(read, store):
    store("t.tsv", "k\tx\n10.100.200.100\t1.250\n192.168.100.101\t2.500\n")
    assert read("t.tsv").to_pydict() == {"k": ["10.100.200.100", "192.168.100.101"], "x": [1.25, 2.5]}


@pytest.mark.parametrize(("other", "value"), [("1.5", 1250), ("1,5", 1.25)])
def test_the_column_that_settles_a_comma_is_named(read, store, other, value):
    assert read(store("t.tsv", f"Title\nk\tv\tx\n1\t{other}\t1,250\n"))["x"].to_pylist() == [value]
    assert "because column `v` is (line 3 of `t.tsv` holds `1,250`)" in read.stderr


@pytest.mark.parametrize(
    ("cell", "delimiter", "marks"),
    [
        ("1,2", ",", "decimal commas"),
        ("1,2", "\t", "decimal commas"),
        ("100,200,300", ",", "thousands separators"),
        ("1.234,5", ";", "thousands separators"),
        ("1 234", ";", "thousands separators"),
        ("1,2", ";", None),
        ("\u22121.5", ",", None),
    ],
)
def test_copies_do_not_lose_their_marks_silently(read, store, cell, delimiter, marks):
    read(store("t.csv", column_of(["7", cell], delimiter)))
    assert read.stderr.count("warning") == (1 if marks else 0)
    assert not marks or f"with {marks} (line 3 of `t.csv` holds `{cell}`); --text" in read.stderr
    assert read("t.csv", "--text", "x")["x"].to_pylist() == ["7", cell]


@pytest.mark.parametrize("form", ["{!r}", "{:.17g}", "{:.18e}", "{:.30e}"])
def test_printed_doubles_stay_doubles(read, store, form):
    values = [2.0**power for power in range(-1074, 1024) if not 52 < power < 64] + [n / 7 for n in range(-999, 999)]
    assert read(store("t.csv", column_of(map(form.format, values))))["x"].to_pylist() == values


def test_long_decimals_in_folder_names_stay_apart(read, store):
    keys = ["12345678901234567890.12", "12345678901234567890.13"]
    for key in keys:
        store(f"t/k={key}/a.csv", "x\n1\n")
    assert read("t")["k"].to_pylist() == keys


@pytest.mark.parametrize("header", ["k,x,note", '\ufeff"k","x","note"'])
def test_a_repeated_header_is_skipped(read, store, header):
    assert read(store("t.csv", f"k,x,note\n1,2.5,Zoë\n{header}\n2,3,b\n{header}\n")).to_pydict() == ROWS
    assert "line 3 of `t.csv` repeats the header, and is skipped (2 lines in all)" in read.stderr


def test_a_lone_name_may_also_be_a_value(read, store):
    assert read(store("t.csv", "k\nj\nk\n"))["k"].to_pylist() == ["j", "k"]
    assert "line 3 of `t.csv` repeats the header, but is read like any other row" in read.stderr


def test_a_late_cell_settles_a_long_column(read, store):
    table = read(store("t.csv", column_of(["01/02/2024"] * 200_000 + ["31/12/2024"])))
    assert table["x"].unique().to_pylist() == DAYS


def test_conventions_are_applied_with_a_warning(read, store):
    assert read(store("t.csv", column_of(["01.02.2024"])))["x"].to_pylist() == DAYS[:1]
    assert "dotted dates in column `x` are read day first" in read.stderr
    assert read(store("t.csv", column_of(["24/12/31"])), "--date-order", "ymd")["x"].to_pylist() == DAYS[1:]
    read("t.csv")
    assert "with the year last (line 2 of `t.csv` holds `24/12/31`); --date-order" in read.stderr


@pytest.mark.parametrize(
    ("first", "second", "values"),
    [("None", "5", [None, 5]), (str(2**53 + 1), "0.5", [str(2**53 + 1), "0.5"])],
)
def test_two_files_give_the_type_that_one_would(read, store, first, second, values):
    files = [store("a.csv", f"k,x\n1,{first}\n"), store("b.csv", f"k,x\n1,{second}\n")]
    assert read(*files)["x"].to_pylist() == values


GERMAN = CLEAN.replace(",", ";").replace(".", ",")
LAYOUTS = {
    "utf-16 little endian with no mark": CLEAN.encode("utf-16-le"),
    "utf-16 big endian with no mark": CLEAN.encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "declared after a mark": ("sep=;\r\n" + GERMAN).encode("utf-8-sig"),
    "declared and padded": "sep=;;;\n" + GERMAN,
    "decimal commas": GERMAN,
    "quoted decimal commas": CLEAN.replace("2.5", '"2,5"'),
    "title with commas": "Sales, north, 2024\n" + GERMAN,
    "title with the delimiter": "Sales, 2024\n" + CLEAN,
    "title wider than the table": "Sales, north, by day, net\n" + CLEAN,
    "more titles than rows": "Sales\nNorth\nBy day\nNet\nDraft\n" + CLEAN,
    "padded titles": "Sales,,\nBy,Ann,\nOn,2024-01-01,\n,,\n" + CLEAN,
    "indented title": ",Sales,\n" + CLEAN,
    "names within spaces": CLEAN.replace("k,x,note", '" k ",x\u00a0,\tnote'),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_of_one_table(read, store, layout):
    assert read(store("t.csv", LAYOUTS[layout])).to_pydict() == ROWS


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("k\n1,5\n2,5\n", {"k": [1.5, 2.5]}),
        ("k\n1,5\n2\n3\n", {"k": [1.5, 2, 3]}),
        ("k,\na,\nb,\n", {"k": ["a", "b"]}),
        ("k\na;b\nc\nd\n", {"k": ["a;b", "c", "d"]}),
        (",k\n0,a\n", {"column_1": [0], "k": ["a"]}),
        ("k,x,\n1,2,a\n3,4,b\n", {"k": [1, 3], "x": [2, 4], "column_3": ["a", "b"]}),
        ("k;net, EUR\n1,5;2,5\n", {"k": [1.5], "net, EUR": [2.5]}),
        ("Sales\nk,2023,2024\na,1,2\n", {"k": ["a"], "2023": [1], "2024": [2]}),
        (
            "By,Ann\n\nk,a,b,c\nw,x,y,z\nw,x,y,z\n",
            {name: [cell] * 2 for name, cell in zip("kabc", "wxyz", strict=True)},
        ),
    ],
    ids=range(9),
)
def test_headers_that_could_be_mistaken(read, store, content, columns):
    assert read(store("t.csv", content)).to_pydict() == columns


def test_a_header_that_lacks_a_name_is_no_title(unreadable, store):
    assert "line 2 of `t.csv` has 3 fields, but the header has 2" in unreadable(store("t.csv", "k,x\na,1,2\nb,3,4\n"))


def test_other_encodings(read, unreadable, store):
    assert "--encoding" in unreadable(store("t.csv", "k\n日本、東京\n".encode("shift_jis")))
    assert read("t.csv", "--encoding", "shift_jis")["k"].to_pylist() == ["日本、東京"]
    assert "--encoding: `klingon` is not known" in unreadable("t.csv", "--encoding", "klingon")
    assert "line 3 is not valid UTF-16LE" in unreadable(store("t.csv", "k\na\n".encode("utf-16") + b"\x00\xd8"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_letters_and_line_ends_across_blocks(read, unreadable, store, encoding):
    content = "k,x\r\n" + "é😀,1\r\n" * 400_000
    assert read(store("t.csv", content.encode(encoding)))["k"].value_counts().to_pylist() == [
        {"values": "é😀", "counts": 400_000}
    ]
    assert "line 400002 of `t.csv` has 1 field" in unreadable(store("t.csv", (content + "a").encode(encoding)))
