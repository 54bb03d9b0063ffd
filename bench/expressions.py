"""Five expressions on matrices in memory: as NumPy evaluates them, and as loops written by hand for Numba.

In each round, a contestant evaluates an expression once to warm up and compile, and its best of the next five counts.
"""

from collections.abc import Callable
from pathlib import Path
from typing import cast

import numba
import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray

from bench.contest import FANFOLD, Array, Contest, Options, Trial, timed

FULL_ROWS = 4_000_000
COLS = 10
FULL_SIDE = 10_000
RANK = 20
TRIALS = 6
FORMULAS = {
    "cell": "sum(X * Y * Z)",
    "cell-exp": "sum(log(1 + exp(-X * Y)))",
    "multi": "sum(X * Y), sum(X * Z)",
    "row": "t(X) %*% (w * (X %*% v))",
    "outer": "sum(S * log(U %*% t(V) + eps))",
}
BY_HAND = "Numba by hand"
SPEED_UPS_OVER_HAND = dict.fromkeys(FORMULAS, 1) | {"cell-exp": 2}


def compiled[Function](function: Function) -> Function:
    return cast(Function, numba.njit(function, parallel=True, fastmath=True))


@compiled
def triple_product(x: Array, y: Array, z: Array) -> float:
    total = 0.0
    for i in numba.prange(x.size):
        total += x[i] * y[i] * z[i]
    return total


@compiled
def logistic_loss(x: Array, y: Array) -> float:
    total = 0.0
    for i in numba.prange(x.size):
        total += np.log(1 + np.exp(-x[i] * y[i]))
    return total


@compiled
def two_products(x: Array, y: Array, z: Array) -> tuple[float, float]:
    with_y = 0.0
    with_z = 0.0
    for i in numba.prange(x.size):
        with_y += x[i] * y[i]
        with_z += x[i] * z[i]
    return with_y, with_z


@compiled
def weighted_chain(x: Array, w: Array, v: Array, threads: int) -> Array:
    rows, cols = x.shape
    padding = 64  # keeps each thread's sums off the others' cache lines
    sums = np.zeros((threads, cols + padding))
    for thread in numba.prange(threads):
        for i in range(rows * thread // threads, rows * (thread + 1) // threads):
            dot = 0.0
            for j in range(cols):
                dot += x[i, j] * v[j]
            for j in range(cols):
                sums[thread, j] += x[i, j] * w[i] * dot
    total: Array = sums.sum(axis=0)
    return total[:cols]


@compiled
def sampled_loss(starts: NDArray[np.int32], columns: NDArray[np.int32], values: Array, u: Array, v: Array) -> float:
    total = 0.0
    for i in numba.prange(len(u)):
        for entry in range(starts[i], starts[i + 1]):
            dot = 0.0
            for j in range(u.shape[1]):
                dot += u[i, j] * v[columns[entry], j]
            total += values[entry] * np.log(dot + 1e-15)
    return total


def spread(count: int, stride: int) -> Array:
    """The values of `spread` in expressions.dml."""
    return (np.arange(1, count + 1) * stride % 1_000_003) / 1_000_003


def peers(rows: int, side: int) -> dict[str, dict[str, Callable[[], ArrayLike]]]:
    x, y, z = (spread(rows * COLS, stride) for stride in (618_035, 414_215, 732_053))
    w, v = spread(rows, 236_069), spread(COLS, 645_753)
    matrix = x.reshape(rows, COLS)
    k = np.arange(1, side * side // 100 + 1)
    places = (k * 618_035 % 1_000_003 % side, k * 414_215 % 999_983 % side)
    s = scipy.sparse.csr_matrix((spread(k.size, 732_053), places), (side, side))
    dense = s.toarray()
    left, right = (spread(side * RANK, stride).reshape(side, RANK) for stride in (236_069, 645_753))
    return {
        "NumPy": {
            "cell": lambda: np.sum(x * y * z),
            "cell-exp": lambda: np.sum(np.log(1 + np.exp(-x * y))),
            "multi": lambda: [np.sum(x * y), np.sum(x * z)],
            "row": lambda: matrix.T @ (w * (matrix @ v)),
            "outer": lambda: np.sum(dense * np.log(left @ right.T + 1e-15)),
        },
        BY_HAND: {
            "cell": lambda: triple_product(x, y, z),
            "cell-exp": lambda: logistic_loss(x, y),
            "multi": lambda: two_products(x, y, z),
            "row": lambda: weighted_chain(matrix, w, v, numba.get_num_threads()),
            "outer": lambda: sampled_loss(s.indptr, s.indices, s.data, left, right),
        },
    }


def best(trials: list[Trial]) -> Trial:
    return min(trials[1:], key=lambda trial: trial.seconds)


def with_peer(expression: Callable[[], ArrayLike]) -> Trial:
    runs = [timed(expression) for _ in range(TRIALS)]
    return best([Trial(seconds, np.array(answer, dtype=float, ndmin=1)) for seconds, answer in runs])


def with_fanfold(options: Options, rows: int, side: int) -> dict[str, Trial]:
    script = Path(__file__).with_name("expressions.dml")
    sizes = f"rows={rows} cols={COLS} side={side} rank={RANK} trials={TRIALS}"
    finished = options.fanfold("run", "-f", script, "-nvargs", *sizes.split())
    trials: dict[str, list[Trial]] = {name: [] for name in FORMULAS}
    for line in finished.output.splitlines():
        name, nanoseconds, *answer = line.split()
        trials[name].append(Trial(int(nanoseconds) / 1e9, np.array(answer, dtype=float)))
    return {name: best(runs) for name, runs in trials.items()}


def measure(options: Options) -> list[Contest]:
    rows = max(1, int(FULL_ROWS * options.scale))
    side = max(100, int(FULL_SIDE * options.scale**0.5))
    sizes = dict.fromkeys(FORMULAS, f"{rows:,} x {COLS}") | {"outer": f"{side:,} x {side:,}, 1% non-zero, rank {RANK}"}
    contests = {
        name: Contest(f"{formula}: {sizes[name]}", targets={BY_HAND: SPEED_UPS_OVER_HAND[name]}, tolerance=1e-9)
        for name, formula in FORMULAS.items()
    }
    expressions = peers(rows, side)
    for turn in range(options.repeats):
        print(f"expressions: round {turn + 1} of {options.repeats}", flush=True)
        for name, trial in with_fanfold(options, rows, side).items():
            contests[name].record(FANFOLD, trial)
        for peer, by_name in expressions.items():
            for name, expression in by_name.items():
                contests[name].record(peer, with_peer(expression))
    for contest in contests.values():
        contest.limit(
            "time as a share of NumPy's", contest.median_seconds(FANFOLD) / contest.median_seconds("NumPy"), 0.33
        )
    return list(contests.values())
