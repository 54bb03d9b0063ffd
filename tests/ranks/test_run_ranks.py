"""`run` on several ranks, with matrices that are large enough to be split by default."""

import re

import pytest
from launchers import on_ranks

MODELS = """
X = rand(rows=40000, cols=30, min=-1, max=1, seed=1)
y = X %*% seq(1, 30) + rand(rows=40000, cols=1, min=-20, max=20, seed=2)
S = rand(rows=3000, cols=2500, min=1, max=5, sparsity=0.01, seed=3)
[C, Y] = kmeans(X, k=4, runs=1, max_iter=3, eps=0, seed=4)
[U, V] = alsCG(S, rank=4, maxi=2)
write(lmCG(X, y, icpt=2), $to + "/lmCG", format="npy")
write(l2svm(X, y > 0, intercept=TRUE), $to + "/l2svm", format="npy")
write(rbind(C, t(Y[1:30, ])), $to + "/kmeans", format="npy")
write(rbind(U, t(V)), $to + "/alsCG", format="npy")
"""
GANGS = [("threads", 2), ("threads", 5), ("ucx", 3), ("mpi", 2)]
MIB = {"B": 2**-20, "KiB": 2**-10, "MiB": 1, "GiB": 2**10}


def run(fanfold, script, *words, transport="threads", ranks=3, **options):
    return on_ranks(fanfold, transport, ranks, "run", "-s", script, *words, **options)


@pytest.mark.parametrize(("transport", "ranks"), GANGS)
def test_library_models_have_the_same_bits_and_gather_nothing(transport, ranks, fanfold, tmp_path):
    fanfold("run", "-s", MODELS, "-nvargs", "to=alone")
    run(fanfold, MODELS, "--memory", "64KiB", "-nvargs", "to=split", transport=transport, ranks=ranks)
    for model in ("lmCG", "l2svm", "kmeans", "alsCG"):
        assert (tmp_path / "split" / model).read_bytes() == (tmp_path / "alone" / model).read_bytes(), model


def test_unfused_products_gather_nothing(fanfold):
    script = """X = rand(rows=40000, cols=30, seed=1)
        print(toString(lmCG(X, rowSums(X ^ 2)), decimal=25))"""
    assert run(fanfold, script, "--no-fuse", "--memory", "64KiB").stdout == fanfold("-s", script, "--no-fuse").stdout


def test_each_rank_holds_its_share(fanfold, measures_memory):
    script = "X = rand(rows=1310720, cols=32, seed=1)\nprint(sum(t(X) %*% (X %*% matrix(1, 32, 1))))"
    report = run(fanfold, script, "-stats", transport="ucx", ranks=4).stderr
    ranks = re.findall(r"^rank \d: at most (\S+) (\w+) of split matrices, and (\S+) (\w+) in its", report, re.M)
    assert len(ranks) == 4
    assert report.count("script compiled") == 1
    assert "gathered" not in report
    for held, held_unit, peak, peak_unit in ranks:
        assert 80 <= float(held) * MIB[held_unit] < 90
        assert float(peak) * MIB[peak_unit] < 240 or not measures_memory  # X takes 320


def test_gathering_is_counted_and_limited(fanfold):
    script = "X = rand(rows=65536, cols=32, seed=1)\nprint(sum(cumsum(X)))"
    assert "gathered by cumsum: 16 MiB in 1 call" in run(fanfold, script, "-stats").stderr
    refusal = run(fanfold, script, "--memory", "30MiB", status=1).stderr
    assert "`cumsum` needs a split 65536x32 matrix whole, which takes 16 MiB" in refusal
    assert "only 10 MiB; raise --memory" in refusal


def test_ranks_agree_on_the_clock_and_the_seed(fanfold):
    script = """ones = matrix(1, rows=200000, cols=1)
        while (FALSE) {}
        now = ones * time()
        draw = ones * sum(rand(rows=3, cols=3))
        print((min(now) == max(now)) + " " + (min(draw) == max(draw)))"""
    assert run(fanfold, script, "--no-fuse").stdout == "TRUE TRUE\n"


def test_split_matrices_pass_through_lists_and_eval(fanfold):
    script = """twice = function(Matrix[Double] X) return (Matrix[Double] Y) { Y = 2 * X }
        kept = list(x=seq(1, 200000))
        Y = eval("twi" + $rest, as.matrix(kept["x"]))
        print(toString(Y, rows=2) + as.scalar(Y[200000, 1]))"""
    assert run(fanfold, script, "--memory", "1KiB", "-nvargs", "rest=ce").stdout == "2.000\n4.000\n400000.0\n"


def test_a_failure_comes_after_what_was_printed_and_names_whole_shapes(fanfold):
    done = run(fanfold, 'print("before")\nX = rand(rows=200000, cols=2)\nprint(sum(X + X[1:150000, ]))', status=1)
    assert done.stdout == "before\n"
    assert done.stderr.count("cannot add a 200000x2 matrix and a 150000x2 matrix") == 1


def test_a_failed_write_ends_all_ranks(fanfold):
    done = run(fanfold, 'write(seq(1, 600000), "/dev/full", format="npy")', status=1)
    assert "No space left on device" in done.stderr


def test_a_bad_setting_is_refused(fanfold):
    done = run(fanfold, "print(1)", status=2, variables={"FANFOLD_SPLIT_CELLS": "many"})
    assert "FANFOLD_SPLIT_CELLS must be a number of cells above 0, not `many`" in done.stderr
