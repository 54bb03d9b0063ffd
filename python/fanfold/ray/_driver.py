"""Takes a table job through its attempts: reserve, connect, deal, extract and release."""

import contextlib
import dataclasses
import time
from collections.abc import Mapping
from typing import Any

import ray

from .._errors import InputError, InternalError, JobError
from .._progress import Watcher
from ._deal import Stalled, deal
from ._developer_api import Ref
from ._extract import Emitted, extract
from ._feed import Feed
from ._messages import Advance, Job, Message, Printed, Slot
from ._pool import ClusterShrank, Pool, PoolOptions, RankLost
from ._report import Report, Stage

# How long ranks hold CPUs while Ray Data gives no block. Its tasks or actors may need more than the ranks have left.
PATIENCE_SECONDS = 10


class NoColumns(InputError):
    """The input has no rows, and Ray does not know what columns they would have had."""


class _Stages:
    """Shows rank 0's phases as the two stages, and times these."""

    def __init__(self, watcher: Watcher) -> None:
        self.began = time.monotonic()
        self.connected = self.began
        self.shuffled: float | None = None
        self._watcher = watcher
        self._reduce_phase: str | None = None

    def show(self, stage: str, done: int, total: int) -> None:
        if self._watcher.wants_progress:
            self._watcher.progress(stage, done, total)

    def tell(self, message: Message) -> None:
        match message:
            case Printed(text):
                self._watcher.write(text, is_error=True)
            case Advance("shuffle", done, total):
                self.show("shuffle", done, total)
            case Advance(phase, done, total) if phase in ("run", "write"):
                self.shuffled = self.shuffled or time.monotonic()
                self._reduce_phase = self._reduce_phase or phase
                if phase == self._reduce_phase:
                    self.show("reduce", done, total)


class Driver:
    def __init__(self, job: Job, feeds: Mapping[Slot, Feed], options: PoolOptions, watcher: Watcher) -> None:
        self._job, self._feeds, self._options, self._watcher = job, feeds, options, watcher
        self._emitted: dict[int, Emitted] = {}
        self._restarts = 0
        self._owns_output = False

    def run(self, max_restarts: int) -> tuple[list[Ref], Report]:
        """The output's blocks in order, which are none if it is files."""
        with contextlib.ExitStack() as stack:
            for feed in self._feeds.values():
                stack.enter_context(feed.opened())
            reads_first = self._options.placement.spare_cpus < 1
            while True:
                for feed in self._feeds.values() if reads_first else ():
                    feed.drain()
                try:
                    report = self._attempt()
                    break
                except (Stalled, ClusterShrank):
                    pass
                except RankLost as loss:
                    if self._restarts == max_restarts:
                        raise JobError(f"{loss}; gave up after {max_restarts} restarts") from loss.__cause__
                    self._prepare_restart()
                self._options = dataclasses.replace(self._options, placement=self._options.placement.renewed())
                # Tasks that are running could keep a new reservation waiting.
                reads_first = True
        if sorted(self._emitted) != list(range(len(self._emitted))):
            raise InternalError(f"the ranks gave the parts {sorted(self._emitted)}, among which some are missing")
        return [self._emitted[number].ref for number in sorted(self._emitted)], report

    def _prepare_restart(self) -> None:
        self._restarts += 1
        # Partitions are the same in every attempt. Stretches of one table may end elsewhere, even within a group.
        if not self._job.by_partition:
            self._emitted = {}
        if self._job.writes_files and not self._feeds:
            self._job = dataclasses.replace(self._job, keywords={**self._job.keywords, "resume": True})
        elif self._job.writes_files and self._owns_output:
            # The lost gang may have published already, and a job on blocks cannot be resumed.
            self._job = dataclasses.replace(self._job, keywords={**self._job.keywords, "overwrite": True})

    def _attempt(self) -> Report:
        stages = _Stages(self._watcher)
        with Pool(self._options) as pool:
            pool.reserve()
            for feed in self._feeds.values():
                feed.start()
            pool.connect()
            stages.connected = time.monotonic()
            # Ray takes a while to notice a dead node, so only a rank on it shows that its blocks are still there.
            self._emitted = {number: block for number, block in self._emitted.items() if block.node in pool.nodes}
            patience = PATIENCE_SECONDS if "CPU" in self._options.placement.bundle else None
            with_columns = deal(pool, self._feeds, patience, lambda rows: stages.show("shuffle", 0, rows))
            for slot in self._feeds.keys() - with_columns:
                self._insert_schema(pool, slot)
            try:
                job_report = extract(pool, self._job, self._emitted, stages.tell)
            finally:
                # A job that has come so far found nothing in its way.
                self._owns_output |= stages.shuffled is not None
        return self._report(stages, pool.nodes, job_report)

    def _insert_schema(self, pool: Pool, slot: Slot) -> None:
        feed = self._feeds[slot]
        schema = feed.schema()
        if not schema:
            refusal = NoColumns if slot == self._job.data else InputError
            raise refusal(f"{slot.name} is empty, and Ray does not know its columns")
        pool.answer(pool.actors[0].insert.remote(slot, len(feed.blocks), ray.put(schema.empty_table())), 0)

    def _report(self, stages: _Stages, nodes: list[str], job_report: Any) -> Report:
        ended = time.monotonic()
        shuffled, totals = stages.shuffled or ended, job_report.statistics
        blocks = [block for feed in self._feeds.values() for block in feed.blocks]
        parts = [block.part for block in self._emitted.values()]
        bytes_in = sum(block.bytes for block in blocks) if blocks else totals["bytes_in"]
        bytes_out = sum(part.bytes for part in parts) if parts else totals["bytes_out"]
        return Report(
            nodes=tuple(nodes),
            restarts=self._restarts,
            setup_seconds=stages.connected - stages.began,
            shuffle=Stage(len(blocks), totals["rows_in"], bytes_in, shuffled - stages.connected),
            reduce=Stage(len(parts), totals["rows_out"], bytes_out, ended - shuffled),
            local_blocks=sum(block.node in nodes for block in blocks),
            job=job_report,
        )
