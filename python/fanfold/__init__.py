"""Fan a table out by key, and fold each group with a compiled matrix script."""

from . import _native, trace
from ._apply import ApplyReport, apply
from ._arguments import cat, pattern
from ._ensemble import EnsembleReport, ensemble
from ._errors import Cancelled, Error, InputError, InternalError, JobError, JobWarning
from ._functions import LibraryFunction, functions
from ._program import Function, Program, compile
from ._run import run
from ._runners import join
from ._shuffle import Partitions, ShuffleReport, shuffle
from ._table import Table

__all__ = [
    "ApplyReport",
    "Cancelled",
    "EnsembleReport",
    "Error",
    "Function",
    "InputError",
    "InternalError",
    "JobError",
    "JobWarning",
    "LibraryFunction",
    "Partitions",
    "Program",
    "ShuffleReport",
    "Table",
    "apply",
    "cat",
    "compile",
    "ensemble",
    "functions",
    "join",
    "pattern",
    "run",
    "shuffle",
    "trace",
]

__version__: str = _native.version
