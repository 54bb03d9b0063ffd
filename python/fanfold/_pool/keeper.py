"""The pool's actor on one node. It travels by value, so it must import nothing of fanfold."""

import asyncio
import contextlib
import fcntl
import json
import os
import shutil
import tempfile
import time
from pathlib import Path
from typing import Any

Line = dict[str, Any]

POLL_SECONDS = 5
LOG_TICK_SECONDS = 0.1
IDLE_SECONDS = 30
MOST_LOG_BYTES = 2**20  # of one task, in one answer


def agent_environment() -> dict[bytes, bytes]:
    """As the node was started, since Ray may hide the GPUs from an actor that has asked for none."""
    entries = Path("/proc/self/environ").read_bytes().split(b"\0")
    return {**os.environb, **{entry[:20]: entry[21:] for entry in entries if entry[:21] == b"CUDA_VISIBLE_DEVICES="}}


def sweep(folder: Path, pattern: str, kept: set[int]) -> None:
    """Removes the files of launches that a daemon was killed too soon to forget."""
    for path in folder.glob(pattern):
        if path.stem.isdecimal() and int(path.stem) not in kept:
            path.unlink(missing_ok=True)


class Keeper:
    """Runs the node's agent, `fanfold pool node`, which starts and watches the tasks. They die with this actor.

    All that lasts is in the agent's records, so the actor ends once it has neither a task nor a daemon.
    """

    def __init__(self, name: str, program: str, address: str) -> None:
        self.folder = Path(os.environ.get("RAY_TMPDIR") or tempfile.gettempdir(), name).absolute()
        self.program = program
        self.address = address
        self.started: asyncio.Task[str] | None = None
        self.session = 0
        self.last_call = time.monotonic()
        self.running: set[int] = set()
        self.shipped: dict[int, int] = {}  # how much of each log the daemon has
        self.reports: list[Line] = []
        self.has_reports = asyncio.Event()
        self.chores: list[asyncio.Task[None]] = []

    async def attach(self) -> tuple[int, str]:
        """Returns a session, which ends all earlier ones, and the node's network."""
        self.started = self.started or asyncio.create_task(self._start_agent())
        network = await self.started
        self.session += 1
        self.last_call = time.monotonic()
        self.shipped, self.reports = {}, []
        return self.session, network

    async def send(self, session: int, requests: list[Line]) -> None:
        self._check(session)
        assert self.agent.stdin is not None
        for request in requests:
            if request["do"] in ("start", "adopt"):
                self.running.add(request["launch"])
                self.shipped[request["launch"]] = request["shipped"]
            if request["do"] == "sweep":
                sweep(self.folder, "*", {*request["kept"], *self.running})
            else:
                self.agent.stdin.write(json.dumps(request).encode() + b"\n")
        await self.agent.stdin.drain()

    async def poll(self, session: int) -> tuple[dict[int, bytes], list[Line]]:
        """Waits a while for more of the logs, or for reports. A task's end comes only with the last of its log."""
        deadline = time.monotonic() + POLL_SECONDS
        while True:
            self._check(session)
            self.has_reports.clear()
            logs = {launch: piece for launch in self.shipped if (piece := self._read_log(launch))}
            behind = {launch for launch, piece in logs.items() if len(piece) == MOST_LOG_BYTES}
            due = [report for report in self.reports if report["launch"] not in behind]
            self.reports = [report for report in self.reports if report["launch"] in behind]
            for report in due:
                if "how" in report:
                    self.shipped.pop(report["launch"], None)
            if logs or due or time.monotonic() >= deadline:
                return logs, due
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self.has_reports.wait(), LOG_TICK_SECONDS if self.shipped else POLL_SECONDS)

    async def ping(self) -> None:
        pass

    async def retire(self) -> bool:
        """Says whether the actor may be killed now."""
        if self.running:
            return False
        self.session += 1
        with contextlib.suppress(AttributeError):  # the agent may not have started
            assert self.agent.stdin is not None
            self.agent.stdin.close()
            await self.agent.wait()
        with contextlib.suppress(OSError):
            self.folder.rmdir()
        return True

    def _check(self, session: int) -> None:
        if session != self.session:
            raise RuntimeError("another daemon has taken over")
        self.last_call = time.monotonic()

    def _read_log(self, launch: int) -> bytes:
        try:
            with (self.folder / f"{launch}.log").open("rb") as log:
                log.seek(self.shipped[launch])
                piece = log.read(MOST_LOG_BYTES)
        except FileNotFoundError:
            return b""
        self.shipped[launch] += len(piece)
        return piece

    async def _start_agent(self) -> str:
        self.chores.append(asyncio.create_task(self._end_when_idle()))
        program = shutil.which(self.program) or shutil.which("fanfold")
        if program is None:
            raise RuntimeError(f"it has neither `{self.program}` nor a `fanfold` on its PATH")
        pipe = asyncio.subprocess.PIPE
        words = ["pool", "node", str(self.folder), self.address]
        self.agent = await asyncio.create_subprocess_exec(
            program, *words, stdin=pipe, stdout=pipe, stderr=pipe, env=agent_environment()
        )
        assert self.agent.stdout is not None and self.agent.stderr is not None
        if not (greeting := await self.agent.stdout.readline()):
            raise RuntimeError((await self.agent.stderr.read()).decode(errors="replace").strip())
        # Cleaners of temporary files spare a folder that is locked.
        with contextlib.suppress(OSError):
            fcntl.flock(os.open(self.folder, os.O_RDONLY), fcntl.LOCK_SH | fcntl.LOCK_NB)
        self.chores.append(asyncio.create_task(self._collect_reports(self.agent.stdout)))
        return str(json.loads(greeting)["network"])

    async def _collect_reports(self, lines: asyncio.StreamReader) -> None:
        async for line in lines:
            report = json.loads(line)
            if "how" in report:
                self.running.discard(report["launch"])
            # Otherwise it is told again when the launch is adopted.
            if report["launch"] in self.shipped:
                self.reports.append(report)
                self.has_reports.set()
        if self.agent.stdin is not None and not self.agent.stdin.is_closing():
            os._exit(1)  # the next actor starts another agent

    async def _end_when_idle(self) -> None:
        while time.monotonic() < self.last_call + IDLE_SECONDS or not await self.retire():
            await asyncio.sleep(1)
        os._exit(0)
