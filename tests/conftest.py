import contextlib
import os
import pty
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = Path(os.environ.get("FANFOLD_PROGRAM", ROOT / "build/bin/fanfold")).resolve()
ENGINE = PROGRAM.with_name("fanfold-engine")


@pytest.fixture(scope="session", autouse=True)
def kernel_cache(tmp_path_factory):
    """Keeps the suite's kernels out of the user's own cache, and the user's script builtins out of the suite."""
    folder = str(tmp_path_factory.mktemp("kernels"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FANFOLD_CACHE", folder)
        patch.delenv("FANFOLD_CACHE_SIZE", raising=False)
        patch.delenv("FANFOLD_PATH", raising=False)
        yield folder


@pytest.fixture
def fanfold(tmp_path, kernel_cache):
    """Runs the program in the test's own folder, and checks its exit status."""

    def run(*words, status=0, **options):
        options.setdefault("text", True)
        command = [PROGRAM, *map(str, words)]
        # Statistics must not depend on what earlier runs have left in the suite's cache.
        environment = options.get("env", os.environ)
        if {"-stats", "--stats"} & set(command) and environment.get("FANFOLD_CACHE") == kernel_cache:
            options["env"] = {**environment, "FANFOLD_CACHE_SIZE": "0"}
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120, check=False, **options)
        assert done.returncode == status, done.stderr
        return done

    run.program = PROGRAM
    run.folder = tmp_path
    return run


@pytest.fixture
def start(tmp_path):
    """Starts a process that is killed at the end of the test."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with contextlib.ExitStack() as started:

        def start_one(*words, variables=None, **options):
            environment = {**os.environ, **{name: str(value) for name, value in (variables or {}).items()}}
            process = subprocess.Popen([*map(str, words)], cwd=tmp_path, env=environment, **{**pipes, **options})
            started.enter_context(process)
            started.callback(process.kill)
            return process

        yield start_one


@pytest.fixture
def real_data():
    """A folder of public data sets that are not part of the repository."""
    folder = Path(os.environ.get("FANFOLD_TEST_DATA", ROOT.parent / "shared/data"))
    if not folder.is_dir():
        pytest.skip(f"no real data at {folder}; set FANFOLD_TEST_DATA")
    return folder


@pytest.fixture
def on_terminal(fanfold, tmp_path):
    """Runs a job with one of its streams on a pseudo-terminal, and returns what the terminal was sent."""

    def run(stream, *words, status=0):
        ours, theirs = pty.openpty()
        streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, stream: theirs}
        environment = {**os.environ, "TERM": "xterm"}
        shown = b""
        with subprocess.Popen([fanfold.program, *words], cwd=tmp_path, env=environment, **streams) as process:
            os.close(theirs)
            with open(ours, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
                while more := terminal.read(4096):
                    shown += more
        assert process.returncode == status
        return shown.decode().replace("\r\n", "\n")

    return run


@pytest.fixture(scope="session")
def measures_memory():
    """False under a sanitizer, whose own memory hides the program's."""
    libraries = subprocess.run(["ldd", ENGINE], capture_output=True, text=True, check=True).stdout
    return "libasan" not in libraries and "libtsan" not in libraries
