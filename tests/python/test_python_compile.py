"""fanfold.compile: sources, headers, options, errors, threads and signals."""

import concurrent.futures
import inspect
import os
import pickle
import signal
import subprocess
import sys

import numpy as np
import pytest

import fanfold as ff

pytestmark = pytest.mark.usefixtures("in_own_folder")

SOURCE = """
#' Ridge regression.
#' It has no intercept.
#' @param lambda the penalty
#' @return B the coefficients
ridge = function(Matrix[Double] X, Matrix[Double] y, Double lambda = 1 / nrow(X), Boolean quiet = TRUE)
    return (Matrix[Double] B, Double rss) {
  B = solve(t(X) %*% X + diag(matrix(lambda, ncol(X), 1)), t(X) %*% y)
  rss = sum((y - X %*% B) ^ 2)
  if (!quiet) print("rows: " + nrow(X))
}
scalars = function(Integer i = 3, Double d = -2, String s = "a", Boolean b)
    return (Integer j, Double e, String t, Boolean c) {
  j = i; e = d; t = s + "!"; c = !b
}
same = function(List[Unknown] items) return (List[Unknown] out) { out = items }
twice_named = function() return (List[Unknown] out) { out = list(a = 1, a = 2) }
nested = function(Integer n) return (List[Unknown] out) { out = list(1); for (i in 1:n) out = list(out) }
draw = function(Integer n) return (Matrix[Double] R) { R = rand(rows = n, cols = 3) }
fail = function(Integer n) { for (i in 1:n) print(i); stop("no good") }
by_name = function(String f, Integer n) return (Matrix[Double] R) { R = eval(f, n) }
save = function(Matrix[Double] X, String path) { write(X, path, format = "csv") }
stop("the top level is not run")
"""


@pytest.fixture(scope="module")
def program():
    return ff.compile(SOURCE)


def data(rows, cols=3, seed=0):
    generator = np.random.default_rng(seed)
    return generator.normal(size=(rows, cols)), generator.normal(size=rows)


def ridge(X, y, penalty):
    return np.linalg.solve(X.T @ X + penalty * np.eye(X.shape[1]), X.T @ y)[:, None]


@pytest.mark.parametrize("fuse", [True, False])
def test_positions_keywords_and_defaults(fuse):
    function = ff.compile(SOURCE, fuse=fuse).ridge
    for X, y in [data(20), data(9000), data(100, 40)]:
        B, rss = result = function(X, y)
        assert result._fields == ("B", "rss")
        np.testing.assert_allclose(B, ridge(X, y, 1 / len(X)))
        assert rss == pytest.approx(((y - X @ B[:, 0]) ** 2).sum())
        np.testing.assert_array_equal(function(X, y, None).B, B)
        for other in [function(X, y, 2), function(y=y, X=X, lambda_=2.0), function(X, y, **{"lambda": np.int8(2)})]:
            np.testing.assert_allclose(other.B, ridge(X, y, 2))


def test_scalars_keep_their_types(program):
    result = program.scalars(b=False)
    assert result == (3, -2.0, "a!", True)
    assert [type(value) for value in result] == [int, float, str, bool]
    assert program.scalars(2**63 - 1, 2**70, "é\udcff", np.True_) == (2**63 - 1, 2.0**70, "é\udcff!", False)
    assert program.scalars(np.float32(-4), np.array(1.5), np.str_("x"), 1) == (-4, 1.5, "x!", False)


def test_lists(program):
    out = program.same([1, 2.5, "x", True, {"m": np.eye(2), "l": ()}])
    assert out[:4] == [1, 2.5, "x", True]
    assert list(out[4]) == ["m", "l"] and out[4]["l"] == []
    np.testing.assert_array_equal(out[4]["m"], np.eye(2))
    assert program.twice_named() == [("a", 1), ("a", 2)]
    assert program.nested(2) == [[[1]]]
    with pytest.raises(ff.JobError, match="result `out` of `nested` has lists nested more than 100 deep"):
        program.nested(100_000)
    endless = []
    endless.append(endless)
    with pytest.raises(ff.InputError, match="nested more than 100 deep"):
        program.same(endless)


