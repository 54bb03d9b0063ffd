"""Tables, gates and kills for the tests on Ray."""

import os
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
from rank_processes import wait_until

OLS = {"X": ["a", "b"], "y": "y"}


def sales(rows=6000, keys=200):
    random = np.random.default_rng(1)
    a, b, noise = random.normal(size=(3, rows))
    key = pa.array(random.integers(keys, size=rows), mask=random.random(rows) < 0.01)
    notes = pa.array(np.arange(rows)).cast(pa.string())
    return pa.table({"key": key, "a": a, "b": b, "y": 2 * a - b + noise, "note": notes})


def cut(table, count):
    size = -(-len(table) // count)
    return [table.slice(first, size) for first in range(0, len(table), size)]


def blocks_in(ray, dataset):
    return ray.get(dataset.to_arrow_refs())


def rows_in(ray, dataset):
    return pa.concat_tables(blocks_in(ray, dataset))


def gated(ray, table, gate, held=3):
    """A lazy dataset of four blocks. That with the number `held` is not made until the file `gate` exists."""
    pieces, gate = cut(table, 4), os.path.abspath(gate)

    def make(batch):
        number = batch["id"][0].as_py()
        if number == held:
            open(gate + ".reached", "w").close()
            while not os.path.exists(gate):
                time.sleep(0.01)
        else:
            open(f"{gate}.{number}", "w").close()
        return pieces[number]

    return ray.data.range(4, override_num_blocks=4).map_batches(make, batch_format="pyarrow", batch_size=None)


def actors_of(ray):
    """fanfold's, in any state but dead, by name."""
    actors = ray._private.state.actors().values()
    return {each["Name"]: each for each in actors if each["Name"].startswith("fanfold-") and each["State"] != "DEAD"}


def leftovers(ray):
    groups = [group for group in ray.util.placement_group_table().values() if group["state"] != "REMOVED"]
    return [*actors_of(ray), *groups]


def send(ray, part_of_name, number):
    [(name, actor)] = [item for item in actors_of(ray).items() if part_of_name in item[0]]
    assert actor["Pid"] > 0
    os.kill(actor["Pid"], number)
    return name


def kill(ray, part_of_name):
    """As the kernel would, and returns once Ray has noticed."""
    name = send(ray, part_of_name, signal.SIGKILL)
    wait_until(lambda: name not in actors_of(ray))


def at_the_gate(action):
    """The first reader of the file `gate` is held until `action` is done. All later ones read a 1 at once."""

    def wait_and_act():
        with open("gate", "w"):
            os.replace("open gate", "gate")  # in one step, or another thread of the job could find no file
            action()

    Path("open gate").write_text("1\n")
    Path("gate").unlink(missing_ok=True)
    os.mkfifo("gate")
    thread = threading.Thread(target=wait_and_act, daemon=True)
    thread.start()
    return thread


def once(action):
    """A `progress` that acts the first time that rows have been dealt."""
    is_due = [True]

    def progress(stage, done, total):
        if total > 0 and is_due:
            is_due.clear()
            action()

    return progress
