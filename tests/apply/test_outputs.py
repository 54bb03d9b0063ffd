"""Files, folders, pipes and terminals, and what is left when a job does not finish."""

import datetime as dt
import json
import resource
import signal
import subprocess
import time
from decimal import Decimal

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

TOTAL = ["--by", "k", "--arg", "X=x"]
CSV = "k,total,_rows,_error\na,2.0,1,\nb,0.30000000000000004,2,\n"
ROWS = {"k": ["a", "b"], "total": [2, 0.1 + 0.2], "_rows": [1, 2], "_error": [None, None]}
# A shell has its background jobs ignore SIGINT, and their children inherit that.
HEED_INTERRUPTS = ["env", "--default-signal=INT"]


@pytest.fixture
def job(save):
    return ["f.dml:total", save("t.csv", "k,x\nb,0.1\na,2\nb,0.2\n"), *TOTAL]


def test_a_pipe_gets_csv_and_the_summary_goes_to_standard_error(fanfold, job):
    done = fanfold("apply", *job)
    assert done.stdout == CSV
    assert done.stderr.startswith("f.dml:total: 2 groups from 3 rows in ")
    assert done.stderr.count("\n") == 1
    assert fanfold("apply", *job, "--quiet", "-o", "-").stderr == ""


@pytest.mark.parametrize("name", ["o.csv", "o.tsv", "o.csv.gz", "o.tsv.zst"])
def test_text_files(fanfold, job, tmp_path, name):
    fanfold("apply", *job, "-o", name)
    assert pa.input_stream(tmp_path / name).read().decode() == (CSV.replace(",", "\t") if "tsv" in name else CSV)


@pytest.mark.parametrize(("name", "opener"), [("o.arrow", pa.ipc.open_file), ("o.arrows", pa.ipc.open_stream)])
def test_arrow_files(fanfold, job, tmp_path, name, opener):
    fanfold("apply", *job, "-o", name)
    result = opener(tmp_path / name).read_all()
    assert result.to_pydict() == ROWS
    assert json.loads(result.schema.metadata[b"fanfold"])["columns"] == {"X": ["x"]}


def test_parquet_on_standard_output(fanfold, job):
    assert (
        pl.read_parquet(fanfold("apply", *job, "--format", "parquet", text=False).stdout).to_dict(as_series=False)
        == ROWS
    )


def test_csv_reads_back_as_it_was_written(fanfold, apply, save):
    columns = {
        "k": ["a,b", 'say "hi"', "two\nlines", " padded", "", "NA", None],
        "x": [1.0, 1e-300, -1e21, float("inf"), None, 0.1, 7.0],
        "when": [dt.datetime(1960 + 5 * n, 2, 3, 4, 5, 6, 1000 * n, dt.UTC) for n in range(7)],
    }
    fanfold("apply", "f.dml:echo", save("t.parquet", columns), *TOTAL, "--per-row", "seen", "-o", "o.csv")
    again = apply("f.dml:total", "o.csv", *TOTAL, "--per-row", "total")
    assert again.select(list(columns)).to_pydict() == columns


def test_csv_spells_other_types(fanfold, save):
    columns = {"k": [Decimal("1.50")], "x": [True], "raw": [b"\0\xff"], "nest": [{"list": [1, None], "word": 'a"'}]}
    done = fanfold("apply", "f.dml:total", save("t.parquet", columns), *TOTAL, "--per-row", "total")
    assert done.stdout.splitlines()[1] == '1.50,true,0x00ff,"{""list"":[1,null],""word"":""a\\""""}",1.0,'


def test_a_folder_gets_the_same_sorted_parts_on_any_threads(fanfold, save, tmp_path):
    save("t.parquet", {"k": np.arange(2_200_000) % 1000, "x": np.ones(2_200_000, np.int8)}, row_group_size=400_000)
    for threads in (1, 4):
        fanfold("apply", "f.dml:total", "t.parquet", *TOTAL, "--threads", threads, "-o", f"on-{threads}/")
    one, four = ({path.name: path.read_bytes() for path in (tmp_path / name).iterdir()} for name in ("on-1", "on-4"))
    assert one == four
    assert sorted(one) == ["_SUCCESS", "part-00000.parquet", "part-00001.parquet"]
    parts = [pq.read_table(path)["k"].to_pylist() for path in (tmp_path / "on-1").glob("part-*")]
    assert all(part and part == sorted(part) for part in parts)
    assert sorted(parts[0] + parts[1]) == list(range(1000))

    fanfold("apply", "f.dml:total", "t.parquet", *TOTAL, "--per-row", "total", "--format", "arrow", "-o", "rows/")
    parts = [pa.ipc.open_file(path).read_all() for path in sorted((tmp_path / "rows").glob("part-*.arrow"))]
    assert len(parts) == 2
    np.testing.assert_array_equal(pa.concat_tables(parts)["k"], np.arange(2_200_000) % 1000)


