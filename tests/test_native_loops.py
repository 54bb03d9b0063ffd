"""Loops that run as native code: random ones against the interpreter, and what text tests cannot show."""

import itertools
import os
import random
import re
from pathlib import Path

import polars as pl
import pytest

NEVER = 10**15

# In a template, {x} is a scalar variable and {s} a scalar expression; {p} and {c} are the same for 1x1 matrices.
# `u` may be either. {V} is a 3x1 matrix, {T} a 3x3 one and R a 1x3 one, and {i} is nearly always from 1 to 3.
NUMBERS = ["0", "1", "2", "3", "-7", "0.0", "-0.0", "0.5", "-2.5", "1.75", "0.99999999999999989", "TRUE", "FALSE"]
EXTREMES = ["NaN", "Inf", "-Inf", "1e300", "3037000500", "9007199254740993", "-4611686018427387904"]
INFIX = ["+", "-", "*"] * 4 + ["/", "%%", "<", "<=", ">", ">=", "==", "!=", "&", "|"]
OF_ONE = "abs sign sqrt round floor ceil is.nan is.infinite exp log sin cos tan asin acos atan sinh cosh tanh"
CASTS = ["as.integer", "as.double", "as.logical", "as.scalar"]
SCALAR_FORMS = [
    *["({s} {infix} {s})"] * 6,
    *["{x}", "as.scalar({c})", "{cast}({s})"] * 2,
    "{f}({s})",
    "{g}({s}, {s})",
    "(-{x})",
    "(!{x})",
    "({s} ^ {s})",
    "({s} ^ 2)",
    "({s} %/% (abs({s}) + 1))",
    "ifelse({s}, {s}, {s})",
    "min({s}, {s}, {s})",
    "as.scalar(u)",
    "(nrow({V}) + ncol(R) * length({T}) - nrow({p}))",
    "exists(maybe)",
    "clip({s}, {s})",
    "pick({T}, {i})",
]
CELL_FORMS = [
    *["{V}[{i}, 1]", "{T}[{i}, {i}]", "({c} {infix} {s})", "({c} {infix} {c})"] * 2,
    "{V}[{i}]",
    "R[, turn %% 3 + 1]",
    "{p}[1, 1]",
    "as.matrix({s})",
    "{f}({c})",
    "{g}({s}, {c})",
    "({c} ^ {s})",
    "ifelse({c}, {s}, u)",
    "replace(target={c}, pattern=NaN, replacement={s})",
]
STATEMENTS = [
    *["{x} = {s}", "{p} = {c}", "{V}[{i}, 1] = {s}", "{T}[{i}, {i}] = {c}"] * 2,
    "{x} += {s}",
    "{x} = {x}",
    "{T}[{i}, {i}] += {s}",
    "R[1, {i}] = {c}",
    "{p}[1, 1] = {s}",
    "u = {s}",
    "u = {c}",
    "u = u {infix} {s}",
    "u = ifelse({s}, u, {s})",
    "maybe = {s}",
    "if (exists(maybe)) {x} = maybe",
    "V = bump(V, {i}, {s})",
    "Old = {V}; if (turn > 1) {V}[{i}, 1] = {s}; {p} = Old[{i}, 1]",
    # The interpreter has to take over for these.
    "if (turn %% 5 == {i}) {slow}",
    "if (turn %% 5 == {i}) {slow}",
]
SLOW = [
    "print({s})",
    "{V} = {V}",
    "{T} = {T}",
    "W = bump(V, {i}, {s})",
    "{{ Swap = V; V = W; W = Swap }}",
    "{T}[, {i}] = {V}",
    "{x} = {extreme}",
    "{V}[{i}, 1] = {extreme}",
    "{x} = {x} * {x} %/% {s}",
]
CONTROL = [
    "if ({s}) {block}",
    "if ({s} > {s}) {block} else {block}",
    "for (k in {i}:{i}) {block}",
    "for ({x} in seq({i}, {i}, {step})) {block}",
    "n{depth} = 0; while (n{depth} < {i}) {{ n{depth} += 1; if (n{depth} > 0) {block} }}",
]
INDICES = [
    *["1", "2", "3", "k", "turn %% 3 + 1", "(turn / 4) %% 3 + 1", "1 + ({x} > 0) * 1.5"] * 12,
    "turn / 3 + 1",
]
PRELUDE = """
clip = function(Double x, Integer most) return (Double y) { y = x; if (x > most) y = most }
pick = function(Matrix[Double] M, Integer i) return (Double y) { if (i > 1) y = as.scalar(M[i, i - 1]) else y = 0 }
bump = function(Matrix[Double] M, Integer i, Double by) return (Matrix[Double] M) { if (by != 0) M[i, 1] += by }
"""
START = """
a = 1; b = 2.5; c = TRUE; u = 3; k = 1; p = as.matrix(0.25); q = p
V = seq(1, 3); W = V; R = matrix("4 -1 0.5", 1, 3); S = matrix(seq(-4, 4), 3, 3); T = S
"""
SHOW = """
print(a + " " + b + " " + c + " " + k + " " + as.scalar(p) + " " + as.scalar(q) + " " + toString(u))
print(toString(cbind(V, W, t(R), S, T), decimal=25))
"""


