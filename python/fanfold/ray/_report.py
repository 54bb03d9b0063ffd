"""What a job on Ray did."""

import weakref
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .._errors import InputError

if TYPE_CHECKING:
    from ray.data import Dataset


@dataclass(frozen=True)
class Stage:
    blocks: int  # 0 for files
    rows: int
    bytes: int
    seconds: float

    def __str__(self) -> str:
        blocks = f" in {self.blocks:,} blocks" if self.blocks else ""
        return f"{self.rows:,} rows, {self.bytes / 2**20:,.1f} MiB{blocks}, {self.seconds:.2f} s"


@dataclass(frozen=True)
class Report:
    """The times are those of the attempt that succeeded."""

    nodes: tuple[str, ...]  # the id of each rank's Ray node
    restarts: int
    setup_seconds: float
    shuffle: Stage  # what went in, until every row had reached its rank
    reduce: Stage  # what came out
    local_blocks: int  # of the input, that went to a rank on the node that had made them
    job: Any  # what fanfold.shuffle or fanfold.apply reports

    def __str__(self) -> str:
        local = f"; {self.local_blocks:,} dealt locally" if self.shuffle.blocks else ""
        return (
            f"set-up   {len(self.nodes)} ranks on {len(set(self.nodes))} nodes, {self.setup_seconds:.2f} s; "
            f"{self.restarts} restarts\nshuffle  {self.shuffle}{local}\nreduce   {self.reduce}"
        )


reports: "weakref.WeakKeyDictionary[Dataset, Report]" = weakref.WeakKeyDictionary()


def report_of(dataset: "Dataset") -> Report:
    """The report of the `shuffle` or `apply` that returned this dataset."""
    if dataset not in reports:
        raise InputError("this dataset is not one that a job of fanfold.ray returned")
    return reports[dataset]
