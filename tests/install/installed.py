"""What the tests of every kind of install share: a user's shell, sources to build from, and jobs with known answers."""

import csv
import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
SALES = ROOT / "docs/tutorials/sales.csv"
ENVIRONMENT = Path(sys.base_prefix).resolve()
FIT = ["apply", "ols", SALES, "--by", "store", "--arg", "X=promo", "--arg", "y=sales", "--format", "csv"]

slow = pytest.mark.skipif("FANFOLD_TEST_INSTALLS" not in os.environ, reason="`make test-installs` runs it")
unsanitized = pytest.mark.skipif("FANFOLD_PROGRAM" in os.environ, reason="what is installed is the release build")
with_cuda = pytest.mark.skipif(not (ROOT / "build/lib/libfanfold_cuda.so").exists(), reason="there was no nvcc")


def run(*words, cwd, variables=None, status=0):
    """Runs a command as a user would who has never heard of the project's environment."""
    kept = ("HOME", "TMPDIR", "XDG_CACHE_HOME", "FANFOLD_CACHE", "FANFOLD_BUILD_CACHE", "CCACHE_DIR", "SSL_CERT_FILE")
    settings = {
        name: value for name, value in os.environ.items() if name in kept or name.startswith(("PIP_", "LANG", "LC_"))
    }
    settings |= {name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")}
    settings |= {"PATH": os.defpath, "UCX_NET_DEVICES": "lo", "AWS_EC2_METADATA_DISABLED": "true", **(variables or {})}
    done = subprocess.run(
        [*map(str, words)], cwd=cwd, env=settings, capture_output=True, text=True, timeout=3600, check=False
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def copy_sources(destination):
    """The checkout as it is now, uncommitted changes too."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (destination / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(ROOT / name, destination / name)
    return destination


def check_fit(text):
    """`text` is the result of FIT."""
    sales = list(csv.DictReader(io.StringIO(SALES.read_text())))
    models = list(csv.DictReader(io.StringIO(text)))
    assert [model["store"] for model in models] == sorted({row["store"] for row in sales}, key=int)
    for model in models:
        rows = [(row["promo"], row["sales"]) for row in sales if row["store"] == model["store"]]
        expected = np.polyfit(*np.array(rows, dtype=float).T, 1)
        assert [float(model["B_promo"]), float(model["B_intercept"])] == pytest.approx(expected)


def check_command(program, folder, barred):
    """Uses all that the program loads late, and makes sure that no library is even sought in a barred folder."""
    (folder / "solve.dml").write_text(
        "A = rand(rows=400, cols=400, seed=1) + diag(matrix(400, 400, 1))\n"
        "x = solve(A, rowSums(A))\n"
        "print(round(sum(x) + sum(sin(A) ^ 2 + cos(A) ^ 2)))\n"
    )
    loader = {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": str(folder / "loader"), "FANFOLD_CACHE": str(folder / "kernels")}
    assert "submit" in run(program, "pool", "--help", cwd=folder, variables=loader).stdout
    alone = run(program, *FIT, cwd=folder, variables=loader).stdout
    check_fit(alone)
    assert run(program, *FIT, "--ranks", 2, "--transport", "ucx", cwd=folder, variables=loader).stdout == alone
    assert float(run(program, "run", "-f", "solve.dml", cwd=folder, variables=loader).stdout) == 400 + 400 * 400

    lines = [line for log in folder.glob("loader.*") for line in log.read_text().splitlines()]
    loaded = {line.split("calling init: ")[1] for line in lines if "calling init: " in line}
    for name in ("openblas", "libucp", "libuct_cma", "libLLVM", "libsleef"):
        assert any(name in path for path in loaded), name
    assert not [line for line in lines if any(f"{path}/" in line for path in barred)]


def check_cuda_module(program, folder):
    """Only a module that has been found and loaded can speak of the driver."""
    failed = run(program, *FIT, "--device", "cuda", cwd=folder, variables={"CUDA_VISIBLE_DEVICES": ""}, status=2)
    assert "NVIDIA driver" in failed.stderr


def check_module(venv, folder, barred, modules=("fanfold",)):
    """Imports and uses the modules in that order."""
    user = shutil.copy(Path(__file__).with_name("module_user.py"), folder)
    seen = json.loads(run(venv / "bin/python", user, SALES, *modules, cwd=folder).stdout)
    check_fit((folder / "fit.csv").read_text())
    assert "shop" in seen["error"]
    assert Path(seen["package"]).is_relative_to(venv)
    assert list(venv.glob(f"lib/*/site-packages/fanfold-{seen['version']}.dist-info"))
    assert any(path.endswith("/fanfold/lib/libfanfold_openblas.so") for path in seen["mapped"])
    assert not [path for path in seen["mapped"] if any(Path(path).is_relative_to(each) for each in barred)]
