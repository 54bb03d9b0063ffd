"""Flat Parquet columns, whose pages fanfold takes apart itself: encodings, page versions, nulls and damage."""

import subprocess
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = 40_001  # more than a batch


def flat_table(rows):
    random = np.random.default_rng(5)
    numbers = random.integers(0, 3000, rows)
    words = pa.array(["x" * (number % 70) + str(number) for number in range(3000)]).take(numbers)
    at = np.arange(rows)
    # Pages with no nulls, some and only nulls follow one another within a batch.
    missing = np.where(at // 2500 % 3 == 1, random.random(rows) < 0.3, at // 2500 == 5)
    columns = {
        "k": pa.array(numbers, mask=missing),
        "day": pa.array(numbers.astype(np.int32), mask=np.roll(missing, 3)).cast(pa.date32()),
        "real": pa.array(numbers / 7, mask=at == rows - 1),
        "single": pa.array(numbers.astype(np.float32), mask=at >= 0),
        "word": words.take(pa.array(at, mask=missing)),
        "large": words.cast(pa.large_binary()),
    }
    return pa.table(columns).append_column(pa.field("required", pa.uint64(), False), [numbers.astype(np.uint64)])


DELTAS = {"k": "DELTA_BINARY_PACKED", "real": "BYTE_STREAM_SPLIT"}
DELTAS |= {"word": "DELTA_BYTE_ARRAY", "large": "DELTA_LENGTH_BYTE_ARRAY"}
ENCODINGS = {
    "dictionaries": {},
    "dictionaries that overflow": {"dictionary_pagesize_limit": 9000},
    "deltas": {"use_dictionary": False, "column_encoding": DELTAS},
}


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_pages_of_every_kind_are_read_alone_and_beside_other_columns(store, read, version, encoding):
    table = flat_table(ROWS)
    if version == "2.0":
        table = table.add_column(2, "pair", pa.StructArray.from_arrays([np.arange(ROWS)], ["row"]))
    options = {"data_page_version": version, "data_page_size": 3000, "write_batch_size": 333, **ENCODINGS[encoding]}
    assert read(store("t.parquet", table, **options)) == table


@pytest.mark.parametrize("encoding", ["dictionaries", "deltas"])
def test_damaged_pages_are_read_or_refused(fanfold, store, tmp_path, encoding):
    path = tmp_path / store("t.parquet", flat_table(40), compression="none", **ENCODINGS[encoding])
    whole, footer_bytes = path.read_bytes(), pq.read_metadata(path).serialized_size
    random, refused = np.random.default_rng(6), 0
    for _ in range(8):
        damaged = np.frombuffer(whole, np.uint8).copy()
        damaged[random.integers(4, len(whole) - footer_bytes - 8, 12)] = random.integers(0, 256, 12)
        path.write_bytes(damaged.tobytes())
        done = subprocess.run(
            [fanfold.program, "shuffle", path, "--by", "k"], capture_output=True, timeout=120, check=False
        )
        assert done.returncode == 0 or (done.returncode == 2 and b"t.parquet" in done.stderr)
        refused += done.returncode == 2
    assert refused > 0


# Each of two pages has 20 rows, which is 0x28 in its header and in its runs. Its levels are one run, of 2 bytes.
COUNT, LEVELS, LAST_INDEXES = "2c 15 28", "02 00 00 00 28 01", "28 01 02 28 02"
DAMAGE = {
    "a count too high": (False, COUNT, "2c 15 2a", "more rows than its row group"),
    "a count too low": (False, COUNT, "2c 15 26", "fewer rows than its row group"),
    "too few levels": (True, LEVELS, "02 00 00 00 26 01", "fewer levels"),
    "a level too high": (True, LEVELS, "02 00 00 00 28 02", "levels"),
    "too few indexes": (True, LAST_INDEXES, "28 01 02 26 02", "end of stream"),
    "an index past the dictionary": (True, LAST_INDEXES, "28 01 02 28 03", "end of stream"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_page_that_contradicts_itself_is_refused_with_its_column(store, unreadable, tmp_path, damage):
    nullable, right, wrong, cause = DAMAGE[damage]
    table = pa.table({"k": [7, 8] * 10 + [9] * 20}, pa.schema([pa.field("k", pa.int64(), nullable)]))
    options = {"compression": "none", "write_statistics": False, "data_page_size": 1, "write_batch_size": 20}
    path = tmp_path / store("t.parquet", table, **options)
    path.write_bytes(path.read_bytes().replace(bytes.fromhex(right), bytes.fromhex(wrong), 1))
    message = unreadable("t.parquet")
    assert "cannot read `t.parquet`: column `k`: " in message
    assert cause in message


def test_a_page_that_claims_too_much_is_given_no_memory(fanfold):
    damaged = Path(__file__).parents[1] / "fuzz/cases/tables/page-larger-than-the-file"
    said = fanfold("shuffle", damaged, "--by", "c", "--format", "csv", status=2).stderr
    assert "a page claims to be larger than its row group" in said
