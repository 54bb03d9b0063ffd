"""Seeded Arrow types and columns, rich in the values that go wrong."""

import math
import struct
from decimal import Decimal

import numpy as np
import pyarrow as pa
from plain_values import is_list

INTEGERS = [pa.int8(), pa.int16(), pa.int32(), pa.int64(), pa.uint8(), pa.uint16(), pa.uint32(), pa.uint64()]
BYTES = [pa.string(), pa.binary(), pa.large_string(), pa.large_binary(), pa.binary(3), pa.binary(70)]
TIMES = [pa.date32(), pa.time32("ms"), pa.time64("ns"), pa.timestamp("ms"), pa.timestamp("us", "Asia/Tokyo")]
DECIMALS = [pa.decimal128(9, 2), pa.decimal128(18, 0), pa.decimal128(19, 4), pa.decimal128(38, 10)]
OTHERS = [pa.bool_(), pa.float16(), pa.float32(), pa.float64(), pa.timestamp("ns"), pa.duration("ms"), pa.null()]
# These come back from a Parquet file as they went in.
PARQUET_TYPES = [*INTEGERS, *BYTES, *TIMES, *DECIMALS, *OTHERS, pa.decimal256(60, 5)]
ARROW_TYPES = [
    *PARQUET_TYPES,
    *[pa.string_view(), pa.binary_view(), pa.date64(), pa.time32("s"), pa.timestamp("s")],
    *[pa.decimal32(7, 1), pa.decimal64(15, 3), pa.decimal256(30, 0)],
]

ODD_NAN = struct.unpack(">d", bytes.fromhex("fffc000000000001"))[0]
ODD_REALS = [0.0, -0.0, math.nan, ODD_NAN, math.inf, -math.inf, 1.0]


def nested_type(random, leaves, *, for_parquet, maps=True, depth=2):
    def inner():
        if depth == 1 or random.random() < 0.6:
            return random.choice(leaves)
        return nested_type(random, leaves, for_parquet=for_parquet, maps=maps, depth=depth - 1)

    makers = [pa.list_, pa.large_list, lambda first: pa.struct({"a": first, "b": inner()})]
    if maps:
        makers.append(lambda item: pa.map_(pa.string(), item))
    if not for_parquet:
        makers += [pa.list_view, pa.large_list_view, lambda item: pa.list_(item, 2)]
    return random.choice(makers)(inner())


def integer_within(random, least, most):
    small = min(most, max(least, random.randint(-130, 260)))
    return random.choice([least, most, small, small, random.randint(least, most), random.randint(least, most)])


def random_text(random):
    # A shared start makes a sort look past a key's first bytes.
    start = random.choice(["", "", "", "a start that many share/"])
    return start + "".join(random.choices("\0\1\2abé語", k=random.choice([0, 1, 2, 3, 5, 8, 13, 130])))


def random_count(random, kind):
    """Of a date or time, within what Spark and Iceberg can hold."""
    if pa.types.is_date(kind):
        return integer_within(random, -100_000, 100_000) * (86_400_000 if kind == pa.date64() else 1)
    per_second = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[kind.unit]
    if pa.types.is_time(kind):
        return random.randrange(86_400 * per_second)
    return integer_within(random, -(2**32) * per_second, 2**32 * per_second)


def random_value(random, kind, null_chance):
    if pa.types.is_null(kind) or random.random() < null_chance:
        return None
    if pa.types.is_map(kind):
        return [(f"k{at}", random_value(random, kind.item_type, null_chance)) for at in range(random.randrange(3))]
    if is_list(kind):
        count = kind.list_size if pa.types.is_fixed_size_list(kind) else random.randrange(4)
        return [random_value(random, kind.value_type, null_chance) for _ in range(count)]
    if pa.types.is_struct(kind):
        return {member.name: random_value(random, member.type, null_chance) for member in kind}
    if pa.types.is_boolean(kind):
        return random.random() < 0.5
    if pa.types.is_integer(kind):
        limits = np.iinfo(str(kind))
        return integer_within(random, limits.min, limits.max)
    if pa.types.is_floating(kind):
        real = random.choice(ODD_REALS) if random.random() < 0.3 else random.gauss(0, 100)
        return np.float16(real) if kind == pa.float16() else real
    if pa.types.is_decimal(kind):
        return Decimal(f"{integer_within(random, 1 - 10**kind.precision, 10**kind.precision - 1)}e-{kind.scale}")
    if pa.types.is_temporal(kind):
        return random_count(random, kind)
    if pa.types.is_fixed_size_binary(kind):
        return bytes(random.choices(b"\0\1a\xff", k=kind.byte_width))
    return random_text(random) if "string" in str(kind) else random_text(random).encode()[::-1]


def random_column(random, kind, rows):
    """Its values repeat, and one of them may fill most rows."""
    null_chance = random.choice([0, 0, 0.1, 0.4])
    pool = [random_value(random, kind, null_chance) for _ in range(random.choice([3, 40, 40, 600]))]
    weights = [random.choice([1, 1, 1, 5 * len(pool)])] + [1] * (len(pool) - 1)
    return pa.array(random.choices(pool, weights, k=rows), kind)


def random_union(random, rows):
    codes = random.choices([0, 1], k=rows)
    children = [random_column(random, kind, rows) for kind in (pa.int32(), pa.string())]
    if random.random() < 0.5:
        return pa.UnionArray.from_sparse(pa.array(codes, pa.int8()), children)
    return pa.UnionArray.from_dense(pa.array(codes, pa.int8()), pa.array(range(rows), pa.int32()), children)
