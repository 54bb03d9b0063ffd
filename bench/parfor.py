"""A compute-bound `parfor` on two threads, beside the same loop as a `for` on one."""

import tempfile
from pathlib import Path

import numpy as np

from bench.contest import FANFOLD, Contest, Options, Trial

ITERATIONS = 600
SERIAL = "for, one thread"


def iteration_count(options: Options) -> int:
    return max(2, round(ITERATIONS * options.scale))


def run_loop(options: Options, keyword: str, *flags: str) -> Trial:
    with tempfile.TemporaryDirectory() as scratch:
        script = Path(scratch) / "loop.dml"
        script.write_text(Path(__file__).with_suffix(".dml").read_text().replace("LOOP", keyword))
        finished = options.fanfold("run", "-f", script, *flags, "-nvargs", f"iterations={iteration_count(options)}")
    return Trial(finished.seconds, np.array(finished.output.split(), dtype=float), finished.peak_bytes)


def measure(options: Options) -> list[Contest]:
    contest = Contest(
        f"parfor: {iteration_count(options):,} iterations on two threads", targets={SERIAL: 1.7}, tolerance=0
    )
    for _ in range(options.repeats):
        contest.record(FANFOLD, run_loop(options, "parfor", "--threads", "2"))
        contest.record(SERIAL, run_loop(options, "for", "--threads", "1"))
    return [contest]
