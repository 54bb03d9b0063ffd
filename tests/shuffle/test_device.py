"""What only a job on a device has: its pool and spills, its GPUs, its exchange and its refusals. On the host twin."""

import json
import resource

import numpy as np
import pyarrow as pa
import pytest
from launchers import on_ranks

ROWS = 60_000
SORTED = ["t.parquet", "--by", "k", "--partitions", 6, "--sort"]


@pytest.fixture(autouse=True)
def device(monkeypatch, save_table):
    monkeypatch.setenv("FANFOLD_DEVICE", "thrust-host")
    keys = np.random.default_rng(1).integers(0, 5000, ROWS)
    save_table("t.parquet", {"k": keys, "n": np.arange(ROWS), "word": pa.array(keys * 7919).cast(pa.string())}, 5000)


@pytest.fixture
def as_on_cpu(shuffle):
    """Runs a job with flags for the device, checks it against the CPU's, and returns the device's statistics."""

    def run(job, *flags):
        shuffle(*job, "--device", "cpu")
        expected = shuffle.written()
        assert shuffle.stats["device"] == {"kind": "cpu"}
        shuffle(*job, *flags)
        assert shuffle.written() == expected
        return shuffle.stats["device"]

    return run


@pytest.mark.parametrize("job", [SORTED, SORTED[:-1]], ids=["sorted", "unsorted"])
@pytest.mark.parametrize(
    ("limit", "memory", "to_host", "to_disk"),
    [("auto", "1GiB", False, False), ("500KiB", "1GiB", True, False), ("500KiB", "256KiB", True, True)],
)
def test_chunks_spill_one_level_after_the_other(as_on_cpu, job, limit, memory, to_host, to_disk):
    stats = as_on_cpu([*job, "--memory", memory], "--device-memory", "32MiB", "--device-spill-limit", limit)
    assert (stats["bytes_spilled_to_host"] > 0, stats["bytes_spilled_to_disk"] > 0) == (to_host, to_disk)
    assert (stats["pool_bytes"], stats["batches_split"], stats["rows_partitioned"]) == (32 << 20, 0, ROWS)
    assert 0 < stats["peak_bytes"] <= stats["pool_bytes"]


@pytest.mark.parametrize("threads", [1, 6])
def test_a_pool_too_small_for_a_batch_or_a_partition_splits_and_merges(as_on_cpu, shuffle, threads):
    stats = as_on_cpu([*SORTED, "--threads", threads], "--device-memory", "128KiB")
    assert stats["batches_split"] > 0
    assert stats["rows_sorted"] == ROWS
    assert shuffle.stats["runs_merged"] > 6


def test_only_a_row_that_cannot_fit_is_an_error(fanfold, as_on_cpu, save_table, tmp_path):
    job = [save_table("wide.parquet", {"k": [2, 1, 2], "text": ["a", "b" * 400_000, "c"]}), "--by", "k", "--sort"]
    done = fanfold("shuffle", *job, "--device-memory", "256KiB", "-o", "out/", status=1)
    assert "a single row" in done.stderr
    assert "pool of 256 KiB; raise --device-memory" in done.stderr
    assert not (tmp_path / "out").exists()
    as_on_cpu([*job, "--memory", "64KiB"], "--device-memory", "1MiB")


@pytest.mark.parametrize("columns", ["k,n", "k,word"])
@pytest.mark.parametrize(
    ("transport", "direct", "route"),
    [("ucx", 1, "device to device"), ("ucx", 0, "pinned host memory"), ("threads", 1, "pinned host memory")],
)
def test_the_statistics_say_how_chunks_crossed(as_on_cpu, shuffle, monkeypatch, columns, transport, direct, route):
    monkeypatch.setenv("FANFOLD_TWIN_DIRECT", str(direct))
    stats = as_on_cpu([*SORTED, "--columns", columns], "--ranks", 3, "--transport", transport, "--stats")
    assert stats["exchange"] == route
    assert f"  device exchange     {route}\n" in shuffle.stderr
    assert sum(rank["bytes_sent"] for rank in shuffle.stats["by_rank"]) > shuffle.stats["bytes_shuffled"] / 2


def test_a_chunk_too_large_to_go_directly_goes_through_the_host(as_on_cpu, monkeypatch):
    monkeypatch.setenv("FANFOLD_TWIN_DIRECT", "1")
    job = ["t.parquet", "--by", "k", "--partitions", 1, "--columns", "k,n,word"]
    assert "pinned host memory" in as_on_cpu(job, "--ranks", 2, "--device-memory", "1MiB")["exchange"]


