"""`fanfold.apply`."""

from __future__ import annotations  # so that `help` shows the short names of types

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, TypeAlias, Unpack, overload

from . import _arguments, _data, _native, _options, _table_job
from ._errors import InputError
from ._frames import Use, index_columns, is_a
from ._table import RowLabels, Table
from ._table_job import Parts, TableKeywords, TableReport, names, switch

# The function's header decides what each must be, and `object` is what checkers infer for a dict of mixed values.
Args: TypeAlias = Mapping[str, object]
SecondTable: TypeAlias = _data.Frame | _options.Path
SecondTables: TypeAlias = SecondTable | Mapping[str, SecondTable]


class ApplyKeywords(TableKeywords, total=False):
    function_name: str | None
    library: _options.Path | Sequence[_options.Path] | None
    with_: SecondTables | Sequence[SecondTables] | None
    order_by: _options.Columns | None
    time: str | None
    every: str | int | timedelta | None
    fill: Mapping[str, object] | None
    drop_nulls: bool
    wide: bool
    long: _options.Columns | None
    per_row: _options.Columns | None
    strict: bool
    group_timeout: float | timedelta | None
    seed: int | None
    no_fuse: bool
    explain: bool


@dataclass(frozen=True, kw_only=True)
class ApplyReport(TableReport):
    """What an `apply` did."""

    groups: int
    failed_groups: int
    """Those with a message in the column `_error`."""
    failed_rows: int
    """Those that failed by themselves, for a level that their model has not seen."""
    groups_with_nan: int
    rows_with_nulls: int
    largest_group: int
    """In rows."""
    plan: str = field(repr=False)
    """What was fused, with `explain`."""
    profile: str = field(repr=False)
    """The time of each operator, with `stats`."""


def _set_function(options: _native.ApplyOptions, function: object, chosen: str) -> None:
    if not isinstance(function, str | os.PathLike):
        error = _options.wrong_type("function", "a name in the library, a path or DML source", function)
        raise TypeError(f"{error}; fanfold compiles DML, and cannot call Python") if callable(function) else error
    if isinstance(function, str) and re.search(r"\bfunction\s*\(|\n", function):
        options.source, options.function = function, chosen
        return
    name = _options.path(function, "function")
    if not isinstance(function, str) and re.fullmatch(r"\w+", name):
        name = f"./{name}"
    if re.search(r"[(){}=]", name) and ".dml" not in name and not os.path.exists(name):
        raise InputError(
            f"function: {name!r} is neither a name, a file nor a definition; pass a name such as 'ols' with args,"
            " or source such as 'f = function(Matrix[Double] X) return (Double s) { s = sum(X) }'"
        )
    options.function = f"{name}:{chosen}" if chosen else name


def _add_arguments(options: _native.ApplyOptions, args: object, bound: list[str | None]) -> None:
    declared = options.parameter_types()
    for name, value in _entries(args, "args"):
        # The job refuses an unknown name, and suggests the nearest.
        options.add_argument(name, _arguments.spelt(name, value, declared[name], bound) if name in declared else "")


def _entries(value: object, keyword: str) -> list[tuple[str, object]]:
    if value is None:
        return []
    if not isinstance(value, Mapping):
        raise _options.wrong_type(keyword, "a dict", value)
    return list(zip(_options.texts(list(value), f"a key of {keyword}"), value.values(), strict=True))


def _step(every: object) -> str:
    if every is None or isinstance(every, str):
        return every or ""
    if not isinstance(every, timedelta):
        return str(_options.whole(every, "every", 1, 2**63 - 1))
    seconds, rest = divmod(every, timedelta(seconds=1))
    if seconds < 1 or rest:
        raise InputError(f"every takes a whole number of seconds above 0, but was given {every!r}")
    return f"{seconds // 86400}d" if seconds % 86400 == 0 else f"{seconds}s"


def _add_second_tables(options: _native.ApplyOptions, given: object, gang: _native.Gang | None) -> None:
    tables: list[tuple[str, object]] = []
    for item in [] if given is None else given if isinstance(given, list | tuple) else [given]:
        if isinstance(item, Mapping):
            tables += [(_arguments.table_name(name, "with_"), table) for name, table in item.items()]
        else:
            tables.append(("", item))
    for name, table in tables:
        if not _data.is_table(table):
            raise _options.wrong_type("with_", "a path or a table, a dict of them by name, or a list of these", table)
        called = f"the table {name}" if name else "the table of models"
        source = _data.opened(
            table, "with_", name=called, memory=options.memory, spill_dir=options.spill_dir, gang=gang
        )
        if isinstance(source, list):
            options.add_file(name, source[0])
        else:
            options.add_table(name, source)


def _set_own(options: _native.ApplyOptions, keywords: Mapping[str, Any]) -> None:
    options.library = _options.paths(keywords.get("library"), "library")
    options.order_by = names(keywords.get("order_by"), "order_by")
    options.time = _options.text(keywords.get("time"), "time")
    options.every = _step(keywords.get("every"))
    for column, value in _entries(keywords.get("fill"), "fill"):
        options.add_fill(column, _arguments.level(value, f"fill[{column!r}]"))
    options.long_returns = names(keywords.get("long"), "long")
    options.per_row = names(keywords.get("per_row"), "per_row")
    for keyword in ("drop_nulls", "wide", "strict", "explain", "stats"):
        setattr(options, keyword, switch(keywords, keyword))
    options.fuse = not switch(keywords, "no_fuse")
    options.ranks = _options.ranks(keywords.get("ranks"))
    if (limit := keywords.get("group_timeout")) is not None:
        is_span = isinstance(limit, timedelta)
        options.group_timeout = limit.total_seconds() if is_span else _options.real(limit, "group_timeout")
    if keywords.get("seed") is not None:
        options.seed = _options.seed(keywords["seed"])


