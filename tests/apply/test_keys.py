"""Which rows form a group, the order of groups and of rows within them, and what values become."""

import datetime as dt
import math
import struct
import uuid
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

UTC = dt.UTC
WORDS = [
    "",
    "\0",
    "\0\0",
    "\x01",
    "a",
    "a\0",
    "a long key that differs 1 in the middle",
    "a long key that differs 2 in the middle",
    "é",
]
DECIMALS = [Decimal("-10.50"), Decimal("-0.01"), Decimal("0.00"), Decimal("9.99"), Decimal("10.00")]
DATES = [dt.date(1, 1, 1), dt.date(1969, 12, 31), dt.date(2024, 2, 29)]

# Each type with some values in ascending order.
KEYS = [
    (pa.bool_(), [False, True]),
    (pa.int8(), [-128, -1, 0, 127]),
    (pa.int16(), [-300, 0, 300]),
    (pa.int32(), [-(2**31), 0, 2**31 - 1]),
    (pa.int64(), [-(2**63), -1, 0, 2**53, 2**53 + 1, 2**63 - 1]),
    (pa.uint8(), [0, 128, 255]),
    (pa.uint32(), [0, 2**32 - 1]),
    (pa.uint64(), [0, 2**63, 2**64 - 1]),
    (pa.float16(), [-2.5, 0.0, 0.5]),
    (pa.float32(), [-math.inf, -1.5, 0.0, 2.0**-149, math.inf]),
    (pa.float64(), [-math.inf, -1e300, -5e-324, 0.0, 0.1, math.inf]),
    (pa.string(), WORDS),
    (pa.large_string(), WORDS),
    (pa.string_view(), WORDS),
    (pa.binary(), [b"", b"\0", b"\xff"]),
    (pa.binary(2), [b"\0\0", b"\0\x01", b"\xff\0"]),
    (pa.uuid(), [uuid.UUID(int=1), uuid.UUID(int=2**127)]),
    (pa.date32(), DATES),
    (pa.date64(), DATES),
    (pa.time64("us"), [dt.time(0), dt.time(23, 59, 59, 1)]),
    (pa.duration("s"), [dt.timedelta(-1), dt.timedelta(1)]),
    (pa.timestamp("s"), [dt.datetime(1900, 1, 1), dt.datetime(2024, 1, 1, 12)]),
    (pa.timestamp("us", "Asia/Tokyo"), [dt.datetime(1969, 1, 1, tzinfo=UTC), dt.datetime(2024, 1, 1, tzinfo=UTC)]),
    (pa.decimal32(6, 2), DECIMALS),
    (pa.decimal128(38, 2), [Decimal(-(10**30)), *DECIMALS, Decimal(10**30)]),
    (pa.decimal256(70, 2), [Decimal(-(10**60)), *DECIMALS, Decimal(10**60)]),
    (pa.null(), []),
]


def as_stream(columns):
    table = pa.table(columns)
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write(table)
    return sink.getvalue().to_pybytes()


@pytest.mark.parametrize(("kind", "ascending"), KEYS, ids=[str(kind) for kind, _ in KEYS])
def test_keys_come_out_in_order_in_their_own_type(fanfold, save, kind, ascending):
    keys = [*ascending, None]
    ranks = np.random.default_rng(1).permutation(np.tile(np.arange(len(keys)), 3))
    stored = [keys[rank].bytes if isinstance(keys[rank], uuid.UUID) else keys[rank] for rank in ranks]
    save("t.arrows", as_stream({"k": pa.array(stored, kind), "x": np.arange(len(ranks))}))
    done = fanfold("apply", "f.dml:echo", "t.arrows", "--by", "k", "--arg", "X=x", "--format", "arrow", text=False)
    result = pa.ipc.open_stream(done.stdout).read_all()
    result.validate(full=True)
    assert result["k"].type == kind
    assert result["k"].to_pylist() == keys
    assert result["seen"].to_pylist() == [np.flatnonzero(ranks == rank).tolist() for rank in range(len(keys))]


def test_all_nans_are_one_group_and_both_zeros_another(apply, save):
    other_nan = struct.unpack("d", struct.pack("Q", 0xFFF8_0000_0000_0123))[0]
    save("t.parquet", {"k": [math.nan, -0.0, None, other_nan, 0.0, math.inf], "x": range(6)})
    result = apply("f.dml:echo", "t.parquet", "--by", "k", "--arg", "X=x")
    assert [str(key) for key in result["k"].to_pylist()] == ["0.0", "inf", "nan", "None"]
    assert result["seen"].to_pylist() == [[1, 4], [5], [0, 3], [2]]


