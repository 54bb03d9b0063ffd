"""What every workload shares: taking turns, checking that the answers agree, and the report."""

import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[np.float64]

FANFOLD = "fanfold"
MIB = 2**20
MEMORY_LIMIT = "256MiB"
MOST_MIB_UNDER_LIMIT = 384


class Finished(NamedTuple):
    output: str
    seconds: float
    peak_bytes: int


def run_measured(*command: str | Path, may_end: int = 0) -> Finished:
    """`may_end` is an exit status that counts as success, besides 0."""
    launcher = [sys.executable, "-I", "-S", str(Path(__file__).with_name("launcher.py"))]
    done = subprocess.run([*launcher, *command], capture_output=True, text=True, check=False)
    if done.returncode not in (0, may_end):
        sys.exit(f"{' '.join(map(str, command))} ended with status {done.returncode}:\n{done.stderr}")
    output, _, last_line = done.stdout.rstrip().rpartition("\n")
    seconds, peak_bytes = last_line.split()
    return Finished(output, float(seconds), int(peak_bytes))


@dataclass(frozen=True)
class Options:
    program: Path
    data: Path
    scale: float
    repeats: int
    launcher: Sequence[str] = ()  # these two stand before and after every command
    flags: Sequence[str] = ()

    def fanfold(self, *words: str | Path) -> Finished:
        return run_measured(*self.launcher, self.program, *words, *self.flags)

    def table(self, name: str, generate: Callable[[Path], None]) -> Path:
        """The folder of that name, which `generate` fills if no earlier run has."""
        folder = self.data / name
        if not folder.exists():
            print(f"writing {folder}", flush=True)
            partial = folder.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir(parents=True)
            generate(partial)
            partial.rename(folder)
        return folder

    def require_disk(self, needed_bytes: int) -> None:
        self.data.mkdir(parents=True, exist_ok=True)
        free = shutil.disk_usage(self.data).free
        if free < needed_bytes:
            sys.exit(
                f"error: this needs {needed_bytes / 1e9:.1f} GB in {self.data}, but {free / 1e9:.1f} GB is free;"
                " lower --scale, or set FANFOLD_BUILD_CACHE to a folder on another disk"
            )


@dataclass(frozen=True)
class Trial:
    seconds: float
    answer: Array
    peak_bytes: int = 0  # these two are 0 where they are not measured
    output_bytes: int = 0
    flaws: Sequence[str] = ()  # ways in which it did less than the whole job


def timed[T](work: Callable[[], T]) -> tuple[float, T]:
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


@dataclass
class Contest:
    """One workload's trials, by contestant."""

    title: str
    targets: dict[str, float]  # how many times as fast as each peer fanfold should be
    tolerance: float
    trials: dict[str, list[Trial]] = field(default_factory=dict)
    limits: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.title.partition(":")[0]

    def record(self, name: str, trial: Trial) -> None:
        self.trials.setdefault(name, []).append(trial)

    def median_seconds(self, name: str) -> float:
        return statistics.median(trial.seconds for trial in self.trials[name])

    def peak_bytes(self, name: str) -> int:
        return max(trial.peak_bytes for trial in self.trials[name])

    def output_bytes(self, name: str) -> float:
        return statistics.median(trial.output_bytes for trial in self.trials[name])

    def limit(self, what: str, value: float, most: float) -> None:
        self.limits.append(f"{what}: {value:.2f}, at most {most:g} {'met' if value <= most else 'MISSED'}")

    def limit_peak(self, name: str) -> None:
        self.limit(f"peak MiB resident with --memory {MEMORY_LIMIT}", self.peak_bytes(name) / MIB, MOST_MIB_UNDER_LIMIT)

    def difference(self, name: str) -> float:
        """The furthest that any answer is from fanfold's first: relative to values above 1, and otherwise absolute."""
        expected = self.trials[FANFOLD][0].answer
        answers = [trial.answer for trial in self.trials[name]]
        if any(answer.shape != expected.shape for answer in answers):
            return np.inf
        return float(np.max(np.abs(np.stack(answers) - expected) / np.maximum(1, np.abs(expected))))

    def agrees(self, name: str) -> bool:
        return self.difference(name) <= self.tolerance

    def line(self, name: str) -> str:
        seconds = [trial.seconds for trial in self.trials[name]]
        unit, factor = ("s", 1) if max(map(self.median_seconds, self.trials)) >= 2 else ("ms", 1000)
        median = f"{self.median_seconds(name) * factor:.2f} {unit}"
        spread = f"({min(seconds) * factor:.2f} to {max(seconds) * factor:.2f})"
        answers = f"{'agree' if self.agrees(name) else 'DIFFER'} ({self.difference(name):.0e})"
        sizes = (f"{size / MIB:,.0f}" if size else "" for size in (self.peak_bytes(name), self.output_bytes(name)))
        start = f"  {name:<22}{median:>11} {spread:<22}" + "".join(f"{size:>12}" for size in sizes)
        if name == FANFOLD:
            return f"{start}  {'' if self.agrees(name) else 'its answers DIFFER'}".rstrip()
        ratio = self.median_seconds(name) / self.median_seconds(FANFOLD)
        target = self.targets.get(name)
        verdict = "" if target is None else f"{target:.2g}x {'met' if ratio >= target else 'MISSED'}"
        flaws = "".join(f"; {flaw}" for flaw in self.trials[name][-1].flaws)
        return f"{start}{ratio:>9.2f}x  {verdict:<12}{answers}{flaws}"


def report(contests: Sequence[Contest]) -> None:
    sizes = f"{'peak MiB':>12}{'output MiB':>12}"
    print(f"\n  {'':<22}{'median':>11} {'(range)':<22}{sizes}{'speed-up':>10}  {'target':<12}answers")
    for contest in contests:
        print(contest.title)
        for name in contest.trials:
            print(contest.line(name))
        for limit in contest.limits:
            print(f"    {limit}")
