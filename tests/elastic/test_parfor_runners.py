"""A parfor gives what a plain run does while its runners, and its root, are killed."""

import os
import random
import signal

import pytest
from joinable_jobs import ALONE, HELD_AT_THE_END, Jobs, finished
from rank_processes import ending, wait_until

EVERY_KIND_OF_RESULT = """
bits = function(Matrix[Double] M) return (String s) { s = toString(M, rows=999, cols=999, decimal=20) }
twice = function(Double x) return (Double y) { y = 2 * x }
X = rand(rows=60, cols=300, pdf="normal")
R = matrix(1, 60, 2); H = matrix(0, 4, 1); total = 0.5
for (round in 1:3) {
  parfor (i in 1:60) {
    x = X[i, ]
    for (k in 1:300) x = tanh(x + sum(x) / 7)
    R[i, ] = R[i, ] * sum(x) + rand(rows=1, cols=2)
    H[i %% 4 + 1] += sum(exp(x))
    total += sum(x) / 3
    last = list(i, x[1, 1])
    print(round + " " + i + " " + sum(R[i, ]))
  }
  parfor (i in 1:8) {
    R[i, 1] = R[i, 1] + as.scalar(eval("twice", list(sum(X[, i]))))
    write(R[i, ], "row" + round + "-" + i, format="csv")
    print(sum(read("row" + round + "-" + i)))
  }
}
print(bits(R) + bits(H) + total + toString(last) + bits(rand(rows=1, cols=2)))
"""

# Iteration 3 has printed and changed its result when it comes to the gate.
GATED = """
R = matrix(1, 6, 1); total = 0
parfor (i in 1:6, taskpartitioner=NAIVE) {
  R[i, 1] = R[i, 1] + sum(rand(rows=1, cols=1))
  print("begin " + i)
  if (i == 3) total += sum(read("gate", format="csv"))
  total += as.scalar(R[i, 1])
  print("end " + i)
}
print(total + " " + sum(R) + " " + sum(rand(rows=1, cols=1)))
"""


@pytest.fixture
def jobs(fanfold, start):
    return Jobs(fanfold, start)


def plain_output(jobs, script, *words):
    """In a folder of its own, where every gate is open."""
    folder = jobs.folder / "plain"
    folder.mkdir()
    for name in ("gate", "end"):
        (folder / name).write_text("1\n")
    return finished(jobs.start("env", "-C", folder, jobs.fanfold.program, "run", "-s", script, *words))


def lines_until(root, last):
    lines = ""
    while not lines.endswith(last + "\n"):
        line = root.stdout.readline()
        assert line, root.stderr.read()
        lines += line
    return lines


@pytest.mark.parametrize("words", [ALONE, ("--ranks", 2)])
def test_runners_are_killed_and_join_at_random(jobs, words):
    script = EVERY_KIND_OF_RESULT + HELD_AT_THE_END
    expected = plain_output(jobs, script, "-seed", 7)
    root = jobs.root(script, "-seed", 7, "--task-tries", 1000, *words)
    rng = random.Random(1)
    runners = [jobs.runner(), jobs.runner(threads=2)]
    output = ""
    for _ in range(6):
        output += "".join(root.stdout.readline() for _ in range(rng.randint(15, 33)))
        runners.pop(rng.randrange(2)).kill()
        runners.append(jobs.runner(threads=rng.randint(1, 2)))
    jobs.let_pass("end")
    assert output + finished(root) == expected
    for written in (jobs.folder / "plain").glob("row*"):
        assert (jobs.folder / written.name).read_bytes() == written.read_bytes()


def test_a_task_that_runs_twice_prints_once_and_its_runner_is_in_the_trace(jobs):
    expected = plain_output(jobs, GATED, "-seed", 7)
    root = jobs.root(GATED, "-seed", 7, *ALONE, "--trace", "traces")
    killed = jobs.runner()
    with jobs.holding():
        output = lines_until(root, "begin 3")
        killed.kill()
        killed.wait()
    second = jobs.runner()
    jobs.let_pass()
    assert output + finished(root) == expected
    assert ending(second) == (0, "")
    runners = {each["pid"]: each for each in jobs.processes() if each["role"] == "runner"}
    assert (runners[killed.pid]["exit_status"], runners[second.pid]["exit_status"]) == (None, 0)
    assert "parfor task" in str(runners[killed.pid]["open"])


def test_a_second_run_sees_the_files_that_the_first_did(jobs):
    script = """
        write(matrix(5, 1, 1), "count", format="csv")
        R = matrix(1, 3, 1)
        parfor (i in 1:3) {
          R[i, 1] = 2 * R[i, 1]
          n = sum(read("count"))
          write(matrix(n + 1, 1, 1), "count", format="csv")
          if (i == 1) n = n + sum(read("gate", format="csv"))
          print(n)
        }
        print(sum(read("count")) + " " + sum(R))
    """
    root = jobs.root(script, *ALONE, "--trace", "traces")
    first = jobs.runner()
    with jobs.holding() as gate:
        first.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, first.pid, os.WSTOPPED)
        gate.write("100\n")
    # The only other slot is taken by iteration 2, which has to give way to the second run of iteration 1.
    second = jobs.runner()

    def is_waiting():
        return any(each["pid"] == second.pid and "wait for turn" in str(each["open"]) for each in jobs.processes())

    wait_until(lambda: is_waiting() or root.poll() is not None)
    first.kill()
    assert finished(root) == "105.0\n6.0\n7.0\n8.0 6.0\n"


