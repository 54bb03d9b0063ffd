"""Lost ranks, mistakes, time-outs and Ctrl-C. The `ray` fixture checks that none leaves anything behind."""

import contextlib
import itertools
import os
import signal
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pyarrow.parquet as pq
import pytest
from rank_processes import wait_until
from ray_support import actors_of, at_the_gate, blocks_in, cut, gated, kill, once, sales, send

import fanfold

JOB = {"by": "key", "partitions": 8, "sort": True}
GATED = 'f = function(Matrix[Double] X) return (Double s) { s = sum(X) + sum(read("gate", format="csv")) }'


def expected_blocks():
    return [part.to_arrow() for part in fanfold.shuffle(sales(), **JOB)]


def test_a_rank_is_killed_while_blocks_are_dealt_and_the_next_gang_fits_the_nodes_that_are_left(ray, monkeypatch):
    def kill_and_go_on():
        survivor = dict([fanfold.ray._placement.live_nodes().popitem()])
        monkeypatch.setattr("fanfold.ray._placement.live_nodes", lambda: survivor)
        kill(ray, "rank-1")
        Path("gate").touch()

    result = fanfold.ray.shuffle(gated(ray, sales(), "gate"), progress=once(kill_and_go_on), **JOB)
    assert blocks_in(ray, result) == expected_blocks()
    report = fanfold.ray.report_of(result)
    assert (report.restarts, len(report.nodes)) == (1, 1)


def test_rank_0_is_killed_in_the_middle_of_a_job_that_writes(ray):
    pq.write_table(sales(keys=4), "in.parquet")
    job = {"by": "key", "args": {"X": "a"}}
    killer = at_the_gate(lambda: kill(ray, "rank-0"))
    report = fanfold.ray.apply(GATED, "in.parquet", output="out.parquet", **job)
    killer.join()
    assert report.restarts == 1
    assert pq.read_table("out.parquet").to_pylist() == fanfold.apply(GATED, "in.parquet", **job).to_arrow().to_pylist()


def test_a_gang_that_is_lost_after_publishing_leaves_no_obstacle_to_the_next(ray, monkeypatch):
    driver = fanfold.ray._driver
    extract = driver.extract

    def lose_at_the_end(*arguments):
        monkeypatch.setattr(driver, "extract", extract)
        extract(*arguments)
        raise driver.RankLost("rank 0 was lost")

    monkeypatch.setattr(driver, "extract", lose_at_the_end)
    assert fanfold.ray.shuffle(ray.data.from_arrow(sales()), output="out/", ranks=1, **JOB).restarts == 1
    assert [pq.read_table(path) for path in sorted(Path("out").glob("part-*"))] == expected_blocks()


def test_partitions_are_emitted_once_and_outlive_their_actors(ray, monkeypatch):
    """Rank 1 is killed once it has yielded a block. It may have ended by then, so the test loses its others itself."""
    driver, extraction = fanfold.ray._driver, fanfold.ray._extract
    extract, result_of, kept = driver.extract, extraction.result_of, {}

    def kill_at_a_block(ref, rank):
        message = result_of(ref, rank)
        if rank == 1 and isinstance(message, extraction.Part):
            monkeypatch.setattr(extraction, "result_of", result_of)
            kill(ray, "rank-1")
        return message

    def lose_some(pool, job, emitted, tell):
        monkeypatch.setattr(driver, "extract", extract)
        with contextlib.suppress(driver.RankLost):
            extract(pool, job, emitted, tell)
        for number in range(4, 8):
            emitted.pop(number, None)
        kept.update(emitted)
        raise driver.RankLost("rank 1 was lost")

    monkeypatch.setattr(extraction, "result_of", kill_at_a_block)
    monkeypatch.setattr(driver, "extract", lose_some)
    table = sales(rows=100_000)  # Ray sends small blocks by value
    result = fanfold.ray.shuffle(ray.data.from_arrow(cut(table, 2)), **JOB)
    assert blocks_in(ray, result) == [part.to_arrow() for part in fanfold.shuffle(table, **JOB)]
    refs, nodes = result.to_arrow_refs(), fanfold.ray.report_of(result).nodes
    assert all(refs[number] == block.ref for number, block in kept.items() if block.node in nodes)


@pytest.mark.parametrize("moment", ["dealing", "running"])
def test_a_frozen_rank_is_lost_and_restarts_are_bounded(ray, monkeypatch, moment):
    def freeze():
        send(ray, "rank-0", signal.SIGSTOP)
        clock = itertools.count(time.monotonic(), 1000)  # only now, so that a slow rank cannot count as frozen
        monkeypatch.setattr("fanfold.ray._pulse.time", SimpleNamespace(monotonic=clock.__next__))

    job = {"by": "key", "args": {"X": "a"}, "ranks": 1, "max_restarts": 0, "rank_timeout": 1000}
    job["progress"] = once(freeze) if moment == "dealing" else None
    holder = at_the_gate(lambda: (freeze(), wait_until(lambda: not actors_of(ray)))) if moment == "running" else None
    monkeypatch.setattr("fanfold.ray._pulse.BEAT_SECONDS", 500)
    with pytest.raises(fanfold.JobError, match="rank 0 was lost: .* no sign of life for 1000 s; gave up after 0 "):
        fanfold.ray.apply(GATED, ray.data.from_arrow(sales()), **job)
    if holder:
        holder.join()


