"""One cycle of the scheduler on a large, full cluster, beside one of a tenth of the size and a small pool."""

import sys

import numpy as np

from bench.contest import FANFOLD, Contest, Options, Trial, run_measured

NODES = 5000
SMALL_POOL = 5
MOST_SECONDS = 1
MOST_TIMES_A_TENTH = 15


def measure(options: Options) -> list[Contest]:
    program = options.program.with_name("scheduling_cycle")
    if not program.is_file():
        sys.exit(f"error: there is no {program}; run `make` first")
    nodes = max(10 * SMALL_POOL, round(NODES * options.scale))
    title = f"scheduling: {nodes // 5:,} gangs of 8 preempt among {10 * nodes:,} tasks on {nodes:,} nodes"
    contest = Contest(title, targets={}, tolerance=0)
    for _ in range(options.repeats):
        for name, size in {FANFOLD: nodes, "a tenth": nodes // 10, f"{SMALL_POOL} nodes": SMALL_POOL}.items():
            seconds, gangs, placed, evictions = run_measured(program, str(size)).output.split()
            if placed != gangs or evictions == "0":
                sys.exit(f"error: on {size} nodes, {placed} of {gangs} gangs were placed, with {evictions} evictions")
            contest.record(name, Trial(float(seconds), np.zeros(1)))
    whole = contest.median_seconds(FANFOLD)
    contest.limit("seconds a cycle", whole, MOST_SECONDS)
    contest.limit("times as long as a tenth of the size", whole / contest.median_seconds("a tenth"), MOST_TIMES_A_TENTH)
    return [contest]
