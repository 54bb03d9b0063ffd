"""A particle filter of many members of a small model, beside the same filter vectorised in NumPy."""

import tempfile
from pathlib import Path

import numpy as np

from bench.contest import FANFOLD, Array, Contest, Options, Trial, timed

MEMBERS = 100_000
CYCLES = 100
DYNAMICS = np.array([[0.9, 0.3], [-0.3, 0.9]])
PUSH = 0.5


def make_observations() -> Array:
    random = np.random.default_rng(1)
    state = random.normal(size=2)
    seen = np.empty(CYCLES)
    for cycle in range(CYCLES):
        state = DYNAMICS @ state + PUSH * random.normal(size=2)
        seen[cycle] = state[0] + random.normal()
    return seen


def numpy_filter(members: int, observations: Array) -> Array:
    """A row for each cycle: the ess, the log-likelihood and the means."""
    random = np.random.default_rng(2)
    states = random.standard_normal((2, members))
    everyone = np.arange(members)
    rows = np.zeros((len(observations), 4))
    likelihood = 0.0
    for cycle, seen in enumerate(observations):
        states = DYNAMICS @ states + PUSH * random.standard_normal((2, members))
        logs = -((seen - states[0]) ** 2) / 2 - np.log(2 * np.pi) / 2
        largest = logs.max()
        weights = np.exp(logs - largest)
        total = weights.sum()
        likelihood += largest + np.log(total / members)
        rows[cycle] = total**2 / (weights @ weights), likelihood, *(states @ weights / total)
        ends = np.minimum(members, np.ceil(np.cumsum(weights) * (members / total) - random.random())).astype(np.int64)
        ends[-1] = members
        states = states.take(np.repeat(everyone, np.diff(ends, prepend=0)), axis=1)
    return rows


def run_fanfold(options: Options, members: int, observations: Array, *, resumable: bool) -> Trial:
    options.data.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=options.data) as scratch:
        table, output = Path(scratch) / "observations.csv", Path(scratch) / "estimate.csv"
        np.savetxt(table, observations)
        words: list[str | Path] = ["--members", str(members), "--observations", table, "--seed", "1"]
        if resumable:
            words += ["-o", output]
        finished = options.fanfold("ensemble", Path(__file__).with_suffix(".dml"), *words)
        lines = (output.read_text() if resumable else finished.output).splitlines()
    return Trial(finished.seconds, np.loadtxt(lines, delimiter=",", skiprows=1)[:, 2:], finished.peak_bytes)


def measure(options: Options) -> list[Contest]:
    members = max(100, round(MEMBERS * options.scale))
    observations = make_observations()
    # The two draw different random numbers, so they agree only within Monte Carlo error.
    contest = Contest(f"ensemble: {members:,} members for {CYCLES} cycles", targets={}, tolerance=20 / members**0.5)
    for _ in range(options.repeats):
        contest.record(FANFOLD, run_fanfold(options, members, observations, resumable=True))
        contest.record("no checkpoints", run_fanfold(options, members, observations, resumable=False))
        seconds, rows = timed(lambda: numpy_filter(members, observations))
        contest.record("NumPy", Trial(seconds, rows[:, 1:]))
    return [contest]
