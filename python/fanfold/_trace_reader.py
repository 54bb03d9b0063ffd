"""A trace as tables and reports."""

import functools
import html
import json
from typing import Any

from . import _native, _options
from ._errors import InputError
from ._table import Table

_NAME = {"name": str, "role": str, "unit": str, "count": int}
_RATES = dict.fromkeys(("per_second", "amount", "amount_per_second"), float)
_COLUMNS: dict[str, dict[str, type]] = {
    "regions": {
        **_NAME,
        "unfinished": int,
        **dict.fromkeys(("total", "own", "p50", "p99", "longest"), float),
        **_RATES,
        "waiting": bool,
        "matched": bool,
    },
    "points": {**_NAME, **_RATES},
    "counters": {**_NAME, "least": int, "most": int, "last": int},
    "processes": {
        "role": str,
        "rank": int,
        "restart": int,
        "host": str,
        "pid": int,
        "state": str,
        "exit_status": int,
        **dict.fromkeys(("began", "last_seen", "clock_offset"), float),
        "dropped": int,
        "threads": int,
        **dict.fromkeys(("thread_seconds", "busy", "idle", "untraced"), float),
        "file": str,
    },
}


def _path(path: _options.Path) -> str:
    if not (name := _options.path(path, "path")):
        raise InputError("the path is empty")
    return name


class Trace:
    """A trace as it was when it was read. `str` gives its summary, and a notebook shows the same.

    Times are in seconds, and moments count from the zero that its processes share.
    """

    __module__ = "fanfold.trace"

    def __init__(self, path: _options.Path) -> None:
        self._path = _path(path)
        self._native = _native.Trace(self._path)

    @functools.cached_property
    def events(self) -> Table:
        """A row for each begin, end, point and counter value, and for each gap where events were lost."""
        return Table([self._native.events()])

    @functools.cached_property
    def regions(self) -> Table:
        """A row for each begin with its end."""
        return Table([self._native.regions()])

    @functools.cached_property
    def metrics(self) -> dict[str, Any]:
        """All that `fanfold trace --json` gives."""
        return dict(json.loads(self._native.json()))

    @property
    def warnings(self) -> list[str]:
        """What was damaged or odd."""
        return list(self.metrics["warnings"])

    @property
    def region_summary(self) -> Table:
        """A row for each name and role of region, the costliest first."""
        return self._summary("regions")

    @property
    def point_summary(self) -> Table:
        """A row for each name and role of point."""
        return self._summary("points")

    @property
    def counter_summary(self) -> Table:
        """A row for each name and role of counter."""
        return self._summary("counters")

    @property
    def processes(self) -> Table:
        """A row for each process, with its state and how busy it was."""
        return self._summary("processes")

    def _summary(self, key: str) -> Table:
        return Table([_native.rows_of_records(_COLUMNS[key], self.metrics[key])])

    def html(self) -> str:
        """The self-contained page with a timeline."""
        return self._native.page()

    def write_html(self, path: _options.Path, *, overwrite: bool = False) -> None:
        """Writes that page."""
        self._native.write(_path(path), True, bool(overwrite))

    def write_perfetto(self, path: _options.Path, *, overwrite: bool = False) -> None:
        """Writes Chrome trace JSON."""
        self._native.write(_path(path), False, bool(overwrite))

    def __str__(self) -> str:
        return self._native.summary()

    def __repr__(self) -> str:
        return f"<fanfold.trace.Trace {_native.printable(self._path)}: {self.metrics['events']:,} events>"

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"
