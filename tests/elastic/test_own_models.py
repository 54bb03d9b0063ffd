"""libfanfold_ensemble in a lone process."""

import io
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from own_models import External, ends, kalman
from rank_processes import wait_until
from scipy import stats

ROOT = Path(__file__).resolve().parents[2]
SEEN = [[0.5], [1.4], [2.1], [2.2], [3.9]]


@pytest.fixture
def external(fanfold, start):
    external = External(fanfold, start)
    external.observe(SEEN)
    return external


def assert_agrees(rows, exact, tolerance):
    np.testing.assert_allclose(rows[:, 2:], [[total, *mean] for total, mean in exact], atol=tolerance)


def test_a_model_in_cpp_agrees_with_a_kalman_filter(external):
    root = external.root("out.csv", 40000)
    assert ends(external.runner()) == ""  # so it ran on the calling thread, and no signal handler was changed
    ends(root)
    exact = kalman(np.zeros((3, 3)), np.eye(3), np.eye(3), np.eye(1, 3), np.eye(1) / 2, SEEN)
    # The model leaves out the density's constant.
    exact = [(total + cycle * np.log(np.pi) / 2, mean) for cycle, (total, mean) in enumerate(exact, 1)]
    assert_agrees(external.rows("out.csv"), exact, 0.1)


def test_the_fortran_example_agrees_with_a_kalman_filter(external):
    external.program("ensemble_fortran")
    root = external.root("out.csv", 40000)
    assert ends(external.runner(name="ensemble_fortran")) == ""
    ends(root)
    exact = kalman(np.eye(2), np.array([[1, 1], [0, 1]]), 0.09 * np.eye(2), np.eye(1, 2), np.eye(1), SEEN)
    assert_agrees(external.rows("out.csv"), exact, 0.04)


def test_random_numbers_have_their_distributions_and_are_independent(external):
    columns = np.loadtxt(io.BytesIO(subprocess.check_output([external.program("ensemble_user")]))).T
    for column, law in zip(columns, ["uniform", "uniform", "norm", "norm"], strict=True):
        assert stats.kstest(column, law).pvalue > 0.001
    with_neighbours = np.vstack([columns[:, 1:], columns[:, :-1]])
    np.testing.assert_allclose(np.corrcoef(with_neighbours), np.eye(8), atol=0.03)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("null model", "the model is null"),
        ("null step", "the model's `step` is null"),
        ("null file", "no job file is named"),
        ("null collectives", "the team's `broadcast` is null"),
        ("no values", "the model's `state_size` is 0, but must be from 1 to 2147483647"),
        ("no summary", "the model's `summary` is null, but its `summary_size` is 2"),
        ("short slice", "no rank's slice holds position 2 of the state's 3"),
    ],
)
def test_misuse_is_refused_before_joining(external, fault, message):
    assert ends(external.runner(fault), 2) == message


@pytest.mark.parametrize(
    ("fault", "status", "message"),
    [
        ("throws", 1, r"`step` failed for member \d+ in cycle 1: no such cell"),
        ("returns", 1, r"`step` failed for member \d+ in cycle 1: it returned 7"),
        ("nested", 1, "this process is already a runner"),
        ("two columns", 2, "the model's `observation_size` is 2, but the observations have 1 column"),
    ],
)
def test_a_models_failure_reaches_its_caller_and_the_root(external, fault, status, message):
    root = external.root("out.csv", 8)
    assert re.search(message, ends(external.runner(fault), status))
    assert re.search(message, ends(root, status))
    assert not (external.folder / "out.csv").exists()


@pytest.mark.parametrize(("fault", "message"), [("no weight", "is NaN"), ("many values", "gives no summary")])
def test_what_a_model_leaves_out_fails_the_job(external, fault, message):
    root = external.root("out.csv", 8)
    external.runner(fault)
    assert message in ends(root, 1)


def test_a_runner_with_another_size_of_state_fails_the_job(external):
    root = external.root("out.csv", 40)
    first = external.runner("holds")
    assert first.stdout.readline() == "held\n"
    message = "the model's `state_size` is 4, but the ensemble's states have 3 values"
    assert ends(external.runner("four values"), 2) == message
    first.kill()
    assert message in ends(root, 2)


