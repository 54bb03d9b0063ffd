"""fanfold as a guest in a Python process: its threads, signals, forks, neighbours and end."""

import ast
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hosting import ENDLESS, function, model, output_of, python

import fanfold
from fanfold import _native

pytestmark = pytest.mark.usefixtures("in_own_folder")


def test_importing_brings_in_no_large_package():
    loaded = set(output_of("print(*sys.modules)").split())
    assert not loaded & {"numpy", "pyarrow", "pandas", "polars", "scipy", "tqdm", "ray"}


def test_the_module_exports_only_its_entry():
    listing = subprocess.run(
        ["nm", "-D", "--defined-only", _native.__file__], capture_output=True, text=True, check=True
    )
    assert [line.split()[-1] for line in listing.stdout.splitlines()] == ["PyInit__native"]


def test_the_stub_names_what_the_module_has():
    def names_in(body):
        targets = (node.targets[0] if isinstance(node, ast.Assign) else getattr(node, "target", node) for node in body)
        named = {getattr(node, "id", getattr(node, "name", None)): node for node in targets}
        return {name: node for name, node in named.items() if isinstance(name, str) and not name.startswith("_")}

    def public(owner):
        return {name for name in getattr(owner, "__members__", vars(owner)) if not name.startswith("_")}

    stub = names_in(ast.parse(Path(fanfold.__file__).with_name("_native.pyi").read_text()).body)
    assert set(stub) == public(_native)
    for name, node in stub.items():
        if isinstance(node, ast.ClassDef):
            assert set(names_in(node.body)) == public(getattr(_native, name)), name


def test_signals_and_the_rest_of_the_process_stay_as_they_were():
    code = """
        import locale, re, resource
        def state():
            status = open("/proc/self/status").read()
            masks = {name: int(mask, 16) for name, mask in re.findall(r"(Sig[BIC]..):\\s+(\\w+)", status)}
            # glibc keeps signals 32 and 33 for its own threads.
            masks = {name: mask & ~(3 << 31) for name, mask in masks.items()}
            limits = [resource.getrlimit(limit) for limit in range(16)]
            settings = os.getcwd(), locale.setlocale(locale.LC_ALL), os.sched_getaffinity(0)
            return masks, re.findall("Umask.*", status), limits, settings
        before = state()
        import fanfold
        assert state() == before
        open("rows.csv", "w").write("key,x\\n1,2\\n1,3\\n")
        fanfold.apply("ols", "rows.csv", by="key", args={"X": "key", "y": "x"}, ranks=2, quiet=True, trace="traces")
        fanfold.run("X = rand(rows=99, cols=99); parfor (i in 1:9) { print(sum(inv(X + i))) }", job_file="job")
        libraries = open("/proc/self/maps").read()
        assert "libucp" in libraries and "openblas" in libraries
        assert state() == before, (state(), before)
    """
    *command, whole = python(code)
    subprocess.run([*command, whole.replace("fanfold, ", "", 1)], check=True, timeout=100)


