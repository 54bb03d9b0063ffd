"""The actors of one attempt at a job: reserved together, connected under one deadline, and killed together."""

import collections
import contextlib
import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import ray
from ray.exceptions import ActorUnschedulableError, ObjectLostError, RayActorError, RayError, RayTaskError
from ray.util.placement_group import placement_group, remove_placement_group
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

from .. import _native
from .._errors import InputError, JobError
from ._developer_api import Ref, live_nodes
from ._messages import Setup
from ._placement import Placement
from ._pulse import BEAT_SECONDS, Pulse
from ._rank import CALLS_AT_ONCE, Rank
from ._scripts import Scripts


class RankLost(JobError):
    """Starting again may help."""


class ClusterShrank(Exception):
    """Ray has noticed a dead node, for which the reservation would wait in vain."""


@dataclass(frozen=True)
class PoolOptions:
    placement: Placement
    network: str | None
    setup_timeout: float
    rank_timeout: float
    threads: int  # these two are 0 for a share of the node
    memory: int
    spill_dir: str
    device: str = "cpu"


def named(ranks: Sequence[int], noun: str = "rank") -> str:
    return f"{noun}{'s' if len(ranks) > 1 else ''} {', '.join(map(str, ranks))}"


def result_of(ref: Ref, rank: int) -> Any:
    """Raises what the rank raised, without Ray's wrapping."""
    try:
        return ray.get(ref)
    except (RayActorError, ActorUnschedulableError) as error:
        raise RankLost(f"rank {rank} was lost: its actor died") from error
    except (RayTaskError, ObjectLostError) as error:
        cause = error.cause if isinstance(error, RayTaskError) else error
        if isinstance(cause, ObjectLostError):
            raise JobError(f"a block for rank {rank} was lost, and Ray cannot make it again") from cause
        raise cause from None


class Pool:
    def __init__(self, options: PoolOptions) -> None:
        self.actors: list[Any] = []
        self.nodes: list[str] = []
        self._options = options
        self._group: Any = None
        self._deadline = time.monotonic() + options.setup_timeout

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def reserve(self) -> None:
        placement = self._options.placement
        selectors = [placement.selector] * placement.count if placement.selector else None
        try:
            self._group = placement_group(
                [placement.bundle] * placement.count, "SPREAD", bundle_label_selector=selectors
            )
        except ValueError as error:
            raise InputError(f"cannot reserve {placement.describe()}: {error}") from None
        ready = self._group.ready()
        while not ray.wait([ready], timeout=min(BEAT_SECONDS, self._time_left()))[0]:
            if placement.renewed().count < placement.count:
                raise ClusterShrank
            if not self._time_left():
                raise self._timed_out(range(placement.count), f"a reservation of {placement.describe()}, for each")
        job = uuid.uuid4().hex[:12]
        for rank in range(placement.count):
            options = {
                **placement.actor_options(),
                "name": f"fanfold-{job}-rank-{rank}",
                "scheduling_strategy": PlacementGroupSchedulingStrategy(self._group, rank),
                "max_concurrency": CALLS_AT_ONCE,
                "max_restarts": 0,
            }
            self.actors.append(_remote_rank.options(**options).remote())

    def connect(self) -> None:
        options = self._options
        self.nodes = self._await_all([actor.node.remote() for actor in self.actors], "an actor to start")
        nodes, actors_on, secret = live_nodes(), collections.Counter(self.nodes), _native.Gang.make_secret()
        # Ranks that share a node need no open port.
        network = "" if options.network is None and len(actors_on) == 1 else options.network
        roots = []
        for rank, (actor, node) in enumerate(zip(self.actors, self.nodes, strict=True)):
            if node not in nodes:
                raise RankLost(f"rank {rank} was lost: its node died")
            share = options.placement.share_of(nodes[node], actors_on[node])
            setup = Setup(
                rank=rank,
                ranks=len(self.actors),
                secret=secret,
                network=network,
                address=nodes[node].address,
                setup_timeout=max(0.1, self._time_left()),
                rank_timeout=options.rank_timeout,
                threads=options.threads or share.threads,
                memory=options.memory or share.memory,
                pinned=share.pinned,
                spill_dir=options.spill_dir,
                device=options.device,
            )
            roots.append(actor.set_up.remote(setup))
        root = self._await_all(roots, "an actor to be set up")[0]
        # The gang's own time-out comes first, since it knows which ranks the others are waiting for.
        self._deadline += 2
        try:
            self._await_all([actor.connect.remote(root) for actor in self.actors], "a connection to the others")
        except JobError:
            self.require_alive()
            raise
        self._pulse = Pulse(self.actors, options.rank_timeout)

    def frozen(self) -> dict[int, RankLost]:
        """Call it while waiting for ranks. They watch each other only within a job, and a single one has no others."""
        silence = f"it showed no sign of life for {self._options.rank_timeout:g} s"
        return {rank: RankLost(f"rank {rank} was lost: {silence}") for rank in self._pulse.silent()}

    def require_none_frozen(self) -> None:
        for loss in self.frozen().values():
            raise loss

    def answer(self, ref: Ref, rank: int) -> Any:
        while not ray.wait([ref], timeout=BEAT_SECONDS)[0]:
            self.require_none_frozen()
        return result_of(ref, rank)

    def all_have(self, scripts: Scripts) -> bool:
        answers = [actor.has.remote(scripts) for actor in self.actors]
        return all(self.answer(answer, rank) for rank, answer in enumerate(answers))

    def require_alive(self) -> None:
        """A rank may see its neighbour's death before Ray does."""
        answers = {actor.node.remote(): rank for rank, actor in enumerate(self.actors)}
        for ref in ray.wait(list(answers), num_returns=len(answers), timeout=self._options.rank_timeout)[0]:
            result_of(ref, answers[ref])

    def release(self) -> None:
        actors, group, self.actors, self._group = self.actors, self._group, [], None
        with contextlib.suppress(RayError):  # the cluster itself may be gone
            for actor in actors:
                ray.kill(actor)
            if group is not None:
                remove_placement_group(group)

    def _time_left(self) -> float:
        return max(0, self._deadline - time.monotonic())

    def _timed_out(self, ranks: Sequence[int], awaited: str) -> JobError:
        limit = self._options.setup_timeout
        return JobError(f"the set-up timed out after {limit:g} s, with {named(ranks)} still waiting for {awaited}")

    def _await_all(self, refs: list[Ref], awaited: str) -> list[Any]:
        pending = {ref: rank for rank, ref in enumerate(refs)}
        results: list[Any] = [None] * len(refs)
        while pending:
            ready, _ = ray.wait(list(pending), timeout=self._time_left())
            if not ready:
                raise self._timed_out(list(pending.values()), awaited)
            rank = pending.pop(ready[0])
            results[rank] = result_of(ready[0], rank)
        return results


_remote_rank: Any = ray.remote(Rank)