def checked_options(
    function: object,
    by: object,
    args: object,
    output: object,
    keywords: Mapping[str, Any],
    bound: list[str | None] | None = None,
) -> _native.ApplyOptions:
    """All but the tables."""
    options = _native.ApplyOptions()
    _table_job.set_common(options, by, output, keywords)
    _set_own(options, keywords)
    _set_function(options, function, _options.text(keywords.get("function_name"), "function_name"))
    _add_arguments(options, args, [] if bound is None else bound)
    return options


def _use_of_data(options: _native.ApplyOptions, bound: list[str | None], keywords: Mapping[str, Any]) -> Use:
    # Models bind columns of their own accord.
    if None in bound or options.per_row or keywords.get("with_") is not None:
        return Use(ordered_by=options.order_by)
    others = [*options.by, *options.order_by, *filter(None, [options.time]), *(keywords.get("fill") or ())]
    return Use(columns=frozenset(name for name in bound + others if name is not None), ordered_by=options.order_by)


def _row_labels(data: Any, keywords: Mapping[str, Any]) -> RowLabels | None:
    """pandas aligns by the index, so without it `frame["p"] = result["p"]` would put values in the wrong rows."""
    if not is_a(data, "pandas", "DataFrame") or not names(keywords.get("per_row"), "per_row"):
        return None
    return RowLabels(data.index.copy(deep=True), list(index_columns(data).values()))


def parts(
    function: _options.Path,
    data: _data.Data,
    *,
    by: _options.Columns,
    args: Args | None = None,
    output: _options.Path | None = None,
    by_partition: bool = False,
    **keywords: Unpack[ApplyKeywords],
) -> Parts[ApplyReport]:
    """Starts an `apply`, whose parts are those of a folder if `by_partition`, and otherwise stretches of one table."""
    _options.refuse_unknown("apply", keywords, ApplyKeywords, otherwise="the function's own arguments go in args={...}")
    with _table_job.preparing(keywords.get("gang")):
        bound: list[str | None] = []
        options = checked_options(function, by, args, output, keywords, bound)
        use = _use_of_data(options, bound, keywords)
        _add_second_tables(options, keywords.get("with_"), keywords.get("gang"))
        _table_job.set_data(options, data, keywords, use)
    return Parts(options, by_partition, keywords, ApplyReport, use.warnings)


@overload
def apply(
    function: _options.Path,
    data: _data.Data,
    *,
    by: _options.Columns,
    args: Args | None = None,
    output: None = None,
    **keywords: Unpack[ApplyKeywords],
) -> Table: ...
@overload
def apply(
    function: _options.Path,
    data: _data.Data,
    *,
    by: _options.Columns,
    args: Args | None = None,
    output: _options.Path,
    **keywords: Unpack[ApplyKeywords],
) -> ApplyReport: ...
def apply(
    function: _options.Path,
    data: _data.Data,
    *,
    by: _options.Columns,
    args: Args | None = None,
    output: _options.Path | None = None,
    **keywords: Unpack[ApplyKeywords],
) -> Table | ApplyReport:
    """Calls a DML function on each group of a table's rows.

    >>> models = fanfold.apply("ols", sales, by="store", args={"X": ["price", "promo"], "y": "units"})
    >>> fanfold.apply("olsPredict", new_rows, by="store", with_=models, per_row="prediction").to_polars()

    Args:
        function: A name in the library (see `functions`), a path, "file.dml:name", or DML source.
        data: A path, folder or glob, or anything with `__arrow_c_stream__` (pyarrow, Polars, pandas, DuckDB), or a
            Polars LazyFrame. Also a list or generator of paths, or of tables.
        by: The key: a column's name, or a list of them.
        args: A value for each parameter without a default. A matrix takes a column's name or a list, which may hold
            `cat(...)` and `pattern(...)`, or `{"name": columns}` for a table of `with_`. A scalar takes its value.
        output: A file, or a folder ending in "/", to write instead of returning the table.
        function_name: Which function of a source or file that defines several.
        library: Trees of script builtins, such as SystemDS's scripts folder.
        with_: Models, as a result of `apply` or its file; `{"name": table}` for other rows; or a list of these.
        order_by: The order of each group's rows, which is otherwise the input's.
        time: The column that orders each group, and whose spacing is checked.
        every: That spacing: "15m", "1d", "1mo", a timedelta, or a number for integers.
        fill: What columns hold where a time is missing: `{"sales": 0, "price": "previous"}`.
        drop_nulls: Keeps rows with nulls from the function, instead of passing NaN.
        wide: Spreads matrices into columns, instead of lists.
        long: Return values whose rows become the result's: coefficient tables and forecasts.
        per_row: Return values to add to the input's rows: predictions and residuals.
        strict: Raises JobError at the first group that fails.
        group_timeout: Seconds after which a group fails.
        seed: Makes random numbers repeatable.
        no_fuse: Runs operators one at a time, without compiling kernels.
        explain: Prints what was fused, which is also the report's `plan`.
        **keywords: Also those for threads, memory, progress, statistics, traces and files, as `shuffle` lists them.

    Returns:
        A Table with a row for each key, in key order, whose `report` is an ApplyReport. With `output`, that report.
        A group that fails has null results and its message in the column `_error`, and a JobWarning counts them.

    Raises:
        InputError: For a mistake in the options, the script or the data.
        JobError: If the job could not finish.
    """
    with parts(function, data, by=by, args=args, output=output, by_partition=False, **keywords) as job:
        rows = [rows for _, rows in iter(job.next_rows, None)]
        report = job.finished_report()
    return Table(rows, report, _row_labels(data, keywords)) if output is None else report
