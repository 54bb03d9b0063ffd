"""Notices frozen actors, for which Ray would wait for ever."""

import time
from collections.abc import Sequence
from typing import Any

import ray

from ._developer_api import Ref

BEAT_SECONDS = 0.5


class Pulse:
    """Keeps at most one question open with each actor."""

    def __init__(self, actors: Sequence[Any], timeout: float) -> None:
        self._actors, self._timeout = actors, timeout
        self._questions: dict[int, Ref] = {}
        self._silence = [0.0] * len(actors)
        self._taken = time.monotonic()

    def silent(self) -> list[int]:
        """Those that have not answered in time. Call it often: pauses of the driver itself count against nobody."""
        if time.monotonic() - self._taken < BEAT_SECONDS:
            return []
        self._taken = time.monotonic()
        open_questions = list(self._questions.values())
        unanswered = set(ray.wait(open_questions, num_returns=max(1, len(open_questions)), timeout=0)[1])
        for number, actor in enumerate(self._actors):
            if self._questions.get(number) in unanswered:
                self._silence[number] += BEAT_SECONDS
            else:
                self._questions[number], self._silence[number] = actor.node.remote(), 0
        return [number for number, silence in enumerate(self._silence) if silence >= self._timeout]
