"""Executes a Dataset on a thread of its own, and keeps its blocks in order for as long as a retry may need them."""

import contextlib
import ctypes
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import ray

from ._developer_api import Block, blocks_of, known_schema, order_preserved

if TYPE_CHECKING:
    from ray.data import Dataset


class Feed:
    """A block's number is its place in `blocks`, which only grows."""

    def __init__(self, dataset: "Dataset") -> None:
        self.blocks: list[Block] = []
        self._dataset = dataset
        self._error: BaseException | None = None
        self._ended = threading.Event()
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None

    def start(self) -> None:
        if self._thread is None:
            self._thread = threading.Thread(target=self._run, name="fanfold-feed", daemon=True)
            self._thread.start()

    def has_ended(self, wait: float = 0) -> bool:
        """Raises the dataset's own error."""
        has_ended = self._ended.wait(wait)
        if self._error is not None:
            raise self._error
        return has_ended

    def is_whole(self, wait: float = 0) -> bool:
        """It is not while Ray makes blocks again that were lost with their node."""
        refs = list({block.ref for block in self.blocks[:]})
        return not refs or not ray.wait(refs, num_returns=len(refs), timeout=wait, fetch_local=False)[1]

    def drain(self) -> None:
        self.start()
        while not (self.has_ended(wait=0.1) and self.is_whole(wait=0.1)):
            pass

    def schema(self) -> Any:
        return known_schema(self._dataset)

    @contextlib.contextmanager
    def opened(self) -> Iterator[None]:
        with order_preserved(self._dataset):
            try:
                yield
            finally:
                self._interrupt()

    def _run(self) -> None:
        with contextlib.suppress(KeyboardInterrupt):
            try:
                for block in blocks_of(self._dataset):
                    self.blocks.append(block)
            except BaseException as error:
                self._error = error
            with self._lock:
                self._ended.set()

    def _interrupt(self) -> None:
        """Ray Data stops its tasks only when the thread that waits for a block is interrupted, as by Ctrl-C."""
        with self._lock:
            if self._thread is not None and self._thread.ident is not None and not self._ended.is_set():
                thread, error = ctypes.c_ulong(self._thread.ident), ctypes.py_object(KeyboardInterrupt)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, error)
