"""What the driver and a rank tell each other."""

from dataclasses import dataclass
from typing import Any, TypeAlias

from ._scripts import Scripts


@dataclass(frozen=True)
class Setup:
    rank: int
    ranks: int
    secret: str
    network: str | None  # None is the device that has `address`
    address: str
    setup_timeout: float
    rank_timeout: float
    threads: int
    memory: int
    pinned: int  # bytes of the object store
    spill_dir: str
    device: str = "cpu"


@dataclass(frozen=True)
class Slot:
    """Stands for a table whose blocks are dealt to the ranks."""

    number: int
    name: str  # for messages


@dataclass(frozen=True)
class Job:
    """An `apply` if it has scripts, and otherwise a `shuffle`."""

    data: Slot | list[str]
    keywords: dict[str, Any]
    by_partition: bool
    scripts: Scripts | None = None
    second_tables: tuple[tuple[str | None, Slot | str], ...] = ()  # with the names that arguments know them by

    @property
    def writes_files(self) -> bool:
        return self.keywords.get("output") is not None


@dataclass(frozen=True)
class Part:
    number: int
    rows: int
    bytes: int


@dataclass(frozen=True)
class Advance:
    phase: str
    done: int
    total: int


@dataclass(frozen=True)
class Printed:
    text: str


@dataclass(frozen=True)
class Done:
    """The last message. An error is part of it, so that Ray sees the call end well and keeps its blocks."""

    report: Any = None
    error: BaseException | None = None


Message: TypeAlias = Part | Advance | Printed | Done
