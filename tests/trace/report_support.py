"""Traces for the tests of `fanfold trace`, recorded by short Python programs through libfanfold_trace."""

import csv
import os
import subprocess
import sys
import textwrap

PRELUDE = """
import ctypes, os, random, sys, threading
library = ctypes.CDLL(sys.argv[1])
library.fanfold_trace_record.argtypes = [ctypes.c_uint32, ctypes.c_int, ctypes.c_int64]
WAITING, MATCHED = 1, 2
def define(text, flags=0, unit=None):
    return library.fanfold_trace_define(text.encode(), flags, unit and unit.encode())
def recorder(kind):
    return lambda name, parameter=0: library.fanfold_trace_record(name, kind, parameter)
begin, end, point, count = map(recorder, (1, 2, 3, 4))
def on_thread(role, work):
    thread = threading.Thread(target=lambda: (library.fanfold_trace_thread_role(role.encode()), work()))
    thread.start()
    thread.join()
def wait_for_test():
    print("ready", flush=True)
    sys.stdin.read()
"""

# Regions that nest, overlap and cross threads, with points and counters between them.
MIXTURE = """
names = [define("load", 0, "bytes"), define("solve"), define("wait", WAITING)]
job, hit, depth = define("job", MATCHED), define("hit", 0, "rows"), define("depth")
choice, jobs = random.Random(os.environ["FANFOLD_TRACE_RANK"]), []
def work():
    opened = []
    for i in range(1500):
        action = choice.randrange(8)
        if action < 2:
            opened.append(choice.choice(names))
            begin(opened[-1], i)
        elif action < 5 and opened:
            end(opened.pop(choice.randrange(len(opened))), i)
        elif action == 5 and choice.random() < 0.6:
            jobs.append(i % 7)
            begin(job, jobs[-1])
        elif action == 5 and jobs:
            end(job, jobs.pop(choice.randrange(len(jobs))))
        else:
            point(hit, i) if action == 6 else count(depth, choice.randrange(-99, 99))
    for name in opened:
        end(name, 1)
work()
on_thread("helper", work)
"""

ENSEMBLE_REGIONS = [
    *((name, "model") for name in ("model", "weight", "wait for state", "wait for task")),
    *((name, "service") for name in ("request wait", "handle peer", "prefetch from peer", "load from folder")),
    *((name, "root") for name in ("cycle", "resample")),
]
# An ensemble's events, among more of other names than the summary has room for.
ENSEMBLE = """
def region(name, closing=0, flags=0, unit=None):
    begin(define(name, flags, unit), closing); end(define(name), closing)
def points(name, times):
    for _ in range(times): point(define(name))
def model():
    for _ in range(2):
        region("wait for task", flags=WAITING); region("wait for state", flags=WAITING)
        region("model"); region("weight")
    points("local hit", 5)
def service():
    region("request wait", flags=MATCHED); region("handle peer")
    for size in (100, 200, 300): region("prefetch from peer", size, MATCHED, "bytes")
    for size in (1000, 0, 3000): region("load from folder", size, 0, "bytes")
    points("peer hit", 3); points("peer miss", 2); points("peer busy", 1); points("folder load", 2)
    points("request: peer", 6)
def root():
    region("cycle", 1); region("resample"); region("cycle", 2); begin(define("cycle"), 3)
    points("request: job", 18); points("runner added", 2); points("runner removed", 1)
for i in range(20): begin(define(f"other {i}"))
on_thread("model", model); on_thread("service", service); on_thread("root", root)
"""


def start(fanfold, folder, program, rank=0, **settings):
    library = fanfold.program.parent.parent / "lib/libfanfold_trace.so"
    linked = subprocess.run(["ldd", library], capture_output=True, text=True, check=True).stdout
    sanitizers = [line.split()[2] for line in linked.splitlines() if "libasan" in line or "libtsan" in line]
    environment = {**os.environ, "FANFOLD_TRACE": str(folder), "FANFOLD_TRACE_RANK": str(rank)}
    environment |= {f"FANFOLD_TRACE_{name.upper()}": str(value) for name, value in settings.items()}
    if sanitizers:
        environment |= {"LD_PRELOAD": sanitizers[0], "ASAN_OPTIONS": "detect_leaks=0"}
    command = [sys.executable, "-S", "-c", PRELUDE + textwrap.dedent(program), library]
    return subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def record(fanfold, folder, program, status=0, **settings):
    with start(fanfold, folder, program, **settings) as process:
        assert process.wait(timeout=120) == status


def rows_of(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def nanoseconds(milliseconds):
    whole, fraction = milliseconds.split(".")
    assert len(fraction) == 6
    return int(whole + fraction)
