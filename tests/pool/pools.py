"""A pool of a test's own, and tasks that cannot end until the test lets them."""

import contextlib
import fcntl
import json
import os
import signal
import subprocess
import time
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

TASK = Path(__file__).with_name("gated-task.sh")
PATIENCE = 120


def until(condition):
    """Returns the condition's first true value."""
    deadline, pause = time.monotonic() + PATIENCE, 0.002
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
        pause = min(2 * pause, 0.1)
    return value


class Pool:
    def __init__(self, program, folder):
        self.program = program
        self.folder = folder
        self.state = folder / "state"
        self.socket = self.state / "socket"
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("FANFOLD_POOL")}
        self.environment |= {"FANFOLD_POOL_STATE": str(self.state), "POOL_TEST": str(folder)}
        self.daemon = None
        self._flags, self._options = (), {}
        self._gates = {}
        self._processes = contextlib.ExitStack()

    def spawn(self, *words, variables=None, **options):
        usual = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        usual |= {"cwd": self.folder, "env": self.environment | (variables or {})}
        words = [word if isinstance(word, bytes) else str(word) for word in words]
        process = self._processes.enter_context(subprocess.Popen([self.program, "pool", *words], **usual | options))
        self._processes.callback(process.kill)
        return process

    def run(self, *words, status=0, **options):
        process = self.spawn(*words, **options)
        stdout, stderr = process.communicate(timeout=PATIENCE)
        assert process.returncode == status, stderr
        return subprocess.CompletedProcess(words, status, stdout, stderr)

    def serve(self, *flags, **options):
        """Returns the warnings that came before it was ready."""
        self._flags, self._options = flags, options
        self.daemon = self.spawn("serve", *flags, **options)
        said = ""
        while "the pool serves" not in (line := self.daemon.stderr.readline()):
            assert line, said
            said += line
        return said

    def kill(self, number=signal.SIGKILL):
        self.daemon.send_signal(number)
        return self.daemon.wait(PATIENCE)

    def restart(self):
        self.kill()
        self.serve(*self._flags, **self._options)

    def submit(self, *words, **options):
        return int(self.run("submit", *words, **options).stdout)

    def gated(self, name, *flags, ranks=1, stubborn=False):
        """The words that submit a job whose ranks wait for release()."""
        for rank in range(ranks):
            self._gates[name, rank] = (self.folder / f"gate.{name}.{rank}").open("w")
            fcntl.flock(self._gates[name, rank], fcntl.LOCK_EX)
        manner = "stubborn" if stubborn else "meek"
        return "--name", name, "--ranks", ranks, "--grace", 3600, *flags, "--", "sh", TASK, name, manner

    def hold(self, name, *flags, **options):
        return self.submit(*self.gated(name, *flags, **options))

    def release(self, name, *ranks, status=0):
        for key in [key for key in self._gates if key[0] == name and (not ranks or key[1] in ranks)]:
            with self._gates.pop(key) as gate:
                gate.write(f"{status}\n")

    def ledger(self, kind, name=None):
        """The numbers of each such line: the rank, and for a start also the attempt and whether it was late."""
        path = self.folder / "ledger"
        lines = [line.split() for line in path.read_text().split("\n")[:-1]] if path.exists() else []
        return [tuple(map(int, rest)) for word, job, *rest in lines if word == kind and name in {None, job}]

    def await_starts(self, name, count):
        until(lambda: len(self.ledger("start", name)) >= count)
        return sorted(self.ledger("start", name))

    def status(self, *words):
        return json.loads(self.run("status", "--json", *words).stdout)

    def job(self, number):
        return self.status(number)["jobs"][0]

    def tasks(self, number):
        return [task["state"] for task in self.job(number)["tasks"]]

    def await_tasks(self, number, *states):
        until(lambda: self.tasks(number) == list(states))

    def wait(self, *numbers, status=0):
        return self.run("wait", *numbers, status=status).stderr

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.run("metrics").stdout)
        return next(
            sample.value
            for family in families
            for sample in family.samples
            if name in {sample.name, family.name} and sample.labels == labels
        )

    def processes(self):
        """All that descend from this test's daemons and clients."""
        found = []
        for path in Path("/proc").glob("[0-9]*/environ"):
            with contextlib.suppress(OSError):
                if f"POOL_TEST={self.folder}".encode() in path.read_bytes().split(b"\0"):
                    found.append(int(path.parent.name))
        return found

    def close(self):
        try:
            for name, _ in list(self._gates):
                self.release(name)
            if self.daemon and self.daemon.poll() is None:
                if left := [job["id"] for job in self.status()["jobs"] if not job["finished"]]:
                    self.run("cancel", *left)
                    self.spawn("wait", *left).communicate(timeout=PATIENCE)
                assert self.kill(signal.SIGTERM) == 0
        finally:
            self._processes.close()
        until(lambda: not self.processes())
        assert not self.ledger("twice")
        assert not self.ledger("overlap")
