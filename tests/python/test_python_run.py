"""fanfold.run and fanfold.functions, against the program."""

import copy
import os
import pickle
import re
from pathlib import Path

import numpy as np
import pytest

import fanfold

pytestmark = pytest.mark.usefixtures("in_own_folder")


def test_text_and_files_print_to_sys_stdout(capsys):
    Path("a (1).dml").write_text("print($1 + $2)")
    Path("plain").write_text("print($name)")
    assert fanfold.run("print(sum(seq(1, $n)))", args={"n": np.int64(100)}) is None
    fanfold.run("a (1).dml", args=[1, 2.5])
    fanfold.run(Path("plain"), args={"name": Path("x/y")})
    fanfold.run("plain", args={"name": True})
    assert capsys.readouterr() == ("5050.0\n3.5\nx/y\nTRUE\n", "")


@pytest.mark.parametrize("keywords", [{}, {"threads": 1}, {"ranks": 3, "memory": "64MiB"}])
def test_a_seed_gives_the_programs_numbers(program, capsys, keywords):
    script = "X = rand(rows=5000, cols=30); print(sum(t(X) %*% X))"
    fanfold.run(script, seed=7, **keywords)
    assert capsys.readouterr().out == program("run", "-s", script, "--seed", 7).stdout


def test_many_lines_arrive_in_order_and_before_the_error(capsys):
    with pytest.raises(fanfold.JobError, match="enough"):
        fanfold.run('parfor (i in 1:40000) { print(i) }; stop("enough")')
    assert capsys.readouterr().out.split() == [str(i) for i in range(1, 40001)]


def test_reports_go_to_sys_stderr(capsys):
    fanfold.run("X = rand(rows=50, cols=5); print(sum(X * X) > 0)", explain=True, stats=True)
    out, errors = capsys.readouterr()
    assert out == "TRUE\n"
    assert "plan for" in errors and "script compiled in" in errors
    fanfold.run("X = rand(rows=50, cols=5); print(sum(X * X) > 0)", explain=True, no_fuse=True)
    assert "plan for" not in capsys.readouterr().err


def test_check_runs_nothing(program, capsys):
    assert fanfold.run("print(1)", check=True) == []
    script = "X = matrix(1, 2, 2); print(sum(conv2d(X, X)))"
    assert fanfold.run(script, check=True) == program("run", "--check", "-s", script, status=1).stdout.splitlines()
    assert capsys.readouterr().out == ""


def test_files_are_replaced_only_if_asked_whatever_their_names():
    name = os.fsdecode(b"caf\xe9.csv")
    fanfold.run('write(matrix(1, 1, 1), $1, format="csv")', args=[name])
    with pytest.raises(fanfold.Error, match=r"caf\\xe9.csv"):
        fanfold.run('write(matrix(2, 1, 1), $1, format="csv")', args=[name])
    fanfold.run('write(matrix(3, 1, 1), $1, format="csv")', args=[name], overwrite=True)
    assert float(Path(name).read_text()) == 3


@pytest.mark.parametrize(
    ("script", "kind", "builtin", "status"),
    [
        ("x = undefined + 1", fanfold.InputError, ValueError, 2),
        ('X = read("missing.csv"); print(sum(X))', fanfold.InputError, ValueError, 2),
        ('stop("no")', fanfold.JobError, RuntimeError, 1),
    ],
)
def test_errors_are_typed_and_have_the_programs_messages(program, script, kind, builtin, status):
    with pytest.raises(builtin) as raised:
        fanfold.run(script)
    assert type(raised.value) is kind
    assert f"{raised.value}\n" == program("run", "-s", script, status=status).stderr
    for same in (pickle.loads(pickle.dumps(raised.value)), copy.copy(raised.value)):
        assert (type(same), same.args) == (kind, raised.value.args)


@pytest.mark.parametrize(
    ("script", "keywords", "kind", "message"),
    [
        ("missing.dml", {}, fanfold.InputError, "missing.dml"),
        ("", {}, fanfold.InputError, "DML or the path"),
        (3, {}, TypeError, "script takes a path"),
        ("x = 1", {"thread": 2}, TypeError, "unexpected keyword argument 'thread'"),
        ("x = 1", {"threads": 0}, fanfold.InputError, "threads takes a whole number from 1"),
        ("x = 1", {"threads": 1.5}, TypeError, "whole number"),
        ("x = 1", {"overwrite": "no"}, TypeError, "True or False"),
        ("x = 1", {"memory": "lots"}, fanfold.InputError, "memory takes a size"),
        ("x = 1", {"args": {"X": np.ones(3)}}, TypeError, "args['X']"),
        ("x = 1", {"args": "n=3"}, TypeError, "a dict or a list"),
        ("x = 1", {"task_tries": 2}, fanfold.InputError, "task_tries needs job_file"),
        ("x = 1", {"job_file": ""}, fanfold.InputError, "empty"),
        ("x = 1", {"job_file": "job", "poller_policy": "best"}, fanfold.InputError, "fixed, linear, reactive"),
    ],
)
def test_bad_keywords(script, keywords, kind, message):
    with pytest.raises(kind, match=re.escape(message)):
        fanfold.run(script, **keywords)


def test_a_large_system_is_solved_in_tiles(capsys):
    random = np.random.default_rng(1)
    a, b = random.normal(size=(1600, 1600)), random.normal(size=(1600, 200))
    np.save("a.npy", a)
    np.save("b.npy", b)
    for threads in (1, 3):
        fanfold.run(
            'write(solve(read("a.npy"), read("b.npy")), $1, format="npy")', args=[f"x{threads}.npy"], threads=threads
        )
    np.testing.assert_allclose(a @ np.load("x1.npy"), b, atol=1e-8)
    assert Path("x1.npy").read_bytes() == Path("x3.npy").read_bytes()
    with pytest.raises(fanfold.JobError, match="singular"):
        fanfold.run('A = read("a.npy"); A[, 900] = 0 * A[, 900]; print(sum(solve(A, A[, 1])))')


def test_functions_are_those_that_the_program_describes(program):
    functions = fanfold.functions()
    listed = re.findall(r"^(\w+)\(", program("functions").stdout, re.MULTILINE)
    assert list(functions) == listed
    for name in ("ols", "glm"):
        assert (
            str(functions[name]).replace("-", "- ").split()
            == program("functions", name).stdout.replace("-", "- ").split()
        )
        assert fanfold.functions(name) == functions[name]
    with pytest.raises(fanfold.InputError, match="ols"):
        fanfold.functions("osl")


def test_the_version_is_the_programs(program):
    assert program("--version").stdout == f"fanfold {fanfold.__version__}\n"
