"""The shuffle command's flags, messages and statistics."""

import io

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

SALES = {"Store": [2, 1, 2, None, 1], "day": [3, 2, 1, 5, None], "note": ["a", "b", "c", "d", "e"]}


@pytest.fixture
def sales(save_table):
    return save_table("sales.parquet", SALES)


@pytest.mark.parametrize(
    ("flags", "notes"),
    [
        ([], "abcde"),
        (["--sort"], "beacd"),
        (["--sort-by", "day"], "cbade"),
        (["--sort-by", "day:desc"], "dabce"),
        (["--sort-by", "store : DESC, `day`:asc"], "cabed"),
        (["--sort", "--sort-by", "note:desc"], "ebcad"),
    ],
)
def test_orders(shuffle, sales, flags, notes):
    [part] = shuffle(sales, "--by", "Store", *flags)
    assert "".join(part["note"].to_pylist()) == notes


def test_columns_may_leave_out_the_key_and_be_in_any_letter_case(shuffle, sales):
    [part] = shuffle(sales, "--by", "STORE", "--sort", "--columns", "Note,day")
    assert part.to_pydict() == {"note": list("beacd"), "day": [2, None, 3, 1, 5]}


@pytest.mark.parametrize(("rows", "partitions"), [(0, 1), (2**20, 1), (2**20 + 1, 2), (3 * 2**20, 4)])
def test_the_default_partition_count_follows_the_rows_alone(shuffle, save_table, rows, partitions):
    save_table("t.parquet", {"k": np.arange(rows, dtype=np.int8)})
    assert len(shuffle("t.parquet", "--by", "k", "--threads", 3, "--ranks", 5, "--memory", "8MiB")) == partitions


@pytest.mark.parametrize("stream", [False, True])
def test_empty_inputs_and_more_ranks_than_files_give_every_partition_the_schema(shuffle, save_table, stream):
    empty = pa.table(SALES).slice(0, 0)
    parts = shuffle(save_table("t.parquet", empty), "--by", "day", "--partitions", 3, "--ranks", 5, stream=stream)
    assert parts == [empty] * 3


def test_a_single_file_has_the_partitions_in_order(shuffle, fanfold, save_table, tmp_path):
    # The first partition is by far the slowest to sort, so the others complete before it.
    keys = np.arange(2000)
    [first, *_] = shuffle(save_table("keys.parquet", {"k": keys}), "--by", "k", "--partitions", 16)
    keys = np.r_[keys, np.random.default_rng(1).choice(first["k"].to_numpy(), 300_000)]
    job = [save_table("t.parquet", {"k": keys, "n": np.arange(len(keys))}), "--by", "k", "--partitions", 16, "--sort"]
    parts = shuffle(*job)
    assert shuffle(*job, "--threads", 8, stream=True) == parts
    fanfold("shuffle", *job, "--threads", 8, "--ranks", 3, "-o", "all.parquet")
    assert pq.read_table(tmp_path / "all.parquet") == pa.concat_tables(parts)


def test_one_shuffle_can_be_piped_into_another(fanfold, sales):
    stream = fanfold("shuffle", sales, "--by", "day", "--partitions", 4, text=False).stdout
    done = fanfold("shuffle", "-", "--by", "note", "--sort", input=stream, text=False)
    assert pa.ipc.open_stream(io.BytesIO(done.stdout)).read_all().to_pydict() == SALES


def test_statistics_count_what_went_in_and_out(shuffle, save_table, tmp_path):
    keys = np.r_[np.arange(50_000), np.full(150_000, 7)]
    save_table("t.parquet", {"k": keys})
    parts = shuffle("t.parquet", "--by", "k", "--partitions", 10, "--sort", "--memory", "1MiB", "--stats")
    stats, rows = shuffle.stats, [len(part) for part in parts]
    assert stats["rows_in"] == stats["rows_shuffled"] == stats["rows_out"] == 200_000
    assert stats["bytes_in"] == (tmp_path / "t.parquet").stat().st_size
    assert stats["bytes_out"] == sum(path.stat().st_size for path in shuffle.folder.iterdir())
    assert stats["rows_spilled"] > 200_000
    assert stats["bytes_spilled"] / stats["rows_spilled"] == stats["bytes_shuffled"] / stats["rows_shuffled"]
    assert stats["runs_merged"] > 1
    assert (stats["largest_partition"]["number"], stats["largest_partition"]["rows"]) == (np.argmax(rows), max(rows))
    assert stats["skew"] == pytest.approx(max(rows) / np.mean(rows))
    assert stats["memory_limit"] == 2**20 < stats["peak_memory"]
    assert list(stats["phase_seconds"]) == ["open", "shuffle", "write", "publish"]
    assert f"warning: the keys are skewed: partition {np.argmax(rows)} has {max(rows):,} rows" in shuffle.stderr
    assert f"number {np.argmax(rows)}, skew {stats['skew']:.2f}" in shuffle.stderr


