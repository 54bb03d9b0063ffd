"""`pip install` in the project's environment, by way of a virtual environment that sees its packages."""

import shutil
import subprocess
import sys

import pytest
from installed import (
    ENVIRONMENT,
    FIT,
    ROOT,
    check_command,
    check_cuda_module,
    check_fit,
    check_module,
    copy_sources,
    run,
    slow,
    unsanitized,
    with_cuda,
)

pytestmark = [unsanitized, pytest.mark.xdist_group("pip_install")]


def make_venv(folder):
    run(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", "venv", cwd=folder)
    return folder / "venv"


def make_repository(folder):
    sources = copy_sources(folder / "sources")
    author = ["-c", "user.name=Test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"]
    for words in (["init"], ["add", "."], [*author, "commit", "-m", "All"]):
        run("git", *words, cwd=sources)
    return sources


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    """Installed from git, which leaves neither sources nor a build folder."""
    folder = tmp_path_factory.mktemp("pip")
    venv, sources = make_venv(folder), make_repository(folder)
    pip = [venv / "bin/python", "-m", "pip", "install", "--no-index", "--no-build-isolation", "--no-cache-dir"]
    subprocess.run([*pip, f"git+file://{sources}"], cwd=folder, check=True)
    shutil.rmtree(sources)
    return venv


def test_the_command_is_native_and_needs_no_checkout(venv, tmp_path):
    assert (venv / "bin/fanfold").read_bytes().startswith(b"\x7fELF")
    check_command(venv / "bin/fanfold", tmp_path, barred=[ROOT])


@with_cuda
def test_the_cuda_module_is_installed(venv, tmp_path):
    check_cuda_module(venv / "bin/fanfold", tmp_path)


def test_the_module_needs_no_checkout(venv, tmp_path):
    check_module(venv, tmp_path, barred=[ROOT], modules=["fanfold", "pyarrow"])
    check_fit(run(venv / "bin/python", "-m", "fanfold", *FIT, cwd=tmp_path).stdout)
    assert "unknown command" in run(venv / "bin/python", "-m", "fanfold", "aply", cwd=tmp_path, status=2).stderr


def test_numpys_blas_keeps_its_threads(venv, tmp_path):
    (tmp_path / "solve.dml").write_text("A = rand(rows=400, cols=400, seed=1)\nprint(round(sum(solve(A, A))))")
    script = """
import ctypes, numpy, fanfold
blas = ctypes.CDLL("libopenblas.so.0")
blas.openblas_set_num_threads(3)
fanfold.run("solve.dml")
print(blas.openblas_get_num_threads(), "fanfold_openblas" in open("/proc/self/maps").read())
"""
    assert run(venv / "bin/python", "-c", script, cwd=tmp_path).stdout == "400.0\n3 True\n"


@pytest.mark.parametrize("packages", ["lib64/python3.13/site-packages", "lib/python3/dist-packages", "."])
def test_the_command_finds_the_package_in_other_layouts(venv, tmp_path, packages):
    prefix = tmp_path / "odd [name]*"
    (prefix / "bin").mkdir(parents=True)
    (tmp_path / "link").symlink_to(shutil.copy(venv / "bin/fanfold", prefix / "bin"))
    assert "python -m fanfold" in run(tmp_path / "link", cwd=tmp_path, status=1).stderr
    (prefix / packages).mkdir(parents=True, exist_ok=True)
    (prefix / packages / "fanfold").symlink_to(next(venv.glob("lib/*/site-packages/fanfold")))
    assert run(tmp_path / "link", "--version", cwd=tmp_path).stdout.startswith("fanfold ")


def test_outside_the_environment_the_build_says_what_to_do(tmp_path):
    done = run(ENVIRONMENT / "bin/cmake", "-S", ROOT, "-B", "built", "-DSKBUILD=2", cwd=tmp_path, status=1)
    assert "make wheel && pip install" in done.stderr


@slow
def test_with_build_isolation_in_an_activated_environment(tmp_path):
    venv, sources = make_venv(tmp_path), make_repository(tmp_path)
    activate = 'for script in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do . "$script"; done; exec "$@"'
    variables = {"CONDA_PREFIX": str(ENVIRONMENT), "PATH": f"{ENVIRONMENT}/bin:/usr/bin:/bin"}
    pip = [venv / "bin/python", "-m", "pip", "install", "--no-cache-dir", f"fanfold[ray] @ git+file://{sources}"]
    run("bash", "-c", activate, "bash", *pip, cwd=tmp_path, variables=variables)
    shutil.rmtree(sources)
    check_command(venv / "bin/fanfold", tmp_path, barred=[ROOT])
    check_module(venv, tmp_path, barred=[ROOT], modules=["numba", "pyarrow", "fanfold"])
