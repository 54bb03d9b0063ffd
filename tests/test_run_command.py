"""The command line of `fanfold run`."""

import os
import shutil
import subprocess

import pytest


def test_run_may_be_left_out_and_flags_come_in_any_order(fanfold, tmp_path):
    (tmp_path / "add.dml").write_text("print($a + $b)")
    assert fanfold("-f", "add.dml", "-nvargs", "a=1", "b=2").stdout == "3\n"
    assert fanfold("-nvargs", "a=1", "b=-2.5", "-exec", "singlenode", "-f", "add.dml").stdout == "-1.5\n"
    assert fanfold("run", "add.dml", "--nvargs", "a=x=", "b=y").stdout == "x=y\n"


def test_positional_arguments_may_be_negative_or_look_like_lists(fanfold):
    done = fanfold("-s", 'print($1 + "|" + $2 + "|" + $3 + "|" + $4)', "-args", "-1", "[a,b]", "run", "-2e3")
    assert done.stdout == "-1|[a,b]|run|-2000.0\n"
    assert fanfold("-s", 'print(ifdef($1, "none") + $2 + $3)', "-args", "", "%%", "{}").stdout == "none%%{}\n"


def test_seed_makes_unseeded_draws_repeatable(fanfold):
    def draws(*flags):
        return fanfold("-s", "for (i in 1:2) print(sum(rand(rows=9, cols=9)))", *flags).stdout.split()

    first, second = draws("-seed", 7)
    assert first != second
    assert draws("-seed", 7, "--no-fuse")[0][:12] == first[:12]
    assert draws("-seed", 7) == [first, second] != draws("-seed", 8)
    assert draws() != draws()


def test_stats_lists_as_many_operators_as_asked(fanfold):
    def rows(*flags):
        done = fanfold("-s", "x = seq(1, 9); print(sum(x * x))", *flags)
        assert done.stdout == "285.0\n"
        assert "kernels: 1 compiled" in done.stderr
        return done.stderr.partition("operator or kernel\n")[2].splitlines()

    assert len(rows("-stats", 1)) == 1
    assert sorted(row.split()[2] for row in rows("-stats")) == ["cell(x)", "print", "seq"]


@pytest.mark.parametrize("level", [[], ["hops"], ["recompile_runtime"]])
def test_explain_shows_the_plan_even_if_the_script_fails(level, fanfold):
    done = fanfold("-explain", *level, "-s", 'x = seq(1, 9); stop("at " + sum(x * x))', status=1)
    assert "cell(x)" in done.stderr
    assert "error: at 285.0" in done.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["run"], "no script: give -f FILE or -s TEXT"),
        (["aply"], "unknown command `aply`; did you mean `apply`?"),
        (["run", "-s", "x = 1", "--treads", "2"], "unknown flag `--treads`; did you mean `--threads`?"),
        (["-s", "x = 1", "-nvarg", "k=1"], "did you mean `--nvargs`?"),
        (["-s", "x = 1", "-stat"], "unknown flag `--stat`; did you mean `--stats`?"),
        (["-s", "x = 1", "-nvargs", "k"], "-nvargs takes NAME=VALUE, not `k`"),
        (["-s", "x = 1", "-nvargs", "k=1", "k=2"], "-nvargs gives `k` twice"),
        (["-s", "x = 1", "--threads", "0"], "--threads"),
        (["-s", "x = 1", "-seed", "x"], "--seed"),
        (["-s", "x = 1", "-f", "a.dml"], "excludes"),
        (["-f", "missing.dml"], "missing.dml"),
    ],
)
def test_bad_usage(words, message, fanfold):
    assert message in fanfold(*words, status=2).stderr


def test_a_full_disk_is_an_error(fanfold):
    with open("/dev/full", "w") as full:
        done = subprocess.run([fanfold.program, "-s", "print(1)"], stdout=full, stderr=subprocess.PIPE, check=False)
    assert done.returncode == 1
    assert b"cannot write to standard output: No space left on device" in done.stderr


def test_threads_follow_the_affinity(fanfold):
    one_cpu = {min(os.sched_getaffinity(0))}
    done = fanfold("-s", "x = 1", "-stats", preexec_fn=lambda: os.sched_setaffinity(0, one_cpu))
    assert "on 1 thread\n" in done.stderr


def test_a_lone_copy_of_the_program_finds_the_engine(fanfold, tmp_path):
    copy = shutil.copy(fanfold.program, tmp_path)
    assert subprocess.check_output([copy, "run", "-s", "print(6 * 7)"], text=True) == "42\n"
