"""A partitioned write: a table of events in Parquet files is shuffled by key into sorted Parquet files.

fanfold is timed as a whole process. Each peer runs in a fresh process too, but its imports and start-up are left out.
"""

import os
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from bench.contest import FANFOLD, MEMORY_LIMIT, Contest, Finished, Options, Trial, run_measured

FULL_ROWS = 20_000_000
ROWS_PER_KEY = 20
FILES = 8
ROWS_PER_GROUP = 250_000
PARTITIONS = 64
MOST_TIME_UNDER_LIMIT = 1.3  # as a multiple of the time with none
TAGS = pa.array([f"tag-{number:05}" for number in range(5000)])
SCHEMA = pa.schema({"key": "int64", "ts": "int64", "a": "double", "b": "double", "c": "double", "tag": "string"})
# Of disk, with some to spare.
INPUT_BYTES_PER_ROW = 45
SPILL_AND_OUTPUT_BYTES_PER_ROW = 130


class Keys(Enum):
    """What the table's keys are like. Each value is how a contest's title puts it."""

    EVEN = ""
    STRINGS = " with string keys"
    SKEWED = " with one key holding half the rows"

    def draw(self, random: np.random.Generator, distinct: int, count: int) -> pa.Array:
        numbers = random.integers(distinct, size=count)
        if self is Keys.STRINGS:
            return pl.select("user-" + pl.Series(numbers).cast(str).str.zfill(7)).to_series().to_arrow().cast("string")
        if self is Keys.SKEWED:
            numbers[random.random(count) < 0.5] = distinct // 2
        return pa.array(numbers)


