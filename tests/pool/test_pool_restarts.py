"""The daemon is killed, and the next one carries on."""

import contextlib
import ctypes
import os
import random
import signal
import sqlite3
import subprocess
import time
from pathlib import Path

import pytest
from pools import PATIENCE, until


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_running_tasks_are_adopted_and_ends_meanwhile_are_seen(pool, number):
    pool.serve("--cpus", 2)
    stays, ends, waits = (pool.hold(name) for name in ("stays", "ends", "waits"))
    until(lambda: len(pool.ledger("start")) == 2)
    assert pool.kill(number) == (0 if number == signal.SIGTERM else -number)
    pool.release("ends", status=4)
    until(lambda: pool.ledger("end"))
    pool.restart()
    pool.wait(ends, status=4)
    pool.release("stays")
    pool.release("waits")
    pool.wait(stays, waits)
    assert pool.ledger("start") == [(0, 1, 0)] * 3


def test_an_eviction_finishes_and_its_promise_holds(pool):
    pool.serve("--cpus", 2)
    low = pool.hold("low", ranks=2, stubborn=True)
    pool.await_starts("low", 2)
    high = pool.hold("high", "--priority", 9, ranks=2)
    until(lambda: len(set(pool.ledger("term"))) == 2)
    pool.release("low", 0)
    pool.await_tasks(low, "stopped", "stopping")
    small = pool.hold("small")
    pool.restart()
    assert (pool.tasks(high), pool.tasks(small)) == (["promised", "promised"], ["pending"])
    pool.kill()
    pool.release("low", 1)
    pool.restart()
    pool.await_starts("high", 2)
    assert (pool.tasks(low), pool.tasks(small)) == (["pending", "pending"], ["pending"])
    assert len(pool.job(low)["preempted_by"]) == 1


def test_wait_and_logs_ride_out_a_restart(pool):
    pool.serve("--cpus", 2)
    failed = pool.submit("--", "false")
    words = pool.gated("job")
    at = words.index("--") + 1
    job = pool.submit(*words[:at], "sh", "-c", 'echo before; "$@"; echo after; exit 6', "sh", *words[at:])
    follower, waiter = pool.spawn("logs", "-f", job), pool.spawn("wait", failed, job)
    assert follower.stdout.readline() == "before\n"
    assert "job 1 failed" in waiter.stderr.readline()
    pool.kill()
    pool.release("job")
    pool.restart()
    assert follower.stdout.read() == "after\n"
    assert "job 2 failed: rank 0 exited with status 6" in waiter.stderr.read()
    assert (follower.wait(), waiter.wait()) == (0, 1)


def test_running_tasks_keep_the_pool_to_their_kind_of_node(pool):
    pool.serve("--cpus", 1)
    job = pool.hold("job")
    pool.await_starts("job", 1)
    pool.kill()
    no_python = {"FANFOLD_PYTHON": "./none"}  # so that Ray is never reached
    on_ray = ("serve", "--ray", "127.0.0.1:1")
    assert "has tasks on this machine; serve without --ray" in pool.run(*on_ray, status=2, variables=no_python).stderr
    pool.restart()
    pool.release("job")
    pool.wait(job)
    assert pool.ledger("start") == [(0, 1, 0)]
    pool.kill()
    assert "needs a Python" in pool.run(*on_ray, status=2, variables=no_python).stderr
    pool.restart()


def test_a_full_disk_stops_the_daemon_and_fails_no_job(pool):
    def without_room_for_launches():
        mount, private_tree = ctypes.CDLL(None).mount, 0x44000
        os.unshare(os.CLONE_NEWNS)
        assert mount(None, b"/", None, private_tree, None) == 0
        assert mount(b"none", bytes(pool.state / "launches"), b"tmpfs", 0, b"nr_inodes=1,mode=700") == 0

    (pool.state / "launches").mkdir(mode=0o700, parents=True)
    pool.state.chmod(0o700)
    try:
        pool.serve("--cpus", 1, preexec_fn=without_room_for_launches)
    except subprocess.SubprocessError:
        pytest.skip("this user cannot mount")
    client = pool.spawn("submit", "--retries", 0, "--", "true")
    assert pool.daemon.wait(PATIENCE) == 1
    assert "No space left" in pool.daemon.stderr.read()
    pool.serve("--cpus", 1)
    pool.wait(int(client.communicate(timeout=PATIENCE)[0]))
    assert len(pool.status()["jobs"]) == 1


