"""An ensemble of 16 MiB states on four runners, whose model sleeps: where states come from, with peers and without."""

import csv
import io
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench.contest import FANFOLD, MIB, Contest, Options, Trial

STATE_BYTES = 16 * MIB
RUNNERS = 4
MEMBERS = 32
CYCLES = 8
STEP_MILLISECONDS = 100
TMPFS = Path("/dev/shm")
NO_PEERS = "--no-peers"
LEAST_PEER_SHARE = 0.8
LEAST_BUSY = 0.85


class Traced(NamedTuple):
    """The first three are numbers of states, and the others are shares of the model threads' time."""

    local: float
    peer: float
    folder: float
    busy: float
    asleep: float


def read_trace(options: Options, folder: Path, cycles: int) -> Traced:
    points: Counter[str] = Counter()
    for point in json.loads(options.fanfold("trace", folder, "--json").output)["points"]:
        points[point["name"]] += point["count"]
    threads = defaultdict(list)
    for region in csv.DictReader(io.StringIO(options.fanfold("trace", folder, "--regions", "-").output)):
        threads[region["rank"], region["thread"]].append(region)

    busy = whole = 0.0
    for regions in threads.values():
        work = [region for region in regions if region["region"] in ("model", "weight")]
        if work:
            busy += sum(float(region["end_time"]) - float(region["start_time"]) for region in work)
            whole += max(float(region["end_time"]) for region in regions) - float(regions[0]["start_time"])
    asleep = MEMBERS * cycles * STEP_MILLISECONDS
    return Traced(points["local hit"], points["peer hit"], points["folder load"], busy / whole, asleep / whole)


def run_ensemble(options: Options, cycles: int, *flags: str) -> tuple[Trial, Traced]:
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=TMPFS)))
        job, observations, output, trace = (scratch / name for name in ("job", "in.csv", "out.csv", "trace"))
        random = np.random.default_rng(1)
        np.savetxt(observations, np.cumsum(random.normal(size=cycles)) + random.normal(size=cycles))

        def start(*command: str | Path) -> subprocess.Popen[bytes]:
            process = stack.enter_context(subprocess.Popen(command))
            stack.callback(process.kill)
            return process

        began = time.perf_counter()
        files = ("--observations", observations, "--job-file", job, "--trace", trace, "-o", output)
        root = start(options.program, "ensemble", "--external", f"--members={MEMBERS}", *files, "--quiet", *flags)
        while not job.exists() and root.poll() is None:
            time.sleep(0.005)
        model = (options.program.with_name("states_model"), job, str(STATE_BYTES // 8), str(STEP_MILLISECONDS))
        runners = [start(*model) for _ in range(RUNNERS)]
        # The root would wait for ever for others to join.
        if any(process.wait() != 0 for process in (*runners, root)):
            sys.exit("error: the ensemble failed")
        seconds = time.perf_counter() - began
        return Trial(seconds, np.loadtxt(output, delimiter=",", skiprows=1)), read_trace(options, trace, cycles)


def at_least(what: str, share: float, least: float) -> str:
    return f"{what}: {share:.0%}, at least {least:.0%} {'met' if share >= least else 'MISSED'}"


def measure(options: Options) -> list[Contest]:
    if not options.program.with_name("states_model").is_file():
        sys.exit(f"error: there is no states_model beside {options.program}; run `make` first")
    cycles = max(2, round(CYCLES * options.scale))
    title = f"states: {MEMBERS} members of {STATE_BYTES // MIB} MiB through {cycles} cycles, on {RUNNERS} runners"
    contest = Contest(title, targets={}, tolerance=0)
    traces = defaultdict(list)
    for _ in range(options.repeats):
        for name, flags in ((FANFOLD, []), (NO_PEERS, [NO_PEERS])):
            trial, traced = run_ensemble(options, cycles, *flags)
            contest.record(name, trial)
            traces[name].append(traced)

    means = {name: Traced(*map(statistics.mean, zip(*runs, strict=True))) for name, runs in traces.items()}
    for name, (local, peer, folder, busy, asleep) in means.items():
        wanted = local + peer + folder
        contest.limits.append(
            f"{name}: {local / wanted:.0%} local, {peer / wanted:.0%} from peers, {folder / wanted:.0%} from the"
            f" folder; model threads {busy:.0%} busy, {asleep:.0%} in the sleep itself"
        )
    own = means[FANFOLD]
    contest.limits.append(
        at_least("misses served by peers", own.peer / max(own.peer + own.folder, 1e-9), LEAST_PEER_SHARE)
    )
    contest.limits.append(at_least("model threads busy", own.busy, LEAST_BUSY))
    return [contest]
