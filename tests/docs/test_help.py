"""Every --help ends with examples that can be pasted. They are run here, on tiny files."""

import os
import shlex
import shutil
import subprocess

import pytest
from help_pages import PROGRAM, ROOT, all_commands, examples_of, help_of, unknown_flags
from pool.pools import Pool

COMMANDS = ["", "apply", "shuffle", "run", "ensemble", "join", "functions", "trace", "pool simulate"]
CLIENTS = ["pool", "pool submit", "pool status", "pool logs", "pool cancel", "pool wait", "pool metrics"]
# One waits for a program of the user's, and the other would look for a Ray cluster.
NOT_RUN = {"--external", "--ray"}

FILES = {
    "sales.csv": "store,price,promo,units\na,1,0,9\na,2,1,8\na,3,0,4\na,4,1,3\n",
    "new.csv": "store,price,promo\na,2,0\n",
    "events/1.csv": "user,amount\n1,2\n3,4\n",
    "points.csv": "1,2\n3,4\n",
    "obs.csv": "y\n0.5\n",
    "train.py": "",
    "kmeans.dml": 'print(sum(read($X, format="csv")) / $k)',
    "search.dml": "R = matrix(0, 4, 1); parfor (i in 1:4) R[i, 1] = i; print(sum(R))",
    "model.dml": """
        fit = function(Matrix[Double] X, Matrix[Double] y, Double reg) return (Double b) { b = sum(X * y) + reg }
        init = function(Integer member) return (Matrix[Double] state) { state = matrix(member, 1, 1) }
        step = function(Matrix[Double] state, Integer cycle, Double noise = 1) return (Matrix[Double] state) {
          state = state * noise
        }
        log_weight = function(Matrix[Double] state, Matrix[Double] observation) return (Double w) { w = 0 }
    """,
}


@pytest.fixture(autouse=True)
def files(tmp_path):
    (tmp_path / "events").mkdir()
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    shutil.copytree(ROOT / "examples/pool", tmp_path, dirs_exist_ok=True)


@pytest.fixture
def pool(tmp_path):
    own = Pool(PROGRAM, tmp_path)
    yield own
    own.close()


def runnable(command):
    return [line for line in examples_of(tuple(command.split())) if not NOT_RUN & set(line.split())]


def paste(command, folder, environment):
    lines = runnable(command)
    assert lines
    script = "\n".join(["trap 'kill $(jobs -p) 2>/dev/null || true' EXIT", *lines, "wait $!"])
    environment = {**environment, "PATH": f"{PROGRAM.parent}:{environment['PATH']}"}
    done = subprocess.run(
        ["bash", "-exc", script], cwd=folder, env=environment, capture_output=True, text=True, timeout=120, check=False
    )
    assert done.returncode == 0, done.stderr


def test_every_command_has_a_few_examples():
    commands = list(all_commands())
    assert {" ".join(command) for command in commands} == {*COMMANDS, *CLIENTS, "pool serve"}
    for command in commands:
        examples = examples_of(command)
        assert 1 <= len(examples) <= 3, command
        assert any(line.startswith(" ".join(["fanfold", *command])) for line in examples), command
        for line in examples:
            assert line.startswith("fanfold "), line
            assert not unknown_flags(shlex.split(line)[1:]), line
        assert max(map(len, help_of(command).splitlines())) <= 101, command


@pytest.mark.parametrize("command", [(), ("apply",), ("pool", "submit")])
def test_help_is_a_word_too(fanfold, command):
    assert fanfold("help", *command).stdout == help_of(command)


@pytest.mark.parametrize("command", COMMANDS)
def test_examples(command, tmp_path):
    paste(command, tmp_path, os.environ)


@pytest.mark.parametrize("command", CLIENTS)
def test_examples_on_a_pool(command, pool):
    pool.serve("--cpus", 8, "--gpus", 8)
    pool.wait(pool.submit("--", "true"), pool.submit("--", "true"))
    paste(command, pool.folder, pool.environment)
    pool.wait(*(job["id"] for job in pool.status()["jobs"]))


def test_examples_of_serve(pool):
    for line in runnable("pool serve"):
        pool.serve(*shlex.split(line.removesuffix("&"))[3:])
        assert pool.status()["nodes"]
        pool.kill()
