"""Runners that come and go: the options of a job's root, and `join`."""

import os
from collections.abc import Callable, Mapping
from typing import Any, Literal, TypedDict, Unpack

from . import _native, _options
from ._errors import InputError
from ._progress import Watcher

_MOST_POLLERS = 1 << 16


class PollerKeywords(TypedDict, total=False):
    """How many polls for tasks a runner keeps in flight. docs/pollers.md describes them."""

    poller_policy: Literal["reactive", "linear", "fixed"]
    pollers: int
    min_pollers: int
    max_pollers: int
    poller_target: float
    poller_cooldown: float
    poller_dry_run: bool


class RunnerKeywords(PollerKeywords, total=False):
    """For the root of a job with runners. docs/runners.md describes them."""

    job_file: _options.Path | None
    root_works: bool
    task_timeout: float | None
    task_tries: int
    network: str | None


def _poller_changes(keywords: Mapping[str, Any]) -> _native.PollerChanges:
    def count(value: object, keyword: str) -> int:
        return _options.whole(value, keyword, 1, _MOST_POLLERS)

    def policy(value: object, keyword: str) -> _native.PollerPolicy:
        return _options.choice(value, keyword, _native.PollerPolicy.__members__)

    settings: dict[str, tuple[str, Callable[[object, str], object]]] = {
        "poller_policy": ("policy", policy),
        "pollers": ("initial", count),
        "min_pollers": ("least", count),
        "max_pollers": ("most", count),
        "poller_target": ("target", _options.real),
        "poller_cooldown": ("cooldown", _options.real),
        "poller_dry_run": ("dry_run", _options.flag),
    }
    changes = _native.PollerChanges()
    for keyword, (name, convert) in settings.items():
        if keywords.get(keyword) is not None:
            setattr(changes, name, convert(keywords[keyword], keyword))
    return changes


def runner_options(keywords: Mapping[str, Any]) -> _native.RunnerOptions:
    """Takes those of RunnerKeywords, and ignores others."""
    options = _native.RunnerOptions()
    options.job_file = _options.path(keywords.get("job_file"), "job_file")
    if keywords.get("job_file") is not None and not options.job_file:
        raise InputError("job_file: the name is empty")
    options.root_works = _options.flag(keywords.get("root_works", True), "root_works")
    if keywords.get("task_timeout") is not None:
        options.task_timeout = _options.real(keywords["task_timeout"], "task_timeout")
    options.task_tries = _options.whole(keywords.get("task_tries", options.task_tries), "task_tries", 1, 2**31 - 1)
    options.network = _options.text(keywords.get("network"), "network") or os.environ.get("FANFOLD_NETWORK", "")
    _poller_changes(keywords).apply_to(options.pollers)
    return options


class JoinKeywords(PollerKeywords, total=False):
    wait: float
    threads: int | None
    trace: _options.Path | None
    trace_save_at: float | None


def _join(job_file: str, keywords: Mapping[str, Any], needs_folder: bool) -> None:
    _options.refuse_unknown("join", keywords, JoinKeywords)
    _native.join(
        job_file,
        _options.real(keywords.get("wait", 5), "wait"),
        _options.threads(keywords.get("threads")),
        _options.trace_options(keywords.get("trace"), keywords.get("trace_save_at")),
        _poller_changes(keywords),
        needs_folder,
        Watcher(False),
    )


def join(
    job_file: _options.Path,
    *,
    wait: float = 5,
    threads: int | None = None,
    trace: _options.Path | None = None,
    trace_save_at: float | None = None,
    **pollers: Unpack[PollerKeywords],
) -> None:
    """Works as one more runner of a `run` or `ensemble` that was started with a job file, until that job ends.

    The job may have been started from Python or by the `fanfold` program of the same build. Ctrl-C makes the runner
    leave at once, and the job hands its tasks out again.

    A runner works in the job's folder. If that is not this process's, the process moves there until `join` returns,
    and can run no other job meanwhile.

    Args:
        job_file: The file that the job wrote.
        wait: Seconds to wait for the job to start.
        threads: By default, all that the process may use.
        trace, trace_save_at: Where and when to record a trace. By default it goes to the root's folder, if there is
            one.
        poller_policy, pollers, min_pollers, max_pollers, poller_target, poller_cooldown, poller_dry_run: Each replaces
            the root's setting, for this runner.

    Raises:
        InputError: The job file cannot be trusted, or the job refuses this runner.
        JobError: The job is not running, or its root is lost.
    """
    keywords = {"wait": wait, "threads": threads, "trace": trace, "trace_save_at": trace_save_at, **pollers}
    _join(_options.path(job_file, "job_file"), keywords, needs_folder=True)


def join_invited(invitation: str, **keywords: Unpack[JoinKeywords]) -> None:
    """As `join`, with a job file's text. Where the job's folder does not exist, it works in its own."""
    import tempfile

    # A file with no name leaves no secret behind when the runner is killed.
    with tempfile.TemporaryFile("w", encoding="utf-8") as file:
        file.write(invitation)
        file.flush()
        _join(f"/proc/self/fd/{file.fileno()}", {"wait": 0, **keywords}, needs_folder=False)
