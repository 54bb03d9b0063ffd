"""The filter's results against a Kalman filter and an exact replay, and the same bytes however it is run."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from ensemble_models import INIT, SEEN, STEP, model, names_in, prepare, table_in
from launchers import TRANSPORTS, on_ranks

LORENZ = Path(__file__).resolve().parents[2] / "examples/lorenz96.dml"
STRIDE = 0x9E3779B97F4A7C15


def kalman(seen):
    dynamics = np.array([[0.9, 0.3], [-0.3, 0.9]])
    mean, spread, likelihood = np.zeros(2), np.eye(2), 0
    for value in seen:
        mean, spread = dynamics @ mean, dynamics @ spread @ dynamics.T + 0.25 * np.eye(2)
        surprise, variance = value - mean[0], spread[0, 0] + 1
        likelihood -= (surprise**2 / variance + np.log(2 * np.pi * variance)) / 2
        gain = spread[:, 0] / variance
        mean, spread = mean + gain * surprise, spread - np.outer(gain, spread[0])
        yield likelihood, *mean


def test_a_linear_gaussian_model_matches_the_kalman_filter(fanfold):
    done = fanfold(*prepare(fanfold.folder, members=50_000), "--seed", 1)
    assert done.stdout.startswith("cycle,ess,log_likelihood,mean_1,mean_2\n1,")
    assert "50,000 members through 12 cycles" in done.stderr
    found, exact = table_in(done.stdout), np.array(list(kalman(SEEN)))
    assert found[:, 1].min() > 10_000
    np.testing.assert_allclose(found[:, 2], exact[:, 0], atol=0.06)
    np.testing.assert_allclose(found[:, 3:], exact[:, 1:], atol=0.04)


def scramble(x):
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        x %= 2**64
        x = (x ^ (x >> shift)) * factor
    return x


def first_bits(key, counter):
    return scramble(scramble(key + counter * STRIDE) + STRIDE)


def resampling_offset(seed, cycle):
    for number in (cycle, 0):
        seed = first_bits(scramble(seed + STRIDE), number)
    return (first_bits(seed, 0) >> 11) / 2**53


@pytest.mark.parametrize(("members", "flags"), [(1, []), (50, []), (1000, []), (1000, ["--batch", 333])])
def test_a_deterministic_model_matches_its_replay(fanfold, members, flags):
    # The weights underflow unless they are logarithms, and some members, whose summaries are NaN, are impossible.
    script = model(
        init="state = sin(member * matrix(seq(1, 6), rows=2, cols=3))",
        step="state = cos(cycle + state %*% t(state) %*% state)",
        weight="w = ifelse(as.scalar(state[2, 3]) < -0.9999, -Inf, -2000 - sum((state[1, 1:2] - observation) ^ 2))",
        summary="values = rowSums(state) + 0 * sqrt(as.scalar(state[2, 3]) + 0.9999)",
    )
    seen = np.column_stack([SEEN, SEEN[::-1]])[:5] / 2
    found = table_in(fanfold(*prepare(fanfold.folder, script, members, seen), "--seed", 5, *flags).stdout)

    states = np.sin(np.arange(1, members + 1)[:, None, None] * np.arange(1, 7).reshape(2, 3))
    likelihood, expected = 0, []
    for cycle, row in enumerate(seen, 1):
        states = np.cos(cycle + states @ states.transpose(0, 2, 1) @ states)
        weights = np.exp(-((states[:, 0, :2] - row) ** 2).sum(axis=1)) * (states[:, 1, 2] >= -0.9999)
        likelihood += np.log(weights.mean()) - 2000
        weights /= weights.sum()
        expected.append([cycle, 1 / (weights @ weights), likelihood, *(weights @ states.sum(axis=2))])
        places = (np.arange(members) + resampling_offset(5, cycle)) / members
        states = states[np.searchsorted(weights.cumsum(), places, side="right")]
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-9)


LANE_STEPS = [
    "state = t(t(state) * 0.5) + rand(rows=3, cols=2, min=-1) + rand(rows=1, cols=2, pdf='normal')",
    "state = state * seq(1, 3) / 4 - t(seq(1, 2)) * colMeans(state) / 9 + rowSums(state ^ 2) / (1 + sum(state ^ 2))",
    "state = tanh(matrix(seq(1, 9), rows=3, cols=3) %*% state %*% t(state) %*% state %*% diag(seq(1, 2)) / 99)",
    "state[2, ] = state[3, ] * mean(state); state[1, 2] = cycle; state[3, 1] = as.scalar(state[1, 1]) / 2",
    "state = cbind(rbind(state[3, 1], matrix(2, rows=1, cols=1), state[1, 2]), matrix(max(state), rows=3, cols=1))",
    "state = matrix(state, rows=3, cols=2, byrow=FALSE) + t(matrix(state, rows=2, cols=3)) / nrow(state)",
    "for (i in 3:1) { state[i, ] = sin(state[i, ] * i) }; n = 0; while (n < cycle) { state = cos(state); n += 1 }",
    "if (sum(state) > 0) { state = -state } else { state = state + 1 }",
    "if (sum(state) > 1e9) { stop('far') }; state = ifelse(state > 0, state - 1, min(state) * (sum(state) < 0))",
    "state = solve(diag(matrix(9, rows=3, cols=1)) + state %*% t(state), cumsum(state)) + rowMaxs(state)",
    "k = 1 + as.integer(abs(sum(state)) * 99) %% 3; state = state / k + state[k, ] + ifelse(k > 1, 0.5, 1.5)",
    "state = state + sample(9, 3) / 9 + rand(rows=3, cols=2, pdf='normal', seed=4) * rand(pdf='normal', sparsity=0.5)",
]


@pytest.mark.parametrize("step", LANE_STEPS)
def test_members_stepped_together_get_what_they_would_alone(fanfold, step):
    script = model(
        init='state = rand(rows=3, cols=2, pdf="normal")',
        step=step,
        weight='w = -sum((state[1, ] - observation) ^ 2) / 9 + as.scalar(rand(pdf="normal"))',
        summary="values = cbind(state, state ^ 2) + rand()",
    )
    words = prepare(fanfold.folder, script, 100, SEEN[:3])
    together, alone = (table_in(fanfold(*words, "--batch", size).stdout) for size in (50, 1))
    np.testing.assert_allclose(together, alone, rtol=1e-9, atol=1e-9)


def test_children_of_one_parent_diverge(fanfold):
    script = model(
        init="state = matrix(member, rows=2, cols=1)",
        step='state[2, 1] = rand(); if (cycle == 2) { print(as.scalar(state[1, 1]) + " " + as.scalar(state[2, 1])) }',
        weight="w = ifelse(as.scalar(state[1, 1]) == 7, 0, -Inf)",
    )
    done = fanfold(*prepare(fanfold.folder, script, 20, SEEN[:2]), "--quiet")
    labels, printed = zip(*(line.split("] ") for line in done.stderr.splitlines()), strict=True)
    assert set(labels) == {f"[member {member} in cycle 2" for member in range(1, 21)}
    assert len(set(printed)) == 20
    assert all(line.startswith("7.0 ") for line in printed)
    np.testing.assert_allclose(table_in(done.stdout)[:, 1:4], [[1, -np.log(20), 7], [20, -np.log(20), 7]])


def test_the_same_bytes_for_any_threads_and_memory(fanfold):
    words = prepare(fanfold.folder, members=1000)
    expected = fanfold(*words, "--threads", 1).stdout
    for flags in (["--threads", 5], ["--memory", "1KiB"], ["--seed", 0]):
        assert fanfold(*words, *flags).stdout == expected
    assert fanfold(*words, "--seed", 1).stdout != expected


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_the_same_bytes_on_ranks(fanfold, transport):
    script = model(init=INIT + "; state = state %*% matrix(1, rows=1, cols=50)", summary="values = rowMeans(state)")
    words = prepare(fanfold.folder, script, members=300, seen=SEEN[:5])
    expected = fanfold(*words).stdout
    assert on_ranks(fanfold, transport, 3, *words, "--format", "csv").stdout == expected
    done = on_ranks(fanfold, transport, 2, *words, "--no-peers", "--root-works", "off", "--stats", "-o", "out.csv")
    assert (fanfold.folder / "out.csv").read_text() == expected
    assert "peer 0 (0%)" in done.stderr
    assert names_in(fanfold.folder) == ["model.dml", "obs.csv", "out.csv"]


def test_settings_reach_dollar_names_and_further_parameters(fanfold):
    script = model(init="state = matrix($start, rows=1, cols=1)", step="state = state + by * times", weight="w = 0")
    words = prepare(fanfold.folder, script.replace("cycle)", "cycle, Double by, Integer times = 2)"), 3, SEEN[:2])
    words += ["--arg", "start=10", "--arg", "by=0.5"]
    assert table_in(fanfold(*words).stdout)[:, 3].tolist() == [11, 12]
    assert table_in(fanfold(*words, "-nvargs", "times=4").stdout)[:, 3].tolist() == [12, 14]
    assert "did you mean `times`" in fanfold(*words, "--arg", "time=4", status=2).stderr
    assert "`times` takes an integer" in fanfold(*words, "--arg", "times=1.5", status=2).stderr


def test_a_library_builtin_in_the_model(fanfold):
    (fanfold.folder / "tree/builtin").mkdir(parents=True)
    twice = "m_twice = function(Matrix[Double] X) return (Matrix[Double] Y) { Y = 2 * X }"
    (fanfold.folder / "tree/builtin/twice.dml").write_text(twice)
    doubled = fanfold(*prepare(fanfold.folder, model(step=STEP, summary="values = twice(state)")), "--library", "tree")
    plain = fanfold(*prepare(fanfold.folder))
    np.testing.assert_array_equal(table_in(doubled.stdout)[:, 3:], 2 * table_in(plain.stdout)[:, 3:])


@pytest.mark.parametrize(
    ("name", "read"), [("a.parquet", pl.read_parquet), ("a.arrow", pl.read_ipc), ("a/", pl.read_parquet)]
)
def test_outputs_in_other_formats_are_never_replaced_unasked(fanfold, name, read):
    words = prepare(fanfold.folder, seen=SEEN[:3])
    fanfold(*words, "-o", name)
    assert "--overwrite" in fanfold(*words, "-o", name, status=2).stderr
    fanfold(*words, "-o", name, "--seed", 2, "--overwrite")
    table = read(fanfold.folder / name / "part-00000.parquet" if name == "a/" else fanfold.folder / name)
    assert table["cycle"].dtype == pl.Int64
    np.testing.assert_array_equal(table.to_numpy(), table_in(fanfold(*words, "--seed", 2).stdout))
    assert names_in(fanfold.folder) == [name.rstrip("/"), "model.dml", "obs.csv"]


def test_a_terminal_gets_a_progress_bar(fanfold, on_terminal):
    shown = on_terminal("stderr", *map(str, prepare(fanfold.folder)))
    assert "0 of 12 rows" in shown


def test_lorenz_96_is_tracked_better_than_it_is_observed(fanfold):
    fanfold("run", "-f", LORENZ, "--seed", 7, "-nvargs", "cycles=50", "size=6")
    done = fanfold("ensemble", LORENZ, "--members", 2000, "--observations", "obs.csv", "--arg", "size=6")
    truth, seen = (np.loadtxt(fanfold.folder / name, delimiter=",")[20:] for name in ("truth.csv", "obs.csv"))
    assert np.std(table_in(done.stdout)[20:, 3:] - truth) < 0.7 * np.std(seen - truth)
