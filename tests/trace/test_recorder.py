"""libfanfold_trace, as other people's programs use it. tests/unit/trace has the kills, the cap and damaged files."""

import os
import re
import resource
import shutil
import signal
import subprocess
import time

import pytest
from stored_trace import NOT_ENDED, Header, StoredTrace
from trace_programs import BUILD, LIBRARY, ROOT, RUNTIMES, SANITIZED, USER, environment, wait_until

FIRST = "traces/rank.0.0.fftrace"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*actions, program=USER, status=0, before=None, **variables):
    done = subprocess.run(
        [program, *actions],
        env=environment(**variables),
        preexec_fn=before,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert done.returncode == status, done.stderr
    return done


def started(*actions, **variables):
    pipe = subprocess.PIPE
    return subprocess.Popen([USER, *actions], env=environment(**variables), stdin=pipe, stdout=pipe, text=True)


def test_is_off_without_the_variable_whatever_the_others_say():
    done = run("points=10", "sync", FANFOLD_TRACE="", FANFOLD_TRACE_ZERO="nonsense")
    assert (done.stderr, os.listdir()) == ("", [])


@pytest.mark.parametrize(
    ("ending", "status", "stored"),
    [("exit=0", 0, 0), ("exit=-1", 255, 255), ("pthread_exit", 0, 0), ("kill", -9, NOT_ENDED)],
)
def test_marks_how_the_process_ended(ending, status, stored):
    if ending == "pthread_exit" and SANITIZED:
        pytest.skip("a sanitizer has threads of its own")
    assert run("points=3000", ending, status=status, FANFOLD_TRACE="a/b/").stderr == ""
    trace = StoredTrace("a/b/rank.0.0.fftrace")
    assert (trace.status, trace.parameters("tick"), trace.dropped) == (stored, list(range(3000)), 0)


def test_works_in_a_plugin_that_is_loaded_twice():
    run(BUILD / "lib/libtrace_plugin.so", program=BUILD / "bin/trace_plugin_host")
    trace = StoredTrace(FIRST)
    assert sorted(os.listdir("traces")) == ["rank.0.0.fftrace", "zero"]
    assert trace.events[0] == ("loaded", 1, 0)
    assert (trace.status, trace.parameters("work")) == (0, [0, 1, 0, 2])


def test_exit_while_threads_record():
    for restart in range(5):
        assert run("threads=3", "exit=4", status=4, FANFOLD_TRACE_MAX_SIZE="128K").stderr == ""
        assert Header(f"traces/rank.0.{restart}.fftrace").status == 4


def test_a_forked_child_leaves_the_file_alone():
    with started("points=10", "fork", "reap", "points=10") as process:
        assert process.communicate()[0] == "child\n"
    trace = StoredTrace(FIRST)
    assert (trace.status, trace.events) == (0, [("tick", 3, i) for i in range(20)])


def test_signal_handlers_may_interrupt_events():
    ticks, interrupts = map(int, run("signals=25").stdout.split())
    trace = StoredTrace(FIRST)
    assert trace.parameters("tick") == list(range(ticks))
    assert trace.parameters("interrupt") == list(range(interrupts))


def test_its_thread_takes_no_signals():
    with started("sigwait", "say=ready", "wait", FANFOLD_TRACE_SYNC="0.01") as process:
        assert process.stdout.readline() == "ready\n"
        wait_until(lambda: Header(FIRST).synced >= 0)
        tasks = f"/proc/{process.pid}/task"
        statuses = subprocess.check_output(f"cat {tasks}/*/status", shell=True, text=True)
        blocked = int(re.search(r"Name:\tfanfold-trace\n.*?SigBlk:\t(\w+)", statuses, re.DOTALL)[1], 16)
    assert all(blocked >> (number - 1) & 1 for number in (signal.SIGTERM, signal.SIGINT, signal.SIGALRM))
    assert process.returncode == 0


def test_a_program_may_close_its_descriptor():
    assert "the program closed its descriptor" in run("descriptors", "points=20000").stderr
    trace = StoredTrace(FIRST)
    assert (os.path.getsize("own"), len(trace.events) + trace.dropped) == (0, 20000)


def test_output_to_a_closed_stream_does_not_land_in_the_file():
    run("points=1", "say=" + "x" * 500, before=lambda: os.close(1))
    assert StoredTrace(FIRST).parameters("tick") == [0]


def assert_first_and_newest_are_kept(path, count):
    trace = StoredTrace(path)
    ticks = trace.parameters("tick")
    assert (ticks[:500], ticks[-500:]) == (list(range(500)), list(range(count - 500, count)))
    assert (trace.status, len(ticks) + trace.dropped) == (0, count)


@pytest.mark.skipif("libtsan" in RUNTIMES, reason="ThreadSanitizer writes a large file of its own")
@pytest.mark.parametrize("limit", [0, 10, 4096, 25_000, 40_000, 200_000])
def test_a_limit_on_file_size_only_drops_events(limit):
    done = run("points=50000", before=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert done.stderr.count("fanfold trace: warning: ") == 1
    if limit >= 4096:
        trace = StoredTrace(FIRST)
        assert len(trace.events) + trace.dropped == 50000
    if limit == 200_000:
        assert_first_and_newest_are_kept(FIRST, 50000)


def test_a_full_disk_only_drops_events():
    mount = "mkdir -p traces && mount -t tmpfs -o size=256k none traces"
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "sh", "-c", mount], check=False).returncode:
        pytest.skip("cannot mount a small file system")
    script = f'{mount} && "$0" points=50000 && cp {FIRST} kept && {{ cat kept > traces/rest; "$0" points=50000; }}'
    done = run("-rm", "sh", "-c", script, USER, program="unshare")
    assert f"{FIRST} cannot grow, since the disk is full" in done.stderr
    assert "cannot record a trace in traces/rank.0.1.fftrace: No space left on device" in done.stderr
    assert_first_and_newest_are_kept("kept", 50000)


