"""What preemption costs its victims on a generated workload, beside a plain lowest-first, task-by-task baseline.

Both run in the same simulator (see preemption_baseline.cpp). Every figure is worked out here, from their events.
"""

import json
import random
import statistics
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench.contest import FANFOLD, Contest, Options, Trial, run_measured

BASELINE = "lowest-first"
JOBS = 2000
NODES = 32
NODE_CPUS = 32
LOAD = 0.8
SEEDS = (1, 2, 3)
URGENT = 100
SHARES_OF_PRIORITIES = {1: 0.5, 10: 0.35, URGENT: 0.15}
SHARE_ELASTIC = 0.3


class Job(NamedTuple):
    priority: int
    tasks: int
    least: int
    cpus: int
    duration: int
    arrival: float = 0


class Costs(NamedTuple):
    evictions: int
    stops: int
    lost_cpu_hours: float
    urgent_waits: list[float]
    turnarounds: list[float]
    finished: int


def generate(count: int, seed: int) -> dict[str, Job]:
    """Gangs of 1 to 16 tasks that mostly last minutes, arriving at random at a rate that would use LOAD of the CPUs."""
    draw = random.Random(seed)
    jobs = []
    for priority in draw.choices(list(SHARES_OF_PRIORITIES), list(SHARES_OF_PRIORITIES.values()), k=count):
        tasks = draw.choice((1, 2, 4, 8, 16))
        least = max(1, tasks // 4) if priority != URGENT and draw.random() < SHARE_ELASTIC else tasks
        jobs.append(Job(priority, tasks, least, draw.choice((1, 2, 4, 8, 16)), 1 + round(draw.lognormvariate(6, 1))))
    span = sum(job.tasks * job.cpus * job.duration for job in jobs) / (LOAD * NODES * NODE_CPUS)
    return {f"job{at}": job._replace(arrival=round(draw.uniform(0, span), 3)) for at, job in enumerate(jobs)}


def write(jobs: dict[str, Job], path: Path) -> None:
    def document(kind: str, name: str, annotations: object = None, **fields: object) -> dict[str, object]:
        return {"kind": kind, "metadata": {"name": name, "annotations": annotations}, **fields}

    items = [document("Node", f"n{at:02}", status={"allocatable": {"cpu": NODE_CPUS}}) for at in range(NODES)]
    items += [document("PriorityClass", f"p{value}", value=value) for value in SHARES_OF_PRIORITIES]
    for name, job in jobs.items():
        template = {"spec": {"containers": [{"resources": {"requests": {"cpu": job.cpus}}}]}}
        tasks = [{"name": "worker", "replicas": job.tasks, "template": template}]
        spec = {"priorityClassName": f"p{job.priority}", "minAvailable": job.least, "tasks": tasks}
        times = {"fanfold/arrival": job.arrival, "fanfold/duration": job.duration}
        items.append(document("Job", name, times, spec=spec))
    path.write_text("".join(f"---\n{json.dumps(item)}\n" for item in items))


def costs_of(jobs: dict[str, Job], output: str) -> Costs:
    """A job that loses its last task loses all the CPU time that it has had since it started."""
    running: dict[str, dict[str, float]] = {name: {} for name in jobs}
    used = dict.fromkeys(jobs, 0.0)
    starts: dict[str, float] = {}
    finishes: dict[str, float] = {}
    loads: Counter[str] = Counter()
    evictions, stops, lost = 0, 0, 0.0
    for event in map(json.loads, output.splitlines()):
        name, time = event["job"], event["time"]
        loads[event["node"]] += jobs[name].cpus * (1 if event["event"] == "start" else -1)
        if loads[event["node"]] > NODE_CPUS:
            sys.exit(f"error: this overfills its node: {event}")
        if event["event"] == "start":
            running[name][event["task"]] = time
            starts.setdefault(name, time)
            continue
        used[name] += (time - running[name].pop(event["task"])) * jobs[name].cpus
        if event["event"] == "finish":
            finishes[name] = time
            continue
        evictions += 1
        if not running[name]:
            stops, lost, used[name] = stops + 1, lost + used[name], 0
    waits = [time - jobs[name].arrival for name, time in starts.items() if jobs[name].priority == URGENT]
    turnarounds = [time - jobs[name].arrival for name, time in finishes.items()]
    return Costs(evictions, stops, lost / 3600, waits or [0], turnarounds, len(finishes))


def describe(name: str, costs: Costs) -> str:
    return (
        f"{name + ':':<14}{costs.evictions:,} evictions, {costs.stops:,} gangs stopped,"
        f" {costs.lost_cpu_hours:,.0f} CPU-hours lost; urgent jobs wait {statistics.mean(costs.urgent_waits):.1f} s"
        f" (at most {max(costs.urgent_waits):,.0f}); a job takes {statistics.mean(costs.turnarounds):,.0f} s in all"
    )


def measure(options: Options) -> list[Contest]:
    """One round for each seed, since only the simulators' own times could vary."""
    baseline = options.program.with_name("preemption_baseline")
    if not baseline.is_file():
        sys.exit(f"error: there is no {baseline}; run `make` first")
    options.data.mkdir(parents=True, exist_ok=True)
    count = max(1, round(JOBS * options.scale))
    contests = []
    for seed in SEEDS:
        jobs = generate(count, seed)
        path = options.data / f"preemption-{count}-{seed}.yaml"
        write(jobs, path)
        title = f"preemption: {count:,} jobs on {NODES} nodes at {LOAD:.0%} load, seed {seed}, simulated"
        contest = Contest(title, targets={}, tolerance=0)
        runs = {FANFOLD: options.fanfold("pool", "simulate", path, "--json"), BASELINE: run_measured(baseline, path)}
        for name, run in runs.items():
            costs = costs_of(jobs, run.output)
            if costs.finished != count:
                sys.exit(f"error: with {name}, only {costs.finished} of the jobs in {path} finish")
            contest.record(name, Trial(run.seconds, np.array([float(costs.finished)])))
            contest.limits.append(describe(name, costs))
        contests.append(contest)
    return contests
