"""Appends what tasks have printed on their nodes to the daemon's log files, exactly once."""

import os
import struct
import sys
from pathlib import Path

# Written before each piece: how much was shipped before it, where in the log it goes, and its size.
INTENT = struct.Struct("<3q")


def private(path: str | bytes, flags: int) -> int:
    return os.open(path, flags | os.O_CREAT, 0o600)


def note_of(folder: Path, launch: int) -> Path:
    return folder / f"{launch}.shipped"


class Log:
    def __init__(self, path: bytes, note: Path) -> None:
        self.path = path
        self.note = note
        try:
            before, place, size = INTENT.unpack(note.read_bytes())
            self.shipped: int = before + min(size, max(0, os.path.getsize(path) - place))
        except (OSError, struct.error):
            self.shipped = 0

    def append(self, piece: bytes) -> None:
        try:
            with open(self.path, "ab", opener=private) as log, open(self.note, "r+b", 0, opener=private) as note:
                note.write(INTENT.pack(self.shipped, log.tell(), len(piece)))
                log.write(piece)
        except OSError as error:
            print(f"fanfold: warning: a part of a task's log is lost: {error}", file=sys.stderr)
        self.shipped += len(piece)
