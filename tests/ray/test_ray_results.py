"""Jobs on two Ray nodes give the rows of local ones."""

import json
import os
import re
import threading
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from rank_processes import wait_until
from ray_support import OLS, blocks_in, cut, gated, once, rows_in, sales

import fanfold

ROWS = 2_100_000  # for which `apply` writes two files


def local_partitions(data, **keywords):
    return [part.to_arrow() for part in fanfold.shuffle(data, **keywords)]


def test_a_shuffle_has_a_block_for_each_partition_and_keeps_the_order_of_a_late_block(ray):
    table, shown = sales(keys=5), []
    dataset = gated(ray, table, "gate", held=0)

    def open_after_a_later_block():
        try:
            wait_until(lambda: list(Path().glob("gate.[1-3]")))
        finally:
            Path("gate").touch()

    # Ray spreads a group only over the nodes that have room, and earlier tests' workers give up their CPUs late.
    wait_until(lambda: ray.available_resources().get("CPU") == 4)
    opener = threading.Thread(target=open_after_a_later_block, daemon=True)
    opener.start()
    result = fanfold.ray.shuffle(dataset, by="key", partitions=12, progress=lambda *step: shown.append(step))
    opener.join()

    blocks = blocks_in(ray, result)
    assert blocks == local_partitions(table, by="key", partitions=12)
    assert any(len(block) == 0 for block in blocks)
    assert all(block.schema.equals(table.schema, check_metadata=True) for block in blocks)
    assert not dataset.context.execution_options.preserve_order
    assert not ray.data.DataContext.get_current().execution_options.preserve_order

    assert list(dict.fromkeys(stage for stage, _, _ in shown)) == ["shuffle", "reduce"]
    report = fanfold.ray.report_of(result)
    assert len(set(report.nodes)) == len(report.nodes) == 2
    assert (report.shuffle.blocks, report.shuffle.rows, report.local_blocks) == (4, len(table), 4)
    assert (report.reduce.blocks, report.reduce.rows, report.restarts) == (12, len(table), 0)


def test_models_come_in_key_order_and_score_rows_from_a_dataset_and_a_local_table(ray):
    table = sales()
    dataset = ray.data.from_arrow(cut(table, 5))
    models = fanfold.ray.apply("ols", dataset, by="key", args=OLS)
    expected = fanfold.apply("ols", table, by="key", args=OLS)
    assert rows_in(ray, models) == expected.to_arrow()
    first = table.filter(pa.compute.equal(table["key"], 0))
    design = np.column_stack([first["a"], first["b"], np.ones(len(first))])
    assert models.take(1)[0]["B"] == pytest.approx(np.linalg.lstsq(design, first["y"].to_numpy())[0])

    scoring = {"by": "key", "per_row": "prediction"}
    scores = fanfold.apply("olsPredict", table, with_=expected, **scoring).to_arrow()
    for stored, ranks in [(models, 2), (expected, 1)]:
        assert rows_in(ray, fanfold.ray.apply("olsPredict", dataset, with_=stored, ranks=ranks, **scoring)) == scores