def test_syncs_when_asked_and_not_otherwise():
    run("points=1", FANFOLD_TRACE_SYNC="0", FANFOLD_TRACE_SAVE_AT="1e6")
    run("points=1", "sync", FANFOLD_TRACE_SYNC="0")
    assert Header(FIRST).synced == -1
    assert Header("traces/rank.0.1.fftrace").synced >= 0


def test_syncs_periodically():
    with started("say=ready", "wait", FANFOLD_TRACE_SYNC="0.02") as process:
        process.stdout.readline()
        for _ in range(2):
            wait_until(lambda last=Header(FIRST).synced: Header(FIRST).synced > last)  # noqa: B008


def test_saves_at_a_time_after_zero():
    zero = int(time.time()) - 1000
    save_at = time.time() + 0.3 - zero
    settings = {"FANFOLD_TRACE_SYNC": "0", "FANFOLD_TRACE_ZERO": str(zero), "FANFOLD_TRACE_SAVE_AT": str(save_at)}
    with started("say=ready", "wait", **settings) as process:
        process.stdout.readline()
        wait_until(lambda: Header(FIRST).synced >= 0)
        header = Header(FIRST)
    assert header.began / 1e9 + header.synced / 1e6 > zero + save_at - 0.001


def test_warns_if_the_time_to_save_at_counts_from_an_old_jobs_zero():
    run("points=1", FANFOLD_TRACE_ZERO=str(int(time.time()) - 86_400))
    assert "the time to save at has passed" in run("points=1", FANFOLD_TRACE_SAVE_AT="3600").stderr


def test_processes_that_start_together_share_a_zero_but_no_file():
    processes = [subprocess.Popen([USER, "points=1"], env=environment()) for _ in range(12)]
    assert [process.wait() for process in processes] == [0] * 12
    headers = [Header(f"traces/rank.0.{restart}.fftrace") for restart in range(12)]
    assert len({header.zero for header in headers}) == 1
    assert {header.pid for header in headers} == {process.pid for process in processes}
    assert len(os.listdir("traces")) == 13


def test_a_given_zero_is_exact_and_later_processes_adopt_it():
    run(FANFOLD_TRACE_ZERO="1700000000.123456789")
    run(FANFOLD_TRACE_ROLE="server")
    assert Header(FIRST).zero == Header("traces/server.0.0.fftrace").zero == 1700000000123456789


