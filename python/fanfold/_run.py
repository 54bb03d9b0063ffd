"""`fanfold.run`."""

from __future__ import annotations  # so that `help` shows the short names of types

from collections.abc import Sequence
from typing import Unpack

from . import _native, _options
from ._errors import InputError
from ._progress import Watcher
from ._runners import RunnerKeywords, runner_options
from ._table_job import preparing

_COSTLIEST_BY_DEFAULT = 10


def run(
    script: _options.Path,
    *,
    args: _options.Arguments | None = None,
    library: _options.Path | Sequence[_options.Path] | None = None,
    seed: int | None = None,
    check: bool = False,
    explain: bool = False,
    stats: bool | int = False,
    no_fuse: bool = False,
    overwrite: bool = False,
    quiet: bool = False,
    threads: int | None = None,
    ranks: int | None = None,
    memory: _options.Size | None = None,
    trace: _options.Path | None = None,
    trace_save_at: float | None = None,
    resume: bool = False,
    gang: _native.Gang | None = None,
    **runners: Unpack[RunnerKeywords],
) -> list[str] | None:
    """Runs a DML script, as `fanfold run` does. What it prints goes to `sys.stdout`.

    To pass arrays in and out, use `fanfold.compile`.

    Args:
        script: DML text, or the path of a script.
        args: What `$name` stands for, as a dict, or `$1`, `$2`, ... as a list.
        library: Trees of script builtins, such as SystemDS's `scripts/`.
        seed: Makes `rand` repeatable where the script gives it no seed.
        check: Compiles without running, and returns a line for each unsupported thing that the script can reach.
        explain: Shows the program and what was fused, on `sys.stderr`.
        stats: Shows timings and the ten costliest operators there, or as many as it says.
        no_fuse: Runs one operator at a time, with no rewrites or compiled kernels.
        overwrite: Lets `write` replace files that exist.
        quiet: Accepted as by the other jobs. `run` has no progress or warnings to leave out.
        threads: By default, all that the process may use.
        ranks: Divides the threads and the large matrices among so many ranks, within this process.
        memory: No larger matrix is made or, on several ranks, gathered: bytes, or a size such as "256MiB".
        trace, trace_save_at: A folder in which to record a trace, and the seconds after which to put it on disk in any
            case.
        job_file: A file to write, through which `fanfold.join` and `fanfold join` add runners for the script's `parfor`
            loops.
        resume: Keeps finished `parfor` tasks beside the job file, and uses those of an interrupted run.
        root_works, task_timeout, task_tries, network: With a job file: whether this process runs tasks too, when and
            how often a task is handed out again, and the trusted network devices over which other machines may join.
        poller_policy, pollers, min_pollers, max_pollers, poller_target, poller_cooldown, poller_dry_run: With a job
            file: how many polls for tasks a runner keeps in flight.
        gang: For fanfold's own launchers.

    Raises:
        InputError: The script does not compile, or reads a bad file.
        JobError: The script failed.

    >>> fanfold.run("print(sum(seq(1, $n)))", args={"n": 100})
    5050.0
    """
    _options.refuse_unknown("run", runners, RunnerKeywords)
    options = _native.RunOptions()
    with preparing(gang):
        options.file, options.text = _options.script(script, "script")
        for name, value in _options.arguments(args).items():
            options.add_argument(name, value)
        options.library = _options.paths(library, "library")
        only_checks = _options.flag(check, "check")
        if seed is not None:
            options.seed = _options.whole(seed, "seed", -(2**63), 2**63 - 1)
        options.explain = _options.flag(explain, "explain")
        if stats is not False:
            options.statistics = (
                _COSTLIEST_BY_DEFAULT if stats is True else _options.whole(stats, "stats", 0, 2**31 - 1)
            )
        options.fuse = not _options.flag(no_fuse, "no_fuse")
        options.overwrite = _options.flag(overwrite, "overwrite")
        options.threads = _options.threads(threads)
        options.ranks = _options.ranks(ranks)
        options.memory = _options.size(memory)
        options.trace = _options.trace_options(trace, trace_save_at)
        options.resume = _options.flag(resume, "resume")
        options.runners = runner_options(runners)
        given = [keyword for keyword, value in runners.items() if value is not None]
        if given and not options.runners.job_file:
            raise InputError(f"{given[0]} needs job_file")
    if only_checks:
        return _native.check(options)
    _native.run(options, gang, Watcher(False))
    return None
