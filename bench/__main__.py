"""Times fanfold and its peers in turns, and prints each one's median, the speed-ups and whether the answers agree.

The exit status is 1 if any answers differ. A missed target is only reported, since it depends on the machine.
"""

import argparse
import os
import re
import sys
from importlib.metadata import version
from pathlib import Path

from bench import (
    ensemble,
    events,
    expressions,
    forecasts,
    frames,
    group_shapes,
    groups,
    holt_winters,
    models,
    parfor,
    pool_submit,
    preemption,
    ranks,
    ray_data,
    regression,
    scheduling,
    scoring,
    states,
    tasks,
    threads,
    trace_event,
    tracing,
)
from bench.contest import Options, report

USUAL_WORKLOADS = {
    "groups": groups.measure,
    "group-shapes": group_shapes.measure,
    "regression": regression.measure,
    "holt-winters": holt_winters.measure,
    "frames": frames.measure,
    "scoring": scoring.measure,
    "forecasts": forecasts.measure,
    "events": events.measure,
    "event-shapes": events.measure_shapes,
    "threads": threads.measure,
    "tracing": tracing.measure,
    "ranks": ranks.measure,
    "ray-events": ray_data.measure_events,
    "ray-groups": ray_data.measure_groups,
    "parfor": parfor.measure,
    "ensemble": ensemble.measure,
    "expressions": expressions.measure,
    "models": models.measure,
    "pool-submit": pool_submit.measure,
    "scheduling": scheduling.measure,
    "states": states.measure,
    "tasks": tasks.measure,
    "preemption": preemption.measure,
    "trace-event": trace_event.measure,
}
WORKLOADS = {**USUAL_WORKLOADS, "events-large": events.measure_large}


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    peers = ", ".join(f"{name} {version(name)}" for name in ("NumPy", "Numba", "Polars", "pandas", "DuckDB"))
    return f"{len(os.sched_getaffinity(0))} CPUs ({model[1] if model else 'unknown model'}); {peers}"


def main() -> None:
    parser = argparse.ArgumentParser(usage='make bench BENCH="OPTIONS"', description=__doc__)
    parser.add_argument("--workload", choices=WORKLOADS, help="run only this one (default: all but events-large)")
    parser.add_argument("--scale", type=float, default=1, help="of the number of rows (default: 1)")
    parser.add_argument("--repeats", type=int, default=3, help="rounds to take the median of (default: 3)")
    parser.add_argument("--program", type=Path, default=Path(__file__).parent.parent / "build/bin/fanfold")
    given = parser.parse_args()
    if not 0 < given.scale < float("inf") or given.repeats < 1:
        parser.error("--scale and --repeats must be above 0")
    if not given.program.is_file():
        parser.error(f"there is no program at {given.program}")
    data = Path(os.environ["FANFOLD_BUILD_CACHE"]) / "bench-data"
    options = Options(given.program.resolve(), data, given.scale, given.repeats)

    print(describe_machine(), flush=True)
    chosen = [given.workload] if given.workload else list(USUAL_WORKLOADS)
    contests = [contest for name in chosen for contest in WORKLOADS[name](options)]
    report(contests)
    if not all(contest.agrees(name) for contest in contests for name in contest.trials):
        sys.exit("error: the answers differ")


if __name__ == "__main__":
    main()
