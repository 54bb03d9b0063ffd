"""A rank that dies in the middle of a parfor ends the job."""

import os
import signal

import pytest
from launchers import PATIENT
from rank_processes import children_of, ending

# Every rank has been dealt an iteration by the time of the line, and none of them can end.
ENDLESS_BODIES = {
    "spread": "while (i > 0) {}",
    "waiting for its turn": 'while (i == 1) {}; write(i, "never" + i)',
    "data-partitioned": "while (sum(X[i, ]) > 0) {}",
}


@pytest.mark.parametrize("form", ENDLESS_BODIES)
def test_a_killed_rank_is_named(start, fanfold, form):
    script = f"""X = matrix(1, 200000, 1)
        parfor (i in 1:6, taskpartitioner=NAIVE) {{ if (i == 1) print("ready"); {ENDLESS_BODIES[form]} }}"""
    job = start(fanfold.program, "run", "-s", script, "--ranks", 3, "--threads", 3, "--transport", "ucx", *PATIENT)
    assert job.stdout.readline() == "ready\n"
    os.kill(children_of(job.pid)[1], signal.SIGKILL)
    status, errors = ending(job)
    assert status == 1
    assert "rank 2 was " in errors