class Writer:
    """Fills templates at random, nesting `depth` levels."""

    def __init__(self, choices, depth):
        self.choices, self.depth = choices, depth

    def fill(self, forms):
        return self.choices.choice(forms).format_map(Writer(self.choices, self.depth - 1))

    def statements(self, count):
        return "\n".join(self.fill(STATEMENTS + CONTROL * 2 * (self.depth > 2)) for _ in range(count))

    def __getitem__(self, hole):
        pick = self.choices.choice
        words = {
            "x": "abc",
            "p": "pq",
            "V": "VW",
            "T": "ST",
            "f": OF_ONE.split(),
            "g": ["min", "max", "xor", "log"],
            "cast": CASTS,
            "infix": INFIX,
            "extreme": EXTREMES,
            "step": ["1", "-1", "2", "k"],
        }
        match hole:
            case "s":
                return self.fill(SCALAR_FORMS if self.depth > 0 else ["{x}", "{x}", "turn", f"({pick(NUMBERS)})"])
            case "c":
                return self.fill(CELL_FORMS if self.depth > 0 else ["{p}", "{V}[{i}, 1]"])
            case "i":
                return f"({self.fill(INDICES)})"
            case "slow":
                return self.fill(SLOW)
            case "depth":
                return self.depth
            case "block":
                return "{\n" + Writer(self.choices, self.depth).statements(pick([1, 2])) + "\n}"
        return pick(words[hole])


def random_program(seed):
    choices = random.Random(seed)
    body = Writer(choices, 3).statements(5)
    loop = choices.choice(["for (turn in 1:12) {", "turn = 0; while (turn < 12) { turn += 1"])
    return f"{PRELUDE}{START}if (a > 1) maybe = 0\n{loop}\n{body}\n}}{SHOW}"


def hot_after(turns):
    return {**os.environ, "FANFOLD_HOT_TURNS": str(turns), "FANFOLD_CACHE_SIZE": "0"}


@pytest.mark.parametrize("seed", range(int(os.environ.get("FANFOLD_TEST_SEEDS", "20"))))
def test_native_code_changes_nothing(seed, fanfold, start, tmp_path):
    (tmp_path / "main.dml").write_text(random_program(seed))

    def run(turns, *flags):
        process = start(fanfold.program, "run", *flags, "-f", "main.dml", variables=hot_after(turns))
        return *process.communicate(timeout=120), process.returncode

    printed, complaints, status = run(seed % 4, "-explain")
    expected, error, expected_status = run(0, "--no-fuse")
    assert (printed, status) == (expected, expected_status)
    if status == 0:
        # Unless it has an integer that no double holds.
        assert re.search(r"the loop at \S+ is native|9007199254740993|9223372036854775807", complaints)
    elif error not in complaints:
        # The optimiser may reach another of two errors first.
        assert status == 1
        assert run(NEVER)[1] in complaints
    assert status in (0, 1)


@pytest.mark.parametrize(
    "body",
    [
        "for (i in 1:1000) x = 3.9 * x * (1 - x)",
        "if (x > 1) x = as.scalar(y[1, 1] + z[1, 1]) else { t = y; y = z; z = t }",
    ],
    ids=["staying", "leaving"],
)
def test_a_group_timeout_ends_a_native_loop(body, fanfold, tmp_path):
    function = f"f = function(Matrix[Double] y) return (Double x) {{ x = 0.5; z = y + 1\nwhile (x < 2) {{ {body} }} }}"
    (tmp_path / "f.dml").write_text(function)
    (tmp_path / "in.csv").write_text("key,y\n1,1\n1,2\n")
    words = ["f.dml", "in.csv", "--by", "key", "--arg", "y=y", "--group-timeout", 0.1, "--explain"]
    done = fanfold("apply", *words, status=3, env=hot_after(0))
    assert "timed out after 0.1 s" in done.stdout
    assert "f.dml:2:8 is native" in done.stderr


