"""Users' text cannot command a terminal, fake a line or leave a folder, and stays exact wherever it is data."""

import csv
import io
import os
import re
import subprocess

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ODD = "a\x1b[2J\x9b\u202e\r\nforged\té"
SHOWN = r"a\x1b[2J\u009b\u202e\x0d\x0aforged\x09é"
NOT_UTF8 = os.fsdecode(b"a\xffb")
SCRIPT = """f = function(Matrix[Double] X, String s = "") return (String r) {
  if (sum(X) == 1) stop(s)
  if (sum(X) == 2) print(s)
  r = s
}"""
APPLY = ["apply", "f.dml", "t.parquet", "--by", "k", "--arg", "X=x"]


@pytest.fixture
def save(tmp_path):
    (tmp_path / "f.dml").write_text(SCRIPT)
    return lambda columns, name="t.parquet": pq.write_table(pa.table(columns), tmp_path / name)


def checked(shown):
    lines = shown.split("\n")
    assert all(line.isprintable() and not line.startswith("forged") for line in lines), shown
    return shown


@pytest.fixture
def errors(fanfold):
    """Standard error, which must be UTF-8 that is fit for a terminal."""
    return lambda *words, status=0: checked(fanfold(*words, status=status, text=False).stderr.decode())


@pytest.mark.parametrize("flags", [[], ["--format", "csv"], ["--format", "tsv"]])
def test_tables_on_a_terminal(save, on_terminal, flags):
    save({ODD: [ODD], "x": [3.0]})
    shown = on_terminal("stdout", "apply", "f.dml", "t.parquet", "--by", ODD, "--arg", "X=x", *flags)
    assert [line[: len(SHOWN)] for line in checked(shown.replace("\t", " ")).splitlines()] == [SHOWN, SHOWN]


def test_data_stays_exact(fanfold, save):
    save({"k": [ODD], "x": [3.0]})
    written = fanfold(*APPLY, "--arg", f"s={ODD}", text=False).stdout.decode()
    assert list(csv.reader(io.StringIO(written, newline="")))[1][:2] == [ODD, ODD]
    printed = fanfold("run", "-s", "print($1)", "-args", ODD + NOT_UTF8, text=False).stdout
    assert printed == os.fsencode(ODD + NOT_UTF8 + "\n")


def test_every_line_that_a_group_prints_has_its_key(save, errors):
    save({"k": [ODD + "\0"], "x": [2.0]})
    printed = errors(*APPLY, "--arg", "s=one\x1b\n[k=other] two\n", "--quiet")
    assert printed.splitlines() == [rf"[k={SHOWN}\x00] one\x1b", rf"[k={SHOWN}\x00] [k=other] two"]


def test_a_failed_group(fanfold, save, errors):
    save({"k": [ODD + "\0."], "x": [1.0]})
    warning, _ = errors(*APPLY, "--arg", f"s={ODD}", status=3).splitlines()
    assert rf"the first is k={SHOWN}\x00.: a\x1b[2J" in warning
    lines = errors(*APPLY, "--arg", "s=one\x07\ntwo", "--strict", status=1).splitlines()
    assert lines[:2] == [r"f.dml:2:20: error: one\x07", "  two"]
    assert lines[-1] == rf"  in the group k={SHOWN}\x00., of 1 row"


def test_results_are_utf8_whatever_the_arguments(fanfold, save, tmp_path):
    save({"k": [1, 2], "x": [1.0, 3.0]})
    fanfold(*APPLY, "--arg", f"s={NOT_UTF8}", "-o", "o.parquet", status=3)
    result = pl.read_parquet(tmp_path / "o.parquet")
    assert result["r"].to_list() == [None, r"a\xffb"]
    assert result["_error"][0].startswith(r"a\xffb (")


def test_column_names_and_cells_in_errors(save, errors, tmp_path):
    save({"k": [1], ODD + "\0\n  help: x": [1.0]})
    assert errors(*APPLY, status=2).splitlines()[1:] == [
        rf"  its columns are `k`, `{SHOWN}\x00\x0a  help: x`",
    ]
    (tmp_path / "t.csv").write_bytes(f'k,"{ODD}"\n1,2\n1,"{ODD}"\n'.encode())
    message = errors("apply", "f.dml", "t.csv", "--by", "k", "--arg", f"X={ODD}", status=2)
    assert f"column `{SHOWN}` is text" in message
    assert f"holds `{SHOWN}`" in message