def test_an_error_reads_as_it_does_alone(jobs, fanfold):
    script = 'f = function(Integer i) { if (i > 2) stop("no " + i) }\nparfor (i in 1:40) { print(i); f(i) }'
    root = jobs.root(script, *ALONE)
    jobs.runner(threads=2)
    output, errors = root.communicate(timeout=100)
    alone = fanfold("run", "-f", "main.dml", status=1)
    assert (output, errors[errors.index("main.dml:") :], root.returncode) == (alone.stdout, alone.stderr, 1)


WRITING = 'write(1, "first")\nparfor (i in 1:3) { write(sum(rand(rows=1, cols=1)), "own" + i); print(i) }\n'


def killed_at_the_gate(jobs, script, *words):
    root = jobs.root(script, *ALONE, "--resume", *words)
    runner = jobs.runner()
    with jobs.holding():
        output = lines_until(root, "begin 3")
        for process in (root, runner):
            process.kill()
            process.wait()
    return output


def test_a_killed_root_resumes(jobs):
    expected = plain_output(jobs, WRITING + GATED, "-seed", 7)
    killed_at_the_gate(jobs, WRITING + GATED, "-seed", 7)
    assert "--seed has changed" in ending(jobs.root(WRITING + GATED, "--resume", "-seed", 8))[1]
    assert "`main.dml` has changed" in ending(jobs.root(GATED, "--resume", "-seed", 7))[1]
    with open(jobs.folder / "job.resume", "ab") as record:
        record.write(b"a torn entry, of some length")
    (jobs.folder / "own2").unlink()

    root = jobs.root(WRITING + GATED, "--resume", "-seed", 7, "--stats")
    jobs.let_pass()
    output, errors = root.communicate(timeout=100)
    assert (output, root.returncode) == (expected, 0)
    assert "iterations by rank: 0, and 3 resumed" in errors
    assert "iterations by rank: 4, and 2 resumed" in errors
    assert (jobs.folder / "own2").read_text() == (jobs.folder / "plain/own2").read_text()
    assert not list(jobs.folder.glob("job*"))


def test_resuming_keeps_the_seed_and_no_loop_whose_values_differ(jobs):
    script = 'print(sum(rand(rows=1, cols=1))); k = read("k")\nparfor (i in 1:2) print(k * i)\n' + GATED
    jobs.fanfold("run", "-s", 'write(2, "k")')
    before = killed_at_the_gate(jobs, script).splitlines()
    jobs.fanfold("run", "-s", 'write(3, "k")', "--overwrite")
    root = jobs.root(script, "--resume")
    jobs.let_pass()
    assert before[1:3] == ["2", "4"]
    assert finished(root).splitlines()[:3] == [before[0], "3", "6"]


def test_resuming_needs_a_job_file_and_a_record_of_its_own(fanfold, tmp_path):
    assert "--resume needs --job-file" in fanfold("run", "-s", "x = 1", "--resume", status=2).stderr
    (tmp_path / "job.resume").write_text("my curriculum vitae, which is long enough")
    errors = fanfold("run", "-s", "x = 1", "--job-file", "job", "--resume", status=2).stderr
    assert "is no record of fanfold's" in errors
    assert (tmp_path / "job.resume").read_text().startswith("my")


def test_a_second_run_that_lags_does_not_undo_what_the_first_wrote(jobs):
    # The rows are so long that each assignment goes to the root at once.
    script = """
        R = matrix(0, 2, 200000)
        parfor (i in 1:2) {
          R[i, ] = matrix(i, 1, 200000)
          if (i == 1) {
            R[i, ] = R[i, ] + sum(read("gate", format="csv"))
            print(sum(read("end", format="csv")))
          }
        }
        print(min(R[1, ]) + " " + max(R[1, ]))
    """
    root = jobs.root(script, *ALONE, "--task-timeout", 0.05)
    jobs.runner()
    jobs.let_pass(value=10)
    with jobs.holding("end") as end:
        jobs.runner()
        with jobs.holding():
            end.write("1\n")
            end.close()
            assert finished(root) == "1.0\n11.0 11.0\n"


def test_a_second_run_that_wins_brings_all_that_it_wrote(jobs):
    script = """
        R = matrix(0, 2, 200000)
        parfor (i in 1:2) {
          R[i, ] = matrix(i, 1, 200000)
          if (i == 1) R[i, ] = R[i, ] + sum(read("gate", format="csv"))
        }
        print(min(R[1, ]) + " " + max(R[1, ]))
    """
    root = jobs.root(script, *ALONE, "--task-timeout", 0.05)
    jobs.runner()
    with jobs.holding():
        (jobs.folder / "gate").unlink()
        (jobs.folder / "gate").write_text("10\n")
        jobs.runner()
        assert finished(root) == "11.0 11.0\n"
