"""Replays every case in scripts/*.test, fused and with --no-fuse.

A case starts at a line `run`, which may go on with words for the command line. The comment above it is its title.
The script follows, saved as main.dml, and then any of these sections:

    ---- file NAME       a file to put beside the script
    ---- prints          all of standard output; without this section there must be none
    ---- writes NAME     all of a file that the script leaves
    ---- error           the script fails as it runs, with status 1
    ---- compile error   the script is refused before it runs, with status 2
    ---- input error     the script stops at a bad file, with status 2
    ---- fused plan      what -explain shows; checked in the fused run only

Each line of an error or a plan must be part of a line of standard error, in order. Blank lines that end a section and
spaces that end a line do not count.
"""

import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

import pytest

STATUS = {"error": 1, "compile error": 2, "input error": 2}
HEADING = re.compile(rf"(file|writes) \S+|prints|fused plan|{'|'.join(STATUS)}")
RUN = re.compile(r"run( +-.*)?")


@dataclass
class Case:
    place: str
    title: str
    words: list[str]
    sections: dict[str, list[str]] = field(default_factory=dict)

    def named(self, kind):
        """The (name, lines) of each `---- kind NAME` section."""
        return [(heading.split()[1], lines) for heading, lines in self.sections.items() if heading.split()[0] == kind]


def read_cases(path):
    cases = []
    section = []
    for number, line in enumerate(path.read_text(encoding="utf-8").split("\n"), start=1):
        if RUN.fullmatch(line):
            comment = []
            while section and section[-1].startswith("#"):
                comment.insert(0, section.pop().lstrip("# "))
            section = []
            words = shlex.split(line)[1:]
            cases.append(Case(f"{path.stem}:{number}", " ".join(comment), words, {"file main.dml": section}))
        elif line.startswith("---- "):
            heading = line.removeprefix("---- ").strip()
            if not cases or not HEADING.fullmatch(heading) or heading in cases[-1].sections:
                raise ValueError(f"{path}:{number}: unexpected section `{heading}`")
            section = cases[-1].sections[heading] = []
        else:
            section.append(line)
    for case in cases:
        if not any(trimmed(lines) for heading, lines in case.sections.items() if not heading.startswith("file ")):
            raise ValueError(f"{case.place}: the case expects nothing")
    return cases


def trimmed(lines):
    return "\n".join(line.rstrip() for line in lines).rstrip("\n").splitlines()


def assert_in_order(parts, text):
    lines = iter(text.splitlines())
    for part in trimmed(parts):
        assert any(part in line for line in lines), f"`{part}` is missing, or out of order, in:\n{text}"


CASES = [case for path in sorted(Path(__file__).with_name("scripts").glob("*.test")) for case in read_cases(path)]


@pytest.mark.parametrize("fused", [True, False], ids=["fused", "unfused"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.place)
def test_script(case, fused, fanfold, tmp_path):
    print(case.title)
    for name, lines in case.named("file"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("\n".join(lines).rstrip("\n") + "\n", encoding="utf-8")
    failure = next((heading for heading in STATUS if heading in case.sections), None)
    plan = case.sections.get("fused plan") if fused else None
    flags = ["-explain"] * bool(plan) + ["--no-fuse"] * (not fused)

    done = fanfold("run", *flags, "-f", "main.dml", *case.words, status=STATUS.get(failure, 0), encoding="utf-8")

    assert trimmed(done.stdout.split("\n")) == trimmed(case.sections.get("prints", []))
    assert_in_order(case.sections.get(failure, []), done.stderr)
    assert_in_order(plan or [], done.stderr)
    for name, lines in case.named("writes"):
        assert trimmed((tmp_path / name).read_text(encoding="utf-8").split("\n")) == trimmed(lines)
