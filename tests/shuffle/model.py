"""What `fanfold shuffle` should write, worked out row by row."""

import math
from dataclasses import dataclass, field

import pyarrow as pa
from model_hashes import partition_of, real_of
from plain_values import plain, plain_rows, stored_type


def sort_ranks(column):
    """Values that Python orders as the column is ordered, with NaN after the numbers."""
    kind, values = stored_type(column.type), plain(column)
    if not pa.types.is_floating(kind):
        return values
    reals = [None if bits is None else real_of(kind, bits) for bits in values]
    return [None if real is None else (1, 0) if math.isnan(real) else (0, real) for real in reals]


@dataclass
class Job:
    by: list[str]
    partitions: int
    hash: str = "fanfold"
    sort: bool = False
    sort_by: list[str] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)

    def words(self):
        words = ["--by", ",".join(self.by), "--partitions", self.partitions, "--hash", self.hash]
        words += ["--sort"] if self.sort else []
        words += ["--sort-by", ",".join(self.sort_by)] if self.sort_by else []
        return words + (["--columns", ",".join(self.columns)] if self.columns else [])

    def ordered_rows(self, table):
        rows = list(range(len(table)))
        for term in reversed((self.by if self.sort else []) + self.sort_by):
            ranks = sort_ranks(table[term.removesuffix(":desc")])
            present = [row for row in rows if ranks[row] is not None]
            present.sort(key=ranks.__getitem__, reverse=term.endswith(":desc"))
            rows = present + [row for row in rows if ranks[row] is None]
        return rows

    def expected(self, table):
        """Each partition's rows, as tuples of plain values."""
        kinds = [table[name].type for name in self.by]
        keys = list(zip(*(plain(table[name]) for name in self.by), strict=True))
        places = {key: partition_of(self.hash, zip(kinds, key, strict=True), self.partitions) for key in set(keys)}
        kept = list(zip(*(plain(table[name]) for name in self.columns or table.column_names), strict=True))
        parts = [[] for _ in range(self.partitions + (self.hash == "iceberg"))]
        for row in self.ordered_rows(table):
            parts[places[keys[row]]].append(kept[row])
        return parts


def decoded(kind):
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def assert_matches(parts, job, table):
    names = job.columns or table.column_names
    expected = job.expected(table)
    assert len(parts) == len(expected)
    for number, (part, rows) in enumerate(zip(parts, expected, strict=True)):
        part.validate(full=True)
        assert part.column_names == names
        assert part.schema.types == [decoded(table[name].type) for name in names]
        assert len(part) == len(rows), f"partition {number}"
        # Row by row, since pytest would take minutes to show the difference between two long lists.
        for at, (found, wanted) in enumerate(zip(plain_rows(part), rows, strict=True)):
            assert found == wanted, f"row {at} of partition {number}"
