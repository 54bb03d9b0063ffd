"""Job files, and runners that join, leave and outlive their job."""

import json
import os
import signal
import stat

import pytest
from joinable_jobs import ALONE, HELD_AT_THE_END, Jobs, finished
from launchers import mpirun
from rank_processes import children_of, ending, wait_until

GATED = """
R = matrix(0, 6, 1)
parfor (i in 1:6, taskpartitioner=NAIVE) {
  if (i == 1) R[i, 1] = sum(read("gate", format="csv")) else R[i, 1] = i
}
print(sum(R))
"""


@pytest.fixture
def jobs(fanfold, start):
    return Jobs(fanfold, start)


def test_a_runner_does_the_work_and_is_dismissed(jobs, tmp_path):
    runner = jobs.runner("--pollers", 3, "--poller-policy", "fixed")
    root = jobs.root(GATED, *ALONE, "--stats", "--trace", "traces")
    with jobs.holding() as gate:
        assert stat.S_IMODE((tmp_path / "job").stat().st_mode) == 0o600
        assert json.loads((tmp_path / "job").read_text())["root"].startswith("127.0.0.1:")
        gate.write("10\n")
    output, errors = root.communicate(timeout=100)
    assert (output, root.returncode) == ("30.0\n", 0)
    assert "iterations by rank: 0 6" in errors
    assert ending(runner) == (0, "")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["end", "gate", "main.dml", "traces"]
    processes = {(each["role"], each["rank"], each["exit_status"]) for each in jobs.processes()}
    assert processes == {("rank", 0, 0), ("runner", 1, 0)}


@pytest.mark.parametrize("sent", [signal.SIGTERM, signal.SIGINT])
def test_a_runner_that_leaves_finishes_its_task(jobs, sent):
    root = jobs.root(GATED + HELD_AT_THE_END, *ALONE)
    first = jobs.runner()
    with jobs.holding() as gate:
        first.send_signal(sent)
        gate.write("10\n")
    assert ending(first) == (0, "")
    jobs.runner()  # which would wait for ever if it had to read the gate again
    jobs.let_pass("end")
    assert finished(root) == "30.0\n1.0\n"


def test_a_runner_deep_in_a_task_ends_with_its_root(jobs, fanfold):
    root = jobs.root(GATED, *ALONE)
    runner = jobs.runner()
    with jobs.holding():
        root.kill()
        status, errors = ending(runner)
    assert status == 1
    assert errors.startswith("fanfold: error: the job's root was lost: ")
    root.wait()
    assert "the job of `job` has ended" in fanfold("join", "job", "--wait", 0, status=1).stderr
    # The next job replaces the dead one's file.
    assert finished(jobs.root("parfor (i in 1:2) print(i)")) == "1\n2\n"
    assert "there is no job file `job`" in fanfold("join", "job", "--wait", 0, status=1).stderr


def test_a_stopped_runner_blocks_nobody(jobs):
    root = jobs.root(GATED, *ALONE, "--task-timeout", 0.3)
    stopped = jobs.runner()
    with jobs.holding():
        stopped.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, stopped.pid, os.WSTOPPED)
        (jobs.folder / "gate").unlink()
        (jobs.folder / "gate").write_text("10\n")
        jobs.runner()
        assert finished(root) == "30.0\n"
        stopped.send_signal(signal.SIGCONT)
        assert ending(stopped) == (0, "")


def test_founders_are_just_runners(jobs):
    root = jobs.root(GATED + HELD_AT_THE_END, *ALONE, "--ranks", 3)
    with jobs.holding():
        (jobs.folder / "gate").unlink()
        (jobs.folder / "gate").write_text("10\n")
        for founder in children_of(root.pid):
            os.kill(founder, signal.SIGKILL)
    jobs.runner()
    jobs.let_pass("end")
    assert finished(root) == "30.0\n1.0\n"


