"""From libfanfold_trace to `fanfold trace`: the MPI example, processes that live and die, and a stored file."""

import json
import os
import signal
import subprocess

import pytest
from launchers import mpirun
from stored_trace import Header, StoredTrace
from trace_programs import BUILD, ROOT, SANITIZED, USER, environment, wait_until

EXAMPLE = BUILD / "bin/trace_mpi"
without_sanitizers = pytest.mark.skipif(SANITIZED, reason="Open MPI is not built for sanitizers")


@pytest.fixture
def metrics(fanfold):
    return lambda path="traces": json.loads(fanfold("trace", path, "--json").stdout)


def states(report):
    return [process["state"] for process in report["processes"]]


@without_sanitizers
def test_the_mpi_example_runs_to_its_end(metrics, tmp_path):
    with mpirun(2, EXAMPLE, 20, variables={"FANFOLD_TRACE": "traces"}, cwd=tmp_path) as launcher:
        output = launcher.communicate(timeout=120)[0]
        assert launcher.returncode == 0, output
    report = metrics()
    assert [(process["rank"], process["exit_status"]) for process in report["processes"]] == [(0, 0), (1, 0)]
    counts = {region["name"]: region["count"] for region in report["regions"]}
    assert counts == {"start-up": 2, "halo": 40, "compute": 40, "reduce": 40}


@without_sanitizers
def test_the_mpi_example_gives_a_whole_report_when_it_is_killed(fanfold, metrics, tmp_path):
    files = [tmp_path / f"traces/rank.{rank}.0.fftrace" for rank in range(3)]
    with mpirun(3, EXAMPLE, 0, variables={"FANFOLD_TRACE": "traces"}, cwd=tmp_path) as launcher:
        assert any(line.startswith("step 100:") for line in launcher.stdout)
        assert states(metrics()) == ["running"] * 3
        os.kill(Header(files[1]).pid, signal.SIGKILL)  # and the launcher ends the others
        launcher.communicate(timeout=120)
        assert launcher.returncode != 0
    wait_until(lambda: "running" not in states(metrics()))

    report = metrics()
    assert (states(report), report["warnings"], report["stray_ends"]) == (["died"] * 3, [], 0)
    stored = [StoredTrace(file) for file in files]
    assert report["events"] == sum(len(trace.events) for trace in stored)
    for process, trace in zip(report["processes"], stored, strict=True):
        assert trace.parameters("steps done")[:99] == list(range(1, 100))
        name, kind, _ = trace.events[-1]
        assert [region["name"] for region in process["open"]] == ([name] if kind == 1 else [])
    summary = fanfold("trace", "traces").stdout
    assert all(word in summary for word in ("compute", "halo", "reduce", "died"))


def test_a_stopped_process_is_running_and_a_killed_one_is_dead_though_its_child_lives(metrics, tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([USER, "points=7", "fork", "wait"], env=environment(), cwd=tmp_path, **pipes) as parent:
        try:
            assert parent.stdout.readline() == b"child\n"
            parent.send_signal(signal.SIGSTOP)
            assert states(metrics()) == ["running"]
        finally:
            parent.kill()
        parent.wait()
        report = metrics()
    assert (states(report), report["events"]) == (["died"], 7)


def test_a_file_of_version_1_still_opens(metrics):
    report = metrics(ROOT / "tests/trace/version-1.fftrace")
    (process,) = report["processes"]
    assert (report["warnings"], report["events"], report["zero_unix_ns"]) == ([], 5, 1_798_000_000 * 10**9)
    assert [process[key] for key in ("role", "rank", "host", "state")] == ["runner", 3, "node1", "died"]
    assert [(region["name"], region["parameter"]) for region in process["open"]] == [("waiting for a state", -7)]
    regions = {region["name"]: region for region in report["regions"]}
    assert [regions["solve"][key] for key in ("role", "unit", "amount")] == ["model", "cells", 4096]
    assert regions["waiting for a state"]["waiting"]
    assert regions["waiting for a state"]["matched"]
    assert [(point["name"], point["count"]) for point in report["points"]] == [("café", 1)]
    assert [(counter["name"], counter["last"]) for counter in report["counters"]] == [("queue", 12)]
