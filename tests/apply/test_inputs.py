"""Files, folders, globs and pipes in each format, and files that disagree or are damaged."""

import datetime as dt
import gzip
import os
import random
import resource
import subprocess
import threading
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

TABLE = pa.table({"unused": [[1], [2], None], "x": [1.0, 2.0, 3.0], "k": ["b", "a", "b"]})
GROUPS = {"a": [2], "b": [1, 3]}
CSV = b"x,k\n1,b\n2,a\n3,b\n"
TOTAL = ["--by", "k", "--arg", "X=x"]


def as_parquet(table, **options):
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, **options)
    return sink.getvalue().to_pybytes()


def as_arrow(table, opener, batch_rows=2, **options):
    sink = pa.BufferOutputStream()
    with opener(sink, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, max_chunksize=batch_rows)
    return sink.getvalue().to_pybytes()


FILES = {
    "t.parquet": as_parquet(TABLE, row_group_size=1),
    "t.arrow": as_arrow(TABLE, pa.ipc.new_file),
    "t.feather": as_arrow(TABLE, pa.ipc.new_file, compression="lz4"),
    "t.arrows": as_arrow(TABLE, pa.ipc.new_stream, compression="zstd"),
    "t.csv": CSV,
    "t.TSV": CSV.replace(b",", b"\t"),
    "t.csv.gz": gzip.compress(CSV[:9]) + gzip.compress(CSV[9:]),
    "t.csv.zst": pa.compress(CSV, "zstd", asbytes=True),
}


@pytest.mark.parametrize("name", FILES)
def test_each_format_from_a_file_and_from_standard_input(groups, save, name):
    assert groups(save(name, FILES[name])) == GROUPS
    assert groups("-", input=FILES[name], text=False) == GROUPS


def test_a_named_pipe_can_be_read_for_per_row_output(apply, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[CSV], daemon=True).start()
    assert apply("f.dml:total", "pipe", *TOTAL, "--per-row", "total")["total"].to_pylist() == [4, 2, 4]


def test_folders_and_globs_are_read_in_order_of_name(groups, apply, save):
    for x, name in enumerate(["d/a.csv", "d/b/deep.csv", "d/c.csv", "d/_skipped/e.csv", "d/.hidden.csv"]):
        save(name, f"k,x\n1,{x}\n")
    save("d/no_extension", {"k": [1], "x": [9]})
    save("d/_SUCCESS", "")
    save("d/notes.md", "notes")
    assert groups("d") == {1: [0, 1, 2, 9]}
    assert "skipped 1 file in `d`" in apply.stderr
    assert groups("d/*.csv") == {1: [0, 2]}
    assert groups("d/c.csv", "d/[ab]*") == {1: [2, 0, 1]}


def test_more_files_than_descriptors(groups, save):
    for x in range(100):
        save(f"d/{x:03}.csv", f"k,x\n1,{2 * x}\n")
        save(f"d/{x:03}.parquet", {"k": [1], "x": [2 * x + 1]})
    found = groups("d", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)))
    assert found == {1: list(range(200))}


@pytest.mark.parametrize("opener", [pa.ipc.new_file, pa.ipc.new_stream])
@pytest.mark.parametrize("batch_rows", [50, 100_000])
def test_tiny_and_huge_batches(groups, save, opener, batch_rows):
    x = np.arange(100_000)
    save("t.arrow", as_arrow(pa.table({"k": x % 2 == 1, "x": x}), opener, batch_rows))
    assert groups("t.arrow") == {False: x[::2].tolist(), True: x[1::2].tolist()}


def test_empty_inputs_give_an_empty_table_with_every_column(apply, groups, save):
    result = apply("f.dml:total", save("none.parquet", TABLE.slice(0, 0)), *TOTAL)
    assert result.num_rows == 0
    assert result.schema.types == [pa.string(), pa.float64(), pa.int64(), pa.string()]
    assert groups(save("header.csv", "k,x\n")) == {}
    assert groups("none.parquet", "header.csv", save("nothing.csv", ""), save("t.csv", CSV)) == GROUPS


def test_columns_are_matched_by_name_and_missing_ones_are_null(groups, apply, save):
    save("a.parquet", {"k": [1], "x": [1]})
    save("b.parquet", {"extra": ["e"], "x": [2], "k": [1]})
    save("c.parquet", {"x": [3]})
    assert groups("a.parquet", "b.parquet", "c.parquet") == {1: [1, 2], None: [3]}
    assert "column `k` is read as null in `c.parquet`" in apply.stderr


