"""`fanfold pool serve --ray`, on the two nodes of the session's cluster."""

import os
import signal
import socket
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1] / "pool"))

import pool_scenarios as scenarios
from pools import Pool, until
from rank_processes import children_of
from ray_support import actors_of, send


@pytest.fixture
def new_pool(ray, fanfold):
    pools = []

    def make(folder):
        folder.mkdir(exist_ok=True)
        pools.append(Pool(fanfold.program, folder))
        return pools[-1]

    yield make
    for pool in pools:
        pool.close()


@pytest.fixture
def pool(new_pool, cluster, tmp_path):
    own = new_pool(tmp_path)
    own.serve("--ray", cluster.address)
    return own


def nodes_of(pool, job):
    return [task["node"] for task in pool.job(job)["tasks"]]


def test_jobs_are_preempted_while_the_daemon_is_killed(pool, fanfold, cluster, ray):
    scenarios.whole_tree_is_ended(pool)
    scenarios.apply_is_preempted_and_resumes(pool, fanfold, scenarios.shaker(pool, 1, 2))
    assert len(set(nodes_of(pool, 2))) == 2
    scenarios.ensemble_shrinks_and_grows_back(pool, fanfold, scenarios.shaker(pool, 2, 1))
    assert len(set(nodes_of(pool, 4))) == 2
    assert len(actors_of(ray)) == 2
    assert pool.kill(signal.SIGTERM) == 0
    assert [path.name for path in pool.state.glob("ray/*")] == ["name"]
    assert not list(Path(cluster.variables["RAY_TMPDIR"]).glob(f"*{(pool.state / 'ray/name').read_text()}*"))


def test_tasks_and_logs_outlast_the_python_child_and_pools_do_not_mix(pool, new_pool, cluster, ray, tmp_path):
    os.mkfifo(tmp_path / "go")
    script = 'seq 300000; read x <go; printf %s "$0" | od -An -tx1'
    job = pool.submit("--", "sh", "-c", script, b"\xff\n\xc3\xa9")
    until(lambda: pool.run("logs", job).stdout)
    [child] = children_of(pool.daemon.pid)
    # These starts die with the child, which must use no retry.
    os.kill(child, signal.SIGSTOP)
    waiting = [pool.submit("--retries", 0, "--ranks", ranks, "--", "true") for ranks in (1, 2)]
    os.kill(child, signal.SIGKILL)

    # Its launch has the number of the one that is running.
    other = new_pool(tmp_path / "other")
    other.serve("--ray", cluster.address)
    other.wait(other.submit("--", "sh", "-c", "echo other; exit 4"), status=4)
    assert other.run("logs", 1).stdout == "other\n"
    held = other.hold("held")
    other.kill()
    assert "the pool has tasks on Ray; serve with --ray" in other.run("serve", status=2).stderr
    other.serve("--ray", cluster.address)
    other.release("held")
    other.wait(held)
    assert other.kill(signal.SIGTERM) == 0

    (tmp_path / "go").write_text("\n")
    pool.wait(job, *waiting)
    assert pool.job(job)["attempt"] == 1
    assert pool.run("logs", job).stdout == "".join(f"{number}\n" for number in range(1, 300001)) + " ff 0a c3 a9\n"


def test_a_gang_resumes_after_losing_an_actor_and_a_node(pool, fanfold, cluster, ray):
    def node_count():
        return sum(node["schedulable"] for node in pool.status()["nodes"])

    gate = scenarios.prepare_apply(fanfold)
    blocker = pool.hold("blocker", "--cpus", 2)
    pool.await_starts("blocker", 1)
    with cluster.extra_node(cpus=2):
        until(lambda: node_count() == 3)
        words = [fanfold.program, *scenarios.APPLY, "-o", "o.parquet"]
        job = pool.submit("--ranks", 2, "--cpus", 2, "--retries", 9, "--", *words)
        gate.await_reader()
        first = [scenarios.rank_of(pool, job, rank) for rank in range(2)]
        send(ray, nodes_of(pool, job)[1].rpartition("-")[2], signal.SIGKILL)
        until(lambda: pool.job(job)["attempt"] >= 2 and all(scenarios.rank_of(pool, job, rank) for rank in range(2)))
        assert not scenarios.alive(first)
    pool.await_tasks(job, "pending", "pending")
    until(lambda: node_count() == 2)
    until(lambda: not any(scenarios.rank_of(pool, job, rank) for rank in range(2)))
    gate.open()
    pool.release("blocker")
    pool.wait(blocker, job)
    assert (pool.folder / "o.parquet").read_bytes() == (pool.folder / "calm.parquet").read_bytes()


def test_a_dead_address_and_a_python_without_ray_are_named(new_pool, tmp_path):
    pool = new_pool(tmp_path)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        assert f"cannot reach Ray at {address}" in pool.run("serve", "--ray", address, status=2).stderr
        (tmp_path / "bare").write_text(f'#!/bin/sh\nexec {sys.executable} -I -S "$@"\n')
        (tmp_path / "bare").chmod(0o755)
        refused = pool.run("serve", "--ray", address, status=2, variables={"FANFOLD_PYTHON": "./bare"})
        assert "`./bare` lacks Ray" in refused.stderr
