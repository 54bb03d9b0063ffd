"""Real SystemDS, from the environment that systemds-environment.yml describes.

`python -m bench.systemds` prints the folder of its scripts, and `python -m bench.systemds FILE [k=v ...]` runs one.
"""

import argparse
import os
import socket
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from xml.sax.saxutils import escape

HERE = Path(__file__).resolve().parent
CODEGEN = {"sysds.codegen.enabled": "true"}


class SystemDSError(Exception):
    """A script failed. The message holds all that SystemDS printed."""


def unpack_scripts(jar: Path, folder: Path) -> None:
    """Makes `folder` the jar's scripts/ tree. It appears whole or not at all."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(jar) as archive, tempfile.TemporaryDirectory(dir=folder.parent) as partial:
        archive.extractall(partial, [name for name in archive.namelist() if name.startswith("scripts/")])
        try:
            Path(partial, "scripts").rename(folder)
        except OSError:
            if not folder.is_dir():  # or else another process was first
                raise


@dataclass(frozen=True)
class SystemDS:
    java: Path
    package: Path  # holds SystemDS.jar and lib/
    scripts: Path  # holds builtin/
    version: str

    @classmethod
    def install(cls) -> Self:
        """Creates the environment and unpacks the scripts, unless an earlier call has."""
        create = [HERE.parent / "tools/environment", HERE / "systemds-environment.yml"]
        prefix = Path(subprocess.run(create, stdout=subprocess.PIPE, text=True, check=True).stdout.strip())
        record = next(prefix.glob("lib/python3.*/site-packages/systemds-*.dist-info"))
        package = record.with_name("systemds")
        scripts = prefix.with_name(record.stem) / "scripts"
        if not scripts.is_dir():
            unpack_scripts(package / "SystemDS.jar", scripts)
        return cls(prefix / "bin/java", package, scripts, record.stem.removeprefix("systemds-"))

    def run(
        self,
        script: Path,
        arguments: Mapping[str, object] | None = None,
        *,
        settings: Mapping[str, str] | None = None,
        heap: str = "4g",
        flags: tuple[str, ...] = (),
    ) -> str:
        """Runs a script on a single node, and returns what it printed.

        `arguments` are its `$name`s, `settings` go in the configuration file, as CODEGEN does, and `flags` are
        SystemDS's own, such as `-stats`. Paths in the script are relative to the current folder.
        """
        words = ["-f", str(script), *flags]
        if arguments:
            words += ["-nvargs", *(f"{key}={value}" for key, value in arguments.items())]
        return self._launch("org.apache.sysds.api.DMLScript", words, settings or {}, heap)

    def run_all(self, scripts: Sequence[Path]) -> dict[Path, str]:
        """Runs the scripts one after another in one JVM, and returns the error of each that failed.

        What a script prints goes to a file beside it, with `.log` added to its name.
        """
        errors = {script: Path(f"{script}.error") for script in scripts}
        for file in errors.values():
            file.unlink(missing_ok=True)
        self._launch(str(HERE / "RunScripts.java"), ["--", *map(str, scripts)], {}, "4g")
        return {script: file.read_text().strip() for script, file in errors.items() if file.exists()}

    def _launch(self, main_class: str, words: Sequence[str], settings: Mapping[str, str], heap: str) -> str:
        with tempfile.TemporaryDirectory(prefix="systemds-") as name:
            work = Path(name)
            folders = {"sysds.localtmpdir": f"{work}/tmp", "sysds.scratch": f"{work}/scratch"}
            entries = "".join(f"<{k}>{escape(v)}</{k}>" for k, v in {**folders, **settings}.items())
            (work / "config.xml").write_text(f"<root>{entries}</root>\n")
            # SystemDS looks up its own host's name. With this file, Java asks no name server.
            (work / "hosts").write_text(f"127.0.0.1 localhost {socket.gethostname()}\n")
            command = [
                *(str(self.java), f"-Xmx{heap}", "--add-modules=jdk.incubator.vector"),
                f"-Djdk.net.hosts.file={work}/hosts",
                f"-Dlog4j.configuration=file:{self.package}/conf/log4j.properties",
                *("-cp", f"{self.package}/SystemDS.jar{os.pathsep}{self.package}/lib/*"),
                *(main_class, "-exec", "singlenode", "-config", f"{work}/config.xml", *words),
            ]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
        # A failed script is reported in the output, and the exit status may still be 0.
        if done.returncode != 0 or "An Error Occurred" in done.stdout:
            raise SystemDSError(done.stdout + done.stderr)
        return done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.systemds", description=__doc__)
    parser.add_argument("script", type=Path, nargs="?")
    parser.add_argument("arguments", nargs="*", metavar="k=v")
    parser.add_argument("--codegen", action="store_true", help="turn SystemDS's operator fusion on")
    given = parser.parse_args()
    if not all("=" in argument for argument in given.arguments):
        parser.error("each argument must be of the form k=v")
    systemds = SystemDS.install()
    if given.script is None:
        print(systemds.scripts)
        return
    arguments = dict(argument.split("=", 1) for argument in given.arguments)
    try:
        print(systemds.run(given.script, arguments, settings=CODEGEN if given.codegen else None), end="")
    except SystemDSError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
