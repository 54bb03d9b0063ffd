"""What fanfold raises. The messages are those of the `fanfold` program."""

from . import _native


class Error(Exception):
    """The base of fanfold's own exceptions."""

    __module__ = "fanfold"

    def __str__(self) -> str:
        """With escapes for whatever the quoted text has that would command a terminal."""
        return _native.printable_message(super().__str__().encode(errors="backslashreplace").decode())


class InputError(Error, ValueError):
    """Bad usage, script or input, for which the program exits with status 2."""

    __module__ = "fanfold"


class JobError(Error, RuntimeError):
    """A well-formed job could not finish: a script stopped, the disk is full, a rank was lost."""

    __module__ = "fanfold"


class Cancelled(JobError):
    """The job was asked to stop, for instance by Ctrl-C on another of its ranks."""

    __module__ = "fanfold"


class InternalError(Error):
    """A bug in fanfold."""

    __module__ = "fanfold"


class JobWarning(UserWarning):
    """What the program would warn of: groups that failed, nulls that became NaN, skewed keys."""

    __module__ = "fanfold"
