"""How ranks are started: by --ranks, by hand, and with a launcher's variables."""

import json
import os
import re
import resource
import shutil
import socket
from pathlib import Path

import pytest
from launchers import can_isolate
from rank_processes import ENDLESS, SECRET, address_of, children_of, ending, place, wait_until

HELLO = ["run", "-s", 'print("hello")']


def with_variables(**variables):
    return {**os.environ, **{name: str(value) for name, value in variables.items()}}


def footprint(start, fanfold, *words):
    job = start(fanfold.program, *ENDLESS, *words)
    assert job.stdout.readline() == "ready\n"
    links = [link for link in Path(f"/proc/{job.pid}/fd").iterdir() if link.is_socket()]
    return links, set(re.findall(r"lib(ucp|mpi)\.so", Path(f"/proc/{job.pid}/maps").read_text())), children_of(job.pid)


@pytest.mark.parametrize("words", [[], ["--ranks", 1], ["--ranks", 2, "--transport", "threads"]])
def test_one_process_opens_no_socket_and_loads_neither_library(start, fanfold, words):
    assert footprint(start, fanfold, *words) == ([], set(), [])


def test_ranks_are_processes_that_show_no_secret(start, fanfold):
    sockets, libraries, children = footprint(start, fanfold, "--ranks", 3)
    assert sockets
    assert (libraries, len(children)) == ({"ucp"}, 2)
    assert Path(f"/proc/{children[0]}/cmdline").read_text().split("\0")[1:-1] == [*ENDLESS, "--ranks", "3"]
    assert b"FANFOLD_SECRET" not in Path(f"/proc/{children[0]}/environ").read_bytes()


def test_a_missing_library_is_named_once(fanfold):
    environment = with_variables(FANFOLD_UCX_LIBRARY="./none.so")
    errors = fanfold(*HELLO, "--ranks", 3, status=1, env=environment).stderr
    assert errors.startswith("fanfold: error: cannot load UCX: ./none.so")
    assert errors.count("\n") == 1
    assert fanfold(*HELLO, env=environment).stdout == "hello\n"


def test_few_descriptors_keep_the_ranks_in_one_process(fanfold):
    done = fanfold(*HELLO, "--ranks", 16, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (24, 24)))
    assert done.stdout == "hello\n"


@pytest.mark.parametrize(
    ("container", "message"),
    [
        (["--net", "sh", "-c", 'exec "$@"'], "the loopback interface is down"),
        (["--mount", "sh", "-c", 'mount -t tmpfs -o size=8M shm /dev/shm && exec "$@"'], "in /dev/shm"),
        (["--mount", "sh", "-c", 'mount -t tmpfs -o ro shm /dev/shm && exec "$@"'], "/dev/shm cannot be written"),
    ],
    ids=["no loopback", "little shared memory", "no shared memory"],
)
def test_a_bare_container_keeps_the_ranks_in_one_process(start, fanfold, container, message):
    inside = ["unshare", "--map-root-user", *container, "sh"]
    if not can_isolate() or ending(start(*inside, "test", "-x", fanfold.program))[0] != 0:
        pytest.skip("cannot make such a container")
    job = [*inside, fanfold.program, *HELLO, "--ranks", 3]
    assert start(*job).communicate(timeout=100) == ("hello\n", "")
    status, errors = ending(start(*job, "--transport", "ucx"))
    assert status == 1
    assert message in errors


@pytest.mark.parametrize("stream", [0, 1, 2])
def test_a_closed_stream_is_not_taken_for_a_connection(fanfold, tmp_path, stream):
    (tmp_path / "t.csv").write_text("k\n1\n")
    fanfold("shuffle", "t.csv", "--by", "k", "-o", "out.csv", "--ranks", 3, preexec_fn=lambda: os.close(stream))
    assert (tmp_path / "out.csv").read_text().split() == ["k", "1"]


def test_standard_input_works_unless_processes_are_asked_for(fanfold):
    words = ["shuffle", "-", "--by", "k", "--sort", "--partitions", 1, "--format", "csv", "--ranks", 3]
    assert fanfold(*words, input="k\n2\n1\n").stdout.split() == ["k", "1", "2"]
    refused = fanfold(*words, "--transport", "ucx", input="k\n2\n1\n", status=2)
    assert "standard input can be read only once" in refused.stderr


@pytest.mark.parametrize(("transport", "files"), [("ucx", [0, 1, 2]), ("threads", [0])])
def test_each_process_traces_under_its_rank(fanfold, transport, files):
    fanfold(*HELLO, "--ranks", 3, "--transport", transport, "--trace", "t")
    processes = json.loads(fanfold("trace", "t", "--json").stdout)["processes"]
    assert [(each["rank"], each["state"], each["clock_offset"]) for each in processes] == [
        (rank, "ended", 0) for rank in files
    ]


