"""A parfor spread over ranks must leave every rank with what one rank gets, and have the same effects."""

import os
import random
import re
import select
import subprocess
import sys

import pytest
from launchers import on_ranks
from test_random_parfor import Loop
from test_scripts import CASES, STATUS, trimmed

GANGS = [("threads", 1), ("threads", 2), ("threads", 3), ("threads", 5), ("ucx", 2), ("ucx", 5), ("mpi", 3)]

# Rank 0 prints what it holds. In `show`, each rank runs an iteration, and prints from its own copy.
EVERY_KIND_OF_RESULT = """
bits = function(Matrix[Double] M) return (String s) { s = toString(M, rows=999, cols=999, decimal=20) }
twice = function(Double x) return (Double y) { y = 2 * x }
n = 300
X = rand(rows=n, cols=7, pdf="normal", seed=1)
R = matrix(1, n, 3); C = matrix(0, 2, n); H = matrix(0, 4, 1); N = matrix(0, 12, 9); M = matrix(0, 12, 2)
S = matrix(0, 100000, 100000); P = matrix(0, 90, 90); G = matrix(0, 7, 7); total = 0.5; count = 0; untouched = "old"
L = list(); for (i in 1:n) L = append(L, 0)
parfor (i in n:1) {
  x = X[i, ]
  R[i, 1:2] = R[i, 1:2] * x[1, 1:2] + rand(rows=1, cols=2)
  C[, i] = matrix(sum(x), 2, 1)
  H[i %% 4 + 1] += sum(exp(x))
  G += t(x) %*% x
  total += sum(x) / 3
  count += 1
  if (i %% 50 == 0) { S[i * 7, i] = sum(x); print("at " + i); last = list(at=i, row=x, flag=TRUE) }
  if (i > n) untouched = "new"
  L[i] = list(list(i, "s" + i, x))
  thin = rand(rows=90, cols=90, sparsity=0.01, seed=i)
  P += thin
}
parfor (i in 1:12, taskpartitioner=NAIVE) {
  own = matrix(0, 1, 9)
  parfor (j in 1:9) { own[1, j] = i / j; N[i, j] = as.scalar(eval("twice", list(i + j / 7))) }
  parfor (j in 1:9) { M[i, j %% 2 + 1] += as.scalar(own[1, j]); if (j == 5) print(i + " " + sum(rand(rows=2, cols=2))) }
}
state = bits(R) + bits(C) + bits(H) + bits(G) + bits(N) + bits(M) + bits(P) + bits(thin) + bits(x) + total + " " + count
state = state + untouched + i + toString(S, rows=2100, cols=300, sparse=TRUE, decimal=20) + toString(last)
state = state + bits(rand(rows=1, cols=3))
for (k in 1:n) state = state + toString(L[k])
print(state)
parfor (show in 1:15, taskpartitioner=NAIVE) print(state)
"""


def run_on(fanfold, tmp_path, script, ranks, *words, transport="threads", status=0):
    (tmp_path / "main.dml").write_text(script)
    threads = 2 if transport == "mpi" else 2 * ranks
    words = ("run", "-f", "main.dml", "-seed", 7, "--threads", threads, *words)
    return on_ranks(fanfold, transport, ranks, *words, status=status)


def iterations_by_rank(report):
    return [[*map(int, counts.split())] for counts in re.findall(r"iterations by rank:([ \d]+)", report)]


def diagnostic(errors):
    return errors[errors.index("main.dml:") :].split("\n---")[0].rstrip()


@pytest.mark.parametrize(("transport", "ranks"), GANGS)
def test_every_rank_gets_the_bits_of_one(fanfold, tmp_path, transport, ranks):
    (tmp_path / "main.dml").write_text(EVERY_KIND_OF_RESULT)
    expected = fanfold("run", "-f", "main.dml", "-seed", 7, "--threads", 1).stdout
    done = run_on(fanfold, tmp_path, EVERY_KIND_OF_RESULT, ranks, "-stats", transport=transport)
    assert done.stdout.splitlines() == expected.splitlines()
    if ranks > 1:
        counts = iterations_by_rank(done.stderr)
        assert [sum(of_loop) for of_loop in counts] == [300, 12, 15]
        assert all(len(of_loop) == ranks and min(of_loop) > 0 for of_loop in counts)


