"""The values that Spark, Iceberg and docs/hashing.md publish decide where rows go."""

import datetime as dt
import math
import re
import uuid
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest
from model_hashes import fanfold_hash, iceberg_hash, key_bytes, spark_hash
from plain_values import plain, stored_type

PARTITIONS = 1009
MOMENT = dt.datetime(2017, 11, 16, 22, 31, 8)
NANOSECONDS = 1_510_871_468_000_001_001

SPARK = [
    *[
        ([(pa.int32(), value)], found)
        for value, found in [(None, 42), (0, 933211791), (1, -559580957), (-1, -1604776387)]
    ],
    *[([(pa.int64(), value)], found) for value, found in [(0, -1670924195), (1, -1712319331), (-1, -939490007)]],
    *[([(pa.string(), text)], found) for text, found in [("", 142593372), ("Spark", 228093765), ("é", 2119106806)]],
    ([(pa.float32(), 1.0)], -466301895),
    ([(pa.float64(), 1.0)], -460888942),
    ([(pa.float64(), -math.nan)], -1281358385),
    ([(pa.int32(), 1), (pa.int32(), None)], -559580957),
    ([(pa.string(), "Spark"), (pa.list_(pa.int32()), [123]), (pa.int32(), 2)], -1321691492),
]

ICEBERG = [
    (pa.int32(), 34, 2017239379),
    (pa.int64(), 34, 2017239379),
    (pa.decimal128(9, 2), Decimal("14.20"), -500754589),
    (pa.date32(), MOMENT.date(), -653330422),
    (pa.time64("us"), MOMENT.time(), -662762989),
    (pa.timestamp("us"), MOMENT, -2047944441),
    (pa.timestamp("us"), MOMENT.replace(microsecond=1), -1207196810),
    (pa.timestamp("us", "-08:00"), dt.datetime.fromisoformat("2017-11-16T14:31:08-08:00"), -2047944441),
    (pa.timestamp("ns"), NANOSECONDS, -1207196810),
    (pa.string(), "iceberg", 1210000089),
    (pa.string(), "34", -427558391),
    (pa.uuid(), uuid.UUID("f79c3e09-677c-4bbd-a479-3f349cb785e7").bytes, 1488055340),
    (pa.binary(4), b"\0\1\2\3", -188683207),
    (pa.binary(), b"\0\1\2\3", -188683207),
]

# By the first cell of their rows in the docs.
DOCUMENTED = {
    "0": [(pa.int64(), 0)],
    "1": [(pa.uint64(), 1)],
    "-1": [(pa.int8(), -1)],
    "A null integer": [(pa.int32(), None)],
    "1.0": [(pa.float32(), 1.0)],
    '`""`': [(pa.string(), "")],
    '`"tea"`': [(pa.large_string(), "tea")],
    '3, `"green tea"`': [(pa.int64(), 3), (pa.string(), "green tea")],
}


def as_plain(key):
    return [(stored_type(kind), plain(pa.array([value], kind))[0]) for kind, value in key]


@pytest.fixture
def place(shuffle, save_table):
    """The partition that a table's only row goes to."""

    def run(key, *words, partitions=PARTITIONS):
        columns = {f"k{at}": pa.array([value], kind) for at, (kind, value) in enumerate(key)}
        name = save_table("key.parquet", columns)
        parts = shuffle(name, "--by", ",".join(columns), "--partitions", partitions, *words, stream=True)
        return [len(part) for part in parts].index(1)

    return run


@pytest.mark.parametrize(("key", "published"), SPARK)
def test_spark(place, key, published):
    assert spark_hash(as_plain(key)) == published % 2**32
    assert place(key, "--hash", "spark") == published % PARTITIONS


@pytest.mark.parametrize(("kind", "value", "published"), ICEBERG)
def test_iceberg(place, kind, value, published):
    assert iceberg_hash(*as_plain([(kind, value)])[0]) == published % 2**32
    assert place([(kind, value)], "--hash", "iceberg") == published % 2**31 % PARTITIONS


@pytest.mark.parametrize("name", DOCUMENTED)
def test_the_default_hash_is_as_documented(place, name):
    page = (Path(__file__).parents[2] / "docs/hashing.md").read_text()
    row = re.search(rf"^\| {re.escape(name)} \| `(.*)` \| `(.*)` \| (\d+) \|$", page, re.MULTILINE)
    encoded, hashed, partition = bytes.fromhex(row[1]), int(row[2], 16), int(row[3])
    documented = {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], documented)

    key = DOCUMENTED[name]
    assert key_bytes(as_plain(key)) == encoded
    assert fanfold_hash(as_plain(key)) == documented["hash_key"](encoded) == hashed
    assert place(key, partitions=64) == documented["partition"](encoded, 64) == partition


def test_iceberg_gives_null_keys_a_file_of_their_own(shuffle, save_table):
    parts = shuffle(save_table("t.parquet", {"k": [None, 34]}), "--by", "k", "--partitions", 2, "--hash", "iceberg")
    assert [part["k"].to_pylist() for part in parts] == [[], [34], [None]]
    assert (shuffle.folder / "part-null.parquet").exists()


@pytest.mark.parametrize(
    ("mode", "by", "message"),
    [
        ("fanfold", "tags", "column `tags` is of type list<"),
        ("spark", "pairs", "which Spark cannot hash"),
        ("iceberg", "real", "column `real` is of type double, which Iceberg cannot bucket"),
        ("iceberg", "far,real", "Iceberg buckets by exactly one column"),
        ("spark", "far", "column `far` holds a time of 4611686018427387904 milliseconds"),
    ],
)
def test_a_key_that_cannot_be_hashed_is_refused(fanfold, save_table, tmp_path, mode, by, message):
    pairs = pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int8()))
    name = save_table(
        "t.parquet", {"tags": [[1]], "pairs": pairs, "real": [0.5], "far": pa.array([2**62], "timestamp[ms]")}
    )
    assert message in fanfold("shuffle", name, "--by", by, "--hash", mode, "-o", "out/", status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == [name]