def test_job_files_that_cannot_be_trusted_are_refused(jobs, fanfold, tmp_path):
    root = jobs.root(HELD_AT_THE_END)
    wait_until((tmp_path / "job").exists)
    genuine = json.loads((tmp_path / "job").read_text())

    def refusal(text, mode=0o600):
        (tmp_path / "copy").write_text(text)
        (tmp_path / "copy").chmod(mode)
        return fanfold("join", "copy", status=2).stderr

    assert "run chmod 600" in refusal(json.dumps(genuine), 0o640)
    assert "its secret is not the job's" in refusal(json.dumps({**genuine, "secret": "0" * 32}))
    assert "has format version 2" in refusal(json.dumps({**genuine, "fanfold_job_file": 2}))
    assert "it has no `root`" in refusal(json.dumps({**genuine, "root": 5}))
    assert "is not a job file" in refusal("[1, 2")
    assert "is not a job file" in fanfold("join", "gate", status=2).stderr
    assert "belongs to a job that is running" in fanfold("run", "-s", "x = 1", "--job-file", "job", status=2).stderr
    jobs.let_pass("end")
    assert finished(root) == "1.0\n"


@pytest.mark.parametrize(
    ("name", "complaint"),
    [("notes", "is not a job file of yours"), ("link", "is a symbolic link"), ("no/job", "cannot write `no/job`")],
)
def test_a_job_file_replaces_nothing_else(fanfold, tmp_path, name, complaint):
    (tmp_path / "notes").write_text("mine")
    (tmp_path / "link").symlink_to("absent")
    assert complaint in fanfold("run", "-s", "print(1)", "--job-file", name, status=2).stderr
    assert (tmp_path / "notes").read_text() == "mine"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["link", "notes"]


def test_a_runner_needs_the_scripts_that_the_job_began_with(jobs, fanfold, tmp_path):
    (tmp_path / "part.dml").write_text("f = function(Integer i) return (Integer j) { j = 2 * i }")
    root = jobs.root('source("part.dml") as part\nparfor (i in 1:2) print(part::f(i) + $k)', *ALONE, "-nvargs", "k=1")
    wait_until((tmp_path / "job").exists)
    (tmp_path / "part.dml").rename(tmp_path / "kept")
    (tmp_path / "part.dml").write_text("f = function(Integer i) return (Integer j) { j = 3 * i }")
    assert "part.dml` is not what the job was started with" in fanfold("join", "job", status=2).stderr
    (tmp_path / "kept").rename(tmp_path / "part.dml")
    jobs.start("env", "-C", "/", fanfold.program, "join", tmp_path / "job")
    assert finished(root) == "3\n5\n"


@pytest.mark.parametrize("words", ["--pollers 3", "--task-timeout 1 --ranks 2", "--root-works off", "--poller-dry-run"])
def test_no_flag_for_runners_is_ignored(fanfold, words):
    assert f"{words.split()[0]} needs --job-file" in fanfold("run", "-s", "x = 1", *words.split(), status=2).stderr


def test_a_job_file_needs_a_name(fanfold):
    assert "--job-file: the name is empty" in fanfold("run", "-s", "x = 1", "--job-file", "", status=2).stderr


@pytest.mark.parametrize(("words", "decision"), [((), "pollers: more"), (("--poller-dry-run",), "pollers: dry run")])
def test_a_runners_decisions_are_in_the_trace(jobs, fanfold, words, decision):
    root = jobs.root(GATED, *ALONE, "--trace", "traces", "--poller-policy", "linear", "--poller-cooldown", 0.01)
    # With a target of 0, any round that has data asks for the most.
    jobs.runner("--pollers", 1, "--poller-target", 0, *words)
    with jobs.holding() as gate:
        wait_until(lambda: decision in fanfold("trace", "traces", "--json", "-q").stdout)
        gate.write("10\n")
    assert finished(root) == "30.0\n"


def test_under_mpi_there_is_no_job_file(fanfold, tmp_path):
    with mpirun(2, fanfold.program, "run", "-s", "print(1)", "--job-file", "job", cwd=tmp_path) as job:
        assert "--job-file cannot be used under MPI" in job.communicate(timeout=100)[0]
    assert job.returncode == 2
