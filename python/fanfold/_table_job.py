"""What `apply` and `shuffle` share: their common keywords, and the job as it runs."""

import json
import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, Generic, Self, TypeVar

from . import _data, _native, _options
from ._errors import Error, InputError, JobWarning
from ._frames import Use
from ._progress import Progress, Watcher
from ._table import Table


class TableKeywords(_options.CsvKeywords, total=False):
    format: str | None
    compression: str | None
    spreadsheet_safe: bool
    overwrite: bool
    resume: bool
    threads: int | None
    ranks: int | None
    memory: _options.Size | None
    spill_dir: _options.Path | None
    device: str | None
    device_memory: _options.Size | None
    device_spill_limit: _options.Size | None
    quiet: bool
    progress: Progress
    stats: bool
    stats_json: _options.Path | None
    trace: _options.Path | None
    trace_save_at: float | None
    gang: _native.Gang | None


@dataclass(frozen=True, kw_only=True)
class TableReport:
    warnings: list[str]
    was_finished: bool
    """`resume` found nothing left to do."""
    statistics: dict[str, Any] = field(repr=False)
    """The entries of `--stats-json`, such as "rows_in", "bytes_spilled" and "seconds"."""
    statistics_text: str = field(repr=False)


def switch(keywords: Mapping[str, Any], keyword: str) -> bool:
    return _options.flag(keywords.get(keyword), keyword)


def names(value: object, keyword: str) -> list[str]:
    """One exact name, or several in order."""
    if isinstance(value, set | frozenset | Mapping):
        raise _options.wrong_type(keyword, "a name or a list of them", value)
    return _options.texts(value, keyword)


@contextmanager
def preparing(gang: object) -> Iterator[None]:
    """If this rank cannot even start the job, the others must not be left waiting for it."""
    if not isinstance(gang, _native.Gang | None):
        raise _options.wrong_type("gang", "a Gang", gang)
    try:
        yield
    except Exception as error:
        if gang is not None:
            with suppress(Error):
                _native.fail_next_job(gang, str(error))
        raise


def device_of(keywords: Mapping[str, Any]) -> str:
    device = _options.text(keywords.get("device"), "device") or "cpu"
    if device not in ("cpu", "cuda", "thrust-host"):
        raise InputError(f'device takes "cpu" or "cuda", but was given {device!r}')
    return device


def _device_size(keywords: Mapping[str, Any], keyword: str) -> int:
    return 0 if keywords.get(keyword) == "auto" else _options.size(keywords.get(keyword), keyword)


def set_common(options: _native.TableJobOptions, by: object, output: object, keywords: Mapping[str, Any]) -> None:
    options.by = names(by, "by")
    if not options.by:
        raise InputError("by must name at least one column")
    options.output = _options.path(output, "output")
    if output is not None and not options.output:
        raise InputError("output is an empty path; leave it out to get the result in memory")
    options.csv = _options.csv_options(keywords)
    options.format = _options.text(keywords.get("format"), "format")
    options.compression = _options.text(keywords.get("compression"), "compression")
    options.spreadsheet_safe = switch(keywords, "spreadsheet_safe")
    options.overwrite = switch(keywords, "overwrite")
    options.resume = switch(keywords, "resume")
    options.threads = _options.threads(keywords.get("threads"))
    options.memory = _options.size(keywords.get("memory"))
    options.spill_dir = _options.path(keywords.get("spill_dir"), "spill_dir")
    options.device = device_of(keywords)
    options.device_memory = _device_size(keywords, "device_memory")
    options.device_spill_limit = _device_size(keywords, "device_spill_limit")
    options.quiet = switch(keywords, "quiet")
    options.trace = _options.trace_options(keywords.get("trace"), keywords.get("trace_save_at"))
    _check_stats_json(options, _options.path(keywords.get("stats_json"), "stats_json"))


def _check_stats_json(options: _native.TableJobOptions, path: str) -> None:
    if not path:
        return
    whole, output = os.path.realpath(path), os.path.realpath(options.output)
    if options.output and os.path.commonpath([whole, output]) == output:
        raise InputError(f"stats_json `{path}` is where the table goes; name another file")
    if os.path.isdir(whole) or not os.access(os.path.dirname(whole), os.W_OK):
        raise InputError(f"cannot write stats_json `{path}`: it is a folder, or not in one that can be written")
    if not os.path.isfile(whole):
        return
    if not (options.overwrite or options.resume):
        raise InputError(f"`{path}` already exists; pass overwrite=True to replace it")
    with open(whole, "rb") as file:
        start = file.read(64)
    if start and not (start.startswith(b"{") and b'"rows_in"' in start):
        raise InputError(f"stats_json would replace `{path}`, which holds no statistics; name another file")


