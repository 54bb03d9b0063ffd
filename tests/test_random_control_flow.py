"""Random programs of calls, branches, loops and updates in place print the same with and without the optimiser.

Every matrix is 3x3 and every number a small whole one, so no reordering of the arithmetic can change an answer.
"""

import os
import random
import re

import pytest

MATRICES = "ABC"
SCALARS = "abc"
FUNCTIONS = 3

# In a template, {X} is a matrix variable and {M} a matrix expression; {x} and {s} are the same for scalars.
MATRIX_FORMS = [
    "{X}",
    "({M} + {M})",
    "({M} * {X})",
    "({M} > {M})",
    "({M} - {s})",
    "t({M})",
    "({M} %*% {X})",
    "({M} + rowSums({M}))",
    "({M} - colSums({M}))",
    "(diag({X}[, {i}]) %*% {M})",
    "(t(A) %*% (A * (A %*% {X}[, {i}])))",
    "matrix({s}, 3, 3)",
    "ifelse({s} > 2, {M}, {M})",
]
SCALAR_FORMS = [
    "{x}",
    "{i}",
    "({s} + {s})",
    "({s} * {x})",
    "max({s}, 2.0)",
    "(sum({M}) %% 11)",
    "(min({M}) %% 11)",
    "as.scalar({X}[{i}, {i}])",
    "nrow({M})",
]
STATEMENTS = [
    "{X} = {M} %% 13",
    "{X} = {X}",
    "{X} = t({X})",
    "{x} = {s} %% 17",
    "{x} = {x}",
    "{X}[{i}, {i}] = {s} %% 5",
    "{X}[{i}, {i}] += 1",
    "{X}[{i}, ] = {X}[{i}, ]",
    "L = list({X}, {x}); {X} = {M} %% 7; {X} = as.matrix(L[1])",
    "if (a > -100) Maybe = {X}; {X} = t({X}); {X} = Maybe",
    "print({s})",
]
CALLS = ["[{X}, {X}, {x}] = {f}({M} %% 7, {X}, {x})", "[{X}] = {f}({X}, {X}, {i})"]
CONTROL = [
    "if ({s} > 1) {block}",
    "if ({s} > 1) {block} else {block}",
    "for (i in 2:1) {block}",
    "for (a in seq(1, {x} %% 3, 1)) {block}",
    "n{depth} = 0; while (n{depth} < 2 & {s} > -5) {{ n{depth} += 1; if (TRUE) {block} }}",
]


class Writer:
    """Fills templates at random, nesting `depth` levels and calling only the first `callees` functions."""

    def __init__(self, choices, depth, callees):
        self.choices, self.depth, self.callees = choices, depth, callees

    def fill(self, forms, depth):
        return self.choices.choice(forms).format_map(Writer(self.choices, depth, self.callees))

    def statements(self, count):
        forms = STATEMENTS + CALLS * 2 * (self.callees > 0) + CONTROL * (self.depth > 1)
        return "\n".join(self.fill(forms, self.depth - 1) for _ in range(count))

    def __getitem__(self, hole):
        pick = self.choices.choice
        match hole:
            case "M" if self.depth > 0:
                return self.fill(MATRIX_FORMS, self.depth - 1)
            case "s" if self.depth > 0:
                return self.fill(SCALAR_FORMS, self.depth - 1)
            case "M" | "X":
                return pick(MATRICES)
            case "s" | "x":
                return pick(SCALARS)
            case "i":
                return pick("123")
            case "f":
                return f"f{pick(range(self.callees))}"
            case "depth":
                return self.depth
            case "block":
                return "{\n" + self.statements(pick([1, 2, 3])) + "\n}"
        raise KeyError(hole)


def random_program(seed):
    choices = random.Random(seed)
    functions = "".join(
        f"f{n} = function(Matrix[Double] A, Matrix[Double] B, {choices.choice(['Double', 'Integer'])} a)"
        f" return (Matrix[Double] {choices.choice('AB')}, Matrix[Double] C, Double {choices.choice(SCALARS)}) {{\n"
        f"C = A; b = 1; c = a\n{Writer(choices, 2, n).statements(3)}\n}}\n"
        for n in range(FUNCTIONS)
    )
    return f"""{functions}
A = matrix(seq(1, 9), 3, 3); B = A * 2 - 5; C = t(A); a = 1; b = 2.0; c = sum(A) %% 7
{Writer(choices, 3, FUNCTIONS).statements(12)}
W = matrix(seq(2, 10), 3, 3)
print(sum(A * W) + " " + sum(B * W) + " " + sum(C * W) + " " + a + " " + b + " " + c)
"""


@pytest.mark.parametrize("seed", range(int(os.environ.get("FANFOLD_TEST_SEEDS", "30"))))
def test_the_optimiser_changes_nothing(seed, fanfold, tmp_path):
    (tmp_path / "main.dml").write_text(random_program(seed))
    # A sum of zeros takes its sign from the order of the additions.
    fused, unfused = (
        fanfold("run", *flags, "-f", "main.dml").stdout.replace("-0.0", "0.0") for flags in ([], ["--no-fuse"])
    )
    assert fused == unfused
    assert len(fused.splitlines()[-1].split()) == 6


@pytest.mark.parametrize("seed", range(int(os.environ.get("FANFOLD_TEST_SEEDS", "15"))))
def test_an_unchecked_parfor_is_a_for(seed, fanfold, tmp_path):
    # Few statements, so that many loops carry nothing between iterations and do run on workers.
    writer = Writer(random.Random(seed), 2, FUNCTIONS)
    loops = "".join(f"for (i in 1:3) {{\n{writer.statements(2)}\n}}\n" for _ in range(5))
    program = random_program(seed).replace("\nW = ", f"\n{loops}W = ")
    (tmp_path / "for.dml").write_text(program)
    (tmp_path / "parfor.dml").write_text(re.sub(r"for (\(\w in .*?)\) {", r"parfor \1, check=0) {", program))
    serial, parallel = (
        fanfold("run", "-f", *words).stdout.replace("-0.0", "0.0")
        for words in (["for.dml", "--no-fuse"], ["parfor.dml", "--threads", 3])
    )
    assert parallel == serial
