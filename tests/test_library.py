"""--library and FANFOLD_PATH: script builtins from a tree laid out like SystemDS's `scripts/`."""

import json
import os
import re
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq
import pytest

STDLIB = Path(__file__).parent.parent / "stdlib"
TREE = {
    "builtin/total.dml": """
        m_total = function(Matrix[Double] X, Double k = 1) return (Double y) { y = times(sum(X), k) }
        times = function(Double a, Double b) return (Double y) { y = a * b }""",
    "builtin/kind.dml": """
        m_kind = function(Matrix[Double] X) return (String s) { s = "matrix" }
        s_kind = function(Unknown X, String mark = "") return (String s) { s = "other" + mark }""",
    "builtin/squash.dml": """
        m_squash = function(Matrix[Double] X) return (Matrix[Double] Y) { Y = 1 / (1 + exp(-X)) }
        s_squash = function(Double x) return (Double y) { y = 1 / (1 + exp(-x)) }""",
    "builtin/tidy.dml": "f_tidy = function(Frame[String] F) return (Frame[String] F) {}",
    "builtin/borrow.dml": "s_borrow = function(Double x) return (Double y) { y = times(x, total(seq(1, 2))) }",
    "builtin/layered.dml": """
        source("nn/layer.dml") as a
        source("scripts/builtin/total.dml") as b
        s_layered = function(Double x) return (Double y) { y = a::forward(b::times(x, 2)) }""",
    "builtin/sloppy.dml": 's_sloppy = function() { print(max(1, n=.5;) + "a.;").\n}',
    "builtin/callback.dml": """
        s_callback = function(String name) return (Double y) { y = as.scalar(eval(name, seq(1, 3))) }
        mine = function(Matrix[Double] X) return (Double y) { y = -1 }""",
    "builtin/ols.dml": "m_ols = function(Matrix[Double] X) return (Double rows) { rows = nrow(X) }",
    "builtin/broken.dml": "times = function( {",
    "builtin/empty.dml": "",
    "nn/layer.dml": "forward = function(Double x) return (Double y) { y = x + 1 }",
}


def plant(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)


@pytest.fixture(autouse=True)
def tree(tmp_path):
    plant(tmp_path / "sds/scripts", TREE)
    (tmp_path / "t.csv").write_text("k,x\na,1\na,2\nb,5\n")
    return tmp_path / "sds/scripts"


@pytest.fixture
def run(fanfold):
    def script(text, status=0):
        done = fanfold("run", "--library", "sds", "-s", text, status=status)
        return done.stderr if status else done.stdout.split()

    return script


@pytest.mark.parametrize("folder", ["sds", "sds/scripts/", "sds/scripts/builtin"])
def test_the_tree_may_be_named_in_three_ways(fanfold, folder):
    assert fanfold("run", "--library", folder, "-s", "print(layered(3))").stdout == "7.0\n"


def test_the_tree_may_have_any_name(fanfold, tree):
    tree.rename(tree.with_name("mine"))
    assert fanfold("-s", "print(layered(3))", "-library", "sds/mine").stdout == "7.0\n"


def test_flags_come_before_the_variable_and_earlier_trees_win(fanfold, tmp_path):
    plant(tmp_path / "other", {"builtin/total.dml": "m_total = function(Matrix[Double] X) return (Int y) { y = 0 }"})
    script = ["run", "-s", "print(total(seq(1, 3)) + kind(1))"]

    def with_path(path, *flags):
        return fanfold(*script, *flags, env={**os.environ, "FANFOLD_PATH": path}).stdout

    assert with_path(":sds:other:") == "6.0other\n"
    assert with_path("sds", "--library", "other") == "0other\n"
    assert with_path("", "--library", "other", "--library", "sds") == "0other\n"


@pytest.mark.parametrize(
    ("folder", "message"),
    [("absent", "cannot use `absent`: No such"), ("t.csv", "`t.csv` is not a folder"), (".", "`.` holds neither")],
)
def test_a_bad_folder_is_refused(fanfold, folder, message):
    assert f"--library: {message}" in fanfold("run", "--library", folder, "-s", "x = 1", status=2).stderr
    environment = {**os.environ, "FANFOLD_PATH": folder}
    assert f"FANFOLD_PATH: {message}" in fanfold("run", "-s", "x = 1", status=2, env=environment).stderr


def test_the_first_argument_chooses_the_entry_point(run):
    script = 'print(kind(seq(1, 2))); print(kind(1)); print(kind(list())); print(kind(1, mark="!"))'
    assert run(script + "; print(as.scalar(evalList('kind', seq(1, 2))))") == [
        *("matrix", "other", "other", "other!", "matrix")
    ]
    assert "tidy.dml:1:33: error: `F` is a frame" in run("x = tidy(1)", status=2)
    assert "has no entry point: it should define `m_empty`" in run("empty()", status=2)


def test_a_known_type_chooses_the_entry_point_before_the_run(fanfold):
    script = "X = seq(-4, 4); while (FALSE) {}; print(round(sum(4 * squash(X * 3)) * squash(sum(X))))"
    done = fanfold("run", "--library", "sds", "-explain", "-s", script)
    assert done.stdout == "9.0\n"
    assert "is_matrix" not in done.stderr
    plan = fanfold("run", "--library", "sds", "-explain", "-s", "print(total(squash(squash(seq(-4, 4)))))").stderr
    assert "is_matrix" not in plan
    assert plan.count("region(") == 1


