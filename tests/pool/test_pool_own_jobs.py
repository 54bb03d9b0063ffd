"""fanfold's own commands as tasks of the pool, with no flags for it."""

import json
import os
import shlex
import signal

import pytest
from pool_scenarios import (
    APPLY,
    ENSEMBLE,
    Gate,
    apply_is_preempted_and_resumes,
    ensemble_shrinks_and_grows_back,
    has_finished_partition,
    hidden_files,
    preempt,
    prepare_apply,
    prepare_ensemble,
    rank_of,
    shaker,
)
from pools import until

LOOPS = """
R = matrix(0, 4, 1)
parfor (i in 1:4) R[i, 1] = sum(rand(rows=1, cols=1)) + sum(read("once", format="csv"))
write(R, "first.csv", format="csv")
parfor (i in 1:4, taskpartitioner=NAIVE) if (i == 2) R[i, 1] = R[i, 1] + sum(read("gate", format="csv"))
write(R, $out, format="csv")
"""


@pytest.fixture
def serving(pool):
    pool.serve("--cpus", 4)
    return pool


def script(fanfold, *commands):
    lines = [each if isinstance(each, str) else shlex.join(map(str, [fanfold.program, *each])) for each in commands]
    return "--", "sh", "-ec", "\n".join(lines)


def interrupt(pool, gate, meanwhile=lambda: None):
    gate.await_reader()
    urgent = preempt(pool)
    gate.open()
    meanwhile()
    pool.release("urgent")
    pool.wait(urgent)


def same(pool, one, other):
    return (pool.folder / one).read_bytes() == (pool.folder / other).read_bytes()


@pytest.mark.parametrize(("ranks", "seed"), [(1, 1), (2, 2)])
def test_apply_is_preempted_and_resumes(serving, fanfold, ranks, seed):
    apply_is_preempted_and_resumes(serving, fanfold, shaker(serving, seed, 2), ranks)


def test_an_ensemble_shrinks_and_grows_back(serving, fanfold):
    ensemble_shrinks_and_grows_back(serving, fanfold, shaker(serving, 3, 2))


@pytest.mark.parametrize("output", [["-o", "o.csv"], []])
def test_a_preempted_ensemble_keeps_its_cycles(serving, fanfold, output):
    _, sixth = prepare_ensemble(fanfold)
    sixth.close()
    job = serving.submit("--", fanfold.program, *ENSEMBLE, *output)
    interrupt(serving, sixth, (serving.folder / "gate3").unlink)
    serving.wait(job)
    result = (serving.folder / "o.csv").read_text() if output else serving.run("logs", job).stdout
    assert (serving.folder / "calm.csv").read_text() in result
    assert hidden_files(serving.folder) == []


@pytest.mark.parametrize("size", [["--ranks", 1], ["--ranks", 3, "--min-ranks", 2]])
def test_run_replaces_its_own_files_and_with_runners_keeps_its_tasks(serving, fanfold, size):
    once, gate = Gate(serving.folder / "once"), Gate(serving.folder / "gate")
    words = ["run", "-s", LOOPS, "--seed", 1, "-nvargs"]
    fanfold(*words, "out=calm.csv")
    for name in ("first.csv", "first.csv.mtd"):
        (serving.folder / name).unlink()
    gate.close()
    patient = ["--task-timeout", 3600] if len(size) > 2 else []
    job = serving.submit(*size, "--grace", 0.05, "--", fanfold.program, *words, "out=o.csv", *patient)
    interrupt(serving, gate, once.path.unlink if patient else lambda: None)
    serving.wait(job)
    assert same(serving, "o.csv", "calm.csv")
    assert hidden_files(serving.folder) == []


def test_a_script_skips_what_it_published_and_replaces_nothing_of_others(serving, fanfold):
    (serving.folder / "t.csv").write_text("k,x\n1,2\n2,3\n")
    shuffle = ["shuffle", "t.csv", "--by", "k", "-o"]
    fanfold(*shuffle, "others/")
    fanfold(*shuffle, "old.csv")
    old = (serving.folder / "old.csv").stat().st_ino
    gate = Gate(serving.folder / "gate")
    gate.close()
    held = ["run", "-s", 'write(matrix(1, 1, 1), "one.csv", format="csv"); print(sum(read("gate", format="csv")))']
    steps = [
        [*shuffle, "own/"],
        [*shuffle, "own.csv"],
        held,
        [*shuffle, "old.csv", "--overwrite"],
        [*shuffle, "others/"],
    ]
    job = serving.submit(*script(fanfold, *steps))
    interrupt(serving, gate)
    serving.wait(job, status=2)
    log = serving.run("logs", job).stdout
    assert log.count("already finished") == 2
    assert "`others/` already exists" in log
    assert (serving.folder / "old.csv").stat().st_ino != old


