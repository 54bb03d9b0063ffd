"""Shows a job's progress and the lines that it prints."""

import functools
import os
import sys
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, Self, TypeAlias

Progress: TypeAlias = bool | Callable[[str, int, int], object] | None

_UNITS = {"filter": "cycles"}


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def _on_terminal() -> bool:
    try:
        return sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
    except (AttributeError, ValueError):  # there is none, or it is closed
        return False


@functools.cache
def _bar_class() -> Any:
    with warnings.catch_warnings():
        # Without ipywidgets, a notebook gets a bar of text, and would be told so.
        warnings.filterwarnings("ignore", "IProgress not found")
        from tqdm.auto import tqdm
    return tqdm


class Watcher:
    """What `_native` tells about a job, on the thread that waits for it. Use it in a `with`, or close it.

    `progress` is a function of the phase and the amounts done and to do, True for a bar, False for none, or None for a
    bar in terminals and notebooks unless `quiet`.
    """

    def __init__(self, progress: Progress = None, quiet: bool = False) -> None:
        if not (progress is None or isinstance(progress, bool) or callable(progress)):
            raise TypeError(f"progress takes True, False or a function, but was given {progress!r}")
        self._callback = progress if callable(progress) else None
        self._must_draw = progress is True
        self._bar: Any = None
        self._phase: str | None = None
        if progress is None:
            progress = not quiet and (_in_notebook() or _on_terminal())
        self.wants_progress = progress is not False

    def progress(self, phase: str, done: int, total: int) -> None:
        if self._callback is not None:
            self._callback(phase, done, total)
            return
        if phase != self._phase:
            self.close()
            self._phase = phase
            self._bar = self._new_bar(phase, total)
        if self._bar is not None:
            self._bar.total = total or None
            self._bar.update(done - self._bar.n)

    def write(self, lines: str, is_error: bool) -> None:
        stream = sys.stderr if is_error else sys.stdout
        if stream is None:
            return
        with nullcontext() if self._bar is None else self._bar.external_write_mode(file=stream):
            stream.write(lines)
            stream.flush()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._bar = self._phase = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _new_bar(self, phase: str, total: int) -> Any:
        try:
            bar = _bar_class()
        except ImportError:
            if self._must_draw:
                raise
            return None
        unit = _UNITS.get(phase, "rows")
        return bar(desc=phase, total=total or None, unit=f" {unit}", unit_scale=unit == "rows", leave=False, miniters=0)
