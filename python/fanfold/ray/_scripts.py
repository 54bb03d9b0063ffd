"""Takes the driver's DML files to nodes that do not have them."""

import contextlib
import os
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# It may find more than the compiler would, in comments and strings. Files that do not exist are left to the compiler.
_IMPORT = re.compile(r"""\b(source|setwd)\s*\(\s*(["'])(.*?)\2""")


def _content(path: str) -> bytes | None:
    try:
        return Path(path).read_bytes() if os.path.isfile(path) else None
    except OSError:
        return None


def _imports(script: str) -> Iterator[str]:
    folders = [""]
    for word, _, path in _IMPORT.findall(script):
        if word == "setwd":
            folders.append(path)
        else:
            yield from (os.path.join(folder, path) for folder in folders)


@dataclass(frozen=True)
class Scripts:
    """A function, and the files that it needs by the names that the compiler will use."""

    function: str
    folder: str  # the driver's working folder
    main: str | None  # the file that `function` starts with
    files: dict[str, bytes]

    @staticmethod
    def of(function: str) -> "Scripts":
        """`function` is a name from the library, `file.dml`, `file.dml:name` or DML source."""
        main = next(filter(os.path.isfile, [function, function.rpartition(":")[0]]), None)
        files: dict[str, bytes] = {}
        wanted = [main] if main else list(_imports(function))
        for path in wanted:
            if path not in files and (content := _content(path)) is not None:
                files[path] = content
                wanted += _imports(content.decode(errors="replace"))
        return Scripts(function, os.getcwd(), main, files)

    def are_here(self) -> bool:
        return all(_content(os.path.join(self.folder, path)) == content for path, content in self.files.items())

    @contextlib.contextmanager
    def within_reach(self, are_on_every_node: bool) -> Iterator[str]:
        """Changes this process's working folder, and gives the function's name from there."""
        if are_on_every_node:
            with contextlib.chdir(self.folder if os.access(self.folder, os.X_OK) else "."):
                yield self.function
            return
        # The copies lie as the originals do, so that `../shared.dml` means the same.
        with tempfile.TemporaryDirectory(prefix="fanfold-scripts-") as root:
            Path(root + self.folder).mkdir(parents=True, exist_ok=True)
            for path, content in self.files.items():
                copy = root + os.path.join(self.folder, path)
                if Path(os.path.normpath(copy)).is_relative_to(root):
                    os.makedirs(os.path.dirname(copy), exist_ok=True)
                    Path(copy).write_bytes(content)
            with contextlib.chdir(root + self.folder):
                if self.main and os.path.isabs(self.main):
                    yield os.path.relpath(self.main, self.folder) + self.function.removeprefix(self.main)
                else:
                    yield self.function
