"""Random loops over linear indices, against an enumeration of the cells that each iteration touches.

The analysis must refuse every loop with a true conflict. Whatever runs as a parfor must give what `for` gives.
"""

import itertools
import os
import random
import subprocess
from dataclasses import dataclass

import pytest

SIDE = 90
MIDDLE = 45
LOOPS_PER_SEED = 40
# The names that an index may use, beside the counters. Each is a constant or a parameter, by chance.
SIZES = ("n", "b")
RANGES = ["1:n", "n:1", "1:3", "2:n", "0:2", "4:2", "seq(1, 5, 2)", "seq(4, 1, -1)", "seq(1, 4, b)", "seq(4, 0, -2)"]
INNER_RANGES = ["1:b", "1:2", "0:1", "1:i", "i:3", "seq(1, i, 1)", "b:1", "seq(0, 4, 2)"]
OUTER_TERMS = ["i", "i", "i", "-i", "2 * i", "3 * i", "-2 * i", "(i - 1) * b", "i * n", "0", "min(i, 2)"]
INNER_TERMS = ["0", "0", "j", "-j", "2 * j", "(j - 1) * n"]
OFFSETS = ["0", "0", "0", "1", "-1", "2", "n", "-b", "9"]
WIDTHS = [None, None, None, "1", "2", "b - 1"]


def counted(header, names):
    if header.startswith("seq"):
        first, last, step = eval(header[3:], {}, names)
    else:
        first, last = (eval(bound, {}, names) for bound in header.split(":"))
        step = 1 if first <= last else -1
    return range(first, last + (1 if step > 0 else -1), step)


@dataclass
class Access:
    does: str  # "=", "+=" or "read"
    extents: list  # (first, last or None) for rows and for columns, or None for all
    in_inner_loop: bool

    def statement(self):
        part = ", ".join(":".join(filter(None, extent or [])) for extent in self.extents)
        if self.does == "read":
            return f"seen = seen + sum(R[{part}])"
        return f"R[{part}] {self.does} (seen + 7 * i + 1) %% 1000"

    def cells(self, names):
        def positions(extent):
            if extent is None:
                return range(1, SIDE + 1)
            return range(eval(extent[0], {}, names), eval(extent[1] or extent[0], {}, names) + 1)

        return itertools.product(*map(positions, self.extents))


class Loop:
    def __init__(self, rng):
        self.sizes = {name: rng.randint(1, 4) for name in SIZES}
        self.constants = [name for name in SIZES if rng.random() < 0.4]
        self.header, self.inner_header = rng.choice(RANGES), rng.choice(INNER_RANGES)
        self.inner_is_parallel = rng.random() < 0.3
        usual_term, moving = rng.choice(OUTER_TERMS), rng.randrange(2)

        def extent(dimension, inner):
            if dimension != moving and rng.random() < 0.7:
                return rng.choice([None, ("3", None), ("3", None), ("4", "5")])
            outer = usual_term if rng.random() < 0.8 else rng.choice(OUTER_TERMS)
            first = f"{MIDDLE} + {outer} + {rng.choice(INNER_TERMS) if inner else 0} + {rng.choice(OFFSETS)}"
            width = rng.choice(WIDTHS)
            return first, width and f"{first} + {width}"

        self.accesses = []
        for does in [rng.choice(["=", "=", "+="]), *rng.choices(["=", "+=", "read", "read"], k=rng.randrange(3))]:
            inner = rng.random() < 0.35
            self.accesses.append(Access(does, [extent(0, inner), extent(1, inner)], inner))
        rng.shuffle(self.accesses)

    def has_conflict(self):
        uses = {}
        for i, access in itertools.product(counted(self.header, self.sizes), self.accesses):
            names = {**self.sizes, "i": i}
            for j in counted(self.inner_header, names) if access.in_inner_loop else [0]:
                for cell in access.cells({**names, "j": j}):
                    uses.setdefault(cell, set()).add((i, access.does))
        return any(
            i != other_i and (does != other_does or does == "=")
            for of_cell in uses.values()
            for (i, does), (other_i, other_does) in itertools.combinations(of_cell, 2)
        )

    def script(self, name, keyword, options=""):
        inner = "parfor" if keyword == "parfor" and self.inner_is_parallel else "for"
        inner = f"{inner} (j in {self.inner_header}, check=0) "
        body = "\n".join((inner if access.in_inner_loop else "") + access.statement() for access in self.accesses)
        return f"""
            {name} = function(Integer n, Integer b) {{
              {"; ".join(f"{size} = {self.sizes[size]}" for size in self.constants)}
              weights = matrix(seq(1, {SIDE * SIDE}), {SIDE}, {SIDE})
              R = weights %% 5
              {keyword} (i in {self.header}{options}) {{
                seen = 0
                {body}
                print(seen)
              }}
              print("{name} " + sum(R * weights) + " " + i + " " + seen)
            }}
            {name}({self.sizes["n"]}, {self.sizes["b"]})
        """


@pytest.mark.parametrize("seed", range(int(os.environ.get("FANFOLD_TEST_SEEDS", "4"))))
def test_accepted_loops_have_no_conflict_and_equal_for(fanfold, tmp_path, seed):
    rng = random.Random(seed)
    loops = [Loop(rng) for _ in range(LOOPS_PER_SEED)]

    def is_accepted(loop):
        (tmp_path / "one.dml").write_text(loop.script("f", "parfor"))
        command = [fanfold.program, "run", "-f", "one.dml", "--no-fuse", "--threads", "1"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120, check=False)
        assert done.returncode == 0 or "iterations may conflict" in done.stderr, done.stderr
        return done.returncode == 0

    accepted = [is_accepted(loop) for loop in loops]
    conflicts = [loop.has_conflict() for loop in loops]
    for loop, passed, conflicted in zip(loops, accepted, conflicts, strict=True):
        assert not (passed and conflicted), loop.script("f", "parfor")
    # An analysis that refused everything would pass the check above.
    assert sum(accepted) >= conflicts.count(False) / 3

    def printed(keyword, *flags):
        scripts = []
        for number, (loop, passed) in enumerate(zip(loops, accepted, strict=True)):
            tasks = rng.choice(["NAIVE", "STATIC", "FACTORING", "FIXED, tasksize=2"])
            scripts.append(loop.script(f"f{number}", keyword, f", check={int(passed)}, taskpartitioner={tasks}"))
        (tmp_path / "all.dml").write_text("".join(scripts))
        return fanfold("run", "-f", "all.dml", *flags).stdout

    expected = printed("for", "--no-fuse")
    for flags in (["--threads", 1], ["--threads", 2], ["--threads", 5], ["--threads", 5, "--no-fuse"]):
        assert printed("parfor", *flags) == expected