def test_groups_get_the_same_bits_whenever_their_loops_are_compiled(fanfold, tmp_path):
    numbers = random.Random(1)
    keys = [key for key in range(12) for _ in range(20)]
    pl.DataFrame({"key": keys, "y": [numbers.gauss(10, 3) for _ in keys]}).write_parquet(tmp_path / "in.parquet")
    function = Path(__file__).parent.parent / "bench/holt_winters.dml"

    def run(turns, threads):
        words = [function, "in.parquet", "--by", "key", "--arg", "y=y", "--threads", threads, "--stats"]
        return fanfold("apply", *words, env=hot_after(turns))

    native, interpreted = run(9000, 3), run(NEVER, 1)
    assert native.stdout == interpreted.stdout
    assert "1 native loop" in native.stderr
    assert re.search(r"\d  native loop at \S+holt_winters.dml:22:", native.stderr)
    assert "native" not in interpreted.stderr


COUNTING = "n = 0\nfor (i in 1:300000) n += i %% 3\nprint(n)"


def test_a_native_loop_is_kept_on_disk(fanfold, tmp_path):
    cache = {**os.environ, "FANFOLD_CACHE": str(tmp_path / "cache")}
    first, second = (fanfold("run", "-stats", "-s", COUNTING, env=cache) for _ in range(2))
    assert first.stdout == second.stdout == "300000\n"
    assert "kernels: 1 compiled" in first.stderr
    assert re.search(r"kernels: 0 compiled .* 1 loaded from disk", second.stderr)


def test_brief_loops_and_unfused_ones_are_not_compiled(fanfold):
    brief = fanfold("run", "-stats", "-s", COUNTING.replace("300000", "3000"))
    unfused = fanfold("run", "-stats", "--no-fuse", "-s", COUNTING, env=hot_after(0))
    assert "kernels: 0 compiled" in brief.stderr
    assert "kernels: 0 compiled" in unfused.stderr


def test_types_that_take_many_turns_to_settle_are_waited_for(fanfold):
    names = [f"x{i}" for i in range(40)]
    shift = "; ".join(f"{name} = {later} + 1" for name, later in itertools.pairwise(names))

    def run(turns, *flags):
        script = f"{' = 0; '.join(names)} = 0\nfor (t in 1:{turns}) {{ {shift}; x39 = x0 / 2 }}\nprint(x0)"
        return fanfold("run", "-explain", *flags, "-s", script, env=hot_after(5))

    early, late = run(7), run(200)
    assert "is interpreted, because its variables keep changing their types" in early.stderr
    assert "is native" in late.stderr
    assert late.stdout == run(200, "--no-fuse").stdout


def test_a_bad_count_of_turns_is_refused(fanfold):
    done = fanfold("run", "-s", COUNTING, status=2, env=hot_after("soon"))
    assert 'FANFOLD_HOT_TURNS must be a count, not "soon"' in done.stderr


def test_one_rank_alone_can_find_a_loop_hot(fanfold):
    script = """
        R = matrix(0, 8, 3)
        parfor (i in 1:8) {
          for (j in 1:ifelse(i == 8, 300000, 3)) R[i, j %% 3 + 1] += j
        }
        print(as.integer(sum(R)))"""
    assert fanfold("run", "--ranks", 2, "-s", script).stdout == f"{7 * 6 + sum(range(300001))}\n"


def test_a_split_matrix_is_left_to_the_interpreter(fanfold):
    script = """
        X = rand(rows=300000, cols=8, seed=1); V = seq(1, 3); total = 0
        for (i in 1:30) {
          V[i %% 3 + 1, 1] += i
          if (i %% 10 == 0) { X[i * 10000, 2] = V[2, 1]; total += as.scalar(X[i * 9000, 1]) }
        }
        print(total + " " + max(X))"""
    on_ranks = fanfold("run", "--ranks", 2, "-explain", "-s", script, env=hot_after(0))
    assert on_ranks.stdout == fanfold("run", "--no-fuse", "-s", script).stdout
    assert "is native" in on_ranks.stderr