def test_values_that_vary_compile_nothing():
    function = ff.compile("f = function(Double x, Integer n, String s) return (String t) { t = s + x + n }").f
    assert function(0.5, 100, "a") == "a0.5100"
    plan = function.explain()
    assert [function(n, n, str(n)) for n in (101, -5)] == ["101101.0101", "-5-5.0-5"]
    assert function.explain() == plan != ""


def test_more_forms_than_are_kept():
    function = ff.compile("f = function(Integer a, Integer b) return (Integer c) { c = 100 * a + b }")
    assert all(function(a, b) == 100 * a + b for a in range(9) for b in range(34))


def test_header_and_comment(program):
    assert str(inspect.signature(program.ridge)) == (
        "(X: Matrix, y: Matrix, lambda_: float = 1 / nrow(X), quiet: bool = True) -> (B, rss)"
    )
    signature = inspect.signature(program.scalars)
    assert [each.default for each in signature.parameters.values()] == [3, -2.0, "a", inspect.Parameter.empty]
    assert program.ridge.__doc__.startswith("Ridge regression.\n\nIt has no intercept.\n\nParameters\n")
    assert "lambda_ : Double, default 1 / nrow(X)\n    the penalty" in program.ridge.__doc__
    assert {"ridge", "draw"} <= set(dir(program))
    assert list(program)[:2] == ["ridge", "scalars"] and "draw" in program and program["draw"] is program.draw
    assert repr(program).startswith("<fanfold.Program <script>: ridge, scalars")
    assert repr(program.draw) == "<fanfold.Function draw(n: int) -> Matrix>"
    bound = inspect.signature(program.ridge).bind(*data(10))
    bound.apply_defaults()
    assert program.ridge(*bound.args).rss == program.ridge(*data(10)).rss


def test_files_libraries_and_pickles(tmp_path):
    X, y = data(30)
    path = tmp_path / "model.dml"
    path.write_text(SOURCE)
    chosen = ff.compile(f"{path}:ridge")
    programs = [ff.compile(path, seed=4), ff.compile(str(path)), chosen]
    path.unlink()
    for each in programs:
        result = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(each)).ridge(X, y, 1)))
        np.testing.assert_allclose(result.B, ridge(X, y, 1))
    assert list(chosen) == ["ridge"] and chosen(X, y).rss > 0
    draw = programs[0].draw.with_options(seed=5)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(draw))(2), draw(2))

    ols = pickle.loads(pickle.dumps(ff.compile("ols")))
    assert ols.__doc__.startswith("Ordinary least squares")
    np.testing.assert_allclose(ols(X, y)[:, 0], np.linalg.lstsq(np.c_[X, np.ones(30)], y)[0])
    (tmp_path / "builtin").mkdir()
    (tmp_path / "builtin/halve.dml").write_text(
        "m_halve = function(Matrix[Double] X) return (Matrix[Double] Y) { Y = X / 2 }"
    )
    np.testing.assert_array_equal(ff.compile("halve", library=tmp_path).halve(X), X / 2)


def test_script_arguments():
    source = "f = function() return (Double x) { x = $%s * 2 }"
    assert ff.compile(source % "k", args={"k": 1.5})() == 3
    assert ff.compile(source % "2", args=["unused", 4])() == 8
    with pytest.raises(ff.InputError, match=r"\$k"):
        ff.compile(source % "k")()


def test_seeds_and_threads_as_in_the_program(program, fanfold):
    assert not np.array_equal(program.draw(2), program.draw(2))
    seeded = program.draw.with_options(seed=7)
    (fanfold.folder / "draw.dml").write_text("print(as.scalar(rand(rows=2, cols=3)[2, 3]))")
    assert seeded(2)[1, 2] == float(fanfold("run", "-f", "draw.dml", "--seed", 7).stdout)
    np.testing.assert_array_equal(program.by_name.with_options(seed=7)("draw", 2), seeded(2))
    X, y = data(100_000)
    assert len({program.ridge.with_options(threads=count)(X, y).B.tobytes() for count in (1, 2, 5)}) == 1


