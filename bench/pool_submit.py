"""From starting `submit` to the command running, on an idle pool."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from bench.contest import FANFOLD, Contest, Options, Trial

SUBMISSIONS = 10  # in each round
MOST_MILLISECONDS = 20
# It prints the time, so its own start-up counts against the pool.
COMMAND = ("date", "+%s.%N")


def submit_once(program: Path, environment: dict[str, str]) -> tuple[Trial, float]:
    """Also returns the seconds from the request's arrival."""

    def ask(*words: str) -> str:
        return subprocess.check_output([program, "pool", *words], env=environment, text=True)

    began = time.time()
    job = ask("submit", "--", *COMMAND).strip()
    running = float(ask("logs", "--follow", job))
    status = json.loads(ask("status", "--json", job))["jobs"][0]
    return Trial(running - began, np.array([float(status["exit_status"])])), running - status["submitted"]


def measure(options: Options) -> list[Contest]:
    title = "pool-submit: from starting `fanfold pool submit` to the command running"
    contest = Contest(title, targets={}, tolerance=0)
    after_arrival = []
    # Not in /tmp, which may be memory and would make the store's sync free.
    options.data.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=options.data) as state:
        environment = {**os.environ, "FANFOLD_POOL_STATE": state, "FANFOLD_POOL_SOCKET": f"{state}/socket"}
        serve = [str(options.program), "pool", "serve"]
        with subprocess.Popen(serve, env=environment, stderr=subprocess.PIPE, text=True) as daemon:
            try:
                if "the pool serves" not in (said := daemon.stderr.readline() if daemon.stderr else ""):
                    sys.exit(f"error: the pool did not start: {said}")
                for _ in range(SUBMISSIONS * options.repeats):
                    trial, seconds = submit_once(options.program, environment)
                    contest.record(FANFOLD, trial)
                    after_arrival.append(seconds)
            finally:
                daemon.terminate()
    contest.limit("milliseconds", 1000 * contest.median_seconds(FANFOLD), MOST_MILLISECONDS)
    contest.limits.append(f"milliseconds from the request's arrival: {1000 * statistics.median(after_arrival):.2f}")
    return [contest]
