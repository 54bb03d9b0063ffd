"""What --trace adds to the groups and events workloads.

The cost is smaller than the noise of one run, so there are many pairs of runs, which take turns at going first.
"""

import json
import statistics
import tempfile
from collections.abc import Callable
from functools import partial

from bench import groups
from bench.contest import FANFOLD, Contest, Options, Trial
from bench.events import Events

PAIRS_PER_REPEAT = 5
TRACED = "with --trace"


def compare(options: Options, title: str, run: Callable[..., Trial]) -> Contest:
    contest = Contest(title, targets={}, tolerance=0, trials={FANFOLD: [], TRACED: []})
    for pair in range(PAIRS_PER_REPEAT * options.repeats):
        with tempfile.TemporaryDirectory() as folder:
            turns = [(FANFOLD, ()), (TRACED, ("--trace", folder))]
            for name, flags in turns if pair % 2 else reversed(turns):
                contest.record(name, run(*flags))
            events = json.loads(options.fanfold("trace", folder, "--json").output)["events"]
    pairs = zip(contest.trials[FANFOLD], contest.trials[TRACED], strict=True)
    added = statistics.median(100 * (traced.seconds / plain.seconds - 1) for plain, traced in pairs)
    contest.limit(f"per cent added by {events:,} events, in the median pair", added, 2)
    return contest


def measure(options: Options) -> list[Contest]:
    table = groups.table_folder(options, groups.row_count(options) // groups.ROWS_PER_KEY)
    return [
        compare(options, "tracing groups", partial(groups.with_fanfold, options, table)),
        compare(options, "tracing events", Events(options, options.scale).with_fanfold),
    ]
