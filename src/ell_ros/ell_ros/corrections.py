"""How past viewpoints move when SLAM corrects the map, and its form as a nav_msgs/Path."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ell_core.frame import Viewpoint
from ell_core.pose import Pose
from ell_ros.poses import fill_header, fill_pose, read_pose, stamp_ns


@dataclass(frozen=True)
class MapCorrection:
    """The `move` that `relocate` of the mapper and of perception take."""

    stamp_ns: int
    """Frames from this stamp on are in the new map already."""
    knots_ns: tuple[int, ...]
    """Rising stamps along the path; at least one."""
    moves: tuple[Pose, ...]
    """New map from old map, from each knot until the next. The first holds for all before it."""

    def __call__(self, view: Viewpoint) -> Pose:
        return self.at(view.stamp_ns)

    def at(self, time_ns: int) -> Pose:
        if time_ns >= self.stamp_ns:
            return Pose()
        return self.moves[max(bisect_right(self.knots_ns, time_ns) - 1, 0)]


def read_correction(path: Any) -> MapCorrection:
    knots_ns = tuple(stamp_ns(knot.header.stamp) for knot in path.poses)
    moves = tuple(read_pose(knot.pose) for knot in path.poses)
    return MapCorrection(stamp_ns(path.header.stamp), knots_ns, moves)


def fill_correction(
    path: Any, correction: MapCorrection, frame_id: str, pose_stamped: Callable[[], Any]
) -> None:
    """Write into a nav_msgs/Path; `pose_stamped` makes an empty geometry_msgs/PoseStamped."""
    fill_header(path.header, correction.stamp_ns, frame_id)
    path.poses = [pose_stamped() for _ in correction.moves]
    for knot, time_ns, move in zip(path.poses, correction.knots_ns, correction.moves, strict=True):
        fill_header(knot.header, time_ns, frame_id)
        fill_pose(knot.pose, move)
