"""Runners that span MPI ranks: examples/ensemble_mpi, which programs/meddle.c can hold up or break."""

import json
import os
import re
import signal

import numpy as np
import pytest
from own_models import ends, in_own_network, kalman

CELLS = 101
SEEN = np.random.default_rng(3).normal(0, 0.3, (6, 4))


@pytest.fixture
def external(fanfold, start):
    with in_own_network(fanfold, start) as external:
        external.observe(SEEN)
        yield external


def output_of(external, ranks, members, name="ensemble_mpi"):
    root = external.root(f"{ranks}.csv", members)
    ends(external.on_ranks(ranks, name))
    ends(root)
    return (external.folder / f"{ranks}.csv").read_text()


def held(external, ranks, cycle, rank=0, gate="never"):
    """A runner that has stopped in that cycle, and the process id of its rank that did."""
    runner = external.on_ranks(ranks, "ensemble_meddled", HOLD_AT=cycle, MEDDLE_RANK=rank, GATE=gate)
    line = runner.stdout.readline()
    assert line.startswith("held"), line or runner.stderr.read()
    return runner, int(line.split()[2])


def outcomes(external, ranks):
    """What the library returned, which must be the same on all ranks."""
    (outcome,) = {(external.folder / f"outcome.{rank}").read_text() for rank in range(ranks)}
    return outcome


def test_the_example_agrees_with_a_kalman_filter(external):
    output_of(external, 1, 10000)
    same = np.eye(CELLS)
    substep = 0.4 * np.roll(same, 1, axis=0) + 0.48 * same + 0.1 * np.roll(same, -1, axis=0)
    powers = [np.linalg.matrix_power(substep, power) for power in range(5)]
    noise = sum(0.25 * power @ power.T for power in powers[:4])
    quarters = np.arange(CELLS) * 4 // CELLS == np.arange(4)[:, None]
    gauges = quarters / quarters.sum(axis=1, keepdims=True)
    totals, means = zip(*kalman(same, powers[4], noise, gauges, np.eye(4) / 16, SEEN), strict=True)
    rows = external.rows("1.csv")
    np.testing.assert_allclose(rows[:, 2], totals, atol=0.3)
    np.testing.assert_allclose(rows[:, 3:], np.array(means) @ gauges.T, atol=0.04)


def test_the_same_bits_on_any_ranks_and_after_any_deaths(external, fanfold):
    expected = output_of(external, 1, 24)
    assert output_of(external, 2, 24) == output_of(external, 3, 24) == expected

    root = external.root("out.csv", 24, "--trace", "traces", "--task-tries", 10)
    os.kill(held(external, 2, cycle=2)[1], signal.SIGKILL)
    os.kill(held(external, 3, cycle=3, rank=2)[1], signal.SIGKILL)
    orphan = held(external, 2, cycle=4, gate="gate")[0]
    root.kill()
    root.wait()
    (external.folder / "gate").touch()
    ends(orphan, 1)
    assert re.match("1 .*root was lost", outcomes(external, 2))

    root = external.root("out.csv", 24, "--resume")
    # Each is held up by a member of its own, so both have joined before the job can end.
    last = [held(external, ranks, cycle=4, gate="second gate")[0] for ranks in (1, 3)]
    (external.folder / "second gate").touch()
    for process in (*last, root):
        ends(process)
    assert (external.folder / "out.csv").read_text() == expected

    processes = json.loads(fanfold("trace", "traces", "--json").stdout)["processes"]
    states = {f"{each['role']} {each['rank']}": each["state"] for each in processes}
    slices = ["runner 1 slice 1", "runner 2 slice 1", "runner 2 slice 2", "runner 3 slice 1"]
    assert sorted(states) == sorted(["rank 0", "runner 1", "runner 2", "runner 3", *slices])
    assert [states[name] for name in ("runner 1", "runner 2 slice 2", "runner 3 slice 1")] == ["died", "died", "ended"]


def test_any_rank_can_make_the_runner_leave(external):
    root = external.root("out.csv", 24)
    ends(external.on_ranks(2, "ensemble_meddled", LEAVE_AT=2, MEDDLE_RANK=1))
    assert outcomes(external, 2) == "0 "
    assert root.poll() is None
    ends(external.on_ranks(1))
    ends(root)


def test_one_ranks_failure_reaches_all_ranks_and_the_root(external):
    root = external.root("out.csv", 24)
    ends(external.on_ranks(3, "ensemble_meddled", FAIL_AT=2, MEDDLE_RANK=1), 1)
    message = r"`step` failed for member \d+ in cycle 2: the solver diverged\n  on rank 1 of the runner's 3"
    assert re.fullmatch("1 " + message, outcomes(external, 3))
    assert re.search(message, ends(root, 1))


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"SHIFT_SLICE": -1}, "the slices of the runner's ranks 0 and 1 both hold position 49"),
        ({"SHIFT_SLICE": 1}, "a slice of 51 values from position 51 does not lie within a state of 101\n  on rank 1"),
        ({"SHIFT_SIZE": 1}, "the model's `state_size` is 101 on the runner's rank 0, but 102 on its rank 1"),
        ({}, "`job`"),
    ],
)
def test_all_ranks_are_refused_together(external, fault, message):
    (external.folder / "job").write_text("this is no job file")
    (external.folder / "job").chmod(0o600)
    ends(external.on_ranks(2, "ensemble_meddled", MEDDLE_RANK=1, **fault), 2)
    assert message in outcomes(external, 2)


def test_fortran_with_slices_that_are_empty_or_out_of_order(external):
    name = external.program("ensemble_sliced_fortran").name
    external.observe([[1.5], [2.2], [2.9]])
    assert output_of(external, 1, 24, name) == output_of(external, 3, 24, name)
    assert external.rows("3.csv")[:, 3] == pytest.approx([1.5, 2.2, 2.9], abs=0.4)

    external.observe([[1]] * 4)
    root = external.root("long.csv", 24)
    assert re.match(r"1 `step` failed .* cycle 4: it has walked too far", ends(external.on_ranks(1, name)))
    ends(root, 1)
