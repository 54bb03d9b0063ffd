"""A rank that dies, hangs or fails ends the job on every rank."""

import os
import signal
from pathlib import Path

import pytest
from launchers import PATIENT, TRANSPORTS, mpirun, on_ranks
from rank_processes import ENDLESS, address_of, children_of, ending, place, state_of, wait_until

# Long enough for a rank on a busy machine, since only the one that a test stops may be blamed.
TIMEOUT = ["--rank-timeout", 4]

# It prints more than a pipe holds, so rank 0 cannot end until the test reads on.
LONG_LINE = 's = "x"; for (i in 1:21) { s = s + s }; print("ready\\n" + s)'


def running(start, fanfold, *words, **options):
    """A job of three ranks, and their process ids."""
    job = start(fanfold.program, *words, "--ranks", 3, **options)
    assert job.stdout.readline() == "ready\n"
    return job, [job.pid, *children_of(job.pid)]


def all_end(ranks):
    wait_until(lambda: all(state_of(pid) == "Z" for pid in ranks))


def let_pass(start, fanfold, seconds):
    """By the clock of a rank that waits in vain."""
    assert ending(start(fanfold.program, *ENDLESS, "--setup-timeout", seconds, variables=place(0, 2)))[0] == 1


def test_a_killed_rank_is_named_once(start, fanfold):
    job, ranks = running(start, fanfold, *ENDLESS)
    os.kill(ranks[2], signal.SIGKILL)
    status, errors = ending(job)
    assert status == 1
    assert errors.startswith("fanfold: error: rank 2 was lost: ")
    assert errors.count("fanfold: error") == 1
    assert not any(Path(f"/proc/{pid}").exists() for pid in ranks)


def test_a_rank_that_is_blocked_ends_too(start, fanfold):
    job, ranks = running(start, fanfold, "run", "-s", LONG_LINE + "; while (i >= 0) { i = i + 1 }")
    # Rank 0 can tell the signal only once the last thread is gone.
    job.send_signal(signal.SIGSTOP)
    os.kill(ranks[1], signal.SIGKILL)
    wait_until(lambda: state_of(ranks[1]) == "Z" and len(os.listdir(f"/proc/{ranks[1]}/task")) == 1)
    job.send_signal(signal.SIGCONT)
    assert job.wait(timeout=100) == 1
    assert "rank 1 was killed by signal 9" in job.stderr.read()
    all_end(ranks)


@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_the_gang_ends_with_its_parent_and_leaves_no_shared_memory(start, fanfold, sent):
    def heed_signals():
        for each in (signal.SIGINT, signal.SIGHUP):
            signal.signal(each, signal.SIG_DFL)

    job, ranks = running(start, fanfold, *ENDLESS, preexec_fn=heed_signals)
    mapped = [line for line in Path(f"/proc/{job.pid}/maps").read_text().splitlines() if "/dev/shm/" in line]
    assert all(line.endswith("(deleted)") for line in mapped)
    os.kill(ranks[1], signal.SIGSTOP)
    job.send_signal(sent)
    assert ending(job) == (-sent, "")
    all_end(ranks)


@pytest.mark.parametrize("stopped", [0, 2])
def test_a_stopped_rank_is_named_and_ended(start, fanfold, stopped):
    job, ranks = running(start, fanfold, *ENDLESS, *TIMEOUT)
    os.kill(ranks[stopped], signal.SIGSTOP)
    status, errors = ending(job)
    assert status == 1
    assert f"rank {stopped} was lost: it has shown no sign of life for 4 s (--rank-timeout)" in errors
    assert errors.count("fanfold: error") == 1
    all_end(ranks)


def test_stopping_the_whole_job_does_not_fail_it(start, fanfold):
    job, _ = running(start, fanfold, "run", "-s", LONG_LINE, *TIMEOUT, process_group=0)
    os.killpg(job.pid, signal.SIGSTOP)
    let_pass(start, fanfold, 5)
    os.killpg(job.pid, signal.SIGCONT)
    assert ending(job) == (0, "")


def test_rank_zero_stays_until_a_slow_rank_has_heard_of_the_end(start, fanfold):
    words = [fanfold.program, "run", "-s", LONG_LINE, *PATIENT]
    root = start(*words, variables=place(0, 2))
    other = start(*words, variables=place(1, 2, address_of(root)))
    assert root.stdout.readline() == "ready\n"
    let_pass(start, fanfold, 0.5)
    other.send_signal(signal.SIGSTOP)
    wait_until(lambda: state_of(other.pid) == "T")
    root.stdout.readline()
    let_pass(start, fanfold, 2.5)
    other.send_signal(signal.SIGCONT)
    assert [ending(other), ending(root)] == [(0, "")] * 2


def test_rank_one_reports_the_loss_of_rank_zero(start, fanfold):
    root = start(fanfold.program, *ENDLESS, variables=place(0, 3))
    address = address_of(root)
    others = [start(fanfold.program, *ENDLESS, variables=place(rank, 3, address)) for rank in (1, 2)]
    assert root.stdout.readline() == "ready\n"
    root.kill()
    status, errors = ending(others[0])
    assert status == 1
    assert errors.startswith("fanfold: error: rank 0 was lost: ")
    assert ending(others[1]) == (1, "")


def test_one_ranks_mistake_reaches_the_others_with_its_number(start, fanfold):
    root = start(fanfold.program, *ENDLESS, *PATIENT, variables=place(0, 2))
    other = start(fanfold.program, *ENDLESS, *PATIENT, "-nvargs", "k", variables=place(1, 2, address_of(root)))
    assert ending(root) == (2, "fanfold: error: -nvargs takes NAME=VALUE, not `k`\n  on rank 1\n")
    assert ending(other) == (2, "")


@pytest.mark.parametrize("transport", TRANSPORTS)
@pytest.mark.parametrize("words", [["-s", "x = y"], ["-f", "missing.dml"]])
def test_a_mistake_reads_as_it_does_on_one_rank(fanfold, transport, words):
    alone = fanfold("run", *words, status=2).stderr
    errors = on_ranks(fanfold, transport, 3, "run", *words, status=2).stderr
    assert errors.count(alone) == 1
    assert "on rank" not in errors
    assert errors == alone or transport == "mpi"  # mpirun adds notices


@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGSTOP])
def test_under_mpi_a_lost_rank_ends_the_job(fanfold, sent):
    with mpirun(2, fanfold.program, *ENDLESS, *TIMEOUT) as job:
        assert job.stdout.readline() == "ready\n"
        ranks = children_of(job.pid)
        (second,) = [pid for pid in ranks if b"COMM_WORLD_RANK=1\0" in Path(f"/proc/{pid}/environ").read_bytes()]
        os.kill(second, sent)
        said = job.communicate(timeout=100)[0]
    assert job.returncode != 0
    assert "rank 1 " in said
    all_end(ranks)