def generate(folder: Path, rows: int, kind: Keys) -> None:
    random = np.random.default_rng(1)
    schema = SCHEMA.set(0, pa.field("key", "string")) if kind is Keys.STRINGS else SCHEMA
    for number in range(FILES):
        with pq.ParquetWriter(folder / f"{number}.parquet", schema) as writer:
            for first in range(0, rows // FILES, ROWS_PER_GROUP):
                count = min(ROWS_PER_GROUP, rows // FILES - first)
                keys, times = kind.draw(random, rows // ROWS_PER_KEY, count), random.integers(2**40, size=count)
                tags = TAGS.take(random.integers(len(TAGS), size=count))
                writer.write_table(pa.table([keys, times, *random.random((3, count)), tags], schema=schema))


@dataclass(frozen=True)
class Contents:
    """What a folder of Parquet files holds."""

    rows: int
    digest: int  # of all the rows, in any order
    files: int
    unsorted_files: int
    has_split_keys: bool

    @staticmethod
    def of(folder: Path) -> "Contents":
        rows = digest = unsorted_files = 0
        keys = []
        for path in folder.rglob("*.parquet"):
            table = pl.read_parquet(path, columns=SCHEMA.names, hive_partitioning=False)
            rows += len(table)
            digest += int(table.hash_rows().to_numpy().sum())
            unsorted_files += not table["key"].is_sorted()
            keys.append(table["key"].unique())
        return Contents(rows, digest % 2**64, len(keys), unsorted_files, pl.concat(keys).is_duplicated().any())

    def flaws(self) -> list[str]:
        found = {
            f"{self.files} files": self.files != PARTITIONS,
            f"{self.unsorted_files} unsorted files": self.unsorted_files > 0,
            "keys in more than one file": self.has_split_keys,
        }
        return [flaw for flaw, is_there in found.items() if is_there]


class Events:
    """One size and kind of the input, and the contestants' runs on it."""

    def __init__(self, options: Options, scale: float, kind: Keys = Keys.EVEN) -> None:
        self.options = options
        self.rows = FILES * max(ROWS_PER_KEY * PARTITIONS, int(FULL_ROWS * scale) // FILES)
        name = f"events-{self.rows}" + ("" if kind is Keys.EVEN else f"-{kind.name.lower()}")
        to_write = 0 if (options.data / name).exists() else INPUT_BYTES_PER_ROW
        options.require_disk(self.rows * (to_write + SPILL_AND_OUTPUT_BYTES_PER_ROW))
        self.folder = options.table(name, partial(generate, rows=self.rows, kind=kind))
        self.expected = Contents.of(self.folder)

    def trial(self, run: Callable[[Path], Finished]) -> Trial:
        """Its answer is how far the rows written are from those read: zeros, if they are the same."""
        with tempfile.TemporaryDirectory(dir=self.options.data) as scratch:
            output = Path(scratch) / "output"
            os.sync()  # so that nobody waits for the disk on behalf of the contestant before
            finished = run(output)
            found = Contents.of(output)
            size = sum(path.stat().st_size for path in output.rglob("*.parquet"))
        answer = np.array([found.rows - self.expected.rows, found.digest != self.expected.digest], dtype=float)
        return Trial(finished.seconds, answer, finished.peak_bytes, size, found.flaws())

    def with_fanfold(self, *flags: str, options: Options | None = None) -> Trial:
        def run(output: Path) -> Finished:
            words = ["--by", "key", "--partitions", str(PARTITIONS), "--sort", "--spill-dir", str(output.parent)]
            return (options or self.options).fanfold("shuffle", self.folder, *words, *flags, "-o", f"{output}/")

        trial = self.trial(run)
        if trial.answer.any() or trial.flaws:
            sys.exit(f"error: fanfold wrote {', '.join(trial.flaws) or 'other rows than it read'}")
        return trial

    def with_peer(self, peer: str, *memory: str) -> Trial:
        def run(output: Path) -> Finished:
            script = Path(__file__).with_name("events_peers.py")
            finished = run_measured(sys.executable, "-P", script, peer, self.folder, output, str(PARTITIONS), *memory)
            return finished._replace(seconds=float(finished.output))

        return self.trial(run)


def compare(options: Options, kind: Keys, *, with_duckdb: bool) -> list[Contest]:
    """A contest with all the memory, and one under the limit."""
    events = Events(options, options.scale, kind)
    name = f"events{kind.value}"
    duckdb = {"DuckDB": 2.0} if with_duckdb else {}
    title = f"{name}: {events.rows:,} rows into {PARTITIONS} sorted Parquet files"
    free = Contest(title, targets={"Polars": 1.6, **duckdb}, tolerance=0)
    unlimited = f"{FANFOLD}, no limit"
    limited = Contest(
        f"{name} in {MEMORY_LIMIT}", targets={unlimited: 1 / MOST_TIME_UNDER_LIMIT, **duckdb}, tolerance=0
    )
    for turn in range(options.repeats):
        print(f"{name}: round {turn + 1} of {options.repeats}", flush=True)
        free.record(FANFOLD, events.with_fanfold())
        free.record("Polars", events.with_peer("polars"))
        limited.record(FANFOLD, events.with_fanfold("--memory", MEMORY_LIMIT))
        if with_duckdb:
            free.record("DuckDB", events.with_peer("duckdb"))
            limited.record("DuckDB", events.with_peer("duckdb", MEMORY_LIMIT))
    limited.trials[unlimited] = free.trials[FANFOLD]
    for contest in (free, limited):
        for peer in (peer for peer in contest.targets if peer != unlimited):
            ratio = contest.output_bytes(FANFOLD) / contest.output_bytes(peer)
            contest.limit(f"output size over {peer}'s", ratio, 1.1)
    limited.limit_peak(FANFOLD)
    return [free, limited]


def measure(options: Options) -> list[Contest]:
    return compare(options, Keys.EVEN, with_duckdb=True)


def measure_shapes(options: Options) -> list[Contest]:
    return [contest for kind in (Keys.STRINGS, Keys.SKEWED) for contest in compare(options, kind, with_duckdb=False)]


def measure_large(options: Options) -> list[Contest]:
    """Whether memory stays level, and time in proportion, at ten times the rows."""
    usual, large = Events(options, options.scale), Events(options, 10 * options.scale)
    contest = Contest(f"events-large: {large.rows:,} rows in {MEMORY_LIMIT}", targets={}, tolerance=0)
    tenth = "on a tenth of them"
    for turn in range(options.repeats):
        print(f"events-large: round {turn + 1} of {options.repeats}", flush=True)
        contest.record(FANFOLD, large.with_fanfold("--memory", MEMORY_LIMIT))
        contest.record(tenth, usual.with_fanfold("--memory", MEMORY_LIMIT))
    contest.limit("growth in time", contest.median_seconds(FANFOLD) / contest.median_seconds(tenth), 13)
    contest.limit("growth in peak memory", contest.peak_bytes(FANFOLD) / contest.peak_bytes(tenth), 1.1)
    contest.limit_peak(FANFOLD)
    return [contest]
