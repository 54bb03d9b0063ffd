"""Gathers the licences of what a wheel bundles, from conda's records of the environment."""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

# These leave no library to trace back to them.
COMPILED_IN = {"cccl", "cli11", "fast_float", "libboost-headers", "nanobind", "nlohmann_json"}
HEADING = """\
This wheel holds the following packages, as conda-forge built them. Their names and search paths have been changed, and
their code has not. Licence texts are in the folders of their names, and their conda-forge recipes name the sources.

"""


def copy_texts(package: dict[str, Any], environment: Path, destination: Path) -> None:
    """A package keeps them with its download, or installs them."""
    download = Path(package["extracted_package_dir"]) / "info/licenses"
    if download.is_dir():
        shutil.copytree(download, destination)
    for name in package["files"]:
        if name.startswith("share/licenses/"):
            destination.mkdir(exist_ok=True)
            shutil.copyfile(environment / name, destination / Path(name).name)


def copy_licences(libraries: list[Path], environment: Path, destination: Path) -> None:
    wanted = {str(library.relative_to(environment)) for library in libraries}
    records = [json.loads(path.read_text()) for path in sorted(environment.glob("conda-meta/*.json"))]
    packages = [each for each in records if each["name"] in COMPILED_IN or wanted.intersection(each["files"])]
    destination.mkdir(parents=True)
    for package in packages:
        copy_texts(package, environment, destination / package["name"])
    if missing := [package["name"] for package in packages if not Path(package["extracted_package_dir"]).is_dir()]:
        print(
            f"warning: conda's package cache no longer holds {', '.join(missing)}, so the wheel only names "
            f"their licences. Before passing it on, delete {environment} and build it again",
            file=sys.stderr,
        )
    lines = ["{name} {version} ({build}): {license}\n".format_map(package) for package in packages]
    (destination / "README").write_text(HEADING + "".join(lines))
