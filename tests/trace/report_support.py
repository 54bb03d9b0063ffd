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
