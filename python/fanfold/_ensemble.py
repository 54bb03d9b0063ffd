"""`fanfold.ensemble`."""

from __future__ import annotations  # so that `help` shows the short names of types

import sys
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeAlias, Unpack, overload

from . import _data, _native, _options, _table_job
from ._errors import InputError, JobWarning
from ._frames import Use
from ._progress import Progress, Watcher
from ._runners import RunnerKeywords, runner_options
from ._table import Table

_MOST_MEMBERS = 1_000_000_000


class Array(Protocol):
    def __array__(self) -> Any: ...


Observations: TypeAlias = _data.Data | Array | Sequence[float | None] | Sequence[Sequence[float | None]]


class EnsembleKeywords(RunnerKeywords, total=False):
    args: _options.Arguments | None
    library: _options.Path | Sequence[_options.Path] | None
    external: bool
    seed: int
    batch: int | None
    columns: _options.Columns | None
    header: bool | None
    delimiter: str | None
    decimal_comma: bool
    decimal_point: bool
    encoding: str | None
    skip_lines: int
    null: str | Sequence[str] | None
    format: str | None
    compression: str | None
    spreadsheet_safe: bool
    overwrite: bool
    resume: bool
    state_dir: _options.Path | None
    sync: bool
    threads: int | None
    ranks: int | None
    memory: _options.Size | None
    no_peers: bool
    quiet: bool
    progress: Progress
    stats: bool
    trace: _options.Path | None
    trace_save_at: float | None
    gang: _native.Gang | None


@dataclass(frozen=True, kw_only=True)
class EnsembleReport:
    """What an `ensemble` did."""

    members: int
    cycles: int
    cycles_kept: int
    """From the run that this one resumed."""
    log_likelihood: float
    least_ess: float
    """The least effective sample size of any cycle. Near 1, the filter has collapsed."""
    batch: int
    tasks: int
    runners: int
    """Those that finished a task."""
    seconds: float
    was_finished: bool
    """`resume` found nothing left to do."""
    warnings: list[str]
    statistics_text: str = field(repr=False)


def _holds_numbers(observations: Any) -> bool:
    if isinstance(observations, list | tuple):
        return len(observations) > 0 and not _data.is_table(observations[0])
    return hasattr(observations, "__array__") and not _data.is_table(observations)


def _table_of_numbers(observations: Any) -> Table:
    import numpy

    try:
        if numpy.asarray(observations).dtype.kind not in "biufO":
            raise ValueError(f"it holds {numpy.asarray(observations).dtype}")
        cells = numpy.ma.asarray(observations, dtype=numpy.float64).filled(numpy.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"observations takes real numbers, in rows of one length: {error}") from error
    if cells.ndim not in (1, 2) or cells.size == 0:
        raise InputError(f"observations takes a number or a row for each cycle, but has the shape {cells.shape}")
    return Table([_native.rows_of_numbers(cells.tobytes(order="F"), len(cells))])


def _set_observations(options: _native.EnsembleOptions, observations: object) -> None:
    if _holds_numbers(observations):
        observations = _table_of_numbers(observations)
    # An index of dates says when something was observed, not what.
    use = Use(columns=frozenset(options.columns)) if options.columns else Use(index="none")
    source = _data.opened(observations, "observations", name="the table of observations", use=use)
    if not isinstance(source, list):
        options.set_table(source)
    elif len(source) == 1:
        options.observations = source[0]
    else:
        raise InputError("observations takes one path, which may be a folder or a glob, but was given several")


def _options_of(model: object, members: int, output: object, keywords: dict[str, Any]) -> _native.EnsembleOptions:
    options = _native.EnsembleOptions()
    if model is not None:
        options.model, source = _options.script(model, "model")
        options.source = source or ""
    for name, value in _options.arguments(keywords.get("args")).items():
        options.add_argument(name, value)
    options.library = _options.paths(keywords.get("library"), "library")
    options.members = _options.whole(members, "members", 1, _MOST_MEMBERS)
    if keywords.get("seed") is not None:
        options.seed = _options.seed(keywords["seed"])
    if keywords.get("batch") is not None:
        options.batch = _options.whole(keywords["batch"], "batch", 1, _MOST_MEMBERS)
    options.columns = _table_job.names(keywords.get("columns"), "columns")
    if keywords.get("header") is not None:
        options.has_header = _options.flag(keywords["header"], "header")
    options.csv = _options.csv_options(keywords)

    options.output = _options.path(output, "output")
    if output is not None and not options.output:
        raise InputError("output is an empty path; leave it out to get the result in memory")
    options.format = _options.text(keywords.get("format"), "format")
    options.compression = _options.text(keywords.get("compression"), "compression")
    options.state_dir = _options.path(keywords.get("state_dir"), "state_dir")
    for keyword in ("external", "spreadsheet_safe", "overwrite", "resume", "sync", "quiet"):
        setattr(options, keyword, _options.flag(keywords.get(keyword), keyword))

    options.threads = _options.threads(keywords.get("threads"))
    options.ranks = _options.ranks(keywords.get("ranks"))
    options.memory = _options.size(keywords.get("memory"))
    options.asks_peers = not _options.flag(keywords.get("no_peers"), "no_peers")
    options.runners = runner_options(keywords)
    options.trace = _options.trace_options(keywords.get("trace"), keywords.get("trace_save_at"))
    return options


