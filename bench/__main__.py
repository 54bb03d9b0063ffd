"""Times fanfold and its peers in turns, and prints each one's median, the speed-ups and whether the answers agree.

The headline workloads come first, and end in a table of their ratios.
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
    headline,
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
    startup,
    states,
    tasks,
    threads,
    trace_event,
    tracing,
)
from bench.contest import Contest, Options, report

HEADLINE_WORKLOADS = {
    "groups": groups.measure,
    "group-shapes": group_shapes.measure,
    "regression": regression.measure,
    "holt-winters": holt_winters.measure,
    "events": events.measure,
    "event-shapes": events.measure_shapes,
    "expressions": expressions.measure,
    "start-up": startup.measure_start,
    "demo": startup.measure_demo,
}
OTHER_WORKLOADS = {
    "frames": frames.measure,
    "scoring": scoring.measure,
    "forecasts": forecasts.measure,
    "threads": threads.measure,
    "tracing": tracing.measure,
    "ranks": ranks.measure,
    "ray-events": ray_data.measure_events,
    "ray-groups": ray_data.measure_groups,
    "parfor": parfor.measure,
    "ensemble": ensemble.measure,
    "models": models.measure,
    "pool-submit": pool_submit.measure,
    "scheduling": scheduling.measure,
    "states": states.measure,
    "tasks": tasks.measure,
    "preemption": preemption.measure,
    "trace-event": trace_event.measure,
}
WORKLOADS = {**HEADLINE_WORKLOADS, **OTHER_WORKLOADS, "events-large": events.measure_large}
SETS = {"headline": list(HEADLINE_WORKLOADS), "others": list(OTHER_WORKLOADS)}


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    peers = ", ".join(f"{name} {version(name)}" for name in ("NumPy", "Numba", "Polars", "pandas", "DuckDB"))
    return f"{len(os.sched_getaffinity(0))} CPUs ({model[1] if model else 'unknown model'}); {peers}"


def measure(names: list[str], options: Options) -> list[Contest]:
    contests = [contest for name in names for contest in WORKLOADS[name](options)]
    if contests:
        report(contests)
    return contests


def main() -> None:
    parser = argparse.ArgumentParser(usage='make bench BENCH="OPTIONS"', description=__doc__)
    parser.add_argument(
        "--workload",
        nargs="+",
        choices=[*SETS, *WORKLOADS],
        default=list(SETS),
        metavar="NAME",
        help="%(choices)s (default: headline, and then the others but events-large)",
    )
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the headline ratios in this SVG file")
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
    chosen = dict.fromkeys(name for word in given.workload for name in SETS.get(word, [word]))
    leading = measure([name for name in chosen if name in HEADLINE_WORKLOADS], options)
    if leading:
        print(f"\n{headline.table(leading)}\n", flush=True)
        if given.chart:
            headline.write_chart(leading, given.chart)
    contests = leading + measure([name for name in chosen if name not in HEADLINE_WORKLOADS], options)
    if not all(contest.agrees(name) for contest in contests for name in contest.trials):
        sys.exit("error: the answers differ")


if __name__ == "__main__":
    main()