@pytest.mark.parametrize("case", [case for case in CASES if case.place.startswith("parfor")], ids=lambda c: c.place)
def test_text_cases(case, fanfold, tmp_path):
    for name, lines in case.named("file"):
        (tmp_path / name).write_text("\n".join(lines).rstrip("\n") + "\n")
    status = next((STATUS[heading] for heading in STATUS if heading in case.sections), 0)
    words = ("run", "-f", "main.dml", *case.words)
    given = set(tmp_path.iterdir())
    done = on_ranks(fanfold, "threads", 3, *words, status=status)
    assert trimmed(done.stdout.split("\n")) == trimmed(case.sections.get("prints", []))
    for name, lines in case.named("writes"):
        assert trimmed((tmp_path / name).read_text().split("\n")) == trimmed(lines)
    if status != 0:
        for written in set(tmp_path.iterdir()) - given:
            written.unlink()
        assert diagnostic(done.stderr) == diagnostic(fanfold(*words, status=status).stderr)


@pytest.mark.parametrize("seed", range(int(os.environ.get("FANFOLD_TEST_SEEDS", "2"))))
def test_random_loops_equal_for(fanfold, tmp_path, seed):
    rng = random.Random(seed)
    loops = [Loop(rng) for _ in range(40)]

    def printed(keyword, ranks, **variables):
        script = "".join(loop.script(f"f{i}", keyword, ", check=0") for i, loop in enumerate(loops))
        (tmp_path / "all.dml").write_text(script)
        return on_ranks(fanfold, "threads", ranks, "run", "-f", "all.dml", "--threads", 5, variables=variables).stdout

    expected = printed("for", 1)
    for ranks in (2, 3, 5):
        assert printed("parfor", ranks) == expected
        assert printed("parfor", ranks, FANFOLD_SPLIT_CELLS="64") == expected


FAILURES = {
    "stop": 'f = function(Integer i, Integer d) { if (d > 0) f(i, d - 1) else if (i > 1) stop("" + i) }\nBODY f(i, 3)',
    "inlined": "g = function(Integer i) return (Double y) { y = as.scalar(matrix(1, 1, 1)[i, 1]) }\nBODY print(g(i))",
    "eval": 'h = function(Integer i) { assert(i < 2) }\nk = function() {\nBODY x = eval("h", list(i)) }\nx = eval("k")',
    "sum": 's = 0\nBODY s += ifelse(i == 2, "a", 1)\nprint(s)',
    "read": 'BODY if (i > 1) print(read("missing" + i))',
    "write": 'BODY if (i > 1) write(i, "main.dml")',
}


# Iteration 2 is the first that is dealt to rank 1.
@pytest.mark.parametrize("name", FAILURES)
def test_the_lowest_error_comes_from_any_rank(fanfold, tmp_path, name):
    script = re.sub(
        r"BODY (.*?)( }|$)", r"parfor (i in 1:40, taskpartitioner=NAIVE) { print(i); \1 }\2", FAILURES[name], flags=re.M
    )
    status = 2 if name in {"read", "write"} else 1
    one = run_on(fanfold, tmp_path, script, 1, status=status)
    assert one.stdout.split()[:2] == ["1", ("1.0" if name == "inlined" else "2")]
    for transport, ranks in [("threads", 3), ("ucx", 2)]:
        done = run_on(fanfold, tmp_path, script, ranks, transport=transport, status=status)
        assert (done.stdout, diagnostic(done.stderr)) == (one.stdout, diagnostic(one.stderr))


def test_an_error_stops_later_iterations_on_other_ranks(fanfold, tmp_path):
    script = 'parfor (i in 1:6, taskpartitioner=NAIVE) { if (i == 2) stop("two"); while (i > 2) {} }'
    assert "two" in run_on(fanfold, tmp_path, script, 3, status=1).stderr


