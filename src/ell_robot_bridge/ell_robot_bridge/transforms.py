"""A tree of timed transforms, as tf2 keeps one, for bags and for the node alike."""

from __future__ import annotations

import math
from array import array
from bisect import bisect_left, bisect_right

import numpy as np

from ell_core.errors import InputError
from ell_core.pose import Pose
from ell_ros.poses import NS_PER_S

MAX_GAP_NS = 2 * NS_PER_S
"""Across a longer silence, as when tracking was lost, an interpolated pose would be invented."""


class NotConnected(InputError):
    """No chain of transforms joins the two frames."""


class NotYet(InputError):
    """The transforms for that moment may still arrive."""


class NotKnown(InputError):
    """The transforms for that moment are gone, or never came."""


class _Link:
    """One frame in its parent over time, packed: a bag may hold a million samples."""

    def __init__(self, parent: str, child: str, fixed: Pose | None) -> None:
        self.parent, self.child, self.fixed = parent, child, fixed
        self.stamps_ns = array("q")
        self._values = array("d")

    def insert(self, stamp_ns: int, pose: Pose, history_ns: int | None) -> None:
        index = bisect_right(self.stamps_ns, stamp_ns)
        if index and self.stamps_ns[index - 1] == stamp_ns:
            return
        self.stamps_ns.insert(index, stamp_ns)
        self._values[7 * index : 7 * index] = array("d", pose.position_m + pose.quaternion_xyzw)
        if history_ns is not None:
            expired = bisect_left(self.stamps_ns, self.stamps_ns[-1] - history_ns)
            del self.stamps_ns[:expired], self._values[: 7 * expired]

    def at(self, stamp_ns: int, stepwise: bool) -> Pose:
        if self.fixed:
            return self.fixed
        stamps_ns = self.stamps_ns
        before = bisect_right(stamps_ns, stamp_ns) - 1
        if stepwise or (before >= 0 and stamps_ns[before] == stamp_ns):
            return self._sample(max(before, 0))
        name = f"the transform from {self.parent} to {self.child}"
        if before == len(stamps_ns) - 1:
            late_s = (stamp_ns - stamps_ns[-1]) / NS_PER_S
            raise NotYet(f"{name} is {late_s:.1f} s behind: check its publisher and its clock")
        if before < 0 or (gap_ns := stamps_ns[before + 1] - stamps_ns[before]) > MAX_GAP_NS:
            raise NotKnown(f"{name} does not cover the data's stamps: check that clocks agree")
        share = (stamp_ns - stamps_ns[before]) / gap_ns
        return _between(self._sample(before), self._sample(before + 1), share)

    def _sample(self, index: int) -> Pose:
        x, y, z, qx, qy, qz, qw = self._values[7 * index : 7 * index + 7]
        return Pose((x, y, z), (qx, qy, qz, qw))


def _between(start: Pose, end: Pose, share: float) -> Pose:
    """Straight and by the shorter turn; scipy's Slerp takes twenty times as long for one pair."""
    p, q = np.array(start.quaternion_xyzw), np.array(end.quaternion_xyzw)
    cosine = float(p @ q)
    angle = max(math.acos(min(abs(cosine), 1.0)), 1e-9)
    turn = p * math.sin((1 - share) * angle) + q * math.copysign(math.sin(share * angle), cosine)
    qx, qy, qz, qw = (turn / np.linalg.norm(turn)).tolist()
    x, y, z = (a + share * (b - a) for a, b in zip(start.position_m, end.position_m, strict=True))
    return Pose((x, y, z), (qx, qy, qz, qw))


class TransformBuffer:
    """Keeps `history_s` of each moving link, or all of it if that is None."""

    def __init__(self, history_s: float | None = 10.0) -> None:
        self._history_ns = None if history_s is None else round(history_s * NS_PER_S)
        self._links: dict[str, _Link] = {}
        self.frames: set[str] = set()

    def add(self, parent: str, child: str, pose: Pose, stamp_ns: int | None) -> None:
        """Record `child` in `parent`; with no stamp it holds for all time."""
        link = self._links.get(child)
        if link is None or link.parent != parent or link.fixed or stamp_ns is None:
            if child in self._ancestry(parent):
                raise InputError(f"TF has a loop through {parent} and {child}: remove one link")
            link = self._links[child] = _Link(parent, child, pose if stamp_ns is None else None)
            self.frames |= {parent, child}
        if stamp_ns is not None:
            link.insert(stamp_ns, pose, self._history_ns)

    def root(self, frame: str) -> str:
        return self._ancestry(frame)[-1]

    def connects(self, target: str, source: str) -> bool:
        return self.root(target) == self.root(source)

    def lookup(self, target: str, source: str, stamp_ns: int, stepwise: bool = False) -> Pose:
        """Target from source at a moment.

        With `stepwise`, each link keeps its last value, which suits one that jumps or is slow.
        """
        up, down = self._path(target, source)
        matrix = np.eye(4)
        for link in up:
            matrix = link.at(stamp_ns, stepwise).matrix @ matrix
        for link in reversed(down):
            matrix = np.linalg.solve(link.at(stamp_ns, stepwise).matrix, matrix)
        return Pose.from_matrix(matrix)

    def latest_ns(self, target: str, source: str) -> int | None:
        """The last moment that `lookup` can answer for; None if nothing between them moves."""
        up, down = self._path(target, source)
        return min((link.stamps_ns[-1] for link in up + down if not link.fixed), default=None)

    def _path(self, target: str, source: str) -> tuple[list[_Link], list[_Link]]:
        """The links from each frame up to their nearest common ancestor, source first."""
        of_source, of_target = self._ancestry(source), self._ancestry(target)
        if of_source[-1] != of_target[-1]:
            raise NotConnected(f"TF does not join {target} and {source}: publish that transform")
        return (
            [self._links[frame] for frame in of_source if frame not in of_target],
            [self._links[frame] for frame in of_target if frame not in of_source],
        )

    def _ancestry(self, frame: str) -> list[str]:
        frames = [frame]
        while link := self._links.get(frames[-1]):
            frames.append(link.parent)
        return frames
