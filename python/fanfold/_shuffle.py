"""`fanfold.shuffle`."""

from __future__ import annotations  # so that `help` shows the short names of types

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeAlias, Unpack, overload

from . import _data, _native, _options, _table_job
from ._errors import InputError
from ._frames import Use
from ._table import Table
from ._table_job import Parts, TableKeywords, TableReport, names, switch

Direction: TypeAlias = Literal["asc", "desc", "ascending", "descending"]

MOST_PARTITIONS = 100_000
_IS_DESCENDING = {"asc": False, "desc": True, "ascending": False, "descending": True}


class ShuffleKeywords(TableKeywords, total=False):
    sort_by: str | Sequence[str | tuple[str, Direction]] | Mapping[str, Direction] | None
    columns: _options.Columns | None
    hash: Literal["fanfold", "spark", "iceberg"] | None
    hive: bool


@dataclass(frozen=True, kw_only=True)
class ShuffleReport(TableReport):
    """What a `shuffle` did."""

    files: int
    hashed_as: str
    """For Spark's and Iceberg's hashes, the types that decided the buckets."""


class Partitions:
    """A shuffle's partitions, each a Table, in order. They are made as they are asked for, and can be read once.

    Closing it, leaving its `with` or dropping it stops the job. `report` is None until the iteration has ended.
    """

    __module__ = "fanfold"

    def __init__(self, job: Parts[ShuffleReport]) -> None:
        self.report: ShuffleReport | None = None
        self._job = job
        # Mistakes are raised by the call that made them.
        self._first = [table for _, table in filter(None, [next(job, None)])]

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Table:
        try:
            return self._first.pop()
        except IndexError:
            part = next(self._job, None)
        if part is not None:
            return part[1]
        if self.report is None and self._job.report is not None:
            self.report = self._job.finished_report()
        raise StopIteration

    def close(self) -> None:
        self._first.clear()
        self._job.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _sort_columns(given: object) -> list[tuple[str, bool]]:
    """Each name, and whether it is descending."""
    columns = []
    if isinstance(given, Mapping):
        given = list(given.items())
    for item in [] if given is None else given if isinstance(given, list | tuple) else [given]:
        name, direction = item if isinstance(item, list | tuple) and len(item) == 2 else (item, "asc")
        if not isinstance(name, str):
            raise _options.wrong_type("sort_by", 'a name, or a list of names and pairs such as ("day", "desc")', name)
        columns.append((name, _options.choice(direction, f"the direction of `{name}`", _IS_DESCENDING)))
    return columns


def _use_of_data(options: _native.ShuffleOptions, keywords: Mapping[str, Any]) -> Use:
    sorted_by = [name for name, _ in _sort_columns(keywords.get("sort_by"))]
    return Use(
        columns=frozenset([*options.columns, *options.by, *sorted_by]) if options.columns else None,
        index="all",
        ordered_by=[*(options.by if options.sort else ()), *sorted_by],
    )


def checked_options(
    by: object, partitions: object, sort: object, output: object, keywords: Mapping[str, Any]
) -> _native.ShuffleOptions:
    """All but the table."""
    options = _native.ShuffleOptions()
    _table_job.set_common(options, by, output, keywords)
    options.partitions = 0 if partitions is None else _options.whole(partitions, "partitions", 1, MOST_PARTITIONS)
    options.sort = _options.flag(sort, "sort")
    for name, is_descending in _sort_columns(keywords.get("sort_by")):
        options.add_sort_column(name, is_descending)
    options.columns = names(keywords.get("columns"), "columns")
    if keywords.get("columns") is not None and not options.columns:
        raise InputError("columns names no column; leave it out to keep all")
    options.hash = _options.text(keywords.get("hash"), "hash") or "fanfold"
    options.hive = switch(keywords, "hive")
    options.ranks = _options.ranks(keywords.get("ranks"))
    return options


