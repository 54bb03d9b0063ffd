"""The three hashes as docs/hashing.md specifies them. A key is a list of (Arrow type, plain value) pairs."""

import math
import struct

import pyarrow as pa
from plain_values import is_bytes, is_list, stored_type


def real_of(kind, bits):
    return struct.unpack({2: "<e", 4: "<f", 8: "<d"}[kind.byte_width], bits.to_bytes(kind.byte_width, "little"))[0]


def canonical_bits(real, code):
    """With one zero and one NaN."""
    return int.from_bytes(struct.pack(code, math.nan if math.isnan(real) else real + 0.0), "little")


def part_bytes(kind, value):
    if is_bytes(kind):
        return b"\3\0" if value is None else b"\1" + value.replace(b"\1", b"\1\2").replace(b"\0", b"\1\1") + b"\0"
    width = max(8, kind.byte_width) if pa.types.is_decimal(kind) else 8
    sign = 1 << (8 * width - 1)
    if value is None:
        return b"\3" + bytes(width)
    if pa.types.is_floating(kind):
        bits = canonical_bits(real_of(kind, value), "<d")
        return b"\1" + (2 * sign - 1 - bits if bits & sign else bits | sign).to_bytes(width)
    return (b"\2" if value >= sign else b"\1") + ((value + sign) % (2 * sign)).to_bytes(width)


def key_bytes(key):
    return b"".join(part_bytes(stored_type(kind), value) for kind, value in key)


def mix(left, right):
    left, right = left ^ 0x6A09E667F3BCC908, right ^ 0xBB67AE8584CAA73B
    product = left * right
    return (((product >> 64) ^ product) + left + right) % 2**64


def fanfold_hash(key):
    data = key_bytes(key)
    state = mix(int.from_bytes(data[:8], "little"), int.from_bytes(data[-8:], "little") if len(data) >= 8 else 0)
    for at in range(8, len(data) - 8, 8):
        state = mix(state ^ int.from_bytes(data[at : at + 8], "little"), at)
    return mix(state, len(data))


def murmur3(data, state, *, spark_tail):
    def rotate(word, bits):
        word %= 2**32
        return (word << bits | word >> (32 - bits)) % 2**32

    def scramble(word):
        return rotate(word * 0xCC9E2D51, 15) * 0x1B873593 % 2**32

    whole = len(data) // 4
    for word in struct.unpack_from(f"<{whole}I{len(data) % 4 if spark_tail else 0}b", data):
        state = (rotate(state ^ scramble(word), 13) * 5 + 0xE6546B64) % 2**32
    if not spark_tail:
        state ^= scramble(int.from_bytes(data[4 * whole :], "little"))
    state ^= len(data)
    state = (state ^ state >> 16) * 0x85EBCA6B % 2**32
    state = (state ^ state >> 13) * 0xC2B2AE35 % 2**32
    return state ^ state >> 16


def shortest_bytes(number):
    return number.to_bytes(max(number, ~number).bit_length() // 8 + 1, signed=True)


def java_count(kind, value):
    """Dates in days and times in microseconds."""
    if pa.types.is_date64(kind):
        return value // 86_400_000
    if hasattr(kind, "unit"):
        return value * 10**6 // {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[kind.unit]
    return value


def spark_bytes(kind, value):
    if is_bytes(kind):
        return value
    if pa.types.is_floating(kind):
        bits = canonical_bits(real_of(kind, value), "<f" if kind == pa.float32() else "<d")
        return bits.to_bytes(kind.byte_width, "little")
    if kind == pa.uint64() or (pa.types.is_decimal(kind) and kind.precision > 18):
        return shortest_bytes(value)
    is_long = kind in (pa.int64(), pa.uint32()) or pa.types.is_decimal(kind) or hasattr(kind, "unit")
    is_int = pa.types.is_date(kind) or not is_long
    return struct.pack("<i" if is_int else "<q", java_count(kind, value))


def spark_hash(key, state=42):
    for declared, value in key:
        kind = stored_type(declared)
        if value is None:
            continue
        if pa.types.is_struct(kind):
            state = spark_hash(zip((member.type for member in kind), value, strict=True), state)
        elif is_list(kind):
            state = spark_hash(((kind.value_type, item) for item in value), state)
        else:
            state = murmur3(spark_bytes(kind, value), state, spark_tail=True)
    return state


def iceberg_hash(kind, value):
    if pa.types.is_decimal(kind):
        value = shortest_bytes(value)
    elif not is_bytes(kind):
        value = struct.pack("<q", java_count(kind, value))
    return murmur3(value, 0, spark_tail=False)


def partition_of(mode, key, partitions):
    """Iceberg's null bucket is the one after the last."""
    if mode == "fanfold":
        return (fanfold_hash(key) >> 32) * partitions >> 32
    if mode == "spark":
        return ((spark_hash(key) ^ 2**31) - 2**31) % partitions
    [(kind, value)] = key
    return partitions if value is None else iceberg_hash(stored_type(kind), value) % 2**31 % partitions
