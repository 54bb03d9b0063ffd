"""The daemon's child: carries lines of JSON between its standard input, which is a socket, and the nodes' actors."""

import asyncio
import contextlib
import json
import logging
import os
import socket
import sys
import threading
import traceback
from collections.abc import Coroutine
from pathlib import Path
from typing import Any, NoReturn

import ray

from .keeper import Line, sweep
from .logs import Log, note_of
from .node import Launch, Node, lost, name_of

NODE_TICK_SECONDS = 0.5
CONNECT_SECONDS = 60
SETUP_SECONDS = 120
LONGEST_LINE = 2**28


class Bridge:
    def __init__(self, daemon: asyncio.StreamWriter, pool: str, folder: Path, program: str) -> None:
        self.daemon = daemon
        self.pool = pool
        self.folder = folder
        self.program = program
        self.nodes: dict[str, Node] = {}
        self.kept: set[int] = set()  # the launches that the daemon has not forgotten
        self.hosts: list[Line] | None = None
        self.chores: set[asyncio.Task[None]] = set()

    async def serve(self, requests: asyncio.StreamReader) -> None:
        await self.meet_nodes()
        self.begin(self.follow_nodes())
        async for line in requests:
            request = json.loads(line)
            if request["do"] == "close":
                await asyncio.wait_for(asyncio.gather(*(node.close() for node in self.nodes.values())), 20)
                return
            self.route(request)

    def say(self, line: Line) -> None:
        self.daemon.write(json.dumps(line).encode() + b"\n")

    def begin(self, work: Coroutine[Any, Any, None]) -> None:
        self.mind(asyncio.create_task(work))

    def mind(self, chore: asyncio.Task[None]) -> None:
        """If it fails, the daemon starts another bridge."""

        def check(done: asyncio.Task[None]) -> None:
            self.chores.discard(done)
            if not done.cancelled() and (error := done.exception()):
                give_up(error)

        self.chores.add(chore)
        chore.add_done_callback(check)

    async def meet_nodes(self) -> None:
        """The daemon refuses jobs that fit no node, so it hears of the first ones all at once."""
        await self.list_nodes()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(SETUP_SECONDS):
                while any(node.network is None and not node.trouble for node in self.nodes.values()):
                    await asyncio.sleep(0.02)
        if self.nodes and all(node.trouble for node in self.nodes.values()):
            await asyncio.gather(*(node.close() for node in self.nodes.values()))
            raise ConnectionError(next(iter(self.nodes.values())).trouble)
        self.tell_hosts()

    async def follow_nodes(self) -> None:
        while True:
            await asyncio.sleep(NODE_TICK_SECONDS)
            await self.list_nodes()
            self.tell_hosts()

    async def list_nodes(self) -> None:
        known = set(self.nodes)
        alive = {name_of(facts): facts for facts in await asyncio.to_thread(ray.nodes) if facts["Alive"]}
        gone = [self.nodes.pop(name) for name in known - set(alive) if name in self.nodes]
        for name, facts in alive.items():
            if name not in known and name not in self.nodes:
                self.nodes[name] = Node(facts, self.pool, self.program, self.take_report)
                self.mind(self.nodes[name].service)
        if gone and self.hosts is not None:
            self.tell_hosts()  # first, so that nothing is started there again
        for node in gone:
            node.service.cancel()
            for launch in node.launches:
                self.say(lost(launch, f"the node {node.name} was lost"))

    def tell_hosts(self) -> None:
        hosts = [self.nodes[name].host() for name in sorted(self.nodes)]
        if hosts != self.hosts:
            self.hosts = hosts
            self.say({"hosts": hosts})

    def route(self, request: Line) -> None:
        number, node = request["launch"], self.nodes.get(request["node"])
        if request["do"] == "sweep":
            sweep(self.folder, "*.shipped", self.kept)
            for each in self.nodes.values():
                each.ask({**request, "kept": self.kept})  # as it is when sent
            return None
        if request["do"] == "forget":
            self.kept.discard(number)
        note = note_of(self.folder, number)
        if request["do"] in ("start", "forget"):
            note.unlink(missing_ok=True)
        if request["do"] in ("start", "adopt"):
            self.kept.add(number)
            if node is None:
                return self.say(lost(number, f"the node {request['node']} was lost"))
            log = Log(request["log"].encode("latin-1"), note)
            node.launches[number] = Launch(request, log, was_sent=request["do"] == "adopt")
        if node is not None:
            node.ask(request)

    def take_report(self, node: Node, report: Line) -> None:
        if "how" not in report:
            return self.say(report)
        root = node.launches.pop(report["launch"]).request["root"]
        if root <= 0 or report["code"] == 0 or report["was_stopped"]:
            return self.say(report)
        others = [
            other
            for other in self.nodes.values()
            if other is not node and any(launch.request["root"] == root for launch in other.launches.values())
        ]
        self.begin(self.judge_failure(report, others))

    async def judge_failure(self, report: Line, others: list[Node]) -> None:
        """Ranks notice that a node is lost before Ray does. That is no failure of their job's."""
        for other in others:
            if not await other.is_well():
                return self.say(lost(report["launch"], f"the node {other.name}, with others of its gang, was lost"))
        self.say(report)


def connect(address: str, pool: str) -> None:
    host, _, port = address.rpartition(":")
    if address != "auto" and not (host and "/" not in host and port.isdecimal() and int(port) < 2**16):
        raise ConnectionError(f"--ray takes the HOST:PORT of a running cluster, or auto, not `{address}`")
    silence = ConnectionError(f"cannot reach Ray at {address}: no cluster has answered for {CONNECT_SECONDS} s")
    patience = threading.Timer(CONNECT_SECONDS, give_up, [silence])
    patience.start()
    try:
        if address != "auto":
            # Ray itself would go on trying for minutes.
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        ray.init(address, namespace=f"fanfold-pool-{pool}", log_to_driver=False, logging_level=logging.ERROR)
    except Exception as error:
        raise ConnectionError(f"cannot reach Ray at {address}: {error}") from error
    patience.cancel()


def give_up(error: BaseException) -> NoReturn:
    if not isinstance(error, ConnectionError):
        traceback.print_exception(error)
    with contextlib.suppress(OSError):
        os.write(0, json.dumps({"error": str(error) or repr(error)}).encode() + b"\n")
    os._exit(1)


async def serve(pool: str, folder: str, program: str) -> None:
    requests, daemon = await asyncio.open_unix_connection(sock=socket.socket(fileno=os.dup(0)), limit=LONGEST_LINE)
    await Bridge(daemon, pool, Path(folder), program).serve(requests)


def main() -> None:
    address, pool, folder, program = sys.argv[1:]
    try:
        connect(address, pool)
        asyncio.new_event_loop().run_until_complete(serve(pool, folder, program))
    except Exception as error:
        give_up(error)
    os._exit(0)
