"""Where the socket is, who may use it, and clients that misbehave."""

import contextlib
import os
import random
import re
import resource
import shutil
import signal
import socket
import struct
import subprocess
import tempfile
from pathlib import Path

import pytest
from pools import PATIENCE, Pool

NOBODY = {"user": 65534, "group": 65534, "extra_groups": [65001]}
STRANGER = {"user": 65533, "group": 65533, "extra_groups": []}


@contextlib.contextmanager
def unix_socket(path, use):
    """Through a descriptor of its folder, since an address is short."""
    folder = os.open(path.parent, os.O_PATH)
    with socket.socket(socket.AF_UNIX) as made:
        use(made, f"/proc/self/fd/{folder}/{path.name}")
        os.close(folder)
        made.settimeout(PATIENCE)
        yield made


def connect(pool):
    return unix_socket(pool.socket, socket.socket.connect)


def frame(body):
    return b"ffp1" + struct.pack("<I", len(body)) + body


def read_frame(connection):
    with connection.makefile("rb") as stream:
        return stream.read(struct.unpack("<4xI", stream.read(8))[0])


def captured_request(pool, *words):
    """What a client sends, as a stand-in for the daemon hears it."""
    with unix_socket(pool.folder / "mock", socket.socket.bind) as mock:
        mock.listen()
        client = pool.spawn(words[0], "--socket", "mock", *words[1:])
        with mock.accept()[0] as connection:
            request = read_frame(connection)
            connection.sendall(b"ffp9\0\0\0\0")
        assert "not a pool of this version" in client.communicate()[1]
    (pool.folder / "mock").unlink()
    return request


def test_it_needs_no_flags_and_paths_may_be_long(pool):
    del pool.environment["FANFOLD_POOL_STATE"]
    pool.environment |= {"HOME": str(pool.folder / ("long" * 40)), "XDG_STATE_HOME": ""}
    assert "no pool is running" in pool.run("status", status=1).stderr
    pool.serve()
    pool.wait(pool.submit("--", "true"))
    assert len(list(pool.folder.glob("long*/.local/state/fanfold/pool-*/socket"))) == 1


def test_a_state_and_a_socket_have_one_daemon(pool):
    pool.serve()
    assert f"process {pool.daemon.pid}" in pool.run("serve", "--socket", "other", status=2).stderr
    assert "already listens" in pool.run("serve", "--state", "second", "--socket", pool.socket, status=2).stderr
    (pool.folder / "file").write_text("precious")
    assert "is not a socket" in pool.run("serve", "--state", "second", "--socket", "file", status=2).stderr
    (pool.folder / "second").chmod(0o777)
    assert "others can write" in pool.run("serve", "--state", "second", status=2).stderr
    pool.wait(pool.submit("--", "true"))


def test_a_repeated_submission_adds_no_job(pool):
    pool.serve()
    request = frame(captured_request(pool, "submit", "--", "true"))
    replies = []
    for _ in range(2):
        with connect(pool) as connection:
            connection.sendall(request)
            replies.append(read_frame(connection))
        pool.restart()
    assert replies[0] == replies[1]
    assert len(pool.status()["jobs"]) == 1


def test_silent_slow_and_deaf_clients_hold_up_nobody(pool):
    pool.serve(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128)))
    talker = pool.submit("--", "seq", 200000)
    pool.wait(talker)
    request = frame(captured_request(pool, "logs", talker, "--rank", 0))
    with contextlib.ExitStack() as connections:
        for number in range(150):
            connection = connections.enter_context(connect(pool))
            with contextlib.suppress(ConnectionError):
                connection.sendall([b"", request[:3], request[:-1], request * 9][number % 4])
        pool.wait(pool.submit("--", "true"))


