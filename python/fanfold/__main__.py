"""`python -m fanfold` is the `fanfold` command."""

import os
import signal
import sys
from pathlib import Path

from . import _native

if __name__ == "__main__":
    program = Path(_native.__file__).parent / "bin/fanfold"
    # Python ignores it, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        os.execv(program, ["fanfold", *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"fanfold: error: cannot start {program}: {error.strerror}")
