"""Starts ranks under a launcher, on this machine alone."""

import contextlib
import functools
import os
import shutil
import signal
import subprocess
import tempfile

import pytest

from bench.loopback_mpi import MPIRUN, ON_LOOPBACK_ALONE

TRANSPORTS = ["threads", "ucx", "mpi"]
# On a busy machine, the ranks of a job that has failed may need more than the default's 3 s to stop and tidy up.
PATIENT = ["--rank-timeout", "300"]


@functools.cache
def can_isolate():
    return shutil.which("unshare") and subprocess.run([*ON_LOOPBACK_ALONE, "true"], check=False).returncode == 0


@contextlib.contextmanager
def mpirun(ranks, *command, variables=None, **options):
    """Yields the launcher's Popen, with its output and errors as one text pipe. It is ended if it is still running."""
    if not can_isolate():
        pytest.skip("cannot make a network namespace")
    # Open MPI keeps sockets in its temporary folder, so the path must be short.
    with tempfile.TemporaryDirectory(prefix="mpi", ignore_cleanup_errors=True) as scratch:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("SLURM_")}
        environment = {
            **inherited,
            "TMPDIR": scratch,
            "OMPI_MCA_btl_sm_backing_directory": scratch,
            **(variables or {}),
        }
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        words = [*MPIRUN, "-n", str(ranks), *map(str, command)]
        with subprocess.Popen(words, env=environment, **{**streams, **options}) as launcher:
            try:
                yield launcher
            finally:
                launcher.send_signal(signal.SIGTERM)  # unlike SIGKILL, it lets the launcher end its ranks
                try:
                    launcher.communicate(timeout=60)
                finally:
                    launcher.kill()


def on_ranks(fanfold, transport, ranks, *words, status=0, variables=None):
    """Runs a command as the `fanfold` fixture does, on ranks. Under MPI, --threads and --memory are each rank's."""
    if "--rank-timeout" not in words:
        words = (*words, *PATIENT)
    if transport != "mpi":
        environment = {**os.environ, **(variables or {})}
        return fanfold(*words, "--ranks", ranks, "--transport", transport, status=status, env=environment)
    if {"-stats", "--stats"} & set(words):
        variables = {"FANFOLD_CACHE_SIZE": "0", **(variables or {})}
    with mpirun(ranks, fanfold.program, *words, variables=variables, cwd=fanfold.folder, stderr=subprocess.PIPE) as job:
        output, errors = job.communicate(timeout=120)
    assert job.returncode == status, errors
    return subprocess.CompletedProcess(job.args, job.returncode, output, errors)