def _watcher(options: _native.TableJobOptions, keywords: Mapping[str, Any]) -> Watcher:
    gang = keywords.get("gang")
    return Watcher(keywords.get("progress"), options.quiet or (gang is not None and gang.rank != 0))


def set_data(
    options: _native.ApplyOptions | _native.ShuffleOptions, data: object, keywords: Mapping[str, Any], use: Use
) -> None:
    """The last step before the job, since it may use up a stream."""
    if options.device != "cpu":
        try:
            gpus = _native.count_gpus(options.device)
        except InputError as error:
            error.add_note('  in Python, the way to do without a GPU is device="cpu"')
            raise
        if keywords.get("ranks") is None and keywords.get("gang") is None:
            options.ranks = gpus
    with _watcher(options, keywords) as watcher:
        source = _data.opened(
            data,
            "data",
            memory=options.memory,
            spill_dir=options.spill_dir,
            gang=keywords.get("gang"),
            use=use,
            watcher=watcher,
        )
    if isinstance(source, list):
        options.inputs = source
    else:
        options.set_table(source)


def _add_hints(error: InputError, by: list[str]) -> None:
    for name in by:
        if "," in name and f"no column `{name}`" in str(error):
            error.add_note(f"  a string is one name; for several, pass by={name.split(',')!r}")


Report = TypeVar("Report", bound=TableReport)


class Parts(Generic[Report]):
    """A job that has started. It gives this rank's (number, Table) in order, and then has a `report`.

    The job runs at most a part or two ahead. Closing or dropping this stops it.
    """

    def __init__(
        self,
        options: _native.ApplyOptions | _native.ShuffleOptions,
        by_partition: bool,
        keywords: Mapping[str, Any],
        make_report: Callable[..., Report],
        own_warnings: Sequence[str] = (),
    ) -> None:
        gang = keywords.get("gang")
        self.report: Report | None = None
        self._speaks = gang is None or gang.rank == 0
        self._by, self._quiet, self._make_report = options.by, options.quiet, make_report
        self._own_warnings = own_warnings
        self._stats = switch(keywords, "stats")
        self._stats_json = _options.path(keywords.get("stats_json"), "stats_json")
        self._lock = threading.RLock()
        self._watcher = _watcher(options, keywords)
        self._job: _native.TableJob | None = _native.TableJob(
            options, gang, None if options.output else by_partition, self._watcher
        )

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> tuple[int, Table]:
        part = self.next_rows()
        if part is None:
            raise StopIteration
        return part[0], Table([part[1]])

    def next_rows(self) -> tuple[int, _native.Rows] | None:
        with self._lock:
            if (job := self._job) is None:
                return None
            try:
                item = job.next()
            except BaseException as error:
                self.close()
                if isinstance(error, InputError):
                    _add_hints(error, self._by)
                raise
            if isinstance(item, tuple):
                return item
            self.close()
            self._finish(item)
            return None

    def close(self) -> None:
        job, self._job = self._job, None
        if job is not None:
            job.cancel()
            self._watcher.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def finished_report(self) -> Report:
        """Runs the rest of the job, and warns as it did."""
        for _ in self:
            pass
        assert self.report is not None
        if self._speaks and not self._quiet:
            for warning in self.report.warnings:
                warnings.warn(warning, JobWarning, stacklevel=3)
        return self.report

    def _finish(self, entries: dict[str, Any]) -> None:
        as_json = entries.pop("statistics_json")
        entries["warnings"] = [*self._own_warnings, *entries["warnings"]]
        self.report = self._make_report(statistics=json.loads(as_json), **entries)
        if not self._speaks:
            return
        shown = [entries.get("plan", ""), entries["statistics_text"] if self._stats else "", entries.get("profile", "")]
        for lines in filter(None, shown):
            print(lines.rstrip("\n"), file=sys.stderr)
        if self._stats_json:
            with open(self._stats_json, "w") as file:
                file.write(as_json)
