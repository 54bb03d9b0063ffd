"""Scripts with a job file, and gates at which a test holds them."""

import contextlib
import errno
import json
import os

from rank_processes import wait_until

ALONE = ("--root-works", "off")
# The root waits here, with no loop running, until the test opens the gate.
HELD_AT_THE_END = '\nprint(sum(read("end", format="csv")))\n'


class Jobs:
    def __init__(self, fanfold, start):
        self.fanfold, self.start, self.folder = fanfold, start, fanfold.folder
        for name in ("gate", "end"):
            os.mkfifo(self.folder / name)

    def root(self, script, *words):
        (self.folder / "main.dml").write_text(script)
        return self.start(self.fanfold.program, "run", "-f", "main.dml", "--job-file", "job", "--threads", 2, *words)

    def runner(self, *words, threads=1):
        return self.start(self.fanfold.program, "join", "job", "--wait", 100, "--threads", threads, *words)

    @contextlib.contextmanager
    def holding(self, name="gate"):
        """Waits until a process reads the gate, and keeps it there. What the body writes is what it reads."""
        opened = []

        def has_reader():
            try:
                opened.append(os.open(self.folder / name, os.O_WRONLY | os.O_NONBLOCK))
            except OSError as error:
                assert error.errno == errno.ENXIO
            return opened

        wait_until(has_reader)
        with open(opened[0], "w") as gate:
            yield gate

    def let_pass(self, name="gate", value=1):
        with self.holding(name) as gate:
            gate.write(f"{value}\n")

    def processes(self, folder="traces"):
        return json.loads(self.fanfold("trace", folder, "--json", "-q").stdout)["processes"]


def finished(process):
    """Its output, once it has ended well."""
    output = process.stdout.read()
    errors = process.stderr.read()
    assert process.wait(timeout=100) == 0, errors
    return output
