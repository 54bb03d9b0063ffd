"""An ensemble gives the same bytes while its runners come and go, and after its root is killed."""

import json
import random
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from ensemble_models import SEEN, STEP, model, names_in, prepare, table_in
from rank_processes import ending, wait_until

# No member gets past the cycle that the file `gate` names, so the job cannot end until the test lets it.
GATED = model(
    step="""if (sum(read("gate", format="csv")) <= cycle) { print("waiting") }
            while (sum(read("gate", format="csv")) <= cycle) { }
            """
    + STEP
)
FAILS_IN_CYCLE_4 = model(step='if (cycle == 4) { if (sum(read("gate", format="csv")) == 0) { stop("shut") } }\n' + STEP)
STATES = ".out.csv.states"


def set_gate(folder, cycle):
    (folder / "gate.new").write_text(f"{cycle}\n")
    (folder / "gate.new").replace(folder / "gate")


def wait_at_gate(process, cycle):
    assert any(line.endswith(f" in cycle {cycle}] waiting\n") for line in process.stderr)


def undisturbed(fanfold, words):
    set_gate(fanfold.folder, 1000)
    return fanfold(*words).stdout


def test_runners_are_killed_and_others_join(fanfold, start):
    words = prepare(fanfold.folder, GATED, members=500)
    expected = undisturbed(fanfold, words)
    set_gate(fanfold.folder, 1)
    flags = ["--job-file", "job", "--root-works", "off", "--task-tries", 100, "--trace", "traces", "--stats"]
    root = start(fanfold.program, *words, "-o", "out.csv", *flags)
    wait_until((fanfold.folder / "job").exists)

    chance, runners, killed = random.Random(1), [], []
    for cycle in (1, 3, 4, 8, 12):
        set_gate(fanfold.folder, cycle)
        if runners:
            killed.append(runners.pop())
            killed[-1].kill()  # wherever it happens to be
        runners += [start(fanfold.program, "join", "job", "--threads", 1) for _ in range(2 - len(runners))]
        for runner in runners:
            wait_at_gate(runner, cycle)
        chance.shuffle(runners)
        if cycle == 4:
            # With these go all the cached states.
            for runner in runners:
                runner.kill()
                runner.wait()
            killed += runners
            runners.clear()
    runners[0].send_signal(signal.SIGTERM)
    set_gate(fanfold.folder, 1000)

    status, errors = ending(root)
    assert status == 0, errors
    assert [ending(runner)[0] for runner in runners + killed] == [0, 0] + [-signal.SIGKILL] * len(killed)
    assert (fanfold.folder / "out.csv").read_text() == expected
    assert "folder 0 " not in errors
    assert names_in(fanfold.folder) == ["gate", "model.dml", "obs.csv", "out.csv", "traces"]

    report = json.loads(fanfold("trace", "traces", "--json").stdout)
    assert len(report["processes"]) == 1 + len(killed) + 2
    assert sum(process["state"] == "died" for process in report["processes"]) == len(killed)
    summary = fanfold("trace", "traces").stdout
    assert [name for name in ("cycle", "resample", "checkpoint", "model", "weight") if name not in summary] == []


@pytest.mark.parametrize("flags", [[], ["--ranks", 2]])
def test_the_root_is_killed_again_and_again(fanfold, start, flags):
    ticking = GATED.replace("if (sum", 'if (sum(rand()) < 0.3) { print("tick") }\nif (sum', 1)
    words = prepare(fanfold.folder, ticking, members=20, seen=np.tile(SEEN, 3))
    expected = undisturbed(fanfold, words)
    words += ["-o", "out.csv", "--resume"]
    for cycle in (1, 2, 9, 17, 30):
        set_gate(fanfold.folder, cycle + 3)
        root = start(fanfold.program, *words, *flags)
        # It is somewhere between this cycle and the gate.
        assert any(line.startswith("[") and int(line.split("]")[0].split()[-1]) >= cycle for line in root.stderr)
        root.kill()
        ending(root)
        assert not (fanfold.folder / "out.csv").exists()

    set_gate(fanfold.folder, 1000)
    assert "cycles kept" in fanfold(*words, "--threads", 3).stderr
    assert (fanfold.folder / "out.csv").read_text() == expected
    assert names_in(fanfold.folder) == ["gate", "model.dml", "obs.csv", "out.csv"]


def test_a_second_job_is_kept_off_the_state_folder(fanfold, start):
    words = [*prepare(fanfold.folder, GATED, members=4), "--state-dir", "scratch"]
    expected = undisturbed(fanfold, words)
    (fanfold.folder / "scratch").mkdir()
    (fanfold.folder / "scratch/checkpoint").write_text("someone else's")
    set_gate(fanfold.folder, 5)
    first = start(fanfold.program, *words, "--threads", 1)
    wait_at_gate(first, 5)
    assert "another job is using it" in fanfold(*words, status=2).stderr
    first.kill()
    first.wait()
    set_gate(fanfold.folder, 1000)
    resumed = fanfold(*words, "--resume")
    assert resumed.stdout == expected
    assert "cycles kept" in resumed.stderr
    assert names_in(fanfold.folder / "scratch") == ["checkpoint"]


