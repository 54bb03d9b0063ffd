"""Turns what a caller passes as a table into paths, or into a table in memory."""

import io
import os
from collections.abc import Iterable, Mapping
from typing import Any, Protocol, TypeAlias

from . import _native, _options
from ._errors import InputError
from ._frames import Use, as_streaming, is_a
from ._progress import Watcher
from ._table import Table


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class LazyFrame(Protocol):
    def collect_schema(self) -> Any: ...


Frame: TypeAlias = ArrowStream | LazyFrame | _native.MemoryTable
Data: TypeAlias = Frame | _options.Path | Iterable[_options.Path] | Iterable[ArrowStream | LazyFrame]

_WANTED = "paths, or tables with __arrow_c_stream__ (pyarrow, Polars, pandas, DuckDB)"


def _is_path(value: object) -> bool:
    return isinstance(value, str | bytes | os.PathLike)


def _is_frame(value: object) -> bool:
    if is_a(value, "polars", "Series") or is_a(value, "pandas", "Series") or is_a(value, "pyarrow", "ChunkedArray"):
        return False
    is_lazy = is_a(value, "polars", "LazyFrame") or is_a(value, "pyarrow.dataset", "Dataset", "Scanner")
    return is_lazy or hasattr(type(value), "__arrow_c_stream__")


def _refusal(value: object, keyword: str) -> TypeError:
    error = _options.wrong_type(keyword, _WANTED, value)
    if isinstance(value, Mapping) or is_a(value, "numpy", "ndarray"):
        return TypeError(f"{error}; make a table with named columns of it, as with pyarrow.table or polars.DataFrame")
    if isinstance(value, io.IOBase):
        return TypeError(f"{error}; pass the file's path")
    if is_a(value, "duckdb", "DuckDBPyConnection"):
        return TypeError(f"{error}; `sql` gives a relation, which `execute` does not")
    if type(value).__module__.startswith("ray."):
        return TypeError(f"{error}; for a Ray Dataset, use fanfold.ray")
    return error


def _stream_of(frame: Any, name: str, use: Use) -> tuple[object, bool]:
    """The capsule, and whether its rows are in memory in any case."""
    frame = as_streaming(frame, name, use)
    held = isinstance(frame, Table) or is_a(frame, "polars", "DataFrame")
    try:
        capsule = frame.__arrow_c_stream__()
    except RuntimeError as error:
        if isinstance(error.__cause__, KeyboardInterrupt):  # as DuckDB reports Ctrl-C
            raise error.__cause__ from None
        raise
    return capsule, held or is_a(frame, "pyarrow", "Table", "RecordBatch")


def as_arrow(frame: Any, name: str) -> Any:
    """A pyarrow.Table with the columns that `apply` would see."""
    import pyarrow

    return pyarrow.table(as_streaming(frame, name, Use()))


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
    use: Use | None = None,
    watcher: Watcher | None = None,
) -> list[str] | _native.MemoryTable:
    """Reads streams to their end. In a gang, the rows of each rank come after those of the ranks before it."""
    if isinstance(data, _native.MemoryTable):
        return data
    if _is_path(data):
        return [_options.path(data, keyword)]
    is_several = isinstance(data, Iterable) and not isinstance(data, Mapping | io.IOBase) and not hasattr(data, "shape")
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
            capsule, held = _stream_of(item, name, use or Use())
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
