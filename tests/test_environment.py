"""tools/environment, with stand-ins for the package managers and the download."""

import shutil
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parent.parent / "tools/environment"
UTILITIES = ["bash", "chmod", "cp", "flock", "mkdir", "mv", "realpath", "rm", "sed", "sha256sum", "touch", "uname"]
MANAGER = """
[[ $1 == --version ]] && exit
while [[ $1 != --prefix ]]; do shift; done
mkdir -p "$2/bin"
echo created >>"$HOME/log"
[[ ! -e $HOME/interrupted ]] || { touch "$2/half-done"; exit 1; }
"""


class Machine:
    """A home folder, and a PATH that holds only basic utilities and what a test installs."""

    def __init__(self, home):
        self.home = home
        self.file = home / "environment.yml"
        self.file.write_text("name: example\ndependencies:\n  - cmake=4\n")
        (home / "bin").mkdir()
        for name in UTILITIES:
            (home / "bin" / name).symlink_to(shutil.which(name))

    def install(self, name, body):
        (self.home / "bin" / name).write_text("#!/usr/bin/env bash\n" + body)
        (self.home / "bin" / name).chmod(0o755)

    def run(self, status=0):
        variables = {"HOME": str(self.home), "PATH": str(self.home / "bin")}
        done = subprocess.run([SCRIPT, self.file], env=variables, capture_output=True, text=True, check=False)
        assert done.returncode == status, done.stderr
        return done

    def prefix(self):
        return Path(self.run().stdout.strip())

    def creations(self):
        return (self.home / "log").read_text().count("created")


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


@pytest.mark.parametrize("manager", ["micromamba", "mamba", "conda"])
def test_creates_once_and_again_when_a_package_changes(machine, manager):
    machine.install(manager, MANAGER)
    first = machine.prefix()
    machine.file.write_text("# A comment\n" + machine.file.read_text())
    assert (machine.prefix(), machine.creations()) == (first, 1)
    machine.file.write_text(machine.file.read_text() + "  - ninja=1\n")
    assert machine.prefix() != first
    assert machine.creations() == 2


def test_an_interrupted_environment_is_made_again(machine):
    machine.install("micromamba", MANAGER)
    (machine.home / "interrupted").touch()
    assert "cannot create the environment" in machine.run(status=1).stderr
    (machine.home / "interrupted").unlink()
    assert [path.name for path in machine.prefix().iterdir()] == ["bin"]


@pytest.mark.parametrize("downloader", ["curl", "wget"])
def test_fetches_micromamba_where_there_is_no_manager(machine, downloader):
    machine.install("release", MANAGER)
    machine.install(downloader, 'while [[ $1 != --output* ]]; do shift; done\ncp "$HOME/bin/release" "$2"')
    assert (machine.prefix() / "bin").is_dir()


@pytest.mark.parametrize("curl", [None, "exit 6", 'while [[ $1 != --output ]]; do shift; done\necho "<html>" >"$2"'])
def test_says_in_one_line_what_to_install(machine, curl):
    if curl:
        machine.install("curl", curl)
        machine.install("wget", "exit 4")
    [line] = machine.run(status=1).stderr.splitlines()
    assert "install micromamba, mamba or conda" in line
