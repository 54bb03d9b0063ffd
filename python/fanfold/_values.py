"""Turns a call's arguments into the plain forms that src/python/datum.h lists, and its results back."""

import decimal
import numbers
import os
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._errors import InputError

MATRIX = "Matrix[Double]"
DEEPEST_LISTS = 100

_DOUBLE = np.dtype(np.float64)
_REAL_KINDS = "biuf"


class Unsuitable(Exception):
    """What is wrong with an argument, in words that follow its name."""


def to_argument(value: Any, declared: str, depth: int = 0) -> Any:
    kind = type(value)
    if kind is np.ndarray and value.ndim > 0:
        return _dense(value)
    if kind is float or kind is bool:
        return value
    if isinstance(value, numbers.Integral) and not isinstance(value, np.timedelta64):
        return int(value) if -(2**63) <= int(value) < 2**63 else _real(value)
    if isinstance(value, str | os.PathLike):
        return _text(value)
    if isinstance(value, np.generic | np.ndarray) and value.ndim == 0:
        if value.dtype.kind not in _REAL_KINDS:
            raise Unsuitable(f"must be real, not {value.dtype}")
        if _is_masked(value) and value.mask:  # type: ignore[union-attr]
            return np.nan
        return float(value) if value.dtype.kind == "f" else to_argument(value.item(), declared)
    if isinstance(value, numbers.Real | decimal.Decimal):
        return _real(value)
    if (sparse := sys.modules.get("scipy.sparse")) is not None and sparse.issparse(value):
        return _compressed(value, sparse)
    if isinstance(value, list | tuple | range | Mapping) and declared != MATRIX:
        return _list(value, depth + 1)
    if isinstance(value, list | tuple | range | memoryview) or any(
        hasattr(value, name) for name in ("__array__", "__array_interface__", "typecode")
    ):
        return _dense(_as_array(value))
    raise Unsuitable(f"cannot be {'None' if value is None else 'of type ' + kind.__name__}")


def from_result(result: Any) -> Any:
    kind = type(result)
    if kind is tuple:
        return _csr_array(*result)
    if kind is list:
        return [from_result(entry) for entry in result]
    if kind is dict:
        pairs = list(zip(result["names"], from_result(result["entries"]), strict=True))
        named = dict(pairs)
        return named if len(named) == len(pairs) else pairs
    return result


def _real(number: Any) -> float:
    try:
        return float(number)
    except OverflowError:
        raise Unsuitable("is too large for a double") from None


def _text(value: str | os.PathLike[str]) -> str:
    text = os.fsdecode(value)
    try:
        text.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        raise Unsuitable("is not valid Unicode") from None
    return text


def _list(value: Any, depth: int) -> Any:
    if depth > DEEPEST_LISTS:
        raise Unsuitable(f"has lists nested more than {DEEPEST_LISTS} deep")
    if not isinstance(value, Mapping):
        return [to_argument(entry, "", depth) for entry in value]
    if not all(isinstance(name, str) for name in value):
        raise Unsuitable("must have strings as its keys")
    return {"names": [_text(name) for name in value], "entries": _list(value.values(), depth)}


def _is_masked(value: object) -> bool:
    return "numpy.ma" in sys.modules and isinstance(value, np.ma.MaskedArray)


def _as_array(value: Any) -> Any:
    """Masked and missing cells become NaN, as nulls do in `apply`."""
    if _is_masked(value):
        return np.where(np.ma.getmaskarray(value), np.nan, _doubles(value.data))
    if (pandas := sys.modules.get("pandas")) is not None and isinstance(value, pandas.DataFrame | pandas.Series):
        columns = value.dtypes.items() if value.ndim == 2 else [(value.name, value.dtype)]
        for name, dtype in columns:
            if dtype.kind not in _REAL_KINDS and dtype != np.dtype(object):
                raise Unsuitable(f"must hold real numbers, but its column `{name}` holds {dtype}")
        is_plain = all(dtype.kind in _REAL_KINDS for dtype in (value.dtypes if value.ndim == 2 else [value.dtype]))
        return value.to_numpy(dtype=_DOUBLE if is_plain else object, na_value=np.nan)
    if (polars := sys.modules.get("polars")) is not None and isinstance(value, polars.DataFrame):
        for name, dtype in value.schema.items():
            if not dtype.is_numeric() and dtype not in (polars.Boolean, polars.Null):
                raise Unsuitable(f"must hold real numbers, but its column `{name}` holds {dtype}")
        return value.cast(polars.Float64).to_numpy(order="c")
    try:
        return np.asarray(value)
    except (TypeError, ValueError) as error:
        raise Unsuitable(f"is not a matrix: {error}") from None


