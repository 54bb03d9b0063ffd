"""Reads and changes programs and shared libraries."""

import mmap
import os
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

BINUTILS = "x86_64-conda-linux-gnu-"
SYMBOL_BYTES = 24
BINDING_OFFSET = 4
WEAK = 2
UNIQUE = 10


def _described(file: Path, flag: str) -> str:
    untranslated = {**os.environ, "LC_ALL": "C"}
    return subprocess.check_output([f"{BINUTILS}readelf", "--wide", flag, file], text=True, env=untranslated)


def needed_libraries(file: Path) -> list[str]:
    return re.findall(r"\(NEEDED\).*\[(.*)\]", _described(file, "--dynamic"))


def needed_glibc(file: Path) -> tuple[int, int]:
    versions = re.findall(r"Name: GLIBC_(\d+)\.(\d+)", _described(file, "--version-info"))
    return max(((int(major), int(minor)) for major, minor in versions), default=(2, 17))


def strip(file: Path) -> None:
    subprocess.run([f"{BINUTILS}strip", "--strip-unneeded", file], check=True)


def relink(file: Path, search_path: str, new_names: Mapping[str, str], own_name: str | None) -> None:
    renamed = [old for old in needed_libraries(file) if old in new_names]
    # One kind of change at a time: patchelf can corrupt a file otherwise.
    for arguments in (
        ["--set-soname", own_name] if own_name else [],
        [word for old in renamed for word in ("--replace-needed", old, new_names[old])],
        ["--set-rpath", search_path] if search_path else ["--remove-rpath"],
    ):
        if arguments:
            subprocess.run(["patchelf", *arguments, file], check=True)


def keep_symbols_apart(file: Path) -> None:
    """Makes `unique` symbols weak.

    The loader gives a whole process one copy of each, even between libraries that cannot otherwise see each other. Our
    C++ runtime, Arrow and LLVM would then share half of their state with those of other packages.
    """
    (table,) = re.findall(r"\.dynsym +DYNSYM +\w+ (\w+) (\w+)", _described(file, "--section-headers"))
    start, size = (int(number, 16) for number in table)
    with file.open("r+b") as opened, mmap.mmap(opened.fileno(), 0) as content:
        for at in range(start + BINDING_OFFSET, start + size, SYMBOL_BYTES):
            if content[at] >> 4 == UNIQUE:
                content[at] = WEAK << 4 | content[at] & 0xF


def forget_folder(file: Path, folder: Path) -> None:
    """Overwrites each mention of the folder, where libraries would look for plug-ins and settings."""
    old = bytes(folder)
    new = b"/nonexistent".ljust(len(old), b"_")[: len(old)]
    with file.open("r+b") as opened, mmap.mmap(opened.fileno(), 0) as content:
        while (at := content.find(old)) >= 0:
            content[at : at + len(old)] = new
            content.seek(at + len(old))
