"""What the tests of Python as a host of jobs share."""

import contextlib
import gc
import signal
import subprocess
import sys
import textwrap

import pytest
from rank_processes import wait_until

from fanfold import _native

ENDLESS = "i = 0; while (i >= 0) { i = i + 1 }"
WHILE_HELD = 'while (as.scalar(read("held.csv", format="csv")) == 1) { print("held") }'


def model(step="", more=""):
    """A random walk that is observed with noise."""
    return f"""
    init = function(Integer member) return (Matrix[Double] state) {{ state = rand(rows=1, cols=1, pdf="normal") }}
    step = function(Matrix[Double] state, Integer cycle, Double drift = 0.5) return (Matrix[Double] state) {{
      {step}
      state = state + drift * rand(rows=1, cols=1, pdf="normal")
    }}
    log_weight = function(Matrix[Double] state, Matrix[Double] observation) return (Double w) {{
      w = -sum((observation - as.scalar(state)) ^ 2) / 2 - log(2 * pi) / 2
    }}
    {more}"""


def function(body):
    return f"f = function(Matrix[Double] X) return (Double s) {{ {body}\n s = sum(X) }}"


def python(code, *words):
    """The command that runs it, after `import fanfold`."""
    return [sys.executable, "-u", "-c", "import fanfold, os, sys\n" + textwrap.dedent(code), *map(str, words)]


def output_of(code, *words, status=0, **options):
    done = subprocess.run(python(code, *words), capture_output=True, text=True, timeout=100, check=False, **options)
    assert done.returncode == status, done.stderr
    return done.stdout


def wait_for_no_jobs():
    """A job that had only been left to itself would never get here."""
    gc.collect()  # an earlier test's iterator may be held by a cycle
    wait_until(lambda: _native.running_jobs() == 0)


class CtrlC:
    """A stream that presses Ctrl-C when it is first written to."""

    is_pressed = False

    def write(self, _):
        if not self.is_pressed:
            self.is_pressed = True
            signal.raise_signal(signal.SIGINT)

    def flush(self):
        pass


@contextlib.contextmanager
def interrupted_once_it_prints():
    stream = CtrlC()
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), contextlib.redirect_stdout(stream), contextlib.redirect_stderr(stream):
            yield
    finally:
        signal.signal(signal.SIGINT, before)
