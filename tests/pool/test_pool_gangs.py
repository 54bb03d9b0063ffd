"""The life of gangs: waiting, preemption, failure and loss."""

import os
import signal
from pathlib import Path

from pools import until


def test_a_gang_waits_whole_and_says_why(pool):
    pool.serve("--cpus", 3)
    pool.hold("first", ranks=2)
    gang = pool.hold("gang", ranks=2)
    assert pool.tasks(gang) == ["pending", "pending"]
    reason = pool.job(gang)["reason"]
    assert "CPU" in reason
    table = pool.run("status").stdout
    assert reason in table
    assert "cpu 2 of 3" in table
    assert pool.metric("fanfold_pool_jobs", queue="default", state="pending") == 1
    assert pool.metric("fanfold_pool_queue_used", queue="default", resource="cpu") == 2
    pool.release("first", 1)
    assert pool.await_starts("gang", 2) == [(0, 1, 0), (1, 1, 0)]


def test_cpus_and_gpus_do_not_overlap(pool):
    pool.serve("--cpus", 6, "--gpus", 3)
    pool.hold("half", "--cpus", 0.5)
    gone = pool.hold("gone", "--gpus", 1)
    pool.hold("two", "--cpus", 2, "--gpus", 1)
    pool.hold("other-half", "--cpus", "500m")
    pool.release("gone")
    pool.wait(gone)
    pool.restart()
    pool.hold("three", "--cpus", 3, "--gpus", 2)
    held = {job["name"]: (job["tasks"][0]["cpus"], job["tasks"][0]["gpus"]) for job in pool.status()["jobs"]}
    assert held.pop("gone") == ([], [])
    assert held == {"half": ([0], []), "other-half": ([0], []), "two": ([2, 3], [1]), "three": ([1, 4, 5], [0, 2])}


def test_a_preempted_gang_starts_again_whole_once_all_of_it_is_gone(pool):
    pool.serve("--cpus", 2, "--gpus", 2)
    low = pool.hold("low", "--gpus", 1, "--retries", 0, ranks=2, stubborn=True)
    pool.await_starts("low", 2)
    high = pool.hold("high", "--priority", 9, "--cpus", 2, "--gpus", 2)
    assert pool.tasks(low) == ["stopping", "stopping"]
    assert pool.tasks(high) == ["promised"]
    assert pool.job(low)["reason"] == "preempted by job 2; waits for 2 ranks to stop"

    # Both ranks exit with status 0, which must not count.
    until(lambda: len(set(pool.ledger("term"))) == 2)
    pool.release("low", 0)
    pool.await_tasks(low, "stopped", "stopping")
    assert pool.tasks(high) == ["promised"]
    pool.release("low", 1)
    pool.await_starts("high", 1)
    assert pool.tasks(low) == ["pending", "pending"]
    pool.release("high")
    pool.wait(high, low)
    assert sorted(pool.ledger("start", "low")) == [(0, 1, 0), (0, 2, 0), (1, 1, 0), (1, 2, 0)]

    assert [(by["job"], by["whole"]) for by in pool.job(low)["preempted_by"]] == [(high, True)]
    assert [victim["job"] for victim in pool.job(high)["preempted"]] == [low]
    assert "job 2 preempted job 1" in pool.run("status").stdout
    assert pool.metric("fanfold_pool_tasks_evicted_total", action="preempt") == 2
    assert pool.metric("volcano_total_preemption_attempts") >= 1
    assert pool.metric("volcano_pod_preemption_victims") >= 1


def test_a_task_that_ignores_sigterm_is_killed_after_its_grace(pool):
    pool.serve("--cpus", 1, "--grace", 0.05)
    os.mkfifo(pool.folder / "never")
    low = pool.submit("--", "sh", "-c", "trap '' TERM; echo $FANFOLD_SECRET >>secrets; read x <never")
    secrets = pool.folder / "secrets"
    until(lambda: secrets.exists() and secrets.read_text())
    pool.wait(pool.submit("--priority", 1, "--", "true"))
    until(lambda: len(set(secrets.read_text().split())) == 2)
    assert pool.job(low)["attempt"] == 2


