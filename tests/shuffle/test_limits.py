"""Tables that are large for the memory, the descriptors or the disk that a shuffle is allowed."""

import contextlib
import json
import os
import resource
import subprocess
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

MIB = 2**20


def limited(kind, most):
    return lambda: resource.setrlimit(kind, (most, most))


@pytest.fixture
def small_gpu(device, monkeypatch):
    """One that keeps next to nothing from the disk."""
    monkeypatch.setenv("FANFOLD_TWIN_MEMORY", "1MiB")


def numbered(rows, keys, **columns):
    return {"k": np.random.default_rng(5).integers(0, keys, rows), "n": np.arange(rows), **columns}


@pytest.mark.parametrize("ranks", [1, 5])
def test_thousands_of_partitions_need_few_descriptors(fanfold, save_table, tmp_path, ranks):
    save_table("t.parquet", numbered(200_000, 20_000), 20_000)
    flags = ["--partitions", 5000, "--sort", "--memory", "2MiB", "--ranks", ranks, "--threads", 8, "-o", "out/"]
    fanfold("shuffle", "t.parquet", "--by", "k", *flags, preexec_fn=limited(resource.RLIMIT_NOFILE, 64))
    assert len(list((tmp_path / "out").iterdir())) == 5001
    rows = pl.read_parquet(tmp_path / "out/*.parquet", include_file_paths="file")
    assert rows.sort("n").drop("file").equals(pl.read_parquet(tmp_path / "t.parquet"))
    assert rows.equals(rows.sort("file", "k", "n"))
    assert rows.select("k", "file").n_unique() == rows["k"].n_unique()


def test_many_threads_need_few_descriptors(shuffle, save_table):
    save_table("t.parquet", numbered(100_000, 20_000), 20_000)
    flags = ["--by", "k", "--partitions", 300, "--sort", "--threads", 128]
    assert shuffle("t.parquet", *flags, preexec_fn=limited(resource.RLIMIT_NOFILE, 64)) == shuffle("t.parquet", *flags)


def test_no_row_is_lost_just_past_65536_partitions(fanfold, save_table):
    save_table("t.parquet", {"k": np.arange(300_000)})
    done = fanfold("shuffle", "t.parquet", "--by", "k", "--partitions", 65_537, "--memory", "4MiB", text=False)
    batches = list(pa.ipc.open_stream(done.stdout))
    assert len(batches) == 65_537
    assert np.array_equal(np.sort(pa.Table.from_batches(batches)["k"]), np.arange(300_000))


@pytest.mark.parametrize("keys", [1, 1_000_000])
def test_memory_holds_for_a_table_or_a_key_many_times_its_size(shuffle, save_table, measures_memory, keys):
    columns = numbered(3_000_000, keys, padding=pa.repeat("x" * 40, 3_000_000))
    flags = ["--by", "k", "--partitions", 2, "--sort-by", "k,n:desc", "--memory", "32MiB", "--threads", 4]
    shuffle(save_table("small.parquet", pa.table(columns).slice(0, 10)), *flags)
    program = shuffle.stats["peak_memory"]

    parts = shuffle(save_table("t.parquet", columns, 100_000), *flags)
    assert shuffle.stats["bytes_shuffled"] > 7 * 32 * MIB
    assert shuffle.stats["runs_merged"] > 8
    assert not measures_memory or shuffle.stats["peak_memory"] < program + 64 * MIB
    assert sum(map(len, parts)) == 3_000_000
    for part in map(pl.from_arrow, parts):
        assert part.equals(part.sort("k", "n", descending=[False, True]))
        assert np.array_equal(part["k"], columns["k"][part["n"]])


def test_a_partition_may_hold_over_2_gib_of_text(fanfold, tmp_path):
    rows, text = 8300, "ab" * 2**17
    texts = pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), [text])
    pq.write_table(pa.table({"k": np.zeros(rows, int), "text": texts}), tmp_path / "t.parquet", store_schema=False)
    command = [fanfold.program, "shuffle", "t.parquet", "--by", "k", "--partitions", "1", "--memory", "256MiB", "-q"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        counts = [(len(batch), batch["text"][-1].as_py() == text) for batch in pa.ipc.open_stream(process.stdout)]
    assert process.returncode == 0
    assert sum(count for count, is_whole in counts if is_whole) == rows > 2**31 / len(text)


def spilled_bytes(process, folder):
    sizes = []
    for link in Path(f"/proc/{process.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if os.readlink(link).startswith(str(folder)):
                sizes.append(link.stat().st_size)
    return sum(sizes)


def test_a_slow_reader_is_waited_for_while_spill_space_is_released(fanfold, save_table, tmp_path, small_gpu):
    spill = tmp_path / "spill"
    spill.mkdir()
    save_table("t.parquet", numbered(2_000_000, 100_000))
    flags = ["--by", "k", "--partitions", "64", "--memory", "1MiB", "--spill-dir", spill, "-q"]
    spilled = {}
    with subprocess.Popen(
        [fanfold.program, "shuffle", "t.parquet", *flags], cwd=tmp_path, stdout=subprocess.PIPE
    ) as job:
        for item in pa.ipc.open_stream(job.stdout).iter_batches_with_custom_metadata():
            if (partition := int(item.custom_metadata[b"fanfold.partition"])) in (0, 40):
                spilled[partition] = spilled_bytes(job, spill)
                assert not list(spill.iterdir())
    assert job.returncode == 0
    assert spilled[0] > 30 * MIB
    assert 0 < spilled[40] <= 0.51 * spilled[0]


@pytest.mark.parametrize("ranks", [1, 4])
def test_a_full_disk_while_spilling_ends_all_ranks_with_the_cause(fanfold, save_table, tmp_path, small_gpu, ranks):
    save_table("t.parquet", numbered(1_000_000, 1000), 50_000)
    flags = ["--by", "k", "--partitions", 8, "--memory", "1MiB", "--spill-dir", ".", "--ranks", ranks, "-o", "out/"]
    done = fanfold("shuffle", "t.parquet", *flags, status=1, preexec_fn=limited(resource.RLIMIT_FSIZE, MIB))
    assert done.stderr.startswith("fanfold: error: cannot write a spill file in `.`: File too large; --spill-dir")
    assert [path.name for path in tmp_path.iterdir()] == ["t.parquet"]


@pytest.mark.parametrize(
    "flags", [["--ranks", 8, "--transport", "threads"], ["--ranks", 4], ["--threads", 32], ["--hive"]]
)
def test_memory_holds_however_the_work_is_divided(fanfold, save_table, tmp_path, measures_memory, flags):
    save_table("t.parquet", numbered(6_000_000, 200, padding=pa.repeat("x" * 40, 6_000_000)), 100_000)
    job = ["--by", "k", "--partitions", 8, "--sort", "--memory", "256MiB", "-o", "out/", "--stats-json", "stats.json"]
    fanfold("shuffle", "t.parquet", *job, *flags)
    stats = json.loads((tmp_path / "stats.json").read_text())
    assert stats["rows_spilled"] > 0
    # Each process has the program and its libraries on top of its share.
    processes = 1 if "threads" in flags else stats["ranks"]
    assert not measures_memory or max(rank["peak_memory"] for rank in stats["by_rank"]) < (256 / processes + 128) * MIB


def test_a_wide_table_is_not_cut_into_row_groups_too_small_for_their_footer(shuffle, save_table):
    save_table("t.parquet", {f"c{number}": np.arange(3000) for number in range(1000)})
    shuffle("t.parquet", "--by", "c0", "--memory", "8MiB")
    assert pq.read_metadata(shuffle.folder / "part-00000.parquet").num_row_groups == 1
