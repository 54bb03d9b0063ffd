"""One Ray node, as the bridge sees it: its actor, and the launches whose ends are still to be told."""

import asyncio
import contextlib
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from . import keeper
from .keeper import Line
from .logs import Log

ray.cloudpickle.register_pickle_by_value(keeper)  # type: ignore[no-untyped-call]
Keeper: Any = ray.remote(keeper.Keeper)

RENAMED = {"CPU": "cpu", "GPU": "nvidia.com/gpu"}
FAILURES_BEFORE_WARNING = 3


def lost(launch: int, why: str) -> Line:
    return {"launch": launch, "how": "lost", "code": 0, "was_stopped": False, "detail": why}


def name_of(facts: dict[str, Any]) -> str:
    return f"{facts['NodeManagerHostname'].encode('ascii', 'replace').decode()}-{facts['NodeID'][:8]}"


def capacity_of(facts: dict[str, Any]) -> dict[str, int]:
    return {
        RENAMED.get(name, name): int(amount * (1000 if name == "CPU" else 1))
        for name, amount in facts["Resources"].items()
        if name != "object_store_memory" and not name.startswith("node:") and "_group_" not in name
    }


@dataclass
class Launch:
    request: Line
    log: Log
    was_sent: bool
    later: dict[str, Line] = field(default_factory=dict)  # what was asked of it since, to be asked again


class Node:
    def __init__(self, facts: dict[str, Any], pool: str, program: str, tell: Callable[["Node", Line], None]) -> None:
        self.facts = facts
        self.name = name_of(facts)
        self.actor_name = f"fanfold-pool-{pool}-{facts['NodeID'][:8]}"
        self.program = program
        self.tell = tell
        self.launches: dict[int, Launch] = {}
        self.actor: Any = None
        self.network: str | None = None  # while it can take tasks
        self.trouble = ""
        self.requests: list[Line] = []
        self.has_requests = asyncio.Event()
        self.is_sent = asyncio.Event()
        self.service = asyncio.create_task(self._serve())

    def host(self) -> Line:
        return {
            "name": self.name,
            "capacity": capacity_of(self.facts),
            "labels": {"kubernetes.io/hostname": self.name, **self.facts["Labels"]},
            "schedulable": self.network is not None,
            "address": self.facts["NodeManagerAddress"],
            "network": self.network or "",
        }

    def ask(self, request: Line) -> None:
        if request["do"] not in ("start", "adopt") and request["launch"] in self.launches:
            self.launches[request["launch"]].later[request["do"]] = request
        self.requests.append(request)
        self.is_sent.clear()
        self.has_requests.set()

    async def is_well(self) -> bool:
        """If its host is down, this waits until Ray says so."""
        try:
            await self.actor.ping.remote()
        except RayError:
            return False
        return True

    async def close(self) -> None:
        with contextlib.suppress(RayError):
            if self.network is not None:
                await self.is_sent.wait()
            self.service.cancel()
            if self.actor is not None and await self.actor.retire.remote():
                ray.kill(self.actor)

    async def _serve(self) -> None:
        failures = 0
        while True:
            try:
                session = await self._attach()
                failures = 0
                async with asyncio.TaskGroup() as both:
                    both.create_task(self._send(session))
                    both.create_task(self._receive(session))
            except* (RayError, ValueError) as errors:
                error = errors.exceptions[0]
                failures += 1
                if failures == FAILURES_BEFORE_WARNING:
                    self.trouble = f"the Ray node {self.name} cannot run tasks: {getattr(error, 'cause', error)}"
                    self.network = None
                    print(f"fanfold: warning: {self.trouble}", file=sys.stderr)
                # An actor that answers but has no agent is running nothing.
                if self.trouble and isinstance(error, RayTaskError):
                    for number in list(self.launches):
                        self.tell(self, lost(number, self.trouble))
            await asyncio.sleep(min(0.1 * 2 ** min(failures, 10), 60))

    async def _attach(self) -> int:
        here = NodeAffinitySchedulingStrategy(self.facts["NodeID"], soft=False)
        options = Keeper.options(
            name=self.actor_name, lifetime="detached", get_if_exists=True, num_cpus=0, scheduling_strategy=here
        )
        self.actor = options.remote(self.actor_name, self.program, self.facts["NodeManagerAddress"])
        session, self.network = await self.actor.attach.remote()
        self.trouble = ""
        # What may have reached an agent is only ever adopted, and so cannot start twice.
        self.requests = [request for request in self.requests if request["do"] in ("forget", "sweep")]
        for launch in self.launches.values():
            self.requests += [{**launch.request, "do": "adopt"} if launch.was_sent else launch.request]
            self.requests += launch.later.values()
        self.has_requests.set()
        return int(session)

    async def _send(self, session: int) -> None:
        while await self.has_requests.wait():
            self.has_requests.clear()
            requests, self.requests = self.requests, []
            for request in requests:
                if launch := self.launches.get(request["launch"]):
                    launch.was_sent = True
                    request["shipped"] = launch.log.shipped
            await self.actor.send.remote(session, requests)
            if not self.requests:
                self.is_sent.set()

    async def _receive(self, session: int) -> None:
        while True:
            logs, reports = await self.actor.poll.remote(session)
            for number, piece in logs.items():
                if number in self.launches:
                    self.launches[number].log.append(piece)
            for report in reports:
                if report["launch"] in self.launches:
                    self.tell(self, report)
