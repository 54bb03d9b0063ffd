"""usage: tools/in-env python -m tools.wheel FOLDER

`auditwheel repair` is not enough here: it leaves out the C++ runtime, which must be newer than most systems', and all
that is loaded with dlopen.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from .bundle import bundle_libraries
from .cuda import license_or_drop_cuda_module
from .licences import copy_licences

ROOT = Path(__file__).resolve().parents[2]


def build_unpacked(python: Path, folder: Path) -> Path:
    """What `pip install` would give that Python, less OpenBLAS, and still bound to the environment."""
    options = ["--quiet", "--no-deps", "--no-build-isolation", "--config-settings=install.components=python"]
    subprocess.run([python, "-m", "pip", "wheel", *options, "--wheel-dir", folder, ROOT], check=True)
    (wheel,) = folder.glob("*.whl")
    subprocess.check_output([sys.executable, "-m", "wheel", "unpack", "--dest", folder, wheel])
    return next(path for path in folder.iterdir() if path.is_dir())


def set_tag(metadata: Path, tag: str) -> None:
    lines = [line for line in (metadata / "WHEEL").read_text().splitlines() if line and not line.startswith("Tag:")]
    (metadata / "WHEEL").write_text("\n".join([*lines, f"Tag: {tag}", ""]))


def build(destination: Path, scratch: Path) -> Path:
    environment = Path(os.environ["FANFOLD_ENV"]).resolve()
    oldest = subprocess.check_output([ROOT / "tools/environment", ROOT / "tools/wheel-environment.yml"], text=True)

    print("Building for Python 3.12 and later", flush=True)
    tree = build_unpacked(Path(sys.executable), scratch / "stable")
    print("Building for Python 3.11", flush=True)
    # Python prefers a module that is named for its version, so one wheel can hold both.
    (module,) = build_unpacked(Path(oldest.strip()) / "bin/python", scratch / "oldest").glob("fanfold/_native.*.so")
    shutil.copy(module, tree / "fanfold")

    print("Bundling libraries", flush=True)
    bundle = bundle_libraries(tree, environment)
    (metadata,) = tree.glob("*.dist-info")
    copy_licences(bundle.sources, environment, metadata / "licenses/bundled")
    license_or_drop_cuda_module(tree, metadata / "licenses/bundled")
    set_tag(metadata, "cp311-abi3-manylinux_{}_{}_x86_64".format(*bundle.glibc))

    print("Packing", flush=True)
    subprocess.check_output([sys.executable, "-m", "wheel", "pack", "--dest-dir", scratch, tree])
    (packed,) = scratch.glob("*.whl")
    # So that `pip install dist/*.whl` has one meaning.
    for old in destination.glob("fanfold-*.whl"):
        old.unlink()
    return packed.rename(destination / packed.name)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    destination = Path(sys.argv[1])
    destination.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=destination, prefix=".unfinished-") as scratch:
        try:
            wheel = build(destination, Path(scratch).resolve())
        except subprocess.CalledProcessError as error:
            sys.exit(f"error: this failed: {' '.join(map(str, error.cmd))}")
    print(f"{wheel}: {wheel.stat().st_size / 1e6:.0f} MB")


main()
