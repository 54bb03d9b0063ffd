"""Counts the script builtins of real SystemDS that compile with nothing unsupported in reach.

`python -m bench.systemds_census` prints the table in docs/systemds.md.
"""

import argparse
import re
import subprocess
from collections import defaultdict
from pathlib import Path

from bench.systemds import SystemDS

PROGRAM = Path(__file__).resolve().parent.parent / "build/bin/fanfold"
READY = "Nothing"


def obstacle(program: Path, scripts: Path, builtin: Path) -> str:
    """What stands in the way of a builtin. Frames hide the rest, most of which work only on them."""
    if not re.search(rf"^\s*[msf]_{builtin.stem}\b", builtin.read_text(errors="replace"), re.MULTILINE):
        return "No entry point"
    command = [str(program), "run", "--check", "--library", str(scripts), "-f", str(builtin)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode == 0:
        return READY
    if not done.stdout:
        if "cannot read the script" in done.stderr:
            return "A sourced file that the tree lacks"
        return "A compile error: " + done.stderr.splitlines()[0].split("error: ")[-1]
    if "frame" in done.stdout:
        return "Frames"
    names = {name for line in done.stdout.splitlines() for name in re.findall(r"`[^`]+`", line)[:1]}
    return ", ".join(sorted(names))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.systemds_census", description=__doc__)
    parser.add_argument("--program", type=Path, default=PROGRAM, help="another build of fanfold")
    parser.add_argument("--scripts", type=Path, help="a scripts folder; by default, that of the systemds package")
    given = parser.parse_args()
    scripts = given.scripts or SystemDS.install().scripts
    builtins = sorted((scripts / "builtin").glob("*.dml"), key=lambda path: path.stem.lower())
    if not builtins:
        parser.error(f"{scripts}/builtin holds no scripts")

    groups: dict[str, list[str]] = defaultdict(list)
    for builtin in builtins:
        groups[obstacle(given.program, scripts, builtin)].append(builtin.stem)
    print(f"{len(groups[READY])} of {len(builtins)} script builtins compile with nothing unsupported in reach.\n")
    print("| In the way | Count | Builtins |\n|---|---|---|")
    for cause, names in sorted(groups.items(), key=lambda group: (-len(group[1]), group[0])):
        print(f"| {cause} | {len(names)} | {' '.join(names)} |")


if __name__ == "__main__":
    main()