def test_ranks_give_way_to_the_task_that_makes_a_lost_block_again(ray, monkeypatch):
    """As after a node's death, the Dataset has ended, and a block of it awaits a task that needs the rank's CPU."""
    place = {"label_selector": {"test-node": "0"}}
    table = sales()

    def lost_blocks(dataset):
        ref = ray.remote(lambda: table).options(num_cpus=2, **place).remote()
        yield fanfold.ray._developer_api.Block(ref, len(table), table.nbytes, "a dead node")

    monkeypatch.setattr("fanfold.ray._feed.blocks_of", lost_blocks)
    monkeypatch.setattr("fanfold.ray._driver.PATIENCE_SECONDS", 0.1)
    result = fanfold.ray.shuffle(ray.data.from_arrow(table), max_restarts=0, **place, **JOB)
    assert blocks_in(ray, result) == expected_blocks()


def test_a_reservation_does_not_wait_for_a_node_that_ray_took_for_alive(ray, monkeypatch):
    nodes = fanfold.ray._placement.live_nodes()
    [first] = [node for node in nodes.values() if node.labels["test-node"] == "0"]
    views = [nodes | {"dead": first}]
    monkeypatch.setattr("fanfold.ray._placement.live_nodes", lambda: views.pop() if views else nodes)
    place = {"label_selector": {"test-node": "0"}, "num_cpus": 2, "max_restarts": 0}
    result = fanfold.ray.shuffle(ray.data.from_arrow(sales()), **place, **JOB)
    assert fanfold.ray.report_of(result).nodes == (first.id,)


def test_a_mistake_is_not_retried_and_has_its_own_class(ray):
    groups_before = len(ray.util.placement_group_table())
    with pytest.raises(fanfold.InputError, match="no column `kye`") as caught:
        fanfold.ray.shuffle(ray.data.from_arrow(sales()), by="kye", output="out/")
    assert type(caught.value) is fanfold.InputError
    assert len(ray.util.placement_group_table()) == groups_before + 1
    assert os.listdir() == []


def test_the_datasets_own_error_ends_the_job(ray):
    def fail(rows):
        raise ZeroDivisionError("in the user's own function")

    with pytest.raises(Exception, match="in the user's own function"):
        fanfold.ray.shuffle(ray.data.range(1).map_batches(fail), by="id", ranks=1)


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"partitons": 2}, TypeError, "partitons"),
        ({"partitions": 0}, fanfold.InputError, "partitions takes"),
        ({"ranks": 0}, fanfold.InputError, "ranks takes"),
        ({"num_cpus": -1}, fanfold.InputError, "num_cpus takes"),
        ({"resources": ["ssd"]}, TypeError, "resources takes a dict"),
        ({"setup_timeout": 0}, fanfold.InputError, "setup_timeout takes"),
        ({"output": "-"}, fanfold.InputError, "standard streams"),
        ({"output": "out/", "resume": True}, fanfold.InputError, "resume needs"),
        ({"label_selector": {"a b": "c"}}, fanfold.InputError, "cannot reserve"),
    ],
)
def test_bad_keywords_are_refused_before_anything_is_reserved(ray, keywords, error, message):
    groups_before = len(ray.util.placement_group_table())
    with pytest.raises(error, match=message):
        fanfold.ray.shuffle(ray.data.from_arrow(sales(rows=10)), by="key", **keywords)
    assert len(ray.util.placement_group_table()) == groups_before


def test_an_unknown_function_is_refused_before_the_input_is_read(ray):
    with pytest.raises(fanfold.InputError, match="did you mean `ols`"):
        fanfold.ray.apply("olss", gated(ray, sales(), "gate"), by="key")
    assert os.listdir() == []


def test_a_reservation_that_cannot_be_met_names_the_ranks(ray):
    with pytest.raises(fanfold.JobError, match="timed out after 0.2 s, with ranks 0, 1, 2 still waiting for .*ssd"):
        fanfold.ray.shuffle("in.parquet", by="key", ranks=3, resources={"ssd": 1}, setup_timeout=0.2)


def test_ctrl_c_ends_the_ranks_and_the_reading(ray):
    def interrupt(stage, done, total):
        if total > 0 and Path("gate.reached").exists():
            signal.raise_signal(signal.SIGINT)

    dataset = gated(ray, sales(), "gate")
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            fanfold.ray.shuffle(dataset, progress=interrupt, **JOB)
        wait_until(lambda: "fanfold-feed" not in [thread.name for thread in threading.enumerate()])
    finally:
        signal.signal(signal.SIGINT, handler)
        Path("gate").touch()
    assert not dataset.context.execution_options.preserve_order