@pytest.mark.parametrize(("size", "limit"), [("256MiB", 2**28), ("1.5g", 3 * 2**29), ("500 MB", 5 * 10**8)])
def test_sizes(shuffle, sales, size, limit):
    shuffle(sales, "--by", "day", "--memory", size)
    assert shuffle.stats["memory_limit"] == limit
    assert shuffle.stats["rows_spilled"] == 0


def test_a_terminal_gets_two_progress_bars_and_no_binary_table(on_terminal, sales):
    lines = on_terminal("stderr", "shuffle", sales, "--by", "day", "-o", "out").splitlines(keepends=True)
    last_drawn = [line.removeprefix("\x1b[K") for line in lines if line.endswith("\n")]
    assert [line.split()[0] for line in last_drawn] == ["shuffle", "write", "shuffle:"]
    assert all("100%  5 of 5 rows" in line for line in last_drawn[:2])
    assert on_terminal("stdout", "shuffle", sales, "--by", "day", status=2) == ""


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--by", "stor"], "--by: `sales.parquet` has no column `stor`; did you mean `Store`?"),
        (["--by", "day,DAY"], "--by: the list names `day` twice"),
        (["--columns", "notes"], "--columns: `sales.parquet` has no column `notes`; did you mean `note`?"),
        (["--sort-by", "days"], "--sort-by: `sales.parquet` has no column `days`"),
        (["--sort-by", "day:down"], "`:down`, which is neither `:asc` nor `:desc`"),
        (["--sort", "--sort-by", "day:desc"], "leave --sort out"),
        (["--partitions", "0"], "--partitions"),
        (["--partitions", "100001"], "100000"),
        (["--hash", "hive"], "--hash takes fanfold, spark or iceberg"),
        (["--hive", "--columns", "day"], "leaves no column to write"),
        (["--hive", "-o", "out.parquet"], "--hive writes folders"),
        (["--memory", "256"], "give it a unit"),
        (["--memory", "0"], "--memory takes a size"),
        (["--memory", "nan"], "--memory takes a size"),
        (["--memory", "1 bushel"], "--memory takes a size"),
        (["--spill-dir", "nowhere"], "--spill-dir: cannot write in `nowhere`: No such file"),
        (["--stats-json", "sales.parquet", "--overwrite"], "which holds no statistics"),
        (["--stats-json", "sales.parquet", "--resume"], "which holds no statistics"),
        (["--stats-json", "./o.csv", "-o", "o.csv", "--overwrite"], "is where the table goes"),
        (["--stats-json", "out/stats.json"], "is where the table goes"),
        (["--stats-json", "-", "-o", "-"], "is where the table goes"),
        (["-o", "sales.parquet", "--overwrite"], "would replace the input"),
    ],
)
def test_mistakes_are_named_and_leave_nothing(fanfold, sales, tmp_path, flags, message):
    defaults = [word for pair in [("--by", "day"), ("-o", "out/")] if pair[0] not in flags for word in pair]
    assert message in fanfold("shuffle", sales, *flags, *defaults, status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == [sales]


@pytest.mark.parametrize("flags", [["--by", "day", "--sort"], ["--by", "n", "--sort-by", "day"]])
def test_dates_that_are_ambiguous_are_not_sorted_on_a_guess(fanfold, shuffle, tmp_path, flags):
    (tmp_path / "t.csv").write_text("day,n\n01/02/2024,1\n02/01/2024,2\n")
    assert "--date-order" in fanfold("shuffle", "t.csv", *flags, "-o", "out/", status=2).stderr.splitlines()[-1]
    assert shuffle("t.csv", *flags, "--date-order", "dmy")[0]["n"].to_pylist() == [2, 1]
    assert shuffle("t.csv", *flags, "--date-order", "mdy")[0]["n"].to_pylist() == [1, 2]


def test_an_output_that_would_become_an_input_is_pointed_out(fanfold, save_table):
    save_table("in/t.parquet", SALES)
    assert "lies in the input folder `in`" in fanfold("shuffle", "in", "--by", "day", "-o", "in/out/").stderr
    assert "warning" not in fanfold("shuffle", "in", "--by", "day", "-o", "inner/").stderr


def test_spark_buckets_keys_of_mixed_widths_by_the_wider_type_and_says_so(shuffle, save_table):
    save_table("narrow.parquet", {"k": pa.array([1], pa.int32())})
    save_table("wide.parquet", {"k": pa.array([1], pa.int64())})
    for files in (["narrow.parquet", "wide.parquet"], ["wide.parquet", "narrow.parquet"]):
        parts = shuffle(*files, "--by", "k", "--hash", "spark", "--partitions", 101)
        assert len(parts[-1712319331 % 101]) == 2
        assert "hashing `k` as bigint" in shuffle.stderr
