"""A job compiles each kernel once, whichever ranks need it."""

import re

import numpy as np
import polars as pl
import pytest
from launchers import mpirun, on_ranks

SCRIPT = """X = rand(rows=100, cols=4, seed=1)
            for (i in 1:3) X = exp(-X * i) + rowSums(X ^ 2)
            print(sum(X * X + 1))"""
COUNTS = re.compile(r"kernels on \d+ ranks: (\d+) distinct, (\d+) compiled, (\d+) received from another rank, 0 loaded")


def counts(statistics):
    return tuple(map(int, COUNTS.search(statistics).groups()))


@pytest.mark.parametrize("transport", ["ucx", "mpi"])
def test_four_ranks_compile_each_kernel_once(fanfold, transport):
    done = on_ranks(fanfold, transport, 4, "run", "-s", SCRIPT, "--stats")
    distinct, compiled, received = counts(done.stderr)
    assert (compiled, received) == (distinct, 3 * distinct)
    assert distinct >= 2
    assert done.stdout == fanfold("run", "-s", SCRIPT).stdout


def test_a_rank_loads_a_kernel_once_for_all_its_threads(fanfold, tmp_path):
    random = np.random.default_rng(1)
    columns = {"key": np.arange(600_000) % 3000, "x": random.random(600_000), "y": random.random(600_000)}
    pl.DataFrame(columns).write_parquet(tmp_path / "in.parquet")
    words = ["ols", "in.parquet", "--by", "key", "--arg", "X=x", "--arg", "y=y", "-o", "out.parquet", "--threads", 12]
    distinct, compiled, received = counts(on_ranks(fanfold, "ucx", 4, "apply", *words, "--stats").stderr)
    assert compiled == distinct > 0
    assert distinct <= received <= 3 * distinct


def test_ranks_with_another_cpu_compile_their_own(fanfold):
    two_kinds = 'if [ "$OMPI_COMM_WORLD_RANK" -ge 2 ]; then export FANFOLD_CPU=baseline; fi; exec "$@"'
    command = ["sh", "-c", two_kinds, "sh", fanfold.program, "run", "-s", SCRIPT, "--stats"]
    with mpirun(4, *command, variables={"FANFOLD_CACHE_SIZE": "0"}) as job:
        distinct, compiled, received = counts(job.communicate(timeout=120)[0])
    assert compiled == received == 2 * distinct
