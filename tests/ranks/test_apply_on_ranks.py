"""apply writes the same bytes and reports the same counts on any ranks, over any transport."""

import os
import re
import signal
import struct
import subprocess
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from launchers import PATIENT
from rank_processes import address_of, place
from table_jobs import GANGS, content_of, run_on, warnings_in

SCRIPT = """
f = function(Matrix[Double] X, Matrix[Double] key) return (Double total, Matrix[Double] centred, Double draw) {
  if (as.scalar(key[1, 1]) %% 100 == 3) stop("an odd group")
  print("a group of " + nrow(X) + " rows")
  total = sum(X[, 1])
  centred = X[, 1] - mean(X[, 1])
  draw = sum(rand(rows = 1, cols = 1))
}
gated = function(Matrix[Double] X, Matrix[Double] key) return (Double total, Matrix[Double] centred) {
  if (as.scalar(key[1, 1]) == 0) {
    closed = as.scalar(read("gate.csv", format = "csv"))
    while (closed > 0) closed += 1
  }
  total = sum(X)
  centred = X[, 1] - mean(X[, 1])
}
"""
KEYS = 300
INPUT = ["t.parquet", "--by", "k", "--arg", "key=k"]
APPLY = ["apply", "f.dml:f", *INPUT, "--arg", "X=x,cat(c)", "--drop-nulls", "--seed", 1]


@pytest.fixture(autouse=True)
def table(tmp_path):
    """Several partitions. The nulls, and one of the levels, are all in the last rank's share."""
    generator, rows = np.random.default_rng(1), 300_000
    late = pl.int_range(rows) >= rows - 50
    table = pl.DataFrame({"k": generator.integers(0, KEYS, rows), "x": generator.random(rows)}).with_columns(
        x=pl.when(~late).then("x"),
        c=pl.when(late).then(9).otherwise(pl.col("k") % 2),
        t=pl.int_range(pl.len()).over("k"),
    )
    table.write_parquet(tmp_path / "t.parquet", row_group_size=20_000)
    (tmp_path / "f.dml").write_text(SCRIPT)
    return table


@pytest.mark.parametrize(("transport", "ranks"), GANGS)
def test_results_warnings_and_printed_lines_are_the_same(fanfold, table, tmp_path, transport, ranks):
    alone = fanfold(*APPLY, "-o", "alone.parquet", status=3).stderr
    errors, statistics = run_on(fanfold, transport, ranks, *APPLY, "-o", "out.parquet", status=3)
    assert content_of(tmp_path / "out.parquet") == content_of(tmp_path / "alone.parquet")
    totals = table.filter(pl.col("k") % 100 != 3).group_by("k").agg(pl.sum("x")).sort("k")["x"]
    np.testing.assert_allclose(pl.read_parquet(tmp_path / "out.parquet")["total"].drop_nulls(), totals)

    assert warnings_in(errors) == warnings_in(alone)
    assert "dropped 50 rows" in errors
    assert len(re.findall(r"300 groups from 300,000 rows in .*, 3 failed", errors)) == 1
    assert len(set(re.findall(r"^\[k=\d+\] a group of \d+ rows$", errors, re.MULTILINE))) == KEYS - 3
    assert (statistics["ranks"], statistics["rows_shuffled"], statistics["rows_out"]) == (ranks, len(table), KEYS)


@pytest.mark.parametrize(
    ("transport", "ranks", "words", "ending"),
    [
        ("ucx", 3, ["--per-row", "centred"], ".parquet"),
        ("mpi", 2, ["--per-row", "centred"], "/"),
        ("ucx", 2, ["--long", "centred", "--time", "t"], ".csv"),
        ("mpi", 3, [], "/"),
    ],
)
def test_other_shapes_are_the_same(fanfold, tmp_path, transport, ranks, words, ending):
    fanfold(*APPLY, *words, "-o", f"alone{ending}", status=3)
    run_on(fanfold, transport, ranks, *APPLY, *words, "-o", f"out{ending}", status=3)
    assert content_of(tmp_path / f"out{ending}") == content_of(tmp_path / f"alone{ending}")


