"""Fan a table out by key, and fold each group with a compiled matrix script."""

from . import _native
from ._errors import Cancelled as Cancelled
from ._errors import Error as Error
from ._errors import InputError as InputError
from ._errors import InternalError as InternalError
from ._errors import JobError as JobError
from ._functions import LibraryFunction as LibraryFunction
from ._functions import functions as functions
from ._run import run as run
from ._runners import join as join

__version__: str = _native.version
