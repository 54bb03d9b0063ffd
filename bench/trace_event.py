"""What one event of libfanfold_trace costs, beside a bare clock_gettime in the same process."""

import statistics
import sys
import tempfile

import numpy as np

from bench.contest import FANFOLD, Contest, Options, Trial, run_measured

EVENTS = 5_000_000  # under the default cap, so that every page of the file is a new one
LOOPS = ("empty loop", "tracing off", "clock_gettime", FANFOLD)
MOST_CLOCK_READS = 1.5


def measure(options: Options) -> list[Contest]:
    program = options.program.with_name("trace_event")
    if not program.is_file():
        sys.exit(f"error: there is no {program}; run `make` first")
    events = max(1, round(EVENTS * options.scale))
    contest = Contest(f"trace-event: {events:,} events on one thread", targets={}, tolerance=0)
    options.require_disk(24 * events)
    ratios = []
    for _ in range(options.repeats):
        with tempfile.TemporaryDirectory(dir=options.data) as folder:
            finished = run_measured("/usr/bin/env", f"FANFOLD_TRACE={folder}", program, str(events))
        seconds = dict(zip(LOOPS, map(float, finished.output.split()), strict=True))
        for name in reversed(LOOPS):
            contest.record(name, Trial(seconds[name], np.zeros(1)))
        ratios.append(seconds[FANFOLD] / seconds["clock_gettime"])
    costs = ", ".join(f"{name} {contest.median_seconds(name) / events * 1e9:.1f}" for name in contest.trials)
    contest.limits.append(f"nanoseconds a turn: {costs}")
    contest.limit("an event, in calls of clock_gettime", statistics.median(ratios), MOST_CLOCK_READS)
    return [contest]