@pytest.mark.parametrize(
    "variables",
    [
        {"SLURM_PROCID": "5"},
        {"SLURM_PROCID": "1", "OMPI_COMM_WORLD_RANK": "5", "PMIX_RANK": "5"},
        {"SLURM_PROCID": "1", "PMI_RANK": "5"},
        {"SLURM_PROCID": "1", "PMIX_RANK": "5", "PMI_RANK": ""},
        {"OMPI_COMM_WORLD_RANK": "1", "FANFOLD_RANK": "5"},
        {"FANFOLD_RANK": "1", "FANFOLD_TRACE_RANK": "5"},
    ],
)
def test_takes_its_rank_from_the_nearest_launcher(variables):
    run(**variables)
    assert Header("traces/rank.5.0.fftrace").rank == 5


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("FANFOLD_TRACE_ZERO", ["1700000000000", "12", "-1700000000", "now", "1700000000.5s", "1700000000,5"]),
        ("FANFOLD_TRACE_SAVE_AT", ["-1", "nan", "inf", "5s", "1,5"]),
        ("FANFOLD_TRACE_SYNC", ["often"]),
        ("FANFOLD_TRACE_MAX_SIZE", ["100", "MiB", "1.2.3M", "5 pages", "65G", "-1M"]),
        ("SLURM_PROCID", ["-1", "1.5", "99999999999"]),
    ],
)
def test_a_bad_setting_is_named_and_the_program_runs_on(name, values):
    for value in values:
        done = run("points=1", "say=done", **{name: value})
        assert done.stderr.startswith(f"fanfold trace: warning: {name} is `{value}`, but must be ")
        assert (done.stdout, os.listdir()) == ("done\n", [])


@pytest.mark.parametrize(
    ("size", "most"), [("200000", 200_000), ("0.25MiB", 2**18), ("300 kb", 300_000), ("256k", 2**18)]
)
def test_the_cap_takes_sizes_as_people_write_them(size, most):
    run("points=20000", FANFOLD_TRACE_MAX_SIZE=size)
    assert most - 16384 < os.path.getsize(FIRST) <= most
    assert_first_and_newest_are_kept(FIRST, 20000)


@pytest.mark.skipif(SANITIZED, reason="a sanitizer has a runtime")
def test_needs_only_the_c_runtime_and_exports_only_its_api():
    dynamic = subprocess.check_output(["x86_64-conda-linux-gnu-readelf", "-dW", "--dyn-syms", LIBRARY], text=True)
    needed = set(re.findall(r"Shared library: \[(.*?)\.so", dynamic))
    assert needed <= {"libc", "libm", "libpthread", "ld-linux-x86-64"}
    assert "soname: [libfanfold_trace.so.1]" in dynamic
    exported = set(re.findall(r"(?:GLOBAL|WEAK|UNIQUE) +DEFAULT +\d+ (\w+)", dynamic))
    api = ("define", "thread_role", "sync", "is_on", "record")
    assert exported == {f"fanfold_trace_{name}" for name in (*api, "control")}  # that is for libfanfold_ensemble


@pytest.mark.skipif(SANITIZED, reason="a sanitizer has a runtime")
def test_installs_for_the_systems_own_compiler(tmp_path):
    subprocess.check_output(["cmake", "--install", BUILD, "--prefix", tmp_path, "--component", "trace"])
    folder = next(tmp_path.glob("lib*"))
    compiler = shutil.which("cc", path=os.defpath) or os.environ["CC"]
    flags = [
        "-std=c99",
        "-D_XOPEN_SOURCE=700",
        "-Wall",
        "-Werror",
        "-Iinclude",
        f"-L{folder}",
        f"-Wl,-rpath,{folder}",
        "-pthread",
    ]
    subprocess.run(
        [compiler, ROOT / "tests/trace/programs/user.c", *flags, "-lfanfold_trace", "-o", "user"], check=True
    )
    run("points=3", program="./user")
    assert StoredTrace(FIRST).parameters("tick") == [0, 1, 2]
