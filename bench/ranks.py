"""Two ranks with one thread each, over each transport, beside one rank with two threads.

Each is timed as a whole, with its launcher.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from bench import groups, parfor
from bench.contest import FANFOLD, Contest, Options, Trial
from bench.events import Events
from bench.loopback_mpi import MPIRUN

LMCG_ROWS = 1_000_000
MOST_SLOWDOWN = 1.25


def compare(options: Options, title: str, run: Callable[[Options], Trial]) -> Contest:
    ways = {
        FANFOLD: replace(options, flags=("--threads", "2")),
        "2 ranks, UCX": replace(options, flags=("--threads", "2", "--ranks", "2")),
        "2 ranks, MPI": replace(options, flags=("--threads", "1"), launcher=(*MPIRUN, "-n", "2")),
    }
    contest = Contest(f"ranks: {title}", targets={}, tolerance=0)
    for turn in range(options.repeats):
        print(f"{contest.title}: round {turn + 1} of {options.repeats}", flush=True)
        for name, way in ways.items():
            contest.record(name, run(way))
    for name in list(ways)[1:]:
        ratio = contest.median_seconds(name) / contest.median_seconds(FANFOLD)
        contest.limit(f"time on {name}, over one rank's", ratio, MOST_SLOWDOWN)
    return contest


def lmcg(options: Options) -> Trial:
    rows = max(1000, int(LMCG_ROWS * options.scale))
    finished = options.fanfold("run", "-f", Path(__file__).with_name("lmcg.dml"), "-nvargs", f"rows={rows}")
    return Trial(finished.seconds, np.array(finished.output.split(), dtype=float), finished.peak_bytes)


def measure(options: Options) -> list[Contest]:
    table = groups.table_folder(options, groups.row_count(options) // groups.ROWS_PER_KEY)
    events = Events(options, options.scale)
    return [
        compare(options, "events", lambda way: events.with_fanfold(options=way)),
        compare(options, "groups", lambda way: groups.with_fanfold(way, table)),
        compare(options, "lmCG", lmcg),
        compare(options, "parfor", lambda way: parfor.run_loop(way, "parfor")),
    ]
