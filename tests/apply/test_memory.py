"""apply on tables, partitions, groups and results that are larger than its memory."""

import json

import numpy as np
import pyarrow as pa
import pytest

MIB = 2**20


@pytest.fixture
def stats(tmp_path):
    """What a job that was given `*stats.flags` wrote."""

    def read():
        return json.loads((tmp_path / "stats.json").read_text())

    read.flags = ["--stats-json", "stats.json", "--overwrite"]
    return read


@pytest.mark.parametrize("shape", [[], ["--wide"], ["--per-row", "doubled,total"]])
@pytest.mark.parametrize("as_text", [False, True])
def test_results_are_the_same_under_any_limit(apply, save, stats, shape, as_text):
    random = np.random.default_rng(6)
    keys = random.integers(0, 3000, 120_000)
    x = pa.array(random.random(len(keys)) - 0.002, mask=random.random(len(keys)) < 0.05)
    save("t.parquet", {"k": keys.astype(str) if as_text else keys, "x": x, "t": random.integers(0, 9, len(keys))})
    job = ["f.dml:checked", "t.parquet", "--by", "k", "--arg", "X=x", "--order-by", "t", "--drop-nulls", *shape]
    expected = apply(*job, *stats.flags, status=3)
    warnings = apply.stderr.splitlines()[:-1]
    assert stats()["rows_spilled"] == 0
    for memory, threads in [("64KiB", 1), ("1MiB", 4), ("8MiB", 2)]:
        assert apply(*job, *stats.flags, "--memory", memory, "--threads", threads, status=3) == expected
        assert apply.stderr.splitlines()[:-1] == warnings
        assert stats()["rows_spilled"] > 0


@pytest.fixture
def one_huge_group(save):
    keys = np.where(np.arange(200_000) % 2 == 0, 500, np.arange(200_000) % 1000)
    x = pa.array(np.ones(len(keys)), mask=np.arange(len(keys)) == 10)
    return ["f.dml:total", save("t.parquet", {"k": keys, "x": x}), "--by", "k", "--arg", "X=x", "--drop-nulls"]


def test_a_group_that_cannot_fit_fails_with_its_key_and_size(apply, refused, one_huge_group):
    result = apply(*one_huge_group, "--memory", "2MiB", status=3).to_pylist()
    [failed] = [row for row in result if row["_error"]]
    assert (failed["k"], failed["total"], failed["_rows"]) == (500, None, 99_999)
    assert failed["_error"].startswith("the group's 100,000 rows need 5.1 MiB, and --memory leaves 1.3 MiB")
    assert [row["total"] for row in result if not row["_error"]] == [200] * 500
    assert "the first is k=500: the group's 100,000 rows" in apply.stderr

    assert "in the group k=500" in refused(*one_huge_group, "--memory", "2MiB", "--strict", status=1)
    assert apply(*one_huge_group, "--memory", "8MiB")["total"].to_pylist().count(99_999) == 1


def test_each_row_of_such_a_group_says_so(apply, one_huge_group):
    for row in apply(*one_huge_group, "--memory", "2MiB", "--per-row", "total", status=3).to_pylist():
        assert row["total"] == (None if row["k"] == 500 else 200)
        assert (row["_error"] is not None) == (row["k"] == 500 and row["x"] is not None)


@pytest.mark.parametrize("shape", [[], ["--per-row", "seen"]])
def test_memory_holds_for_millions_of_tiny_groups(apply, save, stats, measures_memory, shape):
    keys = np.random.default_rng(7).permutation(3_000_000)
    job = ["--by", "k", "--arg", "X=k", *shape, "--memory", "32MiB", "--threads", 2, *stats.flags]
    apply("f.dml:echo", save("small.parquet", {"k": keys[:10]}), *job)
    program = stats()["peak_memory"]

    result = apply("f.dml:echo", save("t.parquet", {"k": keys}, row_group_size=100_000), *job)
    assert not measures_memory or stats()["peak_memory"] < program + 64 * MIB
    assert np.array_equal(result["k"], keys if shape else np.arange(len(keys)))
    assert np.array_equal(result["seen"] if shape else result["seen"].combine_chunks().flatten(), result["k"])