@pytest.mark.parametrize("whose", ["another job's", "its own, of another input"])
def test_leftovers_that_are_not_for_this_job_are_not_taken_up(serving, fanfold, whose):
    gate = prepare_apply(fanfold)
    words = ["--", fanfold.program, *APPLY, "-o", "o.parquet", "--stats-json", "s"]
    job = serving.submit(*words)
    until(lambda: has_finished_partition(serving.folder / ".o.parquet.partial/journal"))
    if whose == "another job's":
        gate.await_reader()
        serving.run("cancel", job)
        serving.wait(job, status=1)
        gate.open()
        job = serving.submit(*words)
    else:
        interrupt(serving, gate, lambda: os.utime(serving.folder / "t.parquet", (1, 1)))
    serving.wait(job)
    assert json.loads((serving.folder / "s").read_text())["partitions_kept"] == 0
    assert same(serving, "o.parquet", "calm.parquet")


@pytest.mark.parametrize("least", [3, 2, 1])
def test_a_script_runs_every_kind_of_job_in_turn(serving, fanfold, least):
    prepare_ensemble(fanfold)
    (serving.folder / "t.csv").write_text("k,x\n1,2\n2,3\n")
    shuffle = ["shuffle", "t.csv", "--by", "k", "-o"]
    loop = ["run", "-s", 'R = matrix(0, 9, 1); parfor (i in 1:9) R[i, 1] = i; print("sum " + sum(R))']
    steps = [[*shuffle, "a.csv"], [*ENSEMBLE, "-o", "o.csv"], loop, [*shuffle, "b.csv"]]
    job = serving.submit("--ranks", 3, "--min-ranks", least, *script(fanfold, *steps))
    serving.wait(job)
    log = serving.run("logs", job).stdout
    assert log.count("sum 45") == 1
    assert log.count("has nothing to do") == 2 * (3 - least)
    assert same(serving, "o.csv", "calm.csv")
    assert same(serving, "a.csv", "b.csv")


def test_a_runner_that_comes_after_the_end_exits_with_0(serving, fanfold):
    os.mkfifo(serving.folder / "go")
    steps = ["[ $FANFOLD_RANK = 0 ] || read x <go", ["run", "-s", "print(1)"]]
    job = serving.submit("--ranks", 2, "--min-ranks", 1, *script(fanfold, *steps))
    serving.await_tasks(job, "succeeded", "running")
    (serving.folder / "go").write_text("\n")
    serving.wait(job)
    assert "rank 1 leaves the job: it has ended" in serving.run("logs", job).stdout


def test_a_runner_that_is_killed_is_started_again(serving, fanfold):
    third, _ = prepare_ensemble(fanfold)
    third.close()
    words = [*ENSEMBLE, "-o", "o.csv", "--root-works", "off", "--task-timeout", 3600]
    job = serving.submit("--ranks", 2, "--min-ranks", 1, "--", fanfold.program, *words)
    third.await_reader()
    runner = rank_of(serving, job, 1)
    os.kill(runner, signal.SIGSTOP)
    third.open()
    os.kill(runner, signal.SIGKILL)
    serving.wait(job)
    assert same(serving, "o.csv", "calm.csv")


def test_a_job_keeps_to_its_tasks_share_and_may_start_ranks_of_its_own(serving, fanfold):
    (serving.folder / "t.csv").write_text("k,x\n1,2\n2,3\n")
    shuffle = ["shuffle", "t.csv", "--by", "k", "-o", "o.csv", "--overwrite", "--stats-json"]
    steps = [[*shuffle, "one"], [*shuffle, "two", "--ranks", 2]]
    serving.wait(serving.submit("--cpus", 1, "--memory", "640MiB", *script(fanfold, *steps)))
    one, two = (json.loads((serving.folder / name).read_text()) for name in ("one", "two"))
    assert (one["threads"], one["memory_limit"], two["ranks"]) == (1, 384 * 2**20, 2)