def test_a_runner_joins_from_another_folder(fanfold, start):
    (fanfold.folder / "parts.dml").write_text(
        "half = function(Matrix[Double] X) return (Matrix[Double] Y) { Y = X / 2 }"
    )
    words = prepare(fanfold.folder, 'source("parts.dml") as parts\n' + model(step="state = parts::half(state) + $by"))
    words += ["--arg", "by=1"]
    expected = fanfold(*words).stdout
    root = start(fanfold.program, *words, "--job-file", "job", "--root-works", "off")
    wait_until((fanfold.folder / "job").exists)

    (fanfold.folder / "model.dml").unlink()
    sourced = (fanfold.folder / "parts.dml").read_text()
    (fanfold.folder / "parts.dml").write_text(sourced.replace("/ 2", "/ 3"))
    assert "not the same here" in fanfold("join", "job", status=2).stderr
    (fanfold.folder / "parts.dml").write_text(sourced)
    runner = start("sh", "-c", 'cd / && exec "$0" join "$1"', fanfold.program, fanfold.folder / "job")
    assert root.communicate(timeout=100)[0] == expected
    assert ending(runner)[0] == 0
    assert names_in(fanfold.folder) == ["obs.csv", "parts.dml"]


@pytest.fixture
def interrupted(fanfold):
    """The words of a job that has failed after three cycles, and would not again."""
    words = [*prepare(fanfold.folder, FAILS_IN_CYCLE_4, members=6, seen=SEEN[:6]), "-o", "out.csv", "--sync"]
    set_gate(fanfold.folder, 0)
    assert f"3 finished cycles are kept in `{STATES}`" in fanfold(*words, status=1).stderr
    set_gate(fanfold.folder, 1)
    return words


def test_resuming_names_what_has_changed(fanfold, interrupted):
    def refusal(*flags):
        return fanfold(*interrupted, "--resume", *flags, status=2).stderr

    assert "--seed has changed from `0` to `3`" in refusal("--seed", 3)
    assert "--batch has changed" in refusal("--batch", 2)
    prepare(fanfold.folder, FAILS_IN_CYCLE_4 + "# edited\n", seen=SEEN[:6])
    assert "the model has changed;" in refusal()
    prepare(fanfold.folder, FAILS_IN_CYCLE_4, seen=SEEN[1:7])
    assert "the table of observations has changed;" in refusal()
    prepare(fanfold.folder, FAILS_IN_CYCLE_4, seen=SEEN[:6])
    assert "3 cycles kept" in fanfold(*interrupted, "--resume").stderr
    assert not (fanfold.folder / STATES).exists()


@pytest.mark.parametrize("pattern", ["ensemble.checkpoint", "ensemble.estimates", "*/state-3-0"])
def test_damage_is_refused_and_the_job_can_start_again(fanfold, interrupted, pattern):
    (path,) = (fanfold.folder / STATES).glob(pattern)
    whole = path.read_bytes()
    for damaged in (whole[:-1], whole[:50] + bytes([whole[50] ^ 1]) + whole[51:], b""):
        path.write_bytes(damaged)
        assert "damaged" in fanfold(*interrupted, "--resume", status=2).stderr
    assert "kept" not in fanfold(*interrupted).stderr
    assert not (fanfold.folder / STATES).exists()


@pytest.mark.parametrize(
    ("name", "at", "complaint"),
    [
        ("ensemble.checkpoint", 16, "a newer version of fanfold wrote its checkpoint"),
        ("ensemble.states-*/state-3-0", 8, "its format is version 2, and this fanfold reads version 1"),
    ],
)
def test_a_newer_state_folder_is_refused(fanfold, name, at, complaint):
    (path,) = shutil.copytree(Path(__file__).with_name("ensemble-version-1"), fanfold.folder / "kept").glob(name)
    content = bytearray(path.read_bytes())
    content[at] += 1
    path.write_bytes(content)
    words = prepare(fanfold.folder, FAILS_IN_CYCLE_4, members=4, seen=SEEN[:6])
    assert complaint in fanfold(*words, "--state-dir", "kept", "--resume", status=2).stderr
    assert path.read_bytes() == content


def test_a_state_folder_of_version_1_is_resumed(fanfold):
    # It is of FAILS_IN_CYCLE_4, stopped there.
    shutil.copytree(Path(__file__).with_name("ensemble-version-1"), fanfold.folder / "kept")
    words = prepare(fanfold.folder, FAILS_IN_CYCLE_4, members=4, seen=SEEN[:6])
    expected = undisturbed(fanfold, words)
    resumed = fanfold(*words, "--state-dir", "kept", "--resume")
    assert "3 cycles kept" in resumed.stderr
    np.testing.assert_allclose(table_in(resumed.stdout), table_in(expected), rtol=1e-9)
