"""The actor that is one rank of a gang."""

import contextlib
import io
import os
import queue
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

import ray

from .. import _apply, _native, _shuffle
from .._errors import Error, InputError
from ._developer_api import as_arrow, as_block
from ._messages import Advance, Done, Job, Message, Part, Printed, Setup, Slot
from ._network import network_for
from ._scripts import Scripts

INSERTS_AT_ONCE = 2
CALLS_AT_ONCE = INSERTS_AT_ONCE + 1  # so that it can always say that it is alive
BLOCK_BYTES = 64 << 20

Send: TypeAlias = Callable[[tuple[Any, Message]], None]


class _Relay(io.StringIO):
    def __init__(self, send: Send) -> None:
        super().__init__()
        self._send = send

    def write(self, text: str) -> int:
        self._send((None, Printed(text)))
        return len(text)


class _Pickled:
    """Arrives as the table itself, in Arrow's own pickle. Ray's imports pandas, which takes longer than many jobs."""

    def __init__(self, table: Any) -> None:
        self._table = table

    def __reduce__(self) -> Any:
        return self._table.__reduce__()


def _for_store(table: Any) -> Any:
    """Only Ray's pickle leaves out the rest of a slice's buffers."""
    return _Pickled(table) if table.get_total_buffer_size() <= 1.1 * table.nbytes + 4096 else table


def _in_blocks(stretches: Iterable[tuple[int, Any]]) -> Iterator[tuple[int, Any]]:
    """Joins short stretches of one table, without a copy, because each block costs Ray Data a task."""
    import pyarrow as pa

    held: list[Any] = []
    number = size = 0
    for _, stretch in stretches:
        held.append(stretch)
        size += stretch.nbytes
        if size >= BLOCK_BYTES:
            yield number, pa.concat_tables(held)
            held, number, size = [], number + 1, 0
    if held:
        yield number, pa.concat_tables(held)


class Rank:
    """The constructor opens nothing, so an actor starts as soon as Ray has a process for it."""

    def __init__(self) -> None:
        self._tables: dict[Slot, _native.MemoryTable] = {}
        self._lock = threading.Lock()

    def node(self) -> str:
        return str(ray.get_runtime_context().get_node_id())

    def set_up(self, setup: Setup) -> str:
        """Rank 0 returns the address at which it waits for the others."""
        self._setup = setup
        os.environ["FANFOLD_DEVICE"] = setup.device  # which tells UCX whether to load its CUDA modules
        self._gang = _native.Gang(
            rank=setup.rank,
            ranks=setup.ranks,
            secret=setup.secret,
            network=network_for(setup.address) if setup.network is None else setup.network,
            setup_timeout=setup.setup_timeout,
            rank_timeout=setup.rank_timeout,
        )
        return self._gang.root_address() if setup.rank == 0 else ""

    def connect(self, root: str) -> None:
        self._gang.connect(root)

    def has(self, scripts: Scripts) -> bool:
        return scripts.are_here()

    def insert(self, slot: Slot, number: int, block: Any) -> bool:
        """Whether the block has columns. Ray Data's empty blocks often have none."""
        import pyarrow as pa

        try:
            rows = as_arrow(block)
        except (pa.ArrowException, TypeError, ValueError) as error:
            raise InputError(f"cannot turn block {number} of {slot.name} into Arrow: {error}") from None
        if rows.num_columns > 0:
            # The rows stay in the object store, where they are pinned until the table spills them.
            self._table(slot).add(number, rows.__arrow_c_stream__(), False)
        return bool(rows.num_columns)

    def finish(self, job: Job, emitted: frozenset[int], has_scripts: bool) -> Iterator[Any]:
        """Runs the job, and yields pairs: a block or None, and then a message. It leaves out the parts in `emitted`."""
        items: queue.Queue[tuple[Any, Message]] = queue.Queue(maxsize=2)

        def work() -> None:
            try:
                with contextlib.redirect_stderr(_Relay(items.put)):
                    report = self._run(job, emitted, has_scripts, items.put)
                items.put((None, Done(report)))
            except BaseException as error:
                if not isinstance(error, Error):
                    error.add_note(f"on rank {self._setup.rank}:\n{traceback.format_exc()}")
                items.put((None, Done(error=error)))

        # Progress comes by a callback, from which a generator cannot yield.
        threading.Thread(target=work, daemon=True).start()
        while True:
            payload, message = items.get()
            yield payload
            yield message
            if isinstance(message, Done):
                return

    def _table(self, slot: Slot) -> _native.MemoryTable:
        with self._lock:
            if slot not in self._tables:
                memory = min(self._setup.memory, self._setup.pinned)
                self._tables[slot] = _native.MemoryTable(name=slot.name, memory=memory, spill_dir=self._setup.spill_dir)
            return self._tables[slot]

    def _run(self, job: Job, emitted: frozenset[int], has_scripts: bool, send: Send) -> Any:
        def opened(table: Slot | str | list[str]) -> Any:
            return self._table(table) if isinstance(table, Slot) else table

        def advance(phase: str, done: int, total: int) -> None:
            send((None, Advance(phase, done, total)))

        setup = self._setup
        keywords = {**job.keywords, "threads": setup.threads, "memory": setup.memory, "gang": self._gang}
        keywords |= {"by_partition": job.by_partition, "progress": advance if setup.rank == 0 else False}
        with contextlib.ExitStack() as stack:
            parts: Any
            if job.scripts is None:
                parts = _shuffle.parts(opened(job.data), **keywords)
            else:
                function = stack.enter_context(job.scripts.within_reach(has_scripts))
                keywords["with_"] = [
                    opened(table) if name is None else {name: opened(table)} for name, table in job.second_tables
                ]
                parts = _apply.parts(function, opened(job.data), **keywords)
            stack.enter_context(parts)
            tables = ((number, as_block(part)) for number, part in parts if number not in emitted)
            for number, table in tables if job.by_partition or job.writes_files else _in_blocks(tables):
                send((_for_store(table), Part(number, len(table), table.nbytes)))
            return parts.report
