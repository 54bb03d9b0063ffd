"""What must hold on any nodes, for a pool of four CPUs. `shake` is called wherever the daemon may be killed."""

import contextlib
import errno
import os
import random
import re
import signal
import struct
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pools import until
from rank_processes import state_of

# A child, one in a session of its own, an orphan, and one that is stopped.
SLEEPER = "sh -c 'echo $$ >>pids; exec sleep 9999'"
TREE = (
    f"{SLEEPER} & setsid {SLEEPER} & (setsid {SLEEPER} &); sh -c 'echo $$ >>pids; kill -STOP $$; exec sleep 9999' & :"
)

FOLD = """
fold = function(Matrix[Double] X) return (Double total) {
  total = sum(X * X)
  if (min(X) < 0) total = total + sum(read("gate", format="csv"))
}
"""
APPLY = ["apply", "fold.dml", "t.parquet", "--by", "k", "--arg", "X=x", "--threads", 2]
MODEL = """
init = function(Integer member) return (Matrix[Double] state) { state = rand(rows=2, cols=1, pdf="normal") }
step = function(Matrix[Double] state, Integer cycle) return (Matrix[Double] state) {
  state = 0.9 * state + rand(rows=2, cols=1, pdf="normal")
  if (cycle == 3 | cycle == 6) state = state * sum(read("gate" + cycle, format="csv"))
}
log_weight = function(Matrix[Double] state, Matrix[Double] observation) return (Double w) {
  w = -sum((observation - state[1, 1]) ^ 2)
}
"""
ENSEMBLE = ["ensemble", "model.dml", "--members", 40, "--observations", "seen.csv", "--threads", 1, "--batch", 10]


class Gate:
    """A file that holds 1, and that can be made to keep its one reader waiting."""

    def __init__(self, path):
        self.path, self.writer = path, None
        path.write_text("1\n")

    def close(self):
        self.path.unlink()
        os.mkfifo(self.path)

    def await_reader(self):
        def has_reader():
            try:
                self.writer = os.open(self.path, os.O_WRONLY | os.O_NONBLOCK)
            except OSError as error:
                assert error.errno == errno.ENXIO
            return self.writer is not None

        until(has_reader)

    def open(self):
        self.path.with_name("opened").write_text("1\n")
        self.path.with_name("opened").rename(self.path)
        with contextlib.suppress(BrokenPipeError):
            os.write(self.writer, b"1\n")
        os.close(self.writer)


def shaker(pool, seed, times):
    """Kills and restarts the daemon, a random moment after each of the first so many calls."""
    chance = random.Random(seed)
    pauses = [chance.uniform(0, 0.01) * chance.choice([0, 1, 5]) for _ in range(times)]

    def shake():
        if pauses:
            time.sleep(pauses.pop())
            pool.restart()

    return shake


def parent_of(process):
    return int(Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[1])


def alive(processes):
    return [process for process in processes if state_of(process) != "Z"]


def tree_of(pool, count):
    path = pool.folder / "pids"
    until(lambda: path.exists() and path.read_text().count("\n") == count)
    tree = [int(word) for word in path.read_text().split()]
    until(lambda: "T" in map(state_of, tree))
    return tree


def rank_of(pool, job, rank):
    """The process of a running fanfold, or None."""
    wanted = {f"FANFOLD_POOL_JOB={job}".encode(), f"FANFOLD_RANK={rank}".encode()}
    for process in pool.processes():
        with contextlib.suppress(OSError):
            if wanted <= set(Path(f"/proc/{process}/environ").read_bytes().split(b"\0")):
                return process
    return None


def catches_sigterm(process):
    caught = re.search(r"SigCgt:\s+(\w+)", Path(f"/proc/{process}/status").read_text())[1]
    return int(caught, 16) >> (signal.SIGTERM - 1) & 1


def has_finished_partition(journal):
    content, place = journal.read_bytes() if journal.exists() else b"", 24
    while place + 24 <= len(content):
        kind, _, size = struct.unpack_from("<IIQ", content, place)
        place += 24 + size
        if kind in (4, 5) and place <= len(content):
            return True
    return False


