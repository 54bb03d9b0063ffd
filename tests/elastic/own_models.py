"""Ensembles whose runners are programs that link libfanfold_ensemble."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile

import numpy as np
import pytest
from launchers import can_isolate
from rank_processes import wait_until

from bench.loopback_mpi import MPIRUN, ON_LOOPBACK_ALONE


class External:
    """A root, and runners for it, in the test's folder. `entry` is the words that enter their network."""

    def __init__(self, fanfold, start, entry=()):
        self.fanfold, self.start, self.entry = fanfold, start, entry
        self.folder = fanfold.folder
        self.launchers = []

    def program(self, name):
        path = self.fanfold.program.parent / name
        if "fortran" in name and not path.exists():
            pytest.skip("the build found no Fortran compiler")
        return path

    def observe(self, rows):
        header = ",".join(f"y{i}" for i in range(np.shape(rows)[1]))
        np.savetxt(self.folder / "seen.csv", rows, delimiter=",", header=header, comments="")

    def root(self, output, members, *flags, model="--external"):
        """Returns once runners can join. One that is external cannot end before they have."""
        (self.folder / "job").unlink(missing_ok=True)
        words = ["--members", members, "--observations", "seen.csv", "--seed", 11, "--job-file", "job", "-o", output]
        root = self.start(*self.entry, self.fanfold.program, "ensemble", model, *words, "--threads", 1, *flags)
        wait_until(lambda: (self.folder / "job").exists() or root.poll() is not None)
        assert root.poll() is None, root.stderr.read()
        return root

    def runner(self, *fault, name="ensemble_user", **variables):
        return self.start(*self.entry, self.program(name), "job", *fault, variables=variables, stdin=subprocess.PIPE)

    def on_ranks(self, ranks, name="ensemble_mpi", **variables):
        variables |= {"TMPDIR": self.scratch, "OMPI_MCA_btl_sm_backing_directory": self.scratch}
        words = [*self.entry, *MPIRUN[len(ON_LOOPBACK_ALONE) :], "-n", ranks, self.program(name), "job"]
        self.launchers.append(self.start(*words, variables=variables))
        return self.launchers[-1]

    def rows(self, output):
        return np.loadtxt(self.folder / output, delimiter=",", skiprows=1)


@contextlib.contextmanager
def in_own_network(fanfold, start):
    """For runners under mpirun, which must be on the same loopback as their root."""
    if not can_isolate():
        pytest.skip("cannot make a network namespace")
    keep_open = "import sys; print(flush=True); sys.stdin.read()"
    holder = start(*ON_LOOPBACK_ALONE, sys.executable, "-I", "-S", "-c", keep_open, stdin=subprocess.PIPE)
    holder.stdout.readline()
    external = External(
        fanfold, start, ["nsenter", "--target", holder.pid, "--user", "--net", "--preserve-credentials"]
    )
    # Open MPI keeps sockets in its temporary folder, so the path must be short.
    with (
        tempfile.TemporaryDirectory(prefix="mpi", ignore_cleanup_errors=True) as external.scratch,
        pytest.MonkeyPatch.context() as patch,
    ):
        for name in [name for name in os.environ if name.startswith("SLURM_")]:
            patch.delenv(name)
        try:
            yield external
        finally:
            for launcher in external.launchers:
                launcher.send_signal(signal.SIGTERM)  # unlike SIGKILL, it lets the launcher end its ranks
            for launcher in external.launchers:
                launcher.wait(timeout=60)


def ends(process, status=0):
    """Its output and errors."""
    said = "".join(process.communicate(timeout=120))
    assert process.returncode == status, said
    return said


def kalman(first, change, noise, seen_as, error, observations):
    """The exact log likelihood so far and mean state in each cycle, from a mean of 0 and the covariance `first`."""
    mean, spread, total = np.zeros(len(first)), first, 0.0
    for observation in observations:
        mean, spread = change @ mean, change @ spread @ change.T + noise
        miss, doubt = observation - seen_as @ mean, seen_as @ spread @ seen_as.T + error
        total -= (miss @ np.linalg.solve(doubt, miss) + np.linalg.slogdet(2 * np.pi * doubt)[1]) / 2
        gain = spread @ seen_as.T @ np.linalg.inv(doubt)
        mean, spread = mean + gain @ miss, spread - gain @ seen_as @ spread
        yield total, mean
