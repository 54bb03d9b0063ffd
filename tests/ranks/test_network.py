"""Two ranks over TCP, on hosts that are network namespaces joined by a virtual cable."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from launchers import can_isolate
from rank_processes import ENDLESS, ending, place, wait_until

HOLD = ["sh", "-c", "echo made; exec cat"]
ROOT = "10.0.0.1:7000"


class Host:
    def __init__(self, holder):
        assert holder.stdout.readline() == "made\n", holder.stderr.read()
        self.pid = holder.pid
        self.enter = ["nsenter", "--target", str(holder.pid), "--user", "--net", "--uts", "--preserve-credentials"]

    def run(self, line):
        return subprocess.run([*self.enter, *line.split()], capture_output=True, check=False).returncode == 0

    def bytes_received(self):
        (line,) = [line for line in Path(f"/proc/{self.pid}/net/dev").read_text().splitlines() if "cable:" in line]
        return int(line.partition(":")[2].split()[0])


@pytest.fixture
def hosts(start, monkeypatch):
    monkeypatch.setenv("PATH", os.environ["PATH"] + ":/usr/sbin:/sbin")
    if not (can_isolate() and shutil.which("ip") and shutil.which("nsenter")):
        pytest.skip("cannot make network namespaces")
    first = Host(start("unshare", "--map-root-user", "--net", "--uts", *HOLD, stdin=subprocess.PIPE))
    second = Host(start(*first.enter, "unshare", "--net", "--uts", *HOLD, stdin=subprocess.PIPE))
    if not first.run(f"ip link add cable type veth peer name cable netns {second.pid}"):
        pytest.skip("cannot make a virtual cable")
    for number, host in enumerate([first, second], 1):
        for line in [f"hostname host{number}", f"ip address add 10.0.0.{number}/24 dev cable", "ip link set cable up"]:
            assert host.run(line)
        assert host.run("ip link set lo up")
    for host in (first, second):
        show = [*host.enter, "ip", "link", "show", "cable"]
        wait_until(lambda show=show: b"state UP" in subprocess.check_output(show))
    return first, second


def start_ranks(start, fanfold, hosts, *words):
    # UCX finds its devices in /sys, which shows those of the namespace that mounted it.
    own_devices = ["unshare", "--mount", "sh", "-c", 'mount -t sysfs sysfs /sys && exec "$@"', "sh"]
    if subprocess.run([*hosts[0].enter, *own_devices, "true"], check=False).returncode != 0:
        pytest.skip("cannot mount /sys")
    return [
        start(*host.enter, *own_devices, fanfold.program, *words, variables={**place(rank, 2, ROOT), "UCX_TLS": "tcp"})
        for rank, host in enumerate(hosts)
    ]


def test_a_shuffle_crosses_the_cable_and_gives_the_same_bytes(start, fanfold, hosts, tmp_path):
    rows = 400_000
    table = pl.DataFrame({"k": np.random.default_rng(1).integers(0, 1000, rows), "n": np.arange(rows)})
    table.write_parquet(tmp_path / "t.parquet", row_group_size=20_000)
    job = ["shuffle", "t.parquet", "--by", "k", "--partitions", 4, "--sort", "--quiet"]
    fanfold(*job, "-o", "one/")
    ranks = start_ranks(start, fanfold, hosts, *job, "-o", "two/", "--network", "cable", "--trace", "t")
    assert [ending(rank) for rank in ranks] == [(0, "")] * 2
    for part in (tmp_path / "one").glob("*.parquet"):
        assert part.read_bytes() == (tmp_path / "two" / part.name).read_bytes()
    assert min(host.bytes_received() for host in hosts) > rows
    first, second = json.loads(fanfold("trace", "t", "--json").stdout)["processes"]
    assert (first["host"], second["host"], first["clock_offset"]) == ("host1", "host2", 0)
    assert abs(second["clock_offset"]) < 5  # the hosts have one clock


def test_cutting_the_cable_ends_both_sides(start, fanfold, hosts):
    # Heartbeats would take an hour to notice.
    ranks = start_ranks(start, fanfold, hosts, *ENDLESS, "--network", "cable", "--rank-timeout", 3600)
    assert ranks[0].stdout.readline() == "ready\n"
    assert hosts[1].run("ip link set cable down")
    for rank, other in zip(ranks, (1, 0), strict=True):
        status, errors = ending(rank)
        assert status == 1
        assert errors.startswith(f"fanfold: error: rank {other} was lost: ")


def test_a_network_must_be_asked_for(start, fanfold, hosts):
    for rank in start_ranks(start, fanfold, hosts, *ENDLESS):
        status, errors = ending(rank)
        assert status == 2
        assert "name a trusted network with --network" in errors
