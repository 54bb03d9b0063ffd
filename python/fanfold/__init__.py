"""Fan a table out by key, and fold each group with a compiled matrix script."""

from . import _native
from . import trace as trace
from ._apply import ApplyReport as ApplyReport
from ._apply import apply as apply
from ._arguments import cat as cat
from ._arguments import pattern as pattern
from ._ensemble import EnsembleReport as EnsembleReport
from ._ensemble import ensemble as ensemble
from ._errors import Cancelled as Cancelled
from ._errors import Error as Error
from ._errors import InputError as InputError
from ._errors import InternalError as InternalError
from ._errors import JobError as JobError
from ._errors import JobWarning as JobWarning
from ._functions import LibraryFunction as LibraryFunction
from ._functions import functions as functions
from ._program import Function as Function
from ._program import Program as Program
from ._program import compile as compile
from ._run import run as run
from ._runners import join as join
from ._shuffle import Partitions as Partitions
from ._shuffle import ShuffleReport as ShuffleReport
from ._shuffle import shuffle as shuffle
from ._table import Table as Table

__version__: str = _native.version
