"""Deals the blocks of a job's tables to its ranks."""

import collections
import itertools
import time
from collections.abc import Callable, Mapping, Sequence

import ray

from ._developer_api import Block, Ref
from ._feed import Feed
from ._messages import Slot
from ._pool import Pool, result_of
from ._rank import INSERTS_AT_ONCE

POLL_SECONDS = 0.02


class Stalled(Exception):
    """Ray has made no block for a while, new or lost, perhaps for want of the CPUs that the ranks hold."""


class Dealer:
    """Chooses a rank on the block's own node, and otherwise the next of all."""

    def __init__(self, nodes: Sequence[str]) -> None:
        ranks_on = collections.defaultdict(list)
        for rank, node in enumerate(nodes):
            ranks_on[node].append(rank)
        self._local = {node: itertools.cycle(ranks) for node, ranks in ranks_on.items()}
        self._any = itertools.cycle(range(len(nodes)))

    def rank_for(self, node: str) -> int:
        return next(self._local.get(node, self._any))


def deal(pool: Pool, feeds: Mapping[Slot, Feed], patience: float | None, show_rows: Callable[[int], None]) -> set[Slot]:
    """Returns once every block is inserted, with the tables that had a block with columns."""
    dealer = Dealer(pool.nodes)
    dealt = dict.fromkeys(feeds, 0)
    waiting: list[collections.deque[tuple[Slot, int, Block]]] = [collections.deque() for _ in pool.actors]
    in_flight: dict[Ref, tuple[Slot, int]] = {}
    load = [0] * len(pool.actors)
    with_columns: set[Slot] = set()
    rows, last_block = 0, time.monotonic()
    while True:
        running = [feed for feed in feeds.values() if not feed.has_ended()]
        for table, feed in feeds.items():
            for block in feed.blocks[dealt[table] :]:
                waiting[dealer.rank_for(block.node)].append((table, dealt[table], block))
                dealt[table] += 1
                rows, last_block = rows + block.rows, time.monotonic()
        show_rows(rows)
        # A call pins its block in the object store, so the blocks that wait here can still be spilled.
        for rank, queue in enumerate(waiting):
            while queue and load[rank] < INSERTS_AT_ONCE:
                table, number, block = queue.popleft()
                in_flight[pool.actors[rank].insert.remote(table, number, block.ref)] = table, rank
                load[rank] += 1
        pool.require_none_frozen()
        if patience is not None and time.monotonic() - last_block > patience:
            if (running and not in_flight) or not all(feed.is_whole() for feed in feeds.values()):
                raise Stalled
            last_block = time.monotonic()
        if in_flight:
            for ref in ray.wait(list(in_flight), timeout=POLL_SECONDS)[0]:
                table, rank = in_flight.pop(ref)
                load[rank] -= 1
                if result_of(ref, rank):
                    with_columns.add(table)
        elif not running:
            return with_columns
        else:
            running[0].has_ended(wait=POLL_SECONDS)
