"""What the program's --help says."""

import functools
import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("FANFOLD_PROGRAM", ROOT / "build/bin/fanfold")).resolve()


@functools.cache
def help_of(command):
    """`command` is a tuple of words, such as ("pool", "serve")."""
    return subprocess.run([PROGRAM, *command, "--help"], capture_output=True, text=True, check=True).stdout


def subcommands_of(command):
    listed = help_of(command).partition("SUBCOMMANDS:\n")[2].partition("\n\n")[0]
    return re.findall(r"^  (\w+)", listed, re.MULTILINE)


def all_commands(command=()):
    yield command
    for name in subcommands_of(command):
        yield from all_commands((*command, name))


def flags_of(command):
    """A list of spellings for each flag."""
    lines = re.findall(r"^ {2,10}((?:--?[a-z][a-z-]*, +)*--[a-z-]+)", help_of(command), re.MULTILINE)
    return [line.replace(",", "").split() for line in lines]


def examples_of(command):
    return re.findall(r"^  (.+)", help_of(command).partition("\nExample")[2], re.MULTILINE)


def unknown_flags(words):
    """Of the words after `fanfold`, and of a fanfold command that they submit."""
    command = ()
    while words and words[0] in subcommands_of(command):
        command, words = (*command, words[0]), words[1:]
    if "--" in words:
        words, submitted = words[: words.index("--")], words[words.index("--") + 1 :]
        if submitted[0] == "fanfold" and (unknown := unknown_flags(submitted[1:])):
            return unknown
    if not command and {"-f", "-s"} & set(words):
        command = ("run",)
    known = {spelling for flag in flags_of(command) for spelling in flag}
    if command == ("run",):
        known |= {spelling[1:] for spelling in known}  # SystemDS's, with one dash
    return [word for word in words if re.fullmatch(r"--?[a-z][a-z-]*", word) and word not in known]