def test_without_a_seed_no_two_groups_or_runs_draw_alike(fanfold, tmp_path):
    for name in ("first", "second"):
        errors, _ = run_on(fanfold, "ucx", 3, *APPLY[:-2], "--stats", "-o", f"out_{name}.parquet", status=3)
    assert pl.read_parquet(tmp_path / "out_*.parquet")["draw"].drop_nulls().n_unique() == 2 * (KEYS - 3)
    assert "for the groups of rank 0:" in errors


@pytest.mark.parametrize("transport", ["ucx", "mpi"])
def test_stored_models_reach_the_ranks_of_their_keys(fanfold, tmp_path, transport):
    common = ["t.parquet", "--by", "k", "--arg", "X=t", "--drop-nulls"]
    fanfold("apply", "ols", *common, "--arg", "y=x", "-o", "models.parquet")
    words = ["apply", "olsPredict", *common, "--with", "models.parquet", "--per-row", "prediction"]
    fanfold(*words, "-o", "alone.parquet")
    run_on(fanfold, transport, 3, *words, "-o", "out.parquet")
    assert content_of(tmp_path / "out.parquet") == content_of(tmp_path / "alone.parquet")


@pytest.mark.parametrize("transport", ["threads", "ucx", "mpi"])
def test_a_strict_job_leaves_nothing_whichever_rank_fails(fanfold, tmp_path, transport):
    errors, _ = run_on(fanfold, transport, 3, *APPLY, "--strict", "-o", "out/", status=1)
    assert errors.count("in the group k=") == 1
    assert "--resume" not in errors
    assert sorted(path.name for path in tmp_path.iterdir()) == ["f.dml", "t.parquet"]


def test_statistics_must_be_asked_of_all_ranks(start, fanfold):
    root = start(fanfold.program, *APPLY, *PATIENT, "--stats", variables=place(0, 2))
    start(fanfold.program, *APPLY, *PATIENT, variables=place(1, 2, address_of(root)))
    assert "--stats is on on rank 0, but off on rank 1" in root.communicate(timeout=100)[1]


def finished_by_other_ranks(journal):
    """Counts the whole entries of that kind."""
    record, at, count = journal.read_bytes() if journal.exists() else b"", 24, 0
    while at + 24 <= len(record):
        kind, _, size, _ = struct.unpack_from("<IIQQ", record, at)
        at += 24 + size
        count += kind == 5 and at <= len(record)
    return count


@pytest.mark.parametrize(
    ("victim", "transport", "ranks", "words", "ending"),
    [
        (0, "threads", 1, [], ".parquet"),
        (1, "ucx", 2, ["--per-row", "centred"], "/"),
        (2, "mpi", 5, ["--per-row", "centred"], ".parquet"),
    ],
)
def test_a_killed_rank_s_job_resumes_on_other_ranks(fanfold, tmp_path, victim, transport, ranks, words, ending):
    words = ["apply", "f.dml:gated", *INPUT, "--arg", "X=x,t,c", "--drop-nulls", *words, "-o"]
    output = f"out{ending}"
    (tmp_path / "gate.csv").write_text("1\n")
    command = [fanfold.program, *words, output, "--ranks", "3", "--transport", "ucx", *PATIENT]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as job:
        try:
            # The gate holds up one rank, which leaves at least one other than rank 0.
            deadline = time.monotonic() + 120
            while finished_by_other_ranks(tmp_path / f".{output.rstrip('/')}.partial/journal") == 0:
                assert job.poll() is None and time.monotonic() < deadline
                time.sleep(0.01)
            others = Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()
            os.kill([job.pid, *map(int, others)][victim], signal.SIGKILL)
            errors = job.communicate(timeout=120)[1]
        finally:
            job.kill()
    assert job.returncode == (1 if victim else -signal.SIGKILL)
    assert victim == 0 or "pass --resume" in errors
    assert not (tmp_path / output).exists()

    (tmp_path / "gate.csv").write_text("0\n")
    fanfold(*words, f"alone{ending}")
    _, statistics = run_on(fanfold, transport, ranks, *words, output, "--resume")
    assert 0 < statistics["partitions_kept"] < statistics["partitions"]
    assert content_of(tmp_path / output) == content_of(tmp_path / f"alone{ending}")
    assert not list(tmp_path.glob(".*"))