def test_garbage_is_refused(pool):
    pool.serve()
    pool.wait(pool.submit("--", "echo"))
    for garbage in (b"GET / HTTP/1.1\r\n\r\n", b"ffp1\xff\xff\xff\xff", frame(b""), frame(b"\0" + b"\xff" * 64)):
        with connect(pool) as connection:
            connection.sendall(garbage)
            assert b"cannot read the request" in read_frame(connection)
    chance = random.Random(1)
    for words in (["logs", 1, "--rank", 0], ["status"], ["cancel", 1]):
        request = captured_request(pool, *words)
        for _ in range(100):
            damaged = bytearray(request)
            damaged[chance.randrange(1, len(damaged))] = chance.choice([0, 1, 127, 128, 255])
            with connect(pool) as connection:
                connection.sendall(frame(damaged))
                assert read_frame(connection)


@pytest.fixture
def shared(fanfold, measures_memory):
    """A pool whose folder, program and libraries other users can reach."""
    if os.geteuid() != 0 or not measures_memory:
        pytest.skip("only root can act as other users, and a sanitizer cannot follow it there")
    program = fanfold.program
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o1777)
        libraries = subprocess.run(["ldd", program], capture_output=True, text=True, check=True).stdout
        for path in [program, *re.findall(r"=> (?!/lib|/usr)(/\S+)", libraries)]:
            Path(shutil.copy(path, folder)).chmod(0o755)
        pool = Pool(folder / program.name, folder)
        pool.socket = folder / "socket"
        pool.environment |= {"LD_LIBRARY_PATH": name, "FANFOLD_POOL_SOCKET": str(pool.socket), "PATH": "/usr/bin:/bin"}
        yield pool
        pool.close()


def test_root_runs_each_job_as_its_submitter(shared):
    shared.serve("--cpus", 2, extra_groups=[65002])
    job = shared.submit("--", "sh", "-c", "id -u; id -G; cat state/pool.db", **NOBODY)
    shared.wait(job, status=1)
    user, groups, complaint = shared.run("logs", job, **NOBODY).stdout.splitlines()
    assert (user, groups) == ("65534", "65534 65001")
    assert "Permission denied" in complaint

    os.mkfifo(shared.folder / "never")
    (shared.folder / "never").chmod(0o666)
    held = shared.run("submit", "--grace", 999, "--", "cat", "never", **NOBODY)
    assert "cut to the pool's 30 s" in held.stderr
    for command in ("logs", "cancel"):
        assert "only its owner or root" in shared.run(command, 2, status=2, **STRANGER).stderr
    assert "never" not in shared.run("status", "--json", **STRANGER).stdout
    assert shared.job(2)["state"] == "running"
    shared.run("cancel", 2, **NOBODY)
    critical = ("submit", "--priority", "system-node-critical", "--", "true")
    assert "only the pool's own user" in shared.run(*critical, status=2, **NOBODY).stderr


def test_the_folder_and_the_command_are_looked_up_with_the_submitters_rights(shared):
    shared.serve()
    closed = shared.folder / "closed"
    (closed / "inner").mkdir(parents=True)
    shutil.copy("/bin/true", closed / "inner/hidden")
    closed.chmod(0o700)
    assert "cannot enter" in shared.wait(shared.submit("--", "true", cwd=closed / "inner", **NOBODY), status=126)
    assert "Permission denied" in shared.wait(shared.submit("--", closed / "inner/hidden", **NOBODY), status=126)
    shared.wait(shared.submit("--", "hidden", variables={"PATH": str(closed / "inner")}, **NOBODY), status=127)
    shared.wait(shared.submit("--", "sh", "-c", "echo >/dev/stderr", **NOBODY))


def test_another_users_pool_is_neither_trusted_nor_open(shared):
    shared.serve(**NOBODY)
    assert "neither you nor root, so nothing was sent" in shared.run("submit", "--", "true", status=1).stderr
    assert "Permission denied" in shared.run("status", status=1, **STRANGER).stderr
    with connect(shared) as connection:
        assert b"serves only the user who started it" in read_frame(connection)
    shared.run("wait", shared.submit("--", "true", **NOBODY), **NOBODY)
    assert shared.kill(signal.SIGTERM) == 0
