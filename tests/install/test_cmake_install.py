"""`cmake --install`. The other tests need the build folder, so here the loader's log shows that it is not used."""

import os
import re
import shutil
import subprocess

import pytest
from installed import (
    ENVIRONMENT,
    ROOT,
    SALES,
    check_command,
    check_cuda_module,
    check_fit,
    copy_sources,
    run,
    slow,
    unsanitized,
    with_cuda,
)

pytestmark = [unsanitized, pytest.mark.xdist_group("cmake_install")]
CMAKE = ENVIRONMENT / "bin/cmake"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Moved after it was installed."""
    folder = tmp_path_factory.mktemp("installed")
    run(CMAKE, "--install", ROOT / "build", "--prefix", folder / "first", cwd=folder)
    return (folder / "first").rename(folder / "moved")


def build_project(sources, prefix, folder):
    """With the system's compilers, where it has any."""
    compilers = {
        variable: shutil.which(name, path=os.defpath) or shutil.which(os.environ[variable])
        for variable, name in [("CC", "gcc"), ("CXX", "g++")]
    }
    settings = [f"-DCMAKE_PREFIX_PATH={prefix}", "-GNinja", f"-DCMAKE_MAKE_PROGRAM={ENVIRONMENT}/bin/ninja"]
    run(CMAKE, "-S", sources, "-B", "built", *settings, cwd=folder, variables=compilers)
    run(CMAKE, "--build", "built", cwd=folder)
    return folder / "built"


def test_the_program_needs_no_checkout(prefix, tmp_path):
    check_command(prefix / "bin/fanfold", tmp_path, barred=[ROOT])


def test_the_program_runs_no_engine_but_its_own(prefix, tmp_path):
    lone = shutil.copy(prefix / "bin/fanfold", tmp_path)
    assert "fanfold-engine`, which belongs beside" in run(lone, "--version", cwd=tmp_path, status=1).stderr


def test_no_library_is_sought_in_the_working_folder(prefix):
    for file in [*prefix.glob("bin/*"), *prefix.glob("lib*/*.so")]:
        listing = subprocess.check_output(["x86_64-conda-linux-gnu-readelf", "-dW", file], text=True)
        for folders in re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", listing):
            assert all(folder.startswith(("/", "$ORIGIN")) for folder in folders.split(":")), (file, folders)


@with_cuda
def test_the_cuda_module_is_installed(prefix, tmp_path):
    check_cuda_module(prefix / "bin/fanfold", tmp_path)


def test_the_example_project_finds_the_package(prefix, tmp_path):
    sources = shutil.copytree(ROOT / "examples/cpp_apply", tmp_path / "example")
    program = build_project(sources, prefix, tmp_path) / "fit_stores"
    done = run(program, SALES, "fit.csv", cwd=tmp_path, variables={"LD_DEBUG": "libs"})
    assert str(ROOT / "build") not in done.stderr
    check_fit((tmp_path / "fit.csv").read_text())
    assert "missing.csv" in run(program, "missing.csv", "other.csv", cwd=tmp_path, status=1).stderr


def test_a_c_project_links_the_trace_and_ensemble_libraries(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(user C)\nfind_package(fanfold REQUIRED)\n"
        "add_executable(user user.c)\ntarget_link_libraries(user fanfold::trace fanfold::ensemble)\n"
    )
    (tmp_path / "user.c").write_text(
        "#include <fanfold/ensemble.h>\n#include <fanfold/trace.h>\n"
        'int main(void) { fanfold_trace_thread_role("main"); return fanfold_ensemble_run(0, 0, 0); }\n'
    )
    run(build_project(tmp_path, prefix, tmp_path) / "user", cwd=tmp_path, status=2)


def symbols_of(file, table, bindings):
    listing = subprocess.check_output(["x86_64-conda-linux-gnu-readelf", "-W", table, file], text=True)
    return set(re.findall(rf"(?:{bindings}) +DEFAULT +\d+ (\w+)", listing))


def test_the_library_exports_the_public_headers_and_no_more(prefix):
    assert sorted(os.listdir(prefix / "include/fanfold")) == sorted(os.listdir(ROOT / "include/fanfold"))
    exported = symbols_of(next(prefix.glob("lib*/libfanfold.so")), "--dyn-syms", "GLOBAL|WEAK|UNIQUE")
    declared = set(re.findall(r"\w+", "".join(path.read_text() for path in prefix.glob("include/fanfold/*.h"))))
    for symbol in exported:
        length, rest = re.fullmatch(r"_Z[A-Z]+7fanfold(\d+)(.*)", symbol).groups()
        assert rest[: int(length)] in declared, symbol
    # A layer that comes to define a public function must be taken whole.
    layers = [symbols_of(layer, "--syms", "GLOBAL") for layer in ROOT.glob("build/src/*/libfanfold_*.a")]
    assert {symbol for symbol in set().union(*layers) if re.match(r"_ZNK?7fanfold", symbol)} <= exported


@slow
def test_make_install_outlives_its_sources(tmp_path):
    sources = copy_sources(tmp_path / "sources")
    run("make", "install", f"PREFIX={tmp_path}/prefix", cwd=sources, variables={"FANFOLD_ENV": str(ENVIRONMENT)})
    shutil.rmtree(sources)
    check_command(tmp_path / "prefix/bin/fanfold", tmp_path, barred=[sources])
