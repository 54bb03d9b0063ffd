"""Copies the libraries that an unpacked wheel loads into its fanfold/lib, and points everything at them."""

import os
import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from . import elf

# Every manylinux system has these, and a process must not have two of any.
OF_THE_SYSTEM = re.compile(r"(ld-linux-x86-64|lib(c|m|dl|rt|pthread|resolv|util|gcc_s))\.so\.\d+")
# These must match the machine's drivers. Without them, UCX leaves out the modules that need them.
OF_THE_NETWORK_CARD = re.compile(r"lib(ibverbs|rdmacm|mlx5|efa)\.so\.\d+")
# UCX finds its modules by these names. They also let an MPI in the same process share it.
KEEPS_ITS_NAME = re.compile(r"libuc[mpst](_\w+)?\.so\.0")
UCX_MODULES = ("cma", "ib", "ib_efa", "ib_mlx5", "rdmacm")
# What no file lists as needed, because it is loaded with dlopen.
LOADED_LATER = ("libopenblas.so.0", "libucp.so.0", *(f"ucx/libuct_{name}.so.0" for name in UCX_MODULES))


@dataclass(frozen=True)
class Bundle:
    sources: list[Path]
    glibc: tuple[int, int]


def private_name(name: str) -> str:
    """The loader takes any loaded library of the right name, so ours must not have the names of pyarrow's."""
    if name == "libopenblas.so.0":
        return "libfanfold_openblas.so"
    return name if KEEPS_ITS_NAME.fullmatch(Path(name).name) else name.replace(".so", "-fanfold.so", 1)


def libraries_behind(ours: list[Path], folder: Path) -> list[str]:
    """Their names within the folder."""
    names = list(LOADED_LATER)
    users = [*ours, *(folder / name for name in names)]
    for user in users:
        for name in elf.needed_libraries(user):
            is_listed = name in names or f"ucx/{name}" in names
            if is_listed or OF_THE_SYSTEM.fullmatch(name) or OF_THE_NETWORK_CARD.fullmatch(name):
                continue
            if not (folder / name).exists():
                sys.exit(f"error: {user.name} needs {name}, which is not in {folder}")
            names.append(name)
            users.append(folder / name)
    return names


def bundle_libraries(tree: Path, environment: Path) -> Bundle:
    package = tree / "fanfold"
    folder = package / "lib"
    ours = [*package.glob("_native.*.so"), *package.glob("bin/*"), *tree.glob("*.data/scripts/*")]
    ours += folder.glob("libfanfold_cuda.so")
    new_names = {name: private_name(name) for name in libraries_behind(ours, environment / "lib")}

    (folder / "ucx").mkdir(parents=True)
    for name, new_name in new_names.items():
        shutil.copyfile(environment / "lib" / name, folder / new_name)
    # UCX's tuning for particular processors, which it looks for here.
    shutil.copytree(environment / "etc/ucx", package / "etc/ucx")

    def detach(file: Path) -> tuple[int, int]:
        search_path = f"$ORIGIN/{os.path.relpath(folder, file.parent)}" if file.is_relative_to(package) else ""
        if file.parent.name == "ucx":
            search_path += ":$ORIGIN"
        elf.strip(file)
        elf.keep_symbols_apart(file)
        elf.relink(file, search_path, new_names, None if file in ours else file.name)
        elf.forget_folder(file, environment)
        return elf.needed_glibc(file)

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        glibc = max(pool.map(detach, [*ours, *(folder / name for name in new_names.values())]))
    return Bundle([(environment / "lib" / name).resolve() for name in new_names], glibc)
