"""Matching messages of several topics by their stamps, in bounded memory."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class ExactSync:
    """Gathers the parts of one step, which share a stamp and arrive in any order.

    A complete step discards all older ones, so a reader never goes back in time.
    """

    def __init__(self, parts: Iterable[str], capacity: int = 8) -> None:
        self._parts = frozenset(parts)
        self._capacity = capacity
        self._waiting: dict[int, dict[str, Any]] = {}

    def add(self, part: str, stamp_ns: int, message: Any) -> dict[str, Any] | None:
        """The step's messages by part, if this one completes it."""
        step = self._waiting.setdefault(stamp_ns, {})
        step[part] = message
        if step.keys() >= self._parts:
            self._waiting = {t: parts for t, parts in self._waiting.items() if t > stamp_ns}
            return step
        if len(self._waiting) > self._capacity:
            del self._waiting[next(iter(self._waiting))]
        return None


class NearestSync(Generic[T]):
    """Pairs two streams of different rates and stamps; each item is used at most once.

    The newer head of the two queues is paired with the nearest item of the other stream, as soon as
    no nearer one can come. Within a stream, an item older than the last one is dropped.
    """

    def __init__(self, tolerance_ns: int, capacity: int = 30) -> None:
        self._tolerance_ns = tolerance_ns
        self._queues: list[deque[tuple[int, T]]] = [deque(maxlen=capacity) for _ in range(2)]
        self._last_ns: list[int | None] = [None, None]
        self._periods_ns = [0, 0]  # the shortest interval so far

    def add(self, stream: int, stamp_ns: int, item: T) -> list[tuple[T, T]]:
        """Take an item of stream 0 or 1; give the pairs that it settles, oldest first."""
        last_ns = self._last_ns[stream]
        if last_ns is not None and stamp_ns <= last_ns:
            return []
        if last_ns is not None:
            gap_ns = stamp_ns - last_ns
            self._periods_ns[stream] = min(self._periods_ns[stream] or gap_ns, gap_ns)
        self._last_ns[stream] = stamp_ns
        self._queues[stream].append((stamp_ns, item))
        return self._settle(ended=False)

    def flush(self) -> list[tuple[T, T]]:
        """The pairs that were only waiting for a nearer item, once the streams have ended."""
        return self._settle(ended=True)

    def _settle(self, ended: bool) -> list[tuple[T, T]]:
        pairs = []
        first, second = self._queues
        while first and second:
            older, newer = (first, second) if first[0][0] <= second[0][0] else (second, first)
            gap_ns = newer[0][0] - older[0][0]
            nearer_exists = len(older) > 1 and abs(older[1][0] - newer[0][0]) < gap_ns
            period_ns = self._periods_ns[older is second]
            if gap_ns > self._tolerance_ns or nearer_exists:
                older.popleft()
            elif len(older) > 1 or 2 * gap_ns <= period_ns or ended:
                pairs.append((first.popleft()[1], second.popleft()[1]))
            else:
                break
        return pairs
