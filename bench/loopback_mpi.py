"""The words that start mpirun on this machine alone, for benchmarks and tests."""

import sys

# Open MPI's launcher refuses to keep to loopback while there is any other interface, so it gets a network of its own.
# Process ids and files are the same inside.
RAISE_LOOPBACK = """
import fcntl, os, socket, struct, sys
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
os.execvp(sys.argv[1], sys.argv[1:])
"""
ON_LOOPBACK_ALONE = ["unshare", "--map-root-user", "--net", sys.executable, "-I", "-S", "-c", RAISE_LOOPBACK]

# Ranks talk through shared memory. Tests may run as root, and on few cores.
MPIRUN = [
    *ON_LOOPBACK_ALONE,
    "mpirun",
    "--allow-run-as-root",
    "--oversubscribe",
    *("--bind-to", "none"),
    *("--host", "localhost"),
    *("--mca", "pml", "ob1"),
    *("--mca", "btl", "self,sm"),
    *("--mca", "coll", "basic,libnbc,self"),
    *("--mca", "mpi_yield_when_idle", "1"),
]