def test_file_names(save, errors, tmp_path):
    name, shown = ODD + NOT_UTF8, SHOWN + r"a\xffb"
    save({"k": [1], "x": [3.0]})
    (tmp_path / f"{name}.dml").write_text(SCRIPT)
    words = ["apply", f"{name}.dml", *APPLY[2:], "-o", f"{name}.csv"]
    summary = errors(*words, "--stats", "--explain").splitlines()[-1]
    assert summary.startswith(f"{shown}.dml: 1 group") and summary.endswith(f"written to {shown}.csv")
    assert (tmp_path / f"{name}.csv").exists()
    assert f"`{shown}.csv` already exists" in errors(*words, status=2)


@pytest.mark.parametrize(
    "words",
    [
        [ODD],
        ["run", ODD],
        ["run", "-s", "X = read($1)", "-args", ODD],
        ["run", "-s", "x = 1", "--library", ODD],
        ["shuffle", ODD.replace("[", ""), "--by", "k"],
        ["shuffle", "-", "--by", "k", "--partitions", ODD],
        ["functions", ODD],
        ["trace", ODD],
        ["pool", "simulate", ODD],
    ],
    ids=lambda words: " ".join(word for word in words if word.isprintable()),
)
def test_words_of_the_command_line(errors, words):
    assert r"\u009b\u202e\x0d" in errors(*words, status=2)


def test_the_underline_of_an_excerpt_follows_its_escapes(errors, tmp_path):
    (tmp_path / "s\n.dml").write_text('x =\t"\u202e\x1bé" + nothing # \x9b\n')
    place, line, underline = errors("run", "s\n.dml", status=2).splitlines()[:3]
    assert place.startswith(r"s\x0a.dml:1:13: error: ")
    assert line == r'  1 | x = "\u202e\x1bé" + nothing # \u009b'
    assert line[underline.index("^") : len(underline)] == "nothing"


def test_advice_can_be_pasted_into_a_shell(fanfold, save, errors, tmp_path):
    def with_advice(words, advice):
        return subprocess.run(["sh", "-c", f'"$@" {advice}', "sh", fanfold.program, *words], cwd=tmp_path, check=True)

    name = "it's $(echo x)"
    (tmp_path / "t.csv").write_text(f"{name},x\n1.10,3\n1.1,3\n")
    words = ["apply", "f.dml", "t.csv", "--by", f"`{name}`", "--arg", "X=x", "--overwrite", "-o", "o.csv"]
    with_advice(words, re.search(r"; (--text .*) keeps", errors(*words))[1])
    assert len((tmp_path / "o.csv").read_text().splitlines()) == 3

    save({"k": [1, 1], name: ["a", "b"], "y": [1.0, 2.0]})
    words = ["apply", "ols", "t.parquet", "--by", "k", "--arg", "y=y", "-o", "fit.csv"]
    with_advice(words, "--arg X=" + re.search(r"write (.*)", errors(*words, "--arg", f"X=`{name}`", status=2))[1])
    assert name in (tmp_path / "fit.csv").read_text()


def test_keys_cannot_lead_out_of_a_hive_folder(fanfold, save, tmp_path):
    keys = ["..", "../../x", "/x", "a\0b", ".", ODD]
    save({"../k": keys, "x": range(len(keys))})
    fanfold("shuffle", "t.parquet", "--by", "../k", "--hive", "-o", "o/")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["f.dml", "o", "t.parquet"]
    assert [part.parent.parent for part in tmp_path.glob("o/**/part-*")] == [tmp_path / "o"] * len(keys)


def test_a_key_too_long_for_a_path_is_bad_input(save, errors, tmp_path):
    key = {f"c{i}": ["v" * 240] for i in range(20)}
    save({**key, "x": [1]})
    message = errors("shuffle", "t.parquet", "--by", ",".join(key), "--hive", "-o", "o/", status=2)
    assert "a key needs a path of 4889 bytes" in message
    assert sorted(path.name for path in tmp_path.iterdir()) == ["f.dml", "t.parquet"]
