"""Runs SystemDS's own script builtins, unchanged, on fanfold and on SystemDS, and prints how far the results differ.

The exit status is 1 if any case fails or differs by more than its tolerance. agreement.toml holds the cases.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.agreement_data import write_inputs
from bench.contest import Array
from bench.systemds import HERE, SystemDS

FANFOLD_MODES = {"fused": (), "unfused": ("--no-fuse",)}
LONGEST_SECONDS = 300


@dataclass(frozen=True)
class Case:
    builtins: list[str]
    script: str
    results: list[str]
    compared: str = "All results"
    tolerance: float = 1e-9

    def write_script(self, inputs: dict[str, Path], folder: Path) -> Path:
        """A script that reads the inputs which the case names, and leaves its results in `folder`."""
        words = set(re.findall(r"\w+", self.script))
        reads = [f'{name} = read("{path}")' for name, path in inputs.items() if name in words]
        writes = [f'write({name}, "{folder / name}.csv", format="csv")' for name in self.results]
        folder.mkdir(parents=True)
        script = folder / "main.dml"
        script.write_text("\n".join([*reads, self.script, *writes, ""]))
        return script

    def read_results(self, script: Path) -> list[Array]:
        return [np.loadtxt(script.with_name(f"{name}.csv"), delimiter=",", ndmin=2) for name in self.results]

    def files(self, systemds: SystemDS) -> list[Path]:
        """Those of its builtins that are not native."""
        return [file for name in self.builtins if (file := systemds.scripts / f"builtin/{name}.dml").is_file()]

    def has_parfor(self, systemds: SystemDS) -> bool:
        return any(re.search(r"^\s*parfor\b", file.read_text(), re.MULTILINE) for file in self.files(systemds))


def difference(ours: Array, theirs: Array) -> float:
    """The largest over all cells: relative to values above 1, and otherwise absolute."""
    if ours.shape != theirs.shape or not np.any(np.isfinite(theirs) & (theirs != 0)):
        return np.inf
    unequal = (ours != theirs) & ~(np.isnan(ours) & np.isnan(theirs))
    gaps = np.abs(ours[unequal] - theirs[unequal]) / np.maximum(1, np.abs(theirs[unequal]))
    return float(np.max(np.nan_to_num(gaps, nan=np.inf), initial=0))


def run_fanfold(*command: str | Path) -> str | None:
    """The error, if there is one."""
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=LONGEST_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        return f"it did not end in {LONGEST_SECONDS} s"
    return None if done.returncode == 0 else f"status {done.returncode}\n{done.stderr.strip()}"


def compare(cases: list[Case], systemds: SystemDS, program: Path, work: Path) -> list[str]:
    """Prints a table in Markdown, and returns what went wrong."""
    inputs = write_inputs(work / "inputs")
    folders = [work / f"{number}-{case.builtins[0]}" for number, case in enumerate(cases)]
    references = [case.write_script(inputs, folder / "systemds") for case, folder in zip(cases, folders, strict=True)]
    print(f"Running {len(cases)} cases on SystemDS {systemds.version}", file=sys.stderr, flush=True)
    errors = systemds.run_all(references)

    problems = []
    print("| Builtins | `parfor` | Compared | Tolerance | Fused | Unfused |\n|---|---|---|---|---|---|")
    for case, folder, reference in zip(cases, folders, references, strict=True):
        names = ", ".join(f"`{name}`" for name in case.builtins)
        if reference in errors:
            problems.append(f"{names} failed on SystemDS: {errors[reference]}")
            continue
        expected = case.read_results(reference)
        row = [names, "yes" if case.has_parfor(systemds) else "", case.compared, f"{case.tolerance:.0e}"]
        for mode, flags in FANFOLD_MODES.items():
            script = case.write_script(inputs, folder / mode)
            if error := run_fanfold(program, "run", "--library", systemds.scripts, *flags, "-f", script):
                problems.append(f"{names} failed, {mode}: {error}")
                row.append("FAILED")
                continue
            gap, name = max(zip(map(difference, case.read_results(script), expected), case.results, strict=True))
            if gap > case.tolerance:
                problems.append(f"{names} differs, {mode}: by {gap:.1e} in {name}")
            row.append(f"{gap:.0e}{' DIFFERS' if gap > case.tolerance else ''}" if gap else "0")
        print(f"| {' | '.join(row)} |", flush=True)
    return problems


def main() -> None:
    parser = argparse.ArgumentParser(usage='make check-systemds CHECK="OPTIONS"', description=__doc__)
    parser.add_argument("builtins", nargs="*", help="run only the cases of these (default: all)")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a new folder for the scripts, data and results")
    parser.add_argument("--program", type=Path, default=HERE.parent / "build/bin/fanfold")
    given = parser.parse_args()
    cases = [Case(**entry) for entry in tomllib.loads((HERE / "agreement.toml").read_text())["case"]]
    if unknown := set(given.builtins).difference(*(case.builtins for case in cases)):
        parser.error(f"there is no case for {', '.join(sorted(unknown))}")
    if not given.program.is_file():
        parser.error(f"there is no program at {given.program}")
    if given.keep and given.keep.exists():
        parser.error(f"{given.keep} already exists")
    cases = [case for case in cases if not given.builtins or set(given.builtins) & set(case.builtins)]

    systemds = SystemDS.install()
    with tempfile.TemporaryDirectory(prefix="agreement-") as temporary:
        problems = compare(cases, systemds, given.program.resolve(), Path(given.keep or temporary).resolve())
    if problems:
        sys.exit("\n" + "\n".join(f"error: {problem}" for problem in problems))
    files = {file for case in cases for file in case.files(systemds)}
    print(f"\nAll {len(cases)} cases agree. They call {len(files)} script builtins.")


if __name__ == "__main__":
    main()
