"""Ctrl-C. Each job here would run for ever, so that it has ended shows that it was stopped."""

import fcntl
import os
import signal
import termios
import threading
from pathlib import Path

import polars as pl
import pytest
from hosting import ENDLESS, WHILE_HELD, function, interrupted_once_it_prints, model, python, wait_for_no_jobs
from rank_processes import ending, wait_until

import fanfold

pytestmark = pytest.mark.usefixtures("in_own_folder")

ROWS = pl.DataFrame({"key": [1, 2, 3, 4], "x": [1.0, 2.0, 3.0, 4.0]})
SPIN = f'print("ready"); {ENDLESS}'
# Reports how each call ends, once its job really has.
REPORTING = """
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
def report(call):
    try:
        call()
    except BaseException as error:
        while fanfold._native.running_jobs(): pass
        print(type(error).__name__, str(error).split())
"""


@pytest.mark.parametrize("keywords", [{}, {"threads": 1}, {"ranks": 3}], ids=str)
@pytest.mark.parametrize(
    "script",
    [
        'print("ready"); while (TRUE) { }',
        f'print("ready"); parfor (k in 1:100) {{ {ENDLESS}; print(i) }}',
        f'f = function() return (Integer i) {{ {SPIN} }}\nprint(eval("f", list()))',
    ],
    ids=["loop", "parfor", "eval"],
)
def test_a_script(script, keywords, capsys):
    with interrupted_once_it_prints():
        fanfold.run(script, **keywords)
    wait_for_no_jobs()
    fanfold.run("print(1 + 1)", **keywords)
    assert capsys.readouterr().out == "2\n"


@pytest.mark.parametrize("keywords", [{}, {"ranks": 2}, {"strict": True}, {"per_row": "s"}], ids=str)
def test_a_group_that_is_stopped_has_not_failed(keywords):
    source = f"f = function(Matrix[Double] X) return (Matrix[Double] s) {{ {WHILE_HELD}; s = X }}"
    job = {"by": "key", "args": {"X": "x"}, "output": "out/", **keywords}
    ROWS.write_parquet("rows.parquet")
    Path("held.csv").write_text("1\n")
    with interrupted_once_it_prints():
        fanfold.apply(source, "rows.parquet", **job)
    wait_for_no_jobs()
    assert not Path("out").exists()
    Path("held.csv").write_text("0\n")
    assert fanfold.apply(source, "rows.parquet", resume=True, **job).failed_groups == 0
    assert pl.read_parquet("out/*.parquet")["_error"].to_list() == [None] * 4
    assert sorted(os.listdir()) == ["held.csv", "out", "rows.parquet"]


@pytest.mark.parametrize("keywords", [{}, {"ranks": 2}], ids=str)
def test_an_ensemble(keywords):
    with interrupted_once_it_prints():
        fanfold.ensemble(model(f"if (cycle == 2) {{ {SPIN} }}"), [1, 2, 3], members=100, **keywords)
    wait_for_no_jobs()
    assert os.listdir() == []


def test_what_a_progress_function_raises_stops_the_job():
    def refuse(phase, *_):
        if phase == "run":
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        fanfold.apply(function(ENDLESS), ROWS, by="key", args={"X": "x"}, progress=refuse)
    wait_for_no_jobs()


def test_a_pipe_that_stays_silent(start):
    os.mkfifo("rows.csv")
    process = start(*python(REPORTING + "report(lambda: fanfold.shuffle('rows.csv', by='key', output='out/'))"))
    with open("rows.csv", "w"):
        process.send_signal(signal.SIGINT)
        assert process.stdout.readline() == "KeyboardInterrupt []\n"
    assert not Path("out").exists()


def test_work_that_cannot_be_interrupted_is_left_to_end_and_publishes_nothing():
    wait_for_no_jobs()
    os.mkfifo("gate")
    Path("rows.csv").write_text("key,x\n1,2\n")
    gate = []

    def press():
        gate.append(os.open("gate", os.O_WRONLY))
        # Once it has taken a byte, the job is waiting for the rest.
        os.write(gate[0], b"1")
        wait_until(lambda: not any(fcntl.ioctl(gate[0], termios.FIONREAD, bytes(4))))
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    with interrupted_once_it_prints():
        threading.Thread(target=press).start()
        fanfold.apply(function('X = read("gate", format="csv")'), "rows.csv", by="key", args={"X": "x"}, output="o.csv")
    assert fanfold._native.running_jobs() == 1
    fanfold.run("x = 1")
    os.write(gate[0], b"\n")
    os.close(gate[0])
    wait_for_no_jobs()
    assert not Path("o.csv").exists()


@pytest.mark.parametrize(
    "call",
    [
        "fanfold.join('job', wait=1e6)",
        "fanfold.run('parfor (i in 1:9) { print(i) }', job_file='job', root_works=False)",
        "fanfold.ensemble(None, [1], members=5, external=True, job_file='job')",
        "fanfold._native.Gang(rank=0, ranks=2, secret='s' * 16, setup_timeout=1e6).connect()",
    ],
)
def test_a_wait_for_others(start, call):
    code = f"""
import threading
def announce():
    while not (os.path.exists("job") if "job_file" in {call!r} else fanfold._native.running_jobs()): pass
    print("waiting")
threading.Thread(target=announce).start()
report(lambda: {call})
"""
    process = start(*python(REPORTING + code))
    assert process.stdout.readline() == "waiting\n"
    process.send_signal(signal.SIGINT)
    assert process.stdout.readline() == "KeyboardInterrupt []\n"
    assert not Path("job").exists()
    assert ending(process)[0] == 0


@pytest.mark.parametrize("interrupted", [0, 1])
def test_the_other_ranks_of_a_gang_are_cancelled_and_can_go_on(start, interrupted):
    code = f"""
gang = fanfold._native.Gang(rank=int(sys.argv[1]), ranks=2, secret="s" * 16)
if gang.rank == 0:
    print(gang.root_address())
gang.connect(*sys.argv[2:])
report(lambda: fanfold.run({SPIN!r}, gang=gang))
fanfold.run("print(1 + 1)", gang=gang)
"""
    root = start(*python(REPORTING + code, 0))
    ranks = [root, start(*python(REPORTING + code, 1, root.stdout.readline().strip()))]
    assert root.stdout.readline() == "ready\n"
    ranks[interrupted].send_signal(signal.SIGINT)
    assert ranks[interrupted].stdout.readline() == "KeyboardInterrupt []\n"
    message = f"the job was cancelled on rank {interrupted}".split()
    assert ranks[1 - interrupted].stdout.readline() == f"Cancelled {message}\n"
    assert root.stdout.readline() == "2\n"
    assert [ending(rank) for rank in ranks] == [(0, "")] * 2


def test_a_runner_that_is_stopped_does_not_fail_its_job(start):
    Path("held.csv").write_text("1\n")
    held = model(WHILE_HELD)
    root = start(
        *python(f"print(len(fanfold.ensemble({held!r}, [1, 2], members=4, job_file='job', root_works=False)))")
    )
    wait_until(Path("job").exists)
    runner = start(*python(REPORTING + "report(lambda: fanfold.join('job'))"))
    assert runner.stderr.readline().endswith("held\n")
    runner.send_signal(signal.SIGINT)
    assert runner.communicate(timeout=100)[0] == "KeyboardInterrupt []\n"
    Path("held.csv").write_text("0\n")
    assert ending(start(*python("fanfold.join('job')"))) == (0, "")
    assert root.communicate(timeout=100)[0] == "2\n"