NOON = dt.datetime(2024, 1, 1, 12)
WIDENINGS = [
    (pa.array([7], pa.int8()), pa.array([7], pa.uint16()), pa.int32()),
    (pa.array([7], pa.uint64()), pa.array([7], pa.int32()), pa.int64()),
    (pa.array([7]), pa.array([7], pa.float32()), pa.float64()),
    (pa.array([Decimal("1.5")]), pa.array([Decimal("1.50")], pa.decimal128(9, 2)), pa.decimal128(9, 2)),
    (pa.array([7]), pa.array([Decimal("7.0")]), pa.decimal128(21, 1)),
    (pa.array(["a"]), pa.array(["a"], pa.large_string()), pa.large_string()),
    (pa.array([NOON], pa.timestamp("ms")), pa.array([NOON], pa.timestamp("ns")), pa.timestamp("ns")),
    (
        pa.array([0], pa.timestamp("ms", "Asia/Tokyo")),
        pa.array([0], pa.timestamp("us", "UTC")),
        pa.timestamp("us", "UTC"),
    ),
    (pa.array([1], pa.date32()), pa.array([86_400_000], pa.timestamp("ms")), pa.timestamp("ms")),
    (pa.nulls(1), pa.array([None], pa.int16()), pa.int16()),
]


@pytest.mark.parametrize(("first", "second", "common"), WIDENINGS, ids=[str(case[2]) for case in WIDENINGS])
def test_key_types_are_widened_whichever_file_comes_first(apply, save, first, second, common):
    files = [save("a.parquet", {"k": first, "x": [1]}), save("b.parquet", {"k": second, "x": [0.5]})]
    for order in [files, files[::-1]]:
        result = apply("f.dml:total", *order, *TOTAL)
        assert result["k"].type == common
        assert result["total"].to_pylist() == [1.5]


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ([1], ["1"], "column `k` is int64 in `a.parquet` but string in `b.parquet`"),
        ([NOON], [NOON.replace(tzinfo=dt.UTC)], "is timestamp[us] in `a.parquet` but timestamp[us, tz=UTC] in"),
        ([2**53 + 1], [0.5], "cannot read column `k` of `a.parquet` as double"),
        ([-1], pa.array([2**63], pa.uint64()), "cannot read column `k` of `b.parquet` as int64"),
    ],
)
def test_keys_are_never_widened_with_loss(refused, save, first, second, message):
    files = [save("a.parquet", {"k": first, "x": [1]}), save("b.parquet", {"k": second, "x": [1]})]
    assert message in refused("f.dml:total", *files, *TOTAL)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("sale.csv", "cannot read `sale.csv`: no such file or folder; did you mean `sales.csv`?"),
        ("*.parquet", "no file matches `*.parquet`"),
        ("**/*.csv", "`**` in `**/*.csv` is not supported"),
        ("notes", "folder `notes` holds no Parquet, CSV, TSV or Arrow files"),
        ("scheme://folder/t.csv", "only local files can be read"),
    ],
)
def test_missing_inputs(refused, save, name, message):
    save("sales.csv", CSV)
    save("notes/a.md", "")
    assert message in refused("f.dml:total", name, *TOTAL)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.parquet", b"", "it is empty, and so not a Parquet file"),
        ("t.parquet", CSV, "does not start like a Parquet file"),
        ("t.arrow", CSV, "does not start like an Arrow IPC file"),
        ("t.csv", b"", "`t.csv` is empty"),
        ("t.xlsx", b"PK\x03\x04....", "it is a zip archive or an Excel workbook"),
        ("t.json", b'{"k": 1}', "it is JSON"),
        ("t.bin", bytes(range(256)), "holds a NUL byte"),
        ("t.arrows", FILES["t.arrows"] * 2, "its Arrow stream ends at byte"),
        ("t.csv", b"k,x,x\n1,2,3\n", "more than one column named `x`"),
    ],
    ids=range(9),
)
def test_files_that_are_not_tables(refused, save, name, content, message):
    assert message in refused("f.dml:total", save(name, content), *TOTAL)


@pytest.mark.parametrize("name", ["t.parquet", "t.arrow", "t.arrows", "t.csv.gz", "t.csv.zst"])
def test_truncated_files(refused, save, name):
    assert f"cannot read `{name}`" in refused("f.dml:total", save(name, FILES[name][:-12]), *TOTAL)


@pytest.mark.parametrize("name", ["t.parquet", "t.arrow", "t.arrows"])
def test_damage_anywhere_is_never_a_crash(fanfold, tmp_path, name):
    rng = random.Random(4)
    for _ in range(12):
        damaged = bytearray(FILES[name])
        for at in rng.sample(range(8, len(damaged)), 6):
            damaged[at] = rng.randrange(256)
        (tmp_path / name).write_bytes(damaged)
        command = [fanfold.program, "apply", "f.dml:total", name, *TOTAL, "--per-row", "total"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=60, check=False)
        assert done.returncode == 0 or (done.returncode == 2 and name.encode() in done.stderr), done.stderr


def test_parquet_from_other_writers_passes_through(apply, save, real_data):
    save("one.dml", "one = function() return (Integer one) { one = 1 }")
    keys = {"alltypes_plain": "bool_col", "nullable.impala": "id", "nested_maps.snappy": "b", "int32_decimal": "value"}
    for name, key in keys.items():
        path = real_data / f"parquet/{name}.parquet"
        result = apply("one.dml", path, "--by", key, "--per-row", "one")
        assert result.drop_columns(["one", "_error"]).to_pylist() == pq.read_table(path).to_pylist()
