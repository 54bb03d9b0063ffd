"""The task queue between processes: how many tasks it passes, and how well its pollers are scaled."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench.contest import FANFOLD, Contest, Options, Trial, run_measured

EMPTY_TASKS = 200_000
LEAST_TASKS_A_SECOND = 50_000

LATENCY = 0.005
TASK_SECONDS = 0.0002
# Tasks, and the pause after them. The long pauses outlast a poll, so a policy shrinks and has to grow again.
BURSTS = ((1500, 0.1), (500, 2.1)) * 2
FIXED_COUNTS = (4, 16, 32, 64, 256)
FIRST_POLLERS = 2
LEAST_SHARE_OF_BEST = 0.9
MOST_SHARE_OF_IDLE_POLLS = 0.2


class Served(NamedTuple):
    trial: Trial
    tasks_a_second: float
    idle_polls: int


def serve(program: Path, settings: Sequence[str | float], bursts: Sequence[tuple[int, float]]) -> Served:
    words = [*settings, *(number for burst in bursts for number in burst)]
    seconds, idle_polls, total = run_measured(program, *map(str, words)).output.split()
    tasks = sum(count for count, _ in bursts)
    if int(total) != tasks * (tasks - 1) // 2:
        sys.exit(f"error: {program} {' '.join(map(str, words))} did not count each task once")
    return Served(Trial(float(seconds), np.array([float(total)])), tasks / float(seconds), int(idle_polls))


def at_least(what: str, value: float, least: float, digits: int) -> str:
    return f"{what}: {value:,.{digits}f}, at least {least:,g} {'met' if value >= least else 'MISSED'}"


def measure_empty_tasks(program: Path, options: Options) -> Contest:
    tasks = max(1, round(EMPTY_TASKS * options.scale))
    contest = Contest(f"tasks: {tasks:,} empty ones through 2 runners over UCX", targets={}, tolerance=0)
    for _ in range(options.repeats):
        contest.record(FANFOLD, serve(program, ("reactive", FIRST_POLLERS, 0, 0), [(tasks, 0)]).trial)
    contest.limits.append(at_least("tasks a second", tasks / contest.median_seconds(FANFOLD), LEAST_TASKS_A_SECOND, 0))
    return contest


def measure_policies(program: Path, options: Options) -> Contest:
    """One round only, since most of it is pauses."""
    bursts = [(max(1, round(count * options.scale)), pause) for count, pause in BURSTS]
    fixed = {f"{count} pollers": ("fixed", count) for count in FIXED_COUNTS}
    policies = {FANFOLD: ("reactive", FIRST_POLLERS), "linear policy": ("linear", FIRST_POLLERS), **fixed}
    served = {name: serve(program, (*policy, LATENCY, TASK_SECONDS), bursts) for name, policy in policies.items()}

    title = f"tasks: bursts of {TASK_SECONDS * 1000:g} ms tasks, with {LATENCY * 1000:g} ms of latency"
    contest = Contest(title, targets={}, tolerance=0)
    for name, each in served.items():
        contest.record(name, each.trial)
        contest.limits.append(f"{name}: {each.tasks_a_second:,.0f} tasks a second, {each.idle_polls:,} polls when idle")
    best = max(fixed, key=lambda name: served[name].tasks_a_second)
    share = served[FANFOLD].tasks_a_second / served[best].tasks_a_second
    contest.limits.append(at_least(f"throughput, as a share of that of {best}", share, LEAST_SHARE_OF_BEST, 2))
    idle_share = served[FANFOLD].idle_polls / served[best].idle_polls
    contest.limit(f"polls when idle, as a share of those of {best}", idle_share, MOST_SHARE_OF_IDLE_POLLS)
    return contest


def measure(options: Options) -> list[Contest]:
    program = options.program.with_name("task_queue")
    if not program.is_file():
        sys.exit(f"error: there is no {program}; run `make` first")
    return [measure_empty_tasks(program, options), measure_policies(program, options)]
