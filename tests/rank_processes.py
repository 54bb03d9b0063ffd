"""Ranks that a test finds, signals and waits for."""

import time
from pathlib import Path

SECRET = "a secret for this test"
# Once it has printed, all ranks have joined, and none can end by itself.
ENDLESS = ["run", "-s", 'print("ready"); i = 0; while (i >= 0) { i = i + 1 }']


def place(rank, ranks, root="127.0.0.1:0", secret=SECRET):
    """The variables of a rank that is started by hand."""
    return {"FANFOLD_RANK": rank, "FANFOLD_RANKS": ranks, "FANFOLD_ROOT": root, "FANFOLD_SECRET": secret}


def address_of(root):
    name, address = root.stderr.readline().strip().split("=")
    assert name == "FANFOLD_ROOT"
    return address


def ending(process):
    """Its exit status and its errors."""
    errors = process.communicate(timeout=100)[1]
    return process.returncode, errors


def state_of(pid):
    """The letter that `ps` shows, or Z also once the process is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except OSError:
        return "Z"


def children_of(pid):
    """Those of its main thread, in the order in which they were started."""
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def wait_until(condition):
    deadline = time.monotonic() + 100
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
