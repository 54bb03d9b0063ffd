import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = Path(os.environ.get("FANFOLD_PROGRAM", ROOT / "build/bin/fanfold")).resolve()


@pytest.fixture
def fanfold(tmp_path):
    """Runs the program in the test's own folder, and checks its exit status."""

    def run(*words, status=0, **options):
        options.setdefault("text", True)
        command = [PROGRAM, *map(str, words)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120, check=False, **options)
        assert done.returncode == status, done.stderr
        return done

    run.program = PROGRAM
    return run


@pytest.fixture
def real_data():
    """A folder of public data sets that are not part of the repository."""
    folder = Path(os.environ.get("FANFOLD_TEST_DATA", ROOT.parent / "shared/data"))
    if not folder.is_dir():
        pytest.skip(f"no real data at {folder}; set FANFOLD_TEST_DATA")
    return folder
