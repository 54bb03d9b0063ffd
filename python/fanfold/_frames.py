"""What other libraries' tables need before they are read as Arrow streams."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from . import _native
from ._errors import InputError


@dataclass(frozen=True, kw_only=True)
class Use:
    """What a job will do with a table."""

    columns: frozenset[str] | None = None
    """All that it reads, if that is known beforehand."""
    index: Literal["none", "named", "all"] = "named"
    """Which levels of pandas' index count as columns."""
    ordered_by: Sequence[str] = ()
    warnings: list[str] = field(default_factory=list)
    """Reading the table adds to these."""

    def places_in(self, names: Sequence[str], others: Sequence[str] = ()) -> list[int] | None:
        """None for all. So it is if a column is lacking, for the job's message to list those that there are."""
        if self.columns is None or not self.columns <= {*names, *others} or self.columns >= set(names):
            return None
        return [place for place, name in enumerate(names) if name in self.columns]


def is_a(value: object, module: str, *classes: str) -> bool:
    """Without importing the module: if nobody has, there are no instances."""
    loaded = sys.modules.get(module)
    return any(isinstance(value, getattr(loaded, name, ())) for name in classes)


def index_columns(frame: Any) -> dict[int, str]:
    """The levels of pandas' index that are columns in their own right, by their places.

    One without a name is only a label for rows, which a pattern must not bind.
    """
    taken = {str(label) for label in frame.columns}
    names = enumerate(frame.index.names)
    return {place: str(name) for place, name in names if name is not None and str(name) not in taken}


def _check_order(column: str, categories: list[Any], use: Use) -> None:
    try:
        is_sorted = categories == sorted(categories)
    except TypeError:  # mixed values, which Arrow refuses
        return
    warning = (
        f"`{_native.printable(column)}` is ordered by its values, which is not the order of its categories;"
        " to follow theirs, order by a column of its codes"
    )
    if not is_sorted and warning not in use.warnings:
        use.warnings.append(warning)


def _from_pandas(frame: Any, name: str, use: Use) -> Any:
    import pyarrow

    levels = {} if use.index == "none" else index_columns(frame)
    for label, kind in [
        *frame.dtypes.items(),
        *((n, frame.index.get_level_values(i).dtype) for i, n in levels.items()),
    ]:
        if str(label) in use.ordered_by and is_a(kind, "pandas", "CategoricalDtype"):
            _check_order(str(label), list(kind.categories), use)
    keeps_all = use.index == "all" and not is_a(frame.index, "pandas", "RangeIndex")
    if levels and not keeps_all:
        frame = frame.droplevel([place for place in range(frame.index.nlevels) if place not in levels])
    if (places := use.places_in([str(label) for label in frame.columns], list(levels.values()))) is not None:
        frame = frame.iloc[:, places]
    try:
        return pyarrow.Table.from_pandas(frame, preserve_index=keeps_all or bool(levels))
    except (pyarrow.ArrowException, ValueError, TypeError, OverflowError) as error:
        raise InputError(f"cannot read {name}: {'; '.join(map(str, error.args))}") from error


def _from_polars(frame: Any, name: str, use: Use) -> Any:
    """Polars exports two kinds of columns in forms of its own: objects as their addresses, and 128-bit integers."""
    polars = sys.modules["polars"]
    try:
        if (places := use.places_in(frame.collect_schema().names())) is not None:
            frame = frame.select(polars.nth(places))
        types = frame.collect_schema()
        for column, kind in types.items():
            if kind == polars.Object:
                raise InputError(f"column `{column}` of {name} holds Python objects; drop it or convert it")
            if column in use.ordered_by and kind == polars.Enum:
                _check_order(column, kind.categories.to_list(), use)
        wide = {column: polars.Decimal(38, 0) for column, kind in types.items() if str(kind) in ("Int128", "UInt128")}
        frame = frame.cast(wide) if wide else frame
        if isinstance(frame, polars.DataFrame):
            return frame
        batches = frame.collect_batches() if hasattr(frame, "collect_batches") else None
        return batches if hasattr(batches, "__arrow_c_stream__") else frame.collect()
    except polars.exceptions.PolarsError as error:
        raise InputError(f"cannot read {name}: {error}") from error


def _from_duckdb(relation: Any, use: Use) -> Any:
    names = relation.columns
    for column, kind in zip(names, relation.types, strict=True):
        if column in use.ordered_by and kind.id == "enum":
            _check_order(column, dict(kind.children)["values"], use)
    # SQL could not tell apart names that differ only in case.
    if (places := use.places_in(names)) is None or len({name.lower() for name in names}) < len(names):
        return relation
    return relation.project(", ".join('"' + names[place].replace('"', '""') + '"' for place in places))


def _from_dataset(dataset: Any, use: Use) -> Any:
    names = dataset.schema.names
    if (places := use.places_in(names)) is None or len(set(names)) < len(names):
        return dataset.scanner().to_reader()
    column = sys.modules["pyarrow.dataset"].field
    return dataset.scanner(columns={names[place]: column(names[place]) for place in places}).to_reader()


def _check_dictionaries(table: Any, use: Use) -> None:
    for place, column in enumerate(table.schema):
        if column.name in use.ordered_by and getattr(column.type, "ordered", False):
            cells = table.column(place)
            for chunk in getattr(cells, "chunks", [cells])[:1]:
                _check_order(column.name, chunk.dictionary.to_pylist(), use)


def as_streaming(frame: Any, name: str, use: Use) -> Any:
    """Something with `__arrow_c_stream__`. Where its library can, it leaves out the columns that are of no use."""
    if is_a(frame, "pandas", "DataFrame"):
        return _from_pandas(frame, name, use)
    if is_a(frame, "polars", "DataFrame", "LazyFrame"):
        return _from_polars(frame, name, use)
    if is_a(frame, "duckdb", "DuckDBPyRelation"):
        return _from_duckdb(frame, use)
    if is_a(frame, "pyarrow.dataset", "Dataset"):
        return _from_dataset(frame, use)
    if is_a(frame, "pyarrow.dataset", "Scanner"):
        return frame.to_reader()
    if is_a(frame, "pyarrow", "Table", "RecordBatch"):
        _check_dictionaries(frame, use)
    return frame