@pytest.mark.parametrize("order", ["fanfold, pyarrow, numba", "numba, pyarrow, fanfold"])
def test_it_works_beside_pyarrow_and_numba(order):
    code = f"""
import {order}
def ours():
    table = pyarrow.table({{"key": [1, 1], "x": [2.0, 3.0]}})
    print(fanfold.apply({function("X = X * X + 1")!r}, table, by="key", args={{"X": "x"}}).to_arrow()["s"][0])
def theirs():
    print(numba.njit(lambda x: 3.0 * x)(5.0))
for call in [ours, theirs, ours] if {order.startswith("fanfold")} else [theirs, ours, theirs]:
    call()
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False, timeout=200)
    assert (done.stdout, done.stderr, done.returncode) == ("15.0\n" * 3, "", 0)


def test_calls_from_several_threads_give_what_they_give_alone():
    random = np.random.default_rng(0)
    rows = pl.DataFrame(
        {"key": random.integers(50, size=5000), "x": random.normal(size=5000), "y": random.normal(size=5000)}
    )

    def work(number):
        keywords = {"threads": 1 + number % 3, "ranks": 1 + number % 2}
        with pytest.raises(fanfold.JobError, match=f"error of {number}"):
            fanfold.run(f'stop("error of {number}")', **keywords)
        fitted = fanfold.apply("ols", rows, by="key", args={"X": "x", "y": "y"}, **keywords)
        parts = [part.to_polars() for part in fanfold.shuffle(rows, by="key", partitions=3, sort=True, **keywords)]
        return (
            fitted.to_polars(),
            pl.concat(parts),
            fanfold.ensemble(model(), [1, 2], members=99, **keywords).to_polars(),
        )

    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(work, range(12)))
    alone = work(0)
    assert all(one.equals(other) for result in results for one, other in zip(result, alone, strict=True))


def test_a_job_with_one_thread_does_not_hold_another_to_one():
    """Each of the two groups waits for its pipe, and the pipes are written to only once both are open."""
    for name in ("gate0", "gate1", "gate2"):
        os.mkfifo(name)
    Path("rows.csv").write_text("key,x\n1,1\n2,2\n")
    code = """
        from concurrent.futures import ThreadPoolExecutor
        pool = ThreadPoolExecutor(2)
        pool.submit(fanfold.run, 'print(sum(read("gate0", format="csv")))', threads=1)
        with open("gate0", "w") as held:
            job = pool.submit(fanfold.apply, sys.argv[1], "rows.csv", by="key", args=dict(X="x"), threads=2)
            with open("gate1", "w") as one, open("gate2", "w") as two:
                one.write("1"), two.write("2")
            print(job.result().report.failed_groups)
            held.write("7")
    """
    assert output_of(code, function('X = read("gate" + as.integer(sum(X)), format="csv")')) == "0\n7.0\n"


def test_a_job_with_one_thread_does_not_hold_a_call_to_one():
    for name in ("gate0", "gate1", "gate2"):
        os.mkfifo(name)
    code = """
        from concurrent.futures import ThreadPoolExecutor
        pool = ThreadPoolExecutor(2)
        pool.submit(fanfold.run, 'print(sum(read("gate0", format="csv")))', threads=1)
        with open("gate0", "w") as held:
            call = pool.submit(fanfold.compile(sys.argv[1], threads=2), [1])
            with open("gate1", "w") as one, open("gate2", "w") as two:
                one.write("1"), two.write("2")
            print(call.result())
            held.write("7")
    """
    loop = 'X = matrix(0, 2, 1); parfor (i in 1:2) { X[i, 1] = sum(read("gate" + i, format="csv")) }'
    assert output_of(code, function(loop)) == "3.0\n7.0\n"


def test_a_fork_works_until_a_job_has_run_and_then_says_why_not():
    code = """
        import multiprocessing
        def in_a_fork():
            with multiprocessing.get_context("fork").Pool(1) as pool:
                pool.apply(fanfold.run, ["print(sum(rand(rows=999, cols=999, min=1, max=1)))"])
        in_a_fork()
        fanfold.run("x = sum(rand(rows=999, cols=999))")
        try:
            in_a_fork()
        except fanfold.JobError as error:
            print(error)
        gang = fanfold._native.Gang(rank=0, ranks=1, secret="s" * 16)
        gang.connect()
        if os.fork() == 0:
            sys.exit(5)
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    worked, refused, status = output_of(code).splitlines()
    assert (worked, status) == ("998001.0", "5")
    assert 'get_context("spawn")' in refused


@pytest.mark.parametrize(
    "left",
    [
        f"in_background(fanfold.run, {ENDLESS!r})",
        "in_background(fanfold.run, 'while (TRUE) { print(1) }')",
        "os.mkfifo('gate'); in_background(fanfold.run, 'print(sum(read(\"gate\")))'); "
        "gate = os.open('gate', os.O_WRONLY)",
        "parts = fanfold.shuffle('rows.csv', by='key', partitions=50); next(parts)",
        "gang = fanfold._native.Gang(rank=0, ranks=1, secret='s' * 16); gang.connect(); "
        "in_background(fanfold.run, 'while (TRUE) { }', gang=gang)",
    ],
    ids=["spinning", "printing", "stuck", "iterator", "gang"],
)
def test_python_ends_with_its_own_status_whatever_is_still_running(left):
    Path("rows.csv").write_text("key\n1\n2\n")
    code = f"""
        import threading
        def in_background(call, *given, **named):
            threading.Thread(target=call, args=given, kwargs=named, daemon=True).start()
            while not fanfold._native.running_jobs(): pass
        sys.stdout = type("Sink", (), dict(write=len, flush=int))()
        {left}
        sys.exit(7)
    """
    output_of(code, status=7)