@pytest.mark.parametrize("transport", ["threads", "ucx"])
def test_files_are_used_in_order(fanfold, tmp_path, transport):
    script = """
        write(matrix(0, 1, 1), "chain", format="csv")
        parfor (i in 1:20) {
          write(rbind(read("chain"), matrix(i, 1, 1)), "chain", format="csv")
          parfor (j in 1:2) write(i * j, "own" + i)
        }
        write(0, "own2")
        print(sum(read("chain")))
    """
    assert run_on(fanfold, tmp_path, script, 3, transport=transport).stdout == "210.0\n"
    assert [float(line) for line in (tmp_path / "chain").read_text().split()] == list(range(21))
    assert [int((tmp_path / f"own{i}").read_text()) for i in (1, 2, 3, 20)] == [2, 0, 6, 40]


def test_lines_come_at_once_and_idle_ranks_take_the_rest(fanfold, tmp_path, start):
    os.mkfifo(tmp_path / "gate")
    os.mkfifo(tmp_path / "probe")
    (tmp_path / "main.dml").write_text("""
        parfor (i in 1:50, taskpartitioner=NAIVE) {
          if (i == 2) { print("waiting"); print(sum(read("gate", format="csv"))) }
          if (i == 50) print(sum(read("probe", format="csv")))
        }
    """)
    job = start(fanfold.program, "run", "-f", "main.dml", "--ranks", 2, "--threads", 2, "--transport", "threads")
    assert select.select([job.stdout], [], [], 100)[0]
    assert job.stdout.readline() == "waiting\n"
    # Rank 1 is held in iteration 2 until rank 0 has come to the last.
    subprocess.run("echo 4 > probe; echo 3 > gate", shell=True, cwd=tmp_path, timeout=100, check=True)
    assert (job.communicate(timeout=100)[0], job.returncode) == ("3.0\n4.0\n", 0)


def test_journals_that_wait_are_bounded(fanfold, tmp_path, measures_memory):
    # Rank 1's half of the updates is 400 MB, and none has its turn until rank 0 has done its own.
    (tmp_path / "main.dml").write_text("""
        H = matrix(1, 50000, 1)
        parfor (i in 1:2000, taskpartitioner=STATIC) H[, 1] += matrix(i, 50000, 1)
        print(min(H) + " " + max(H))
    """)
    words = [fanfold.program, "run", "-f", "main.dml", "--ranks", "2", "--threads", "2", "--transport", "threads"]
    measure = "import resource as r, subprocess, sys; subprocess.run(sys.argv[1:]); print(r.getrusage(-1).ru_maxrss)"
    command = [sys.executable, "-c", measure, *words]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120, check=True)
    *printed, kibibytes = done.stdout.split()
    assert printed == ["2001001.0", "2001001.0"]
    assert int(kibibytes) < 250 * 1024 or not measures_memory


def test_brief_loops_print_once_and_agree(fanfold, tmp_path):
    script = """
        R = matrix(0, 3, 1); s = 0
        for (k in 1:400) parfor (i in 1:3) {
          R[i, 1] = R[i, 1] / 2 + sum(rand(rows=1, cols=1)); s += i / k
          if (k %% 100 == 0) print(k + " " + i)
        }
        parfor (i in 1:1) print("alone")
        parfor (i in 1:6, taskpartitioner=NAIVE) print(sum(R) + " " + s)
    """
    done = run_on(fanfold, tmp_path, script, 3, "-stats", "-explain")
    assert done.stdout == run_on(fanfold, tmp_path, script, 1).stdout
    assert "parfor at main.dml:7:22: iterations by rank: 0 0 0, and 1 on every rank" in done.stderr
    assert "parfor at main.dml:8:22: spread over the ranks" in done.stderr


def test_deep_and_shared_lists_travel(fanfold, tmp_path):
    script = """
        parfor (i in 1:2) { deep = list(i); for (k in 1:300000) deep = list(deep, deep) }
        parfor (i in 1:2) { inner = deep; for (k in 1:300000) inner = as.list(inner[i]); print(toString(inner)) }
    """
    assert run_on(fanfold, tmp_path, script, 2).stdout == run_on(fanfold, tmp_path, script, 1).stdout