def _doubles(array: Any) -> Any:
    """The array itself, if it is float64 in C's order and aligned."""
    if array.dtype is _DOUBLE and (flags := array.flags).c_contiguous and flags.aligned:
        return array
    if array.dtype.kind == "O":
        for cell in array.flat:
            if cell is not None and not isinstance(cell, numbers.Real | decimal.Decimal | np.bool_):
                raise Unsuitable(f"must hold real numbers, not {type(cell).__name__}")
        return np.reshape([np.nan if cell is None else _real(cell) for cell in array.flat], array.shape)
    if array.dtype.kind not in _REAL_KINDS:
        raise Unsuitable(f"must hold real numbers, not {array.dtype}")
    return np.require(array, _DOUBLE, ("C", "A", "E"))


def _check_dimensions(count: int) -> None:
    if count not in (1, 2):
        raise Unsuitable(f"must have one or two dimensions, not {count}")


def _dense(array: Any) -> Any:
    if array.ndim == 2:
        return _doubles(array)
    _check_dimensions(array.ndim)
    return _doubles(array).reshape(len(array), 1)


def _indices(array: Any) -> Any:
    if array.dtype.kind not in "iu" or array.ndim != 1:
        raise Unsuitable(f"is a malformed sparse matrix: its indices are {array.dtype} in {array.ndim} dimensions")
    return np.require(array, np.int32 if array.dtype == np.int32 else np.int64, ("C", "A"))


def _checked_copy(matrix: Any, sparse: Any) -> Any:
    """SciPy's conversions trust the indices, and its checks change the matrix."""
    if matrix.format == "coo":
        coordinates = matrix.coords if matrix.ndim == 1 else (matrix.row, matrix.col)
        return sparse.coo_array((matrix.data, coordinates), shape=matrix.shape, copy=True)
    if matrix.format == "lil" and [len(row) for row in matrix.rows] != [len(row) for row in matrix.data]:
        raise ValueError("its rows have different numbers of indices and values")
    copy = matrix.copy() if matrix.format in ("csr", "csc", "bsr") else matrix.copy().tocsr()
    copy.check_format(full_check=True)
    if (np.diff(copy.indptr) < 0).any():
        raise ValueError("its starts do not rise from 0")
    return copy


def _compressed(matrix: Any, sparse: Any) -> tuple[Any, ...]:
    _check_dimensions(matrix.ndim)
    if matrix.dtype.kind not in _REAL_KINDS:
        raise Unsuitable(f"must hold real numbers, not {matrix.dtype}")
    if matrix.format != "csr" or matrix.ndim == 1 or matrix.dtype != _DOUBLE:
        try:
            matrix = _checked_copy(matrix, sparse)
            matrix = (matrix.tocoo().reshape((matrix.shape[0], 1)) if matrix.ndim == 1 else matrix).tocsr()
        except (ValueError, IndexError) as error:
            raise Unsuitable(f"is a malformed sparse matrix: {error}") from None
        matrix.sum_duplicates()  # in their own type, as toarray() does
    rows, cols = matrix.shape
    return int(rows), int(cols), _indices(matrix.indptr), _indices(matrix.indices), _doubles(matrix.data)


def _csr_array(rows: int, cols: int, starts: Any, columns: Any, values: Any) -> Any:
    try:
        from scipy.sparse import csr_array
    except ImportError:
        raise InputError("sparse results need SciPy, which is not installed") from None
    return csr_array((values, columns, starts), shape=(rows, cols))
