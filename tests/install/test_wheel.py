"""`make wheel`, installed with packages from PyPI for Pythons that are not the project's.

FANFOLD_TEST_PYTHONS may list the interpreters, with colons between them, and FANFOLD_TEST_WHEEL name a wheel to test.
"""

import os
import shutil
import subprocess
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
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

pytestmark = [slow, unsanitized, pytest.mark.xdist_group("wheel")]
PYTHONS = os.environ.get("FANFOLD_TEST_PYTHONS", shutil.which("python3", path=os.defpath) or "").split(":")
BARRED = [ROOT, ENVIRONMENT]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    if "FANFOLD_TEST_WHEEL" in os.environ:
        return Path(os.environ["FANFOLD_TEST_WHEEL"]).resolve()
    folder = tmp_path_factory.mktemp("wheel")
    sources = copy_sources(folder / "sources")
    subprocess.run(["make", "wheel"], cwd=sources, check=True)
    (built,) = sources.glob("dist/*")
    moved = built.rename(folder / built.name)
    shutil.rmtree(sources)
    return moved


@pytest.fixture(scope="module", params=[python for python in PYTHONS if python])
def venv(request, wheel, tmp_path_factory):
    venv = tmp_path_factory.mktemp("plain") / "venv"
    run(request.param, "-m", "venv", "--without-pip", venv, cwd=venv.parent)
    install(venv, wheel)
    yield venv
    shutil.rmtree(venv)


def install(venv, *requirements):
    pip = [ENVIRONMENT / "bin/python", "-m", "pip", "--python", venv / "bin/python"]
    run(*pip, "install", "--no-compile", "--only-binary=:all:", *requirements, cwd=venv)


def test_holds_licences_and_no_path_into_the_environment(wheel):
    assert "-cp311-abi3-manylinux_2_" in wheel.name
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        assert not [name for name in names if bytes(ENVIRONMENT) in archive.read(name)]
    for package in ("libarrow", "libllvm22", "libopenblas", "libstdcxx", "nanobind", "ucx"):
        assert any(f"/licenses/bundled/{package}/" in name for name in names), package
    assert ("fanfold/lib/libfanfold_cuda.so" in names) == any("/bundled/cuda-runtime/" in name for name in names)


def test_the_command(venv, tmp_path):
    assert (venv / "bin/fanfold").read_bytes().startswith(b"\x7fELF")
    check_command(venv / "bin/fanfold", tmp_path, BARRED)
    check_fit(run(venv / "bin/python", "-m", "fanfold", *FIT, cwd=tmp_path).stdout)


@with_cuda
def test_the_cuda_module_is_installed(venv, tmp_path):
    check_cuda_module(venv / "bin/fanfold", tmp_path)


def test_the_module_alone(venv, tmp_path):
    check_module(venv, tmp_path, BARRED)


def test_knows_time_zones_and_encodings(venv, tmp_path):
    # Midnight in Paris on three days, between which the clocks go forward.
    days = pa.array([1711753200, 1711839600, 1711922400], pa.timestamp("s", "Europe/Paris"))
    pq.write_table(pa.table({"k": [1, 1, 1], "t": days, "y": [1, 2, 3]}), tmp_path / "days.parquet")
    (tmp_path / "f.dml").write_text("f = function(Matrix[Double] y) return (Double s) { s = sum(y) }")
    command = [venv / "bin/fanfold", "apply", "f.dml", "--by", "k", "--arg", "y=y", "--format", "csv"]
    assert "\n1,6" in run(*command, "days.parquet", "--time", "t", "--every", "1d", cwd=tmp_path).stdout
    (tmp_path / "old.csv").write_bytes("k,y\n東京,4\n".encode("shift_jis"))
    assert "\n東京,4" in run(*command, "old.csv", "--encoding", "shift_jis", cwd=tmp_path).stdout


@pytest.mark.parametrize("others", ["pyarrow==18.* numba", "pyarrow==25.* numba", "ray"])
def test_beside_other_packages_in_either_order(venv, tmp_path, others):
    """Importing Ray makes the system's C++ runtime global. No cluster is started."""
    install(venv, *others.split())
    modules = [requirement.partition("=")[0] for requirement in others.split()]
    check_module(venv, tmp_path, BARRED, [*modules, "fanfold"])
    check_module(venv, tmp_path, BARRED, ["fanfold", *modules])
