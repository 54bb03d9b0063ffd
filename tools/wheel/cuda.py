"""The CUDA module holds NVIDIA's runtime, and so goes into a wheel only with NVIDIA's licence."""

import json
import os
import shutil
import sys
from pathlib import Path

# From the toolkit's folder, as NVIDIA's installer, its Python packages and Debian lay it out.
LICENCE_PLACES = (
    "EULA.txt",
    "dist-info/nvidia_cuda_runtime*/licenses/License.txt",
    "../../nvidia_cuda_runtime*.dist-info/licenses/License.txt",
    "share/doc/nvidia-cuda-dev/copyright",
)
NOTE = "fanfold/lib/libfanfold_cuda.so holds NVIDIA's CUDA runtime, under the licence in the folder cuda-runtime.\n"


def find_licence() -> Path | None:
    """That of the toolkit which cmake/cuda.cmake chooses."""
    names = (os.environ.get("CUDACXX", "nvcc"), "nvcc", "/usr/local/cuda/bin/nvcc")
    nvcc = next(filter(None, map(shutil.which, names)), None)
    if nvcc is None:
        return None
    toolkit = Path(nvcc).resolve().parents[1]
    found = [path for place in LICENCE_PLACES for path in toolkit.glob(place)]
    for record in toolkit.glob("conda-meta/cuda-cudart-static*.json"):
        found += Path(json.loads(record.read_text())["extracted_package_dir"]).glob("info/licenses/*")
    return next((path for path in found if path.is_file()), None)


def license_or_drop_cuda_module(tree: Path, licences: Path) -> None:
    module = tree / "fanfold/lib/libfanfold_cuda.so"
    if not module.exists():
        return
    licence = find_licence()
    if licence is None:
        module.unlink()
        print(
            "warning: NVIDIA's licence is not in nvcc's toolkit, so the wheel is without `--device cuda`. "
            "Put it in the toolkit's folder as EULA.txt",
            file=sys.stderr,
        )
        return
    (licences / "cuda-runtime").mkdir()
    shutil.copyfile(licence, licences / "cuda-runtime/LICENSE")
    with (licences / "README").open("a") as readme:
        readme.write("\n" + NOTE)