def test_printing_writing_and_failing(program, capsys, tmp_path):
    with pytest.raises(ff.JobError, match=r"(?s)<script>:\d+:\d+: error: no good.*\^"):
        program.fail(70_000)
    assert capsys.readouterr().out == "".join(f"{i}\n" for i in range(1, 70_001))
    assert program.save(np.eye(2), tmp_path / "x.csv") is None
    with pytest.raises(ff.Error, match="exists"):
        program.save(np.eye(2), tmp_path / "x.csv")
    program.save.with_options(overwrite=True)([[1, 2]], tmp_path / "x.csv")
    assert np.loadtxt(tmp_path / "x.csv", delimiter=",").tolist() == [1, 2]


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda p: p.draw(), TypeError, "`draw` needs an argument for `n`"),
        (lambda p: p.draw(None), ff.InputError, "`draw` needs an argument for `n`"),
        (lambda p: p.draw(1, 2), TypeError, "`draw` takes at most 1 argument, but got 2"),
        (lambda p: p.draw(1, n=2), TypeError, "`n` is given twice"),
        (lambda p: p.ridge(quite=1), ff.InputError, "has no parameter `quite`; did you mean `quiet`"),
        (lambda p: p.draw(2.5), ff.InputError, "argument `n` of `draw` must be an integer of up to 64 bits, not 2.5"),
        (lambda p: p.draw(2**63), ff.InputError, "up to 64 bits"),
        (lambda p: p.draw(10**400), ff.InputError, "too large"),
        (lambda p: p.draw("2"), ff.InputError, "must be an integer, not a string"),
        (lambda p: p.draw(1j), ff.InputError, "cannot be of type complex"),
        (lambda p: p.scalars(b=2), ff.InputError, "must be a boolean, not 2"),
        (lambda p: p.ridge(1, 2), ff.InputError, "argument `X` of `ridge` must be a matrix, not an integer"),
        (lambda p: p.same([None]), ff.InputError, "cannot be None"),
        (lambda p: p.same({1: 2}), ff.InputError, "strings as its keys"),
        (lambda p: p.ridge(np.eye(2), np.eye(3)), ff.JobError, "in `ridge`"),
        (lambda p: p.ridgy, AttributeError, "did you mean `ridge`"),
        (lambda p: p["ridgy"], KeyError, "did you mean `ridge`"),
        (lambda p: p(1), TypeError, "several functions"),
        (lambda p: p.draw.with_options(sparse="Q"), ff.InputError, "has no result `Q`"),
        (lambda p: p.draw.with_options(threads=0), ff.InputError, "threads"),
        (lambda p: p.draw.with_options(sede=0), TypeError, "sede"),
        (lambda p: ff.compile("olss"), ff.InputError, "did you mean `ols`"),
        (lambda p: ff.compile("missing.dml:f"), ff.InputError, "missing.dml"),
        (lambda p: ff.compile(""), ff.InputError, "nothing to compile"),
        (lambda p: ff.compile("x = 1\n"), ff.InputError, "defines no function"),
        (
            lambda p: ff.compile("f = function() { print(y) }"),
            ff.InputError,
            "<script>:1:24: error: `y` is not defined",
        ),
    ],
)
def test_mistakes(program, call, kind, message):
    with pytest.raises(kind, match=message):
        call(program)


def test_many_threads_at_once():
    function = ff.compile(SOURCE).ridge
    problems = [data(10 + 997 * (i % 7), 2 + i % 3, i) for i in range(60)]
    with concurrent.futures.ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda problem: function(*problem), problems))
    for problem, result in zip(problems, results, strict=True):
        np.testing.assert_array_equal(result.B, function(*problem).B)


ENDLESS = """
import fanfold, sys, threading
program = fanfold.compile('''
spin = function() { print("spinning"); while (TRUE) { x = 1 } }
one = function() return (Integer x) { x = 1 }''')
"""


def test_ctrl_c_stops_a_call_and_the_program_stays_usable(start):
    script = ENDLESS + "try:\n  program.spin()\nexcept KeyboardInterrupt:\n  print(program.one())"
    default_handler = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    process = start(sys.executable, "-uc", default_handler + script)
    assert process.stdout.readline() == "spinning\n"
    os.kill(process.pid, signal.SIGINT)
    assert process.communicate(timeout=60) == ("1\n", "")


def test_python_runs_and_ends_beside_an_endless_call(start):
    script = (
        ENDLESS + "threading.Thread(target=program.spin, daemon=True).start(); input(); sys.exit(program.one() + 4)"
    )
    process = start(sys.executable, "-uc", script, stdin=subprocess.PIPE)
    assert process.stdout.readline() == "spinning\n"
    assert process.communicate("\n", timeout=60) == ("", "")
    assert process.returncode == 5
