"""Four of SystemDS's own model scripts, on fanfold and on SystemDS with codegen off and on.

Each script builds its data and then times one call, so start-up is left out, and compiling kernels is not. A further
row has fanfold's bundled function of the same name, which reaches the same objective by another method.
"""

import contextlib
import math
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.contest import FANFOLD, Contest, Options, Trial, run_measured
from bench.systemds import CODEGEN, SystemDS, SystemDSError

ROOT = Path(__file__).resolve().parent.parent
FULL_ROWS = 5_000_000
COLS = 10
FULL_SIDE = 10_000
DENSITY = 0.01
TARGET = 3
SETTINGS = {"SystemDS": {}, "SystemDS codegen": CODEGEN}
BUNDLED = "fanfold's own DML"


@dataclass(frozen=True)
class Model:
    name: str
    title: str
    arguments: dict[str, int]
    tolerance: float  # wider where the engines' random starts differ
    step_pattern: str  # matches each line that SystemDS's script prints for a step, and captures its inner steps
    objective_pattern: str = r"^result (\S+)"

    @property
    def script(self) -> Path:
        return ROOT / f"bench/models_dml/{self.name}.dml"

    def steps(self, output: str) -> str:
        inner = re.findall(self.step_pattern, output, re.MULTILINE)
        return f"{len(inner)} steps" + (f" with {sum(map(int, inner))} inner ones" if any(inner) else "")

    def trial(self, output: str, flaws: tuple[str, ...] = ()) -> Trial:
        def last_number(pattern: str) -> float:
            found = re.findall(pattern, output, re.MULTILINE)
            if not found:
                sys.exit(f"error: {self.script} printed no line like `{pattern}`:\n{output}")
            return float(found[-1])

        answer = [last_number(self.objective_pattern), last_number(r"^data (\S+)")]
        return Trial(last_number(r"^nanoseconds (\S+)") / 1e9, np.array(answer), flaws=flaws)


def models(scale: float) -> list[Model]:
    rows = max(1000, int(FULL_ROWS * scale))
    dense, shape = {"rows": rows, "cols": COLS}, f"{rows:,} x {COLS}"
    side = max(100, int(FULL_SIDE * math.sqrt(scale)))
    sparse = {"side": side, "count": int(side * side * DENSITY)}
    return [
        Model("l2svm", shape, dense, 1e-5, r"InnerIter: (\d+)"),
        Model("kmeans", f"{shape}, 5 centroids", dense, 2e-2, r":  Centroid WCSS()", r"(?:WCSS =|squares) ([^;\s]+)"),
        Model("multiLogReg", f"{shape}, 3 classes", dense, 1e-8, r"Had (\d+) CG"),
        Model("alsCG", f"{side:,} x {side:,}, {DENSITY:.0%} not zero, rank 10", sparse, 2e-2, r"loss at iteration()"),
    ]


def heap() -> str:
    """Half of the machine's memory, so that SystemDS never has to evict a matrix to disk."""
    return f"{os.sysconf('SC_PAGE_SIZE') * os.sysconf('SC_PHYS_PAGES') // 2**21}m"


def run_round(options: Options, systemds: SystemDS, model: Model, contest: Contest) -> str:
    """Records a trial for each contestant, and returns how many steps fanfold took."""
    # SystemDS compiles afresh in each run, so fanfold does too. A FANFOLD_PATH would hide the bundled functions.
    program = ["/usr/bin/env", "-u", "FANFOLD_PATH", "FANFOLD_CACHE_SIZE=0", str(options.program)]
    command = [*program, "run", "-f", str(model.script), "-nvargs", *(f"{k}={v}" for k, v in model.arguments.items())]
    output = run_measured(*command, "--library", systemds.scripts).output
    contest.record(FANFOLD, model.trial(output))
    steps = model.steps(output)
    for name, settings in SETTINGS.items():
        try:
            output = systemds.run(model.script, model.arguments, settings=settings, heap=heap())
        except SystemDSError as error:
            sys.exit(f"error: {name} failed on {model.script}:\n{error}")
        flaws = () if model.steps(output) == steps else (f"UNEQUAL WORK: {model.steps(output)}",)
        contest.record(name, model.trial(output, flaws))
    contest.record(BUNDLED, model.trial(run_measured(*command).output))
    return steps


def measure(options: Options) -> list[Contest]:
    systemds = SystemDS.install()
    contests = []
    # The scripts source their data from a path that starts here.
    with contextlib.chdir(ROOT):
        for model in models(options.scale):
            contest = Contest(model.name, targets=dict.fromkeys(SETTINGS, TARGET), tolerance=model.tolerance)
            for turn in range(options.repeats):
                print(f"models: {model.name}, round {turn + 1} of {options.repeats}", flush=True)
                steps = run_round(options, systemds, model, contest)
                contest.title = f"{model.name} of SystemDS {systemds.version}: {model.title}, {steps}"
            contests.append(contest)
    return contests