def parts(
    data: _data.Data,
    *,
    by: _options.Columns,
    partitions: int | None = None,
    sort: bool = False,
    output: _options.Path | None = None,
    by_partition: bool = True,
    **keywords: Unpack[ShuffleKeywords],
) -> Parts[ShuffleReport]:
    """Starts a `shuffle`, whose parts are its partitions if `by_partition`, and otherwise stretches of all in turn."""
    _options.refuse_unknown("shuffle", keywords, ShuffleKeywords)
    with _table_job.preparing(keywords.get("gang")):
        options = checked_options(by, partitions, sort, output, keywords)
        use = _use_of_data(options, keywords)
        _table_job.set_data(options, data, keywords, use)
    return Parts(options, by_partition, keywords, ShuffleReport, use.warnings)


@overload
def shuffle(
    data: _data.Data,
    *,
    by: _options.Columns,
    partitions: int | None = None,
    sort: bool = False,
    output: None = None,
    **keywords: Unpack[ShuffleKeywords],
) -> Partitions: ...
@overload
def shuffle(
    data: _data.Data,
    *,
    by: _options.Columns,
    partitions: int | None = None,
    sort: bool = False,
    output: _options.Path,
    **keywords: Unpack[ShuffleKeywords],
) -> ShuffleReport: ...
def shuffle(
    data: _data.Data,
    *,
    by: _options.Columns,
    partitions: int | None = None,
    sort: bool = False,
    output: _options.Path | None = None,
    **keywords: Unpack[ShuffleKeywords],
) -> Partitions | ShuffleReport:
    """Deals a table's rows into partitions, so that equal keys share one. The table may be far larger than memory.

    >>> for partition in fanfold.shuffle("events/", by="user", partitions=64, sort=True, memory="256MiB"):
    ...     handle(partition.to_polars())

    Args:
        data: A path, folder or glob, or anything with `__arrow_c_stream__` (pyarrow, Polars, pandas, DuckDB), or a
            Polars LazyFrame. Also a list or generator of paths, or of tables.
        by: The key: a column's name, or a list of them.
        partitions: How many. The default is one for about every million rows.
        sort: Sorts each partition by the key. It is otherwise in input order.
        output: A folder or a file to write, instead of returning the partitions.
        sort_by: Sorts each partition by these: "day", `["day", ("amount", "desc")]` or `{"amount": "desc"}`.
        columns: Keeps only these.
        hash: "spark" or "iceberg", to match their buckets.
        hive: Writes a folder for each value of the key, such as `store=3/`.

    Keywords that `apply` takes too:
        threads: By default, as many as the process may use.
        ranks: Divides the threads and the memory among this many ranks, within this process.
        memory: Spills to disk beyond this: bytes, or a text such as "256MiB".
        spill_dir: Where to spill.
        device: "cuda" partitions and sorts on GPUs. There is then a rank for each by default.
        device_memory, device_spill_limit: Each rank's pool on its GPU, and how much of it chunks may keep.
        progress: True or False for a bar, or a function of the phase, the rows done and the rows in all. By default
            there is a bar in terminals and notebooks.
        quiet: No bar, and no warnings but those in the report.
        stats: Prints what was moved, and where the time went. The report has it in any case.
        stats_json: A file to write the same to.
        trace, trace_save_at: A folder for the job's trace, and the seconds after which it is saved.
        format, compression: Of `output`, such as "arrow" and "zstd".
        spreadsheet_safe: In CSV and TSV, puts an apostrophe before text that could be taken for a formula.
        overwrite: Replaces an existing `output`.
        resume: Keeps what an interrupted job finished. Its input and output must be files.
        delimiter, decimal_comma, decimal_point, date_order, encoding, skip_lines, text, null: For CSV files that do
            not make these clear.
        gang: For a process that is one of a job's ranks.

    Returns:
        An iterator of exactly `partitions` Tables, empty ones too. With `output`, a ShuffleReport.

    Raises:
        InputError: For a mistake in the options or the data.
        JobError: If the job could not finish.
    """
    job = parts(data, by=by, partitions=partitions, sort=sort, output=output, by_partition=True, **keywords)
    return Partitions(job) if output is None else job.finished_report()