def test_a_job_outlives_its_queue(pool):
    queue = "{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: old}}"
    (pool.folder / "queue.yaml").write_text(queue)
    pool.serve("--cpus", 2, "--config", "queue.yaml")
    running, waiting = pool.hold("running", "--queue", "old", "--cpus", 2), pool.hold("waiting", "--queue", "old")
    pool.kill()
    pool.serve("--cpus", 1)
    assert pool.job(waiting)["reason"] == "the queue `old` is no longer in the configuration"
    new = pool.submit("--", "true")
    assert pool.tasks(new) == ["pending"]
    pool.release("running")
    pool.wait(running, new)


@pytest.mark.parametrize("seed", range(2))
def test_no_job_is_lost_or_runs_twice_whenever_the_daemon_is_killed(pool, seed):
    chance = random.Random(seed)
    pool.serve("--cpus", 4, "--gpus", 4)
    clients, shut = {}, []
    for _ in range(20):
        for _ in range(2):
            name, ranks = f"job{len(clients)}", chance.randint(1, 3)
            flags = ("--gpus", 1, "--priority", chance.randrange(4), "--min-ranks", chance.choice([1, ranks]))
            clients[name] = pool.spawn("submit", *pool.gated(name, *flags, "--retries", 0, ranks=ranks))
            shut.append(name)
        while len(shut) > 4:
            pool.release(shut.pop(chance.randrange(len(shut))))
        time.sleep(chance.uniform(0, 0.04))  # only chooses the moment; all that follows holds for any
        pool.restart()

    accepted = {}
    for name, client in clients.items():
        pool.release(name)
        output, complaint = client.communicate(timeout=PATIENCE)
        if client.returncode == 0:
            accepted[name] = int(output)
        else:
            assert "no pool is running" in complaint
    accepted["last"] = pool.hold("last")
    pool.release("last")
    pool.wait(*accepted.values())

    jobs = pool.status("--all")["jobs"]
    assert sorted((job["name"], job["id"]) for job in jobs) == sorted(accepted.items())
    for job in jobs:
        starts = [rank for rank, _, _ in pool.ledger("start", job["name"])]
        for task in job["tasks"]:
            assert starts.count(task["rank"]) <= 1 + len(job["preempted_by"])
            assert task["state"] == "skipped" or (task["rank"],) in pool.ledger("end", job["name"])
        assert sum(task["state"] == "succeeded" for task in job["tasks"]) >= job["min_ranks"]
    until(lambda: pool.processes() == [pool.daemon.pid])


def write_state(pool, change=""):
    pool.state.mkdir(mode=0o700, exist_ok=True)
    (pool.state / "pool.db").unlink(missing_ok=True)
    with contextlib.closing(sqlite3.connect(pool.state / "pool.db")) as database:
        database.executescript("PRAGMA synchronous = OFF;" + Path(__file__).with_name("state-1.sql").read_text())
        database.executescript(change)


def test_a_state_of_format_1_is_carried_on(pool):
    write_state(pool, "UPDATE jobs SET uid = {0.st_uid}, gid = {0.st_gid}".format(pool.folder.stat()))
    pool.serve("--cpus", 2)
    assert "exited with status 7" in pool.wait(1, status=7)
    pool.wait(2, 3)
    # Job 2 was stored as running, but never started.
    assert pool.run("logs", 2).stdout == "[0] stored\n[1] stored\n"
    assert pool.run("logs", 3).stdout == "0\n"
    assert pool.job(3)["preempted_by"][0]["job"] == 2
    assert pool.submit("--", "true") == 4


def test_a_newer_foreign_or_damaged_state_is_refused(pool):
    for change, status, complaint in [
        ("PRAGMA user_version = 2", 2, "has format 2, but this fanfold reads format 1"),
        ("PRAGMA application_id = 5", 2, "is not a pool's state"),
    ]:
        write_state(pool, change)
        before = (pool.state / "pool.db").read_bytes()
        assert complaint in pool.run("serve", status=status).stderr
        assert (pool.state / "pool.db").read_bytes() == before
    write_state(pool, "UPDATE tasks SET role = 9 WHERE job = 3")
    assert "damaged at job 3" in pool.run("serve", status=1).stderr
    (pool.state / "pool.db").write_text("words " * 1000)
    assert "not a database" in pool.run("serve", status=1).stderr
