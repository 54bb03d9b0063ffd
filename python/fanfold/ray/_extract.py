"""Follows the one streaming call in which each rank does its part of the job."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import ray

from .._errors import JobError
from ._developer_api import Ref
from ._messages import Done, Job, Message, Part
from ._pool import Pool, RankLost, result_of

# After one rank has failed, the others get this long to end their calls and remove what they have staged.
GRACE_SECONDS = 5
_LOSS = re.compile(r"rank \d+ was lost: ")


@dataclass(frozen=True)
class Emitted:
    part: Part
    ref: Ref
    node: str


@dataclass
class _Call:
    """Its items come in pairs: a payload, which stays where it is, and a message about that."""

    stream: Any
    rank: int
    node: str
    payload: "Ref | None" = None
    blocks: dict[int, Emitted] = field(default_factory=dict)

    def step(self, tell: Callable[[Message], None]) -> Done | None:
        """Takes the item that is ready."""
        ref = next(self.stream, None)
        if ref is None:
            result_of(self.stream.completed(), self.rank)
            raise RankLost(f"rank {self.rank} was lost: its results ended early")
        if self.payload is None:
            self.payload = ref
            return None
        message, payload, self.payload = result_of(ref, self.rank), self.payload, None
        if isinstance(message, Done):
            return message
        if isinstance(message, Part):
            self.blocks[message.number] = Emitted(message, payload, self.node)
        else:
            tell(message)
        return None


def extract(pool: Pool, job: Job, emitted: dict[int, Emitted], tell: Callable[[Message], None]) -> Any:
    """Adds the parts that `emitted` lacks, also if it then fails. Returns rank 0's report."""
    has_scripts = job.scripts is not None and pool.all_have(job.scripts)
    arguments = ray.put(job), ray.put(frozenset(emitted)), has_scripts
    calls = {}
    for rank, actor in enumerate(pool.actors):
        stream = actor.finish.options(num_returns="streaming").remote(*arguments)
        calls[stream] = _Call(stream, rank, pool.nodes[rank])
    errors: dict[int, BaseException] = {}
    report, deadline = None, None
    while calls and (deadline is None or time.monotonic() < deadline):
        frozen = pool.frozen()
        ready = ray.wait(list(calls), timeout=0.2, fetch_local=False)[0]
        for stream in {*ready, *(stream for stream, call in calls.items() if call.rank in frozen)}:
            call = calls[stream]
            try:
                if stream not in ready:
                    raise frozen[call.rank]
                if (done := call.step(tell)) is None:
                    continue
                if call.rank == 0 and done.error is None:
                    report = done.report
                    if job.writes_files:  # which are published, whatever happens to the ranks now
                        return report
                # The driver owns the blocks, so they outlive the actor. But Ray voids them if it dies within the call.
                pool.answer(call.stream.completed(), call.rank)
                emitted.update(call.blocks)
            except RankLost as loss:
                done = Done(error=loss)
            del calls[stream]
            if done.error is not None:
                errors[call.rank] = done.error
                deadline = deadline or time.monotonic() + GRACE_SECONDS
    if not errors:
        return report
    causes = [errors[rank] for rank in sorted(errors)]
    for cause in causes:
        if isinstance(cause, RankLost):
            raise cause
    raise RankLost(str(causes[0])) if isinstance(causes[0], JobError) and _LOSS.match(str(causes[0])) else causes[0]
