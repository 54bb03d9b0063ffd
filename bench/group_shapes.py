"""The work of `groups` on tables whose rows fall into groups in other ways: tiny, huge, skewed, and keyed by text.

It is timed as `groups` is. Beside that workload's peer, which compiles the NumPy function, stands one whose Newton
steps are written out as loops, and so allocate nothing and call no BLAS.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from bench import groups
from bench.contest import FANFOLD, Array, Contest, Options

PEER = "Polars + Numba"
PEER_IN_LOOPS = "the same, in loops"
WIDTH = len(groups.FEATURES)


class Shape(NamedTuple):
    name: str
    title: str
    keys: int
    keys_of: groups.KeysOf | None
    as_text: bool = False


def equal_sizes(random: np.random.Generator, rows: int, keys: int) -> Any:
    return random.permutation(rows) % keys


def zipf_sizes(random: np.random.Generator, rows: int, keys: int) -> Any:
    """The nth largest group has 1/n of the rows of the largest, and may have any key."""
    shares = 1 / random.permutation(np.arange(1, keys + 1))
    return random.choice(keys, size=rows, p=shares / shares.sum())


def newton_in_loops(x: Array, y: Array) -> Array:
    """groups.newton for Numba. The Hessian is positive definite, so its upper half is enough, with no pivoting."""
    w = np.zeros(WIDTH)
    system = np.empty((WIDTH, WIDTH + 1))  # the Hessian, and then the gradient
    for _ in range(25):
        system[:] = 0
        for row in range(len(y)):
            score = 0.0
            for i in range(WIDTH):
                score += x[row, i] * w[i]
            p = 1 / (1 + np.exp(-score))
            for i in range(WIDTH):
                system[i, WIDTH] += x[row, i] * (y[row] - p)
                for j in range(i, WIDTH):
                    system[i, j] += x[row, i] * p * (1 - p) * x[row, j]
        for i in range(WIDTH):
            system[i, i] += 1
            system[i, WIDTH] -= w[i]
            for earlier in range(i):
                multiple = system[earlier, i] / system[earlier, earlier]
                for j in range(i, WIDTH + 1):
                    system[i, j] -= multiple * system[earlier, j]
        largest = 0.0
        for i in range(WIDTH - 1, -1, -1):
            for j in range(i + 1, WIDTH):
                system[i, WIDTH] -= system[i, j] * system[j, WIDTH]
            system[i, WIDTH] /= system[i, i]
            w[i] += system[i, WIDTH]
            largest = max(largest, abs(system[i, WIDTH]))
        if largest < 1e-8:
            break
    return w


def measure(options: Options) -> list[Contest]:
    rows = groups.row_count(options)
    shapes = [
        Shape("tiny", "groups of 5 rows", rows // 5, equal_sizes),
        Shape("huge", "groups, only 10", 10, equal_sizes),
        Shape("text", "groups with string keys", rows // groups.ROWS_PER_KEY, None, as_text=True),
        Shape("Zipf", "groups of Zipf sizes", rows // groups.ROWS_PER_KEY, zipf_sizes),
    ]
    peers = {PEER: groups.compile_with_numba(), PEER_IN_LOOPS: groups.compile_with_numba(newton_in_loops)}
    contests = []
    for name, title, keys, keys_of, as_text in shapes:
        generate = partial(groups.generate, rows=rows, key_count=keys, keys_of=keys_of, as_text=as_text)
        folder = options.table(f"groups-{name.lower()}-{rows}", generate)
        contest = Contest(
            f"{title}: Newton steps per key, {rows:,} rows, {keys:,} keys", targets={PEER: 1}, tolerance=1e-8
        )
        with threadpool_limits(limits=1, user_api="blas"):
            for turn in range(options.repeats):
                print(f"{title}: round {turn + 1} of {options.repeats}", flush=True)
                contest.record(FANFOLD, groups.with_fanfold(options, folder))
                for peer, run in peers.items():
                    contest.record(peer, run(folder))
        contests.append(contest)
    return contests