def test_runners_of_the_wrong_kind_are_refused_and_the_job_goes_on(external, fanfold):
    root = external.root("own.csv", 8)
    assert "--external" in fanfold("join", "job", status=2).stderr
    assert ends(external.runner("leaves")) == ""
    ends(external.runner())
    ends(root)

    (external.folder / "model.dml").write_text("""
        init = function(Integer member) return (Matrix[Double] state) { state = matrix(member, 1, 1) }
        step = function(Matrix[Double] state, Integer cycle) return (Matrix[Double] state) { state = state + 1 }
        log_weight = function(Matrix[Double] state, Matrix[Double] observation) return (Double w) { w = 0 }
    """)
    root = external.root("script.csv", 8, "--root-works", "off", model="model.dml")
    assert "model.dml`; for a program of your own, start it with --external" in ends(external.runner(), 2)
    fanfold("join", "job", "--threads", 1)
    ends(root)


@pytest.mark.parametrize("is_on_from_the_start", [False, True])
def test_a_models_own_events_are_in_its_runners_file(external, fanfold, is_on_from_the_start):
    root = external.root("out.csv", 8, "--trace", "traces")
    launchers = {"OMPI_COMM_WORLD_RANK": 0, "OMPI_COMM_WORLD_SIZE": 4, "SLURM_PROCID": 7, "SLURM_NTASKS": 8}
    ends(external.runner(**launchers, FANFOLD_TRACE="traces" if is_on_from_the_start else ""))
    ends(root)
    files = sorted(path.name for path in external.folder.glob("traces/*.fftrace"))
    assert files == ["rank.0.0.fftrace", "runner.1.0.fftrace"]
    metrics = json.loads(fanfold("trace", "traces/runner.1.0.fftrace", "--json").stdout)
    assert metrics["warnings"] == []
    assert [(each["role"], each["rank"], each["state"]) for each in metrics["processes"]] == [("runner", 1, "ended")]
    counts = {each["name"]: each["count"] for each in metrics["regions"] + metrics["points"]}
    assert min(counts["own step"], counts["model"]) >= 8 * len(SEEN)
    assert ("before the run" in counts) == is_on_from_the_start


def test_exports_only_its_api_and_installs_for_the_systems_own_compiler(external, measures_memory):
    if not measures_memory:
        pytest.skip("a sanitizer has a runtime")
    build = external.fanfold.program.parents[1]
    subprocess.check_output(["cmake", "--install", build, "--prefix", external.folder, "--component", "ensemble"])
    (library,) = external.folder.glob("lib*/libfanfold_ensemble.so")
    dynamic = subprocess.check_output(["x86_64-conda-linux-gnu-readelf", "-dW", "--dyn-syms", library], text=True)
    exported = set(re.findall(r"(?:GLOBAL|WEAK|UNIQUE) +DEFAULT +\d+ (\w+)", dynamic))
    assert exported == {f"fanfold_ensemble_{name}" for name in ("run", "error", "fail", "leave", "uniform", "normal")}
    assert not re.search(r"Shared library: \[lib(mpi|ucp|LLVM|arrow|openblas|lapack|blas)", dynamic)

    source = "#include <fanfold/ensemble.h>\nint main(void) { return fanfold_ensemble_run(0, 0, 0); }"
    flags = ["-std=c99", "-pedantic", "-Wall", "-Werror", "-Iinclude", f"-L{library.parent}", "-lfanfold_ensemble"]
    compiler = shutil.which("cc", path=os.defpath) or os.environ["CC"]
    command = [compiler, "-xc", "-", *flags, f"-Wl,-rpath,{library.parent}", "-o", "user"]
    subprocess.run(command, input=source, text=True, cwd=external.folder, check=True)
    assert subprocess.run([external.folder / "user"], check=False).returncode == 2


def test_the_job_file_of_a_parfor_is_refused(external, fanfold, start):
    script = "R = matrix(0, 4, 1); parfor (i in 1:4) { R[i, 1] = i }; print(sum(R))"
    root = start(fanfold.program, "run", "-s", script, "--job-file", "job", "--root-works", "off")
    wait_until(lambda: (external.folder / "job").exists() or root.poll() is not None)
    assert ends(external.runner(), 2) == "`job` is the job file of `fanfold run`, not of an ensemble"