@pytest.mark.parametrize(
    ("visible", "flags", "ranks", "gpus"),
    [(None, [], 3, [0, 1, 2]), ("2,0", [], 2, [2, 0]), ("1", ["--ranks", 2], 2, [1]), (None, ["--ranks", 1], 1, [0])],
)
def test_each_rank_takes_a_gpu(as_on_cpu, shuffle, monkeypatch, visible, flags, ranks, gpus):
    monkeypatch.setenv("FANFOLD_TWIN_GPUS", "3")
    monkeypatch.setenv("FANFOLD_TWIN_MEMORY", "10MiB")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    stats = as_on_cpu(SORTED, *flags)
    assert shuffle.stats["ranks"] == ranks
    assert stats["name"] == ", ".join(f"host twin {number}" for number in gpus)
    # Ranks that share a GPU divide it.
    assert stats["pool_bytes"] == len(gpus) * (8 << 20)


def test_ranks_under_a_launcher_take_a_gpu_each(fanfold, monkeypatch, tmp_path):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    job = ["shuffle", *SORTED, "-o", "out/", "--stats-json", "stats.json"]
    on_ranks(fanfold, "mpi", 2, *job, variables={"FANFOLD_TWIN_GPUS": "4", "FANFOLD_TWIN_DIRECT": "1"})
    stats = json.loads((tmp_path / "stats.json").read_text())["device"]
    assert (stats["name"], stats["exchange"]) == ("host twin 0, host twin 1", "pinned host memory")


@pytest.mark.parametrize(
    ("flags", "variables", "status", "cause"),
    [
        ([], {"FANFOLD_TWIN_GPUS": "0"}, 2, "finds no GPU"),
        (["--ranks", 2], {"FANFOLD_TWIN_GPUS": "2", "CUDA_VISIBLE_DEVICES": ""}, 2, 'CUDA_VISIBLE_DEVICES=""'),
        (["--device", "cuda"], {"FANFOLD_CUDA_LIBRARY": "./none.so"}, 2, "cannot load fanfold's CUDA module"),
        (["--device", "cuda", "--ranks", 2], {"FANFOLD_CUDA_LIBRARY": "libm.so.6"}, 2, "is not the CUDA module"),
        # Whether it is the module, the driver or the GPU that this machine lacks.
        (["--device", "cuda"], {"CUDA_VISIBLE_DEVICES": ""}, 2, "--device cuda: "),
        (["--device", "gpu"], {}, 2, "--device takes cpu or cuda, but was given `gpu`"),
        (["--device", "cpu", "--device-memory", "1GiB"], {}, 2, "--device-memory needs --device cuda"),
        (["--device-memory", "8"], {}, 2, "--device-memory 8 B is too little"),
        (["--device-memory", "1MiB", "--device-spill-limit", "2MiB"], {}, 2, "is more than the whole pool"),
        (["--device-memory", "1GiB"], {}, 1, "which has 256 MiB free; lower --device-memory"),
    ],
)
def test_a_refusal_names_its_cause_and_touches_no_output(fanfold, monkeypatch, flags, variables, status, cause):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    old = fanfold.folder / "old.csv"
    old.write_text("kept")
    done = fanfold("shuffle", *SORTED, *flags, "-o", "old.csv", "--overwrite", status=status)
    assert done.stderr.count("error:") == 1
    assert cause in done.stderr
    assert not variables or "or use --device cpu" in done.stderr
    assert old.read_text() == "kept"
    assert sorted(path.name for path in fanfold.folder.iterdir()) == ["old.csv", "t.parquet"]


@pytest.mark.parametrize(("first", "second"), [("cpu", "thrust-host"), ("thrust-host", "cpu")])
def test_a_job_resumes_on_another_device(fanfold, shuffle, save_table, read_parts, tmp_path, first, second):
    # The one large partition comes late, and does not fit the limit on files.
    job = ["skewed.parquet", "--by", "k", "--partitions", 8, "--sort", "--threads", 1]
    save_table("skewed.parquet", {"k": np.arange(100)})
    late = shuffle(*job)[5]["k"][0].as_py()
    keys = np.concatenate([np.arange(100), np.full(50_000, late)])
    save_table("skewed.parquet", {"k": keys, "x": np.random.default_rng(2).random(len(keys))})

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    fanfold("shuffle", *job, "--device", first, "-o", "out/", status=1, preexec_fn=limit_files)
    fanfold("shuffle", *job, "--device", second, "-o", "out/", "--resume", "--stats-json", "stats.json")
    assert json.loads((tmp_path / "stats.json").read_text())["partitions_kept"] == 5
    assert read_parts("out") == shuffle(*job)
