"""Record your own regions, points and counters beside those of fanfold's jobs, and read traces as tables."""

import contextlib
import functools
import inspect
import itertools
import operator
import os
import threading
from collections.abc import Callable, Iterator
from typing import Any, Self, SupportsIndex, TypeVar, cast

from . import _native, _options
from ._errors import InputError
from ._trace_reader import Trace

__all__ = ["Region", "Trace", "counter", "enabled", "point", "read", "recording", "region", "sync", "thread_role"]

_F = TypeVar("_F", bound=Callable[..., Any])

_is_on = _native.trace_enabled
_names: dict[str, int] = {}
_serials = itertools.count()


class _Blocks:
    """The `recording` blocks that are open, which all share one file."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.folder = ""
        self.open = 0
        self.recordings = 1  # tells a region whether it still is in the file in which it began

    def forget_parent(self) -> None:
        self.lock, self.open, self.recordings = threading.Lock(), 0, self.recordings + 1


_blocks = _Blocks()
os.register_at_fork(after_in_child=_blocks.forget_parent)


@contextlib.contextmanager
def recording(
    folder: _options.Path | None = None,
    *,
    role: str | None = None,
    rank: int | None = None,
    save_at: float | None = None,
) -> Iterator[None]:
    """Records the block into a new file in `folder`: every thread's regions, jobs and calls of compiled functions.

    Without a folder it takes that of FANFOLD_TRACE, and records nothing if there is none. Blocks with the same folder
    may nest or overlap, and the recording lasts until the last has ended. `role` and `rank` name this process, and
    `save_at` is as --trace-save-at.
    """
    options = _native.TraceOptions()
    options.folder = _options.path(folder, "folder") or os.environ.get("FANFOLD_TRACE", "")
    options.save_at = None if save_at is None else _options.real(save_at, "save_at")
    identity = _text(role or "", "role"), None if rank is None else _options.whole(rank, "rank", 0, 2**31 - 1)
    if not options.folder:
        yield
        return
    place = os.path.realpath(options.folder)
    with _blocks.lock:
        if _blocks.open > 0 and place != _blocks.folder:
            raise InputError(f"this process is recording into `{_blocks.folder}`, and has one trace at a time")
        if _blocks.open == 0:
            if not _native.trace_start(options, *identity):
                raise InputError("a job of this process is recording its own trace, and there is one at a time")
            _blocks.folder, _blocks.recordings = place, _blocks.recordings + 1
        _blocks.open += 1
        began_in = _blocks.recordings
    status = 1
    try:
        yield
        status = 0
    except InputError:
        status = 2
        raise
    finally:
        with _blocks.lock:
            if began_in == _blocks.recordings:
                _blocks.open -= 1
                if _blocks.open == 0:
                    _native.trace_stop(status)
                    _blocks.recordings += 1


def _text(value: object, keyword: str) -> str:
    if "\0" in (text := _options.text(value, keyword)):
        raise InputError(f"{keyword}: {text!r} holds a null character")
    return text


def _number(value: SupportsIndex) -> int:
    if not -(2**63) <= (number := operator.index(value)) < 2**63:
        raise InputError(f"a trace holds whole numbers of up to 64 bits, not {number}")
    return number


def _define(name: str, unit: str | None, waiting: bool = False, matched: bool = False) -> int:
    if (known := _names.get(name)) is None:
        known = _native.trace_define(_text(name, "name"), bool(waiting), bool(matched), _text(unit, "unit"))
        _names[name] = known
    return known


class Region:
    """A stretch of one thread's time, as a context manager or a decorator. `region` makes one."""

    __slots__ = ("_begun_in", "_closing", "_kind", "_parameter")

    def __init__(self, kind: tuple[str, str | None, bool, bool], parameter: SupportsIndex) -> None:
        self._kind = kind
        self._parameter = self._closing = parameter
        self._begun_in: list[int] = []  # for each entry, the recording, or 0 for none

    def close_with(self, amount: SupportsIndex) -> None:
        """The end's parameter, which is otherwise the begin's. With a unit, reports give its rate."""
        self._closing = _number(amount)

    def __enter__(self) -> Self:
        if _is_on():
            _native.trace_begin(_define(*self._kind), _number(self._parameter))
            self._begun_in.append(_blocks.recordings)
        else:
            self._begun_in.append(0)
        return self

    def __exit__(self, *error: object) -> None:
        if self._begun_in.pop() == _blocks.recordings:
            _native.trace_end(_names[self._kind[0]], _number(self._closing))

    def __call__(self, function: _F) -> _F:
        """Coroutines and generators take turns on a thread, so each run is a matched region with a serial number."""
        name, unit, waiting, _ = kind = self._kind
        parameter = self._parameter

        def turn_taker() -> Region:
            return Region((name, unit, waiting, True), next(_serials))

        def plain(*positional: Any, **named: Any) -> Any:
            if not _is_on():
                return function(*positional, **named)
            with Region(kind, parameter):
                return function(*positional, **named)

        async def coroutine(*positional: Any, **named: Any) -> Any:
            with turn_taker():
                return await function(*positional, **named)

        def generator(*positional: Any, **named: Any) -> Any:
            with turn_taker():
                return (yield from function(*positional, **named))

        if inspect.isasyncgenfunction(function):
            raise TypeError("an asynchronous generator cannot be a region: put `with region(...)` inside it")
        wrapper: Callable[..., Any] = generator if inspect.isgeneratorfunction(function) else plain
        return cast(_F, functools.wraps(function)(coroutine if inspect.iscoroutinefunction(function) else wrapper))


def region(
    name: str, parameter: SupportsIndex = 0, *, unit: str | None = None, waiting: bool = False, matched: bool = False
) -> Region:
    """`with region("load", day):` records a block, and `@region("load")` each call of a function.

    Time in a region of `waiting` does not count as busy. A `matched` one is paired by its parameter, so it may overlap
    others of its name, and end on another thread. The first use of a name decides its unit and these two.
    """
    if not isinstance(name, str):
        raise _options.wrong_type("region", 'a name, as in @region("load")', name)
    return Region((name, unit, waiting, matched), parameter)


def point(name: str, parameter: SupportsIndex = 0, *, unit: str | None = None) -> None:
    """Records that something happened. With a unit, the parameter is an amount of it."""
    if _is_on():
        _native.trace_point(_define(name, unit), _number(parameter))


def counter(name: str, value: SupportsIndex, *, unit: str | None = None) -> None:
    """Records the present value of a quantity."""
    if _is_on():
        _native.trace_counter(_define(name, unit), _number(value))


def thread_role(role: str) -> None:
    """Says what this thread is for. Reports group by it."""
    _native.trace_thread_role(_text(role, "role"))


def enabled() -> bool:
    """Whether events are being recorded, to skip working out a costly parameter."""
    return _is_on()


def sync() -> None:
    """Waits until all events so far are on the disk itself. They survive a kill without it."""
    _native.trace_sync()


def read(path: _options.Path) -> Trace:
    """Reads a folder of trace files, or one file, whether its processes have ended, died or are running."""
    return Trace(path)
