"""Knows how fresh each vital input is, and which nodes are alive."""

from __future__ import annotations

from collections.abc import Callable, Iterable

HEARTBEAT_TIMEOUT_S = 0.3
"""Three heartbeats. With one control tick and the base's braking, a halt takes under 0.5 s."""


class Freshness:
    """The age of a stream of stamped data."""

    def __init__(self, name: str, limit_s: float) -> None:
        self._name, self._limit_s = name, limit_s
        self._stamp_s: float | None = None
        self._dated_s = 0.0

    def update(self, stamp_s: float, now_s: float) -> None:
        """Repeating a stamp refreshes nothing, and one from the future counts as of now."""
        if stamp_s != self._stamp_s:
            self._stamp_s, self._dated_s = stamp_s, min(stamp_s, now_s)

    def fault(self, now_s: float) -> str | None:
        if self._stamp_s is None:
            return f"there is no {self._name} yet"
        age_s = now_s - self._dated_s
        if age_s < 0:
            return "the clock has jumped back: launch again"
        return f"the {self._name} is {age_s:.1f} s old" if age_s > self._limit_s else None


class Heartbeats:
    """On the wall clock, since a process dies whether or not simulated time runs."""

    def __init__(self, expected: Iterable[str], wall_s: Callable[[], float]) -> None:
        self._heard_s: dict[str, float | None] = dict.fromkeys(expected)
        self._wall_s = wall_s

    def beat(self, node: str) -> None:
        self._heard_s[node] = self._wall_s()

    def faults(self) -> list[str]:
        oldest_s = self._wall_s() - HEARTBEAT_TIMEOUT_S
        return [
            f"node {node} is not up yet"
            if heard_s is None
            else f"node {node} has stopped answering"
            for node, heard_s in self._heard_s.items()
            if heard_s is None or heard_s < oldest_s
        ]