def test_only_ranks_of_the_job_get_in_and_strangers_do_not_hold_it_up(start, fanfold, tmp_path):
    root = start(fanfold.program, *HELLO, "--setup-timeout", 600, variables=place(0, 3))
    address = address_of(root)
    host, port = address.split(":")
    silent = [socket.create_connection((host, int(port))) for _ in range(40)]
    for junk in [b"GET / HTTP/1.0\r\n\r\n", b"\xff" * 64, b"\0" * 64, b"\4\0\0\0abcd"]:
        with socket.create_connection((host, int(port)), timeout=100) as stranger:
            assert len(stranger.recv(24, socket.MSG_WAITALL)) == 24  # the challenge, and nothing of the job
            stranger.sendall(junk)

    def refusal(*words, **options):
        status, errors = ending(start(fanfold.program, *HELLO, variables=place(*words, address, **options)))
        assert status == 2
        return errors.removeprefix(f"fanfold: error: the job at {address} refused ").strip()

    assert refusal(1, 3, secret="the secret of another job") == "rank 1: its secret is not the job's"
    assert refusal(1, 4) == "rank 1: it is one of 4 ranks, but the job has 3"

    twins = [start(fanfold.program, *HELLO, "--setup-timeout", 600, variables=place(1, 3, address)) for _ in range(2)]
    wait_until(lambda: any(twin.poll() is not None for twin in twins))
    twins.sort(key=lambda twin: twin.returncode is None)
    assert "the job already has a rank 1" in ending(twins[0])[1]

    (tmp_path / "secret").touch(mode=0o600)
    (tmp_path / "secret").write_text(SECRET + "\n")
    last = start(fanfold.program, *HELLO, "--secret-file", "secret", variables=place(2, 3, address, secret=""))
    assert [each.communicate(timeout=100) for each in (root, twins[1], last)] == [("hello\n", ""), ("", ""), ("", "")]
    assert root.returncode == twins[1].returncode == last.returncode == 0
    for stranger in silent:
        stranger.close()


def test_another_build_is_refused(start, fanfold, tmp_path):
    other = Path(shutil.copy(f"{fanfold.program}-engine", tmp_path))
    definition = (fanfold.program.parent.parent / "src/net/source_digest.cpp").read_bytes()
    digest = definition.split(b'"')[-2]
    other.write_bytes(other.read_bytes().replace(digest, b"ab" * 32))
    root = start(fanfold.program, *HELLO, variables=place(0, 2))
    status, errors = ending(start(other, *HELLO, variables=place(1, 2, address_of(root))))
    assert status == 2
    assert "(build abababababab), but rank 0 runs" in errors


def test_the_ranks_that_stay_away_are_listed(start, fanfold):
    alone = start(fanfold.program, *HELLO, "--setup-timeout", 0.1, variables=place(0, 3))
    assert ending(alone)[1].endswith("fanfold: error: ranks 1, 2 did not join within 0.1 s (--setup-timeout)\n")

    # On a busy machine, rank 2 may itself be too late.
    for seconds in (1, 8, 64):
        root = start(fanfold.program, *HELLO, "--setup-timeout", 600, variables=place(0, 8))
        other = start(fanfold.program, *HELLO, "--setup-timeout", seconds, variables=place(2, 8, address_of(root)))
        of_other = ending(other)
        if "could not join" not in of_other[1]:
            break
    for status, errors in (of_other, ending(root)):
        assert status == 1
        assert f"ranks 1, 3-7 did not join within {seconds} s" in errors


def test_a_root_that_is_not_there_is_named(fanfold):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        done = fanfold(*HELLO, "--setup-timeout", 0.2, status=1, env=with_variables(**place(1, 2, address)))
    assert f"rank 1 could not join rank 0 at {address} within 0.2 s" in done.stderr


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        (place(2, 2), "FANFOLD_RANK is 2, but FANFOLD_RANKS is 2"),
        (place("x", 2), "FANFOLD_RANK is `x`"),
        (place(0, ""), "FANFOLD_RANKS is not set"),
        (place(0, 2, root=""), "need FANFOLD_ROOT"),
        (place(0, 2, root="127.0.0.1:99999"), "must be HOST:PORT"),
        (place(0, 2, secret=""), "need the job's secret"),
        (place(0, 2, secret="short"), "at least 16 characters"),
        ({**place(0, 2), "FANFOLD_SECRET_FILE": "shown"}, "others can read the secret"),
    ],
)
def test_bad_variables_are_explained(fanfold, tmp_path, variables, message):
    (tmp_path / "shown").write_text(SECRET)
    (tmp_path / "shown").chmod(0o644)
    assert message in fanfold(*HELLO, status=2, env=with_variables(**variables)).stderr


@pytest.mark.parametrize(
    "variables",
    [
        {"SLURM_NTASKS": 4},
        {"SLURM_NTASKS": 4, "SLURM_STEP_ID": 0, "SLURM_STEP_NUM_TASKS": 1},
        {"SLURM_STEP_ID": 4294967290, "SLURM_STEP_NUM_TASKS": 4},
        {"SLURM_STEP_ID": 0, "SLURM_STEP_NUM_TASKS": 4, "SLURM_PTY_PORT": 1},
    ],
    ids=["batch script", "one task", "salloc", "srun --pty"],
)
def test_slurms_variables_alone_make_no_gang(fanfold, variables):
    environment = with_variables(SLURM_PROCID=0, FANFOLD_MPI_LIBRARY="./none.so", **variables)
    assert fanfold(*HELLO, "--ranks", 2, env=environment).stdout == "hello\n"


def test_tasks_of_a_slurm_step_use_mpi_or_else_ucx(start, fanfold):
    step = {"SLURM_STEP_ID": 3, "SLURM_STEP_NUM_TASKS": 2, "SLURM_PROCID": 0, "FANFOLD_MPI_LIBRARY": "./none.so"}
    assert "cannot load Open MPI" in fanfold(*HELLO, status=1, env=with_variables(**step)).stderr
    assert fanfold(*HELLO, "--independent", env=with_variables(**step)).stdout == "hello\n"

    step |= {"FANFOLD_SECRET": SECRET, "FANFOLD_ROOT": "127.0.0.1:0"}
    root = start(fanfold.program, *HELLO, variables=step)
    other = start(fanfold.program, *HELLO, variables=step | {"SLURM_PROCID": 1, "FANFOLD_ROOT": address_of(root)})
    assert [each.communicate(timeout=100) for each in (root, other)] == [("hello\n", ""), ("", "")]
