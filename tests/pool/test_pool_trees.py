"""What a task starts with on its node, and that none of its processes outlives it."""

import errno
import os
import resource
import signal
import socket
from pathlib import Path

import pytest
from pool_scenarios import TREE, alive, parent_of, tree_of, whole_tree_is_ended
from pools import until


def output_of(pool, *words, status=0):
    job = pool.submit(*words)
    pool.wait(job, status=status)
    return pool.run("logs", job).stdout


def test_the_whole_tree_is_ended(pool):
    pool.serve()
    whole_tree_is_ended(pool)


def test_sigterm_reaches_all_at_once_and_what_a_handler_starts_may_finish(pool):
    pool.serve("--grace", 3600)
    os.mkfifo(pool.folder / "saved")
    saver = 'sleep 9999 & trap "cat saved >copy; exit" TERM; echo $$ >>pids; wait'
    job = pool.submit("--", "sh", "-c", f"sh -c '{saver}' & {TREE}; wait")
    tree = tree_of(pool, 5)
    pool.run("cancel", job)
    until(lambda: len(alive(tree)) == 1)
    assert pool.tasks(job) == ["stopping"]
    (pool.folder / "saved").write_text("work")
    pool.wait(job, status=1)
    assert (pool.folder / "copy").read_text() == "work"


def test_what_a_command_leaves_behind_is_ended_before_it_counts_as_done(pool):
    pool.serve("--grace", 0.05)
    os.mkfifo(pool.folder / "go")
    job = pool.submit("--", "sh", "-c", f"trap '' TERM; {TREE}; read x <go; exit 7")
    tree = tree_of(pool, 4)
    (pool.folder / "go").write_text("\n")
    pool.wait(job, status=7)
    assert not alive(tree)


@pytest.mark.parametrize("victims", [[0], [1], [0, 1]], ids=["watcher", "guard", "both"])
def test_a_killed_watcher_leaves_no_task(pool, victims):
    pool.serve()
    job = pool.submit("--retries", 0, "--", "sh", "-c", f"trap '' TERM; {TREE}; echo $PPID >watcher; wait")
    tree = tree_of(pool, 4)
    watcher = int(until(lambda: (pool.folder / "watcher").exists() and (pool.folder / "watcher").read_text()))
    watchers = [watcher, parent_of(watcher)]
    assert Path(f"/proc/{watcher}/cmdline").read_bytes().startswith(b"fanfold-watch 1\0")
    pool.kill()
    if len(victims) == 2:
        os.kill(watcher, signal.SIGSTOP)
        os.kill(watchers[1], signal.SIGSTOP)
    for victim in victims:
        os.kill(watchers[victim], signal.SIGKILL)
    if len(victims) == 1:
        until(lambda: not alive(tree))
    pool.serve()
    assert "its watcher was killed" in pool.wait(job, status=1)
    until(lambda: not alive(tree))


def test_nothing_of_the_daemon_leaks_in(pool):
    def spoil():
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])

    with open(pool.folder / "private", "w") as private:
        pool.serve(preexec_fn=spoil, pass_fds=[private.fileno()], variables={"OF_THE_DAEMON": "1"})
    assert output_of(pool, "--", "ls", "/proc/self/fd").split() == ["0", "1", "2", "3"]
    masks = output_of(pool, "--", "grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status").split()[1::2]
    assert [int(mask, 16) for mask in masks] == [0, 0]
    assert "OF_THE_DAEMON" not in output_of(pool, "--", "env")
    assert output_of(pool, "--", "cat") == ""


def test_the_node_offers_the_daemons_own_cpus_and_gpus(pool):
    last = max(os.sched_getaffinity(0))
    pool.serve(preexec_fn=lambda: os.sched_setaffinity(0, [last]), variables={"CUDA_VISIBLE_DEVICES": "5,GPU-ab,-1,7"})
    assert "could never start" in pool.run("submit", "--cpus", 2, "--", "true", status=2).stderr
    assert "could never start" in pool.run("submit", "--gpus", 3, "--", "true", status=2).stderr
    show = ["--", "sh", "-c", 'echo "[$CUDA_VISIBLE_DEVICES]"; grep Cpus_allowed_list /proc/self/status']
    assert output_of(pool, "--gpus", 2, *show).split() == ["[5,GPU-ab]", "Cpus_allowed_list:", str(last)]
    assert output_of(pool, *show).split()[0] == "[]"


def test_what_cannot_be_executed_is_not_given_to_a_shell(pool):
    pool.serve()
    (pool.folder / "text").write_text("echo run by a shell\n")
    assert "Permission denied" in output_of(pool, "--", "./text", status=126)
    (pool.folder / "text").chmod(0o755)
    assert output_of(pool, "--", "./text", status=126) == "fanfold pool: cannot execute `./text`: Exec format error\n"
    assert "cannot execute `text`: No such file" in output_of(pool, "--", "text", status=127)


def test_reopening_an_output_keeps_the_log(pool):
    pool.serve()
    assert output_of(pool, "--", "sh", "-c", "echo one; echo two >/dev/stderr; echo three") == "one\ntwo\nthree\n"


def test_a_task_whose_log_cannot_be_written_fails(pool):
    pool.serve(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**22, 2**22)))
    job = pool.submit("--", "head", "-c", 2**22 + 1, "/dev/zero")
    assert "cannot write its log: File too large" in pool.wait(job, status=1)


def test_the_roots_port_is_reserved(pool):
    pool.serve("--cpus", 2)
    jobs = [pool.submit("--", "sh", "-c", "echo $FANFOLD_ROOT; exec sleep 9999") for _ in range(2)]
    ports = {int(until(lambda job=job: pool.run("logs", job).stdout).rpartition(":")[2]) for job in jobs}
    assert len(ports) == 2
    with socket.socket() as other, pytest.raises(OSError) as refusal:
        other.bind(("127.0.0.1", ports.pop()))
    assert refusal.value.errno == errno.EADDRINUSE
