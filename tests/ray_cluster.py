"""A real Ray cluster of several nodes on this machine's loopback, for tests and benchmarks.

    with local_cluster(cpus=[2, 2]) as cluster, cluster.connected():
        import ray

A keeper process owns the nodes. It ends them and removes their folder once its standard input closes, so nothing stays
behind even if the process that started it is killed. This module does not import Ray until it connects.
"""

import contextlib
import ctypes
import json
import logging
import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

LOOPBACK = "127.0.0.1"
NODE_LABEL = "test-node"  # each node has it, with its number from 0
PR_SET_CHILD_SUBREAPER = 36
TOKEN = secrets.token_hex(32)  # one for all clusters, since a driver remembers the first

# Ray reads some of these as it is imported.
STAY_LOCAL = {
    # Ray otherwise looks for its own address on the route to a public name server.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    # A cluster with statistics off still posts that fact, unless it has nowhere to post to.
    "RAY_USAGE_STATS_REPORT_URL": "",
    "AWS_EC2_METADATA_DISABLED": "true",
}


@dataclass(frozen=True)
class LocalCluster:
    address: str
    variables: dict[str, str]  # which a driver needs before it imports Ray
    keeper: subprocess.Popen[str]

    @contextlib.contextmanager
    def extra_node(self, cpus: int, gpus: int = 0) -> Iterator[None]:
        """Adds a node, which is lost at the end with all that runs on it. Its GPUs are the host twin's."""

        def ask(number: int) -> None:
            assert self.keeper.stdin is not None and self.keeper.stdout is not None
            print(number, gpus, file=self.keeper.stdin, flush=True)
            if not self.keeper.stdout.readline():
                raise RuntimeError("the Ray cluster has ended")

        ask(cpus)
        try:
            yield
        finally:
            ask(0)

    @contextlib.contextmanager
    def connected(self) -> Iterator[None]:
        """Makes this process a driver."""
        with mock.patch.dict(os.environ, self.variables):
            import ray
            from ray._private import ray_constants

            if ray_constants.ENABLE_RAY_CLUSTER:
                raise RuntimeError("Ray was imported before the cluster's variables were set, and would leave loopback")
            ray.init(self.address, _node_ip_address=LOOPBACK, log_to_driver=False, logging_level=logging.ERROR)
            try:
                yield
            finally:
                ray.shutdown()


@contextlib.contextmanager
def local_cluster(cpus: Sequence[int], store_bytes: int = 256 * 2**20) -> Iterator[LocalCluster]:
    """A node for each of `cpus`, with an object store of that size. The nodes inherit this process's environment."""
    folder = tempfile.mkdtemp(prefix="ray", dir="/tmp")  # short, because the paths of sockets are limited
    # Without this file Ray asks cloud metadata addresses who hosts it, even with statistics off.
    Path(folder, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    variables = {**STAY_LOCAL, "RAY_TMPDIR": folder, "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": TOKEN}
    environment = {
        **{name: value for name, value in os.environ.items() if name != "CUDA_VISIBLE_DEVICES"},
        **variables,
        "FANFOLD_TWIN_GPUS": "8",
        "HOME": folder,
        "UCX_NET_DEVICES": "lo",
        "RAY_memory_monitor_refresh_ms": "0",  # others' use of the machine must not get workers killed
        "RAY_health_check_failure_threshold": "60",  # nor their load a node declared dead
        "RAY_agent_register_timeout_ms": "300000",  # nor a slow start count as a failed one
        "RAY_worker_register_timeout_seconds": "300",
        "RAY_gcs_server_port_wait_time_s": "300",
    }
    command = [sys.executable, "-P", __file__, folder, json.dumps(list(cpus)), str(store_bytes)]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, cwd=folder, env=environment, stdin=pipe, stdout=pipe, text=True, start_new_session=True
    ) as keeper:
        assert keeper.stdout is not None
        address = keeper.stdout.readline().strip()
        if not address:
            raise RuntimeError("the Ray cluster did not start")
        yield LocalCluster(address, variables, keeper)


def start_nodes(cpus: Sequence[int], store_bytes: int) -> Any:
    from ray.cluster_utils import Cluster

    cluster = Cluster(shutdown_at_exit=False)
    for count in cpus:
        add_node(cluster, count, store_bytes)
    return cluster


def add_node(cluster: Any, cpus: int, store_bytes: int, gpus: int = 0) -> Any:
    return cluster.add_node(
        num_cpus=cpus,
        num_gpus=gpus,
        resources={"TPU": 0},  # a node that finds one asks a metadata address for its kind
        labels={NODE_LABEL: str(len(cluster.list_all_nodes()))},
        object_store_memory=store_bytes,
        node_ip_address=LOOPBACK,
        include_dashboard=False,
        include_log_monitor=False,
        no_monitor=True,
        dashboard_agent_listen_port=0,  # the head's is otherwise fixed
    )


def end_descendants() -> None:
    """Orphans become this process's children, so killing those until there are none reaches all."""
    while True:
        for process in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError):
                parent = Path("/proc", process, "stat").read_bytes().rpartition(b")")[2].split()[1]
                if int(parent) == os.getpid():
                    os.kill(int(process), signal.SIGKILL)
        try:
            os.wait()
        except ChildProcessError:
            return


def keep(folder: str, cpus: Sequence[int], store_bytes: int) -> None:
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    answer = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    try:
        cluster = start_nodes(cpus, store_bytes)
        print(cluster.address, file=answer, flush=True)
        extra = []
        for line in sys.stdin:
            count, gpus = map(int, line.split())
            if count:
                extra.append(add_node(cluster, count, store_bytes, gpus))
            else:
                cluster.remove_node(extra.pop(), allow_graceful=True)
            print(file=answer, flush=True)
    finally:
        end_descendants()
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    keep(sys.argv[1], json.loads(sys.argv[2]), int(sys.argv[3]))