@pytest.mark.parametrize("values", [pa.string(), pa.string_view()])
def test_dictionary_keys_are_matched_by_value(groups, save, values):
    save(
        "a.arrows",
        as_stream({"k": pa.DictionaryArray.from_arrays([0, 1, None], pa.array(["b", "a"], values)), "x": [1, 2, 3]}),
    )
    save("b.parquet", {"k": pa.array(["a", "c", "b"]).dictionary_encode(), "x": [4, 5, 6]})
    assert groups("a.arrows", "b.parquet") == {"a": [2, 4], "b": [1, 6], "c": [5], None: [3]}


def test_compound_keys_keep_their_parts_apart(apply, save):
    ascending = [("a", "bc", 1), ("a", "bc", None), ("a", None, 1), ("ab", "", 1), ("ab", "c", 1), (None, "", -1)]
    s, t, n = zip(*reversed(ascending * 2), strict=True)
    save("t.parquet", {"s": s, "t": t, "n": n, "x": [1] * 12})
    result = apply("f.dml:total", "t.parquet", "--by", "s,t,n", "--arg", "X=x")
    assert [tuple(row.values()) for row in result.to_pylist()] == [(*key, 2, 2, None) for key in ascending]


@pytest.mark.parametrize("spell", [int, "customer number {:07}".format])
def test_many_keys_in_many_partitions(groups, save, spell):
    keys = [spell(key) for key in np.random.default_rng(2).integers(0, 60_000, 300_000).tolist()]
    expected = {}
    for row, key in enumerate(keys):
        expected.setdefault(key, []).append(row)
    save("t.parquet", {"k": keys, "x": range(len(keys))}, row_group_size=40_000)
    assert list(groups("t.parquet", "--threads", 4).items()) == sorted(expected.items())


def test_order_by_keeps_ties_in_input_order_and_nulls_last(groups, save):
    save("t.parquet", {"k": [1] * 6, "day": [2, None, 1, 2, 1, -5], "shift": list("bbbaba"), "x": range(6)})
    assert groups("t.parquet", "--order-by", "day") == {1: [5, 2, 4, 0, 3, 1]}
    assert groups("t.parquet", "--order-by", "shift,day") == {1: [5, 3, 2, 4, 0, 1]}


def test_order_by_in_a_huge_group(groups, save):
    day = np.random.default_rng(3).integers(-500, 500, 200_000)
    save("t.parquet", {"k": np.ones_like(day), "day": day, "x": range(len(day))}, row_group_size=40_000)
    assert groups("t.parquet", "--order-by", "day", "--threads", 4) == {1: np.argsort(day, kind="stable").tolist()}


def test_values_of_every_type_become_doubles(apply, save):
    values = [
        (pa.array([True]), 1),
        (pa.array([-3], pa.int8()), -3),
        (pa.array([2**64 - 1], pa.uint64()), 2.0**64),
        (pa.array([0.5], pa.float16()), 0.5),
        (pa.array([0.25], pa.float32()), 0.25),
        (pa.array([Decimal("-12.34")]), -12.34),
        (pa.array([dt.date(1970, 1, 11)]), 10),
        (pa.array([dt.date(1969, 12, 31)], pa.date64()), -1),
        (pa.array([1500], pa.timestamp("ms")), 1.5),
        (pa.array([-2_500_000_000], pa.timestamp("ns", "UTC")), -2.5),
        (pa.array([dt.time(0, 1)]), 60),
        (pa.array([dt.timedelta(minutes=2)]), 120),
        (pa.array([7]).dictionary_encode(), 7),
        (pa.array([None], pa.int32()), math.nan),
        (pa.nulls(1), math.nan),
    ]
    columns = {f"c{at}": column for at, (column, _) in enumerate(values)}
    save("t.arrows", as_stream({"k": [1], **columns}))
    result = apply("f.dml:echo", "t.arrows", "--by", "k", "--arg", "X=" + ",".join(columns))
    np.testing.assert_array_equal(result["seen"][0].as_py(), [value for _, value in values])


def test_nested_keys_are_refused(refused, save):
    save("t.parquet", {"k": [[1]], "x": [1]})
    assert "column `k` is of type list<" in refused("f.dml:total", "t.parquet", "--by", "k", "--arg", "X=x")
