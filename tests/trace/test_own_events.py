"""fanfold's jobs, traced with --trace, and read back through the region CSV."""

import json
import os
import signal
import subprocess

import numpy as np
import polars as pl
import pytest

ROWS = 300_000
KEYS = 500
APPLY = ["apply", "ols", "in.parquet", "--by", "key", "--arg", "X=x", "--arg", "y=y"]


@pytest.fixture
def table(tmp_path):
    random = np.random.default_rng(1)
    frame = pl.DataFrame({"key": np.arange(ROWS) % KEYS, "x": random.random(ROWS), "y": random.random(ROWS)})
    frame.write_parquet(tmp_path / "in.parquet", row_group_size=20_000)


@pytest.fixture
def regions(fanfold, tmp_path):
    def read():
        assert fanfold("trace", "t", "--regions", "r").stderr.count("warning") == 0
        return pl.concat(pl.read_csv(path) for path in (tmp_path / "r").glob("trace.*.csv"))

    return read


def amount(regions, name):
    return regions.filter(region=name)["parameter_close"].sum()


def test_a_shuffle_accounts_for_every_row_and_byte(fanfold, table, regions, tmp_path):
    fanfold("shuffle", "in.parquet", "--by", "key", "--sort", "--partitions", 4, "-o", "out/", "--trace", "t")
    found = regions()
    assert [amount(found, name) for name in ("scan", "partition", "sort", "unpack")] == [ROWS] * 4
    assert amount(found, "write") == sum(path.stat().st_size for path in (tmp_path / "out").glob("*.parquet"))
    assert sorted(found.filter(region="finish partition")["parameter_open"]) == [0, 1, 2, 3]
    assert found["unfinished"].sum() == 0


def test_ranks_receive_what_was_sent_and_spill(fanfold, regions, tmp_path):
    pl.DataFrame({"key": np.arange(3_000_000)}).write_parquet(tmp_path / "in.parquet", row_group_size=50_000)
    fanfold("shuffle", "in.parquet", "--by", "key", "-o", "out/", "--ranks", 2, "--memory", "32MiB", "--trace", "t")
    found = regions()
    assert amount(found, "send") == amount(found, "receive") > 0
    assert amount(found, "spill") > 0


def test_apply_counts_its_groups_and_gives_the_same_bytes(fanfold, table, regions, tmp_path):
    fanfold(*APPLY, "-o", "plain.parquet")
    fanfold(
        *APPLY, "-o", "traced.parquet", "--threads", 3, "--trace", "t", env={**os.environ, "FANFOLD_CACHE_SIZE": "0"}
    )
    assert (tmp_path / "plain.parquet").read_bytes() == (tmp_path / "traced.parquet").read_bytes()
    found = regions()
    assert amount(found, "batch of groups") == KEYS
    assert {"apply", "compile", "idle", "write"} <= set(found["region"])
    assert "kernel" not in found["region"], "small groups' kernels would swamp the trace"


def test_the_counter_of_chunks_sums_all_stores_and_returns_to_zero(fanfold, table):
    fanfold(*APPLY, "-o", "out.parquet", "--trace", "t")
    (counter,) = json.loads(fanfold("trace", "t", "--json").stdout)["counters"]
    assert (counter["unit"], counter["least"], counter["last"]) == ("bytes", 0, 0)
    assert counter["most"] >= ROWS * 16


def test_a_large_group_shows_its_kernels(fanfold, regions, tmp_path):
    random = np.random.default_rng(1)
    pl.DataFrame({"key": 1, "x": random.random(ROWS), "y": random.random(ROWS)}).write_parquet(tmp_path / "in.parquet")
    fanfold(*APPLY, "--trace", "t")
    assert "kernel" in regions()["region"]


def test_a_script_shows_its_kernels_by_line_and_its_parfor_tasks(fanfold, regions):
    script = """X = rand(rows=50, cols=3, seed=1)
                print(sum(X * X + 1))
                R = matrix(0, 40, 1)
                parfor (i in 1:40) { R[i, 1] = i }"""
    fanfold("run", "-s", script, "--trace", "t")
    found = regions()
    assert 2 in found.filter(region="kernel")["parameter_open"]
    assert "operator rand" in found["region"]
    assert amount(found, "parfor task") == 40


def test_a_killed_job_says_what_it_was_doing(fanfold, tmp_path):
    script = 'parfor (i in 1:1) { print("begun")\n while (TRUE) {} }'
    with subprocess.Popen([fanfold.program, "-s", script, "--trace", "t"], cwd=tmp_path, stdout=subprocess.PIPE) as job:
        try:
            assert job.stdout.readline() == b"begun\n"
            assert "running" in fanfold("trace", "t").stdout
        finally:
            job.send_signal(signal.SIGKILL)
    summary = fanfold("trace", "t").stdout
    assert "parfor task" in summary[summary.index("died") :]


def test_the_variable_turns_it_on_and_a_failure_is_recorded(fanfold):
    fanfold("run", "-s", 'stop("no")', status=1, env={**os.environ, "FANFOLD_TRACE": "t"})
    assert "status 1" in fanfold("trace", "t").stdout


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--trace-save-at", "5"], "--trace-save-at needs --trace"),
        (["--trace", "t", "--trace-save-at", "nan"], "takes a number of seconds"),
        (["--trace", "file/t"], "file/t"),
    ],
)
def test_bad_flags_stop_the_job_before_it_starts(fanfold, tmp_path, flags, message):
    (tmp_path / "file").touch()
    done = fanfold("run", "-s", "print(1)", *flags, status=2)
    assert message in done.stderr
    assert done.stdout == ""


def test_a_senseless_variable_stops_only_a_job_that_is_traced(fanfold):
    env = {**os.environ, "FANFOLD_TRACE_SYNC": "often"}
    assert fanfold("run", "-s", "print(1)", env=env).stdout == "1\n"
    assert "FANFOLD_TRACE_SYNC is `often`" in fanfold("run", "-s", "print(1)", "--trace", "t", status=2, env=env).stderr
