"""What every workload shares: taking turns, checking that the answers agree, and the report."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[np.float64]

FANFOLD = "fanfold"


@dataclass(frozen=True)
class Options:
    program: Path
    data: Path
    scale: float
    repeats: int

    def fanfold(self, *words: str | Path) -> str:
        done = subprocess.run([self.program, *words], capture_output=True, text=True, check=False)
        if done.returncode != 0:
            sys.exit(f"fanfold ended with status {done.returncode}:\n{done.stderr}")
        return done.stdout


@dataclass(frozen=True)
class Trial:
    seconds: float
    answer: Array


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

    def record(self, name: str, trial: Trial) -> None:
        self.trials.setdefault(name, []).append(trial)

    def median_seconds(self, name: str) -> float:
        return statistics.median(trial.seconds for trial in self.trials[name])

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
        if name == FANFOLD:
            return f"  {name:<18}{median:>11} {spread:<22}{'' if self.agrees(name) else 'its answers DIFFER'}".rstrip()
        ratio = self.median_seconds(name) / self.median_seconds(FANFOLD)
        target = self.targets.get(name)
        verdict = "" if target is None else f"{target:g}x {'met' if ratio >= target else 'MISSED'}"
        return f"  {name:<18}{median:>11} {spread:<22}{ratio:>8.2f}x  {verdict:<12}{answers}"


def report(contests: Sequence[Contest]) -> None:
    print(f"\n  {'':<18}{'median':>11} {'(range)':<22}{'speed-up':>9}  {'target':<12}answers")
    for contest in contests:
        print(contest.title)
        for name in contest.trials:
            print(contest.line(name))
