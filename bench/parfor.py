"""A compute-bound `parfor` on two threads, beside the same loop as a `for` on one."""

import tempfile
from pathlib import Path

import numpy as np

from bench.contest import FANFOLD, Contest, Options, Trial

ITERATIONS = 600
SERIAL = "for, one thread"


def run_loop(options: Options, keyword: str, threads: int, iterations: int) -> Trial:
    with tempfile.TemporaryDirectory() as scratch:
        script = Path(scratch) / "loop.dml"
        script.write_text(Path(__file__).with_suffix(".dml").read_text().replace("LOOP", keyword))
        finished = options.fanfold(
            "run", "-f", script, "--threads", str(threads), "-nvargs", f"iterations={iterations}"
        )
    return Trial(finished.seconds, np.array(finished.output.split(), dtype=float), finished.peak_bytes)


def measure(options: Options) -> list[Contest]:
    iterations = max(2, round(ITERATIONS * options.scale))
    contest = Contest(f"parfor: {iterations:,} iterations on two threads", targets={SERIAL: 1.7}, tolerance=0)
    for _ in range(options.repeats):
        contest.record(FANFOLD, run_loop(options, "parfor", 2, iterations))
        contest.record(SERIAL, run_loop(options, "for", 1, iterations))
    return [contest]
