"""Ray actors that join a job whose root is the driver."""

import contextlib
import json
import os
import threading
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import ray
from ray.exceptions import RayActorError, RayError, RayTaskError

from .._errors import Error, InputError
from .._runners import join, join_invited
from ._developer_api import Ref, live_nodes
from ._network import network_for
from ._placement import Placement
from ._pool import named

POLL_SECONDS = 0.05


class Runner:
    def node(self) -> str:
        return str(ray.get_runtime_context().get_node_id())

    def join(self, job: dict[str, Any], address: str | None, threads: int) -> None:
        """With its node's `address`, it uses the device that has this, whose name need not be that of the root's."""
        if address is not None and job["network"]:
            job = {**job, "network": network_for(address)}
        join_invited(json.dumps(job), threads=threads)


_remote_runner: Any = ray.remote(Runner)


@dataclass(frozen=True)
class RunnerOptions:
    placement: Placement
    job_file: str
    finds_network: bool
    threads: int  # 0 is a share of the node
    root_works: bool
    setup_timeout: float
    max_restarts: int


class _JobEnded(Exception):
    pass


class Runners:
    """Keeps the actors in the job while it runs. Each has a thread here, which replaces it if it dies."""

    def __init__(self, options: RunnerOptions) -> None:
        self.troubles: list[str] = []
        self._options = options
        self._name = f"fanfold-{uuid.uuid4().hex[:12]}-runner"
        self._stale = self._job_text()  # that of a job which died
        self._ended = threading.Event()
        self._active: set[int] = set()  # those that have had an actor, and have not given up
        self._threads = [self._thread(self._keep, number) for number in range(options.placement.count)]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        if not self._options.root_works:
            self._thread(self._stand_in).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        for thread in self._threads:
            thread.join()

    @staticmethod
    def _thread(work: Callable[..., None], *arguments: object) -> threading.Thread:
        def run() -> None:
            with contextlib.suppress(_JobEnded):
                work(*arguments)

        return threading.Thread(target=run, name="fanfold-runner", daemon=True)

    def _pause(self, seconds: float = POLL_SECONDS) -> None:
        if self._ended.wait(seconds):
            raise _JobEnded

    def _job_text(self) -> bytes | None:
        with contextlib.suppress(OSError):
            return Path(self._options.job_file).read_bytes() if os.path.isfile(self._options.job_file) else None
        return None

    def _await_job(self) -> dict[str, Any]:
        while (text := self._job_text()) is None or text == self._stale:
            self._pause()
        return dict(json.loads(text))

    def _await(self, ref: Ref) -> Any:
        while not ray.wait([ref], timeout=0)[0]:
            self._pause()
        return ray.get(ref)

    def _keep(self, number: int) -> None:
        trouble = f"runner {number} died, and was not started again after {self._options.max_restarts} restarts"
        try:
            for life in range(self._options.max_restarts + 1):
                with contextlib.suppress(RayActorError):
                    self._serve(number, life)
                    return
        except RayTaskError as error:
            trouble = f"runner {number} could not take part: {error.cause}"
            if not isinstance(error.cause, InputError):
                self._pause(1)  # it may only have come too late
        except (RayError, ValueError) as error:
            trouble = f"runner {number} could not be started: {error}"
        finally:
            self._active.discard(number)
        self.troubles.append(trouble)

    def _serve(self, number: int, life: int) -> None:
        options, placement = self._options, self._options.placement
        actor = _remote_runner.options(
            **placement.actor_options(),
            name=f"{self._name}-{number}-{life}",
            label_selector=placement.selector,
            scheduling_strategy="SPREAD",
            max_restarts=0,
        ).remote()
        try:
            node_id = self._await(actor.node.remote())
            if (node := live_nodes().get(node_id)) is None:
                raise RayActorError
            self._active.add(number)
            threads = options.threads or placement.share_of(node, placement.per_node).threads
            self._await(actor.join.remote(self._await_job(), node.address if options.finds_network else None, threads))
        finally:
            ray.kill(actor)

    def _stand_in(self) -> None:
        """A root that does no work would wait for ever once no runner is left."""
        deadline = time.monotonic() + self._options.setup_timeout
        self._await_job()
        while True:
            self._pause()
            pending = [number for number, thread in enumerate(self._threads) if thread.is_alive()]
            if self._active:
                deadline = time.monotonic() + self._options.setup_timeout
            elif not pending or time.monotonic() > deadline:
                break
        if not pending and len(self.troubles) < len(self._threads):
            return  # one was dismissed, so the job is ending
        if pending:
            needs, verb = self._options.placement.describe(), "were" if len(pending) > 1 else "was"
            self.troubles.append(f"{named(pending, 'runner')} {verb} still waiting for {needs}")
        self.troubles.append("no runner was left, so the driver did the work itself")
        with contextlib.suppress(Error):  # the root reports the job's outcome
            join(self._options.job_file, wait=0)
