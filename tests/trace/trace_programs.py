"""The programs that `make` builds against libfanfold_trace."""

import os
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("FANFOLD_PROGRAM", ROOT / "build/bin/fanfold")).resolve().parents[1]
LIBRARY = BUILD / "lib/libfanfold_trace.so"
USER = BUILD / "bin/trace_user"
RUNTIMES = subprocess.run(["ldd", USER], capture_output=True, text=True, check=False).stdout
SANITIZED = "san.so" in RUNTIMES


def environment(**variables):
    """Records into `traces`, with no rank or setting from whatever started the tests."""
    foreign = ("FANFOLD_TRACE", "FANFOLD_RANK", "SLURM_", "OMPI_", "PMI", "MV2_", "PALS_")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
    return {**inherited, "FANFOLD_TRACE": "traces", **variables}


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
