"""Ranks under Open MPI's mpirun."""

import pytest
from launchers import ON_LOOPBACK_ALONE, can_isolate, mpirun, on_ranks
from rank_processes import SECRET, ending

HELLO = ["run", "-s", 'print("hello")']


@pytest.mark.parametrize("ranks", [2, 3])
def test_the_transports_own_suite_passes(fanfold, ranks):
    suite = fanfold.program.with_name("test_net")
    if not suite.exists():
        pytest.skip("the unit tests are not built")
    with mpirun(ranks, suite, "--gtest_filter=*EveryTransport*", "--gtest_brief=1") as job:
        said = job.communicate(timeout=120)[0]
    assert job.returncode == 0, said
    assert said.count("PASSED") == ranks
    assert "] 0 tests" not in said


def test_ranks_make_one_job_unless_they_are_independent(fanfold):
    assert on_ranks(fanfold, "mpi", 2, *HELLO, "--ranks", 2).stdout == "hello\n"
    assert on_ranks(fanfold, "mpi", 2, *HELLO, "--independent").stdout.count("hello") == 2


def test_mpirun_can_start_ranks_that_use_ucx(fanfold):
    # The port is free, since the launcher has a network of its own.
    variables = {"FANFOLD_ROOT": "127.0.0.1:7000", "FANFOLD_SECRET": SECRET, "FANFOLD_MPI_LIBRARY": "./none.so"}
    assert on_ranks(fanfold, "mpi", 3, *HELLO, variables=variables).stdout == "hello\n"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([*HELLO, "--ranks", 3], "leave out --ranks, or add --independent"),
        (["shuffle", "-", "--by", "k"], "standard input can be read only once"),
    ],
)
def test_what_cannot_work_is_refused_once(fanfold, words, message):
    assert on_ranks(fanfold, "mpi", 2, *words, status=2).stderr.count(message) == 1


def test_a_world_of_another_size_than_the_launchers_is_refused(start, fanfold):
    if not can_isolate():
        pytest.skip("cannot make a network namespace")
    variables = {"PMI_RANK": 0, "PMI_SIZE": 4, "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self", "UCX_MEM_EVENTS": "no"}
    status, errors = ending(start(*ON_LOOPBACK_ALONE, fanfold.program, *HELLO, variables=variables))
    assert status == 2
    assert "the launcher started 4 ranks, but MPI's world has 1" in errors


def test_mpi_needs_a_launcher(fanfold):
    assert "needs mpirun or srun" in fanfold(*HELLO, "--transport", "mpi", "--ranks", 2, status=2).stderr
