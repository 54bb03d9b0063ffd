"""Arrow's values as Python objects that are equal exactly when the stored bits are.

Floats become their bits, times their counts, decimals their unscaled integers, strings their bytes, and nested values
tuples.
"""

import pyarrow as pa


def stored_type(kind):
    if isinstance(kind, pa.BaseExtensionType):
        return kind.storage_type
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def is_bytes(kind):
    return not pa.types.is_nested(kind) and ("string" in str(kind) or "binary" in str(kind))


def is_list(kind):
    return isinstance(
        kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType | pa.ListViewType | pa.LargeListViewType
    )


def fixed_values(array):
    width = array.type.byte_width
    signed = not (pa.types.is_unsigned_integer(array.type) or pa.types.is_floating(array.type))
    stored = array.buffers()[1].to_pybytes()
    starts = range(array.offset * width, (array.offset + len(array)) * width, width)
    return [int.from_bytes(stored[start : start + width], "little", signed=signed) for start in starts]


def list_values(array):
    items = plain(array.values)
    if pa.types.is_fixed_size_list(array.type):
        size = array.type.list_size
        spans = [((array.offset + row) * size, size) for row in range(len(array))]
    elif hasattr(array, "sizes"):
        spans = zip(array.offsets.to_pylist(), array.sizes.to_pylist(), strict=True)
    else:
        offsets = array.offsets.to_pylist()
        spans = [(offsets[row], offsets[row + 1] - offsets[row]) for row in range(len(array))]
    return [tuple(items[first : first + count]) for first, count in spans]


def plain(array):
    """A list with a value for each row of an array or a chunked array."""
    if isinstance(array, pa.ChunkedArray):
        return [value for chunk in array.chunks for value in plain(chunk)]
    kind = array.type
    if len(array) == 0 or pa.types.is_null(kind):
        return [None] * len(array)
    if isinstance(kind, pa.BaseExtensionType):
        return plain(array.storage)
    if pa.types.is_dictionary(kind):
        return plain(array.dictionary_decode())
    if pa.types.is_union(kind):
        return [(choice.type_code, repr(choice.as_py())) for choice in array]
    if is_list(kind) or pa.types.is_map(kind):
        values = list_values(array)
    elif pa.types.is_struct(kind):
        values = zip(*(plain(array.field(at)) for at in range(kind.num_fields)), strict=True)
    elif is_bytes(kind) or pa.types.is_boolean(kind):
        values = [value.encode() if isinstance(value, str) else value for value in array.to_pylist()]
    else:
        values = fixed_values(array)
    return [value if present else None for value, present in zip(values, array.is_valid().to_pylist(), strict=True)]


def plain_rows(table):
    return list(zip(*map(plain, table.columns), strict=True))
