"""Checks the code with clang-format, clang-tidy, ruff and mypy, or formats it.

usage: tools/in-env python tools/lint.py [--format] [FILE...]      (with no files: all of them)

clang-tidy needs a configured build folder. A source that passed is not checked again until it, a header that it
includes, its flags or the checks change. Those records are kept outside the checkout, and hold for any clone.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
INCLUDE = re.compile(rb'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)
GCC_ONLY_FLAGS = ("-fvect-cost-model",)


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout


@functools.cache
def clang_tools() -> Path:
    return Path(output_of(ROOT / "tools/environment", ROOT / "tools/lint-environment.yml").strip()) / "bin"


def project_files() -> list[Path]:
    names = output_of("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
    return [ROOT / name for name in names if (ROOT / name).is_file()]


def run_on(files: Sequence[Path], *command: str | Path) -> bool:
    names = [os.path.relpath(file, ROOT) for file in files]
    return not files or subprocess.run([*command, *names], cwd=ROOT, check=False).returncode == 0


@dataclass(frozen=True)
class Unit:
    """A source file and how it is compiled."""

    source: Path
    command: tuple[str, ...]

    @staticmethod
    def from_entry(entry: dict[str, str]) -> "Unit":
        words = shlex.split(entry["command"])
        kept = [word for word in words[: words.index("-o")] if not word.startswith(GCC_ONLY_FLAGS)]
        return Unit(Path(entry["file"]).resolve(), tuple(kept))

    @functools.cached_property
    def inputs(self) -> list[Path]:
        """The source and the project's headers that it reaches. A library's are covered by the environment's name."""
        folders = [BUILD / word[2:] for word in self.command if word.startswith("-I")]
        found = [self.source]
        for file in found:
            for name in INCLUDE.findall(file.read_bytes()):
                candidates = (folder / name.decode() for folder in [file.parent, *folders])
                header = next((path.resolve() for path in candidates if path.is_file()), None)
                if header and header.is_relative_to(ROOT) and header not in found:
                    found.append(header)
        return found

    def fingerprint(self) -> str:
        settings = [path for folder in self.source.parents if (path := folder / ".clang-tidy").is_file()]
        digest = hashlib.sha256(repr((clang_tools(), self.source, self.command)).replace(str(ROOT), "").encode())
        for file in [*settings, *self.inputs]:
            digest.update(hashlib.sha256(file.read_bytes()).digest())
        return digest.hexdigest()

    def tidy(self) -> bool:
        record = Path(os.environ["FANFOLD_BUILD_CACHE"]) / "clang-tidy" / self.fingerprint()
        if record.exists():
            return True
        # The compiler's folder tells clang where to find the standard library.
        compiler, *flags = self.command
        toolchain = Path(compiler).parent.parent
        target = Path(compiler).name.rpartition("-")[0]
        flags += [f"--target={target}", f"--gcc-toolchain={toolchain}", f"--sysroot={toolchain / target}/sysroot"]
        command = [str(clang_tools() / "clang-tidy"), "--quiet", str(self.source), "--", *flags]
        done = subprocess.run(command, cwd=BUILD, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            print(done.stdout or done.stderr, end="", flush=True)
            return False
        record.parent.mkdir(parents=True, exist_ok=True)
        record.touch()
        return True


def clang_tidy(files: Sequence[Path]) -> bool:
    """A header is checked through the sources that include it."""
    if not files:
        return True
    database = BUILD / "compile_commands.json"
    if not database.exists():
        sys.exit("error: clang-tidy needs a build; run `make` first")
    wanted = set(files)
    units = [Unit.from_entry(entry) for entry in json.loads(database.read_text())]
    units = [unit for unit in units if not unit.source.is_relative_to(BUILD) and wanted.intersection(unit.inputs)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return all(list(pool.map(Unit.tidy, units)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--format", action="store_true", help="rewrite the files instead of checking them")
    parser.add_argument("files", nargs="*", type=Path)
    options = parser.parse_args()
    files = [file.resolve() for file in options.files] or project_files()
    for file in files:
        if not file.is_file():
            parser.error(f"{file} is not a file")
    cpp = [file for file in files if file.suffix in (".h", ".cpp")]
    python = [file for file in files if file.suffix in (".py", ".pyi")]
    typed = [file for file in python if not file.is_relative_to(ROOT / "tests")]
    clang_format = clang_tools() / "clang-format"

    if options.format:
        passed = {
            "clang-format": run_on(cpp, clang_format, "-i"),
            "import order": run_on(python, "ruff", "check", "--quiet", "--select", "I", "--fix"),
            "ruff format": run_on(python, "ruff", "format", "--quiet"),
        }
    else:
        passed = {
            "clang-format": run_on(cpp, clang_format, "--dry-run", "--Werror"),
            "clang-tidy": clang_tidy(cpp),
            "ruff format": run_on(python, "ruff", "format", "--quiet", "--diff"),
            "ruff check": run_on(python, "ruff", "check", "--quiet"),
            "mypy": run_on(typed, "mypy", "--no-error-summary"),
        }
    if not all(passed.values()):
        sys.exit("failed: " + ", ".join(name for name, ok in passed.items() if not ok))
    print(f"{len(cpp)} C++ and {len(python)} Python files are {'formatted' if options.format else 'clean'}")


if __name__ == "__main__":
    main()