def test_an_unknown_type_chooses_the_entry_point_as_the_script_runs(run):
    assert run("x = 1; for (i in 1:2) { print(kind(x)); x = seq(1, 2) }") == ["other", "matrix"]


def test_an_error_in_a_bundled_helper_cites_the_helpers_line(fanfold):
    report = fanfold("run", "-s", "x = cor(matrix(0, 0, 2))", status=1).stderr
    name, line = re.match(r"<library>/(shared/\S+):(\d+):\d+: error: too few rows", report).groups()
    assert "too few rows" in (STDLIB / name).read_text().splitlines()[int(line) - 1]


def test_bundled_helpers_are_private_and_have_one_definition_each(fanfold):
    names = [name for file in STDLIB.glob("shared/*.dml") for name in re.findall(r"(\w+) = function", file.read_text())]
    assert len(set(names)) == len(names)
    assert "there is no function `require_rows`" in fanfold("run", "-s", "require_rows()", status=2).stderr
    script = 'require_rows = function() { stop("mine") }\nprint(nrow(cor(seq(1, 3))))'
    assert fanfold("run", "-s", script).stdout == "1\n"


def test_builtins_share_their_helpers_with_each_other_alone(run):
    assert run("print(borrow(2))") == ["6.0"]
    assert "there is no function `times`" in run("print(total(seq(1, 2)) + times(1, 2))", status=2)
    assert run("times = function() {}\nprint(borrow(2))") == ["6.0"]


def test_a_file_in_the_working_folder_comes_before_the_trees(run, tmp_path):
    script = 'source("nn/layer.dml") as n; print(n::forward(1))'
    assert run(script) == ["2.0"]
    plant(tmp_path, {"nn/layer.dml": "forward = function(Double x) return (Double y) { y = -x }"})
    assert run(script) == ["-1.0"]


def test_stray_marks_and_names_pass_only_in_the_tree(run):
    assert run("sloppy()") == ["1.0a.;"]
    assert "unexpected character `.`" in run("print(1).", status=2)
    assert "`max` has no parameter `n`" in run("x = max(1, n=2)", status=2)
    assert "broken.dml:1:19: error: expected a type" in run("broken()", status=2)


def test_eval_in_a_builtin_finds_the_scripts_function_first(run):
    script = "mine = function(Matrix[Double] X) return (Double y) { y = max(X) }\n"
    assert run(script + "print(callback('mine')); print(callback('total'))") == ["3.0", "6.0"]


def test_the_tree_wins_over_a_bundled_function(run):
    assert run("print(ols(seq(1, 4)))") == ["4.0"]


def test_a_bundled_function_does_not_call_into_the_tree(run, tree):
    plant(tree, {"builtin/lmDS.dml": 'm_lmDS = function(Matrix[Double] X) { print("mine") }'})
    assert run("X = seq(1, 4); lmDS(X); print(round(sum(lm(X=X, y=3 * X, verbose=FALSE))))") == ["mine", "3.0"]


def test_an_unknown_name_gets_a_hint(fanfold, run):
    assert "--library" in fanfold("run", "-s", "x = gmm(1)", status=2).stderr
    assert "--library" in fanfold("apply", "gmm", "t.csv", "--by", "k", status=2).stderr
    assert "did you mean `layered`?" in run("x = layred(1)", status=2)


def test_apply_calls_a_builtin_and_records_its_files(fanfold, tree, tmp_path):
    job = ["apply", "total", "--library", "sds", "t.csv", "--by", "k", "--arg", "X=x", "--arg", "k=2"]

    def recorded(name):
        fanfold(*job, "-o", name)
        return json.loads(pq.read_schema(tmp_path / name).metadata[b"fanfold"])["library"]

    before = recorded("a.parquet")
    assert pl.read_parquet(tmp_path / "a.parquet")["y"].to_list() == [6, 10]
    assert list(before) == [str(tree.resolve() / "builtin/total.dml")]
    plant(tree, {"builtin/total.dml": TREE["builtin/total.dml"] + "\n# changed"})
    assert recorded("b.parquet") != before


@pytest.mark.parametrize("call", ["total(X)", 'as.scalar(eval("to" + "tal", X))'])
def test_resume_notices_a_changed_builtin(fanfold, tree, tmp_path, call):
    plant(tmp_path, {"f.dml": f"f = function(Matrix[Double] X) return (Double y) {{ y = {call} }}"})
    job = ["apply", "f.dml", "t.csv", "--library", "sds", "--by", "k", "--arg", "X=x", "-o", "out/", "--resume"]
    fanfold(*job)
    assert pl.read_parquet(tmp_path / "out/*.parquet").sort("k")["y"].to_list() == [3, 5]
    fanfold(*job)
    plant(tree, {"builtin/total.dml": TREE["builtin/total.dml"].replace("a * b", "a + b")})
    assert "out" in fanfold(*job, status=2).stderr


@pytest.mark.parametrize("body", ["while (TRUE) {}", 'if (n < 100) { eval("g", n + 1); eval("g", n + 1) }'])
def test_a_group_times_out_inside_eval(fanfold, tmp_path, body):
    script = f'g = function(Int n) {{ {body} }}\nf = function() return (Int y) {{ eval("g", 1); y = 1 }}'
    plant(tmp_path, {"f.dml": script})
    done = fanfold("apply", "f.dml:f", "t.csv", "--by", "k", "--group-timeout", "0.05", status=3)
    assert done.stdout.count("timed out after 0.05 s") == 2
