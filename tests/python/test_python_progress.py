"""Progress and printed lines, for a function, on a terminal and in a notebook."""

import contextlib
import fcntl
import itertools
import os
import pty
import struct
import subprocess
import termios
import threading
from pathlib import Path

import pytest
from hosting import ENDLESS, function, python

import fanfold

pytestmark = pytest.mark.usefixtures("in_own_folder")

APPLY = f"fanfold.apply({function('print(sum(X))')!r}, 'rows.csv', by='key', args=dict(X='x'), **keywords)"
# Not by the script, or the interrupt would land in the kernel's own code, which is then writing the line.
ANNOUNCED = """
import sys, threading
def announce():
    while not fanfold._native.running_jobs(): pass
    sys.stdout.write("ready")
threading.Thread(target=announce).start()
"""


@pytest.fixture(autouse=True)
def rows(in_own_folder):
    Path("rows.csv").write_text("key,x\na,1\nb,2\nb,3\n")


@pytest.mark.parametrize("keywords", [{}, {"ranks": 3}, {"quiet": True}], ids=str)
def test_a_function_hears_each_phase_begin_and_end_on_the_callers_thread(keywords, capfd):
    told, threads = [], set()

    def progress(*news):
        told.append(news)
        threads.add(threading.current_thread())

    source = function("print(sum(X))")
    fanfold.apply(source, "rows.csv", by="key", args={"X": "x"}, output="out.csv", progress=progress, **keywords)
    phases = [list(news) for _, news in itertools.groupby(told, lambda news: news[0])]
    assert [(*news[0], news[-1][1]) for news in phases] == [("shuffle", 0, 3, 3), ("run", 0, 3, 3), ("write", 0, 2, 2)]
    assert threads == {threading.current_thread()}
    assert sorted(capfd.readouterr().err.splitlines()) == ["[key=a] 1.0", "[key=b] 5.0"]


def on_terminal(command):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
    shown = b""
    with subprocess.Popen(command, stderr=theirs, env={**os.environ, "TERM": "xterm"}) as process:
        os.close(theirs)
        with open(ours, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
            while more := terminal.read(4096):
                shown += more
    assert process.returncode == 0, shown
    return shown.decode()


@pytest.mark.parametrize(("keywords", "has_bar"), [({}, True), ({"quiet": True}, False), ({"progress": False}, False)])
def test_on_a_terminal(keywords, has_bar):
    shown = on_terminal(python(f"keywords = {keywords}; {APPLY}"))
    assert ("shuffle:" in shown and "run:" in shown and "rows/s" in shown) == has_bar
    # What stays on each line of the screen is what follows its last return.
    left = [line.rstrip("\r").rpartition("\r")[2].strip() for line in shown.split("\n")]
    assert sorted(filter(None, left)) == ["[key=a] 1.0", "[key=b] 5.0"]


@pytest.mark.parametrize("progress", [None, True])
def test_a_pipe_gets_a_bar_only_if_asked(progress):
    code = f"keywords = dict(progress={progress}); {APPLY}; print('tqdm' in sys.modules)"
    done = subprocess.run(python(code), capture_output=True, text=True, check=True)
    assert (done.stdout, "shuffle:" in done.stderr) == (f"{bool(progress)}\n", bool(progress))


def test_in_a_notebook(tmp_path, monkeypatch):
    from jupyter_client.manager import KernelManager

    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    manager = KernelManager(transport="ipc", ip="kernel", connection_file="kernel.json")
    manager.start_kernel(cwd=tmp_path)
    client = manager.client()

    def cell(code):
        shown = {"stdout": "", "stderr": "", "error": ""}

        def show(message):
            kind, content = message["msg_type"], message["content"]
            if kind == "stream":
                shown[content["name"]] += content["text"]
                if "ready" in content["text"]:
                    manager.interrupt_kernel()
            shown["stderr"] += content["data"]["text/plain"] if kind == "display_data" else ""
            shown["error"] += content["ename"] if kind == "error" else ""

        client.execute_interactive(code, output_hook=show, timeout=100, stop_on_error=False)
        return shown

    try:
        client.start_channels()
        client.wait_for_ready(timeout=100)
        shown = cell(f"import fanfold; keywords = {{}}; {APPLY}")
        assert "shuffle:" in shown["stderr"] and "[key=b] 5.0" in shown["stderr"] and "Warning" not in shown["stderr"]
        assert cell(ANNOUNCED + f"fanfold.run({ENDLESS!r})")["error"] == "KeyboardInterrupt"
        assert cell("fanfold.run('print(6 * 7)')") == {"stdout": "42\n", "stderr": "", "error": ""}
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
