"""Runs the commands of docs/tutorials, and compares what a terminal shows with the text block after each.

A line of `...` in a text block stands for some lines, and `...` within a line for the rest of it.
"""

import re
import shlex
import shutil
from pathlib import Path

import pytest

FOLDER = Path(__file__).resolve().parents[2] / "docs/tutorials"
STEP = re.compile(r"```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)
# The steps that show what becomes of a group that fails.
STATUSES = {"scoring": [3, 3], "coefficients": [0, 0], "forecasting": [3, 0, 0]}
# An optimiser's last steps differ between CPUs.
TOLERANCES = {"scoring": 1e-5, "coefficients": 1e-5, "forecasting": 0.02}
DECIMAL = re.compile(r"-?\d+\.\d+(e-\d+)?")


def pattern_of(line):
    if line == "...":
        return r"(?:.*\n)+"
    words = (
        r"(\S+)" if DECIMAL.fullmatch(word) else ".*" if word == "..." else re.escape(word) for word in line.split()
    )
    return " *" + " +".join(words) + r" *\n"


@pytest.mark.parametrize("flags", ["--ranks 1", "--ranks 3", "--ranks 3 --memory 1MiB"])
@pytest.mark.parametrize("page", sorted(path.stem for path in FOLDER.glob("*.md")))
def test_tutorial(on_terminal, tmp_path, page, flags):
    for table in FOLDER.glob("*.csv"):
        shutil.copy(table, tmp_path)
    steps = STEP.findall((FOLDER / f"{page}.md").read_text())
    for (command, expected), status in zip(steps, STATUSES[page], strict=True):
        program, *words = shlex.split(command.replace("\\\n", ""))
        assert program == "fanfold"
        shown = on_terminal("stdout", *words, *flags.split(), status=status)
        match = re.fullmatch("".join(map(pattern_of, expected.splitlines())), shown)
        assert match, shown
        numbers = [float(word) for word in expected.split() if DECIMAL.fullmatch(word)]
        assert list(map(float, match.groups())) == pytest.approx(numbers, rel=TOLERANCES[page])