def test_an_elastic_job_shrinks_and_grows_back(pool):
    pool.serve("--cpus", 3)
    elastic = pool.hold("elastic", "--min-ranks", 1, ranks=3)
    pool.await_starts("elastic", 3)
    pool.hold("high", "--priority", 9, ranks=2)
    pool.await_starts("high", 2)
    assert pool.tasks(elastic) == ["running", "pending", "pending"]
    assert "job 2 preempted ranks 1-2 of job 1" in pool.run("status").stdout
    pool.release("high")
    assert pool.await_starts("elastic", 5) == [(0, 1, 0), (1, 1, 0), (1, 1, 1), (2, 1, 0), (2, 1, 1)]
    pool.release("elastic")
    pool.wait(elastic)


def test_no_surplus_task_starts_once_rank_0_has_ended(pool):
    pool.serve("--cpus", 2)
    elastic = pool.hold("elastic", "--min-ranks", 2, ranks=4)
    pool.release("elastic", 0)
    pool.await_tasks(elastic, "succeeded", "running", "skipped", "skipped")
    pool.release("elastic")
    pool.wait(elastic)
    assert len(pool.ledger("start")) == 2
    assert pool.job(elastic)["reason"] == "finished without ranks 2-3"


def test_a_failed_rank_stops_the_rest(pool):
    pool.serve("--cpus", 3)
    job = pool.hold("job", ranks=3)
    pool.await_starts("job", 3)
    pool.release("job", 1, status=5)
    assert "rank 1 exited with status 5" in pool.wait(job, status=5)
    assert pool.tasks(job) == ["stopped", "failed", "stopped"]


def test_status_3_lets_rank_0_finish(pool):
    pool.serve("--cpus", 3)
    job = pool.hold("job", ranks=3)
    pool.await_starts("job", 3)
    pool.release("job", 1, status=3)
    pool.await_tasks(job, "running", "failed", "running")
    pool.release("job", 0, status=3)
    pool.wait(job, status=3)
    assert pool.ledger("end") == [(1,), (0,)]


def test_queues_reclaim_their_share(pool):
    queue = "{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: NAME}}\n"
    (pool.folder / "queues.yaml").write_text("---\n".join(queue.replace("NAME", name) for name in "ab"))
    pool.serve("--cpus", 4, "--config", "queues.yaml")
    greedy = pool.hold("greedy", "--queue", "a", "--priority", 9, "--min-ranks", 1, ranks=4)
    pool.await_starts("greedy", 4)
    pool.hold("modest", "--queue", "b", ranks=2)
    pool.await_starts("modest", 2)
    assert pool.tasks(greedy) == ["running", "running", "pending", "pending"]
    assert "job 2 reclaimed room from ranks 2-3 of job 1" in pool.run("status").stdout


def lose(pool, rank):
    """Kills all that stands between the daemon and a rank, and only then the rank, as a node's death would."""

    def parent(process):
        return int(Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[1])

    path = pool.folder / f"process.{rank}"
    process = int(until(lambda: path.exists() and path.read_text()))
    path.unlink()
    watchers = []
    while (process := parent(process)) != pool.daemon.pid:
        watchers.append(process)
    assert set(watchers) <= set(pool.processes())
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for watcher in watchers:
            os.kill(watcher, number)


def test_a_gang_that_is_lost_starts_again_a_bounded_number_of_times(pool):
    pool.serve("--cpus", 2)
    os.mkfifo(pool.folder / "never")
    script = '[ $FANFOLD_RANK = 0 ] || echo $$ >"process.$FANFOLD_RANK"; read x <never'
    rigid = pool.submit("--ranks", 2, "--retries", 1, "--", "sh", "-c", script)
    lose(pool, 1)
    lose(pool, 1)
    assert "no retry is left" in pool.wait(rigid, status=1)
    assert pool.job(rigid)["attempt"] == 2

    elastic = pool.submit("--ranks", 2, "--min-ranks", 1, "--retries", 1, "--", "sh", "-c", script)
    lose(pool, 1)
    lose(pool, 1)
    pool.await_tasks(elastic, "running", "skipped")
    assert pool.job(elastic)["attempt"] == 1