def test_an_output_is_replaced_only_on_request(fanfold, refused, job, save, tmp_path):
    save("o.csv", "precious")
    save("o/part-00007.parquet", "old")
    for output in ("o.csv", "o/"):
        # The missing input shows that the output is checked first.
        assert "pass --overwrite" in refused("f.dml:total", "missing.csv", *TOTAL, output=output)
        refused("f.dml:total", "missing.csv", *TOTAL, "--overwrite", output=output)
    assert (tmp_path / "o.csv").read_text() == "precious"
    fanfold("apply", *job, "-o", "o.csv", "--overwrite")
    fanfold("apply", *job, "-o", "o", "--overwrite", "--format", "csv")
    assert (tmp_path / "o.csv").read_text() == CSV
    assert {path.name: path.read_text() for path in (tmp_path / "o").iterdir()} == {
        "part-00000.csv": CSV,
        "_SUCCESS": "",
    }


@pytest.mark.parametrize(
    ("output", "flags", "message"),
    [
        ("./", ["--overwrite"], "which is not part of an earlier output"),
        ("nowhere/o.csv", [], "cannot write `nowhere/o.csv`: No such file or directory"),
        ("nowhere/o/", [], "cannot write `nowhere/o/`: No such file or directory"),
        ("t.csv/", [], "cannot write `t.csv/`: Not a directory"),
        ("o.xlsx", [], "cannot tell a format from the name `o.xlsx`"),
        ("o.parquet.gz", [], "only CSV and TSV can end in .gz"),
        ("o.csv", ["--format", "parquet"], "--format parquet does not match the name `o.csv`"),
        ("o/", ["--format", "json"], "--format `json` is none of"),
    ],
)
def test_unusable_outputs(refused, job, output, flags, message):
    assert message in refused(*job, *flags, output=output)


@pytest.mark.parametrize("output", ["o.parquet", "o.csv", "o/"])
def test_a_failed_write_leaves_nothing(refused, job, output):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))

    assert "File too large" in refused(*job, output=output, status=1, preexec_fn=limit_file_size, restore_signals=False)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("output", ["o.parquet", "o/"])
def test_a_signal_during_the_work_leaves_nothing(fanfold, job, save, tmp_path, number, output):
    save(
        "wait.dml",
        'f = function(Matrix[Double] X) return (Double n) { print("in"); n = sum(X); while (n > 0) { n += 1 } }',
    )
    before = sorted(tmp_path.iterdir())
    command = [*HEED_INTERRUPTS, fanfold.program, "apply", "wait.dml", *job[1:], "-o", output]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE) as process:
        started = process.stderr.readline()
        process.send_signal(number)
        assert process.wait(60) == -number
    assert started.endswith(b"] in\n")
    assert sorted(tmp_path.iterdir()) == before


def test_an_interrupt_while_a_folder_is_written_leaves_no_output(fanfold, save, tmp_path):
    save("t.parquet", {"k": np.arange(2_000_000) % 10, "x": np.arange(2_000_000) / 7}, row_group_size=40_000)
    command = [fanfold.program, "apply", "f.dml:echo", "t.parquet", *TOTAL, "--per-row", "seen"]
    with subprocess.Popen([*command, "--format", "csv.gz", "-o", "o/"], cwd=tmp_path) as process:
        while not (tmp_path / ".o.partial").exists() and process.poll() is None:
            time.sleep(0.001)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
    assert not (tmp_path / "o").exists()


def test_a_terminal_gets_an_aligned_table(on_terminal, save):
    save("t.csv", "k,x\n東京,0.1234567\nlong\x1bname,1234567.8\n")
    assert on_terminal("stdout", "apply", "f.dml:total", "t.csv", *TOTAL).splitlines() == [
        "k                total  _rows  _error",
        "long\\x1bname   1234568      1",
        "東京          0.123457      1",
    ]
    assert on_terminal("stdout", "apply", "f.dml:total", "t.csv", *TOTAL, "--format", "parquet", status=2) == ""


def test_a_long_table_on_a_terminal_widens_as_it_goes(on_terminal, save):
    save("t.parquet", {"k": ["a"] * 40_000 + ["a wider key"], "x": np.ones(40_001, np.int8)})
    lines = on_terminal("stdout", "apply", "f.dml:total", "t.parquet", *TOTAL, "--per-row", "total").splitlines()
    assert (len(lines), lines[1], lines[-1]) == (40_002, "a  1  40000", "a wider key  1      1")


def test_a_terminal_gets_a_progress_bar_that_is_then_erased(on_terminal, job):
    *bars, summary = on_terminal("stderr", "apply", *job, "-o", "o.csv").split("\r\x1b[K")
    assert list(dict.fromkeys(bar.split()[0] for bar in bars if bar)) == ["shuffle", "run", "write"]
    assert "0 of 3 rows" in bars[1]
    assert summary.startswith("f.dml:total: 2 groups")
    assert on_terminal("stderr", "apply", *job, "--quiet") == ""


def test_the_arrow_stream_of_a_job_that_fails_does_not_read_as_finished(fanfold, save):
    rows = {"k": np.zeros(100_000), "x": np.ones(100_000)}
    save("t/a.parquet", {**rows, "copied": np.full(100_000, -1)})
    save("t/b.parquet", {**rows, "copied": np.full(100_000, 2**63, np.uint64)})
    flags = ["--per-row", "total", "--format", "arrow"]
    reader = pa.ipc.open_stream(fanfold("apply", "f.dml:total", "t", *TOTAL, *flags, status=2, text=False).stdout)
    assert len(reader.read_next_batch()) > 0
    with pytest.raises(OSError, match="Expected to be able to read"):
        reader.read_all()
