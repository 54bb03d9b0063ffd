"""Turns what a caller passes as a table into paths, or into a table in memory."""

import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any, Protocol, TypeAlias

from . import _native, _options
from ._errors import InputError
from ._progress import Watcher
from ._table import Table


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class LazyFrame(Protocol):
    def collect_schema(self) -> Any: ...


Frame: TypeAlias = ArrowStream | LazyFrame | _native.MemoryTable
Data: TypeAlias = Frame | _options.Path | Iterable[_options.Path] | Iterable[ArrowStream | LazyFrame]

_WANTED = "paths, or tables with __arrow_c_stream__ (pyarrow, Polars, pandas, DuckDB)"


def _is_a(value: object, module: str, *classes: str) -> bool:
    """Without importing the module: if nobody has, there are no instances."""
    loaded = sys.modules.get(module)
    return any(isinstance(value, getattr(loaded, name, ())) for name in classes)


def _is_path(value: object) -> bool:
    return isinstance(value, str | bytes | os.PathLike)


def _is_frame(value: object) -> bool:
    if _is_a(value, "polars", "Series") or _is_a(value, "pandas", "Series") or _is_a(value, "pyarrow", "ChunkedArray"):
        return False
    is_lazy = _is_a(value, "polars", "LazyFrame") or _is_a(value, "pyarrow.dataset", "Dataset", "Scanner")
    return is_lazy or hasattr(type(value), "__arrow_c_stream__")


def _refusal(value: object, keyword: str) -> TypeError:
    error = _options.wrong_type(keyword, _WANTED, value)
    if isinstance(value, Mapping) or _is_a(value, "numpy", "ndarray"):
        return TypeError(f"{error}; make a table with named columns of it, as with pyarrow.table or polars.DataFrame")
    if type(value).__module__.startswith("ray."):
        return TypeError(f"{error}; for a Ray Dataset, use fanfold.ray")
    return error


def _from_pandas(frame: Any, name: str, keeps_index: bool) -> Any:
    """A named index becomes columns. One without a name is only a label for rows, which a pattern must not bind."""
    import pyarrow

    is_named = any(level is not None for level in frame.index.names)
    is_plain = _is_a(frame.index, "pandas", "RangeIndex")
    if is_named and all(level in frame.columns for level in frame.index.names) and not keeps_index:
        is_named = False
    try:
        return pyarrow.Table.from_pandas(frame, preserve_index=is_named or (keeps_index and not is_plain))
    except (pyarrow.ArrowException, ValueError) as error:
        raise InputError(f"cannot read {name}: {'; '.join(map(str, error.args))}") from error


def _from_polars(frame: Any, name: str) -> Any:
    """Polars exports two kinds of columns in forms of its own: objects as their addresses, and 128-bit integers."""
    polars = sys.modules["polars"]
    try:
        types = {column: str(kind) for column, kind in frame.collect_schema().items()}
        for column, kind in types.items():
            if kind == "Object":
                raise InputError(f"column `{column}` of {name} holds Python objects; drop it or convert it")
        wide = {column: polars.Decimal(38, 0) for column, kind in types.items() if kind in ("Int128", "UInt128")}
        frame = frame.cast(wide) if wide else frame
        if isinstance(frame, polars.DataFrame):
            return frame
        batches = frame.collect_batches() if hasattr(frame, "collect_batches") else None
        return batches if hasattr(batches, "__arrow_c_stream__") else frame.collect()
    except polars.exceptions.PolarsError as error:
        raise InputError(f"cannot read {name}: {error}") from error


def _as_streaming(frame: Any, name: str, keeps_index: bool) -> Any:
    if _is_a(frame, "pandas", "DataFrame"):
        frame = _from_pandas(frame, name, keeps_index)
    elif _is_a(frame, "polars", "DataFrame", "LazyFrame"):
        frame = _from_polars(frame, name)
    elif _is_a(frame, "pyarrow.dataset", "Dataset", "Scanner"):
        frame = (frame.scanner() if hasattr(frame, "scanner") else frame).to_reader()
    return frame


def _stream_of(frame: Any, name: str, keeps_index: bool) -> tuple[object, bool]:
    """The capsule, and whether its rows are in memory in any case."""
    frame = _as_streaming(frame, name, keeps_index)
    held = isinstance(frame, Table) or _is_a(frame, "polars", "DataFrame")
    return frame.__arrow_c_stream__(), held or _is_a(frame, "pyarrow", "Table", "RecordBatch")


def as_arrow(frame: Any, name: str) -> Any:
    """A pyarrow.Table with the columns that `apply` would see."""
    import pyarrow

    return pyarrow.table(_as_streaming(frame, name, keeps_index=False))


def is_table(value: object) -> bool:
    """Whether it is one table: a path or a frame."""
    return _is_path(value) or _is_frame(value) or isinstance(value, _native.MemoryTable)


def opened(
    data: object,
    keyword: str,
    *,
    name: str = "the table",
    memory: int = 0,
    spill_dir: str = "",
    gang: _native.Gang | None = None,
    keeps_index: bool = False,
    watcher: Watcher | None = None,
) -> list[str] | _native.MemoryTable:
    """Reads streams to their end. In a gang, the rows of each rank come after those of the ranks before it."""
    if isinstance(data, _native.MemoryTable):
        return data
    if _is_path(data):
        return [_options.path(data, keyword)]
    is_several = isinstance(data, Iterable) and not isinstance(data, Mapping) and not hasattr(data, "shape")
    if not _is_frame(data) and (not is_several or hasattr(type(data), "__arrow_c_stream__")):
        raise _refusal(data, keyword)
    items: Any = [data] if _is_frame(data) else data

    table = _native.MemoryTable(name=name, memory=memory, spill_dir=spill_dir)
    first = 0 if gang is None else gang.rank * 1_000_000_000
    paths: list[str] = []
    blocks = 0
    for item in items:
        if _is_path(item):
            paths.append(_options.path(item, keyword))
        elif _is_frame(item):
            capsule, held = _stream_of(item, name, keeps_index)
            # Nothing holds the tables of a generator, once it has gone on.
            table.add(first + blocks, capsule, held and isinstance(items, list | tuple), watcher)
            blocks += 1
        else:
            raise _refusal(item, keyword)
        if paths and blocks:
            raise TypeError(f"{keyword} takes either paths or tables, but was given both")
    if not paths and not blocks and gang is None:
        raise InputError(f"{keyword} is empty, so it has no columns")
    return paths or table
