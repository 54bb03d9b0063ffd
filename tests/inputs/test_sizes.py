"""Inputs that are too large, wide or many to hold are read by other means, to the same rows."""

import gzip
import resource

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

# A reader may then hold 16 MiB.
TIGHT = ["--memory", "128MiB"]


def test_parquet_too_wide_to_decode_at_once(read, store):
    rows = np.arange(6000)
    columns = {f"c{at}": rows * at for at in range(400)}
    table = pa.table({"k": rows, "tags": [[str(row)] if row % 3 else None for row in rows], **columns})
    assert read(store("t.parquet", table, use_dictionary=False), *TIGHT) == table


def test_thousands_of_row_groups(read, tmp_path):
    table = pa.table({"k": range(3000), "x": [str(row) for row in range(3000)]})
    with pq.ParquetWriter(tmp_path / "t.parquet", table.schema) as writer:
        for part in [table.slice(0, 1000), table.slice(0, 0), table.slice(1000)]:
            writer.write_table(part, row_group_size=1)
    assert read("t.parquet") == table


@pytest.mark.parametrize(("name", "compression"), [("t.arrow", None), ("t.arrow", "lz4"), ("t.arrows", "zstd")])
def test_one_huge_batch(read, store, name, compression):
    rows = np.arange(1_000_000)
    words = pa.array(rows, mask=rows % 5 == 0).cast(pa.string())
    lists = pa.ListArray.from_arrays(np.arange(len(rows) + 1, dtype=np.int32), words)
    coded = pa.DictionaryArray.from_arrays((rows % 2).astype(np.int8), ["a", "b"])
    table = pa.table(
        {"k": rows, "x": lists, "odd": rows % 2 == 1, "coded": coded, "view": words.cast(pa.string_view())}
    )
    found = read(store(name, table, compression=compression), *TIGHT)
    assert found == table.set_column(3, "coded", coded.dictionary_decode())


def test_a_damaged_offset_in_a_huge_batch(unreadable, store, tmp_path):
    store("t.arrow", {"k": pa.array(np.arange(2_000_000)).cast(pa.string()), "x": np.zeros(2_000_000)})
    with (tmp_path / "t.arrow").open("r+b") as file:
        file.seek(4_000_000)
        file.write(b"\x7f" * 200_000)
    assert "cannot read `t.arrow`" in unreadable("t.arrow")


@pytest.mark.parametrize("name", ["t.parquet", "t.arrow", "t.csv"])
def test_rows_of_megabytes(read, store, name):
    texts = ["a\n" * 1_500_000, "b", "c" * 5_000_000] * 3
    content = {"k": range(9), "x": pa.array(texts).dictionary_encode()}
    if name == "t.csv":
        content = "k,x\n" + "".join(f'{row},"{text}"\n' for row, text in enumerate(texts))
    assert read(store(name, content), *TIGHT)["x"].to_pylist() == texts


def test_a_quote_left_open_does_not_swallow_memory(unreadable, store):
    store("t.csv", "k,x\n" + "1,2\n" * 300 + '1,"2\n' + "1,2\n" * 5_000_000)
    assert "line 302 of `t.csv` starts a row of over 16 MiB" in unreadable("t.csv", *TIGHT)


def test_many_compressed_files_share_few_descriptors(read, store):
    for at in range(150):
        store(f"d/{at:03}.csv.gz", gzip.compress(b"k,x\n" + b"%d,%s\n" % (at, b"y" * 30_000)))
    few = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))}
    assert read("d", *TIGHT, "--threads", 4, **few)["k"].to_pylist() == list(range(150))


@pytest.mark.parametrize("name", ["t.parquet", "t.arrow", "t.arrows"])
def test_a_long_pipe(read, store, tmp_path, name):
    table = pa.table({"k": np.arange(400_000)})
    assert read("-", input=(tmp_path / store(name, table)).read_bytes()) == table


def test_many_warnings_of_one_kind_do_not_hide_another(read, store):
    for at in range(40):
        store(f"d/{at:02}.csv", "Sales\nk,day\n1,01/02/2024\n")
    read("d")
    assert read.stderr.count("the titles above it are skipped") == 10
    assert "column `day` is kept as text" in read.stderr