@overload
def ensemble(
    model: _options.Path | None,
    observations: Observations,
    *,
    members: int,
    output: None = None,
    **keywords: Unpack[EnsembleKeywords],
) -> Table: ...
@overload
def ensemble(
    model: _options.Path | None,
    observations: Observations,
    *,
    members: int,
    output: _options.Path,
    **keywords: Unpack[EnsembleKeywords],
) -> EnsembleReport: ...
def ensemble(
    model: _options.Path | None,
    observations: Observations,
    *,
    members: int,
    output: _options.Path | None = None,
    **keywords: Unpack[EnsembleKeywords],
) -> Table | EnsembleReport:
    """Runs a particle filter, with a cycle for each row of observations.

    >>> fanfold.ensemble("model.dml", [0.4, 0.9, 0.7], members=1000, seed=1).to_polars()

    Args:
        model: DML source or a path, which defines `init`, `step`, `log_weight` and perhaps `summary`. None with
            `external`.
        observations: A path, folder or glob; anything with `__arrow_c_stream__`; or an array or list with a number or
            a row for each cycle. Nulls reach the model as NaN.
        members: How many particles.
        output: A file to write instead of returning the table.
        args: Values for `$name`, and for further parameters of the model's functions.
        library: Trees of script builtins, such as SystemDS's scripts folder.
        external: The model is a program of your own, which joins through `job_file`.
        seed: All random numbers follow from it. It is 0 by default.
        batch: Members in a task. By default it follows their number and size.
        columns: The observations' columns to use. An array's are "column_1", "column_2" and so on.
        header: Whether a CSV file's first line is one. By default it is if it holds text.
        delimiter, decimal_comma, decimal_point, encoding, skip_lines, null: For a CSV file.
        format, compression, spreadsheet_safe, overwrite: For the output.
        resume: Goes on from the last cycle that an interrupted run finished. It needs `output` or `state_dir`.
        state_dir: For states and the checkpoint. By default it is beside the output.
        sync: Puts every cycle on the disk itself, to resume after a power cut too.
        threads: By default, all that the process may use.
        ranks: Divides them among so many runners, within this process.
        memory: For the cache of states: bytes, or a size such as "256MiB".
        no_peers: Fetches states from the folder, not from other runners.
        quiet: Shows no progress, notes or warnings.
        progress: True, False, or a function of the phase, the cycles done and the cycles to do.
        stats: Shows where states came from and where the time went, on `sys.stderr`.
        trace, trace_save_at: A folder in which to record a trace, and when to put it on disk in any case.
        **keywords: Also `job_file` and the other keywords for runners, as `run` lists them.

    Returns:
        A Table with the columns cycle, ess, log_likelihood, mean_1, mean_2 and so on, whose `report` is an
        EnsembleReport. With `output`, that report.

    Raises:
        InputError: For a mistake in the options, the model or the observations.
        JobError: If the model fails, or rules every member out.
    """
    _options.refuse_unknown("ensemble", keywords, EnsembleKeywords)
    gang = keywords.get("gang")
    with _table_job.preparing(gang):
        options = _options_of(model, members, output, dict(keywords))
        shows_stats = _options.flag(keywords.get("stats"), "stats")
        watcher = Watcher(keywords.get("progress"), options.quiet)
        _set_observations(options, observations)
    with watcher:
        entries, parts = _native.ensemble(options, gang, watcher)
    report = EnsembleReport(**entries)
    if shows_stats:
        print(report.statistics_text.rstrip("\n"), file=sys.stderr)
    for warning in [] if options.quiet else report.warnings:
        warnings.warn(warning, JobWarning, stacklevel=2)
    return Table(parts, report) if parts else report
