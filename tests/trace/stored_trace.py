"""A second reader of trace files, written from docs/trace-format.md. It insists that every record is sound."""

import struct
from pathlib import Path

WORD = 2**64
NOT_ENDED = 2**32
GAUGES = ("status", "alive", "synced", "clock_offset", "chunks", "unplaced")
POINT, GAP, EVENT_CHUNK, NAME_CHUNK, THREAD, NAME, TEXT = 3, 5, 6, 7, 8, 9, 10


def salt(ticket=0, thread=0):
    return ticket * 0xD6E8FEB86659FD93 + thread * 0xA0761D6478BD642F + 0x2545F4914F6CDD1D


def check(first, second, label, place, salted):
    total = first * 0x9E3779B97F4A7C15 + (second ^ second >> 32) * 0xBF58476D1CE4E5B9
    return (total + (place << 32 | label) * 0x94D049BB133111EB + salted) % WORD >> 32


class Header:
    def __init__(self, path):
        with Path(path).open("rb") as file:
            data = file.read(4096)
        magic, version, _, self.rank, self.restart, self.pid, self.zero, self.began, _, role = struct.unpack_from(
            "<8sIIiiqqqq128s", data
        )
        assert (magic, version) == (b"FFTRACE\n", 1)
        self.role = role.rstrip(b"\0").decode()
        for name, word in zip(GAUGES, struct.unpack_from("<6q", data, 360), strict=True):
            setattr(self, name, word >> 8)


class StoredTrace(Header):
    """`events` are (name, kind, parameter), in order of time. `dropped` counts those that are not there."""

    def __init__(self, path):
        super().__init__(path)
        data = Path(path).read_bytes()
        self._texts, self._sizes, self._timed, self._placed = {}, {}, [], {}
        for start in range(4096, len(data), 16384):
            self._read_chunk(data[start : start + 682 * 24])
        names = {number: text[: self._sizes[number]].decode() for number, text in self._texts.items()}
        self._timed.sort(key=lambda event: event[0])
        self.events = [(names[number], kind, parameter) for _, number, kind, parameter in self._timed]
        self.dropped = self.unplaced + sum(self._placed.values()) - len(self.events)

    def _read_chunk(self, data):
        ticket = thread = writer = placed = 0
        for place, (first, second, label, stored) in enumerate(
            struct.iter_unpack("<QQII", data[: len(data) // 24 * 24])
        ):
            kind, number = label >> 24, label & 0xFFFFFF
            if kind in (0, 0xFF):
                break
            assert stored == check(first, second, label, place, salt(ticket, thread if kind <= GAP else 0))
            if kind in (EVENT_CHUNK, NAME_CHUNK):
                ticket, writer = first, second
            elif kind == THREAD:
                placed, thread = first, second
            elif kind == NAME:
                self._texts[number], self._sizes[number] = b"", second & 0xFFFFFFFF
            elif kind == TEXT:
                self._texts[number] += struct.pack("<QQ", first, second)
            elif kind != GAP:
                self._timed.append((first, number, kind, second))
                placed += 1
        self._placed[writer] = max(self._placed.get(writer, 0), placed)

    def parameters(self, name):
        return [parameter for text, _, parameter in self.events if text == name]