def hidden_files(folder):
    return sorted(path.name for path in folder.glob(".*"))


def prepare_apply(fanfold):
    """Returns the gate, at which one group waits. An undisturbed run's result is in calm.parquet."""
    rows = np.arange(400_000)
    pq.write_table(pa.table({"k": rows % 1000, "x": np.sqrt(rows) - 0.5}), fanfold.folder / "t.parquet")
    (fanfold.folder / "fold.dml").write_text(FOLD)
    gate = Gate(fanfold.folder / "gate")
    fanfold(*APPLY, "-o", "calm.parquet")
    gate.close()
    return gate


def prepare_ensemble(fanfold):
    """Returns the gates of two cycles. An undisturbed run's result is in calm.csv."""
    (fanfold.folder / "model.dml").write_text(MODEL)
    np.savetxt(fanfold.folder / "seen.csv", np.sin(np.arange(8)))
    gates = [Gate(fanfold.folder / name) for name in ("gate3", "gate6")]
    fanfold(*ENSEMBLE, "-o", "calm.csv")
    return gates


def preempt(pool, shake=lambda: None, ranks=2):
    """Returns once an urgent gang runs, with two CPUs a rank. It ends when it is released."""
    urgent = pool.hold("urgent", "--priority", 9, "--cpus", 2, ranks=ranks)
    shake()
    pool.await_tasks(urgent, *["running"] * ranks)
    return urgent


def whole_tree_is_ended(pool):
    job = pool.submit("--grace", 0.05, "--", "sh", "-c", f"trap '' TERM; {TREE}; wait")
    tree = tree_of(pool, 4)
    pool.run("cancel", job)
    pool.wait(job, status=1)
    assert not alive(tree)


def apply_is_preempted_and_resumes(pool, fanfold, shake, ranks=2):
    gate = prepare_apply(fanfold)
    low = pool.submit(
        "--ranks", ranks, "--cpus", 2, "--", fanfold.program, *APPLY, "-o", "o.parquet", "--stats-json", "s"
    )
    gate.await_reader()
    until(lambda: has_finished_partition(pool.folder / ".o.parquet.partial/journal"))
    urgent = preempt(pool, shake)
    assert pool.tasks(low) == ["pending"] * ranks
    assert not (pool.folder / "o.parquet").exists()
    gate.open()
    pool.release("urgent")
    shake()
    pool.wait(urgent, low)
    assert (pool.folder / "o.parquet").read_bytes() == (pool.folder / "calm.parquet").read_bytes()
    assert int(re.search(r'"partitions_kept": *(\d+)', (pool.folder / "s").read_text())[1]) > 0
    assert hidden_files(pool.folder) == []


def ensemble_shrinks_and_grows_back(pool, fanfold, shake):
    """The root takes no task, so the job can end only if its runner comes back."""
    third, sixth = prepare_ensemble(fanfold)
    third.close()
    sixth.close()
    words = [*ENSEMBLE, "-o", "o.csv", "--root-works", "off", "--task-timeout", 3600]
    job = pool.submit("--ranks", 2, "--min-ranks", 1, "--cpus", 2, "--grace", 3600, "--", fanfold.program, *words)
    third.await_reader()
    runner = rank_of(pool, job, 1)
    urgent = pool.hold("urgent", "--priority", 9, "--cpus", 2)
    shake()
    until(lambda: not catches_sigterm(runner))
    assert pool.tasks(job) == ["running", "stopping"]
    third.open()
    pool.await_tasks(urgent, "running")
    assert pool.tasks(job) == ["running", "pending"]
    pool.release("urgent")
    shake()
    sixth.await_reader()
    assert rank_of(pool, job, 1) not in (None, runner)
    sixth.open()
    pool.wait(urgent, job)
    assert pool.job(job)["attempt"] == 1
    assert (pool.folder / "o.csv").read_bytes() == (pool.folder / "calm.csv").read_bytes()
    assert hidden_files(pool.folder) == []
