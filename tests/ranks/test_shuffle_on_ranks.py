"""shuffle writes the same bytes on any ranks, over any transport."""

import gzip
import resource
import subprocess

import numpy as np
import polars as pl
import pytest
from launchers import PATIENT, mpirun
from table_jobs import GANGS, content_of, run_on, warnings_in

ROWS = 60_000
SHUFFLE = ["shuffle", "t.parquet", "--by", "k"]


@pytest.fixture(autouse=True)
def table(tmp_path):
    generator = np.random.default_rng(1)
    keys = generator.integers(0, 500, ROWS)
    rows = pl.DataFrame({"k": keys, "x": generator.random(ROWS), "shop": [f"s{key % 7}" for key in keys]})
    rows = rows.with_columns(pair=pl.concat_list("k", "x"))
    rows.write_parquet(tmp_path / "t.parquet", row_group_size=2000)
    return rows


@pytest.mark.parametrize(("transport", "ranks"), GANGS)
def test_a_folder_is_the_same_and_the_work_is_shared(fanfold, table, tmp_path, transport, ranks):
    (tmp_path / "in").mkdir()
    for number, rows in enumerate(table.iter_slices(ROWS // 30)):
        rows.write_parquet(tmp_path / f"in/{number:02}.parquet")
    words = ["shuffle", "in", "--by", "k", "--sort", "--partitions", 4]
    fanfold(*words, "-o", "alone/")
    _, statistics = run_on(fanfold, transport, ranks, *words, "-o", "out/")
    assert content_of(tmp_path / "out") == content_of(tmp_path / "alone")
    assert pl.read_parquet(tmp_path / "out/*.parquet").sort("x").equals(table.sort("x"))
    assert not list(tmp_path.glob(".*"))

    def of_ranks(key):
        return [rank[key] for rank in statistics["by_rank"]]

    assert statistics["bytes_out"] == sum(map(len, content_of(tmp_path / "out").values()))
    assert statistics["rows_shuffled"] == statistics["rows_out"] == sum(of_ranks("rows_owned")) == ROWS
    assert of_ranks("rows_read") == [ROWS // ranks] * ranks
    assert sum(of_ranks("bytes_sent")) == sum(of_ranks("bytes_received")) > statistics["bytes_shuffled"] / 3


@pytest.mark.parametrize(("transport", "ranks"), [("threads", 5), ("ucx", 3), ("mpi", 1), ("mpi", 2)])
@pytest.mark.parametrize(
    ("words", "ending"),
    [(["--by", "k", "--partitions", 9], ".parquet"), (["--by", "shop", "--hive"], "/")],
    ids=["one file", "hive"],
)
def test_other_outputs_are_the_same(fanfold, tmp_path, transport, ranks, words, ending):
    fanfold("shuffle", "t.parquet", *words, "-o", f"alone{ending}")
    run_on(fanfold, transport, ranks, "shuffle", "t.parquet", *words, "-o", f"out{ending}")
    assert content_of(tmp_path / f"out{ending}") == content_of(tmp_path / f"alone{ending}")


@pytest.mark.parametrize("transport", ["threads", "ucx"])
def test_ranks_agree_on_csv_that_each_has_seen_only_some_of(fanfold, table, tmp_path, transport):
    (tmp_path / "in").mkdir()
    lines = [f'{row % 97},{row},"{"a long text, " * 6}\n{row}",01/02/2020\n' for row in range(70_000)]
    header = "k,n,note,day\n"
    (tmp_path / "in/a.csv").write_text(header + "".join(lines) + header + "5,0.5,late,03/02/2020\n")
    (tmp_path / "in/b.csv.gz").write_bytes(gzip.compress((header + "".join(lines[:9]) + "1,1,x,25/02/2020\n").encode()))
    (tmp_path / "in/c.csv").write_bytes((header + "2,2,café,\n").encode("cp1252"))
    words = ["shuffle", "in", "--by", "k", "--partitions", 5]
    expected = warnings_in(fanfold(*words, "-o", "alone/").stderr)
    errors, _ = run_on(fanfold, transport, 3, *words, "-o", "out/")
    assert content_of(tmp_path / "out") == content_of(tmp_path / "alone")
    assert warnings_in(errors) == expected
    assert len(expected) >= 2
    assert pl.read_parquet(tmp_path / "out/*.parquet").dtypes == [pl.Int64, pl.Float64, pl.String, pl.Date]

    lines[30_000] = lines[69_000] = "1,2,3,4,5\n"
    (tmp_path / "in/a.csv").write_text(header + "".join(lines))
    assert "line 60002 of `in/a.csv`" in run_on(fanfold, transport, 3, *words, "-o", "bad/", status=2)[0]


def test_a_pipe_is_read_once_for_all_ranks(fanfold, table):
    words = ["shuffle", "-", "--by", "k", "--partitions", 6]
    text = table.drop("pair").write_csv().encode()
    assert (
        fanfold(*words, "--ranks", 3, input=text, text=False).stdout == fanfold(*words, input=text, text=False).stdout
    )


def test_ranks_with_different_jobs_say_what_differs(fanfold, tmp_path):
    job = [fanfold.program, *SHUFFLE, *PATIENT, "-o", "out/", "--partitions"]
    with mpirun(1, *job, 4, ":", "-n", 1, *job, 5, cwd=tmp_path, stderr=subprocess.PIPE) as launcher:
        assert "--partitions is 4 on rank 0, but 5 on rank 1" in launcher.communicate(timeout=120)[1]
    assert launcher.returncode == 2
    assert [path.name for path in tmp_path.iterdir()] == ["t.parquet"]


@pytest.mark.parametrize(("transport", "ranks"), [("threads", 1), ("ucx", 2), ("mpi", 5)])
def test_what_other_ranks_finished_is_kept_on_any_ranks(fanfold, table, tmp_path, transport, ranks):
    words = [*SHUFFLE, "--partitions", 12]
    fanfold(*words, "-o", "probe/")
    last = pl.read_parquet(tmp_path / "probe/part-00011.parquet")["k"][0]
    pl.concat([table, table.with_columns(k=pl.lit(last, pl.Int64))]).write_parquet(tmp_path / "t.parquet")
    fanfold(*words, "-o", "alone/")

    # Only the last rank's last partition is too large for this.
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    on_three = ["--ranks", 3, "--transport", "threads", "--threads", 3]
    errors = fanfold(*words, *on_three, "-o", "out/", status=1, preexec_fn=limit).stderr
    assert "cannot write `out/part-00011.parquet`" in errors
    assert "pass --resume" in errors
    _, statistics = run_on(fanfold, transport, ranks, *words, "-o", "out/", "--resume")
    assert statistics["partitions_kept"] >= 3
    assert content_of(tmp_path / "out") == content_of(tmp_path / "alone")
    assert not list(tmp_path.glob(".*"))
