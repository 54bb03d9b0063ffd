"""Fused against unfused against NumPy, on seeded random programs. FANFOLD_TEST_SEEDS asks for more of them."""

import os
import re

import numpy as np
import pytest
from random_programs import Program
from sparse_programs import SparseProgram, SparseTotals

SEEDS = range(int(os.environ.get("FANFOLD_TEST_SEEDS", "60")))


def printed_matrices(output):
    lines = output.splitlines()
    return [
        np.array(cells.split(), dtype=float).reshape([int(size) for size in shape.split()])
        for shape, cells in zip(lines[::2], lines[1::2], strict=True)
    ]


def kinds_of_pass(run):
    """Each kernel's template, and whether it goes over non-zeros."""
    titles = re.findall(r"^ +(cell|multi-aggregate|row|outer)\(.*\)( over the non-zeros of \w+)?$", run.stderr, re.M)
    return {(template, bool(over)) for template, over in titles}


def check(program, steady, fanfold, tmp_path, **options):
    """Returns the fused run."""
    (tmp_path / "random.dml").write_text(program.script(steady))
    fused = fanfold("run", "-f", "random.dml", "-stats", "-explain", "--threads", 4, **options)
    unfused = fanfold("run", "-f", "random.dml", "--no-fuse")
    results = zip(program.outputs, printed_matrices(fused.stdout), printed_matrices(unfused.stdout), strict=True)
    for term, got, oracle in results:
        close = {"rtol": 1e-9, "atol": 1e-9, "strict": True}
        np.testing.assert_allclose(got, oracle, err_msg=f"{term.text}, fused and unfused", **close)
        np.testing.assert_allclose(got, np.atleast_2d(term.value), err_msg=f"{term.text}, fused and NumPy", **close)
    if all(value.size > 0 for value in program.inputs.values()):
        assert kinds_of_pass(fused)
    return fused


@pytest.mark.parametrize("seed", SEEDS)
def test_small_shapes(seed, fanfold, tmp_path):
    check(Program(seed), seed % 3 > 0, fanfold, tmp_path)


@pytest.mark.parametrize("seed", SEEDS[::10])
def test_without_avx(seed, fanfold, tmp_path):
    check(Program([seed, 1]), True, fanfold, tmp_path, env=os.environ | {"FANFOLD_CPU": "baseline"})


@pytest.mark.parametrize("seed", SEEDS[::15])
def test_many_blocks(seed, fanfold, tmp_path):
    check(Program([seed, 2], rows=4099, statements=20), seed % 2 == 0, fanfold, tmp_path)


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_sparse_inputs(seed, fanfold, tmp_path):
    check(SparseProgram([seed, 3]), seed % 3 > 0, fanfold, tmp_path)


def test_sparse_inputs_reach_every_template(fanfold, tmp_path):
    runs = [check(SparseProgram([seed, 4], rows=2100), True, fanfold, tmp_path) for seed in range(2)]
    runs += [check(SparseProgram([seed, 5]), True, fanfold, tmp_path) for seed in range(6)]
    runs += [check(SparseTotals([seed, 6]), seed % 2 == 0, fanfold, tmp_path) for seed in range(4)]
    seen = set().union(*map(kinds_of_pass, runs))
    assert seen >= {("cell", True), ("multi-aggregate", True), ("row", True), ("row", False), ("outer", True)}