def test_files_to_files_and_to_hash_partitions_by_relative_paths(ray, capsys):
    os.mkdir("in")
    for number, piece in enumerate(cut(sales(), 3)):
        pq.write_table(piece, f"in/{number}.parquet")
    job = {"by": "key", "partitions": 5, "sort": True}
    report = fanfold.ray.shuffle("in/*.parquet", output="out/", stats=True, stats_json="stats.json", **job)
    fanfold.shuffle("in/*.parquet", output="local/", **job)
    assert sorted(os.listdir("out")) == sorted(os.listdir("local"))
    assert all(Path("out", name).read_bytes() == Path("local", name).read_bytes() for name in os.listdir("out"))
    assert report.job.files == 5
    assert json.loads(Path("stats.json").read_text()) == report.job.statistics
    assert str(report) in capsys.readouterr().err

    Path("formula.csv").write_text("key\n=1\n")
    fanfold.ray.shuffle("formula.csv", by="key", output="safe.csv", spreadsheet_safe=True)
    assert Path("safe.csv").read_text() == "key\n'=1\n"

    many = pa.concat_tables([sales().drop_columns("note")] * (ROWS // len(sales()))).combine_chunks()
    pq.write_table(many, "many.parquet", row_group_size=ROWS // 6)
    fanfold.apply("ols", "many.parquet", by="key", args=OLS, output="models/")
    result = fanfold.ray.apply("ols", "many.parquet", by="key", args=OLS, by_partition=True, ranks=3)
    expected = [pq.read_table(path).to_pylist() for path in sorted(Path("models").glob("*.parquet"))]
    assert len(expected) > 1
    assert [block.to_pylist() for block in blocks_in(ray, result)] == expected


def test_scripts_reach_nodes_that_lack_them_and_groups_print_here(ray, capsys, monkeypatch):
    os.mkdir("work")
    Path("twice.dml").write_text("twice = function(Double x) return (Double y) { y = 2 * x }")
    monkeypatch.chdir("work")
    Path("fit.dml").write_text(
        'source("../twice.dml") as shared\n'
        "other = function() return (Double s) { s = 0 }\n"
        "fit = function(Matrix[Double] X) return (Double s) {\n"
        '  print("rows " + nrow(X)); s = shared::twice(sum(X))\n'
        '  if (nrow(X) < 100) stop("few")\n'
        "}"
    )
    table, job = sales(keys=3), {"by": "key", "args": {"X": "a"}}
    with pytest.warns(fanfold.JobWarning, match="fail"):
        expected = fanfold.apply("fit.dml:fit", table, **job).to_arrow()
    printed = sorted(line for line in capsys.readouterr().err.splitlines() if re.search(r"rows \d+$", line))

    def remove_scripts():
        os.remove("fit.dml")
        os.remove("../twice.dml")

    with pytest.warns(fanfold.JobWarning, match="fail"):
        result = fanfold.ray.apply("fit.dml:fit", ray.data.from_arrow(table), progress=once(remove_scripts), **job)
    assert not os.path.exists("fit.dml")
    assert rows_in(ray, result) == expected
    assert len(printed) == 4
    assert set(printed) <= set(capsys.readouterr().err.splitlines())


@pytest.mark.filterwarnings("ignore:column `extra` is read as null")
def test_pandas_blocks_with_differing_columns_on_a_chosen_node_with_all_its_cpus(ray):
    import pandas as pd

    frames = [
        pd.DataFrame({"key": np.array([1, 2, 3], "int32"), "x": [0.5, 1.5, 2.5]}),
        pd.DataFrame(),
        pd.DataFrame({"x": [3.5, 4.5], "key": [2**40, 1], "extra": [7, 8]}),
    ]
    result = fanfold.ray.shuffle(
        ray.data.from_pandas(frames), by="key", partitions=1, sort=True, label_selector={"test-node": "1"}, num_cpus=2
    )
    assert rows_in(ray, result).to_pydict() == {
        "key": [1, 1, 2, 3, 2**40],
        "x": [0.5, 4.5, 1.5, 2.5, 3.5],
        "extra": [None, 8, None, None, 7],
    }
    [node] = [node["NodeID"] for node in ray.nodes() if node["Labels"]["test-node"] == "1"]
    assert fanfold.ray.report_of(result).nodes == (node,)


def test_tensor_columns_keep_their_type_on_a_rank_that_was_dealt_no_block(ray):
    images = np.arange(240.0).reshape(20, 3, 4)
    dataset = ray.data.from_items(
        [{"key": number, "image": images[number]} for number in range(20)], override_num_blocks=1
    )
    result = fanfold.ray.shuffle(dataset, by="key", partitions=2)
    assert [block.schema for block in blocks_in(ray, result)] == [dataset.schema().base_schema] * 2
    assert all(np.array_equal(row["image"], images[row["key"]]) for row in result.take_all())
    assert result.count() == 20


def test_a_block_takes_no_more_of_the_store_than_its_rows(ray):
    table = sales(rows=100_000)
    for block in (table, table.slice(5, 10)):
        stored = ray.get(ray.put(fanfold.ray._rank._for_store(block)))
        assert stored == block
        assert stored.get_total_buffer_size() < 2 * block.nbytes


def test_empty_datasets(ray):
    table = sales()
    empty = fanfold.ray.shuffle(ray.data.from_arrow(table.slice(0, 0)), by="key", partitions=3)
    assert blocks_in(ray, empty) == [table.slice(0, 0)] * 3
    unknown = fanfold.ray.shuffle(ray.data.from_items([]), by="key", partitions=3, ranks=1)
    assert (unknown.count(), unknown.num_blocks()) == (0, 3)


def test_ranks_give_way_to_tasks_that_need_their_cpus(ray, monkeypatch):
    """Each rank holds one CPU of its node's two, and each task needs both."""
    monkeypatch.setattr("fanfold.ray._driver.PATIENCE_SECONDS", 0.1)
    dataset = ray.data.from_arrow(sales()).map_batches(lambda rows: rows, batch_format="pyarrow", num_cpus=2)
    result = fanfold.ray.shuffle(dataset, by="key", partitions=2, max_restarts=0)
    assert blocks_in(ray, result) == local_partitions(sales(), by="key", partitions=2)


def test_on_a_device_there_is_an_actor_for_each_gpu(ray, cluster):
    table, job = sales(), {"by": "key", "partitions": 4, "sort": True}
    pq.write_table(table, "t.parquet", row_group_size=1000)
    with cluster.extra_node(cpus=2, gpus=2):
        wait_until(lambda: ray.cluster_resources().get("GPU") == 2)
        report = fanfold.ray.shuffle("t.parquet", **job, output="out/", device="thrust-host", device_memory="1MiB")
    wait_until(lambda: "GPU" not in ray.cluster_resources())
    assert [*map(pq.read_table, sorted(Path("out").glob("part-*")))] == local_partitions(table, **job)
    device = report.job.statistics["device"]
    assert sorted(device["name"].split(", ")) == ["host twin 0", "host twin 1"]
    assert (len(report.nodes), device["pool_bytes"], device["rows_sorted"]) == (2, 2 << 20, len(table))
