"""A wheel has the CUDA module only together with NVIDIA's licence."""

import json

import pytest

from tools.wheel.cuda import license_or_drop_cuda_module


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.mark.parametrize("layout", ["installer", "pip", "conda", "unknown"])
def test_the_module_goes_with_the_licence_or_not_at_all(tmp_path, monkeypatch, capsys, layout):
    toolkit = tmp_path / "packages/nvidia/cu13"
    write(toolkit / "bin/nvcc").chmod(0o755)
    monkeypatch.setenv("CUDACXX", str(toolkit / "bin/nvcc"))
    download = {"extracted_package_dir": str(tmp_path / "download")}
    write(toolkit / "conda-meta/cuda-cudart-static-13.0.json", json.dumps(download))
    places = {
        "installer": toolkit / "EULA.txt",
        "pip": tmp_path / "packages/nvidia_cuda_runtime-13.0.dist-info/licenses/License.txt",
        "conda": tmp_path / "download/info/licenses/LICENSE",
        "unknown": tmp_path / "elsewhere",
    }
    write(places[layout], "terms")
    module = write(tmp_path / "tree/fanfold/lib/libfanfold_cuda.so")
    readme = write(tmp_path / "tree/licences/README")

    license_or_drop_cuda_module(tmp_path / "tree", readme.parent)
    is_kept = layout != "unknown"
    assert module.exists() == ("NVIDIA" in readme.read_text()) == is_kept
    assert [path.read_text() for path in readme.parent.glob("cuda-runtime/*")] == ["terms"] * is_kept
    assert ("without `--device cuda`" in capsys.readouterr().err) != is_kept
